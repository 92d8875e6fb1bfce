"""Deep, narrow decoders for lesson 4: what depth does before training, and a sweep of rates."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from lecture_lib.experiments.runs import over_seeds
from lecture_lib.experiments.sweeps import train_side_by_side
from lecture_lib.experiments.tiny_decoder import corpus
from lecture_lib.nn.attention import causal_mask
from lecture_lib.nn.builders import make_decoder
from lecture_lib.nn.losses import next_token_loss
from lecture_lib.nn.model import DecoderOnly

LENGTH = 12


def deep_model(order: str, depth: int) -> DecoderOnly:
    size = {"width": 32, "hidden": 64, "n_heads": 2, "context_length": LENGTH}
    return make_decoder(len(corpus().vocabulary), n_layers=depth, order=order, **size)  # type: ignore[arg-type]


@torch.enable_grad()
def layer_by_layer(order: str, depth: int) -> tuple[list[float], list[float]]:
    """One batch through an untrained model, with Xavier's initialisation.

    For each layer: the root mean square of its output, and the length of the gradient of its last
    matrix.
    """
    model = deep_model(order, depth)
    for weight in model.stack.blocks.parameters():
        if weight.dim() == 2:
            nn.init.xavier_normal_(weight)
    ids = corpus().batch(8, LENGTH)
    x, sizes = model.stack.embed(ids, torch.arange(LENGTH)), []
    for block in model.stack.blocks:
        x = block(x, causal_mask(LENGTH))
        sizes.append(x.square().mean().sqrt().item())
    loss = next_token_loss(model.head(model.stack.final_norm(x)), ids)
    last = [block.get_parameter("ffn.down.weight") for block in model.stack.blocks]
    return sizes, [gradient.norm().item() for gradient in torch.autograd.grad(loss, last)]


def sweep(
    contestants: Mapping[str, tuple[str, Tensor]],
    rates: Sequence[float],
    seeds: Sequence[int],
    n_layers: int = 12,
) -> dict[float, dict[str, Tensor]]:
    """For each rate and contestant, the losses: (seeds, steps).

    A contestant is a norm order, and the share of the rate that it gets at each step. A seed fixes
    the first weights. All runs see the same batches.
    """
    curves: dict[float, dict[str, Tensor]] = {rate: {} for rate in rates}
    for order in dict.fromkeys(order for order, _ in contestants.values()):
        models = over_seeds(deep_model, {order: (order, n_layers)}, seeds)[order]
        runs = [(r, name) for r in curves for name in contestants if contestants[name][0] == order]
        schedules = torch.stack([r * contestants[name][1] for r, name in runs for _ in seeds])
        torch.manual_seed(seeds[0])
        losses = train_side_by_side(
            models * len(runs), schedules, lambda: corpus().batch(6, LENGTH)
        )
        for (rate, name), rows in zip(runs, losses.split(len(seeds)), strict=True):
            curves[rate][name] = rows
    return {rate: {name: curves[rate][name] for name in contestants} for rate in curves}
