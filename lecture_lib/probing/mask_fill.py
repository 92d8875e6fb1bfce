"""Does a mask hide positions with a finite number, such as -1e4, in place of -inf?

The experiment has three steps. With the attention scores set to 0, whatever still lowers the
softmax's input is the fill. With the scores far below that fill, a hidden token must move an
output. With the same scores and the fill lowered further still, it must not.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lecture_lib.probing.attention_scores import ScoreWatcher, Site
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.operations import can_watch, step_by_step
from lecture_lib.probing.outputs import CannotProbe, finite_gaps, not_finite
from lecture_lib.probing.subject import MODES, Conditions, Subject

HIGHEST_FILL = -5.0
LOWEST_FILL = -1e30  # anything lower, such as finfo.min, is as good as -inf
LOWEST_HALF_FILL = -60_000.0  # the same in float16
OUT_OF_REACH = -1e8  # a fill below this is finite, but training hardly brings scores so low
DEPTH = 1e4  # the scores are set to this many times the fill, since they may yet be scaled down


@dataclass(frozen=True)
class MaskFill:
    value: float  # as the softmax gets it
    size: float  # how far a hidden token moved an output, with the scores below the fill

    @property
    def within_reach(self) -> bool:
        """True for -1e4, and false for -1e9."""
        return self.value > OUT_OF_REACH


class ZeroScores(ScoreWatcher):
    """Sets the scores at `sites` to 0, and notes which entries the softmax gets lowered."""

    def __init__(self, subject: Subject, sites: Iterable[Site] = ()) -> None:
        super().__init__(subject)
        self.sites = set(sites)
        self.fills: dict[Site, float] = {}
        self.filled: dict[Site, list[Tensor]] = {}  # for each operation of the softmax
        is_half = any(tensor.dtype == torch.float16 for tensor in subject.tensors())
        self.lowest = LOWEST_HALF_FILL if is_half else LOWEST_FILL

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        if site in self.sites:
            result.zero_()

    def on_softmax(self, site: Site, scores: Tensor) -> None:
        lowered = scores.float() - scores.max().clamp(min=0)
        filled = (lowered <= HIGHEST_FILL) & (lowered > self.lowest)
        self.filled.setdefault(site, []).append(filled)
        if filled.any():  # a position bias may lower some entries too, but by less
            lowest = lowered[filled].min()
            typical = lowered[filled & (lowered < 0.75 * lowest)].median()
            self.fills[site] = float(f"{float(typical):.3g}")


class LowScores(ScoreWatcher):
    """Sets the scores to random numbers far below their site's fill."""

    def __init__(
        self, subject: Subject, fills: dict[Site, float], repairs: dict[Site, list[Tensor]]
    ) -> None:
        super().__init__(subject)
        self.fills = fills
        self.repairs = {site: iter(filled) for site, filled in repairs.items()}

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        if site in self.fills:
            depth = max(DEPTH * self.fills[site], 0.9 * torch.finfo(result.dtype).min)
            result.uniform_(depth, depth / 2)

    def on_softmax(self, site: Site, scores: Tensor) -> None:
        filled = next(self.repairs[site], None) if site in self.repairs else None
        if filled is not None and filled.shape == scores.shape and filled.any():
            scores.masked_fill_(filled, torch.finfo(scores.dtype).min)  # -inf could give NaN


def finite_mask_fill(model: Callable[..., Any], example: Tensor) -> MaskFill | None:
    """The finite fill of the model's causal mask, if low scores make the future leak through it.

    example is (batch, seq_len) ids or (batch, seq_len, features) floats. The answer is None for a
    fill of -inf, and wherever the experiment cannot be made. The model is left as it was.
    """
    subject = Subject(model, example.device)
    with subject.protected(), suppress(CannotProbe):
        subject.enter(MODES[0])
        subject.meet(model, example)
        return find_fill(subject, list(cut_trials(Call(model, example.detach().cpu()))))
    return None


def cut_trials(base: Call) -> Iterator[Trial]:
    """Change the input from a few cuts onwards, and watch the outputs before each."""
    x = base.x
    batch, seq_len = x.shape[:2]
    if x.is_floating_point():
        other = x + torch.rand(x.shape, generator=torch.Generator().manual_seed(0)).to(x)
    else:  # ids up to the example's largest are safe
        other = (x + 1) % max(int(x.max()) + 1, 2)
    cuts = [seq_len // 2, 1, seq_len - 1, seq_len // 2 + 1]
    for seed, cut in enumerate(cut for cut in cuts if 0 < cut < seq_len):
        changed = torch.cat([x[:, :cut], other[:, cut:]], dim=1)
        past = (torch.arange(seq_len) < cut).expand(batch, seq_len)
        yield Trial(base, Call(base.forward, changed), past, seed)


def find_fill(subject: Subject, trials: list[Trial]) -> MaskFill | None:
    """The same experiment in the subject's present mode, for any mask.

    Each trial changes tokens that the mask should hide from the watched positions. They all start
    from the same call. If layers differ, the answer is the fill that is nearest to 0.
    """
    if not trials or not can_watch():
        return None
    with suppress(CannotProbe):
        zero = read_fills(subject, trials[0].before)
        if not zero.fills or not any(leak(subject, trial, zero.fills, {}) for trial in trials):
            return None
        for value in sorted(set(zero.fills.values()), reverse=True):
            fills = {site: fill for site, fill in zero.fills.items() if fill == value}
            for trial in trials:
                size = leak(subject, trial, fills, repairs={})
                if size and leak(subject, trial, fills, repairs=zero.filled) == 0:
                    return MaskFill(value, size)
    return None


def fill_behind(judge: Judge, trial: Trial) -> float | None:
    """The finite fill behind the leak that this trial shows already, if a lower fill ends it."""
    subject = judge.subject
    if judge.sampling or not can_watch():
        return None

    def leaks(repairs: dict[Site, list[Tensor]]) -> bool:
        def repaired(x: Tensor) -> Any:
            return step_by_step(LowScores(subject, {}, repairs), trial.before.forward)(x)

        calls = Call(repaired, trial.before.x), Call(repaired, trial.after.x)
        return bool(judge.measure(Trial(*calls, trial.watched, trial.seed)).any())

    with suppress(CannotProbe):
        zero = read_fills(subject, trial.before)
        if zero.fills and leaks({}) and not leaks(zero.filled):
            return max(zero.fills.values())
    return None


def read_fills(subject: Subject, call: Call) -> ZeroScores:
    """The first call finds the scores. Most models need no second, which sets them to 0."""
    watcher = ZeroScores(subject)
    run(subject, watcher, call)
    if watcher.fills:
        watcher = ZeroScores(subject, watcher.filled)
        run(subject, watcher, call)
    return watcher


def run(subject: Subject, watcher: ScoreWatcher, call: Call, seed: int = 0) -> Tensor:
    subject.enter(subject.mode)
    return subject.run(step_by_step(watcher, call.forward), call.x, Conditions(seed))


def leak(
    subject: Subject, trial: Trial, fills: dict[Site, float], repairs: dict[Site, list[Tensor]]
) -> float | None:
    """How far the watched outputs move under low scores. None if they are not finite."""
    before, after = (
        run(subject, LowScores(subject, fills, repairs), call, trial.seed)
        for call in (trial.before, trial.after)
    )
    if ((not_finite(before) | not_finite(after)) & trial.watched).any():
        return None
    return float(finite_gaps(before, after, max(1e-4, 2 * subject.eps))[trial.watched].max())
