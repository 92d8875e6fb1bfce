"""Recording one call of a model as a graph of tensor operations, with some results replaced."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as hooks
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lecture_lib.probing.outputs import tensors_in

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


def memory_of(tensor: Tensor) -> int:
    """A view is the same numbers in another shape, so nodes are known by their memory."""
    return tensor.untyped_storage()._cdata if tensor.layout == torch.strided else id(tensor)


def tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


class Recorder(TorchDispatchMode):
    def __init__(self, example: Tensor, replace: Replacements, last: int | None) -> None:
        super().__init__()
        self.replace, self.last = replace, last
        self.nodes = [Node(0, example, False, "", [])]
        self.latest = {memory_of(example): self.nodes[0]}
        self.kept = [example]  # so that no memory is used twice
        self.places = [""]

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first call would spend seconds on importing PyTorch's compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, in_place = func.__name__.split(".")[0], func._schema.is_mutable
        inputs = [memory_of(tensor) for tensor in tensors([args, kwargs])]
        parents = list(dict.fromkeys(self.latest[m] for m in inputs if m in self.latest))
        if in_place:
            for parent in parents:
                parent.value = parent.value.clone()
        else:
            args = tuple(never_zero(a) if isinstance(a, nn.Parameter) else a for a in args)
        result = func(*args, **(kwargs or {}))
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


def never_zero(weight: Tensor) -> Tensor:
    """Some models start a projection or a gate at zero, which would hide all that is before it."""
    if not weight.is_floating_point() or weight.flatten()[:1].any() or weight.any():
        return weight
    noise = torch.randn(weight.shape, generator=torch.Generator().manual_seed(weight.numel()))
    return (0.1 * noise).to(weight)


@contextmanager
def following(places: list[str], names: Mapping[nn.Module, str]) -> Iterator[None]:
    """Keep the running module's name at the end of `places`."""

    def enter(module: nn.Module, _inputs: Any) -> None:
        places.append(names.get(module, places[-1]))

    def leave(*_: Any) -> None:
        places.pop()

    was_fast = torch.backends.mha.get_fastpath_enabled()  # it runs a whole layer as one operation
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with (
            hooks.register_module_forward_pre_hook(enter),
            hooks.register_module_forward_hook(leave),
        ):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast)


def record(
    model: Callable[[Tensor], Any],
    example: Tensor,
    names: Mapping[nn.Module, str],
    replace: Replacements | None = None,
    last: int | None = None,
) -> dict[int, Node]:
    """The nodes that the output depends on, in order. With `last`, that node is the output."""
    given, output = example.clone(), None
    recorder = Recorder(given, replace or {}, last)
    with following(recorder.places, names), torch.no_grad(), suppress(FarEnough), recorder:
        output = model(given)
    found = [recorder.latest.get(memory_of(tensor)) for tensor in tensors_in(output)]
    needed = set(recorder.nodes[-1:] if last else [node for node in found if node][:1])
    for node in reversed(recorder.nodes):
        if node in needed:
            needed.update(node.parents)
            for parent in node.parents:
                parent.children.append(node)
    return {node.number: node for node in recorder.nodes if node in needed}
