"""Watching the tensor operations that a student's own lines make, and changing one on its way.

It needs no source, so it works on any function, wherever that was typed.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import CodeType, FrameType
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lecture_lib.grading.running import Line, fresh, is_library

Site = tuple[CodeType, int]  # one operation in the student's code, however often it runs
TORCH = torch.__path__[0]
LARGEST = 100_000  # entries. An edit in a loop can double a tensor in every round
ALIASES = {
    "truediv": "div", "true_divide": "div", "rtruediv": "rdiv", "floordiv": "floor_divide",
    "mod": "remainder", "invert": "logical_not", "bitwise_not": "logical_not", "radd": "add",
    "rmul": "mul", "and": "logical_and", "or": "logical_or", "bmm": "matmul", "mm": "matmul",
    "concat": "cat", "concatenate": "cat", "swapaxes": "transpose", "view": "reshape",
}  # fmt: skip


class TooManySteps(BaseException):
    """A change has made the function run away. No `except Exception` of a student's catches it."""


@dataclass(frozen=True)
class Step:
    """One call of a torch function, as the student made it."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]
    variables: Mapping[str, Any]  # the student's, and the arguments as they came in
    earlier: "Edit | None" = None  # an edit that has been made to this step already

    @property
    def written(self) -> str:
        """The operation's name, such as `mean`; for `x.T` it is `T`."""
        name = getattr(self.function, "__name__", "")
        return self.function.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]

    @property
    def name(self) -> str:
        """One name for every spelling of an operation, in place or not."""
        return ALIASES.get(self.written.strip("_"), self.written.strip("_"))

    @property
    def operands(self) -> dict[int | str, Any]:
        return {**dict(enumerate(self.arguments)), **self.options}  # type: ignore[dict-item]

    @property
    def tensors(self) -> list[Tensor]:
        return [value for value in self.operands.values() if isinstance(value, Tensor)]

    def call(self, *arguments: Any, **options: Any) -> Any:
        """Call it with other operands."""
        if self.earlier is None:
            return self.function(*arguments, **options)
        return self.earlier(replace(self, arguments=arguments, options=options, earlier=None))

    def run(self, changes: Mapping[Any, Any] = {}) -> Any:  # noqa: B006
        """Call it, with some operands replaced, by place or by keyword."""
        arguments = [changes.get(place, value) for place, value in enumerate(self.arguments)]
        options = {name: value for name, value in changes.items() if isinstance(name, str)}
        return self.call(*arguments, **{**self.options, **options})


Edit = Callable[[Step], Any]


def both(first: Mapping[Site, Edit], second: Mapping[Site, Edit]) -> dict[Site, Edit]:
    def in_turn(site: Site, step: Step) -> Any:
        return second[site](replace(step, earlier=first[site]))

    return {**first, **second, **{site: partial(in_turn, site) for site in second if site in first}}


class Watcher(TorchFunctionMode):
    """Runs a function with `edits` in place of some of its steps, and notes what each step was."""

    def __init__(self, given: Mapping[str, Any], edits: Mapping[Site, Edit], most: int) -> None:
        super().__init__()
        self.given, self.edits, self.most, self.count = given, edits, most, 0
        self.notes = True  # whether to fill `seen` and `first_nan`, which is slow
        self.seen: dict[Site, tuple[Step, Line]] = {}
        self.first_nan: tuple[Step, Line] | None = None
        self.results: list[Any] = []
        self.is_done = False  # an interrupt at the wrong moment can leave it installed in torch

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.is_done:
            return func(*args, **(kwargs or {}))
        self.count += 1
        if self.count > self.most:
            raise TooManySteps
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code.co_filename.startswith(TORCH):
            frame = frame.f_back
        if frame is not None and frame.f_code.co_name == "__call__":  # a part that we handed in
            frame = frame.f_back
        if frame is None or is_library(frame.f_code.co_filename):
            return func(*args, **(kwargs or {}))
        site = (frame.f_code, frame.f_lasti)
        if site in self.edits or self.notes:
            # A space makes a name that no variable has.
            given = {f"{name} ": fresh(value) for name, value in self.given.items()}
            step = Step(func, args, kwargs or {}, {**frame.f_locals, **given})
        if self.notes:
            line = Line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
            self.seen.setdefault(site, (step, line))
        result = self.edits[site](step) if site in self.edits else func(*args, **(kwargs or {}))
        if self.edits and isinstance(result, Tensor) and result.numel() > LARGEST:
            raise TooManySteps
        if self.notes and isinstance(result, Tensor) and result.isnan().any():
            self.first_nan = self.first_nan or (step, line)
        self.results += result if isinstance(result, tuple) else [result]
        return result
