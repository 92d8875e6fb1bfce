"""Scaled dot-product attention, multi-head attention, and masks (True means "may be seen")."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.positions import RotaryPositions


def attention(
    q: Tensor,  # (..., n_queries, d_k)
    k: Tensor,  # (..., n_keys, d_k)
    v: Tensor,  # (..., n_keys, d_v)
    mask: Tensor | None = None,  # (..., n_queries, n_keys); True = may be seen
    *,
    scale: float | None = None,
    bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return (output, weights). A query that may see no key gets zeros."""
    if scale is None:
        scale = 1 / math.sqrt(q.shape[-1])
    scores = q @ k.transpose(-2, -1) * scale  # (..., n_queries, n_keys)
    if bias is not None:
        scores = scores + bias
    if mask is None:
        weights = scores.softmax(dim=-1)
    else:
        require_boolean(mask)
        # A row with only -inf would give NaN, so we do not fill it, and set its weights to 0.
        sees_nothing = ~mask.any(dim=-1, keepdim=True)  # (..., n_queries, 1)
        scores = scores.masked_fill(~mask & ~sees_nothing, -math.inf)
        weights = scores.softmax(dim=-1).masked_fill(sees_nothing, 0.0)
    return weights @ v, weights  # output: (..., n_queries, d_v)


def attention_output(*inputs: Any, **options: Any) -> Tensor:
    return attention(*inputs, **options)[0]


class MultiHeadAttention(nn.Module):
    """Self-attention, or cross-attention when it is called with a source.

    With fewer n_kv_heads than n_heads, each group of query heads shares its keys and values.
    This is grouped-query attention (GQA).
    """

    def __init__(
        self,
        width: int,  # the hidden size, d_model
        n_heads: int,
        *,
        n_kv_heads: int | None = None,
        head_width: int | None = None,  # the head dimension, d_k; by default d_model / n_heads
        bias: bool = True,
        scale: float | None = None,
        rotary: RotaryPositions | None = None,
    ) -> None:
        super().__init__()
        if n_heads < 1 or (head_width is None and width % n_heads):
            raise ValueError(
                f"A hidden size (width) of {width} does not split into {n_heads} heads."
            )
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
        # Replace this function to record the attention weights or to run your own attention.
        self.attend: Callable[..., Tensor] = attention_output

    def forward(
        self,
        x: Tensor,  # (batch, seq_len, d_model)
        mask: Tensor | None = None,
        *,
        source: Tensor | None = None,  # (batch, source_len, d_model)
        positions: Tensor | None = None,
        bias: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        q = self.heads(self.query(x))  # (batch, n_heads, seq_len, d_k)
        if cache is not None and source is not None and self in cache.layers:
            k, v = cache.layers[self]  # the source never changes, so it is projected once
        else:
            seen = x if source is None else source
            k = self.heads(self.key(seen))  # (batch, n_kv_heads, n_keys, d_k)
            v = self.heads(self.value(seen))
            if self.rotary is not None:
                q, k = self.rotary(q, k, positions)
            if cache is not None:
                k, v = cache.extend(self, k, v)
        k, v = self.for_each_head(k), self.for_each_head(v)  # (batch, n_heads, n_keys, d_k)
        if isinstance(mask, Tensor) and mask.dim() == 3 and len(mask) == len(x):
            mask = mask[:, None]  # one mask for each sequence in the batch, shared by all heads
        mixed = self.attend(q, k, v, mask, scale=self.scale, bias=bias)  # the shape of q
        return self.output(mixed.transpose(1, 2).flatten(2))  # (batch, seq_len, d_model)

    def heads(self, x: Tensor) -> Tensor:
        """(batch, seq_len, n_heads * d_k) to (batch, n_heads, seq_len, d_k)."""
        return x.unflatten(-1, (-1, self.head_width)).transpose(1, 2)

    def for_each_head(self, x: Tensor) -> Tensor:
        """Give every query head its group's keys or values."""
        group = self.n_heads // self.n_kv_heads
        return x.repeat_interleave(group, dim=1) if group > 1 else x


def causal_mask(
    n_queries: int, n_keys: int | None = None, *, device: torch.device | None = None
) -> Tensor:
    """Each query sees its own position and earlier ones: (n_queries, n_keys).

    With more keys than queries, the queries are the last positions of the keys.
    """
    if n_keys is None:
        n_keys = n_queries
    if not 0 <= n_queries <= n_keys:
        raise ValueError(f"Need 0 <= n_queries <= n_keys, but got {n_queries} and {n_keys}.")
    key_positions = torch.arange(n_keys, device=device)  # (n_keys,)
    query_positions = key_positions[n_keys - n_queries :]  # (n_queries,)
    return key_positions[None, :] <= query_positions[:, None]


def prefix_mask(n_tokens: int, n_prefix: int) -> Tensor:
    """A prefix LM's mask: causal, but all see the first n_prefix tokens: (n_tokens, n_tokens)."""
    if not 0 <= n_prefix <= n_tokens:
        raise ValueError(f"Need 0 <= n_prefix <= n_tokens, but got {n_prefix} and {n_tokens}.")
    return causal_mask(n_tokens) | (torch.arange(n_tokens) < n_prefix)


def padding_mask(
    lengths: Sequence[int] | Tensor, n_tokens: int | None = None, side: str = "right"
) -> Tensor:
    """True on real tokens, False on the padding at the given side: (batch, n_tokens).

    It is made from lengths, never from token ids: many models pad with their end token.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}.")
    lengths = torch.as_tensor(lengths)  # (batch,)
    if n_tokens is None:
        n_tokens = int(lengths.max())
    if lengths.min() < 0 or lengths.max() > n_tokens:
        raise ValueError(f"Lengths must lie between 0 and {n_tokens}, got {lengths.tolist()}.")
    real = torch.arange(n_tokens, device=lengths.device) < lengths[:, None]
    return real if side == "right" else real.flip(-1)


def merge_masks(pattern: Tensor | None, padding: Tensor | None) -> Tensor | None:
    """A key is seen only if the pattern allows it and it is not padding.

    pattern is (n_queries, n_keys), or (batch, n_queries, n_keys); padding is (batch, n_keys).
    Either may be None. The result broadcasts to (batch, heads, n_queries, n_keys).
    """
    if pattern is not None:
        require_boolean(pattern)
        if pattern.dim() == 3:
            pattern = pattern[:, None]  # (batch, 1, n_queries, n_keys)
    if padding is None:
        return pattern
    require_boolean(padding)
    real_keys = padding[:, None, None, :]  # (batch, 1, 1, n_keys)
    return real_keys if pattern is None else pattern & real_keys


def require_boolean(mask: Tensor) -> None:
    """Refuse a mask of numbers, which could mean either of two opposite things."""
    if not isinstance(mask, Tensor) or mask.dtype != torch.bool:
        found = mask.dtype if isinstance(mask, Tensor) else type(mask).__name__
        raise TypeError(
            f"A mask must be a boolean tensor (True = may be seen), not {found}. Numbers are "
            "ambiguous: 0 means hidden in a 0/1 mask but visible in a 0/-inf mask. "
            "Write `mask == 1` for the first kind and `mask == 0` for the second."
        )


def real_tokens(padding: Tensor, batch: int, n_tokens: int) -> Tensor:
    """Check a model's padding mask. A tokenizer's integer 0/1 form becomes boolean."""
    is_integer = isinstance(padding, Tensor) and padding.dtype in (torch.int64, torch.int32)
    if is_integer and ((padding == 0) | (padding == 1)).all():
        padding = padding == 1
    require_boolean(padding)
    if padding.shape != (batch, n_tokens):
        raise ValueError(
            f"The padding mask has shape {tuple(padding.shape)}, but needs one entry for each "
            f"token, cached ones included: {(batch, n_tokens)}."
        )
    return padding
