"""Mistakes and steps that several subjects share."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from lecture_lib.grading.diagnosis.broken import UNUSED
from lecture_lib.grading.diagnosis.operation_mistakes import AXIS, KEEPDIM, MISSING
from lecture_lib.grading.diagnosis.options import Settings, a_case_of
from lecture_lib.grading.exercise import Mistake

Step = Callable[..., Any]
Axis = int | tuple[int, ...] | None  # None stands for all axes
OTHER_AXES: list[Axis] = [None, 0, 1, -2, (-2, -1), (0, 1)]


def same(value: Any, *_: Any) -> Any:
    return value


def unused(name: str) -> Mistake:
    return a_case_of(
        UNUSED,
        f"Your result does not use `{name}`. Where does it belong in the formula?",
        f"你的结果没有用到 `{name}`。它应当出现在公式的什么位置？",
    )


def wrong_axis(english: str, chinese: str) -> Mistake:
    """For example `wrong_axis("mean", "均值")`."""
    return a_case_of(
        AXIS,
        f"The {english} is taken over the wrong axis, or over several. Write down what each axis "
        f"stands for. With no `dim`, it runs over all axes; -1 is always the last axis.",
        f"求{chinese}的维度不对，或者跨了好几维。请写出每一维各代表什么。"
        f"不写 `dim` 就是对所有维一起算；不论有多少维，-1 总是最后一维。",
    )


def no_keepdim(english: str, chinese: str) -> Settings:
    lost = a_case_of(
        KEEPDIM,
        f"The {english} has lost its axis, so broadcasting lines it up with the columns and not "
        f"with its own rows. `keepdim=True` keeps that axis, with size 1.",
        f"求{chinese}时丢掉了那一维，广播时它就对到了各列上，而不是它所属的各行。"
        f"加上 `keepdim=True`，这一维会以大小 1 保留下来。",
    )
    return {lost: [False]}


def as_matrix(x: Tensor) -> Tensor:
    return x.flatten(0, -2) if x.dim() > 1 else x[None]


NO_RESIDUAL = a_case_of(
    MISSING,
    "A residual connection is missing: a sublayer's output replaces its input, instead of being "
    "added to it.",
    "少了一个残差连接：子层的输出取代了输入，而不是加到输入上。",
)
RESHAPE_WITHOUT_TRANSPOSE = Mistake(
    "reshape_without_transpose",
    ("Reshape without a transpose", "只变形，没有转置"),
    (
        "A reshape alone keeps the numbers in their old order and only groups them differently. "
        "It cannot exchange the sequence axis with another axis, so pieces of different positions "
        "get mixed up.",
        "只做 reshape，数的先后顺序不变，只是重新分组。它不能交换序列维和别的维，"
        "于是不同位置的片段混到了一起。",
    ),
)
