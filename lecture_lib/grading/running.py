"""Calling a student's function so that it affects nothing else, and reporting where it raised."""

import copy
import dis
import inspect
import linecache
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np
import torch

from lecture_lib.grading.result import Exhibit
from lecture_lib.language import tr
from lecture_lib.threads_and_seeds import keep_random_state, one_thread, seed_everything

LIBRARIES = (
    str(Path(__file__).parents[1]),
    *(str(Path(module.__file__ or "").parent) for module in (torch, np)),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    "<frozen",
)
ANSWER_KEY = tuple(
    str(Path(__file__).with_name(name))
    for name in ("checks", "fallback_answers.py", "mistake_examples.py")
)


@contextmanager
def isolated() -> Iterator[None]:
    """Start from one known state, and put the caller's state back afterwards."""
    dtype = torch.get_default_dtype()
    with keep_random_state(), one_thread(when=True), torch.inference_mode(False), torch.no_grad():
        seed_everything(0)
        torch.set_default_dtype(torch.float32)
        try:
            with torch.autocast("cpu", enabled=False), np.errstate(all="ignore"):
                yield
        finally:
            torch.set_default_dtype(dtype)


def fresh(value: Any) -> Any:
    """A copy of an input, which the answer may change as it likes."""
    if isinstance(value, torch.Tensor):
        return value.clone()
    return value if callable(value) else copy.deepcopy(value)


def call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """Pass the arguments in order, except those that the function takes by keyword only."""
    if isinstance(function, FunctionType) and not (
        function.__code__.co_kwonlyargcount or vars(function)  # a decorator leaves attributes
    ):
        return function(*arguments.values())  # `signature` takes longer than most answers
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # built-in functions may have no signature
        return function(*arguments.values())
    keywords = {name for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}
    by_name = {name: value for name, value in arguments.items() if name in keywords}
    return function(*(v for name, v in arguments.items() if name not in keywords), **by_name)


class Line(NamedTuple):
    """A line of the student's own code."""

    file: str
    number: int
    function: str

    def pointer(self) -> str:
        return tr(
            f"Look at line {self.number}, in `{self.function}`.",
            f"请看第 {self.number} 行（在 `{self.function}` 里）。",
        )

    def exhibit(self, *more: str) -> list[Exhibit]:
        lines = [
            line for line in (linecache.getline(self.file, self.number).strip(), *more) if line
        ]
        return [Exhibit("\n".join(f"  {line}" for line in lines))] if lines else []


def is_library(file: str) -> bool:
    return file.startswith(LIBRARIES)


def failing_line(error: BaseException) -> Line | None:
    """The last line of the student's own that ran."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [Line(frame.f_code.co_filename, n, frame.f_code.co_name) for frame, n in frames]
    return next((line for line in reversed(lines) if not is_library(line.file)), None)


def is_blank_body(error: object) -> bool:
    """A blank raises NotImplementedError with a `raise`. torch raises it from within a call."""
    if not isinstance(error, NotImplementedError) or error.__traceback__ is None:
        return False
    last = error.__traceback__
    while last.tb_next is not None:
        last = last.tb_next
    code = last.tb_frame.f_code
    in_torch = code.co_filename.startswith(torch.__path__[0])
    return not in_torch and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def said_by(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip()[:400]


def describe_error(error: BaseException) -> list[str | Exhibit]:
    """Where it was raised, and what it says. No file paths."""
    line = failing_line(error)
    if line is None:
        advice = tr(
            "Calling your answer raised an error. Does it take the arguments that the exercise "
            "lists, and return what it asks for?",
            "调用你的答案时出错了。它的参数和返回值与题目要求的一致吗？",
        )
        return [advice, Exhibit(f"  {said_by(error)}")]
    advice = line.pointer() + tr(" It raised an error:", "这一行出错了：")
    return [advice, *line.exhibit(said_by(error))]


def is_answer_key(code: CodeType) -> bool:
    """A function of ours that a student could import, rather than a method of what we hand in."""
    return code.co_filename.startswith(ANSWER_KEY) and "." not in code.co_qualname


def is_ours(answer: Any) -> bool:
    """Whether the answer itself, and not just something that it calls, comes from this library."""
    while isinstance(answer, partial):
        answer = answer.func
    return str(getattr(answer, "__module__", "")).startswith("lecture_lib.")


@contextmanager
def calls_of(
    functions: Sequence[Callable[..., Any]], handed_in: Sequence[Any] = ()
) -> Iterator[list[str]]:
    """Gives a list that gets the name of each of these functions that runs meanwhile.

    It also gets whatever the student's own code calls in the answer key, unless we handed that in.
    """
    names, called = {f.__code__: f.__qualname__.split(".")[0] for f in functions}, []
    allowed = {getattr(value, "__code__", None) for value in handed_in}

    def note(frame: FrameType, event: str, _argument: Any) -> None:
        if event != "call":
            return
        code, caller = frame.f_code, frame.f_back
        if code in names:
            called.append(names[code])
        elif is_answer_key(code) and code not in allowed and caller is not None:
            is_students = not is_library(caller.f_code.co_filename)
            if is_students:
                called.append(code.co_name.replace("<lambda>", "mine"))

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        yield called
    finally:
        sys.setprofile(before if callable(before) else None)
