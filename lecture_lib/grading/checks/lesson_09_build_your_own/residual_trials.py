"""Experiments on a student's blocks: where each residual starts, and where each norm stands.

Each residual step is given a very large input, and its sublayers' results are replaced. Whatever
is still of ordinary size has been through a norm, of any kind.
"""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own.block_graph import (
    averages,
    feed_forward_products,
    fewest_products,
    graph,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.leak_causes import is_norm
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import count_weights, in_mode
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.mistakes.blocks import STALE_RESIDUAL
from lecture_lib.grading.open_ended import Fault
from lecture_lib.language import tr
from lecture_lib.probing.graph import Node
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Subject
from lecture_lib.reading.norms import is_scaled, kind_of_norm, rows, uneven
from lecture_lib.reading.residuals import Step, meeting_points, reach, residual_steps

# The largest entry of a vector of thousands, once it is divided by its root mean square. It falls
# below this range if the root is left out.
NORMALISED = (0.02, 50.0)
SOME_SUBLAYER = ("one of the sublayers", "有一个子层")


def large(like: Tensor, seed: int = 0) -> Tensor:
    return 100 * uneven(like, seed)


def size(tensor: Tensor) -> float:
    return float(tensor.float().abs().max()) if tensor.numel() else 0.0


@dataclass(frozen=True)
class Placement:
    """What one residual step was seen to do."""

    sublayer: str  # in words
    before: bool  # its input is normalised
    behind: bool  # its result is
    on_sum: bool
    on_skip: bool  # what its result is added to is normalised
    gain: float  # by which x is multiplied, where no norm is on its path
    ends_in_activation: bool

    @property
    def on_branch(self) -> bool:
        return self.before or self.behind


def sublayer_name(has_attention: bool) -> str:
    if has_attention:
        return tr("the attention", "注意力")
    return tr("the feed-forward network", "前馈网络")


def missing_residual(nodes: list[Node]) -> Fault:
    if not averages(nodes):
        return Fault(faults.NO_RESIDUAL, sublayer=tr(*SOME_SUBLAYER))
    has_one = any(averages(step.inside) for step in residual_steps(nodes))
    return Fault(faults.NO_RESIDUAL, sublayer=sublayer_name(has_attention=not has_one))


def given_large_input(subject: Subject, x: Tensor, step: Step) -> Step:
    """Another input may choose other experts, and so run other operations."""
    start = step.start.number
    for found in residual_steps(graph(subject, x, {start: large}).values()):
        if found.start.number == start:
            return found
    raise CannotProbe("its structure changes with its input")


def placement_of(subject: Subject, x: Tensor, step: Step) -> Placement:
    if len(feed_forward_products(step.inside)) > 2:  # it may have a router
        step = given_large_input(subject, x, step)
    start = step.start.number
    silent, loud = (
        graph(subject, x, {start: large} | results, last=step.after[-1].number)
        for results in (
            {writer.number: torch.zeros_like for writer in step.writers},
            {writer.number: partial(large, seed=writer.number) for writer in step.writers},
        )
    )
    given = rows(large(step.start.value))
    summed, passed_on, loud_sum = (
        rows(nodes[node.number].value, given.shape[1])
        for nodes, node in [(silent, step.end), (silent, step.after[-1]), (loud, step.end)]
    )
    inputs = {p for node in step.products for p in node.parents} & set(step.reach([step.start]))
    read = max(size(silent[node.number].value) for node in inputs if node.number in silent)
    added, name = loud_sum - summed, sublayer_name(bool(averages(step.inside)))
    if not summed.any() and step.end.operation.startswith("mul"):
        raise Fault(faults.RESIDUAL_MULTIPLIED, sublayer=name)
    if passed_on.min() > -0.02 * passed_on.max() and passed_on.max() > NORMALISED[1]:
        raise Fault(faults.PATH_ACTIVATION, sublayer=name)
    if any(divides_by_variance(given, n.value) for n in silent.values() if n.number > start):
        raise Fault(faults.NORM_BY_VARIANCE, sublayer=name)
    branch = loud_sum - given
    return Placement(
        name,
        before=read < NORMALISED[1],
        behind=size(added) < NORMALISED[1],
        on_sum=size(passed_on) < NORMALISED[1] <= size(summed),
        on_skip=size(summed) < NORMALISED[1],
        gain=float(passed_on.norm() / given.norm()),
        ends_in_activation=bool(branch.max() > 0.5 and branch.min() > -0.02 * branch.max()),
    )


def divides_by_variance(x: Tensor, y: Tensor) -> bool:
    if size(y) > NORMALISED[0] or y.numel() != x.numel():
        return False
    centred = x - x.mean(dim=-1, keepdim=True)
    return any(is_scaled(v / v.square().mean(dim=-1, keepdim=True), y, 0.02) for v in (x, centred))


def attention_joins_the_path(steps: list[Step]) -> None:
    """Where one step holds both sublayers, the attention's result must still be added to x."""
    if not all(averages(step.inside) for step in steps):
        return
    for step in steps:
        after_attention = fewest_products(step.inside, averages(step.inside))
        if after_attention[step.end] > 1:
            raise Fault(STALE_RESIDUAL)
        from_start, from_writers = step.reach([step.start]), step.reach(step.writers)
        for node in feed_forward_products(step.inside):
            if any(p in from_writers and p not in from_start for p in node.parents):
                raise Fault(faults.FFN_INPUT)


def long_skips(nodes: list[Node], steps: list[Step]) -> Iterator[bool]:
    """For each path that goes round whole steps, whether it passes no product."""
    meets, node = meeting_points(nodes), nodes[0]
    while node in meets:
        inner = [
            step.start for step in steps if node.number < step.start.number < meets[node].number
        ]
        if inner:
            yield meets[node] in reach([node], nodes, walls=inner)
        node = meets[node]


def block_starts_with_a_norm(nodes: list[Node], steps: list[Step], is_decoder: bool) -> bool:
    """A norm of the embeddings does not count: it is in no block, and in no list of norms."""
    first_block = steps[: max(len(steps) // 2, 1)] if is_decoder else steps
    places = [node.place.split(".") for step in first_block for node in step.products]
    block, start = os.path.commonprefix(places) if is_decoder else [], steps[0].start
    is_inside = bool(block) and start.place.split(".")[: len(block)] == block
    one_for_each_layer = start.place.endswith(".0") and any(
        step.start.place == start.place[:-1] + "1" for step in steps
    )
    if is_decoder and not (is_inside or one_for_each_layer):
        return False
    return any(kind_of_norm(n.value, start.value) for n in nodes if n.number < start.number)


def has_sound_norms(
    placements: list[Placement], starts_with_a_norm: bool, is_decoder: bool
) -> Iterator[Text]:
    last = placements[-1]
    inner = placements[:-1] if is_decoder else placements  # a decoder's last norm is the final one
    overwrites = starts_with_a_norm or any(p.on_skip or p.on_branch and p.on_sum for p in inner)
    has_normalised_input = starts_with_a_norm
    for step in placements:
        if not (step.on_branch or step.on_sum or step.on_skip or has_normalised_input):
            raise Fault(faults.NO_NORM, sublayer=step.sublayer)
        has_normalised_input = step.on_sum and (step.on_branch or has_normalised_input)
    if overwrites:
        yield warnings.NORM_OVERWRITES
    elif len({step.on_branch for step in placements}) > 1:
        yield warnings.MIXED_PLACEMENT
    elif is_decoder and last.on_branch and not last.on_sum:
        yield warnings.NO_FINAL_NORM
    for step in inner:
        if not (step.on_sum or step.on_skip) and not 0.75 < step.gain < 1.3:
            yield warnings.filled(warnings.PATH_SCALED, gain=step.gain)
            break


def shared_norms(subject: Subject, steps: list[Step]) -> Iterator[Text]:
    norms = {
        name for module, name in subject.names.items() if is_norm(module) and count_weights(module)
    }
    uses = Counter(
        place for step in steps for place in {node.place for node in step.inside + step.after}
    )
    if shared := sorted(name for name in norms if uses[name] > 1):
        yield warnings.filled(warnings.NORM_SHARED, name=shared[0])


def dropout_on_the_path(subject: Subject, x: Tensor) -> Iterator[Text]:
    with in_mode(subject, training=True):
        nodes = list(graph(subject, x).values())
    steps = residual_steps(nodes)

    def drops(before: Node, after: Node) -> bool:
        return int((after.value == 0).sum()) > int((before.value == 0).sum()) + 3

    # Dropout between the final norm and the LM head is common, so the last step is left out.
    inner = steps if x.is_floating_point() else steps[:-1]
    if any(drops(step.end, step.after[-1]) for step in inner):
        yield warnings.PATH_DROPOUT
    elif not x.is_floating_point() and drops(nodes[-1].parents[0], nodes[-1]):
        yield warnings.LOGIT_DROPOUT


def has_sound_residuals(subject: Subject, x: Tensor, nodes: list[Node]) -> Iterator[Text]:
    """`nodes` are those of a new block, or of a new decoder with two blocks."""
    steps, is_decoder = residual_steps(nodes), not x.is_floating_point()
    if not steps:
        return
    if skips := list(long_skips(nodes, steps)):
        if any(skips) and any(steps[-1].end not in reach([s.end], nodes) for s in steps):
            raise Fault(faults.NO_RESIDUAL, sublayer=tr(*SOME_SUBLAYER))
        if any(skips):
            yield warnings.ADDED_TWICE
        if any(skips) or not all(map(averages, (step.inside for step in steps))):
            return  # the steps that were found are not all that the blocks do
    attention_joins_the_path(steps)
    try:
        placements = [placement_of(subject, x, step) for step in steps]
    except CannotProbe:
        return
    starts_with_a_norm = block_starts_with_a_norm(nodes, steps, is_decoder)
    yield from has_sound_norms(placements, starts_with_a_norm, is_decoder)
    if any(step.ends_in_activation for step in placements):
        yield warnings.LAST_ACTIVATION
    yield from shared_norms(subject, steps)
    yield from dropout_on_the_path(subject, x)
