"""Finding the residual steps in a recorded call.

A step starts at a tensor from which all paths meet again in one of the same size: at least one
path through a matrix product, and one through none.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import reduce

from lecture_lib.probing.graph import Node


@dataclass(frozen=True)
class Step:
    start: Node
    end: Node
    inside: list[Node]  # after the start, up to and with the end
    after: list[Node]  # from the end to the next step or product

    def reach(self, sources: Iterable[Node], walls: Collection[Node] = ()) -> list[Node]:
        """What these nodes lead to within the step, without passing a product or a wall."""
        return reach(sources, self.inside, walls)

    @property
    def products(self) -> list[Node]:
        return [node for node in self.inside if node.is_product]

    @property
    def writers(self) -> list[Node]:
        """The last products of the sublayers. A router's, which is narrower, is left out."""
        last = [node for node in self.products if self.end in self.reach([node])]
        return [n for n in last if n.value.shape[-1] == self.start.value.shape[-1]] or last


def reach(sources: Iterable[Node], among: list[Node], walls: Collection[Node] = ()) -> list[Node]:
    found = dict.fromkeys(sources)
    for node in among:
        if not node.is_product and node not in walls and any(p in found for p in node.parents):
            found[node] = None
    return list(found)


def meeting_points(nodes: Collection[Node]) -> dict[Node, Node]:
    """For each node, the first that lies on every path from it to the output."""
    meets: dict[Node, Node] = {}

    def join(a: Node, b: Node) -> Node:
        while a is not b:
            a, b = (meets[a], b) if a.number < b.number else (a, meets[b])
        return a

    for node in reversed(list(nodes)):
        if node.children:
            meets[node] = reduce(join, node.children)
    return meets


def between(start: Node, end: Node) -> list[Node]:
    found, waiting = {end}, list(start.children)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.children
    return sorted(found, key=lambda node: node.number)


def has_product(nodes: list[Node]) -> bool:
    return any(node.is_product for node in nodes)


def residual_steps(nodes: Collection[Node]) -> list[Step]:
    meets = meeting_points(nodes)
    forks = [
        node
        for node in nodes
        if len(node.children) > 1
        and node.value.is_floating_point()
        and node.value.numel() == meets[node].value.numel()
    ]
    spans = {node: between(node, meets[node]) for node in forks}
    bypass = {node: reach([node], spans[node]) for node in forks if has_product(spans[node])}
    starts = [node for node in bypass if meets[node] in bypass[node]]
    # A long skip, as from the embedding to every block, spans whole steps and is none itself.
    starts = [s for s in starts if not (set(bypass[s]) - {s, meets[s]}) & set(starts)]
    steps: list[Step] = []
    for start in starts:
        if any(start in step.inside[:-1] for step in steps):  # a skip within a sublayer
            continue
        after = [meets[start]]
        while after[-1] in meets and not has_product(between(after[-1], meets[after[-1]])):
            after.append(meets[after[-1]])
        steps.append(Step(start, meets[start], spans[start], after))
    return steps
