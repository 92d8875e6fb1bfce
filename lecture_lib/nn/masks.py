"""Who may look at whom. In every mask, True means "may be seen"."""

from collections.abc import Sequence

import torch
from torch import Tensor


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
    """Everyone sees the first n_prefix tokens; the rest is causal: (n_tokens, n_tokens)."""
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
