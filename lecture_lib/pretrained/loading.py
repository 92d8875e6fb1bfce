"""`load_pretrained`: build the model that a config describes, then fill it."""

from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families import (
    bert,
    gpt1,
    gpt2,
    gpt_neox,
    llama,
    mistral,
    qwen,
    qwen3_moe,
    t5,
)
from lecture_lib.pretrained.families.family import Family, Model
from lecture_lib.pretrained.files import config_folder, read_json, weight_files
from lecture_lib.pretrained.hub import Name
from lecture_lib.pretrained.weights import fill

FAMILIES = {
    "gpt2": gpt2.FAMILY,
    "llama": llama.FAMILY,
    "gpt_neox": gpt_neox.FAMILY,
    "bert": bert.FAMILY,
    "t5": t5.FAMILY,
    "openai-gpt": gpt1.FAMILY,
    "qwen2": qwen.QWEN2,
    "qwen3": qwen.QWEN3,
    "qwen3_moe": qwen3_moe.FAMILY,
    "mistral": mistral.MISTRAL,
    "mixtral": mistral.MIXTRAL,
}
TOKEN_KEYS = ("eos_token_id", "pad_token_id", "decoder_start_token_id")


def load_pretrained(name_or_folder: Name) -> Model:
    """A checkpoint of one of the `FAMILIES`, in float32 and in eval mode."""
    outline(config_folder(name_or_folder))  # refuse a config before fetching its weights
    folder, files = weight_files(name_or_folder)
    family, model = outline(folder)
    fill(model, family, files)
    return model.eval()


def outline(folder: Path) -> tuple[Family, Model]:
    """The folder's family, and its model with shapes but no weights."""
    values = read_json(folder / "config.json")
    generation = read_json(folder / "generation_config.json", optional=True)
    values |= {key: generation[key] for key in TOKEN_KEYS if generation.get(key) is not None}
    config = Config(values)
    family = FAMILIES.get(str(config.get("model_type")))
    if family is None:
        config.refuse("model_type", f"the known families are {', '.join(FAMILIES)}")
    config.require("quantization_config", None, "quantised weights cannot be loaded exactly")
    if config.get("pruned_heads"):
        config.refuse("pruned_heads", "every layer must have all its heads")
    if "AutoModel" in str(config.get("auto_map")):
        config.refuse("auto_map", "the model is defined by remote code, which is never run")
    causal = family is not bert.FAMILY
    config.require("is_causal", causal, "it changes which tokens the family may see")
    with torch.device("meta"), NoRandomWeights():
        return family, family.build(config)


class NoRandomWeights(TorchFunctionMode):
    """Skips `nn.init`: on the meta device it would import PyTorch's compiler, which is slow."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))
