"""padding_leak: neither what the padding holds nor how much there is may move a real token."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor

from lecture_lib.auditing.calling.signatures import Padded, masked
from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes import future
from lecture_lib.auditing.probes.fill import fill_cause
from lecture_lib.auditing.probes.finite import probe_padded
from lecture_lib.auditing.probes.shared import Bench, first_witness, peak
from lecture_lib.language import tr
from lecture_lib.nn.attention import padding_mask
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe, per_position
from lecture_lib.probing.subject import MODES
from lecture_lib.probing.tracing import differ_at, first_parting, locate, trace

AMOUNT_CAUSES = {
    "left": (
        "The content of the padding has no effect, but its length does. If it shifts the position "
        "ids, number the real tokens from 0, with mask.cumsum(-1) - 1.",
        "填充的内容不影响结果，填充的长度却有影响。如果是填充使位置索引后移了，"
        "请用 mask.cumsum(-1) - 1 让真实 token 从 0 开始编号。",
    ),
    "right": (
        "The content of the padding has no effect. Check whether passing a mask changes the "
        "computation, and whether the model uses the padded length, as in a mean.",
        "填充的内容不影响结果。请检查传入掩码是否改变了计算过程，"
        "以及模型是否用到了含填充的长度（例如求均值时）。",
    ),
}


def layouts(bench: Bench, uneven: bool) -> list[tuple[str, Tensor]]:
    """(side, mask). Padding takes the place of tokens, so the input never grows too long."""
    batch, seq_len = bench.x.shape[:2]
    half = max(1, seq_len // 2)
    lengths = [[half] * batch]
    if uneven:
        lengths.append([(seq_len - 1, 1, seq_len, half)[row % 4] for row in range(batch)])
    if bench.costly and uneven:  # one layout for each side, with the rows of both kinds in it
        lengths = [[(half, seq_len - 1, 1, seq_len)[row % 4] for row in range(batch)]]
    sides = ["left"] if bench.brief and bench.causal else ["left", "right"]
    return [(side, padding_mask(n, seq_len, side)) for side in sides for n in lengths]


def padded_call(bench: Bench, padding: Padded, real: Tensor) -> Call:
    """Each row's first tokens, moved to the real positions."""
    x = bench.x.clone()
    if bench.inputs.pad_id is not None:
        x[:] = bench.inputs.pad_id
    x[real] = bench.x[leading(real)]
    return Call(masked(padding, real), x)


def leading(real: Tensor) -> Tensor:
    return padding_mask(real.sum(dim=1), real.shape[1])


def without_padding(bench: Bench, real: Tensor, x: Tensor) -> Tensor:
    """Each row's outputs from a call with no padding, laid out where the padded call has them."""
    lengths, result = real.sum(dim=1), None
    for length in lengths.unique().tolist():
        output = per_position(bench.forward(x[:, :length].clone()), x[:, :length]).detach()
        if result is None:
            result = output.new_zeros(*real.shape, output.shape[-1])
        rows = lengths == length
        result[real & rows[:, None]] = output[rows].flatten(0, 1)
    assert result is not None
    return result


def pad_trials(bench: Bench, padding: Padded) -> list[Trial]:
    """Change the pads on the side where the real tokens could read them."""
    batch, seq_len = bench.x.shape[:2]
    real = padding_mask(
        [max(1, seq_len // 2)] * batch, seq_len, "left" if bench.causal else "right"
    )
    call = padded_call(bench, padding, real)
    return [bench.trial(call, ~real, real, turn) for turn in range(2)]


def probe_padding(
    bench: Bench, padding: Padded, found: set[str], whole_pattern: bool = False
) -> Iterator[Finding | None]:
    """`found` holds the kinds of fault that the model shows in this mode without any padding.

    A mask that is the `whole_pattern` of queries and keys does not say where the positions start.
    """
    first = bench.subject.mode == MODES[0] and not bench.subject.stand_ins
    masks = layouts(bench, uneven=first and "batch_leak" not in found)
    calls = [(side, real, padded_call(bench, padding, real)) for side, real in masks]
    if "non_finite" not in found:
        broken = (probe_padded(bench, padding, call, real) for _, real, call in calls)
        yield next(filter(None, broken), None)
    leak = probe_contents(bench, calls)
    if leak is None and not bench.subject.mode.training and "nondeterministic" not in found:
        leak = probe_amount(bench, calls, left=bench.causal and not whole_pattern)
    yield leak
    # The padding mask may replace the causal one.
    if bench.causal and "future_leak" not in found and bench.inner is None and not bench.brief:
        _, real, call = calls[len(calls) // 2]
        past = bench.cells(times=slice(max(1, int(real[0].sum()) // 2)))
        judge = Judge(bench.subject)
        if witness := future.search(bench, judge, [bench.trial(call, real & ~past, past)]):
            cause = tr(
                "It shows only when a padding mask is passed. Check that the padding mask is "
                "merged with the causal mask, and does not replace it.",
                "只在传入填充掩码时出现。请检查填充掩码是否与因果掩码合并，而不是取代了它。",
            )
            yield future.describe(bench, judge, witness, cause)


def probe_contents(bench: Bench, calls: list[tuple[str, Tensor, Call]]) -> Finding | None:
    judge = Judge(bench.subject)
    for side, real, call in calls:
        if witness := first_witness(judge, [bench.trial(call, ~real, real)]):
            source, (row, target), size = witness.source[1], witness.target, witness.size
            return bench.finding(
                "padding_leak",
                locate(judge, witness.trial, real),
                source=witness.source,
                target=witness.target,
                size=size,
                what=tr(
                    f"With {side} padding, changing the pad at position {source} changed the real "
                    f"token at position {target} by {size:.2g} (row {row}).",
                    f"在{chinese(side)}侧填充时，改动位置 {source} 的填充，位置 {target} 上真实 "
                    f"token 的输出变了 {size:.2g}（第 {row} 行）。",
                ),
                cause=fill_cause(judge, witness.trial)
                or tr(
                    "The pads are read. Merge the padding mask into every attention mask, and "
                    "keep the pads out of anything else that mixes positions.",
                    "填充位置被读到了。请把填充掩码并入每一处注意力的掩码，"
                    "其他混合位置的运算也要排除填充。",
                ),
            )
    return None


def probe_amount(bench: Bench, calls: list[tuple[str, Tensor, Call]], left: bool) -> Finding | None:
    judge = Judge(bench.subject, exact=False)
    for side, real, call in reversed(calls):  # the right side first: it shifts no position
        if side == "left" and not left:  # encoders are padded on the right
            continue
        trial = Trial(Call(partial(without_padding, bench, real), bench.x), call, real)
        try:
            if not judge.convicts(trial):
                continue
        except CannotProbe:  # the padded call has worked, so the model takes no shorter input
            return None
        moved = judge.measure(trial)
        (row, position), size = peak(moved), float(moved.max())
        length, cells = int(real[row].sum()), bench.cells(row)
        alone = trace(judge, Call(bench.forward, bench.x[:, :length]))
        differ = differ_at(cells[:, :length], cells & real, judge.rounding)
        module = first_parting(alone, trace(judge, call), differ)
        return bench.finding(
            "padding_leak",
            bench.subject.blame(module),
            target=(row, position),
            size=size,
            what=tr(
                f"With {side} padding, the real token at position {position} (row {row}) differs "
                f"by {size:.2g} from the same token in the row without padding.",
                f"在{chinese(side)}侧填充后，位置 {position} 上真实 token 的输出（第 {row} 行）"
                f"与不加填充时相差 {size:.2g}。",
            ),
            cause=tr(*AMOUNT_CAUSES[side]),
        )
    return None


def chinese(side: str) -> str:
    return "左" if side == "left" else "右"
