"""Exercises answered with a function, which is judged by what it returns.

The answer runs on every case, and passes if it agrees with the right function on all of them. A
known mistake is named if the answer agrees on all of them with a function that makes it. For any
other wrong answer, `diagnosis` looks for the cause.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from lecture_lib.grading import arrays
from lecture_lib.grading.arrays import Unreadable, read_numbers
from lecture_lib.grading.diagnosis.causes import find_cause
from lecture_lib.grading.diagnosis.evidence import (
    GENERAL_MISTAKES,
    Cause,
    Evidence,
    Fitted,
    Function,
    Outcome,
    Trial,
    general,
)
from lecture_lib.grading.diagnosis.known import behaves_like, own_mistake
from lecture_lib.grading.diagnosis.options import Options
from lecture_lib.grading.diagnosis.repairs import watched
from lecture_lib.grading.exercise import Exercise, Mistake, Text, Worded
from lecture_lib.grading.explaining import explain
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, PASSED, Result, verdict
from lecture_lib.grading.running import (
    call,
    calls_of,
    fresh,
    is_blank_body,
)
from lecture_lib.language import tr

# fmt: off
ENDLESS = general(
    "endless_loop", ("An endless loop", "死循环"),
    "Your function was still running when its time was up, and was stopped. In a `while` loop, "
    "does anything change the condition?",
    "你的函数超过了时间限制还没有结束，已被终止。"
    "如果用了 `while`，循环里有没有什么会改变它的条件？",
)
SHORTCUT = general(
    "library_shortcut", ("The library's function is called", "直接调用了库里的实现"),
    "The result is correct, but the library's `{name}` worked it out, and the task is to write "
    "that yourself. Build it from tensor operations.",
    "结果是对的，但它是库里的 `{name}` 算出来的，而这道题正是要你自己写。请用张量运算把它写出来。",
)
NO_RETURN = general(
    "return_missing", ("Nothing returned", "没有返回值"),
    "Your function returned None. Is a `return` missing, or only inside an `if`?",
    "你的函数返回了 None。是不是漏写了 `return`，或者只写在了 `if` 里面？",
)
TUPLE = general(
    "tuple_returned", ("A tuple returned", "返回了元组"),
    "Your function returned a tuple. Return just the one tensor that is asked for.",
    "你的函数返回了一个元组。只返回题目要求的那一个张量即可。",
)
INPUT_CHANGED = general(
    "input_changed_in_place", ("The input is changed in place", "就地改动了输入"),
    "Your function changes its input in place, as `x -= ...` does. A block still needs that tensor "
    "for the residual. `x = x - ...` makes a new one.",
    "你的函数就地改动了输入，`x -= ...` 就会这样。可是残差连接还要用到原来的张量。"
    "写成 `x = x - ...` 才会得到一个新张量。",
)
# fmt: on


@dataclass(frozen=True)
class Case(Worded):
    about: Text  # completes "Checked: ..."
    arguments: tuple[Any, ...]
    clue: Text | None = None  # the hint for an answer that first goes wrong here
    tolerance: float = 1e-4  # relative and absolute


@dataclass(frozen=True, kw_only=True, eq=False)
class FunctionExercise(Exercise):
    right: Function
    cases: Callable[[], Sequence[Case]]  # hand-sized ones first; called once, with a fixed seed
    options: Options | None = None  # the mistakes that are looked for alone and in pairs
    # Ways to make other mistakes. One may give NaN, or raise, where its outcome is anyone's guess.
    wrong: Mapping[Mistake, Sequence[Function | Fitted]] = field(default_factory=dict)
    given: Function | None = None  # a bug hunt's broken code: the same behaviour is no attempt
    returns_mask: bool = False
    forbidden: Sequence[Function] = ()  # the library's, which the task says to do without
    ready_made: Sequence[str] = ()  # PyTorch's functions for the whole job, which get a warning
    # Harder inputs than the task asks for. Failing one leaves the pass, and adds its clue.
    warnings: Callable[[], Sequence[Case]] = tuple
    keeps_input: bool = False  # a residual needs the first argument, and the warning says so

    @property
    def mistakes(self) -> list[Mistake]:
        return [*self.known, *GENERAL_MISTAKES, arrays.NOT_BOOLEAN]

    @cached_property
    def known(self) -> dict[Mistake, list[Function | Fitted]]:
        """The mistakes that have an id of their own, and the ways to make each alone."""
        own = self.options.own_mistakes() if self.options else {}
        return {m: [*self.wrong.get(m, ()), *own.get(m, ())] for m in {**self.wrong, **own}}

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.right).parameters)

    @cached_property
    def key(self) -> list[tuple[Case, np.ndarray]]:
        """Each case with its right output."""
        torch.default_generator.manual_seed(0)
        return [(c, read_numbers(self.right(*map(fresh, c.arguments)))) for c in self.cases()]

    def output(self, function: Function, arguments: Sequence[Any]) -> Any:
        return call(function, dict(zip(self.parameters, arguments, strict=True)))

    def run(self, function: Function, arguments: Sequence[Any]) -> Outcome:
        try:
            output = self.output(function, [fresh(argument) for argument in arguments])
            require_one_output(output)
            return arrays.read_mask(output) if self.returns_mask else read_numbers(output)
        except (Exception, SystemExit) as error:
            return error

    def trial(self, answer: Function, case: Case, right: np.ndarray) -> Trial:
        got = self.run(answer, case.arguments)
        return Trial(case.about, case.clue, case.arguments, right, got, case.tolerance)

    def evidence(self, answer: Function) -> Evidence:
        key = self.key
        torch.default_generator.manual_seed(1)
        trials = [self.trial(answer, case, right) for case, right in key]
        return Evidence(
            answer, self.right, self.parameters, self.run, trials, self.returns_mask, self.known,
            self.options.together if self.options else lambda n: (),
        )  # fmt: skip

    def judge(self, answer: Any) -> Result:
        if not callable(answer):
            wanted = f"{self.id}({', '.join(self.parameters)})"
            advice = tr(
                f"The answer is the function `{wanted}` itself, not something that it returned.",
                f"答案应当是函数 `{wanted}` 本身，而不是调用它得到的结果。",
            )
            return verdict(FAILED, advice)
        handed_in = [value for case, _ in self.key for value in case.arguments]
        with calls_of(self.forbidden, handed_in) as shortcuts:
            evidence = self.evidence(answer)
        outcomes = [trial.got for trial in evidence.trials]
        if all(map(is_blank_body, outcomes)):
            return verdict(NOT_ATTEMPTED, tr("Write the function's body.", "请写出函数体。"))
        if not evidence.misses:
            return refuse_shortcut(shortcuts[0]) if shortcuts else self.passed(answer)
        if self.given and behaves_like(evidence, self.given):
            return self.unchanged(evidence)
        return explain(evidence, self.cause(evidence))

    def cause(self, evidence: Evidence) -> Cause | None:
        return own_mistake(evidence) or find_cause(evidence)

    def unchanged(self, evidence: Evidence) -> Result:
        advice = tr("The code still behaves as it was given.", "代码的行为和题目给出时还是一样。")
        return verdict(NOT_ATTEMPTED, advice)

    def passed(self, answer: Function) -> Result:
        checked = tr("; ", "；").join(dict.fromkeys(tr(*case.about) for case, _ in self.key))
        summary = tr(f"Checked: shapes; {checked}.", f"已检查：形状；{checked}。")
        label = tr("⚠ Warning: ", "⚠ 注意：")
        return verdict(PASSED, summary, *(label + text for text in self.cautions(answer)))

    def cautions(self, answer: Function) -> Iterator[str]:
        """What costs no mark here, and would go wrong in a real model."""
        yield from self.ready_made_in(answer)
        for case in self.warnings():
            trial = self.trial(answer, case, read_numbers(self.right(*case.arguments)))
            if not trial.accepts(trial.got):
                yield tr(*(case.clue or self.hints[0]))
        output = self.output(answer, self.copied_case()) if self.returns_mask else None
        if "bool" not in str(getattr(output, "dtype", "bool")):
            yield tr(
                "your mask holds numbers, not booleans. `~` does not invert it, and PyTorch's "
                "attention adds a float mask to the scores, which hides nothing. Use `.bool()`.",
                "你的掩码是数，不是布尔值。`~` 不能把它取反；PyTorch 的注意力还会把浮点掩码直接加到"
                "分数上，什么也挡不住。请用 `.bool()`。",
            )
        if self.keeps_input and self.changes_input(answer):
            yield tr(*INPUT_CHANGED.advice)
        elif names := self.changed_arguments(answer):
            yield tr(
                f"your function changes `{names[0]}` in place, so the caller's tensor changes too. "
                f"Compute a new tensor instead, or work on a `clone()`.",
                f"你的函数就地改动了 `{names[0]}`，调用者手里的张量也会跟着变。"
                f"请改为算出一个新张量，或者在 `clone()` 出的副本上操作。",
            )

    def ready_made_in(self, answer: Function) -> Iterator[str]:
        if not self.ready_made:
            return
        evidence = self.evidence(answer)
        runs = [watched(evidence, trial, {})[1] for trial in evidence.trials]
        used = {step.name for run in runs for step, _ in run.seen.values()}
        for name in sorted(used.intersection(self.ready_made)):
            yield tr(
                f"PyTorch's ready-made `{name}` does the work here. In a real model that is the "
                f"right choice, but this task is to write the formula yourself.",
                f"这里是 PyTorch 现成的 `{name}` 完成了计算。在真实的模型里应当这样做，"
                f"但这道题是要你自己写出公式。",
            )

    def copied_case(self) -> list[Any]:
        return [fresh(argument) for argument in self.key[0][0].arguments]

    def changed_arguments(self, answer: Function) -> list[str]:
        changed = []
        for case, _ in self.key:
            arguments = [fresh(argument) for argument in case.arguments]
            with suppress(Exception):  # whether it runs at all is judged elsewhere
                self.output(answer, arguments)
            for name, before, after in zip(self.parameters, case.arguments, arguments, strict=True):
                if isinstance(before, torch.Tensor) and not torch.equal(before, after):
                    changed.append(name)
        return changed

    def changes_input(self, answer: Function) -> bool:
        return self.parameters[0] in self.changed_arguments(answer)


def refuse_shortcut(name: str, *context: str) -> Result:
    return verdict(FAILED, tr(*SHORTCUT.advice).format(name=name), *context, mistake=SHORTCUT.id)


def require_one_output(output: Any) -> None:
    if output is ...:
        raise NotImplementedError
    if output is None:
        raise Unreadable(tr(*NO_RETURN.advice), NO_RETURN)
    if isinstance(output, tuple) and any(isinstance(part, torch.Tensor) for part in output):
        raise Unreadable(tr(*TUPLE.advice), TUPLE)
