"""Filling a model from safetensors files. Every tensor on either side must be accounted for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor, nn

from lecture_lib.pretrained.families.family import Family, Model
from lecture_lib.pretrained.fast.install import speed_up
from lecture_lib.pretrained.files import list_names

FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
NUMBER = re.compile(r"(?:(?<=blocks\.)|(?<=experts\.))\d+(?=\.)")  # in our names
BLOCK_NUMBER = re.compile(r"(?<=\.)\d+(?=\.)")  # the first number in a stored name


class Stored(NamedTuple):
    file: Path
    name: str


def list_tensors(files: Sequence[Path], family: Family) -> dict[str, Stored]:
    """Where each tensor is, by its name in the form that the family's table uses."""
    listing: dict[str, Stored] = {}
    for file in files:
        for name in list_names(file):
            plain = name.removeprefix(family.prefix)
            plain = plain.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
            if plain in listing:
                raise ValueError(
                    f"One tensor is stored twice: as {listing[plain].name} in "
                    f"{listing[plain].file.name} and as {name} in {file.name}."
                )
            listing[plain] = Stored(file, name)
    return listing


def stored_names(name: str, family: Family) -> list[str]:
    """The names under which one of our parameters may be stored."""
    numbers, pattern = NUMBER.findall(name), NUMBER.sub("#", name)
    module, kind = pattern.rsplit(".", 1)
    entry, suffix = (pattern, "") if pattern in family.names else (module, f".{kind}")
    theirs = family.names[entry]
    options = [theirs] if isinstance(theirs, str) else theirs
    return [option.replace("#", "{}").format(*numbers) + suffix for option in options]


def match(model: Model, family: Family, listing: dict[str, Stored]) -> list[dict[str, Stored]]:
    """For each parameter, its names (several if it is tied) and the tensor that each one gets."""
    tied: dict[nn.Parameter, list[str]] = defaultdict(list)
    for name, parameter in model.named_parameters(remove_duplicate=False):
        tied[parameter].append(name)
    has_prefix = any(stored.name.startswith(family.prefix) for stored in listing.values())
    prefix = family.prefix if has_prefix else ""
    plan, missing = [], []
    used: set[str] = set()
    for names in tied.values():
        found = {n: [s for s in stored_names(n, family) if s in listing] for n in names}
        fallback = next((options[-1:] for options in found.values() if options), [])
        if fallback:
            plan.append({name: listing[(found[name] or fallback)[0]] for name in names})
            used.update(*found.values())
        else:
            start = "" if names[0].startswith("head.") else prefix
            missing.append(" or ".join(start + s for s in stored_names(names[0], family)))
    unexpected = [
        stored.name
        for plain, stored in listing.items()
        if plain not in used and BLOCK_NUMBER.sub("#", plain, count=1) not in family.ignored
    ]
    if missing or unexpected:
        raise ValueError(
            f"The tensors do not make the {family.title} language model that the config describes."
            f"{some('Missing', missing)}{some('Unexpected', unexpected)}"
        )
    return plan


def some(title: str, names: list[str], most: int = 12) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f" {title}: {', '.join(names[:most])}{more}." if names else ""


def read(model: Model, family: Family, name: str, stored: Stored, by_column: bool) -> Tensor:
    """A float32 copy. The file is mapped anew each time, so its pages do not pile up in memory."""
    with safe_open(stored.file, framework="pt") as tensors:
        raw = tensors.get_tensor(stored.name)
    if raw.dtype not in FLOATS:
        raise ValueError(f"{stored.name} is {raw.dtype}: quantised weights are not supported.")
    shape = model.get_parameter(name).shape
    try:
        value = family.unpack(name, raw, model)
    except (RuntimeError, IndexError):  # it does not split into its parts
        value = None
    if value is None or value.shape != shape:
        raise ValueError(
            f"{stored.name} has shape {tuple(raw.shape)}, which does not fit the config: "
            f"it must give {name} of shape {tuple(shape)}."
        )
    value = value.T if by_column else value
    copy = value.to(torch.float32, copy=True, memory_format=torch.contiguous_format)
    return copy.T if by_column else copy


def fill(model: Model, family: Family, files: Sequence[Path]) -> None:
    """Give real weights to a model that was built on the meta device."""
    plan = match(model, family, list_tensors(files, family))
    modules = dict(model.named_modules())
    by_column = speed_up(model)
    # The largest first, while there is room for both it and its copy.
    for sources in sorted(plan, key=lambda names: -model.get_parameter(min(names)).numel()):
        loaded: dict[Stored, nn.Parameter] = {}
        for name, stored in sources.items():
            if stored not in loaded:
                value = read(model, family, name, stored, not by_column.isdisjoint(sources))
                equal = [other for other in loaded.values() if torch.equal(other, value)]
                loaded[stored] = equal[0] if equal else nn.Parameter(value)  # unequal: untied
            owner, kind = name.rsplit(".", 1)
            setattr(modules[owner], kind, loaded[stored])
