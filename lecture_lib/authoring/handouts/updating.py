"""Writing a handout into a folder, and bringing it up to date, without ever losing someone's work.

A record in the folder holds what was chosen, and the hash of each file as it was written. A file
that still has that hash is ours to replace; any other file is someone's work.
"""

import hashlib
import json
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from lecture_lib.authoring.handouts.contents import (
    FIRST_TIME,
    Selection,
    edition_at,
    handout_files,
    is_handout,
    lessons_in,
)
from lecture_lib.authoring.handouts.copies import may_be, notebooks_in, original_of
from lecture_lib.authoring.handouts.merge_answers import carry_over
from lecture_lib.authoring.handouts.record import (
    BACKUPS,
    RECORD,
    Record,
    read_record,
    remembered_choice,
    write_record,
)
from lecture_lib.authoring.notebooks.build import (
    is_edited,
    is_launch_cell,
    read_notebook,
    stored_stamp,
)
from lecture_lib.files import write_atomically


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def as_bytes(notebook: NotebookNode) -> bytes:
    return (nbformat.writes(notebook) + "\n").encode("utf-8")


def look_at(path: Path) -> tuple[str | None, NotebookNode | None]:
    """A file's hash, badges apart, and the notebook if it is one."""
    if path.is_symlink() or not path.is_file():
        return None, None
    notebook = read_whole(path) if path.suffix.lower() == ".ipynb" else None
    if notebook and any(map(is_launch_cell, notebook.cells)):
        cells = [cell for cell in notebook.cells if not is_launch_cell(cell)]
        return fingerprint(as_bytes(NotebookNode(notebook, cells=cells))), notebook
    return fingerprint(path.read_bytes()), notebook


def read_whole(path: Path) -> NotebookNode | None:
    """The notebook, unless it is too damaged to be taken apart and written again."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of lost or repeated ids, which we replace
            notebook = read_notebook(path)
        is_edited(notebook)  # reads every part of it that an update needs
        json.dumps(notebook, ensure_ascii=False).encode("utf-8")
    except (OSError, ValueError, AssertionError, AttributeError, KeyError, TypeError):
        return None
    return notebook


def answer_names(name: str) -> set[str]:
    """A lesson has no answers, even where it uses an exercise's id as a name."""
    if (edition := edition_at(name)) is None or edition.kind != "exercise":
        return set()
    from lecture_lib.grading.registry import all_exercises, all_questions  # only now load torch

    return {*(e.id for e in all_exercises()), *(question.id for question in all_questions())}


def merge(
    path: Path, theirs: NotebookNode, original: str, new: NotebookNode, record: Record, backup: Path
) -> None:
    content = as_bytes(carry_over(theirs, new, record.versions(original), answer_names(original)))
    write_atomically(backup, path.read_bytes())
    write_atomically(path, content)


def update(folder: Path, name: str, content: bytes, record: Record, backups: Path) -> str:
    """One file. Returns "written", "current", "merged", "kept" or "unreadable"."""
    path, ours = folder / name, fingerprint(content)
    found, theirs = look_at(path)
    new = nbformat.reads(content.decode("utf-8"), 4) if name.endswith(".ipynb") else None
    if new:
        record.remember(name, new)
    if found == ours:
        outcome = "current"
    elif not (path.exists() or path.is_symlink()) or (found and found == record.files.get(name)):
        outcome = "written"
        if theirs and new and (badges := [c for c in theirs.cells if is_launch_cell(c)]):
            content = as_bytes(NotebookNode(new, cells=badges + new.cells))
        write_atomically(path, content)
        if content.startswith(b"#!"):
            path.chmod(0o755)
    elif found and new and not theirs:
        return "unreadable"
    elif not (theirs and new) or stored_stamp(theirs) == stored_stamp(new):
        return "kept"
    elif may_be(theirs, name, record.versions(name)):
        outcome = "merged"
        merge(path, theirs, name, new, record, backups / name)
    else:
        return "kept"
    record.files[name] = ours
    return outcome


def update_copies(
    folder: Path, files: dict[str, bytes], outcomes: dict[str, str], record: Record, backups: Path
) -> dict[str, str]:
    """The notebooks that hold work and stand under another name. Each is "renamed" or "behind".

    The only worked copy of a notebook is updated where it is. Where there are several, the others
    may be kept on purpose as they once were, so they are only named.
    """
    versions = {name: record.versions(name) for name in files if name in record.cells}
    copies = {}
    for name in notebooks_in(folder):
        is_settled = outcomes.get(name, "kept") != "kept" or (folder / name).is_symlink()
        theirs = None if is_settled else read_whole(folder / name)
        original = original_of(theirs, versions) if theirs and is_edited(theirs) else None
        if theirs and original and original != name:
            copies[name] = original, theirs
    n_copies, done = Counter(original for original, _ in copies.values()), {}
    for name, (original, theirs) in copies.items():
        new = nbformat.reads(files[original].decode("utf-8"), 4)
        if stored_stamp(theirs) == stored_stamp(new):
            continue
        if n_copies[original] == 1 and outcomes[original] in ("written", "current"):
            merge(folder / name, theirs, original, new, record, backups / name)
            done[name] = "renamed"
        else:
            done[name] = "behind"
    return done


def remove_unwanted(folder: Path, files: dict[str, bytes], record: Record) -> dict[str, str]:
    """A chosen lesson stays even if the course that we update from lacks it."""
    outcomes = {}
    for name in sorted(record.files.keys() - files.keys()):
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()) or not path.exists():
            del record.files[name]
        elif record.selection.asks_for(name):
            outcomes[name] = "left"
        elif look_at(path)[0] != record.files[name]:
            outcomes[name] = "kept"
        else:
            path.unlink()
            outcomes[name] = "removed"
            del record.files[name]
            with suppress(OSError):  # not yet empty
                path.parent.rmdir()
                path.parent.parent.rmdir()
    return outcomes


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
    record.selection = selection or remembered_choice(course, record)
    if solutions is not None:
        record.selection = replace(record.selection, solutions=solutions)
    files, outcomes = handout_files(course, record.selection, strict), {}
    refuse_another_library(folder, files, record)
    backups = next(path for n in count(1) if not (path := folder / BACKUPS / str(n)).exists())
    try:
        for name, content in files.items():
            outcomes[name] = update(folder, name, content, record, backups)
        outcomes |= remove_unwanted(folder, files, record)
        outcomes |= update_copies(folder, files, outcomes, record, backups)
        if is_handout(course):
            record.offered = lessons_in(course)
        for name, text in FIRST_TIME.items():
            if not (folder / name).exists():
                write_atomically(folder / name, text)
    finally:
        write_record(folder, record)
    return outcomes
