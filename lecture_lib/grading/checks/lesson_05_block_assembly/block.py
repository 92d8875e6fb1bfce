"""The decoder block as a whole: reading one, counting it, and fixing its structure."""

from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_04_norm_ordering.residuals import mixing_layer, trained_norm
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.blocks import (
    BLOCK,
)
from lecture_lib.grading.parts import Part
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.nn.block import Layer, pre_norm

NOTEBOOK = "05_block_assembly"

GATE_NOT_COUNTED = Mistake(
    "gate_not_counted",
    ("SwiGLU counted as two matrices", "SwiGLU 只算了两个矩阵"),
    (
        "You count too few matrices. How many does SwiGLU have, and how many does attention have?",
        "你少算了矩阵。SwiGLU 有几个矩阵？注意力又有几个？",
    ),
)
NORMS_MISCOUNTED = Mistake(
    "norms_miscounted",
    ("Norm parameters miscounted", "归一化的参数数错了"),
    (
        "The norms' parameters are miscounted. How many norms does a block have, and what does "
        "one RMSNorm learn?",
        "归一化的参数数错了。一个块里有几个归一化？一个 RMSNorm 要学的是什么？",
    ),
)
PROJECTION_NOT_COUNTED = Mistake(
    "projection_not_counted",
    ("Attention counted as three matrices", "注意力只算了三个矩阵"),
    (
        "One matrix of attention is not counted. What happens to the heads' outputs after they "
        "are merged?",
        "注意力少算了一个矩阵。各个头的输出合并之后，还要经过什么？",
    ),
)
FULL_WIDTH_HEADS = Mistake(
    "full_width_heads",
    ("Each head counted at the full size", "每个头都按完整的隐藏维度算了"),
    (
        "You give every head the whole hidden size. The heads divide it among them: n_heads × d_k "
        "= d_model.",
        "你把每个头都按完整的隐藏维度算了。隐藏维度是由各个头平分的：n_heads × d_k = d_model。",
    ),
)
BIASES_COUNTED = Mistake(
    "biases_counted",
    ("Biases are counted", "把偏置也算进去了"),
    (
        "You count a bias for each linear layer, but this block has none.",
        "你给每个线性层都算上了偏置，可这个块没有偏置。",
    ),
)


def parameter_count(n_attention: int = 4, copies: int = 1, n_ffn: int = 3, norms: int = 20) -> int:
    return n_attention * copies * 10 * 10 + n_ffn * 10 * 30 + norms


def block_forward(x: Tensor, norm1: Layer, attend: Layer, norm2: Layer, ffn: Layer) -> Tensor:
    h = x + attend(norm1(x))
    return h + ffn(norm2(h))


def stale_block(
    reuse: bool, x: Tensor, norm1: Layer, attend: Layer, norm2: Layer, ffn: Layer
) -> Tensor:
    return x + ffn((norm1 if reuse else norm2)(x + attend(norm1(x))))


def block_cases() -> list[Case]:
    half, negate = Part("x -> x / 2", lambda x: x / 2), Part("x -> -x", torch.neg)
    flip, square = Part("x -> x.flip(-1)", lambda x: x.flip(-1)), Part("x -> x * x", torch.square)
    return [
        Case(
            ("simple parts that can be worked out by hand", "可以手算的简单部件"),
            (torch.tensor([2.0, 4.0]), half, flip, negate, square),
        ),
        Case(
            ("a batch, with trained weights in every part", "一批输入，每个部件都带训练过的权重"),
            (
                torch.randn(2, 3, 5),
                trained_norm(5),
                mixing_layer(5),
                trained_norm(5),
                mixing_layer(5),
            ),
        ),
    ]


EXERCISES = [
    ChoiceExercise(
        id="unfamiliar_block",
        notebook=NOTEBOOK,
        number=1,
        name=("Reading an unfamiliar block", "读一个陌生的块"),
        hints=[
            (
                "Ask three questions. Is a mean subtracted? Is the norm applied to the sum, or "
                "only to the sublayer's input? Which scores become −∞?",
                "问三个问题：有没有减均值？归一化作用于相加之后的和，还是只作用于子层的输入？"
                "哪些分数变成了 −∞？",
            )
        ],
        right="C",
        replies={
            "A": (
                "Look at what `f` is applied to: the sublayer's input, or the sum?",
                "看看 `f` 作用在什么上：是子层的输入，还是相加之后的和？",
            ),
            "B": (
                "`f` calls `mean`, but is anything subtracted from z?",
                "`f` 里确实调用了 `mean`，可是有没有从 z 里减去什么？",
            ),
            "C": (
                "No mean is subtracted, the norm is applied to each sum, and the scores above the "
                "diagonal become −∞. You can identify a block by its computation, whatever its "
                "variables are called.",
                "没有减均值，归一化作用于每次相加的结果，对角线以上的分数变成 −∞。"
                "不论变量叫什么名字，都可以根据计算过程判断块的结构。",
            ),
            "D": (
                "A mask need not have the name `mask`, or be boolean. What does `t` add to the "
                "scores?",
                "掩码不一定叫 mask，也不一定是布尔值。`t` 给分数加上了什么？",
            ),
        },
    ),
    ValueExercise(
        id="block_parameters",
        notebook=NOTEBOOK,
        number=4,
        name=("Counting a block's parameters", "数一个块的参数"),
        hints=[
            (
                "List every matrix and every norm with its shape. Do more heads mean more "
                "parameters?",
                "把每个矩阵、每个归一化连同形状都列出来。头多了，参数会变多吗？",
            ),
            (
                "Attention has four square matrices: query, key, value and output.",
                "注意力里有四个方阵：查询、键、值和输出。",
            ),
        ],
        right=parameter_count(),
        why=(
            "400 in attention, 900 in the feed-forward network and 20 in the norms. The number of "
            "heads makes no difference.",
            "注意力 400，前馈网络 900，归一化 20。头的个数与此无关。",
        ),
        wrong={BIASES_COUNTED: [parameter_count(norms=n) + 4 * 10 + 2 * 30 + 10 for n in (20, 40)]},
        formula=parameter_count,
        slips={
            GATE_NOT_COUNTED: [{"n_ffn": 2}],
            PROJECTION_NOT_COUNTED: [{"n_attention": 3}],
            FULL_WIDTH_HEADS: [{"copies": 2}],
            NORMS_MISCOUNTED: [{"norms": n} for n in (0, 10, 30, 40)],
        },
    ),
    FunctionExercise(
        id="block_forward",
        notebook=NOTEBOOK,
        number=7,
        name=("Bug hunt: the six steps", "找错：六个步骤"),
        hints=[
            (
                "Compare each line with the six steps. Is every argument used? If `ffn` returned "
                "zeros, would the result of attention still reach the output?",
                "把每一行与六个步骤对照。每个参数都用上了吗？假如 `ffn` 输出全零，"
                "注意力的结果还能到达输出吗？",
            ),
            ("Both bugs are in the second half of the block.", "两处错误都在块的后半部分。"),
        ],
        right=block_forward,
        cases=block_cases,
        options=BLOCK,
        forbidden=[pre_norm],
        given=partial(stale_block, True),
    ),
]
