"""The mixture of experts: its size, its routing, its balancing loss, and a real one's source."""

from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.differentiable import DifferentiableExercise
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case
from lecture_lib.grading.mistakes.experts import (
    BALANCE,
    MIXTURE,
    SWITCH,
    ZEROED_SCORES,
    balance,
    mix,
    switch,
    with_zeroed_scores,
)
from lecture_lib.grading.parts import Part
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.nn.experts import MixtureOfExperts, expert_load, load_balancing_loss

NOTEBOOK = "11_todays_decoders"

# fmt: off
EXPERTS_MISCOUNTED = Mistake(
    "active_experts_miscounted", ("The wrong number of experts", "专家的个数算错了"),
    ("You count the wrong number of experts. How many are stored, and how many run for one token?",
     "专家的个数算得不对。一共存储了几个专家？对一个 token 实际运行的又是几个？"),
)
MATRICES_MISCOUNTED = Mistake(
    "expert_matrices_miscounted", ("An expert's matrices miscounted", "专家的矩阵个数算错了"),
    ("You count too few matrices in an expert. SwiGLU has a gate, an up and a down projection.",
     "每个专家的矩阵算少了。SwiGLU 有门控、升维和降维三个投影。"),
)
ROUTER_MISCOUNTED = Mistake(
    "router_miscounted", ("The router miscounted", "路由器算错了"),
    ("The router is left out, or only part of it is counted. For every token, it scores all the "
     "experts, with one row of d_model weights for each.",
     "路由器漏算了，或者只算了一部分。对每个 token，它都要给全部专家打分，"
     "每个专家对应一行 d_model 个权重。"),
)
# fmt: on


def parameters(
    stored: int = 8, running: int = 2, n_matrices: int = 3, rows: tuple[int, int] = (8, 8)
) -> list[int]:
    expert = n_matrices * 100 * 200
    return [stored * expert + rows[0] * 100, running * expert + rows[1] * 100]


def constant(value: float, x: Tensor) -> Tensor:
    return torch.full_like(x, value)


def small_network(up: Tensor, down: Tensor, x: Tensor) -> Tensor:
    return (x @ up + 0.5).tanh() @ down + 0.1  # not linear, and not 0 at 0


def random_layer(batch: int, seq_len: int, width: int, n_experts: int) -> tuple[object, ...]:
    experts = [
        Part(
            f"expert_{n}", partial(small_network, torch.randn(width, 4) / 2, torch.randn(4, width))
        )
        for n in range(n_experts)
    ]
    return torch.randn(batch, seq_len, width), torch.randn(n_experts, width) / 2, experts


def by_hand() -> tuple[object, ...]:
    experts = [Part(f"x → {n}", partial(constant, n)) for n in (1, 3, 10)]
    return torch.ones(1, 1, 1), torch.tensor([[2.0], [1.0], [0.0]]), experts


BY_HAND = ("one token, with the scores 2, 1 and 0", "一个 token，分数为 2、1、0")
BATCH = ("a batch whose tokens get different experts", "一批 token，各自选中不同的专家")
UNUSED = ("experts that no token gets", "有的专家没有分到 token")
EVERY_EXPERT_COUNTED = (
    "Here the last experts get no token, and they still need a count of 0. `bincount` and "
    "`one_hot` stop at the largest number that they see, unless you give them the size.",
    "这里最后几个专家没有分到 token，但它们仍然需要一个为 0 的计数。如果不指定大小，"
    "`bincount` 和 `one_hot` 只会数到出现过的最大编号。",
)
OTHER_K = ("other values of k", "其他的 k")


def mixture_cases() -> list[Case]:
    return [
        Case(BY_HAND, (*by_hand(), 2)),
        Case(UNUSED, (*random_layer(1, 2, 3, 6), 2)),
        Case(OTHER_K, (*random_layer(2, 2, 4, 3), 1)),
        Case(OTHER_K, (*random_layer(1, 3, 2, 4), 3)),
        Case(BATCH, (*random_layer(2, 3, 5, 4), 2)),
    ]


def switch_cases() -> list[Case]:
    return [
        Case(BY_HAND, by_hand()),
        Case(UNUSED, random_layer(1, 2, 3, 6)),
        Case(BATCH, random_layer(2, 3, 5, 4)),
    ]


def balance_cases() -> list[Case]:
    collapsed = torch.tensor([[3.0, 1.0], [3.0, 1.0], [3.0, 1.0]]).log()
    return [
        Case(
            ("three tokens that all prefer one expert", "三个 token 都偏爱同一个专家"),
            (collapsed, 1),
        ),
        Case(UNUSED, (torch.randn(3, 6) - torch.arange(6), 2), EVERY_EXPERT_COUNTED),
        Case(OTHER_K, (2 * torch.randn(7, 5), 3)),
        Case(BATCH, (2 * torch.randn(9, 4) + torch.arange(4), 2)),
    ]


# fmt: off
EXERCISES = [
    ValueExercise(
        id="active_parameters", notebook=NOTEBOOK, number=1,
        name=("Total and active parameters", "总参数与激活参数"),
        hints=[("Count one expert first. Then ask what runs for one token: which experts, and how "
                "much of the router?",
                "先算一个专家的参数。再想一想处理一个 token 时运行了什么：哪些专家？"
                "路由器的多少？")],
        right=parameters(),
        why=("Memory must hold the total, and the arithmetic for a token follows the active count.",
             "内存要装下全部参数，而每个 token 的计算量只取决于激活参数。"),
        formula=parameters,
        slips={
            EXPERTS_MISCOUNTED: [{"running": 1}, {"running": 8}, {"stored": 2, "running": 8}],
            MATRICES_MISCOUNTED: [{"n_matrices": 2}, {"n_matrices": 1}],
            ROUTER_MISCOUNTED: [{"rows": (0, 0)}, {"rows": (8, 2)}, {"rows": (8, 0)}],
        },
    ),
    DifferentiableExercise(
        id="moe_ffn", notebook=NOTEBOOK, number=2,
        name=("A mixture of experts", "混合专家层"),
        hints=[
            ("`scores.topk(k)` gives the k best scores of each token, and their experts' numbers.",
             "`scores.topk(k)` 给出每个 token 最高的 k 个分数，以及对应专家的编号。"),
            ("Loop over the experts. For expert n, `chosen == n` marks the tokens that chose it, "
             "and the place of its weight. Add its weighted output to those tokens' results.",
             "对各个专家循环。对于第 n 个专家，`chosen == n` 标出了选中它的 token，"
             "以及它的权重所在的位置。"
             "把它加权后的输出累加到这些 token 的结果上。"),
        ],
        right=lambda x, router, experts, k: mix(x, router, experts, k),
        cases=mixture_cases, options=MIXTURE, trained=["router"],
        wrong={ZEROED_SCORES: [with_zeroed_scores]},
        forbidden=[MixtureOfExperts.forward],
    ),
    DifferentiableExercise(
        id="switch_ffn", notebook=NOTEBOOK, number=3,
        name=("One expert for each token", "每个 token 只用一个专家"),
        hints=[
            ("What is the softmax of a single score? Could the router learn anything from it?",
             "只有一个分数时，softmax 的结果是什么？路由器能从中学到东西吗？"),
            ("The order matters: softmax and then choose, or choose and then softmax.",
             "顺序很重要：是先做 softmax 再选择，还是先选择再做 softmax？"),
        ],
        right=lambda x, router, experts: switch(x, router, experts),
        cases=switch_cases, options=SWITCH, trained=["router"],
        forbidden=[MixtureOfExperts.forward],
    ),
    DifferentiableExercise(
        id="balancing_loss", notebook=NOTEBOOK, number=4,
        name=("The load-balancing loss", "负载均衡损失"),
        hints=[
            ("f and P both have one entry for each expert, and each of them sums to 1.",
             "f 和 P 都是每个专家一项，而且各自的和都是 1。"),
            ("`bincount` counts how often each number occurs. Give it `minlength`, since the last "
             "experts may get no token.",
             "`bincount` 统计每个编号出现的次数。要传入 `minlength`，"
             "因为最后几个专家可能分不到 token。"),
        ],
        right=lambda router_logits, k: balance(router_logits, k),
        cases=balance_cases, options=BALANCE, trained=["router_logits"],
        forbidden=[load_balancing_loss, expert_load],
    ),
    ChoiceExercise(
        id="shared_expert_reading", notebook=NOTEBOOK, number=10,
        name=("Reading a real MoE block", "读一个真实的 MoE 层"),
        hints=[("Find the line that calls `shared_expert`. Does anything from the router go into "
                "it, or multiply its result?",
                "找到调用 `shared_expert` 的那一行。路由器的结果有没有传给它，"
                "或者乘在它的输出上？")],
        right="D",
        replies={
            "A": ("The router's top-k goes only to `self.experts`. The shared expert is called "
                  "whatever the router chose.",
                  "路由器选出的 top-k 只传给了 `self.experts`。不论路由器选了谁，"
                  "共享专家都会被调用。"),
            "B": ("There is no branch in this `forward`. The shared expert does not wait for the "
                  "router to be unsure.",
                  "这个 `forward` 里没有分支。共享专家并不是等路由器拿不准时才运行。"),
            "C": ("Look at what the shared expert is given. It is the layer's input, and not the "
                  "routed experts' result.",
                  "看看共享专家的输入：它是这一层的输入，而不是路由专家的结果。"),
            "D": ("It runs for every token, beside the routed experts, so it always counts among "
                  "the active parameters.",
                  "它对每个 token 都运行，与路由专家并列，所以总是计入激活参数。"),
        },
    ),
]
