"""Turning a notebook's cells into a page's: guesses, questions, pictures and places to run code."""

import base64
import io
import json
import re
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.image import imread
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from lecture_lib.authoring.notebooks.sources import CLAIMS, REVEAL, UNSAVED
from lecture_lib.authoring.site.questions import rules_of
from lecture_lib.grading.registry import all_exercises, all_questions
from lecture_lib.language import tr

FILES = Path(__file__).with_name("files")
NEEDS_KERNEL = "needs-kernel"
LEAST_SCALE = 0.75  # a picture shrinks this far, and then scrolls
PREDICT = re.compile(r"\*\*(Predict\.?|先猜一猜)\*\*")
RUN = re.compile(r"\*\*(Run\.?|运行)\*\*")
EXPLANATION = re.compile(r"\A<details>\n(<summary[^>]*>)<b>.*?</b>")
# How to fill in a notebook, which is no help on a page.
TYPING = re.compile(
    r"^(Replace each|把每处) `\.\.\.`.*| between the quotes|在引号之间", flags=re.MULTILINE
)
Cells = list[NotebookNode]
Places = tuple[list[tuple[str, str]], str]  # each launch badge's name and link; the front page


@cache
def parts() -> Any:
    loader = FileSystemLoader(FILES / "parts")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return templates.get_template("parts.html", globals={"tr": tr}).module


def part(name: str, *arguments: Any) -> NotebookNode:
    return new_markdown_cell(str(getattr(parts(), name)(*arguments)))


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def wait_for(form: str, cell: NotebookNode) -> None:
    """Hide a result, or its explanation, until that form has been answered."""
    names = ["waits", f"for-{form.replace('_', '-')}"]
    if cell.cell_type == "code":
        cell.metadata["tags"] = tags(cell) + names
    else:
        classes = " ".join(f"tag_{name}" for name in names)
        cell.source = cell.source.replace("<details>", f'<details class="{classes}">', 1)


def with_guesses(cells: Cells) -> Cells:
    """A box before each prediction's result."""
    page: Cells = []
    is_asked, form = False, ""
    for cell in cells:
        if cell.cell_type == "markdown":
            if cell.source.startswith("## "):
                is_asked, form = False, ""
            if EXPLANATION.match(cell.source):
                label = tr("What it shows", "结果说明了什么")
                cell.source = EXPLANATION.sub(rf"<details>\n\1<b>{label}</b>", cell.source)
                if form:
                    wait_for(form, cell)
            is_asked |= bool(PREDICT.search(cell.source)) and not cell.source.startswith("# ")
        elif cell.outputs:
            if REVEAL in tags(cell) and is_asked:
                is_asked, form = False, f"guess-{len(page)}"
                page.append(part("guess", form))
            if form and {REVEAL, CLAIMS} & set(tags(cell)):
                wait_for(form, cell)
        page.append(cell)
    return page


def with_questions(cells: Cells, solved: Cells, places: Places) -> Cells:
    """A form for each answer that needs no Python, and what the solution printed after it."""

    def unchecked(code: str) -> str:
        return re.sub(r"^ *assert .*\n?", "", code, flags=re.MULTILINE).strip()

    exercises = {exercise.id: exercise for exercise in all_exercises()}
    rules = {name: rules_of(exercises[name]) for name in exercises if name in json.dumps(cells)}
    essays = {question.id for question in all_questions()}
    printed = {unchecked(c.source): c.outputs for c in solved if c.cell_type == "code"}
    page: Cells = []
    form = ""
    for cell in cells:
        code = cell.source if cell.cell_type == "code" else ""
        cell.source = code or TYPING.sub("", cell.source)
        answered = found[1] if (found := re.match(r'(\w+) = (\.\.\.|""")', code)) else ""
        checked = found[1] if (found := re.fullmatch(r'check\("(\w+)", \1\)', code)) else ""
        if rule := rules.get(checked):
            form = checked
            page.append(part("question", form, rule, json.dumps(rule, ensure_ascii=False)))
        elif checked:
            form = ""
            words = tr("This one needs Python. Do it on:", "这道题要运行 Python，可以在这里做：")
            page.append(part("note", words, *places))
        elif answered in essays:
            page.append(part("essay", answered))
        elif code.startswith("progress("):
            if page[-1].source.startswith("## "):
                page.pop()
        elif not rules.get(answered):
            if code and form and RUN.match(page[-1].source) and printed.get(unchecked(code)):
                cell.outputs = printed[unchecked(code)]
                wait_for(form, cell)
            page.append(cell)
    return page


def with_notes(cells: Cells, places: Places) -> Cells:
    """Say so where an output is missing because it takes a kernel."""
    page = []
    for cell in cells:
        page.append(cell)
        if cell.cell_type == "code" and {NEEDS_KERNEL, UNSAVED} & set(tags(cell)):
            cell.outputs = []
            words = tr("To see this cell's output, run it on:", "想看这个单元格的输出，请运行它：")
            page.append(part("note", words, *places))
    return page


def picture(png: str, alt: str) -> str:
    least = LEAST_SCALE * imread(io.BytesIO(base64.b64decode(png))).shape[1]
    more = tr("← Scroll sideways for the rest →", "← 左右滑动，查看完整的图 →")
    return (
        f'<div class="picture"><img src="data:image/png;base64,{png}" alt="{alt}" '
        f'style="min-width:{least:.0f}px"></div><small>{more}</small>'
    )


def make_pictures_legible(cell: NotebookNode) -> None:
    inline = re.compile(r'<img alt="([^"]*)" src="data:image/png;base64,([^"]*)">')
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if png := data.pop("image/png", None):
            alt = output.metadata.get("image/png", {}).get("alt") or tr("A figure", "插图")
            data["text/html"] = picture(png.strip(), escape(alt))
        elif "text/html" in data:
            data["text/html"] = inline.sub(lambda tag: picture(tag[2], tag[1]), data["text/html"])
