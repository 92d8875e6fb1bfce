"""Pre-Norm and Post-Norm: discussion question B2."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.exercise import Mistake, ProseQuestion
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.blocks import (
    NORM_ON_SUBLAYER_OUTPUT,
    NORM_ORDER_SWAPPED,
    POST_NORM,
    PRE_NORM,
    RESIDUAL_FROM_NORMED,
)
from lecture_lib.grading.mistakes.norms import UNBIASED_VARIANCE
from lecture_lib.grading.parts import Part
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.nn import block
from lecture_lib.nn.block import Layer

NOTEBOOK = "04_norm_ordering"

INPUT_NOT_ADDED = Mistake(
    "step_input_not_added",
    ("The input is not added", "没有加上输入"),
    (
        "A step's output is all zeros in your answer, as if it were only the sublayer's output. "
        "What does a residual step add to that?",
        "你的答案里，有一步的输出全是零，好像它只是子层的输出。残差步骤还要在它上面加什么？",
    ),
)


PLAIN_NORM = Part("LayerNorm", lambda x: F.layer_norm(x, x.shape[-1:]))


def trained_norm(width: int) -> Part:
    weight, bias = torch.randn(width), torch.randn(width)
    return Part("LayerNorm(weight, bias)", lambda x: F.layer_norm(x, (width,), weight, bias, 0.1))


def mixing_layer(width: int) -> Part:
    """Not linear, and like attention it mixes positions."""
    weight = torch.randn(width, width) / width**0.5
    return Part("x -> tanh(cumsum(x) @ W)", lambda x: (x.cumsum(-2) @ weight).tanh())


def cases() -> list[Case]:
    return [
        Case(
            ("a sublayer that returns zeros", "输出全零的子层"),
            (torch.tensor([1.0, 3.0]), PLAIN_NORM, Part("x -> 0 * x", torch.zeros_like)),
        ),
        Case(
            ("a sublayer that squares", "求平方的子层"),
            (torch.tensor([1.0, 2.0, -3.0]), PLAIN_NORM, Part("x -> x * x", torch.square)),
        ),
        Case(
            ("a batch, with trained weights in both parts", "一批输入，两个部件都带训练过的权重"),
            (2 * torch.randn(2, 3, 5) + 1, trained_norm(5), mixing_layer(5)),
        ),
    ]


def silent_outputs(pre: str = "x", post: str = "normed", size: float = 1) -> list[list[float]]:
    outputs: dict[str, list[float]] = {"x": [2, 6], "normed": [-size, size], "zeros": [0, 0]}
    return [outputs[pre], outputs[post]]


def pre_norm_step(x: Tensor, norm: Layer, sublayer: Layer) -> Tensor:
    return x + sublayer(norm(x))


def post_norm_step(x: Tensor, norm: Layer, sublayer: Layer) -> Tensor:
    return norm(x + sublayer(x))


EXERCISES = [
    ValueExercise(
        id="silent_sublayer_outputs",
        notebook=NOTEBOOK,
        number=4,
        name=("B2: when the sublayer returns zeros", "B2：子层输出为零时"),
        hints=[
            (
                "Cross out the sublayer's term in each formula. What is left?",
                "把两个公式里子层的那一项划掉，还剩下什么？",
            )
        ],
        right=[[2, 6], [-1, 1]],
        tolerance=0.002,
        why=(
            "Pre-Norm passes x on unchanged. Post-Norm changes it even when the sublayer adds "
            "nothing.",
            "Pre-Norm 把 x 原封不动地传下去；Post-Norm 即使子层什么也没加，也会改写它。",
        ),
        formula=silent_outputs,
        slips={
            INPUT_NOT_ADDED: [
                {"pre": "zeros"},
                {"post": "zeros"},
                {"pre": "zeros", "post": "zeros"},
            ],
            NORM_ORDER_SWAPPED: [{"pre": "normed", "post": "x"}],
            RESIDUAL_FROM_NORMED: [{"pre": "normed"}],
            NORM_ON_SUBLAYER_OUTPUT: [{"post": "x"}],
            UNBIASED_VARIANCE: [{"size": 0.5**0.5}],
        },
    ),
    ChoiceExercise(
        id="gradient_reason",
        notebook=NOTEBOOK,
        number=5,
        name=("B2: how does the gradient flow?", "B2：梯度怎样流动？"),
        hints=[
            (
                "Trace the shortest path from the output back to x in each formula. What lies on "
                "it?",
                "在两个公式里，各找出从输出回到 x 的最短路径。路上有什么？",
            )
        ],
        right="B",
        replies={
            "A": (
                "Pre-Norm and Post-Norm both add after the sublayer: there is nothing to add "
                "before it has run.",
                "Pre-Norm 和 Post-Norm 都是在子层之后相加：子层还没算，就没有东西可加。",
            ),
            "B": (
                "The derivative of a Pre-Norm step is the identity plus the derivative of the "
                "branch. In Post-Norm, that whole sum is multiplied by the derivative of the norm.",
                "Pre-Norm 一步的导数是单位矩阵加上支路的导数；"
                "Post-Norm 则要整体再乘上归一化的导数。",
            ),
            "C": (
                "Look at the run above: Pre-Norm's derivative was "
                "exactly the identity, so no norm lies on that path.",
                "请看上面的运行结果：Pre-Norm 的导数恰好是单位矩阵，可见这条路上没有归一化。",
            ),
            "D": (
                "Post-Norm has a residual too, and in the run its derivative was not zero. What "
                "does that gradient have to pass through?",
                "Post-Norm 也有残差，运行结果里它的导数并不是零。这个梯度必须经过什么？",
            ),
        },
    ),
    FunctionExercise(
        id="pre_norm_step",
        notebook=NOTEBOOK,
        number=6,
        name=("B2: one Pre-Norm step", "B2：Pre-Norm 的一步"),
        hints=[
            (
                "Draw two paths from x to the sum. Which parts lie on each?",
                "从 x 到加号画两条路。每条路上各有哪些部件？",
            ),
            (
                "One path has nothing on it. The other has both parts, each once.",
                "一条路上什么也没有；另一条路上两个部件各出现一次。",
            ),
        ],
        right=pre_norm_step,
        cases=cases,
        options=PRE_NORM,
        forbidden=[block.pre_norm],
    ),
    FunctionExercise(
        id="post_norm_step",
        notebook=NOTEBOOK,
        number=7,
        name=("B2: one Post-Norm step", "B2：Post-Norm 的一步"),
        hints=[
            (
                "The output of a Post-Norm step is the output of its norm. What went into that "
                "norm?",
                "Post-Norm 一步的输出就是归一化层的输出。归一化层的输入是什么？",
            ),
            (
                "The sublayer reads x as it is, and the residual is added before the norm.",
                "子层直接读 x；残差在归一化之前就加上。",
            ),
        ],
        right=post_norm_step,
        cases=cases,
        options=POST_NORM,
        forbidden=[block.post_norm],
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="b2_explanation",
        notebook=NOTEBOOK,
        text=(
            "Is Pre-Norm's residual added before or after the sublayer? How does the gradient's "
            "flow differ from Post-Norm's?",
            "Pre-Norm 的残差是加在子层之前还是之后？与 Post-Norm 相比，梯度流动有什么不同？",
        ),
    ),
]
