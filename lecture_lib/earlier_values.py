"""Which of a notebook's names hold a value that is not what their cell now says.

When a cell fails, or is edited so that it no longer sets a name, the name keeps its earlier value.
"""

import ast
import re
import symtable
import sys
import traceback
import warnings
from functools import lru_cache
from typing import Any, NamedTuple

Text = tuple[str, str]  # English, Chinese
DEFINITION = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *(?:[:：][^=\n]*)?[=＝](?!=))", re.M)
SETS_ANYTHING = re.compile(r"^%run\b|\bimport \*", re.MULTILINE)


class Leftover(NamedTuple):
    value: Any  # None if the name never had one
    has_failed: bool  # otherwise its cell ran, and did not set it
    advice: Text | None  # on how the cell was typed


LEFTOVERS: dict[str, Leftover] = {}


@lru_cache
def names_set_by(code: str) -> dict[str, int]:
    """For each name, the line on which the last statement that sets it ends."""
    python = re.sub(r"^[%!].*", "", code, flags=re.MULTILINE)  # without IPython's commands
    try:
        with warnings.catch_warnings(action="ignore"):  # IPython has given them already
            statements = ast.parse(python).body
        return {
            symbol.get_name(): statement.end_lineno or 1
            for statement in statements
            for symbol in symtable.symtable(ast.unparse(statement), "", "exec").get_symbols()
            if symbol.is_assigned() or symbol.is_imported()
        }
    except (SyntaxError, ValueError):
        return {defined or assigned: 1 for defined, assigned in DEFINITION.findall(code)}


def leftover_in(name: str, answer: Any) -> str | None:
    """The name whose earlier value this answer is: its own, or that of a function in it."""
    if name in LEFTOVERS and LEFTOVERS[name].value is answer:
        return name
    parts = filter(callable, answer if isinstance(answer, tuple | list) else [answer])
    return next((n for part in parts for n, left in LEFTOVERS.items() if left.value is part), None)


class History:
    """Keeps LEFTOVERS true of a namespace. Its methods take IPython's accounts of a cell."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.cell_of: dict[str, str] = {}  # the id of the cell that last set each name
        self.ids_before: dict[str, int] = {}
        self.error_before: object = None

    def names_of(self, info: Any) -> set[str]:
        """What a cell is to set now, and what it set last time. Colab gives its cells no id."""
        cell = getattr(info, "cell_id", None)
        earlier = {name for name, other in self.cell_of.items() if cell and other == cell}
        return earlier | names_set_by(info.raw_cell or "").keys()

    def before(self, info: Any) -> None:
        self.ids_before = {name: id(value) for name, value in self.namespace.items()}
        self.error_before = getattr(sys, "last_value", None)
        for name in self.names_of(info):
            LEFTOVERS.pop(name, None)  # the cell may hold its own check

    def after(self, result: Any, advice: Text | None) -> None:
        code, names = result.info.raw_cell or "", self.names_of(result.info)
        failed_at = None if result.success else self.failing_line(result.error_in_exec)
        fresh = {n for n, end in names_set_by(code).items() if not failed_at or end < failed_at}
        fresh |= {n for n, value in self.namespace.items() if id(value) != self.ids_before.get(n)}
        # %run shows a file's SyntaxError, and then lets the cell go on.
        has_failed = not result.success or getattr(sys, "last_value", None) is not self.error_before
        if not has_failed and SETS_ANYTHING.search(code):
            fresh |= names
        for name in fresh:
            self.cell_of[name] = getattr(result.info, "cell_id", None) or ""
            LEFTOVERS.pop(name, None)
        for name in names - fresh:
            LEFTOVERS[name] = Leftover(self.namespace.get(name), has_failed, advice)

    def failing_line(self, error: BaseException | None) -> int:
        frames = traceback.walk_tb(error.__traceback__ if error else None)
        return next((line for frame, line in frames if frame.f_globals is self.namespace), 1)
