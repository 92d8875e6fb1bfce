"""Attention by PyTorch's fused kernel, which never stores the weights."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.nn import attention as plain
from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.pretrained.fast.tested_code import Formula

ATTENTION = Formula(plain, "attention")
ATTENTION_OUTPUT = Formula(plain, "attention_output")
FORWARD = Formula(MultiHeadAttention, "forward")
FOR_EACH_HEAD = Formula(MultiHeadAttention, "for_each_head")


def can_fuse() -> bool:
    return ATTENTION.is_unchanged() and ATTENTION_OUTPUT.is_unchanged()


def fused_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float | None = None,
    bias: Tensor | None = None,
    **others: object,
) -> Tensor:
    """The output of `attention`. k and v may have fewer heads than q: each then serves a group."""
    if not can_fuse():
        return plain.attention_output(q, k, v, mask, scale=scale, bias=bias, **others)
    if mask is not None:
        plain.require_boolean(mask)
        if mask.shape == (1, k.shape[-2]) and mask.is_cpu and mask.all():
            mask = None  # one new token sees every key, and the kernel is quicker with no mask
    if bias is not None:
        mask = bias if mask is None else bias.masked_fill(~mask, -torch.inf)
    grouped = q.dim() == k.dim() == 4 and k.shape[1] < q.shape[1]
    if grouped and q.shape[2] == 1 and (mask is None or mask.dim() < 3 or mask.shape[-3] == 1):
        # A group's heads share their keys, just as the queries of one head do.
        groups = q.reshape(*k.shape[:2], -1, q.shape[3])  # (batch, n_kv_heads, group, d_k)
        mixed = F.scaled_dot_product_attention(groups, k, v, mask, scale=scale)
        return mixed.reshape(*q.shape[:3], -1)
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=grouped)


class GroupedAttention(MultiHeadAttention):
    """Spares a copy of the whole cache at each step: the kernel shares keys by itself."""

    def for_each_head(self, x: Tensor) -> Tensor:
        goes_to_kernel = self.attend is fused_attention and FORWARD.is_unchanged(self)
        if goes_to_kernel and can_fuse() and FOR_EACH_HEAD.is_unchanged():
            return x
        return super().for_each_head(x)
