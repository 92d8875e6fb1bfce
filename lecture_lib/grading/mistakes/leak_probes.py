"""Mistakes in a probe for leaks between the rows of a batch."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import Step, same

# fmt: off
CHANGE_ERASED = Mistake(
    "change_erased",
    ("A change that a norm erases", "改动被归一化抹掉了"),
    ("You shift or scale the row, and a LayerNorm undoes that. Give the row new values.",
     "你只是把这一行平移或缩放了，LayerNorm 会把它还原。请给这一行换上全新的值。"),
)
DROPOUT_ACCUSED = Mistake(
    "dropout_accused",
    ("Dropout taken for a leak", "把 dropout 当成了泄漏"),
    ("Your two calls draw different random numbers, so all outputs seem to change. Make them draw "
     "the same.",
     "你的两次调用抽到了不同的随机数，于是看起来处处都在变。要让它们抽到同样的随机数。"),
)
MAP_TRANSPOSED = Mistake(
    "map_transposed",
    ("Changed and watched rows swapped", "被改动的行和被观察的行弄反了"),
    ("The table is transposed. Changing row j fills column j.",
     "表格转置了。改动第 j 行，得到的是表格的第 j 列。"),
)


def probe(
    model: Step, x: Tensor, change: Step = torch.randn_like, seeded: bool = True,
    start: Step = same, moved: Step = lambda difference: (difference != 0).any(dim=1),
    axis: int = 1, result: Step = same,
) -> Tensor:
    def run(x: Tensor) -> Tensor:
        with torch.random.fork_rng(devices=[], enabled=seeded):
            if seeded:
                torch.default_generator.manual_seed(0)
            return model(x)

    columns, edited = [], x
    for row in range(len(x)):
        edited = start(x, edited).clone()
        edited[row] = change(x[row])
        columns.append(moved((run(edited) - run(x)).flatten(1)))
    return result(torch.stack(columns, dim=axis))


PROBE = Options(
    probe,
    change={CHANGE_ERASED: [lambda row: row + 1]},
    seeded={DROPOUT_ACCUSED: [False]},
    start={
        a_case_of(kinds.VARIABLE,
            "The changes pile up: a row stays changed while the next is tried. Start from a new "
            "copy of x for each row.",
            "改动累积了起来：试下一行时，上一行还是改过的。每试一行，都要从 x 的一份新副本开始。",
        ): [lambda x, edited: edited],
    },
    moved={
        a_case_of(kinds.FUNCTION,
            "A row counts as moved only if all its numbers change. One is enough.",
            "只有一行里所有的数都变了，你才认为它变了。其实有一个数变了就够了。",
        ): [lambda difference: (difference != 0).all(dim=1)],
    },
    axis={MAP_TRANSPOSED: [0]},
    result={
        a_case_of(kinds.INVERTED,
            "True marks the rows that stayed the same, and it should mark those that moved.",
            "True 标出的是没有变的行，而它应当标出变了的行。",
        ): [torch.logical_not],
    },
)
