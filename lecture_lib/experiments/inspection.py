"""Looking inside a running model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from lecture_lib.nn.attention import MultiHeadAttention, attention
from lecture_lib.probing.operations import Watcher, tensors
from lecture_lib.probing.outputs import gaps


@contextmanager
def record_attention(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Run the written-out formula in every attention layer, and keep its latest weights.

    Yields a dict from a layer's name to (batch, heads, n_queries, n_keys).
    """
    maps: dict[str, Tensor] = {}

    def attend(name: str, *args: Any, **options: Any) -> Tensor:
        output, weights = attention(*args, **options)
        maps[name] = weights.detach()
        return output

    layers = {n: m for n, m in model.named_modules() if isinstance(m, MultiHeadAttention)}
    originals = {name: layer.attend for name, layer in layers.items()}
    try:
        for name, layer in layers.items():
            layer.attend = partial(attend, name)
        yield maps
    finally:
        for name, layer in layers.items():
            layer.attend = originals[name]


@torch.no_grad()
def who_moves(model: Callable[[Tensor], Tensor], ids: Tensor) -> Tensor:
    """Whether each output moves when each token of one row changes: (outputs, tokens).

    An output that is NaN counts as moved.
    """
    edits = torch.eye(ids.shape[1], dtype=ids.dtype)
    moves = [gaps(model(ids + edit), model(ids), floor=1e-5)[0] > 0 for edit in edits]
    return torch.stack(moves, dim=1)


def count_parameters(module: nn.Module) -> int:
    """A tensor that is used in two places counts once."""
    return sum(parameter.numel() for parameter in module.parameters())


def count_flops(model: nn.Module, run: Callable[[], object]) -> int:
    """The multiplications and additions in the matrix products that run() makes the model do."""
    # The counter cannot see into the fused kernel, so the written-out attention runs instead.
    with record_attention(model), FlopCounterMode(display=False) as counter:
        run()
    return counter.get_total_flops()


class LargestTensor(Watcher):
    n_bytes = 0

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = func(*args, **kwargs)
        self.n_bytes = max([self.n_bytes, *(tensor.nbytes for tensor in tensors(result))])
        return result


def largest_tensor(run: Callable[[], object]) -> int:
    """The size in bytes of the largest tensor that run() makes."""
    with LargestTensor() as watcher:
        run()
    return watcher.n_bytes
