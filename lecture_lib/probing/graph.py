"""Recording one call of a model as a graph of tensor operations, with some results replaced."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.language import tr
from lecture_lib.probing.operations import (
    IN_PLACE,
    Watcher,
    can_watch,
    memory_of,
    tensors,
    without_fused_layers,
    without_zero_weights,
)
from lecture_lib.probing.outputs import CannotProbe, tensors_in
from lecture_lib.probing.subject import Subject, watch_modules

# Parts of the names of PyTorch's operations that mix features or positions.
PRODUCTS = ("mm", "matmul", "linear", "convolution", "attention", "rnn", "lstm", "gru")
Replacements = Mapping[int, Callable[[Tensor], Tensor]]  # by the number of the operation


@dataclass(eq=False)
class Node:
    """The result of one operation that depends on the model's input."""

    number: int
    value: Tensor
    is_product: bool
    place: str  # the name of the module that ran it
    parents: list["Node"] = field(repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)


class FarEnough(BaseException):
    """Ends the model's call early."""


class Recorder(Watcher):
    def __init__(self, example: Tensor, replace: Replacements, last: int | None) -> None:
        super().__init__()
        self.replace, self.last = replace, last
        self.nodes = [Node(0, example, False, "", [])]
        self.latest = {memory_of(example): self.nodes[0]}
        self.kept = [example]  # so that no memory is used twice
        self.places = [""]

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        in_place = bool(IN_PLACE.fullmatch(name)) or "out" in kwargs
        inputs = [memory_of(tensor) for tensor in tensors([args, *kwargs.values()])]
        parents = list(dict.fromkeys(self.latest[m] for m in inputs if m in self.latest))
        if in_place:
            for parent in parents:
                parent.value = parent.value.clone()
        result = func(*without_zero_weights(name, args), **kwargs)
        outputs = tensors(result)
        takes_only_the_shape = name.endswith("_like") or name.startswith("new_")
        if not parents or not outputs or takes_only_the_shape:
            return result
        if memory_of(outputs[0]) in inputs and not in_place:  # a view
            return result
        number = len(self.nodes)
        if number in self.replace:
            outputs[0].copy_(self.replace[number](outputs[0]))
        is_product = any(word.endswith(PRODUCTS) for word in name.split("_"))
        self.nodes.append(Node(number, outputs[0], is_product, self.places[-1], parents))
        self.latest.update({memory_of(output): self.nodes[-1] for output in outputs})
        self.kept += outputs
        if number == self.last:
            raise FarEnough
        return result


@contextmanager
def naming_places(places: list[str], names: Mapping[nn.Module, str]) -> Iterator[None]:
    """Keep the running module's name at the end of `places`."""

    def enter(module: nn.Module, _inputs: Any) -> None:
        places.append(names.get(module, places[-1]))

    def leave(*_: Any) -> None:
        places.pop()

    with without_fused_layers(), watch_modules(enter, leave):
        yield


def can_record() -> bool:
    return can_watch()


def record(
    subject: Subject, example: Tensor, replace: Replacements | None = None, last: int | None = None
) -> dict[int, Node]:
    """The nodes that the output depends on, in order. With `last`, that node is the output."""
    if not can_record():
        raise CannotProbe(
            tr(
                f"PyTorch {torch.__version__} has no way to record a model's operations",
                f"PyTorch {torch.__version__} 无法记录模型的各步运算",
            )
        )

    def recorded(given: Tensor) -> tuple[Recorder, Any]:
        recorder, output = Recorder(given, replace or {}, last), None
        with naming_places(recorder.places, subject.names), suppress(FarEnough), recorder:
            output = subject.model(given)
        return recorder, output

    recorder, output = subject.call(recorded, example)
    found = [recorder.latest.get(memory_of(tensor)) for tensor in tensors_in(output)]
    needed = set(recorder.nodes[-1:] if last else [node for node in found if node][:1])
    for node in reversed(recorder.nodes):
        if node in needed:
            needed.update(node.parents)
            for parent in node.parents:
                parent.children.append(node)
    return {node.number: node for node in recorder.nodes if node in needed}
