"""Small random checkpoints in the published forms of GPT-2, LLaMA and Qwen3: (weights, config).

Norms and biases are random too: at their usual first values, mixing two up would go unnoticed.
"""

from typing import Any

import torch
from torch import Tensor

Checkpoint = tuple[dict[str, Tensor], dict[str, Any]]


def random_weights(shapes: dict[str, tuple[int, ...]], width: int) -> dict[str, Tensor]:
    generator, weights = torch.Generator().manual_seed(0), {}
    for name, shape in shapes.items():
        noise = torch.randn(shape, generator=generator)
        if len(shape) == 2:
            weights[name] = noise * 1.3 / width**0.5
        else:
            weights[name] = 0.3 * noise + name.endswith("weight")  # a norm's scale is about 1
    return weights


def random_gpt2(
    width: int = 24, n_heads: int = 3, n_layers: int = 2, eps: float = 1e-5
) -> Checkpoint:
    shapes: dict[str, tuple[int, ...]] = {"wte.weight": (50, width), "wpe.weight": (16, width)}
    parts = {
        "ln_1": (width,),
        "attn.c_attn": (width, 3 * width),  # (in, out)
        "attn.c_proj": (width, width),
        "ln_2": (width,),
        "mlp.c_fc": (width, 4 * width),
        "mlp.c_proj": (4 * width, width),
    }
    modules = {f"h.{n}.{part}": shape for n in range(n_layers) for part, shape in parts.items()}
    for module, shape in (modules | {"ln_f": (width,)}).items():
        shapes |= {f"{module}.weight": shape, f"{module}.bias": shape[-1:]}
    config = {
        "model_type": "gpt2", "vocab_size": 50, "n_positions": 16, "n_ctx": 16, "n_embd": width,
        "n_head": n_heads, "n_layer": n_layers, "layer_norm_epsilon": eps,
        "activation_function": "gelu_new", "attn_pdrop": 0.1, "embd_pdrop": 0.1, "resid_pdrop": 0.1,
        "initializer_range": 0.02, "bos_token_id": 49, "eos_token_id": 49,
    }  # fmt: skip
    return random_weights(shapes, width), config


def random_llama(
    width: int = 48,
    n_heads: int = 6,
    n_layers: int = 2,
    eps: float = 1e-5,
    n_kv_heads: int = 2,
    rope_theta: float = 500.0,
    context_length: int = 16,
) -> Checkpoint:
    shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens.weight": (50, width)}
    shared, hidden = n_kv_heads * width // n_heads, 2 * width + 8
    parts = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (width, width),  # (out, in)
        "self_attn.k_proj": (shared, width),
        "self_attn.v_proj": (shared, width),
        "self_attn.o_proj": (width, width),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
    }
    for n in range(n_layers):
        shapes |= {f"model.layers.{n}.{part}.weight": shape for part, shape in parts.items()}
    shapes["model.norm.weight"] = (width,)
    config = {
        "model_type": "llama", "vocab_size": 50, "max_position_embeddings": context_length,
        "hidden_size": width, "intermediate_size": hidden, "num_hidden_layers": n_layers,
        "num_attention_heads": n_heads, "num_key_value_heads": n_kv_heads, "rms_norm_eps": eps,
        "rope_theta": rope_theta, "rope_scaling": None, "rope_interleaved": False,
        "hidden_act": "silu", "attention_bias": False, "attention_dropout": 0.0,
        "tie_word_embeddings": True, "pretraining_tp": 1, "initializer_range": 0.02,
        "bos_token_id": 0, "eos_token_id": 0,
    }  # fmt: skip
    return random_weights(shapes, width), config


def random_qwen3(head_dim: int = 12, **sizes: Any) -> Checkpoint:
    """`sizes` are those of `random_llama`. Together, the heads need not be as wide as the model."""
    weights, config = random_llama(**sizes)
    width = config["hidden_size"]
    n_heads, n_kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    shapes = {name: tuple(weight.shape) for name, weight in weights.items()}
    parts = {
        "q_proj": (n_heads * head_dim, width),
        "k_proj": (n_kv_heads * head_dim, width),
        "v_proj": (n_kv_heads * head_dim, width),
        "o_proj": (width, n_heads * head_dim),
        "q_norm": (head_dim,),
        "k_norm": (head_dim,),
    }
    for n in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{n}.self_attn.{p}.weight": shape for p, shape in parts.items()}
    del config["pretraining_tp"], config["rope_interleaved"]
    return random_weights(shapes, width), config | {"model_type": "qwen3", "head_dim": head_dim}
