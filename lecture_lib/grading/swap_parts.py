"""Putting a student's own attention, norm and residual step into the library's model."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.grading.arrays import Unreadable, read_numbers, wrong_shape
from lecture_lib.grading.running import fresh
from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, LayerNorm, RMSNorm, Steps, post_norm

Part = Callable[..., Tensor]


def transplant(
    model: nn.Module, attention: Part | None, norm: Part | None, step: Part | None
) -> nn.Module:
    """A copy of a Pre-Norm or Post-Norm decoder that runs these parts. None keeps its own.

    The parts are attention(q, k, v, mask, n_heads), norm(x, weight, bias, eps) and
    step(x, norm, sublayer, order). The copy is for inference.
    """
    model = copy.deepcopy(model)
    for module in model.modules():
        if attention is not None and isinstance(module, MultiHeadAttention):
            module.attend = partial(attend_with, attention)
        elif norm is not None and isinstance(module, LayerNorm | RMSNorm):
            vars(module)["forward"] = partial(normalise_with, norm, module)
        elif step is not None and isinstance(module, Block):
            module.wiring = partial(
                wire_with, step, "post" if module.wiring is post_norm else "pre"
            )
    return model


def attend_with(attention: Part, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, **_: Any) -> Tensor:
    n_heads = q.shape[1]
    q, k, v = (x.transpose(1, 2).flatten(2) for x in (q, k, v))  # the student splits the heads
    return run_part(attention, q, k, v, mask, n_heads).unflatten(-1, (n_heads, -1)).transpose(1, 2)


def normalise_with(norm: Part, module: LayerNorm | RMSNorm, x: Tensor) -> Tensor:
    return run_part(norm, x, module.weight, getattr(module, "bias", None), module.eps)


def wire_with(step: Part, order: str, x: Tensor, steps: Steps) -> Tensor:
    for norm, sublayer in steps:
        x = run_part(step, x, norm, sublayer, order)
    return x


def run_part(part: Part, x: Tensor, *others: Any) -> Tensor:
    """Every part returns the shape of its first argument. Refuse any other before it broadcasts."""
    # x is not copied: a norm that writes to it spoils the residual, as it would in any model.
    output = part(x, *map(fresh, others))
    name = getattr(part, "__name__", type(part).__name__)
    try:
        numbers = read_numbers(output)
    except Unreadable as problem:
        raise Unreadable(f"`{name}`: {problem}", problem.mistake) from None
    if numbers.shape != x.shape:
        raise Unreadable(f"`{name}`: {wrong_shape(numbers, read_numbers(x))}")
    return torch.from_numpy(numbers).to(x.dtype).contiguous()
