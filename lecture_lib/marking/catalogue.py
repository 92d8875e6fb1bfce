"""The course's exercises and questions as plain data.

The checks import torch, which takes seconds. So a run saves this list, and the next run with the
same library reads it back and needs no torch unless it has a notebook to run.
"""

import hashlib
import json
import os
import site
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import lecture_lib
from lecture_lib.marking.text import Note, digest


class Item(NamedTuple):
    """An exercise, or a question that is answered in prose."""

    id: str
    notebook: str
    title: Note
    number: int = 0
    added_later: bool = False


class Catalogue(NamedTuple):
    exercises: dict[str, Item]  # in course order
    questions: dict[str, Item]
    mistakes: dict[str, Note]  # their titles

    @property
    def items(self) -> dict[str, Item]:
        return self.exercises | self.questions

    @property
    def ids(self) -> dict[str, list[str]]:
        """The exercises of each notebook."""
        found: dict[str, list[str]] = {}
        for exercise in self.exercises.values():
            found.setdefault(exercise.notebook, []).append(exercise.id)
        return found


@cache
def library_digest() -> str:
    """A change to a check, or to anything that a check may call, makes saved results stale."""
    files = sorted(Path(lecture_lib.__file__).parent.rglob("*.py"))
    return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])


def packages_digest() -> str:
    """So does installing, upgrading or removing a package. These folders name each version."""
    folders = filter(os.path.isdir, [*site.getsitepackages(), site.getusersitepackages()])
    return digest(sorted({n for f in folders for n in os.listdir(f) if n.endswith(".dist-info")}))


def from_the_checks() -> Catalogue:
    from lecture_lib.grading.registry import all_exercises, all_questions

    exercises, questions = all_exercises(), all_questions()
    return Catalogue(
        {e.id: Item(e.id, e.notebook, Note(*e.name), e.number, e.added_later) for e in exercises},
        {q.id: Item(q.id, q.notebook, Note(*q.text)) for q in questions},
        {m.id: Note(*m.title) for exercise in exercises[::-1] for m in exercise.mistakes},
    )


def as_json(catalogue: Catalogue) -> str:
    return json.dumps([library_digest(), *catalogue])


def read_catalogue(saved: Path) -> Catalogue:
    def items(found: dict[str, list[Any]]) -> dict[str, Item]:
        return {name: Item(*row)._replace(title=Note(*row[2])) for name, row in found.items()}

    with suppress(OSError, ValueError, TypeError):  # absent, or damaged
        library, exercises, questions, mistakes = json.loads(saved.read_bytes())
        if library == library_digest():
            titles = {name: Note(*title) for name, title in mistakes.items()}
            return Catalogue(items(exercises), items(questions), titles)
    return from_the_checks()
