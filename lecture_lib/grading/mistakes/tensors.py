"""Mistakes in slicing, indexing and broadcasting."""

import math

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, a_case_of
from lecture_lib.grading.mistakes.common import (
    OTHER_AXES,
    RESHAPE_WITHOUT_TRANSPOSE,
    Axis,
    Step,
    as_matrix,
    no_keepdim,
    same,
    wrong_axis,
)

# fmt: off

def trim(
    x: Tensor, n: int, positions: Step = lambda x: x[:, 1:],
    features: Step = lambda x, n: x[..., -n:],
) -> Tensor:
    return positions(features(x, n))


TRIM = Options(
    trim,
    positions={
        a_case_of(kinds.WRONG_END,
            "The last position is dropped. `1:` drops the first entry, and `:-1` the last.",
            "最后一个位置被去掉了。`1:` 去掉第一个，`:-1` 去掉的是最后一个。",
        ): [lambda x: x[:, :-1], lambda x: x[:, 1:-1]],
        a_case_of(kinds.AXIS,
            "You drop the first entry of the wrong axis. The positions are on axis 1.",
            "你去掉的是别的维上的第一项。位置在第 1 维（从 0 数起）。",
        ): [lambda x: x[1:], lambda x: x[1:, 1:], lambda x: x[..., 1:]],
        a_case_of(kinds.MISSING, "The first position is still there.", "第一个位置没有去掉。"):
            [same],
        a_case_of(kinds.OFF_BY_ONE,
            "Two positions are dropped. Counting starts at 0.",
            "去掉了两个位置。下标是从 0 数起的。",
        ): [lambda x: x[:, 2:]],
        a_case_of(kinds.WRONG_END,
            "You keep one position, where the task drops one and keeps the rest.",
            "你只留下了一个位置，而题目是去掉一个、留下其余的。",
        ): [lambda x: x[:, :1], lambda x: x[:, 0], lambda x: x[:, 1]],
    },
    features={
        a_case_of(kinds.WRONG_END,
            "You keep the first n features. `:n` is the first n entries, and `-n:` the last n.",
            "你留下的是前 n 个特征。`:n` 是前 n 个，`-n:` 才是后 n 个。",
        ): [lambda x, n: x[..., :n]],
        a_case_of(kinds.WRONG_END,
            "You drop n features, where the task keeps n. `n:` and `:-n` both drop n entries.",
            "你去掉了 n 个特征，而题目是留下 n 个。`n:` 和 `:-n` 都是去掉 n 个。",
        ): [lambda x, n: x[..., n:], lambda x, n: x[..., :-n]],
        a_case_of(broken.LOST_AXIS,
            "You pick a single feature, so that axis is lost. A slice needs a colon.",
            "你只取了一个特征，这一维就消失了。切片要写冒号。",
        ): [lambda x, n: x[..., -n], lambda x, n: x[..., -1]],
        a_case_of(kinds.OFF_BY_ONE,
            "The slice of the features is off by one. A slice stops before its end, so one that "
            "ends at -1 leaves out the last entry.",
            "特征的切片差了一位。切片不含终点，所以终点写成 -1 就会漏掉最后一个。",
        ): [lambda x, n: x[..., -n:-1], lambda x, n: x[..., -n - 1 :],
            lambda x, n: x[..., -n - 1 : -1], lambda x, n: x[..., x.shape[-1] - n + 1 :]],
        a_case_of(kinds.AXIS,
            "The last n features are cut by the wrong axis or its size. They are on the last axis.",
            "截取后 n 个特征时，用错了维度或它的大小。特征在最后一维。",
        ): [lambda x, n: x[:, -n:], lambda x, n: x[-n:], lambda x, n: x[..., x.shape[1] - n :]],
        a_case_of(kinds.MISSING, "The features are not cut.", "特征没有截取。"): [same],
    },
)


def pick(
    grid: Tensor, columns: Tensor, take: Step = lambda grid, rows, columns: grid[rows, columns],
    shift: int = 0, rows: Step = same, shape: Step = same,
) -> Tensor:
    return shape(take(grid, rows(torch.arange(len(grid))), (columns + shift) % grid.shape[1]))


PICK = Options(
    pick,
    take={
        a_case_of(broken.SPARE_AXIS,
            "Every row gets all of the chosen columns. A `:` does not pair rows with columns; an "
            "index tensor on each axis does.",
            "每一行都取到了全部选中的列。`:` 不会把行和列一一配对，两维都用下标张量才会。",
        ): [lambda grid, _, columns: grid[:, columns]],
        a_case_of(kinds.AXIS,
            "The column numbers are used to pick rows.", "列号被用来选行了。",
        ): [lambda grid, _, columns: grid[columns], lambda g, rows, columns: g[columns, rows],
            lambda grid, _, columns: grid[columns, 0], lambda g, _, columns: g[columns, columns]],
        a_case_of(kinds.NUMBER,
            "The index into the flattened grid is wrong. Each row is as long as there are columns.",
            "展平之后的下标算错了。每一行的长度等于列数。",
        ): [lambda grid, _, columns: grid.flatten()[columns],
            lambda grid, rows, columns: grid.flatten()[rows * len(grid) + columns]],
    },
    shift={
        a_case_of(kinds.OFF_BY_ONE,
            "You read the column beside the correct one. The column numbers count from 0.",
            "你取到的是相邻的那一列。列号是从 0 数起的。",
        ): [-1, 1],
    },
    rows={
        a_case_of(kinds.VARIABLE,
            "Every entry comes from the same row.", "所有元素都取自同一行。",
        ): [torch.zeros_like, lambda rows: rows * 0 - 1],
        a_case_of(kinds.OFF_BY_ONE, "A row is left out.", "漏掉了一行。"):
            [lambda rows: rows[:-1]],
    },
    shape={
        a_case_of(broken.SPARE_AXIS,
            "The result has an extra axis of size 1. The task asks for a vector.",
            "结果多了一个大小为 1 的维。题目要的是一个向量。",
        ): [lambda picked: picked[:, None], lambda picked: picked[None]],
        a_case_of(kinds.CAST,
            "The entries lose their fractions, as they do in a tensor of integers.",
            "元素的小数部分丢了，存进整数张量就会这样。",
        ): [Tensor.long],
    },
)


def nearby(
    n: int, reach: int, sides: Step = torch.logical_and, limit: Step = same, result: Step = same,
    size: int = 0,
) -> Tensor:
    gaps = torch.arange(n + size)[:, None] - torch.arange(n + size)
    return result(sides(gaps <= limit(reach), -gaps <= limit(reach)))


NEARBY = Options(
    nearby,
    sides={
        a_case_of(kinds.MISSING,
            "The distance is limited on one side only. A difference can be negative.",
            "只限制了一侧的距离。两个位置之差可以是负数。",
        ): [lambda before, _: before, lambda _, after: after],
        a_case_of(kinds.OPERATOR,
            "The two limits are joined by 'or', which every pair meets. Both must hold.",
            "两个界限是用“或”连接的，任何一对位置都能满足。它们必须同时成立。",
        ): [torch.logical_or],
        a_case_of(kinds.EXTRA,
            "Your mask is True on one side of the diagonal only. Nearness works both ways.",
            "你的掩码只在对角线的一侧为 True，而“相近”是双向的。",
        ): [lambda a, b: (a & b).tril(), lambda a, b: (a & b).triu()],
        a_case_of(kinds.EXTRA,
            "The diagonal is False, but a position is at distance 0 from itself.",
            "对角线是 False，可是一个位置到它自己的距离是 0。",
        ): [lambda a, b: (a & b).fill_diagonal_(False)],
    },
    limit={
        a_case_of(kinds.OFF_BY_ONE,
            "The limit is off by one. Pairs that are exactly `reach` apart count as near, and no "
            "others beyond them. `<` leaves out the equal case.",
            "界限差了一位。距离恰好等于 `reach` 的算相近，再远就不算。`<` 不含相等的情形。",
        ): [lambda reach: reach - 1, lambda reach: reach + 1],
        a_case_of(kinds.NUMBER,
            "The band has the wrong width. `reach` is the distance allowed on each side.",
            "带状区域的宽度不对。`reach` 是每一侧允许的距离。",
        ): [lambda reach: reach // 2, lambda reach: 2 * reach, lambda _: 1],
    },
    result={
        a_case_of(kinds.REVERSED,
            "True marks the far pairs, and it should mark the near ones.",
            "True 标出的是相距远的位置，而它应当标出相近的。",
        ): [torch.logical_not],
    },
    size={
        a_case_of(kinds.OFF_BY_ONE,
            "The mask has one position too many or too few.", "掩码多了或少了一个位置。",
        ): [1, -1],
    },
)


def blank_out(
    x: Tensor, keep: Tensor, kept: Step = same, spread: Step = lambda keep: keep[:, :, None],
    fill: float = 0, reach: Step = same,
) -> Tensor:
    return torch.where(spread(reach(kept(keep))), x, fill)


BLANK_OUT = Options(
    blank_out,
    kept={
        a_case_of(kinds.INVERTED,
            "You blank the positions that should be kept. `masked_fill` and an assignment both "
            "write where they are given True.",
            "被清零的恰恰是该保留的位置。`masked_fill` 和下标赋值改写的都是为 True 的位置。",
        ): [torch.logical_not],
    },
    spread={
        a_case_of(kinds.NEW_AXIS,
            "`keep` is lined up with the features, and not with the positions. Shapes are matched "
            "from the right, so the new axis belongs at the end.",
            "`keep` 对到了特征上，而不是位置上。形状是从右往左对齐的，新的一维应当加在最后。",
        ): [same, lambda keep: keep[:, None], lambda keep: keep[None]],
        a_case_of(kinds.VARIABLE,
            "The same positions are blanked in every text. Each text has its own row of `keep`.",
            "每段文本被清零的位置都一样。每段文本在 `keep` 里都有自己的一行。",
        ): [lambda keep: keep[0][:, None], lambda keep: keep.all(0)[:, None]],
    },
    reach={
        a_case_of(kinds.EXTRA,
            "One False blanks more than its own position.", "一个 False 清零的不止它自己的位置。",
        ): [lambda keep: keep.cumprod(1).bool(), lambda keep: keep & keep.all(1, keepdim=True)],
    },
    fill={
        a_case_of(kinds.NUMBER,
            "The blanked positions are not 0. These are vectors, and not attention scores.",
            "被清除的位置不是 0。这里是向量，不是注意力分数。",
        ): [-math.inf, -1e9, 1, -1],
    },
)


def gaps(
    x: Tensor, top: Step = torch.amax, axis: Axis = -1, keepdim: bool = True,
    gap: Step = torch.sub, shape: Step = same,
) -> Tensor:
    return shape(gap(top(x, axis, keepdim), x))


GAPS = Options(
    gaps,
    top={
        a_case_of(kinds.FUNCTION,
            "You use the index of the largest entry, and not its value.",
            "你用的是最大元素的下标，而不是它的值。",
        ): [torch.argmax],
        a_case_of(kinds.FUNCTION,
            "You measure from the smallest entry or the mean, and not from the largest.",
            "你是从最小值或均值量起的，而不是从最大值。",
        ): [torch.amin, torch.mean],
        a_case_of(kinds.EXTRA,
            "You take the largest absolute value, and not the largest value.",
            "你取的是最大的绝对值，而不是最大值。",
        ): [lambda x, *how: x.abs().amax(*how)],
        a_case_of(kinds.NUMBER,
            "Your maximum is never below 0, which is wrong when every entry is negative.",
            "你求出的最大值不会小于 0，当所有元素都是负数时就错了。",
        ): [lambda x, *how: x.amax(*how).clamp(min=0)],
    },
    axis={wrong_axis("maximum", "最大值"): OTHER_AXES},
    keepdim=no_keepdim("maximum", "最大值"),
    gap={
        a_case_of(kinds.ORDER,
            "The subtraction is the wrong way round, so the gaps have the wrong sign.",
            "减法的顺序反了，差距的正负号也就反了。",
        ): [lambda top, x: x - top],
        a_case_of(kinds.OPERATOR,
            "A gap is a difference, and yours is not the maximum minus the entry.",
            "差距是一个差，而你算的不是最大值减去该元素。",
        ): [torch.add, torch.div, same],
    },
    shape={
        a_case_of(broken.LOST_AXIS,
            "The leading axes are merged and never restored.", "前面几维被合并之后没有还原。",
        ): [as_matrix],
    },
)


def side_by_side(
    x: Tensor, texts: Step = same, order: tuple[int, ...] = (1, 0, 2),
    merge: Step = lambda x, b, t, d: x.reshape(t, b * d),
) -> Tensor:
    return merge(texts(x).permute(order), *x.shape)


SIDE_BY_SIDE = Options(
    side_by_side,
    texts={
        a_case_of(kinds.ORDER, "The texts stand in reverse order.", "各段文本的顺序颠倒了。"):
            [lambda x: x.flip(0)],
    },
    order={
        RESHAPE_WITHOUT_TRANSPOSE: [(0, 1, 2)],
        a_case_of(kinds.AXIS,
            "The wrong axes are exchanged before the reshape. The positions must come first, and "
            "each text's features must stay together at the end.",
            "变形之前交换错了维度。位置这一维要放在最前面，每段文本的特征要留在最后、连在一起。",
        ): [(1, 2, 0), (0, 2, 1), (2, 1, 0), (2, 0, 1)],
    },
    merge={
        a_case_of(broken.AXIS_LENGTH,
            "The wrong axes are merged. The result has one row for each position.",
            "合并错了维度。结果应当是每个位置一行。",
        ): [lambda x, b, t, d: x.reshape(b, t * d), lambda x, b, t, d: x.reshape(b * t, d),
            lambda x, b, t, d: x.reshape(b * d, t), lambda x, b, t, d: x.reshape(d, b * t)],
        a_case_of(broken.SPARE_AXIS,
            "The texts and their features are never merged into one axis.",
            "文本和特征这两维没有合并成一维。",
        ): [same],
    },
)
