"""From token ids to logits: a stack of blocks, and the three architectures that are made of it."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from lecture_lib.nn.attention import causal_mask, merge_masks, real_tokens
from lecture_lib.nn.block import Block
from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.positions import RelativePositionBias, positions_from_padding


class Stack(nn.Module):
    """Embeddings and blocks. With `causal` it is a decoder's stack, and without, an encoder's."""

    def __init__(
        self,
        *,
        tokens: nn.Embedding,
        blocks: Iterable[Block],
        causal: bool,
        context_length: int | None = None,
        positions: nn.Module | None = None,
        position_bias: RelativePositionBias | None = None,
        embedding_norm: nn.Module | None = None,
        final_norm: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.tokens = tokens
        self.positions = positions
        self.position_bias = position_bias
        self.embedding_norm = embedding_norm or nn.Identity()
        self.blocks = nn.ModuleList(blocks)
        self.final_norm = final_norm or nn.Identity()
        self.causal = causal
        self.context_length = context_length

    def forward(
        self,
        ids: Tensor,  # (batch, seq_len)
        padding_mask: Tensor | None = None,  # (batch, cached + seq_len)
        *,
        mask: Tensor | None = None,  # (seq_len, cached + seq_len); replaces the causal pattern
        source: Tensor | None = None,  # (batch, source_len, d_model)
        source_mask: Tensor | None = None,  # (batch, source_len)
        cache: KVCache | None = None,
    ) -> Tensor:
        self.check_input(ids, cache)
        batch, n_new = ids.shape
        n_keys = n_new + (cache.length if cache is not None else 0)
        if padding_mask is not None:
            padding_mask = real_tokens(padding_mask, batch, n_keys)
        if source is not None and source_mask is not None:
            source_mask = merge_masks(None, real_tokens(source_mask, batch, source.shape[1]))
        if mask is None and self.causal:
            mask = causal_mask(n_new, n_keys, device=ids.device)
        mask = merge_masks(mask, padding_mask)
        positions = self.number(ids, n_keys, padding_mask)  # (batch or 1, seq_len)
        bias = self.position_bias(n_new, n_keys) if self.position_bias is not None else None

        x = self.embed(ids, positions)  # (batch, seq_len, d_model)
        for block in self.blocks:
            x = block(
                x, mask, source=source, source_mask=source_mask,
                positions=positions, bias=bias, cache=cache,
            )  # fmt: skip
        if cache is not None:
            cache.length = n_keys
        return self.final_norm(x)  # (batch, seq_len, d_model)

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        x = self.tokens(ids)  # (batch, seq_len, d_model)
        if self.positions is not None:
            x = x + self.positions(positions).to(x.dtype)
        return self.embedding_norm(x)

    def number(self, ids: Tensor, n_keys: int, padding_mask: Tensor | None) -> Tensor:
        """The position ids of the new tokens: after the cached ones, not counting padding."""
        if padding_mask is None:
            positions, length = torch.arange(n_keys, device=ids.device)[None], n_keys
        else:
            positions = positions_from_padding(padding_mask)
            length = int(positions.max()) + 1
        if self.context_length is not None and length > self.context_length:
            raise ValueError(
                f"{length} tokens do not fit the model's context length of {self.context_length}."
            )
        return positions[:, -ids.shape[1] :]

    def check_input(self, ids: Tensor, cache: KVCache | None) -> None:
        if not isinstance(ids, Tensor) or ids.dtype not in (torch.int64, torch.int32):
            found = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
            raise TypeError(f"Token ids must be an integer tensor, not {found}.")
        if ids.dim() != 2 or ids.numel() == 0:
            raise ValueError(
                f"Token ids must be (batch, seq_len) and not empty, but are {tuple(ids.shape)}."
            )
        if ids.min() < 0 or ids.max() >= self.tokens.num_embeddings:
            raise ValueError(
                f"Token ids run from {int(ids.min())} to {int(ids.max())}, but the vocabulary "
                f"has ids 0 to {self.tokens.num_embeddings - 1}."
            )
        if cache is not None and not self.causal:
            raise ValueError(
                "Only a causal stack can use a cache: with bidirectional attention, "
                "a new token changes the keys and values of earlier ones."
            )


class Encoder(nn.Module):
    """Attention is bidirectional: every position sees the whole input."""

    def __init__(self, stack: Stack, head: nn.Module) -> None:
        super().__init__()
        self.stack = stack
        self.head = head

    def forward(
        self, ids: Tensor, padding_mask: Tensor | None = None, *, mask: Tensor | None = None
    ) -> Tensor:
        return self.head(self.stack(ids, padding_mask, mask=mask))  # (batch, seq_len, n_outputs)


class DecoderOnly(nn.Module):
    """Every position sees itself and the past, and scores the token that comes next."""

    def __init__(
        self,
        stack: Stack,
        head: nn.Module,
        *,
        eos_ids: tuple[int, ...] = (),
        pad_id: int | None = None,
    ) -> None:
        super().__init__()
        self.stack = stack
        self.head = head
        self.eos_ids = eos_ids  # generation stops at any of these
        self.pad_id = pad_id  # and fills the rest of the row with this

    def forward(
        self,
        ids: Tensor,  # (batch, seq_len)
        padding_mask: Tensor | None = None,
        *,
        mask: Tensor | None = None,
        cache: KVCache | None = None,
        last_only: bool = False,  # to generate, only the last position's logits are needed
    ) -> Tensor:
        x = self.stack(ids, padding_mask, mask=mask, cache=cache)  # (batch, seq_len, d_model)
        logits = self.head(x[:, -1])[:, None] if last_only else self.head(x)
        return logits  # (batch, seq_len or 1, vocab_size)


class EncoderDecoder(nn.Module):
    """An encoder reads the source; a decoder generates the target, with cross-attention to it."""

    def __init__(
        self,
        encoder: Stack,
        decoder: Stack,
        head: nn.Module,
        *,
        start_id: int = 0,
        eos_ids: tuple[int, ...] = (),
        pad_id: int | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.head = head
        self.start_id = start_id  # every target begins with this token
        self.eos_ids = eos_ids
        self.pad_id = pad_id

    def forward(
        self,
        source_ids: Tensor,  # (batch, source_len)
        target_ids: Tensor,  # (batch, seq_len)
        source_mask: Tensor | None = None,  # (batch, source_len)
        *,
        cache: KVCache | None = None,
        last_only: bool = False,
    ) -> Tensor:
        source = None if cache is None else cache.source
        if source is None:
            source = self.encoder(source_ids, source_mask)  # (batch, source_len, d_model)
        if cache is not None:
            cache.source = source
        x = self.decoder(target_ids, source=source, source_mask=source_mask, cache=cache)
        logits = self.head(x[:, -1])[:, None] if last_only else self.head(x)
        return logits  # (batch, seq_len or 1, vocab_size)
