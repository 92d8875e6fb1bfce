"""Reading from a recorded call which layers a student's sublayers and blocks consist of."""

from collections import defaultdict
from collections.abc import Iterator

from torch import nn

from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own.block_graph import (
    attention_depths,
    averages,
    feed_forward_products,
    is_map,
)
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.open_ended import Fault
from lecture_lib.probing.graph import Node
from lecture_lib.probing.subject import Subject
from lecture_lib.reading.norms import is_scaled, rows
from lecture_lib.reading.residuals import reach, residual_steps


def has_projections(start: Node, inside: list[Node]) -> Iterator[Text]:
    """`inside` leads from `start` through one attention, and ends with its result or its sum."""
    heads, unprojected = averages(inside), reach([start], inside)
    if any(p in unprojected and not is_map(p) for head in heads for p in head.parents):
        yield warnings.NO_VALUE_PROJECTION
    if heads and inside[-1] in reach(heads, inside):
        yield warnings.NO_OUTPUT_PROJECTION


def has_activation(inside: list[Node], layers: list[Node]) -> None:
    """`layers` are the products of a feed-forward network. Some pair must not be linear."""
    pairs = [
        (first, given, second)
        for first in layers
        for second in layers
        for given in set(second.parents) & set(reach([first], inside))
        if len(rows(first.value)) > 3  # an expert may get too few tokens to tell
    ]
    if pairs and all(is_scaled(rows(first.value), given.value) for first, given, _ in pairs):
        first, _, second = pairs[0]
        raise Fault(faults.NO_ACTIVATION, first=first.place or "@", second=second.place or "@")


def is_softmax(node: Node) -> bool:
    if node.operation == "_log_softmax":
        return True
    return bool(node.value.min() >= 0 and (node.value.sum(dim=-1) - 1).abs().max() < 1e-4)


def joining_operations(ups: list[Node], hidden: list[Node]) -> set[str]:
    """Those that bring together two up projections, or two slices of a fused one."""
    sources: dict[Node, set[tuple[int, ...]]] = {up: {(up.number,)} for up in ups}
    found = set()
    for node in hidden:
        given = [
            {(*source, view.offset) for source in sources[parent]}
            if view.shape.numel() < parent.value.numel()
            else sources[parent]
            for parent, view in node.views
            if parent in sources
        ]
        sources[node] = set().union(*given)
        if sources[node] not in given:
            found.add(node.operation.rstrip("_"))
    return found


def has_usual_hidden_layer(inside: list[Node], layers: list[Node], width: int) -> Iterator[Text]:
    """For a feed-forward network of one or two up projections, and then a down projection."""
    if len(layers) not in (2, 3):
        return
    *ups, down = layers
    after = reach(ups, inside)
    if any(parent in after for up in ups for parent in up.parents):
        return

    def feeds_down(nodes: list[Node]) -> bool:
        return any(parent in nodes for parent in down.parents)

    hidden = [node for node in after if node not in ups and feeds_down(reach([node], inside))]
    # A router's softmax is narrow, and in x · softmax(x) there is a way round the softmax.
    softmaxes = [n for n in hidden if n.value.shape[-1:] >= (width,) and is_softmax(n)]
    feeding = [up for up in ups if feeds_down(reach([up], inside))]
    if not all(feeds_down(reach([up], inside, walls=softmaxes)) for up in feeding):
        yield warnings.SOFTMAX_IN_FFN
    if (joins := joining_operations(ups, hidden)) and joins <= {"add", "sub"}:
        yield warnings.GATE_ADDED


def has_sound_sublayers(nodes: list[Node], n_weights: int, width: int) -> Iterator[Text]:
    """`n_weights` is the number in one block."""
    steps = residual_steps(nodes)
    networks = [(step, feed_forward_products(step.inside)) for step in steps]
    # Fused with the attention's projections, a feed-forward network shows only in the weights.
    if n_weights < 4.4 * width**2 and not (averages(nodes) and any(p for _, p in networks)):
        raise Fault(faults.NO_FEED_FORWARD)
    for step, layers in networks:
        has_attention = bool(averages(step.inside))
        if has_attention:
            yield from has_projections(step.start, step.inside)
        if has_attention or averages(nodes) or step is not steps[0]:
            has_activation(step.inside, layers)
            yield from has_usual_hidden_layer(step.inside, layers, width)
        if has_attention or not averages(nodes):
            continue
        if len(layers) == 1:
            yield warnings.ONE_LAYER_FFN
        elif len(layers) == 2 and set(layers[1].parents) <= set(reach(layers[:1], step.inside)):
            hidden = width * layers[0].value.numel() // layers[1].value.numel()
            if hidden < width:
                yield warnings.filled(warnings.NARROW_FFN, width=width, hidden=hidden)
    if steps and averages(steps[-1].inside) and steps[0].end.number < averages(nodes)[0].number:
        yield warnings.FFN_FIRST


def attends_once(nodes: list[Node]) -> Iterator[Text]:
    """`nodes` are those of one block."""
    if (count := max(attention_depths(nodes).values(), default=0)) > 1:
        yield warnings.filled(warnings.ATTENTION_TWICE, count=count)


def has_separate_layers(
    subject: Subject, deep: list[Node], shallow: list[Node], grows: bool
) -> None:
    """The calls are those of two layers and of one. `grows` says that two have more weights."""
    two, one = (max(attention_depths(nodes).values(), default=0) for nodes in (deep, shallow))
    if (two == one > 0 and not grows) or (two == one + 1 and one != 1):
        raise Fault(faults.LAYER_COUNT, one=one, two=two)
    if not grows:
        raise Fault(faults.LAYERS_SHARED)

    def used_at_several_depths(nodes: list[Node]) -> set[str]:
        found = defaultdict(set)
        for node, depth in attention_depths(nodes).items():
            found[node.place].add(depth)
        return {place for place, depths in found.items() if len(depths) > 1}

    used_once = {node.place for node in shallow} - used_at_several_depths(shallow)
    shared = used_once & used_at_several_depths(deep)
    for module, name in subject.names.items():
        if isinstance(module, nn.Linear) and name in shared:
            raise Fault(faults.PART_SHARED, name=name)
