"""What all probes share: a budget, the search for the input at fault, and making a finding."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from lecture_lib.auditing.calling.inputs import Inputs
from lecture_lib.auditing.findings import Cell, Finding, Influence
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Forward, Mode, Subject

COSTLY_SECONDS = 0.05  # for one call
FAINT = 1e-3  # a change this small may be rounded away


@dataclass
class Bench:
    """A model, ready to be probed."""

    subject: Subject
    forward: Forward
    inputs: Inputs
    x: Tensor  # the example, enlarged if it was too small to show a leak
    causal: bool
    # If only the last position is returned, `forward` goes prefix by prefix and cannot see ahead.
    # The future is then probed here, on the tensor that the last position is cut out of.
    inner: "Bench | None" = None
    brief: bool = False  # each probe makes as few calls as it can

    @property
    def in_time(self) -> "Bench":
        return self.inner or self

    @property
    def seconds(self) -> float:
        return self.subject.seconds(self.x) * (1 if self.inner is None else self.x.shape[1])

    @property
    def costly(self) -> bool:
        return self.seconds > COSTLY_SECONDS

    def affordable(self, seconds: float, least: int, most: int) -> int:
        """How many calls fit into about this time. Disturbed weights get only the least."""
        fit = 0 if self.subject.stand_ins else int(seconds / self.seconds)
        return max(least, min(most, fit))

    def cells(self, rows: int | slice = slice(None), times: int | slice = slice(None)) -> Tensor:
        """(batch, seq_len), true at [rows, positions]."""
        cells = torch.zeros(self.x.shape[:2], dtype=torch.bool)
        cells[rows, times] = True
        return cells

    def trial(self, base: Call, changed: Tensor, watched: Tensor, turn: int = 0) -> Trial:
        after = Call(base.forward, self.inputs.change(base.x, changed, turn))
        return Trial(base, after, watched, seed=turn)

    def finding(
        self,
        kind: str,
        module: nn.Module | None,
        *,
        source: Cell | None = None,
        target: Cell,
        size: float,
        what: str,
        cause: str,
        influence: Influence | None = None,
        in_opposite_mode: bool = False,
    ) -> Finding:
        name = None
        if module is None:
            where = tr("no submodule that could be traced", "未能定位到任何子模块")
        else:
            name = self.subject.names[module]
            where = f"{name or tr('forward of the model itself', '模型自身的 forward')}"
            where += f" ({type(module).__name__})"
        modes = (str(self.subject.mode),)
        return Finding(
            kind, modes, source, target, size, name, what, where, cause, influence, in_opposite_mode
        )


@dataclass(frozen=True)
class Witness:
    """Two inputs that differ at `source` alone, and whose outputs differ at `target`."""

    trial: Trial
    source: Cell
    target: Cell
    size: float


def peak(values: Tensor) -> Cell:
    row, position = divmod(int(values.double().argmax()), values.shape[1])
    return row, position


def mix(trial: Trial, cells: Tensor) -> Call:
    """The first call, with the second's input at `cells`."""
    x = trial.before.x.clone()
    x[cells] = trial.after.x[cells]
    return Call(trial.before.forward, x)


def narrow(judge: Judge, trial: Trial) -> Witness:
    """Halve the change until one input is left.

    Going from the first input to the second by way of a mixture, one of the two steps has to move
    the output. So this works even where only a combination of tokens sets the leak off.
    """
    moved = judge.measure(trial)
    while True:
        differs = trial.before.x != trial.after.x
        changed = differs.reshape(*differs.shape[:2], -1).any(dim=-1)  # (batch, seq_len)
        if changed.sum() <= 1:
            break
        first_half = changed & (changed.flatten().cumsum(0).view_as(changed) <= changed.sum() // 2)
        middle = mix(trial, first_half)
        steps = [replace(trial, after=middle), replace(trial, before=middle)]
        sizes = [judge.measure(step) for step in steps]
        best = int(sizes[1].max() > sizes[0].max())
        if not sizes[best].any():
            break
        trial, moved = steps[best], sizes[best]
    return Witness(trial, peak(changed), peak(moved), float(moved.max()))


def first_witness(judge: Judge, trials: Iterable[Trial]) -> Witness | None:
    return next((narrow(judge, trial) for trial in trials if judge.convicts(trial)), None)


def shows_in_opposite_mode(subject: Subject, witness: Witness) -> bool:
    """A faint or rare leak may be found in only some modes by chance."""
    mode, judge = subject.mode, Judge(subject)
    try:
        subject.enter(Mode(not mode.training, not mode.gradients))
        if witness.size < FAINT:
            judge.use_float64(witness.trial)
        return judge.convicts(witness.trial)
    except CannotProbe:
        return False
    finally:
        subject.enter(mode)


def class_name(module: nn.Module | None) -> str:
    """With its base classes, so that a subclass of BatchNorm is known for one."""
    return "" if module is None else " ".join(kind.__name__ for kind in type(module).__mro__)


def is_leaf(module: nn.Module | None) -> bool:
    return module is not None and not list(module.children())


def batch_norm() -> str:
    return tr(
        "BatchNorm takes its statistics over all rows and positions. Use LayerNorm or RMSNorm, "
        "which work on each token alone.",
        "BatchNorm 在所有行、所有位置上求统计量。请改用只处理单个 token 的 LayerNorm 或 RMSNorm。",
    )
