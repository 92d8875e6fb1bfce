"""Writing a handout into a folder, and bringing it up to date, without ever losing someone's work.

A record in the folder holds what was chosen, and the hash of each file as it was written. A file
that still has that hash is ours to replace; any other file is someone's work.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from lecture_lib.authoring.handouts.contents import FIRST_TIME, Selection, handout_files
from lecture_lib.authoring.handouts.merge_answers import carry_over, digest, first_release_cells
from lecture_lib.authoring.notebooks.build import is_launch_cell, read_notebook, stored_stamp
from lecture_lib.authoring.notebooks.catalog import FOLDERS
from lecture_lib.files import write_atomically

RECORD, BACKUPS = ".lecture-init.json", "before_update"


@dataclass
class Record:
    files: dict[str, str] = field(default_factory=dict)  # path: hash
    cells: dict[str, str] = field(default_factory=dict)  # a notebook's path: its cells' digests
    selection: Selection = Selection()


def read_record(folder: Path) -> Record:
    """Without a readable record, every file that differs counts as changed."""
    try:
        saved = json.loads((folder / RECORD).read_text(encoding="utf-8-sig"))
        files = dict(saved["files"])
        had_solutions = any(name.startswith(FOLDERS["solution"]) for name in files)
        selection = Selection(**saved.get("selection", {"solutions": had_solutions}))
        return Record(files, dict(saved.get("cells", {})), selection)
    except (OSError, ValueError, KeyError, TypeError):
        handed_out = (folder / FOLDERS["exercise"]).exists()
        return Record(selection=Selection(solutions=not handed_out or has_solutions(folder)))


def has_solutions(folder: Path) -> bool:
    return any((folder / FOLDERS["solution"]).rglob("*.ipynb"))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def as_bytes(notebook: NotebookNode) -> bytes:
    return (nbformat.writes(notebook) + "\n").encode("utf-8")


def look_at(path: Path) -> tuple[str | None, NotebookNode | None]:
    """A file's hash, badges apart, and the notebook if it is one."""
    if path.is_symlink() or not path.is_file():
        return None, None
    with suppress(ValueError):
        if path.suffix == ".ipynb":
            notebook = read_notebook(path)
            cells = [cell for cell in notebook.cells if not is_launch_cell(cell)]
            if len(cells) < len(notebook.cells):
                return fingerprint(as_bytes(NotebookNode(notebook, cells=cells))), notebook
            return fingerprint(path.read_bytes()), notebook
    return fingerprint(path.read_bytes()), None


def answer_names() -> set[str]:
    from lecture_lib.grading.registry import all_exercises, all_questions  # only now load torch

    return {*(e.id for e in all_exercises()), *(question.id for question in all_questions())}


def update(folder: Path, name: str, content: bytes, record: Record, backups: Path) -> str:
    """One file. Returns "written", "current", "merged" or "kept"."""
    path, ours = folder / name, fingerprint(content)
    found, theirs = look_at(path)
    new = nbformat.reads(content.decode("utf-8"), 4) if name.endswith(".ipynb") else None
    if found == ours:
        outcome = "current"
    elif not (path.exists() or path.is_symlink()) or (found and found == record.files.get(name)):
        outcome = "written"
        if theirs and new and (badges := [c for c in theirs.cells if is_launch_cell(c)]):
            content = as_bytes(NotebookNode(new, cells=badges + new.cells))
    elif theirs and new and stored_stamp(theirs) not in (None, stored_stamp(new)):
        outcome = "merged"
        given = [*record.cells.get(name, "").split(), *first_release_cells(name)]
        content = as_bytes(carry_over(theirs, new, given, answer_names()))
        write_atomically(backups / name, path.read_bytes())
    else:
        return "kept"
    if outcome != "current":
        write_atomically(path, content)
        if content.startswith(b"#!"):
            path.chmod(0o755)
    record.files[name] = ours
    if new:
        record.cells[name] = " ".join(map(digest, new.cells))
    return outcome


def refuse_another_library(folder: Path, files: dict[str, bytes], record: Record) -> None:
    """With no record of its library, as in a clone, an update would mix two releases' files."""
    library = [name for name in files if name.startswith("lecture_lib/")]
    differs = (
        look_at(folder / name)[0] not in (None, fingerprint(files[name])) for name in library
    )
    if not record.files.keys() & library and any(differs):
        raise ValueError(
            f"{folder} holds another edition of lecture_lib, and no {RECORD} says which files are "
            "yours. Run `lecture init` on a new folder, copy your notebooks over those in it, and "
            "run it again: that carries your answers over. Nothing was changed."
        )


def lay_out(
    course: Path,
    folder: Path,
    solutions: bool | None = None,
    selection: Selection | None = None,
    strict: bool = True,
) -> dict[str, str]:
    """What is not given is as it was last time. Returns what was done with each file."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder.")
    if folder.resolve() == course.resolve():
        raise ValueError(
            f"{folder} is the course itself. Name another folder; or, to update this one, run the "
            "command from a newer copy of the course."
        )
    record = read_record(folder)
    record.selection = selection or record.selection
    if solutions is not None:
        record.selection = replace(record.selection, solutions=solutions)
    files, outcomes = handout_files(course, record.selection, strict), {}
    refuse_another_library(folder, files, record)
    backups = next(path for n in count(1) if not (path := folder / BACKUPS / str(n)).exists())
    try:
        for name, content in files.items():
            outcomes[name] = update(folder, name, content, record, backups)
        for name in sorted(record.files.keys() - files.keys()):
            path = folder / name
            if not path.resolve().is_relative_to(folder.resolve()) or not path.exists():
                del record.files[name]
            elif look_at(path)[0] == record.files[name]:
                path.unlink()
                outcomes[name] = "removed"
                del record.files[name]
                with suppress(OSError):  # not yet empty
                    path.parent.rmdir()
                    path.parent.parent.rmdir()
            else:
                outcomes[name] = "kept"
        for name, text in FIRST_TIME.items():
            if not (folder / name).exists():
                write_atomically(folder / name, text)
    finally:
        saved = json.dumps({"format": 1, **asdict(record)}, indent=1)
        write_atomically(folder / RECORD, saved + "\n")
    return outcomes
