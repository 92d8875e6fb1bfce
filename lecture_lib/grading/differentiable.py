"""Exercises whose function is used in training, and the warning for a gradient that is cut off."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import torch

from lecture_lib.grading.diagnosis.evidence import Function
from lecture_lib.grading.functions import FunctionExercise
from lecture_lib.grading.running import fresh
from lecture_lib.language import tr


@dataclass(frozen=True, kw_only=True, eq=False)
class DifferentiableExercise(FunctionExercise):
    trained: Sequence[str]  # the parameters that training needs a gradient for

    def cautions(self, answer: Function) -> Iterator[str]:
        yield from super().cautions(answer)
        if name := next((n for n in self.trained if not self.has_gradient(answer, n)), None):
            yield tr(
                f"the values are correct, but no gradient reaches `{name}`, so training could not "
                f"change it. `.item()`, `.tolist()`, `float()`, `.detach()` and NumPy all cut the "
                f"gradient off, and a change in place can make `backward` fail.",
                f"数值是对的，但梯度传不到 `{name}`，训练时它就无法更新。`.item()`、`.tolist()`、"
                f"`float()`、`.detach()` 和 NumPy 都会切断梯度，就地改动则可能使 `backward` 出错。",
            )

    def has_gradient(self, answer: Function, name: str) -> bool:
        """On the last case, which is a random one."""
        arguments = [fresh(argument) for argument in self.key[-1][0].arguments]
        weight = arguments[self.parameters.index(name)].requires_grad_()
        with torch.enable_grad(), suppress(Exception):
            arguments[self.parameters.index(name)] = weight.clone()
            self.output(answer, arguments).square().sum().backward()
        return weight.grad is not None and bool(weight.grad.abs().max() > 1e-6)
