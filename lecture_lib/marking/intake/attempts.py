"""Which of a student's files is the latest. The order in which they were marked plays no part."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, tzinfo

from lecture_lib.marking.intake.file_names import COPY_MARK, EXTENSION, RESUBMITTED, is_late
from lecture_lib.marking.intake.files import File

CLEARLY_LATER = 60  # seconds; files that were copied or unpacked together differ by less


class Attempt:
    """One content of one student's, under whatever names and however often it was seen."""

    def __init__(self, files: Sequence[File]) -> None:
        self.files = sorted(files, key=lambda f: (f.path is None, f.time, f.zip_time, f.key))
        self.file = self.files[0]
        self.newest = max(self.files, key=lambda f: (f.path is not None, f.time, f.key))
        self.runs = frozenset().union(*(file.runs for file in files))
        self.attachment = max((file.attachment or 0 for file in files), default=0)
        times = [file.platform_time for file in files if file.platform_time]
        self.first_received, self.last_received = min(times, default=None), max(times, default=None)
        self.is_late = any(is_late(file.top) for file in files)  # as Canvas says, at least once
        self.is_removed = all(file.is_removed for file in files)
        self.carried = next((file.carried for file in files if file.carried), None)
        self.has_only_marks = self.carried is not None and self.file.path is None

    def time(self, zone: tzinfo | None = None) -> float:
        """The platform's if there is one, and otherwise the file's."""
        if self.first_received:
            return self.first_received.replace(tzinfo=zone).timestamp()
        return self.file.time


def attempts_in(files: Iterable[File]) -> list[Attempt]:
    """The same bytes again are no new attempt."""
    same: dict[str, list[File]] = defaultdict(list)
    for file in files:
        same[file.hash or file.key].append(file)
    return sorted(map(Attempt, same.values()), key=lambda a: (a.time(UTC), a.file.key, a.file.hash))


def is_before(one: Attempt, other: Attempt) -> bool:
    """If neither is before the other, both are marked, and they must agree."""
    if one.has_only_marks or other.has_only_marks:
        return is_before_when_carried(one, other)
    if one.last_received and other.last_received and one.last_received != other.last_received:
        return one.last_received < other.last_received
    came_together = one.runs & other.runs
    if one.attachment and other.attachment and one.attachment != other.attachment:
        if one.is_late != other.is_late:
            return other.is_late
        # One term's numbers are of one length, and one submission may hold several files.
        is_one_series = len(str(one.attachment)) == len(str(other.attachment))
        if canvas_name(one) == canvas_name(other) if came_together else is_one_series:
            return one.attachment < other.attachment
    if not came_together and may_have_replaced(one, other):
        return False
    if not came_together:
        return (one.time(), one.file.zip_time) < (other.time(), other.file.zip_time)
    if one.is_removed != other.is_removed:
        return one.is_removed
    return bool(RESUBMITTED.search(other.file.key) and not RESUBMITTED.search(one.file.key))


def may_have_replaced(one: Attempt, other: Attempt) -> bool:
    """054872e forgot a file that a later run replaced. A new copy of that file looks new to us."""
    return bool(one.carried and one.carried["run"] > 1 and not other.carried)


def canvas_name(attempt: Attempt) -> str:
    """Canvas adds -1 to the name of a file that was uploaded before."""
    own = attempt.file.top.partition(f"_{attempt.file.attachment}_")[2]
    return re.sub(r"-\d+$", "", COPY_MARK.sub("", EXTENSION.sub("", own)))


def is_before_when_carried(one: Attempt, other: Attempt) -> bool:
    """An earlier release kept the order of its runs, and we know when it marked each file."""
    if one.carried and other.carried:
        return bool(one.carried["run"] < other.carried["run"])
    if one.attachment and other.attachment and one.attachment != other.attachment:
        return one.attachment < other.attachment
    old, new = (one, other) if one.has_only_marks else (other, one)
    assert old.carried is not None
    if not old.file.hash or new.time() > old.file.time:
        return one is old and not (old.file.hash and may_have_replaced(old, new))
    return one is new and bool(new.file.sources & set(old.carried["earlier_sources"]))


def latest(attempts: Sequence[Attempt]) -> list[Attempt]:
    """One, unless it cannot be said which of several is the latest."""
    last = [a for a in attempts if not any(is_before(a, b) for b in attempts if b is not a)]
    return last or list(attempts)


def counting(read: Mapping[Attempt, tuple[str | None, bool]]) -> list[Attempt]:
    """`read` says which notebook each attempt is, and whether it can be marked.

    The latest of each notebook counts. One that cannot be marked stays too, so that someone looks
    at it, until the student has handed in one that can.
    """
    by_notebook = defaultdict(list)
    for attempt, (notebook, is_readable) in read.items():
        if notebook and is_readable:
            by_notebook[notebook].append(attempt)
    kept = [attempt for same in by_notebook.values() for attempt in latest(same)]
    for attempt in [a for a in read if not all(read[a])]:
        rivals = [other for other in kept if read[attempt][0] in (None, read[other][0])]
        if all(is_before(o, attempt) or is_beside(o, attempt) for o in rivals if all(read[o])):
            kept.append(attempt)
    return [attempt for attempt in read if attempt in kept]


def is_beside(one: Attempt, other: Attempt) -> bool:
    return bool(one.runs & other.runs) and not is_before(other, one)


def most_likely_last(rivals: Sequence[Attempt]) -> Attempt | None:
    """Among files that came together, the one that was saved well after the others."""
    *others, last = sorted(rivals, key=lambda a: (not a.has_only_marks, a.time()))
    is_clear = all(a.has_only_marks or a.time() + CLEARLY_LATER <= last.time() for a in others)
    return last if is_clear else None
