"""Heads that do a little more than one matrix product to turn vectors into logits."""

from torch import Tensor, nn

from lecture_lib.nn.feedforward import Activation


class ScaledHead(nn.Module):
    """Shrinks the vectors first, for a table whose size was chosen for embedding tokens."""

    def __init__(self, width: int, vocab_size: int, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.output = nn.Linear(width, vocab_size, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(x * self.scale)  # (..., vocabulary)


class MaskedTokenHead(nn.Module):
    """One more layer and a norm, then the scores of the token that belongs at each position."""

    def __init__(
        self, width: int, vocab_size: int, activation: Activation, norm: nn.Module
    ) -> None:
        super().__init__()
        self.dense = nn.Linear(width, width)
        self.activation = activation
        self.norm = norm
        self.output = nn.Linear(width, vocab_size)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.norm(self.activation(self.dense(x))))  # (..., vocabulary)
