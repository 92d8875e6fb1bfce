"""Generation: score the next token, pick one, append it, repeat."""

import math
from collections.abc import Callable
from numbers import Integral, Real

import torch
from torch import Tensor

from lecture_lib.generation.sampling import Sampler
from lecture_lib.generation.sampling import pick as pick
from lecture_lib.generation.scoring import Scorer, decoder_of, extended
from lecture_lib.generation.speculative import LookupDrafter, ModelDrafter, Speculation
from lecture_lib.nn.attention import real_tokens
from lecture_lib.nn.model import DecoderOnly, EncoderDecoder

Drafting = str | DecoderOnly | EncoderDecoder | None
scorer = Scorer  # a released name, like `pick`


@torch.no_grad()
def generate(
    model: DecoderOnly | EncoderDecoder,
    ids: Tensor,  # (batch, seq_len); for an encoder-decoder, the source
    max_new_tokens: int,
    padding_mask: Tensor | None = None,
    stop_at_eos: bool = True,
    *,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    use_cache: bool = True,
    on_token: Callable[[Tensor], None] | None = None,  # gets each step's tokens, (batch,)
    draft: Drafting = None,  # "lookup" or a smaller model, for speculative decoding
) -> Tensor:
    """The new tokens only, (batch, n). Greedy, unless temperature, top_k or top_p is given."""
    check_options(max_new_tokens, temperature, top_k, top_p, seed)
    ids, padding_mask = checked_prompt(model, ids, padding_mask, max_new_tokens)
    check_draft(draft, model)
    if temperature is None:
        temperature = 0.0 if top_k is None and top_p is None else 1.0
    generator = None if seed is None else torch.Generator(ids.device).manual_seed(int(seed))
    score = Scorer(model, ids, padding_mask, use_cache, may_change=on_token is not None)
    sampler = Sampler(temperature, top_k, top_p, generator)
    next_token = token_source(score, sampler, draft, max_new_tokens)
    if isinstance(model, EncoderDecoder):
        ids, padding_mask = ids.new_full((len(ids), 1), model.start_id), None
    n_prompt = ids.shape[1]
    eos_ids = ids.new_tensor(model.eos_ids if stop_at_eos else ())
    finished = torch.zeros(len(ids), dtype=torch.bool, device=ids.device)
    for _ in range(max_new_tokens):
        token = next_token(ids, padding_mask)  # (batch,)
        if finished.any():
            token[finished] = model.eos_ids[0] if model.pad_id is None else model.pad_id
        ids = torch.cat([ids, token[:, None]], dim=1)
        padding_mask = extended(padding_mask, 1)
        finished |= torch.isin(token, eos_ids)
        if on_token is not None:
            on_token(token)
        if finished.all():
            break
    return ids[:, n_prompt:]


def token_source(
    scorer: Scorer, sampler: Sampler, draft: Drafting, n_tokens: int
) -> Callable[[Tensor, Tensor | None], Tensor]:
    """A function from the text so far, and its padding mask, to each row's next token."""
    if draft is None:
        return lambda ids, padding_mask: sampler.pick(scorer(ids, padding_mask))
    if isinstance(draft, str):
        return Speculation(scorer, LookupDrafter(), sampler, n_tokens)
    drafter = ModelDrafter(scorer.for_model(draft), sampler)
    return Speculation(scorer, drafter, sampler, n_tokens)


def check_draft(draft: Drafting, model: DecoderOnly | EncoderDecoder) -> None:
    if draft is None:
        return
    kind = DecoderOnly if isinstance(model, DecoderOnly) else EncoderDecoder
    if isinstance(draft, str) and draft != "lookup":
        raise ValueError(f'draft must be "lookup" or a loaded model, not {draft!r}.')
    if not isinstance(draft, str | kind):
        raise TypeError(f'draft must be "lookup" or a {kind.__name__}, not {type(draft).__name__}.')
    if not decoder_of(model).causal:
        raise ValueError("Only a causal model can check a draft: this one would read ahead in it.")
    if not isinstance(draft, str):
        ours, theirs = (decoder_of(m).tokens.num_embeddings for m in (model, draft))
        if ours != theirs:
            raise ValueError(
                f"The draft model has {theirs} tokens in its vocabulary, and the model has {ours}. "
                "They must share a tokenizer."
            )


def check_options(
    max_new_tokens: int,
    temperature: float | None,
    top_k: int | None,
    top_p: float | None,
    seed: int | None,
) -> None:
    def require(name: str, value: object, kind: type, low: float, high: float, words: str) -> None:
        if isinstance(value, bool) or not isinstance(value, kind):
            raise TypeError(f"{name} must be {words}, not {value!r}.")
        if not low <= value < high:  # type: ignore[operator]
            raise ValueError(f"{name} must be {words}, not {value!r}.")

    require("max_new_tokens", max_new_tokens, Integral, 0, math.inf, "a whole number, 0 or more")
    if temperature is not None:
        require("temperature", temperature, Real, 0, math.inf, "a finite number, 0 or more")
    if top_k is not None:
        require("top_k", top_k, Integral, 1, math.inf, "a whole number, 1 or more")
    if top_p is not None:
        require("top_p", top_p, Real, math.ulp(0), math.nextafter(1, 2), "above 0 and at most 1")
    if seed is not None:
        require("seed", seed, Integral, -(2**63), 2**64, "a whole number that fits 64 bits")


def checked_prompt(
    model: DecoderOnly | EncoderDecoder, ids: Tensor, padding_mask: Tensor | None, n_new: int
) -> tuple[Tensor, Tensor | None]:
    """Refuse what cannot be generated, before any work. A prompt's padding moves to its left."""
    if not isinstance(model, DecoderOnly | EncoderDecoder):
        raise TypeError(
            f"generate needs a DecoderOnly or an EncoderDecoder, not {type(model).__name__}: "
            "only a decoder is trained to score the token that comes next."
        )
    reader = model.stack if isinstance(model, DecoderOnly) else model.encoder
    reader.check_input(ids, None)
    longest = ids.shape[1]
    if padding_mask is not None:
        padding_mask = real_tokens(padding_mask, *ids.shape)
        lengths = padding_mask.sum(dim=1)
        if lengths.min() == 0:
            raise ValueError(
                f"Row {int(lengths.argmin())} is all padding: it has no token to read."
            )
        longest = int(lengths.max())
    if isinstance(model, EncoderDecoder):
        check_room(1, n_new, model.decoder.context_length)  # the start token
        return ids.long(), padding_mask
    check_room(longest, n_new, model.stack.context_length)
    if padding_mask is None:
        return ids.long(), None
    # The next token is scored at the last column, so that column must be real in every row.
    padding_mask, order = padding_mask.sort(dim=1, stable=True)
    return ids.long().gather(1, order), padding_mask


def check_room(n_prompt: int, n_new: int, context_length: int | None) -> None:
    if context_length is None:
        return
    room = context_length - n_prompt + 1  # the last new token is generated but never read
    if room < max(n_new, 1):
        advice = f" or ask for at most {room}" if room > 0 else ""
        raise ValueError(
            f"A prompt of {n_prompt} tokens and {n_new} new ones do not fit the model's context "
            f"length of {context_length}. Shorten the prompt{advice}."
        )
