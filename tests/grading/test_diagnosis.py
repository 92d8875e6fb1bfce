"""The causes that `check` finds in any exercise, and what it must not pass or hang on."""

import itertools
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from lecture_lib import check, set_language
from lecture_lib.grading import stopping
from lecture_lib.grading.checking import PATIENCE_S, check_within
from tests.grading.collected import collected, define
from tests.grading.notebook_answers import answers

pytestmark = pytest.mark.filterwarnings("ignore")
SIGNATURES = {
    "rms_norm": "x, weight, eps",
    "half_rms_norm": "x",
    "answer_only_loss": "logits, ids, answer_mask",
    "masked_attention": "q, k, v, mask",
    "rotate_pairs": "x, positions, speeds",
    "swiglu": "x, w_gate, w_up, w_down",
    "decoder_mask": "real",
    "cached_mask": "n_new, n_cached",
    "split_heads": "x, n_heads",
    "rescale_tokens": "x",
    "gap_to_largest": "x",
    "nearby_mask": "n, reach",
    "pick_from_rows": "grid, columns",
    "blank_out_positions": "x, keep",
    "trim_tensor": "x, n",
}
MEAN_SQUARE = "(x * x).mean(-1, keepdim=True)"
SCORES = "s = q @ k.mT / q.shape[-1] ** 0.5"
SHIFTED = "m = answer_mask[:, 1:]; x, y = logits[:, :-1], ids[:, 1:]"
GAPS = "d = torch.arange(n)[:, None] - torch.arange(n)"


def written(name, *lines):
    return define(name, "\n    ".join([f"def {name}({SIGNATURES[name]}):", *lines]) + "\n")


# fmt: off
CAUSES = [
    ("rms_norm", "caret_for_power",
     "return x / ((x ^ 2).mean(-1, keepdim=True) + eps).sqrt() * weight"),
    ("rms_norm", "wrong_function", f"return x / ({MEAN_SQUARE} + eps).rsqrt() * weight"),
    ("rms_norm", "keepdim_missing", "return x / ((x * x).mean(-1) + eps).sqrt() * weight"),
    ("half_rms_norm", "cast_too_late",
     "return x / (x.square().float().mean(-1, keepdim=True) + 1e-5).sqrt()"),
    ("answer_only_loss", "order_swapped", SHIFTED, "return F.cross_entropy(y[m], x[m])"),
    ("answer_only_loss", "softmax_before_cross_entropy",
     SHIFTED, "return F.cross_entropy(x[m].softmax(-1), y[m])"),
    ("answer_only_loss", "divided_by_all_positions",
     SHIFTED, "return (F.cross_entropy(x.mT, y, reduction='none') * m).mean()"),
    ("answer_only_loss", "shifted_twice",
     "m = answer_mask[:, 2:]", "return F.cross_entropy(logits[:, :-2][m], ids[:, 2:][m])"),
    ("masked_attention", "weights_do_not_sum_to_one",
     "return (q @ k.mT).masked_fill(~mask, -math.inf).softmax(-1) / q.shape[-1] ** 0.5 @ v"),
    ("masked_attention", "t_on_batch", "s = q @ k.T / q.shape[-1] ** 0.5",
     "return s.masked_fill(~mask, -math.inf).softmax(-1) @ v"),
    ("rotate_pairs", "angles_by_halves",
     "angles = (positions[:, None] * speeds).repeat(1, 2)",
     "swapped = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)",
     "return x * angles.cos() + swapped * angles.sin()"),
    ("swiglu", "gate_missing", "return F.silu(x @ w_up) @ w_down"),
    ("swiglu", "order_swapped", "return w_down @ (F.silu(x @ w_gate) * (x @ w_up))"),
    ("decoder_mask", "tensor_as_condition", "return causal_mask(real.shape[1]) and real[:, None]"),
    ("split_heads", "float_for_integer",
     "b, t, w = x.shape", "return x.view(b, t, n_heads, w / n_heads).transpose(1, 2)"),
    ("rescale_tokens", "max_gives_pair", "return x / x.abs().max(-1, keepdim=True)"),
    ("gap_to_largest", "keepdim_missing", "return x.amax(-1) - x"),
    ("gap_to_largest", "max_gives_pair", "return x.max(-1, keepdim=True) - x"),
    ("nearby_mask", "tensor_as_condition", GAPS, "return d >= -reach and d <= reach"),
    ("nearby_mask", "off_by_one", GAPS, "return d.abs() < reach"),
    ("pick_from_rows", "axis_left_over", "return grid[:, columns]"),
    ("blank_out_positions", "axis_not_added", "return x.masked_fill(~keep, 0)"),
    ("trim_tensor", "slice_wrong_end", "return x[:, 1:, :n]"),
]
# fmt: on


@pytest.mark.parametrize("row", CAUSES, ids=lambda row: f"{row[0]}-{row[1]}")
def test_the_cause_is_named_in_both_languages(row):
    name, mistake, *lines = row
    english = check(name, written(name, *lines))
    set_language("zh")
    chinese = check(name, written(name, *lines))
    assert (english.status, english.mistake) == ("failed", mistake), english.message
    assert chinese.mistake == mistake and "还不对" in chinese.message
    assert "{" not in english.message + chinese.message  # every detail is filled in


def test_an_error_from_torch_is_a_failure_with_its_line_and_no_blank():
    result = check("rms_norm", written("rms_norm", "y = x + 1", "return y ^ 2"))
    assert result.status == "failed" and "line 3" in result.message and "y ^ 2" in result.message


@pytest.mark.parametrize("entry", collected("right"), ids=lambda entry: entry["exercise"])
def test_no_right_answer_fails(entry):
    result = check(entry["exercise"], define(entry["exercise"], entry["code"]))
    assert result.status == "passed", result.message


def test_wrong_answers_fail_and_nearly_all_get_a_cause():
    wrong = collected("development")[::3]  # benchmarks/feedback.py runs them all
    results = [check(e["exercise"], define(e["exercise"], e["code"])) for e in wrong]
    assert {result.status for result in results} == {"failed"}
    assert sum(result.mistake is not None for result in results) >= 0.9 * len(wrong)


@pytest.mark.parametrize(
    ("name", "lines", "warning"),
    [
        ("cached_mask", ["return torch.ones(n_new, n_cached + n_new).tril(n_cached)"], "booleans"),
        (
            "masked_attention",
            [SCORES, "e = s.exp() * mask", "return e / e.sum(-1, keepdim=True) @ v"],
            "overflow",
        ),
        ("rms_norm", [f"x /= ({MEAN_SQUARE} + eps).sqrt()", "return x * weight"], "in place"),
    ],
)
def test_a_risky_answer_passes_with_a_warning(name, lines, warning):
    result = check(name, written(name, *lines))
    assert result.status == "passed" and warning in result.message.partition("⚠")[2]


def test_a_capstone_norm_that_corrupts_the_residual_fails():
    attend, norm, step = answers("05_block_assembly")["capstone"]

    def in_place(x, weight, bias, eps):
        if bias is not None:
            x -= x.mean(-1, keepdim=True)
        return norm(x, weight, bias, eps)

    result = check("capstone", (attend, in_place, step))
    assert (result.status, result.mistake) == ("failed", "input_changed_in_place")


@pytest.mark.parametrize("body", ["pass", "print('again')", "x = x + 0"])
def test_an_endless_loop_is_stopped_at_its_line(body, capsys):
    result = check_within(0.3, "rms_norm", written("rms_norm", "y = x", f"while True: {body}"))
    assert (result.status, result.mistake) == ("failed", "endless_loop")
    assert "line 3" in result.message and len(capsys.readouterr().out) < 5000
    assert check("rms_norm", answers("04_norm_ordering")["rms_norm"])


def test_time_spent_waiting_does_not_count(monkeypatch):
    """The clock races ahead of the limit while the processor's time stands still."""
    right, looks = answers("04_norm_ordering")["rms_norm"], threading.Semaphore(0)
    clock = itertools.chain([0], itertools.repeat(20 * PATIENCE_S))

    def monotonic():
        looks.release()
        return next(clock)

    def waits(x, weight, eps):
        while looks.acquire(blocking=False):
            pass
        looks.acquire()
        return right(x, weight, eps)

    monkeypatch.setattr(stopping, "time", SimpleNamespace(monotonic=monotonic, process_time=int))
    assert check("rms_norm", waits)


@pytest.mark.parametrize("hang", ["while True: sleep(0.01)", "sleep(10**6)", "Event().wait()"])
def test_a_hang_that_uses_no_processor_time_is_ended_by_the_clock(hang, monkeypatch):
    if sys.platform == "win32" and "while" not in hang:
        pytest.skip("Windows cannot wake a sleeping thread")
    hours = itertools.count(0, 3600)
    fake = SimpleNamespace(monotonic=lambda: next(hours), process_time=int)
    monkeypatch.setattr(stopping, "time", fake)

    def hangs(*_):
        exec(hang, {"sleep": time.sleep, "Event": threading.Event})

    assert check("rms_norm", hangs).mistake == "endless_loop"


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("last_position_reason", "选C"),
        ("last_position_reason", "答案是：ｃ"),
        ("cache_numbers", "18,432,000"),
        ("three_position_output", [[1.503, 1.503]]),
        ("three_position_output", "[1.503，1.503]"),
    ],
)
def test_a_right_value_passes_as_people_type_it(name, answer):
    assert check(name, answer).status == "passed"


def test_commas_between_thousands_are_explained():
    assert "leave the commas out" in check("cache_numbers", (18, 432, 0)).message
