"""Who sees what: discussion question A1, and masks other than the plain triangle."""

import torch
from torch import Tensor

from lecture_lib.grading.exercise import Mistake, ProseQuestion
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mask_mistakes import DIAGONAL_HIDDEN, MASK_FLIPPED
from lecture_lib.grading.mistakes.masks import PACKED
from lecture_lib.grading.values import ChoiceExercise, MaskExercise, ValueExercise
from lecture_lib.nn.attention import prefix_mask

NOTEBOOK = "02_three_architectures"

READS_BOTH_WAYS = Mistake(
    "reads_both_ways",
    ("Decoder treated as an encoder", "把解码器当成了编码器"),
    (
        "That is the answer for an encoder. Under a causal mask, what can a position know of the "
        "tokens after it?",
        "这是编码器的答案。在因果掩码下，一个位置对它后面的 token 能知道多少？",
    ),
)
CONTEXT_FORGOTTEN = Mistake(
    "context_forgotten",
    ("Only the edited token counted", "只算了被改动的 token"),
    (
        "A position's vector depends on more than its own token. Which other positions can see the "
        "word that changed?",
        "一个位置的向量不只取决于它自己的 token。还有哪些位置看得到被换掉的那个词？",
    ),
)
PREFIX_LEFT_CAUSAL = Mistake(
    "prefix_left_causal",
    ("Prompt still causal", "提示仍然是单向的"),
    (
        "Your prompt is causal, like the answer. But it is there in full before generation "
        "starts, so its tokens may all see each other.",
        "你的提示部分和回答一样，仍然是单向的。"
        "生成开始之前提示就已经完整给出，它的各个 token 可以互相看到。",
    ),
)


def prompt_mask(n_prefix: int = 2, blind_from: int = 5, flip: str = "") -> Tensor:
    """Wrongly, the positions from `blind_from` on do not see themselves."""
    mask = prefix_mask(5, n_prefix) & ~(torch.arange(5) >= blind_from).diag()
    return {"": mask, "inverted": ~mask, "transposed": mask.T}[flip]


def same_document(documents: Tensor) -> Tensor:
    return documents[:, None] == documents[None, :]


def packed_mask(documents: Tensor) -> Tensor:
    return same_document(documents).tril()


def packed_cases() -> list[Case]:
    return [
        Case(("two short documents", "两篇短文档"), (torch.tensor([0, 0, 1, 1]),)),
        Case(("a single document", "只有一篇文档"), (torch.tensor([0, 0, 0]),)),
        Case(
            ("unequal lengths, numbered in any order", "长度不等、编号无序的文档"),
            (torch.tensor([7, 7, 7, 2, 5, 5, 5, 5, 3]),),
        ),
    ]


EXERCISES = [
    ValueExercise(
        id="apple_changes",
        notebook=NOTEBOOK,
        number=1,
        name=("A1: which vectors differ?", "A1：哪些向量不同？"),
        hints=[
            (
                "For each position, list the tokens that it can see. Is the list the same in both "
                "sentences?",
                "列出每个位置看得到的 token。两句话里，这份清单一样吗？",
            )
        ],
        right=[0, 0, 1, 1],
        why=(
            "A change affects only its own position and later ones. The first position cannot tell "
            "the fruit from the company, but the last can.",
            "改动只影响当前及以后的位置。第一个位置无法区分水果和公司，最后一个位置则可以。",
        ),
        wrong={READS_BOTH_WAYS: [[1, 1, 1, 1]], CONTEXT_FORGOTTEN: [[0, 0, 1, 0]]},
    ),
    ChoiceExercise(
        id="apple_reason",
        notebook=NOTEBOOK,
        number=2,
        name=("A1: where is the meaning decided?", "A1：词义在哪里确定？"),
        hints=[
            (
                "Which positions can see both the ambiguous word and the word that decides its "
                "meaning?",
                "哪些位置能同时看到那个多义词和决定词义的词？",
            )
        ],
        right="D",
        replies={
            "A": (
                "Every layer has the same mask. Set `n_layers=12` in the run: the first position "
                "still does not change.",
                "每一层的掩码都一样。把上面的 `n_layers` 改成 12 试试：第一个位置仍然不变。",
            ),
            "B": (
                "Training changes the weights, not what a position can see. The same weights on "
                "the same visible tokens give the same vector.",
                "训练改变的是权重，不是一个位置能看到什么。权重相同、可见的 token 相同，"
                "得到的向量就相同。",
            ),
            "C": (
                "That is true of the first position. But in the run some vectors did differ, and "
                "the next token is predicted from the last of them.",
                "对第一个位置来说确实如此。但运行结果里有些向量是不同的，"
                "而下一个 token 正是由最后那个向量预测的。",
            ),
            "D": (
                "The word's own vector stays ambiguous. The meaning is represented at the "
                "positions that see both the word and its context.",
                "这个词自己的向量始终有歧义。词义是在既看得到它、"
                "又看得到其上下文的那些位置上确定的。",
            ),
        },
    ),
    MaskExercise(
        id="prompt_mask",
        notebook=NOTEBOOK,
        number=9,
        name=("A prefix mask by hand", "手写前缀掩码"),
        hints=[
            (
                "Fill in the two prompt rows first, then the three answer rows.",
                "先填提示的两行，再填回答的三行。",
            ),
            (
                "A prompt token sees the whole prompt and none of the answer. An answer token sees "
                "what it would under a causal mask.",
                "提示里的 token 看得到整段提示，看不到回答。"
                "回答里的 token 和因果掩码下看到的一样。",
            ),
        ],
        right=prompt_mask(),
        why=(
            "The prompt is bidirectional and the answer is causal, so one stack does the work of "
            "an encoder and a decoder.",
            "提示部分是双向的，回答部分是因果的：一个堆叠同时起到了编码器和解码器的作用。",
        ),
        formula=prompt_mask,
        slips={
            MASK_FLIPPED: [{"flip": "inverted"}, {"flip": "transposed"}],
            DIAGONAL_HIDDEN: [{"blind_from": 0}, {"blind_from": 2}],
            PREFIX_LEFT_CAUSAL: [{"n_prefix": 0}],
        },
    ),
    FunctionExercise(
        id="packed_mask",
        notebook=NOTEBOOK,
        number=10,
        name=("Several documents in one row", "一行里装多篇文档"),
        hints=[
            (
                "A key must meet two conditions. Build a grid for each, and combine them.",
                "一个键要满足两个条件。每个条件各做一张表，再合起来。",
            ),
            (
                "Comparing a column `a[:, None]` with a row `a[None, :]` gives every pair at once.",
                "拿一列 `a[:, None]` 和一行 `a[None, :]` 作比较，就能一次得到所有位置对的结果。",
            ),
        ],
        right=packed_mask,
        cases=packed_cases,
        options=PACKED,
        returns_mask=True,
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="a1_explanation",
        notebook=NOTEBOOK,
        text=(
            "If “Apple” comes first, can its vector use the words after it? How must the "
            "claim that self-attention resolves ambiguous words be corrected?",
            "如果“苹果”是第一个词，它的向量能参考后面的词吗？"
            "“自注意力解决了一词多义”这句话需要怎样修正？",
        ),
    ),
]
