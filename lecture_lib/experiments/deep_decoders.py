"""Deep, narrow decoders for lesson 4: what depth does before training, and a sweep of rates."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lecture_lib.experiments import toy_language
from lecture_lib.experiments.runs import over_seeds
from lecture_lib.experiments.sweeps import train_side_by_side
from lecture_lib.nn.attention import causal_mask
from lecture_lib.nn.builders import make_decoder
from lecture_lib.nn.losses import next_token_loss
from lecture_lib.nn.model import DecoderOnly

SIZE: dict[str, Any] = {"width": 32, "hidden": 64, "n_heads": 2}


class Data(NamedTuple):
    vocab_size: int
    seq_len: int
    sample: Callable[[int], Tensor]  # from a batch size to (batch, seq_len)


TOY = Data(toy_language.VOCAB_SIZE, 1 + toy_language.SENTENCE_LENGTH, toy_language.sample)


def deep_model(order: str, depth: int, data: Data = TOY) -> DecoderOnly:
    return make_decoder(
        data.vocab_size, n_layers=depth, order=order, context_length=data.seq_len, **SIZE
    )


def xavier_model(order: str, depth: int, data: Data = TOY) -> DecoderOnly:
    """The same, with Xavier's initialisation for the matrices of its blocks."""
    model = deep_model(order, depth, data)
    for weight in model.stack.blocks.parameters():
        if weight.dim() == 2:
            nn.init.xavier_normal_(weight)
    return model


@torch.enable_grad()
def layer_by_layer(order: str, depth: int, data: Data = TOY) -> tuple[list[float], list[float]]:
    """One batch through an untrained `xavier_model`.

    For each layer: the root mean square of its output, and the length of the gradient of its last
    matrix.
    """
    model, ids = xavier_model(order, depth, data), data.sample(8)
    x, sizes = model.stack.embed(ids, torch.arange(data.seq_len)), []
    for block in model.stack.blocks:
        x = block(x, causal_mask(data.seq_len))
        sizes.append(x.square().mean().sqrt().item())
    loss = next_token_loss(model.head(model.stack.final_norm(x)), ids)
    last = [block.get_parameter("ffn.down.weight") for block in model.stack.blocks]
    return sizes, [gradient.norm().item() for gradient in torch.autograd.grad(loss, last)]


@torch.enable_grad()
def output_change(order: str, depth: int) -> float:
    """How far one small Adam step on all blocks moves the final vectors, as a root mean square."""
    model, ids = xavier_model(order, depth), TOY.sample(8)
    optimiser = torch.optim.Adam(model.stack.blocks.parameters(), lr=1e-4)
    before = model.stack(ids)  # (batch, seq_len, d_model), of size 1
    next_token_loss(model.head(before), ids).backward()
    optimiser.step()
    return (model.stack(ids) - before).square().mean().sqrt().item()


def sweep(
    settings: Mapping[Any, tuple[str, Tensor]],
    rates: Sequence[float],
    seeds: Sequence[int],
    n_layers: int = 6,
    build: Callable[[str, int, Data], DecoderOnly] = xavier_model,
    data: Data = TOY,
) -> dict[float, dict[Any, Tensor]]:
    """For each learning rate and setting, the losses: (seeds, steps).

    A setting is a norm placement, and the share of the rate that it gets at each step. A seed fixes
    the first weights. All runs see the same batches.
    """
    curves: dict[float, dict[Any, Tensor]] = {rate: {} for rate in rates}
    for order in dict.fromkeys(order for order, _ in settings.values()):
        models = over_seeds(build, {order: (order, n_layers, data)}, seeds)[order]
        runs = [(r, name) for r in curves for name in settings if settings[name][0] == order]
        schedules = torch.stack([r * settings[name][1] for r, name in runs for _ in seeds])
        torch.manual_seed(seeds[0])
        losses = train_side_by_side(models * len(runs), schedules, lambda: data.sample(6))
        for (rate, name), rows in zip(runs, losses.split(len(seeds)), strict=True):
            curves[rate][name] = rows
    return {rate: {name: curves[rate][name] for name in settings} for rate in curves}


def final_losses(
    placements: Mapping[str, str],
    schedules: Mapping[str, Tensor],
    rates: Sequence[float],
    seeds: Sequence[int],
    n_layers: int,
) -> dict[str, dict[str, Tensor]]:
    """For each placement and schedule, the mean loss of the last ten steps: (seeds, rates)."""
    settings = {(p, s): (placements[p], schedules[s]) for p in placements for s in schedules}
    curves = sweep(settings, rates, seeds, n_layers)

    def ends(setting: tuple[str, str]) -> Tensor:
        return torch.stack([curves[rate][setting][:, -10:].mean(dim=1) for rate in rates], dim=1)

    return {p: {s: ends((p, s)) for s in schedules} for p in placements}
