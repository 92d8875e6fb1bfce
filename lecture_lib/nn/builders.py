"""Short ways to build a block or a model from options such as norm="rms"."""

from collections.abc import Collection
from typing import Any

from torch import nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import (
    Block,
    FeedForward,
    GatedFeedForward,
    LayerNorm,
    RMSNorm,
    parallel,
    post_norm,
    pre_norm,
)
from lecture_lib.nn.model import DecoderOnly, Encoder, EncoderDecoder, Stack
from lecture_lib.nn.positions import LearnedPositions, RotaryPositions, SinusoidalPositions

NORMS = {"layer": LayerNorm, "rms": RMSNorm}
WIRINGS = {"pre": pre_norm, "post": post_norm, "parallel": parallel}


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{option} must be one of {list(choices)}, not {value!r}.")


def make_block(
    width: int,  # the hidden size, d_model
    n_heads: int,
    *,
    norm: str = "layer",
    order: str = "pre",  # the norm placement
    ffn: str = "gelu",
    hidden: int | None = None,  # the FFN's intermediate size, d_ff
    n_kv_heads: int | None = None,
    bias: bool = True,
    rotary: bool = False,
    cross: bool = False,
) -> Block:
    """A block. By default d_ff is 4 * d_model, or 2/3 of that for SwiGLU's three matrices."""
    require_choice("norm", norm, NORMS)
    require_choice("order", order, WIRINGS)
    require_choice("ffn", ffn, ["gelu", "swiglu"])
    rope = RotaryPositions(width // n_heads) if rotary else None
    return Block(
        attention_norm=NORMS[norm](width),
        attention=MultiHeadAttention(width, n_heads, n_kv_heads=n_kv_heads, bias=bias, rotary=rope),
        cross_norm=NORMS[norm](width) if cross else None,
        cross_attention=MultiHeadAttention(width, n_heads, bias=bias) if cross else None,
        ffn_norm=NORMS[norm](width),
        ffn=(
            FeedForward(width, hidden or 4 * width, bias=bias)
            if ffn == "gelu"
            else GatedFeedForward(width, hidden or 8 * width // 3, bias=bias)
        ),
        wiring=WIRINGS[order],
    )


def make_stack(
    vocab_size: int,
    *,
    causal: bool,
    width: int = 64,
    n_layers: int = 2,
    n_heads: int = 4,
    context_length: int = 64,
    positions: str = "learned",
    embedding_std: float = 0.1,
    norm: str = "layer",
    order: str = "pre",
    **block_options: Any,
) -> Stack:
    """Embeddings and a stack of blocks. Other options go to `make_block`."""
    require_choice("positions", positions, ["learned", "sinusoidal", "rotary", "none"])
    rotary = positions == "rotary"
    blocks = [
        make_block(width, n_heads, norm=norm, order=order, rotary=rotary, **block_options)
        for _ in range(n_layers)
    ]
    tokens = nn.Embedding(vocab_size, width)
    added: nn.Module | None = None
    if positions == "sinusoidal":
        added = SinusoidalPositions(width)  # values of about 1, so token embeddings keep std 1
    else:
        nn.init.normal_(tokens.weight, std=embedding_std)
    if positions == "learned":
        added = LearnedPositions(context_length, width)
        nn.init.normal_(added.weight, std=embedding_std)
    return Stack(
        tokens=tokens,
        positions=added,
        blocks=blocks,
        final_norm=None if order == "post" else NORMS[norm](width),  # Post-Norm ends in a norm
        causal=causal,
        context_length=context_length,
    )


def make_head(stack: Stack, n_outputs: int) -> nn.Linear:
    return nn.Linear(stack.tokens.embedding_dim, n_outputs, bias=False)


def make_encoder(vocab_size: int, *, n_outputs: int | None = None, **options: Any) -> Encoder:
    """An encoder that scores n_outputs classes (by default the vocabulary) at each position."""
    stack = make_stack(vocab_size, causal=False, **options)
    return Encoder(stack, make_head(stack, n_outputs or vocab_size))


def make_decoder(
    vocab_size: int, *, causal: bool = True, eos_ids: tuple[int, ...] = (), **options: Any
) -> DecoderOnly:
    """A language model. causal=False leaves out the mask, to show what goes wrong."""
    stack = make_stack(vocab_size, causal=causal, **options)
    return DecoderOnly(stack, make_head(stack, vocab_size), eos_ids=eos_ids)


def make_encoder_decoder(
    vocab_size: int, *, start_id: int = 0, eos_ids: tuple[int, ...] = (), **options: Any
) -> EncoderDecoder:
    """Two stacks of n_layers each, which share one token embedding."""
    encoder = make_stack(vocab_size, causal=False, **options)
    decoder = make_stack(vocab_size, causal=True, cross=True, **options)
    decoder.tokens = encoder.tokens
    head = make_head(decoder, vocab_size)
    return EncoderDecoder(encoder, decoder, head, start_id=start_id, eos_ids=eos_ids)
