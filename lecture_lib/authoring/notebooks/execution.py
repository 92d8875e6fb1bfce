"""Running a notebook, and keeping only the outputs that are fit to store."""

import os
import re
from pathlib import Path

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.sources import UNSAVED

CELL_TIMEOUT_S = 600
WIDGET = "application/vnd.jupyter.widget-view+json"
WIPED = re.compile(r"^.*\r(?!\n)", re.MULTILINE)  # what a carriage return has written over


def execute(notebook: NotebookNode, path: Path) -> None:
    """Run the notebook in place, in the folder that it will be saved in."""
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError

    path.parent.mkdir(parents=True, exist_ok=True)
    language_info = notebook.metadata["language_info"]
    client = NotebookClient(
        notebook,
        timeout=CELL_TIMEOUT_S,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    )
    try:
        # The kernel starts in another folder, where it would find the installed lecture_lib.
        paths = [str(Path(__file__).absolute().parents[3]), os.environ.get("PYTHONPATH")]
        client.execute(env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))})
    except CellExecutionError as error:
        plain = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        raise ValueError(f"{path} failed and was not written.\n{plain}") from None
    notebook.metadata["language_info"] = language_info  # the kernel's has a version number
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not is_progress_bar(output)]
            if UNSAVED in cell.metadata.get("tags", []):
                cell.outputs = []
            for output in cell.outputs:
                if output.get("name") == "stderr":
                    raise ValueError(f"{path} warned and was not written.\n{output.text}")
                if "text" in output:
                    output.text = WIPED.sub("", output.text)
                # A saved widget has no kernel behind it, so only its text stand-in is kept.
                output.get("data", {}).pop(WIDGET, None)


def is_progress_bar(output: NotebookNode) -> bool:
    if "\r" in output.get("text", ""):
        return not WIPED.sub("", output.text).strip()
    data = output.get("data", {})
    return WIDGET in data and re.search(r"\[\d\d:\d\d", data.get("text/plain", "")) is not None
