"""`save_pretrained`: write a model in the form of the checkpoint that it was loaded from."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from lecture_lib.nn.block import Block
from lecture_lib.pretrained.families.family import Family, Model
from lecture_lib.pretrained.files import (
    TOKENIZER_EXTRAS,
    TOKENIZERS,
    WEIGHTS,
    read_json,
    weight_files,
)
from lecture_lib.pretrained.hub import Name
from lecture_lib.pretrained.loading import outline
from lecture_lib.pretrained.weights import list_tensors, stored_names

COPIED = [*(f for files in TOKENIZERS for f in files), *TOKENIZER_EXTRAS, "generation_config.json"]


def save_pretrained(model: Model, folder: Name, *, like: Name) -> Path:
    """Write a new folder that both transformers and `load_pretrained` can load, in float32.

    `like` is the checkpoint that the model was loaded from. It gives the config and the tokenizer.
    """
    target = Path(folder).expanduser()
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise FileExistsError(f"{target} exists already, and is not overwritten. Give a new name.")
    original, files = weight_files(like)
    family, blank = outline(original)
    require_same_design(model, blank, like)
    tensors = stored_tensors(model, family, files)
    config = read_json(original / "config.json")
    config |= {key: "float32" for key in ("dtype", "torch_dtype") if key in config}
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as place:  # nothing is left half written
        (draft := Path(place, "checkpoint")).mkdir()
        save_file(tensors, draft / WEIGHTS, metadata={"format": "pt"})
        (draft / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
        for name in COPIED:
            if (original / name).is_file():
                shutil.copyfile(original / name, draft / name)
        if target.exists():
            target.rmdir()
        draft.rename(target)
    return target


def design(model: nn.Module) -> Iterator[tuple[str, str]]:
    """What the config decides: the shape of each weight, and the structure of each block."""
    for name, weight in model.named_parameters(remove_duplicate=False):
        yield name, f"a weight of shape {tuple(weight.shape)}"
    for name, block in model.named_modules():
        if isinstance(block, Block):
            yield name, f"a {getattr(block.wiring, '__name__', 'custom')} block"


def require_same_design(model: nn.Module, blank: nn.Module, like: Name) -> None:
    ours, theirs = dict(design(model)), dict(design(blank))
    if any(name.endswith(".base.weight") for name in ours):
        raise ValueError("The model still has its LoRA adapters. Call merge_lora(model) first.")
    for name in theirs | ours:
        if ours.get(name) != theirs.get(name):
            raise ValueError(
                f"The config of {like} does not describe this model. At {name}, the model has "
                f"{ours.get(name, 'nothing')}, and the config {theirs.get(name, 'nothing')}."
            )


def stored_tensors(model: Model, family: Family, files: list[Path]) -> dict[str, Tensor]:
    """The model's weights, under the names and in the layouts that these files use."""
    listing, tensors = list_tensors(files, family), {}
    unwritten = {weight: name for name, weight in model.named_parameters()}
    for name, weight in model.named_parameters(remove_duplicate=False):
        for stored in (listing[n] for n in stored_names(name, family) if n in listing):
            unwritten.pop(weight, None)
            with safe_open(stored.file, framework="pt") as opened:
                shape = opened.get_slice(stored.name).get_shape()
            # Unpack the number of each stored entry, to learn where each of ours belongs.
            numbers = torch.arange(math.prod(shape), dtype=torch.int32).view(shape)
            places, value = family.unpack(name, numbers, model), weight.detach().float().cpu()
            if places is numbers:
                tensors[stored.name] = value.clone(memory_format=torch.contiguous_format)
            else:
                tensors.setdefault(stored.name, torch.zeros(shape)).view(-1)[places] = value
    if name := next(iter(unwritten.values()), ""):
        raise ValueError(f"The checkpoint ties {name} to another weight, and this model does not.")
    return tensors
