"""Lessons 11 to 13: mistakes that real projects made, and rules that only the method can break."""

import pytest
import torch

from lecture_lib import check
from lecture_lib.experiments.random_checkpoints import random_qwen3
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from tests.grading.collected import collected, define
from tests.grading.notebook_answers import cells
from tests.pretrained.oracle import assert_close
from tests.sampled import one_in

pytestmark = pytest.mark.filterwarnings("ignore")
NOTEBOOKS = ["11_todays_decoders", "12_fine_tuning", "13_fast_inference"]
QK = 'rope(norm(heads(x, f"{at}.LETTER_proj"), f"{at}.LETTER_norm"), config["rope_theta"])'
LATE = 'norm(rope(heads(x, f"{at}.LETTER_proj"), config["rope_theta"]), f"{at}.LETTER_norm")'
SCORES = "q @ k[keys].T / d_k**0.5"


def edited(name, *changes):
    """The solution, with each (old, new) replaced."""
    code = next(c.source for n in NOTEBOOKS for c in cells(n) if f"def {name}(" in c.source)
    for old, new in changes:
        assert old in code
        code = code.replace(old, new)
    return check(name, define(name, code))


# fmt: off
@pytest.mark.parametrize(("name", "mistake", "changes"), [
    ("moe_ffn", "expert_weights_not_renormalised",
     [("(x @ router.T).topk", "(x @ router.T).softmax(-1).topk"), (".softmax(dim=-1)", "")]),
    ("switch_ffn", "single_expert_weight_is_one", [("weight[..., None] * ", "")]),
    ("normed_queries", "qk_norm_over_all_heads", [("mean(dim=-1", "mean(dim=(1, 3)")]),
    ("my_qwen3", "qk_norm_after_rotation",
     [(QK.replace("LETTER", n), LATE.replace("LETTER", n)) for n in "qk"]),
    ("my_qwen3", "head_dim_ignored",
     [('config["head_dim"]', '48 // config["num_attention_heads"]')]),
    ("sliding_window_mask", "window_too_wide", [("< window", "<= window")]),
    ("windowed_step", "window_too_wide", [("-window:", "-window - 1:")]),
    ("merged_weight", "lora_scale_missing", [("alpha / len(a) * ", "")]),
    ("served_output", "adapter_added_after_merge", [("if merged", "if False")]),
    ("scored_tokens", "end_of_turn_not_scored",
     [("(in_answer)", "(in_answer and token != end_id)")]),
    ("scored_tokens", None, [("token == end_id", "token <= end_id")]),
    ("online_average", "hidden_block_gives_nan", [("continue", "pass")]),
    ("online_average", "not_in_blocks", [("split(block)", "split(99)")]),
    ("blockwise_attention", "not_in_blocks", [(SCORES, "(q @ k.T)[:, keys] / d_k**0.5")]),
    ("blockwise_attention", "not_in_blocks",
     [("return mixed / total", "return F.scaled_dot_product_attention(q, k, v, is_causal=True)")]),
    ("verify_draft", "rejected_tokens_kept",
     [("picks[: n_accepted + 1]", "torch.cat([draft, picks[n_accepted][None]])")]),
    ("verify_draft", None, [("draft == ", "draft >= ")]),
    ("after_rejection", "resampled_from_the_model", [("(p - q)", "p")]),
    ("int8_round_trip", "zero_scale_divides", [("scale, 1.0", "scale, 0.0")]),
])
def test_a_mistake_fails_and_is_named(name, mistake, changes):
    result = edited(name, *changes)
    assert result.status == "failed" and mistake in (None, result.mistake), result.message


@pytest.mark.parametrize(("name", "words", "changes"), [
    ("int8_round_trip", "hides the NaN",
     [("scale, 1.0", "scale, 0.0"), (".round()", ".round().to(torch.int8)")]),
    ("moe_ffn", "no gradient reaches `router`", [("best.softmax", "best.detach().softmax")]),
    ("online_average", "−20,000", [("tensor(-torch.inf)", "tensor(-1e4)")]),
    ("blockwise_attention", "−20,000", [("None], -torch.inf", "None], -1e4")]),
])
def test_a_risk_passes_with_a_warning(name, words, changes):
    result = edited(name, *changes)
    assert result and words in result.message, result.message
# fmt: on


@pytest.mark.parametrize(
    "entry", one_in(5, collected("held_out_later_lessons")), ids=lambda entry: entry["exercise"]
)
def test_a_collected_answer_passes_cleanly_only_if_it_is_right(entry):
    result = check(entry["exercise"], define(entry["exercise"], entry["code"]))
    assert bool(result) == (not entry["causes"]) and "⚠" not in result.message, result.message


def test_the_qwen3_reference_is_that_of_transformers():
    import transformers

    (weights, config), ids = random_qwen3(), torch.randint(50, (2, 9))
    theirs = transformers.Qwen3ForCausalLM(transformers.Qwen3Config(**config)).eval()
    theirs.load_state_dict(weights | {"lm_head.weight": weights["model.embed_tokens.weight"]})
    assert_close(Reference(weights, config)(ids), theirs(ids).logits)
