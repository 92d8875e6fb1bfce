"""The feedback pages, under the names and in the forms that a platform's bulk upload takes."""

import html
import io
import json
import re
import zipfile
from collections.abc import Iterable

from lecture_lib.marking.intake.file_names import MOODLE
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.roster import Roster
from lecture_lib.marking.intake.submissions import Submission

Member = tuple[str, bytes]


def zipped(members: Iterable[Member]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for (
            name,
            data,
        ) in members:  # a ZipInfo has a fixed date, so the same pages give the same zip
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def body_of(page: bytes) -> str:
    """With its formulas as they were typed, since Jupyter would strip MathML."""
    body = page.decode("utf-8").partition("</style>")[2].replace("</html>", "").strip()
    return re.sub(r'<span title="([^"]*)"><math.*?</math></span>', r"\1", body, flags=re.DOTALL)


def as_notebook(page: bytes) -> bytes:
    """One line of HTML, so that nothing that a student wrote is read as Markdown or LaTeX."""
    body = re.sub(r"(?<=>)\n(?=<)", "", body_of(page))
    body = re.sub(r"[\r\n$\\`]", lambda found: f"&#{ord(found[0])};", body)
    body = re.sub("<(pre|blockquote)", r'<\1 style="white-space:pre-wrap"', body)
    source = f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
    cell = {"cell_type": "markdown", "id": "feedback", "metadata": {}, "source": source}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}  # or Jupyter asks
    notebook = {"cells": [cell], "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, ensure_ascii=False).encode("utf-8")


def as_script(page: bytes) -> bytes:
    text = html.unescape(re.sub("<[^>]*>", " ", body_of(page)))
    return "".join(f"# {line.strip()}\n" for line in text.splitlines()).encode("utf-8")


def ending_of(file: File) -> str:
    """Of the upload itself: what is inside a zip has further parts."""
    if len(file.parts) > file.depth + 1 or file.top.lower().endswith(".zip"):
        return "zip"
    return "ipynb" if file.is_work else "py" if file.is_script else ""


def for_canvas(uploads: list[File], page: bytes) -> Member | None:
    """The student gets our bytes under the name of their own upload, so it must be current."""
    last = max(uploads, key=lambda file: file.attachment or 0)
    current = [file for file in uploads if file.runs & last.runs and ending_of(file)]
    if not current:
        return None
    file = max(current, key=lambda file: (file.is_work, file.attachment))
    start, ending = file.top.rpartition(f"_{file.attachment}_")[0], ending_of(file)
    forms = {"ipynb": as_notebook, "py": as_script, "zip": lambda p: zipped([("feedback.html", p)])}
    return f"{start}_{file.attachment}_feedback.{ending}", forms[ending](page)


def member_for(
    submission: Submission, roster: Roster | None, name: str, page: bytes
) -> Member | None:
    """None if Canvas has no upload of this student's that could carry it."""
    parts = [part for file in submission.uploads for part in file.parts[file.depth :]]
    moodle = next(filter(None, map(MOODLE.match, parts)), None)
    platform = roster.platform if roster and submission.listed else None
    if moodle or platform == "moodle":
        who = re.sub(r'[_<>:"/\\|?*]', " ", moodle["name"] if moodle else submission.student)
        number = moodle["id"] if moodle and platform != "moodle" else submission.student_id
        # Moodle before 4.1 needs the last underscore, and later releases accept it.
        return (
            f"{who.strip('.~ ') or 'Student'}_{number}_assignsubmission_file_/feedback.html",
            page,
        )
    if from_canvas := [file for file in submission.uploads if file.attachment]:
        return for_canvas(from_canvas, page)
    return name, page
