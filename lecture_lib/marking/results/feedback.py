"""The page that a student gets back."""

import itertools
import re
from collections.abc import Iterable

from lecture_lib.grading.result import NOT_ATTEMPTED, status_label
from lecture_lib.language import tr
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.catalogue import Catalogue
from lecture_lib.marking.intake.blank_notebooks import lesson_title
from lecture_lib.marking.results.pages import render
from lecture_lib.marking.results.report import how_late
from lecture_lib.marking.results.scores import Score
from lecture_lib.marking.results.student_marks import Marks

RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def page_names(students: Iterable[str]) -> dict[str, str]:
    """File names that every system takes, and that differ even where case is ignored."""
    names, taken = {}, set()
    for student in students:
        stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", student)[:60]
        stem = stem.encode("utf-8", "replace")[:180].decode("utf-8", "ignore").strip(". ") or "_"
        stem = f"_{stem}" if RESERVED_ON_WINDOWS.fullmatch(stem) else stem
        choices = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2)))
        stem = next(choice for choice in choices if choice.casefold() not in taken)
        taken.add(stem.casefold())
        names[student] = f"{stem}.html"
    return names


def feedback_page(marks: Marks, score: Score, assignment: Assignment, course: Catalogue) -> bytes:
    """With no assignment, the total is out of the notebooks that were handed in."""
    is_set, sections = assignment.title is not None, []
    wanted = set(assignment.points) if is_set else {*marks.results, *marks.prose, *score.by_hand}
    for notebook in course.ids:
        exercises = [e for e in course.exercises.values() if e.notebook == notebook]
        questions = [q for q in course.questions.values() if q.notebook == notebook]
        if wanted & {item.id for item in (*exercises, *questions)}:
            exercises = [e for e in exercises if e.id in wanted or not (is_set or e.added_later)]
            questions = [q for q in questions if q.id in {*wanted, *marks.prose} or not is_set]
            sections.append((lesson_title(notebook), exercises, questions))
    shown = sum(len(exercises) for _, exercises, _ in sections)

    def label(name: str) -> str:
        if name in score.by_hand or name in marks.undecided:
            return tr("by hand", "人工批改")
        return status_label(marks.results[name].status if name in marks.results else NOT_ATTEMPTED)

    title = tr(f"Feedback for {marks.student}", f"{marks.student} 的作业反馈")
    return render(
        "feedback.html",
        title=" · ".join(filter(None, [assignment.title, title])),
        marks=marks,
        score=score,
        sections=sections,
        label=label,
        how_late=how_late,
        percent_per_day=assignment.percent_per_day,
        worth=assignment.points,
        maximum=shown if shown and not is_set else assignment.maximum,
    )
