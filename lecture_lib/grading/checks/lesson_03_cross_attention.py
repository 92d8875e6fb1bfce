"""Cross-attention and its mask: discussion question A3."""

from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_01_causal_mask.attention import masked_attention
from lecture_lib.grading.exercise import ProseQuestion
from lecture_lib.grading.finite_fill import AttentionExercise
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.mistakes.attention import CROSS
from lecture_lib.grading.mistakes.masks import (
    AXES_SWAPPED,
    CAUSAL_CROSS_ATTENTION,
    PADDING_VISIBLE,
    SOURCE_PADDING,
)
from lecture_lib.grading.values import ChoiceExercise, MaskExercise, ValueExercise

NOTEBOOK = "03_cross_attention"


def visibility(diagonal: int = 3, n_seen: int = 3, inverted: bool = False) -> Tensor:
    return (torch.arange(4) < n_seen).expand(2, 4).tril(diagonal) ^ inverted


def source_mask(lengths: Tensor, n_target: int, n_source: int) -> Tensor:
    return (torch.arange(n_source) < lengths[:, None, None]).expand(-1, n_target, -1)


def mask_cases() -> list[Case]:
    return [
        Case(("one padded sentence", "一个带填充的句子"), (torch.tensor([2]), 2, 3)),
        Case(("a target longer than the source", "目标句比源句长"), (torch.tensor([3, 1]), 4, 3)),
        Case(
            ("a batch in which every row is padded", "每一行都有填充的一批句子"),
            (torch.tensor([2, 5, 4]), 2, 6),
        ),
    ]


def consult(
    target: Tensor, source: Tensor, real: Tensor, w_q: Tensor, w_k: Tensor, w_v: Tensor
) -> Tensor:
    return masked_attention(target @ w_q, source @ w_k, source @ w_v, real[:, None, :])


def broken_consult(
    causal: bool, padding: bool, target: Tensor, source: Tensor, real: Tensor, *w: Tensor
) -> Tensor:
    mask = torch.ones(target.shape[1], source.shape[1], dtype=torch.bool)
    mask = (mask.tril() if causal else mask) & (real[:, None, :] | padding)
    return masked_attention(target @ w[0], source @ w[1], source @ w[2], mask)


def consult_arguments(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    """A source whose two features are the key and the value, and whose second token is a pad."""
    first, second = torch.eye(2).chunk(2, dim=1)
    real = torch.tensor([[True, False]])
    return q.repeat(1, 1, 2), torch.cat([k, v], dim=-1), real, first, first, second


def consult_cases() -> list[Case]:
    eye, randn = torch.eye(2), torch.randn
    source = torch.tensor([[[1.0, 0.0], [0.0, 1.0], [9.0, 9.0]]])
    real = torch.arange(5) < torch.tensor([[5], [2]])
    return [
        Case(
            ("two source tokens and one pad", "两个源 token 加一个填充"),
            (eye[None], source, torch.tensor([[True, True, False]]), eye, eye, eye),
        ),
        Case(
            ("a batch whose sizes all differ", "各维大小互不相同的一批输入"),
            (randn(2, 3, 4), randn(2, 5, 4), real, randn(4, 6) / 2, randn(4, 6) / 2, randn(4, 7)),
        ),
        Case(
            ("a long target, and padding on the left", "较长的目标句，且填充在左侧"),
            (randn(2, 7, 3), randn(2, 5, 3), real.flip(-1), randn(3, 4), randn(3, 4), randn(3, 6)),
        ),
    ]


EXERCISES = [
    ValueExercise(
        id="cross_shapes",
        notebook=NOTEBOOK,
        number=1,
        name=("Shapes with unequal lengths", "长度不等时的形状"),
        hints=[
            (
                "Write the shapes of Q, K and V first. Which sentence does each come from?",
                "先写出 Q、K、V 的形状。它们各自来自哪个句子？",
            )
        ],
        right=[[4, 7], [4, 16]],
        why=(
            "Each output is a weighted average over the source. There is one for each target "
            "position, so it can be added to the target's vectors.",
            "每个输出都是对源句的加权平均，每个目标位置各有一个，所以可以直接加到目标句的向量上。",
        ),
        wrong={AXES_SWAPPED: [[[7, 4], [7, 16]], [[7, 4], [4, 16]], [[4, 7], [7, 16]]]},
    ),
    MaskExercise(
        id="cross_visibility",
        notebook=NOTEBOOK,
        number=2,
        name=("A3: what may the target see?", "A3：目标句可以看什么？"),
        hints=[
            (
                "Ask two things of each column: does it exist before translation starts, and is it "
                "part of the sentence?",
                "对每一列问两个问题：开始翻译之前它存在吗？它是句子的一部分吗？",
            )
        ],
        right=visibility(),
        why=(
            "All rows are the same: the mask depends on the source alone.",
            "每一行都一样：这个掩码只取决于源句。",
        ),
        formula=visibility,
        slips={
            MASK_FLIPPED: [{"inverted": True}],
            CAUSAL_CROSS_ATTENTION: [
                {"diagonal": 0},
                {"diagonal": 1},
                {"diagonal": 2, "n_seen": 4},
            ],
            PADDING_VISIBLE: [{"n_seen": 4}],
        },
    ),
    ChoiceExercise(
        id="source_reason",
        notebook=NOTEBOOK,
        number=3,
        name=("A3: why is it not a leak?", "A3：为什么这不算泄漏？"),
        hints=[
            (
                "A leak means that training uses something that is missing in generation. What is "
                "missing when a translation starts?",
                "所谓泄漏，是训练时用到了生成时得不到的信息。刚开始翻译时，得不到的是什么？",
            )
        ],
        right="D",
        replies={
            "A": (
                "The encoder has no causal mask: each of its vectors has seen the whole source.",
                "编码器没有因果掩码：它的每个向量都见过整个源句。",
            ),
            "B": (
                "A mask can have any shape; you have just written a 2 × 4 one. Would equal lengths "
                "make it a leak?",
                "掩码可以是任何形状，你刚刚就写了一个 2 × 4 的。难道两句一样长就算泄漏了吗？",
            ),
            "C": (
                "That mask covers the target only. In the run, the last source token changed the "
                "very first output.",
                "那个掩码只作用于目标句。运行结果里，源句的最后一个 token 改变了第一个输出。",
            ),
            "D": (
                "The source is a condition, not a label. Training and use see the same source.",
                "源句是条件，不是标签。训练时和使用时看到的源句完全一样。",
            ),
        },
    ),
    FunctionExercise(
        id="source_mask",
        notebook=NOTEBOOK,
        number=4,
        name=("A3: the mask for a batch", "A3：一批句子的掩码"),
        hints=[
            (
                "Column j of sentence b is real if j is less than that sentence's length. Does the "
                "row matter?",
                "只要 j 小于第 b 句的长度，它的第 j 列就是真实的。这和第几行有关系吗？",
            ),
            (
                "Build (batch, n_source) first, add an axis for the target, and `expand` it.",
                "先做出 (batch, n_source)，再为目标句加一维，然后用 `expand` 展开。",
            ),
        ],
        right=source_mask,
        cases=mask_cases,
        options=SOURCE_PADDING,
        returns_mask=True,
    ),
    AttentionExercise(
        id="consult_source",
        notebook=NOTEBOOK,
        number=5,
        name=("Bug hunt: cross-attention", "找错：交叉注意力"),
        hints=[
            (
                "Print the mask. Should it be causal? And is every argument used?",
                "把掩码打印出来。它应该是因果掩码吗？每个参数都用上了吗？",
            ),
            (
                "The scores are (batch, n_target, n_source) and `real` is (batch, n_source). Where "
                "does the missing axis go?",
                "分数的形状是 (batch, n_target, n_source)，`real` 是 (batch, n_source)。"
                "缺的那一维该加在哪里？",
            ),
        ],
        right=consult,
        cases=consult_cases,
        options=CROSS,
        from_qkv=consult_arguments,
        given=partial(broken_consult, True, True),
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="a3_explanation",
        notebook=NOTEBOOK,
        text=(
            "Why is seeing the whole source not a leak of the future? Does cross-attention then "
            "need no mask at all?",
            "为什么看到整个源句不算泄漏未来的信息？那么交叉注意力是不是完全不需要掩码？",
        ),
    ),
]
