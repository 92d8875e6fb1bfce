"""Two parts of the block: SwiGLU, and the causal and padding masks merged."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.mistakes.blocks import GATE_MISSING, SWIGLU
from lecture_lib.grading.mistakes.masks import (
    CAUSAL_AND_PADDING,
)
from lecture_lib.nn.attention import causal_mask, merge_masks
from lecture_lib.nn.block import GatedFeedForward

NOTEBOOK = "05_block_assembly"


def swiglu(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    return (F.silu(x @ w_gate) * (x @ w_up)) @ w_down


def swiglu_cases() -> list[Case]:
    one, randn = torch.ones(1, 1), torch.randn
    return [
        Case(("one feature", "只有一个特征"), (torch.tensor([[2.0], [-1.0]]), one, 3 * one, one)),
        Case(
            ("a batch whose sizes all differ", "各维大小互不相同的一批输入"),
            (randn(2, 3, 4), randn(4, 7), randn(4, 7), randn(7, 4) / 3),
        ),
    ]


def decoder_mask(real: Tensor) -> Tensor:
    return causal_mask(real.shape[1]) & real[:, None, :]


def mask_cases() -> list[Case]:
    return [
        Case(("one padded row", "带填充的一行"), (torch.tensor([[True, True, False]]),)),
        Case(
            ("rows of different lengths", "长度不同的几行"),
            (torch.arange(4) < torch.tensor([[4], [1], [3]]),),
        ),
        Case(
            ("padding in the middle", "填充在中间"),
            (torch.tensor([[1, 0, 1, 1, 0], [1, 1, 0, 0, 1]]).bool(),),
        ),
        Case(
            ("padding on the left", "填充在左侧"),
            (torch.tensor([[False, True, True]]),),
            (
                "Texts that start with a real token work. The row of a padding token follows the "
                "same rule as any other, even if it then sees nothing.",
                "以真实 token 开头的文本都对了。填充位置对应的行也遵循同样的规则，"
                "即使它因此什么也看不到。",
            ),
        ),
    ]


EXERCISES = [
    FunctionExercise(
        id="swiglu",
        notebook=NOTEBOOK,
        number=3,
        name=("SwiGLU from its matrices", "用三个矩阵写出 SwiGLU"),
        hints=[
            (
                "Two projections of x, both (..., d_ff), are multiplied entry by entry. One of "
                "them passes through SiLU first.",
                "x 的两个投影形状都是 (..., d_ff)，逐元素相乘。其中一个要先经过 SiLU。",
            ),
            (
                "`@` is the matrix product and `*` works entry by entry. They have the same "
                "precedence, so use brackets.",
                "`@` 是矩阵乘法，`*` 是逐元素相乘。两者优先级相同，记得加括号。",
            ),
        ],
        right=swiglu,
        cases=swiglu_cases,
        options=SWIGLU,
        forbidden=[GatedFeedForward.forward],
        wrong={
            GATE_MISSING: [lambda x, gate, up, down: x @ up @ down],
        },
    ),
    FunctionExercise(
        id="decoder_mask",
        notebook=NOTEBOOK,
        number=5,
        name=("Causal and padding in one mask", "合并因果掩码和填充掩码"),
        hints=[
            (
                "A key is seen only if it is not in the future and is not padding. Which axis of "
                "the result is for the keys?",
                "一个键既不在未来、又不是填充，才可以被看到。结果的哪一维对应键？",
            ),
            (
                "Give `real` an axis of size 1 for the queries, and let broadcasting repeat it.",
                "给 `real` 加一个大小为 1 的查询维，剩下的交给广播。",
            ),
        ],
        right=decoder_mask,
        cases=mask_cases,
        options=CAUSAL_AND_PADDING,
        returns_mask=True,
        forbidden=[merge_masks],
        wrong={
            MASK_FLIPPED: [lambda real: decoder_mask(~real)],
        },
    ),
]
