"""batch_leak: change some rows of the batch, and watch the others."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor, nn

from lecture_lib.auditing.findings import Finding, Influence
from lecture_lib.auditing.probes.shared import (
    Bench,
    Witness,
    batch_norm,
    class_name,
    first_witness,
    peak,
    shows_in_opposite_mode,
)
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe, per_position
from lecture_lib.probing.tracing import differ_at, first_parting, locate, trace

MAP_SIZE = 8


def row_trials(bench: Bench, judge: Judge) -> Iterator[Trial]:
    """Split the rows by each bit of their number: some split then parts any two of them."""
    batch, seq_len = bench.x.shape[:2]
    n_bits = (batch - 1).bit_length()
    for turn in range(bench.affordable(0.02, 1, 32) // (2 * n_bits + 1) or 1):
        base = Call(bench.forward, bench.inputs.base(turn, bench.x))
        for bit in range(n_bits):
            rows = (torch.arange(batch) // 2**bit % 2 == 1)[:, None].expand(batch, seq_len)
            yield bench.trial(base, rows, ~rows, turn)
            yield bench.trial(base, ~rows, rows, turn)
        if judge.sampling:
            return


def row_map(bench: Bench, judge: Judge, witness: Witness) -> Influence:
    pair = {witness.source[0], witness.target[0]}
    rows = sorted(sorted(range(len(bench.x)), key=lambda row: row not in pair)[:MAP_SIZE])
    columns = []
    for row in rows:
        trial = bench.trial(witness.trial.before, bench.cells(row), bench.cells())
        if row == witness.source[0]:
            trial = replace(trial, after=witness.trial.after)
        columns.append(judge.measure(replace(trial, seed=witness.trial.seed)).amax(dim=1)[rows])
    return Influence(torch.stack(columns, dim=1), rows, str(bench.subject.mode))


def probe_batch(bench: Bench, judge: Judge) -> Finding | None:
    witness = first_witness(judge, row_trials(bench, judge))
    if witness is None:
        return None
    (row, position), (other_row, other_position) = witness.source, witness.target
    module = locate(judge, witness.trial, ~bench.cells(row))
    return bench.finding(
        "batch_leak",
        module,
        source=witness.source,
        target=witness.target,
        size=witness.size,
        what=tr(
            f"Changing row {row} at position {position} changed the output of row {other_row} at "
            f"position {other_position} by {witness.size:.2g}.",
            f"改动第 {row} 行的位置 {position}，第 {other_row} 行位置 {other_position} 的输出"
            f"变了 {witness.size:.2g}。",
        ),
        cause=likely_cause(module),
        influence=row_map(bench, judge, witness),
        in_opposite_mode=shows_in_opposite_mode(bench.subject, witness),
    )


def probe_row_place(bench: Bench) -> Finding | None:
    """No row reads another, but the output may still depend on which row it is."""

    def one_row_down(x: Tensor) -> Tensor:
        return per_position(bench.forward(x.roll(1, 0)), x).roll(-1, 0)

    judge = Judge(bench.subject, exact=False)  # a kernel may round each row in its own way
    trial = Trial(Call(bench.forward, bench.x), Call(one_row_down, bench.x), bench.cells())
    if not judge.convicts(trial):
        return None
    try:
        bench.subject.run(bench.forward, torch.cat([bench.x, bench.x[:1]]))
    except CannotProbe:  # it holds something for each row on purpose, such as that row's source
        return None
    moved = judge.measure(trial)
    (row, position), size = peak(moved), float(moved.max())
    other = (row + 1) % len(bench.x)
    differ = differ_at(bench.cells(row), bench.cells(other), judge.rounding)
    module = first_parting(trace(judge, trial.before), trace(judge, trial.after), differ)
    return bench.finding(
        "batch_leak",
        bench.subject.blame(module),
        target=(row, position),
        size=size,
        what=tr(
            f"The same sequence gives a different output in row {other} than in row {row}: they "
            f"differ by {size:.2g} at position {position}.",
            f"同一条序列，放在第 {other} 行和放在第 {row} 行，输出不一样："
            f"位置 {position} 相差 {size:.2g}。",
        ),
        cause=tr(
            "Something is indexed by the row. A positional encoding that was written for "
            "(seq_len, batch), as in pe[:len(x)], does that: count along dimension 1.",
            "某个量是按行号索引的。按 (seq_len, batch) 编写的位置编码就会这样，比如 pe[:len(x)]："
            "应当沿第 1 维数位置。",
        ),
    )


def likely_cause(module: nn.Module | None) -> str:
    if "BatchNorm" in class_name(module):
        return batch_norm()
    # torch's own layers may run their parts on a fast path, where no hook sees them.
    from_torch = type(module).__module__.startswith("torch.nn.modules.transformer")
    parts = module.modules() if module is not None and from_torch else [module]
    if any(getattr(part, "batch_first", True) is False for part in parts):
        return tr(
            "This layer has batch_first=False, torch's default, so it treats the batch axis as "
            "the sequence axis. Build it with batch_first=True.",
            "这一层的 batch_first 是 torch 的默认值 False，于是把批次维当成了序列维。"
            "请在构造时传入 batch_first=True。",
        )
    return tr(
        "Something here mixes rows. Check for batch and sequence axes in the wrong order, a "
        "reshape across rows, or a statistic over the whole batch.",
        "这里有运算混合了不同的行。请检查是否有批次维和序列维颠倒、变形跨越了行，"
        "或在整个批次上求统计量的情况。",
    )
