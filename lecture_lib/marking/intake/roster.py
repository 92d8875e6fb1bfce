"""The class list: a Canvas gradebook export, a Moodle worksheet, or ids and names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lecture_lib.marking.intake.archives import File
from lecture_lib.marking.intake.file_names import Owner, words
from lecture_lib.marking.sheets import column, heading, plain_id, read_sheet
from lecture_lib.marking.text import Note

IDS = (
    "student id",
    "student number",
    "student no",
    "id number",
    "学号",
    "学生学号",
    "id",
    "number",
)
NAMES = ("full name", "name", "student name", "student", "姓名", "全名", "学生姓名", "名字")
CANVAS_IDS = ("sis user id", "sis login id")
LATE = re.compile(r"\blate\b|迟交|逾期|迟了|晚交", re.IGNORECASE)
NOT_LISTED = Note("Nobody on the roster has this id or name.", "名单上没有这个学号或姓名。")


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    row: tuple[str, ...]  # as the roster has it
    numbers: tuple[str, ...] = ()  # that a student may write into a file's name
    late: bool = False


def letters(name: str) -> str:
    """The same for "Doe, Jane", "Jane Doe" and Canvas's "doejane"."""
    return "".join(sorted("".join(words(name))))


def is_named(student: Student, text: str) -> bool:
    given, found = words(student.name), words(text)
    spellings = {"".join(given), "".join(given[::-1]), "".join(given[-1:] + given[:-1])}
    return bool(given) and (set(given) <= set(found) or bool(spellings & set(found)))


class Roster:
    def __init__(self, platform: str, header: list[str], students: list[Student]) -> None:
        self.platform, self.header, self.students = platform, header, students
        self.ids = {plain_id(student.id): student for student in students}
        self.numbers: dict[str, set[Student]] = defaultdict(set)
        self.names: dict[str, list[Student]] = defaultdict(list)
        for student in students:
            self.names[letters(student.name)].append(student)
            for number in filter(None, student.numbers):
                self.numbers[plain_id(number)].add(student)

    def with_id(self, platform_id: str) -> Student | None:
        return self.ids.get(plain_id(platform_id))

    def called(self, text: str) -> list[Student]:
        name = " ".join(word for word in words(text) if not word.isdigit())
        options = {letters(text), letters(name), *map(letters, words(name))} - {""}
        return [s for option in options for s in self.names.get(option, ()) if is_named(s, text)]

    def numbered(self, text: str) -> set[Student]:
        """A short number may be a lesson's or a copy's, so it counts only as the whole name."""
        runs = re.findall(r"[A-Za-z]*\d{4,}[A-Za-z]?(?![A-Za-z])|[A-Za-z][A-Za-z\d.]{2,}", text)
        found = [text, *runs, *re.findall(r"\d{4,}", text), *re.findall(r"[A-Za-z\d]{4,}", text)]
        return {s for each in found for s in self.numbers.get(plain_id(each), ())}

    def find(self, owner: Owner, files: Sequence[File]) -> tuple[Student | None, list[Note]]:
        """Whose these files are, or why that cannot be said."""
        if owner.platform == self.platform and (student := self.with_id(owner.id)):
            # Moodle numbers its groups, and each assignment's participants, afresh.
            blind = not student.name or heading(owner.name) in heading(student.row[0])
            if self.platform == "canvas" or blind or letters(owner.name) == letters(student.name):
                return student, []
        named = self.called(owner.name)
        paths = [] if owner.platform in ("canvas", "moodle") else [owner.id]
        for file in files:  # without the numbers that a platform put in front
            path = "/".join(file.parts[file.depth :])
            prefix = rf"^.*?_{owner.id}_(\d+_)?" if owner.id else "^"
            paths.append(re.sub(prefix, "", path))
        numbered = self.numbered(owner.name) or set().union(*map(self.numbered, paths))
        numbered |= {s for s in named if plain_id(s.id) in map(plain_id, words(owner.name))}
        if len(numbered) == 1 and (not named or numbered & set(named)):
            return numbered.pop(), []
        is_stranger = re.search(r"\d{5,}", owner.name) or owner.platform == self.platform
        if not numbered and len(named) == 1 and not is_stranger:
            return named[0], []
        if not (candidates := sorted({*numbered, *named}, key=lambda student: student.id)):
            return None, [NOT_LISTED]
        listed = ", ".join(f"{student.name} ({student.id})" for student in candidates)
        return None, [
            Note(
                f"Its name and number do not settle whose it is. It may be: {listed}. Put the "
                f"right "
                "id into its name.",
                f"根据姓名和学号无法确定这是谁的作业，可能是：{listed}。请把正确的学号写进文件名。",
            )
        ]


def cell(row: Sequence[str], place: int | None) -> str:
    return "" if place is None else row[place]


def from_canvas(header: list[str], rows: list[list[str]]) -> list[Student]:
    """The rows without an ID hold Points Possible and the like."""
    numbers, name, key = (
        [column(header, n) for n in CANVAS_IDS],
        column(header, "student"),
        column(header, "id"),
    )
    return [
        Student(cell(row, key), cell(row, name), tuple(row), tuple(cell(row, n) for n in numbers))
        for row in rows
        if cell(row, key)
    ]


def from_moodle(header: list[str], rows: list[list[str]], key: int) -> list[Student]:
    name, status = column(header, *NAMES), column(header, "status", "状态")
    name = key + 1 if name is None and status is None else name
    number = column(header, *IDS)
    return [
        Student(
            re.sub(r"^.*?(?=\d+$)", "", row[key]),
            cell(row, name),
            tuple(row),
            (cell(row, number),),
            bool(LATE.search(cell(row, status))),
        )
        for row in rows
        if re.search(r"\d$", row[key])
    ]


def from_list(path: Path, rows: list[list[str]]) -> Roster:
    for place, header in enumerate(rows):
        key, name = column(header, *IDS), column(header, *NAMES)
        if key is not None:
            halves = [
                column(header, "first name", "名"),
                column(header, "last name", "surname", "姓"),
            ]
            body = [row for row in rows[place + 1 :] if row != header]
            break
    else:  # no header: of two columns, the ids are the one with digits
        header, halves = [], []
        body = (
            [row for row in rows if all(row[:2])]
            if len(rows[0]) > 1
            else [r[0].split(maxsplit=1) for r in rows]
        )
        numeric = [n for n in (0, 1) if all(r[1:] and re.search(r"\d", r[n]) for r in body)]
        if len(numeric) != 1 or not body or any("".join(row[2:]) for row in body):
            raise ValueError(
                f"{path} needs a header with a column `id` or `学号`, and one `name` or `姓名`."
            )
        key, name = numeric[0], 1 - numeric[0]
    students = []
    for row in body:
        called = cell(row, name) or " ".join(filter(None, (cell(row, n) for n in halves)))
        number = row[key].strip("'=\"").removesuffix(".0")
        if called and not number:
            raise ValueError(f"{path}: {called} has no id.")
        students += [Student(number, called, tuple(row), (number,))] if words(number) else []
    return Roster("list", header, students)


def read_roster(path: Path) -> Roster:
    rows = read_sheet(path)
    if not rows:
        raise ValueError(f"{path} is empty.")
    for place, header in enumerate(rows[:10]):
        body = rows[place + 1 :]
        if all(column(header, name) is not None for name in ("student", "id", "section")):
            return checked(path, Roster("canvas", header, from_canvas(header, body)))
        key = column(header, "identifier", "标识符", "识别码")
        if key is None and body and len(header) > 4 and not re.search(r"\d", header[0]):
            prefixes = {re.sub(r"\d+$", "", row[0]) for row in body}  # such as Teilnehmer/in
            key = 0 if len(prefixes) == 1 and len(prefixes.pop()) > 5 and body[1:] else None
        if key is not None:
            return checked(path, Roster("moodle", header, from_moodle(header, body, key)))
    return checked(path, from_list(path, rows))


def checked(path: Path, roster: Roster) -> Roster:
    if not roster.students:
        raise ValueError(f"{path} lists no student.")
    for student in roster.students:
        if re.fullmatch(r"\d[.,]?\d*E\+\d+", student.id, re.IGNORECASE):
            raise ValueError(
                f"{path}: Excel has rounded {student.name}'s id to {student.id}. Start again from "
                "the original, and format that column as text."
            )
        if (other := roster.with_id(student.id)) and other.name != student.name:
            raise ValueError(
                f"{path}: {student.name} and {other.name} both have the id {student.id}."
            )
    roster.students = list(roster.ids.values())
    return roster
