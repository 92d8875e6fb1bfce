"""T5: two Pre-Norm RMSNorm stacks, a relative position bias, unscaled scores, no bias vectors."""

from torch import Tensor, nn

from lecture_lib.nn.attention import MultiHeadAttention
from lecture_lib.nn.block import Block, FeedForward, GatedFeedForward, RMSNorm, pre_norm
from lecture_lib.nn.model import EncoderDecoder, Stack
from lecture_lib.nn.positions import RelativePositionBias
from lecture_lib.pretrained.config import ACTIVATIONS, Config
from lecture_lib.pretrained.families.family import Family


def stack_names(side: str, ffn_step: int) -> dict[str, str | tuple[str, ...]]:
    ours, layer = f"{side}.blocks.#", f"{side}.block.#.layer"
    return {
        f"{side}.tokens": (f"{side}.embed_tokens", "shared"),
        f"{side}.position_bias.table": (
            f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"
        ),
        f"{ours}.attention_norm": f"{layer}.0.layer_norm",
        f"{ours}.attention.query": f"{layer}.0.SelfAttention.q",
        f"{ours}.attention.key": f"{layer}.0.SelfAttention.k",
        f"{ours}.attention.value": f"{layer}.0.SelfAttention.v",
        f"{ours}.attention.output": f"{layer}.0.SelfAttention.o",
        f"{ours}.ffn_norm": f"{layer}.{ffn_step}.layer_norm",
        f"{ours}.ffn.gate": f"{layer}.{ffn_step}.DenseReluDense.wi_0",
        f"{ours}.ffn.up": (
            f"{layer}.{ffn_step}.DenseReluDense.wi",
            f"{layer}.{ffn_step}.DenseReluDense.wi_1",  # its name beside a gate
        ),
        f"{ours}.ffn.down": f"{layer}.{ffn_step}.DenseReluDense.wo",
        f"{side}.final_norm": f"{side}.final_layer_norm",
    }


NAMES = {
    **stack_names("encoder", ffn_step=1),
    **stack_names("decoder", ffn_step=2),
    "decoder.blocks.#.cross_norm": "decoder.block.#.layer.1.layer_norm",
    "decoder.blocks.#.cross_attention.query": "decoder.block.#.layer.1.EncDecAttention.q",
    "decoder.blocks.#.cross_attention.key": "decoder.block.#.layer.1.EncDecAttention.k",
    "decoder.blocks.#.cross_attention.value": "decoder.block.#.layer.1.EncDecAttention.v",
    "decoder.blocks.#.cross_attention.output": "decoder.block.#.layer.1.EncDecAttention.o",
    "head.output": "lm_head",
}


class ScaledHead(nn.Module):
    """Scales the vectors down first, since its weights have the scale of a token embedding."""

    def __init__(self, width: int, vocab_size: int, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.output = nn.Linear(width, vocab_size, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(x * self.scale)  # (..., vocab_size)


def make_ffn(config: Config, width: int) -> nn.Module:
    kind = str(config.get("feed_forward_proj", "relu"))
    name = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
    if name not in ACTIVATIONS:
        config.refuse("feed_forward_proj", f"[gated-] and one of {', '.join(ACTIVATIONS)} is known")
    gated = config.flag("is_gated_act", kind.startswith("gated-"))
    return (GatedFeedForward if gated else FeedForward)(
        width, config.count("d_ff", 2048), config.activation("dense_act_fn", name), bias=False
    )


def make_stack(config: Config, tokens: nn.Embedding, n_layers: int, decoder: bool) -> Stack:
    width, eps = tokens.embedding_dim, config.number("layer_norm_epsilon", 1e-6)
    n_heads = config.count("num_attention_heads", config.count("num_heads", 8))
    head_width = config.count("head_dim", config.count("d_kv", 64))

    def attention() -> MultiHeadAttention:
        return MultiHeadAttention(width, n_heads, head_width=head_width, bias=False, scale=1.0)

    blocks = [
        Block(
            attention_norm=RMSNorm(width, eps),
            attention=attention(),
            cross_norm=RMSNorm(width, eps) if decoder else None,
            cross_attention=attention() if decoder else None,
            ffn_norm=RMSNorm(width, eps),
            ffn=make_ffn(config, width),
            wiring=pre_norm,
        )
        for _ in range(n_layers)
    ]
    bias = RelativePositionBias(
        n_heads,
        config.count("relative_attention_num_buckets", 32),
        config.count("relative_attention_max_distance", 128),
        both_ways=not decoder,
    )
    norm = RMSNorm(width, eps)
    return Stack(tokens=tokens, position_bias=bias, blocks=blocks, final_norm=norm, causal=decoder)


def build(config: Config) -> EncoderDecoder:
    width = config.count("hidden_size", config.count("d_model", 512))
    n_layers = config.count("num_hidden_layers", config.count("num_layers", 6))
    vocab_size = config.count("vocab_size", 32128)
    encoder = make_stack(config, nn.Embedding(vocab_size, width), n_layers, decoder=False)
    n_layers = config.count("num_decoder_layers", n_layers)
    decoder = make_stack(config, nn.Embedding(vocab_size, width), n_layers, decoder=True)
    decoder.tokens.weight = encoder.tokens.weight
    tied = config.flag("tie_word_embeddings", True)
    scale = width**-0.5 if config.flag("scale_decoder_outputs", tied) else 1.0
    head = ScaledHead(width, vocab_size, scale)
    # Since version 5, transformers leaves out an LM head equal to the embedding, whatever the key.
    if tied or not str(config.get("transformers_version", "4.")).startswith(("2.", "3.", "4.")):
        head.output.weight = encoder.tokens.weight
    ending = config.ending(vocab_size, eos=1, pad=0)
    start_id = config.get("decoder_start_token_id", ending["pad_id"] or 0)
    if type(start_id) is not int or not 0 <= start_id < vocab_size:
        config.refuse("decoder_start_token_id", "it must be one token of the vocabulary")
    return EncoderDecoder(encoder, decoder, head, start_id=start_id, **ending)


FAMILY = Family(
    "T5",
    build,
    NAMES,
    # Saved by early versions, but never used: cross-attention has no positions.
    ignored=("decoder.block.#.layer.1.EncDecAttention.relative_attention_bias.weight",),
)
