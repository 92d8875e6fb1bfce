"""Reading the steps of a model's attention from one call: scores, softmax, weights and values.

An attention map is a tensor that ends in (seq_len, seq_len) and goes through a softmax. So choose
a seq_len that is no other size in the model. Attention that never holds a whole map is not seen.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from lecture_lib.probing.attention_scores import ScoreWatcher, Site
from lecture_lib.probing.graph import FarEnough
from lecture_lib.probing.operations import can_watch, memory_of, step_by_step, tensors
from lecture_lib.probing.subject import Subject

SOFTMAXES = ("_softmax", "_safe_softmax", "_log_softmax")
PROJECTIONS = ("addmm", "mm", "bmm", "convolution")


@dataclass
class AttentionMap:
    """What is None was not seen. Rows are queries and columns are keys."""

    operation: str  # one of SOFTMAXES, or "exp" for a softmax written by hand
    over_keys: bool  # the softmax runs along the rows
    scores: Tensor  # as the softmax gets them: (n_maps, seq_len, seq_len)
    weights: Tensor  # as it gives them
    product: Tensor | None = None  # of the queries and keys, before the mask
    factors: list[Tensor] = field(default_factory=list)  # the queries and keys, then the values
    applied: Tensor | None = None  # what the values are multiplied by
    mixed: Tensor | None = None  # the result: (n_maps, seq_len, d_v)
    merged: Tensor | None = None  # the input of the next linear layer
    softmax_again: bool = False


class MapReader(ScoreWatcher):
    def __init__(self, subject: Subject, seq_len: int, zero_scores: bool) -> None:
        super().__init__(subject)
        self.square, self.zero_scores = (seq_len, seq_len), zero_scores
        self.maps: list[AttentionMap] = []
        self.products: list[tuple[Tensor, list[Tensor]]] = []  # that no softmax has taken yet

    def is_square(self, tensor: Tensor) -> bool:
        return tensor.is_floating_point() and tensor.shape[-2:] == self.square

    def copy(self, tensor: Tensor) -> Tensor:
        return tensor.reshape(-1, *tensor.shape[-2:]).clone()

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        if self.is_square(result):
            if self.zero_scores:
                result.zero_()
            self.products.append((self.copy(result), [factor.clone() for factor in factors]))
        elif len(factors) == 2 and any(map(self.is_square, factors)):
            if not self.is_square(factors[0]):  # (A B)ᵀ = Bᵀ Aᵀ
                factors, result = [factors[1].mT, factors[0].mT], result.mT
            waiting = (m for m in self.maps if m.applied is None)
            if (found := next(waiting, None)) and found.weights.numel() == factors[0].numel():
                found.applied, found.mixed = self.copy(factors[0]), self.copy(result)
                found.factors.append(factors[1].clone())

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = tensors(args)
        if name in PROJECTIONS and not self.weights.isdisjoint(map(memory_of, given)):
            self.note_merged(given[1] if name == "addmm" else given[0])
        is_softmax = name in (*SOFTMAXES, "exp", "exp_") and self.is_square(given[0])
        scores = self.copy(given[0]) if is_softmax else None
        result = super().operate(name, func, args, kwargs)
        if scores is not None:
            axis = args[1] % result.dim() - result.dim() if name in SOFTMAXES else -1
            self.note_softmax(name.rstrip("_"), axis, scores, self.copy(result))
        return result

    def note_merged(self, tensor: Tensor) -> None:
        for found in self.maps:
            if found.mixed is not None and found.merged is None:
                found.merged = tensor.clone()

    def note_softmax(self, name: str, axis: int, scores: Tensor, weights: Tensor) -> None:
        last = self.maps[-1] if self.maps else None
        if last and last.applied is None and torch.equal(last.weights, scores):
            last.softmax_again = name in SOFTMAXES
            last.weights, last.operation = weights, name
            return
        self.maps.append(found := AttentionMap(name, axis == -1, scores, weights))
        if self.products and self.products[0][0].shape == scores.shape:
            found.product, found.factors = self.products.pop(0)


def read_attention(subject: Subject, x: Tensor, zero_scores: bool = False) -> list[AttentionMap]:
    """One entry for each softmax. With `zero_scores`, the scores show only the mask and biases."""
    if not can_watch():
        return []
    reader = MapReader(subject, x.shape[1], zero_scores)
    output = subject.run(step_by_step(reader, subject.model), x)
    reader.note_merged(output)
    for found in reader.maps:
        if found.over_keys or found.applied is None:
            continue
        if torch.equal(found.applied, found.weights.mT):  # the model keeps its keys in the rows
            found.scores, found.weights, found.over_keys = found.scores.mT, found.weights.mT, True
    return reader.maps


@dataclass(frozen=True)
class Scale:
    factor: float  # a score is q · k times this
    d_k: int  # the number of terms in q · k


class EqualFeatures(ScoreWatcher):
    """Sets every output of a linear layer to `value`, and notes the first score."""

    def __init__(self, subject: Subject, seq_len: int, value: float) -> None:
        super().__init__(subject)
        self.square, self.value = (seq_len, seq_len), value
        self.d_k = 0
        self.score = torch.nan

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = super().operate(name, func, args, kwargs)
        if name in PROJECTIONS and not self.weights.isdisjoint(map(memory_of, tensors(args))):
            result.fill_(self.value)
        return result

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        if not self.d_k and result.shape[-2:] == self.square:
            summed = factors[0].numel() // result.numel()
            self.d_k = summed if site.name == "sum" else factors[0].shape[-1]

    def on_softmax(self, site: Site, scores: Tensor) -> None:
        if scores.shape[-2:] == self.square:
            self.score = float(scores.flatten()[0])
            raise FarEnough


def measure_scale(subject: Subject, x: Tensor) -> Scale | None:
    """The scale of the first attention layer, wherever it is applied.

    If every feature of q and k is c, the first score is scale · d_k · c², beside biases. The
    answer is None if the score does not grow in that way, as when q and k are normalised.
    """
    if not can_watch():
        return None
    step = 0.25
    watchers = [EqualFeatures(subject, x.shape[1], n * step) for n in range(4)]
    for watcher in watchers:
        with suppress(FarEnough):
            subject.run(step_by_step(watcher, subject.model), x)
    scores = torch.tensor([watcher.score for watcher in watchers], dtype=torch.float64)
    first, second = (scores.diff(n=2) / (2 * step**2)).tolist()
    if not (d_k := watchers[0].d_k) or not abs(first - second) < 0.01 * abs(first):
        return None
    return Scale(first / d_k, d_k)
