"""LLaMA: Pre-Norm RMSNorm, RoPE, grouped-query attention, SwiGLU."""

from collections.abc import Callable
from functools import partial

from torch import nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, GatedFeedForward, RMSNorm, pre_norm
from lecture_lib.nn.model import DecoderOnly, Stack
from lecture_lib.nn.sliding_window import SlidingWindowAttention
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families.family import Family, with_head
from lecture_lib.pretrained.families.rotary import make_rotary, rope_settings

NAMES: dict[str, str | tuple[str, ...]] = {
    "stack.tokens": "embed_tokens",
    "stack.blocks.#.attention_norm": "layers.#.input_layernorm",
    "stack.blocks.#.attention.query": "layers.#.self_attn.q_proj",
    "stack.blocks.#.attention.key": "layers.#.self_attn.k_proj",
    "stack.blocks.#.attention.value": "layers.#.self_attn.v_proj",
    "stack.blocks.#.attention.output": "layers.#.self_attn.o_proj",
    "stack.blocks.#.ffn_norm": "layers.#.post_attention_layernorm",
    "stack.blocks.#.ffn.gate": "layers.#.mlp.gate_proj",
    "stack.blocks.#.ffn.up": "layers.#.mlp.up_proj",
    "stack.blocks.#.ffn.down": "layers.#.mlp.down_proj",
    "stack.final_norm": "norm",
    "head": "lm_head",
}


def build(config: Config) -> DecoderOnly:
    context_length = config.count("max_position_embeddings", 2048)
    if config.count("sliding_window", context_length) < context_length:
        config.refuse(
            "sliding_window",
            'LLaMA has no window. If this model was trained with one, its model_type is "mistral"',
        )
    return build_with_windows(config, lambda layer: None)


def attention_class(window: int | None) -> Callable[..., MultiHeadAttention]:
    return MultiHeadAttention if window is None else partial(SlidingWindowAttention, window=window)


def sliding_window(config: Config) -> int | None:
    return None if config.get("sliding_window") is None else config.count("sliding_window")


def build_with_windows(config: Config, window_of: Callable[[int], int | None]) -> DecoderOnly:
    """`window_of` gives a layer's sliding window, or None if the layer sees all of the past."""
    config.require("rope_interleaved", False, "rotary pairs must lie half a head apart")
    width, n_heads = config.count("hidden_size", 4096), config.count("num_attention_heads", 32)
    head_width = config.count("head_dim", width // n_heads)
    vocab_size, hidden = config.count("vocab_size", 32000), config.count("intermediate_size", 11008)
    context_length = config.count("max_position_embeddings", 2048)
    eps, activation = config.number("rms_norm_eps", 1e-6), config.activation("hidden_act", "silu")
    rope = rope_settings(config, "rope_theta", "partial_rotary_factor", 1.0)
    rope.require("partial_rotary_factor", 1.0, "this family rotates the whole head")
    blocks = [
        Block(
            attention_norm=RMSNorm(width, eps),
            attention=attention_class(window_of(layer))(
                width,
                n_heads,
                n_kv_heads=config.count("num_key_value_heads", n_heads),
                head_width=head_width,
                bias=config.flag("attention_bias", False),
                rotary=make_rotary(rope, head_width),
            ),
            ffn_norm=RMSNorm(width, eps),
            ffn=GatedFeedForward(width, hidden, activation, bias=config.flag("mlp_bias", False)),
            wiring=pre_norm,
        )
        for layer in range(config.count("num_hidden_layers", 32))
    ]
    stack = Stack(
        tokens=nn.Embedding(vocab_size, width),
        blocks=blocks,
        final_norm=RMSNorm(width, eps),
        causal=True,
        context_length=context_length,
    )
    return with_head(stack, config, tied=False, eos=2)


FAMILY = Family(
    "LLaMA",
    build,
    NAMES,
    ignored=("layers.#.self_attn.rotary_emb.inv_freq", "rotary_emb.inv_freq"),  # from the config
    prefix="model.",
)
