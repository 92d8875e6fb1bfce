"""The keys and values of tokens that a model has already read."""

import torch
from torch import Tensor, nn


class KVCache:
    """Make one for each generation and pass it to every call; the model keeps no state."""

    def __init__(self) -> None:
        self.length = 0  # positions read so far, padding included
        # For each attention layer, its keys and values: (batch, n_kv_heads, seq_len, d_k).
        self.layers: dict[nn.Module, tuple[Tensor, Tensor]] = {}
        self.source: Tensor | None = None  # an encoder's output: (batch, source_len, d_model)

    def extend(self, layer: nn.Module, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Append a layer's new keys and values, and return all that it now has."""
        if layer in self.layers:
            old_k, old_v = self.layers[layer]
            k = torch.cat([old_k, k], dim=2)
            v = torch.cat([old_v, v], dim=2)
        self.layers[layer] = (k, v)
        return k, v
