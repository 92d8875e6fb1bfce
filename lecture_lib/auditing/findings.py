"""What a probe hands back."""

from dataclasses import dataclass, field

from torch import Tensor

from lecture_lib.language import tr

Cell = tuple[int, int]  # (batch row, position), counted from 0


@dataclass(frozen=True)
class Influence:
    """moved[i, j]: how far the output at places[i] moved when the input at places[j] changed."""

    moved: Tensor
    places: list[int]  # positions, or batch rows
    mode: str


@dataclass(frozen=True)
class Finding:
    kind: str
    modes: tuple[str, ...]  # every mode in which it showed; the figures are from the first
    source: Cell | None  # the input that was changed, if a single one is to blame
    target: Cell  # the output that went wrong
    size: float  # the largest change in any of that output's features
    module: str | None  # the first submodule where it shows; "" is the model's own forward
    what: str = field(repr=False)
    where: str = field(repr=False)
    cause: str  # empty where the evidence points to none
    influence: Influence | None = field(default=None, repr=False, compare=False)
    # The same two inputs show the leak with the other of train and eval, and of gradients or none.
    in_opposite_mode: bool = field(default=False, repr=False, compare=False)

    @property
    def mode(self) -> str:
        return self.modes[0]

    def details(self) -> list[tuple[str, str]]:
        details = [
            (tr("Mode", "模式"), tr("; ", "；").join(self.modes)),
            (tr("First shows in", "最早出现于"), self.where),
            (tr("Likely cause", "可能的原因"), self.cause),
        ]
        return [(label, text) for label, text in details if text]

    def __str__(self) -> str:
        lines = [f"  {label}{tr(': ', '：')}{text}" for label, text in self.details()]
        return "\n".join([f"{self.kind}{tr(': ', '：')}{self.what}", *lines])
