"""From logits to a token: greedy, or a sample with temperature, top-k and top-p."""

from dataclasses import dataclass

import torch
from torch import Tensor


def candidates(
    logits: Tensor, temperature: float, top_k: int | None, top_p: float | None
) -> tuple[Tensor, Tensor]:
    """The tokens from the most probable down, and their weights: (batch, top_k or vocab_size)."""
    ranked, tokens = logits.double().sort(dim=-1, descending=True, stable=True)
    weights = ((ranked[:, :top_k] - ranked[:, :1]) / temperature).softmax(dim=-1)
    if top_p is not None:
        likelier = weights.cumsum(dim=-1) - weights
        weights = weights.masked_fill(likelier >= top_p, 0.0)
    return tokens[:, :top_k], weights


def pick(
    logits: Tensor,  # (batch, vocab_size)
    temperature: float,
    top_k: int | None,
    top_p: float | None,
    generator: torch.Generator | None,
) -> Tensor:
    """One token for each row: the most probable at temperature 0, otherwise a sample."""
    if temperature == 0:
        return logits.argmax(dim=-1)
    tokens, weights = candidates(logits, temperature, top_k, top_p)
    rank = torch.multinomial(weights, 1, generator=generator)  # (batch, 1)
    return tokens.gather(-1, rank)[:, 0]


@dataclass(frozen=True)
class Sampler:
    """The settings of one call of `generate`."""

    temperature: float
    top_k: int | None
    top_p: float | None
    generator: torch.Generator | None

    def pick(self, logits: Tensor) -> Tensor:
        return pick(logits, self.temperature, self.top_k, self.top_p, self.generator)

    def probabilities(self, logits: Tensor) -> Tensor:
        """The distribution that `pick` samples from: (batch, vocab_size)."""
        tokens, weights = candidates(logits, self.temperature, self.top_k, self.top_p)
        weights = weights / weights.sum(dim=-1, keepdim=True)
        return weights.new_zeros(logits.shape).scatter(-1, tokens, weights)
