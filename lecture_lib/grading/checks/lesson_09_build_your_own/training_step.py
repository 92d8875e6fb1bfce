"""The student's own training step."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.grading.arrays import Unreadable, read_numbers
from lecture_lib.grading.checks.lesson_09_build_your_own import training_faults as faults
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.language import tr
from lecture_lib.nn.losses import next_token_loss, token_losses


class Descent:
    """Plain SGD. The first use of `torch.optim` imports PyTorch's compiler, which takes seconds."""

    def __init__(self, model: nn.Module) -> None:
        self.zero_grad, self.n_steps = model.zero_grad, 0
        self.param_groups: list[dict[str, Any]] = [{"params": list(model.parameters()), "lr": 0.5}]

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        self.n_steps += 1
        with torch.enable_grad():
            loss = closure() if closure else None
        for weight in self.param_groups[0]["params"]:
            if weight.grad is not None:
                weight -= self.param_groups[0]["lr"] * weight.grad
        return loss


def right_step(model: nn.Module, optimiser: Descent, ids: Tensor, wipe: bool = True) -> Tensor:
    loss = F.cross_entropy(model(ids)[:, :-1].mT, ids[:, 1:])
    if wipe:
        optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss


def fresh_model() -> tuple[nn.Module, Tensor]:
    torch.default_generator.manual_seed(0)
    model, batches = nn.Sequential(nn.Embedding(7, 4), nn.Linear(4, 7)), torch.randint(7, (2, 3, 6))
    batches[:, 0, 2] = 0  # an id like any other, which some would take for padding
    return model, batches


class Steps(NamedTuple):
    loss: float  # the first
    moves: list[Tensor]  # of all weights from their start, after each step
    n_steps: int  # of the optimiser
    has_gradients: bool  # whether any reached the weights
    in_eval_mode: bool


@torch.enable_grad()
def two_steps(step: Callable[..., Any]) -> Steps:
    model, batches = fresh_model()
    optimiser, losses, modes = Descent(model), [], []
    moves: list[Tensor] = []
    start = nn.utils.parameters_to_vector(model.parameters()).detach()

    def note_mode(*_: Any) -> None:
        if torch.is_grad_enabled():
            modes.append(model.training)

    model.register_forward_pre_hook(note_mode)
    gradients: list[Tensor] = []
    next(model.parameters()).register_hook(gradients.append)
    for ids in batches:
        try:
            require_one_output(loss := step(model, optimiser, ids))
        except RuntimeError as error:
            # The first step had no gradients. The second moved the weights that `backward` needs.
            if "inplace operation" in str(error) and moves and not moves[0].any():
                raise Fault(faults.STEP_TOO_EARLY) from None
            raise
        losses.append(read_numbers(loss))
        moves.append(nn.utils.parameters_to_vector(model.parameters()).detach() - start)
    if losses[0].size != 1 or not (losses[0] >= 0 or modes):
        raise Unreadable(
            tr(
                "Return the loss: one number, which is never negative.",
                "请返回损失，它是一个数，而且不会是负数。",
            )
        )
    return Steps(losses[0].item(), moves, optimiser.n_steps, bool(gradients), not all(modes))


def pairings(logits: Tensor, ids: Tensor) -> Iterator[tuple[Fault | None, Tensor, Tensor]]:
    """Ways to pair the logits, (n, vocab_size), with the labels, (n,). The right one is first."""
    early, late, n_words = logits[:, :-1], ids[:, 1:], logits.shape[-1]
    reshaped = early.reshape(len(ids), n_words, -1).mT

    def some(english: str, chinese: str) -> Fault:
        return Fault(faults.SOME_TOKENS, which=tr(english, chinese))

    for fault, scores, labels in [
        (None, early, late),
        (Fault(faults.LABELS_NOT_SHIFTED), logits, ids),
        (Fault(faults.LABELS_NOT_SHIFTED), early, ids[:, :-1]),
        (Fault(faults.LABELS_NOT_SHIFTED), logits[:, 1:], late),
        (Fault(faults.SHIFTED_BACKWARDS), logits[:, 1:], ids[:, :-1]),
        (Fault(faults.SHIFTED_BACKWARDS), logits, ids.roll(1, dims=1)),
        (Fault(faults.SHIFTED_TWICE), logits[:, :-2], ids[:, 2:]),
        (Fault(faults.WRAPPED), logits, ids.roll(-1, dims=1)),
        (Fault(faults.WRAPPED), logits, ids.roll(-1)),
        (Fault(faults.WRAPPED), logits.flatten(0, 1)[:-1], ids.flatten()[1:]),
        (Fault(faults.SHIFTED_ACROSS), logits[:-1], ids[1:]),
        (Fault(faults.RESHAPED), reshaped, late),
        (Fault(faults.RESHAPED), early, late.T),
        (Fault(faults.RESHAPED), early.transpose(0, 1), late),
        (Fault(faults.RESHAPED), early.mT, late),
        (some("the last of each text", "只有每段文本的最后一个"), early[:, -1], late[:, -1]),
        (some("all but each text's last", "少了每段文本的最后一个"), early[:, :-1], late[:, :-1]),
        (some("all but each text's first", "少了每段文本的第一个"), early[:, 1:], late[:, 1:]),
        (some("those of the first text", "只有第一段文本的"), early[0], late[0]),
        (some("those of the last text", "只有最后一段文本的"), early[-1], late[-1]),
        (some("those whose label is not 0", "只有标签不是 0 的"), early[late > 0], late[late > 0]),
    ]:
        yield fault, scores.reshape(-1, n_words), labels.flatten()


def formulas(logits: Tensor, labels: Tensor) -> Iterator[tuple[Fault | None, Tensor]]:
    """Ways to make one number of the pairs. The right one is first."""
    mean, n = F.cross_entropy(logits, labels), len(labels)
    yield None, mean
    yield Fault(faults.SOFTMAX_TWICE), F.cross_entropy(logits.softmax(dim=-1), labels)
    yield Fault(faults.SUMMED), mean * n
    yield Fault(faults.SUMMED), F.cross_entropy(logits.softmax(dim=-1), labels) * n
    yield Fault(faults.NO_LOG), F.nll_loss(logits, labels)
    yield Fault(faults.NO_LOG), F.nll_loss(logits.softmax(dim=-1), labels)
    yield Fault(faults.NEGATED), -mean
    yield Fault(faults.PERPLEXITY), mean.exp()
    yield Fault(faults.SMOOTHED), F.cross_entropy(logits, labels, label_smoothing=0.1)
    for divisor in (3, 5, 6, 18, 3 * n):  # from the sizes of the batch, which is (3, 6)
        yield Fault(faults.DIVISOR, got=divisor, wanted=n), mean * n / divisor


def loss_fault(got: Steps, wanted: float) -> Fault:
    """Every pairing is tried with every formula, so one mistake does not hide another."""
    model, (ids, _) = fresh_model()
    for of_pairs, logits, labels in pairings(model(ids), ids):
        for of_formula, loss in formulas(logits, labels):
            if math.isclose(got.loss, loss, rel_tol=2e-6) and (fault := of_pairs or of_formula):
                return fault
    updated = nn.utils.parameters_to_vector(model.parameters()) + got.moves[0]
    nn.utils.vector_to_parameters(updated, model.parameters())
    if math.isclose(got.loss, F.cross_entropy(model(ids)[:, :-1].mT, ids[:, 1:]), rel_tol=1e-5):
        return Fault(faults.LOSS_AFTER_UPDATE)
    return Fault(faults.OTHER_LOSS, got=got.loss, wanted=wanted)


def update_fault(got: Steps, right: Steps) -> Fault:
    def same(a: Tensor, b: Tensor) -> bool:
        return torch.allclose(a, b, atol=1e-4)

    if not got.moves[1].any():
        reason = faults.WIPED_TOO_EARLY if got.has_gradients else faults.NO_BACKWARD
        return Fault(faults.NOT_STEPPED, reason=tr(*(reason if got.n_steps else faults.NO_STEP)))
    if not got.moves[0].any():
        return Fault(faults.STEP_TOO_EARLY)
    if not got.n_steps:
        return Fault(faults.OPTIMISER_UNUSED)
    if same(got.moves[1], two_steps(partial(right_step, wipe=False)).moves[1]):
        return Fault(faults.NOT_WIPED)
    factor = float(got.moves[0] @ right.moves[0] / right.moves[0].square().sum())
    if abs(factor - 1) > 1e-3 and same(got.moves[0], factor * right.moves[0]):
        return Fault(faults.STEP_SIZE, factor=factor)
    return Fault(faults.OTHER_UPDATE)


def examine(answer: Callable[..., Any]) -> Iterator[Text]:
    got, right = two_steps(answer), two_steps(right_step)
    if not abs(got.loss - right.loss) < 1e-4:
        raise loss_fault(got, right.loss)
    if not got.n_steps or not torch.allclose(got.moves[1], right.moves[1], atol=1e-4):
        raise update_fault(got, right)
    if got.in_eval_mode:
        yield faults.EVAL_MODE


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
                "把两者的批次维和序列维合并。",
            ),
        ],
        parameters=["model", "optimiser", "ids"],
        examine=examine,
        checked=("the loss, and every weight after two steps", "损失，以及两步之后的每个权重"),
        faults=faults.FAULTS,
        forbidden=[next_token_loss, token_losses],
    )
]
