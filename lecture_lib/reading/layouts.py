"""Reading each tensor of a recorded call as a row for each token, however it lies in memory.

A convolution gives (batch, d_model, seq_len), and the next operation may be handed a transposed
view of that. An operation that keeps its input's shape keeps each entry in its place, so the
layout of one known tensor settles those of its neighbours.
"""

from collections.abc import Callable, Collection

import torch
from torch import Tensor

from lecture_lib.probing.graph import Node, Strides

FEATURES_LAST = ("input", "embedding", "native_layer_norm")


def entries_of(view: Strides, whole: Strides) -> Tensor | None:
    """For each entry of the view in turn, its number in the whole. None if it has others too."""
    addresses, (known, numbers) = view.addresses(), whole.addresses().sort()
    places = torch.searchsorted(known, addresses).clamp(max=len(known) - 1)
    return numbers[places] if torch.equal(known[places], addresses) else None


def cut_to_used_part(node: Node) -> Tensor | None:
    """A residual stream may start as a slice, as after a causal convolution. Gives its entries."""
    views = [view for child in node.children for parent, view in child.views if parent is node]
    if len(node.children) < 2 or len(node.parents) > 1:
        return None
    # An expanded view repeats its entries.
    shape = [size if step else 1 for size, step in zip(views[0].shape, views[0].steps, strict=True)]
    part = views[0]._replace(shape=torch.Size(shape))
    if not 0 < part.shape.numel() < node.value.numel():
        return None
    entries = entries_of(part, node.strides)
    if entries is None or any(entries_of(view, part) is None for view in views):
        return None
    node.value = node.value.take(entries.to(node.value.device)).view(part.shape)
    node.strides = part
    return entries


def neighbours(nodes: Collection[Node]) -> dict[Node, list[tuple[Node, Tensor | None]]]:
    """For each node, those with an entry for each of its own, and their numbers if those differ."""
    found: dict[Node, list[tuple[Node, Tensor | None]]] = {node: [] for node in nodes}
    for node in nodes:
        for parent, view in () if node.is_product else node.views:
            if view.shape != node.strides.shape or view.shape.numel() != parent.value.numel():
                continue
            if view == parent.strides or (view.is_in_order and parent.strides.is_in_order):
                found[node].append((parent, None))
                found[parent].append((node, None))
            elif not view.repeats and (entries := entries_of(view, parent.strides)) is not None:
                found[node].append((parent, entries))
                found[parent].append((node, entries.argsort()))
    return found


def feature_step(node: Node) -> int | None:
    """How far apart in memory the operation puts a token's features."""
    steps = node.strides.steps
    axis = 1 if node.operation == "convolution" else -1
    return steps[axis] if len(steps) > 1 and node.strides.shape[axis] > 1 else None


def own_layout(node: Node, step: int | None) -> Tensor:
    shape, steps = node.strides.shape, node.strides.steps
    axes = [axis for axis, size in enumerate(shape) if size > 1 and steps[axis] == step]
    numbers = torch.arange(node.value.numel()).view(node.value.shape)
    numbers = numbers.movedim(axes[0], -1) if axes else numbers
    return numbers.reshape(-1, numbers.shape[-1])


def arrange(nodes: Collection[Node]) -> dict[Node, Tensor]:
    """Turn each value into (n_tokens, n_features). Returns the numbers of the entries there."""
    feature_steps = {node: feature_step(node) for node in nodes}
    parts = {node: cut_to_used_part(node) for node in nodes}
    linked = neighbours(nodes)
    layouts: dict[Node, Tensor] = {}
    # Start from the tensors whose features are surest to lie where `own_layout` expects them.
    for first in sorted(nodes, key=lambda n: (n.operation not in FEATURES_LAST, not n.is_product)):
        if first in layouts or first.value.dim() < 2 or not first.value.numel():
            continue
        layouts[first], waiting = own_layout(first, feature_steps[first]), [first]
        for node in waiting:
            for other, entries in linked[node]:
                if other not in layouts:
                    layouts[other] = layouts[node] if entries is None else entries[layouts[node]]
                    waiting.append(other)
    for node, layout in layouts.items():
        node.value = node.value.take(layout.to(node.value.device))
        if (part := parts[node]) is not None:
            layouts[node] = part[layout]
    return layouts


def in_layout(layout: Tensor, replace: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """`replace` works on rows. The result works on the tensor as the model has it."""

    def replace_entries(like: Tensor) -> Tensor:
        if like.numel() <= layout.max():  # an expert may have been given other tokens
            return replace(like)
        numbers = layout.to(like.device)
        return like.clone().put_(numbers, replace(like.take(numbers)))

    return replace_entries
