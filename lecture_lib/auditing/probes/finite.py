"""non_finite: an output holds NaN or infinity."""

import textwrap
from dataclasses import replace

from torch import Tensor

from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes.shared import Bench, peak
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge
from lecture_lib.probing.outputs import not_finite
from lecture_lib.probing.tracing import first_not_finite, trace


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
    module = first_not_finite(trace(judge, call, seed))
    return bench.finding(
        "non_finite",
        bench.subject.blame(module),
        target=(row, position),
        size=float("inf"),
        what=what,
        cause=likely_cause(left_padded=real is not None and not real[row, 0]),
    )


def probe_nan_calls(bench: Bench) -> Finding | None:
    """The example gives finite outputs, but an input that another probe tried did not."""
    for forward, x, seed in bench.subject.nan_calls or []:
        if finding := probe_finite(bench, Call(forward, x), seed=seed):
            ids = textwrap.shorten(str(x.tolist()), 300)
            where = tr(f" The ids were {ids}.", f"当时的 id 是 {ids}。")
            return replace(finding, what=finding.what + where)
    return None


def likely_cause(left_padded: bool) -> str:
    if left_padded:
        return tr(
            "Left padding leaves a query with no visible key, and a softmax over a row with only "
            "-inf is NaN. Give such a row zeros, or let each position see itself.",
            "左侧填充使某些查询一个键也看不见，而全是 -inf 的一行做 softmax 会得到 NaN。"
            "应当让这样的行输出 0，或者让每个位置总能看见自己。",
        )
    return tr(
        "A query with no visible key (is the diagonal hidden?), an overflow, or a division by 0.",
        "某个查询一个键也看不见（是不是连对角线也挡住了？），或者发生了溢出、除以 0。",
    )
