"""future_leak: change the input from a cut onwards, and watch the outputs before the cut."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch

from lecture_lib.auditing import causes
from lecture_lib.auditing.findings import Finding, Influence
from lecture_lib.auditing.judging import Call, Judge, Trial
from lecture_lib.auditing.probing import Bench, Witness, locate, mix, narrow, peak
from lecture_lib.auditing.subject import MODES
from lecture_lib.language import tr

MAP_SIZE = 32


def cut_trials(bench: Bench, cuts: list[int], turn: int) -> Iterator[Trial]:
    base = Call(bench.forward, bench.inputs.base(turn, bench.x))
    for cut in cuts:
        past = bench.cells(times=slice(cut))
        # Now and then the token at the cut changes alone, so that nothing later can drown it.
        yield bench.trial(base, bench.cells(times=cut) if turn % 3 == 2 else ~past, past, turn)


def search(bench: Bench, judge: Judge, trials: Iterable[Trial]) -> Witness | None:
    """All rows change at once, for speed. What travels between rows is not this probe's."""
    for trial in trials:
        if judge.convicts(trial):
            row = bench.cells(rows=peak(judge.measure(trial))[0])
            alone = replace(trial, after=mix(trial, row), watched=trial.watched & row)
            if judge.convicts(alone):
                return narrow(judge, alone)
    return None


def probe_future(bench: Bench, judge: Judge, cuts: list[int]) -> Finding | None:
    mode = bench.subject.mode
    # The cheapest mode gets the most rounds, to find leaks that only some tokens set off.
    n_calls = bench.affordable(0.15, 0, 200) if mode == MODES[0] else bench.affordable(0.04, 0, 64)
    n_rounds = max(1, min(24, n_calls // (len(cuts) + 1)))
    for turn in range(n_rounds):
        if witness := search(bench, judge, cut_trials(bench, cuts, turn)):
            return describe(bench, judge, witness)
        if judge.sampling:  # each of its trials takes many calls
            return None
    # Beside a large activation, a faint leak is rounded away. In float64 it is not.
    if mode.training == mode.gradients and bench.affordable(0.04, 0, 200) >= len(cuts):
        trials = list(cut_trials(bench, cuts, 1))
        if not judge.rounding_settled and judge.use_float64(trials[0]):
            witness = search(bench, judge, trials)
    return describe(bench, judge, witness) if witness else None


def influence_map(bench: Bench, judge: Judge, witness: Witness | None = None) -> Influence:
    """Change one position at a time, in one row. A long input shows a window of its positions."""
    time = bench.x.shape[1]
    base, row, seed = Call(bench.forward, bench.x), 0, 0
    places = list(range(min(time, MAP_SIZE)))
    if witness is not None:
        base, row, seed = witness.trial.before, witness.source[0], witness.trial.seed
        ends = (witness.target[1], witness.source[1])
        nearest = sorted(range(time), key=lambda t: min(abs(t - end) for end in ends))
        places = sorted(nearest[:MAP_SIZE])
    columns = []
    for place in places:
        trial = bench.trial(base, bench.cells(row, place), bench.cells(row))
        if witness is not None and place == witness.source[1]:
            trial = replace(trial, after=witness.trial.after)
        columns.append(judge.measure(replace(trial, seed=seed))[row, places])
    return Influence(torch.stack(columns, dim=1), places, str(bench.subject.mode))


def describe(bench: Bench, judge: Judge, witness: Witness, cause: str = "") -> Finding:
    (row, source), target, size = witness.source, witness.target[1], witness.size
    module = locate(judge, witness.trial, bench.cells(row, slice(source)))
    influence = influence_map(bench, judge, witness)
    return bench.finding(
        "future_leak",
        module,
        source=witness.source,
        target=witness.target,
        size=size,
        what=tr(
            f"Changing position {source} moved the output at position {target} by {size:.2g} "
            f"(row {row}).",
            f"改动位置 {source}，位置 {target} 的输出变了 {size:.2g}（第 {row} 行）。",
        ),
        cause=cause or causes.of_future_leak(module, influence),
        influence=influence,
    )
