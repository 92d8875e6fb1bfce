"""What must match when you change base model, taken from the parts that a config asks for."""

from typing import Any

from lecture_lib.language import tr
from lecture_lib.nn.block import GatedFeedForward, parallel, post_norm, pre_norm
from lecture_lib.nn.experts import MixtureOfExperts
from lecture_lib.nn.model import DecoderOnly, EncoderDecoder
from lecture_lib.pretrained.files import config_folder
from lecture_lib.pretrained.hub import Name
from lecture_lib.pretrained.loading import outline

ACTIVATION_TITLES = {"gelu": "GELU", "gelu_tanh": "GELU (tanh)", "relu": "ReLU", "silu": "SiLU"}
GATED_TITLES = {"gelu": "GeGLU", "gelu_tanh": "GeGLU", "relu": "ReGLU", "silu": "SwiGLU"}


def checklist(name: Name) -> dict[str, str]:
    """A checkpoint's architecture, in words. Only its config is fetched."""
    family, model = outline(config_folder(name))
    stack: Any = model.decoder if isinstance(model, EncoderDecoder) else model.stack
    block, n_blocks = stack.blocks[0], str(len(stack.blocks))
    if isinstance(model, EncoderDecoder):
        architecture = tr("encoder-decoder", "编码器-解码器")
        n_blocks = f"{len(model.encoder.blocks)} + {n_blocks}"
    elif isinstance(model, DecoderOnly):
        architecture = tr("decoder-only", "纯解码器")
    else:
        architecture = tr("encoder", "编码器")
    placements = {
        pre_norm: "Pre-Norm",
        post_norm: "Post-Norm",
        parallel: tr("Pre-Norm, parallel", "Pre-Norm，并行"),
    }
    norm, attention = block.attention_norm, block.attention
    extra_norms = {
        tr("final", "最终归一化层"): stack.final_norm,
        tr("after embedding", "在嵌入之后"): stack.embedding_norm,
        tr("on each query and key", "作用于每个查询和键"): getattr(attention.query, "norm", None),
    }
    extras = [place for place, extra in extra_norms.items() if isinstance(extra, type(norm))]
    return {
        tr("family", "模型系列"): family.title,
        tr("architecture", "架构"): architecture,
        tr("norm type", "归一化类型"): f"{type(norm).__name__}, eps {norm.eps:g}",
        tr("norm placement", "归一化位置"): placements[block.wiring],
        tr("extra norm", "额外的归一化"): tr(", ", "、").join(extras) or tr("none", "无"),
        tr("positional encoding", "位置编码"): positions(stack),
        tr("feed-forward", "前馈网络"): tr("; or ", "；或 ").join(
            dict.fromkeys(feed_forward(each.ffn) for each in stack.blocks)
        ),
        tr("query / key-value heads", "查询头 / 键值头"): (
            f"{attention.n_heads} / {attention.n_kv_heads}"
        ),
        tr("blocks", "块数"): n_blocks,
        tr("hidden size", "隐藏维度"): str(stack.tokens.embedding_dim),
        tr("context length", "上下文长度"): context(stack),
        tr("vocabulary size", "词表大小"): str(stack.tokens.num_embeddings),
        tr("parameters", "参数量"): f"{sum(p.numel() for p in model.parameters()):,}",
    }


def positions(stack: Any) -> str:
    attention = stack.blocks[0].attention
    if (rotary := attention.rotary) is None:
        return tr("learned", "可学习") if stack.positions else tr("relative bias", "相对位置偏置")
    share, base = f"{rotary.width / attention.head_width:.0%}", f"{rotary.base:.10g}"
    words = tr(
        f"RoPE on {share} of a head, base {base}", f"RoPE（占每个头的 {share}），底数 {base}"
    )
    plain = type(rotary)(rotary.width, rotary.base).speed.equal(rotary.speed)
    return words if plain else words + tr(", scaled", "，经过缩放")


def context(stack: Any) -> str:
    words = str(stack.context_length or tr("no limit", "不限"))
    windows = [b.attention.window for b in stack.blocks if hasattr(b.attention, "window")]
    if not windows:
        return words
    return words + tr(
        f"; a sliding window of {windows[0]} in {len(windows)} of the blocks",
        f"；其中 {len(windows)} 个块使用大小为 {windows[0]} 的滑动窗口",
    )


def feed_forward(ffn: Any) -> str:
    if isinstance(ffn, MixtureOfExperts):
        n, each = len(ffn.experts), feed_forward(ffn.experts[0])
        return tr(f"{ffn.k} of {n} experts; {each}", f"{n} 个专家选 {ffn.k} 个；{each}")
    name = ffn.activation.__name__
    words = ACTIVATION_TITLES.get(name, name)
    if isinstance(ffn, GatedFeedForward):
        gated = tr(f"gated {words}", f"门控 {words}")
        words = f"{GATED_TITLES[name]}: {gated}" if name in GATED_TITLES else gated
    return words + tr(f", d_ff {ffn.up.out_features}", f"，中间维度 {ffn.up.out_features}")
