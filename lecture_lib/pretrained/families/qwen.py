"""Qwen2 and Qwen3: LLaMA, but for how the queries, keys and values are made."""

from dataclasses import replace

from torch import Tensor, nn

from lecture_lib.nn.block import RMSNorm
from lecture_lib.nn.model import DecoderOnly
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families import llama

DEFAULTS = {
    "vocab_size": 151936,
    "intermediate_size": 22016,
    "num_key_value_heads": 32,
    "max_position_embeddings": 32768,
    "sliding_window": 4096,
    "eos_token_id": None,
}
LAYER_TYPES = ("full_attention", "sliding_attention")


class NormedHeads(nn.Module):
    """A projection, and then an RMSNorm on each head's share of it."""

    def __init__(self, linear: nn.Module, head_width: int, eps: float) -> None:
        super().__init__()
        self.linear = linear
        self.norm = RMSNorm(head_width, eps)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.linear(x).unflatten(-1, (-1, len(self.norm.weight)))  # (..., n_heads, d_k)
        return self.norm(heads).flatten(-2)


def sliding_layers(config: Config) -> list[bool]:
    """Every Qwen config names a sliding window, but few switch it on for any layer."""
    n_layers, kinds = config.count("num_hidden_layers", 32), config.get("layer_types")
    if not config.flag("use_sliding_window", False):
        return [False] * n_layers
    if kinds is None:
        return [layer >= config.number("max_window_layers", 28) for layer in range(n_layers)]
    is_list = isinstance(kinds, list) and len(kinds) == n_layers
    if not is_list or any(kind not in LAYER_TYPES for kind in kinds):
        config.refuse("layer_types", f"it must give {' or '.join(LAYER_TYPES)} for each layer")
    return [kind == "sliding_attention" for kind in kinds]


def as_llama(config: Config, **settings: object) -> DecoderOnly:
    config = Config(DEFAULTS | config.values | {"mlp_bias": False, **settings})
    slides = sliding_layers(config)
    return llama.build_with_windows(
        config, lambda layer: llama.sliding_window(config) if slides[layer] else None
    )


def build_qwen2(config: Config) -> DecoderOnly:
    """Queries, keys and values have a bias, and the output has none."""
    model = as_llama(config, attention_bias=True)
    for block in model.stack.blocks:
        block.get_submodule("attention.output").register_parameter("bias", None)
    return model


def build_qwen3(config: Config) -> DecoderOnly:
    """Each head's query and key are normalised before RoPE rotates them."""
    head_width, eps = config.count("head_dim", 128), config.number("rms_norm_eps", 1e-6)
    model = as_llama(config, head_dim=head_width)
    for block in model.stack.blocks:
        attention = block.get_submodule("attention")
        for name in ("query", "key"):
            setattr(attention, name, NormedHeads(attention.get_submodule(name), head_width, eps))
    return model


QWEN2 = replace(llama.FAMILY, title="Qwen2", build=build_qwen2)
QWEN3 = replace(
    llama.FAMILY,
    title="Qwen3",
    build=build_qwen3,
    names=llama.NAMES
    | {
        "stack.blocks.#.attention.query.linear": "layers.#.self_attn.q_proj",
        "stack.blocks.#.attention.query.norm": "layers.#.self_attn.q_norm",
        "stack.blocks.#.attention.key.linear": "layers.#.self_attn.k_proj",
        "stack.blocks.#.attention.key.norm": "layers.#.self_attn.k_norm",
    },
)
