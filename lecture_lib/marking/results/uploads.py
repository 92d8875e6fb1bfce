"""The sheet that takes the final totals back into Canvas or Moodle."""

import re
from collections.abc import Iterator, Mapping

from lecture_lib.marking.intake.roster import Roster, Student
from lecture_lib.marking.sheets import Row, as_text, column, number
from lecture_lib.marking.text import Note, Unreadable

GRADES = ("grade", "成绩", "评分", "分数", "bewertung", "note", "calificación")
MAXIMA = ("maximum grade", "最高分", "最高成绩", "最高分数", "满分", "bestwertung")
COMMENTS = (
    "feedback comments",
    "评语反馈",
    "反馈评语",
    "反馈意见",
    "评语",
    "feedback als kommentar",
)
CANVAS_IDS = ("id", "sis user id", "sis login id", "integration id", "root account", "section")
Final = Mapping[Student, tuple[float, str]]  # the total, and the instructor's comment on it


def grade_column(roster: Roster) -> int:
    place, maximum = column(roster.header, *GRADES), column(roster.header, *MAXIMA)
    if place is None and not maximum:
        raise Unreadable(
            "The worksheet has no column called Grade. Download it in English.",
            "评分工作表里没有“成绩”这一列。请把 Moodle 切换成英文后重新下载。",
        )
    return (maximum or 0) - 1 if place is None else place


def canvas_columns(roster: Roster, title: str) -> list[int]:
    """The export heads an assignment `Title (88)`, and the import finds it by that number."""

    def plain(text: str) -> list[str]:
        return text.casefold().split()

    heads = {n: re.fullmatch(r"(.*) \(\d+\)", text) for n, text in enumerate(roster.header)}
    return [n for n, head in heads.items() if head and plain(title) in map(plain, head.group(0, 1))]


def for_canvas(roster: Roster, title: str, final: Final) -> list[Row]:
    """A blank cell would wipe a mark, so students who have none are left out."""
    kept = [n for name in CANVAS_IDS if (n := column(roster.header, name)) is not None]
    found = canvas_columns(roster, title)
    head = roster.header[found[0]] if len(found) == 1 else title
    rows: list[Row] = [["Student", *(roster.header[n] for n in kept), as_text(head)]]
    return rows + [
        [as_text(s.name), *(as_text(s.row[n]) for n in kept), final[s][0]] for s in final
    ]


def for_moodle(roster: Roster, final: Final) -> list[Row]:
    """The instructor's own sheet, since its headers must be those of their language."""
    grade, maximum = grade_column(roster), column(roster.header, *MAXIMA)
    comment = column(roster.header, *COMMENTS)
    rows: list[Row] = [roster.header]
    for student, (total, remark) in final.items():
        row = [cell if cell == "-" else as_text(cell) for cell in student.row]
        has_commas = maximum is not None and re.search(r",\d{1,2}$", row[maximum])
        row[grade] = number(total).replace(".", "," if has_commas else ".")
        if comment is not None and remark:
            row[comment] = as_text(remark)
        rows.append(row)
    return rows


def upload_warnings(roster: Roster, title: str, maximum: float, final: Final) -> Iterator[Note]:
    if roster.platform == "canvas":
        found = canvas_columns(roster, title)
        said = roster.maxima[found[0]] if len(found) == 1 and roster.maxima else ""
        if len(found) != 1:
            yield Note(
                f"Canvas's export has no one assignment called “{title}”, so its import will ask "
                "which is meant. To settle it, set `title` to that column's heading.",
                f"在 Canvas 导出的成绩册里找不到唯一一个名为“{title}”的作业，"
                "导入时它会询问是哪一个。把 `title` 设为那一列的表头即可。",
            )
    else:
        place = column(roster.header, *MAXIMA)
        said = "" if place is None else roster.students[0].row[place]
        if column(roster.header, *COMMENTS) is None and any(c for _, c in final.values()):
            yield Note(
                "The worksheet has no column for feedback comments, so your comments are only on "
                "the feedback pages.",
                "评分工作表里没有评语这一列，所以你的评语只出现在反馈页面上。",
            )
    theirs = re.sub(r"[ ,.](?=\d{3}\b)", "", said).replace(",", ".")  # as in 1,000.00 or 7,50
    if re.fullmatch(r"\d+\.?\d*", theirs) and not abs(float(theirs) - maximum) < 0.005:
        platform = roster.platform.title()
        yield Note(
            f"{platform}'s maximum is {float(theirs):g} and the assignment's is {maximum:g}. "
            f"{platform} does not scale scores, so make the two agree before you upload.",
            f"{platform} 里的满分是 {float(theirs):g}，而作业文件的满分是 {maximum:g}。"
            f"{platform} 不会换算分数，请先让两者一致再上传。",
        )
