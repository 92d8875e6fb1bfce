"""The file in which an instructor writes scores, overrides and comments.

A row that holds a score is never changed. A score belongs to the text or attempt that
the instructor had been shown when it appeared. Once that changes, a new row asks again.
"""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from lecture_lib.marking.assignment import Assignment, require_known
from lecture_lib.marking.catalogue import Catalogue
from lecture_lib.marking.intake.directory import Directory
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.results.statuses import IN_CHINESE, label
from lecture_lib.marking.sheets import as_text, column, number, read_sheet, sheet
from lecture_lib.marking.text import Unreadable

HEADER = ["item", "student", "student_id", "score", "comment", "answer"]
TOTAL, DAYS_LATE = "total", "days_late"
MOST_DAYS = 10_000
Scored = dict[str, list[str]]  # by item and score: the version that each such row belongs to


class Row(NamedTuple):
    place: int
    score: float | None
    comment: str
    answer: str  # what was asked about


class Entry(NamedTuple):
    """What the rows say of one item of one student."""

    score: float | None
    comment: str
    outdated: float | None  # a score for an earlier version, if there is none for this


def one_line(answer: str) -> str:
    return as_text(" ".join(answer.split()))


def is_about(cell: str, answer: str) -> bool:
    """An attempt is known by the hash at the end, since the words before it may be translated."""
    cell, answer = cell.lstrip("'"), one_line(answer).lstrip("'")
    tag = re.search(r" #[0-9a-f]{8}$", answer)
    if tag:
        return cell.endswith(tag[0])
    # Excel writes ? for each character that its code page lacks.
    is_same = all(
        a == b or (a == "?" and not b.isascii()) for a, b in zip(cell, answer, strict=False)
    )
    return is_same and len(cell) == len(answer) and bool(cell.strip("? "))


def may_be_about(cell: str, answer: str) -> bool:
    """Release 054872e wrote 300 characters of a text, and only the status of an attempt."""
    start = one_line(answer).lstrip("'")[:300].strip()
    is_its_status = cell.partition(": ")[0] in IN_CHINESE and answer.startswith(f"{label(cell)} ")
    return is_about(cell, answer) or cell.lstrip("'") == start or is_its_status


class ManualMarks:
    def __init__(
        self,
        path: Path,
        assignment: Assignment,
        directory: Directory,
        course: Catalogue,
        encoding: str | None = None,
    ) -> None:
        self.path, self.assignment, self.directory = path, assignment, directory
        self.known = [TOTAL, DAYS_LATE, *course.items]
        self.seen = path.read_bytes() if path.exists() else None
        self.table = (read_sheet(path, encoding) if self.seen else []) or [list(HEADER)]
        self.added: list[list[str]] = []
        self.is_changed = not self.seen
        self.rows: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        # Sorting the sheet may have put the header anywhere.
        header = next((r for r in self.table if column(r, "item") is not None), self.table[0])
        self.places = {name: column(header, name) for name in HEADER}
        if lost := [name for name in ("item", "student", "score") if self.places[name] is None]:
            raise Unreadable(
                f"{path} has lost its column `{lost[0]}`. It needs: {', '.join(HEADER)}.",
                f"{path} 缺少 `{lost[0]}` 这一列。它需要这些列：{', '.join(HEADER)}。",
            )
        for place, row in enumerate(self.table):
            if row == header or sum(map(bool, row)) < 2:  # such as a title
                continue
            if any(cell and not name for cell, name in zip(row, header, strict=True)):
                raise Unreadable(
                    f"{path}: the row {','.join(row)[:60]} has a cell under no heading. Put text "
                    "that holds a comma in quotes.",
                    f"{path}：{','.join(row)[:60]} 这一行有一格不在任何表头之下。"
                    "含有逗号的文字请加上引号。",
                )
            self.take(place, {name: "" if n is None else row[n] for name, n in self.places.items()})

    def refusal(self, who: str, item: str, error: Unreadable) -> Unreadable:
        return Unreadable(
            f"{self.path}, the row for {who} and {item}: {error.note.english}",
            f"{self.path} 中 {who} 的 {item} 一行：{error.note.chinese}",
        )

    def take(self, place: int, row: dict[str, str]) -> None:
        item = row["item"].lower() or TOTAL
        student = self.directory.find(row["student"], row["student_id"])
        try:
            if student is not None:
                require_known(item, self.known)
                score = self.score(row["score"], item)
                self.rows[student][item].append(Row(place, score, row["comment"], row["answer"]))
            elif row["score"] or row["comment"]:
                raise Unreadable(
                    "that is no one student of this class. Copy the name and id from the "
                    "gradebook, or delete the row if the student has left.",
                    "无法确定这是班上的哪名学生。请照抄成绩册里的姓名和学号；"
                    "如果该学生已退课，请删除这一行。",
                )
        except Unreadable as error:
            raise self.refusal(row["student"] or row["student_id"], item, error) from None

    def score(self, text: str, item: str) -> float | None:
        if not text:
            return None
        plain = unicodedata.normalize("NFKC", text).replace(",", ".").replace("。", ".")
        limits = {TOTAL: self.assignment.maximum, DAYS_LATE: MOST_DAYS} | self.assignment.points
        if item not in limits:
            raise Unreadable(
                "it has no points. Give an --assignment that lists it.",
                "这一项没有分值。请给出列有它的 --assignment。",
            )
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(E[-+]\d\d)?", plain) or float(plain) > limits[item]:
            raise Unreadable(
                f"the score must be a number from 0 to {limits[item]:g}, not {text!r}.",
                f"分数应当是 0 到 {limits[item]:g} 之间的数，不能是 {text!r}。",
            )
        return float(plain)

    def entry(
        self,
        student: str,
        item: str,
        now: tuple[str, str],
        shown: str | None,
        known: Scored,
        scored: Scored,
    ) -> Entry:
        """`now` is the item's version and its text, and `shown` the version that the last run had.

        `known` has the rows that the last run saw. This adds those that it sees to `scored`.
        """
        (version, answer), rows = now, self.rows[student][item]
        by_score: dict[float, list[Row]] = defaultdict(list)
        for row in rows:
            if row.score is not None:
                by_score[row.score].append(row)
        current = []
        for score, same in by_score.items():
            key = f"{item}={number(score)}"
            versions = scored[key] = list(known.get(key, ()))
            for row in same[len(versions) :]:
                # A row that shows other work is from an old copy of this file, unless the
                # instructor has been asked again and has changed the old score.
                is_for_other = row.answer and not may_be_about(row.answer, answer)
                is_changed = any(name.startswith(f"{item}=") for name in known)
                seen = shown or version
                versions.append("" if is_for_other and not is_changed and seen == version else seen)
            asked = [row for row in same if is_about(row.answer, answer)]
            current += asked or (same[-1:] if version in versions else [])
        if len({row.score for row in current}) > 1:
            error = Unreadable("there are two rows, with different scores.", "有两行的分数不同。")
            raise self.refusal(student, item, error)
        comments = [row.comment for row in rows if row.score is None or row in current]
        comment = "\n".join(dict.fromkeys(filter(None, comments)))
        if current:
            return Entry(current[0].score, comment, None)
        return Entry(None, comment, list(by_score)[-1] if by_score else None)

    def ask_for(self, submission: Submission, item: str, answer: str) -> None:
        """In a new row, or in one that is still unanswered."""
        open_rows = [row for row in self.rows[submission.student][item] if row.score is None]
        place = self.places["answer"]
        if not open_rows:
            names = as_text(submission.student), as_text(submission.student_id)
            texts = dict(
                zip(self.places.values(), [item, *names, "", "", one_line(answer)], strict=True)
            )
            self.added.append([texts.get(n, "") for n in range(len(self.table[0]))])
        elif place is not None and not any(may_be_about(row.answer, answer) for row in open_rows):
            self.table[open_rows[-1].place][place] = one_line(answer)
            self.is_changed = True

    def content(self) -> bytes | None:
        """None if the file can stay as it is, or has been saved again since we read it."""
        now = self.path.read_bytes() if self.path.exists() else None
        if now != self.seen or not (self.added or self.is_changed):
            return None
        return sheet([*self.table, *sorted(self.added)])
