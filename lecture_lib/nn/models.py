"""The three architectures: one or two stacks, and a head that turns vectors into logits."""

from torch import Tensor, nn

from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.stack import Stack


class Encoder(nn.Module):
    """Every position sees the whole input."""

    def __init__(self, stack: Stack, head: nn.Module) -> None:
        super().__init__()
        self.stack = stack
        self.head = head

    def forward(
        self, ids: Tensor, padding_mask: Tensor | None = None, *, mask: Tensor | None = None
    ) -> Tensor:
        return self.head(self.stack(ids, padding_mask, mask=mask))  # (batch, time, outputs)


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
        ids: Tensor,  # (batch, time)
        padding_mask: Tensor | None = None,
        *,
        mask: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        x = self.stack(ids, padding_mask, mask=mask, cache=cache)  # (batch, time, width)
        return self.head(x)  # (batch, time, vocabulary)


class EncoderDecoder(nn.Module):
    """An encoder reads the source; a decoder writes the target and consults the source."""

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
        source_ids: Tensor,  # (batch, source_time)
        target_ids: Tensor,  # (batch, time)
        source_mask: Tensor | None = None,  # (batch, source_time)
    ) -> Tensor:
        source = self.encoder(source_ids, source_mask)  # (batch, source_time, width)
        x = self.decoder(target_ids, source=source, source_mask=source_mask)
        return self.head(x)  # (batch, time, vocabulary)
