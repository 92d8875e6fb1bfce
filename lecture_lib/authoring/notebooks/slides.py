"""Slide metadata, from which `jupyter nbconvert --to slides` makes a deck."""

import ast
from contextlib import suppress

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.sources import CLAIMS


def is_set_up(cell: NotebookNode) -> bool:
    with suppress(SyntaxError):
        imports = ast.Import | ast.ImportFrom
        return sum(isinstance(node, imports) for node in ast.parse(cell.source).body) > 1
    return False


def mark_slides(cells: list[NotebookNode]) -> None:
    """A heading starts a column of slides, one to a cell, so a result follows its prediction."""
    for cell in cells:
        is_prose = cell.cell_type == "markdown"
        unwanted = {"navigation", CLAIMS, "needs-kernel"} & set(cell.metadata.get("tags", []))
        if unwanted or (not is_prose and is_set_up(cell)):
            kind = "skip"
        else:
            kind = "slide" if is_prose and cell.source.startswith(("# ", "## ")) else "subslide"
        cell.metadata["slideshow"] = {"slide_type": kind}
