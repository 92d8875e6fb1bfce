"""Rotary position embedding (RoPE)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.positions import (
    ROTATE,
)
from lecture_lib.grading.value_remarks import Bounds
from lecture_lib.grading.values import ValueExercise
from lecture_lib.nn.positions import RotaryPositions

NOTEBOOK = "07_real_models"

KEY_ROTATED_WRONGLY = Mistake(
    "key_rotated_wrongly",
    ("The key's rotation is wrong", "键的旋转不对"),
    (
        "Your angle is the query's alone, or the sum of the two. Both vectors rotate in the same "
        "direction, so what is the angle between them?",
        "你用的角度只是查询转过的角度，或者是两个角度之和。两个向量朝同一个方向旋转，"
        "它们的夹角是多少？",
    ),
)
SINE_FOR_COSINE = Mistake(
    "sine_for_cosine",
    ("Sine in place of cosine", "把余弦写成了正弦"),
    (
        "You take the sine of the angle. What is the dot product of two unit vectors that point "
        "the same way?",
        "你取的是夹角的正弦。两个方向相同的单位向量，点积是多少？",
    ),
)
DEGREES_AS_RADIANS = Mistake(
    "degrees_as_radians",
    ("Degrees read as radians", "把角度当成了弧度"),
    (
        "Your angles are in degrees, but were read as radians, as `math.cos` and `torch.cos` read "
        "them. Convert them first.",
        "你的角以度为单位，却被当成了弧度，`math.cos` 和 `torch.cos` 就是按弧度计算的。请先换算。",
    ),
)


def pair_scores(
    key_sign: int = -1, function: Callable[[float], float] = math.cos, step: float = math.pi / 6
) -> list[float]:
    return [function(step * (q + key_sign * k)) for q, k in [(2, 0), (9, 7), (5, 2)]]


def rotate(x: Tensor, angles: Tensor, halves_in: bool, halves_out: bool) -> Tensor:
    a, b = x.chunk(2, dim=-1) if halves_in else (x[..., 0::2], x[..., 1::2])
    pair = [a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()]
    return torch.cat(pair, dim=-1) if halves_out else torch.stack(pair, dim=-1).flatten(-2)


def rotate_pairs(x: Tensor, positions: Tensor, speeds: Tensor) -> Tensor:
    return rotate(x, positions[:, None] * speeds, False, False)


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
        formula=pair_scores,
        slips={
            KEY_ROTATED_WRONGLY: [{"key_sign": 0}, {"key_sign": 1}],
            SINE_FOR_COSINE: [{"function": math.sin}],
            DEGREES_AS_RADIANS: [{"step": 30}],
        },
        bounds=[
            Bounds(
                -1,
                1,
                (
                    "A rotation keeps both vectors at length 1, so their dot product lies between "
                    "−1 and 1. Your answer has a number outside that range.",
                    "旋转之后两个向量的长度仍然是 1，所以点积在 −1 和 1 之间。"
                    "你的答案里有数超出了这个范围。",
                ),
            )
        ],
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
        options=ROTATE,
        forbidden=[RotaryPositions.forward],
    ),
]
