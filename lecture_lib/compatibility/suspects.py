"""`experiments/suspects.py`: the decoder of `tiny_decoder`, on the earlier language, `grammar`."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

from lecture_lib.compatibility import grammar
from lecture_lib.experiments.corpus import Corpus
from lecture_lib.experiments.tiny_decoder import CONTEXT, WIDTH, After, changed_decoder
from lecture_lib.experiments.training import train
from lecture_lib.nn.losses import next_token_loss
from lecture_lib.nn.model import DecoderOnly

__all__ = ["CONTEXT", "WIDTH", "After", "corpus", "decoder_with", "train_briefly", "two_sentences"]


@cache
def corpus() -> Corpus:
    return Corpus(grammar.sample_text())


def two_sentences() -> Tensor:
    """An example to audit with: the first 8 characters of two sentences, (2, 8)."""
    return torch.stack([corpus().vocabulary.encode(grammar.sentences()[i][:8]) for i in (0, 700)])


def decoder_with(change: Callable[..., None] | None = None, seed: int = 0) -> DecoderOnly:
    """A two-block decoder for the grammar. `change(block)` may replace parts of each block."""
    return changed_decoder(len(corpus().vocabulary), change, seed)


def train_briefly(model: nn.Module, steps: int = 80) -> float:
    """Train on the grammar, and return the loss on held-out text."""

    def batch_loss(size: int = 12, held_out: bool = False) -> Tensor:
        ids = corpus().batch(size, CONTEXT, held_out)
        return next_token_loss(model(ids), ids)

    train(model, batch_loss, steps, lr=1.5e-2, cooldown=steps // 3)
    with torch.no_grad():
        return float(batch_loss(128, held_out=True))
