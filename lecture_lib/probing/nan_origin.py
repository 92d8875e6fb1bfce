"""Following a NaN or an infinity in the output back to the operation that made it."""

import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lecture_lib.probing.attention_scores import SOFTMAXES
from lecture_lib.probing.comparing import Call
from lecture_lib.probing.operations import Watcher, can_watch, memory_of, step_by_step, tensors
from lecture_lib.probing.outputs import CannotProbe, not_finite, per_position
from lecture_lib.probing.subject import Conditions, Subject, errors_described

NOT_THE_MODELS = (Path(torch.__file__).parent, Path(__file__).parent)
ADDS = ("add", "sub", "rsub")
NEGATIVE_IS_INVALID = ("sqrt", "rsqrt", "log", "log2", "log10", "pow")
MAY_OVERFLOW = ("exp", "pow", "mul", "mm", "bmm", "addmm", "sum", "cumsum", "cumprod", "_to_copy")


@dataclass(frozen=True)
class Origin:
    # "zero times infinity", "all hidden", "infinity less infinity", "division by zero",
    # "negative input", "overflow", or "" if it is none of these.
    kind: str
    operation: str  # such as "mul"
    line: str  # the model's source line, if it can be read


def kind_of(name: str, args: tuple[Any, ...], result: Tensor) -> str:
    """Why this operation gave NaN or infinity, judged by its operands at those entries."""
    bad = result.isnan() if result.isnan().any() else result.isinf()
    numbers = [a for a in args[:2] if isinstance(a, Tensor | float | int)]
    operands = [torch.as_tensor(a, device=result.device) for a in numbers]
    if name in SOFTMAXES:
        return "all hidden" if operands[0].isneginf().all(dim=args[1]).any() else ""
    if name in ("mul", "div", *ADDS) and len(operands) == 2:
        a, b = (operand.expand(result.shape)[bad] for operand in operands)
        if name == "mul" and (((a == 0) & b.isinf()) | (a.isinf() & (b == 0))).any():
            return "zero times infinity"
        if name == "div" and (b == 0).any():
            return "division by zero"
        if name in ADDS and result.isnan().any() and (a.isinf() & b.isinf()).any():
            return "infinity less infinity"
    if name in NEGATIVE_IS_INVALID and result.isnan().any():
        return "negative input" if (operands[0].expand(result.shape)[bad] < 0).all() else ""
    if name in ("reciprocal", "rsqrt") and (operands[0][bad] == 0).any():
        return "division by zero"
    from_finite = all(tensor.isfinite().all() for tensor in [*operands, *tensors(args)])
    has_pole = name == "pow" and (operands[0] == 0).any()
    return "overflow" if name in MAY_OVERFLOW and from_finite and not has_pole else ""


def current_line() -> str:
    for frame in reversed(traceback.extract_stack()):
        path = Path(frame.filename)
        if path.name != "torch_internals.py" and not any(map(path.is_relative_to, NOT_THE_MODELS)):
            return frame.line or ""
    return ""


class OriginWatcher(Watcher):
    """A result inherits the origin of its inputs, so a NaN that is cleaned up is not blamed."""

    def __init__(self) -> None:
        super().__init__()
        self.origins: dict[int, Origin] = {}  # by memory
        self.kept: list[Tensor] = []  # so that no memory is used twice

    def operate(self, name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        before = (args[0].clone(), *args[1:]) if name.endswith("_") and tensors(args[:1]) else args
        result = func(*args, **kwargs)
        if func.is_view or "empty" in name:
            return result
        for output in tensors(result):
            if output.is_floating_point() and not output.isfinite().all():
                self.note(name.rstrip("_"), args, before, output)
        return result

    def note(self, name: str, args: tuple[Any, ...], before: tuple[Any, ...], out: Tensor) -> None:
        inputs = [
            (self.origins.get(memory_of(tensor)), values)
            for tensor, values in zip(tensors(args), tensors(before), strict=True)
            if values.is_floating_point() and not values.isfinite().all()
        ]
        from_nan = [origin for origin, values in inputs if values.isnan().any()]
        # An infinity that was put in on purpose, as in a mask, has no origin.
        from_infinity = [origin for origin, _ in inputs if origin and origin.kind]
        if from_nan or from_infinity:
            origin = [*from_nan, *from_infinity][0]
        elif (kind := kind_of(name, before, out)) or out.isnan().any():
            origin = Origin(kind, name, current_line())
        else:
            origin = None
        if origin is None:
            self.origins.pop(memory_of(out), None)
        else:
            self.origins[memory_of(out)] = origin
            self.kept.append(out)


def nan_origin(subject: Subject, call: Call, seed: int = 0) -> Origin | None:
    """None if the output is finite, or if its NaN was not made by an operation of this call."""
    if not can_watch():
        return None
    watcher = OriginWatcher()

    def outputs(x: Tensor) -> Tensor:
        return per_position(call.forward(x), x).clone()

    def origin(x: Tensor) -> Origin | None:
        output = step_by_step(watcher, outputs)(x)
        return watcher.origins.get(memory_of(output)) if not_finite(output).any() else None

    with suppress(CannotProbe), errors_described():
        return subject.call(origin, call.x, Conditions(seed))
    return None
