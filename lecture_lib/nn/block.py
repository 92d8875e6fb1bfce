"""The one Transformer block."""

from functools import partial

from torch import Tensor, nn

from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.multihead import MultiHeadAttention
from lecture_lib.nn.residual import Layer, Wiring, pre_norm


class Block(nn.Module):
    """Self-attention, optional cross-attention and a feed-forward network, each with a norm."""

    def __init__(
        self,
        *,
        attention: MultiHeadAttention,
        attention_norm: nn.Module,
        ffn: nn.Module,
        ffn_norm: nn.Module,
        wiring: Wiring = pre_norm,
        cross_attention: MultiHeadAttention | None = None,
        cross_norm: nn.Module | None = None,
    ) -> None:
        super().__init__()
        if (cross_attention is None) != (cross_norm is None):
            raise ValueError("Give cross_attention and cross_norm together, or neither.")
        self.attention_norm = attention_norm
        self.attention = attention
        self.cross_norm = cross_norm
        self.cross_attention = cross_attention
        self.ffn_norm = ffn_norm
        self.ffn = ffn
        self.wiring = wiring

    def forward(
        self,
        x: Tensor,  # (batch, time, width), in and out
        mask: Tensor | None = None,
        *,
        source: Tensor | None = None,  # (batch, source_time, width)
        source_mask: Tensor | None = None,
        positions: Tensor | None = None,
        bias: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        if (source is None) != (self.cross_attention is None):
            raise ValueError("A block needs a source if, and only if, it has cross-attention.")
        look = partial(self.attention, mask=mask, positions=positions, bias=bias, cache=cache)
        steps: list[tuple[Layer, Layer]] = [(self.attention_norm, look)]
        if self.cross_attention is not None and self.cross_norm is not None:
            consult = partial(self.cross_attention, source=source, mask=source_mask, cache=cache)
            steps.append((self.cross_norm, consult))
        steps.append((self.ffn_norm, self.ffn))
        return self.wiring(x, steps)
