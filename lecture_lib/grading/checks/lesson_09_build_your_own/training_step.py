"""The student's own training step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.grading.arrays import Unreadable, agree, read_numbers
from lecture_lib.grading.checks.lesson_02_three_architectures.losses import (
    LABELS_NOT_SHIFTED,
    SHIFTED_BACKWARDS,
    SOFTMAX_TWICE,
)
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.language import tr
from lecture_lib.nn.losses import next_token_loss, token_losses

# fmt: off
NOT_WIPED = Mistake(
    "gradients_not_wiped", ("Old gradients are kept", "没有清空旧的梯度"),
    ("The first step is correct and the second is not: `backward()` adds to the gradients that are "
     "there. Clear them with `optimiser.zero_grad()`, including the brackets.",
     "第一步是对的，第二步却不对：`backward()` 是往已有的梯度上累加的。"
     "请用 `optimiser.zero_grad()` 清空，别漏了括号。"),
)
NOT_STEPPED = Mistake(
    "weights_not_updated", ("The weights never move", "权重没有更新"),
    ("The loss is correct, but no weight has moved. `loss.backward()` and then `optimiser.step()` "
     "must both be called, with no `zero_grad()` between them.",
     "损失是对的，可是没有一个权重动过。`loss.backward()` 和 `optimiser.step()` 都要调用，"
     "先后不能颠倒，中间也不能夹着 `zero_grad()`。"),
)
OTHER_UPDATE = Mistake(
    "update_differs", ("The weights move wrongly", "权重更新得不对"),
    ("The loss is correct, but the weights do not move by its gradient. Call "
     "`backward` and `step` once each, and leave the gradients as they are.",
     "损失是对的，权重却没有按它的梯度移动。`backward` 和 `step` 各调用一次，不要另外改动梯度。"),
)
SUMMED = Mistake(
    "loss_summed", ("A sum instead of a mean", "求了和，而不是平均"),
    ("Your loss is the sum over the tokens, so it grows with the batch. Take their mean.",
     "你的损失是各个 token 的总和，会随批量的大小而变大。请取平均。"),
)
OTHER_LOSS = Mistake(
    "loss_differs", ("Another loss", "损失算得不对"),
    ("Before any update, your loss is {got:.4f} and should be {wanted:.4f}. Pair the logits at "
     "each position with the next id, and flatten both in the same way: `view` moves no axis.",
     "还没有更新，你的损失就是 {got:.4f}，应当是 {wanted:.4f}。每个位置的 logits 要配下一个 id，"
     "两者要用同样的方式展平；注意，`view` 不会挪动任何一维。"),
)
# fmt: on
LOSSES: dict[Mistake, Callable[[Tensor, Tensor], Tensor]] = {
    LABELS_NOT_SHIFTED: lambda logits, ids: F.cross_entropy(logits.mT, ids),
    SHIFTED_BACKWARDS: lambda logits, ids: F.cross_entropy(logits[:, 1:].mT, ids[:, :-1]),
    SOFTMAX_TWICE: lambda logits, ids: next_token_loss(logits.softmax(dim=-1), ids),
    SUMMED: lambda logits, ids: token_losses(logits, ids).sum(),
}


class Descent:
    """Plain SGD. The first use of `torch.optim` imports PyTorch's compiler, which takes seconds."""

    def __init__(self, model: nn.Module) -> None:
        self.zero_grad = model.zero_grad
        self.param_groups: list[dict[str, Any]] = [{"params": list(model.parameters()), "lr": 0.5}]

    @torch.no_grad()
    def step(self) -> None:
        for weight in self.param_groups[0]["params"]:
            if weight.grad is not None:
                weight -= self.param_groups[0]["lr"] * weight.grad


def right_step(model: nn.Module, optimiser: Descent, ids: Tensor, wipe: bool = True) -> Tensor:
    loss = F.cross_entropy(model(ids)[:, :-1].mT, ids[:, 1:])
    if wipe:
        optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss


def fresh_model() -> tuple[nn.Module, Tensor]:
    torch.default_generator.manual_seed(0)
    return nn.Sequential(nn.Embedding(7, 4), nn.Linear(4, 7)), torch.randint(7, (2, 3, 6))


@torch.enable_grad()
def two_steps(step: Callable[..., Any]) -> tuple[float, Any, Any]:
    """The first loss, and the weights after each step."""
    model, batches = fresh_model()
    optimiser, losses, weights = Descent(model), [], []
    for ids in batches:
        require_one_output(loss := step(model, optimiser, ids))
        losses.append(read_numbers(loss))
        weights.append(read_numbers(nn.utils.parameters_to_vector(model.parameters())))
    if losses[0].size != 1 or losses[0] < 0:
        raise Unreadable(
            tr(
                "Return the loss: one number, which is never negative.",
                "请返回损失，它是一个数，而且不会是负数。",
            )
        )
    return losses[0].item(), *weights  # type: ignore[return-value]


def examine(answer: Callable[..., Any]) -> None:
    (got, first, second), (wanted, _, right) = two_steps(answer), two_steps(right_step)
    model, batches = fresh_model()
    if not abs(got - wanted) < 1e-4:
        for mistake, loss in LOSSES.items():
            if abs(got - loss(model(batches[0]), batches[0]).item()) < 1e-4:
                raise Fault(mistake)
        raise Fault(OTHER_LOSS, got=got, wanted=wanted)
    if agree(first, read_numbers(nn.utils.parameters_to_vector(model.parameters())), 1e-6):
        raise Fault(NOT_STEPPED)
    if not agree(second, right, 1e-4):
        unwiped = two_steps(partial(right_step, wipe=False))[2]
        raise Fault(NOT_WIPED if agree(second, unwiped, 1e-4) else OTHER_UPDATE)


EXERCISES = [
    DesignExercise(
        id="my_training_step",
        notebook="09_build_your_own",
        number=7,
        name=("A training step", "一步训练"),
        hints=[
            (
                "The loss is lesson 1's, and the four lines around it are from lesson 0.",
                "损失就是第 1 课的那个；其余四行代码见第 0 课。",
            ),
            (
                "Drop the last position's logits and the first id. `flatten(0, 1)` then merges "
                "the batch and sequence axes of both.",
                "去掉最后一个位置的 logits 和第一个 id，再用 `flatten(0, 1)` "
                "把两者的批量维和序列维合并。",
            ),
        ],
        parameters=["model", "optimiser", "ids"],
        examine=examine,
        checked=("the loss, and every weight after two steps", "损失，以及两步之后的每个权重"),
        faults=[*LOSSES, NOT_WIPED, NOT_STEPPED, OTHER_UPDATE, OTHER_LOSS],
        forbidden=[next_token_loss, token_losses],
    )
]
