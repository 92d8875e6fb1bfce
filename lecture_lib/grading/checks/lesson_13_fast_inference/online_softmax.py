"""The online softmax, and attention that reads its keys in blocks."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lecture_lib.experiments.blockwise import attention_in_blocks
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence, Function
from lecture_lib.grading.diagnosis.operation_mistakes import EXTRA
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes import inference as ways
from lecture_lib.grading.result import FAILED, Result, verdict
from lecture_lib.language import tr
from lecture_lib.nn.attention import attention
from lecture_lib.probing.operations import Watcher, can_watch, step_by_step, tensors

NOTEBOOK = "13_fast_inference"
N_KEYS, BLOCK, D_K = 23, 4, 3  # of the trial that watches the answer's operations
EXPONENTIALS = ("exp", "exp_", "exp2", "_softmax", "_safe_softmax", "logsumexp")

# fmt: off
NOT_IN_BLOCKS = Mistake(
    "not_in_blocks", ("The keys are not read in blocks", "没有分块读取键"),
    ("The result is correct, but it is not computed `block` keys at a time. The aim is never to "
     "hold more than one block of scores, so compute them inside the loop over the blocks.",
     "结果是对的，但它不是每次读 `block` 个键算出来的。这道题的目的是任何时刻最多只保存一块分数，"
     "所以请在逐块的循环里计算它们。"),
)
SHORT_BLOCK = (
    "Here the last block has fewer than `block` keys. A slice stops at the end by itself, but "
    "positions or masks that you build from `start + block` do not.",
    "这里最后一块不足 `block` 个键。切片会自动在末尾停下，"
    "但用 `start + block` 构造的位置或掩码不会。",
)
BLOCK_BY_BLOCK = Mistake(
    "softmax_in_each_block", ("A separate softmax for each block", "每一块单独做了 softmax"),
    ("Each block gets a softmax of its own, so every block counts the same, whatever its scores. "
     "All the keys must share one denominator.",
     "每一块各做了一次 softmax，于是不论分数高低，各块的分量都相同。所有的键必须共用同一个分母。"),
)
# fmt: on


class Sizes(Watcher):
    """Counts the operations, and notes the largest tensor of scores or of exponentials."""

    def __init__(self) -> None:
        super().__init__()
        self.count, self.largest = 0, 0

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = func(*args, **kwargs)
        self.count += 1
        if name in (*EXPONENTIALS, "mm", "bmm", "addmm"):
            self.largest = max(self.largest, *(tensor.numel() for tensor in tensors(result)))
        return result


@dataclass(frozen=True, kw_only=True, eq=False)
class BlockwiseExercise(FunctionExercise):
    shapes: list[tuple[int, ...]]  # of the inputs with N_KEYS keys
    n_scores: int  # in the whole row or matrix

    @property
    def mistakes(self) -> list[Mistake]:
        return [*super().mistakes, NOT_IN_BLOCKS]

    def cause(self, evidence: Evidence) -> Cause | None:
        """Leaving out a slice can give the right numbers, but only by giving up the blocks."""
        cause = super().cause(evidence)
        drops_a_slice = cause and cause.mistake is EXTRA and "[...]" in str(cause.details)
        return None if drops_a_slice else cause

    def passed(self, answer: Function) -> Result:
        if can_watch():
            small, whole = (self.sizes(answer, block) for block in (BLOCK, N_KEYS))
            if small.largest >= self.n_scores or (small.largest and small.count == whole.count):
                return verdict(FAILED, tr(*NOT_IN_BLOCKS.advice), mistake=NOT_IN_BLOCKS.id)
        return super().passed(answer)

    def sizes(self, answer: Function, block: int) -> Sizes:
        inputs, watcher = [torch.randn(shape) for shape in self.shapes], Sizes()
        step_by_step(watcher, lambda _: self.run(answer, [*inputs, block]))(inputs[0])
        return watcher


# fmt: off
def average_cases() -> list[Case]:
    def column(*numbers: float) -> Tensor:
        return torch.tensor(numbers)[:, None]

    hidden = torch.randn(9).index_fill(0, torch.tensor([1, 3, 4, 5]), -math.inf)
    return [
        Case(("a maximum that rises", "最大值逐步变大"),
             (torch.tensor([1.0, 1.0, 2.0]).log(), column(4.0, 8.0, 2.0), 2)),
        Case(("a first block that is all hidden", "第一块全被遮住"),
             (torch.tensor([-math.inf, -math.inf, 0.0]), column(1.0, 2.0, 5.0), 2)),
        Case(("a hidden block in the middle", "中间的一块全被遮住"),
             (hidden, torch.randn(9, 2), 3)),
        Case(("very large scores", "很大的分数"), (torch.randn(5) + 200, torch.randn(5, 3), 2)),
        Case(("very negative scores", "很小的负分数"),
             (torch.randn(5) - 200, torch.randn(5, 3), 2)),
        Case(("one block for all keys", "一块就装下全部的键"),
             (torch.randn(3), torch.randn(3, 2), 8)),
        Case(("a last block that is not full", "最后一块不满"),
             (torch.randn(7) + torch.arange(7) / 2, torch.randn(7, 4), 3), SHORT_BLOCK),
    ]


def attention_cases() -> list[Case]:
    zeros, values = torch.zeros(3, 1), torch.tensor([[3.0], [9.0], [30.0]])
    keys = torch.randn(4, 1) / 10 + 20
    return [
        Case(("equal scores, so that each output is a plain mean",
              "分数全都相等，输出就是简单平均"),
             (zeros, zeros, values, 2)),
        Case(("blocks of one key", "每块只有一个键"), (*torch.randn(3, 3, 2), 1)),
        Case(("one block for all keys", "一块就装下全部的键"), (*torch.randn(3, 3, 2), 8)),
        Case(("very large scores", "很大的分数"),
             (torch.full((4, 1), 10.0), keys, torch.randn(4, 1), 2), tolerance=1e-3),
        Case(("very negative scores", "很小的负分数"),
             (torch.full((4, 1), -10.0), keys, torch.randn(4, 1), 2), tolerance=1e-3),
        Case(("a last block that is not full", "最后一块不满"), (*torch.randn(3, 7, 5), 3),
             SHORT_BLOCK),
        Case(("a hidden score that is very large", "被遮住的分数很大"),
             (torch.full((2, 1), 10.0), torch.tensor([[0.0], [20.0]]), values[:2], 2)),
    ]


FINITE_START = (
    "a hidden score or the first maximum is a finite number, which a visible score can fall below. "
    "With scores of about −20,000 your result is wrong. Use `-math.inf`.",
    "被遮住的分数或最大值的初值是一个有限的数，而可见的分数可能比它更低。"
    "分数约为 −20000 时，你的结果就错了。请改用 `-math.inf`。",
)
FAR_BELOW = ("scores of about −20,000", "分数约为 −20000")
LOW_KEYS, LOW_VALUES = torch.tensor([[-20_000.0], [-20_001.0]]), torch.tensor([[1.0], [2.0]])

EXERCISES = [
    BlockwiseExercise(
        id="online_average", notebook=NOTEBOOK, number=3,
        name=("The online softmax", "在线 softmax"),
        hints=[
            ("Keep three things: the largest score so far, the sum of the exponentials, and the "
             "sum of the values under those exponentials. Divide only at the end.",
             "维护三个量：目前的最大分数、指数之和，以及用这些指数加权的值之和。最后再相除。"),
            ("A block in which every score is −∞ adds nothing, so you can skip it.",
             "分数全为 −∞ 的块没有任何贡献，可以直接跳过。"),
        ],
        right=lambda scores, values, block: ways.online(scores, values, block),
        cases=average_cases, options=ways.ONLINE,
        warnings=lambda: [Case(FAR_BELOW, (LOW_KEYS[:, 0], LOW_VALUES, 2), FINITE_START)],
        wrong={ways.HIDDEN_BLOCK: [ways.nan_after_a_hidden_block],
               BLOCK_BY_BLOCK: [ways.softmax_in_each_block]},
        shapes=[(N_KEYS,), (N_KEYS, D_K)], n_scores=N_KEYS,
    ),
    BlockwiseExercise(
        id="blockwise_attention", notebook=NOTEBOOK, number=4,
        name=("Blockwise attention", "分块注意力"),
        hints=[
            ("Do the last exercise for all queries at once: the maximum and the sum become "
             "columns, `(seq_len, 1)`. Compute each block's scores inside the loop.",
             "对所有查询同时做上一题的计算：最大值与总和各变成一列，形状为 `(seq_len, 1)`。"
             "每一块的分数要在循环里计算。"),
            ("The block that starts at `s` holds the keys s, s + 1, … Every query sees key 0, so "
             "the running maximum is finite from the first block on.",
             "从 `s` 开始的那一块包含第 s、s + 1、… 个键。每个查询都看得到第 0 个键，"
             "所以从第一块起，累计的最大值就是有限的。"),
        ],
        right=lambda q, k, v, block: ways.blockwise(q, k, v, block),
        cases=attention_cases, options=ways.BLOCKWISE, forbidden=[attention, attention_in_blocks],
        wrong={ways.HIDDEN_BLOCK: [partial(ways.blockwise, mix=ways.nan_after_a_hidden_block)],
               BLOCK_BY_BLOCK: [partial(ways.blockwise, mix=ways.softmax_in_each_block)],
               ways.UNMASKED_MAXIMUM: [ways.maximum_before_the_mask]},
        warnings=lambda: [Case(FAR_BELOW, (torch.ones(2, 1), LOW_KEYS, LOW_VALUES, 2),
                               FINITE_START)],
        shapes=[(N_KEYS, D_K)] * 3, n_scores=N_KEYS * N_KEYS,
    ),
]
