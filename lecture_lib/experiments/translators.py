"""The date task, set for each of the three architectures. Lessons 2, 3 and 6 train these."""

import datetime
from collections.abc import Callable
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.decoding import generate
from lecture_lib.experiments import dates
from lecture_lib.experiments.dates import Pairs
from lecture_lib.experiments.inspection import record_attention
from lecture_lib.experiments.training import train
from lecture_lib.nn.builders import make_decoder, make_encoder, make_encoder_decoder
from lecture_lib.nn.losses import answer_only_loss, next_token_loss
from lecture_lib.nn.model import DecoderOnly, Encoder, EncoderDecoder

Model = TypeVar("Model", bound=nn.Module)
SIZE: dict[str, Any] = {"vocab_size": len(dates.VOCABULARY), "width": 48, "hidden": 96}
N_SLOTS = dates.TARGET_LENGTH


def encoder() -> Encoder:
    return make_encoder(n_layers=2, **SIZE)


def decoder() -> DecoderOnly:
    return make_decoder(n_layers=2, eos_ids=(dates.END,), **SIZE)


def encoder_decoder(embedding_std: float = 0.1) -> EncoderDecoder:
    return make_encoder_decoder(
        n_layers=1, start_id=dates.START, embedding_std=embedding_std, **SIZE
    )


def fill_slots(model: Encoder, batch: Pairs) -> Tensor:
    """An encoder answers all at once, in blank slots before the source: (batch, slots, vocab)."""
    ids = torch.cat([torch.full((len(batch), N_SLOTS), dates.START), batch.source], dim=1)
    return model(ids, F.pad(batch.source_mask, (N_SLOTS, 0), value=True))[:, :N_SLOTS]


def loss_on_answer(model: nn.Module, batch: Pairs) -> Tensor:
    """The loss on the English words alone, in whichever way this architecture writes them."""
    if isinstance(model, Encoder):
        return F.cross_entropy(
            fill_slots(model, batch).flatten(0, 1), batch.target[:, 1:].flatten()
        )
    if isinstance(model, EncoderDecoder):
        logits = model(batch.source, batch.target, batch.source_mask)
        return next_token_loss(logits, batch.target, batch.target_mask)
    ids, real, is_answer = batch.as_one_text()
    return answer_only_loss(model(ids, real), ids, is_answer)


def trained(model: Model, loss: Callable[[Model, Pairs], Tensor] = loss_on_answer) -> Model:
    """200 steps of 24 dates."""
    training, _ = dates.split()
    train(model, lambda: loss(model, training.sample(24)), 200, lr=5e-3, warmup=10, cooldown=100)
    return model


def prompts(batch: Pairs) -> tuple[Tensor, Tensor]:
    """What a decoder-only model starts from: (ids, padding_mask), padded on the left."""
    ids, real, _ = batch.as_one_text()
    return ids[:, : dates.PROMPT_LENGTH], real[:, : dates.PROMPT_LENGTH]


@torch.no_grad()
def translate(model: Any, batch: Pairs) -> Tensor:
    """(batch, words). There is no cache, so that a replaced attention sees whole targets."""
    if isinstance(model, Encoder):
        return fill_slots(model, batch).argmax(dim=-1)
    if isinstance(model, EncoderDecoder):
        return generate(model, batch.source, N_SLOTS, batch.source_mask, use_cache=False)
    ids, real = prompts(batch)
    return generate(model, ids, N_SLOTS, real)


def accuracy(model: nn.Module) -> float:
    """The percentage of held-out dates in which every word is correct."""
    _, held_out = dates.split()
    return 100 * held_out.accuracy(translate(model, held_out))


@torch.no_grad()
def accuracy_when_fed(model: DecoderOnly, feed: Callable[..., Tensor]) -> float:
    """The same, when feed(model, ids, real) gives the logits at each step."""
    _, held_out = dates.split()
    ids, real = prompts(held_out)
    for _ in range(N_SLOTS):
        ids = torch.cat([ids, feed(model, ids, real)[:, -1:].argmax(dim=-1)], dim=1)
        real = F.pad(real, (0, 1), value=True)
    return 100 * held_out.accuracy(ids[:, dates.PROMPT_LENGTH :])


@torch.no_grad()
def cross_weights(model: EncoderDecoder, batch: Pairs, target: Tensor) -> Tensor:
    """The mean over the heads: (batch, target, source)."""
    with record_attention(model) as maps:
        model(batch.source, target, batch.source_mask)
    return maps["decoder.blocks.0.cross_attention"].mean(dim=1)


def alignment(model: EncoderDecoder, date: datetime.date) -> tuple[list[str], list[str], Tensor]:
    """A date's characters, the words that the model writes, and its weights as it writes each."""
    pair = dates.encode([date])
    written = translate(model, pair)
    fed = torch.cat([pair.target[:, :1], written[:, :-1]], dim=1)  # <start>, then its own words
    characters, words = dates.tokens(pair.source[0]), dates.tokens(written[0])
    return characters, words, cross_weights(model, pair, fed)[0, : len(words), : len(characters)]


def spelled_alignment(
    model: EncoderDecoder, date: datetime.date
) -> tuple[list[str], list[str], Tensor]:
    """`alignment`, with the tokens spelled in the current language."""
    source, words, weights = alignment(model, date)
    return dates.respelled(source), dates.respelled(words), weights


def weight_on_day(model: EncoderDecoder) -> float:
    """Over the held-out dates: the first word's weight on the tokens after 月 ("month")."""
    _, held_out = dates.split()
    is_month = held_out.source == dates.VOCABULARY.ids["月"]
    after_month = (is_month.cumsum(dim=1) > 0) & ~is_month
    first_word = cross_weights(model, held_out, held_out.target)[:, 0]
    return float((first_word * after_month).sum(dim=1).mean())
