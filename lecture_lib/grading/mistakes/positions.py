"""Mistakes in finding the padding, in counting positions, and in rotating by them."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.mistakes.common import Step, same, unused

# fmt: off
PADDING_BY_ID = Mistake(
    "padding_found_by_id",
    ("Padding found by token id", "按 token id 判断填充"),
    (
        "You treat every token with the end token's id as padding, the real end token included. A "
        "model trained under that mask is never taught to stop.",
        "凡是 id 等于结束符的 token 都被你当成了填充，连真正的结束符也不例外。用这样的掩码训练，"
        "模型永远学不会停下来。",
    ),
)
POSITIONS_COUNT_PADDING = Mistake(
    "positions_count_padding",
    ("Position ids count the padding", "位置索引计入了填充"),
    (
        "The padding is counted, so the same text gets other position ids when it has more pads "
        "in front. Only real tokens should advance the count.",
        "填充也被计入了，于是位置索引会随文本前面填充的个数而改变。只应对真实的 token 计数。",
    ),
)
POSITIONS_IGNORE_CACHE = Mistake(
    "positions_ignore_cache",
    ("Position ids restart after the cache", "位置索引在缓存之后从头数起"),
    (
        "The new tokens are numbered from 0, as if the text began with them. The cached tokens "
        "came first.",
        "新 token 从 0 开始编号，好像文本是从它们开始的。可缓存里的 token 排在它们前面。",
    ),
)
POSITIONS_FROM_ONE = Mistake(
    "positions_from_one",
    ("Position ids counted from 1", "位置索引从 1 数起"),
    (
        "Every position id is one too high. A text's first real token has position id 0.",
        "每个位置索引都大了 1。一段文本里第一个真实 token 的位置索引是 0。",
    ),
)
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


def ends_before(is_end: Tensor, axis: int) -> Tensor:
    return is_end.cumsum(axis) - is_end


def real_tokens(
    ids: Tensor, end_id: int, end: Step = same, axis: int = -1,
    real: Step = lambda is_end, axis: ends_before(is_end, axis) == 0, no_end: Step = same,
    result: Step = same,
) -> Tensor:
    is_end = (ids == end(end_id)).long()
    mask = real(is_end, axis)
    return result(torch.where(is_end.any(-1, keepdim=True), mask, no_end(mask)))


def only_first(mask: Tensor) -> Tensor:
    return mask & (torch.arange(mask.shape[1]) == 0)


REAL_TOKENS = Options(
    real_tokens,
    end={unused("end_id"): [lambda end_id: 0]},
    axis={
        a_case_of(kinds.AXIS,
            "The end tokens are counted down the batch, and not along each text.",
            "结束符是沿着批次维数的，而不是沿着每段文本。",
        ): [0],
    },
    real={
        PADDING_BY_ID: [lambda is_end, axis: is_end.cumsum(axis) == 0],
        a_case_of(kinds.OFF_BY_ONE,
            "One pad after the end token still counts as real.",
            "结束符之后的第一个填充仍被当作真实的 token。",
        ): [lambda is_end, axis: ends_before(is_end, axis) <= 1],
        a_case_of(kinds.FUNCTION,
            "The last column wraps round to the first, as it does with `roll`.",
            "最后一列绕回到了第一列，`roll` 就会这样。",
        ): [lambda is_end, axis: is_end.roll(1, axis).cumsum(axis) == 0,
            lambda is_end, axis: (is_end.cumsum(axis) == 0).roll(1, axis),
            lambda is_end, axis: is_end.roll(1, axis) == 0,
            lambda is_end, axis: (is_end * is_end.roll(1, axis)) == 0],
    },
    no_end={
        a_case_of(broken.STRICT,
            "A row with no end token is cut short, although all of it is real. `argmax` gives 0 "
            "when it finds nothing.",
            "没有结束符的行被截短了，其实它整行都是真实的 token。`argmax` 找不到时返回的是 0。",
        ): [only_first, torch.zeros_like],
    },
    result={MASK_FLIPPED: [torch.logical_not]},
)


def new_positions(
    real: Tensor, n_new: int, counted: Step = same, count: Step = lambda real: real.cumsum(1),
    first: int = 0, take: Step = lambda positions, n: positions[:, -n:],
) -> Tensor:
    return take(count(counted(real.long(), n_new)) - 1 + first, n_new)


def only_new(real: Tensor, n_new: int) -> Tensor:
    return real * (torch.arange(real.shape[1]) >= real.shape[1] - n_new)


NEW_POSITIONS = Options(
    new_positions,
    counted={
        POSITIONS_COUNT_PADDING: [lambda real, n: torch.ones_like(real)],
        POSITIONS_IGNORE_CACHE: [only_new],
        a_case_of(kinds.INVERTED,
            "You count the pads, and not the real tokens.", "你数的是填充，而不是真实的 token。",
        ): [lambda real, n: 1 - real],
        a_case_of(kinds.VARIABLE,
            "Every text gets the same position ids. Each has its own padding.",
            "所有文本得到的位置索引都一样，而每段文本的填充各不相同。",
        ): [lambda real, n: real[:1].expand_as(real)],
        a_case_of(broken.OFFSET,
            "Only the pads at the start are left out of the count. Pads can stand inside "
            "the cache too.",
            "只有开头的填充没有计数。缓存的中间也可能有填充。",
        ): [lambda real, n: real.cummax(1).values],
    },
    count={
        a_case_of(kinds.AXIS,
            "The tokens are counted across the batch, and not along each text.",
            "token 是跨着批次维数的，而不是沿着每段文本。",
        ): [lambda real: real.cumsum(0), lambda real: real.flatten().cumsum(0).view_as(real)],
    },
    first={
        POSITIONS_FROM_ONE: [1],
        a_case_of(kinds.OFF_BY_ONE,
            "Every position id is one too low.", "每个位置索引都小了 1。",
        ): [-1],
    },
    take={
        a_case_of(kinds.WRONG_END,
            "You return the wrong columns. The new tokens are the last `n_new`.",
            "你返回的列不对。新 token 是最后的 `n_new` 个。",
        ): [lambda p, n: p[:, :n], lambda p, n: p[:, n:], lambda p, n: p[:, :-n], same,
            lambda p, n: p[:, -n], lambda p, n: p[:, -1:], lambda p, n: p[-n:],
            lambda p, n: p[:, -n - 1 : -1]],
        a_case_of(broken.OFFSET,
            "The new tokens are counted twice. `real` covers them as well as the cache.",
            "新 token 被数了两遍。`real` 既包含缓存，也包含新 token。",
        ): [lambda p, n: p[:, -n:] + n],
        a_case_of(kinds.MISSING,
            "All the new tokens get the same position id. Each is one further on.",
            "所有新 token 得到的位置索引都一样，而它们应当逐个加 1。",
        ): [lambda p, n: p[:, -1:].expand(-1, n), lambda p, n: p[:, -n, None].expand(-1, n)],
        a_case_of(kinds.ORDER,
            "The position ids are in reverse order.", "位置索引的顺序颠倒了。",
        ): [lambda p, n: p[:, -n:].flip(1)],
    },
)


def neighbours(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 0::2], x[..., 1::2]


def interleave(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a, b], dim=-1).flatten(-2)


def halves(x: Tensor) -> tuple[Tensor, ...]:
    return x.chunk(2, dim=-1)


def concatenate(a: Tensor, b: Tensor) -> Tensor:
    return torch.cat([a, b], dim=-1)


def rotate(
    x: Tensor, positions: Tensor, speeds: Tensor, places: Step = same, angle: Step = torch.mul,
    layout: tuple[Step, Step] = (neighbours, interleave), tiled: bool = False,
    waves: Step = lambda angles: (angles.cos(), angles.sin()), signs: tuple[int, int] = (-1, 1),
    second_reads: Step = lambda a, rotated: a,
) -> Tensor:
    angles = angle(places(positions)[:, None], speeds)
    for_a, for_b = neighbours(angles.repeat(1, 2)) if tiled else (angles, angles)
    (cos_a, sin_a), (cos_b, sin_b), (a, b) = waves(for_a), waves(for_b), layout[0](x)
    first = a * cos_a + signs[0] * b * sin_a
    return layout[1](first, signs[1] * second_reads(a, first) * sin_b + b * cos_b)


ROTATE = Options(
    rotate,
    places={
        unused("positions"): [lambda given: torch.arange(len(given)), torch.ones_like],
        a_case_of(kinds.OFF_BY_ONE,
            "The positions are off by one. Position 0 is not rotated.",
            "位置差了 1。位置 0 不做旋转。",
        ): [lambda given: given + 1, lambda given: given - 1],
    },
    angle={
        a_case_of(kinds.OPERATOR,
            "The angles are wrong. An angle, in radians, is the position times the pair's "
            "frequency.",
            "角度不对。角度（以弧度计）等于位置乘以这一对特征的频率。",
        ): [torch.div, torch.add, torch.pow, lambda p, f: (p * f).deg2rad(),
            lambda p, f: 2 * torch.pi * p * f],
        a_case_of(kinds.VARIABLE,
            "Each pair must rotate at its own frequency, and yours do not.",
            "每一对特征都应当按自己的频率旋转，你的却不是。",
        ): [lambda p, f: p * f[:1].expand_as(f), lambda p, f: p * f.flip(0),
            lambda p, f: p * torch.ones_like(f)],
    },
    layout={
        PAIRED_BY_HALVES: [(halves, concatenate), (neighbours, concatenate), (halves, interleave)],
        a_case_of(kinds.ORDER,
            "The two members of each pair have changed places.", "每一对里的两个特征互换了位置。",
        ): [(neighbours, lambda a, b: interleave(b, a)),
            (lambda x: neighbours(x)[::-1], interleave)],
        a_case_of(broken.SPARE_AXIS,
            "The pairs are stacked, and never flattened back into one axis.",
            "各对特征堆叠之后，没有再展平成一维。",
        ): [(neighbours, lambda a, b: torch.stack([a, b], dim=-1))],
    },
    tiled={ANGLES_BY_HALVES: [True]},
    waves={
        a_case_of(kinds.FUNCTION,
            "Sine and cosine have changed places. An angle of 0 must leave a pair as it is.",
            "正弦和余弦用反了。角度为 0 时，一对特征应当保持不变。",
        ): [lambda angles: (angles.sin(), angles.cos())],
    },
    signs={
        TURNED_BACKWARDS: [(1, -1)],
        a_case_of(kinds.SIGN,
            "The two sine terms have the same sign, so this is no rotation. Just one has a minus.",
            "两个正弦项的正负号相同，这就不是旋转了。其中恰好有一项带负号。",
        ): [(1, 1), (-1, -1)],
    },
    second_reads={
        a_case_of(kinds.VARIABLE,
            "The second member of a pair is computed from the first after that has been rotated. A "
            "slice is a view, so writing to the tensor changes it too.",
            "计算一对里的第二个特征时，用的是已经旋转过的第一个。切片只是视图，"
            "改写张量，它也会跟着变。",
        ): [lambda a, rotated: rotated],
    },
)
