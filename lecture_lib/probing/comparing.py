"""Did the output really move, or was that the model's state, its randomness or its rounding?"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lecture_lib.probing.outputs import CannotProbe, finite_gaps, gaps, not_finite
from lecture_lib.probing.subject import Conditions, Forward, Subject

FLOAT32_EPS = torch.finfo(torch.float32).eps
GROSS = 1e-2  # a share of the output that float32 rounding does not reach
MOST_WEIGHTS_IN_FLOAT64 = 400_000_000
N_SAMPLES = 12  # of each input, for a model that no seed makes repeatable


@dataclass(frozen=True, eq=False)
class Call:
    forward: Forward
    x: Tensor


@dataclass(frozen=True, eq=False)
class Trial:
    """Two calls whose outputs must agree wherever `watched`, (batch, seq_len), is true."""

    before: Call
    after: Call
    watched: Tensor
    seed: int = 0


class Judge:
    """Compares bit for bit at first. Each difference makes it rule out one innocent cause.

    What it had to rule out once stays ruled out, so one Judge serves one probe in one mode.
    With exact=False the two calls work on different shapes, and always round differently.
    """

    def __init__(self, subject: Subject, exact: bool = True) -> None:
        self.subject = subject
        self.exact = exact
        self.conditions = Conditions()
        self.tolerance = 0.0 if exact or subject.eps > FLOAT32_EPS else 128 * subject.eps
        self.floor = 0.0
        self.sampling = False  # the model cannot be made to repeat itself
        self.rounding_settled = False
        self.responded = False  # some output, watched or not, has moved
        self.before = self.after = torch.empty(0)  # the outputs of the latest trial
        self.last: tuple[tuple[Call, Conditions], Tensor] | None = None

    @property
    def rounding(self) -> float:
        """The share of an output that rounding may explain, under the present conditions."""
        if self.conditions.precise:
            return self.tolerance
        eps = self.subject.eps
        return min(100 * eps, eps**0.5) if self.exact else max(eps, FLOAT32_EPS) ** 0.5

    def run(self, call: Call, seed: int) -> Tensor:
        return self.subject.run(call.forward, call.x, replace(self.conditions, seed=seed))

    def outputs(self, trial: Trial) -> tuple[Tensor, Tensor]:
        key = (trial.before, replace(self.conditions, seed=trial.seed))
        if self.last is None or self.last[0] != key:  # many trials share their first call
            self.last = (key, self.run(trial.before, trial.seed))
        return self.last[1], self.run(trial.after, trial.seed)

    def measure(self, trial: Trial) -> Tensor:
        """How far each watched position moved under the present conditions: (batch, seq_len)."""
        if self.sampling:
            moved = self.sample(trial)
        else:
            self.before, self.after = self.outputs(trial)
            moved = self.compare(trial)
        self.responded |= bool(moved.any())
        return moved.where(trial.watched, 0.0)

    def compare(self, trial: Trial) -> Tensor:
        """NaN counts as a move, unless it is handed to a caller that reports it by itself."""
        if self.subject.nan_calls is None:
            return gaps(self.before, self.after, self.tolerance, self.floor)
        for call, output in [(trial.before, self.before), (trial.after, self.after)]:
            if not self.conditions.precise and not_finite(output).any():
                self.subject.nan_calls.append((call.forward, call.x, trial.seed))
        return finite_gaps(self.before, self.after, self.tolerance, self.floor)

    def convicts(self, trial: Trial) -> bool:
        """Whether a watched position moves, with every innocent cause ruled out."""
        while (moved := self.measure(trial)).any():
            if self.sampling or not (
                self.rule_out_state(trial)
                or self.rule_out_randomness(trial)
                or self.rule_out_rounding(trial, float(moved.max()))
            ):
                return True
        return False

    def rule_out_state(self, trial: Trial) -> bool:
        """Each `rule_out` returns whether it changed the conditions."""
        again = [(trial.before, self.before)] * 2 + [(trial.after, self.after)] * 2
        if not any(
            finite_gaps(old, self.run(call, trial.seed), self.rounding).any() for call, old in again
        ):
            return False
        if self.conditions.fresh:
            self.sampling = True
        self.conditions = replace(self.conditions, fresh=True)
        return True

    def rule_out_randomness(self, trial: Trial) -> bool:
        if self.conditions.steady:
            return False
        if not finite_gaps(self.before, self.run(trial.before, trial.seed + 1)).any():
            return False
        self.conditions = replace(self.conditions, steady=True)
        return True

    def rule_out_rounding(self, trial: Trial, size: float) -> bool:
        if self.rounding_settled or size == torch.inf:
            return False
        gross = (finite_gaps(self.before, self.after, GROSS) * trial.watched).any()
        if gross and self.exact and self.subject.eps <= FLOAT32_EPS:
            return False
        if self.use_float64(trial):
            self.floor = 1e-6 * size  # noise falls about 1e9 times from float32 to float64
        else:
            self.tolerance = self.rounding
        self.rounding_settled = True
        return True

    def use_float64(self, trial: Trial) -> bool:
        """Switch to float64, if the model runs there and computes the same function."""
        if self.subject.n_weights() > MOST_WEIGHTS_IN_FLOAT64:
            return False
        precise = replace(self.conditions, precise=True)
        native = self.run(trial.before, trial.seed).double()
        try:
            for call in (trial.after, trial.before):
                wide = self.subject.run(call.forward, call.x, replace(precise, seed=trial.seed))
        except CannotProbe:
            return False
        if wide.shape != native.shape or (wide.is_floating_point() and wide.element_size() < 8):
            return False
        if (wide.double() - native).abs().nanmedian() > 0.25 * native.abs().nanmedian():
            return False
        self.conditions, self.rounding_settled = precise, True
        self.tolerance = 1e-12 if self.exact else 1e-9
        return True

    def sample(self, trial: Trial) -> Tensor:
        """Compare averages, and count only a gap well beyond the scatter between calls."""
        runs: list[list[Tensor]] = [[], []]
        order = torch.randperm(2 * N_SAMPLES, generator=torch.Generator().manual_seed(trial.seed))
        for side in (order % 2).tolist():  # shuffled, so that a drift touches both alike
            runs[side].append(self.run((trial.before, trial.after)[side], trial.seed).double())
        before, after = torch.stack(runs[0]), torch.stack(runs[1])  # (sample, batch, seq_len, ...)
        scatter = torch.maximum(before.std(0), after.std(0)).nan_to_num(0.0, 0.0).amax(-1)
        moved = finite_gaps(before.mean(0), after.mean(0), self.rounding)
        return moved * (moved > 2.5 * (scatter * trial.watched).max())
