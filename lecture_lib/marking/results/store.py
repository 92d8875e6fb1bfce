"""What earlier runs left beside the gradebook: the uploads that they saw, and each marked paper.

It also knows which outputs are as we wrote them, so that an edited one is never overwritten.
"""

import hashlib
import itertools
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lecture_lib.files import write_atomically
from lecture_lib.grading.result import Result
from lecture_lib.marking.intake.archives import File
from lecture_lib.marking.results.student_marks import Paper
from lecture_lib.marking.text import Note


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode("ascii")).hexdigest()


def read_json(path: Path) -> Any:
    with suppress(OSError, ValueError):  # absent, or damaged
        return json.loads(path.read_bytes())


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stamps: dict[str, str] = read_json(folder / "outputs") or {}
        self.backups: list[Path] = []
        self.uploads: list[dict[str, Any]] = []

    def record(self, file: File) -> Path:
        return self.folder / f"{digest(file.key)[:32]}.json"

    def paper(self, file: File) -> Paper | None:
        with suppress(KeyError, TypeError):
            paper = Paper(**read_json(self.record(file)))
            paper.results = {name: Result(*result) for name, result in paper.results.items()}  # type: ignore[misc]
            paper.notes = [Note(*note) for note in paper.notes]
            paper.likenesses = [Note(*note) for note in paper.likenesses]
            return paper
        return None

    def keep(self, file: File, paper: Paper) -> None:
        results = {name: [r.status, r.mistake, r.message] for name, r in paper.results.items()}
        content = asdict(replace(paper, results={})) | {"results": results}
        write_atomically(self.record(file), json.dumps(content))

    def with_earlier(self, files: Sequence[File], source: Path) -> list[File]:
        """These uploads, and those of earlier runs that they neither replace nor rename."""
        earlier = read_json(self.folder / "uploads") or []
        run, origin = (
            1 + max((entry["run"] for entry in earlier), default=0),
            digest(str(source.resolve())),
        )
        new = [replace(file, run=run) for file in files]
        entries = [{**describe(file), "origin": origin} for file in new]
        keys, old_keys = {file.key for file in new}, {entry["key"] for entry in earlier}
        renamed = {entry["content"] for entry in entries if entry["key"] not in old_keys} - {None}
        kept = [
            entry
            for entry in earlier
            if entry["key"] not in keys
            and not (
                entry["origin"] == origin and (entry["content"] in renamed or not entry["work"])
            )
        ]
        self.uploads = kept + entries
        return [*map(recalled, kept), *new]

    def write(self, path: Path, content: bytes) -> None:
        """A file there that is not as we left it is copied first."""
        old = path.read_bytes() if path.exists() else b""
        name = f"{path.parent.name}/{path.name}" if path.suffix == ".html" else path.name
        is_ours = self.stamps.get(name) == hashlib.sha256(old).hexdigest()
        try:
            if old not in (b"", content) and not is_ours:
                copies = (path.with_stem(f"{path.stem}_backup{n}") for n in itertools.count(1))
                backup = next(
                    copy for copy in copies if not copy.exists() or copy.read_bytes() == old
                )
                write_atomically(backup, old)
                self.backups.append(backup)
            if old != content:
                write_atomically(path, content)
        except PermissionError:
            raise in_use(path) from None
        self.stamps[name] = hashlib.sha256(content).hexdigest()

    def save_uploads(self) -> None:
        write_atomically(self.folder / "uploads", json.dumps(self.uploads))

    def save_stamps(self) -> None:
        write_atomically(self.folder / "outputs", json.dumps(self.stamps))


def in_use(path: Path) -> PermissionError:
    return PermissionError(
        f"{path} cannot be replaced. If it is open in Excel, close it. Then run the same command "
        "again: the marks are saved, and no notebook will be run twice."
    )


def describe(file: File) -> dict[str, Any]:
    content = None
    with suppress(OSError):
        if file.path and file.is_work:
            with file.path.open("rb") as stream:
                content = hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    place = {"parts": file.parts, "depth": file.depth, "source_name": file.source_name}
    kind = {"is_folder": file.is_folder, "work": file.is_work or file.is_script}
    return {"key": file.key, "run": file.run, "content": content, **place, **kind}


def recalled(entry: dict[str, Any]) -> File:
    lost = Note("Its saved marks are lost. Mark it again.", "保存的成绩已丢失，请重新批改。")
    return File(
        tuple(entry["parts"]),
        problem=lost if entry["work"] else None,
        is_earlier=True,
        **{name: entry[name] for name in ("is_folder", "depth", "source_name", "run")},
    )
