"""Finding the modules and tensors behind a function, a bound method or a callable object."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.auditing.state import is_helper_object

DEPTH = 4


def reachable(thing: Any, name: str = "", depth: int = DEPTH) -> Iterator[tuple[str, Any]]:
    """Each module, tensor and generator that `thing` refers to, with the name that it uses."""
    if isinstance(thing, nn.Module | Tensor | torch.Generator):
        yield name, thing
    elif depth > 0:
        for inner_name, inner in references(thing, name).items():
            yield from reachable(inner, inner_name, depth - 1)


def references(thing: Any, name: str) -> dict[str, Any]:
    if inspect.ismethod(thing):
        return {name: thing.__self__}
    if isinstance(thing, partial):
        arguments = {f"args.{i}": value for i, value in enumerate(thing.args)}
        return {name: thing.func, **arguments, **thing.keywords}
    if inspect.isfunction(thing):
        code = thing.__code__
        found = {key: thing.__globals__[key] for key in code.co_names if key in thing.__globals__}
        for key, cell in zip(code.co_freevars, thing.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that has no value yet
                found[key] = cell.cell_contents
        found.update(zip(code.co_varnames[: code.co_argcount][::-1],
                         (thing.__defaults__ or ())[::-1], strict=False))  # fmt: skip
        return found | (thing.__kwdefaults__ or {})
    if isinstance(thing, list | tuple | dict):
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        return {f"{name}.{key}": item for key, item in items if callable(item)}
    return dict(vars(thing)) if is_helper_object(thing) else {}
