"""Training many small models of one design at once, so that a sweep fits into a lesson."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.nn.utils import parameters_to_vector

from lecture_lib.experiments.training import BETAS, progress_bar
from lecture_lib.nn.losses import next_token_loss
from lecture_lib.threads_and_seeds import one_thread


def train_side_by_side(
    models: Sequence[nn.Module], schedules: Tensor, draw_ids: Callable[[], Tensor]
) -> Tensor:
    """Each model's next-token loss at each step: (models, steps). They all see the same batches.

    schedules is (models, steps), the learning rates. The losses are those that `train` would give,
    but a small model's time goes into starting each operation, and here one start serves them all.
    The models themselves are left untrained.
    """
    shapes = {name: weight.shape for name, weight in models[0].named_parameters()}
    weights = torch.stack([parameters_to_vector(m.parameters()).detach() for m in models])
    weights.requires_grad_()  # (models, parameters)
    optimiser = torch.optim.Adam([weights], lr=1.0, betas=BETAS, fused=True)

    def loss_of(vector: Tensor, ids: Tensor) -> Tensor:
        pieces = vector.split([shape.numel() for shape in shapes.values()])
        named = {name: piece.view(shapes[name]) for name, piece in zip(shapes, pieces, strict=True)}
        return next_token_loss(functional_call(models[0], named, ids), ids)

    losses = []
    with progress_bar(schedules.shape[1]) as bar, one_thread(when=True):
        for rates in schedules.T:
            loss = vmap(loss_of, in_dims=(0, None))(weights, draw_ids())  # (models,)
            optimiser.zero_grad()
            loss.sum().backward()
            before = weights.detach().clone()
            optimiser.step()  # a step at rate 1, of which each model keeps its own share
            weights.data = before.lerp_(weights.data, rates[:, None])
            losses.append(loss.detach())
            bar.update()
    return torch.stack(losses, dim=1)
