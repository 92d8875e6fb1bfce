"""RoPE from either generation of config keys."""

import math

import torch
from torch import Tensor

from lecture_lib.nn.positions import RotaryPositions, angles
from lecture_lib.pretrained.config import Config

# "dynamic" changes the angles only past the context length, where the model stops anyway.
KINDS = ("default", "dynamic", "linear", "llama3")


def rope_settings(config: Config, base_key: str, fraction_key: str, fraction: float) -> Config:
    """`rope_parameters`, completed from the family's older top-level keys."""
    key = "rope_scaling" if config.get("rope_scaling") else "rope_parameters"
    given = config.get(key, {})
    if not isinstance(given, dict) or any(isinstance(value, dict) for value in given.values()):
        config.refuse(key, "it must be one flat set of settings")
    kind = given.get("rope_type", given.get("type", "default"))
    if kind not in KINDS:
        config.refuse(key, f"the known values of rope_type are {', '.join(KINDS)}")
    settings = {
        "rope_theta": config.number(base_key, 10_000.0),
        "partial_rotary_factor": config.number(fraction_key, fraction),
        "original_max_position_embeddings": config.get("max_position_embeddings", 2048),
        **given,
        "rope_type": kind,
    }
    if length := config.get("original_max_position_embeddings"):
        settings["original_max_position_embeddings"] = length
    return Config(settings)


def make_rotary(rope: Config, head_width: int) -> RotaryPositions:
    width = int(head_width * rope.number("partial_rotary_factor"))
    if width % 2 or not 0 < width <= head_width:
        rope.refuse(
            "partial_rotary_factor",
            f"it (once rotary_pct) would rotate {width} of a head's {head_width} features",
        )
    base = positive(rope, "rope_theta")
    slowdown: Tensor | float = 1.0
    if rope.get("rope_type") == "linear":
        slowdown = positive(rope, "factor")
    elif rope.get("rope_type") == "llama3":
        slowdown = slowdown_by_speed(rope, angles(torch.tensor(1, device="cpu"), width, base))
    return RotaryPositions(width, base, slowdown)


def slowdown_by_speed(rope: Config, speed: Tensor) -> Tensor:
    """High frequencies stay, low ones are divided by the factor, and those between blend."""
    low, high = rope.number("low_freq_factor"), rope.number("high_freq_factor")
    if high < low:
        rope.refuse("high_freq_factor", "it is below low_freq_factor")
    turns = rope.count("original_max_position_embeddings") * speed / (2 * math.pi)
    kept = ((turns - low) / (high - low)).clamp(0, 1)
    return 1 / (kept + (1 - kept) / positive(rope, "factor"))


def positive(rope: Config, key: str) -> float:
    return rope.number(key) or rope.refuse(key, "it must be above 0")
