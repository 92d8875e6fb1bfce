"""Generating a notebook from its source, and telling whether the one on disk is current.

A notebook carries a stamp: a hash of the cells that it was built with. It is stale if its source
now gives another stamp, and edited if its own cells do. So a student's answers never make a
notebook stale, and an edited notebook is never overwritten.
"""

import hashlib
import json
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from lecture_lib.authoring.notebooks.catalog import Edition, editions, navigation
from lecture_lib.authoring.notebooks.execution import execute
from lecture_lib.authoring.notebooks.slides import mark_slides
from lecture_lib.authoring.notebooks.sources import render_cells
from lecture_lib.files import write_atomically

FORMAT_VERSION = 1
LAUNCH_TAG = (
    "launch"  # the badges, and Colab's install, belong to `lecture links`, not to the source
)


def render(root: Path, edition: Edition) -> NotebookNode:
    """The notebook that the source gives now, not yet run."""
    cells = render_cells(edition.source_in(root), edition.language, edition.kind != "exercise")
    links = navigation(edition, editions(root))
    top, bottom = (new_markdown_cell(links, metadata={"tags": ["navigation"]}) for _ in range(2))
    cells = [top, *cells, bottom]
    mark_slides(cells)
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        "lecture": {
            "format": FORMAT_VERSION,
            "name": edition.name,
            "language": edition.language,
            "stamp": stamp(cells),
        },
    }
    return new_notebook(cells=cells, metadata=metadata)


def is_launch_cell(cell: NotebookNode) -> bool:
    return LAUNCH_TAG in cell.metadata.get("tags", [])


def stamp(cells: list[NotebookNode]) -> str:
    content = [
        (cell.cell_type, cell.source, cell.metadata.get("tags", []))
        for cell in cells
        if cell.source.strip() and not is_launch_cell(cell)
    ]
    return hashlib.sha256(json.dumps(content).encode("ascii")).hexdigest()[:16]


def read_notebook(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a readable notebook: {error}") from None


def write_notebook(path: Path, notebook: NotebookNode) -> None:
    write_atomically(path, nbformat.writes(notebook) + "\n")


def stored_stamp(notebook: NotebookNode) -> str | None:
    return notebook.metadata.get("lecture", {}).get("stamp")


def is_edited(notebook: NotebookNode) -> bool:
    return stamp(notebook.cells) != stored_stamp(notebook)


def is_stale(root: Path, edition: Edition) -> bool:
    path = root / edition.path
    if not path.exists():
        return True
    return stored_stamp(read_notebook(path)) != stored_stamp(render(root, edition))


def title(notebook: NotebookNode) -> str:
    """The first top-level heading, or nothing."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.+)", prose, flags=re.MULTILINE)
    return heading[1].strip() if heading else ""


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [
        cell for cell in notebook.cells if cell.cell_type == "code" and not is_launch_cell(cell)
    ]


def build(root: Path, edition: Edition, rerun: bool = False) -> str:
    """Bring one notebook up to date. Returns "current", "edited", "written" or "ran".

    If only prose changed, the outputs of the last run are kept, unless rerun is set.
    """
    path = root / edition.path
    new = render(root, edition)
    old = read_notebook(path) if path.exists() else None
    if old is not None and is_edited(old):
        return "edited"
    outcome = "written"
    old_code = code_cells(old) if old is not None else []
    has_run = all(cell.execution_count for cell in old_code)
    same_code = [c.source for c in old_code] == [c.source for c in code_cells(new)]
    if edition.kind != "exercise" and (rerun or not same_code or not has_run):
        execute(new, path)
        outcome = "ran"
    elif old is not None and stored_stamp(old) == stored_stamp(new):
        return "current"
    elif edition.kind != "exercise":
        for cell, ran in zip(code_cells(new), old_code, strict=True):
            cell.outputs, cell.execution_count = ran.outputs, ran.execution_count
    if old is not None:
        new.cells[:0] = [cell for cell in old.cells if is_launch_cell(cell)]
    write_notebook(path, new)
    return outcome
