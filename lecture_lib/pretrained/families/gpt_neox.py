"""GPT-NeoX: LayerNorm, attention and feed-forward in parallel, RoPE on part of a head."""

from typing import Any

from torch import Tensor, nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, FeedForward, LayerNorm, parallel, pre_norm
from lecture_lib.nn.model import DecoderOnly, Stack
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families.family import Family, Model, with_head
from lecture_lib.pretrained.families.rotary import make_rotary, rope_settings

NAMES: dict[str, str | tuple[str, ...]] = {
    "stack.tokens": "embed_in",
    "stack.blocks.#.attention_norm": "layers.#.input_layernorm",
    "stack.blocks.#.attention.query": "layers.#.attention.query_key_value",
    "stack.blocks.#.attention.key": "layers.#.attention.query_key_value",
    "stack.blocks.#.attention.value": "layers.#.attention.query_key_value",
    "stack.blocks.#.attention.output": "layers.#.attention.dense",
    "stack.blocks.#.ffn_norm": "layers.#.post_attention_layernorm",
    "stack.blocks.#.ffn.up": "layers.#.mlp.dense_h_to_4h",
    "stack.blocks.#.ffn.down": "layers.#.mlp.dense_4h_to_h",
    "stack.final_norm": "final_layer_norm",
    "head": ("embed_out", "lm_head"),
}


def build(config: Config) -> DecoderOnly:
    width, n_heads = config.count("hidden_size", 6144), config.count("num_attention_heads", 64)
    vocab_size, hidden = config.count("vocab_size", 50432), config.count("intermediate_size", 24576)
    eps = config.number("layer_norm_eps", 1e-5)
    rope = rope_settings(config, "rotary_emb_base", "rotary_pct", 0.25)
    blocks = [
        Block(
            attention_norm=LayerNorm(width, eps),
            attention=MultiHeadAttention(
                width,
                n_heads,
                bias=config.flag("attention_bias", True),
                rotary=make_rotary(rope, width // n_heads),
            ),
            ffn_norm=LayerNorm(width, eps),
            ffn=FeedForward(width, hidden, config.activation("hidden_act", "gelu")),
            wiring=parallel if config.flag("use_parallel_residual", True) else pre_norm,
        )
        for _ in range(config.count("num_hidden_layers", 44))
    ]
    stack = Stack(
        tokens=nn.Embedding(vocab_size, width),
        blocks=blocks,
        final_norm=LayerNorm(width, eps),
        causal=True,
        context_length=config.count("max_position_embeddings", 2048),
    )
    return with_head(stack, config, tied=False, eos=2)


def unpack(name: str, stored: Tensor, model: Model) -> Tensor:
    """Query, key and value are stored in one matrix, head by head."""
    for index, part in enumerate([".query.", ".key.", ".value."]):
        if part in name:
            attention: Any = model.get_submodule(name.split(part)[0])
            return stored.unflatten(0, (attention.n_heads, 3, -1))[:, index].flatten(0, 1)
    return stored


FAMILY = Family(
    "GPT-NeoX",
    build,
    NAMES,
    ignored=(
        "layers.#.attention.bias",  # the causal mask
        "layers.#.attention.masked_bias",  # and its fill value
        "layers.#.attention.rotary_emb.inv_freq",  # follows from the config
        "rotary_emb.inv_freq",
    ),
    prefix="gpt_neox.",
    unpack=unpack,
)
