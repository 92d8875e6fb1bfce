"""Scaled dot-product attention: the formula, and PyTorch's kernel for the same formula."""

import math

import torch.nn.functional as F
from torch import Tensor

from lecture_lib.nn.masks import require_boolean


def attention(
    q: Tensor,  # (..., n_queries, d)
    k: Tensor,  # (..., n_keys, d)
    v: Tensor,  # (..., n_keys, d_value)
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
        # A row of nothing but -inf would give NaN, so leave it be and zero its weights.
        blind = ~mask.any(dim=-1, keepdim=True)  # (..., n_queries, 1)
        scores = scores.masked_fill(~mask & ~blind, -math.inf)
        weights = scores.softmax(dim=-1).masked_fill(blind, 0.0)
    return weights @ v, weights  # output: (..., n_queries, d_value)


def fused_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    """The output of `attention`, from a kernel that never stores the weights.

    k and v may have fewer heads than q: each then serves a group of query heads.
    """
    if mask is not None:
        require_boolean(mask)
    if bias is not None:
        mask = bias if mask is None else bias.masked_fill(~mask, -math.inf)
    grouped = q.dim() == k.dim() == 4 and k.shape[1] < q.shape[1]
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=grouped)
