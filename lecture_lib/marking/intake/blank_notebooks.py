"""What the course's own exercise notebooks say, as they were handed out."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from lecture_lib.files import installed_course
from lecture_lib.language import tr
from lecture_lib.marking.intake.notebooks import Cell, read_notebook
from lecture_lib.marking.text import Unreadable

MODEL_ANSWER = re.compile(r"<summary>(Model answer|参考答案).*?</summary>")
# Students hand in the notebooks of earlier releases too. tests/released/record.py adds to this.
RELEASED_LINES = Path(__file__).with_name("released_lines.txt")


@cache
def cells_in(folder: str, notebook: str) -> list[Cell]:
    with suppress(Unreadable):  # a handout may lack it
        return read_notebook(installed_course() / folder / f"{notebook}.ipynb").all_cells
    return []


def in_this_language(folder: str, notebook: str) -> list[Cell]:
    """A lesson that is in one language only is given in that."""
    first, second = tr(folder, f"{folder}/zh"), tr(f"{folder}/zh", folder)
    return cells_in(first, notebook) or cells_in(second, notebook)


def both_editions(notebook: str) -> list[Cell]:
    return cells_in("exercises", notebook) + cells_in("exercises/zh", notebook)


def line_hash(line: str) -> str:
    """Handouts and Colab's copies change the links, the navigation and the cells' titles."""
    is_changed = re.match(r"\[.*\.ipynb.*\)|# ?@title", line)
    line = "" if is_changed else re.sub(r"\[([^][]*)\]\([^()]*\)", r"\1", line)
    return hashlib.sha256("".join(line.split()).encode("utf-8", "replace")).hexdigest()[:8]


def text_lines(cells: Iterable[Cell]) -> set[str]:
    """The hashes of the lines that hold prose: all Markdown, and the comments in code."""
    lines = ((cell.kind, line) for cell in cells for line in cell.source.split("\n"))
    return {line_hash(line) for kind, line in lines if kind != "code" or "#" in line}


@cache
def our_lines(notebook: str) -> set[str]:
    return {*RELEASED_LINES.read_text("ascii").split(), *text_lines(both_editions(notebook))}


def lesson_title(notebook: str) -> str:
    cells = (cell for cell in in_this_language("notebooks", notebook) if cell.kind == "markdown")
    return next((c.source.splitlines()[0][2:] for c in cells if c.source[:2] == "# "), notebook)


def neighbour(name: str, notebook: str, step: int) -> str:
    """The cell before or after the one in which an answer is written."""
    cells = in_this_language("exercises", notebook)
    places = [n for n, c in enumerate(cells[:-1]) if re.search(rf"^{name} =", c.source, re.M)]
    return cells[places[0] + step].source if places else ""


def model_answer(question: str, notebook: str) -> str:
    parts = MODEL_ANSWER.split(neighbour(question, notebook, 1))
    return parts[-1].replace("</details>", "").strip() if parts[1:] else ""


def options(exercise: str, notebook: str) -> dict[str, str]:
    """The text of each letter of a multiple-choice exercise."""
    return dict(re.findall(r"^- \*\*(\w)\.?\*\* *(.+)", neighbour(exercise, notebook, -1), re.M))
