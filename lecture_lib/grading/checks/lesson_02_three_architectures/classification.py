"""Reading one label from a whole text: discussion question A5."""

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_02_three_architectures.visibility import READS_BOTH_WAYS
from lecture_lib.grading.exercise import ProseQuestion
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mask_mistakes import DIAGONAL_HIDDEN
from lecture_lib.grading.mistakes.losses import LAST_TOKEN
from lecture_lib.grading.values import ChoiceExercise, ValueExercise

NOTEBOOK = "02_three_architectures"


def last_token_vectors(hidden: Tensor, lengths: Tensor) -> Tensor:
    return hidden[torch.arange(len(hidden)), lengths - 1]


def cases() -> list[Case]:
    return [
        Case(
            ("two short texts", "两段短文本"),
            (torch.arange(12.0).view(2, 3, 2), torch.tensor([3, 2])),
        ),
        Case(
            (
                "a one-token text, and sizes that all differ",
                "只有一个 token 的文本，且各维大小互不相同",
            ),
            (torch.randn(4, 6, 5), torch.tensor([2, 6, 1, 4])),
        ),
        Case(("a batch of one", "只有一个样本的批次"), (torch.randn(1, 4, 3), torch.tensor([3]))),
    ]


EXERCISES = [
    ValueExercise(
        id="tokens_seen",
        notebook=NOTEBOOK,
        number=6,
        name=("A5: how much has each position seen?", "A5：每个位置见过多少？"),
        hints=[
            (
                "Count the True entries in the first and last rows of each mask. A position sees "
                "itself.",
                "数一数两种掩码的第一行和最后一行各有几个 True。每个位置都看得到自己。",
            )
        ],
        right=[[6, 6], [1, 6]],
        why=(
            "The decoder's last position has seen as many tokens as any position of the encoder.",
            "解码器的最后一个位置见过的 token，和编码器的任何位置一样多。",
        ),
        formula=lambda first=1, own=1: torch.tensor([[6, 6], [first, 6]]) - 1 + own,
        slips={DIAGONAL_HIDDEN: [{"own": 0}], READS_BOTH_WAYS: [{"first": 6}]},
    ),
    ChoiceExercise(
        id="classifier_reason",
        notebook=NOTEBOOK,
        number=7,
        name=("A5: encoder or decoder?", "A5：编码器还是解码器？"),
        hints=[
            (
                "In the run, which positions are affected by every token?",
                "在运行结果里找一找，哪些读取位置对每个 token 都有反应。",
            )
        ],
        right="A",
        replies={
            "A": (
                "The architecture decides where you may read the label. Which model is better is "
                "then a matter of data, pre-training and cost.",
                "架构决定的是标签可以从哪里读。至于哪个模型更好，要看数据、预训练和成本。",
            ),
            "B": (
                "An encoder is a fine choice, but not for this reason. Count again what the "
                "decoder's last position sees.",
                "选编码器没问题，但理由不是这个。再数一数解码器的最后一个位置看得到多少。",
            ),
            "C": (
                "A decoder is a fine choice, but not for this reason. No token needs to be "
                "generated: a linear head on one vector gives the label.",
                "选解码器没问题，但理由不是这个。根本不需要生成 token："
                "在一个向量上接一个线性层就能得到标签。",
            ),
            "D": (
                "The decoder's first position has seen one token. In the run it did not respond "
                "to any of the others.",
                "解码器的第一个位置只见过一个 token。运行结果里，它对其余的 token 毫无反应。",
            ),
        },
    ),
    FunctionExercise(
        id="last_token_vectors",
        notebook=NOTEBOOK,
        number=8,
        name=("A5: reading a decoder", "A5：从解码器里读出结果"),
        hints=[
            (
                "Each row has its own last real position. What is its index, counting from 0?",
                "每一行最后一个真实位置各不相同。从 0 数起，它的下标是多少？",
            ),
            (
                "`hidden[rows, columns]` with two index tensors picks one vector for each pair. A "
                "loop is fine too.",
                "`hidden[rows, columns]` 用两个下标张量，每一对下标取出一个向量。用循环也可以。",
            ),
        ],
        right=last_token_vectors,
        cases=cases,
        options=LAST_TOKEN,
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="a5_explanation",
        notebook=NOTEBOOK,
        text=(
            "What are the disadvantages of an encoder, and of a decoder-only model? Which would "
            "you choose to give a text one label, and why?",
            "编码器和纯解码器各有什么代价？如果只需要给一段话打一个分类标签，你会选哪一种？"
            "为什么？",
        ),
    ),
]
