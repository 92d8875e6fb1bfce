"""Reading what a model returns, and measuring how far two outputs lie apart."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lecture_lib.language import tr
from lecture_lib.probing.snapshot import is_helper_object

PREFERRED = ("logits", "last_hidden_state")


class CannotProbe(Exception):
    """The model raised, or returned nothing that can be compared. The message says which."""


def tensors_in(value: Any, depth: int = 3) -> Iterator[Tensor]:
    """The tensors in a tuple, a dict or an output object, the logits first."""
    if isinstance(value, np.ndarray):
        value = torch.tensor(value.copy())
    if isinstance(value, Tensor):
        yield value.to_padded_tensor(0.0) if value.is_nested else value
    elif depth > 0:
        if not isinstance(value, Mapping | tuple | list) and is_helper_object(value):
            value = vars(value)
        if isinstance(value, Mapping):
            value = [value[key] for key in sorted(value, key=lambda key: key not in PREFERRED)]
        for item in value if isinstance(value, tuple | list) else ():
            yield from tensors_in(item, depth - 1)


def per_position(output: Any, x: Tensor) -> Tensor:
    """The first tensor with an entry for each position of x, as (batch, seq_len, features)."""
    shapes = []
    for tensor in tensors_in(output):
        if tensor.shape[:2] == x.shape[:2] and tensor.numel():
            real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
            return real.reshape(*x.shape[:2], -1)
        shapes.append(str(tuple(tensor.shape)))
    found, size = ", ".join(shapes[:3]) or type(output).__name__, tuple(x.shape[:2])
    raise CannotProbe(
        tr(
            f"for an input of (batch, seq_len) = {size} the model returned {found}, not one output "
            "for each position. Transpose a sequence-first output; audit a pooled model before the "
            "pooling",
            f"输入的 (batch, seq_len) = {size}，模型返回的却是 {found}，并非每个位置一个输出。"
            "序列维在前的输出请先转置；带池化的模型请审计池化之前的部分",
        )
    )


def has_all_positions(output: Any, x: Tensor) -> bool:
    return any(
        tensor.dim() > 2 and tensor.shape[:2] == x.shape[:2] for tensor in tensors_in(output)
    )


def last_position(output: Any, x: Tensor) -> Tensor:
    """(batch, 1, features), from (batch, features) or (batch, 1, features)."""
    if has_all_positions(output, x):
        return per_position(output, x)[:, -1:]
    tensors = [tensor[:, None] if tensor.dim() == 2 else tensor for tensor in tensors_in(output)]
    return per_position(tensors, x[:, -1:])


def gaps(a: Tensor, b: Tensor, tolerance: float = 0.0, floor: float = 0.0) -> Tensor:
    """How far each vector moved: as `finite_gaps`, but NaN on either side is an infinite move.

    So is an infinity, unless the other side has the same one.
    """
    moved = finite_gaps(a, b, tolerance, floor)
    incomparable = (a != b) & ~(a.isfinite() & b.isfinite())
    return moved.masked_fill(incomparable.any(dim=-1), torch.inf)


def finite_gaps(a: Tensor, b: Tensor, tolerance: float = 0.0, floor: float = 0.0) -> Tensor:
    """The largest difference over the last dimension, or 0 where it is too small to count.

    A difference counts if it is above `floor`, and above `tolerance` times its feature's size.
    Values that are not finite are left out, so this is only for a caller that reports those itself.
    """
    if a.shape != b.shape:
        raise CannotProbe(tr("the output's size changes between calls", "两次调用的输出特征数不同"))
    if torch.equal(a, b):
        return torch.zeros(a.shape[:-1], dtype=torch.float64)
    wide = torch.float32 if a.is_floating_point() and a.element_size() <= 4 else torch.float64
    a, b = a.to(wide), b.to(wide)
    difference = (a - b).abs_().nan_to_num_(0.0, 0.0, 0.0)
    if tolerance or floor:
        # Size by feature, so that one huge feature does not hide a change in the others.
        size = torch.maximum(a.abs(), b.abs()).nan_to_num_(0.0, 0.0, 0.0).flatten(0, -2).amax(0)
        limit = (tolerance * size.clamp(min=size.median())).clamp(min=floor)
        difference.masked_fill_(difference <= limit, 0.0)
    return difference.amax(dim=-1).double()


def not_finite(output: Tensor) -> Tensor:
    """(batch, seq_len). A token banned with -inf at every position is no fault."""
    bad = ~output.isfinite()
    if bad.any():
        banned = output.isneginf().flatten(0, 1).all(dim=0)  # (features,)
        if not banned.all():
            bad &= ~banned
    return bad.any(dim=-1)
