"""The one training loop."""

import math
import sys
from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import tqdm

from lecture_lib.experiments.inspection import count_parameters
from lecture_lib.language import tr
from lecture_lib.pretrained.fast.install import kernels
from lecture_lib.threads_and_seeds import one_thread

SMALL_MODEL = 1_000_000  # parameters
BETAS = (0.9, 0.98)


def progress_bar(steps: int, label: str | None = None) -> tqdm:
    """Plain text that wipes itself out. A widget would be saved with the notebook, and be dead."""
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter shows stderr in red
    return tqdm(total=steps, desc=label or tr("training", "训练中"), leave=False, file=stream)


def train(
    model: nn.Module,
    batch_loss: Callable[[], Tensor],
    steps: int,
    *,
    lr: float = 3e-3,
    warmup: int = 0,
    cooldown: int = 0,
    label: str | None = None,
) -> list[float]:
    """Take Adam steps on batch_loss(), which draws a fresh batch. Returns each step's loss.

    The learning rate climbs to lr over the first `warmup` steps, and falls towards zero over the
    last `cooldown`. The model is left in eval mode.
    """
    optimiser = torch.optim.Adam(model.parameters(), lr=lr, betas=BETAS, fused=True)
    losses = []
    progress = progress_bar(steps, label)
    with progress, kernels(model), one_thread(when=count_parameters(model) < SMALL_MODEL):
        for step in range(1, steps + 1):
            ramp = min(1.0, step / max(warmup, 1), (steps - step + 1) / max(cooldown, 1))
            optimiser.param_groups[0]["lr"] = lr * ramp
            if not model.training:
                model.train()
            loss = batch_loss()
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise FloatingPointError(
                    tr(
                        f"The loss became {losses[-1]} at step {step}. Try a lower lr.",
                        f"损失在第 {step} 步变成了 {losses[-1]}。请试试更小的 lr。",
                    )
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            progress.set_postfix(loss=f"{losses[-1]:.2f}", refresh=False)
            progress.update()
    model.eval()
    return losses
