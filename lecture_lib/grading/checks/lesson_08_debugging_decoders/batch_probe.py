"""The student's own probe for leaks between the rows of a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.auditing.audit import audit
from lecture_lib.experiments.inspection import who_moves
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.leak_probes import PROBE
from lecture_lib.language import tr

Model = Callable[[Tensor], Tensor]


@dataclass(repr=False)
class Named:
    """A model that feedback can print."""

    text: Text
    function: Model

    def __call__(self, x: Tensor) -> Tensor:
        return self.function(x)

    def __repr__(self) -> str:
        return tr(*self.text)


def moved_rows(model: Model, x: Tensor) -> Tensor:
    return PROBE.reference(model, x)


def behind_norm(original: Tensor, x: Tensor) -> Tensor:
    """Rounding errors are taken out, so that a shifted input gives the very same output."""
    before, after = (F.layer_norm(t, t.shape[-1:], eps=1e-12) for t in (original, x))
    normed = torch.where((after - before).abs() < 3e-4, before, after)
    return normed + normed.roll(1, 0)


def into_single_numbers(x: Tensor) -> Tensor:
    """Whichever way the last row changes, one number rises and one falls."""
    leak = (x[-1].flatten() * torch.arange(x[-1].numel()).cos()).sum()
    output = x.clone()
    output[0, -1, -1] += leak
    output[1, 0, 0] -= leak
    return output


def rows(batch: int) -> Tensor:
    return 3 * torch.rand(batch, 5, 8) + 0.5


def cases() -> list[Case]:
    three = rows(3)
    models: list[tuple[Text, Model, Tensor]] = [
        (("a model that keeps rows apart", "各行互不相干的模型"), lambda x: x.cumsum(1), rows(2)),
        (("a running sum down the rows", "沿着行做累加的模型"), lambda x: x.cumsum(0), rows(3)),
        (("a model that swaps two rows", "把两行互换的模型"), lambda x: x.flip(0), rows(2)),
        (("leaks into single numbers", "只漏进个别数的模型"), into_single_numbers, rows(4)),
        (("a leak behind a LayerNorm", "泄漏藏在 LayerNorm 后面的模型"),
         partial(behind_norm, three), three),
        (("a correct model with dropout", "带 dropout 的正确模型"),
         partial(F.dropout, p=0.5), rows(3)),
    ]  # fmt: skip
    return [Case(text, (Named(text, model), x)) for text, model, x in models]


def faint_leaks() -> list[Case]:
    def faint(x: Tensor) -> Tensor:
        return x + 0.001 * (10_000 * x.flip(0)).sin()  # however small or large the change is

    def narrow(x: Tensor) -> Tensor:
        return x + 10 * x[1, 2, 3]

    models: list[tuple[Text, Model, Text]] = [
        (("a faint leak", "微弱的泄漏"), faint,
         ("your probe misses a leak that moves the output by almost 0.002. A row that is not "
          "affected stays exactly the same, so the tolerance can be far smaller.",
          "你的探测漏掉了使输出变化将近 0.002 的泄漏。"
          "不受影响的行会完全不变，所以容差可以取得小得多。")),
        (("a leak from a single number", "只从一个数漏出的泄漏"), narrow,
         ("your probe misses a leak that reads a single number of another row. Give every number "
          "of the row a new value.",
          "你的探测漏掉了只读取另一行中某一个数的泄漏。请给这一行的每个数都换上新的值。")),
    ]  # fmt: skip
    return [Case(text, (Named(text, model), rows(2)), clue) for text, model, clue in models]


EXERCISES = [
    FunctionExercise(
        id="moved_rows",
        notebook="08_debugging_decoders",
        number=7,
        name=("A probe of your own", "自己写一个探测"),
        hints=[
            ("Change one row of a copy of x at a time, and compare every number of each output "
             "row with the unchanged run.",
             "每次只改 x 的副本里的一行，再把每一行输出的所有数都和改动前比一比。"),
            ("Draw the new values first. Then call `torch.manual_seed(0)` just before each call "
             "of the model.",
             "先抽好新的值，然后在每次调用模型之前执行 `torch.manual_seed(0)`。"),
        ],
        right=moved_rows,
        cases=cases,
        warnings=faint_leaks,
        returns_mask=True,
        forbidden=[audit, who_moves],
        options=PROBE,
    )
]  # fmt: skip
