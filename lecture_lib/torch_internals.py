"""Every private name of PyTorch that the library uses, because it has no public one for the job.

Any release of PyTorch may drop one. Each entry says what is lost then; nothing else is.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

# Sees every tensor operation. Without it, `read_block` cannot tell, and lesson 9's checks leave
# out their experiments on residual connections and activations.
DispatchMode: Any = None
with suppress(ImportError):
    from torch.utils._python_dispatch import TorchDispatchMode

    class QuietDispatchMode(TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # or the first call would spend seconds on importing PyTorch's compiler

    DispatchMode = QuietDispatchMode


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
