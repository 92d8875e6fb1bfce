"""Experiments on a student's module. Each raises a Fault, and none supposes a design."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.grading.arrays import Unreadable
from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.open_ended import Fault
from lecture_lib.grading.running import call, describe_error
from lecture_lib.language import tr
from lecture_lib.probing.graph import Node, record


def build(answer: Callable[..., Any], **sizes: int) -> nn.Module:
    """In eval mode, and with its weights shaken: at their first values, some hide others."""
    torch.default_generator.manual_seed(0)
    model = call(answer, sizes)
    if model is ...:
        raise NotImplementedError
    if not isinstance(model, nn.Module):
        kind = type(model).__name__
        raise Unreadable(
            tr(
                f"The answer must give an `nn.Module`, and gave a `{kind}`. A class must say so: "
                "`class Name(nn.Module):`. A function must `return` the module.",
                f"答案应当给出一个 `nn.Module`，得到的却是 `{kind}`。类要写成 "
                "`class 名字(nn.Module):`；函数要用 `return` 把模块返回。",
            )
        )
    for weight in model.parameters():
        if not nn.parameter.is_lazy(weight):
            weight.add_(0.2 * torch.randn_like(weight))
    return model.eval()


def run(model: nn.Module, x: Tensor) -> Tensor:
    torch.default_generator.manual_seed(1)  # the same dropout every time
    return model(x.clone())


def differ(a: Tensor, b: Tensor) -> bool:
    return bool((a - b).abs().max() > 1e-4 * a.abs().max())


def edited(x: Tensor, place: Any) -> Tensor:
    x = x.clone()
    x[place] = torch.randn_like(x[place]) if x.is_floating_point() else x[place] ^ 1
    return x


def first_module(model: nn.Module, inputs: list[Tensor], is_bad: Callable[..., bool]) -> str:
    """The first submodule whose outputs, one for each input, are bad while its inputs are not."""
    calls: dict[str, list[tuple[Tensor, Tensor]]] = {}

    def note(name: str, _module: nn.Module, given: tuple[Any, ...], output: Any) -> None:
        pair = (given[0] if given else None, output[0] if isinstance(output, tuple) else output)
        if all(isinstance(t, Tensor) and t.shape[:2] == inputs[0].shape[:2] for t in pair):
            calls.setdefault(name, []).append(pair)  # type: ignore[arg-type]

    with ExitStack() as hooks:
        for name, module in model.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        for x in inputs:
            run(model, x)
    for name, pairs in calls.items():
        given, outputs = zip(*pairs, strict=True)
        if name and len(pairs) == len(inputs) and is_bad(*outputs) and not is_bad(*given):
            return f"`{name}`"
    return f"`{type(model).__name__}.forward`"


def runs_at_any_length(model: nn.Module, x: Tensor, n_outputs: int) -> None:
    """x is as long as the model allows."""
    for given in (x, x[:, :-2], x[:1, :-2], x[:, :1]):
        try:
            output = run(model, given)
        except (RuntimeError, IndexError, AssertionError) as error:
            if given.shape[:2] != (len(x), x.shape[1] - 2):
                raise
            raise Fault(faults.FIXED_LENGTH, *describe_error(error)) from None
        require_one_output(output)
        wanted = (*given.shape[:2], n_outputs)
        got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        if got != wanted:
            raise Fault(faults.SHAPE, given=tuple(given.shape), wanted=wanted, got=got)
        if not output.isfinite().all():
            place = first_module(model, [given], lambda y: not y.isfinite().all())
            raise Fault(faults.NOT_FINITE, place=place)


def weights_behind(output: Tensor) -> set[Tensor]:
    found, seen, waiting = set(), set(), [output.grad_fn]
    while waiting:
        if (step := waiting.pop()) is not None and step not in seen:
            seen.add(step)
            found |= {step.variable} if hasattr(step, "variable") else set()
            waiting += [earlier for earlier, _ in step.next_functions]
    return found


@torch.enable_grad()
def can_be_trained(model: nn.Module, x: Tensor) -> Iterator[Text]:
    """A spare layer costs a warning; a fifth of the model with no gradient is a fault."""
    output = run(model, x)
    used, own = weights_behind(output), dict(model.named_parameters())
    if strays := used - set(own.values()):
        if strays - weights_behind(run(model, x)):
            raise Fault(faults.MADE_IN_FORWARD)
        raise Fault(faults.NOT_REGISTERED, count=f"{sum(w.numel() for w in strays):,}")
    idle = {name: w.numel() for name, w in own.items() if w.requires_grad and w not in used}
    name = re.sub(r"\.(weight|bias)$", "", next(iter(idle), "the output"))
    if not used or sum(idle.values()) > count_weights(model) / 5:
        raise Fault(faults.NO_GRADIENT, name=name)
    output.sum().backward()  # raises if something that it needs was overwritten
    if idle:
        yield (
            f"`{name}` gets no gradient, so it never learns.",
            f"`{name}` 得不到梯度，永远学不到东西。",
        )


def count_weights(model: nn.Module) -> int:
    return sum(weight.numel() for weight in model.parameters())


def repeats_itself(model: nn.Module, x: Tensor) -> None:
    if differ(model(x.clone()), model(x.clone())):
        raise Fault(faults.RANDOM_IN_EVAL)


def keeps_rows_apart(model: nn.Module, x: Tensor) -> None:
    pair = [x, x.flip(0)]
    other_row = [x, edited(x, 0)]
    tests = [
        (pair, lambda a, b: differ(a, b.flip(0))),
        (other_row, lambda a, b: differ(a[1:], b[1:])),
    ]
    for inputs, is_bad in tests:
        if is_bad(*(run(model, given) for given in inputs)):
            raise Fault(faults.BATCH_LEAK, place=first_module(model, inputs, is_bad))


def reads_all_of_the_past(model: nn.Module, x: Tensor) -> bool:
    last = run(model, x)[:, -1]
    others = (run(model, edited(x, (slice(None), t)))[:, -1] for t in range(x.shape[1]))
    return all((last - other).abs().max() > 1e-6 * last.abs().max() for other in others)


def is_causal(model: nn.Module, x: Tensor) -> None:
    """In train mode too, where BatchNorm mixes the positions."""
    for training in (False, True):
        before = run(model.train(training), x)
        for cut in range(1, x.shape[1]):
            other = edited(x, (slice(None), slice(cut, None)))

            def is_bad(a: Tensor, b: Tensor, cut: int = cut) -> bool:
                return differ(a[:, :cut], b[:, :cut])

            if is_bad(before, run(model, other)):
                last = run(model, edited(x, (slice(None), slice(0, -1))))[:, -1]
                if not differ(before[:, -1], last):
                    raise Fault(MASK_FLIPPED)
                mistake = faults.BATCH_LEAK if training else faults.FUTURE_LEAK
                fault = mistake if has_batch_norm(model) else faults.FUTURE_LEAK
                raise Fault(fault, place=first_module(model, [x, other], is_bad))
    if not reads_all_of_the_past(model.eval(), x):
        raise Fault(faults.NO_CONTEXT)


def has_batch_norm(model: nn.Module) -> bool:
    return any(isinstance(module, nn.BatchNorm1d) for module in model.modules())


def behaves(model: nn.Module, x: Tensor, n_outputs: int) -> list[Text]:
    """What every stage must do. Returns the warnings."""
    runs_at_any_length(model, x, n_outputs)
    warnings = list(can_be_trained(model, x))
    repeats_itself(model, x)
    keeps_rows_apart(model, x)
    return warnings


def graph(model: nn.Module, x: Tensor) -> list[Node]:
    return list(record(model, x, {module: name for name, module in model.named_modules()}).values())


def fewest_products(nodes: list[Node]) -> int:
    """On any path from the input to the output. A residual connection goes round them."""
    fewest: dict[Node, int] = {}
    for node in nodes:
        fewest[node] = node.is_product + min((fewest[p] for p in node.parents), default=0)
    return fewest[nodes[-1]]


def bends(nodes: list[Node], width: int) -> None:
    for node in nodes:
        if node.is_product and node.value.shape[-1] == width and len(node.parents) == 1:
            (wide,) = node.parents
            is_linear = wide.is_product and len(wide.parents) == len(wide.children) == 1
            if is_linear and wide.value.shape[-1] > width and wide.place != node.place:
                raise Fault(faults.NO_BEND, name=node.place or "forward")
