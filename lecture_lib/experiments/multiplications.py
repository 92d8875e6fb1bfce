"""Counting the work in a computation. Unlike the clock, the count is the same on every machine."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

PRODUCTS = {"linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "einsum", "tensordot"}


class Counting(TorchFunctionMode):
    """PyTorch's `FlopCounterMode` does more, but its first use imports the compiler."""

    total = 0

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **kwargs or {})
        name = getattr(func, "__name__", "").strip("_")
        tensors = [x for x in (*args, *(kwargs or {}).values()) if isinstance(x, Tensor)]
        if name in PRODUCTS and tensors:
            left = tensors[name in ("addmm", "baddbmm")]  # these two take the bias first
            self.total += result.numel() * left.shape[-1]
        elif name == "scaled_dot_product_attention":
            self.total += 2 * result.numel() * tensors[1].shape[-2]
        return result


def count_multiplications(run: Callable[[], object]) -> int:
    """Those in the matrix products of `run()`. For `einsum` and `tensordot` it is an estimate."""
    with Counting() as counting:
        run()
    return counting.total
