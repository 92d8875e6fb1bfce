"""Telling the cells that the course wrote from a student's own, by a digest of their text."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.build import is_launch_cell

# A clone, or a folder of release be4fbe2, has no list of the cells that it was given.
RELEASED = Path(__file__).with_name("released_cells.json")
# What an update writes where an answer could not take the place of its blank.
POINTERS = {
    "en": "# Your answer to {} is in another cell of this notebook, where you left it.",
    "zh": "# 你对 {} 的作答在这个笔记本的另一个单元格里，位置没有变。",
}
POINTER = re.compile("|".join(text.format(r"\w+") for text in POINTERS.values()))


def text_of(cell: NotebookNode) -> str:
    return POINTER.sub("", cell.source).strip().replace("\r\n", "\n")


def digest(cell: NotebookNode) -> str:
    return hashlib.sha256(text_of(cell).encode(errors="replace")).hexdigest()[:8]


def digests(notebook: NotebookNode) -> list[str]:
    return [digest(cell) for cell in notebook.cells if not is_launch_cell(cell)]


@cache
def releases() -> list[dict[str, str]]:
    return list(json.loads(RELEASED.read_bytes()).values())


def released_versions(path: str) -> list[list[str]]:
    """The digests of this notebook's cells, in each release that had it."""
    return [release[path].split() for release in releases() if path in release]


def share_found(version: Sequence[str], found: Sequence[str]) -> float:
    """From 0 to 1: how far a notebook with the `found` cells is that version."""
    return 2 * len(set(version) & set(found)) / max(len(set(version)) + len(set(found)), 1)
