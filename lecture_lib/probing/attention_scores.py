"""Finding a model's attention scores by what happens to them: a product, then a softmax."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from lecture_lib.probing.operations import Watcher, memory_of, tensors, without_zero_weights
from lecture_lib.probing.subject import Subject

PRODUCTS = ("bmm", "mm", "sum", "_cdist_forward")  # sum, as in (q * k).sum(-1)
SOFTMAXES = ("_softmax", "_safe_softmax", "_log_softmax", "logsumexp")
SOFTMAX_BY_HAND = ("max", "amax", "exp", "exp_")


@dataclass(frozen=True)
class Site:
    """One product of a call, such as its third "bmm"."""

    name: str
    count: int


class ScoreWatcher(Watcher):
    """A subclass may read or overwrite each product of activations, and what reaches a softmax."""

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self.weights = set(map(memory_of, subject.tensors()))
        self.counts: Counter[str] = Counter()
        self.latest: dict[int, Site] = {}  # by the number of entries in the result

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        """`result` may be written to."""

    def on_softmax(self, site: Site, scores: Tensor) -> None:
        """`scores` have been scaled and masked since their product at `site`."""

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = tensors(args)
        on_floats = bool(given) and given[-1].is_floating_point() and given[-1].numel() > 0
        if on_floats and name in SOFTMAXES + SOFTMAX_BY_HAND and given[0].numel() in self.latest:
            self.on_softmax(self.latest[given[0].numel()], given[0])
        if name == "baddbmm":  # it adds the mask to the product, which we need alone
            product = self.operate("bmm", Tensor.bmm, args[1:], {}) * kwargs.get("alpha", 1)
            return product + kwargs.get("beta", 1) * args[0] if kwargs.get("beta", 1) else product
        result = func(*without_zero_weights(name, args), **kwargs)
        is_product = on_floats and name in PRODUCTS and result.dim() > 1 and result.numel() > 0
        if is_product and self.weights.isdisjoint(map(memory_of, given)):
            self.counts[name] += 1
            site = Site(name, self.counts[name])
            size, n_rows = result.numel(), result.numel() // result.shape[-1]
            self.latest[size] = self.latest[size + n_rows] = site  # a sink adds a column
            self.on_product(site, given, result)
        return result
