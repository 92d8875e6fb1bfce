"""Low-rank adaptation (LoRA): train a small update beside each frozen weight matrix."""

import math
from collections import Counter
from numbers import Integral, Real
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.nn.experts import MixtureOfExperts

Model = TypeVar("Model", bound=nn.Module)
HEADS = ("head", "lm_head")


class LoRALinear(nn.Module):
    """A linear layer whose weight acts as W + (alpha / rank) B A."""

    def __init__(self, base: nn.Linear, rank: int, alpha: float) -> None:
        super().__init__()
        self.base = base
        self.a = nn.Parameter(base.weight.new_empty(rank, base.in_features))
        self.b = nn.Parameter(base.weight.new_zeros(base.out_features, rank))  # so B A starts at 0
        nn.init.uniform_(self.a, -(base.in_features**-0.5), base.in_features**-0.5)
        self.scale = alpha / rank

    def forward(self, x: Tensor) -> Tensor:
        narrow = F.linear(x, self.a)  # (..., rank)
        return self.base(x) + self.scale * F.linear(narrow, self.b)  # (..., out_features)


def layers_to_adapt(model: nn.Module) -> dict[str, nn.Linear]:
    """Every linear layer by name, except the LM head, the routers, and those with a tied weight."""
    uses: Counter[Tensor] = Counter(w for _, w in model.named_parameters(remove_duplicate=False))
    left_out = {layer.router for layer in model.modules() if isinstance(layer, MixtureOfExperts)}
    # PyTorch's own attention and encoder layers read their weights without calling the layers.
    for layer in model.modules():
        if isinstance(layer, nn.MultiheadAttention | nn.TransformerEncoderLayer):
            left_out.update(layer.modules())  # type: ignore[arg-type]
    return {
        name: layer
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear)
        and name.split(".")[0] not in ("", *HEADS)
        and layer not in left_out
        and uses[layer.weight] == 1
    }


def replace_layer(model: nn.Module, name: str, layer: nn.Module) -> None:
    owner, _, attribute = name.rpartition(".")
    setattr(model.get_submodule(owner), attribute, layer)


def add_lora(model: Model, rank: int = 8, alpha: float = 16) -> Model:
    """Freeze the model and give its linear layers adapters, in place. The outputs stay the same."""
    if isinstance(rank, bool) or not isinstance(rank, Integral) or rank < 1:
        raise ValueError(f"rank must be a whole number, 1 or more, not {rank!r}.")
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 < alpha < math.inf:
        raise ValueError(f"alpha must be a finite number above 0, not {alpha!r}.")
    if any(isinstance(layer, LoRALinear) for layer in model.modules()):
        raise ValueError(
            "The model has LoRA adapters already. Go on training those, or call merge_lora(model) "
            "before you add new ones."
        )
    layers = layers_to_adapt(model)
    if not layers:
        raise ValueError("The model contains no nn.Linear layer that an adapter could be added to.")
    vars(model)["frozen_by_lora"] = [p for p in model.parameters() if p.requires_grad]
    model.requires_grad_(False)
    model.zero_grad()
    for name, layer in layers.items():
        replace_layer(model, name, LoRALinear(layer, int(rank), alpha).train(layer.training))
    return model


@torch.no_grad()
def merge_lora(model: Model) -> Model:
    """Add each update to its weight and remove the adapter, in place. The outputs stay the same."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, LoRALinear):
            layer.base.weight += layer.scale * layer.b @ layer.a
            replace_layer(model, name, layer.base)
    for parameter in vars(model).pop("frozen_by_lora", []):
        parameter.requires_grad_(True)
    return model
