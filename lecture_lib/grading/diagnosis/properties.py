"""Properties that the right function has and the answer lacks: of its shape, values and reach."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lecture_lib.grading.arrays import agree
from lecture_lib.grading.arrays import wrong_shape as shape_words
from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence, Function, Trial
from lecture_lib.grading.diagnosis.repairs import watched
from lecture_lib.grading.diagnosis.steps import Step
from lecture_lib.grading.parts import Part
from lecture_lib.language import tr


def arrays(evidence: Evidence) -> Iterator[tuple[Trial, np.ndarray]]:
    """The misses that have the right shape."""
    for trial in evidence.misses:
        if isinstance(trial.got, np.ndarray) and trial.got.shape == trial.right.shape:
            yield trial, trial.got


def rerun(evidence: Evidence, function: Function, trial: Trial, place: int, value: Any) -> Any:
    """The output with one argument replaced, or None if it has not the right shape."""
    torch.default_generator.manual_seed(1)
    arguments = [value if n == place else old for n, old in enumerate(trial.arguments)]
    output = evidence.run(function, arguments)
    return output if isinstance(output, np.ndarray) and output.shape == trial.right.shape else None


def noise(like: Tensor) -> Tensor:
    return torch.randn(like.shape, generator=torch.Generator().manual_seed(2)).to(like.dtype)


def variants(value: Any) -> list[Any]:
    if isinstance(value, Tensor) and value.is_floating_point():
        return [value + noise(value)]
    if isinstance(value, Tensor):
        return [torch.ones_like(value), value.roll(1, -1)]
    if isinstance(value, Part):
        return [Part("", lambda x: value(x).cos())]
    return [3 * value + 1] if isinstance(value, float) else []


def unused_arguments(evidence: Evidence) -> dict[str, bool]:
    """For each argument whose change should show: whether it never does."""
    unused: dict[str, bool] = {}
    for trial in evidence.trials:
        for place, name in enumerate(evidence.parameters):
            for value in variants(trial.arguments[place]) if unused.get(name, True) else []:
                right = rerun(evidence, evidence.right, trial, place, value)
                if isinstance(trial.got, np.ndarray) and right is not None:
                    arguments = [*trial.arguments[:place], value, *trial.arguments[place + 1 :]]
                    got = evidence.run(evidence.answer, arguments)
                    same = isinstance(got, np.ndarray) and np.array_equal(got, trial.got, True)
                    if not same or not agree(right, trial.right, 10 * trial.tolerance):
                        unused[name] = same and unused.get(name, True)
    return unused


def unused_argument(evidence: Evidence) -> Cause | None:
    if not any(isinstance(t.got, np.ndarray) and t.got.any() for t in evidence.trials):
        return None  # a result that is always zero hides what it was computed from
    names = [name for name, unused in unused_arguments(evidence).items() if unused]
    return Cause(broken.UNUSED, {"name": names[0]}) if names else None


def wrong_shape(evidence: Evidence) -> Cause | None:
    for trial in evidence.misses:
        if isinstance(trial.got, np.ndarray) and trial.got.shape != trial.right.shape:
            got, right = trial.got.shape, trial.right.shape
            details: dict[str, object] = {"shapes": shape_words(trial.got, trial.right)}
            if len(got) != len(right):
                return Cause(
                    broken.SPARE_AXIS if len(got) > len(right) else broken.LOST_AXIS,
                    details,
                    trial=trial,
                )
            details["axis"] = next(n for n in range(len(got)) if got[n] != right[n])
            mistake = broken.AXES_ORDER if sorted(got) == sorted(right) else broken.AXIS_LENGTH
            return Cause(mistake, details, trial=trial)
    return None


def randomness(evidence: Evidence) -> Cause | None:
    for trial, _ in arrays(evidence) if not evidence.returns_mask else []:
        first, second = (evidence.run(evidence.answer, trial.arguments) for _ in range(2))
        if isinstance(first, np.ndarray) and not np.array_equal(first, second, equal_nan=True):  # type: ignore[arg-type]
            return Cause(broken.RANDOM, trial=trial)
    return None


def why_nan(step: Step) -> str:
    """What the first step that gave NaN did."""
    infinite = any(tensor.isinf().any() for tensor in step.tensors) or any(
        isinstance(value, float) and math.isinf(value) for value in step.operands.values()
    )
    if step.name in ("mul", "matmul", "einsum") and infinite:
        return tr("This line computes 0 × ∞.", "这一行算了 0 × ∞。")
    if step.name in ("add", "sub", "rsub") and infinite:
        return tr(
            "This line subtracts an infinity from itself, as in (−∞) − (−∞).",
            "这一行让两个无穷大相互抵消，例如 (−∞) − (−∞)。",
        )
    if step.name == "div":
        return tr("This line computes 0 / 0 or ∞ / ∞.", "这一行算了 0 / 0 或 ∞ / ∞。")
    if "softmax" in step.name and infinite:
        return tr(
            "This line takes a softmax of scores that are all −∞, or that include +∞.",
            "这一行做 softmax 的分数全是 −∞，或者含有 +∞。",
        )
    if step.name in ("sqrt", "rsqrt", "log", "pow"):
        return tr(
            "This line takes the root or the logarithm of a negative number.",
            "这一行对负数开方或取了对数。",
        )
    return tr("It first appears in this line.", "它最先出现在这一行。")


def nan(evidence: Evidence) -> Cause | None:
    for trial, got in arrays(evidence):
        if np.isnan(got).any() and (first := watched(evidence, trial, {})[1].first_nan):
            return Cause(broken.NAN, {"why": why_nan(first[0])}, first[1], trial)
    return None


def only_nan(evidence: Evidence) -> Cause | None:
    """Every number that the answer does give is right, so NaN is the mistake and no symptom."""
    found = list(arrays(evidence))
    rest = [agree(trial.right, got, trial.tolerance) for trial, got in found]
    if len(found) == len(evidence.misses) < len(evidence.trials) and all(rest):
        return nan(evidence)
    return None


def shared_rows(evidence: Evidence) -> Cause | None:
    def is_repeated(rows: Any) -> bool:
        many = isinstance(rows, list) and len(rows) > 1 and isinstance(rows[0], list)
        return many and all(row is rows[0] for row in rows)

    for trial, got in arrays(evidence):
        if got.ndim > 1 and not np.diff(got, axis=-2).any() and np.diff(trial.right, axis=-2).any():
            for step, line in watched(evidence, trial, {})[1].seen.values():
                if any(map(is_repeated, step.arguments)):
                    return Cause(broken.SAME_LIST, line=line, trial=trial)
    return None


def first_place(flags: np.ndarray) -> list[int]:
    return [int(index) for index in np.argwhere(flags)[0]]


def negation(evidence: Evidence) -> Cause | None:
    flipped = [got for trial, got in arrays(evidence) if (got == 1 - trial.right).all()]
    return (
        Cause(broken.NEGATED)
        if evidence.returns_mask and len(flipped) == len(evidence.trials)
        else None
    )


def mask_axis(evidence: Evidence) -> Cause | None:
    for trial, got in arrays(evidence) if evidence.returns_mask else []:
        for axis in range(got.ndim):
            steady = not any(np.diff(other.right, axis=axis).any() for other in evidence.trials)
            if steady and np.diff(got, axis=axis).any():
                return Cause(broken.VARIES, {"axis": axis}, trial=trial)
    return None


def whole_factor(evidence: Evidence) -> Cause | None:
    """Single numbers are always in some ratio. Only a count, in every case, says something."""
    ratios = [(t, float(got / t.right)) for t, got in arrays(evidence) if got.ndim == 0 and got > 0]
    counts = np.array([max(ratio, 1 / ratio) for _, ratio in ratios])
    if len(ratios) > 2 and np.allclose(counts, counts.round(), atol=0.01) and counts.min() > 1.5:
        return Cause(broken.FACTOR, {"factor": f"{ratios[0][1]:.3g}"}, trial=ratios[0][0])
    return None


def mask_balance(evidence: Evidence) -> Cause | None:
    found = list(arrays(evidence)) if evidence.returns_mask else []
    for mistake, wrong in [(broken.LOOSE, np.greater), (broken.STRICT, np.less)]:
        if found and all((wrong(got, t.right) == (got != t.right)).all() for t, got in found):
            trial, got = found[0]
            return Cause(mistake, {"target": first_place(got != trial.right)}, trial=trial)
    return None


def scale_of(got: np.ndarray, right: np.ndarray, axis: int | None) -> np.ndarray:
    squares = (right * right).sum(axis, keepdims=True)
    return (got * right).sum(axis, keepdims=True) / np.where(squares > 0, squares, 1)


def simple_relation(evidence: Evidence) -> Cause | None:
    """A relation to the right values that holds on every miss, and on enough numbers to count."""
    found = list(arrays(evidence))
    if evidence.returns_mask or not found or max(got.size for _, got in found) < 4:
        return None
    trial, got = found[0]

    def always(model: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> bool:
        return all(agree(g, model(g, t.right), 5 * t.tolerance) and g.any() for t, g in found)

    if always(lambda g, r: scale_of(g, r, None) * r):
        factor = scale_of(got, trial.right, None).item()
        return Cause(broken.FACTOR, {"factor": f"{factor:.4g}"}, trial=trial)
    if always(lambda g, r: r + (g - r).mean()):
        return Cause(broken.OFFSET, {"offset": f"{(got - trial.right).mean():.4g}"}, trial=trial)
    if all(agree(np.sort(g, None), np.sort(t.right, None), t.tolerance) for t, g in found):
        return Cause(broken.REARRANGED)
    if all(np.isin(g, t.arguments[0]).all() for t, g in found if torch.is_tensor(t.arguments[0])):
        picks = all(np.isin(t.right, t.arguments[0]).all() for t, _ in found)
        if picks:
            return Cause(broken.WRONG_PICK, {"name": evidence.parameters[0]})
    return None


def row_factor(evidence: Evidence) -> Cause | None:
    found = [(t, g) for t, g in arrays(evidence) if g.ndim]
    scaled = all(agree(g, scale_of(g, t.right, -1) * t.right, 5 * t.tolerance) for t, g in found)
    if not evidence.returns_mask and scaled and any(g.shape[-1] > 2 and g.all() for _, g in found):
        return Cause(broken.ROW_FACTOR)
    return None


def float_arguments(evidence: Evidence) -> Iterator[tuple[Trial, np.ndarray, int, Tensor]]:
    for trial, got in arrays(evidence):
        for place, value in enumerate(trial.arguments):
            if isinstance(value, Tensor) and value.is_floating_point():
                yield trial, got, place, value


def row_sums(evidence: Evidence) -> Cause | None:
    """An average of values that are all 1 is 1, if the weights sum to 1."""
    for trial, got, place, value in float_arguments(evidence):
        ones = np.ones_like(got)
        right, mine = (
            rerun(evidence, function, trial, place, torch.ones_like(value))
            for function in (evidence.right, evidence.answer)
        )
        is_average = place > 0 and right is not None and agree(right, ones, 1e-4)
        is_average &= not agree(trial.right, ones, 1e-4)  # or it is 1 for some other reason
        if is_average and mine is not None and not agree(mine, ones, 1e-3):
            return Cause(broken.NOT_SUMMING, trial=trial)
    return None


def reach(evidence: Evidence) -> Cause | None:
    """Change one slice of one argument, and compare which outputs move."""
    missing = None
    for trial, got, place, value in float_arguments(evidence) if not evidence.returns_mask else []:
        for axis, size in enumerate(value.shape):
            for index in sorted({0, size - 1}) if size > 1 else []:
                edited = value.clone()
                edited.select(axis, index).add_(3 * noise(value).select(axis, index))
                right = rerun(evidence, evidence.right, trial, place, edited)
                mine = rerun(evidence, evidence.answer, trial, place, edited)
                if right is None or mine is None:
                    continue
                should, does = abs(right - trial.right), abs(mine - got)
                where = "[" + ":, " * axis + f"{index}]"
                details: dict[str, object] = {"name": evidence.parameters[place], "where": where}
                # A few outputs may stay put by chance. Only a good share of them shows a rule.
                is_rule = value.dim() > 1 and (should == 0).mean() > 0.2 and trial.right.all()
                if is_rule and (leak := (should == 0) & (does > 1e-2)).sum() > 2:
                    return Cause(broken.REACH, details | {"target": first_place(leak)}, trial=trial)
                if missing is None and (should > 1e-2).any() and not does.any():
                    # A ReLU can hide a change in one direction, but not in both.
                    edited.select(axis, index).copy_(-10 * edited.select(axis, index))
                    if np.array_equal(rerun(evidence, evidence.answer, trial, place, edited), got):
                        missing = Cause(broken.BLIND, details, trial=trial)
    return missing
