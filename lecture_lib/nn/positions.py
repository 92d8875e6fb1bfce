"""Four positional encodings: learned, sinusoidal, rotary (RoPE), and a relative position bias."""

import math

import torch
from torch import Tensor, nn


def positions_from_padding(padding: Tensor) -> Tensor:
    """Position ids that count each row's real tokens from 0, not its padding: (batch, seq_len)."""
    return (padding.cumsum(dim=-1) - 1).clamp(min=0)


def angles(positions: Tensor, width: int, base: float) -> Tensor:
    """One angle for each pair of features, from high frequency to low: (..., ceil(width / 2)).

    `width` is the number of features: the hidden size, d_model, for the sinusoidal encoding,
    and the head dimension, d_k, or a part of it, for RoPE.
    """
    exponents = torch.arange(0, width, 2, device=positions.device).float() / width
    return positions[..., None].float() * (1.0 / base**exponents)


class LearnedPositions(nn.Embedding):
    """A learned positional embedding, added to the token embedding: (context_length, d_model)."""


class SinusoidalPositions(nn.Module):
    """A fixed vector of sines and cosines for each position, added to the token embedding."""

    def __init__(self, width: int, base: float = 10_000.0) -> None:
        super().__init__()
        self.width = width
        self.base = base

    def forward(self, positions: Tensor) -> Tensor:
        angle = angles(positions, self.width, self.base)  # (..., d_model / 2)
        waves = torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(-2)
        return waves[..., : self.width]  # (..., d_model)


class RotaryPositions(nn.Module):
    """Rotary position embedding (RoPE): rotate queries and keys by their positions.

    A score then depends on the two positions only through the distance between them.
    The first `width` features of a head rotate: feature i together with feature i + width / 2.
    A `slowdown`, for all pairs or for each, divides the frequencies, to fit a longer context.
    """

    def __init__(self, width: int, base: float = 10_000.0, slowdown: Tensor | float = 1.0) -> None:
        super().__init__()
        if width % 2:
            raise ValueError(f"RoPE rotates pairs of features, so width must be even, not {width}.")
        self.width = width
        self.base = base
        # `speed` holds the frequencies: base ** (-2i / width) for pair i.
        # It is not registered as a buffer, because .half() would then round it.
        self.speed = angles(torch.tensor(1, device="cpu"), width, base) / slowdown  # (width / 2,)

    def forward(
        self, q: Tensor, k: Tensor, positions: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        if positions is None:
            positions = torch.arange(q.shape[2], device=q.device)[None]  # (1, seq_len)
        frequencies = self.speed.to(q.device)  # (n_pairs,)
        angle = positions[:, None, :, None] * frequencies  # (batch, 1, seq_len, n_pairs)
        cos, sin = angle.cos().to(q.dtype), angle.sin().to(q.dtype)
        return self.turn(q, cos, sin), self.turn(k, cos, sin)

    def turn(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        """Rotate each pair of features (a, b) by its angle."""
        a, b, rest = x.tensor_split([self.width // 2, self.width], dim=-1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin, rest], dim=-1)


class RelativePositionBias(nn.Module):
    """A trained number for each head and distance, added to the attention scores.

    Short distances have a bucket each; longer ones share buckets on a logarithmic scale.
    `both_ways` is for bidirectional attention, which has separate buckets for later keys.
    """

    def __init__(
        self, n_heads: int, n_buckets: int = 32, max_distance: int = 128, both_ways: bool = True
    ) -> None:
        super().__init__()
        self.table = nn.Embedding(n_buckets, n_heads)
        self.max_distance = max_distance
        self.both_ways = both_ways

    def forward(self, n_queries: int, n_keys: int) -> Tensor:
        keys = torch.arange(n_keys, device=self.table.weight.device)
        ahead = keys[None, :] - keys[n_keys - n_queries :, None]  # (n_queries, n_keys)
        n_buckets = self.table.num_embeddings
        if self.both_ways:
            half = n_buckets // 2
            buckets = self.bucket(ahead.abs(), half) + half * (ahead > 0)
        else:
            buckets = self.bucket((-ahead).clamp(min=0), n_buckets)
        return self.table(buckets).permute(2, 0, 1)[None]  # (1, n_heads, n_queries, n_keys)

    def bucket(self, distance: Tensor, n_buckets: int) -> Tensor:
        n_exact = n_buckets // 2
        ratio = distance.clamp(min=n_exact).float() / n_exact
        fraction = ratio.log() / math.log(self.max_distance / n_exact)
        shared = n_exact + (fraction * (n_buckets - n_exact)).long()
        return torch.where(distance < n_exact, distance, shared.clamp(max=n_buckets - 1))
