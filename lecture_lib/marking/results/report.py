"""The instructor's pages: the class report, and the prose answers question by question."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, PASSED
from lecture_lib.language import tr
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.catalogue import Catalogue
from lecture_lib.marking.intake.blank_notebooks import lesson_title, model_answer, options
from lecture_lib.marking.results.lateness import Lateness
from lecture_lib.marking.results.pages import render
from lecture_lib.marking.results.scores import Score
from lecture_lib.marking.results.signs_of_copying import fingerprint
from lecture_lib.marking.results.statuses import ABSENT, OK, label
from lecture_lib.marking.results.student_marks import Marks
from lecture_lib.marking.sheets import number
from lecture_lib.marking.text import Note

MOST_MISTAKES = 25
MOST_BARS = 10


class Written(NamedTuple):
    student: str
    answer: str
    points: float | None
    is_misplaced: bool


class Tally:
    """Counts, names and prose only, so that a large class takes little more memory."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.students: dict[str, str] = {}  # their statuses
        self.totals: list[float] = []
        self.waiting: dict[str, list[str]] = {}
        self.late: dict[str, tuple[Lateness, float]] = {}  # with the penalty
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by exercise and status
        self.mistakes: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.choices: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.blanks: dict[str, list[str]] = defaultdict(list)
        self.struggling: list[tuple[float, str, int, int, int, list[str]]] = []
        self.flagged: dict[str, list[Note]] = {}
        self.likenesses: dict[str, list[Note]] = {}
        self.prose: dict[str, list[Written]] = defaultdict(list)

    def add(self, marks: Marks, score: Score, waiting: list[str], remarks: list[Note]) -> None:
        student = marks.student
        self.students[student] = marks.status
        self.totals += [] if score.total is None else [score.total]
        if waiting:
            self.waiting[student] = waiting
        if score.lateness.is_late:
            self.late[student] = score.lateness, score.penalty
        if marks.status != OK or score.notes or remarks:
            self.flagged[student] = marks.notes + score.notes + remarks
        if notes := [note for paper in marks.papers for note in paper.likenesses]:
            self.likenesses[student] = notes
        self.add_exercises(marks, score)
        misplaced = {name for paper in marks.papers for name in paper.misplaced_prose}
        for name, answer in marks.prose.items():
            given = score.points.get(name) if name in score.by_hand else None
            self.prose[name].append(Written(student, answer, given, name in misplaced))

    def add_exercises(self, marks: Marks, score: Score) -> None:
        student = marks.student
        results = {n: r for n, r in marks.results.items() if score.points.get(n) is not None}
        self.outcomes.update((name, result.status) for name, result in results.items())
        made = [(name, result.mistake) for name, result in results.items() if result.mistake]
        for pair in made:
            self.mistakes[pair].append(student)
        blanks = [name for name, result in results.items() if result.status == NOT_ATTEMPTED]
        for name in blanks:
            self.blanks[name].append(student)
        chosen = {name: option for paper in marks.papers for name, option in paper.choices.items()}
        for name in chosen.keys() & results.keys():
            if results[name].status == FAILED:
                self.choices[name][chosen[name]].append(student)
        passed, n = sum(map(bool, results.values())), len(results)
        if 2 * passed < n:
            mistakes = list(dict.fromkeys(mistake for _, mistake in made))
            self.struggling.append((passed / n, student, passed, n, len(blanks), mistakes))

    def twins(self) -> list[tuple[str, list[str]]]:
        groups = defaultdict(list)
        for name, answers in self.prose.items():
            for written in sorted(answers):
                groups[name, fingerprint(written.answer)].append(written.student)
        return [(name, group) for (name, same), group in groups.items() if same and group[1:]]


def how_late(lateness: Lateness, penalty: float) -> str:
    days = lateness.days
    said = [
        tr(f"{days} day{'s' * (days != 1)} late", f"迟交 {days} 天") if days else tr("late", "迟交")
    ]
    if lateness.time:
        clock = tr(" by the file's time", "（以文件的时间为准）") if lateness.is_from_file else ""
        said.append(f"{lateness.time:%Y-%m-%d %H:%M %Z}{clock}")
    if penalty:
        said.append(tr(f"{number(penalty)} taken off", f"扣 {number(penalty)} 分"))
    return tr(", ", "，").join(said)


def spread(totals: Sequence[float], maximum: float) -> list[tuple[float, float, int]]:
    """From, up to, and how many. The last bar includes its end."""
    n = max(1, min(MOST_BARS, round(maximum)))
    bars = Counter(min(n - 1, int(round(total / maximum * n, 6))) for total in totals if maximum)
    return [(maximum * i / n, maximum * (i + 1) / n, bars[i]) for i in range(n)]


def class_report(tally: Tally, links: Mapping[str, str], course: Catalogue) -> bytes:
    """`links` holds the path from the report to each student's feedback page."""
    lessons = defaultdict(list)
    for exercise in course.exercises.values():
        counts = [tally.outcomes[exercise.id, status] for status in (PASSED, FAILED, NOT_ATTEMPTED)]
        if any(counts):
            lessons[exercise.notebook].append((counts[0] / sum(counts), exercise, counts))
    ranked = sorted(tally.mistakes.items(), key=lambda item: (-len(item[1]), item[0]))
    totals = sorted(tally.totals)
    is_set = tally.assignment.title is not None
    return render(
        "report.html",
        title=" · ".join(filter(None, [tally.assignment.title, tr("Class report", "班级报告")])),
        tally=tally,
        links=links,
        absent=[student for student, status in tally.students.items() if status == ABSENT],
        totals=totals,
        median=statistics.median(totals or [0.0]),
        bars=spread(totals, tally.assignment.maximum if is_set else max(totals, default=0)),
        lessons=[
            (lesson_title(n), sorted(rows, key=lambda r: r[0])) for n, rows in lessons.items()
        ],
        mistakes=ranked[:MOST_MISTAKES],
        course=course,
        twins=sorted(tally.twins()),
        label=label,
        how_late=how_late,
        options=options,
    )


def prose_page(tally: Tally, manual: str, course: Catalogue) -> bytes:
    return render(
        "prose.html",
        title=tr("Prose answers", "文字作答"),
        tally=tally,
        manual=manual,
        worth=tally.assignment.points,
        guides=tally.assignment.guides,
        questions=[
            question for question in course.questions.values() if question.id in tally.prose
        ],
        model_answer=model_answer,
    )
