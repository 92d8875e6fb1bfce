"""The Transformer block, its norm placements, its norms and its feed-forward networks."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.nn.attention import MultiHeadAttention, real_tokens
from lecture_lib.nn.cache import KVCache

Layer = Callable[[Tensor], Tensor]
Steps = Sequence[tuple[Layer, Layer]]  # (norm, sublayer) pairs, in order
Wiring = Callable[[Tensor, Steps], Tensor]  # a block structure, such as `pre_norm` or `post_norm`


def pre_norm(x: Tensor, steps: Steps) -> Tensor:
    """The norm is on the branch, so the residual path carries x unchanged."""
    pairs = list(steps)
    for norm, attention in pairs[:-1]:  # self-attention, and cross-attention if there is any
        x = x + attention(norm(x))  # 1 norm, 2 attention, 3 add
    for norm, ffn in pairs[-1:]:  # the last sublayer is the feed-forward network
        x = x + ffn(norm(x))  # 4 norm, 5 feed-forward, 6 add
    return x


class Block(nn.Module):
    """Sublayers, each with a norm. `wiring` is the block structure: by default, `pre_norm`."""

    def __init__(
        self,
        *,
        attention: MultiHeadAttention,
        attention_norm: nn.Module,
        ffn: nn.Module,
        ffn_norm: nn.Module,
        wiring: Wiring = pre_norm,
        cross_attention: MultiHeadAttention | None = None,
        cross_norm: nn.Module | None = None,
    ) -> None:
        super().__init__()
        if (cross_attention is None) != (cross_norm is None):
            raise ValueError("Give cross_attention and cross_norm together, or neither.")
        self.attention_norm = attention_norm
        self.attention = attention
        self.cross_norm = cross_norm
        self.cross_attention = cross_attention
        self.ffn_norm = ffn_norm
        self.ffn = ffn
        self.wiring = wiring

    def forward(
        self,
        x: Tensor,  # (batch, seq_len, d_model)
        mask: Tensor | None = None,
        *,
        source: Tensor | None = None,
        source_mask: Tensor | None = None,
        positions: Tensor | None = None,
        bias: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        def attention(x: Tensor) -> Tensor:
            return self.attention(x, mask, positions=positions, bias=bias, cache=cache)

        cross = self.cross_steps(source, source_mask, cache)  # empty in a decoder-only model
        steps: Steps = [(self.attention_norm, attention), *cross, (self.ffn_norm, self.ffn)]
        return self.wiring(x, steps)  # (batch, seq_len, d_model)

    def cross_steps(
        self,
        source: Tensor | None,  # (batch, source_len, d_model)
        source_mask: Tensor | None,  # (batch, source_len), or as `merge_masks` gives it
        cache: KVCache | None,
    ) -> Steps:
        """The (norm, cross-attention) pair, if the block has one."""
        if (source is None) != (self.cross_attention is None):
            raise ValueError("A block needs a source if, and only if, it has cross-attention.")
        if source is None or self.cross_norm is None or self.cross_attention is None:
            return []
        if isinstance(source_mask, Tensor) and source_mask.shape == source.shape[:2]:
            source_mask = real_tokens(source_mask, *source.shape[:2])[:, None, None, :]
        attention = partial(self.cross_attention, source=source, mask=source_mask, cache=cache)
        return [(self.cross_norm, attention)]


def post_norm(x: Tensor, steps: Steps) -> Tensor:
    """Add first, then normalise the sum: the norm is on the residual path."""
    for norm, sublayer in steps:
        x = norm(x + sublayer(x))
    return x


def parallel(x: Tensor, steps: Steps) -> Tensor:
    """The parallel block: Pre-Norm in which every sublayer reads the block's input."""
    return x + sum(sublayer(norm(x)) for norm, sublayer in steps)


class LayerNorm(nn.Module):
    """Centre, scale to unit variance, then apply a learned scale and shift."""

    def __init__(self, width: int, eps: float = 1e-5) -> None:
        super().__init__()
        # Throughout this file, `width` is the hidden size, d_model.
        self.weight = nn.Parameter(torch.ones(width))  # gamma
        self.bias = nn.Parameter(torch.zeros(width))  # beta
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        return self.formula(x)

    def formula(self, x: Tensor) -> Tensor:
        centred = x - x.mean(dim=-1, keepdim=True)  # (..., d_model)
        variance = centred.square().mean(dim=-1, keepdim=True)  # (..., 1); divides by d_model
        return centred / torch.sqrt(variance + self.eps) * self.weight + self.bias


class RMSNorm(nn.Module):
    """Scale to unit root mean square, then apply a learned scale. No centring, no shift."""

    def __init__(self, width: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))  # gamma
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        # Square in float32 at least: 300 squared overflows float16.
        upcast = x.to(torch.promote_types(x.dtype, torch.float32))  # (..., d_model)
        mean_square = upcast.square().mean(dim=-1, keepdim=True)  # (..., 1)
        return (upcast * torch.rsqrt(mean_square + self.eps)).to(x.dtype) * self.weight


class FeedForward(nn.Module):
    """The FFN, also called MLP: an up projection, an activation function, a down projection.

    `hidden` is the intermediate size, d_ff.
    """

    def __init__(
        self, width: int, hidden: int, activation: Layer = F.gelu, bias: bool = True
    ) -> None:
        super().__init__()
        self.up = nn.Linear(width, hidden, bias=bias)
        self.down = nn.Linear(hidden, width, bias=bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))  # (..., d_ff)
        return self.down(hidden)  # (..., d_model)


class GatedFeedForward(nn.Module):
    """A gated FFN: the activated gate multiplies the up projection. With SiLU this is SwiGLU."""

    def __init__(
        self, width: int, hidden: int, activation: Layer = F.silu, bias: bool = False
    ) -> None:
        super().__init__()
        self.gate = nn.Linear(width, hidden, bias=bias)
        self.up = nn.Linear(width, hidden, bias=bias)
        self.down = nn.Linear(hidden, width, bias=bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.gate(x)) * self.up(x)  # (..., d_ff)
        return self.down(hidden)  # (..., d_model)
