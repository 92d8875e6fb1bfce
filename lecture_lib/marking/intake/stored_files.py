"""Every file that any run has seen, with a copy of it. Runs only ever add to this.

`attempts/0001_late.json` lists what one run found in its folder or zip, and `files/` holds the
bytes under their hash. Whose a file is, and whether it counts, is worked out afresh each time.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lecture_lib.files import write_atomically
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.notebooks import LARGEST_MB, TOO_LARGE
from lecture_lib.marking.text import Note, Unreadable, digest

FORMAT = 2
Entry = dict[str, Any]  # one file in a run's list


def source_digest(source: Path) -> str:
    return digest(str(source.resolve()))


def entry_for(file: File, **known: Any) -> Entry:
    """Without the fields that are empty."""
    names = ("parts", "problem", "is_folder", "depth", "source_name", "follows")
    entry = {name: getattr(file, name) for name in names} | known
    return {name: value for name, value in json.loads(json.dumps(entry)).items() if value}


class StoredFiles:
    def __init__(self, folder: Path) -> None:
        self.lists, self.copies = folder / "attempts", folder.absolute() / "files"

    def runs(self) -> Iterator[tuple[int, dict[str, Any]]]:
        found = [(path.stem.partition("_")[0], path) for path in self.lists.glob("*.json")]
        for number, path in sorted((int(n), path) for n, path in found if n.isdecimal()):
            try:
                content = json.loads(path.read_bytes())
                is_known = content["format"] == FORMAT and "files" in content
            except (ValueError, KeyError, TypeError):
                is_known = False
            if not is_known:
                raise Unreadable(
                    f"{path} is damaged, or is from a later release. It lists the files that one "
                    "run saw. Restore it; or delete it, and mark those files again.",
                    f"{path} 已损坏，或来自更新的版本。它记录着某次运行见到的文件。"
                    "请恢复它；或者删除它，再重新批改那些文件。",
                )
            yield number, content

    def add(self, source: str, entries: Sequence[Entry], name: str) -> int:
        """Returns the run's number. A source that is as it was last time adds nothing."""
        number, unchanged = 0, None
        for number, run in self.runs():
            if run["source"] == source:
                unchanged = number if run["files"] == entries else None
        if unchanged is not None:
            return unchanged
        content = {"format": FORMAT, "source": source, "files": entries}
        write_atomically(self.lists / f"{number + 1:04}_{name[:40]}.json", json.dumps(content))
        return number + 1

    def keep(self, files: Iterable[File], source: Path) -> int:
        """The copies are written before the list, so that a kill leaves no file half known."""
        zip_time = source.stat().st_mtime if source.suffix.lower() == ".zip" else 0
        entries = [self.copied(file, zip_time) for file in files]
        return self.add(source_digest(source), entries, source.resolve().name)

    def copied(self, file: File, zip_time: float) -> Entry:
        if file.is_folder:
            return entry_for(file)
        # A student's own zip dates all that is in it.
        times = [*file.times[file.depth :], *file.times[: file.depth][::-1], zip_time]
        known = {"time": next(filter(None, times), 0), "zip_time": zip_time}
        try:
            if file.path is None:
                return entry_for(file, **known)
            if (size := file.path.stat().st_size) > LARGEST_MB * 1e6:
                problem = file.problem or (TOO_LARGE if file.is_work else None)
                return entry_for(file, **known, hash=digest(size), problem=problem)
            content = file.path.read_bytes()
        except OSError as error:
            problem = Note(f"{error.strerror}.", f"无法打开（{error.strerror}）。")
            return entry_for(file, **known, problem=problem if file.is_work else None)
        name = hashlib.sha256(content).hexdigest()[:32]
        copy = self.copies / name
        if not copy.exists() or copy.stat().st_size != len(content):
            write_atomically(copy, content)
        return entry_for(file, **known, hash=name, has_copy=True)

    def recalled(self, entry: Entry, number: int, source: str) -> File:
        given = {name: entry[name] for name in entry.keys() - {"parts", "problem", "has_copy"}}
        return File(
            tuple(entry["parts"]),
            self.copies / entry["hash"] if entry.get("has_copy") else None,
            Note(*entry["problem"]) if "problem" in entry else None,
            runs=frozenset([number]),
            sources=frozenset([source]),
            **given,
        )

    def everything(self, only_carried: bool = False) -> list[File]:
        """Each file once, but for those that the instructor has renamed."""
        found: dict[tuple[str, str], File] = {}
        last_seen: dict[str, dict[tuple[str, str], File]] = {}  # by source
        removed: dict[str, set[tuple[str, str]]] = {}
        renamed: dict[str, set[tuple[str, str]]] = {}
        for number, run in self.runs():
            source = run["source"]
            files = [self.recalled(entry, number, source) for entry in run["files"]]
            if only_carried and not any(file.carried for file in files):
                continue
            now, before = {(f.key, f.hash): f for f in files}, last_seen.get(source, {})
            gone = before.keys() - now.keys()
            came = {(f.hash, f.time) for name, f in now.items() if name not in before}
            moved = {name for name in gone if is_renamed(before[name], came)}
            removed[source] = (removed.get(source, set()) | gone) - now.keys()
            renamed[source] = (renamed.get(source, set()) | moved) - now.keys()
            last_seen[source] = now
            for name, file in now.items():
                found[name] = merged(found[name], file) if name in found else file
        taken_out = set().union(*removed.values())
        return [
            replace(file, is_removed=True) if name in taken_out else file
            for name, file in sorted(found.items())
            if not all(name in renamed[source] for source in file.sources)
        ]


def is_renamed(old: File, came: set[tuple[str, float]]) -> bool:
    """A renamed file keeps its exact time. Two students' files may well have the same bytes."""
    return old.is_folder or (not old.zip_time and (old.hash, old.time) in came)


def merged(one: File, other: File) -> File:
    """The same name and bytes, seen twice. Which was seen first makes no difference."""
    first = min(one, other, key=lambda f: (f.path is None, f.time, f.zip_time, f.parts))
    return replace(
        first,
        runs=one.runs | other.runs,
        sources=one.sources | other.sources,
        carried=one.carried or other.carried,
    )
