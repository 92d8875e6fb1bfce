"""The results of running notebooks. They are only a cache, and can be made again."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lecture_lib.files import write_atomically
from lecture_lib.grading.result import Result
from lecture_lib.marking.results.student_marks import Paper
from lecture_lib.marking.text import Note


def read_json(path: Path) -> Any:
    with suppress(OSError, ValueError):  # absent, or damaged
        return json.loads(path.read_bytes())


def paper_from(content: Any) -> Paper | None:
    with suppress(AttributeError, TypeError):
        paper = Paper(**{name: value for name, value in content.items() if name != "key"})
        paper.results = {name: Result(*result) for name, result in content["results"].items()}
        paper.notes = [Note(*note) for note in paper.notes]
        paper.likenesses = [Note(*note) for note in paper.likenesses]
        return paper
    return None


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: set[str] = set()

    def paper(self, key: str) -> Paper | None:
        self.used.add(key)
        return paper_from(read_json(self.folder / f"{key}.json"))

    def keep(self, key: str, paper: Paper) -> None:
        results = {name: [r.status, r.mistake, r.message] for name, r in paper.results.items()}
        content = asdict(replace(paper, results={})) | {"results": results}
        write_atomically(self.folder / f"{key}.json", json.dumps(content))

    def forget_the_rest(self) -> None:
        """Those of other checks and limits, and of attempts that no longer count."""
        for path in self.folder.glob("*.json"):
            if path.stem not in self.used:
                path.unlink()
