"""Decoding one text without the bookkeeping that PyTorch does at each call of a module.

Each matrix that is read pushes Python out of the processor's cache, so that bookkeeping takes a
tenth of the time. A copy of the blocks runs the same `forward` functions without it. The copy
would miss a later change to the model, so it is used only when nothing can make one: when no code
but the tested code and PyTorch's was seen to run while the model read the prompt.
"""

import copy
import gc
import sys
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any

from torch import Tensor, nn

from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.model import DecoderOnly
from lecture_lib.pretrained.fast.linear import SplitLinear, is_torchs_own, split_product
from lecture_lib.pretrained.fast.tested_code import TESTED_CODE
from lecture_lib.torch_internals import may_have_hooks

Call = Callable[..., Tensor]


def watched(call: Callable[[], Tensor]) -> tuple[Tensor, bool]:
    """The result, and whether it is sure that only known code ran."""
    if sys.getprofile() is not None:  # somebody else is watching
        return call(), False
    ran = {}

    def note(frame: FrameType, event: str, _argument: object) -> None:
        if event == "call":
            ran[frame.f_code] = str(frame.f_globals.get("__name__"))

    was_collecting = gc.isenabled()
    gc.disable()  # a collection runs other packages' clean-up code, at any moment
    sys.setprofile(note)
    try:
        result = call()
    finally:
        sys.setprofile(None)
        if was_collecting:
            gc.enable()
    known = ("torch.", "lecture_lib.pretrained.", *(f"{name}." for name in sys.stdlib_module_names))
    return result, all(code in TESTED_CODE or f"{ran[code]}.".startswith(known) for code in ran)


def with_direct_calls(model: DecoderOnly, kept: KVCache) -> Call:
    """The model's own `forward`, on a copy that shares its weights and takes over its cache."""

    @cache
    def direct(part: nn.Module) -> Call:
        if "forward" in vars(part):
            return part.forward
        if type(part) is SplitLinear and is_torchs_own(nn.Linear.forward):
            return split_product(part.weight, part.bias)
        if getattr(part.forward, "__code__", None) not in TESTED_CODE:
            return part
        twin = copy.copy(part)
        vars(twin).update({name: direct(child) for name, child in part.named_children()})
        if part in kept.layers:
            kept.layers[twin] = kept.layers.pop(part)
        return twin.forward

    whole, stack = copy.copy(model), copy.copy(model.stack)
    vars(whole)["stack"] = stack
    if "forward" in vars(whole) | vars(stack):  # it is bound to the original
        return model
    vars(stack)["blocks"] = [direct(block) for block in model.stack.blocks]
    return whole.forward


class DirectCalls:
    """Is called as the model is: once with one row's prompt, and then with each new token."""

    def __init__(self, model: DecoderOnly) -> None:
        self.model = model
        self.only_known_code_ran = False
        self.step: Call | None = None

    def __call__(self, *given: Tensor, **options: Any) -> Tensor:
        kept = options.get("cache")
        if kept is None:
            return self.model(*given, **options)
        if kept.length == 0:
            logits, self.only_known_code_ran = watched(lambda: self.model(*given, **options))
            return logits
        if self.step is None:
            is_sure = self.only_known_code_ran and not may_have_hooks(self.model)
            self.step = with_direct_calls(self.model, kept) if is_sure else self.model
        return self.step(*given, **options)
