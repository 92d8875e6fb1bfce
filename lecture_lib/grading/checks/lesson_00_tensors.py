"""The primer: indexing, broadcasting, reshaping, modules and a training step."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis.evidence import Function
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.tensors import BLANK_OUT, GAPS, NEARBY, PICK, SIDE_BY_SIDE, TRIM
from lecture_lib.grading.result import FAILED, Result, verdict
from lecture_lib.grading.values import ValueExercise
from lecture_lib.language import tr

NOTEBOOK = "00_tensors"
SMALL = ("a small matrix", "一个小矩阵")
UNEQUAL = ("sizes that all differ", "各维大小互不相同")

ALIGNED_FROM_LEFT = Mistake(
    "shapes_aligned_from_left",
    ("Shapes lined up from the left", "形状从左边对齐了"),
    (
        "You lined the shapes up from the left. Write one under the other, with their last "
        "numbers in the same column.",
        "你把两个形状从左边对齐了。请把它们上下排列，使两者的最后一个数对齐。",
    ),
)
BIAS_NOT_COUNTED = Mistake(
    "bias_not_counted",
    ("The bias is not counted", "没有计入偏置"),
    (
        "A linear layer holds more than its matrix. What does it add to each output?",
        "线性层里不只有一个矩阵。它还给每个输出加上了什么？",
    ),
)
WHAT_IS_A_PARAMETER = Mistake(
    "tensor_taken_for_parameter",
    ("Which tensors are weights", "分不清哪些张量是权重"),
    (
        "Of the two tensors beside the linear layer, exactly one is a weight: look at how each of "
        "them is created.",
        "线性层之外的两个张量里，恰好有一个是权重：请看它们各自是怎样创建的。",
    ),
)
STEP_UPHILL = Mistake(
    "step_along_gradient",
    ("A step that raises the loss", "更新方向使损失增大"),
    (
        "You moved in the direction of the gradient, which raises the loss. Work out the loss at "
        "your answer.",
        "你沿着梯度的方向更新了权重，这会让损失变大。不妨算一算你的答案处损失是多少。",
    ),
)
RATE_LEFT_OUT = Mistake(
    "learning_rate_left_out",
    ("No learning rate", "漏了学习率"),
    (
        "Your step is the whole gradient. SGD first multiplies it by the learning rate.",
        "你的更新量是整个梯度。SGD 要先把梯度乘以学习率。",
    ),
)
SLOPE_OF_SQUARE = Mistake(
    "slope_of_square",
    ("The derivative of a square", "平方的导数"),
    (
        "Your step is half as long as it should be. What is the derivative of u²?",
        "你的更新量只有正确值的一半。u² 的导数是什么？",
    ),
)
LOSS_FOR_GRADIENT = Mistake(
    "loss_for_gradient",
    ("The loss in place of its gradient", "把损失当成了梯度"),
    (
        "Your step uses the value of the loss, 9. SGD uses the derivative of the loss with "
        "respect to w.",
        "你的更新量用的是损失的值 9。SGD 用的是损失对 w 的导数。",
    ),
)
MINIMUM_GIVEN = Mistake(
    "minimum_given",
    ("The minimum, not one step", "给出了最低点，而不是一步之后的值"),
    (
        "The loss is lowest at w = 5, but one step need not get there. Its length is the learning "
        "rate times the gradient.",
        "损失在 w = 5 处最低，但一步未必就能走到那里。更新量是学习率与梯度的乘积。",
    ),
)
ORIGINAL_CHANGED = Mistake(
    "original_changed",
    ("The input is changed", "改动了输入本身"),
    (
        "The result is correct, but your function changes `x` itself, which the task rules out. "
        "Work on a copy, or use an operation that returns a new tensor.",
        "结果是对的，但你的函数改动了 `x` 本身，而题目要求不能改动它。请在副本上操作，"
        "或者使用返回新张量的运算。",
    ),
)


class LeavesInputAlone(FunctionExercise):
    """The task says so, and therefore a changed input fails."""

    @property
    def mistakes(self) -> list[Mistake]:
        return [*super().mistakes, ORIGINAL_CHANGED]

    def passed(self, answer: Function) -> Result:
        if self.changes_input(answer):
            return verdict(FAILED, tr(*ORIGINAL_CHANGED.advice), mistake=ORIGINAL_CHANGED.id)
        return super().passed(answer)


def weight_count(bias: int = 3, scale: int = 5, offset: int = 0) -> int:
    return 4 * 3 + bias + scale + offset


def after_step(sign: int = -1, rate: float = 0.25, gradient: float = -6) -> float:
    return 2 + sign * rate * gradient


def counting(*shape: int) -> Tensor:
    return torch.arange(1.0, torch.Size(shape).numel() + 1).view(shape)


def nearby_mask(n: int, reach: int) -> Tensor:
    return torch.ones(n, n, dtype=torch.bool).tril(reach).triu(-reach)


ONE_ROW = ("a grid of one row", "只有一行的表格")
SQUEEZED = (
    "for a grid of one row, your result is not a vector with that one entry. `squeeze()` with no "
    "argument removes every axis of size 1.",
    "表格只有一行时，你的结果不是只含那一个元素的向量。"
    "不带参数的 `squeeze()` 会去掉所有大小为 1 的维。",
)

EXERCISES = [
    FunctionExercise(
        id="trim_tensor",
        notebook=NOTEBOOK,
        number=1,
        name=("Slicing three axes", "对三个维度切片"),
        hints=[
            (
                "Give one slice for each axis, with commas between them. The first slice keeps "
                "its whole axis.",
                "每一维写一个切片，用逗号隔开。第一维全部保留。",
            ),
            (
                "For a list, `a[1:]` drops the first entry and `a[-2:]` keeps the last two.",
                "对列表来说，`a[1:]` 去掉第一项，`a[-2:]` 保留最后两项。",
            ),
        ],
        right=lambda x, n: x[:, 1:, -n:],
        cases=lambda: [
            Case(SMALL, (counting(1, 2, 3), 2)),
            Case(UNEQUAL, (torch.randn(2, 5, 7), 3)),
            Case(("a single feature", "只取一个特征"), (torch.randn(3, 4, 5), 1)),
        ],
        options=TRIM,
    ),
    FunctionExercise(
        id="pick_from_rows",
        notebook=NOTEBOOK,
        number=2,
        name=("One entry from each row", "每行取一个数"),
        hints=[
            (
                "`:` gives every row all the columns that you name. You want row 0 with the first "
                "of them, row 1 with the second, and so on.",
                "`:` 会让每一行都取到你给出的所有列。而你要的是第 0 行配第一个列号，"
                "第 1 行配第二个，依此类推。",
            ),
            (
                "Two index tensors are read in pairs. `torch.arange` makes the row numbers.",
                "两个下标张量是成对读的。行号可以用 `torch.arange` 生成。",
            ),
        ],
        right=lambda grid, columns: grid[torch.arange(len(grid)), columns],
        cases=lambda: [
            Case(SMALL, (counting(2, 3), torch.tensor([2, 0]))),
            Case(UNEQUAL, (torch.randn(5, 4), torch.tensor([3, 0, 0, 2, 1]))),
        ],
        warnings=lambda: [Case(ONE_ROW, (counting(1, 3), torch.tensor([1])), SQUEEZED)],
        options=PICK,
    ),
    ValueExercise(
        id="broadcast_shape",
        notebook=NOTEBOOK,
        number=3,
        name=("The shape of a sum", "和的形状"),
        hints=[
            (
                "Line the shapes up from the right. A missing axis counts as 1, and an axis of "
                "length 1 is repeated to match the other tensor.",
                "把两个形状从右往左对齐。缺少的维当作 1，长度为 1 的维会被重复到与另一个张量相同的"
                "长度。",
            )
        ],
        right=[2, 1, 3],
        why=(
            "(1, 3) is read as (1, 1, 3). The middle axis is 1 in both, so it stays 1.",
            "(1, 3) 被当作 (1, 1, 3)。中间一维两边都是 1，所以仍然是 1。",
        ),
        wrong={ALIGNED_FROM_LEFT: [[2, 3, 1]]},
    ),
    FunctionExercise(
        id="nearby_mask",
        notebook=NOTEBOOK,
        number=4,
        name=("A mask over pairs of positions", "位置两两之间的掩码"),
        hints=[
            (
                "A column of 0, 1, 2, … minus a row of 0, 1, 2, … is the matrix of i − j.",
                "一列 0, 1, 2, … 减去一行 0, 1, 2, …，就得到由 i − j 组成的矩阵。",
            ),
            (
                "`torch.arange(n)[:, None]` is that column. Compare the matrix with a lower and "
                "an upper limit and combine the results with `&`, or use `.abs()`.",
                "`torch.arange(n)[:, None]` 就是那一列。把这个矩阵与上、下两个界限各比较一次，"
                "再用 `&` 合起来；也可以用 `.abs()`。",
            ),
        ],
        right=nearby_mask,
        cases=lambda: [
            Case(("neighbours only", "只有相邻的位置"), (4, 1)),
            Case(("a longer reach", "更远的距离"), (7, 3)),
            Case(("a reach of 0", "距离为 0"), (3, 0)),
        ],
        options=NEARBY,
        returns_mask=True,
    ),
    LeavesInputAlone(
        id="blank_out_positions",
        notebook=NOTEBOOK,
        number=5,
        name=("A mask with one axis fewer", "少了一维的掩码"),
        hints=[
            (
                "Lined up from the right, the `seq_len` axis of `keep` would be matched with the "
                "`d_model` axis of `x`. Where does `keep` need an axis of length 1?",
                "从右往左对齐时，`keep` 的 `seq_len` 维会对上 `x` 的 `d_model` 维。"
                "`keep` 该在哪里添一个长度为 1 的维？",
            ),
            (
                "`masked_fill` writes where its mask is True, and returns a new tensor.",
                "`masked_fill` 在掩码为 True 的地方填值，返回的是一个新张量。",
            ),
        ],
        right=lambda x, keep: x * keep[..., None],
        cases=lambda: [
            Case(SMALL, (counting(1, 2, 2), torch.tensor([[True, False]]))),
            Case(UNEQUAL, (torch.randn(2, 5, 3), counting(2, 5) % 3 > 0)),
        ],
        options=BLANK_OUT,
    ),
    FunctionExercise(
        id="gap_to_largest",
        notebook=NOTEBOOK,
        number=6,
        name=("The distance to a row's maximum", "与所在行最大值的差"),
        hints=[
            (
                "Print the shape of your largest values. Does broadcasting match each one with "
                "its own row?",
                "把最大值的形状打印出来看看。每个最大值对上的是自己那一行吗？",
            ),
            (
                "Use `amax` along the last axis, and keep that axis.",
                "沿最后一维用 `amax`，并且保留这一维。",
            ),
        ],
        right=lambda x: x.amax(dim=-1, keepdim=True) - x,
        cases=lambda: [
            Case(SMALL, (torch.tensor([[1.0, 3.0], [30.0, 10.0]]),)),
            Case(UNEQUAL, (torch.randn(2, 5, 3),)),
            Case(("a single row", "只有一行"), (-torch.rand(4),)),
            Case(("four axes", "四维输入"), (torch.randn(2, 3, 4, 5),)),
        ],
        options=GAPS,
    ),
    FunctionExercise(
        id="texts_side_by_side",
        notebook=NOTEBOOK,
        number=7,
        name=("Transpose, then merge", "先转置，再合并"),
        hints=[
            (
                "The two axes that you merge must be neighbours. Are they neighbours in `x`?",
                "要合并的两维必须相邻。它们现在相邻吗？",
            ),
            (
                "Exchange the `batch` and `seq_len` axes, and then reshape.",
                "先交换 `batch` 和 `seq_len` 这两维，再变形。",
            ),
        ],
        right=lambda x: torch.cat(list(x), dim=-1),
        cases=lambda: [Case(SMALL, (counting(2, 2, 2),)), Case(UNEQUAL, (torch.randn(3, 5, 4),))],
        options=SIDE_BY_SIDE,
    ),
    ValueExercise(
        id="module_weight_count",
        notebook=NOTEBOOK,
        number=8,
        name=("What a module holds", "模块里有多少权重"),
        hints=[
            (
                "Count the linear layer's matrix and its bias. Then ask of each other tensor "
                "whether `named_parameters()` would list it.",
                "先数线性层的矩阵和偏置。再看另外两个张量：`named_parameters()` 会列出它吗？",
            )
        ],
        right=weight_count(),
        why=(
            "The plain tensor is not a parameter, so an optimiser would never change it.",
            "那个普通张量不是参数，优化器永远不会改动它。",
        ),
        formula=weight_count,
        slips={BIAS_NOT_COUNTED: [{"bias": 0}], WHAT_IS_A_PARAMETER: [{"scale": 0}, {"offset": 2}]},
    ),
    ValueExercise(
        id="weight_after_step",
        notebook=NOTEBOOK,
        number=9,
        name=("One step by hand", "手算一步训练"),
        hints=[
            (
                "Find the derivative of the loss at w = 2. SGD subtracts the learning rate times "
                "that.",
                "先求损失在 w = 2 处的导数。SGD 减去的是学习率与这个导数的乘积。",
            )
        ],
        right=after_step(),
        tolerance=0.001,
        why=(
            "The gradient is −6, so w rises by 1.5: half of the way to 5.",
            "梯度是 −6，所以 w 增大 1.5，与 5 的距离正好缩小一半。",
        ),
        wrong={MINIMUM_GIVEN: [5]},
        formula=after_step,
        slips={
            RATE_LEFT_OUT: [{"rate": 1}],
            LOSS_FOR_GRADIENT: [{"gradient": 9}],
            STEP_UPHILL: [{"sign": 1}],
            SLOPE_OF_SQUARE: [{"gradient": -3}],
        },
    ),
]
