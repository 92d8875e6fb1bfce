"""One student's points: the checks' marks, the assignment's weights and the instructor's word."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.catalogue import Catalogue
from lecture_lib.marking.results.explanations import about_documents
from lecture_lib.marking.results.lateness import Lateness
from lecture_lib.marking.results.manual import DAYS_LATE, TOTAL, Entry
from lecture_lib.marking.results.statuses import NO_ANSWERS
from lecture_lib.marking.results.student_marks import Marks
from lecture_lib.marking.text import Note

HOW_LATE = Note(
    f"It may be late, but its time cannot be trusted: the file bears the time of its download, or "
    f"contradicts the platform. Enter the days, or 0, in the row `{DAYS_LATE}`.",
    f"这份作业可能迟交了，但时间不可靠：文件带的是下载的时间，或者与平台的记录矛盾。"
    f"请在 `{DAYS_LATE}` 一行填写迟交的天数，没有迟交就填 0。",
)
BLANK_PART = Note(
    "One of the assignment's notebooks was handed in blank.", "这次作业中有一个 notebook 是空白的。"
)


@dataclass(frozen=True)
class Score:
    points: dict[str, float | None]  # None while it needs a person
    total: float | None  # after the penalty
    waiting: list[str]  # the items that keep the total from being final
    comments: dict[str, str]
    by_hand: set[str]
    notes: list[Note]  # for the instructor
    lateness: Lateness
    penalty: float


def score(
    marks: Marks,
    assignment: Assignment,
    entries: Mapping[str, Entry],
    lateness: Lateness,
    course: Catalogue,
) -> Score:
    given = {item: entry.score for item, entry in entries.items() if entry.score is not None}
    outdated = {i: entry.outdated for i, entry in entries.items() if entry.outdated is not None}
    points: dict[str, float | None] = {}
    for item, worth in assignment.points.items():
        if item in given:
            points[item] = given[item]
        elif item in course.questions:
            is_unseen = course.questions[item].notebook in marks.unseen
            needs_reading = item in marks.prose or is_unseen or marks.documents
            points[item] = None if needs_reading and worth else 0.0
        else:
            earned = marks.points(item)
            points[item] = None if earned is None else earned * worth
    unsettled = (marks.disputed | outdated.keys()) - given.keys()
    waiting = [item for item in points if points[item] is None or item in unsettled]
    decided = [point for point in points.values() if point is not None]
    total = sum(decided, 0.0) if any(decided) or None not in points.values() else None
    notes = [changed_since(item, old) for item, old in outdated.items()]
    if marks.documents and course.questions.keys() & set(waiting) - marks.prose.keys():
        notes.append(about_documents(marks.documents))

    items = course.items
    notebooks = {items[item].notebook for item in points}
    blank = marks.blank & notebooks - {items[item].notebook for item in given if item in items}
    is_all_blank = all(paper.is_blank for paper in marks.papers if paper.results)
    is_blank = blank and (is_all_blank or assignment.title is not None)
    handed_in = any(item in marks.results or item in marks.prose for item in points)
    is_wrong_file = not given and not waiting and (marks.status == NO_ANSWERS or not handed_in)
    if is_wrong_file or is_blank or marks.unsure & notebooks or TOTAL in outdated:
        waiting.append(TOTAL)
        notes += [BLANK_PART] if is_blank and not is_all_blank else []
        total = None if is_blank and not total else total

    if DAYS_LATE in given:
        days = math.ceil(given[DAYS_LATE])
        lateness = Lateness(days > 0, days, lateness.due, lateness.is_extended)
    elif assignment.percent_per_day and (lateness.days is None or DAYS_LATE in outdated):
        waiting.append(DAYS_LATE)
        notes += [HOW_LATE] if lateness.days is None else []
    penalty = (total or 0) * min(100, assignment.percent_per_day * (lateness.days or 0)) / 100
    total = None if total is None else total - penalty
    if TOTAL in given:
        total, waiting, penalty, notes = given[TOTAL], [], 0.0, []
    comments = {item: entry.comment for item, entry in entries.items() if entry.comment}
    return Score(points, total, waiting, comments, set(given), notes, lateness, penalty)


def changed_since(item: str, old: float) -> Note:
    return Note(
        f"The work has changed since you scored `{item}` with {old:g}. Score it in the new row, or "
        "empty the old score to take the automatic mark.",
        f"你给 `{item}` 打 {old:g} 分之后，作业有了改动。请在新的一行重新打分；"
        "或者清空原来的分数，改用自动批改的结果。",
    )
