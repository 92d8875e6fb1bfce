"""Exercises that mask attention scores, and the warning for a mask filled with a finite number."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lecture_lib.grading.diagnosis.evidence import Function
from lecture_lib.grading.functions import FunctionExercise
from lecture_lib.language import tr

TORCH_ATTENTION = ["scaled_dot_product_attention", "multi_head_attention_forward"]


@dataclass(frozen=True, kw_only=True, eq=False)
class AttentionExercise(FunctionExercise):
    # The answer's arguments for causal attention with one head, given q, k and v, each (1, 2, 1).
    from_qkv: Callable[[Tensor, Tensor, Tensor], tuple[Any, ...]]

    def cautions(self, answer: Function) -> Iterator[str]:
        yield from super().cautions(answer)
        yield from self.finite_fill_in(answer)

    def finite_fill_in(self, answer: Function) -> Iterator[str]:
        """Only an output that has moved to the hidden value shows it. NaN or 0 does not."""
        q, k, v = torch.tensor([[1.0, 1.0], [-20_000.0, 0.0], [1.0, 2.0]]).view(3, 1, 2, 1)
        got = self.run(answer, self.from_qkv(q, k, v))
        if isinstance(got, np.ndarray) and got.size and 1.01 < got.flat[0] < 2.01:
            yield tr(
                f"your mask gives the hidden keys a finite score, which a visible score can fall "
                f"below. With a visible score of −20,000, a hidden key, and the values [1, 2], the "
                f"output should be 1, and yours is {got.flat[0]:.3g}. Fill with `-math.inf`.",
                f"你的掩码给被挡住的键留下了一个有限的分数，而可见的分数可能比它更低。"
                f"可见的分数为 −20000、另一个键被挡住、两个值是 [1, 2] 时，输出应当是 1，"
                f"你的却是 {got.flat[0]:.3g}。请改用 `-math.inf` 来填。",
            )
