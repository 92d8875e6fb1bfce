"""Finding and remembering a model's state and the random generators, to put both back."""

import inspect
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lecture_lib.torch_internals import count_writes, detach_view

DEPTH = 4  # how far to follow containers and helper objects, such as a cache, from a module
LARGE = 100_000  # entries of a tensor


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


class Snapshot:
    """The tensors, attributes and private generators that can be reached from some objects."""

    def __init__(self) -> None:
        self.seen: dict[int, object] = {}  # holds each object, so that its id is not reused
        self.undo: list[Callable[[], object]] = []
        self.quick = False

    def restore(self, quick: bool = False) -> None:
        """`quick` takes it on trust that no large parameter was written to."""
        self.quick = quick
        for step in self.undo:
            step()

    def add(self, thing: Any, depth: int = DEPTH) -> None:
        if id(thing) in self.seen or isinstance(thing, str | int | float | None):
            return
        if depth < 0 and not isinstance(thing, Tensor | nn.Module):
            return
        self.seen[id(thing)] = thing
        inside: list[Any] = []
        if isinstance(thing, Tensor):
            self.add_tensor(thing)
        elif isinstance(thing, nn.Module):
            kind, depth = type(thing), DEPTH  # a lazy module changes class on its first call
            self.undo.append(lambda: object.__setattr__(thing, "__class__", kind))
            inside = [vars(thing)]
            if isinstance(thing, torch.jit.ScriptModule):  # keeps these outside its __dict__
                training = thing.training
                self.undo.append(lambda: setattr(thing, "training", training))
                inside += [*thing.children(), *thing.parameters(), *thing.buffers()]
        elif isinstance(thing, dict | list | set | deque):
            contents = dict(thing) if isinstance(thing, dict) else list(thing)
            self.undo.append(lambda: refill(thing, contents))
            inside = list(contents.values()) if isinstance(contents, dict) else contents
        elif isinstance(thing, tuple):
            inside = list(thing)
        elif isinstance(thing, torch.Generator | np.random.RandomState):
            state: Any = thing.get_state()
            self.undo.append(lambda: thing.set_state(state))
        elif isinstance(thing, np.random.Generator):
            state = thing.bit_generator.state
            self.undo.append(lambda: setattr(thing.bit_generator, "state", state))
        elif type(thing) is random.Random:
            state = thing.getstate()
            self.undo.append(lambda: thing.setstate(state))
        elif is_helper_object(thing):
            inside, depth = [vars(thing)], depth + 1
        for item in inside:
            self.add(item, depth - 1)

    def add_tensor(self, tensor: Tensor) -> None:
        kind, storage = type(tensor), tensor.data
        if nn.parameter.is_lazy(tensor):
            self.undo.append(lambda: setattr(tensor, "data", storage))
            self.undo.append(lambda: setattr(tensor, "__class__", kind))
            return
        if tensor.layout != torch.strided or tensor.is_meta or tensor.is_nested:
            return
        values, needs_grad = storage.clone(), tensor.requires_grad
        grad = tensor.grad if tensor.is_leaf else None
        self.add(grad)
        with torch.enable_grad():
            history = None if tensor.is_leaf else tensor.clone()  # keeps the graph it came from
        version = count_writes(tensor) if history is not None else None
        large = isinstance(tensor, nn.Parameter) and tensor.numel() >= LARGE

        def put_back() -> None:
            nonlocal version
            # Writing only what changed, and through .data, keeps a pending backward pass valid.
            if tensor.data_ptr() != storage.data_ptr() or tensor.shape != storage.shape:
                with torch.inference_mode(storage.is_inference()):
                    tensor.data = storage
            if not (self.quick and large) and not torch.equal(storage, values):
                with torch.inference_mode(storage.is_inference()):
                    storage.copy_(values)
            if tensor.requires_grad and not needs_grad and not tensor.is_leaf:
                forget_history(tensor)
            if history is not None and count_writes(tensor) != version:
                with torch.enable_grad(), suppress(RuntimeError):  # `detach_` refuses a view
                    version = count_writes(tensor.detach_().copy_(history))
            if tensor.is_leaf and tensor.requires_grad != needs_grad:
                tensor.requires_grad_(needs_grad)
            if tensor.is_leaf and tensor.grad is not grad:
                tensor.grad = grad

        self.undo.append(put_back)


def forget_history(tensor: Tensor) -> None:
    """A buffer that is written in place, such as a static cache, joins the graph of that call."""
    try:
        tensor.detach_()
    except RuntimeError:
        detach_view(tensor)


def is_helper_object(thing: object) -> bool:
    """An instance with attributes of its own; not a class, a function, a logger or a file."""
    if isinstance(thing, type) or not isinstance(getattr(thing, "__dict__", None), dict):
        return False
    package = type(thing).__module__.partition(".")[0]
    return isinstance(thing, SimpleNamespace) or package not in sys.stdlib_module_names


def refill(container: Any, contents: Any) -> None:
    """Give a container its old contents again, if they changed."""
    if not container and not contents:
        return
    if isinstance(container, dict):
        if list(container) != list(contents):
            container.clear()
        for key, value in contents.items():
            if key not in container or container[key] is not value:
                container[key] = value
    elif list(map(id, container)) != list(map(id, contents)):
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(contents)
