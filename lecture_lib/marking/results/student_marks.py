"""One student's marks, put together from all the files that they handed in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lecture_lib.grading.result import NOT_ATTEMPTED, PASSED, Result
from lecture_lib.marking.intake.attempts import Attempt, is_before, most_likely_last
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.other_uploads import came_later, documents, unused
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.results import statuses
from lecture_lib.marking.results.explanations import (
    about_later_files,
    explain,
    rivals_note,
    without_a_notebook,
)
from lecture_lib.marking.text import Note, digest


@dataclass
class Paper:
    """One file, marked."""

    file: str
    notebook: str | None  # None if it is not known to be one of the course's
    language: str | None = None
    readable: bool = True
    results: dict[str, Result] = field(default_factory=dict)
    prose: dict[str, str] = field(default_factory=dict)
    stops: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    is_lesson: bool = False
    packages: dict[str, list[str]] = field(default_factory=dict)  # that each answer lacked
    shown_passed: list[str] = field(default_factory=list)  # in its saved outputs
    likenesses: list[Note] = field(default_factory=list)
    choices: dict[str, str] = field(default_factory=dict)  # the option chosen, by exercise
    doubts: dict[str, list[str]] = field(default_factory=dict)  # a status, and what was found
    misplaced_prose: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)  # the hashes of the other files that it needs
    marked_in: str = ""  # the language of its messages
    machine_failure: Note | None = None  # then it is never stored
    is_carried: bool = False  # from an earlier release, with no copy of the file
    is_stale: bool = False  # and the checks have changed since
    undecided: list[str] = field(default_factory=list)  # what that release left empty

    @property
    def is_blank(self) -> bool:
        is_untouched = all(result.status == NOT_ATTEMPTED for result in self.results.values())
        return bool(self.results) and is_untouched and not (self.prose or self.doubts)


@dataclass
class Marks:
    student: str
    status: str
    results: dict[str, Result]
    undecided: set[str]  # the exercises that need a person: neither 0 nor 1
    notes: list[Note]
    counted: dict[Attempt, Paper]
    prose: dict[str, str]
    unseen: set[str]  # the notebooks that may have been meant, and could not be marked
    disputed: set[str]  # failed here, though the saved output says passed
    blank: set[str]  # the notebooks that were handed in untouched
    unsure: set[str]  # those whose marks may not be the latest attempt's, by today's checks
    documents: list[File]  # that came with the notebooks, and may hold the prose
    versions: dict[str, str]  # of what a manual score would belong to; see `versions_of`

    @property
    def papers(self) -> list[Paper]:
        return list(self.counted.values())

    def points(self, exercise_id: str) -> int | None:
        if exercise_id in self.undecided:
            return None
        return int(exercise_id in self.results and self.results[exercise_id].status == PASSED)


def versions_of(
    submission: Submission, counted: Mapping[Attempt, Paper], prose: Mapping[str, str]
) -> dict[str, str]:
    """A hash of each prose answer, of each notebook's attempt, and under "total" of all of it."""
    hashes: dict[str, set[str]] = defaultdict(set)  # 054872e kept only the names of such files
    for file in submission.uploads:
        if not file.is_work:
            hashes[file.key] |= {file.hash} - {""}
    others = sorted((key, max(1, len(found))) for key, found in hashes.items())
    attempts = defaultdict(list)
    for attempt, paper in counted.items():
        for name in filter(None, ["total", paper.notebook]):
            attempts[name].append(attempt.file.hash if attempt.file.is_work else "")
    found = {name: digest(sorted(attempts[name]), others) for name in {"total", *attempts}}
    found |= {name: digest(text.split()) for name, text in prose.items()}
    return {name: version[:8] for name, version in found.items()}


def combine(
    submission: Submission, counted: dict[Attempt, Paper], ids: Mapping[str, Sequence[str]]
) -> Marks:
    """`ids` lists the exercises of each notebook. Where two files disagree, neither is chosen."""
    papers = list(counted.values())
    notes = list(submission.doubts)
    for paper in papers:  # after a failure of the machine, the notes would blame the student's code
        notes += [] if paper.machine_failure else [note.about(paper.file) for note in paper.notes]
    found = {
        statuses.OK,
        *(stop for p in papers for stop in p.stops if stop in statuses.IN_CHINESE),
    }
    marked = {a: paper for a, paper in counted.items() if paper.readable and paper.notebook}
    lost = {a: paper.notebook for a, paper in counted.items() if not paper.readable}
    results: dict[str, Result] = {}
    undecided = {name for paper in papers for name in paper.undecided}
    unseen, blank, unsure = set(), set(), set()
    for notebook, exercises in ids.items():
        own = {attempt: paper for attempt, paper in marked.items() if paper.notebook == notebook}
        last = most_likely_last(list(own)) if own else None
        rivals = list((own or marked).values())
        same, disputed = agreed(rivals, exercises, bool(own), own[last] if last else None)
        results |= same
        undecided |= set(disputed)
        if disputed or len(own) > 1:
            found.add(statuses.AMBIGUOUS if disputed else statuses.DUPLICATE)
            notes.append(rivals_note(notebook, [paper.file for paper in rivals], disputed))
        meant = [attempt for attempt in lost if lost[attempt] in (notebook, None)]
        if not own and (not papers or meant or (lost and not marked)):
            undecided |= set(exercises) - same.keys()
            unseen.add(notebook)
        is_outdone = any(is_before(one, other) for one in own for other in meant)
        is_unfinished = own and any(counted[attempt].machine_failure for attempt in meant)
        if is_outdone or is_unfinished or any(paper.is_stale for paper in own.values()):
            unsure.add(notebook)
        if own and all(paper.is_blank for paper in own.values()):
            blank.add(notebook)
    doubts = doubts_about(papers, {name for name, result in results.items() if not result})
    for name, (status, _) in doubts.items():
        undecided |= {name} if status != statuses.SHOWN_PASSED else set()
        if status == statuses.MACHINE:
            del results[name]
    used = {name for paper in papers for name in paper.uses} | {a.file.hash for a in counted}
    others = unused(submission.uploads, used - {""})
    if later := came_later([file for file in others if not file.carried], marked):
        unsure |= {paper.notebook for paper in marked.values() if paper.notebook}
        found.add(statuses.NOT_A_NOTEBOOK)
        notes.append(about_later_files(later))
    failures = [paper.machine_failure for paper in papers if paper.machine_failure]
    conditions = {
        statuses.UNMATCHED: submission.doubts,
        statuses.MACHINE: failures,
        statuses.UNREADABLE: any(not paper.readable and not paper.is_lesson for paper in papers),
        statuses.LESSON: any(paper.is_lesson for paper in papers) and (unseen or unsure),
        statuses.ABSENT: not (submission.uploads or submission.aliases),
        statuses.MISSING: not papers,
        statuses.NO_ANSWERS: not marked,
        statuses.STALE: any(paper.is_stale for paper in papers),
        statuses.BLANK: marked and all(paper.is_blank for paper in marked.values()),
    }
    found |= {s for s in conditions if conditions[s]} | {status for status, _ in doubts.values()}
    status = min(found, key=statuses.GRAVEST_FIRST.index)
    notes += [*dict.fromkeys(failures), *explain(found, doubts)]
    notes += without_a_notebook(submission.uploads) if not papers else []
    if status == statuses.NEEDS_PACKAGE:
        packages = {name for s, names in doubts.values() if s == status for name in names.split()}
        status += f": {', '.join(sorted(packages))}"
    answers = defaultdict(list)
    for name, answer in (item for paper in marked.values() for item in paper.prose.items()):
        answers[name].append(answer)
    prose = {name: "\n\n— — —\n\n".join(dict.fromkeys(answers[name])) for name in answers}
    shown = {name for name, (s, _) in doubts.items() if s == statuses.SHOWN_PASSED}
    versions = versions_of(submission, counted, prose)
    return Marks(
        submission.student, status, results, undecided, notes, counted, prose,
        unseen, shown, blank, unsure, documents(others), versions,
    )  # fmt: skip


def doubts_about(papers: Sequence[Paper], failed: set[str]) -> dict[str, list[str]]:
    """For each answer whose 0 is not certain, the gravest reason and what was found."""
    doubts: dict[str, list[str]] = {}
    for paper in papers:
        doubts |= {name: [statuses.SHOWN_PASSED, ""] for name in paper.shown_passed} | paper.doubts
        doubts |= {n: [statuses.NEEDS_PACKAGE, " ".join(p)] for n, p in paper.packages.items()}
    for paper in papers:
        doubts |= {name: [statuses.MACHINE, ""] for name in paper.results if paper.machine_failure}
    return {name: doubt for name, doubt in doubts.items() if name in failed}


def agreed(
    papers: Sequence[Paper], exercises: Sequence[str], keep_blanks: bool, last: Paper | None
) -> tuple[dict[str, Result], list[str]]:
    """The results on which the papers agree, and the exercises on which they don't.

    A pass in the paper that was clearly saved `last` counts, whatever the others say.
    """
    results, disputed = {}, []
    for exercise in exercises:
        by_status: dict[str, list[Result]] = defaultdict(list)
        for paper in papers:
            if exercise in paper.results:
                by_status[paper.results[exercise].status].append(paper.results[exercise])
        blanks = by_status.pop(NOT_ATTEMPTED, [])
        if last and last.results.get(exercise):
            results[exercise] = last.results[exercise]
        elif len(by_status) > 1:
            disputed.append(exercise)
        elif by_status:
            results[exercise] = by_status.popitem()[1][0]
        elif blanks and keep_blanks:
            results[exercise] = blanks[0]
    return results, disputed
