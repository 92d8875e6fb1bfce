"""How late a student's work is, from what the platform says or else from the file's time."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from lecture_lib.marking.assignment import Assignment
from lecture_lib.marking.intake.attempts import Attempt
from lecture_lib.marking.intake.directory import Directory
from lecture_lib.marking.intake.file_names import is_late
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.text import Note

DAY = 24 * 3600
LATE_IN_MOODLE = re.compile(r"\blate\b|迟\s*\d|迟交|逾期|迟了|晚交", re.IGNORECASE)
SUBMITTED = re.compile(r"^(submitted|已提交|已经提交)", re.IGNORECASE)
SECONDS_IN = {"year|年": 365 * DAY, "day|天": DAY, "hour|小时": 3600, "min|分": 60, "sec|秒": 1}
ONE_DOWNLOAD = 600  # seconds within which all the files of a class are written
FEWEST_IN_A_CLASS = 5


class Lateness(NamedTuple):
    is_late: bool = False
    days: int | None = 0  # begun after the deadline; None if only a person can say
    due: datetime | None = None  # this student's
    is_extended: bool = False
    time: datetime | None = None
    is_from_file: bool = False


def moodle_delay(status: str) -> int | None:
    """In seconds, from a status such as "Submitted for grading - 2 days 3 hours late"."""
    found = {unit: re.search(rf"(\d+)\s*({unit})", status) for unit in SECONDS_IN}
    return sum(int(m[1]) * SECONDS_IN[unit] for unit, m in found.items() if m) or None


class Deadlines:
    def __init__(
        self, assignment: Assignment, submissions: Sequence[Submission], directory: Directory
    ) -> None:
        self.due = assignment.due
        self.extensions: dict[str, datetime] = {}
        self.warnings: list[Note] = []
        for who, due in assignment.extensions.items():
            if student := directory.find(who) or directory.find("", who):
                self.extensions[student] = due
            else:
                self.warnings.append(
                    Note(
                        f"The extension for `{who}` is not used: that is no one student of this "
                        "class. Copy the name or id from the gradebook.",
                        f"给 `{who}` 的延期没有生效：无法确定这是班上的哪名学生。"
                        "请照抄成绩册里的姓名或学号。",
                    )
                )
        self.downloads = downloads_among(submissions, self.due.timestamp()) if self.due else set()

    def lateness(
        self, submission: Submission, attempts: Collection[Attempt], is_resubmitted: bool
    ) -> Lateness:
        """`attempts` are those that count for the assignment, with the files that they use."""
        status = submission.listed.status if submission.listed else ""
        tops = [a.file.top for a in attempts] or [file.top for file in submission.uploads]
        is_said_late = bool(LATE_IN_MOODLE.search(status)) or any(map(is_late, tops))
        if self.due is None:
            return Lateness(is_said_late)
        due = self.extensions.get(submission.student, self.due)
        result = Lateness(due=due, is_extended=submission.student in self.extensions)
        times = [self.time_of(attempt, status, due) for attempt in attempts]
        # The worksheet may be older than a resubmission.
        is_after = any(attempt.time() > due.timestamp() for attempt in attempts)
        is_unsure = is_resubmitted and is_after and SUBMITTED.match(status) and not is_said_late
        if None in times or is_unsure:
            return result._replace(is_late=is_said_late, days=None)
        time, is_from_file = max(filter(None, times), default=(0.0, False))
        days = max(0, math.ceil((time - due.timestamp()) / DAY))
        when = datetime.fromtimestamp(time, due.tzinfo) if days else None
        return result._replace(is_late=days > 0, days=days, time=when, is_from_file=is_from_file)

    def time_of(
        self, attempt: Attempt, status: str, own_due: datetime
    ) -> tuple[float, bool] | None:
        """The time, or 0 if it is known to be early enough, and whether it is the file's.

        None if nothing reliable tells.
        """
        assert self.due is not None
        due, time = self.due.timestamp(), attempt.time(self.due.tzinfo)
        if attempt.first_received:
            return time, False
        is_said_late = bool(LATE_IN_MOODLE.search(status))
        if is_said_late and (delay := moodle_delay(status)):
            return due + delay, False
        from_canvas = [is_late(file.top) for file in attempt.files if file.attachment]
        is_said_late = is_said_late or (bool(from_canvas) and all(from_canvas))
        if not is_said_late and (from_canvas or SUBMITTED.match(status) or attempt.has_only_marks):
            return 0.0, False
        if time <= due:
            return None if is_said_late else (0.0, True)
        is_a_download = attempt.has_only_marks or attempt.file.runs <= self.downloads
        return None if is_a_download and time > own_due.timestamp() else (time, True)


def downloads_among(submissions: Sequence[Submission], due: float) -> set[int]:
    """The runs whose files plainly bear the time of their download, and not of their handing in."""
    times: dict[int, dict[str, float]] = defaultdict(dict)
    found: set[int] = set()
    for submission in submissions:
        for file in submission.files:
            if file.attachment and not is_late(file.top) and file.time > due:
                found |= file.runs
            for run in file.runs if file.time > due else ():
                times[run][submission.student] = file.time
    for run, each in times.items():
        spread = max(each.values()) - min(each.values())
        found |= {run} if len(each) >= FEWEST_IN_A_CLASS and spread < ONE_DOWNLOAD else set()
    return found
