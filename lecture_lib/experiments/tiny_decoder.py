"""A small decoder to plant faults in, and a quick way to train it."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

from lecture_lib.experiments import grammar
from lecture_lib.experiments.corpus import Corpus
from lecture_lib.experiments.training import train
from lecture_lib.nn.builders import make_decoder
from lecture_lib.nn.losses import next_token_loss
from lecture_lib.nn.model import DecoderOnly

WIDTH, CONTEXT = 32, 16


@cache
def corpus() -> Corpus:
    return Corpus(grammar.sample_text())


def two_sentences() -> Tensor:
    """An example to audit with: the first 8 characters of two sentences, (2, 8)."""
    return torch.stack([corpus().vocabulary.encode(grammar.sentences()[i][:8]) for i in (0, 700)])


class After(nn.Module):
    """A sublayer whose output goes through one more function."""

    def __init__(self, sublayer: nn.Module, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self.sublayer(x))


def decoder_with(change: Callable[..., None] | None = None, seed: int = 0) -> DecoderOnly:
    """A two-block decoder for the grammar. `change(block)` may replace parts of each block."""
    torch.manual_seed(seed)
    model = make_decoder(
        len(corpus().vocabulary), width=WIDTH, n_layers=2, hidden=WIDTH, context_length=CONTEXT
    )
    if change is not None:
        for block in model.stack.blocks:
            change(block)
    return model


def train_briefly(model: nn.Module, steps: int = 80) -> float:
    """Train on the grammar, and return the loss on held-out text."""

    def batch_loss(size: int = 12, held_out: bool = False) -> Tensor:
        ids = corpus().batch(size, CONTEXT, held_out)
        return next_token_loss(model(ids), ids)

    train(model, batch_loss, steps, lr=1.5e-2, cooldown=steps // 3)
    with torch.no_grad():
        return float(batch_loss(128, held_out=True))
