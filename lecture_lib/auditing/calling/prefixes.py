"""A model that returns only its last position, read as one that returns them all."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lecture_lib.auditing.calling.signatures import Padded, Step
from lecture_lib.probing.outputs import CannotProbe, has_all_positions, last_position
from lecture_lib.probing.subject import Forward, Mode, Subject


class LastPositionWatch(TorchFunctionMode):
    """Keeps the latest (batch, seq_len, features) tensor whose last position was cut out."""

    def __init__(self, x: Tensor) -> None:
        super().__init__()
        self.shape = x.shape[:2]
        self.whole: Tensor | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        given = args[0] if args else None
        if isinstance(given, Tensor) and given.dim() == 3 and given.is_floating_point():
            for whole in (given.transpose(0, 1), given):
                if whole.shape[:2] == self.shape and is_same(result, whole[:, -1]):
                    self.whole = whole
        return result


def is_same(result: Any, last: Tensor) -> bool:
    if not isinstance(result, Tensor) or result.numel() != last.numel():
        return False
    return torch.allclose(result.reshape(last.shape).to(last), last, rtol=0, atol=0, equal_nan=True)


def before_the_cut(forward: Forward, always: bool = False) -> Forward:
    """Every position, as the model had them just before it kept the last.

    If it keeps them all in this mode, that is its output; or, with `always`, None.
    """

    def inner(x: Tensor) -> Any:
        with LastPositionWatch(x) as watch:
            output = forward(x)
        if has_all_positions(output, x) or watch.whole is None:
            return None if always else output
        last_position(output, x)  # refuses an output that is no position at all
        return watch.whole

    return inner


def returns_last_only(subject: Subject, mode: Mode, forward: Forward, x: Tensor) -> bool:
    """A pooled output has the same shape, but is not cut out of a tensor's last position."""
    try:
        subject.enter(mode)
        subject.run(before_the_cut(forward, always=True), x)
    except CannotProbe:
        return False
    return True


def padded_by_prefix(padding: Padded) -> Padded:
    """Position t of the result is the output for the first t + 1 tokens."""

    def padded(x: Tensor, real: Tensor) -> Any:
        outputs = []
        for end in range(x.shape[1], 0, -1):
            prefix, seen = x[:, :end].clone(), real[:, :end]
            # Nobody asks for the token after a row of nothing but padding.
            output = padding(prefix, seen | ~seen.any(dim=1, keepdim=True))
            if end == x.shape[1] and has_all_positions(output, x):  # as some do in train mode
                return output
            outputs.append(last_position(output, prefix).detach().clone())
        return torch.cat(outputs[::-1], dim=1)

    return padded


def by_prefix(forward: Forward) -> Forward:
    padded = padded_by_prefix(lambda x, real: forward(x))
    return lambda x: padded(x, torch.ones(x.shape[:2], dtype=torch.bool))


def step_by_piece(step: Step) -> Step:
    """Each position of a piece gets the output of its last, which is the only one compared."""

    def whole_step(x: Tensor, cache: Any) -> tuple[Any, Any]:
        output, cache = step(x, cache)
        return last_position(output, x).expand(-1, x.shape[1], -1), cache

    return whole_step
