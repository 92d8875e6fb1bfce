"""Finding the attention and the feed-forward networks in a recorded call of a student's module."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from lecture_lib.probing.graph import Node, can_record, record
from lecture_lib.probing.subject import Subject, errors_described

SEQ_LEN = 7  # no other size in the models is 7, so the attention's scores are known by their shape
ADDING_PRODUCTS = (torch.addmm, Tensor.addmm, torch.baddbmm, Tensor.baddbmm)


class SeparateAdditions(TorchFunctionMode):
    """`addmm(x, a, b)` runs as `x + a @ b`, in which x does not pass through a product."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in ADDING_PRODUCTS and len(args) == 3 and kwargs.keys() <= {"alpha", "beta"}:
            product, beta = kwargs.get("alpha", 1) * (args[1] @ args[2]), kwargs.get("beta", 1)
            return product + beta * args[0] if beta else product
        return func(*args, **kwargs)


def graph(
    subject: Subject,
    x: Tensor,
    replace: Mapping[int, Callable[[Tensor], Tensor]] | None = None,
    last: int | None = None,
) -> dict[int, Node]:
    """As `record`, with fused operations split. Empty if this PyTorch cannot record a call."""
    if not can_record():
        return {}
    given = replace[0](x) if replace and 0 in replace else x  # no operation makes the input
    with errors_described(), sdpa_kernel(SDPBackend.MATH), SeparateAdditions():
        return record(subject, given, replace, last)


def is_map(node: Node) -> bool:
    return node.value.shape[-2:] == (SEQ_LEN, SEQ_LEN)


def averages(nodes: Iterable[Node]) -> list[Node]:
    """The products of attention weights and values."""
    return [n for n in nodes if n.is_product and not is_map(n) and any(map(is_map, n.parents))]


def fewest_products(nodes: Collection[Node], sources: Collection[Node]) -> dict[Node, int]:
    """On any path from the sources to each node. A residual connection goes round them."""
    fewest = dict.fromkeys(sources, 0)
    for node in nodes:
        counts = [fewest[parent] for parent in node.parents if parent in fewest]
        if counts and node not in fewest:
            fewest[node] = node.is_product + min(counts)
    return fewest


def products_in_the_way(nodes: list[Node]) -> int:
    """The fewest between the input and the output."""
    return fewest_products(nodes, nodes[:1])[nodes[-1]] if nodes else 0


def attention_depths(nodes: Collection[Node]) -> dict[Node, int]:
    """The number of attention layers that lie before each node, or at it."""
    depths: dict[Node, int] = {}
    layers = set(averages(nodes))
    for node in nodes:
        depths[node] = (node in layers) + max((depths[p] for p in node.parents), default=0)
    return depths


def feed_forward_products(inside: list[Node]) -> list[Node]:
    """The products of one residual step that are not its attention's."""
    attention = set(averages(inside))
    after = fewest_products(inside, attention)
    for node in reversed(inside):
        if node in attention:
            attention.update(node.parents)
    return [n for n in inside if n.is_product and n not in attention and after.get(n) != 1]
