"""BERT with its masked-token head: Post-Norm LayerNorm, learned positions, no causal mask."""

import torch
from torch import Tensor, nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, FeedForward, Layer, LayerNorm, post_norm
from lecture_lib.nn.model import Encoder, Stack
from lecture_lib.nn.positions import LearnedPositions
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families.family import Family

NAMES: dict[str, str | tuple[str, ...]] = {
    "stack.tokens": "embeddings.word_embeddings",
    "stack.positions": "embeddings.position_embeddings",
    "stack.positions.segments": "embeddings.token_type_embeddings",
    "stack.embedding_norm": "embeddings.LayerNorm",
    "stack.blocks.#.attention.query": "encoder.layer.#.attention.self.query",
    "stack.blocks.#.attention.key": "encoder.layer.#.attention.self.key",
    "stack.blocks.#.attention.value": "encoder.layer.#.attention.self.value",
    "stack.blocks.#.attention.output": "encoder.layer.#.attention.output.dense",
    "stack.blocks.#.attention_norm": "encoder.layer.#.attention.output.LayerNorm",
    "stack.blocks.#.ffn.up": "encoder.layer.#.intermediate.dense",
    "stack.blocks.#.ffn.down": "encoder.layer.#.output.dense",
    "stack.blocks.#.ffn_norm": "encoder.layer.#.output.LayerNorm",
    "head.dense": "cls.predictions.transform.dense",
    "head.norm": "cls.predictions.transform.LayerNorm",
    "head.output.weight": "cls.predictions.decoder.weight",
    "head.output.bias": ("cls.predictions.decoder.bias", "cls.predictions.bias"),
}


class SegmentPositions(LearnedPositions):
    """Learned positions plus a vector for the segment. All of the input is the first segment."""

    def __init__(self, context_length: int, width: int, n_segments: int) -> None:
        super().__init__(context_length, width)
        self.segments = nn.Embedding(n_segments, width)

    def forward(self, positions: Tensor) -> Tensor:
        return super().forward(positions) + self.segments(torch.zeros_like(positions))


class MaskedTokenHead(nn.Module):
    """One more layer and a norm, then the scores of the token that belongs at each position."""

    def __init__(self, width: int, vocab_size: int, activation: Layer, norm: nn.Module) -> None:
        super().__init__()
        self.dense = nn.Linear(width, width)
        self.activation = activation
        self.norm = norm
        self.output = nn.Linear(width, vocab_size)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.norm(self.activation(self.dense(x))))  # (..., vocab_size)


def build(config: Config) -> Encoder:
    config.require("is_decoder", False, "BERT is loaded as an encoder")
    config.require("add_cross_attention", False, "BERT is loaded as an encoder")
    config.require("position_embedding_type", "absolute", "only 'absolute' is known")
    width, n_heads = config.count("hidden_size", 768), config.count("num_attention_heads", 12)
    vocab_size, hidden = config.count("vocab_size", 30522), config.count("intermediate_size", 3072)
    context_length = config.count("max_position_embeddings", 512)
    eps = config.number("layer_norm_eps", 1e-12)
    activation = config.activation("hidden_act", "gelu")
    blocks = [
        Block(
            attention=MultiHeadAttention(width, n_heads),
            attention_norm=LayerNorm(width, eps),
            ffn=FeedForward(width, hidden, activation),
            ffn_norm=LayerNorm(width, eps),
            wiring=post_norm,
        )
        for _ in range(config.count("num_hidden_layers", 12))
    ]
    stack = Stack(
        tokens=nn.Embedding(vocab_size, width),
        positions=SegmentPositions(context_length, width, config.count("type_vocab_size", 2)),
        embedding_norm=LayerNorm(width, eps),
        blocks=blocks,
        causal=False,
        context_length=context_length,
    )
    head = MaskedTokenHead(width, vocab_size, activation, LayerNorm(width, eps))
    if config.flag("tie_word_embeddings", True):
        head.output.weight = stack.tokens.weight
    return Encoder(stack, head)


FAMILY = Family(
    "BERT",
    build,
    NAMES,
    ignored=(
        "embeddings.position_ids",  # 0, 1, 2, ...
        "pooler.dense.weight",  # these four serve the next-sentence task
        "pooler.dense.bias",
        "cls.seq_relationship.weight",
        "cls.seq_relationship.bias",
    ),
    prefix="bert.",
)
