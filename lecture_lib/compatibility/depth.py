"""`experiments.depth`, as saved copies of lesson 4 call it: the same experiments, on `grammar`."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from lecture_lib.compatibility.grammar import corpus
from lecture_lib.experiments import deep_decoders
from lecture_lib.nn.model import DecoderOnly

LENGTH = 12


def data() -> deep_decoders.Data:
    return deep_decoders.Data(len(corpus().vocabulary), LENGTH, lambda n: corpus().batch(n, LENGTH))


def deep_model(order: str, depth: int) -> DecoderOnly:
    return deep_decoders.deep_model(order, depth, data())


def layer_by_layer(order: str, depth: int) -> tuple[list[float], list[float]]:
    return deep_decoders.layer_by_layer(order, depth, data())


def sweep(
    contestants: Mapping[str, tuple[str, Tensor]],
    rates: Sequence[float],
    seeds: Sequence[int],
    n_layers: int = 12,
) -> dict[float, dict[str, Tensor]]:
    return deep_decoders.sweep(
        contestants, rates, seeds, n_layers, deep_decoders.deep_model, data()
    )
