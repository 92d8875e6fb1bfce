"""The networks that work on each position alone."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor, nn

Activation = Callable[[Tensor], Tensor]


class FeedForward(nn.Module):
    """Widen, bend, narrow."""

    def __init__(
        self, width: int, hidden: int, activation: Activation = F.gelu, bias: bool = True
    ) -> None:
        super().__init__()
        self.up = nn.Linear(width, hidden, bias=bias)
        self.down = nn.Linear(hidden, width, bias=bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))  # (..., hidden)
        return self.down(hidden)  # (..., width)


class GatedFeedForward(nn.Module):
    """One projection decides how much of another gets through. With SiLU this is SwiGLU."""

    def __init__(
        self, width: int, hidden: int, activation: Activation = F.silu, bias: bool = False
    ) -> None:
        super().__init__()
        self.gate = nn.Linear(width, hidden, bias=bias)
        self.up = nn.Linear(width, hidden, bias=bias)
        self.down = nn.Linear(hidden, width, bias=bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.gate(x)) * self.up(x)  # (..., hidden)
        return self.down(hidden)  # (..., width)
