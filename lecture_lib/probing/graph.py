"""Recording one call of a model as a graph of tensor operations, with some results replaced."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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


class Strides(NamedTuple):
    """How a tensor lay in its memory. An in-place transpose may change the tensor itself."""

    shape: torch.Size
    steps: tuple[int, ...]
    offset: int
    is_in_order: bool

    @classmethod
    def of(cls, tensor: Tensor) -> "Strides":
        if tensor.layout != torch.strided or tensor.is_nested:
            return cls(torch.Size(), (), 0, True)
        return cls(
            tensor.shape, tensor.stride(), int(tensor.storage_offset()), tensor.is_contiguous()
        )

    @property
    def repeats(self) -> bool:
        """As an expanded tensor repeats its entries."""
        return any(
            size > 1 and step == 0 for size, step in zip(self.shape, self.steps, strict=True)
        )

    def addresses(self) -> Tensor:
        """Of each entry in turn: (numel,)."""
        addresses = torch.tensor(self.offset)
        for size, step in zip(self.shape, self.steps, strict=True):
            addresses = addresses[..., None] + step * torch.arange(size)
        return addresses.flatten()


@dataclass(eq=False)
class Node:
    """The result of one operation that depends on the model's input."""

    number: int
    value: Tensor
    is_product: bool
    place: str  # the name of the module that ran it
    parents: list["Node"] = field(repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)
    operation: str = "input"  # such as "addmm"
    # The view of each parent that the operation was given.
    views: list[tuple["Node", Strides]] = field(default_factory=list, repr=False)
    strides: Strides = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.strides = Strides.of(self.value)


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
        given = tensors([args, *kwargs.values()])
        inputs = [memory_of(tensor) for tensor in given]
        views = [
            (self.latest[memory], Strides.of(tensor))
            for memory, tensor in zip(inputs, given, strict=True)
            if memory in self.latest
        ]
        parents = list(dict.fromkeys(parent for parent, _ in views))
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
        if func.namespace != "aten":  # a custom operator, whose name may say nothing
            is_product |= any(isinstance(a, nn.Parameter) and a.dim() > 1 for a in given)
        self.nodes.append(
            Node(number, outputs[0], is_product, self.places[-1], parents, [], name, views)
        )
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
        try:
            with naming_places(recorder.places, subject.names), recorder:
                output = subject.model(given)
        except (FarEnough, RuntimeError):  # TorchScript turns the first into the second
            if recorder.nodes[-1].number != last:
                raise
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
