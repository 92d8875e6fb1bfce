"""Following a call through the model's submodules, to see where a fault first shows."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe, finite_gaps, tensors_in
from lecture_lib.probing.subject import watch_modules


@dataclass(frozen=True)
class Event:
    """A tensor on its way into or out of a module."""

    module: nn.Module
    leaving: bool
    maker: nn.Module | None  # the module whose code was running when the tensor appeared
    tensor: Tensor


def trace(judge: Judge, call: Call, seed: int = 0) -> list[Event]:
    events: list[Event] = []
    running: list[nn.Module] = []

    def note(module: nn.Module, leaving: bool, value: Any) -> None:
        tensor = next(tensors_in(value, depth=1), None)
        if tensor is not None and tensor.is_floating_point() and tensor.dim() and tensor.numel():
            maker = running[-1] if running else None
            events.append(Event(module, leaving, maker, tensor.detach().to("cpu", copy=True)))

    def enter(module: nn.Module, inputs: Any) -> None:
        if judge.subject.owns(module):
            note(module, False, inputs)
            running.append(module)

    def leave(module: nn.Module, _inputs: Any, output: Any) -> None:
        if judge.subject.owns(module):
            note(module, True, output)
            running.pop()

    with suppress(CannotProbe), watch_modules(enter, leave):
        judge.run(call, seed)
    return events


def readings(tensor: Tensor, cells: Tensor) -> dict[str, Tensor]:
    """The vectors at `cells`, (batch, seq_len), under each layout that the tensor's shape fits."""
    batch, seq_len = cells.shape
    layouts = {}
    if tensor.dim() == 3:
        layouts = {
            "batch first": tensor,
            "sequence first": tensor.transpose(0, 1),
            "channels first": tensor.transpose(1, 2),
        }
    elif tensor.dim() == 2 and len(tensor) in (seq_len, batch * seq_len):
        layouts = {"batch first": tensor.unflatten(0, (-1, seq_len))}  # flattened, or one for all
    return {
        name: view.expand(batch, seq_len, -1)[cells]
        for name, view in layouts.items()
        if view.shape[:2] in ((batch, seq_len), (1, seq_len))
        or (name == "batch first" and view.shape[:2] == (batch, 1))  # one for all positions
    }


def first_parting(
    a: list[Event], b: list[Event], differ: Callable[[Tensor, Tensor], bool]
) -> nn.Module | None:
    """The module that made the first tensor in which two traces differ."""

    def numbered(events: list[Event]) -> dict[tuple[nn.Module, bool, int], Event]:
        counts: Counter[tuple[nn.Module, bool]] = Counter()
        keyed = {}
        for event in events:
            counts[event.module, event.leaving] += 1
            keyed[event.module, event.leaving, counts[event.module, event.leaving]] = event
        return keyed

    others = numbered(b)
    for key, event in numbered(a).items():
        if key in others and differ(event.tensor, others[key].tensor):
            return event.maker
    return None


def differ_at(cells_a: Tensor, cells_b: Tensor, tolerance: float) -> Callable[..., bool]:
    """A test for `first_parting`. Where the layout is in doubt, every reading must differ."""

    def differ(a: Tensor, b: Tensor) -> bool:
        first, second = readings(a, cells_a), readings(b, cells_b)
        pairs = [(first[name], second[name]) for name in first if name in second]
        pairs = [(x, y) for x, y in pairs if x.shape == y.shape]
        return bool(pairs) and all(finite_gaps(x, y, tolerance).any() for x, y in pairs)

    return differ


def locate(judge: Judge, trial: Trial, forbidden: Tensor) -> nn.Module | None:
    """The first module whose tensors move at the `forbidden` cells."""
    if judge.sampling:  # everything moves
        return None
    before, after = (trace(judge, call, trial.seed) for call in (trial.before, trial.after))
    for tolerance in (judge.rounding, 0.0):
        module = first_parting(before, after, differ_at(forbidden, forbidden, tolerance))
        if module is not None:
            return module
    return judge.subject.blame(None)


def first_not_finite(events: list[Event]) -> nn.Module | None:
    """A mask may hold -inf, so only NaN and +inf count."""
    for event in events:
        if (event.tensor.isnan() | torch.isposinf(event.tensor)).any():
            return event.maker
    return None
