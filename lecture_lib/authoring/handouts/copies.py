"""Finding the course's notebooks that someone has renamed, moved or copied within their folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from nbformat import NotebookNode

from lecture_lib.authoring.handouts.contents import edition_at
from lecture_lib.authoring.handouts.known_cells import digests, share_found
from lecture_lib.authoring.handouts.launch_urls import COLAB_FOLDER
from lecture_lib.authoring.handouts.record import BACKUPS, RECORD

NOT_SEARCHED = {BACKUPS, COLAB_FOLDER, "lecture_lib", "_site", "node_modules"}
# A folder with one of these is another copy of the course, or a Python environment.
SEPARATE = (RECORD, "course.py", "pyvenv.cfg", "conda-meta")
RECOGNISED = 0.3  # the share of cells by which a notebook that lost its metadata is known


def notebooks_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in NOT_SEARCHED
            and not any(os.path.exists(Path(parent, name, sign)) for sign in SEPARATE)
        )
        for name in sorted(files):
            if name.lower().endswith(".ipynb") and not name.startswith("."):
                yield Path(parent, name).relative_to(folder).as_posix()


def may_be(notebook: NotebookNode, path: str, versions: Sequence[Sequence[str]]) -> bool:
    """Whether this can be a form of the course's notebook at that path."""
    edition, built_as = edition_at(path), notebook.metadata.get("lecture", {})
    if edition and "name" in built_as:
        return (built_as["name"], built_as.get("language")) == (edition.name, edition.language)
    found = digests(notebook)
    return any(share_found(version, found) >= RECOGNISED for version in versions)


def original_of(notebook: NotebookNode, versions: Mapping[str, list[list[str]]]) -> str | None:
    """The path of the course's notebook that this one came from, if any."""
    found = digests(notebook)
    # Right answers make an exercise look like its solution, but only that ends in an assertion.
    is_solved = any(cell.source.startswith("assert progress(") for cell in notebook.cells)
    shares = {
        path: max(share_found(version, found) for version in known)
        for path, known in versions.items()
        if (edition := edition_at(path))
        and (is_solved or edition.kind != "solution")
        and may_be(notebook, path, known)
    }
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] else None
