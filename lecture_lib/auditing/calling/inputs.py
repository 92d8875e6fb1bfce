"""Inputs that resemble the example, and where to cut them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lecture_lib.language import tr
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Forward, Subject

LOUDNESS = (1.0, 4.0, 1.0, 0.25)  # of new floats, round by round


def checked_example(example: Any) -> Tensor:
    if isinstance(example, list | tuple | np.ndarray):
        with suppress(ValueError, TypeError):
            example = torch.tensor(example)
    if not isinstance(example, Tensor):
        name = type(example).__name__
        raise TypeError(
            tr(
                f"The example must be a tensor, not {name}. From a tokenizer, pass its input_ids.",
                f"示例必须是张量，而不是 {name}。若来自分词器，请传入其中的 input_ids。",
            )
        )
    fits = example.dim() >= 2 and example.numel() > 0
    if not fits or example.dtype == torch.bool or example.is_complex():
        found = f"{tuple(example.shape)}, {example.dtype}"
        raise ValueError(
            tr(
                "The example must be (batch, seq_len) token ids or (batch, seq_len, features) "
                f"floats, and not empty, but is {found}. For a single sequence, pass "
                "example[None].",
                "示例必须是非空的 (batch, seq_len) token 编号或 (batch, seq_len, features) 浮点数，"
                f"现在却是 {found}。只有一条序列时，请传入 example[None]。",
            )
        )
    if not example.isfinite().all():
        raise ValueError(tr("The example holds NaN or infinity.", "示例里含有 NaN 或无穷大。"))
    return example


class TableWatch(TorchFunctionMode):
    """Notes the size of every embedding in which the given ids are looked up."""

    def __init__(self, ids: Tensor) -> None:
        super().__init__()
        self.ids = ids.flatten().long().sort().values
        self.sizes: list[int] = []
        self.pad_id: int | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.embedding and self.are_ids(args[0]):
            self.sizes.append(len(args[1]))
            self.pad_id = kwargs.get("padding_idx")
        elif func is Tensor.__getitem__ and self.are_ids(args[1]):
            self.sizes.append(len(args[0]))
        elif func is F.one_hot and args and self.are_ids(args[0]):
            self.sizes.append(args[1] if len(args) > 1 else kwargs.get("num_classes", -1))
        return func(*args, **kwargs)

    def are_ids(self, value: Any) -> bool:
        if not isinstance(value, Tensor) or value.dtype not in (torch.int32, torch.int64):
            return False
        return torch.equal(value.flatten().long().sort().values.cpu(), self.ids)


class Inputs:
    """Draws from a generator of its own, so the same example always gets the same probes."""

    def __init__(self, example: Tensor) -> None:
        self.example = example
        self.generator = torch.Generator().manual_seed(0)
        self.are_ids = not example.is_floating_point()
        self.pad_id: int | None = None
        if self.are_ids:
            self.low = min(int(example.min()), 0)
            self.set_vocabulary(max(int(example.max()) + 1, 2))

    def set_vocabulary(self, size: int) -> None:
        # Ids that are special in many models are dealt first, then each id once, then any.
        count = min(size - self.low, 2**20)
        deck = self.low + torch.randperm(count, generator=self.generator)
        deck = torch.cat([torch.tensor([size - 1, 0, 1]), deck])
        real = deck[deck != self.pad_id] if self.pad_id is not None else deck
        self.deck, self.dealt = (real if len(real.unique()) > 1 else deck), 0
        # A model may take some id for padding, and then has nothing to read if it comes first.
        self.openers = self.example[:, :2].unique().long()
        if len(self.openers) == 1:
            first = int(self.openers)
            self.openers = torch.tensor([first, size // 2 if size // 2 != first else first - 1])

    def learn_vocabulary(self, subject: Subject, forward: Forward) -> None:
        """Go beyond the example's largest id only as far as the model's own embedding does."""
        if not self.are_ids:
            return
        ids = self.draw()
        watch = TableWatch(ids)

        def watched(x: Tensor) -> Any:
            with watch:
                return forward(x)

        with suppress(CannotProbe):
            subject.run(watched, ids)
        if watch.sizes and min(watch.sizes) > max(int(self.example.max()), 1):
            known = int(self.deck.max()) + 1
            self.pad_id = watch.pad_id
            self.set_vocabulary(min(watch.sizes))
            try:
                subject.run(forward, self.draw())
            except CannotProbe:  # the embedding is larger than what the rest of the model accepts
                self.set_vocabulary(known)

    def deal(self, shape: torch.Size) -> Tensor:
        index = (self.dealt + torch.arange(shape.numel())) % len(self.deck)
        self.dealt += shape.numel()
        if self.dealt > len(self.deck) + shape.numel() or shape.numel() > len(self.deck):
            index = torch.randint(len(self.deck), index.shape, generator=self.generator)
        return self.deck[index].view(shape).to(self.example.dtype)

    def open(self, shape: torch.Size) -> Tensor:
        index = torch.randint(len(self.openers), shape, generator=self.generator)
        return self.openers[index].to(self.example.dtype)

    def draw(self, turn: int = 0, shape: tuple[int, ...] | None = None) -> Tensor:
        """A whole new input, of the example's (batch, seq_len) unless another is given."""
        size = torch.Size((*(shape or self.example.shape[:2]), *self.example.shape[2:]))
        if self.are_ids:
            ids = self.deal(size)
            ids[:, 0] = self.open(ids[:, 0].shape)
            return ids
        example = self.example.double()
        spread = float(example.std(correction=0)) or float(example.abs().max()) or 1.0
        noise = torch.randn(size, generator=self.generator, dtype=torch.float64)
        x = example.mean() + LOUDNESS[turn % len(LOUDNESS)] * spread * noise
        if turn % 2 == 0 and example.min() > 0:
            x = x.abs()  # the model may take a root or a logarithm
        largest = torch.finfo(self.example.dtype).max
        return x.clamp(-largest, largest).to(self.example.dtype)

    def base(self, turn: int, example: Tensor) -> Tensor:
        """What a round starts from: the example, then new inputs, some of one repeated token."""
        if turn == 0:
            return example
        x = self.draw(2 * turn, example.shape[:2])
        if turn % 4 == 3 and x.shape[1] > 2:
            x[:, 2:] = x[:, 1:2]
        return x

    def change(self, x: Tensor, cells: Tensor, turn: int = 0) -> Tensor:
        """x with new values where `cells`, (batch, seq_len), is true. Never a mere shift."""
        changed = x.clone()
        if not self.are_ids:
            changed[cells] = self.draw(turn, x.shape[:2])[cells]
            return changed
        stale = cells.view(*cells.shape, *[1] * (x.dim() - 2)).expand_as(x)
        for _ in range(20):  # deal again where a token drew itself
            changed[stale] = self.deal(torch.Size([int(stale.sum())]))
            if stale[:, 0].any():
                changed[:, 0] = self.open(x[:, 0].shape).where(stale[:, 0], changed[:, 0])
            stale = stale & (changed == x)
            if not stale.any():
                break
        return changed

    def grown(self, batch: int, seq_len: int) -> Tensor:
        """The example in the corner of a larger input."""
        x = self.draw(shape=(batch, seq_len))
        x[: self.example.shape[0], : self.example.shape[1]] = self.example
        return x


def choose_cuts(seq_len: int, limit: int, turn: int = 0) -> list[int]:
    """Cut c changes positions c onwards and watches those before it. All cuts, if they fit.

    Otherwise: the first and the last; powers of two, where blocks and windows tend to end, up to
    a quarter of the limit; and an even grid for the rest, which moves on with each `turn`.
    """
    if seq_len - 1 <= limit:
        return list(range(1, seq_len))
    powers = [2**n for n in range((seq_len - 1).bit_length())][::-1]
    cuts = set([1, seq_len - 1, *powers[: limit // 4]][:limit])
    others = [cut for cut in range(1, seq_len) if cut not in cuts]
    n_more = limit - len(cuts)
    cuts.update(others[int((i + turn % 4 / 4) * len(others) / n_more)] for i in range(n_more))
    return sorted(cuts)
