"""Mistral is LLaMA with a sliding window. Mixtral also has a mixture of experts in every block."""

from dataclasses import replace

from lecture_lib.nn.model import DecoderOnly
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families import experts, llama

DEFAULTS = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
    "sliding_window": 4096,
}
MIXTRAL_DEFAULTS = DEFAULTS | {
    "sliding_window": None,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e6,
    "num_local_experts": 8,
    "num_experts_per_tok": 2,
}


def build_mistral(config: Config) -> DecoderOnly:
    config = Config(DEFAULTS | config.values | {"attention_bias": False, "mlp_bias": False})
    config.require("layer_types", None, "in this family, all layers have the same window")
    return llama.build_with_windows(config, lambda layer: llama.sliding_window(config))


def build_mixtral(config: Config) -> DecoderOnly:
    config = Config(MIXTRAL_DEFAULTS | config.values)
    n_experts = config.count("num_experts", config.count("num_local_experts"))
    hidden = config.count("intermediate_size")
    model = build_mistral(config)
    for block in model.stack.blocks:
        block.ffn = experts.mixture(config, n_experts, hidden, renormalise=True)
    return model


MISTRAL = replace(llama.FAMILY, title="Mistral", build=build_mistral)
MIXTRAL = replace(
    llama.FAMILY,
    title="Mixtral",
    build=build_mixtral,
    names=llama.NAMES | experts.expert_names("block_sparse_moe", gate="w1", up="w3", down="w2"),
    unpack=experts.unpack,
)
