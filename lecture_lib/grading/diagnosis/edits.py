"""Small changes that could be made to one tensor operation. Each undoes a common mistake."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes
from lecture_lib.grading.diagnosis.steps import Edit, Step
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.parts import Part


class Candidate(NamedTuple):
    mistake: Mistake
    key: object  # equal for the same change in another place, since mistakes are often repeated
    edit: Callable[..., Any]  # an Edit
    what: str = ""  # fills the blank in the mistake's advice; by default, the operation


AXES = (-1, -2, 0, 1, 2, -3)
REDUCTIONS = {"sum", "mean", "var", "std", "amax", "amin", "max", "min", "any", "all", "norm"}
ALONG_AN_AXIS = {
    "softmax", "log_softmax", "cumsum", "cumprod", "cat", "stack", "unsqueeze", "squeeze",
    "repeat_interleave", "chunk", "split", "gather", "index_select", "roll", "flatten", "unbind",
    "unflatten", "argmax", "normalize",
}  # fmt: skip
OPERATORS: list[dict[str, Any]] = [
    {"add": torch.add, "sub": torch.sub, "mul": torch.mul, "div": torch.div},
    {"mul": torch.mul, "matmul": torch.matmul},
    {"mul": torch.mul, "pow": torch.pow},
    {"div": torch.div, "floor_divide": torch.floor_divide, "remainder": torch.remainder},
    {"logical_and": torch.logical_and, "logical_or": torch.logical_or, "add": torch.add},
]
FUNCTIONS: list[dict[str, Any]] = [
    {"sum": torch.sum, "mean": torch.mean, "amax": torch.amax, "cumsum": torch.cumsum},
    {"var": torch.var, "std": torch.std},
    {"sqrt": torch.sqrt, "rsqrt": torch.rsqrt, "square": torch.square, "abs": torch.abs},
    {"sin": torch.sin, "cos": torch.cos},
    {"silu": F.silu, "gelu": F.gelu, "relu": F.relu, "sigmoid": torch.sigmoid, "tanh": torch.tanh},
    {"softmax": torch.softmax, "log_softmax": torch.log_softmax},
    {"log": torch.log, "log2": torch.log2, "log10": torch.log10},
    {"cross_entropy": F.cross_entropy, "nll_loss": F.nll_loss},
    {"any": torch.any, "all": torch.all},
    {"cat": torch.cat, "stack": torch.stack},
    {"ones": torch.ones, "zeros": torch.zeros, "empty": torch.empty},
]
OPPOSITES = {"tril": "triu", "lt": "gt", "le": "ge", "eq": "ne"}
NEARLY = {"lt": "le", "gt": "ge"}
FORGOTTEN: dict[str, Callable[[Tensor], Tensor]] = {
    "sqrt": torch.sqrt, "abs": torch.abs, "square": torch.square, "exp": torch.exp,
    "log": torch.log, "softmax": partial(torch.softmax, dim=-1), "silu": F.silu, "mean": torch.mean,
    "x - x.mean": lambda x: x - x.mean(-1, keepdim=True), "tril": torch.tril,
}  # fmt: skip
SYMBOLS = {
    "add": "+", "sub": "-", "rsub": "-", "mul": "*", "div": "/", "rdiv": "/", "matmul": "@",
    "pow": "**", "floor_divide": "//", "remainder": "%", "logical_and": "&", "logical_or": "|",
    "logical_not": "~", "neg": "-", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==",
    "ne": "!=", "getitem": "[...]", "setitem": "[...]",
}  # fmt: skip


def symbol(step: Step) -> str:
    return SYMBOLS.get(step.name, step.written.strip("_"))


def operands(step: Step, kind: Any) -> list[int | str]:
    return [p for p, v in step.operands.items() if isinstance(v, kind) and type(v) is not bool]


def changed(place: int | str, change: Callable[..., Any]) -> Edit:
    return lambda step: step.run({place: change(step.operands.get(place, 0))})


def setting(changes: dict[Any, Any]) -> Edit:
    return lambda step: step.run(changes)


def instead(function: Callable[..., Any]) -> Edit:
    return lambda step: function(*step.arguments, **step.options)


def afterwards(change: Callable[[Any], Any]) -> Edit:
    return lambda step: change(step.run())


def on_any_tensor(
    step: Step, mistake: Mistake, change: Callable[[Tensor], Any], key: object, what: str = ""
) -> Iterator[Candidate]:
    """The change made to the step's result, or to one tensor that goes into it."""
    yield Candidate(mistake, (key, step.name), afterwards(change), what)
    for place in operands(step, Tensor):
        yield Candidate(mistake, (key, step.name, place), changed(place, change), what)


def reduced(step: Step, axis: int | None, keep: bool) -> Tensor:
    """The reduction over another axis, or over the student's own if that is None."""
    if axis is None:
        axis = step.options.get("dim", step.options.get("axis", (*step.arguments, None)[1]))
    options = {k: v for k, v in step.options.items() if k in ("correction", "unbiased", "p")}
    if step.name in ("max", "min") and len(step.operands) == 1:
        return getattr(torch, f"a{step.name}")(step.arguments[0], axis, keep)
    return step.call(step.arguments[0], dim=axis, keepdim=keep, **options)


def axes(step: Step) -> Iterator[Candidate]:
    if step.name in REDUCTIONS:
        keeps = any(value is True for value in step.operands.values())
        if not keeps:
            yield Candidate(
                operation_mistakes.KEEPDIM, "keep", partial(reduced, axis=None, keep=True)
            )
        for axis in AXES:
            for keep in {keeps, True}:
                yield Candidate(
                    operation_mistakes.AXIS, (axis, keep), partial(reduced, axis=axis, keep=keep)
                )
    elif step.name in ALONG_AN_AXIS:
        named: list[int | str] = [name for name in ("dim", "axis", "dims") if name in step.options]
        for place in named or [*operands(step, int)[-1:], "dim"]:
            for axis in AXES:
                yield Candidate(operation_mistakes.AXIS, (axis, step.name), setting({place: axis}))
    elif step.name in ("T", "t"):
        yield Candidate(operation_mistakes.T_ON_BATCH, "mT", instead(lambda x: x.mT))
    elif step.name == "transpose":
        for pair in [(-2, -1), *combinations(range(4), 2)]:
            yield Candidate(
                operation_mistakes.AXIS, pair, lambda step, p=pair: step.arguments[0].transpose(*p)
            )
    elif step.name == "permute" and step.arguments[0].dim() <= 4:
        for order in permutations(range(step.arguments[0].dim())):
            yield Candidate(
                operation_mistakes.AXIS, order, lambda step, o=order: step.arguments[0].permute(o)
            )


def swapped(values: Any, i: int, j: int) -> tuple[Any, ...]:
    values = list(values)
    values[i], values[j] = values[j], values[i]
    return tuple(values)


def entries(step: Step) -> Iterator[tuple[int, int, Any]]:
    """(place, number, entry) for the indices or sizes that the step is given in a sequence."""
    for place, value in enumerate(step.arguments):
        if isinstance(value, tuple | list) or (step.name.endswith("etitem") and place == 1):
            yield from ((place, n, entry) for n, entry in enumerate(as_tuple(value)[:6]))


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def entry_changed(place: int, number: int, change: Callable[[Any], Any]) -> Edit:
    def of_sequence(value: Any) -> tuple[Any, ...]:
        return tuple(change(v) if n == number else v for n, v in enumerate(as_tuple(value)))

    return changed(place, of_sequence)


def directions(step: Step) -> Iterator[Candidate]:
    for a, b in [*OPPOSITES.items(), *((b, a) for a, b in OPPOSITES.items())]:
        if step.name == a:
            yield Candidate(operation_mistakes.REVERSED, b, instead(getattr(torch, b)))
    for at, n, entry in entries(step):
        if isinstance(entry, slice) and entry != slice(None):
            yield Candidate(operation_mistakes.WRONG_END, n, entry_changed(at, n, other_end))
            mirrored = entry_changed(at, n, lambda s: slice(s.stop, s.start, s.step))
            yield Candidate(operation_mistakes.WRONG_END, -n, mirrored)
    for place in operands(step, Tensor):
        if step.operands[place].dtype == torch.bool:
            yield Candidate(operation_mistakes.INVERTED, place, changed(place, torch.logical_not))


def other_end(index: slice) -> slice:
    """`:n` for `-n:`, and so on."""
    return slice(index.stop and -index.stop, index.start and -index.start, index.step)


def moved(index: slice, start: int, stop: int) -> slice:
    new_stop = (index.stop or 0) + stop
    return slice((index.start or 0) + start, new_stop or None, index.step)


def off_by_one(step: Step) -> Iterator[Candidate]:
    mistake, places = operation_mistakes.OFF_BY_ONE, operands(step, int)
    for a, b in [*NEARLY.items(), *((b, a) for a, b in NEARLY.items())]:
        if step.name == a:
            yield Candidate(mistake, b, instead(getattr(torch, b)))
    if step.name in ("tril", "triu"):
        places = places or ["diagonal"]
    elif step.name in REDUCTIONS | ALONG_AN_AXIS | {"transpose", "permute", "pow", "eq", "ne"}:
        places = []
    for by in (1, -1):
        if step.name in ("arange", "cumsum", "argmax", "sum"):
            yield Candidate(mistake, (step.name, by), afterwards(partial(torch.add, other=by)))
        for place in places:
            yield Candidate(mistake, (step.name, by), changed(place, lambda n, by=by: n + by))
        for place, n, entry in entries(step):
            if isinstance(entry, slice):
                for ends in [(by, 0), (0, by), (by, by)]:
                    change = partial(moved, start=ends[0], stop=ends[1])
                    yield Candidate(mistake, ends, entry_changed(place, n, change))
            elif isinstance(entry, int | Tensor) and step.name != "cat":
                change = partial(lambda index, by: index + by, by=by)
                yield Candidate(mistake, (n, by), entry_changed(place, n, change))


def others_of_its_kind(step: Step) -> Iterator[Candidate]:
    for mistake, families in [
        (operation_mistakes.OPERATOR, OPERATORS),
        (operation_mistakes.FUNCTION, FUNCTIONS),
    ]:
        for family in (family for family in families if step.name in family):
            for name in family.keys() - {step.name}:
                yield Candidate(mistake, (step.name, name), instead(family[name]))
    if step.name in ("var", "std"):
        yield Candidate(operation_mistakes.OPTION, "n", setting({"correction": 0}), "correction")
    for name, default in [("reduction", "mean"), ("ignore_index", -100), ("dropout_p", 0.0)]:
        if name in step.options:
            yield Candidate(operation_mistakes.OPTION, name, setting({name: default}), name)
    for name, value in step.options.items():
        if type(value) is bool:
            yield Candidate(operation_mistakes.OPTION, name, setting({name: not value}), name)


def orders(step: Step) -> Iterator[Candidate]:
    for i, j in combinations(range(min(len(step.arguments), 5)), 2):
        yield Candidate(
            operation_mistakes.ORDER,
            (step.name, i, j),
            lambda s, i=i, j=j: s.call(*swapped(s.arguments, i, j), **s.options),
        )
    for (place, i, _), (other, j, _) in combinations(entries(step), 2):
        if place == other:
            yield Candidate(
                operation_mistakes.ORDER, (i, j), changed(place, partial(swapped, i=i, j=j))
            )


def variables(step: Step) -> Iterator[Candidate]:
    named = {n: v for n, v in step.variables.items() if isinstance(v, Tensor | Part)}

    def name_of(value: Any) -> str:
        return next((name.strip() for name in named if named[name] is value), "")

    for name, value in {id(v): (n, v) for n, v in named.items()}.values():
        if isinstance(value, Part) and isinstance(step.function, Part):
            yield Candidate(
                operation_mistakes.VARIABLE,
                name,
                lambda step, name=name: step.variables[name](*step.arguments),
                name_of(step.function),
            )
        for place in operands(step, Tensor) if isinstance(value, Tensor) else []:
            if step.operands[place] is not value and (used := name_of(step.operands[place])):
                yield Candidate(
                    operation_mistakes.VARIABLE,
                    (used, name),
                    lambda step, p=place, name=name: step.run({p: step.variables[name]}),
                    used,
                )


def extra_steps(step: Step) -> Iterator[Candidate]:
    what = next((n.strip() for n, v in step.variables.items() if v is step.function), "")
    for place in operands(step, Tensor)[:2]:
        yield Candidate(
            operation_mistakes.EXTRA, step.name, lambda step, p=place: step.operands[p], what
        )


def layouts(step: Step) -> Iterator[Candidate]:
    for pair in [(-2, -1), (1, 2), (0, 1)]:
        change = partial(torch.transpose, dim0=pair[0], dim1=pair[1])
        yield from on_any_tensor(step, operation_mistakes.TRANSPOSE, change, pair)
    for axis in (-1, -2, 0, 1):
        yield from on_any_tensor(
            step, operation_mistakes.NEW_AXIS, partial(torch.unsqueeze, dim=axis), axis
        )
    for place in operands(step, Tensor):
        for cast in (Tensor.float, Tensor.bool, Tensor.long):
            yield Candidate(operation_mistakes.CAST, cast, changed(place, cast), cast.__name__)


def missing_steps(step: Step) -> Iterator[Candidate]:
    yield Candidate(operation_mistakes.SIGN, step.name, afterwards(torch.neg))
    for name, function in FORGOTTEN.items():
        yield from on_any_tensor(step, operation_mistakes.MISSING, function, name, name)
    for name, value in step.variables.items():
        if isinstance(value, Part):
            yield from on_any_tensor(step, operation_mistakes.MISSING, value, name, name.strip())
        elif isinstance(value, Tensor):
            yield Candidate(
                operation_mistakes.MISSING,
                name,
                lambda step, name=name: step.run() + step.variables[name],
                f"+ {name.strip()}",
            )


def numbers(step: Step) -> Iterator[Candidate]:
    """A number may stand for another: a fill, its own root, an argument, or a size."""
    ways: dict[object, Callable[[Step, Any], Any]] = {
        "-inf": lambda _, n: -math.inf,
        "root": lambda _, n: math.sqrt(n),
        "square": lambda _, n: n * n,
        "negative": lambda _, n: -n,
        **{n: partial(lambda _, old, n: n, n=n) for n in (0, 0.5, 1, 2, -1)},
    }
    for name, value in step.variables.items():
        if type(value) in (int, float):
            ways[name] = partial(lambda step, _, name: step.variables[name], name=name)
        elif isinstance(value, Tensor) and name.endswith(" "):
            for axis in range(-min(value.dim(), 3), 0):
                ways[name, axis] = partial(
                    lambda step, _, name, axis: step.variables[name].shape[axis],
                    name=name,
                    axis=axis,
                )
    places = operands(step, int | float)
    for place in places or (["diagonal"] if step.name in ("tril", "triu") else []):
        for key, way in ways.items():
            yield Candidate(
                operation_mistakes.NUMBER,
                (step.name, key),
                lambda step, p=place, way=way: step.run({p: way(step, step.operands.get(p, 0))}),
            )


# Where two changes both repair an answer, the earlier kind is the more probable cause.
KINDS = [
    axes, directions, off_by_one, extra_steps, others_of_its_kind, orders, variables, numbers,
    layouts, missing_steps,
]  # fmt: skip
