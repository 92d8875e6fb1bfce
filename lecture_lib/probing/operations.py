"""Watching each tensor operation of one call, including those inside fused layers."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from lecture_lib import torch_internals
from lecture_lib.torch_internals import uncompiled

IN_PLACE = re.compile(r"[a-z]\w*_|_[a-z]\w*_|__i[a-z]+__")  # such as add_ and __ior__


class Watcher(torch_internals.DispatchMode or object):  # type: ignore[misc]
    """Inside `with watcher:`, every operation goes through `operate`."""

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run one operation, such as "bmm" or "masked_fill_", and return its result."""
        raise NotImplementedError


def can_watch() -> bool:
    return torch_internals.DispatchMode is not None


@contextmanager
def without_fused_layers() -> Iterator[None]:
    """The fast path of torch's Transformer layers runs a whole layer as one operation."""
    was_fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast)


def step_by_step(watcher: Watcher, forward: Callable[[Tensor], Any]) -> Callable[[Tensor], Any]:
    """`forward` under the watcher, with fused attention split into its products and softmax."""

    def watched(x: Tensor) -> Any:
        with uncompiled(), without_fused_layers(), sdpa_kernel(SDPBackend.MATH), watcher:
            return forward(x)

    return watched


def memory_of(tensor: Tensor) -> int:
    """The same for a tensor and for all of its views."""
    is_plain = tensor.layout == torch.strided and tensor.numel() > 0
    return tensor.untyped_storage().data_ptr() if is_plain else id(tensor)


def tensors(value: Any) -> list[Tensor]:
    """An operation's arguments and results are tensors, or lists of them, among other things."""
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors(item)]
    return [value] if isinstance(value, Tensor) else []


def without_zero_weights(name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Some models start a projection or a gate at zero, which would hide all that is before it."""
    if IN_PLACE.fullmatch(name):
        return args
    return tuple(never_zero(a) if isinstance(a, nn.Parameter) else a for a in args)


def never_zero(weight: Tensor) -> Tensor:
    if not weight.is_floating_point() or weight.flatten()[:1].any() or weight.any():
        return weight
    noise = torch.randn(weight.shape, generator=torch.Generator().manual_seed(weight.numel()))
    return (0.1 * noise).to(weight)
