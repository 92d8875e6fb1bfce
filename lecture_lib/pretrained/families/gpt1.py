"""GPT-1: GPT-2's parts in a Post-Norm block, with no final norm."""

from torch import nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, FeedForward, LayerNorm, post_norm
from lecture_lib.nn.model import DecoderOnly, Stack
from lecture_lib.nn.positions import LearnedPositions
from lecture_lib.pretrained.config import Config, gelu_tanh
from lecture_lib.pretrained.families import gpt2
from lecture_lib.pretrained.families.family import Family, with_head

NAMES = gpt2.NAMES | {"stack.tokens": "tokens_embed", "stack.positions": "positions_embed"}


def build(config: Config) -> DecoderOnly:
    width = config.count("hidden_size", config.count("n_embd", 768))
    n_heads = config.count("num_attention_heads", config.count("n_head", 12))
    n_layers = config.count("num_hidden_layers", config.count("n_layer", 12))
    context_length = config.count("max_position_embeddings", config.count("n_positions", 512))
    eps = config.number("layer_norm_epsilon", 1e-5)
    is_gelu = config.get("afn", "gelu") == "gelu"  # which here means the tanh form
    activation = gelu_tanh if is_gelu else config.activation("afn", "gelu")
    blocks = [
        Block(
            attention=MultiHeadAttention(width, n_heads),
            attention_norm=LayerNorm(width, eps),
            ffn=FeedForward(width, 4 * width, activation),
            ffn_norm=LayerNorm(width, eps),
            wiring=post_norm,
        )
        for _ in range(n_layers)
    ]
    stack = Stack(
        tokens=nn.Embedding(config.count("vocab_size", 40478), width),
        positions=LearnedPositions(context_length, width),
        blocks=blocks,
        causal=True,
        context_length=context_length,
    )
    return with_head(stack, config, tied=True, eos=None)


FAMILY = Family(
    "GPT-1",
    build,
    NAMES,
    ignored=("h.#.attn.bias", "position_ids"),  # the causal mask, and 0, 1, 2, ...
    prefix="transformer.",
    unpack=gpt2.unpack,
)
