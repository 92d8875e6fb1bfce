"""nondeterministic: two calls on one input differ in eval mode."""

from torch import Tensor

from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes.shared import Bench, peak
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge
from lecture_lib.probing.outputs import finite_gaps
from lecture_lib.probing.tracing import first_parting, trace


def probe_repeats(bench: Bench) -> Finding | None:
    """Call the model again and again, as a user would: other seeds, and no state put back."""
    judge = Judge(bench.subject)
    n = 1 if bench.costly else 2
    calls = [Call(bench.forward, bench.inputs.base(turn, bench.x)) for turn in range(n)]
    firsts = [judge.run(call, 0) for call in calls]
    for seed in range(1, bench.affordable(0.02, n, 32) + 1):
        call, first = calls[seed % n], firsts[seed % n]
        again = judge.run(call, seed)
        if not finite_gaps(first, again).any():
            continue
        # A kernel that adds in no fixed order differs by rounding, whatever the seed.
        by_seed = not any(finite_gaps(first, judge.run(call, 0)).any() for _ in range(3))
        moved = finite_gaps(first, again, 0.0 if by_seed else judge.rounding)
        if moved.any():
            return describe_repeats(bench, judge, call, seed, moved, by_seed)
    return None


def describe_repeats(
    bench: Bench, judge: Judge, call: Call, seed: int, moved: Tensor, by_seed: bool
) -> Finding:
    def differ(a: Tensor, b: Tensor) -> bool:
        return a.shape != b.shape or bool(finite_gaps(a[None], b[None]).any())

    module = first_parting(trace(judge, call, 0), trace(judge, call, seed), differ)
    (row, position), size = peak(moved), float(moved.max())
    return bench.finding(
        "nondeterministic",
        bench.subject.blame(module),
        target=(row, position),
        size=size,
        what=tr(
            f"Two calls on the same input differ by {size:.2g} at position {position} (row {row}).",
            f"同一个输入算两次，位置 {position} 的输出相差 {size:.2g}（第 {row} 行）。",
        ),
        cause=likely_cause(by_seed),
    )


def likely_cause(by_seed: bool) -> str:
    if by_seed:
        return tr(
            "Random numbers are drawn in eval mode. F.dropout and scaled_dot_product_attention "
            "do not know the mode: pass training=self.training, or dropout_p=0 in eval.",
            "eval 模式下仍在抽随机数。F.dropout 和 scaled_dot_product_attention 不知道当前模式："
            "请传入 training=self.training，或在 eval 时令 dropout_p=0。",
        )
    return tr(
        "The model keeps state between calls, such as a cache or a running mean, or draws from "
        "a random generator of its own.",
        "模型在两次调用之间保留了状态（如缓存、滑动平均），或者用了它自己的随机数生成器。",
    )
