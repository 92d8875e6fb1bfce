"""What the site adds to a notebook, from the templates in `files/parts`."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from lecture_lib.authoring.notebooks.sources import UNSAVED
from lecture_lib.language import tr

FILES = Path(__file__).with_name("files")
NEEDS_KERNEL = "needs-kernel"
Cells = list[NotebookNode]


@dataclass(frozen=True)
class Places:
    """Where a page's code can be run. The addresses are relative to the page."""

    launch: list[tuple[str, str]]  # each launch badge's name and link
    notebook: str  # its file, beside the page
    home: str  # the front page, which says how to install the course


@cache
def templates() -> Any:
    loader = FileSystemLoader(FILES / "parts")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("parts.html", globals={"tr": tr}).module


def html_of(name: str, *arguments: Any) -> str:
    return str(getattr(templates(), name)(*arguments))


def part(name: str, *arguments: Any) -> NotebookNode:
    return new_markdown_cell(html_of(name, *arguments))


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def add_tags(cell: NotebookNode, *names: str) -> None:
    cell.metadata["tags"] = tags(cell) + list(names)


def needs_kernel(cell: NotebookNode) -> bool:
    """So tagged, or its output is the verdict on a blank that the student fills in."""
    has_blank = UNSAVED in tags(cell) and re.search(r"^\w+ = \.\.\.", cell.source, re.MULTILINE)
    return NEEDS_KERNEL in tags(cell) or bool(has_blank)
