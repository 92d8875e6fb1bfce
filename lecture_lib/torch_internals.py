"""Every private name of PyTorch that the library uses, because it has no public one for the job.

Any release of PyTorch may drop one. Each entry says what is lost then; nothing else is.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import torch
from torch import Tensor, nn

# These arrive whole only in inference mode, or from inside a higher-order operator.
COMPOSITE = ("matmul", "linear", "einsum", "softmax", "log_softmax", "scaled_dot_product_attention")

# Sees every tensor operation. Without it, `read_block` cannot tell, lesson 9's checks leave out
# their experiments on residual connections and activations, and `audit` neither tests a mask's
# fill nor traces a NaN or a rotation.
DispatchMode: Any = None
with suppress(ImportError):
    from torch.utils._python_dispatch import TorchDispatchMode

    class OperationMode(TorchDispatchMode):
        """Hands each plain operation to a subclass's `operate`."""

        supports_higher_order_operators = True
        operate: Callable[..., Any]

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # or the first call would spend seconds on importing PyTorch's compiler

        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            name, kwargs = func.__name__.split(".")[0], kwargs or {}
            if name == "flex_attention" and (unfused := unfused_flex_attention()):
                return self.watching(unfused)(*args, **kwargs)
            if not hasattr(func, "overloadpacket"):  # higher-order, such as torch.cond
                return func(*(self.watching(a) if callable(a) else a for a in args), **kwargs)
            if name in COMPOSITE:
                result = self.watching(func.decompose)(*args, **kwargs)
                if result is not NotImplemented:
                    return result
            return self.operate(name, func, args, kwargs)

        def watching(self, function: Callable[..., Any]) -> Callable[..., Any]:
            """The mode is off while it handles an operation. This turns it on for the parts."""

            def watched(*args: Any, **kwargs: Any) -> Any:
                with self:
                    return function(*args, **kwargs)

            return watched

    DispatchMode = OperationMode


def unfused_flex_attention() -> Callable[..., Any] | None:
    """Without it, the scores of `flex_attention` cannot be seen."""
    return getattr(sys.modules.get("torch._higher_order_ops.flex_attention"), "sdpa_dense", None)


def uncompiled() -> AbstractContextManager[Any]:
    """Compiled code runs as plain Python, so that our hooks and modes leave no mark in its cache.

    Importing the compiler takes seconds, and nothing is compiled before that. If its module is
    renamed, and before PyTorch 2.6, the probes of a compiled model compile it again.
    """
    in_use = "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance")
    return torch.compiler.set_stance("force_eager") if in_use else nullcontext()


def original_module(model: Any) -> Any:
    """Without it, `audit` cannot find the padding mask and the cache of a compiled module."""
    return getattr(model, "_orig_mod", model)


def may_have_hooks(model: nn.Module) -> bool:
    """Without these names the answer is always yes, and `generate` is about a tenth slower."""
    places = [(nn.modules.module, "_global"), *((part, "") for part in model.modules())]
    kinds = ("_forward_hooks", "_forward_pre_hooks")
    return any(getattr(place, prefix + kind, True) for place, prefix in places for kind in kinds)


def count_writes(tensor: Tensor) -> int | None:
    """Without it, a buffer that a probe wrote to gets its values back, but not its history."""
    return getattr(tensor, "_version", None)


def has_gradient_hooks(tensor: Tensor) -> bool:
    """Without it, the audit also disturbs the zeros that such a hook keeps at zero."""
    return bool(getattr(tensor, "_backward_hooks", None))


def detach_view(view: Tensor) -> None:
    """`detach_` refuses a view, and `swap_tensors` refuses a tensor that any graph holds.

    Without these names, a view that a probe wrote to stays in that probe's autograd graph.
    """
    base, swap = getattr(view, "_base", None), getattr(torch._C, "_swap_tensor_impl", None)
    if base is not None and swap is not None:
        swap(view, base.detach_().as_strided(view.shape, view.stride(), view.storage_offset()))
