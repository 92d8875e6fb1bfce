"""GPT-2, LLaMA and Qwen3 from their published weights, correctly or with one or two mistakes.

The tests hold the correct form equal to transformers. Students: this is the answer key.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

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
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "exact gelu": F.gelu,
    "tanh gelu": lambda x: F.gelu(x, approximate="tanh"),
    "quick gelu": lambda x: x * (1.702 * x).sigmoid(),
    "relu": F.relu,
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "no activation": lambda x: x,
}
T = TypeVar("T")


@dataclass(frozen=True)
class Reference:
    """A slip is the name of one mistake, as it stands in the code below."""

    weights: Mapping[str, Tensor]
    config: Mapping[str, Any]
    slip: str = ""
    second_slip: str = ""

    @property
    def is_llama(self) -> bool:
        return self.config["model_type"] in ("llama", "qwen3")

    def name(self, part: str) -> str:
        return NAMES[part][self.is_llama]

    def has(self, slip: str) -> bool:
        return slip in (self.slip, self.second_slip)

    def either(self, right: T, wrong: Mapping[str, T]) -> T:
        return wrong.get(self.slip, wrong.get(self.second_slip, right))

    def __call__(self, ids: Tensor) -> Tensor:
        table = self.weights[f"{self.name('tokens')}.weight"]
        root = table.shape[1] ** 0.5
        x = table[ids] * (root if self.has("embedding scaled") else 1) + self.positions(ids)
        layers = list(range(self.config[self.name("n_layers")]))
        orders = {
            "layers reversed": layers[::-1],
            "layers sorted as text": sorted(layers, key=str),
            "last layer left out": layers[:-1],
        }
        for n in self.either(layers, orders):
            x = self.block(x, self.name("block").format(n))
            if self.has("final norm in the loop") and n != layers[-1]:
                x = self.norm(x, self.name("final norm"))
        if not self.has("no final norm"):
            x = self.norm(x, self.name("final norm"))
        logits = x @ self.weights.get("lm_head.weight", table).T
        if self.has("log softmax"):
            return logits.log_softmax(dim=-1)
        return logits.softmax(dim=-1) if self.has("softmax") else logits

    def positions(self, ids: Tensor) -> Tensor | float:
        if self.is_llama or self.has("no positions"):
            return 0.0
        places, table = torch.arange(ids.shape[1]), self.weights["wpe.weight"]
        wrong = {
            "positions from 1": (places + 1) % len(table),
            "positions along the batch": torch.arange(len(ids))[:, None],
        }
        return table[self.either(places, wrong)]

    def block(self, x: Tensor, at: str) -> Tensor:
        first, second = at + self.name("attention norm"), at + self.name("ffn norm")
        wrong = {"norms exchanged": (second, first), "first norm twice": (first, first)}
        first, second = self.either((first, second), wrong)
        if self.has("post-norm"):
            h = self.norm(x + self.attention(x, at), first)
            return self.norm(h + self.feed_forward(h, at), second)
        if self.has("norms behind"):
            h = x + self.norm(self.attention(x, at), first)
            return h + self.norm(self.feed_forward(h, at), second)
        normed = self.norm(x, first)
        from_normed = {"residual from normed": normed, "first residual from normed": normed}
        h = self.either(x, from_normed | {"no first residual": 0 * x}) + self.attention(normed, at)
        normed = self.norm(x if self.has("parallel") else h, second)
        residuals = {
            "residual from normed": normed,
            "second residual from normed": normed,
            "second residual from input": x,
            "no second residual": 0 * x,
            "input added twice": h + x,
        }
        return self.either(h, residuals) + self.feed_forward(normed, at)

    def norm(self, x: Tensor, name: str) -> Tensor:
        fixed = {"eps 1e-5": 1e-5, "eps 1e-6": 1e-6, "eps of float32": torch.finfo().eps}
        is_final = name == self.name("final norm")
        fixed["final eps fixed" if is_final else "block eps fixed"] = 1e-5
        if name.endswith(("q_norm", "k_norm")):
            fixed |= {"qk eps 1e-5": 1e-5, "qk eps 1e-6": 1e-6}
        eps = self.either(self.config[self.name("eps")], fixed)
        if self.either(not self.is_llama, {"centred": True, "not centred": False}):
            x = x - x.mean(dim=-1, keepdim=True)
        count = self.either(x.shape[-1], {"n - 1": x.shape[-1] - 1, "squares summed": 1})
        variance = x.square().sum(dim=-1, keepdim=True) / count
        wrong = {"eps outside": variance.sqrt() + eps, "no root": variance + eps}
        x = x / self.either((variance + eps).sqrt(), wrong)
        if self.has("norm weights ignored"):
            return x
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias", 0)
        if self.has("bias first"):
            return (x + bias) * weight
        return x * (weight + self.has("one plus weight")) + bias

    def linear(self, x: Tensor, name: str) -> Tensor:
        matrix, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias", 0)
        if self.has("matrices reshaped"):
            matrix = matrix.reshape(matrix.shape[::-1]).T
        is_output = self.has("output transposed") and name.endswith(("attn.c_proj", "o_proj"))
        is_query = self.has("query transposed") and name.endswith("q_proj")
        if self.is_llama != (is_output or is_query):
            matrix = matrix.T
        if self.has("thirds transposed") and name.endswith("c_attn"):
            matrix = torch.cat([third.T for third in matrix.chunk(3, dim=1)], dim=1)
        return x @ matrix + (0 if self.has("no attention bias") and "attn" in name else bias)

    def feed_forward(self, x: Tensor, at: str) -> Tensor:
        activation = self.either(ACTIVATIONS["silu" if self.is_llama else "tanh gelu"], ACTIVATIONS)
        if self.is_llama:
            gate, up = (self.linear(x, f"{at}mlp.{name}_proj") for name in ("gate", "up"))
            gate, up = (up, gate) if self.has("gate and up exchanged") else (gate, up)
            wrong = {
                "no gate": activation(up),
                "silu after the product": activation(gate * up),
                "silu on both": activation(gate) * activation(up),
                "gate added": activation(gate) + up,
            }
            hidden = self.either(activation(gate) * up, wrong)
        else:
            up = self.linear(x, f"{at}mlp.c_fc")
            if self.has("activation last"):
                return activation(self.linear(up, at + self.name("ffn output")))
            hidden = activation(up)
        return self.linear(hidden, at + self.name("ffn output"))

    def attention(self, x: Tensor, at: str) -> Tensor:
        width, n_heads = x.shape[-1], self.config[self.name("n_heads")]
        d = self.config.get("head_dim", width // n_heads)
        if not self.is_llama:
            d = self.either(d, {"one head": width, "heads and size exchanged": n_heads})
        q, k, v = self.llama_heads(x, at, d) if self.is_llama else self.gpt2_heads(x, at, d)
        divisors = {
            "no scale": 1.0,
            "scaled by width": width**0.5,
            "scaled by d_model / n_heads": (width / n_heads) ** 0.5,
            "scaled by d": d,
            "scaled by heads": n_heads**0.5,
            "scaled by length": x.shape[1] ** 0.5,
            "scale multiplied": d**-0.5,
            "scaled after softmax": 1.0,
        }
        weights = self.attention_weights(q @ k.mT / self.either(d**0.5, divisors))
        mixed = weights @ v / (d**0.5 if self.has("scaled after softmax") else 1)
        mixed = mixed if self.has("joined without transpose") else mixed.transpose(1, 2)
        return self.linear(mixed.reshape(*x.shape[:2], -1), at + self.name("attention output"))

    def attention_weights(self, scores: Tensor) -> Tensor:
        visible = self.mask(*scores.shape[-2:])
        if self.has("mask after softmax"):
            return scores.softmax(dim=-1) * visible
        wrong = {"mask multiplied": scores * visible, "mask added as ones": scores + visible}
        masked = self.either(scores.masked_fill(~visible, -torch.inf), wrong)
        return masked.softmax(dim=-2 if self.has("softmax over queries") else -1)

    def mask(self, n_queries: int, n_keys: int) -> Tensor:
        everything = torch.ones(n_queries, n_keys, dtype=torch.bool)
        wrong = {
            "no mask": everything,
            "mask transposed": everything.triu(),
            "mask one too wide": everything.tril(1),
        }
        return self.either(everything.tril(n_keys - n_queries), wrong)

    def heads(self, x: Tensor, d: int) -> Tensor:
        if self.has("split without transpose"):
            return x.reshape(len(x), -1, x.shape[1], d)
        return x.unflatten(-1, (-1, d)).transpose(1, 2)

    def gpt2_heads(self, x: Tensor, at: str, d: int) -> list[Tensor]:
        fused = self.linear(x, f"{at}attn.c_attn")
        if self.has("split by head first"):
            return list(self.heads(fused, 3 * d).chunk(3, dim=-1))
        if self.has("split in turns"):
            return [self.heads(fused[..., n::3], d) for n in range(3)]
        q, k, v = (self.heads(third, d) for third in fused.chunk(3, dim=-1))
        wrong = {"keys first": [k, q, v], "values second": [q, v, k], "values first": [v, k, q]}
        return self.either([q, k, v], wrong)

    def llama_heads(self, x: Tensor, at: str, d: int) -> list[Tensor]:
        q, k, v = (self.linear(x, f"{at}self_attn.{n}_proj") for n in "qkv")
        k, v = (v, k) if self.has("keys and values exchanged") else (k, v)
        if self.has("turned before the split"):
            q, k, v = (self.heads(y, d) for y in (self.rotate(q), self.rotate(k), v))
            q, k = self.qk_norm(q, k, at)
        elif self.has("qk norm after rotation"):
            q, k, v = self.with_positions(self.heads(q, d), self.heads(k, d), self.heads(v, d), at)
            q, k = self.qk_norm(q, k, at)
        else:
            q, k = self.qk_norm(self.heads(q, d), self.heads(k, d), at)
            q, k, v = self.with_positions(q, k, self.heads(v, d), at)
        heads, n_shared = torch.arange(q.shape[1]), k.shape[1]
        grouped, tiled = heads // (len(heads) // n_shared), heads % n_shared
        of_keys = self.either(grouped, {"groups tiled": tiled, "keys tiled": tiled})
        of_values = self.either(grouped, {"groups tiled": tiled, "values tiled": tiled})
        return [q, k[:, of_keys], v[:, of_values]]

    def qk_norm(self, q: Tensor, k: Tensor, at: str) -> list[Tensor]:
        if self.config["model_type"] != "qwen3" or self.has("no qk norm"):
            return [q, k]
        wrong = {"qk norms exchanged": "kq", "q_norm twice": "qq", "k_norm twice": "kk"}
        normed = []
        for x, letter in zip((q, k), self.either("qk", wrong), strict=True):
            name = f"{at}self_attn.{letter}_norm"
            if self.has("qk norm over all heads"):
                size = x.square().mean(dim=(1, 3), keepdim=True) + self.config["rms_norm_eps"]
                normed.append(x * size.rsqrt() * self.weights[f"{name}.weight"])
            else:
                normed.append(self.norm(x, name))
        wrong_pairs = {"only q normed": [normed[0], k], "only k normed": [q, normed[1]]}
        return self.either(normed, wrong_pairs)

    def with_positions(self, q: Tensor, k: Tensor, v: Tensor, at: str) -> list[Tensor]:
        wrong = {"values turned": "qkv", "only queries turned": "q", "only keys turned": "k"}
        rotated = self.either("qk", wrong)
        return [
            self.rotate(x) if n in rotated else x for n, x in zip("qkv", (q, k, v), strict=True)
        ]

    def angles(self, start: int, seq_len: int, d: int) -> Tensor:
        """(seq_len, d / 2)."""
        base = self.either(self.config["rope_theta"], {"base 10,000": 1e4, "base 100,000": 1e5})
        n_heads = self.config["num_attention_heads"]
        divisors = {
            "exponent halved": 2 * d,
            "exponent doubled": d / 2,
            "exponent positive": -d,
            "exponent over d_model": self.config["hidden_size"],
            "exponent over d_model / n_heads": self.config["hidden_size"] / n_heads,
        }
        frequencies = base ** (-torch.arange(0, d, 2) / self.either(d, divisors))
        direction = self.either(1, {"not turned": 0, "turned backwards": -1})
        return direction * torch.arange(start, start + seq_len)[:, None] * frequencies

    def rotate(self, x: Tensor, start: int = 0) -> Tensor:
        angles = self.angles(start, *x.shape[-2:])
        by_neighbours = self.has("paired by neighbours")
        a, b = (x[..., ::2], x[..., 1::2]) if by_neighbours else x.chunk(2, dim=-1)
        of_a = of_b = angles
        if self.has("angles interleaved"):
            of_a, of_b = angles.repeat_interleave(2, dim=-1).chunk(2, dim=-1)
        if self.has("pairs by neighbours, angles by halves"):
            a, b, twice = x[..., ::2], x[..., 1::2], angles.repeat(1, 2)
            of_a, of_b = twice[:, ::2], twice[:, 1::2]
        first = a * of_a.cos() - b * of_a.sin() * (-1 if self.has("both signs plus") else 1)
        a = first if self.has("first half overwritten") else a
        second = b * of_b.cos() + a * of_b.sin() * (-1 if self.has("both signs minus") else 1)
        pair = [first, second]
        return torch.stack(pair, dim=-1).flatten(-2) if by_neighbours else torch.cat(pair, dim=-1)
