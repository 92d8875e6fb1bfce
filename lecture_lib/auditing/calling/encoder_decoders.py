"""How to call an encoder-decoder, whose source and target are probed one at a time."""

import re
from collections.abc import Callable
from typing import Any

from torch import Tensor

from lecture_lib.auditing.calling.arguments import from_transformers, keywords, required_names
from lecture_lib.nn.model import EncoderDecoder

Sourced = Callable[[Tensor, Tensor, Tensor], Any]  # (source, target, True on real source tokens)
SOURCE_MASK = re.compile(r"(source|src|enc|encoder)_((key_)?pad(ding)?_|attn_|attention_)?mask")


def has_two_sides(model: Any) -> bool:
    if from_transformers(model):
        return bool(getattr(getattr(model, "config", None), "is_encoder_decoder", False))
    names = required_names(model)
    by_name = (
        len(names) == 2
        and names[0].startswith(("source", "src"))
        and names[1].startswith(("target", "tgt", "trg"))
        # Whoever takes the causal mask as an argument, as nn.Transformer does, has to be given it.
        and not keywords(model) & {"target_mask", "tgt_mask", "trg_mask"}
    )
    return by_name or isinstance(model, EncoderDecoder)


def source_for(x: Tensor, example: Tensor) -> Tensor:
    """While the target is probed, every row has the same, fixed source."""
    return example[:1].to(x.device).repeat_interleave(len(x), dim=0)


def call_both(model: Any, source: Tensor, target: Tensor, **options: Any) -> Any:
    if from_transformers(model):
        return model(source, decoder_input_ids=target, **options)
    return model(source, target, **options)


def source_mask_ways(model: Any) -> list[Sourced]:
    """The ways in which the model may want its source mask, the likelier first."""

    def way(name: str, true_is_real: bool) -> Sourced:
        def sourced(source: Tensor, target: Tensor, real: Tensor) -> Any:
            mask = real if true_is_real else ~real
            options = {name: mask.long() if name == "attention_mask" else mask}
            if "memory_key_padding_mask" in keywords(model):  # torch's name in cross-attention
                options["memory_key_padding_mask"] = mask
            return call_both(model, source, target, **options)

        return sourced

    if not has_two_sides(model):
        return []
    if from_transformers(model):
        return [way("attention_mask", True)]
    names = sorted(
        filter(SOURCE_MASK.fullmatch, keywords(model)), key=lambda n: ("pad" not in n, n)
    )
    return [way(name, ("key" in name) == flip) for name in names[:1] for flip in (False, True)]
