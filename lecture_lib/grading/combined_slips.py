"""The values that a formula gives when several known mistakes are made in it at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lecture_lib.grading.arrays import read_numbers
from lecture_lib.grading.exercise import Mistake

# For each mistake, the ways of making it, as keyword arguments of the formula.
Slips = Mapping[Mistake, Sequence[Mapping[str, Any]]]
MOST_AT_ONCE = 3


def outcomes(
    formula: Callable[..., Any], slips: Slips, n: int
) -> Iterator[tuple[np.ndarray, set[Mistake]]]:
    """The value and the mistakes of every n slips that set different arguments."""
    ways = [(mistake, way) for mistake, its_ways in slips.items() for way in its_ways]
    for chosen in combinations(ways, n):
        arguments = [pair for _, way in chosen for pair in way.items()]
        if len(dict(arguments)) == len(arguments):
            yield read_numbers(formula(**dict(arguments))), {mistake for mistake, _ in chosen}


def combined_values(
    formula: Callable[..., Any], slips: Slips, simpler: Sequence[Any], tolerance: float
) -> dict[Mistake, list[np.ndarray]]:
    """Each value of two or more slips, under a mistake that every way to that value includes.

    A value is left out if it has a simpler explanation: one of `simpler`, or fewer slips.
    """

    def alike(a: np.ndarray, b: np.ndarray) -> bool:
        return a.shape == b.shape and bool((abs(a - b) <= 2 * tolerance).all())

    explained = [read_numbers(value) for value in simpler]
    found: dict[Mistake, list[np.ndarray]] = {}
    for n in range(2, MOST_AT_ONCE + 1):
        new = [o for o in outcomes(formula, slips, n) if not any(alike(o[0], e) for e in explained)]
        for value, _ in new:
            shared = set.intersection(*(made for other, made in new if alike(value, other)))
            if shared:
                found.setdefault(next(m for m in slips if m in shared), []).append(value)
        explained += [value for value, _ in new]
    return found
