"""One student's marks, put together from all the files that they handed in."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lecture_lib.grading.result import NOT_ATTEMPTED, PASSED, Result
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.running import limits
from lecture_lib.marking.text import Note

OK, UNREADABLE, AMBIGUOUS, DUPLICATE = "ok", "unreadable", "ambiguous", "duplicate"
MISSING, NO_ANSWERS, ABSENT = "missing", "no_answers", "absent"
LESSON, NEEDS_PACKAGE = "lesson_handed_in", "missing_package"
UNMATCHED, SHOWN_PASSED = "unmatched", "saved_as_passed"
STOPS = [limits.CRASHED, limits.TIMEOUT, limits.OUT_OF_MEMORY, limits.TOO_MUCH_OUTPUT]
GRAVEST_FIRST = [UNMATCHED, UNREADABLE, AMBIGUOUS, ABSENT, MISSING, LESSON, NO_ANSWERS]
GRAVEST_FIRST += [NEEDS_PACKAGE, *STOPS, SHOWN_PASSED, DUPLICATE, OK]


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
    key: str = ""  # changes with anything that could change the results


@dataclass
class Marks:
    student: str
    status: str
    results: dict[str, Result]
    undecided: set[str]  # the exercises that need a person: neither 0 nor 1
    notes: list[Note]
    papers: list[Paper]
    prose: dict[str, str]
    unseen: set[str]  # the notebooks that may have been meant, and could not be marked
    disputed: set[str]  # failed here, though the saved output says passed

    def points(self, exercise_id: str) -> int | None:
        if exercise_id in self.undecided:
            return None
        return int(exercise_id in self.results and self.results[exercise_id].status == PASSED)


def latest(papers: Sequence[Paper], runs: Sequence[int]) -> list[Paper]:
    """A notebook that came with a later run replaces the earlier ones of its kind."""
    newest: dict[str | None, int] = defaultdict(int)
    for paper, run in zip(papers, runs, strict=True):
        if paper.readable:
            newest[paper.notebook] = max(newest[paper.notebook], run)
    newest[None] = max(runs, default=0)
    return [paper for paper, run in zip(papers, runs, strict=True) if run >= newest[paper.notebook]]


def combine(submission: Submission, papers: list[Paper], ids: Mapping[str, Sequence[str]]) -> Marks:
    """`ids` lists the exercises of each notebook. Where two files disagree, neither is chosen."""
    notes = submission.doubts + [note.about(paper.file) for paper in papers for note in paper.notes]
    statuses = {OK, *(stop for paper in papers for stop in paper.stops)}
    marked = [paper for paper in papers if paper.readable and paper.notebook]
    lost = {paper.notebook for paper in papers if not paper.readable}
    results: dict[str, Result] = {}
    undecided: set[str] = set()
    unseen = set()
    for notebook, exercises in ids.items():
        own = [paper for paper in marked if paper.notebook == notebook]
        found, disputed = agreed(own or marked, exercises, keep_blanks=bool(own))
        results |= found
        undecided |= set(disputed)
        if disputed or len(own) > 1:
            statuses.add(AMBIGUOUS if disputed else DUPLICATE)
            notes.append(rivals_note(notebook, own or marked, disputed))
        if not own and (not papers or lost & {notebook, None} or (lost and not marked)):
            undecided |= set(exercises) - found.keys()
            unseen.add(notebook)
    failed = {name for name, result in results.items() if not result}
    lacking = {name: found for p in marked for name, found in p.packages.items() if name in failed}
    shown = {
        name for paper in marked for name in paper.shown_passed if name in failed - set(lacking)
    }
    packages = ", ".join(sorted({package for found in lacking.values() for package in found}))
    has_come = submission.uploads or submission.aliases
    conditions = {
        UNMATCHED: submission.doubts,
        UNREADABLE: any(not paper.readable and not paper.is_lesson for paper in papers),
        LESSON: any(paper.is_lesson for paper in papers) and unseen,
        ABSENT: not has_come,
        MISSING: not papers,
        NO_ANSWERS: not marked,
        NEEDS_PACKAGE: packages,
        SHOWN_PASSED: shown,
    }
    status = min(statuses | {s for s in conditions if conditions[s]}, key=GRAVEST_FIRST.index)
    notes += further_notes(submission, bool(papers), packages, ", ".join(sorted(shown)))
    answers = defaultdict(list)
    for name, answer in (item for paper in marked for item in paper.prose.items()):
        answers[name].append(answer)
    prose = {name: "\n\n— — —\n\n".join(dict.fromkeys(answers[name])) for name in answers}
    status += f": {packages}" if status == NEEDS_PACKAGE else ""
    undecided |= set(lacking)
    return Marks(
        submission.student, status, results, undecided, notes, papers, prose, unseen, shown
    )


def further_notes(
    submission: Submission, has_papers: bool, packages: str, shown: str
) -> Iterator[Note]:
    if not has_papers:
        came = ", ".join(file.name for file in submission.uploads[:10])
        yield Note("No notebook was handed in.", "没有提交任何 notebook。")
        if came:
            yield Note(
                f"What came: {came}. Only zips are unpacked.",
                f"收到的是：{came}。只有 zip 会被解压。",
            )
    if packages:
        yield Note(
            f"It imports {packages}, which the marker lacks. Once that is installed, or handed in "
            f"if it is the student's own file, another run marks it afresh.",
            f"其中导入了 {packages}，而批改的环境里没有。安装之后（如果是学生自己的文件，"
            f"则补交之后），再次运行就会重新批改。",
        )
    if shown:
        yield Note(
            f"The saved output says that {shown} passed, and the saved code does not pass. Was a "
            f"cell changed or deleted after it ran?",
            f"保存的输出显示 {shown} 已通过，保存的代码却通不过。"
            f"是不是运行之后又改动或删除了某个单元格？",
        )


def agreed(
    papers: Sequence[Paper], exercises: Sequence[str], keep_blanks: bool
) -> tuple[dict[str, Result], list[str]]:
    """The results on which the papers agree, and the exercises on which they don't."""
    results, disputed = {}, []
    for exercise in exercises:
        by_status: dict[str, list[Result]] = defaultdict(list)
        for paper in papers:
            if exercise in paper.results:
                by_status[paper.results[exercise].status].append(paper.results[exercise])
        blanks = by_status.pop(NOT_ATTEMPTED, [])
        if len(by_status) > 1:
            disputed.append(exercise)
        elif by_status:
            results[exercise] = by_status.popitem()[1][0]
        elif blanks and keep_blanks:
            results[exercise] = blanks[0]
    return results, disputed


def rivals_note(notebook: str, papers: Sequence[Paper], disputed: Sequence[str]) -> Note:
    files, exercises = ", ".join(paper.file for paper in papers), ", ".join(disputed)
    english = f"There are {len(papers)} candidate files for {notebook}: {files}."
    chinese = f"{notebook} 有 {len(papers)} 个候选文件：{files}。"
    if disputed:
        return Note(
            f"{english} They disagree on {exercises}, which stay unmarked until one file is left.",
            f"{chinese}它们在 {exercises} 上的结果不一致；只保留一个文件后，这些题才会计分。",
        )
    return Note(
        f"{english} All were checked, and their attempted answers earn the same marks.",
        f"{chinese}每个文件都已检查，已作答的题目得分一致。",
    )
