"""Exercises answered with a function, which is judged by what it returns.

The answer runs on every case. It passes if it agrees with the right function on all of them, and
a mistake is named only if the answer agrees on all of them with a function that makes it.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from lecture_lib.grading.arrays import (
    MAX_SHOWN,
    Unreadable,
    agree,
    mask_pictures,
    read_mask,
    read_numbers,
    write,
    wrong_shape,
)
from lecture_lib.grading.exercise import Exercise, Mistake, Text
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, PASSED, Exhibit, Result, verdict
from lecture_lib.grading.running import call, describe_error, fresh
from lecture_lib.language import tr

Function = Callable[..., Any]
Outcome = np.ndarray | BaseException


@dataclass(frozen=True)
class Case:
    about: Text  # completes "Checked: ..."
    arguments: tuple[Any, ...]
    clue: Text | None = None  # the hint for an answer that first goes wrong here
    tolerance: float = 1e-4  # relative and absolute


@dataclass(frozen=True)
class Fitted:
    """A mistake with an unknown in it, such as "some other scale".

    `closest(got, *arguments)` returns what that mistake could give that is nearest to `got`.
    """

    closest: Function


@dataclass(frozen=True, kw_only=True, eq=False)
class FunctionExercise(Exercise):
    right: Function
    cases: Callable[[], Sequence[Case]]  # hand-sized ones first; called once, with a fixed seed
    # Ways to make each mistake. One may give NaN, or raise, where its outcome is anyone's guess.
    wrong: Mapping[Mistake, Sequence[Function | Fitted]] = field(default_factory=dict)
    given: Function | None = None  # a bug hunt's broken code: the same behaviour is no attempt
    returns_mask: bool = False

    @property
    def mistakes(self) -> list[Mistake]:
        return list(self.wrong)

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.right).parameters)

    @cached_property
    def key(self) -> list[tuple[Case, np.ndarray]]:
        """Each case with its right output."""
        torch.default_generator.manual_seed(0)
        return [(c, read_numbers(self.right(*map(fresh, c.arguments)))) for c in self.cases()]

    def run(self, function: Function, case: Case) -> Outcome:
        arguments = dict(zip(self.parameters, map(fresh, case.arguments), strict=True))
        try:
            output = call(function, arguments)
            require_one_output(output)
            return read_mask(output) if self.returns_mask else read_numbers(output)
        except (Exception, SystemExit) as error:
            return error

    def judge(self, answer: Any) -> Result:
        if not callable(answer):
            wanted = f"{self.id}({', '.join(self.parameters)})"
            advice = tr(
                f"The answer is the function `{wanted}` itself, not something that it returned.",
                f"答案应当是函数 `{wanted}` 本身，而不是调用它得到的结果。",
            )
            return verdict(FAILED, advice)
        key = self.key
        torch.default_generator.manual_seed(1)
        outcomes = [self.run(answer, case) for case, _ in key]
        if all(isinstance(got, NotImplementedError) for got in outcomes):
            return verdict(NOT_ATTEMPTED, tr("Write the function's body.", "请写出函数体。"))
        misses = [
            (case, right, got)
            for (case, right), got in zip(key, outcomes, strict=True)
            if isinstance(got, BaseException) or not agree(got, right, case.tolerance)
        ]
        if not misses:
            checked = tr("; ", "；").join(dict.fromkeys(tr(*case.about) for case, _ in key))
            return verdict(PASSED, tr(f"Checked: shapes; {checked}.", f"已检查：形状；{checked}。"))
        if self.given is not None and self.behaves_like(self.given, outcomes):
            advice = tr(
                "The code still behaves as it was given.", "代码的行为和题目给出时还是一样。"
            )
            return verdict(NOT_ATTEMPTED, advice)
        found = [
            mistake
            for mistake, ways in self.wrong.items()
            if any(self.behaves_like(way, outcomes) for way in ways)
        ]
        if len(found) == 1:
            shown = next(miss for miss in misses if isinstance(miss[2], np.ndarray))
            return verdict(FAILED, tr(*found[0].advice), *self.show(*shown), mistake=found[0].id)
        shapes = [m for m in misses if isinstance(m[2], np.ndarray) and m[2].shape != m[1].shape]
        return self.unexplained(*(shapes or misses)[0])

    def behaves_like(self, way: Function | Fitted, outcomes: Sequence[Outcome]) -> bool:
        shares_a_fault = False
        for (case, right), got in zip(self.key, outcomes, strict=True):
            if not isinstance(way, Fitted):
                theirs = self.run(way, case)
            elif isinstance(got, np.ndarray) and got.shape == right.shape:
                theirs = read_numbers(way.closest(got, *case.arguments))
            else:
                return False
            if isinstance(theirs, BaseException):
                continue
            if isinstance(got, BaseException) or not agree(got, theirs, 5 * case.tolerance):
                return False
            shares_a_fault |= not agree(right, theirs, 10 * case.tolerance)
            shares_a_fault |= bool(np.isnan(got).any())  # NaN where the mistake gives NaN
        return shares_a_fault

    def unexplained(self, case: Case, right: np.ndarray, got: Outcome) -> Result:
        """Feedback from the symptom alone."""
        if isinstance(got, Unreadable):
            return verdict(FAILED, str(got))
        if isinstance(got, BaseException):
            return verdict(FAILED, *describe_error(got), *self.show(case, right, got))
        advice = tr(*(case.clue or self.hints[0]))
        if got.shape != right.shape:
            advice = wrong_shape(got, right)
        elif np.isnan(got).any():
            advice += tr(
                " Your output holds NaN, which comes from 0/0, ∞ − ∞ or 0 × ∞.",
                "你的输出里有 NaN，它来自 0/0、∞ − ∞ 或 0 × ∞。",
            )
        return verdict(FAILED, advice, *self.show(case, right, got))

    def show(self, case: Case, right: np.ndarray, got: Outcome) -> list[str | Exhibit]:
        """The input on which the answer went wrong, and both outputs."""
        opening = tr(
            f"It shows on {case.about[0]}:", f"在这组输入上可以看出来（{case.about[1]}）："
        )
        pairs = zip(self.parameters, case.arguments, strict=True)
        lines = [f"  {name} = {write(value)}" for name, value in pairs]
        if isinstance(got, np.ndarray) and got.shape != right.shape:
            lines.append(tr("  expected shape: ", "  应有的形状：") + str(right.shape))
            lines.append(tr("  your shape:     ", "  你的形状：  ") + str(got.shape))
        elif isinstance(got, np.ndarray) and self.returns_mask:
            return [opening, Exhibit("\n".join(lines)), mask_pictures(right, got)]
        elif isinstance(got, np.ndarray):
            if right.size > MAX_SHOWN:  # too many to read, so show the first that differs
                close = np.isclose(got, right, rtol=case.tolerance, atol=case.tolerance)
                place = [int(i) for i in np.argwhere(~close)[0]]
                lines.append(tr(f"  the output at {place}", f"  输出在 {place} 处的值"))
                right, got = np.asarray(right[*place]), np.asarray(got[*place])
            lines.append(tr("  expected: ", "  应当是：") + write(right))
            lines.append(tr("  yours:    ", "  你的是：") + write(got))
        return [opening, Exhibit("\n".join(lines))]


def require_one_output(output: Any) -> None:
    if output is ...:
        raise NotImplementedError
    if output is None:
        raise Unreadable(
            tr(
                "Your function returned None. Is a `return` missing?",
                "你的函数返回了 None。是不是漏写了 `return`？",
            )
        )
    if isinstance(output, tuple) and any(isinstance(part, torch.Tensor) for part in output):
        raise Unreadable(
            tr(
                "Your function returned a tuple. Return just the one tensor that is asked for.",
                "你的函数返回了一个元组。只返回题目要求的那一个张量即可。",
            )
        )
