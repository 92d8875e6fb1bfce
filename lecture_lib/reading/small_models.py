"""Making any family of `transformers` small enough to build in a moment.

The caller passes the package in, since the library never imports it.
"""

import difflib
import warnings
from contextlib import suppress
from typing import Any

import torch
from torch import nn

from lecture_lib.language import tr

MOST_PARAMETERS = 30_000_000
# The names that configs give each size, and the most that we want of it.
SIZES = {
    "hidden_size n_embd d_model emb_dim embed_dim embedding_size word_embed_proj_dim": 64,
    "num_attention_heads n_head n_heads num_heads decoder_attention_heads encoder_attention_heads "
    "num_key_value_heads num_kv_heads linear_num_key_heads linear_num_value_heads "
    "linear_num_heads": 4,
    "head_dim v_head_dim d_head kv_channels dim_head linear_key_head_dim linear_value_head_dim "
    "global_head_dim linear_head_dim": 16,
    "rotary_dim qk_rope_head_dim qk_nope_head_dim": 8,
    "intermediate_size n_inner ffn_dim d_ff dff d_inner dim_ff decoder_ffn_dim encoder_ffn_dim "
    "ffn_hidden_size moe_intermediate_size shared_expert_intermediate_size lru_width "
    "shared_intermediate_size intermediate_size_mlp attention_hidden_size": 64,
    "kv_lora_rank q_lora_rank hidden_size_per_layer_input": 32,
    "num_experts num_local_experts n_routed_experts moe_num_experts": 4,
    "num_experts_per_tok num_experts_per_token moe_topk moe_k top_k_experts": 2,
    "mamba_n_heads mamba_num_heads mamba_d_state ssm_state_size state_size chunk_size "
    "mamba_chunk_size": 8,
    "mamba_d_head mamba_head_dim": 16,
    "mamba_d_ssm": 64,
    "n_shared_experts n_group topk_group first_k_dense_replace": 1,
    "vocab_size vocab_size_per_layer_input": 128,
    "max_position_embeddings n_positions": 128,
}
DEPTHS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "decoder_layers")
# Some defaults are None, and the family cannot be built with them.
NEEDED: tuple[str, ...] = (
    "head_dim",
    "num_key_value_heads",
    "n_routed_experts",
    "n_shared_experts",
)
NEEDED += ("num_experts_per_tok",)


def family_names(transformers: Any) -> list[str]:
    return sorted(transformers.models.auto.modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)


def smaller(settings: dict[str, Any], depth: int) -> dict[str, Any]:
    limits = {name: limit for names, limit in SIZES.items() for name in names.split()}
    limits |= dict.fromkeys(DEPTHS, depth)
    if "qk_rope_head_dim" in settings:
        limits["head_dim"] = limits["qk_rope_head_dim"]
    if settings.get("model_type") == "mamba2":
        limits["num_heads"] = limits["mamba_n_heads"]
    n_layers = settings.get("num_hidden_layers") or settings.get("num_layers") or 0
    changes: dict[str, Any] = {}
    for name, value in settings.items():
        if (name in limits and type(value) is int) or (name in NEEDED and value is None):
            changes[name] = min(limits[name] if value is None else value, limits[name])
        elif name.endswith(("token_id", "_index")) and type(value) is int and value >= 128:
            changes[name] = 1
        elif isinstance(value, list) and len(value) == n_layers > depth:  # one for each layer
            changes[name] = value[:depth]
        elif isinstance(value, dict) and name.endswith("config") and name != "per_layer_config":
            changes[name] = value | smaller(value, depth)
    return changes


def build(transformers: Any, family: str, depth: int) -> nn.Module:
    from_config = transformers.AutoModelForCausalLM.from_config
    settings = transformers.AutoConfig.for_model(family).to_dict()
    causal = {name: True for name in ("is_decoder", "causal") if name in settings}
    config = transformers.AutoConfig.for_model(family, **smaller(settings, depth), **causal)
    with torch.device("meta"):
        if from_config(config).num_parameters() > MOST_PARAMETERS:
            raise ValueError("it stays too large")
    torch.default_generator.manual_seed(0)
    model = from_config(config, dtype=torch.float32).eval()
    model.config.use_cache = False
    model(torch.arange(3, 11)[None])
    return model


def small_model(transformers: Any, family: str) -> nn.Module:
    """A language model of that family with random weights, such as "olmo2". It takes ids to 99."""
    if family not in family_names(transformers):
        near = ", ".join(difflib.get_close_matches(family, family_names(transformers), cutoff=0))
        raise ValueError(
            tr(
                f"transformers has no causal family {family!r}. The nearest are {near}.",
                f"transformers 里没有叫 {family!r} 的因果模型系列。最接近的是 {near}。",
            )
        )
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            with suppress(Exception):  # some have settings that need all of their layers
                return build(transformers, family, depth=4)
            return build(transformers, family, depth=100)
    except Exception as error:  # each family fails in a way of its own
        raise ValueError(
            tr(
                f"{family} cannot be built small here. Pick another family. ({error!r:.200})",
                f"{family} 无法在这里构建成小模型，请换一个系列。（{error!r:.200}）",
            )
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
