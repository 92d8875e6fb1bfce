"""Mistakes in finding a head's keys, or its rows in a fused matrix."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import Step, same

# fmt: off
GROUPS_TILED = Mistake(
    "groups_tiled",
    ("Shared heads assigned alternately", "共享的头被轮流分配"),
    (
        "You assign the key heads alternately, 0 1 0 1, as `repeat` does. In a checkpoint, "
        "it is neighbouring query heads that share one.",
        "你把键头按 0 1 0 1 轮流分配了，`repeat` 就是这样。而在检查点里，"
        "共用一个键头的是相邻的查询头。",
    ),
)


def share(
    k: Tensor, n_heads: int, group: Step = lambda k, n: n // k.shape[1], axis: int = 1,
    repeat: Step = torch.repeat_interleave, shape: Step = same,
) -> Tensor:
    return shape(repeat(k, group(k, n_heads), axis), k)


SHARE = Options(
    share,
    group={
        a_case_of(kinds.NUMBER,
            "Each key head is repeated the wrong number of times. A group has as many members as "
            "there are query heads for each key head, and the key heads are on axis 1.",
            "每个键头重复的次数不对。每组的大小等于查询头的个数除以键头的个数，"
            "而键头在第 1 维（从 0 数起）。",
        ): [lambda k, n: n, lambda k, n: k.shape[1], lambda k, n: 2, lambda k, n: n - k.shape[1],
            lambda k, n: n // k.shape[0], lambda k, n: n // k.shape[2], lambda k,
            n: n // k.shape[3],
            lambda k, n: n // k.shape[1] - 1, lambda k, n: n // k.shape[1] + 1, lambda k, n: 1],
    },
    axis={
        a_case_of(kinds.AXIS,
            "The keys are repeated along the wrong axis. The heads are on axis 1.",
            "键重复在了错误的维度上。头在第 1 维（从 0 数起）。",
        ): [0, 2, 3],
    },
    repeat={GROUPS_TILED: [lambda k, times, axis: torch.cat([k] * times, dim=axis)]},
    shape={
        a_case_of(broken.SPARE_AXIS,
            "The copies have an axis of their own, which is never merged with the heads.",
            "各个副本单独占了一维，没有与头这一维合并。",
        ): [lambda shared, k: shared.unflatten(1, (k.shape[1], -1))],
    },
)


def query_rows(
    fused: Tensor, n_heads: int, third: int = 0,
    cut: Step = lambda fused, n: fused.unflatten(0, (n, 3, -1)).transpose(0, 1),
    heads: Step = same, join: Step = lambda heads: heads.flatten(0, 1),
) -> Tensor:
    return join(heads(cut(fused, n_heads)[third]))  # the cut is (3, n_heads, d_k, d_model)


QUERY_ROWS = Options(
    query_rows,
    third={
        a_case_of(kinds.OFF_BY_ONE,
            "You pick the rows of the keys or the values. The queries come first, at index 0.",
            "你取的是键或值的行。查询排在最前面，下标是 0。",
        ): [1, 2],
    },
    cut={
        a_case_of(broken.WRONG_PICK,
            "You read the rows as if all the queries stood together. Here the matrix is "
            "stored head "
            "by head, and each head has its queries, keys and values.",
            "你按所有查询连在一起的方式取行。这里的矩阵是逐个头存放的，"
            "每个头里依次是查询、键、值。",
        ): [lambda fused, n: fused.unflatten(0, (3, n, -1))],
        a_case_of(broken.WRONG_PICK,
            "You take every third row. It is blocks of d_k rows that alternate, not single rows.",
            "你是每隔两行取一行。交替出现的是 d_k 行一组的块，而不是单独的行。",
        ): [lambda fused, n: fused.unflatten(0, (n, -1, 3)).permute(2, 0, 1, 3)],
        a_case_of(kinds.NUMBER,
            "The number of heads and the size of a head have changed places.",
            "头的个数和每个头的大小用反了。",
        ): [lambda fused, n: fused.unflatten(0, (-1, 3, n)).transpose(0, 1)],
        a_case_of(kinds.NUMBER,
            "Your heads are three times too large. The matrix has 3 × d_model rows, so d_k comes "
            "from its columns.",
            "你的每个头大了三倍。矩阵有 3 × d_model 行，所以 d_k 要由列数算出。",
        ): [lambda fused, n: fused.unflatten(0, (1, n, -1))],
    },
    heads={
        a_case_of(kinds.OFF_BY_ONE, "Some heads are left out.", "有的头被漏掉了。"):
            [lambda heads: heads[:-1], lambda heads: heads[1:], lambda heads: heads[:1]],
    },
    join={
        a_case_of(kinds.AXIS,
            "The heads' rows are joined wrongly. They go one below another, in one matrix.",
            "各个头的行拼接得不对。它们应当上下相接，组成一个矩阵。",
        ): [same, lambda heads: torch.cat(list(heads), dim=1),
            lambda heads: heads.transpose(0, 1).flatten(0, 1)],
        a_case_of(kinds.EXTRA,
            "The result is transposed. The task asks for the rows as they are stored.",
            "结果被转置了。题目要的是按原样存放的行。",
        ): [lambda heads: heads.flatten(0, 1).T],
    },
)
