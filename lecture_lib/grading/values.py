"""Exercises answered with a value: numbers, a mask, or the letter of a reason."""

import ast
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lecture_lib.grading.arrays import (
    Unreadable,
    first_wrong_cell,
    mask_pictures,
    read_mask,
    read_numbers,
    write,
    wrong_shape,
)
from lecture_lib.grading.combined_slips import Slips, combined_values
from lecture_lib.grading.exercise import Exercise, Mistake, Text
from lecture_lib.grading.result import FAILED, PASSED, Exhibit, Result, verdict
from lecture_lib.grading.value_remarks import Bounds, remark_on
from lecture_lib.language import tr


class KnownValue(NamedTuple):
    """A wrong answer that a known mistake gives."""

    numbers: np.ndarray
    tolerance: float
    mistake: Mistake
    alone: bool  # otherwise it takes other mistakes too

    def reply(self, *evidence: str | Exhibit) -> Result:
        others = tr(
            "A calculation with more than one mistake gives your answer. Here is one of them. ",
            "同时犯几个错误，就会得到你的答案。下面是其中一个。",
        )
        advice = ("" if self.alone else others) + tr(*self.mistake.advice)
        return verdict(FAILED, advice, *evidence, mistake=self.mistake.id)


@dataclass(frozen=True, kw_only=True, eq=False)
class ValueExercise(Exercise):
    """Numbers worked out by hand. A wrong answer is never shown the right numbers."""

    right: Any
    why: Text  # said after a pass
    tolerance: float = 0.0  # absolute
    wrong: Mapping[Mistake, Sequence[Any]] = field(default_factory=dict)  # what each one gives
    # Mistakes that are also searched in combination. `formula()` is the right answer.
    formula: Callable[..., Any] | None = None
    slips: Slips = field(default_factory=dict)
    bounds: Sequence[Bounds] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if formula := self.formula:
            vars(self)["wrong"] = dict(self.wrong) | {
                mistake: [*(formula(**way) for way in ways), *self.wrong.get(mistake, ())]
                for mistake, ways in self.slips.items()
            }

    @property
    def mistakes(self) -> list[Mistake]:
        return list(self.wrong)

    @cached_property
    def known_values(self) -> list[KnownValue]:
        combined: Mapping[Mistake, Sequence[Any]] = {}
        if self.formula:
            simpler = [self.right, *(value for values in self.wrong.values() for value in values)]
            combined = combined_values(self.formula, self.slips, simpler, self.tolerance)
        return [
            # A tolerance that suits the right answer may be larger than a small wrong one.
            KnownValue(numbers, min(self.tolerance, float(abs(numbers).max()) / 20), mistake, alone)
            for table, alone in ((self.wrong, True), (combined, False))
            for mistake, values in table.items()
            for numbers in map(read_numbers, values)
        ]

    def read(self, value: Any) -> np.ndarray:
        return read_numbers(value)

    def evidence(self, got: np.ndarray, right: np.ndarray) -> list[str | Exhibit]:
        return [you_answered(write(got))]

    def judge(self, answer: Any) -> Result:
        try:
            got = self.read(as_typed(answer))
        except Unreadable as problem:
            return verdict(FAILED, str(problem))
        right = read_numbers(self.right)
        if (
            type(self) is ValueExercise and got.squeeze().shape == right.shape
        ):  # a spare pair of brackets
            got = got.squeeze()
        if got.shape != right.shape:
            commas = tr(
                " Python reads 1,000 as two numbers: leave the commas out.",
                "Python 会把 1,000 读成两个数，请去掉逗号。",
            )
            split = isinstance(answer, tuple) and right.ndim == 0
            return verdict(FAILED, wrong_shape(got, right) + (commas if split else ""))
        if equal(got, right, self.tolerance):
            checked = tr("Checked: the shape and every entry.", "已检查：形状和每一个数。")
            return verdict(PASSED, tr(*self.why), checked)
        found = [known for known in self.known_values if equal(got, known.numbers, known.tolerance)]
        if len({known.mistake for known in found}) == 1:
            return found[0].reply(*self.evidence(got, right))
        remark = remark_on(got, right, self.tolerance, self.bounds)
        return verdict(FAILED, remark, *self.evidence(got, right))


class MaskExercise(ValueExercise):
    """A mask written out, as booleans or as 0 and 1."""

    def read(self, value: Any) -> np.ndarray:
        return read_mask(value)

    def evidence(self, got: np.ndarray, right: np.ndarray) -> list[str | Exhibit]:
        return [first_wrong_cell(right, got), mask_pictures(right, got)]


@dataclass(frozen=True, kw_only=True, eq=False)
class ChoiceExercise(Exercise):
    """One option among several. The options stand in the notebook, the replies to them here."""

    right: str
    replies: Mapping[str, Text | Mistake]  # for every option, the right one included

    @property
    def mistakes(self) -> list[Mistake]:
        return [reply for reply in self.replies.values() if isinstance(reply, Mistake)]

    def judge(self, answer: Any) -> Result:
        options = {plain(option): option for option in self.replies}
        if isinstance(answer, list | tuple | set) and len(answer) == 1:
            (answer,) = answer
        if not isinstance(answer, str) or plain(answer) not in options:
            listed = ", ".join(f'`"{option}"`' for option in self.replies)
            ask = tr(f"Answer with exactly one of {listed}.", f"请从 {listed} 中选一个作答。")
            return verdict(FAILED, ask)
        chosen = options[plain(answer)]
        reply = self.replies[chosen]
        if isinstance(reply, Mistake):
            return verdict(FAILED, tr(*reply.advice), mistake=reply.id)
        return verdict(PASSED if chosen == self.right else FAILED, tr(*reply))


def equal(got: np.ndarray, wanted: np.ndarray, tolerance: float) -> bool:
    return got.shape == wanted.shape and bool((abs(got - wanted) <= tolerance).all())


def you_answered(answer: str) -> str:
    return tr(f"You answered {answer}.", f"你的答案是 {answer}。")


def plain(option: str) -> str:
    """ "b", " B. ", "选B" and a Chinese keyboard's "（Ｂ）" are the same choice."""
    text = unicodedata.normalize("NFKC", option).casefold()
    text = re.sub(r"^\s*(我?选[择项]?|答案?[是为]?|(the )?answer( is)?|option)\s*:?", "", text)
    return text.strip(" \t\r\n()[].。、“”‘’\"'项")


def as_typed(answer: Any) -> Any:
    """Numbers in quotes, as in "18,432,000" or "[1，2]", are still those numbers."""
    if not isinstance(answer, str):
        return answer
    text = unicodedata.normalize("NFKC", answer).replace("−", "-").strip()
    if re.fullmatch(r"-?\d{1,3}([, ]\d{3})+(\.\d+)?", text):
        text = re.sub("[, ]", "", text)
    try:
        return ast.literal_eval(text[:10_000])
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise Unreadable(
            tr(
                "This is text. Write the number or the list itself, with no quotes and no unit, as "
                "in `0.25`, `1 / 4` or `[1, 2]`.",
                "这是一段文字。请直接写数或列表，不加引号，也不带单位，"
                "例如 `0.25`、`1 / 4` 或 `[1, 2]`。",
            )
        ) from None
