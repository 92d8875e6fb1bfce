"""Looking for small changes that show what is wrong with an answer.

One change may make the answer pass. With two mistakes it takes two. Trying every pair would take
minutes, so only the changes that make the most `progress` get a second one.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.edits import KINDS, Candidate, symbol
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence, Outcome, Trial
from lecture_lib.grading.diagnosis.known import combination
from lecture_lib.grading.diagnosis.progress import Progress
from lecture_lib.grading.diagnosis.steps import Edit, Site, Step, TooManySteps, Watcher, both
from lecture_lib.grading.running import Line, call

MOST_STEPS = 13_000  # in the whole search. Counted, not timed, so that a verdict repeats
MOST_SECONDS = 1.5  # of processor time; only for an answer whose steps are very slow
COST_OF_A_RUN = 8  # steps
STEPS_FOR_A_LINE = 4000  # where the mistake is known, and only its line is looked for
# These often make an answer pass in a roundabout way, which is not how it went wrong.
ROUNDABOUT = {kinds.MISSING, kinds.EXTRA, kinds.NUMBER, kinds.ORDER, kinds.TRANSPOSE}
NOT_ARITHMETIC = {"shape", "dtype", "device", "dim", "ndim", "len", "item", "size"}

Steps = Mapping[Site, tuple[Step, Line]]


def watched(
    evidence: Evidence, trial: Trial, edits: Mapping[Site, Edit], most: int = MOST_STEPS,
    notes: bool = True,
) -> tuple[Outcome, Watcher]:  # fmt: skip
    """One run of the answer, with these edits."""
    watcher = Watcher(dict(zip(evidence.parameters, trial.arguments, strict=True)), edits, most)
    watcher.notes = notes

    def answer(*arguments: Any) -> Any:
        with watcher:
            return call(evidence.answer, dict(zip(evidence.parameters, arguments, strict=True)))

    try:
        return evidence.run(answer, trial.arguments), watcher
    except TooManySteps as error:
        return error, watcher
    finally:
        watcher.is_done = True


class Change(NamedTuple):
    """One kind of edit, made in one place or in several."""

    candidate: Candidate
    step: Step
    line: Line
    edits: Mapping[Site, Edit]

    def cause(self, **how: bool) -> Cause:
        what = {"what": self.candidate.what or symbol(self.step)}
        return Cause(self.candidate.mistake, what, self.line, **how)  # type: ignore[arg-type]


class Attempt(NamedTuple):
    change: Change
    outcome: Outcome
    values: list[Any]  # the result of each step

    @property
    def effect(self) -> object:
        """Equal for changes that end in the same way."""
        if isinstance(self.outcome, np.ndarray):
            return self.outcome.shape, self.outcome.round(4).tobytes()
        return str(self.outcome), len(self.values), self.change.line


def changes(steps: Steps) -> Iterator[Change]:
    """Each edit alone, then in every place where it applies, and in all of those but one."""
    for kind in KINDS:
        alike = defaultdict(list)
        for site, (step, line) in steps.items():
            for candidate in kind(step) if step.name not in NOT_ARITHMETIC else ():
                change = Change(candidate, step, line, {site: candidate.edit})
                alike[candidate.mistake, candidate.key].append(change)
                yield change
        for group in (group for group in alike.values() if len(group) > 1):
            nearly_all = combinations(group, len(group) - 1) if 2 < len(group) < 5 else ()
            for some in [group, *nearly_all]:
                edits = {site: edit for each in some for site, edit in each.edits.items()}
                yield some[0]._replace(edits=edits)


def cause_of_two(first: Change, second: Change) -> Cause:
    """Taking a step out here and putting it in there is one mistake, and not two."""
    causes = {
        each.candidate.mistake: each.cause(is_one_of_several=True) for each in (first, second)
    }
    if causes.keys() == {kinds.EXTRA, kinds.MISSING}:
        extra, missing = causes[kinds.EXTRA], causes[kinds.MISSING]
        if extra.details == missing.details:
            return Cause(kinds.MISPLACED, extra.details, extra.line)
    plain = [cause for mistake, cause in causes.items() if mistake not in ROUNDABOUT]
    return plain[0] if plain else first.cause(is_one_of_several=True)


class Search:
    def __init__(self, evidence: Evidence, budget: int) -> None:
        self.evidence, self.budget, self.spent = evidence, budget, 0
        self.deadline = time.process_time() + MOST_SECONDS
        self.most = MOST_STEPS  # in one run

    @property
    def is_over(self) -> bool:
        return self.spent > self.budget or time.process_time() > self.deadline

    def run(
        self, n: int, edits: Mapping[Site, Edit], notes: bool = False
    ) -> tuple[Outcome, Watcher]:
        outcome, watcher = watched(self.evidence, self.evidence.trials[n], edits, self.most, notes)
        self.spent += watcher.count + COST_OF_A_RUN
        return outcome, watcher

    def passes(self, edits: Mapping[Site, Edit]) -> bool:
        trials = enumerate(self.evidence.trials)
        return all(trial.accepts(self.run(n, edits)[0]) for n, trial in trials)

    def survey(self, edits: Mapping[Site, Edit]) -> tuple[int, Steps]:
        """The trial on which to try changes, and the steps of the answer with these edits."""
        trials = self.evidence.trials
        runs = [self.run(n, edits, notes=True) for n in range(len(trials))]
        self.most = 20 * max(watcher.count for _, watcher in runs) + 200
        misses = [n for n, (got, _) in enumerate(runs) if not trials[n].accepts(got)]
        misses = misses or [0]  # an answer that keeps state may be right this time
        # The largest input shows the most, unless a loop over it makes it much slower.
        fewest = min(runs[n][1].count for n in misses)
        quick = [n for n in misses if runs[n][1].count <= 2 * fewest + 5]
        probe = max(quick, key=lambda n: trials[n].right.size)
        seen = [watcher.seen for _, watcher in [*reversed(runs), runs[probe]]]
        return probe, {site: step for each in seen for site, step in each.items()}

    def attempts(self, made: Mapping[Site, Edit], probe: int, steps: Steps) -> Iterator[Attempt]:
        """Each change on top of those already made, for as long as the search may go on."""
        for change in changes(steps):
            if self.is_over:
                return
            outcome, watcher = self.run(probe, both(made, change.edits))
            yield Attempt(change, outcome, watcher.results)

    def repair(self, attempts: list[Attempt], probe: int, steps: Steps) -> Change | None:
        """The first change that makes the answer pass. The others are added to `attempts`."""
        for attempt in self.attempts({}, probe, steps):
            right = self.evidence.trials[probe].accepts(attempt.outcome)
            if right and self.passes(attempt.change.edits):
                return None if self.passes({}) else attempt.change
            attempts.append(attempt)
        return None

    def cause(self) -> Cause | None:
        probe, steps = self.survey({})
        failed: list[Attempt] = []
        if change := self.repair(failed, probe, steps):
            return change.cause(proven=len(change.edits) == 1)
        return self.two_changes(self.leads(probe, failed))

    def located(self, known: Cause) -> Cause:
        """A known mistake has the better words. A repair, if there is one, has the line."""
        change = self.repair([], *self.survey({}))
        if change is None or len(change.edits) > 1:
            return known
        repair = change.cause(proven=True)
        if repair.mistake.id != known.mistake.id and repair.mistake in ROUNDABOUT:
            return known
        if known.is_one_of_several:
            return repair
        return repair._replace(mistake=replace(repair.mistake, advice=known.mistake.advice))

    def two_changes(self, leads: list[Change]) -> Cause | None:
        for lead in leads:
            if self.is_over:
                break
            probe, steps = self.survey(lead.edits)
            for change, outcome, _ in self.attempts(lead.edits, probe, steps):
                right = self.evidence.trials[probe].accepts(outcome)
                if right and self.passes(both(lead.edits, change.edits)):
                    return cause_of_two(lead, change)
        return None

    def leads(self, probe: int, attempts: list[Attempt]) -> list[Change]:
        """The changes that bring the answer nearest to the right one, the best first."""
        progress = Progress(self.evidence.right, self.evidence.trials[probe])
        outcome, watcher = self.run(probe, {})
        before = progress.of(outcome, watcher.results)
        distinct = {attempt.effect: attempt for attempt in reversed(attempts)}.values()
        scored = [(progress.of(a.outcome, a.values), a.change) for a in reversed(distinct)]
        scored.sort(key=lambda pair: -pair[0])
        return [change for points, change in scored if points > before]


def repair(evidence: Evidence) -> Cause | None:
    known = combination(evidence, 1) or combination(evidence, 2)
    if known:
        return Search(evidence, STEPS_FOR_A_LINE).located(known)
    return Search(evidence, MOST_STEPS).cause()
