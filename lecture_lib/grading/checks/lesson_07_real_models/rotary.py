"""Rotary position embedding (RoPE)."""

import math
from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.values import ValueExercise

NOTEBOOK = "07_real_models"

PAIRED_BY_HALVES = Mistake(
    "paired_by_halves",
    ("Rotary pairs in the other layout", "旋转的配对方式不对"),
    (
        "Your features are laid out by halves, as in the library. Here a pair is two neighbours, "
        "in the output as well. Weights trained for one layout give nonsense in the other.",
        "你是按前后两半来排列特征的，和库里一样。这道题里一对是相邻的两个特征，输出也是如此。"
        "按一种排法训练的权重，换一种排法就无法正常工作。",
    ),
)
ANGLES_BY_HALVES = Mistake(
    "angles_by_halves",
    ("Pairs by neighbours, angles by halves", "特征按相邻配对，角度却按前后两半排"),
    (
        "Your pairs are neighbours, but your angles run 0 1 0 1, so the two members of a pair "
        "rotate by different angles. They must run 0 0 1 1.",
        "你的特征是相邻配对的，角度却按 0 1 0 1 排列，同一对的两个成员旋转的角度就不一样了。"
        "角度应当按 0 0 1 1 排列。",
    ),
)
TURNED_BACKWARDS = Mistake(
    "turned_backwards",
    ("Rotation in the wrong direction", "旋转方向反了"),
    (
        "Your pairs rotate clockwise. A small positive angle should move [1, 0] towards [0, 1].",
        "你是按顺时针旋转的。一个小的正角度应当把 [1, 0] 转向 [0, 1]。",
    ),
)


def rotate(x: Tensor, angles: Tensor, halves_in: bool, halves_out: bool) -> Tensor:
    a, b = x.chunk(2, dim=-1) if halves_in else (x[..., 0::2], x[..., 1::2])
    pair = [a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()]
    return torch.cat(pair, dim=-1) if halves_out else torch.stack(pair, dim=-1).flatten(-2)


def rotate_pairs(x: Tensor, positions: Tensor, speeds: Tensor) -> Tensor:
    return rotate(x, positions[:, None] * speeds, False, False)


def in_halves(halves_in: bool, x: Tensor, positions: Tensor, speeds: Tensor) -> Tensor:
    return rotate(x, positions[:, None] * speeds, halves_in, True)


def angles_by_halves(x: Tensor, positions: Tensor, speeds: Tensor) -> Tensor:
    angles = (positions[:, None] * speeds).repeat(1, 2)
    partner = torch.stack([-x[..., 1::2], x[..., 0::2]], dim=-1).flatten(-2)
    return x * angles.cos() + partner * angles.sin()


def rotary_cases() -> list[Case]:
    x = torch.tensor([[1.0, 2.0, 3.0, 4.0]] * 2)
    return [
        Case(
            ("the first pair rotated by 90°", "第一对旋转 90°"),
            (x, torch.arange(2), torch.tensor([math.pi / 2, 0])),
        ),
        Case(
            ("positions that do not start at 0", "不从 0 开始的位置"),
            (torch.randn(5, 6), torch.tensor([7, 8, 9, 12, 3]), torch.rand(3)),
        ),
        Case(
            ("a batch of heads", "一批多头输入"),
            (torch.randn(2, 3, 5, 8), torch.arange(5), torch.rand(4)),
        ),
    ]


EXERCISES = [
    ValueExercise(
        id="rotary_scores",
        notebook=NOTEBOOK,
        number=4,
        name=("RoPE scores by hand", "手算 RoPE 的注意力分数"),
        hints=[
            (
                "Draw both vectors on the unit circle. Their dot product is the cosine of the "
                "angle between them.",
                "把两个向量画在单位圆上。它们的点积就是夹角的余弦。",
            )
        ],
        right=[0.5, 0.5, 0],
        tolerance=0.002,
        why=(
            "The first two are equal because their distances are equal.",
            "前两个相等，因为两者的距离相同。",
        ),
    ),
    FunctionExercise(
        id="rotate_pairs",
        notebook=NOTEBOOK,
        number=5,
        name=("RoPE with neighbouring pairs", "相邻配对的旋转位置编码"),
        hints=[
            (
                "You need one angle for each token and pair: (seq_len, d_k / 2). Rotating (a, b) "
                "gives (a cos − b sin, a sin + b cos).",
                "每个 token 的每一对特征各要一个角度，形状是 (seq_len, d_k / 2)。"
                "(a, b) 旋转之后是 (a cos − b sin, a sin + b cos)。",
            ),
            (
                "`x[..., 0::2]` and `x[..., 1::2]` are the two members of every pair. You can "
                "assign to such slices too.",
                "`x[..., 0::2]` 和 `x[..., 1::2]` 是每一对里的两个成员。这样的切片也可以用来赋值。",
            ),
        ],
        right=rotate_pairs,
        cases=rotary_cases,
        wrong={
            PAIRED_BY_HALVES: [partial(in_halves, True), partial(in_halves, False)],
            ANGLES_BY_HALVES: [angles_by_halves],
            TURNED_BACKWARDS: [lambda x, positions, speeds: rotate_pairs(x, positions, -speeds)],
        },
    ),
]
