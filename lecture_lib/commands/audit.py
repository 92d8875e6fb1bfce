"""`lecture audit`: probe a model from a Python file or a checkpoint for leaks."""

import argparse
import importlib.util
import sys
import traceback
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.auditing.audit import audit
from lecture_lib.language import LANGUAGES, set_language
from lecture_lib.nn.model import Encoder, Stack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        metavar="FILE.py:FACTORY | CHECKPOINT",
        help="a function that returns (model, example), (model, example, options) or a model "
        "with a token embedding; or a checkpoint's hub name or folder",
    )
    parser.add_argument(
        "--tokens", type=int, default=16, help="length of the example, if none is given (16)"
    )
    parser.add_argument("--bidirectional", action="store_true", help="the model is an encoder")
    parser.add_argument("--max-cuts", type=int, help="cuts to try in a long example")
    parser.add_argument("--language", choices=LANGUAGES, default="en", help="of the report")


def run(args: argparse.Namespace) -> int:
    """0: ok. 1: a finding. 2: the model could not be probed."""
    set_language(args.language)
    if args.tokens < 2:
        raise ValueError(f"--tokens must be 2 or more, not {args.tokens}.")
    file, _, factory = args.target.rpartition(":")  # the last colon: Windows has one in C:
    if args.target.endswith(".py"):
        raise ValueError(f"Name the function that builds the model: {args.target}:FACTORY.")
    if file.endswith(".py"):
        model, example, options = unpack(call_factory(Path(file), factory), factory)
    else:
        from lecture_lib.pretrained.loading import load_pretrained

        model, example = load_pretrained(args.target), None
        options = {"bidirectional": isinstance(model, Encoder)}
    if args.bidirectional:
        options["bidirectional"] = True
    if args.max_cuts is not None:
        options["max_cuts"] = args.max_cuts
    try:
        report = audit(model, random_ids(model, args.tokens) if example is None else example,
                       **options)  # fmt: skip
    except TypeError as error:
        raise ValueError(str(error)) from error
    print(report)
    return 0 if report.ok else 1 if report.findings else 2


def call_factory(path: Path, name: str) -> Any:
    """Import the file as Python would a script, but not as __main__, and call its function."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    spec = importlib.util.spec_from_file_location("audited_file", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    torch.manual_seed(0)
    try:
        spec.loader.exec_module(module)
        factory = getattr(module, name, None)
        if callable(factory):
            return factory if isinstance(factory, nn.Module) else factory()
    except (Exception, SystemExit) as error:  # an exit with status 0 must not look like a pass
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == spec.origin]
        place = f"{path}, line {lines[-1]}" if lines else f"{path}:{name}"
        raise ValueError(f"{place} raised {type(error).__name__}: {error}") from error
    raise ValueError(f"{path} has no function {name!r}.")


def unpack(built: Any, name: str) -> tuple[Any, Any, dict[str, Any]]:
    match built:
        case (model, example):
            return model, example, {}
        case (model, example, dict(options)):
            return model, example, dict(options)
        case model if callable(model):
            return model, None, {}
    raise ValueError(f"{name}() must return (model, example), not {type(built).__name__}.")


def random_ids(model: Any, n_tokens: int) -> Tensor:
    """Two rows, with ids that fit the model's first embedding."""
    parts = list(model.modules()) if isinstance(model, nn.Module) else []
    table = next((part for part in parts if isinstance(part, nn.Embedding)), None)
    if table is None:
        raise ValueError("The model has no token embedding, so return (model, example).")
    limits = [part.context_length or n_tokens for part in parts if isinstance(part, Stack)]
    shape = (2, min([n_tokens, *limits]))
    ids = torch.randint(table.num_embeddings, shape, generator=torch.Generator().manual_seed(0))
    return ids.to(table.weight.device)
