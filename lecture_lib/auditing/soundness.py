"""nondeterministic and non_finite: faults that show with no change to the input."""

from torch import Tensor

from lecture_lib.auditing import causes
from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.judging import Call, Judge
from lecture_lib.auditing.outputs import gaps, not_finite
from lecture_lib.auditing.probing import Bench, outermost, peak
from lecture_lib.auditing.tracing import first_not_finite, first_parting, trace
from lecture_lib.language import tr


def probe_repeats(bench: Bench) -> Finding | None:
    """Call the model again and again, as a user would: other seeds, and no state put back."""
    judge = Judge(bench.subject)
    calls = [Call(bench.forward, bench.inputs.base(turn, bench.x)) for turn in range(2)]
    firsts = [judge.run(call, 0) for call in calls]
    for seed in range(1, bench.affordable(0.02, 2, 32) + 1):
        call, first = calls[seed % 2], firsts[seed % 2]
        again = judge.run(call, seed)
        if not gaps(first, again).any():
            continue
        # A kernel that adds in no fixed order differs by rounding, whatever the seed.
        by_seed = not any(gaps(first, judge.run(call, 0)).any() for _ in range(3))
        moved = gaps(first, again, 0.0 if by_seed else judge.rounding)
        if moved.any():
            return describe_repeats(bench, judge, call, seed, moved, by_seed)
    return None


def describe_repeats(
    bench: Bench, judge: Judge, call: Call, seed: int, moved: Tensor, by_seed: bool
) -> Finding:
    def differ(a: Tensor, b: Tensor) -> bool:
        return a.shape != b.shape or bool(gaps(a[None], b[None]).any())

    module = first_parting(trace(judge, call, 0), trace(judge, call, seed), differ)
    (row, position), size = peak(moved), float(moved.max())
    return bench.finding(
        "nondeterministic",
        outermost(bench.subject) if module is None else module,
        target=(row, position),
        size=size,
        what=tr(
            f"Two calls on the same input differ by {size:.2g} at position {position} (row {row}).",
            f"同一个输入算两次，位置 {position} 的输出相差 {size:.2g}（第 {row} 行）。",
        ),
        cause=causes.of_nondeterminism(by_seed),
    )


def probe_finite(bench: Bench, call: Call, real: Tensor | None = None) -> Finding | None:
    """`real` marks the tokens that are not padding, if the call has any that are."""
    judge = Judge(bench.subject)
    bad = not_finite(judge.run(call, 0))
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
    module = first_not_finite(trace(judge, call))
    return bench.finding(
        "non_finite",
        outermost(bench.subject) if module is None else module,
        target=(row, position),
        size=float("inf"),
        what=what,
        cause=causes.of_non_finite(padded=real is not None),
    )
