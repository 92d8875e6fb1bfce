"""What is true of a wrong value that no known mistake gives. It names no cause and no right number.

The site's `questions.js` makes the same choice among these sentences.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lecture_lib.grading.exercise import Text, Worded
from lecture_lib.language import tr

CLOSE = 0.03  # of the largest right entry

# fmt: off
REMARKS = {
    "close": (
        "Your answer is close, but not close enough. If you rounded along the way, keep more "
        "decimals; if you did not, check each step.",
        "你的答案很接近，但还不够准确。如果中途做过四舍五入，请多保留几位小数；"
        "如果没有，请逐步检查。"),
    "not_whole": (
        "This question is answered in whole numbers, and your answer has a fraction.",
        "这道题的答案是整数，而你的答案带有小数。"),
    "sign": (
        "The size of your answer is correct, but its sign is not.",
        "你的答案绝对值是对的，符号不对。"),
    "reciprocal": (
        "Your number is the reciprocal of what is asked for.",
        "你的数是所求结果的倒数。"),
    "logarithm": (
        "Your number is the natural logarithm of what is asked for.",
        "你的数是所求结果的自然对数。"),
    "exponential": (
        "Your number is e to the power of what is asked for.",
        "你的数是以 e 为底、以所求结果为指数的幂。"),
    "factor_missing": (
        "Your number is too small by a whole factor. Is a factor missing, or have you divided "
        "once too often?",
        "所求结果是你的数的整数倍。是不是漏乘了一个因子，或者多除了一次？"),
    "factor_extra": (
        "Your number is too large by a whole factor. Is a factor counted twice, or is a division "
        "missing?",
        "你的数是所求结果的整数倍。是不是多乘了一个因子，或者少除了一次？"),
    "too_small": (
        "Your number is too small. Write out each term, and compare it with the task.",
        "你的数偏小。请把每一项都写出来，与题目逐一对照。"),
    "too_large": (
        "Your number is too large. Write out each term, and compare it with the task.",
        "你的数偏大。请把每一项都写出来，与题目逐一对照。"),
    "order": (
        "You have the correct numbers, but not in the correct order.",
        "各个数都对，但排列的顺序不对。"),
    "scaled": (
        "Your entries are in the correct proportions, but they are all off by the same factor.",
        "各个数之间的比例是对的，但它们都差了同一个倍数。"),
    "some_entries": (
        "Your answer is correct except at {}, counting from 0.",
        "除了 {} 处（从 0 数起），其余的数都是对的。"),
    "all_entries": (
        "None of your entries is correct yet. Work out the first one again, step by step.",
        "目前每个数都不对。请先把第一个数一步一步地重算一遍。"),
    "extra_ones": (
        "Every 0 of yours is correct, but {} of your 1s should be 0.",
        "你写的 0 都是对的，但有 {} 个 1 应当是 0。"),
    "missing_ones": (
        "Every 1 of yours is correct, but {} of your 0s should be 1.",
        "你写的 1 都是对的，但有 {} 个 0 应当是 1。"),
    "misplaced_ones": (
        "Your answer is wrong in both directions: {} of your 1s should be 0, and {} of your 0s "
        "should be 1.",
        "两种错误都有：有 {} 个 1 应当是 0，还有 {} 个 0 应当是 1。"),
    "not_zero_or_one": (
        "Each entry here is 0 or 1, and your answer has other numbers.",
        "这道题的每个数都只能是 0 或 1，而你的答案里还有别的数。"),
}
# fmt: on


@dataclass(frozen=True)
class Bounds(Worded):
    """A range that the right answer is known to lie in without working it out."""

    low: float
    high: float
    text: Text  # said of an answer outside it
    of_sum: bool = False  # otherwise of each entry

    def hold(self, got: np.ndarray, tolerance: float) -> bool:
        numbers, slack = (got.sum(), tolerance * got.size) if self.of_sum else (got, tolerance)
        return bool(((self.low - slack <= numbers) & (numbers <= self.high + slack)).all())


def remark_on(
    got: np.ndarray, right: np.ndarray, tolerance: float, bounds: Sequence[Bounds] = ()
) -> str:
    if not np.isfinite(got).all():
        return tr(
            "Your answer has an infinity or a NaN in it, and the result is finite.",
            "你的答案里有无穷大或 NaN，而所求结果是有限的数。",
        )
    for bound in bounds:
        if not bound.hold(got, tolerance):
            return tr(*bound.text)
    name, *blanks = choose(got, right, tolerance)
    return tr(*REMARKS[name]).format(*blanks)


def choose(got: np.ndarray, right: np.ndarray, tolerance: float) -> tuple[str, ...]:
    """The remark's name, and the words for its blanks."""
    if not tolerance and right.ndim and np.isin(right, (0, 1)).all():
        return on_zeros_and_ones(got, right)
    if not tolerance and (right % 1 == 0).all() and (got % 1 != 0).any():
        return ("not_whole",)
    if tolerance and (abs(got - right) <= CLOSE * abs(right).max()).all():
        return ("close",)
    if (abs(got + right) <= tolerance).all():
        return ("sign",)
    if right.ndim:
        return on_list(got, right, tolerance)
    return (on_number(float(got), float(right), tolerance),)


def on_zeros_and_ones(got: np.ndarray, right: np.ndarray) -> tuple[str, ...]:
    """Only counts, since the places of the wrong entries would be the whole answer."""
    if not np.isin(got, (0, 1)).all():
        return ("not_zero_or_one",)
    extra, missing = (got > right).sum(), (got < right).sum()
    if extra and missing:
        return "misplaced_ones", str(extra), str(missing)
    return ("extra_ones", str(extra)) if extra else ("missing_ones", str(missing))


def on_list(got: np.ndarray, right: np.ndarray, tolerance: float) -> tuple[str, ...]:
    if (abs(np.sort(got, axis=None) - np.sort(right, axis=None)) <= tolerance).all():
        return ("order",)
    factor = (got * right).sum() / ((right * right).sum() or 1)
    if factor > 0 and (abs(got / factor - right) <= tolerance).all() and np.ptp(right) > tolerance:
        return ("scaled",)
    places = np.argwhere(abs(got - right) > tolerance).tolist()
    if len(places) == got.size:
        return ("all_entries",)
    return "some_entries", ", ".join(map(str, places))


def on_number(got: float, right: float, tolerance: float) -> str:
    if got > 0 and right > 0:
        undone = {
            "reciprocal": 1 / got,
            "logarithm": math.exp(min(got, 700)),
            "exponential": math.log(got),
        }
        for name, value in undone.items():
            if tolerance and abs(value - right) <= tolerance:
                return name
        ratio = max(got / right, right / got)
        if 1.5 < ratio < 1e9 and abs(ratio - round(ratio)) <= (0.005 if tolerance else 0):
            return "factor_missing" if got < right else "factor_extra"
    return "too_small" if got < right else "too_large"
