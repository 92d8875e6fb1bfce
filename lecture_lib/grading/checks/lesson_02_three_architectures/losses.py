"""Loss on the answer only: discussion question A4."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.exercise import ProseQuestion
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.losses import (
    ANSWER_LOSS,
    LABELS_NOT_SHIFTED,
    LOSS_MASK_OFF_BY_ONE,
    SHIFTED_BACKWARDS,
    SHIFTED_TWICE,
)
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.nn.losses import token_losses

NOTEBOOK = "02_three_architectures"

# fmt: off
# fmt: on


def losses(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(logits.mT, labels, reduction="none")


def shifted(logits: Tensor, ids: Tensor) -> Tensor:
    return losses(logits[:, :-1], ids[:, 1:])


def answer_only_loss(logits: Tensor, ids: Tensor, answer_mask: Tensor) -> Tensor:
    return shifted(logits, ids)[answer_mask[:, 1:]].mean()


def flags(*rows: str) -> Tensor:
    return torch.tensor([[digit == "1" for digit in row] for row in rows])


def cases() -> list[Case]:
    ids = torch.tensor([[0, 1, 2, 3]])
    perfect = 9 * torch.eye(4).roll(1, dims=1)[None]
    unsure = perfect * torch.tensor([1.0, 0, 1, 1])[:, None]
    first_is_hard = torch.zeros(2, 4, 2)
    first_is_hard[0, :, 0] = round(math.log(math.exp(4) - 1), 3)  # a loss of 4 on token 1
    first_is_hard[1, :, 0] = round(math.log(math.exp(1) - 1), 3)  # and of 1
    return [
        Case(("a perfect prediction", "完全正确的预测"), (perfect, ids, flags("0011"))),
        Case(
            ("doubt about the answer's first token", "对回答的第一个 token 没有把握"),
            (unsure, ids, flags("0011")),
        ),
        Case(
            ("answers of unequal length", "长度不等的回答"),
            (first_is_hard, torch.ones(2, 4, dtype=torch.long), flags("0001", "0111")),
        ),
        Case(
            ("answers that end early or come in several turns", "提前结束或分成多轮的回答"),
            (
                2 * torch.randn(3, 7, 5),
                torch.arange(21).view(3, 7) * 3 % 5,
                flags("0011100", "0101011", "0000011"),
            ),
            (
                "Simple answers work. Is every answer token scored, and no other, whatever its "
                "position and id?",
                "简单的回答都对了。计入损失的是否恰好是回答的全部 token，"
                "而与它们的位置和 id 无关？",
            ),
        ),
        Case(
            ("a seeded batch whose sizes all differ", "各维大小互不相同的随机输入"),
            (2 * torch.randn(2, 6, 11), torch.randint(11, (2, 6)), flags("001111", "000010")),
        ),
    ]


def row_without_answer() -> list[Case]:
    ids = torch.tensor([[0, 1, 2], [2, 1, 0]])
    clue = (
        "your loss is wrong when one row of the batch has no answer token, as when a long prompt "
        "is cut off. Such a row should add nothing to the sum or to the count.",
        "批次里有一行不含回答的 token 时（例如提示太长而被截断），你的损失就不对了。"
        "这样的行既不应计入总和，也不应计入个数。",
    )
    about = ("a row with no answer", "没有回答的一行")
    return [Case(about, (torch.eye(3).expand(2, 3, 3), ids, flags("011", "000")), clue)]


EXERCISES = [
    ValueExercise(
        id="scored_positions",
        notebook=NOTEBOOK,
        number=3,
        name=("A4: whose logits are scored?", "A4：哪些位置的 logits 计分？"),
        hints=[
            (
                "Under each token, write the token that its position predicts. Which of those "
                "belong to the answer?",
                "在每个 token 下面写出这个位置要预测的 token。其中哪些属于回答？",
            )
        ],
        right=[0, 0, 0, 1, 1, 0],
        why=(
            "The prompt's last position predicts the answer's first token, and the final position "
            "has nothing left to predict.",
            "回答的第一个 token 由提示的最后一个位置来预测；而最末一个位置已经没有东西可预测了。",
        ),
        wrong={LOSS_MASK_OFF_BY_ONE: [[0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 1, 0]]},
    ),
    ChoiceExercise(
        id="prompt_loss_reason",
        notebook=NOTEBOOK,
        number=4,
        name=("A4: what does loss on the prompt change?", "A4：提示也算损失会怎样？"),
        hints=[
            (
                "Keep two things apart: what the model may read, and what it is asked to predict.",
                "把两件事分开想：模型可以读什么，模型被要求预测什么。",
            )
        ],
        right="B",
        replies={
            "A": (
                "The loss mask is not an attention mask. In the run, gradient reached the prompt's "
                "tokens with no loss on them at all.",
                "损失掩码不是注意力掩码。运行结果里，提示上完全没有损失，"
                "梯度照样传到了提示的 token。",
            ),
            "B": (
                "Both objectives are valid. Which one works better "
                "depends on the data, so measure it.",
                "这是训练目标的取舍，没有对错之分。哪种更好取决于数据，要靠实验来判断。",
            ),
            "C": (
                "What a position can read is set by the causal mask, which is the same under both "
                "losses. Nothing leaks.",
                "一个位置能读到什么由因果掩码决定，两种损失下它都一样，不会有泄漏。",
            ),
            "D": (
                "Sometimes, but not always. Predicting prompts also teaches the language, and "
                "a decoder's pre-training scores every token.",
                "有时如此，但并非总是如此。预测提示同样是在学习语言，"
                "解码器的预训练就对所有 token 计算损失。",
            ),
        },
    ),
    FunctionExercise(
        id="answer_only_loss",
        notebook=NOTEBOOK,
        number=5,
        name=("A4: the answer-only loss", "A4：只算回答的损失"),
        hints=[
            (
                "Line up three things: the logits, the token that each predicts, and whether that "
                "token is in the answer. Then take one mean over the answer tokens.",
                "把三样东西对齐：logits、它预测的 token、那个 token 是否属于回答。"
                "然后对回答的 token 取一次平均。",
            ),
            (
                "The last position predicts nothing and the first token is predicted by nothing. "
                "The mask belongs with the tokens.",
                "最后一个位置不预测任何东西，第一个 token 也不被任何位置预测。掩码与 token 对齐。",
            ),
            (
                "Indexing with a boolean mask, `tensor[mask]`, gathers the True entries of all "
                "rows. `F.cross_entropy` takes logits (n, vocab_size) and labels (n,).",
                "用布尔掩码作下标，`tensor[mask]`，能把各行中为 True 的元素收集到一起。"
                "`F.cross_entropy` 接受形状为 (n, vocab_size) 的 logits 和 (n,) 的标签。",
            ),
        ],
        right=answer_only_loss,
        cases=cases,
        options=ANSWER_LOSS,
        warnings=row_without_answer,
        forbidden=[token_losses],
        wrong={
            LABELS_NOT_SHIFTED: [lambda x, ids, m: losses(x, ids)[:, :-1][m[:, 1:]].mean()],
            LOSS_MASK_OFF_BY_ONE: [
                lambda x, ids, m: shifted(x, ids)[m[:, :-1]].sum() / m.sum(),
                lambda x, ids, m: shifted(x, ids)[m[:, :-1] & m[:, 1:]].mean(),
                lambda x, ids, m: shifted(x, ids)[:, :-1][m[:, 2:]].mean(),
            ],
            SHIFTED_TWICE: [lambda x, ids, m: losses(x[:, :-2], ids[:, 2:])[m[:, 1:-1]].mean()],
            SHIFTED_BACKWARDS: [lambda x, ids, m: losses(x[:, 1:], ids[:, :-1])[m[:, 1:]].mean()],
        },
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="a4_explanation",
        notebook=NOTEBOOK,
        text=(
            "What does a loss on the answer alone ask of the model? What changes if the prompt is "
            "scored too?",
            "只在回答部分计算损失，对训练目标有什么影响？如果提示部分也计算损失，又会怎样？",
        ),
    ),
]
