"""How near a wrong run has come to the right one, judged by the values that it met on its way.

This only decides which changes are worth combining with a second. It proves nothing.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lecture_lib.grading.diagnosis.evidence import Function, Outcome, Trial
from lecture_lib.grading.running import fresh

LONGEST = 4096  # entries of a tensor that are looked at
WEIGHTS = np.stack([np.ones(LONGEST), np.cos(np.arange(LONGEST) ** 1.5)], axis=1)


def fingerprints(values: Iterable[Any]) -> list[str]:
    """For each tensor, one that ignores the order of its entries and one that does not."""
    found = []
    for value in values:
        if isinstance(value, Tensor) and value.layout == torch.strided and not value.is_complex():
            entries = value.detach().reshape(-1)[:LONGEST].double().numpy().clip(-1e3, 1e3)
            total, weighted = entries @ WEIGHTS[: len(entries)]
            found += [f"{len(entries)} {total:.4g}", f"{value.shape} {weighted:.4g}"]
    return found


class Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.fingerprints: list[str] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.fingerprints += fingerprints(result if isinstance(result, tuple) else [result])
        return result


class Progress:
    """On one trial."""

    def __init__(self, right: Function, trial: Trial) -> None:
        arguments = [fresh(argument) for argument in trial.arguments]
        with Recorder() as recorder, torch.no_grad():
            right(*arguments)
        self.trial, self.met = trial, set(recorder.fingerprints)

    def of(self, outcome: Outcome, values: Iterable[Any]) -> float:
        """A point for each of the right run's values, and more for what is right in the result."""
        points = len(self.met.intersection(fingerprints(values)))
        if not isinstance(outcome, np.ndarray):
            return points
        right = self.trial.right
        if outcome.shape != right.shape:
            return points + 1
        close = np.abs(outcome - right) <= self.trial.tolerance * (1 + np.abs(right))
        return points + 2 + 2 * float(close.mean()) + 10 * bool(close.all())
