"""Slide metadata, which says where each slide of a lesson begins."""

import re

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.sources import CLAIMS


def is_set_up(cell: NotebookNode) -> bool:
    """It holds the notebook's imports. A later cell may import things too, and is no set-up."""
    return bool(re.search(r"^set_language\(", cell.source, re.MULTILINE))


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
