"""LayerNorm and RMSNorm."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis.evidence import Cause, Evidence, Function
from lecture_lib.grading.diagnosis.repairs import watched
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.explaining import explain
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.norms import (
    EPS_OUTSIDE_ROOT,
    HALF_RMS_NORM,
    LAYER_NORM,
    MEAN_SUBTRACTED,
    RMS_NORM,
    UNBIASED_VARIANCE,
)
from lecture_lib.grading.result import Result
from lecture_lib.grading.values import ValueExercise
from lecture_lib.language import tr
from lecture_lib.nn.block import LayerNorm, RMSNorm

NOTEBOOK = "04_norm_ordering"
OUR_NORMS: list[Function] = [LayerNorm.forward, LayerNorm.formula, RMSNorm.forward]
TORCH_NORMS = ["layer_norm", "native_layer_norm", "rms_norm", "group_norm", "instance_norm"]

ROOT_NOT_TAKEN = Mistake(
    "root_not_taken",
    ("No square root", "没有开方"),
    (
        "You divide by a mean of squares itself. Both norms divide by its square root.",
        "你直接除以了平方的平均值。两种归一化除的都是它的平方根。",
    ),
)
SQUARES_NOT_AVERAGED = Mistake(
    "squares_not_averaged",
    ("Squares not averaged", "平方和没有取平均"),
    (
        "The sum of the two squares is not divided by 2 before the root. A root mean square "
        "divides it by n, the number of entries.",
        "开方之前，两个数的平方和没有除以 2。均方根要先把平方和除以元素的个数 n。",
    ),
)

SMALL = (
    "Ordinary inputs work, and this one is small enough for epsilon to matter. Where is yours "
    "added?",
    "普通的输入都对了，而这个输入小到 epsilon 开始起作用。你的 epsilon 加在了哪里？",
)
EVERY_ARGUMENT = (
    "The plain cases work. Do you use every argument that you are given, in the correct order?",
    "简单的情形都对了。传入的每个参数你都用上了吗？先后顺序对吗？",
)
LAST_AXIS = (
    "One vector works, but several do not. Each token is normalised alone, over the last axis.",
    "单个向量是对的，多个就不对了。每个 token 要沿最后一维单独归一化。",
)


def centre(x: Tensor) -> Tensor:
    return x - x.mean(-1, keepdim=True)


def spread(x: Tensor, eps: float, lost: int = 0) -> Tensor:
    """The root mean square; wrongly, over n - lost entries."""
    return (x.square().sum(-1, keepdim=True) / (x.shape[-1] - lost) + eps).sqrt()


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return centre(x) / spread(centre(x), eps) * weight + bias


def both_norms(
    layer_n: int = 2,
    rms_n: int = 2,
    layer_power: float = 0.5,
    rms_power: float = 0.5,
    rms_centred: tuple[bool, bool] = (False, False),  # in the numerator, in the denominator
) -> list[Tensor]:
    x = torch.tensor([1.0, 7.0])
    above, below = (centre(x) if centred else x for centred in rms_centred)
    return [
        centre(x) / (centre(x).square().sum() / layer_n) ** layer_power,
        above / (below.square().sum() / rms_n) ** rms_power,
    ]


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return x / spread(x, eps) * weight


def norm_cases(first: list[float], with_bias: bool) -> list[Case]:
    def arguments(x: Tensor, eps: float, trained: bool = True) -> tuple[object, ...]:
        width = x.shape[-1]
        weight = torch.linspace(2, -1.5, width) if trained else torch.ones(width)
        bias = torch.linspace(-1, 0.5, width) if trained else torch.zeros(width)
        return (x, weight, bias, eps) if with_bias else (x, weight, eps)

    three = torch.tensor([1.0, 2.0, 6.0])
    return [
        Case(
            ("a vector small enough to do by hand", "可以手算的向量"),
            arguments(torch.tensor(first), 1e-5, False),
        ),
        Case(
            ("a tiny vector", "很小的向量"),
            arguments(torch.tensor([0.001, -0.001]), 1e-5, False),
            SMALL,
        ),
        Case(("trained weights", "训练过的权重"), arguments(three, 1e-5), EVERY_ARGUMENT),
        Case(("a large epsilon", "很大的 epsilon"), arguments(three, 2.0), EVERY_ARGUMENT),
        Case(
            ("several tokens, one of them all zeros", "多个 token，其中一个全为零"),
            arguments(torch.randn(3, 3) * torch.tensor([[1.0], [0.0], [30.0]]), 0.1),
            LAST_AXIS,
        ),
        Case(
            ("a batch whose sizes all differ", "各维大小互不相同的一批输入"),
            arguments(torch.randn(2, 3, 5) + 1, 0.5),
            LAST_AXIS,
        ),
        Case(
            ("four dimensions", "四维输入"),
            arguments(3 * torch.randn(2, 3, 4, 16), 1e-3),
            LAST_AXIS,
        ),
    ]


def half_rms_norm(x: Tensor) -> Tensor:
    return (x.float() / spread(x.float(), 1e-5)).half()


def half_cases() -> list[Case]:
    inputs = {
        ("ordinary float16 values", "普通的 float16 数值"): torch.tensor([1.0, 3.0]),
        ("values whose squares overflow", "平方会溢出的数值"): torch.tensor([300.0, 300.0]),
        ("huge, ordinary, tiny and zero rows together", "极大、普通、极小和全零的行放在一起"): (
            torch.tensor([[60_000.0, -40_000, 9], [1, 2, -2], [0.002, 0, -0.001], [0, 0, 0]])
        ),
    }
    return [Case(about, (x.half(),), tolerance=3e-3) for about, x in inputs.items()]


CAST_TOO_LATE = Mistake(
    "cast_too_late",
    ("The cast comes too late", "类型转换做晚了"),
    (
        "You do use a type with a larger range, but the cast comes too late: the square has "
        "already overflowed to infinity in float16. Convert before the first step that can "
        "overflow.",
        "你确实用了范围更大的类型，但转换得太晚：平方已经在 float16 里溢出成无穷大了。"
        "要在第一个可能溢出的运算之前转换。",
    ),
)


class HalfPrecision(FunctionExercise):
    def unchanged(self, evidence: Evidence) -> Result:
        """A late cast gives just what the broken code gives, and is an attempt all the same."""
        steps = watched(evidence, evidence.trials[0], {})[1].seen.values()
        values = [value for step, _ in steps for value in (*step.operands.values(), step.name)]
        wide = (torch.float32, torch.float64, "float", "double")
        if any(getattr(value, "dtype", value) in wide for value in values):
            return explain(evidence, Cause(CAST_TOO_LATE))
        return super().unchanged(evidence)

    def cautions(self, answer: Function) -> Iterator[str]:
        yield from super().cautions(answer)
        dtype = getattr(self.output(answer, self.copied_case()), "dtype", torch.float16)
        if "float16" not in str(dtype).split("."):
            yield tr(
                f"your result is `{dtype}`, and the next layer of a float16 model needs float16. "
                f"Convert it back at the end.",
                f"你的结果是 `{dtype}` 类型，而 float16 模型的下一层需要 float16。"
                f"请在最后转换回去。",
            )


EXERCISES = [
    ValueExercise(
        id="norms_by_hand",
        notebook=NOTEBOOK,
        number=1,
        name=("Both norms by hand", "手算两种归一化"),
        hints=[
            (
                "Both divide by a root mean square. LayerNorm subtracts the mean first.",
                "两者都要除以均方根，只是 LayerNorm 先减去均值。",
            ),
            ("The mean is 4, and the mean of the squares is 25.", "均值是 4，平方的平均值是 25。"),
        ],
        right=[[-1, 1], [0.2, 1.4]],
        tolerance=0.002,
        why=(
            "RMSNorm keeps the ratio 1 : 7. LayerNorm keeps only which of the two is larger.",
            "RMSNorm 保留了 1 : 7 的比例；LayerNorm 只留下了“哪个更大”。",
        ),
        formula=both_norms,
        slips={
            MEAN_SUBTRACTED: [
                {"rms_centred": where} for where in [(True, True), (True, False), (False, True)]
            ],
            ROOT_NOT_TAKEN: [
                {"layer_power": 1},
                {"rms_power": 1},
                {"layer_power": 1, "rms_power": 1},
            ],
            UNBIASED_VARIANCE: [{"layer_n": 1}],
            SQUARES_NOT_AVERAGED: [{"rms_n": 1}, {"layer_n": 1, "rms_n": 1}],
        },
    ),
    FunctionExercise(
        id="layer_norm",
        notebook=NOTEBOOK,
        number=2,
        name=("LayerNorm", "LayerNorm"),
        hints=[
            (
                "Before weight and bias, each vector should have mean 0 and variance 1. Does "
                "yours?",
                "在乘 weight、加 bias 之前，每个向量的均值应当是 0，方差应当是 1。你的是这样吗？",
            ),
            (
                "Take means over `dim=-1` with `keepdim=True`. The variance is the mean of the "
                "squared distances from the mean.",
                "沿 `dim=-1` 取平均，并加上 `keepdim=True`。方差就是各数与均值之差的平方的平均。",
            ),
        ],
        right=layer_norm,
        cases=partial(norm_cases, [1.0, 0.0, 0.0, 0.0], with_bias=True),
        options=LAYER_NORM,
        forbidden=OUR_NORMS,
        ready_made=TORCH_NORMS,
        keeps_input=True,
        wrong={
            UNBIASED_VARIANCE: [
                lambda x, w, b, eps: centre(x) / (x.std(-1, keepdim=True) + eps) * w + b
            ],
            EPS_OUTSIDE_ROOT: [
                lambda x, w, b, eps: (centre(x) / spread(centre(x), 0) + eps) * w + b
            ],
        },
    ),
    FunctionExercise(
        id="rms_norm",
        notebook=NOTEBOOK,
        number=3,
        name=("RMSNorm", "RMSNorm"),
        hints=[
            (
                "Read the name backwards: square, then mean, then root.",
                "把名字倒着念：先平方（square），再平均（mean），最后开方（root）。",
            ),
            (
                "Epsilon is added to the mean of the squares, and the weight comes last.",
                "epsilon 加在平方的平均值上；weight 最后再乘。",
            ),
        ],
        right=rms_norm,
        cases=partial(norm_cases, [1.0, 3.0], with_bias=False),
        options=RMS_NORM,
        forbidden=OUR_NORMS,
        ready_made=TORCH_NORMS,
        keeps_input=True,
        wrong={
            MEAN_SUBTRACTED: [
                lambda x, w, eps: centre(x) / spread(centre(x), eps, lost=1) * w,
                lambda x, w, eps: x / spread(centre(x), eps, lost=1) * w,
            ],
            EPS_OUTSIDE_ROOT: [lambda x, w, eps: (x / spread(x, 0) + eps) * w],
        },
    ),
    HalfPrecision(
        id="half_rms_norm",
        notebook=NOTEBOOK,
        number=8,
        name=("Bug hunt: RMSNorm in float16", "找错：float16 下的 RMSNorm"),
        hints=[
            (
                "Print each intermediate value for [300, 300]. Which is the first to go wrong?",
                "对 [300, 300] 把每个中间结果都打印出来。最先出问题的是哪一个？",
            ),
            (
                "The input and the output fit in float16. The intermediate values need not be "
                "float16.",
                "输入和输出都在 float16 的范围之内，而中间的计算不一定非要用 float16。",
            ),
        ],
        right=half_rms_norm,
        cases=half_cases,
        options=HALF_RMS_NORM,
        forbidden=OUR_NORMS,
        wrong={CAST_TOO_LATE: []},
        given=lambda x: x / (x.square().mean(-1, keepdim=True) + 1e-5).sqrt(),
    ),
]
