"""Signing the notebooks that are as they were built, so that JupyterLab runs their stored scripts.

`lecture build` lists a checksum of each, outputs and all. A notebook cannot vouch for itself: one
that differs from the list is never signed, whatever it says.
"""

import hashlib
import json
from contextlib import closing
from pathlib import Path

from nbformat import NotebookNode
from nbformat.sign import NotebookNotary

from lecture_lib.authoring.notebooks.build import is_launch_cell, read_notebook
from lecture_lib.files import write_atomically

CHECKSUMS = "notebooks/checksums.json"


def checksum(notebook: NotebookNode) -> str:
    """Launch cells come and go, and hold nothing that a signature would let run."""
    cells = [cell for cell in notebook.cells if not is_launch_cell(cell) or cell.get("outputs")]
    content = json.dumps([cells, notebook.metadata], sort_keys=True)
    return hashlib.sha256(content.encode("ascii")).hexdigest()


def read_checksums(root: Path) -> dict[str, str]:
    try:
        return dict(json.loads((root / CHECKSUMS).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise ValueError(f"{root / CHECKSUMS} is damaged. Restore it, or delete it.") from None


def as_json(checksums: dict[str, str]) -> str:
    return json.dumps(checksums, indent=1, sort_keys=True) + "\n"


def record_checksum(root: Path, name: str) -> None:
    checksums = read_checksums(root) | {name: checksum(read_notebook(root / name))}
    write_atomically(root / CHECKSUMS, as_json(checksums))


def sign_unchanged(root: Path) -> dict[str, bool]:
    """For each listed notebook that is there, whether it was signed."""
    signed, notary = {}, NotebookNotary()
    with closing(notary.store):
        for name, expected in read_checksums(root).items():
            try:
                notebook = read_notebook(root / name)
            except FileNotFoundError:
                continue
            except (OSError, ValueError):
                notebook = None
            signed[name] = notebook is not None and checksum(notebook) == expected
            if signed[name] and not notary.check_signature(notebook):
                notary.sign(notebook)
    return signed
