"""Self-attention in which a position sees only itself and the `window - 1` before it."""

from typing import Any

import torch
from torch import Tensor

from lecture_lib.nn.attention import MultiHeadAttention, causal_mask, require_boolean
from lecture_lib.nn.cache import KVCache


def window_mask(
    n_queries: int, n_keys: int, window: int, device: torch.device | None = None
) -> Tensor:
    """The causal mask, without the keys that are too far back: (n_queries, n_keys)."""
    n_cached = n_keys - n_queries
    return causal_mask(n_queries, n_keys, device=device).triu(n_cached - window + 1)


class SlidingWindowAttention(MultiHeadAttention):
    """The window counts columns, so pads belong on the left or the right of a text."""

    def __init__(self, width: int, n_heads: int, *, window: int, **options: Any) -> None:
        super().__init__(width, n_heads, **options)
        if window < 1:
            raise ValueError(f"A window holds at least the token itself, so {window} is too small.")
        self.window = window

    def forward(
        self, x: Tensor, mask: Tensor | None = None, *, cache: KVCache | None = None, **others: Any
    ) -> Tensor:
        n_new = x.shape[1]
        n_keys = n_new + (0 if cache is None else self.forget_old_keys(cache))
        visible = window_mask(n_new, n_keys, self.window, x.device)  # (n_new, n_keys)
        if mask is not None:
            require_boolean(mask)
            visible = visible & torch.atleast_1d(mask)[..., -n_keys:]
        return super().forward(x, visible, cache=cache, **others)

    def forget_old_keys(self, cache: KVCache) -> int:
        """Drop the keys and values that no new token can see, and return how many are left."""
        if self not in cache.layers:
            return 0
        k, v = cache.layers[self]  # (batch, n_kv_heads, n_cached, d_k)
        n_old = k.shape[2] - (self.window - 1)
        if n_old > 0:
            cache.layers[self] = k[:, :, n_old:], v[:, :, n_old:]
        return min(k.shape[2], self.window - 1)
