"""The student's own Qwen3. It is judged as their LLaMA is, with the mistakes of QK-norm added."""

from collections.abc import Iterator
from functools import partial

import torch

from lecture_lib.experiments.random_checkpoints import random_qwen3
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.first_wrong_part import examine, logits_of
from lecture_lib.grading.checks.lesson_09_build_your_own.module_faults import SHAPE
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import Answer
from lecture_lib.grading.checks.lesson_09_build_your_own.own_model import OUR_PARTS
from lecture_lib.grading.checks.lesson_09_build_your_own.published_weights import (
    CHECKED,
    LLAMA_SLIPS,
    one_call,
)
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.mistakes.todays_attention import NORM_AFTER_ROTATION, NORM_OVER_ALL_HEADS
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.grading.running import describe_error

# fmt: off
HEAD_DIM_IGNORED = Mistake(
    "head_dim_ignored", ("`head_dim` is not used", "没有使用 `head_dim`"),
    ("Somewhere your code takes a head to have d_model / n_heads features. In Qwen3 it has "
     "`config[\"head_dim\"]`, so the joined heads need not be as wide as the model.",
     "你的代码在某处假定每个头有 d_model / n_heads 个特征。"
     "Qwen3 的头维度是 `config[\"head_dim\"]`，"
     "所以各头合并之后的宽度不一定等于 d_model。"),
)
QK_NORM_MISSING = Mistake(
    "qk_norm_missing", ("QK-norm left out", "漏掉了 QK 归一化"),
    ("The queries, the keys or both are not normalised. `q_norm` and `k_norm` are RMSNorms over "
     "each head, between the projection and RoPE.",
     "查询或键没有归一化。`q_norm` 和 `k_norm` 是作用于每个头的 RMSNorm，"
     "位于投影之后、RoPE 之前。"),
)
QK_NORMS_MIXED = Mistake(
    "qk_norms_mixed_up", ("`q_norm` and `k_norm` mixed up", "`q_norm` 和 `k_norm` 用混了"),
    ("The queries or the keys are normalised with the other's weight.",
     "查询或键在归一化时用了对方的权重。"),
)
SLIPS = LLAMA_SLIPS | {
    "no qk norm": QK_NORM_MISSING, "only q normed": QK_NORM_MISSING,
    "only k normed": QK_NORM_MISSING,
    "qk norms exchanged": QK_NORMS_MIXED, "q_norm twice": QK_NORMS_MIXED,
    "k_norm twice": QK_NORMS_MIXED,
    "qk norm over all heads": NORM_OVER_ALL_HEADS,
    "qk norm after rotation": NORM_AFTER_ROTATION,
    "qk eps 1e-5": faults.FIXED_EPS, "qk eps 1e-6": faults.FIXED_EPS,
    "scaled by d_model / n_heads": HEAD_DIM_IGNORED,
    "exponent over d_model / n_heads": HEAD_DIM_IGNORED,
}
OTHER_SIZES: list[dict[str, float]] = [
    {"width": 24, "n_heads": 4, "n_layers": 11, "n_kv_heads": 4, "rope_theta": 30, "head_dim": 4},
    {"width": 36, "n_heads": 3, "n_kv_heads": 1, "eps": 1e-3, "head_dim": 16},
]
# fmt: on


def error_with(answer: Answer, head_dim: int) -> Exception | None:
    try:
        logits_of(answer, random_qwen3(head_dim), torch.arange(14).view(2, 7))
    except Exception as error:
        return error
    return None


def examine_qwen3(answer: Answer) -> Iterator[Text]:
    """The checkpoint has a hidden size of 48 and 6 heads."""
    try:
        yield from examine(random_qwen3, OTHER_SIZES, SLIPS, answer)
    except Exception:
        if (error := error_with(answer, 12)) and not error_with(answer, 48 // 6):
            raise Fault(HEAD_DIM_IGNORED, *describe_error(error)) from None
        raise


# fmt: off
EXERCISES = [
    DesignExercise(
        id="my_qwen3", notebook="11_todays_decoders", number=9,
        name=("Qwen3 from its weights", "载入 Qwen3 的权重"),
        hints=[
            ("Start from your LLaMA. Only the attention changes, in two ways.",
             "从你的 LLaMA 出发。只有注意力需要改，而且只改两处。"),
            ("Look for every place that divides the hidden size by the number of heads, or "
             "reshapes the joined heads to the hidden size.",
             "找出所有用隐藏维度除以头数的地方，以及把合并后的各头变形为隐藏维度的地方。"),
            ("Your `normed_queries` does what both the queries and the keys need, each with its "
             "own weight. The values get neither the norm nor the rotation.",
             "你写的 `normed_queries` 正是查询和键所需的处理，两者各用自己的权重。值既不归一化，"
             "也不旋转。"),
        ],
        parameters=["weights", "config"], examine=examine_qwen3,
        sample=partial(one_call, random_qwen3), checked=CHECKED,
        faults=[SHAPE, *faults.FAULTS, *SLIPS.values()], forbidden=OUR_PARTS,
    ),
]
