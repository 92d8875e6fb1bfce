"""From a file to a marked paper, by running it or from what an earlier run saved."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import lecture_lib
from lecture_lib.grading.registry import all_exercises
from lecture_lib.grading.result import Result
from lecture_lib.marking.intake.archives import File
from lecture_lib.marking.intake.file_names import name_pattern
from lecture_lib.marking.intake.notebooks import Notebook, identify, read_notebook, read_script
from lecture_lib.marking.intake.prose import prose_in
from lecture_lib.marking.intake.scripts import scripts_for
from lecture_lib.marking.results.signs_of_copying import likenesses
from lecture_lib.marking.results.store import Store, digest
from lecture_lib.marking.results.student_marks import Paper
from lecture_lib.marking.running.pool import Pool
from lecture_lib.marking.text import Note, Unreadable

NOT_OURS = Note(
    "It defines none of the course's answers, so there was nothing to mark.",
    "其中没有定义本课程的任何答案，因此没有可批改的内容。",
)
THE_LESSON = Note(
    "This is the lesson, and not its exercises, which have the same file name.",
    "这是课文，而不是同名的练习。",
)
GRADER_DIED = Note(
    "The process that marked it ended unexpectedly. Another run will try it again.",
    "批改它的进程意外结束了。再次运行时会重试。",
)


def exercise_ids() -> dict[str, list[str]]:
    """By notebook, in course order."""
    ids = defaultdict(list)
    for exercise in all_exercises():
        ids[exercise.notebook].append(exercise.id)
    return dict(ids)


@cache
def library_digest() -> str:
    """A change to a check, or to anything that a check may call, makes saved marks stale."""
    files = sorted(Path(lecture_lib.__file__).parent.rglob("*.py"))
    return digest(version("torch"), [hashlib.sha256(f.read_bytes()).hexdigest() for f in files])


def is_lesson(content: Notebook) -> bool:
    has_title = any(re.match(r"# \d+ · ", c.source) for c in content.all_cells if c.kind != "code")
    return has_title and not any(re.search(r"\b(check|progress)\([\"']", c) for c in content.cells)


class Examiner:
    """Several threads may share one."""

    def __init__(self, pool: Pool, language: str, store: Store | None = None) -> None:
        self.pool, self.language, self.store = pool, language, store
        self.ids = exercise_ids()
        self.library = library_digest()
        self.reused: list[str] = []

    def mark(self, file: File, scripts: Sequence[File] = ()) -> Paper:
        if file.is_earlier and self.store and (saved := self.store.paper(file)):
            return saved
        paper = self.examine(file, scripts)
        if self.store:
            self.store.keep(file, paper)
        return paper

    def examine(self, file: File, scripts: Sequence[File]) -> Paper:
        named = next((name for name in self.ids if name_pattern(name).search(file.name)), None)
        try:
            if file.path is None:
                raise Unreadable(*(file.problem or GRADER_DIED))
            content = (read_script if file.is_script else read_notebook)(file.path)
        except Unreadable as error:
            return Paper(file.name, named, readable=False, notes=[error.note])
        if is_lesson(content):
            return Paper(
                file.name, named, content.language, False, notes=[THE_LESSON], is_lesson=True
            )
        helpers = scripts_for(file, content.cells, scripts)
        code = [*content.cells, *helpers.values()]
        notebook = identify(file.parts[-1], code, self.ids)
        if notebook is None:
            return Paper(file.name, None, content.language, notes=[NOT_OURS])
        language = content.language or self.language
        key = digest(
            self.library, repr(self.pool.limits), notebook, content.all_cells, helpers, language
        )
        if self.store and (saved := self.store.paper(file)) and saved.key == key:
            self.reused.append(file.name)
            return saved
        reply = self.pool.run(notebook, content.cells, language, scripts=helpers, slow=content.slow)
        paper = Paper(file.name, notebook, content.language)
        if reply is None or "unreadable" in reply:
            paper.readable, paper.notes = (
                False,
                [Note(*reply["unreadable"]) if reply else GRADER_DIED],
            )
            paper.key = key if reply else ""
            return paper
        paper.results = {name: Result(*result) for name, result in reply["results"].items()}
        paper.stops, paper.packages = reply["stops"], reply["packages"]
        paper.notes = [Note(*note) for note in reply["notes"]]
        paper.prose = prose_in(content.all_cells, notebook, reply["prose"])
        paper.shown_passed = sorted(content.shown_passed & paper.results.keys())
        paper.likenesses = list(likenesses(notebook, content.all_cells, code, paper.prose))
        paper.key = "" if paper.packages else key  # once they are installed, it is marked afresh
        return paper
