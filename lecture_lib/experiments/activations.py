"""What each step of a decoder makes of one text, recorded while the model itself runs."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lecture_lib.experiments.inspection import record_attention
from lecture_lib.nn.block import post_norm
from lecture_lib.nn.model import DecoderOnly


class Step(NamedTuple):
    kind: str
    code: str
    values: Tensor  # (seq_len, d_model), except for the ids and the probabilities
    block: int = 0  # from 1; 0 is outside the blocks
    weights: Tensor | None = None  # (seq_len, seq_len), the mean of the heads


@torch.no_grad()
def follow(model: DecoderOnly, ids: Tensor) -> list[Step]:
    """For a Pre-Norm or Post-Norm model and one row of ids, (seq_len,).

    Each place where a norm may stand is a step, so a step's number means the same in both.
    """
    read: dict[Any, Tensor] = {}
    wrote: dict[Any, Tensor] = {}

    def note(part: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        read[part], wrote[part] = inputs[0][0], output[0]

    hooks = [part.register_forward_hook(note) for part in model.modules()]
    try:
        with record_attention(model) as maps:
            logits = model(ids[None])[0]
    finally:
        for hook in hooks:
            hook.remove()

    blocks: list[Any] = list(model.stack.blocks)
    steps = [
        Step("tokens", "ids = vocabulary.encode(text)", ids),
        Step("embedding", "x = tokens(ids) + positions(position_ids)", read[blocks[0]]),
    ]
    for n, (block, heads) in enumerate(zip(blocks, maps.values(), strict=True), start=1):
        mean, halfway = heads[0].mean(dim=0), read[block.ffn_norm]
        for name, norm, sublayer, weights, total in [
            ("attention", block.attention_norm, block.attention, mean, halfway),
            ("ffn", block.ffn_norm, block.ffn, None, wrote[block]),
        ]:
            if block.wiring is post_norm:
                steps += [
                    Step("no norm before", "x", read[sublayer], n),
                    Step(name, f"result = {name}(x)", wrote[sublayer], n, weights),
                    Step("add", "x = x + result", read[norm], n),
                    Step("norm after", "x = norm(x)", wrote[norm], n),
                ]
            else:
                steps += [
                    Step("norm before", "normed = norm(x)", wrote[norm], n),
                    Step(name, f"result = {name}(normed)", wrote[sublayer], n, weights),
                    Step("add", "x = x + result", total, n),
                    Step("no norm after", "x", total, n),
                ]
    if isinstance(model.stack.final_norm, nn.Identity):
        steps.append(Step("no final norm", "x", read[model.head]))
    else:
        steps.append(Step("final norm", "x = final_norm(x)", read[model.head]))
    return [*steps, Step("head", "probabilities = softmax(head(x))", logits.softmax(dim=-1))]
