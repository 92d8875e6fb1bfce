"""GPT-2 and LLaMA from their published weights, correctly or with one mistake.

The tests hold the correct form equal to transformers. Students: this is the answer key.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# For each part, its published name in GPT-2 and in LLaMA.
NAMES = {
    "tokens": ("wte", "model.embed_tokens"),
    "block": ("h.{}.", "model.layers.{}."),
    "attention norm": ("ln_1", "input_layernorm"),
    "attention output": ("attn.c_proj", "self_attn.o_proj"),
    "ffn norm": ("ln_2", "post_attention_layernorm"),
    "ffn output": ("mlp.c_proj", "mlp.down_proj"),
    "final norm": ("ln_f", "model.norm"),
    "n_heads": ("n_head", "num_attention_heads"),
    "n_layers": ("n_layer", "num_hidden_layers"),
    "eps": ("layer_norm_epsilon", "rms_norm_eps"),
}


@dataclass(frozen=True)
class Reference:
    weights: Mapping[str, Tensor]
    config: Mapping[str, Any]
    slip: str = ""

    @property
    def is_llama(self) -> bool:
        return self.config["model_type"] == "llama"

    def name(self, part: str) -> str:
        return NAMES[part][self.is_llama]

    def __call__(self, ids: Tensor) -> Tensor:
        table = self.weights[f"{self.name('tokens')}.weight"]
        x = table[ids] * (table.shape[1] ** 0.5 if self.slip == "embedding scaled" else 1)
        if not self.is_llama and self.slip != "no positions":
            x = x + self.weights["wpe.weight"][: ids.shape[1]]
        for n in range(self.config[self.name("n_layers")]):
            x = self.block(x, self.name("block").format(n))
        if self.slip != "no final norm":
            x = self.norm(x, self.name("final norm"))
        logits = x @ self.weights.get("lm_head.weight", table).T
        return logits.softmax(dim=-1) if self.slip == "softmax" else logits

    def block(self, x: Tensor, at: str) -> Tensor:
        first, second = at + self.name("attention norm"), at + self.name("ffn norm")
        slips = {"norms exchanged": (second, first), "first norm twice": (first, first)}
        norms = slips.get(self.slip, (first, second))
        for norm, sublayer in zip(norms, (self.attention, self.feed_forward), strict=True):
            if self.slip == "post-norm":
                x = self.norm(x + sublayer(x, at), norm)
            else:
                normed = self.norm(x, norm)
                x = (normed if self.slip == "residual from normed" else x) + sublayer(normed, at)
        return x

    def norm(self, x: Tensor, name: str) -> Tensor:
        fixed = {"eps 1e-5": 1e-5, "eps 1e-6": 1e-6, "eps of float32": torch.finfo().eps}
        eps = fixed.get(self.slip, self.config[self.name("eps")])
        if not self.is_llama or self.slip == "centred":
            x = x - x.mean(dim=-1, keepdim=True)
        variance = x.square().sum(dim=-1, keepdim=True) / (x.shape[-1] - (self.slip == "n - 1"))
        spread = variance.sqrt() + eps if self.slip == "eps outside" else (variance + eps).sqrt()
        if self.slip == "norm weights ignored":
            return x / spread
        return x / spread * self.weights[f"{name}.weight"] + self.weights.get(f"{name}.bias", 0)

    def linear(self, x: Tensor, name: str) -> Tensor:
        matrix, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias", 0)
        transposed = {
            "output transposed": ("attn.c_proj", "o_proj"),
            "query transposed": ("q_proj",),
        }
        if self.is_llama != name.endswith(transposed.get(self.slip, ())):
            matrix = matrix.T
        return x @ matrix + (0 if self.slip == "no attention bias" and "attn" in name else bias)

    def feed_forward(self, x: Tensor, at: str) -> Tensor:
        slips: dict[str, Callable[[Tensor], Tensor]] = {"exact gelu": F.gelu, "relu": F.relu}
        if self.is_llama:
            gate, up = (self.linear(x, f"{at}mlp.{name}_proj") for name in ("gate", "up"))
            gate, up = (up, gate) if self.slip == "gate and up exchanged" else (gate, up)
            activation = (slips | {"sigmoid": torch.sigmoid}).get(self.slip, F.silu)
            others = {"no gate": F.silu(up), "silu after the product": F.silu(gate * up)}
            hidden = others.get(self.slip, activation(gate) * up)
        else:
            up = self.linear(x, f"{at}mlp.c_fc")
            hidden = slips[self.slip](up) if self.slip in slips else F.gelu(up, approximate="tanh")
        return self.linear(hidden, at + self.name("ffn output"))

    def attention(self, x: Tensor, at: str) -> Tensor:
        width = x.shape[-1]
        d = width // self.config[self.name("n_heads")]
        q, k, v = self.llama_heads(x, at, d) if self.is_llama else self.gpt2_heads(x, at, d)
        scale = {"no scale": 1.0, "scaled by width": width**-0.5}.get(self.slip)
        visible = self.mask(q.shape[2], k.shape[2])
        mixed = F.scaled_dot_product_attention(q, k, v, visible, scale=scale)
        mixed = mixed if self.slip == "joined without transpose" else mixed.transpose(1, 2)
        return self.linear(mixed.reshape(x.shape), at + self.name("attention output"))

    def mask(self, n_queries: int, n_keys: int) -> Tensor:
        everything = torch.ones(n_queries, n_keys, dtype=torch.bool)
        return everything if self.slip == "no mask" else everything.tril(n_keys - n_queries)

    def heads(self, x: Tensor, d: int) -> Tensor:
        if self.slip == "split without transpose":
            return x.reshape(len(x), -1, x.shape[1], d)
        return x.unflatten(-1, (-1, d)).transpose(1, 2)

    def gpt2_heads(self, x: Tensor, at: str, d: int) -> list[Tensor]:
        fused = self.linear(x, f"{at}attn.c_attn")
        if self.slip == "split by head first":
            return list(self.heads(fused, 3 * d).chunk(3, dim=-1))
        q, k, v = (self.heads(third, d) for third in fused.chunk(3, dim=-1))
        return [k, q, v] if self.slip == "keys first" else [q, k, v]

    def llama_heads(self, x: Tensor, at: str, d: int) -> list[Tensor]:
        q, k, v = (self.heads(self.linear(x, f"{at}self_attn.{n}_proj"), d) for n in "qkv")
        q, k, v = self.with_positions(q, k, v, at)
        heads, n_shared = torch.arange(q.shape[1]), k.shape[1]
        tiled = self.slip == "groups tiled"
        source = heads % n_shared if tiled else heads // (len(heads) // n_shared)
        return [q, k[:, source], v[:, source]]

    def with_positions(self, q: Tensor, k: Tensor, v: Tensor, at: str) -> list[Tensor]:
        slips = {"values turned": "qkv", "only queries turned": "q", "only keys turned": "k"}
        rotated = slips.get(self.slip, "qk")
        return [
            self.rotate(x) if n in rotated else x for n, x in zip("qkv", (q, k, v), strict=True)
        ]

    def rotate(self, x: Tensor, start: int = 0) -> Tensor:
        seq_len, d = x.shape[-2:]
        base = {"base 10,000": 1e4, "base 100,000": 1e5}.get(self.slip, self.config["rope_theta"])
        divisors = {
            "exponent halved": 2 * d,
            "exponent positive": -d,
            "exponent over d_model": self.config["hidden_size"],
        }
        frequencies = base ** (-torch.arange(0, d, 2) / divisors.get(self.slip, d))
        angle = torch.arange(start, start + seq_len)[:, None] * frequencies
        angle = angle * {"not turned": 0, "turned backwards": -1}.get(self.slip, 1)
        by_neighbours = self.slip == "paired by neighbours"
        a, b = (x[..., ::2], x[..., 1::2]) if by_neighbours else x.chunk(2, dim=-1)
        pair = [a * angle.cos() - b * angle.sin(), b * angle.cos() + a * angle.sin()]
        return torch.stack(pair, dim=-1).flatten(-2) if by_neighbours else torch.cat(pair, dim=-1)
