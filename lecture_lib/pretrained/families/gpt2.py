"""GPT-2: Pre-Norm LayerNorm, learned positions, GELU."""

from torch import Tensor, nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, FeedForward, LayerNorm, pre_norm
from lecture_lib.nn.model import DecoderOnly, Stack
from lecture_lib.nn.positions import LearnedPositions
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families.family import Family, Model, with_head

NAMES: dict[str, str | tuple[str, ...]] = {
    "stack.tokens": "wte",
    "stack.positions": "wpe",
    "stack.blocks.#.attention_norm": "h.#.ln_1",
    "stack.blocks.#.attention.query": "h.#.attn.c_attn",
    "stack.blocks.#.attention.key": "h.#.attn.c_attn",
    "stack.blocks.#.attention.value": "h.#.attn.c_attn",
    "stack.blocks.#.attention.output": "h.#.attn.c_proj",
    "stack.blocks.#.ffn_norm": "h.#.ln_2",
    "stack.blocks.#.ffn.up": "h.#.mlp.c_fc",
    "stack.blocks.#.ffn.down": "h.#.mlp.c_proj",
    "stack.final_norm": "ln_f",
    "head": "lm_head",
}


def build(config: Config) -> DecoderOnly:
    config.require("add_cross_attention", False, "it needs an encoder from elsewhere")
    width = config.count("hidden_size", config.count("n_embd", 768))
    n_heads = config.count("num_attention_heads", config.count("n_head", 12))
    n_layers = config.count("num_hidden_layers", config.count("n_layer", 12))
    context_length = config.count("max_position_embeddings", config.count("n_positions", 1024))
    vocab_size, hidden = config.count("vocab_size", 50257), config.count("n_inner", 4 * width)
    eps = config.number("layer_norm_epsilon", 1e-5)
    scale = (width / n_heads) ** -0.5 if config.flag("scale_attn_weights", True) else 1.0
    by_layer = config.flag("scale_attn_by_inverse_layer_idx", False)
    blocks = [
        Block(
            attention_norm=LayerNorm(width, eps),
            attention=MultiHeadAttention(width, n_heads, scale=scale / n if by_layer else scale),
            ffn_norm=LayerNorm(width, eps),
            ffn=FeedForward(width, hidden, config.activation("activation_function", "gelu_new")),
            wiring=pre_norm,
        )
        for n in range(1, n_layers + 1)
    ]
    stack = Stack(
        tokens=nn.Embedding(vocab_size, width),
        positions=LearnedPositions(context_length, width),
        blocks=blocks,
        final_norm=LayerNorm(width, eps),
        causal=True,
        context_length=context_length,
    )
    return with_head(stack, config, tied=True, eos=50256)


def unpack(name: str, stored: Tensor, model: Model) -> Tensor:
    """A block's matrices are stored (in, out), with query, key and value side by side."""
    if ".blocks." in name:
        stored = stored.t()
    for index, part in enumerate([".query.", ".key.", ".value."]):
        if part in name:
            return stored.unflatten(0, (3, -1))[index]
    return stored


FAMILY = Family(
    "GPT-2",
    build,
    NAMES,
    ignored=("h.#.attn.bias", "h.#.attn.masked_bias"),  # the causal mask and its fill value
    prefix="transformer.",
    unpack=unpack,
)
