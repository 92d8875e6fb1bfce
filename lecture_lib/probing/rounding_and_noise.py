"""Two ways to rerun a model, unchanged, with a harmless cause of differences taken away."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

WIDER = {
    torch.float16: torch.float64,
    torch.bfloat16: torch.float64,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}
NARROWING = (Tensor.float, Tensor.half, Tensor.bfloat16)


class Float64(TorchFunctionMode):
    """Every torch operation works in float64. Rounding noise shrinks; a leak keeps its size."""

    def __init__(self) -> None:
        super().__init__()
        # Each other tensor has one float64 copy, so that what is written to it can be read again.
        self.twins: dict[int, tuple[Tensor, Tensor]] = {}

    def widen(self, value: Any) -> Any:
        if isinstance(value, Tensor) and value.dtype in WIDER:
            if id(value) not in self.twins:
                self.twins[id(value)] = (value, value.to(WIDER[value.dtype]))
            return self.twins[id(value)][1]
        if isinstance(value, torch.dtype):
            return WIDER.get(value, value)
        if type(value) in (list, tuple):
            return type(value)(map(self.widen, value))
        return value

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        func = Tensor.double if func in NARROWING else func
        options = {name: self.widen(value) for name, value in (kwargs or {}).items()}
        return func(*self.widen(args), **options)


class SteadyNoise(TorchFunctionMode):
    """Every token gets the same dropout mask and the same noise.

    A seed is not enough where tokens are regrouped, as in a mixture of experts: which random
    numbers a token receives then depends on the other tokens, though its distribution does not.
    """

    DROPOUTS = (F.dropout, torch.dropout)
    DRAWS = (torch.rand, torch.randn, torch.rand_like, torch.randn_like)
    FILLS = (Tensor.uniform_, Tensor.normal_, Tensor.bernoulli_)

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.rrelu:  # draws a number for each negative input only
            return func(*args, **{**kwargs, "training": False})
        if func not in self.DROPOUTS + self.DRAWS + self.FILLS:
            return func(*args, **kwargs)
        before = torch.get_rng_state()
        if func in self.DROPOUTS and args and args[0].dim() > 1:
            torch.default_generator.manual_seed(self.seed)
            keep = func(torch.ones(args[0].shape[-1]), *args[1:], **kwargs)
            result = args[0] * keep.to(args[0])
            result = args[0].copy_(result) if kwargs.get("inplace") else result
        else:
            result = func(*args, **kwargs)
            if result.dim() < 2 or any(isinstance(value, Tensor) for value in args[1:]):
                return result
            torch.default_generator.manual_seed(self.seed)
            row = torch.empty(result.shape[-1])
            if func in self.FILLS:
                func(row, *args[1:], **{k: v for k, v in kwargs.items() if k != "generator"})
            else:
                row = torch.randn_like(row) if "randn" in func.__name__ else torch.rand_like(row)
            result.detach().copy_(row)
        torch.set_rng_state(before)  # so that later draws do not depend on how many came before
        return result
