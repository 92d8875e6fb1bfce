"""Carrying over what earlier releases stored. They kept marks, but no copies of the files.

Their own files are left as they are. When a file with the same bytes is marked again, it takes the
place of its carried marks.
"""

import csv
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lecture_lib.grading.result import FAILED, PASSED
from lecture_lib.marking.catalogue import Catalogue, library_digest
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.stored_files import Entry, StoredFiles, entry_for
from lecture_lib.marking.sheets import read_sheet
from lecture_lib.marking.text import Unreadable, digest

FIRST_RELEASE_COLUMNS = 3 + 59


def read_gradebook(path: Path) -> list[dict[str, str]]:
    """No rows if it is not one of ours."""
    with suppress(Unreadable, csv.Error, ValueError):
        header, *rows = read_sheet(path)
        if header[:3] == ["student", "status", "total"]:
            return [dict(zip(header, row, strict=True)) for row in rows]
    return []


def unquoted(name: str) -> str:
    """Undoes `as_text`."""
    return name.replace(";'", ";").removeprefix("'")


def carried(paper: Any, run: int, earlier_sources: list[str]) -> dict[str, Any]:
    """The marks are taken to hold for the checks as they are now, until those next change."""
    checks = library_digest()
    return {"paper": paper, "run": run, "earlier_sources": earlier_sources, "library": checks}


def from_054872e(folder: Path) -> list[Entry]:
    """`uploads` lists the files, and each has its marks in a JSON file named after its key."""
    try:
        uploads = json.loads((folder / "uploads").read_bytes())
        first_runs = {e["origin"][:32]: e["run"] for e in sorted(uploads, key=lambda e: -e["run"])}
    except (ValueError, KeyError, TypeError):
        raise Unreadable(
            f"{folder / 'uploads'} is damaged, so the earlier results cannot be carried over. "
            "Nothing was changed. Restore it, or mark everything to another --out.",
            f"{folder / 'uploads'} 已损坏，以前的结果无法沿用。没有改动任何文件。"
            "请恢复它，或换一个 --out 重新批改全部作业。",
        ) from None
    entries = []
    for old in uploads:
        place = {name: old[name] for name in ("is_folder", "depth", "source_name")}
        record = folder / f"{digest(old['key'])}.json"
        paper, time = None, (folder / "uploads").stat().st_mtime
        with suppress(OSError, ValueError):
            paper, time = json.loads(record.read_bytes()), record.stat().st_mtime
        own = old["origin"][:32]
        earlier = [
            source for source, run in first_runs.items() if run < old["run"] and source != own
        ]
        known = {
            "hash": old["content"],
            "time": time,
            "carried": carried(paper, old["run"], earlier),
        }
        entries.append(entry_for(File(tuple(old["parts"]), **place), **known))
    return entries


def from_be4fbe2(rows: list[dict[str, str]], time: float, course: Catalogue) -> Iterator[Entry]:
    """Its gradebook is all that it kept of a class: a 1, a 0 or nothing for each exercise."""
    for row in rows:
        student = unquoted(row["student"])
        yield entry_for(File((student,), is_folder=True))
        for notebook, ids in course.ids.items() if row["status"] != "missing" else ():
            marks = {name: row[name] for name in ids if name in row}
            results = {n: [PASSED if m == "1" else FAILED, None, ""] for n, m in marks.items() if m}
            paper = {
                "file": "",
                "notebook": notebook,
                "results": results,
                "readable": bool(results),
            }
            paper["undecided"] = [name for name in marks if not marks[name]] if results else []
            paper["stops"] = [row["status"]] if row["status"] not in ("ok", "unreadable") else []
            if marks:
                file = File((student, f"{notebook}.ipynb"))
                yield entry_for(file, time=time, carried=carried(paper, 0, []))


def carry_over(stored: StoredFiles, folder: Path, gradebook: Path, course: Catalogue) -> None:
    """Safe to repeat, since it is one more run's list, which is written whole or not at all."""
    sources = {run["source"] for _, run in stored.runs()}
    if (folder / "uploads").exists():
        source = f"054872e {hashlib.sha256((folder / 'uploads').read_bytes()).hexdigest()[:32]}"
        entries = from_054872e(folder) if source not in sources else []
    else:
        rows = [] if sources else read_gradebook(gradebook)
        is_first_release = (
            rows and len(rows[0]) == FIRST_RELEASE_COLUMNS and "out_of" not in rows[0]
        )
        if not is_first_release or any(
            mark not in ("", "0", "1") for row in rows for mark in list(row.values())[3:]
        ):
            return
        source, entries = "be4fbe2", list(from_be4fbe2(rows, gradebook.stat().st_mtime, course))
    if entries:
        stored.add(source, entries, "earlier_release")
