"""Timing small pieces of code against each other."""

from collections.abc import Callable, Mapping
from time import perf_counter

import torch


@torch.no_grad()
def milliseconds(
    jobs: Mapping[str, Callable[[], object]], repeats: int = 7
) -> dict[str, list[float]]:
    """Each job's time in every round. The jobs take turns, so a busy moment slows them all."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(repeats + 1):
        for name, job in jobs.items():
            start = perf_counter()
            job()
            times[name].append(1000 * (perf_counter() - start))
    return {name: rounds[1:] for name, rounds in times.items()}  # the first round only warms up
