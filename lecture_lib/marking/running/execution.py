"""Running a notebook's cells in order, and collecting what they bind to the answers' names."""

import ast
import asyncio
import copy
import dis
import inspect
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from types import CodeType
from typing import Any, NamedTuple

from lecture_lib.cell_errors import full_width_advice
from lecture_lib.marking.running.cells import OWN_CHECK, Piece, pieces, placeholder_name
from lecture_lib.marking.running.shell import provide_names, the_shell
from lecture_lib.marking.text import Note, printable


class Statement(NamedTuple):
    cell: int  # counting the code cells from 1
    number: int  # within the cell
    line: int
    code: CodeType


class Version(NamedTuple):
    """One definition of an answer, and all names as they stood at the end of its cell."""

    cell: int
    value: Any
    namespace: dict[str, Any]


class Failure(NamedTuple):
    note: Note
    names: set[str]  # that the statement was to bind
    package: str | None = None  # that it could not import


def place(cell: int, line: int) -> Note:
    return Note(f"Line {line} of code cell {cell} ", f"第 {cell} 个代码单元格的第 {line} 行")


def bound_by(code: CodeType) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}


class Session(ast.NodeTransformer):
    """`step` surrounds each statement. `at_first_error` is called where Run All would stop."""

    def __init__(
        self,
        cells: Sequence[str],
        answers: Collection[str],
        stopped: dict[str, Note],
        step: Callable[[str, Note], AbstractContextManager[None]],
        at_first_error: Callable[[], None],
    ) -> None:
        self.cells, self.answers, self.stopped = cells, set(answers), stopped
        self.step, self.at_first_error = step, at_first_error
        self.versions: dict[str, list[Version]] = defaultdict(list)
        self.checked: dict[str, list[Version]] = defaultdict(list)  # as a `check` was given them
        self.failures: list[Failure] = []
        self.waiting: dict[int, list[Statement]] = {}  # for a name that a later cell binds
        self.patient, self.has_failed = True, False
        self.cell = self.count = self.lines_above = 0
        self.shell = shell = the_shell()
        self.namespace: dict[str, Any] = shell.user_ns
        shell.on_statement, shell.on_error = self.take, lambda: self.fail(sys.exception(), 1, set())
        shell.ast_transformers = [self]
        provide_names("\n".join(cells))

    def run(self, passed_over: Collection[int]) -> None:
        for index, source in enumerate(self.cells):
            self.cell, self.count = index + 1, 0
            for piece in pieces(source, self.shell.parse) if index not in passed_over else ():
                self.lines_above = piece.lines_above
                if piece.error:
                    self.fail_to_parse(piece)
                else:
                    self.shell.run_cell(piece.source, store_history=True)
            self.remember()
            if index in passed_over and (call := OWN_CHECK.fullmatch(source.strip())):
                for name in ({call[1]} if call[1] else self.answers) & self.namespace.keys():
                    self.note_check(name, self.namespace[name])
        while self.waiting:
            queue, self.waiting = self.waiting, {}
            for self.cell, statements in queue.items():
                for statement in statements:
                    self.execute(statement)
                self.remember()
            self.patient = self.waiting != queue

    def visit_Module(self, module: ast.Module) -> ast.Module:
        """As IPython's transformer: a blank copy of a cell must not undo the solved one above."""
        module.body = [n for n in module.body if placeholder_name(n) not in self.namespace]
        return module

    def take(self, code: CodeType) -> None:
        self.count += 1
        line = min((n for *_, n in code.co_lines() if n), default=1) + self.lines_above
        self.execute(Statement(self.cell, self.count, line, code))

    def execute(self, statement: Statement) -> None:
        cell, number, line, code = statement
        if cell in self.waiting:
            return self.waiting[cell].append(statement)
        if (key := f"{cell}.{number}") in self.stopped:
            return self.failures.append(Failure(self.stopped[key], bound_by(code)))
        try:
            with self.step(key, place(cell, line)):
                result = eval(code, self.namespace)
                if code.co_flags & inspect.CO_COROUTINE:
                    asyncio.run(result)
        except BaseException as error:
            if self.patient and isinstance(error, NameError) and self.comes_elsewhere(error.name):
                self.stop_run_all()
                self.waiting[cell] = [statement]
            else:
                self.fail(error, line, bound_by(code))

    def comes_elsewhere(self, name: str | None) -> bool:
        others = "\n".join(cell for n, cell in enumerate(self.cells, start=1) if n != self.cell)
        return bool(re.search(rf"\b{name}\b|import \*|%run", others))

    def stop_run_all(self) -> None:
        if not self.has_failed:
            self.has_failed = True
            self.at_first_error()

    def fail(
        self, error: BaseException | None, line: int, names: set[str], advice: Note | None = None
    ) -> None:
        self.stop_run_all()
        if error is None or (isinstance(error, NotImplementedError) and not error.args):
            return  # it uses an answer that is still blank
        said = printable(traceback.format_exception_only(error)[-1].strip(), 300)
        where, advice = place(self.cell, line), advice or Note("", "")
        note = Note(
            f"{where.english}failed with {said} {advice.english}".strip(),
            f"{where.chinese}出错：{said} {advice.chinese}".strip(),
        )
        package = error.name if isinstance(error, ModuleNotFoundError) else None
        self.failures.append(Failure(note, names, package))

    def fail_to_parse(self, piece: Piece) -> None:
        names = re.findall(r"\A\s*(?:def +|class +)?(\w+) *[=:(（]", piece.source)
        advice = full_width_advice(piece.source)
        line = piece.lines_above + (getattr(piece.error, "lineno", None) or 1)
        error = SyntaxError(getattr(piece.error, "msg", ""))
        self.fail(error, line, set(names), Note(*advice) if advice else None)

    def remember(self) -> None:
        source = self.cells[self.cell - 1]
        for name in self.answers & self.namespace.keys():
            value, versions = self.namespace[name], self.versions[name]
            if is_from_library(value) and not re.search(rf"\b{name}\b", source):
                continue  # `from lecture_lib import *` answers nothing
            if not versions or versions[-1].value is not value:
                versions.append(Version(self.cell, value, dict(self.namespace)))

    def note_check(self, name: str, value: Any) -> None:
        """A later cell may change a list or a tensor in place, so this keeps a copy."""
        if isinstance(value, list | dict) or hasattr(value, "shape"):
            with suppress(Exception):  # such as a tensor that has a gradient
                value = copy.deepcopy(value)
        self.checked[name].append(Version(self.cell, value, dict(self.namespace)))

    def latest_first(self, name: str) -> list[Version]:
        return sorted(self.versions[name], key=lambda version: version.cell)[::-1]


def is_from_library(value: Any) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith("lecture_lib")
