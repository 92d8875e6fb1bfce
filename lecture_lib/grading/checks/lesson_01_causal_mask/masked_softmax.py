"""How a mask is applied: discussion question B1."""

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_01_causal_mask.attention import scattered_mask
from lecture_lib.grading.exercise import ProseQuestion
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mask_mistakes import (
    DIAGONAL_HIDDEN,
    MASK_AFTER_SOFTMAX,
    MASK_FLIPPED,
    MASK_IGNORED,
    MASK_MULTIPLIED,
)
from lecture_lib.grading.mistakes.attention import RESCALED
from lecture_lib.grading.value_remarks import Bounds
from lecture_lib.grading.values import ChoiceExercise, ValueExercise

NOTEBOOK = "01_causal_mask"


def row_weights(seen: tuple[int, ...] = (1, 1, 0), hidden: int = 0, late: bool = False) -> Tensor:
    """`hidden` is what a hidden key's score becomes after exp."""
    exps, mask = torch.tensor([1.0, 3.0, 6.0]), torch.tensor(seen).bool()
    if late:
        return exps / exps.sum() * mask
    return exps.where(mask, hidden) / exps.where(mask, hidden).sum()


def repair_weights(weights: Tensor, mask: Tensor) -> Tensor:
    kept = weights * mask
    return kept / kept.sum(-1, keepdim=True)


def repair_cases() -> list[Case]:
    return [
        Case(
            ("one row", "一行权重"),
            (torch.tensor([[0.1, 0.3, 0.6]]), torch.tensor([[True, True, False]])),
        ),
        Case(
            ("a mask that is not a triangle", "不是三角形的掩码"),
            (torch.randn(4, 4).softmax(-1), scattered_mask(4, 4)),
        ),
        Case(
            ("a batch whose sizes all differ", "各维大小互不相同的一批输入"),
            (torch.randn(2, 3, 5).softmax(-1), scattered_mask(3, 5)),
        ),
    ]


EXERCISES = [
    ValueExercise(
        id="masked_weights",
        notebook=NOTEBOOK,
        number=4,
        name=("B1: one masked row", "B1：加了掩码的一行"),
        hints=[
            (
                "Apply the mask first, then exponentiate, then divide by the row's total.",
                "先施加掩码，再取指数，最后除以这一行的总和。",
            ),
            (
                "exp(0) = 1, exp(ln 3) = 3, and exp(−∞) = 0.",
                "exp(0) = 1，exp(ln 3) = 3，exp(−∞) = 0。",
            ),
        ],
        right=[0.25, 0.75, 0],
        tolerance=0.002,
        why=(
            "The highest score is masked, so its weight is 0. The other two add up to 1.",
            "最高的分数被掩码挡住，权重为 0；另外两个权重之和为 1。",
        ),
        formula=row_weights,
        slips={
            MASK_IGNORED: [{"seen": (1, 1, 1)}],
            MASK_MULTIPLIED: [{"hidden": 1}],
            MASK_AFTER_SOFTMAX: [{"late": True}],
            MASK_FLIPPED: [{"seen": (0, 0, 1)}, {"seen": (0, 1, 1)}],
            DIAGONAL_HIDDEN: [{"seen": (1, 0, 0)}],
        },
        bounds=[
            Bounds(
                1,
                1,
                (
                    "Your weights do not add up to 1, and a softmax's always do.",
                    "你的权重之和不是 1，而 softmax 给出的权重之和总是 1。",
                ),
                of_sum=True,
            )
        ],
    ),
    ChoiceExercise(
        id="mask_reason",
        notebook=NOTEBOOK,
        number=5,
        name=("B1: why before the softmax?", "B1：为什么在 softmax 之前？"),
        hints=[
            (
                "Write one visible weight as a fraction. Which scores appear in it?",
                "把一个可见位置的权重写成分式。里面出现了哪些分数？",
            )
        ],
        right="A",
        replies={
            "A": (
                "The future position's score is in the denominator, so it affects every weight of "
                "the row.",
                "未来位置的分数通过分母进入了这一行的每一个权重。",
            ),
            "B": (
                "A weight of 0 does keep the future's value out. But in the run above, the other "
                "weights changed. What else from the future position was used?",
                "权重为 0，未来的值确实进不来。可是运行结果里，其余的权重变了。"
                "未来位置还有哪个量参与了计算？",
            ),
            "C": (
                "The output does shrink, but by a factor that is not fixed. Look at the run: what "
                "does that factor depend on?",
                "输出确实变小了，但缩小的倍数并不固定。看看运行结果：这个倍数取决于什么？",
            ),
            "D": (
                "Multiplying by 0 or 1 is differentiable, and the model trains with no error. "
                "That is what makes this bug hard to see.",
                "乘以 0 或 1 照样可以求导，模型训练起来毫无异常。正因如此，这个错误才难以发现。",
            ),
        },
    ),
    FunctionExercise(
        id="repair_weights",
        notebook=NOTEBOOK,
        number=7,
        name=("Masking too late, and fixing it", "掩码加晚了，如何补救"),
        hints=[
            (
                "Hiding a key does not change the ratio between two visible weights. What does it "
                "change?",
                "挡住一个键，不会改变两个可见权重之间的比例。那它改变的是什么？",
            ),
            (
                "After zeroing, each row needs a sum of 1 again. `keepdim=True` keeps the sums "
                "lined up with their rows.",
                "清零之后，每一行的和要重新变成 1。`keepdim=True` 能让每个和对齐它所在的行。",
            ),
        ],
        right=repair_weights,
        cases=repair_cases,
        options=RESCALED,
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="b1_explanation",
        notebook=NOTEBOOK,
        text=(
            "How is the causal mask applied in the attention formula, and why in that way?",
            "在注意力公式中，因果掩码是如何施加的？为什么要这样做？",
        ),
    ),
]
