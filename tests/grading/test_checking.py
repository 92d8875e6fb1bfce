"""What `check` says, and what it leaves alone."""

import random
import sys

import numpy as np
import pytest
import torch

from lecture_lib import check, set_language
from lecture_lib.grading.progress import progress, progress_table
from lecture_lib.grading.registry import exercises_in
from tests.grading.notebook_answers import answers
from tests.grading.spellings import RIGHT, WRONG, in_place


def first_wrong(name, mistake):
    return next(answer for answer, made in WRONG[name] if made == mistake)


@pytest.mark.parametrize(
    ("name", "mistake", "right", "wrong"),
    [
        ("masked_attention", "mask_ignored", "[[2, 0], [0.6605, 1.3395]]", "[[1.3395, 0.6605],"),
        ("masked_attention", "mask_added_as_ones", "[[2, 0],", "[[1.6929, 0.3071],"),
        ("masked_attention", "mask_after_softmax", "[[2, 0],", "[[1.3395, 0],"),
        ("masked_attention", "softmax_wrong_axis", "[0.6605, 1.3395]]", "[0.6605, 2]]"),
        ("masked_attention", "scale_wrong", "[0.6605, 1.3395]]", "[0.5379, 1.4621]]"),
        ("split_heads", "reshape_without_transpose", "[[0], [2]], [[1], [3]]", "[[0], [1]], [[2]"),
        ("layer_norm", "unbiased_variance", "[1.732,", "[1.5,"),
        ("layer_norm", "eps_outside_root", "[0.3015,", "[0.9901,"),
        ("rms_norm", "mean_subtracted", "[0.4472, 1.3416]", "[-1, 1]"),
        ("pre_norm_step", "residual_from_normed", "[1, 3]", "[-1, 1]"),
        ("answer_only_loss", "labels_not_shifted", "0.00037", "9.0004"),
        ("answer_only_loss", "mean_of_means", "1.7", "2."),
    ],
)
def test_a_named_mistake_is_shown_on_a_hand_sized_input(name, mistake, right, wrong):
    *_, expected, yours = check(name, first_wrong(name, mistake)).message.splitlines()
    assert right in expected and wrong in yours


@pytest.mark.parametrize("name", ["cached_mask", "three_position_mask"])
def test_a_wrong_mask_is_told_one_cell_and_the_picture_is_the_last_hint(name):
    result = check(name, WRONG[name][0][0])
    assert "■" not in result.message and "One wrong cell" in result.message
    html = result._repr_html_()
    assert html.count("<table") == 2 and html.index("<table") > html.rindex("<details>")


def test_a_wrong_value_is_not_shown_the_right_one():
    assert "1.503" not in check("three_position_output", [1, 1])._repr_html_()


def test_a_wrong_shape_is_reported_before_wrong_values():
    message = check("rms_norm", lambda x, w, eps: x.flatten()).message
    assert "expected shape (3, 3) and got shape (9,)" in message


def test_an_exception_points_at_the_students_line_and_stays_text():
    def helper(x):
        return torch.nn.functional.layer_norm(x, ["<b>"])

    result = check("rms_norm", lambda x, w, eps: helper(x))
    assert f"line {helper.__code__.co_firstlineno + 1}, in `helper`" in result.message
    assert '["<b>"]' in result.message and __file__ not in result.message
    assert "[&quot;&lt;b&gt;&quot;]" in result._repr_html_()


def test_exit_fails_and_an_interrupt_gets_through():
    def interrupted(*arguments):
        raise KeyboardInterrupt

    assert check("rms_norm", lambda *a: sys.exit()).status == "failed"
    with pytest.raises(KeyboardInterrupt):
        check("rms_norm", interrupted)
    assert torch.is_grad_enabled()


def test_blanks_and_a_missing_return():
    for blank in (..., None, " ", [..., ...], lambda *a: ...):
        assert check("rms_norm", blank).status == "not_attempted"
    assert "`return`" in check("rms_norm", lambda *a: None).message


def test_an_answer_that_changes_its_inputs_affects_no_later_check():
    ignored = first_wrong("masked_attention", "mask_ignored")
    before = check("masked_attention", ignored)
    assert check("masked_attention", in_place).status == "passed"
    assert check("masked_attention", ignored) == before


def test_global_state_is_left_as_it_was():
    def meddler(x, weight, eps):
        torch.manual_seed(5), np.random.seed(5), random.seed(5)
        torch.set_grad_enabled(False)
        torch.set_default_dtype(torch.float64)
        return x

    def draws():
        return torch.rand(()).item(), np.random.rand(), random.random()

    def seed():
        torch.manual_seed(9), np.random.seed(9), random.seed(9)

    seed()
    undisturbed = draws()
    seed()
    check("rms_norm", meddler)
    assert draws() == undisturbed
    assert torch.is_grad_enabled() and torch.get_default_dtype() == torch.float32


def test_the_callers_modes_do_not_change_the_verdict():
    with torch.inference_mode(), torch.autocast("cpu"):
        assert all(check("masked_attention", answer) for answer in RIGHT["masked_attention"])


def test_hints_are_nested_and_only_offered_until_a_pass():
    html = check("masked_attention", ...)._repr_html_()
    assert html.count("<details>") == 3 and html.rindex("<details>") < html.index("</details>")
    passed = check("masked_attention", in_place)
    assert "<details>" not in passed._repr_html_() and "not a triangle" in passed.message


def test_an_unknown_id_suggests_the_nearest():
    with pytest.raises(ValueError, match="nearest ids are rms_norm"):
        check("rmsnorm", ...)
    with pytest.raises(TypeError, match="in quotes"):
        check(in_place, "masked_attention")


def test_progress_table():
    table = progress("01_causal_mask", {"mask_reason": "A", "three_position_mask": np.tri(3).T})
    assert "Mask the wrong way round" in str(table) and "\n1 of " in str(table)
    assert table._repr_html_().count("… not run") == len(exercises_in("01_causal_mask")) - 2
    assert "Run All Cells" in str(table) and "not attempted" not in str(table)
    set_language("zh")
    assert "未作答" in str(progress_table("01_causal_mask", {}))
    with pytest.raises(ValueError, match="01_causal_mask"):
        progress_table("01", {})


@pytest.mark.parametrize(
    ("place", "part", "said"),
    [
        (0, lambda q, k, v, mask, n: v, "your attention"),
        (0, lambda q, k, v, mask, n: v[:1], "Start with the shape"),
        (1, lambda x, w, b, eps: torch.layer_norm(x, w.shape, w, b, eps), "your RMSNorm"),
        (1, lambda x, w, b, eps: torch.layer_norm(x, w.shape, w, b), "your LayerNorm"),
        (2, lambda x, norm, sublayer, order: x + sublayer(norm(x)), "your Post-Norm step"),
    ],
)
def test_the_capstone_finds_which_part_is_wrong(place, part, said):
    parts = list(answers("05_block_assembly")["capstone"])
    parts[place] = part
    result = check("capstone", parts)
    assert result.status == "failed" and said in result.message
