"""Real checkpoints: perplexity, configs, shared key heads and fused weights."""

import math

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_01_causal_mask.masks_by_hand import WRONG_LOGARITHM
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.head_layouts import QUERY_ROWS, SHARE
from lecture_lib.grading.value_remarks import Bounds
from lecture_lib.grading.values import ChoiceExercise, ValueExercise

NOTEBOOK = "07_real_models"

PROBABILITIES_AVERAGED = Mistake(
    "probabilities_averaged",
    ("Averaged outside the logarithm", "没有在对数上取平均"),
    (
        "You averaged the probabilities, or their reciprocals. It is the losses that are averaged.",
        "你平均的是概率或者概率的倒数。该取平均的是损失。",
    ),
)
LOSS_FOR_PERPLEXITY = Mistake(
    "loss_for_perplexity",
    ("Loss given for perplexity", "把损失当成了困惑度"),
    (
        "You stopped at the loss. Perplexity is one more step: it undoes the logarithm.",
        "你只算到了损失。还需要一步，把对数还原，才是困惑度。",
    ),
)
LOSSES_SUMMED = Mistake(
    "losses_summed",
    ("Losses added, not averaged", "损失只求了和，没有取平均"),
    (
        "You use the whole text's probability, 1/64, which is the same as adding the losses "
        "without averaging them. That probability shrinks as a text grows, so perplexity is taken "
        "per token.",
        "你用的是整段文本的概率 1/64，这相当于只把损失相加而没有取平均。文本越长，"
        "这个概率就越小，所以困惑度要按每个 token 来算。",
    ),
)
MINUS_LEFT_OUT = Mistake(
    "loss_sign_left_out",
    ("The loss has no minus sign", "损失漏了负号"),
    (
        "The minus sign of the loss, −ln p, is missing, so your number rises as the model gets "
        "better. Perplexity falls.",
        "损失 −ln p 的负号漏掉了，于是模型越好，你算出的数反而越大。困惑度应当是越好越小。",
    ),
)


def perplexity(
    n_tokens: int = 3, sign: int = -1, log_base: float = math.e, base: float | None = math.e
) -> float:
    loss = sign * math.log(1 / 64, log_base) / n_tokens
    return loss if base is None else float(base**loss)


def share_heads(k: Tensor, n_heads: int) -> Tensor:
    return k.repeat_interleave(n_heads // k.shape[1], dim=1)


def sharing_cases() -> list[Case]:
    return [
        Case(
            ("two key heads for four query heads", "两个键头、四个查询头"),
            (torch.tensor([10.0, 20.0]).view(1, 2, 1, 1), 4),
        ),
        Case(
            ("a batch whose sizes all differ", "各维大小互不相同的一批输入"),
            (torch.randn(2, 3, 5, 4), 9),
        ),
        Case(("one key head for all", "所有查询头共用一个键头"), (torch.randn(2, 1, 3, 4), 5)),
        Case(("no sharing", "不共享"), (torch.randn(1, 3, 2, 4), 3)),
    ]


def query_rows(fused: Tensor, n_heads: int) -> Tensor:
    return fused.unflatten(0, (n_heads, 3, -1))[:, 0].flatten(0, 1)


def fused_cases() -> list[Case]:
    return [
        Case(
            ("two heads of one feature", "两个头，每个头一个特征"),
            (torch.arange(12.0).view(6, 2), 2),
        ),
        Case(("a larger head dimension", "更大的头维度"), (torch.randn(60, 20), 4)),
        Case(("a single head", "只有一个头"), (torch.randn(15, 5), 1)),
    ]


EXERCISES = [
    ValueExercise(
        id="perplexity",
        notebook=NOTEBOOK,
        number=1,
        name=("Perplexity by hand", "手算困惑度"),
        hints=[
            (
                "Take each token's loss, average the three, and undo the logarithm.",
                "求出每个 token 的损失，三个取平均，再把对数还原。",
            )
        ],
        right=4,
        tolerance=0.02,
        why=(
            "On average, the model was as uncertain as a choice among four equally likely tokens.",
            "平均来看，模型的不确定程度相当于在四个等概率的 token 中选一个。",
        ),
        wrong={
            PROBABILITIES_AVERAGED: [17 / 48, 48 / 17, (2 + 2 + 16) / 3],
            WRONG_LOGARITHM: [perplexity(log_base=10)],
        },
        formula=perplexity,
        slips={
            LOSSES_SUMMED: [{"n_tokens": 1}],
            LOSS_FOR_PERPLEXITY: [{"base": None}, {"log_base": 2, "base": None}],
            MINUS_LEFT_OUT: [{"sign": 1}],
            WRONG_LOGARITHM: [{"log_base": 2}, {"base": 2}],
        },
        bounds=[
            Bounds(
                1,
                math.inf,
                (
                    "Your number is less than 1. A model that is certain of every token has a "
                    "perplexity of 1, and no model has less.",
                    "你的答案小于 1。对每个 token 都完全确定的模型，困惑度是 1，不可能比这更低。",
                ),
            )
        ],
    ),
    ChoiceExercise(
        id="config_reason",
        notebook=NOTEBOOK,
        number=2,
        name=("Reading a config", "读配置文件"),
        hints=[
            (
                "`model_type` names the family. Look that up in the lesson's table, then compare "
                "the two head counts.",
                "`model_type` 给出了模型系列。到课文的表里查一查，再比较两个头数。",
            )
        ],
        right="D",
        replies={
            "A": (
                "`max_position_embeddings` is only the context length. What is `rope_theta` for?",
                "`max_position_embeddings` 只是上下文长度。`rope_theta` 是做什么用的？",
            ),
            "B": (
                "There are 4 key heads, but what does `num_attention_heads` count?",
                "键头确实是 4 个，可是 `num_attention_heads` 数的是什么？",
            ),
            "C": (
                "A config does not state what the whole family shares. Which norm placement does "
                "this family use?",
                "整个系列共有的设计不会写在配置里。这个系列采用哪种归一化位置？",
            ),
            "D": (
                "The family decides the block structure, and the config gives the sizes.",
                "块的结构由模型系列决定，各个维度由配置给出。",
            ),
        },
    ),
    FunctionExercise(
        id="share_heads",
        notebook=NOTEBOOK,
        number=3,
        name=("Grouped-query attention", "分组查询注意力"),
        hints=[
            (
                "With 6 query heads and 2 key heads, write down the key head that each query head "
                "uses.",
                "设有 6 个查询头、2 个键头，写下每个查询头用的是哪个键头。",
            ),
            (
                "Integer division turns a query head's number into its group's. A list of indices "
                "may name the same head twice.",
                "用整除可以把查询头的编号变成组号。下标列表里，同一个头可以出现多次。",
            ),
        ],
        right=share_heads,
        cases=sharing_cases,
        options=SHARE,
    ),
    FunctionExercise(
        id="query_rows",
        notebook=NOTEBOOK,
        number=6,
        name=("Find the bug: a weight loader", "找错：权重加载"),
        hints=[
            (
                "For 2 heads with a head dimension of 2, label the 12 rows with q, k and v. Which "
                "rows do you need?",
                "设有 2 个头、头维度为 2，给这 12 行分别标上 q、k、v。你要的是哪几行？",
            ),
            (
                "View the rows as three axes: head, then q/k/v, then the feature within the head.",
                "把行看成三个维度：先是头，再是 q/k/v，最后是头内的特征。",
            ),
        ],
        right=query_rows,
        cases=fused_cases,
        options=QUERY_ROWS,
        given=lambda fused, n_heads: fused[: len(fused) // 3],
    ),
]
