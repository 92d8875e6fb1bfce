"""What the loader needs to know about a family of checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from lecture_lib.nn.model import DecoderOnly, Encoder, EncoderDecoder, Stack
from lecture_lib.pretrained.config import Config

Model = DecoderOnly | Encoder | EncoderDecoder


def with_head(stack: Stack, config: Config, tied: bool, eos: int | None) -> DecoderOnly:
    """The language model. `tied` and `eos` are the family's defaults."""
    vocab_size, width = stack.tokens.weight.shape
    head = nn.Linear(width, vocab_size, bias=False)
    if config.flag("tie_word_embeddings", tied):
        head.weight = stack.tokens.weight
    return DecoderOnly(stack, head, **config.ending(vocab_size, eos))


def as_stored(name: str, stored: Tensor, model: Model) -> Tensor:
    return stored


@dataclass(frozen=True)
class Family:
    title: str
    build: Callable[[Config], Model]
    # Our name of a module or parameter, and the stored one; # is a block's number,
    # and a second # an expert's.
    # Where several stored names are given, the first that the checkpoint has is used.
    names: dict[str, str | tuple[str, ...]]
    # Stored tensors that take no part in the logits. Any other that is left over is an error.
    ignored: tuple[str, ...] = ()
    # What some checkpoints put before the names of everything but the head.
    prefix: str = ""
    # From a stored tensor to the parameter of our given name.
    unpack: Callable[[str, Tensor, Model], Tensor] = as_stored
