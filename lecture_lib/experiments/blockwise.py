"""Attention that never holds all of its scores. Students: this answers an exercise of lesson 13."""

import torch
from torch import Tensor


def attention_in_blocks(q: Tensor, k: Tensor, v: Tensor, block: int) -> Tensor:
    """Causal attention for one head, with an online softmax. Each input is (seq_len, d_k)."""
    seq_len, d_k = q.shape
    positions = torch.arange(seq_len, device=q.device)
    largest = q.new_full((seq_len, 1), -torch.inf)  # m
    total, mixed = q.new_zeros(seq_len, 1), torch.zeros_like(v)  # l, o
    for start in range(0, seq_len, block):
        keys = slice(start, start + block)
        scores = q @ k[keys].T / d_k**0.5  # (seq_len, block)
        scores = scores.masked_fill(positions[keys] > positions[:, None], -torch.inf)
        new_largest = torch.maximum(largest, scores.amax(dim=-1, keepdim=True))
        shrink, weights = (largest - new_largest).exp(), (scores - new_largest).exp()
        total = total * shrink + weights.sum(dim=-1, keepdim=True)
        mixed = mixed * shrink + weights @ v[keys]
        largest = new_largest
    return mixed / total
