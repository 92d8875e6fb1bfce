"""The process that runs one notebook and checks its answers.

It reads job.json in its folder and appends events to events.jsonl there. It announces each step
before taking it, so that its supervisor knows what to blame if it has to be ended.
"""

import builtins
import json
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import psutil

import lecture_lib
from lecture_lib.grading.checking import check_within
from lecture_lib.grading.registry import all_exercises, all_questions
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, Result, verdict
from lecture_lib.grading.values import ChoiceExercise, plain
from lecture_lib.language import set_language
from lecture_lib.marking.running.cells import demonstrations
from lecture_lib.marking.running.execution import Session, Version, is_from_library
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.shell import the_shell
from lecture_lib.marking.running.undo_patches import Originals
from lecture_lib.marking.text import Note, printable

MOST_NOTES = 10
NO_GPU = "CUDA|NVIDIA|[Mm][Pp][Ss]'? (backend|devices)"  # in torch's errors
MOST_EARLIER_CHECKS = 3  # of one answer, that are tried when its last value fails
# What the exercises' set-up cells import, and is slow to import.
PRELOADED = ["display.figures", "display.results", "auditing.audit", "experiments.tiny_decoder"]


def warm_up() -> None:
    all_exercises()
    for module in PRELOADED:
        import_module(f"lecture_lib.{module}")
    the_shell().parse("%time 0")


class Runner:
    def __init__(self, folder: Path) -> None:
        self.job = json.loads((folder / "job.json").read_bytes())
        self.limits = Limits(**self.job["limits"])
        self.scratch = folder / "scratch"
        self.events = (folder / "events.jsonl").open("ab", buffering=0)
        self.exercises = {e.id: e for e in all_exercises() if e.id not in self.job["settled"]}
        self.process = psutil.Process()
        self.baseline = self.process.memory_info().rss

    def send(self, **event: Any) -> None:
        if os.getpid() != self.process.pid:  # the notebook forked
            os._exit(0)
        self.events.write(json.dumps(event).encode("ascii") + b"\n")

    @contextmanager
    def step(self, kind: str, key: str, subject: Note | None = None) -> Iterator[None]:
        self.send(step={"kind": kind, "key": key, "subject": subject, "cpu": time.process_time()})
        try:
            yield
        finally:
            # The supervisor looks only now and then, and would blame the next step.
            used = self.process.memory_info().rss - self.baseline
            if reason := self.limits.exceeded(used, self.scratch):
                self.send(stop=reason)
                os._exit(0)

    def run(self) -> None:
        self.send(ready={"pid": self.process.pid, "memory": self.baseline})
        cells, questions = self.job["cells"], [question.id for question in all_questions()]
        with self.step("read", ""):
            answers = [exercise.id for exercise in all_exercises()] + questions
            stopped = {key: Note(*note) for key, note in self.job["stopped"].items()}
            statement = partial(self.step, "statement")
            self.session = session = Session(cells, answers, stopped, statement, self.keep_passes)
            passed_over = demonstrations(cells, self.job["slow"], answers)
            self.watch_check()
            self.originals = Originals()
        session.run(passed_over)
        if threading.active_count() > 1:  # a busy thread would hold up each of torch's operations
            sys.setswitchinterval(1e-6)
        packages: dict[str, list[str]] = {}
        reused, fileless, on_gpu = [], [], []
        for name in list(self.exercises):
            versions = self.versions(name)
            if versions or self.is_asked(name):
                result = self.explained(name, self.judge(name, versions))
                if not result and self.passed_earlier(name, versions):
                    reused.append(name)
                self.settle(name, result)
                packages |= self.lacking(name, result)
                if self.follows_from(name, result, "FileNotFoundError"):
                    fileless.append(name)
                if self.follows_from(name, result, NO_GPU):
                    on_gpu.append(name)
        notes = [f.note for f in session.failures if f.note not in stopped.values()]
        texts = {name: [v.value for v in session.latest_first(name)] for name in questions}
        written = {name: [t for t in texts[name] if type(t) is str and t.strip()] for name in texts}
        prose = {name: printable(written[name][0].strip()) for name in written if written[name]}
        findings = {"notes": notes[:MOST_NOTES], "prose": prose, "packages": packages}
        errors = list({failure.note.english for failure in session.failures})[:1000]
        doubts = {"reused": reused, "fileless": fileless, "on_gpu": on_gpu, "errors": errors}
        self.send(findings=findings | doubts | {"choices": dict(self.choices())})
        self.send(stop=None)

    def watch_check(self) -> None:
        """Note what the notebook's own calls of `check` are given."""
        real = lecture_lib.check

        def check(exercise_id: Any, answer: Any, *rest: Any, **options: Any) -> Result:
            if isinstance(exercise_id, str):
                self.session.note_check(exercise_id, answer)
            return real(exercise_id, answer, *rest, **options)

        check.__module__ = real.__module__
        vars(lecture_lib)["check"] = check
        if "check" in vars(builtins):
            vars(builtins)["check"] = check

    def passed_earlier(self, name: str, versions: list[Version]) -> bool:
        """Whether Run All shows a check of it passing, before the name is used for other work."""
        last = versions[0].value if versions else None
        others = [v for v in self.session.checked[name] if v.value is not last]
        return any(self.check(name, v.value, v.namespace) for v in others[-MOST_EARLIER_CHECKS:])

    def choices(self) -> Iterator[tuple[str, str]]:
        """The option chosen in each multiple-choice exercise. The last one given counts."""
        for exercise in all_exercises():
            if isinstance(exercise, ChoiceExercise):
                yield exercise.id, ""  # none that can be read
                options = {plain(option): option for option in exercise.replies}
                for _, value, _ in self.session.latest_first(exercise.id)[::-1]:
                    if type(value) in (list, tuple, set) and len(value) == 1:
                        (value,) = value
                    if type(value) is str and plain(value) in options:
                        yield exercise.id, options[plain(value)]

    def is_asked(self, name: str) -> bool:
        """Whether this copy of the notebook sets the exercise."""
        exercise = self.exercises[name]
        is_there = not exercise.added_later or any(name in cell for cell in self.job["cells"])
        return is_there and exercise.notebook == self.job["notebook"]

    def versions(self, name: str) -> list[Version]:
        is_own = self.exercises[name].notebook == self.job["notebook"]
        return [
            v for v in self.session.latest_first(name) if is_own or not is_from_library(v.value)
        ]

    def settle(self, name: str, result: Result) -> None:
        self.send(result=[name, result.status, result.mistake, printable(result.message)])
        del self.exercises[name]

    def keep_passes(self) -> None:
        """Run All stops at the first error. What passes there keeps its mark, whatever follows."""
        undo = Originals()
        for name in self.exercises.keys() & self.session.namespace.keys():
            value = self.session.namespace[name]
            if not is_from_library(value) and (result := self.check(name, value)):
                self.settle(name, result)
        undo.restore()

    def check(self, name: str, value: Any, names: dict[str, Any] | None = None) -> Result:
        namespace = self.session.namespace
        latest = dict(namespace)
        namespace.update(names or {})
        self.originals.restore()
        set_language(self.job["language"])
        with self.step("check", name, Note(f"`{name}` ", f"`{name}` ")):
            try:
                return check_within(None, name, value)
            except BaseException as error:  # such as KeyboardInterrupt, which check lets through
                said = printable(repr(error), 300)
                return verdict(FAILED, str(Note(f"It raised {said}.", f"运行时抛出了 {said}。")))
            finally:
                namespace.update(latest)

    def judge(self, name: str, versions: list[Version]) -> Result:
        """The last attempt counts, with its helpers as they are or as they were."""
        now = self.session.namespace
        for _, value, then in versions:
            result = self.check(name, value, {name: value})
            rebound = any(now.get(key) is not then[key] for key in then if not key.startswith("_"))
            if not result and callable(value) and rebound:
                result = self.check(name, value, then) or result
            if result.status != NOT_ATTEMPTED:
                return result
        return self.check(name, None)

    def explained(self, name: str, result: Result) -> Result:
        """An answer whose line failed is no blank."""
        causes = [failure.note for failure in self.session.failures if name in failure.names]
        return (
            verdict(FAILED, str(causes[-1]))
            if result.status == NOT_ATTEMPTED and causes
            else result
        )

    def follows_from(self, name: str, result: Result, error: str) -> bool:
        """Whether this answer failed with the error, or for want of a name after it."""
        has_happened = any(
            re.search(error, failure.note.english) for failure in self.session.failures
        )
        is_undefined = result.status == NOT_ATTEMPTED and name not in self.session.namespace
        lacks_a_name = "NameError" in result.message or (
            is_undefined and name in str(self.job["cells"])
        )
        return not result and bool(
            re.search(error, result.message) or (has_happened and lacks_a_name)
        )

    def lacking(self, name: str, result: Result) -> dict[str, list[str]]:
        """The packages that were missing, if this answer failed for want of them."""
        missing = [failure.package for failure in self.session.failures if failure.package]
        missing += re.findall(r"No module named '([\w.]+)'", result.message)
        if missing and self.follows_from(name, result, "ModuleNotFoundError"):
            return {name: sorted({module.partition(".")[0] for module in missing})}
        return {}


def main(folder: Path) -> NoReturn:
    """Never returns: neither exit handlers nor the notebook's threads get to run on."""
    try:
        the_shell()
        runner = Runner(folder)
        silence = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(silence, stream)
        os.chdir(runner.scratch / runner.job["folder"])
        sys.path.append(os.getcwd())
        tempfile.tempdir = os.environ["TMPDIR"] = str(runner.scratch)
        runner.run()
    except BaseException:
        sys.__excepthook__(*sys.exc_info())  # seen only if it came before the notebook's code
    finally:
        os._exit(0)
