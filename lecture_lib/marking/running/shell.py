"""IPython, as a notebook finds it while it is marked. It installs nothing, and asks nobody."""

import __future__

import ast
import builtins
import itertools
import pkgutil
import re
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

import lecture_lib

USUAL_IMPORTS = {
    "math": "math",
    "np": "numpy",
    "numpy": "numpy",
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "Tensor": "torch:Tensor",
    "Counter": "collections:Counter",
    "tr": "lecture_lib.language:tr",
}
RUN_MAGICS = {"time", "timeit", "capture", "prun", "writefile", "file", "run", "env", "set_env"}
MOST_PROMPTS = 1000


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


class Shell(InteractiveShell):
    """IPython compiles each top-level statement, and hands it to `on_statement` to be run."""

    on_statement: Callable[[CodeType], None] = staticmethod(nothing)
    on_error: Callable[[], None] = staticmethod(nothing)  # for one that a magic has caught
    system = ask_exit = enable_gui = staticmethod(nothing)

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> bool:
        self.on_statement(code_obj)
        return False  # so the rest of the cell runs, whatever happened

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        self.on_error()

    showsyntaxerror = showtraceback

    def should_run_async(self, *args: Any, **kwargs: Any) -> bool:
        return False  # a statement that awaits gets an event loop of its own

    def getoutput(self, *args: Any, **kwargs: Any) -> SList:
        return SList()

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name in RUN_MAGICS:
            return super().run_line_magic(magic_name, once(magic_name, line), _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name in RUN_MAGICS:
            return super().run_cell_magic(magic_name, once(magic_name, line), cell)

    def parse(self, source: str) -> ast.Module:
        return ast.parse(self.transform_cell(source))


def once(magic_name: str, line: str) -> str:
    """`timeit` would spend seconds on repeating its statement."""
    if magic_name != "timeit":
        return line
    return "-n1 -r1 " + re.sub(r"^(\s*-[nr] *\d+)*", "", line)


@cache
def the_shell() -> Shell:
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"colors": "nocolor"})
    config.DisplayFormatter.active_types = ["text/plain"]
    shell = Shell.instance(config=config)
    shell.compile.flags |= __future__.annotations.compiler_flag  # they need not be defined
    return shell


def provide_names(code: str) -> None:
    """The set-up cell may be gone, so the usual imports are there anyway, behind the student's."""
    prompts = itertools.cycle(range(MOST_PROMPTS, -1, -1))

    def press_enter(prompt: object = "") -> str:
        if next(prompts) == 0:  # breaks a loop that waits for a certain reply
            raise EOFError("Nobody is there to answer input().")
        return ""

    mentioned = set(lecture_lib.__all__).intersection(re.findall(r"(?<![.\w])\w+(?=[(.])", code))
    imports = USUAL_IMPORTS | {name: f"lecture_lib:{name}" for name in mentioned}
    vars(builtins).update({name: pkgutil.resolve_name(place) for name, place in imports.items()})
    vars(builtins).update(input=press_enter, breakpoint=nothing)
