"""For lesson 9's figures: results from the answer key, without showing its code."""

from collections.abc import Callable

import torch
from torch import Tensor

from lecture_lib.experiments.random_checkpoints import Checkpoint
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from lecture_lib.grading.checks.lesson_09_build_your_own.sampling import top_k, top_p


def narrowed(probabilities: Tensor, k: int | None = None, p: float | None = None) -> Tensor:
    return top_k(probabilities, k) if k else top_p(probabilities, p or 0)


def damage(make: Callable[[], Checkpoint], slip: str) -> float:
    """How far a mistake moves the logits, as a share of the largest."""
    ids = torch.arange(32).view(2, 16)
    right, wrong = Reference(*make())(ids), Reference(*make(), slip)(ids)
    return float((wrong - right).abs().max() / right.abs().max())
