"""The instructor's pages: the class report, and the prose answers question by question."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from lecture_lib.grading.registry import all_exercises, all_questions
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, PASSED
from lecture_lib.language import tr
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.results.feedback import lesson_title
from lecture_lib.marking.results.pages import render
from lecture_lib.marking.results.scores import Score
from lecture_lib.marking.results.signs_of_copying import fingerprint
from lecture_lib.marking.results.student_marks import ABSENT, OK, Marks
from lecture_lib.marking.text import Note

MOST_MISTAKES = 25


class Tally:
    """Counts, names and prose only, so that a large class takes little more memory."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.students: dict[str, str] = {}  # their statuses
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by exercise and status
        self.mistakes: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.struggling: list[tuple[float, str, int, int, list[str]]] = []
        self.flagged: dict[str, list[Note]] = {}
        self.likenesses: dict[str, list[Note]] = {}
        self.prose: dict[str, list[tuple[str, str, float | None]]] = defaultdict(list)

    def add(self, marks: Marks, score: Score) -> None:
        student = marks.student
        self.students[student] = marks.status
        results = {n: r for n, r in marks.results.items() if score.points.get(n) is not None}
        self.outcomes.update((name, result.status) for name, result in results.items())
        made = [(name, result.mistake) for name, result in results.items() if result.mistake]
        for pair in made:
            self.mistakes[pair].append(student)
        passed = sum(map(bool, results.values()))
        if 2 * passed < len(results):
            mistakes = list(dict.fromkeys(mistake for _, mistake in made))
            self.struggling.append((passed / len(results), student, passed, len(results), mistakes))
        if marks.status != OK or score.notes:
            self.flagged[student] = marks.notes + score.notes
        if notes := [note for paper in marks.papers for note in paper.likenesses]:
            self.likenesses[student] = notes
        for name, answer in marks.prose.items():
            given = score.points.get(name) if name in score.by_hand else None
            self.prose[name].append((student, answer, given))

    def twins(self) -> list[tuple[str, list[str]]]:
        groups = defaultdict(list)
        for name, answers in self.prose.items():
            for student, answer, _ in answers:
                groups[name, fingerprint(answer)].append(student)
        return [(name, group) for (name, same), group in groups.items() if same and group[1:]]


def class_report(tally: Tally, links: Mapping[str, str]) -> bytes:
    """`links` holds the path from the report to each student's feedback page."""
    lessons = defaultdict(list)
    for exercise in all_exercises():
        counts = [tally.outcomes[exercise.id, status] for status in (PASSED, FAILED, NOT_ATTEMPTED)]
        if any(counts):
            lessons[exercise.notebook].append((counts[0] / sum(counts), exercise, counts))
    ranked = sorted(tally.mistakes.items(), key=lambda item: (-len(item[1]), item[0]))
    return render(
        "report.html",
        title=" · ".join(filter(None, [tally.assignment.title, tr("Class report", "班级报告")])),
        tally=tally,
        links=links,
        absent=[student for student, status in tally.students.items() if status == ABSENT],
        lessons=[
            (lesson_title(n), sorted(rows, key=lambda r: r[0])) for n, rows in lessons.items()
        ],
        mistakes=ranked[:MOST_MISTAKES],
        titles={exercise.id: exercise.title for exercise in all_exercises()},
        twins=sorted(tally.twins()),
    )


def prose_page(tally: Tally, manual: str) -> bytes:
    return render(
        "prose.html",
        title=tr("Prose answers", "文字作答"),
        tally=tally,
        manual=manual,
        worth=tally.assignment.points,
        questions=[question for question in all_questions() if question.id in tally.prose],
    )
