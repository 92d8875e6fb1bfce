"""What quantised weights do to a model's outputs. The arithmetic stays in float32."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.experiments.runs import changed
from lecture_lib.nn.model import DecoderOnly


def quantised(weight: Tensor, bits: int, group: int) -> Tensor:
    """The weights as integers of so many bits hold them. `group` neighbours share a scale."""
    groups = weight.reshape(-1, group)
    scale = groups.abs().amax(dim=-1, keepdim=True) / (2 ** (bits - 1) - 1)  # (n_groups, 1)
    scale = scale.where(scale > 0, 1.0)
    return ((groups / scale).round() * scale).view(weight.shape)


@contextmanager
def quantised_blocks(model: DecoderOnly, bits: int, scale_for: str | int) -> Iterator[None]:
    """Run the blocks' linear layers with a scale for each "matrix", "row", or so many weights."""

    def forward(layer: nn.Linear, x: Tensor) -> Tensor:
        sizes: dict[str | int, int] = {"matrix": layer.weight.numel(), "row": layer.in_features}
        group = sizes.get(scale_for, scale_for)
        if not isinstance(group, int) or group < 1 or layer.weight.numel() % group:
            raise ValueError(
                f'scale_for must be "matrix", "row", or a number that divides {sizes["row"]}, '
                f"not {scale_for!r}."
            )
        return F.linear(x, quantised(layer.weight, bits, group), layer.bias)

    if not 2 <= bits <= 16:
        raise ValueError(f"bits must lie between 2 and 16, not {bits!r}.")
    with ExitStack() as stack:
        for layer in model.stack.blocks.modules():
            if isinstance(layer, nn.Linear):
                stack.enter_context(changed(layer, forward=partial(forward, layer)))
        yield
