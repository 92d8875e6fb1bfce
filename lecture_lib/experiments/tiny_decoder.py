"""A small decoder to put faults in, and a quick way to train it on the toy language."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from lecture_lib.experiments import toy_language
from lecture_lib.experiments.training import train
from lecture_lib.nn.builders import make_decoder
from lecture_lib.nn.losses import next_token_loss
from lecture_lib.nn.model import DecoderOnly

WIDTH, CONTEXT = 32, 16


def two_sentences() -> Tensor:
    """An example to audit with: the words of two sentences, without full stops, (2, 8)."""
    return toy_language.sentences()[[1, 700], 1:-1]


class After(nn.Module):
    """A sublayer whose output goes through one more function."""

    def __init__(self, sublayer: nn.Module, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self.sublayer(x))


def changed_decoder(vocab_size: int, change: Callable[..., None] | None, seed: int) -> DecoderOnly:
    torch.manual_seed(seed)
    model = make_decoder(vocab_size, width=WIDTH, n_layers=2, hidden=WIDTH, context_length=CONTEXT)
    if change is not None:
        for block in model.stack.blocks:
            change(block)
    return model


def decoder_with(change: Callable[..., None] | None = None, seed: int = 0) -> DecoderOnly:
    """A two-block decoder for the toy language. `change(block)` may replace parts of each block."""
    return changed_decoder(toy_language.VOCAB_SIZE, change, seed)


def train_briefly(model: nn.Module, steps: int = 130) -> float:
    """Train on the toy language, and return the loss over all of its sentences, in eval mode."""

    def loss_on(ids: Tensor) -> Tensor:
        return next_token_loss(model(ids), ids)

    train(model, lambda: loss_on(toy_language.sample(16)), steps, lr=1e-2, cooldown=steps // 3)
    sentences = toy_language.sentences()
    with torch.no_grad():  # shuffled, since a model that mixes rows could use their order
        return float(loss_on(sentences[torch.randperm(len(sentences))]))
