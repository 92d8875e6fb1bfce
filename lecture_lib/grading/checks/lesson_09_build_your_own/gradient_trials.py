"""Can a student's module be trained: is every weight a parameter, and does it get a gradient?"""

import re
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import (
    count_weights,
    differ,
    in_mode,
    model_of,
    run,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.module_warnings import filled
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.open_ended import Fault
from lecture_lib.grading.result import Exhibit
from lecture_lib.grading.running import said_by
from lecture_lib.language import tr
from lecture_lib.probing.subject import Subject, watch_modules

ROUNDING = 3e-6  # a gradient below this share of the largest is only rounding noise
LARGE_PART = 0.2  # of its module. Such a part with no gradient fails; a smaller one is a warning

# fmt: off
NEVER_CALLED = ("It is never called.", "它从未被调用。")
NO_EFFECT = (
    "Its result has no effect on the output: a later step must use it.",
    "它的结果对输出没有任何影响：后面的步骤必须用到它。",
)
CUT = (
    "It affects the output, but only through a step that passes no gradient, such as `detach`, "
    "`no_grad`, `argmax`, `//` or dividing a number by itself.",
    "它会影响输出，但中间有一步传不回梯度，例如 `detach`、`no_grad`、`argmax`、`//`，"
    "或者把一个数除以它自己。",
)
FROZEN = ("Its `requires_grad` is False.", "它的 `requires_grad` 是 False。")
# fmt: on


def weights_behind(output: Tensor) -> set[Tensor]:
    found, seen, waiting = set(), set(), [output.grad_fn]
    while waiting:
        if (step := waiting.pop()) is not None and step not in seen:
            seen.add(step)
            found |= {step.variable} if hasattr(step, "variable") else set()
            waiting += [earlier for earlier, _ in step.next_functions]
    return found


def is_registered(subject: Subject, x: Tensor) -> None:
    with in_mode(subject, training=False, gradients=True):
        if strays := weights_behind(run(subject, x)) - set(model_of(subject).parameters()):
            if strays - weights_behind(run(subject, x)):
                raise Fault(faults.MADE_IN_FORWARD)
            raise Fault(faults.NOT_REGISTERED, count=f"{sum(w.numel() for w in strays):,}")


def holds_no_other_weights(subject: Subject, twin: Subject, x: Tensor) -> None:
    """`twin` was built with another seed."""
    wanted, _ = run(subject, x), run(twin, x)  # a lazy layer makes its weights
    ours, theirs = ([*m.parameters(), *m.buffers()] for m in map(model_of, (subject, twin)))
    if [tensor.shape for tensor in ours] == [tensor.shape for tensor in theirs]:
        for own, other in zip(ours, theirs, strict=True):
            other.data = own.clone()
        if differ(wanted, run(twin, x)):
            raise Fault(faults.PLAIN_TENSOR)


def parts_of(name: str, weight: Tensor) -> dict[str, Tensor]:
    """A matrix that gives q, k and v at once counts as three."""
    if weight.dim() != 2 or len(weight) != 3 * weight.shape[1]:
        return {name: weight}
    n = weight.shape[1]
    return {f"{name}[{at}:{at + n}]": weight[at : at + n] for at in range(0, 3 * n, n)}


def learning(subject: Subject, x: Tensor, training: bool) -> set[str]:
    """The names of the parts that get a gradient."""
    weights = {n: w for n, w in model_of(subject).named_parameters() if w.requires_grad}
    with in_mode(subject, training, gradients=True), torch.enable_grad():
        output = run(subject, x)
        if not weights or not output.requires_grad:
            return set()
        try:
            loss = (output * torch.randn_like(output)).sum()
            gradients = torch.autograd.grad(loss, list(weights.values()), allow_unused=True)
        except RuntimeError as error:
            if "derivative for" in str(error):
                raise Fault(faults.NO_DERIVATIVE, Exhibit(f"  {said_by(error)}")) from None
            if "inplace operation" not in str(error):
                raise
            raise Fault(faults.OVERWRITTEN, Exhibit(f"  {said_by(error)[:110]}")) from None
    parts = {
        name: part.nan_to_num(1.0).abs()
        for whole, gradient in zip(weights, gradients, strict=True)
        if gradient is not None
        for name, part in parts_of(whole, gradient).items()
    }
    floor = ROUNDING * max((float(part.max()) for part in parts.values()), default=0.0)
    # The keys' bias cancels in the softmax, so a vector need only be connected to the output.
    return {name for name, part in parts.items() if part.dim() < 2 or part.max() > floor}


def idle_parts(subject: Subject, x: Tensor) -> dict[str, Tensor]:
    """Those that never learn. An expert learns only when it is chosen, and so is left out."""
    model = model_of(subject)
    parts = {
        name: part
        for whole, weight in model.named_parameters()
        if weight.requires_grad or isinstance(owner(model, whole), nn.Linear)
        for name, part in parts_of(whole, weight).items()
    }
    live = learning(subject, x, training=True)
    if parts.keys() <= live:
        return {}
    many = (
        torch.randn(16, *x.shape[1:]) if x.is_floating_point() else x[:, torch.randperm(x.shape[1])]
    )
    live |= learning(subject, many, training=False) | learning(subject, many, training=True)
    # A part that one token alone does not reach is chosen by the input, and so are its siblings.
    chosen = live - learning(subject, x[:1, :1], training=True)
    routed = {re.sub(r"\.\d+\.", ".#.", name) for name in chosen}
    idle = {n for n in parts if n not in live and re.sub(r"\.\d+\.", ".#.", n) not in routed}
    idle |= {name.removesuffix("weight") + "bias" for name in idle}  # a layer is idle as a whole
    return {name: part for name, part in parts.items() if name in idle}


def owner(model: nn.Module, name: str) -> nn.Module:
    return model.get_submodule(name.rpartition(".")[0])


def why_idle(subject: Subject, x: Tensor, name: str, part: Tensor) -> Text:
    module, called = owner(model_of(subject), name), set()
    with watch_modules(lambda entered, _: called.add(entered), lambda *_: None):
        before = run(subject, x)
    values = part.clone()
    part.data.add_(torch.randn_like(part))
    has_effect = differ(before, run(subject, x))
    part.data.copy_(values)
    if has_effect:
        return CUT if model_of(subject).get_parameter(name.split("[")[0]).requires_grad else FROZEN
    return NO_EFFECT if module in called else NEVER_CALLED


def every_weight_learns(subject: Subject, x: Tensor) -> Iterator[Text]:
    model, idle = model_of(subject), idle_parts(subject, x)

    def idle_share(path: str) -> float:
        inside = [w for name, w in idle.items() if not path or name.startswith(f"{path}.")]
        return sum(map(torch.numel, inside)) / count_weights(model.get_submodule(path))

    found: dict[str, tuple[str, bool]] = {}  # by the largest module that is wholly idle
    for name in idle:
        whole, around = name, name.rpartition(".")[0]
        while around and idle_share(around) == 1:
            whole, around = around, around.rpartition(".")[0]
        if "[" in whole:  # a third of a matrix counts against the attention that holds its layer
            around = around.rpartition(".")[0]
        is_spare_table = isinstance(owner(model, name), nn.Embedding) and idle_share("") < 0.5
        found.setdefault(whole, (name, idle_share(around) > LARGE_PART and not is_spare_table))
    if not found:
        return
    whole = max(found, key=lambda whole: found[whole][1])
    name, is_large = found[whole]
    why = why_idle(subject, x, name, idle[name])
    if is_large or (why is CUT and isinstance(owner(model, name), nn.Embedding)):
        raise Fault(faults.NO_GRADIENT, name=whole, reason=tr(*why))
    yield filled(faults.NO_GRADIENT.advice, name=whole, reason=tr(*why))
