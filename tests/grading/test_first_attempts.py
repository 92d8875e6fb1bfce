"""Answers with two mistakes, answers whose cause cannot be found, and answers that are ours."""

import random
from functools import partial

import pytest

from lecture_lib import check, set_language
from lecture_lib.grading.checking import check_within
from lecture_lib.grading.diagnosis.known import combination
from lecture_lib.grading.fallback_answers import STAND_INS, mine
from lecture_lib.grading.registry import all_exercises
from lecture_lib.grading.running import isolated
from tests.grading.collected import define
from tests.grading.notebook_answers import answers

pytestmark = pytest.mark.filterwarnings("ignore")
WITH_OPTIONS = [exercise for exercise in all_exercises() if getattr(exercise, "options", None)]
each = pytest.mark.parametrize("exercise", WITH_OPTIONS, ids=lambda exercise: exercise.id)
SORTED = "s, i = x.sort(-1, descending=True)"


def verdict(name, parameters, *lines):
    return check(name, define(name, "\n    ".join([f"def {name}({parameters}):", *lines]) + "\n"))


@each
def test_a_reference_is_right_and_a_pair_of_its_mistakes_is_named_by_one_of_them(exercise):
    with isolated():
        assert not exercise.evidence(exercise.options.reference).misses
        pairs = random.Random(0).sample(list(exercise.options.together(2)), 2)
        for mistakes, wrong in pairs:
            evidence = exercise.evidence(wrong)
            if evidence.misses and not combination(evidence, 1):
                cause = combination(evidence, 2)
                assert cause is None or cause.mistake in mistakes


@each
def test_every_option_is_explained_in_both_languages(exercise):
    for (mistake,), _ in exercise.options.together(1):
        english, chinese = (text.format() for text in mistake.advice)
        assert not any("一" <= character <= "鿿" for character in english)
        assert any("一" <= character <= "鿿" for character in chinese)
        assert mistake.id in {known.id for known in exercise.mistakes}


# fmt: off
CAUSES = [
    ("answer_only_loss", "z, ids, m", "its own token",
     "return F.cross_entropy(z.softmax(-1)[m], ids[m])"),
    ("swiglu", "x, g, u, d", "not SiLU", "return (F.relu(x @ g) + x @ u) @ d"),
    ("new_positions", "real, n", "one too high", "return real.cumsum(1)[:, :n]"),
    ("my_top_p", "x, p", "not sorted",
     "return F.normalize(x * (x.cumsum(-1) - x < p), p=1, dim=-1)"),
    ("my_top_p", "x, p", "`scatter`", SORTED, "y = (s * (s.cumsum(-1) - s < p)).gather(-1, i)",
     "return y / y.sum(-1, keepdim=True)"),
    ("nearby_mask", "n, reach", "the same list", "m = [[False] * n] * n",
     "for i in range(n):", "    for j in range(n): m[i][j] = abs(i - j) <= reach",
     "return torch.tensor(m)"),
    ("masked_attention", "q, k, v, mask", "(−∞) − (−∞)",
     "s = (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(~mask, -math.inf)",
     "top, total, out = torch.full_like(s[..., :1], -math.inf), 0, 0",
     "for n in range(0, s.shape[-1], 2):",
     "    new = torch.maximum(top, s[..., n : n + 2].amax(-1, keepdim=True))",
     "    e, old = (s[..., n : n + 2] - new).exp(), (top - new).exp()",
     "    total, top = total * old + e.sum(-1, keepdim=True), new",
     "    out = out * old + e @ v[..., n : n + 2, :]",
     "return out / total"),
    # No option describes the cosine, so it takes two changes to the answer itself.
    ("rms_norm", "x, w, eps", "`mean` works on the wrong axis",
     "return x / ((x * x).mean(0, keepdim=True) + eps).sqrt().cos() * w"),
    ("rescale_tokens", "x", "`sqrt` is applied in the wrong place",
     "return x.sqrt() / (x * x).amax(-1, keepdim=True)"),
    ("real_token_mask", "ids, end_id", "`==` is given the wrong number",
     "return (ids == 50256).cumsum(1) <= 1"),
    ("my_sample", "logits, heat", "share one random number",
     "return ((logits / heat).softmax(-1).cumsum(-1) < torch.rand(())).sum(-1)"),
]
# fmt: on


@pytest.mark.parametrize("row", CAUSES, ids=lambda row: f"{row[0]}-{row[2]}")
def test_a_true_cause_is_named(row):
    name, parameters, said, *lines = row
    result = verdict(name, parameters, *lines)
    assert result.status == "failed" and result.mistake and said in result.message, result.message


def test_with_no_cause_it_says_so_and_shows_the_smallest_input():
    lines = ["return (x.amax(-1, keepdim=True) - x).sin().exp().tan() + x.cos().cosh()"]
    result = verdict("gap_to_largest", "x", *lines)
    assert result.mistake is None and "could not find the cause" in result.message
    assert "expected: [" in result.message and "yours:    [" in result.message
    set_language("zh")
    assert "没能找出原因" in verdict("gap_to_largest", "x", *lines).message


def test_an_answer_that_is_wrong_only_on_its_first_call_is_told_no_repair():
    code = (
        "calls = []\n"
        "def gap_to_largest(x):\n"
        "    calls.append(1)\n"
        "    return x.amax(-1, keepdim=True) - x + x.sin() * (len(calls) == 1)\n"
    )
    result = check("gap_to_largest", define("gap_to_largest", code))
    assert result.status == "failed" and "One change" not in result.message


def test_a_change_that_doubles_a_tensor_in_a_loop_is_no_endless_loop():
    code = (
        "def my_generate(model, ids, n, context, pick):\n"
        "    target = ids.shape[1] + n\n"
        "    while ids.shape[1] <= target + 3:\n"
        "        ids = torch.cat([ids, pick(model(ids[:, -context:])[:, -2])[:, None]], -1)\n"
        "    return ids\n"
    )
    result = check_within(None, "my_generate", define("my_generate", code))
    assert (result.status, result.mistake) == ("failed", "axis_wrong_length")


@pytest.mark.parametrize("name", STAND_INS)
def test_the_answer_that_stands_in_for_a_missing_one_does_not_pass(name):
    ours = mine(name, ...)
    wrapped = define("wrapped", "wrapped = lambda ours: lambda *given: ours(*given)")(ours)
    for answer in (ours, partial(ours), wrapped):
        assert check(name, answer).mistake == "library_shortcut"


HELPERS = [
    ("my_top_k", "x, k", "return narrowed(x, k=k)"),
    ("my_top_p", "x, p", "return narrowed(x, p=p)"),
    ("post_norm_step", "x, n, f", "return post_norm(x, [(n, f)])"),
    ("rms_norm", "x, w, eps", "return RMSNorm(len(w), eps=eps)(x) * w"),
]


@pytest.mark.parametrize(("name", "parameters", "line"), HELPERS)
def test_our_own_helper_does_not_pass(name, parameters, line):
    imports = "from lecture_lib.grading.traps import narrowed"
    assert verdict(name, parameters, imports, line).mistake == "library_shortcut"


WARNINGS = [
    ("layer_norm", "x, w, b, eps", "F.layer_norm(x, x.shape[-1:], w, b, eps)", "`layer_norm`"),
    ("rms_norm", "x, w, eps", "nn.RMSNorm(len(w), eps)(x) * w", "`rms_norm`"),
    ("masked_attention", "*a", "F.scaled_dot_product_attention(*a)", "`scaled_dot_product"),
    ("gemma_norm", "x, w, eps", "F.rms_norm(x, w.shape, w.add_(1), eps)", "`weight` in place"),
    ("pick_from_rows", "grid, at", "grid.gather(1, at[:, None]).squeeze()", "one row"),
]


@pytest.mark.parametrize(("name", "parameters", "value", "said"), WARNINGS)
def test_it_passes_with_a_warning_that_names_the_cause(name, parameters, value, said):
    result = verdict(name, parameters, f"return {value}")
    assert result.status == "passed" and said in result.message.partition("⚠")[2], result.message


def test_no_solution_gets_a_warning():
    for exercise in WITH_OPTIONS:
        assert "⚠" not in check(exercise.id, answers(exercise.notebook)[exercise.id]).message
