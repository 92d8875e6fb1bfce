"""Qwen3-MoE: Qwen3, with a mixture of experts in some blocks or in all."""

from dataclasses import replace

from lecture_lib.nn.model import DecoderOnly
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families import experts, qwen

DEFAULTS = {
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_hidden_layers": 24,
    "num_key_value_heads": 4,
    "num_experts": 128,
    "num_experts_per_tok": 8,
}


def build(config: Config) -> DecoderOnly:
    config = Config(DEFAULTS | config.values)
    head_width = config.count("hidden_size") // config.count("num_attention_heads", 32)
    same_window_everywhere = {"max_window_layers": 0, "layer_types": None}
    model = qwen.build_qwen3(
        Config({"head_dim": head_width} | config.values | same_window_everywhere)
    )
    n_experts = int(config.number("num_local_experts", config.number("num_experts")))
    hidden, step = (
        config.count("moe_intermediate_size", 768),
        config.count("decoder_sparse_step", 1),
    )
    dense = config.get("mlp_only_layers", [])
    if not isinstance(dense, list):
        config.refuse("mlp_only_layers", "it must be a list of layer numbers")
    for layer, block in enumerate(model.stack.blocks):
        if n_experts and layer not in dense and (layer + 1) % step == 0:
            renormalise = config.flag("norm_topk_prob", False)
            block.ffn = experts.mixture(config, n_experts, hidden, renormalise)
    return model


FAMILY = replace(
    qwen.QWEN3,
    title="Qwen3-MoE",
    build=build,
    names=qwen.QWEN3.names
    | experts.expert_names("mlp", gate="gate_proj", up="up_proj", down="down_proj"),
    unpack=experts.unpack,
)
