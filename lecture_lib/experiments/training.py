"""The one training loop."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from tqdm import tqdm

from lecture_lib.experiments.inspection import count_parameters
from lecture_lib.language import tr
from lecture_lib.pretrained.fast.install import kernels
from lecture_lib.threads_and_seeds import one_thread

SMALL_MODEL = 1_000_000  # parameters
BETAS = (0.9, 0.98)


@dataclass
class TrainingState:
    """How far a training has come. Given to `train` again, it lets the training go on."""

    losses: list[float] = field(default_factory=list)
    optimiser: torch.optim.Optimizer | None = None  # kept only while steps are left


def progress_bar(steps: int, label: str | None = None) -> tqdm:
    """Plain text that wipes itself out. A widget would be saved with the notebook, and be dead."""
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter shows stderr in red
    return tqdm(total=steps, desc=label or tr("training", "训练中"), leave=False, file=stream)


@contextmanager
def resumable(state: TrainingState | None, steps: int) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if state is not None:
            done = len(state.losses)
            print(
                tr(
                    f"Stopped after step {done} of {steps}. The model keeps what it has learned. "
                    f"Run this cell again to go on from there.",
                    f"已在第 {done} 步停止，共 {steps} 步。模型保留了已经学到的内容。"
                    f"重新运行这个单元格，即可接着训练。",
                )
            )
        raise


def train(
    model: nn.Module,
    batch_loss: Callable[[], Tensor],
    steps: int,
    *,
    lr: float = 3e-3,
    warmup: int = 0,
    cooldown: int = 0,
    label: str | None = None,
    state: TrainingState | None = None,
) -> list[float]:
    """Take Adam steps on batch_loss(), which draws a fresh batch. Returns each step's loss.

    The learning rate climbs to lr over the first `warmup` steps, and falls towards zero over the
    last `cooldown`. The model is left in eval mode.
    """
    so_far = state or TrainingState()
    if so_far.optimiser is None:
        so_far.optimiser = torch.optim.Adam(model.parameters(), lr=lr, betas=BETAS, fused=True)
    optimiser, losses = so_far.optimiser, so_far.losses
    is_small = count_parameters(model) < SMALL_MODEL
    with resumable(state, steps), progress_bar(steps, label) as progress:
        progress.update(min(len(losses), steps))
        with kernels(model), one_thread(when=is_small):
            for step in range(len(losses) + 1, steps + 1):
                ramp = min(1.0, step / max(warmup, 1), (steps - step + 1) / max(cooldown, 1))
                optimiser.param_groups[0]["lr"] = lr * ramp
                if not model.training:
                    model.train()
                loss = batch_loss()
                require_finite(loss.item(), step)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.item())
                progress.set_postfix(loss=f"{losses[-1]:.2f}", refresh=False)
                progress.update()
    so_far.optimiser = None
    model.eval()
    return list(losses)


def require_finite(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise FloatingPointError(
            tr(
                f"The loss became {loss} at step {step}. Try a lower lr.",
                f"损失在第 {step} 步变成了 {loss}。请试试更小的 lr。",
            )
        )
