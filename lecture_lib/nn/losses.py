"""Next-token losses. They do the label shift: logits[:, t] is scored against ids[:, t + 1]."""

import torch.nn.functional as F
from torch import Tensor

from lecture_lib.nn.attention import real_tokens


def token_losses(logits: Tensor, ids: Tensor) -> Tensor:
    """The loss, in nats, of every token but the first: (batch, seq_len - 1)."""
    if logits.dim() != 3 or logits.shape[:2] != ids.shape or ids.shape[1] < 2:
        raise ValueError(
            "Need logits (batch, seq_len, vocab_size) and unshifted ids (batch, seq_len) with "
            f"seq_len of 2 or more, but got {tuple(logits.shape)} and {tuple(ids.shape)}."
        )
    predictions = logits[:, :-1]  # the last position has no next token to be scored on
    targets = ids[:, 1:]  # and nothing predicts the first token
    losses = F.cross_entropy(predictions.flatten(0, 1), targets.flatten().long(), reduction="none")
    return losses.view_as(targets)


def next_token_loss(logits: Tensor, ids: Tensor, padding_mask: Tensor | None = None) -> Tensor:
    """The mean loss over real tokens that follow a real token."""
    if padding_mask is None:
        return token_losses(logits, ids).mean()
    real = real_tokens(padding_mask, *ids.shape)
    return mean_where(token_losses(logits, ids), real[:, :-1] & real[:, 1:])


def answer_only_loss(logits: Tensor, ids: Tensor, answer_mask: Tensor) -> Tensor:
    """The mean loss over all the batch's tokens whose answer_mask is true."""
    return mean_where(token_losses(logits, ids), real_tokens(answer_mask, *ids.shape)[:, 1:])


def mean_where(losses: Tensor, scored: Tensor) -> Tensor:
    if not scored.any():
        raise ValueError("The mask leaves no token to score (the first token never counts).")
    return losses[scored].mean()
