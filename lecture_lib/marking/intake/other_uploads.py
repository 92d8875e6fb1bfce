"""Uploads that are not notebooks, and that a person may have to open."""

import re
from collections.abc import Collection, Sequence

from lecture_lib.marking.intake.attempts import Attempt, attempts_in, is_before
from lecture_lib.marking.intake.files import File

DOCUMENT = re.compile(r"\.(txt|md|rtf|docx?|odt|pages|wps|pdf|jpe?g|heic)$", re.IGNORECASE)
# The files that come with the course, and Blackboard's receipt.
NOT_THE_STUDENTS = re.compile(
    r"(^|/)(readme|license|requirements)[^/]*$|(^|/)docs/|_attempt_[-\d]+\.txt$", re.IGNORECASE
)


def unused(uploads: Sequence[File], used: Collection[str]) -> list[File]:
    """`used` has the hashes of the files that the marked notebooks import or name."""
    others = [file for file in uploads if not file.is_work and file.hash not in used]
    return [file for file in others if not NOT_THE_STUDENTS.search(file.name)]


def documents(others: Sequence[File]) -> list[File]:
    return [file for file in others if DOCUMENT.search(file.name)]


def came_later(others: Sequence[File], marked: Collection[Attempt]) -> list[File]:
    """Such as a resubmission in a .rar file."""
    return [
        other.file
        for other in attempts_in(others)
        if marked and all(not one.runs & other.runs and is_before(one, other) for one in marked)
    ]
