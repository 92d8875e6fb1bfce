"""Mistakes in LayerNorm and RMSNorm, and in other ways to rescale or average tokens."""

from typing import Any

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import (
    OTHER_AXES,
    Axis,
    Step,
    no_keepdim,
    same,
    unused,
    wrong_axis,
)

# fmt: off
UNBIASED_VARIANCE = Mistake(
    "unbiased_variance",
    ("Variance divided by n − 1", "方差除以了 n − 1"),
    (
        "Your variance divides by n − 1, as `torch.var` and `torch.std` do unless told otherwise. "
        "LayerNorm divides by n: it only rescales these n numbers, and does not estimate a "
        "variance from a sample.",
        "你的方差除以了 n − 1，`torch.var` 和 `torch.std` 默认就是这样。"
        "LayerNorm 除以的是 n：它只是缩放这 n 个数，而不是用样本估计总体的方差。",
    ),
)
EPS_OUTSIDE_ROOT = Mistake(
    "eps_outside_root",
    ("Epsilon outside the root", "epsilon 加在了根号外"),
    (
        "Epsilon is added after the square root. It belongs under the root. On ordinary inputs "
        "you cannot see the difference, but on small inputs the two formulas give different "
        "results.",
        "epsilon 加在了开方之后，而它应当在根号里面。输入大小正常时看不出区别，但输入很小时，"
        "两种写法的结果就不同了。",
    ),
)
BIAS_FIRST = Mistake(
    "bias_before_weight",
    ("Bias added before the weight", "先加了 bias，后乘 weight"),
    (
        "The bias is added first, so the weight scales it too. Scale first, and shift last.",
        "你先加了 bias，于是它也被 weight 缩放了。应当先缩放，最后再平移。",
    ),
)
MEAN_SUBTRACTED = Mistake(
    "mean_subtracted",
    ("RMSNorm subtracts the mean", "RMSNorm 减了均值"),
    (
        "The mean is being subtracted, perhaps inside `var` or `std`. That is exactly the step "
        "that RMSNorm leaves out: it changes a vector's length and keeps its direction.",
        "均值被减掉了（也可能是在 `var` 或 `std` 内部减的）。RMSNorm 省掉的正是这一步："
        "它只改变向量的长度，不改变方向。",
    ),
)
PLAIN_SCALE = Mistake(
    "scale_not_offset", ("The scale is used as it is stored", "直接用了存下来的缩放"),
    ("You multiply by the weight as it is stored, as LLaMA does. Look at what Gemma's weight "
     "starts as, and at what is done to it before the product.",
     "你像 LLaMA 那样直接乘了存下来的 weight。"
     "看看 Gemma 的 weight 初始值是多少，相乘之前又对它做了什么。"),
)
STILL_OVER_TIME = Mistake(
    "statistic_over_time",
    ("A statistic over the whole sequence", "在整条序列上求了统计量"),
    ("The rows are separate now, but the maximum is still over the sequence, so the future leaks.",
     "各行已经分开了，可最大值仍然是沿序列维取的，所以未来还在泄漏。"),
)  # fmt: skip
STILL_OVER_ROWS = Mistake(
    "statistic_over_rows",
    ("A statistic over the batch", "在整个批次上求了统计量"),
    ("Your maximum runs over the rows of the batch. Which dimension holds one token's features?",
     "你的最大值是在批次的各行之间取的。单个 token 的特征在哪一维？"),
)  # fmt: skip
DIVIDED_BY_LENGTH = Mistake(
    "divided_by_length",
    ("Divided by the whole length", "除以了整条序列的长度"),
    ("You divide by the whole length, which a position cannot know yet. "
     "How many tokens has each position summed?",
     "你除的是整条序列的长度，而当前位置还不可能知道它。"
     "每个位置各加了几个 token？"),
)  # fmt: skip
NOT_DIVIDED = Mistake(
    "sum_not_mean",
    ("A sum instead of a mean", "求的是和而不是均值"),
    ("The sum is not divided, so it grows with the position. The task asks for a mean.",
     "累加和没有除以个数，会随位置越来越大；题目要的是均值。"),
)  # fmt: skip


def normalise(
    x: Tensor, eps: float, centre: Step, axes: tuple[Axis, Axis] = (-1, -1), keepdim: bool = True,
    power: Step = torch.square, count: Step = same, root: Step = torch.sqrt,
    add_eps: Step = lambda root, square, eps: root(square + eps), divide: Step = torch.div,
) -> Tensor:
    """`centre` gives what is divided, and what its size is measured on."""
    top, measured = centre(x, x - x.mean(axes[0], keepdim))
    total = power(measured).sum(axes[1], keepdim)
    return divide(top, add_eps(root, total / count(x.numel() // total.numel()), eps))


def layer_norm(
    x: Tensor, weight: Tensor, bias: Tensor, eps: float, scale: Step = same, shift: Step = same,
    affine: Step = lambda y, weight, bias: y * weight + bias,
    centre: Step = lambda x, centred: (centred, centred), **options: Any,
) -> Tensor:
    return affine(normalise(x, eps, centre, **options), scale(weight), shift(bias))


def rms_norm(
    x: Tensor, weight: Tensor, eps: float, scale: Step = lambda norm, x, weight: norm(x) * weight,
    centre: Step = lambda x, centred: (x, x), **options: Any,
) -> Tensor:
    return scale(lambda x: normalise(x, eps, centre, **options), x, weight)


def gemma_norm(
    x: Tensor, weight: Tensor, eps: float,
    scale: Step = lambda norm, x, weight: norm(x) * (1 + weight), **options: Any,
) -> Tensor:
    return rms_norm(x, weight, eps, scale, **options)


def half_rms_norm(x: Tensor, upcast: Step = Tensor.float, **options: Any) -> Tensor:
    return rms_norm(upcast(x), x.new_ones(1), 1e-5, **options).half()


ANY_NORM: dict[str, Settings] = {
    "keepdim": no_keepdim("mean", "均值"),
    "power": {
        a_case_of(kinds.FUNCTION,
            "The entries are not squared before they are averaged. The mean of the squares is not "
            "the square of the mean, nor the mean of the absolute values.",
            "各个元素在求平均之前没有先平方。平方的均值，既不是均值的平方，也不是绝对值的均值。",
        ): [same, torch.abs, lambda x: 2 * x, lambda x: x * x.mean(-1, keepdim=True)],
    },
    "count": {
        UNBIASED_VARIANCE: [lambda n: n - 1],
        a_case_of(kinds.FUNCTION,
            "The squares are summed, and they must be averaged. A vector's length, or `norm`, is "
            "such a sum too.",
            "平方是求和的，而这里应当求平均。向量的长度（`norm`）用的也是这样的和。",
        ): [lambda n: 1],
    },
    "root": {
        a_case_of(kinds.MISSING,
            "The square root is missing, so you divide by the square of the correct size.",
            "漏了开平方，所以你的除数是正确值的平方。",
        ): [same],
        a_case_of(kinds.FUNCTION,
            "Your divisor is the wrong power of the mean square. Take exactly one square root; "
            "`std` has taken it already.",
            "你的除数取了均方的错误次幂。平方根恰好只开一次，而 `std` 已经开过了。",
        ): [torch.square, lambda square: square**0.25],
    },
    "add_eps": {
        EPS_OUTSIDE_ROOT: [lambda root, square, eps: root(square) + eps],
        a_case_of(broken.UNUSED,
            "Epsilon is left out, so a vector of zeros is divided by zero.",
            "漏了 epsilon，全零的向量就会被 0 除。",
        ): [lambda root, square, _: root(square)],
        a_case_of(kinds.NUMBER,
            "You use a fixed epsilon, or a function's default, and not the one that the "
            "task gives.",
            "你用的是写死的 epsilon 或某个函数的默认值，而不是题目给出的那个。",
        ): [lambda root, square, _, fixed=fixed: root(square + fixed)
            for fixed in (1e-5, 1e-6, 1e-8)],
        a_case_of(kinds.NUMBER,
            "Epsilon enters in the wrong way. It is added once to the mean square, under the root.",
            "epsilon 的用法不对。它应当在根号里面，加到均方上，只加一次。",
        ): [lambda root, square, eps: root(square - eps), lambda root, s, eps: root(s + eps**2),
            lambda root, s, eps: root(s.clamp(min=eps)), lambda root, s, eps: root(s * eps),
            lambda root, s, eps: root(s.sqrt() + eps), lambda root, s, eps: root(s).clamp(min=eps)],
    },
    "divide": {
        a_case_of(kinds.OPERATOR,
            "You multiply by the size, and should divide by it. `rsqrt` is already one over the "
            "root, so it is multiplied; `sqrt` is divided by.",
            "你乘上了向量的大小，而它应当是除数。`rsqrt` 已经是平方根的倒数，要乘；`sqrt` 则要除。",
        ): [torch.mul],
    },
}
LAYER_NORM = Options(
    layer_norm,
    **ANY_NORM,
    centre={
        broken.NOT_CENTRED:
            [lambda x, centred: (x, x), lambda x, centred: (x, centred), lambda x, c: (c, x)],
        a_case_of(kinds.SIGN,
            "The mean enters with the wrong sign. Subtract it from x.",
            "均值的正负号不对，应当从 x 里减去它。",
        ): [lambda x, centred: (-centred, centred), lambda x, centred: (2 * x - centred, centred)],
    },
    axes={
        wrong_axis("mean or the variance", "均值或方差"):
            [pair for axis in OTHER_AXES for pair in [(axis, axis), (axis, -1), (-1, axis)]],
    },
    scale={unused("weight"): [torch.ones_like]},
    shift={unused("bias"): [torch.zeros_like]},
    affine={
        BIAS_FIRST: [lambda y, weight, bias: (y + bias) * weight],
        a_case_of(kinds.OPERATOR,
            "The weight and the bias are applied wrongly. Multiply by the weight, then "
            "add the bias.",
            "weight 和 bias 的用法不对。应当先乘 weight，再加 bias。",
        ): [lambda y, weight, bias: y * bias + weight, lambda y, weight, bias: y * weight - bias,
            lambda y, weight, bias: y / weight + bias, lambda y, weight, bias: y + weight + bias,
            lambda y, weight, bias: y * weight * bias],
    },
)
ANY_RMS_NORM: dict[str, Settings] = ANY_NORM | {
    "centre": {
        MEAN_SUBTRACTED: [lambda x, c: (c, c), lambda x, c: (x, c), lambda x, c: (c, x)],
    },
    "axes": {wrong_axis("mean square", "均方"): [(axis, axis) for axis in OTHER_AXES]},
}
WEIGHT_FIRST = a_case_of(kinds.ORDER,
    "The weight is applied before the normalisation, which then partly undoes it. It comes last.",
    "weight 乘在了归一化之前，它的作用会被归一化部分抵消。它应当最后再乘。",
)
RMS_NORM = Options(
    rms_norm,
    **ANY_RMS_NORM,
    scale={
        unused("weight"): [lambda norm, x, weight: norm(x)],
        WEIGHT_FIRST: [lambda norm, x, weight: norm(x * weight)],
        a_case_of(kinds.OPERATOR,
            "The result should be the normalised vector times the weight, and yours is not.",
            "结果应当是归一化后的向量乘以 weight，你的却不是。",
        ): [lambda norm, x, w: norm(x) + w, lambda norm, x, w: norm(x) / w,
            lambda norm, x, w: norm(x) * (1 + w)],
    },
)
GEMMA_NORM = Options(
    gemma_norm,
    **ANY_RMS_NORM,
    scale={
        PLAIN_SCALE: [lambda norm, x, weight: norm(x) * weight],
        unused("weight"): [lambda norm, x, weight: norm(x)],
        WEIGHT_FIRST: [lambda norm, x, weight: norm(x * (1 + weight))],
        a_case_of(kinds.OPERATOR,
            "The weight and the 1 are combined wrongly. Read the signs and the brackets "
            "in the line "
            "of the source that applies the weight.",
            "weight 和 1 的组合方式不对。请看源码里使用 weight 的那一行，留意正负号和括号。",
        ): [lambda norm, x, w: norm(x) + w, lambda norm, x, w: norm(x) * w + 1,
            lambda norm, x, w: norm(x) * (w - 1), lambda norm, x, w: norm(x) * (1 - w),
            lambda norm, x, w: norm(x) / (1 + w), lambda norm, x, w: norm(x) + 1 + w],
    },
)
HALF_RMS_NORM = Options(
    half_rms_norm,
    **ANY_RMS_NORM,
    upcast={
        a_case_of(kinds.CAST,
            "The squares are still computed in float16, where they overflow. Convert first, and "
            "keep the result: a conversion returns a new tensor.",
            "平方仍然是用 float16 算的，会溢出。请先转换类型，并保存结果：转换返回的是新张量。",
        ): [same],
    },
)


def rescale(
    x: Tensor, size: Step = lambda x, *how: x.abs().amax(*how), axis: Axis = -1,
    keepdim: bool = True, top: Step = same, divide: Step = torch.div,
) -> Tensor:
    return divide(top(x), size(x, axis, keepdim))


RESCALE = Options(
    rescale,
    size={
        a_case_of(kinds.MISSING,
            "The absolute values are not taken before the maximum, so a large negative entry is "
            "missed.",
            "求最大值之前没有先取绝对值，所以绝对值很大的负数被漏掉了。",
        ): [torch.amax, lambda x, *how: x.amax(*how).abs()],
        a_case_of(kinds.FUNCTION,
            "You divide by another measure of size. The task keeps the largest absolute value.",
            "你除以的是另一种大小。题目要求仍然除以最大的绝对值。",
        ): [lambda x, *how: x.norm(2, *how), lambda x, *how: x.norm(1, *how),
            lambda x, *how: x.abs().mean(*how), lambda x, *how: x.abs().amin(*how),
            lambda x, *how: x.abs().argmax(*how), lambda x, *how: x.square().mean(*how).sqrt()],
    },
    axis={
        STILL_OVER_TIME: [1, (1, 2)],
        STILL_OVER_ROWS: [0, (0, 2)],
        wrong_axis("maximum", "最大值"): [(0, 1), None],
    },
    keepdim=no_keepdim("maximum", "最大值"),
    top={
        a_case_of(kinds.EXTRA,
            "The signs are lost. Only the divisor is an absolute value.",
            "正负号丢了。只有除数才取绝对值。",
        ): [torch.abs],
    },
    divide={
        a_case_of(kinds.OPERATOR,
            "Each token must be divided by its size, and yours is not.",
            "每个 token 都应当除以它的大小，你的却不是。",
        ): [torch.mul, torch.sub, lambda x, size: x / size.clamp(min=1)],
    },
)


def running_mean(
    x: Tensor, total: Step = lambda x: x.cumsum(1), count: Step = same, add: Step = torch.add,
) -> Tensor:
    return add(x, total(x) / count(torch.arange(1.0, x.shape[1] + 1)[:, None], x))


RUNNING_MEAN = Options(
    running_mean,
    total={
        a_case_of(kinds.AXIS,
            "The running sum goes along the wrong axis. The positions are on axis 1.",
            "累加的维度不对。位置在第 1 维（从 0 数起）。",
        ): [lambda x: x.cumsum(-1), lambda x: x.cumsum(0)],
        a_case_of(kinds.OFF_BY_ONE,
            "The mean leaves out the position itself.", "求平均时漏掉了当前位置自己。",
        ): [lambda x: x.cumsum(1) - x, lambda x: torch.cat([x[:, :1], x.cumsum(1)[:, :-1]], 1)],
        a_case_of(broken.REACH,
            "The sum includes later positions, so the future still leaks.",
            "求和时包含了后面的位置，未来仍然会泄漏。",
        ): [lambda x: x.sum(1, keepdim=True), lambda x: x.flip(1).cumsum(1).flip(1)],
    },
    count={
        DIVIDED_BY_LENGTH: [lambda counts, x: len(counts)],
        NOT_DIVIDED: [lambda counts, x: 1],
        a_case_of(kinds.OFF_BY_ONE,
            "The counts are off by one. Position t, counting from 0, has summed t + 1 tokens.",
            "个数差了 1。从 0 数起，位置 t 累加了 t + 1 个 token。",
        ): [lambda n, x: n - 1, lambda n, x: n + 1, lambda n, x: (n - 1).clamp(min=1)],
        a_case_of(kinds.AXIS,
            "The counts do not run up along the positions, as they must.",
            "个数应当沿着位置这一维递增，你的却不是。",
        ): [lambda n, x: n.T, lambda n, x: torch.arange(1, x.shape[2] + 1), lambda n, x: n.flip(0),
            lambda n, x: torch.arange(1, len(x) + 1)[:, None, None], lambda n, x: x.shape[2]],
    },
    add={
        a_case_of(kinds.MISSING,
            "The running mean is not added to x.", "累计平均没有加到 x 上。",
        ): [lambda x, mean: mean, torch.sub, torch.mul],
    },
)
