"""The files that take marks and feedback back into Canvas or Moodle."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lecture_lib.marking.intake.file_names import ANONYMOUS, CANVAS, MOODLE
from lecture_lib.marking.intake.roster import Roster, Student
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.sheets import Row, as_text, column, number

GRADES = ("grade", "成绩", "评分", "分数", "bewertung", "note", "calificación")
MAXIMA = ("maximum grade", "最高分", "最高成绩", "最高分数", "满分", "bestwertung")
CANVAS_COLUMNS = ("student", "id", "sis user id", "sis login id", "integration id", "root account")
Final = Mapping[Student, tuple[float, str]]  # the total, and the instructor's comment on it


def grade_column(roster: Roster) -> int:
    place, maximum = column(roster.header, *GRADES), column(roster.header, *MAXIMA)
    if place is None and not maximum:
        raise ValueError("The worksheet has no column called Grade. Download it in English.")
    return (maximum or 0) - 1 if place is None else place


def for_canvas(roster: Roster, title: str, final: Final) -> list[Row]:
    """A blank cell would wipe a mark, so students who have none are left out."""
    kept = [
        n for name in (*CANVAS_COLUMNS, "section") if (n := column(roster.header, name)) is not None
    ]
    rows: list[Row] = [[*(roster.header[n] for n in kept), as_text(title)]]
    return rows + [[*(as_text(s.row[n]) for n in kept), final[s][0]] for s in final]


def for_moodle(roster: Roster, final: Final) -> list[Row]:
    """The instructor's own sheet, since its headers must be those of their language."""
    grade, maximum = grade_column(roster), column(roster.header, *MAXIMA)
    comment = column(roster.header, "feedback comments", "反馈评语", "反馈意见", "评语")
    rows: list[Row] = [roster.header]
    for student, (total, remark) in final.items():
        row = [cell if cell == "-" else as_text(cell) for cell in student.row]
        has_commas = maximum is not None and re.search(r",\d{1,2}$", row[maximum])
        row[grade] = number(total).replace(".", "," if has_commas else ".")
        if comment is not None and remark:
            row[comment] = as_text(remark)
        rows.append(row)
    return rows


def other_maximum(roster: Roster, maximum: float) -> str | None:
    """Moodle's own maximum, if it is not ours."""
    place = column(roster.header, *MAXIMA) if roster.platform == "moodle" else None
    theirs = roster.students[0].row[place].replace(",", ".") if place is not None else ""
    return theirs if re.fullmatch(r"\d+\.?\d*", theirs) and float(theirs) != maximum else None


def name_in_zip(submission: Submission, roster: Roster | None, page: str) -> str:
    """Each platform finds the student by the start of the name that it gave their upload."""
    parts = [part for file in submission.uploads for part in file.parts[file.depth :]]
    moodle = next(filter(None, map(MOODLE.match, parts)), None)
    is_listed = roster is not None and roster.platform == "moodle" and submission.listed
    if moodle or is_listed:
        name = re.sub(r'[_<>:"/\\|?*]', " ", moodle["name"] if moodle else submission.student)
        participant = moodle["id"] if moodle and not is_listed else submission.student_id
        return f"{name.strip('.~ ') or 'Student'}_{participant}_assignsubmission_file/feedback.html"
    for part in parts:
        if (
            (match := CANVAS.match(part))
            and match["file"]
            and (submission.student_id or ANONYMOUS.match(part))
        ):
            return f"{part[: match.start('file')]}{match['file'].partition('_')[0]}_feedback.html"
        if match := re.match(r"(LATE_)?anon_[A-Za-z0-9]+_\d+_", part):
            return f"{match[0]}feedback.html"
    return page


def zipped(pages: Sequence[tuple[str, Path]]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, path in pages:  # a ZipInfo has a fixed date, so the same pages give the same zip
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()
