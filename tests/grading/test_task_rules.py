"""Each rule that a task states has a case that needs it. benchmarks/mutants.py finds such holes."""

import re

import pytest

from lecture_lib import check, set_language
from lecture_lib.grading.registry import find_exercise
from lecture_lib.grading.running import isolated
from tests.grading.collected import define

CHINESE = re.compile(r"[\u4e00-\u9fff]{4}")
ATTEND = """
def attend(q, k, v, mask):
    scores = q @ k.mT / q.shape[-1] ** 0.5
    return (HIDDEN).softmax(-1) @ v
def triangle(q, k):
    return causal_mask(q.shape[-2], k.shape[-2])
def in_heads(q, k, v, mask, n):
    return torch.cat([attend(*h, mask) for h in zip(*(x.chunk(n, -1) for x in (q, k, v)))], -1)
def norm(x, w, b, eps):
    x = x if b is None else x - x.mean(2, keepdim=True)
    return x / (x.square().mean(2, keepdim=True) + eps).sqrt() * w + (0 if b is None else b)
def step(x, n, f, order):
    return x + f(n(x)) if order == "pre" else n(x + f(x))
def cached(q, k, v, old_k, old_v):
    k, v = torch.cat([old_k, k], 1), torch.cat([old_v, v], 1)
    return attend(q, k, v, triangle(q, k))
"""
EXACT = ATTEND.replace("HIDDEN", "scores.masked_fill(~mask, -math.inf)")
MASKING = {
    "masked_attention": "attend",
    "consult_source": "lambda t, s, real, q, k, v: attend(t @ q, s @ k, s @ v, real[:, None])",
    "attend_in_heads": "in_heads",
    "capstone": "in_heads, norm, step",
    "cached_step": "cached",
    "chunk_attention": "lambda q, k, v: attend(q, k, v, triangle(q, k))",
}
PROBE = """
def answer(model, x):
    def run(x):
        torch.default_generator.manual_seed(0)
        return model(x)
    new, columns = torch.randn_like(x), []
    for j in range(len(x)):
        edited = x.clone()
        edited[j] = new[j]
        columns.append((run(edited) != run(x)).flatten(1).any(1))
    return torch.stack(columns, 1)
"""
TOP_P = """
def answer(x, p):
    ordered, places = x.sort(descending=True)
    kept = x.scatter(-1, places, ordered * (ordered.cumsum(-1) - ordered < p))
    return kept / kept.sum(-1, keepdim=True)
"""
GENERATE = """
def answer(model, ids, n_new, length, pick):
    for _ in range(n_new):
        ids = torch.cat([ids, pick(model(ids[:, -length:])[:, -1])[:, None]], 1)
    return ids
"""
HALF = """
def answer(x):
    return (x / (x.float().square().mean(-1, keepdim=True) + 1e-5).sqrt()).half()
"""
SAMPLE = """
def answer(logits, heat):
    return torch.multinomial((logits / heat).softmax(-1), 1)[:, 0]
"""
LOSS = """
def answer(logits, ids, mask):
    rows = zip(logits[:, :-1], ids[:, 1:], mask[:, 1:])
    total = sum(F.cross_entropy(x[m], y[m]) * m.sum() for x, y, m in rows if m.any())
    return total / mask.sum()
"""
BLANK_OUT = "answer = lambda x, keep: x.masked_fill(~keep[..., None], 0)"
DECODER_MASK = """
def answer(real):
    mask = causal_mask(real.shape[1]) & real[:, None]
    return mask
"""
GAP = "answer = lambda x: x.amax(-1, keepdim=True) - x"
EYE = "torch.eye(len(x)).bool()"
# The exercise, a right answer, the change that makes it wrong, and the mistake if one is certain.
FAILING = [
    ("blank_out_positions", BLANK_OUT, "fill(", "fill_(", "original_changed"),
    ("gap_to_largest", GAP, "-1", "min(x.dim() - 1, 2)", None),
    ("decoder_mask", DECODER_MASK, "return mask", "mask[..., 0] = True; return mask", None),
    ("moved_rows", PROBE, "!=", "<", None),
    ("moved_rows", PROBE, "!=", ">", None),
    ("moved_rows", PROBE, "(columns, 1)", f"(columns, 1) | {EYE}", None),
    ("my_top_p", TOP_P, "< p", "<= p", "token_kept_after_p"),
    ("my_generate", GENERATE, "[:, -1]", "[:, -1].softmax(-1)", "probabilities_given_to_pick"),
]
# The same, with words of the warning.
WARNED = [
    ("half_rms_norm", HALF, ".half()", "", "`torch.float32`"),
    ("answer_only_loss", LOSS, " if m.any()", "", "no answer token"),
    ("moved_rows", PROBE, "run(edited) != run(x)", "(run(edited) - run(x)).abs() > 0.01", "0.002"),
    ("moved_rows", PROBE, "edited[j] = new[j]", "edited[j, 0] = new[j, 0]", "a single number"),
    ("my_sample", SAMPLE, "[:, 0]", ".squeeze()", "shape (1,)"),
    ("my_sample", SAMPLE, "return", "torch.manual_seed(0); return", "the same 100 ids"),
]


def verdict(name, code):
    return check(name, define("answer", code))


def assert_clean(result):
    assert result.status == "passed" and "⚠" not in result.message, result.message


def named(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: f"{row[0]}: {row[3] or row[2]}")


@named(FAILING)
def test_breaking_a_stated_rule_fails(row):
    name, code, old, new, mistake = row
    assert_clean(verdict(name, code))
    wrong = define("answer", code.replace(old, new))
    if mistake:
        assert check(name, wrong).mistake == mistake
    else:  # the search for a cause is slow, and is tested elsewhere
        with isolated():
            misses = find_exercise(name).evidence(wrong).misses
        assert misses and not any(isinstance(miss.got, Exception) for miss in misses)


@named(WARNED)
def test_what_a_released_task_left_open_is_one_warning_in_both_languages(row):
    name, code, old, new, words = row
    assert_clean(verdict(name, code))
    result = verdict(name, code.replace(old, new))
    assert result.status == "passed" and result.message.count("⚠") == 1, result.message
    assert words in result.message
    set_language("zh")
    assert CHINESE.search(verdict(name, code.replace(old, new)).message.partition("⚠")[2])


@pytest.mark.parametrize("name", MASKING)
def test_a_small_finite_fill_is_warned_of_wherever_scores_are_masked(name):
    def hiding_with(scores):
        return verdict(name, ATTEND.replace("HIDDEN", scores) + f"answer = {MASKING[name]}")

    for scores in ("scores.masked_fill(~mask, -100)", "scores - 1e4 * ~mask"):
        result = hiding_with(scores)
        assert result.status == "passed" and "should be 1, and yours is 2" in result.message
    assert_clean(hiding_with("scores.masked_fill(~mask, -1e9)"))


def test_rescaling_after_the_softmax_is_not_called_a_finite_fill():
    weights = "F.normalize((q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) * mask, p=1, dim=-1)"
    assert_clean(verdict("masked_attention", f"answer = lambda q, k, v, mask: {weights} @ v"))


@pytest.mark.parametrize("change", ["-x[j]", "x[j].flip(-1)", "x[j] + 0.002 * new[j]"])
def test_a_probe_may_change_a_row_in_any_way_that_a_norm_does_not_undo(change):
    assert_clean(verdict("moved_rows", PROBE.replace("= new[j]", f"= {change}")))


def test_a_capstone_norm_that_takes_only_batches_is_judged_on_batches():
    code = EXACT + "answer = in_heads, norm, step"
    assert_clean(verdict("capstone", code))
    outside = verdict("capstone", code.replace(" + eps).sqrt()", ").sqrt().add(eps)"))
    assert outside.mistake == "eps_outside_root", outside.message
