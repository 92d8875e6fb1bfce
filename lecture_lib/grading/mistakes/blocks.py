"""Mistakes in where a block puts its norms and its residuals, and in its feed-forward network."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.broken import UNUSED
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import NO_RESIDUAL, Step, same, unused

# fmt: off
RESIDUAL_FROM_NORMED = Mistake(
    "residual_from_normed",
    ("Residual taken after the norm", "残差取自归一化之后"),
    (
        "The residual path carries the normalised x, as happens after `x = norm(x)`. In Pre-Norm "
        "only the sublayer gets the normalised copy. If the sublayer returns zeros, what should "
        "come out?",
        "残差通路传递的是归一化之后的 x，写了 `x = norm(x)` 就会这样。在 Pre-Norm 里，"
        "只有子层拿到归一化后的副本。如果子层输出全零，结果应当是什么？",
    ),
)
NORM_ORDER_SWAPPED = Mistake(
    "norm_order_swapped",
    ("Pre-Norm and Post-Norm swapped", "Pre-Norm 和 Post-Norm 弄反了"),
    (
        "This is the other norm placement. The names say where the norm is: 'pre' is before the "
        "sublayer, and 'post' is after the addition.",
        "你写的是另一种归一化位置。名字说的是归一化的位置：pre 是在子层之前，post 是在相加之后。",
    ),
)
NORM_ON_SUBLAYER_OUTPUT = Mistake(
    "norm_on_sublayer_output",
    ("Norm between sublayer and addition", "归一化夹在子层和相加之间"),
    (
        "You normalise the sublayer's output and then add the residual. The name Post-Norm "
        "may suggest that, but neither Pre-Norm nor Post-Norm does it. Compare with the formula.",
        "你先对子层的输出做归一化，再加残差。Post-Norm 这个名字容易让人这样理解，"
        "但 Pre-Norm 和 Post-Norm 都不是这样的，请以公式为准。",
    ),
)
STALE_RESIDUAL = Mistake(
    "second_residual_from_input",
    ("Second residual from the block's input", "第二个残差取自块的输入"),
    (
        "The second residual is taken from the block's input, so attention's result reaches the "
        "output only through the feed-forward network. Each step should add to the result of the "
        "step before it.",
        "第二个残差取的是整个块的输入，于是注意力的结果只能经由前馈网络到达输出。"
        "每一步都应当加在上一步的结果上。",
    ),
)
NORM_REUSED = Mistake(
    "norm_reused",
    ("One norm used twice", "同一个归一化用了两次"),
    (
        "The first norm is used for both sublayers. Each norm has learned weights of its own, so "
        "they are not interchangeable.",
        "两个子层用的都是第一个归一化。每个归一化都有自己学到的权重，不能互相替代。",
    ),
)
GATE_MISPLACED = Mistake(
    "gate_misplaced",
    ("Activation on the wrong branch", "激活函数用在了错误的支路上"),
    (
        "SiLU is in the wrong place. It is applied only to the gate projection, before the two are "
        "multiplied.",
        "SiLU 放错了位置。它只作用于门控投影，而且是在两个投影相乘之前。",
    ),
)
GATE_MISSING = Mistake(
    "gate_missing",
    ("No gate", "没有门控"),
    (
        "This is a plain feed-forward network with one up projection. SwiGLU projects x twice, and "
        "multiplies the two results.",
        "这是只有一个升维投影的普通前馈网络。SwiGLU 要把 x 投影两次，再把两个结果相乘。",
    ),
)
SIGMOID_GATE = Mistake(
    "sigmoid_gate",
    ("Sigmoid instead of SiLU", "把 SiLU 写成了 sigmoid"),
    (
        "Your gate is a plain sigmoid, which makes the older GLU. SiLU has one more factor.",
        "你的门控只是一个 sigmoid，那是更早的 GLU。SiLU 还多一个因子。",
    ),
)
TRUSTED_THE_NAME = Mistake(
    "norm_placed_by_name", ("A norm placed by its name", "按名字猜归一化的位置"),
    ("You put a norm where its name, or another family, suggests. Find the line that calls it in "
     "this family: what goes in, and where does the result go?",
     "你是按名字，或者按其他系列的习惯，来安排归一化的位置的。"
     "请在这个系列的源码里找到调用它的那一行："
     "传进去的是什么？结果又去了哪里？"),
)
NORM_AROUND_SUM = Mistake(
    "norm_around_sum", ("The norm is around the sum", "归一化套在了相加的外面"),
    ("That is Post-Norm. In the source, is the residual added before the norm is called, or after?",
     "这是 Post-Norm。在源码里，残差是在调用归一化之前加的，还是之后加的？"),
)
NOT_PARALLEL = Mistake(
    "sublayers_in_series", ("The sublayers run one after the other", "两个子层写成了先后运行"),
    ("That is the branch for `use_parallel_residual=False`. In the other, what does the "
     "feed-forward network's norm read?",
     "这是 `use_parallel_residual=False` 的那个分支。在另一个分支里，前馈网络的归一化读的是什么？"),
)

NO_NORM = a_case_of(UNUSED,
    "A norm has no effect. Is it called, and is its result kept and used?",
    "有一个归一化没有起作用。调用它了吗？它的结果保存并用上了吗？",
)
EXTRA_NORM = a_case_of(kinds.EXTRA,
    "A norm is applied in more than one place. Each sublayer has just one.",
    "归一化用在了不止一个位置上。每个子层只有一次归一化。",
)
ADDED_TO_ITSELF = a_case_of(kinds.VARIABLE,
    "A sublayer's output is added to itself, and its input is lost, as happens after `x = f(x)`.",
    "子层的输出加到了它自己身上，输入却丢了。写了 `x = f(x)` 之后就会这样。",
)
ADDED_TWICE = a_case_of(kinds.EXTRA,
    "The input is added more than once.", "输入被加了不止一次。",
)
NOT_ADDED = a_case_of(kinds.OPERATOR,
    "The branch must be added to the residual path, and yours is combined with it in another way.",
    "支路的结果应当加到残差通路上，你用的却是别的运算。",
)
WRONG_FFN_INPUT = a_case_of(kinds.VARIABLE,
    "The second sublayer reads the wrong tensor. Follow what goes into it.",
    "第二个子层读取的张量不对。请看一看送进去的是什么。",
)
SUBLAYERS_SWAPPED = a_case_of(kinds.ORDER,
    "The feed-forward network comes first. Attention should.",
    "前馈网络排在了前面，而先做的应当是注意力。",
)
NORMS_SWAPPED = a_case_of(kinds.VARIABLE,
    "The two norms have changed places. Each has learned weights of its own.",
    "两个归一化的位置互换了。它们各有自己学到的权重。",
)


def residual_step(
    x: Tensor, norm: Step, sublayer: Step, places: str, join: Step = torch.add,
    carried: Step = lambda x, normed, branch: x, read: Tensor | None = None,
) -> Tensor:
    """`places` says what is normalised: the branch's "input", its "output", or the "sum"."""
    read = x if read is None else read
    branch = sublayer(norm(read) if "input" in places else read)
    branch = norm(branch) if "output" in places else branch
    total = join(carried(x, norm(x), branch), branch)
    return norm(total) if "sum" in places else total


def placements(right: str, **others: Mistake) -> Settings:
    """`others` names the mistake of putting the norm in each other place."""
    found: dict[Mistake, list[str]] = {
        NO_NORM: [""], EXTRA_NORM: [f"{right} {other}" for other in others]
    }
    for place, mistake in others.items():
        found.setdefault(mistake, []).append(place)
    return found


PRE = placements("input", sum=NORM_ORDER_SWAPPED, output=NORM_ON_SUBLAYER_OUTPUT)
POST = placements("sum", input=NORM_ORDER_SWAPPED, output=NORM_ON_SUBLAYER_OUTPUT)
JOINS: Settings = {NOT_ADDED: [torch.mul, torch.sub]}
CARRIED: Settings = {
    RESIDUAL_FROM_NORMED: [lambda x, normed, branch: normed],
    NO_RESIDUAL: [lambda x, normed, branch: 0 * x],
    ADDED_TO_ITSELF: [lambda x, normed, branch: branch],
    ADDED_TWICE: [lambda x, normed, branch: 2 * x, lambda x, normed, branch: x + normed],
}


def pre_norm(x: Tensor, norm: Step, sublayer: Step, places: str = "input", **more: Any) -> Tensor:
    return residual_step(x, norm, sublayer, places, **more)


def post_norm(
    x: Tensor, norm: Step, sublayer: Step, places: str = "sum", last: Step = same, **more: Any
) -> Tensor:
    return last(residual_step(x, norm, sublayer, places, **more), x)


PRE_NORM = Options(pre_norm, places=PRE, join=JOINS, carried=CARRIED)
POST_NORM = Options(
    post_norm, places=POST, join=JOINS, last={ADDED_TWICE: [torch.add]},
    carried={
        **{mistake: ways for mistake, ways in CARRIED.items() if mistake != RESIDUAL_FROM_NORMED},
        a_case_of(kinds.ORDER,
            "x is normalised by itself, before the addition. In Post-Norm, only the sum is.",
            "x 在相加之前就被单独归一化了。在 Post-Norm 里，只有相加的结果才做归一化。",
        ): CARRIED[RESIDUAL_FROM_NORMED],
    },
)


def block(
    x: Tensor, norm1: Step, attend: Step, norm2: Step, ffn: Step,
    places: tuple[str, str] = ("input", "input"), norms: tuple[int, int] = (0, 1),
    swap: bool = False,
    carried: tuple[Step, Step] = (same, same), start: Step = lambda x, h: h,
    read: Step = lambda x, h, norm1: h,
) -> Tensor:
    first, second = ([norm1, norm2][n] for n in norms)
    attend, ffn = (ffn, attend) if swap else (attend, ffn)
    h = residual_step(x, first, attend, places[0], carried=carried[0])
    return residual_step(
        start(x, h), second, ffn, places[1], carried=carried[1], read=read(x, h, norm1)
    )


def in_either_step(settings: Settings, right: Any) -> Settings:
    """Each mistake in the first sublayer, in the second, or in both."""
    return {
        mistake: [pair for way in ways for pair in [(way, right), (right, way), (way, way)]]
        for mistake, ways in settings.items()
    }


ANY_BLOCK: dict[str, Settings] = {
    "norms": {NORM_REUSED: [(0, 0)], NORMS_SWAPPED: [(1, 0)], unused("norm1"): [(1, 1)]},
    "swap": {SUBLAYERS_SWAPPED: [True]},
    "carried": in_either_step(CARRIED, same),
    "start": {STALE_RESIDUAL: [lambda x, h: x], ADDED_TWICE: [torch.add]},
    "read": {WRONG_FFN_INPUT: [lambda x, h, norm1: x, lambda x, h, norm1: h - x]},
}
BLOCK = Options(block, **ANY_BLOCK, places=in_either_step(PRE, "input"))


def olmo2(
    x: Tensor, attend: Step, ffn: Step, norm1: Step, norm2: Step,
    places: tuple[str, str] = ("output", "output"), **options: Any,
) -> Tensor:
    return block(x, norm1, attend, norm2, ffn, places, **options)


def neox(
    x: Tensor, attend: Step, ffn: Step, norm1: Step, norm2: Step,
    read: Step = lambda x, h, norm1: x, **options: Any,
) -> Tensor:
    return block(x, norm1, attend, norm2, ffn, read=read, **options)


ONE_NORM_TWICE = a_case_of(kinds.VARIABLE,
    "One norm is used for both sublayers. Each has its own.",
    "两个子层用了同一个归一化，而它们各有一个。",
)
FAMILY_NORMS: Settings = {ONE_NORM_TWICE: [(0, 0), (1, 1)], NORMS_SWAPPED: [(1, 0)]}
OLMO2 = Options(
    olmo2,
    **ANY_BLOCK | {"norms": FAMILY_NORMS},
    places=in_either_step(
        placements("output", input=TRUSTED_THE_NAME, sum=NORM_AROUND_SUM), "output"
    ),
)
NEOX = Options(
    neox,
    norms=FAMILY_NORMS,
    carried=ANY_BLOCK["carried"],
    start={ADDED_TWICE: [torch.add]},
    read={
        NOT_PARALLEL: [lambda x, h, norm1: h],
        WRONG_FFN_INPUT: [lambda x, h, norm1: h - x, lambda x, h, norm1: norm1(x)],
    },
    places=in_either_step(
        placements("input", output=TRUSTED_THE_NAME, sum=NORM_AROUND_SUM), "input"
    ),
)


def swiglu(
    x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor, activation: Step = F.silu,
    gate: Step = lambda f, join, x, gate, up: join(f(x @ gate), x @ up), join: Step = torch.mul,
    down: Step = lambda hidden, w_down, x: hidden @ w_down,
) -> Tensor:
    return down(gate(activation, join, x, w_gate, w_up), w_down, x)


SWIGLU = Options(
    swiglu,
    activation={
        SIGMOID_GATE: [torch.sigmoid],
        a_case_of(kinds.FUNCTION,
            "The activation function is not SiLU, which is z × sigmoid(z).",
            "激活函数不是 SiLU。SiLU 是 z × sigmoid(z)。",
        ): [F.relu, F.gelu, torch.tanh, lambda z: z * F.silu(z), lambda z: z * (-z).sigmoid(),
            lambda z: z + z.sigmoid(), lambda z: z.softmax(-1)],
        a_case_of(kinds.MISSING, "There is no activation function.", "漏了激活函数。"): [same],
    },
    gate={
        GATE_MISPLACED: [
            lambda f, join, x, gate, up: join(x @ gate, f(x @ up)),
            lambda f, join, x, gate, up: f(join(x @ gate, x @ up)),
            lambda f, join, x, gate, up: join(f(x @ gate), f(x @ up)),
            lambda f, join, x, gate, up: join(f(x) @ gate, x @ up),
            lambda f, join, x, gate, up: join(f(x) @ gate, f(x @ up)),
        ],
        GATE_MISSING: [
            lambda f, join, x, gate, up: f(x @ gate), lambda f, join, x, gate, up: f(x @ up),
        ],
        a_case_of(kinds.VARIABLE,
            "Both branches use the same matrix. The gate has its own.",
            "两条支路用了同一个矩阵，而门控有自己的矩阵。",
        ): [lambda f, join, x, gate, up: join(f(x @ gate), x @ gate),
            lambda f, join, x, gate, up: join(f(x @ up), x @ up)],
    },
    join={
        a_case_of(kinds.OPERATOR,
            "The two branches are added. A gate multiplies them, entry by entry.",
            "两条支路是相加的，而门控应当把它们逐元素相乘。",
        ): [torch.add],
    },
    down={
        a_case_of(kinds.MISSING,
            "The result is never projected back down by `w_down`.", "结果没有经过 `w_down` 降维。",
        ): [same],
        a_case_of(kinds.EXTRA,
            "You add x to the result. The residual belongs to the block, not to this network.",
            "你把 x 加到了结果上。残差连接属于块，不属于前馈网络。",
        ): [lambda hidden, w_down, x: x + hidden @ w_down],
        a_case_of(kinds.EXTRA,
            "There is an activation function after the down projection, which has none.",
            "降维之后多了一个激活函数。",
        ): [lambda hidden, w_down, x: F.silu(hidden @ w_down)],
    },
)
