"""Multi-head attention, over a sequence itself or over a source sequence."""

from collections.abc import Callable

from torch import Tensor, nn

from lecture_lib.nn.attention import fused_attention
from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.positions import RotaryPositions


class MultiHeadAttention(nn.Module):
    """Self-attention, or cross-attention when it is called with a source.

    With fewer n_kv_heads than n_heads, groups of query heads share keys and values.
    """

    def __init__(
        self,
        width: int,
        n_heads: int,
        *,
        n_kv_heads: int | None = None,
        head_width: int | None = None,
        bias: bool = True,
        scale: float | None = None,
        rotary: RotaryPositions | None = None,
    ) -> None:
        super().__init__()
        if n_heads < 1 or (head_width is None and width % n_heads):
            raise ValueError(f"A width of {width} does not split into {n_heads} heads.")
        self.n_heads = n_heads
        self.n_kv_heads = n_heads if n_kv_heads is None else n_kv_heads
        if self.n_kv_heads < 1 or n_heads % self.n_kv_heads:
            raise ValueError(f"{n_heads} heads do not split into {n_kv_heads} equal groups.")
        self.head_width = head_width or width // n_heads
        self.query = nn.Linear(width, n_heads * self.head_width, bias=bias)
        self.key = nn.Linear(width, self.n_kv_heads * self.head_width, bias=bias)
        self.value = nn.Linear(width, self.n_kv_heads * self.head_width, bias=bias)
        self.output = nn.Linear(n_heads * self.head_width, width, bias=bias)
        self.scale = scale
        self.rotary = rotary
        # A part like any other: replace it to watch the weights or to run your own attention.
        self.attend: Callable[..., Tensor] = fused_attention

    def forward(
        self,
        x: Tensor,  # (batch, time, width)
        mask: Tensor | None = None,
        *,
        source: Tensor | None = None,  # (batch, source_time, width)
        positions: Tensor | None = None,
        bias: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        q = self.heads(self.query(x))  # (batch, heads, time, head_width)
        if cache is not None and source is not None and self in cache.layers:
            k, v = cache.layers[self]  # the source never changes, so it is projected once
        else:
            seen = x if source is None else source
            k = self.heads(self.key(seen))  # (batch, kv_heads, n_keys, head_width)
            v = self.heads(self.value(seen))
            if self.rotary is not None:
                q, k = self.rotary(q, k, positions)
            if cache is not None:
                k, v = cache.extend(self, k, v)
        group = self.n_heads // self.n_kv_heads
        if group > 1 and self.attend is not fused_attention:  # which shares them without copies
            k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
        mixed = self.attend(q, k, v, mask, scale=self.scale, bias=bias)  # the shape of q
        return self.output(mixed.transpose(1, 2).flatten(2))  # (batch, time, width)

    def heads(self, x: Tensor) -> Tensor:
        """(batch, time, heads * head_width) to (batch, heads, time, head_width)."""
        return x.unflatten(-1, (-1, self.head_width)).transpose(1, 2)
