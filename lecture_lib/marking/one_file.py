"""From a file to a marked paper, by running it or from the cache of results."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from lecture_lib.grading.result import NOT_ATTEMPTED, Result
from lecture_lib.marking.catalogue import Catalogue, library_digest, packages_digest
from lecture_lib.marking.intake.attempts import Attempt, attempts_in, counting, most_likely_last
from lecture_lib.marking.intake.file_names import name_pattern
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.misplaced import Search
from lecture_lib.marking.intake.notebooks import Notebook, identify, read_notebook, read_script
from lecture_lib.marking.intake.prose import prose_in
from lecture_lib.marking.intake.scripts import Surroundings, newest_of_each, surroundings
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.results import statuses
from lecture_lib.marking.results.signs_of_copying import likenesses
from lecture_lib.marking.results.store import Store, paper_from
from lecture_lib.marking.results.student_marks import Paper
from lecture_lib.marking.running.machine_failures import DIED
from lecture_lib.marking.running.pool import Pool
from lecture_lib.marking.text import Note, Unreadable, digest, printable

NOT_OURS = Note(
    "It defines none of the course's answers, so there was nothing to mark.",
    "其中没有定义本课程的任何答案，因此没有可批改的内容。",
)
THE_LESSON = Note(
    "This is the lesson, and not its exercises, which have the same file name.",
    "这是课文，而不是同名的练习。",
)
LOST = Note(
    "What was stored of it is lost. Mark the file again.", "保存的副本已丢失，请重新批改这个文件。"
)


def is_lesson(content: Notebook) -> bool:
    has_title = any(re.match(r"# \d+ · ", c.source) for c in content.all_cells if c.kind != "code")
    return has_title and not any(re.search(r"\b(check|progress)\([\"']", c) for c in content.cells)


def without_outdone(papers: dict[Attempt, Paper]) -> dict[Attempt, Paper]:
    """Of several copies, one that was clearly saved last is enough if it loses no mark."""
    kept = dict(papers)
    for notebook in {paper.notebook for paper in papers.values() if paper.results}:
        own = {a: p for a, p in papers.items() if p.notebook == notebook and p.results}
        passed = {name for paper in own.values() for name in paper.results if paper.results[name]}
        written = {name for paper in own.values() for name in paper.prose}
        last = most_likely_last(list(own))
        if last and all(map(own[last].results.get, passed)) and written <= own[last].prose.keys():
            kept = {a: paper for a, paper in kept.items() if a is last or a not in own}
    return kept


class Examiner:
    """Several threads may share one."""

    def __init__(
        self, pool: Pool, language: str, course: Catalogue, store: Store | None = None
    ) -> None:
        self.pool, self.language, self.course, self.store = pool, language, course, store
        self.ids = course.ids
        self.checks = digest(library_digest(), packages_digest(), repr(pool.limits))
        self.reused: list[str] = []

    def latest_papers(self, submission: Submission) -> dict[Attempt, Paper]:
        """Marks the attempts that count. The rest are only read, to see which notebook each is."""
        others = newest_of_each([*submission.shared, *submission.uploads])
        attempts = attempts_in(submission.files)
        if len(attempts) > 1:
            read = {a: self.mark(a.newest, others, runs=False) for a in attempts}
            attempts = counting({a: (p.notebook, p.readable) for a, p in read.items()})
        return without_outdone({a: self.mark(a.newest, others) for a in attempts})

    def mark(self, file: File, others: Sequence[File] = (), runs: bool = True) -> Paper:
        """`others` are the student's scripts and data files."""
        if file.carried and not file.path:
            return self.carried(file)
        key = digest(self.checks, runs, file.key, file.hash, [(f.key, f.hash) for f in others])
        saved = self.store.paper(key) if self.store else None
        if saved and self.still_holds(saved):
            self.reused += [file.name] if saved.results else []
            return replace(saved, file=file.name)
        try:
            paper = self.examine(file, others, runs)
        except Unreadable as error:  # not stored, since it is quick to find, and may be mended
            return Paper(file.name, self.named(file), readable=False, notes=[error.note])
        if self.store and not paper.machine_failure:
            self.store.keep(key, paper)
        return paper

    def still_holds(self, paper: Paper) -> bool:
        lacking = {package for found in paper.packages.values() for package in found}
        is_in_the_language = paper.language or paper.marked_in in ("", self.language)
        return bool(is_in_the_language) and not any(
            map(find_spec, filter(str.isidentifier, lacking))
        )

    def carried(self, file: File) -> Paper:
        assert file.carried is not None
        paper = paper_from(file.carried["paper"])
        if paper is None:
            return Paper(file.name, self.named(file), readable=False, notes=[LOST])
        is_stale = file.carried["library"] != library_digest()
        return replace(paper, file=file.name, is_carried=True, is_stale=is_stale)

    def named(self, file: File) -> str | None:
        return next((name for name in self.ids if name_pattern(name).search(file.name)), None)

    def examine(self, file: File, others: Sequence[File], runs: bool) -> Paper:
        if file.problem or file.path is None or not file.path.exists():
            raise Unreadable(*(file.problem or LOST))
        content = (read_script if file.is_script else read_notebook)(file.path)
        if is_lesson(content):
            paper = Paper(file.name, self.named(file), content.language, readable=False)
            return replace(paper, notes=[THE_LESSON], is_lesson=True)
        around = surroundings(file, content.cells, others)
        notebook = identify(file.parts[-1], [*content.cells, *around.imported], self.ids)
        if notebook is None:
            return Paper(file.name, None, content.language, notes=[NOT_OURS])
        paper = Paper(file.name, notebook, content.language)
        if runs:
            paper.marked_in = content.language or self.language
            given = {"folder": around.folder, "scripts": around.scripts, "files": around.files}
            reply = self.pool.run(
                notebook, content.cells, paper.marked_in, slow=content.slow, **given
            )
            self.fill_in(paper, reply or {"machine": DIED}, content, around)
        return paper

    def fill_in(
        self, paper: Paper, reply: dict[str, Any], content: Notebook, around: Surroundings
    ) -> None:
        assert paper.notebook is not None
        if "machine" in reply:
            paper.machine_failure = Note(*reply["machine"])
        if "results" not in reply:
            paper.readable = False
            paper.notes = [Note(*reply.get("unreadable") or reply["machine"])]
            return
        paper.results = {name: Result(*result) for name, result in reply["results"].items()}
        paper.stops, paper.packages = reply["stops"], reply["packages"]
        paper.notes = [Note(*note) for note in reply["notes"]]
        paper.choices = {name: option for name, option in reply["choices"].items() if option}
        search = Search(content.all_cells, paper.notebook, self.course.items)
        paper.prose, paper.misplaced_prose = prose_in(search, reply["prose"], self.course)
        paper.uses = around.used
        paper.shown_passed = sorted(content.shown_passed & paper.results.keys())
        code = [*content.cells, *around.imported]
        paper.likenesses = list(likenesses(paper.notebook, content.all_cells, code, paper.prose))
        blanks = [name for name, result in paper.results.items() if result.status == NOT_ATTEMPTED]
        unread = [name for name, option in reply["choices"].items() if not option]
        found = {n: search.code(n) for n in blanks} | {
            n: x for n in unread if (x := search.letter(n))
        }
        paper.doubts = {
            **{n: [statuses.MISPLACED, printable(text, 200)] for n, text in found.items() if text},
            **{name: [statuses.NEEDS_GPU, ""] for name in reply["on_gpu"]},
            **{name: [statuses.NEEDS_FILE, ""] for name in reply["fileless"]},
            **{name: [statuses.NAME_REUSED, ""] for name in reply["reused"]},
        }
