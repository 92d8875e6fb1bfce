"""Timing rivals in turns, so that a change in the machine's speed hits them alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median


def alternate(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Each rival's seconds in each round. Who goes first changes from round to round."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for index in range(rounds):
        for name in reversed(list(rivals)) if index % 2 else rivals:
            start = time.perf_counter()
            rivals[name]()
            seconds[name].append(time.perf_counter() - start)
    return seconds


def summary(values: Sequence[float], style: str = ".2f") -> str:
    """The median, and the range if there are several values."""
    text = f"{median(values):{style}}"
    return f"{text} ({min(values):{style}}–{max(values):{style}})" if len(values) > 1 else text


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
