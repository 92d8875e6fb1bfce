"""LayerNorm and RMSNorm. Both work on each token's vector alone."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class LayerNorm(nn.Module):
    """Centre, scale to unit variance, then apply a learned scale and shift."""

    def __init__(self, width: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))  # gamma
        self.bias = nn.Parameter(torch.zeros(width))  # beta
        self.eps = eps

    def formula(self, x: Tensor) -> Tensor:
        centred = x - x.mean(dim=-1, keepdim=True)  # (..., width)
        variance = centred.square().mean(dim=-1, keepdim=True)  # (..., 1); divides by n
        return centred / torch.sqrt(variance + self.eps) * self.weight + self.bias

    def forward(self, x: Tensor) -> Tensor:
        # The same formula as one kernel; a test holds the two equal.
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


class RMSNorm(nn.Module):
    """Scale to unit root mean square, then apply a learned scale. No centring, no shift."""

    def __init__(self, width: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))  # gamma
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        # Square in float32 at least: 300 squared overflows float16.
        wide = x.to(torch.promote_types(x.dtype, torch.float32))  # (..., width)
        mean_square = wide.square().mean(dim=-1, keepdim=True)  # (..., 1)
        return (wide * torch.rsqrt(mean_square + self.eps)).to(x.dtype) * self.weight
