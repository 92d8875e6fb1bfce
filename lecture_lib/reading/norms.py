"""Telling from two tensors' numbers whether one is a norm of the other."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.probing.graph import Node


class Norm(NamedTuple):
    kind: str  # "layer" or "rms"
    place: str


def rows(tensor: Tensor, width: int | None = None) -> Tensor:
    """A row for each token."""
    return tensor.reshape(-1, width or tensor.shape[-1]).cpu().double()


def uneven(like: Tensor, seed: int = 0) -> Tensor:
    """Random vectors that differ in size and in mean, and are large enough to drown epsilon."""
    n, width = rows(like).shape
    noise = torch.randn(n, width, generator=torch.Generator().manual_seed(seed))
    place = (torch.arange(n) * 0.618 % 1)[:, None]  # spread evenly between 0 and 1
    return ((noise + (7 * place).cos()) * 8 * 4**place).reshape(like.shape).to(like)


def is_scaled(x: Tensor, y: Tensor, slack: float = 1e-3) -> bool:
    """Whether y is x but for a scale and a shift of each feature. x has a row for each token."""
    if y.numel() != x.numel() or not y.is_floating_point():
        return False
    tolerance = slack + 4 * torch.finfo(y.dtype).eps
    y = rows(y, x.shape[-1])
    x, y = x - x.mean(dim=0), y - y.mean(dim=0)
    scale = (x * y).sum(dim=0) / x.square().sum(dim=0).clamp(min=1e-30)
    return bool((y - scale * x).norm() < tolerance * y.norm())


def kind_of_norm(x: Tensor, y: Tensor) -> str | None:
    if x.dim() < 2 or not x.is_floating_point():
        return None
    x = rows(x)
    if len(x) < 4 or is_scaled(x, y):
        return None
    forms = {"layer": F.layer_norm(x, x.shape[1:], eps=1e-20), "rms": F.normalize(x, dim=-1)}
    kinds = [kind for kind, form in forms.items() if is_scaled(form, y)]
    return kinds[0] if len(kinds) == 1 else None


def norms_of(source: Node, candidates: Sequence[Node]) -> dict[Node, Norm]:
    kinds = {node: kind_of_norm(source.value, node.value) for node in candidates}
    return {node: Norm(kind, node.place) for node, kind in kinds.items() if kind}


def first_norm(sources: Sequence[Node], candidates: Sequence[Node]) -> Norm | None:
    """The earliest source comes first: after its centring, a LayerNorm looks like an RMSNorm."""
    for source in sources:
        for norm in norms_of(source, [n for n in candidates if n.number > source.number]).values():
            return norm
    return None
