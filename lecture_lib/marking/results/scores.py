"""One student's points: the checks' marks, the assignment's weights and the instructor's word."""

from collections.abc import Mapping
from dataclasses import dataclass

from lecture_lib.grading.registry import all_questions
from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.results.manual import TOTAL, Entry, excerpt
from lecture_lib.marking.results.student_marks import NO_ANSWERS, Marks
from lecture_lib.marking.text import Note


@dataclass(frozen=True)
class Score:
    points: dict[str, float | None]  # None while it needs a person
    total: float | None
    waiting: list[str]  # the items that keep the total from being final
    comments: dict[str, str]
    by_hand: set[str]
    notes: list[Note]  # for the instructor


def score(marks: Marks, assignment: Assignment, entries: Mapping[str, Entry]) -> Score:
    questions = {question.id: question.notebook for question in all_questions()}
    given = {item: entry.score for item, entry in entries.items() if entry.score is not None}
    points: dict[str, float | None] = {}
    for item, worth in assignment.points.items():
        if item in given:
            points[item] = given[item]
        elif item in questions:
            needs_reading = item in marks.prose or questions[item] in marks.unseen
            points[item] = None if needs_reading and worth else 0.0
        else:
            earned = marks.points(item)
            points[item] = None if earned is None else earned * worth
    waiting = [i for i in points if points[i] is None or (i in marks.disputed and i not in given)]
    decided = [point for point in points.values() if point is not None]
    total = sum(decided, 0.0) if any(decided) or None not in points.values() else None
    handed_in = any(item in marks.results or item in marks.prose for item in points)
    if not given and not waiting and (marks.status == NO_ANSWERS or not handed_in):
        waiting = [TOTAL]  # probably the wrong file
    if TOTAL in given:
        total, waiting = given[TOTAL], []
    notes = [
        Note(f"`{item}` has changed since you scored it.", f"`{item}` 在你打分之后有过改动。")
        for item in given.keys() & marks.prose.keys()
        if entries[item].answer.lstrip("'") not in ("", excerpt(marks.prose[item]).lstrip("'"))
    ]
    comments = {item: entry.comment for item, entry in entries.items() if entry.comment}
    return Score(points, total, waiting, comments, set(given), notes)
