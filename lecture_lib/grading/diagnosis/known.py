"""Comparing an answer with the mistakes that its exercise declares, alone and in combination."""

import numpy as np

from lecture_lib.grading.arrays import agree, read_numbers
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence, Fitted, Function, Trial


def behaves_like(evidence: Evidence, way: Function | Fitted) -> bool:
    """They agree on every trial, and are both wrong on at least one."""
    shares_a_fault = False
    for trial in evidence.trials:
        got = trial.got
        if not isinstance(way, Fitted):
            theirs = evidence.run(way, trial.arguments)
        elif isinstance(got, np.ndarray) and got.shape == trial.right.shape:
            theirs = read_numbers(way.closest(got, *trial.arguments))
        else:
            return False
        if isinstance(theirs, BaseException):
            continue
        if isinstance(got, BaseException) or not agree(got, theirs, 5 * trial.tolerance):
            return False
        shares_a_fault |= not agree(trial.right, theirs, 10 * trial.tolerance)
        shares_a_fault |= bool(np.isnan(got).any())  # NaN where the mistake gives NaN
    return shares_a_fault


def own_mistake(evidence: Evidence) -> Cause | None:
    """The one mistake with an id of its own that the answer behaves like."""
    found = [
        mistake
        for mistake, ways in evidence.wrong.items()
        if any(behaves_like(evidence, way) for way in ways)
    ]
    if len(found) != 1:
        return None
    return Cause(found[0], trial=next(m for m in evidence.misses if isinstance(m.got, np.ndarray)))


def is_the_same(evidence: Evidence, way: Function, trial: Trial) -> bool:
    """Both raise, or both give the same numbers and have NaN in the same places."""
    got, theirs = trial.got, evidence.run(way, trial.arguments)
    if isinstance(got, BaseException) or isinstance(theirs, BaseException):
        return isinstance(got, BaseException) and isinstance(theirs, BaseException)
    return agree(got, theirs, trial.tolerance) and agree(theirs, got, trial.tolerance)


def says_something(trial: Trial) -> bool:
    """Almost any mistake can give NaN, nothing but zeros, or a mask that is all True."""
    if not isinstance(trial.got, np.ndarray):
        return False
    numbers = trial.got[np.isfinite(trial.got)]
    return not trial.got.size or bool(numbers.any() and not (numbers == 1).all())


def combination(evidence: Evidence, n: int) -> Cause | None:
    """One of n mistakes that together give just what the answer gives.

    Hundreds of combinations are tried, so the match must be exact. If several match, only a
    mistake that is part of them all has been shown.
    """
    shown = next(filter(says_something, evidence.misses), None)
    if shown is None:
        return None
    trials = [shown, *evidence.trials]
    found = [
        mistakes
        for mistakes, way in evidence.together(n)
        if all(is_the_same(evidence, way, trial) for trial in trials)
    ]
    for mistake in found[0] if found else ():
        if all(mistake in others for others in found):
            return Cause(mistake, trial=shown, is_one_of_several=n > 1)
    return None
