"""LoRA: its size, its start, its forward pass, its merge, and the memory that it saves."""

from functools import partial

import torch

from lecture_lib.finetuning.lora import LoRALinear, merge_lora
from lecture_lib.grading.differentiable import DifferentiableExercise
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes import fine_tuning as ways
from lecture_lib.grading.values import ChoiceExercise, ValueExercise

NOTEBOOK = "12_fine_tuning"

# fmt: off
ONE_FACTOR = Mistake(
    "lora_matrices_miscounted", ("A and B miscounted", "A 和 B 算错了"),
    ("An adapter has two matrices of different shapes. A has `rank` rows and a column for each "
     "input, and B has a row for each output and `rank` columns.",
     "一个适配器有两个形状不同的矩阵：A 有 `rank` 行，每个输入对应一列；B 有 `rank` 列，"
     "每个输出对应一行。"),
)
FROZEN_COUNTED = Mistake(
    "frozen_weights_counted",
    ("The frozen weights are counted as trained", "把冻结的权重也算作了训练对象"),
    ("You count the frozen weights as if they were trained. With LoRA, only A and B get gradients "
     "and an optimiser's state.",
     "你把冻结的权重也当成了要训练的参数。使用 LoRA 时，只有 A 和 B 才有梯度和优化器状态。"),
)
FROZEN_FORGOTTEN = Mistake(
    "frozen_weights_left_out", ("The frozen weights left out", "漏掉了冻结的权重"),
    ("You leave out the frozen weights. They are not trained, but they must still be in memory.",
     "你漏掉了冻结的权重。它们不参与训练，但仍然要放在内存里。"),
)
COPIES_MISCOUNTED = Mistake(
    "training_state_miscounted", ("The training state miscounted", "训练状态算错了"),
    ("You count the wrong number of values for a trained parameter. It has its own value, its "
     "gradient, and Adam's two running averages, with 4 bytes for each.",
     "每个参与训练的参数要存几个数，你算得不对：它自身的值、它的梯度，以及 Adam 的两个滑动平均，"
     "每个数占 4 字节。"),
)


def adapter_size(sides: tuple[int, int] = (1024, 4096), rank: int = 8, frozen: int = 0) -> int:
    return rank * sum(sides) + frozen * 1024 * 4096


def memory(copies: int = 4, size: int = 4, frozen: int = 1) -> list[float]:
    return [copies * size, size * (frozen + 0.01 * copies)]


def layers() -> list[tuple[tuple[str, str], tuple[object, ...]]]:
    def random(n_out: int, n_in: int, rank: int, alpha: float) -> tuple[object, ...]:
        return torch.randn(n_out, n_in), torch.randn(rank, n_in), torch.randn(n_out, rank), alpha

    ones = torch.ones(1, 1), torch.ones(2, 1), torch.ones(1, 2), 4
    return [
        (("matrices of ones, with rank 2 and alpha 4", "全为 1 的矩阵，秩为 2，alpha 为 4"), ones),
        (("a square weight", "方阵权重"), random(4, 4, 1, 0.5)),
        (("a weight that is not square", "不是方阵的权重"), random(7, 5, 3, 8)),
    ]


def forward_cases() -> list[Case]:
    inputs = [torch.ones(1, 1), torch.randn(3, 4), torch.randn(2, 6, 5)]
    return [Case(about, (x, *layer)) for x, (about, layer) in zip(inputs, layers(), strict=True)]


def serving_cases() -> list[Case]:
    x, _, a, b, alpha = forward_cases()[0].arguments
    merged = ("a weight that has been merged", "已经合并过的权重")
    return [
        Case(merged, (x, torch.tensor([[5.0]]), a, b, alpha, True)),
        *(Case(case.about, (*case.arguments, False)) for case in forward_cases()),
        Case(merged, (*forward_cases()[-1].arguments, True)),
    ]


EXERCISES = [
    ValueExercise(
        id="lora_parameters", notebook=NOTEBOOK, number=4,
        name=("The size of an adapter", "适配器有多大"),
        hints=[("B A must have the shape of W. What are the shapes of B and of A?",
                "B A 的形状必须与 W 相同。B 和 A 各是什么形状？")],
        right=adapter_size(),
        why=("That is about 1% of the 4,194,304 weights in W.",
             "这大约是 W 的 4194304 个权重的 1%。"),
        formula=adapter_size,
        slips={
            ONE_FACTOR: [{"sides": sides} for sides in
                         [(1024, 0), (0, 4096), (1024, 1024), (4096, 4096), (1024 * 4096, 0)]],
            FROZEN_COUNTED: [{"frozen": 1}, {"frozen": 1, "rank": 0}],
        },
    ),
    DifferentiableExercise(
        id="lora_linear", notebook=NOTEBOOK, number=5,
        name=("A linear layer with an adapter", "带适配器的线性层"),
        hints=[
            ("Follow the last axis of x: it goes from `in` to `rank`, and then to `out`.",
             "留意 x 的最后一维：它先从 `in` 变成 `rank`，再变成 `out`。"),
            ("Each matrix is stored as (outputs, inputs), so x is multiplied by its transpose.",
             "每个矩阵都按（输出，输入）存放，所以 x 要乘以它的转置。"),
        ],
        right=lambda x, weight, a, b, alpha: ways.adapted(x, weight, a, b, alpha),
        cases=forward_cases, options=ways.ADAPTED, trained=["a", "b"],
        forbidden=[LoRALinear.forward],
    ),
    ChoiceExercise(
        id="lora_start_reason", notebook=NOTEBOOK, number=6,
        name=("Why not start both at zero?", "为什么不把两个矩阵都初始化为零？"),
        hints=[("For numbers, the update is b · a · x. Write down its derivative with respect to "
                "a, and with respect to b.",
                "把矩阵看成数，更新量就是 b · a · x。分别写出它对 a 和对 b 的导数。")],
        right="C",
        replies={
            "A": ("B A is zero in both cases, so the first outputs are the pretrained model's.",
                  "两种情形下 B A 都是零，所以一开始的输出都与预训练模型相同。"),
            "B": ("Nothing is divided by A or by B. The scale, alpha / rank, is a constant.",
                  "计算中没有除以 A 或 B。缩放系数是 alpha / rank，它是常数。"),
            "C": ("The gradient of each has the other as a factor. With a random A, B moves in the "
                  "first step, and A follows from the second.",
                  "每个矩阵的梯度都以另一个为因子。A 是随机的，B 就能在第一步得到更新，"
                  "A 则从第二步开始更新。"),
            "D": ("It could learn only with a gradient that is not 0. Work both out at a = b = 0.",
                  "只要有一个梯度不为零，它就能学习。请算一算 a = b = 0 时的两个梯度。"),
        },
    ),
    FunctionExercise(
        id="merged_weight", notebook=NOTEBOOK, number=7,
        name=("Merging an adapter", "合并适配器"),
        hints=[("Write your `lora_linear` as x times one matrix.",
                "把你的 `lora_linear` 改写成 x 乘以一个矩阵的形式。")],
        right=lambda weight, a, b, alpha: ways.merged(weight, a, b, alpha),
        cases=lambda: [Case(*layer) for layer in layers()], options=ways.MERGE,
        forbidden=[merge_lora.__wrapped__],  # type: ignore[attr-defined]
    ),
    FunctionExercise(
        id="served_output", notebook=NOTEBOOK, number=8,
        name=("Bug hunt: before and after the merge", "找错：合并前后"),
        hints=[
            ("Take W = [[1]], A = [[1], [1]], B = [[1, 1]], alpha = 4 and x = [[1]]. The output "
             "should be the same before and after the merge. Work out both.",
             "取 W = [[1]]、A = [[1], [1]]、B = [[1, 1]]、alpha = 4、x = [[1]]。"
             "合并前后的输出应当相同，请把两者都算出来。"),
            ("Which axis of A is the rank? Which argument does the code never read?",
             "A 的哪一维是秩？哪个参数在代码里从来没有用到？"),
        ],
        right=lambda x, weight, a, b, alpha, merged: ways.served(x, weight, a, b, alpha, merged),
        cases=serving_cases, options=ways.SERVED,
        given=partial(ways.served, adds=lambda _: True, scale=lambda alpha, a,
                      b: alpha / a.shape[1]),
    ),
    ValueExercise(
        id="training_memory", notebook=NOTEBOOK, number=9,
        name=("The memory for training", "训练所需的内存"),
        hints=[("List what is stored for a trained parameter, and what for a frozen one.",
                "分别列出：参与训练的参数要存哪些东西，冻结的参数又要存哪些。")],
        right=memory(), tolerance=0.005,
        why=("The activations come on top of this, and LoRA saves few of those.",
             "除此之外还有激活值，而这部分 LoRA 省不了多少。"),
        formula=memory,
        slips={
            COPIES_MISCOUNTED: [{"copies": n} for n in (1, 2, 3, 5)] + [{"size": 1}, {"size": 2}],
            FROZEN_FORGOTTEN: [{"frozen": 0}],
            FROZEN_COUNTED: [{"frozen": 2}, {"frozen": 4}],
        },
    ),
]
