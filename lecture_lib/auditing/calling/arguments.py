"""What a model's signature says about the arguments that it takes."""

import inspect
from typing import Any

from torch import nn

from lecture_lib.torch_internals import original_module


def from_transformers(model: Any) -> bool:
    kinds = type(original_module(model)).__mro__
    return any(kind.__module__.startswith("transformers.") for kind in kinds)


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a built-in or scripted function may not tell
        return []


def keywords(model: Any) -> set[str]:
    """The names of the arguments after the first; with **kwargs, those of the base class too."""
    model = original_module(model)
    functions = [model]
    if isinstance(model, nn.Module):
        inherited = (vars(kind).get("forward") for kind in type(model).__mro__)
        functions = [model.forward, *filter(inspect.isfunction, inherited)]
    names: set[str] = set()
    for function in functions:
        parameters = parameters_of(function)
        names.update(parameter.name for parameter in parameters[1:])
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return names


def required_names(model: Any) -> list[str]:
    """The first argument, and every other one that has no default."""
    model = original_module(model)
    parameters = parameters_of(model.forward if isinstance(model, nn.Module) else model)
    return [
        parameter.name
        for place, parameter in enumerate(parameters)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and (place == 0 or parameter.default is parameter.empty)
    ]
