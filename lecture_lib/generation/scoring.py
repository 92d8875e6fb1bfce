"""Running a model on a text that grows, with a KV cache that follows the text."""

import inspect
from collections.abc import Callable

import torch
from torch import Tensor

from lecture_lib.nn.model import DecoderOnly, EncoderDecoder, Stack
from lecture_lib.pretrained.fast.cache import PreallocatedCache
from lecture_lib.pretrained.fast.direct_calls import DirectCalls


def decoder_of(model: DecoderOnly | EncoderDecoder) -> Stack:
    return model.decoder if isinstance(model, EncoderDecoder) else model.stack


def extended(padding_mask: Tensor | None, n_new: int) -> Tensor | None:
    """New tokens are real."""
    if padding_mask is None:
        return None
    return torch.cat([padding_mask, padding_mask.new_ones(len(padding_mask), n_new)], dim=1)


class Scorer:
    """The model's own `forward` runs at each step.

    With `may_change`, other code runs between the steps, and whatever it does to the model holds
    from the next step on.
    """

    def __init__(
        self,
        model: DecoderOnly | EncoderDecoder,
        prompt: Tensor,
        prompt_mask: Tensor | None,
        use_cache: bool,
        may_change: bool = True,
    ) -> None:
        self.model, self.stack = model, decoder_of(model)
        self.prompt, self.prompt_mask = prompt, prompt_mask
        self.use_cache, self.may_change = use_cache, may_change
        self.cache = PreallocatedCache()
        self.call: Callable[..., Tensor] = model
        if isinstance(model, DecoderOnly) and len(prompt) == 1 and not may_change:
            self.call = DirectCalls(model)

    def for_model(self, other: DecoderOnly | EncoderDecoder) -> "Scorer":
        return Scorer(other, self.prompt, self.prompt_mask, self.use_cache, self.may_change)

    def __call__(self, ids: Tensor, padding_mask: Tensor | None) -> Tensor:
        """The next token's logits: (batch, vocab_size)."""
        return self.last(ids, padding_mask, 1)[:, 0]

    @torch.inference_mode()  # like no_grad, with less bookkeeping
    def last(self, ids: Tensor, padding_mask: Tensor | None, n: int) -> Tensor:
        """The logits at the text's last n positions: (batch, n, vocab_size)."""
        names = inspect.signature(self.model.forward).parameters  # a custom forward may lack some
        options: dict[str, object] = {"last_only": True} if "last_only" in names and n == 1 else {}
        if self.use_cache and self.stack.causal and "cache" in names:
            self.forget_after(ids.shape[1] - n)
            ids, options["cache"] = ids[:, self.cache.length :], self.cache
        two_sides = isinstance(self.model, EncoderDecoder)
        given = (self.prompt, ids, self.prompt_mask) if two_sides else (ids, padding_mask)
        return self.call(*(tensor for tensor in given if tensor is not None), **options)[:, -n:]

    def forget_after(self, length: int) -> None:
        """Take the rejected tokens of a draft out of the cache."""
        n_extra = self.cache.length - length
        if n_extra <= 0:
            return
        of_source = {block.cross_attention for block in self.stack.blocks}
        for layer, (k, v) in self.cache.layers.items():
            if layer not in of_source:
                self.cache.layers[layer] = k[:, :, :-n_extra], v[:, :, :-n_extra]
        self.cache.length = length
