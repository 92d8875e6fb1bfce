"""Giving a model's parts their fast forms: for good when it is loaded, for a while in training."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from torch import nn

from lecture_lib.nn.attention import MultiHeadAttention, attention_output
from lecture_lib.nn.block import LayerNorm, RMSNorm
from lecture_lib.nn.positions import RotaryPositions
from lecture_lib.pretrained.fast.attention import GroupedAttention, fused_attention
from lecture_lib.pretrained.fast.linear import SplitLinear
from lecture_lib.pretrained.fast.norms import fused_layer_norm, fused_rms_norm
from lecture_lib.pretrained.fast.rotary import rotate_by_matrix

SMALLEST_SPLIT = 100_000  # weights; below this, sharing out the work costs more than it saves


def use_kernels(model: nn.Module) -> list[nn.Module]:
    """Put PyTorch's kernels in the place of our formulas, and return the layers that changed.

    A layer whose `attend` or `formula` someone has replaced keeps it.
    """
    changed: list[nn.Module] = []
    for layer in model.modules():
        if isinstance(layer, MultiHeadAttention) and layer.attend is attention_output:
            layer.attend = fused_attention
            changed.append(layer)
        elif type(layer) is LayerNorm and "formula" not in vars(layer):
            vars(layer)["formula"] = partial(fused_layer_norm, layer)
            changed.append(layer)
    return changed


@contextmanager
def kernels(model: nn.Module) -> Iterator[None]:
    """`use_kernels`, for a while."""
    changed = use_kernels(model)
    try:
        yield
    finally:
        for layer in changed:
            if getattr(vars(layer).get("formula"), "func", None) is fused_layer_norm:
                del vars(layer)["formula"]
            elif isinstance(layer, MultiHeadAttention) and layer.attend is fused_attention:
                layer.attend = attention_output


def speed_up(model: nn.Module) -> set[str]:
    """Give a new model its fast parts. Returns the weights that are best stored by column."""
    use_kernels(model)
    by_column = set()
    for name, layer in model.named_modules():
        if type(layer) is RMSNorm:
            vars(layer)["forward"] = partial(fused_rms_norm, layer)
        elif type(layer) is RotaryPositions:
            vars(layer)["forward"] = partial(rotate_by_matrix, layer)
        elif type(layer) is MultiHeadAttention and layer.n_kv_heads < layer.n_heads:
            layer.__class__ = GroupedAttention
        elif type(layer) is nn.Linear and layer.weight.numel() >= SMALLEST_SPLIT:
            layer.__class__ = SplitLinear
            # One row is multiplied fastest with a matrix whose longer side runs along memory.
            if layer.out_features > layer.in_features:
                by_column.add(f"{name}.weight")
    return by_column
