"""Which files make a checkpoint. Only JSON, vocabularies and safetensors are ever opened."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from safetensors import SafetensorError, safe_open

from lecture_lib.pretrained.hub import Name, locate

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
TOKENIZERS = [["tokenizer.json"], ["vocab.json", "merges.txt"], ["vocab.txt"]]
TOKENIZER_EXTRAS = ["tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]


def read_json(path: Path, optional: bool = False) -> dict[str, Any]:
    if not path.is_file():
        if optional:
            return {}
        raise FileNotFoundError(f"{path.parent} has no {path.name}.")
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is cut off or is not JSON: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object, not a {type(content).__name__}.")
    return content


def config_folder(name: Name) -> Path:
    return locate(name, [[]])


def weight_files(name: Name) -> tuple[Path, list[Path]]:
    """The checkpoint's folder, and its one file of weights or all its shards."""
    folder = locate(name, [[WEIGHTS], [INDEX]], ["generation_config.json"])
    if (folder / WEIGHTS).is_file():
        return folder, [folder / WEIGHTS]
    if not (folder / INDEX).is_file():
        raise FileNotFoundError(
            f"{name} has neither {WEIGHTS} nor {INDEX}. Weights in a pickle, such as "
            "pytorch_model.bin, are never loaded, since a pickle can run code: convert them to "
            "safetensors."
        )
    shards = shard_names(folder / INDEX)
    folder = locate(name, [[INDEX, *shards]], ["generation_config.json"])
    for shard in shards:
        if not (folder / shard).is_file():
            raise FileNotFoundError(f"{name} lacks {shard}, which its {INDEX} lists.")
    return folder, [folder / shard for shard in shards]


def shard_names(index: Path) -> list[str]:
    places = read_json(index).get("weight_map")
    if not isinstance(places, dict) or not places:
        raise ValueError(f"{index} has no weight_map.")
    shards = sorted({str(shard) for shard in places.values()})
    for shard in shards:
        if PureWindowsPath(shard).name != shard or not shard.endswith(".safetensors"):
            raise ValueError(f"{index} lists {shard!r}, which is not a safetensors file beside it.")
    return shards


def list_names(file: Path) -> list[str]:
    """The names of a file's tensors. Opening it also checks its length against its header."""
    try:
        with safe_open(file, framework="numpy") as tensors:
            return list(tensors.keys())
    except SafetensorError as error:
        raise ValueError(
            f"{file} is cut off or is not a safetensors file ({error}). Copy it again, or delete "
            "the checkpoint's folder from the cache and download it again."
        ) from None


def tokenizer_files(name: Name) -> tuple[Path, list[Path]]:
    """The checkpoint's folder, and the files of its tokenizer in the best form that it has."""
    folder = locate(name, TOKENIZERS, TOKENIZER_EXTRAS)
    for files in TOKENIZERS:
        if all((folder / file).is_file() for file in files):
            return folder, [folder / file for file in files]
    raise FileNotFoundError(
        f"{name} has no tokenizer.json, no vocab.json with merges.txt and no vocab.txt. A "
        "SentencePiece file (spiece.model, tokenizer.model) must be converted to tokenizer.json."
    )
