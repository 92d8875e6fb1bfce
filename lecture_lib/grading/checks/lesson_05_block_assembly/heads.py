"""Splitting a vector into heads, and putting it together again."""

from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.finite_fill import AttentionExercise
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.attention import IN_HEADS, SPLIT
from lecture_lib.grading.mistakes.common import RESHAPE_WITHOUT_TRANSPOSE

NOTEBOOK = "05_block_assembly"


def split_heads(x: Tensor, n_heads: int) -> Tensor:
    return x.unflatten(-1, (n_heads, -1)).transpose(1, 2)


def join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def split_cases() -> list[Case]:
    return [
        Case(
            ("two tokens and two heads", "两个 token、两个头"), (torch.arange(4.0).view(1, 2, 2), 2)
        ),
        Case(
            ("heads with two features each", "每个头两个特征"),
            (torch.arange(12.0).view(1, 3, 4), 2),
            (
                "Each head takes one contiguous slice of a token's features: head 0 the first "
                "slice, head 1 the next.",
                "每个头取 token 特征里连续的一段：第 0 个头取第一段，第 1 个头取下一段。",
            ),
        ),
        Case(
            ("a batch whose sizes all differ", "各维大小互不相同的一批输入"),
            (torch.randn(2, 5, 12), 3),
        ),
        Case(("a single head", "只有一个头"), (torch.randn(3, 2, 5), 1)),
        Case(("a single token", "只有一个 token"), (torch.randn(2, 1, 8), 4)),
    ]


def attend_in_heads(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor,
    n_heads: int,
    *,
    wide: bool = False,
    scrambled: bool = False,
) -> Tensor:
    """Multi-head attention, with either of the bug hunt's two bugs on request."""
    d = q.shape[-1] if wide else q.shape[-1] // n_heads
    scores = split_heads(q, n_heads) @ split_heads(k, n_heads).mT / d**0.5
    mixed = scores.masked_fill(~mask, -torch.inf).softmax(-1) @ split_heads(v, n_heads)
    return mixed.reshape(q.shape) if scrambled else join_heads(mixed)


def attention_cases() -> list[Case]:
    x = torch.tensor([[[1.0, 0.0], [2.0, 3.0]]])
    seen = torch.tensor([[1, 0, 1], [1, 1, 0], [0, 1, 1]]).bool()
    return [
        Case(
            ("two tokens and two heads", "两个 token、两个头"),
            (x, x / 2, x, torch.ones(2, 2).tril().bool(), 2),
        ),
        Case(
            ("a batch, and a mask that is not a triangle", "一批输入，掩码不是三角形"),
            (*torch.randn(3, 2, 3, 20), seen, 4),
        ),
        Case(("a single head", "只有一个头"), (*torch.randn(3, 2, 3, 5), seen, 1)),
    ]


EXERCISES = [
    FunctionExercise(
        id="split_heads",
        notebook=NOTEBOOK,
        number=2,
        name=("Splitting into heads", "拆成多个头"),
        hints=[
            (
                "Head h of token t should hold the h-th slice of token t's features, and nothing "
                "from another token. Try `torch.arange(12).view(1, 3, 4)` and read the result.",
                "token t 的第 h 个头，应当是 token t 的第 h 段特征，不含别的 token 的任何东西。"
                "用 `torch.arange(12).view(1, 3, 4)` 试一试，看看结果。",
            ),
            (
                "It takes two steps: split the last axis into two axes, then exchange two axes.",
                "分两步：先把最后一维拆成两维，再交换两个维度。",
            ),
        ],
        right=split_heads,
        cases=split_cases,
        options=SPLIT,
        wrong={
            RESHAPE_WITHOUT_TRANSPOSE: [lambda x, n: x.unflatten(-1, (n, -1))],
        },
    ),
    AttentionExercise(
        id="attend_in_heads",
        notebook=NOTEBOOK,
        number=6,
        name=("Bug hunt: multi-head attention", "找错：多头注意力"),
        hints=[
            (
                "With one head the code is correct. Which lines start to matter when there are "
                "two?",
                "只有一个头时，这段代码是对的。有两个头时，哪几行的作用会不同？",
            ),
            (
                "Check the size under the root, and whether the last line undoes both steps of "
                "the split.",
                "检查根号下的那个大小；再看最后一行有没有把拆分时的两步都还原回去。",
            ),
        ],
        right=lambda q, k, v, mask, n_heads: attend_in_heads(q, k, v, mask, n_heads),
        cases=attention_cases,
        options=IN_HEADS,
        from_qkv=lambda q, k, v: (q, k, v, torch.ones(2, 2).tril().bool(), 1),
        given=partial(attend_in_heads, wide=True, scrambled=True),
    ),
]
