"""A mixture of experts (MoE), which takes the place of a block's feed-forward network."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class MixtureOfExperts(nn.Module):
    """A router scores the experts for each token, and only the best k of them run.

    With `renormalise`, the weights of those k sum to 1. Without it, they are the router's
    probabilities over all experts.
    """

    def __init__(
        self, width: int, experts: Iterable[nn.Module], k: int, renormalise: bool = True
    ) -> None:
        super().__init__()
        self.experts = nn.ModuleList(experts)
        if not 1 <= k <= len(self.experts):
            raise ValueError(f"A token cannot get {k} of {len(self.experts)} experts.")
        self.router = nn.Linear(width, len(self.experts), bias=False)
        self.k = k
        self.renormalise = renormalise

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.reshape(-1, x.shape[-1])  # (n_tokens, d_model)
        probabilities = self.router(tokens).softmax(dim=-1)  # (n_tokens, n_experts)
        weights, chosen = probabilities.topk(self.k, dim=-1)  # (n_tokens, k)
        if self.renormalise:
            weights = weights / weights.sum(dim=-1, keepdim=True)
        output = torch.zeros_like(tokens)
        for number in chosen.unique().tolist():  # each expert runs once, on its own tokens
            rows, places = torch.where(chosen == number)
            result = self.experts[number](tokens[rows]) * weights[rows, places, None]
            output = output.index_add(0, rows, result.to(output.dtype))
        return output.view(x.shape)  # (..., d_model)


def expert_load(router_logits: Tensor, k: int) -> Tensor:
    """Each expert's share of the assignments: from (n_tokens, n_experts) to (n_experts,)."""
    chosen = router_logits.topk(k, dim=-1).indices.flatten()  # (n_tokens * k,)
    return chosen.bincount(minlength=router_logits.shape[-1]) / len(chosen)


def load_balancing_loss(router_logits: Tensor, k: int) -> Tensor:
    """1 if all experts are used equally, and more if the router prefers the busy ones."""
    load = expert_load(router_logits, k)  # a count, so it has no gradient
    mean_probability = router_logits.softmax(dim=-1).mean(dim=0)  # (n_experts,)
    return len(load) * (load * mean_probability).sum()
