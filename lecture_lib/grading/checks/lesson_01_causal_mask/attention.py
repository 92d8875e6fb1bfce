"""Masked attention, and the ways in which it goes wrong."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lecture_lib.grading.finite_fill import TORCH_ATTENTION, AttentionExercise
from lecture_lib.grading.functions import Case, Fitted
from lecture_lib.grading.mask_mistakes import (
    DIAGONAL_HIDDEN,
    MASK_ADDED_AS_ONES,
    MASK_AFTER_SOFTMAX,
    MASK_FLIPPED,
    SCALE_WRONG,
    SOFTMAX_WRONG_AXIS,
)
from lecture_lib.grading.mistakes.attention import MASKED
from lecture_lib.nn.attention import attention, causal_mask


def scores(q: Tensor, k: Tensor) -> Tensor:
    return q @ k.mT / math.sqrt(q.shape[-1])


def masked_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    return scores(q, k).masked_fill(~mask, -math.inf).softmax(-1) @ v


def filled_late(fill: float, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    return scores(q, k).softmax(-1).masked_fill(~mask, fill) @ v


def softmax_over(
    axis: int | None, fill: float, q: Tensor, k: Tensor, v: Tensor, mask: Tensor
) -> Tensor:
    if axis is None:  # what F.softmax picks when it is given no axis
        axis = 0 if q.dim() == 3 else 1
    return scores(q, k).masked_fill(~mask, fill).softmax(axis) @ v


def nearest_scale(got: np.ndarray, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """Attention with whichever scale comes closest to the student's output."""
    products = (q @ k.mT).double().masked_fill(~mask, -math.inf)
    low, high = math.log(1 / 600), math.log(30)
    for _ in range(5):  # each round searches between the best scale's two neighbours
        logs = torch.linspace(low, high, 33, dtype=torch.float64)
        outputs = (logs.exp().view(-1, *[1] * products.dim()) * products).softmax(-1) @ v.double()
        best = int((outputs - torch.from_numpy(got)).flatten(1).norm(dim=1).argmin())
        low, high = float(logs[max(best - 1, 0)]), float(logs[min(best + 1, 32)])
    return outputs[best]


def scattered_mask(*shape: int) -> Tensor:
    """No triangle. Every row sees a key and misses a key; every key is seen, where it can be."""
    mask = torch.rand(shape) < 0.5
    n_queries, n_keys = shape[-2:]
    rows, keys = torch.arange(n_queries), torch.arange(n_keys)
    mask[..., keys % n_queries, keys] = True
    mask[..., rows, rows % n_keys] = True
    mask[..., rows, (rows + 1) % n_keys] = False
    return mask


def cases() -> list[Case]:
    eye, randn = torch.eye(2), torch.randn
    three = torch.tensor([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    any_mask = (
        "Small causal examples work. Does your code use whatever mask it is given, and read "
        "every size from its inputs?",
        "因果掩码的小例子都对了。你的代码是否适用于任意的掩码？各维的大小是否都取自输入？",
    )
    leading = (
        "One sequence works, but a batch does not. Count axes from the end, so that the leading "
        "axes are not affected.",
        "单个序列是对的，一批序列就不对了。维度要从后往前数，这样就不会影响前面的各维。",
    )
    return [
        Case(("the two-token example", "两个 token 的例子"), (eye, eye, 2 * eye, causal_mask(2))),
        Case(("three tokens", "三个 token"), (three, three, 2 * three, causal_mask(3))),
        Case(
            ("a mask that is not a triangle", "不是三角形的掩码"),
            (randn(4, 3), randn(4, 3), randn(4, 3), scattered_mask(4, 4)),
            any_mask,
        ),
        Case(
            ("sizes that all differ", "各维大小互不相同"),
            (randn(3, 7), randn(5, 7), randn(5, 4), scattered_mask(3, 5)),
            any_mask,
        ),
        Case(
            ("a hidden key with a huge value", "被挡住的键带着很大的值"),
            (
                torch.tensor([[8.0], [1.0]]),
                torch.tensor([[-7.0], [-6.5]]),
                torch.tensor([[1.0], [10_000.0]]),
                causal_mask(2),
            ),
            (
                "Ordinary inputs work, but here the visible score is itself very low. Is a "
                "hidden key's weight still 0, and do the visible weights still add up to 1?",
                "普通的输入都对了，但这里可见的分数本身就很低。"
                "被挡住的键，权重还是 0 吗？可见的权重加起来还是 1 吗？",
            ),
        ),
        Case(
            ("a batch with a mask for each row", "每个样本各有掩码的一批输入"),
            (randn(2, 4, 6), randn(2, 5, 6), randn(2, 5, 3), scattered_mask(2, 4, 5)),
            leading,
        ),
        Case(
            ("two leading dimensions that share one mask", "两个前置维度共用一个掩码"),
            (randn(2, 3, 4, 8), randn(2, 3, 6, 8), randn(2, 3, 6, 5), scattered_mask(4, 6)),
            leading,
        ),
    ]


def with_mask(change: str, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """Correct attention under a wrong mask. A row left with no key gives NaN."""
    if change == "inverted":
        mask = ~mask
    elif change == "transposed":
        mask = mask.mT
    elif change == "upper":
        mask = torch.ones_like(mask).triu()
    elif change == "no diagonal":
        mask = mask & ~torch.eye(*mask.shape[-2:], dtype=torch.bool)
    else:
        mask = mask.tril(-1)
    return masked_attention(q, k, v, mask)


LARGE_SCORES = Case(
    ("large scores", "很大的分数"),
    (torch.tensor([[10.0]]), torch.tensor([[10.0]]), torch.ones(1, 1), causal_mask(1)),
    (
        "your softmax overflows at q = k = [[10]], since exp(100) is too large for float32. "
        "Subtract each row's largest score first, which changes no weight, or use `softmax`.",
        "q = k = [[10]] 时，你的 softmax 会溢出，因为 exp(100) 超出了 float32 的范围。"
        "请先减去每一行最大的分数（这不会改变权重），或者直接用 `softmax`。",
    ),
)

EXERCISES = [
    AttentionExercise(
        id="masked_attention",
        notebook="01_causal_mask",
        number=6,
        name=("Attention under any mask", "任意掩码下的注意力"),
        hints=[
            (
                "There are four steps: compute the scaled scores, mask them, take the softmax, "
                "and take the weighted sum of the values. Try yours on the two-token example and "
                "print each step.",
                "一共四步：计算缩放后的分数、施加掩码、做 softmax、对值加权求和。"
                "用两个 token 的例子试一试，把每一步都打印出来。",
            ),
            (
                "The scores have shape (..., n_queries, n_keys). `k.T` reverses every axis; you "
                "want to swap only the last two.",
                "分数的形状是 (..., n_queries, n_keys)。`k.T` 会把所有维度倒过来，"
                "而你只想交换最后两维。",
            ),
            (
                "`masked_fill(where, value)` writes where its first argument is True, and `~` "
                "turns True into False. Axis -1 is the last, however many there are.",
                "`masked_fill(where, value)` 在第一个参数为 True 的地方填值，`~` 可以取反。"
                "不论有多少维，-1 总是指最后一维。",
            ),
        ],
        right=masked_attention,
        cases=cases,
        options=MASKED,
        ready_made=TORCH_ATTENTION,
        from_qkv=lambda q, k, v: (q, k, v, causal_mask(2)),
        forbidden=[attention],
        warnings=lambda: [LARGE_SCORES],
        wrong={
            MASK_FLIPPED: [partial(with_mask, how) for how in ("inverted", "transposed", "upper")],
            DIAGONAL_HIDDEN: [partial(with_mask, how) for how in ("no diagonal", "below")],
            MASK_ADDED_AS_ONES: [
                lambda q, k, v, mask: (scores(q, k) + mask / q.shape[-1] ** 0.5).softmax(-1) @ v
            ],
            MASK_AFTER_SOFTMAX: [partial(filled_late, x) for x in (0, -math.inf, -1e9, -1e4)],
            SOFTMAX_WRONG_AXIS: [
                partial(softmax_over, axis, fill)
                for axis in (-2, 0, 1, None)
                for fill in (-math.inf, -1e9)
            ],
            SCALE_WRONG: [Fitted(nearest_scale)],
        },
    )
]
