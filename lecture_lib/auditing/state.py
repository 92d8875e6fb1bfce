"""Remembering a model and the random generators, so that both can be put back."""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

DEPTH = 4  # how far to follow containers and helper objects, such as a cache, from a module


class Snapshot:
    """The tensors, attributes and private generators that can be reached from some objects."""

    def __init__(self) -> None:
        self.seen: dict[int, object] = {}  # holds each object, so that its id is not reused
        self.undo: list[Callable[[], object]] = []

    def restore(self) -> None:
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

        def put_back() -> None:
            # Writing only what changed, and through .data, keeps a pending backward pass valid.
            if tensor.data_ptr() != storage.data_ptr() or tensor.shape != storage.shape:
                tensor.data = storage
            if not torch.equal(storage, values):
                with torch.inference_mode(storage.is_inference()):
                    storage.copy_(values)
            if tensor.is_leaf and tensor.requires_grad != needs_grad:
                tensor.requires_grad_(needs_grad)
            if tensor.is_leaf and tensor.grad is not grad:
                tensor.grad = grad

        self.undo.append(put_back)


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


def accelerators(device: torch.device) -> list[tuple[Any, Any]]:
    """(torch's module for it, the device) for each accelerator that the model may draw on."""
    if torch.cuda.is_initialized():
        return [(torch.cuda, index) for index in range(torch.cuda.device_count())]
    return [] if device.type == "cpu" else [(torch.get_device_module(device), device)]


def seed_everything(seed: int, device: torch.device) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    for backend, _ in accelerators(device):
        getattr(backend, "manual_seed_all", backend.manual_seed)(seed)


@contextmanager
def keep_random_state(device: torch.device) -> Iterator[None]:
    python, numpy, cpu = random.getstate(), np.random.get_state(), torch.get_rng_state()
    others = [(backend, at, backend.get_rng_state(at)) for backend, at in accelerators(device)]
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_rng_state(cpu)
        for backend, at, state in others:
            backend.set_rng_state(state, at)
