"""Experiments on the attention in a student's module: its weights, its heads and its scale."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own.block_graph import averages, graph, is_map
from lecture_lib.grading.checks.lesson_09_build_your_own.leak_causes import (
    attention_fault,
    sums_to_one,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import differ, run
from lecture_lib.grading.diagnosis.broken import NOT_SUMMING
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.open_ended import Fault
from lecture_lib.probing.attention_maps import AttentionMap, Scale, measure_scale, read_attention
from lecture_lib.probing.attention_scores import ScoreWatcher, Site
from lecture_lib.probing.operations import step_by_step
from lecture_lib.probing.subject import Subject
from lecture_lib.reading.norms import is_scaled, rows
from lecture_lib.reading.residuals import residual_steps


class Measured(NamedTuple):
    """The attention of a new model of one size."""

    width: int
    n_heads: int
    scale: Scale | None
    n_maps: int  # for one text, in one layer
    n_different_maps: int
    d_v: int  # of the values that one map weighs, or 0 if they were not seen


def measure(subject: Subject, x: Tensor, width: int, n_heads: int) -> Measured:
    """The model has one layer."""
    seen = read_attention(subject, x[:1])
    of_scores = [found for found in seen if found.product is not None]  # a router's is not
    maps = [found.weights for found in of_scores or seen]
    every = torch.cat(maps) if maps else torch.empty(0)
    scale = measure_scale(subject, x)
    is_usual = scale is None or math.isclose(scale.factor, scale.d_k**-0.5, rel_tol=0.01)
    shorter = None if is_usual else measure_scale(subject, x[:, :-2])
    if scale and shorter and not math.isclose(scale.factor, shorter.factor, rel_tol=0.01):
        raise Fault(faults.SCALE_BY_LENGTH)
    n_different = len(every.unique(dim=0)) if maps else 0
    d_v = next((found.mixed.shape[-1] for found in seen if found.mixed is not None), 0)
    return Measured(width, n_heads, scale, len(every), n_different, d_v)


def has_its_heads(first: Measured, second: Measured) -> None:
    if first.n_maps > first.n_different_maps == 1:
        raise Fault(faults.HEADS_EQUAL)
    if first.n_maps == second.n_maps > 0:
        raise Fault(faults.ONE_HEAD)
    if all(size.n_maps == size.width // size.n_heads for size in (first, second)):
        raise Fault(faults.HEADS_EXCHANGED)
    for size in (first, second) if first.n_maps and second.n_maps else ():
        # Several maps may serve one head, as in differential attention. Its values are then wider.
        has_spare_maps = size.n_maps % size.n_heads == 0 and size.n_maps * size.d_v != size.width
        if size.n_maps != size.n_heads and not has_spare_maps:
            details = {"width": size.width, "n_heads": size.n_heads, "count": size.n_maps}
            raise Fault(faults.HEAD_COUNT, **details)


def divisors(size: Measured, d_k: int) -> dict[str, float]:
    """What scores are divided by, with the right divisor first."""
    sizes = {"d_k": d_k, "d_model": size.width, "n_heads": size.n_heads}
    roots = {f"√{name}": value**0.5 for name, value in sizes.items()}
    return roots | sizes | {"1": 1, "d_k / 2": d_k / 2, "d_k²": d_k**2}


def is_scaled_well(first: Measured, second: Measured) -> Iterator[Text]:
    if first.scale is None or second.scale is None:
        return
    pairs = [(first, first.scale), (second, second.scale)]

    def fitting(power: int) -> str | None:
        for name in divisors(first, 1):
            factors = [(divisors(size, s.d_k)[name] ** power, abs(s.factor)) for size, s in pairs]
            if all(math.isclose(*pair, rel_tol=0.02) for pair in factors):
                return name
        return None

    factor, divisor = abs(first.scale.factor), fitting(power=-1)
    if factor > 1.5:
        raise Fault(faults.SCALE_INVERTED, factor=fitting(power=1) or f"{factor:.3g}")
    if divisor == "1":
        yield warnings.UNSCALED
    elif divisor != "√d_k":
        numbers = dict.fromkeys(f"{1 / abs(scale.factor):.3g}" for _, scale in pairs)
        at_sizes = f"{1 / factor:.3g} (d_k = {first.scale.d_k})"
        found = divisor or (next(iter(numbers)) if len(numbers) == 1 else at_sizes)
        yield warnings.filled(warnings.OTHER_SCALE, divisor=found)


def weighs_the_past(subject: Subject, x: Tensor) -> Iterator[Text]:
    """For a module that does not leak. A wrong mask or softmax may still hide too much."""
    maps = read_attention(subject, x)
    if not maps:
        return
    first, seen = maps[0], torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).tril()
    hides_more = first.applied is not None and not first.applied.any(dim=0)[seen].all()
    if hides_more and (fault := attention_fault(subject, x)):
        raise fault
    if first.applied is not None and first.operation != "exp":
        row_sums = first.applied.sum(dim=-1)
        if not sums_to_one(first.applied) and row_sums.std() < 1e-4:
            raise Fault(NOT_SUMMING)
    if first.product is not None:
        multiplied = (first.scores * first.product)[:, seen]
        if multiplied.std() < 1e-4 * multiplied.mean().abs():
            raise Fault(faults.SCORES_RECIPROCAL)
    if first.operation == "exp" and overflows(subject, x):
        yield warnings.OVERFLOW
    yield from shared_projections(first)
    yield from summed_heads(first, batch=len(x))


class LargeScores(ScoreWatcher):
    def __init__(self, subject: Subject, seq_len: int) -> None:
        super().__init__(subject)
        self.square = (seq_len, seq_len)

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        if result.shape[-2:] == self.square:
            result.fill_(1e4)


def overflows(subject: Subject, x: Tensor) -> bool:
    forward = step_by_step(LargeScores(subject, x.shape[1]), subject.model)
    return not subject.run(forward, x).isfinite().all()


def shared_projections(found: AttentionMap) -> Iterator[Text]:
    if len(found.factors) == 3:
        # Sorted and of length 1, so that neither the layout nor the scale matters.
        numbers = [factor.flatten().sort().values / factor.norm() for factor in found.factors]
        for (first, a), (second, b) in combinations(zip("qkv", numbers, strict=True), 2):
            if a.shape == b.shape and torch.allclose(a, b, atol=1e-6):
                yield warnings.filled(warnings.SAME_PROJECTION, first=first, second=second)
                return


def summed_heads(found: AttentionMap, batch: int) -> Iterator[Text]:
    if found.mixed is not None and found.merged is not None and len(found.mixed) % batch == 0:
        total = found.mixed.unflatten(0, (batch, -1)).sum(dim=1)  # (batch, seq_len, d_v)
        if len(found.mixed) > batch and is_scaled(rows(total), found.merged):
            yield warnings.HEADS_SUMMED


def first_token_everywhere(vectors: Tensor) -> Tensor:
    return rows(vectors)[0].to(vectors).expand_as(vectors)


def treats_equal_tokens_alike(subject: Subject, x: Tensor) -> Iterator[Text]:
    """The first attention gets equal vectors. An average of equal values is that value."""
    nodes = list(graph(subject, x).values())
    step = next((step for step in residual_steps(nodes) if averages(step.inside)), None)
    if not averages(nodes) or (step is None and not x.is_floating_point()):
        return
    start = step.start.number if step else 0
    nodes = list(graph(subject, x, {start: first_token_everywhere}).values())
    steps = [step for step in residual_steps(nodes) if step.start.number == start]
    inside = steps[0].inside if steps else nodes
    width = step.start.value.shape[-1] if step else x.shape[-1]
    scores, result = next(filter(is_map, inside)).value, rows(inside[-1].value, width)
    if differ(scores[..., 1:, 1:], scores[..., :-1, :-1]):
        yield warnings.SCORES_BY_POSITION
    if differ(result[1:], result[:-1]):
        weights = next(filter(is_map, averages(inside)[0].parents)).value
        if sums_to_one(weights) or sums_to_one(weights.mT):
            yield warnings.VALUES_BY_POSITION
        elif weights.sum(dim=-1).max() > 1.001:  # with an attention sink, they sum to less
            raise Fault(NOT_SUMMING)


def is_an_average(subject: Subject, x: Tensor) -> None:
    """For attention whose weights were not seen to sum to 1, however it is written."""
    maps = read_attention(subject, x)
    if not maps or maps[0].applied is None or not sums_to_one(maps[0].applied):
        output = run(subject, first_token_everywhere(x))
        if differ(output[:, 1:], output[:, :-1]):
            raise Fault(NOT_SUMMING)
