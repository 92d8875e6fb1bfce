"""The file in which an instructor writes scores, overrides and comments. We only add rows to it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lecture_lib.grading.registry import all_exercises, all_questions
from lecture_lib.marking.assignment import Assignment, unknown
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.sheets import as_text, column, plain_id, read_sheet, sheet

HEADER = ["item", "student", "student_id", "score", "comment", "answer"]
TOTAL = "total"


class Entry(NamedTuple):
    score: float | None
    comment: str
    answer: str  # the start of the one that was scored


def excerpt(answer: str) -> str:
    return as_text(" ".join(answer.split())[:300].strip())


class ManualMarks:
    def __init__(
        self, path: Path, assignment: Assignment, submissions: Sequence[Submission]
    ) -> None:
        self.path, self.assignment = path, assignment
        self.seen = path.read_bytes() if path.exists() else None
        self.rows = (read_sheet(path) if self.seen else []) or [HEADER]
        self.added: list[list[str]] = []
        self.entries: dict[str, dict[str, Entry]] = defaultdict(dict)  # by student, then by item
        self.by_id, self.by_name = defaultdict(list), defaultdict(list)
        for submission in submissions:
            self.by_id[plain_id(submission.student_id)].append(submission.student)
            bare = submission.student.removesuffix(f" ({submission.student_id})")
            for name in {
                plain_id(as_text(n)) for n in (submission.student, bare, *submission.aliases)
            }:
                self.by_name[name].append(submission.student)
        first = next((n for n, row in enumerate(self.rows) if column(row, "item") is not None), 0)
        self.places = {name: column(self.rows[first], name.replace("_", " ")) for name in HEADER}
        if lost := [name for name in ("item", "student", "score") if self.places[name] is None]:
            raise ValueError(
                f"{path} has lost its column `{lost[0]}`. It needs: {', '.join(HEADER)}."
            )
        for row in self.rows[first + 1 :]:
            if any(cell and not name for cell, name in zip(row, self.rows[first], strict=True)):
                raise ValueError(
                    f"{path}: the row {','.join(row)[:60]} has a cell under no heading. Put text "
                    f"that holds a comma in quotes."
                )
            self.take({name: "" if n is None else row[n] for name, n in self.places.items()})

    def take(self, row: dict[str, str]) -> None:
        item, is_filled = row["item"].lower() or TOTAL, row["score"] or row["comment"]
        where = f"{self.path}, the row for {row['student'] or row['student_id']} and {item}"
        named = self.by_name.get(plain_id(row["student"]), [])
        numbered = self.by_id.get(plain_id(row["student_id"]), []) if row["student_id"] else []
        students = [student for student in named if student in numbered] or named or numbered
        if len(students) != 1 or (named and numbered and students[0] not in numbered):
            if is_filled:
                raise ValueError(
                    f"{where}: that is no one student of this class. Copy the name and id from the "
                    f"gradebook."
                )
            return
        known = [TOTAL, *(e.id for e in all_exercises()), *(q.id for q in all_questions())]
        if item not in known:
            raise ValueError(f"{where}: {unknown(item, known)}")
        entry = Entry(self.score(row["score"], item, where), row["comment"], row["answer"])
        if earlier := self.entries[students[0]].get(item):
            if None not in (earlier.score, entry.score) and earlier.score != entry.score:
                raise ValueError(f"{where}: there are two rows, with different scores.")
            comment = "\n".join(dict.fromkeys(filter(None, [earlier.comment, entry.comment])))
            entry = (earlier if entry.score is None else entry)._replace(comment=comment)
        self.entries[students[0]][item] = entry

    def score(self, text: str, item: str, where: str) -> float | None:
        if not text:
            return None
        plain = unicodedata.normalize("NFKC", text).replace(",", ".").replace("。", ".")
        most = self.assignment.maximum if item == TOTAL else self.assignment.points.get(item)
        if most is None:
            raise ValueError(f"{where}: it has no points. Give an --assignment that lists it.")
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(E[-+]\d\d)?", plain) or float(plain) > most:
            raise ValueError(
                f"{where}: the score must be a number from 0 to {most:g}, not {text!r}."
            )
        return float(plain)

    def ask_for(self, submission: Submission, item: str, answer: str) -> None:
        if item not in self.entries[submission.student]:
            row = [""] * len(self.rows[0])
            texts = [
                item,
                as_text(submission.student),
                as_text(submission.student_id),
                "",
                "",
                excerpt(answer),
            ]
            for place, text in zip(self.places.values(), texts, strict=True):
                if place is not None:
                    row[place] = text
            self.added.append(row)

    def content(self) -> bytes | None:
        """None if the file can stay as it is, or has been saved again since we read it."""
        now = self.path.read_bytes() if self.path.exists() else None
        if now != self.seen or (now and not self.added):
            return None
        return sheet([*self.rows, *sorted(self.added)])
