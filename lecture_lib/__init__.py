"""The library under the course. The names listed here are its public interface.

Each is imported on first use, so that a command or a lesson pays only for what it needs.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "auditing.audit": ["assert_causal", "audit"],
    "decoding": ["generate"],
    "experiments.text": ["load_text"],
    "grading.checking": ["check"],
    "language": ["set_language"],
    "nn.attention": ["attention"],
    "nn.block": ["Block"],
    "nn.builders": ["make_block", "make_decoder", "make_encoder", "make_encoder_decoder"],
    "nn.cache": ["KVCache"],
    "nn.feedforward": ["FeedForward", "GatedFeedForward"],
    "nn.losses": ["answer_only_loss", "next_token_loss", "token_losses"],
    "nn.masks": ["causal_mask", "merge_masks", "padding_mask", "prefix_mask"],
    "nn.models": ["DecoderOnly", "Encoder", "EncoderDecoder"],
    "nn.multihead": ["MultiHeadAttention"],
    "nn.norms": ["LayerNorm", "RMSNorm"],
    "nn.positions": [
        "LearnedPositions",
        "RelativePositionBias",
        "RotaryPositions",
        "SinusoidalPositions",
    ],
    "nn.residual": ["parallel", "post_norm", "pre_norm"],
    "nn.stack": ["Stack"],
    "pretrained.loading": ["load_pretrained"],
    "pretrained.tokenizer": ["load_tokenizer"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lecture_lib' has no attribute {name!r}")
    return getattr(import_module(f"lecture_lib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
