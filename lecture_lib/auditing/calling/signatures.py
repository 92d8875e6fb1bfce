"""How to give a model its input, a padding mask and a cache, where its signature tells."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.auditing.calling.arguments import from_transformers, keywords, required_names
from lecture_lib.auditing.calling.encoder_decoders import call_both, has_two_sides, source_for
from lecture_lib.language import tr
from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.model import EncoderDecoder, Stack
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Forward

Padded = Callable[[Tensor, Tensor], Any]  # (x, True on real tokens) -> output
Step = Callable[[Tensor, Any], tuple[Any, Any]]  # (new x, cache or None) -> (output, cache)

INPUT_NAMES = ("x", "idx", "ids", "input_ids", "tokens", "tgt", "target")


def plain_call(model: Any, example: Tensor, padding: Padded | None, cache: Step | None) -> Forward:
    if has_two_sides(model):
        return lambda x: call_both(model, source_for(x, example), x)
    names = required_names(model)
    if len(names) < 2:
        return model
    if padding is not None:
        return lambda x: padding(x, all_real(x))
    if cache is not None:
        return lambda x: cache(x, None)[0]
    first = next((name for name in names if name in INPUT_NAMES), names[0])
    arguments = ", ".join(f"{name}={'x' if name == first else '...'}" for name in names)
    raise CannotProbe(
        tr(
            f"the model needs {len(names)} arguments, and the audit passes one. Wrap it in a "
            f"function that makes the others from x: audit(lambda x: model({arguments}), example)",
            f"模型需要 {len(names)} 个参数，而审计只传一个。请用一个函数把它包起来，"
            f"在里面根据 x 造出其余参数：audit(lambda x: model({arguments}), example)",
        )
    )


def all_real(x: Tensor) -> Tensor:
    return torch.ones(x.shape[:2], dtype=torch.bool, device=x.device)


def masked(padding: Padded, real: Tensor) -> Forward:
    return lambda x: padding(x, real.to(x.device, copy=True))


def find_cache(model: Any, example: Tensor) -> Step | None:
    names = keywords(model)
    name = "cache" if "cache" in names else "past_key_values"  # transformers has used both

    def transformers_step(x: Tensor, cache: Any) -> tuple[Any, Any]:
        options = {name: cache, "use_cache": True, "return_dict": True}
        if has_two_sides(model):
            output = call_both(model, source_for(x, example), x, **options)
        else:
            output = model(x, **options)
        return output, getattr(output, name, None)

    def own_step(x: Tensor, cache: KVCache | None) -> tuple[Any, KVCache]:
        cache = KVCache() if cache is None else cache
        if isinstance(model, EncoderDecoder):
            source = model.encoder(source_for(x, example))
            return model.head(model.decoder(x, source=source, cache=cache)), cache
        return model(x, cache=cache), cache

    if from_transformers(model) and name in names:
        return transformers_step
    if has_two_sides(model):
        return own_step if isinstance(model, EncoderDecoder) else None
    parts = model.modules() if isinstance(model, nn.Module) else ()
    if "cache" in names and any(isinstance(part, Stack | MultiHeadAttention) for part in parts):
        return own_step
    return None
