"""Generation: score the next token, pick one, append it, repeat."""

import torch
from torch import Tensor

from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.masks import real_tokens
from lecture_lib.nn.models import DecoderOnly, EncoderDecoder


def pick(
    logits: Tensor,  # (batch, vocabulary)
    temperature: float,
    top_k: int | None,
    top_p: float | None,
    generator: torch.Generator | None,
) -> Tensor:
    """One token for each row: the likeliest at temperature 0, otherwise a sample."""
    if temperature == 0:
        return logits.argmax(dim=-1)
    ranked, tokens = logits.double().sort(dim=-1, descending=True, stable=True)
    probabilities = ((ranked[:, :top_k] - ranked[:, :1]) / temperature).softmax(dim=-1)
    if top_p is not None:
        likelier = probabilities.cumsum(dim=-1) - probabilities
        probabilities = probabilities.masked_fill(likelier >= top_p, 0.0)
    rank = torch.multinomial(probabilities, 1, generator=generator)  # (batch, 1)
    return tokens.gather(-1, rank)[:, 0]


@torch.no_grad()
def generate(
    model: DecoderOnly | EncoderDecoder,
    ids: Tensor,
    max_new_tokens: int,
    padding_mask: Tensor | None = None,
    stop_at_eos: bool = True,
    *,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    use_cache: bool = True,
) -> Tensor:
    """The new tokens only, (batch, n). For an encoder-decoder, ids is the source."""
    if temperature is None:
        temperature = 0.0 if top_k is None and top_p is None else 1.0
    generator = None if seed is None else torch.Generator(ids.device).manual_seed(seed)
    if padding_mask is not None:
        padding_mask = real_tokens(padding_mask, *ids.shape)
    source = source_mask = None
    if isinstance(model, EncoderDecoder):
        stack, source, source_mask = model.decoder, model.encoder(ids, padding_mask), padding_mask
        ids, padding_mask = ids.new_full((len(ids), 1), model.start_id), None
    else:
        stack = model.stack
    cache = KVCache() if use_cache and stack.causal else None
    n_prompt = ids.shape[1]
    eos_ids = ids.new_tensor(model.eos_ids if stop_at_eos else ())
    finished = torch.zeros(len(ids), dtype=torch.bool, device=ids.device)
    for _ in range(max_new_tokens):
        unread = ids if cache is None else ids[:, cache.length :]
        x = stack(unread, padding_mask, source=source, source_mask=source_mask, cache=cache)
        token = pick(model.head(x[:, -1]), temperature, top_k, top_p, generator)
        if finished.any():
            token[finished] = model.eos_ids[0] if model.pad_id is None else model.pad_id
        ids = torch.cat([ids, token[:, None]], dim=1)
        if padding_mask is not None:
            padding_mask = torch.cat([padding_mask, padding_mask.new_ones(len(ids), 1)], dim=1)
        finished |= torch.isin(token, eos_ids)
        if finished.all():
            break
    return ids[:, n_prompt:]
