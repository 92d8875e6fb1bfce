"""Three ways to wire norms and sublayers to the residual path."""

from collections.abc import Callable, Sequence

from torch import Tensor

Layer = Callable[[Tensor], Tensor]
Steps = Sequence[tuple[Layer, Layer]]  # (norm, sublayer) pairs, in order
Wiring = Callable[[Tensor, Steps], Tensor]


def pre_norm(x: Tensor, steps: Steps) -> Tensor:
    """The norm is on the branch, so x itself passes through untouched."""
    for norm, sublayer in steps:
        x = x + sublayer(norm(x))
    return x


def post_norm(x: Tensor, steps: Steps) -> Tensor:
    """Add first, then normalise the sum: the norm is on the residual path."""
    for norm, sublayer in steps:
        x = norm(x + sublayer(x))
    return x


def parallel(x: Tensor, steps: Steps) -> Tensor:
    """Pre-Norm in which every sublayer reads the block's input."""
    return x + sum(sublayer(norm(x)) for norm, sublayer in steps)
