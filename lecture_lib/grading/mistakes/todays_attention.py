"""Mistakes in a sliding window and in QK-norm."""

from typing import Any

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mask_mistakes import DIAGONAL_HIDDEN, MASK_FLIPPED
from lecture_lib.grading.mistakes import masks
from lecture_lib.grading.mistakes.attention import ANY_ATTENTION, attend
from lecture_lib.grading.mistakes.common import RESHAPE_WITHOUT_TRANSPOSE, Step, same, unused
from lecture_lib.grading.mistakes.norms import EPS_OUTSIDE_ROOT, MEAN_SUBTRACTED

# fmt: off
WINDOW_TOO_WIDE = Mistake(
    "window_too_wide",
    ("The window holds one key too many", "窗口多了一个键"),
    ("The window holds one key too many. The token itself counts as one of the `window` keys, so "
     "only `window - 1` earlier ones are left.",
     "窗口里多了一个键。token 自己也算在 `window` 个键之内，所以更早的键只能有 `window - 1` 个。"),
)
WINDOW_TOO_NARROW = Mistake(
    "window_too_narrow",
    ("The window holds one key too few", "窗口少了一个键"),
    ("The window holds one key too few. With the token itself, there should be `window` keys.",
     "窗口里少了一个键。连同 token 自己，应当一共有 `window` 个键。"),
)
NO_WINDOW = Mistake(
    "window_ignored",
    ("No window", "没有用到窗口"),
    ("A token sees all of the past. Keys that are `window` or more positions back must be hidden.",
     "token 看得到全部前文。相距达到 `window` 个位置的键必须遮住。"),
)
NORM_OVER_ALL_HEADS = Mistake(
    "qk_norm_over_all_heads",
    ("One norm over all heads", "对所有头一起做了归一化"),
    ("The root mean square is taken over all the heads together. Some models do that, but here "
     "each head is normalised by itself, over its own d_k features.",
     "均方根是对所有头一起求的。有些模型确实如此，但这里每个头要单独归一化，"
     "只用它自己的 d_k 个特征。"),
)
NORM_AFTER_ROTATION = Mistake(
    "qk_norm_after_rotation",
    ("QK-norm after RoPE", "QK 归一化放在了 RoPE 之后"),
    ("The norm comes after the rotation, and it belongs before. A rotation keeps the length, but "
     "it mixes the features, and the norm's weight is different for each feature.",
     "归一化放在了旋转之后，而它应当在旋转之前。旋转不改变长度，却会混合各个特征，"
     "而归一化的权重对每个特征是不同的。"),
)


def window(
    n_tokens: int, size: int, past: Step = lambda back: back >= 0,
    near: Step = lambda back, size: back < size, join: Step = torch.logical_and, turn: Step = same,
) -> Tensor:
    back = torch.arange(n_tokens)[:, None] - torch.arange(n_tokens)
    return turn(join(past(back), near(back, size)))


WINDOW = Options(
    window,
    past={
        DIAGONAL_HIDDEN: [lambda back: back > 0],
        masks.FUTURE_VISIBLE: [torch.ones_like],
        masks.NEXT_VISIBLE: [lambda back: back >= -1],
    },
    near={
        WINDOW_TOO_WIDE: [lambda back, size: back <= size],
        WINDOW_TOO_NARROW: [lambda back, size: back < size - 1],
        NO_WINDOW: [lambda back, size: torch.ones_like(back), lambda back, size: -back < size],
        a_case_of(kinds.NUMBER,
            "The window holds two keys too many.", "窗口里多了两个键。",
        ): [lambda back, size: back <= size + 1],
        a_case_of(kinds.MISSING,
            "In the first rows the window starts before the text. A negative start of a slice "
            "counts from the end, so it must be raised to 0.",
            "在最前面几行，窗口的起点落在文本之前。切片的起点为负数时会从末尾数起，"
            "所以要把它限制为 0。",
        ): [lambda back, size: -back + back[:, :1] >= (back[:, :1] - size + 1).where(
                back[:, :1] >= size - 1, back[:, :1] - size + 1 + len(back))],
        a_case_of(kinds.REVERSED,
            "You keep the keys that are far back, and hide the near ones.",
            "你留下的是远处的键，遮住的却是近处的。",
        ): [lambda back, size: back >= size, lambda back, size: back > size,
            lambda back, size: back >= size - 1],
    },
    join={masks.JOINED_BY_OR: [torch.logical_or]},
    turn={MASK_FLIPPED: [torch.logical_not, lambda mask: mask.T]},
)
BOTH_WAYS = {masks.FUTURE_VISIBLE: [lambda n, size: window(n, size) | window(n, size).T]}


def windowed(
    q: Tensor, k: Tensor, v: Tensor, old_k: Tensor, old_v: Tensor, size: int,
    count: Step = same, take: Step = lambda old, new, n: torch.cat([old, new], 1)[:, -n:],
    **options: Any,
) -> Tensor:
    keys, values = take(old_k, k, count(size)), take(old_v, v, count(size))
    return attend(q, keys, values, torch.ones(1, keys.shape[1], dtype=torch.bool), **options)


WINDOWED_STEP = Options(
    windowed,
    **{name: ways for name, ways in ANY_ATTENTION.items() if name != "hide"},
    count={
        WINDOW_TOO_WIDE: [lambda size: size + 1],
        WINDOW_TOO_NARROW: [lambda size: size - 1],
        NO_WINDOW: [lambda size: 1000],
    },
    take={
        a_case_of(kinds.WRONG_END,
            "You keep the oldest keys. The window holds the latest ones.",
            "你留下的是最早的键，而窗口里应当是最近的键。",
        ): [lambda old, new, n: torch.cat([old, new], 1)[:, :n],
            lambda old, new, n: torch.cat([old[:, : n - 1], new], 1),
            lambda old, new, n: torch.cat([new, old], 1)[:, :n]],
        a_case_of(kinds.MISSING,
            "The new token does not see itself: its own key and value are not in the window.",
            "新 token 看不到自己：它自己的键和值不在窗口里。",
        ): [lambda old, new, n: old[:, -n:],
            lambda old, new, n: torch.cat([new, old], 1)[:, -n:]],
        a_case_of(kinds.OFF_BY_ONE,
            "With a window of 1 you keep the whole cache, because the slice `[-0:]` is `[0:]`.",
            "窗口为 1 时你留下了整个缓存，因为切片 `[-0:]` 就是 `[0:]`。",
        ): [lambda old, new, n: torch.cat([old[:, -(n - 1) :], new], 1)],
        a_case_of(kinds.MISSING,
            "While the cache is shorter than the window, your slice starts at a negative index, "
            "which counts from the end. All the keys should then be kept.",
            "缓存比窗口短时，你的切片起点是负数，会从末尾数起。这时应当保留全部的键。",
        ): [lambda old, new, n: torch.cat([old, new], 1)[:, old.shape[1] + 1 - n :],
            lambda old, new, n: torch.cat([old[:, old.shape[1] + 1 - n :], new], 1)],
    },
)


def normed(
    q: Tensor, weight: Tensor, rotate: Step, eps: float,
    split: Step = lambda q, d: q.unflatten(-1, (-1, d)).transpose(1, 2),
    mean: Step = lambda squares: squares.mean(-1, True), centre: bool = False,
    root: Step = lambda mean, eps: (mean + eps).sqrt(), scale: Step = torch.mul,
    order: Step = lambda norm, scale, rotate, x: rotate(scale(norm(x))),
) -> Tensor:
    def norm(x: Tensor) -> Tensor:
        x = x - centre * x.mean(-1, True)
        return x / root(mean(x.square()), eps)

    return order(norm, lambda x: scale(x, weight), rotate, split(q, len(weight)))


QK_NORM = Options(
    normed,
    split={
        RESHAPE_WITHOUT_TRANSPOSE: [lambda q, d: q.reshape(len(q), -1, q.shape[1], d)],
        a_case_of(kinds.ORDER,
            "The features are dealt out to the heads in turn. Each head gets one unbroken slice.",
            "特征被轮流分给了各个头，而每个头应当得到连续的一段。",
        ): [lambda q, d: q.unflatten(-1, (d, -1)).permute(0, 3, 1, 2)],
    },
    mean={
        NORM_OVER_ALL_HEADS: [lambda squares: squares.mean((1, 3), True)],
        a_case_of(kinds.FUNCTION,
            "The squares are summed. RMSNorm takes their mean.",
            "平方被加了起来，而 RMSNorm 求的是它们的平均值。",
        ): [lambda squares: squares.sum(-1, True)],
        a_case_of(kinds.AXIS,
            "The mean runs over the wrong axis. It belongs over the d_k features of one head.",
            "求均值的维度不对，应当对一个头的 d_k 个特征求均值。",
        ): [lambda s: s.mean(1, True), lambda s: s.mean(2, True), torch.mean],
    },
    centre={MEAN_SUBTRACTED: [True]},
    root={
        EPS_OUTSIDE_ROOT: [lambda mean, eps: mean.sqrt() + eps],
        unused("eps"): [lambda mean, eps: mean.sqrt(), lambda mean, eps: (mean + 1e-6).sqrt(),
                        lambda mean, eps: (mean + 1e-5).sqrt()],
        a_case_of(kinds.MISSING,
            "You divide by the mean square, and not by its root.",
            "你除以的是均方，而不是均方根。",
        ): [torch.add],
    },
    scale={
        unused("weight"): [same],
        a_case_of(kinds.NUMBER,
            "You multiply by 1 + weight, as Gemma does. Here the weight itself is the scale.",
            "你乘的是 1 + weight，那是 Gemma 的写法。这里 weight 本身就是缩放系数。",
        ): [lambda x, weight: x * (1 + weight)],
    },
    order={
        NORM_AFTER_ROTATION: [lambda norm, scale, rotate, x: scale(norm(rotate(x)))],
        a_case_of(kinds.MISPLACED,
            "`rotate` gets the heads on the axis where it expects the positions. Transpose first.",
            "传给 `rotate` 的张量里，本该是位置的那一维放的是各个头。请先转置。",
        ): [lambda norm, scale, rotate, x: rotate(scale(norm(x)).transpose(1, 2)).transpose(1, 2)],
        unused("rotate"): [lambda norm, scale, rotate, x: scale(norm(x))],
        a_case_of(kinds.MISPLACED,
            "The weight is applied before the division. It scales the normalised vector.",
            "权重在相除之前就乘上了，而它应当缩放归一化之后的向量。",
        ): [lambda norm, scale, rotate, x: rotate(norm(scale(x)))],
    },
)
