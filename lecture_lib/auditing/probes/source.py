"""padding_leak in an encoder-decoder: the source's padding may not move the target."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lecture_lib.auditing.calling.encoder_decoders import Sourced, call_both, source_mask_ways
from lecture_lib.auditing.calling.inputs import Inputs
from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes.finite import probe_finite
from lecture_lib.auditing.probes.shared import Bench, first_witness, peak
from lecture_lib.language import tr
from lecture_lib.nn.attention import padding_mask
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe, gaps, per_position
from lecture_lib.probing.tracing import locate


def with_padding(bench: Bench, sourced: Sourced, real: Tensor, source: Tensor) -> Any:
    return sourced(source, bench.x.to(source.device, copy=True), real.to(source.device, copy=True))


def without_padding(bench: Bench, lengths: list[int], source: Tensor) -> Tensor:
    target = bench.x.to(source.device)
    outputs = {
        length: per_position(
            call_both(bench.subject.model, source[:, :length].clone(), target.clone()), target
        )
        for length in set(lengths)
    }
    return torch.stack([outputs[length][row] for row, length in enumerate(lengths)])


def find_source_mask(bench: Bench) -> Sourced | None:
    """Of the ways to pass it, the one for which "all are real" changes nothing."""
    run, (batch, seq_len) = bench.subject.run, bench.x.shape[:2]
    ways = source_mask_ways(bench.subject.model)
    if len(ways) == 1:
        return ways[0]
    for way in ways:
        with suppress(CannotProbe):
            plain = run(partial(without_padding, bench, [seq_len] * batch), bench.x)
            given = run(partial(with_padding, bench, way, bench.cells()), bench.x)
            if not gaps(plain, given, 1e-4).any():
                return way
    return None


def probe_source(bench: Bench, sourced: Sourced, found: set[str]) -> Iterator[Finding | None]:
    """The example is both the source, which changes, and the target, which does not."""
    batch, seq_len = bench.x.shape[:2]
    half = max(1, seq_len // 2)
    lengths = [
        half if "batch_leak" in found else (half, seq_len - 1, 1)[i % 3] for i in range(batch)
    ]
    # The source may have a smaller vocabulary than the target, so stay within the example's.
    bench = replace(bench, inputs=Inputs(bench.inputs.example))
    source = bench.inputs.grown(batch, seq_len)
    masks = [padding_mask(lengths, seq_len, side) for side in ("right", "left")]
    calls = [(real, Call(partial(with_padding, bench, sourced, real), source)) for real in masks]
    if "non_finite" not in found:
        yield next(filter(None, (probe_finite(bench, call) for _, call in calls)), None)
    leak = probe_contents(bench, calls)
    if leak is None and not bench.subject.mode.training and "nondeterministic" not in found:
        leak = probe_amount(bench, lengths, calls[0][1])
    yield leak


def probe_contents(bench: Bench, calls: list[tuple[Tensor, Call]]) -> Finding | None:
    judge = Judge(bench.subject)
    for real, call in calls:
        if witness := first_witness(judge, [bench.trial(call, ~real, bench.cells())]):
            pad, (row, position), size = witness.source[1], witness.target, witness.size
            return bench.finding(
                "padding_leak",
                locate(judge, witness.trial, real),
                source=witness.source,
                target=witness.target,
                size=size,
                what=tr(
                    f"Changing the pad at position {pad} of the source changed the target at "
                    f"position {position} by {size:.2g} (row {row}).",
                    f"改动源序列位置 {pad} 的填充，目标序列位置 {position} 的输出变了 {size:.2g}"
                    f"（第 {row} 行）。",
                ),
                cause=tr(
                    "The source's pads are read. Its mask is needed twice: in the encoder's "
                    "self-attention, and in every cross-attention.",
                    "源序列的填充被读到了。它的掩码有两处要用：编码器的自注意力，"
                    "以及每一层交叉注意力。",
                ),
            )
    return None


def probe_amount(bench: Bench, lengths: list[int], padded: Call) -> Finding | None:
    judge = Judge(bench.subject, exact=False)
    trial = Trial(Call(partial(without_padding, bench, lengths), padded.x), padded, bench.cells())
    if not judge.convicts(trial):
        return None
    moved = judge.measure(trial)
    (row, position), size = peak(moved), float(moved.max())
    return bench.finding(
        "padding_leak",
        None,
        target=(row, position),
        size=size,
        what=tr(
            f"With the source padded on the right, the target at position {position} (row {row}) "
            f"differs by {size:.2g} from that for the source alone.",
            f"源序列在右侧填充后，目标序列位置 {position} 的输出（第 {row} 行）与不加填充时"
            f"相差 {size:.2g}。",
        ),
        cause=tr(
            "The content of the padding has no effect, but its length does. A pad that is set to 0 "
            "and not hidden still counts in a softmax or a mean.",
            "填充的内容不影响结果，填充的长度却有影响。只把填充置 0 而不挡住，它仍会在 softmax "
            "或均值里占一份。",
        ),
    )
