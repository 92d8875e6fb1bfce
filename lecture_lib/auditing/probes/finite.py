"""non_finite: an output holds NaN or infinity."""

import textwrap
from dataclasses import replace

from torch import Tensor

from lecture_lib.auditing.calling.signatures import Padded, all_real, masked
from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes.shared import Bench, peak
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge
from lecture_lib.probing.nan_origin import Origin, nan_origin
from lecture_lib.probing.outputs import not_finite
from lecture_lib.probing.tracing import first_not_finite, trace

# By the kind of the origin.
CAUSES = {
    "zero times infinity": (
        "0 is multiplied by infinity, and 0 × ∞ is NaN. To apply a mask, use masked_fill or "
        "torch.where in place of a multiplication.",
        "0 与无穷大相乘，而 0 × ∞ 是 NaN。施加掩码时请用 masked_fill 或 torch.where，不要用乘法。",
    ),
    "all hidden": (
        "A softmax gets a row with only -inf, as for a query with no visible key, and gives NaN. "
        "Give such a row zeros, or let each position see itself.",
        "softmax 收到了全是 -inf 的一行（查询一个键也看不见时就是这样），结果是 NaN。"
        "应当让这样的行输出 0，或者让每个位置总能看见自己。",
    ),
    "infinity less infinity": (
        "One infinity is subtracted from another, and ∞ − ∞ is NaN.",
        "两个无穷大相减，而 ∞ − ∞ 是 NaN。",
    ),
    "division by zero": ("There is a division by 0.", "发生了除以 0。"),
    "negative input": (
        "The operation {name} gets a negative number, for which it is not defined.",
        "{name} 运算收到了负数，而它对负数没有定义。",
    ),
    "overflow": (
        "The operation {name} overflows: its result is too large for the floating-point type.",
        "{name} 运算发生了溢出：结果超出了这种浮点类型的范围。",
    ),
    "": ("The NaN first appears in the operation {name}.", "NaN 最早出现在 {name} 运算中。"),
}


def probe_finite(
    bench: Bench, call: Call, real: Tensor | None = None, seed: int = 0
) -> Finding | None:
    """`real` marks the tokens that are not padding, if the call has any that are."""
    judge = Judge(bench.subject)
    bad = not_finite(judge.run(call, seed))
    if not bad.any():
        return None
    spread = real is None or bool((bad & real).any())
    row, position = peak(bad & real if real is not None and spread else bad)
    what = tr(
        f"The output at position {position} (row {row}) holds NaN or infinity.",
        f"位置 {position} 的输出（第 {row} 行）含有 NaN 或无穷大。",
    )
    if real is not None and spread:
        what += tr(" It is a real token in a padded row.", "它是带填充的一行里的真实 token。")
    elif real is not None:
        what += tr(
            " Only padding is affected, but one more layer or a backward pass would spread it.",
            "目前只涉及填充位置，但再多一层或做一次反向传播，它就会扩散。",
        )
    left_padded = real is not None and not real[row, 0]
    module = first_not_finite(trace(judge, call, seed))
    return bench.finding(
        "non_finite",
        bench.subject.blame(module),
        target=(row, position),
        size=float("inf"),
        what=what,
        cause=likely_cause(nan_origin(bench.subject, call, seed), left_padded),
    )


def probe_nan_calls(bench: Bench) -> Finding | None:
    """The example gives finite outputs, but an input that another probe tried did not."""
    for forward, x, seed in bench.subject.nan_calls or []:
        if finding := probe_finite(bench, Call(forward, x), seed=seed):
            ids = textwrap.shorten(str(x.tolist()), 300)
            where = tr(f" The ids were {ids}.", f"当时的 id 是 {ids}。")
            return replace(finding, what=finding.what + where)
    return None


def probe_padded(bench: Bench, padding: Padded, call: Call, real: Tensor) -> Finding | None:
    """Is it the padding that gives NaN, or any mask at all?"""
    finding = probe_finite(bench, call, real)
    if finding is None:
        return None
    unpadded = probe_finite(bench, Call(masked(padding, all_real(bench.x)), bench.x))
    if unpadded is None:
        return finding
    when = tr(
        " It happens when a padding mask is passed, even one that marks no padding.",
        "只要传入填充掩码就会这样，即使掩码里没有任何填充。",
    )
    return replace(unpadded, what=unpadded.what + when)


def likely_cause(origin: Origin | None, left_padded: bool) -> str:
    if origin is None:
        return ""
    if origin.kind == "all hidden" and left_padded:
        return tr(
            "Left padding leaves a query with no visible key, and a softmax over a row with only "
            "-inf is NaN. Give such a row zeros, or let each position see itself.",
            "左侧填充使某些查询一个键也看不见，而全是 -inf 的一行做 softmax 会得到 NaN。"
            "应当让这样的行输出 0，或者让每个位置总能看见自己。",
        )
    cause = tr(*CAUSES[origin.kind]).format(name=origin.operation)
    line = textwrap.shorten(origin.line, 120)
    return cause + tr(f" The line is: {line}", f"出问题的一行是：{line}") if line else cause
