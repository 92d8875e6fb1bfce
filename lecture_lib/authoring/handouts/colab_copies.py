"""The copies of the notebooks that Colab opens.

Colab loads one file by itself, so a relative link leads nowhere, and it has its own way to fold.
"""

import copy
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from lecture_lib.authoring.handouts.launch_urls import COLAB_FOLDER, Launcher
from lecture_lib.authoring.notebooks.build import read_notebook, stamp
from lecture_lib.authoring.notebooks.catalog import LINK, Edition

STAMP = "colab_stamp"  # in a copy's metadata: the hash of its cells as they were written


def colab_copy(
    notebook: NotebookNode, here: Edition, course: list[Edition], launcher: Launcher
) -> str:
    paths = {edition.path for edition in course}

    def absolute(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        path = here.follow(link["path"])
        address = launcher.colab_url(path) if path in paths else launcher.file_url(path)
        return f"[{link['text']}]({address})"

    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        hidden = cell.metadata.get("jupyter", {})
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(absolute, cell.source)
        elif hidden.get("outputs_hidden"):  # it appears when the cell is run, as in JupyterLab
            cell.outputs, cell.execution_count = [], None
            del hidden["outputs_hidden"]
            cell.metadata.pop("collapsed", None)
        if cell.cell_type == "code" and hidden.get("source_hidden"):
            has_title = cell.source.startswith("# ")  # a comment in the first line
            cell.source = "#@title" + (cell.source[1:] if has_title else f"\n{cell.source}")
            cell.metadata["cellView"] = "form"
    notebook.metadata[STAMP] = stamp(notebook.cells)
    return str(nbformat.writes(notebook)) + "\n"


def is_untouched_copy(path: Path) -> bool:
    try:
        notebook = read_notebook(path)
    except ValueError:
        return False
    return bool(notebook.metadata.get(STAMP) == stamp(notebook.cells))


def earlier_copies(root: Path) -> dict[str, bool]:
    """For each notebook where copies go, whether it is ours to replace."""
    paths = (root / COLAB_FOLDER).rglob("*.ipynb")
    return {path.relative_to(root).as_posix(): is_untouched_copy(path) for path in sorted(paths)}
