"""For lesson 7: one real checkpoint in memory at a time, and changes to it that undo themselves."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.experiments.runs import changed
from lecture_lib.nn.block import LayerNorm, RMSNorm
from lecture_lib.pretrained.hub import Name
from lecture_lib.pretrained.loading import load_pretrained
from lecture_lib.pretrained.tokenizer import load_tokenizer


class Checkpoint:
    """Loads its `model` when that is asked for, in the place of whichever was loaded before."""

    loaded: dict[Name, Any] = {}  # at most one

    def __init__(self, name: Name) -> None:
        self.name = name
        self.tokenizer = load_tokenizer(name)

    @property
    def model(self) -> Any:
        if self.name not in self.loaded:
            self.loaded.clear()
            self.loaded[self.name] = load_pretrained(self.name).requires_grad_(False)
        return self.loaded[self.name]

    def encode(self, text: str) -> Tensor:
        return torch.tensor([self.tokenizer.encode(text).ids])  # (1, seq_len)

    def tokens(self, ids: Tensor) -> list[str]:
        """One row's tokens, with _ where T5 marks the start of a word."""
        return [str(self.tokenizer.id_to_token(i)).replace("▁", "_") for i in ids[0].tolist()]


def stream_sizes(checkpoint: Checkpoint, texts: list[str]) -> Tensor:
    """The median root mean square of a token's vector, after each block: (texts, blocks)."""
    sizes: list[Tensor] = []

    def note(_block: nn.Module, _inputs: Any, x: Tensor) -> None:
        sizes.append(x.square().mean(dim=-1).sqrt().median())

    with ExitStack() as stack:
        for block in checkpoint.model.stack.blocks:
            stack.enter_context(block.register_forward_hook(note))
        for text in texts:
            checkpoint.model.stack(checkpoint.encode(text))
    return torch.stack(sizes).view(len(texts), -1)


@contextmanager
def every_norm(model: nn.Module, *, centre: bool, shift: bool) -> Iterator[None]:
    """Run each norm with or without its centring and its learned shift. Its scale is kept."""

    def replacement(old: LayerNorm | RMSNorm) -> Callable[[Tensor], Tensor]:
        new = (LayerNorm if centre else RMSNorm)(len(old.weight), old.eps).requires_grad_(False)
        new.weight = old.weight
        bias = getattr(old, "bias", 0.0) if shift else 0.0
        return lambda x: new(x) + bias

    with ExitStack() as stack:
        for norm in model.modules():
            if isinstance(norm, LayerNorm | RMSNorm):
                stack.enter_context(changed(norm, forward=replacement(norm)))
        yield
