"""Padding: which tokens are real, which rows see no key, and how positions are numbered."""

import torch
from torch import Tensor

from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.positions import (
    NEW_POSITIONS,
    REAL_TOKENS,
)
from lecture_lib.grading.values import ValueExercise
from lecture_lib.nn.positions import positions_from_padding

NOTEBOOK = "06_padding_and_cache"


def real_token_mask(ids: Tensor, end_id: int) -> Tensor:
    ends = (ids == end_id).long()
    return ends.cumsum(-1) - ends == 0


def real_cases() -> list[Case]:
    ids = torch.tensor([[0, 3, 1, 2, 7], [7, 7, 7, 7, 7], [4, 0, 7, 7, 7]])
    return [
        Case(("one padded row", "带填充的一行"), (torch.tensor([[5, 6, 0, 0]]), 0)),
        Case(
            ("a full row, an empty text and another end id", "排满的行、空文本和另一个结束符 id"),
            (ids, 7),
        ),
        Case(
            ("a row cut off before its end token", "没到结束符就被截断的行"),
            (torch.tensor([[1, 4, 3], [1, 2, 2]]), 2),
            (
                "Rows that have an end token work. A row with none is real throughout.",
                "带结束符的行都对了。没有结束符的行，整行都是真实的。",
            ),
        ),
    ]


def new_positions(real: Tensor, n_new: int) -> Tensor:
    return (real.cumsum(-1) - 1)[:, -n_new:]


def position_cases() -> list[Case]:
    return [
        Case(
            ("one new token in a padded batch", "带填充的批次里的一个新 token"),
            (torch.tensor([[1, 1, 1, 1], [0, 0, 1, 1]]).bool(), 1),
        ),
        Case(
            ("a chunk of new tokens", "一次读入多个新 token"),
            (torch.arange(7) >= torch.tensor([[0], [5], [2]]), 2),
        ),
        Case(("an empty cache", "缓存为空"), (torch.ones(2, 3).bool(), 3)),
        Case(
            ("padding in the middle of the cache", "缓存中间夹着填充"),
            (torch.tensor([[0, 1, 0, 1, 1, 1]]).bool(), 2),
        ),
    ]


EXERCISES = [
    ValueExercise(
        id="blind_rows",
        notebook=NOTEBOOK,
        number=1,
        name=("Which rows see nothing?", "哪些行什么也看不到？"),
        hints=[
            (
                "Draw the 4 × 4 causal mask, then cross out the columns of the pads. Which rows "
                "are left empty?",
                "画出 4 × 4 的因果掩码，再划掉填充所在的列。哪几行空了？",
            )
        ],
        right=[[0, 0, 0, 0], [1, 1, 0, 0]],
        why=(
            "A pad on the right still sees the real tokens before it. A pad on the left has only "
            "pads to look at, and that is where NaN starts.",
            "右侧的填充还看得到前面的真实 token；左侧的填充能看的只有填充，NaN 就是从这里来的。",
        ),
    ),
    FunctionExercise(
        id="real_token_mask",
        notebook=NOTEBOOK,
        number=2,
        name=("When the pad is the end token", "当填充符就是结束符"),
        hints=[
            (
                "A token is real if no end token comes before it.",
                "只要一个 token 的前面没有出现过结束符，它就是真实的。",
            ),
            (
                "`cumsum` counts the end tokens up to and including each position.",
                "`cumsum` 能数出到每个位置为止（含该位置）出现过几个结束符。",
            ),
        ],
        right=real_token_mask,
        cases=real_cases,
        options=REAL_TOKENS,
        returns_mask=True,
    ),
    FunctionExercise(
        id="new_positions",
        notebook=NOTEBOOK,
        number=5,
        name=("Position ids with padding and a cache", "有填充和缓存时的位置索引"),
        hints=[
            (
                "A token's position id is the number of real tokens before it in its row.",
                "一个 token 的位置索引，就是同一行里排在它前面的真实 token 的个数。",
            ),
            (
                "Number the whole row first, and cut out the new tokens last.",
                "先给整行编号，最后再把新 token 切出来。",
            ),
        ],
        right=new_positions,
        cases=position_cases,
        options=NEW_POSITIONS,
        forbidden=[positions_from_padding],
    ),
]
