"""Reading a class list: a Canvas gradebook export, a Moodle worksheet, or ids and names."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

from lecture_lib.marking.intake.file_names import STUDENT_NUMBER, words
from lecture_lib.marking.intake.roster import Roster, Student
from lecture_lib.marking.sheets import Table, column, heading, read_tables
from lecture_lib.marking.text import Unreadable

IDS = ["student id", "student number", "student no", "id number", "学号", "学生学号", "学号/工号"]
IDS += ["学号/账号", "学工号", "学籍号", "學號", "id", "number"]
NAMES = ("full name", "name", "student name", "student", "姓名", "全名", "学生姓名", "名字")
FIRST_NAMES, LAST_NAMES = ("first name", "名"), ("last name", "surname", "姓")
LOGINS = ("username", "login", "用户名", "账号")  # Blackboard names its files by these
CANVAS_IDS = ("sis user id", "sis login id")
STUDENT_VIEW = {"studenttest", "teststudent", "测试学生", "学生测试"}
FOOTER = re.compile(
    r"[:：]|签名|签字|人数|合计|总计|共\s*\d|教师|制表|打印|备注|说明|第\s*\d+\s*页|"
    r"^(totals?|signature|printed|page \d+)\b",
    re.IGNORECASE,
)


def cell(row: Sequence[str], place: int | None) -> str:
    """With plain single spaces. Canvas writes a name that begins with = as ="NAME"."""
    return "" if place is None else " ".join(re.sub(r'^="(.*)"$', r"\1", row[place]).split())


def from_canvas(header: list[str], rows: Table) -> Roster:
    """The rows without an ID hold Points Possible and the like."""
    key, numbers = column(header, "id"), [column(header, name) for name in CANVAS_IDS]
    names = [column(header, name) for name in ("student", "last name", "first name")]
    everyone = [
        Student(
            cell(row, key),
            ", ".join(filter(None, (cell(row, n) for n in names))),
            tuple(row),
            (*(cell(row, n) for n in numbers), *STUDENT_NUMBER.findall(cell(row, key))),
        )
        for row in rows
        if cell(row, key)
    ]
    maxima = next((row for row in rows if not cell(row, key) and "possible" in heading(row[0])), [])
    left_out = [student.id for student in everyone if heading(student.name) in STUDENT_VIEW]
    return Roster("canvas", header, [s for s in everyone if s.id not in left_out], maxima, left_out)


def from_moodle(header: list[str], rows: Table, key: int) -> Roster:
    name, status = column(header, *NAMES), column(header, "status", "状态")
    name = key + 1 if name is None and status is None and key + 1 < len(header) else name
    number = column(header, *IDS)
    students = [
        Student(
            re.sub(r"^.*?(?=\d+$)", "", row[key]),
            cell(row, name),
            tuple(row),
            (cell(row, number),),
            cell(row, status),
        )
        for row in rows
        if re.search(r"\d$", row[key])
    ]
    return Roster("moodle", header, students)


def from_platform(rows: Table) -> Roster | None:
    for place, header in enumerate(rows[:10]):
        body = rows[place + 1 :]
        is_named = column(header, "student") is not None or header[:2] == ["LastName", "FirstName"]
        if is_named and None not in (column(header, "id"), column(header, "section")):
            return from_canvas(header, body)
        key = column(header, "identifier", "标识符", "识别码")
        if key is None and all(header[:5]) and len(header) > 4 and not id_columns(header):
            # In another language: Teilnehmer/in7, Teilnehmer/in8 and so on.
            found = [re.fullmatch(r"(\D{6,})\d+", row[0]) for row in body]
            key = 0 if found[1:] and all(found) and len({m[1] for m in found if m}) == 1 else None
        if key is not None:
            return from_moodle(header, body, key)
    return None


def id_columns(header: Sequence[str]) -> list[int]:
    """A printed list may have two or three blocks side by side."""
    first = column(header, *IDS)
    if first is None:
        first = next((n for n, text in enumerate(header) if re.match(r"学\s*号[(（/]", text)), None)
    if first is None:
        return []
    return [n for n, text in enumerate(header) if heading(text) == heading(header[first])]


def name_columns(header: Sequence[str], block: int) -> list[int]:
    """The column with the whole name, or else those with its two halves."""

    def find(names: Sequence[str]) -> list[int]:
        first = column(header, *names)
        if first is None:
            return []
        return [n for n, t in enumerate(header) if heading(t) == heading(header[first])][block:][:1]

    return find(NAMES) or find(FIRST_NAMES) + find(LAST_NAMES)


def listed(
    rows: Table, key: int, names: Sequence[int], login: int | None = None
) -> Iterator[Student]:
    """Without the rows that are no students: the header again, a count, a line to sign on."""
    for row in rows:
        called = " ".join(filter(None, (cell(row, n) for n in names)))
        number = row[key].strip("'=\"").removesuffix(".0")
        is_like_an_id = re.fullmatch(r"[\w@.\-]+", number, re.ASCII)
        if id_columns(row) or FOOTER.search(number):
            continue
        if not is_like_an_id and any(map(FOOTER.search, row[: max([key, *names]) + 1])):
            continue
        if called and not number:
            raise Unreadable(f"{called} has no id.", f"{called} 没有学号。")
        if words(number) and (called or (number.isascii() and " " not in number)):
            yield Student(number, called, tuple(row), (number, cell(row, login)))


def from_list(tables: list[Table]) -> Roster:
    """Each sheet that has a header adds its students."""
    header: list[str] = []
    students: list[Student] = []
    for rows in tables:
        places = [n for n, row in enumerate(rows) if id_columns(row)]
        if places:
            place = next((n for n in places if name_columns(rows[n], 0)), places[0])
            header = rows[place]
            for block, key in enumerate(id_columns(header)):
                login = None if block else column(header, *LOGINS)
                students += listed(rows[place + 1 :], key, name_columns(header, block), login)
    return Roster("list", header, students if header else without_header(tables[0]))


def without_header(rows: Table) -> list[Student]:
    """Of two columns, the ids are the one with digits."""
    body = [r for r in rows if all(r[:2])] if rows[0][1:] else [r[0].split(None, 1) for r in rows]
    numeric = [n for n in (0, 1) if all(row[1:] and re.search(r"\d", row[n]) for row in body)]
    if len(numeric) != 1 or not body or any("".join(row[2:]) for row in body):
        raise Unreadable(
            "It needs a header with a column `id` or `学号`, and one `name` or `姓名`.",
            "它需要一行表头，其中有一列叫 `学号` 或 `id`，一列叫 `姓名` 或 `name`。",
        )
    return list(listed(body, numeric[0], [1 - numeric[0]]))


def read_roster(path: Path, encoding: str | None = None) -> Roster:
    tables = list(filter(None, read_tables(path, encoding)))
    if not tables:
        raise Unreadable(f"{path} is empty.", f"{path} 是空的。")
    try:
        return checked(from_platform(tables[0]) or from_list(tables))
    except Unreadable as error:
        raise Unreadable(*error.note.about(str(path))) from None


def checked(roster: Roster) -> Roster:
    if not roster.students:
        raise Unreadable("It lists no student.", "其中没有任何学生。")
    for student in roster.students:
        if re.fullmatch(r"\d[.,]?\d*E\+\d+", student.id, re.IGNORECASE):
            raise Unreadable(
                f"Excel has rounded {student.name}'s id to {student.id}. Start again from the "
                "original, and format that column as text.",
                f"Excel 把 {student.name} 的学号舍入成了 {student.id}。"
                "请从原始文件重新开始，并把这一列设为文本格式。",
            )
        other = roster.with_id(student.id)
        if other and heading(other.name) != heading(student.name):
            raise Unreadable(
                f"{student.name} and {other.name} both have the id {student.id}.",
                f"{student.name} 和 {other.name} 的学号都是 {student.id}。",
            )
    once_each = list(roster.ids.values())
    return Roster(roster.platform, roster.header, once_each, roster.maxima, roster.left_out)


def roster_as_json(roster: Roster) -> str:
    students = [astuple(student) for student in roster.students]
    return json.dumps([roster.platform, roster.header, students, roster.maxima, roster.left_out])


def roster_from_json(path: Path) -> Roster:
    try:
        platform, header, rows, maxima, left_out = json.loads(path.read_bytes())
    except (ValueError, TypeError):
        raise Unreadable(
            f"{path} is damaged. Give --roster again.", f"{path} 已损坏。请重新给出 --roster。"
        ) from None
    students = [Student(i, name, tuple(row), tuple(n), status) for i, name, row, n, status in rows]
    return Roster(platform, header, students, maxima, left_out)
