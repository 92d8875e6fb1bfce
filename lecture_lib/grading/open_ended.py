"""Exercises with many right answers, such as a whole model. Each is judged by experiments on it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import nn

from lecture_lib.grading.arrays import Unreadable
from lecture_lib.grading.diagnosis import exceptions
from lecture_lib.grading.diagnosis.evidence import GENERAL_MISTAKES, Function, general
from lecture_lib.grading.exercise import Exercise, Mistake, Text
from lecture_lib.grading.functions import refuse_shortcut
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, PASSED, Exhibit, Result, verdict
from lecture_lib.grading.running import (
    calls_of,
    describe_error,
    failing_line,
    is_blank_body,
    said_by,
)
from lecture_lib.language import tr

# fmt: off
NO_SUPER = general(
    "super_init_missing", ("`super().__init__()` left out", "漏了 `super().__init__()`"),
    "A module can hold layers only once it has been set up. Its `__init__` must begin with "
    "`super().__init__()`.",
    "模块要先初始化，才能存放各个层。它的 `__init__` 第一行必须是 `super().__init__()`。",
)
NO_FORWARD = general(
    "forward_missing", ("A module with no `forward`", "模块没有 `forward`"),
    "Your code calls a module that has no `forward`. Check that method's spelling and "
    "indentation. An `nn.ModuleList` has none: loop over it.",
    "被调用的模块没有 `forward`。请检查这个方法的拼写和缩进。`nn.ModuleList` 没有 `forward`，"
    "要用循环逐个调用。",
)
# fmt: on
RULES = {
    r"before Module\.__init__|no attribute '_(modules|parameters|backward_hooks)'": NO_SUPER,
    r'missing the required "forward"': NO_FORWARD,
    **exceptions.TELLING,
    **exceptions.SYMPTOMS,
}


class Fault(Exception):
    """What an experiment found. The details fill the blanks in the mistake's advice."""

    def __init__(self, mistake: Mistake, *evidence: str | Exhibit, **details: object) -> None:
        super().__init__(mistake.id)
        self.mistake, self.evidence, self.details = mistake, evidence, details


@dataclass(frozen=True, kw_only=True, eq=False)
class DesignExercise(Exercise):
    parameters: Sequence[str]
    examine: Callable[[Any], Iterable[Text] | None]  # raises a Fault, or gives warnings
    checked: Text  # completes "Checked: ..."
    faults: Sequence[Mistake]
    forbidden: Sequence[Function] = ()
    # One short use of the answer. Only this is watched for forbidden calls, since that is slow.
    sample: Callable[[Any], object] | None = None

    @property
    def mistakes(self) -> list[Mistake]:
        return [*self.faults, *GENERAL_MISTAKES]

    def judge(self, answer: Any) -> Result:
        if not callable(answer) or isinstance(answer, nn.Module):
            wanted = f"{self.id}({', '.join(self.parameters)})"
            advice = tr(
                f"The answer is the class or function itself, with no brackets after its name. "
                f"The check calls `{wanted}`.",
                f"答案应当是类或函数本身，名字后面不加括号。检查时会调用 `{wanted}`。",
            )
            return verdict(FAILED, advice)
        try:
            warnings, shortcuts = self.findings(answer)
        except Fault as fault:
            advice = tr(*fault.mistake.advice).format_map(fault.details)
            return verdict(FAILED, advice, *fault.evidence, mistake=fault.mistake.id)
        except (Exception, SystemExit) as error:
            return self.raised(error)
        if shortcuts:
            return refuse_shortcut(shortcuts[0])
        summary = tr(f"Checked: {self.checked[0]}.", f"已检查：{self.checked[1]}。")
        return verdict(PASSED, summary, *(tr("⚠ Warning: ", "⚠ 注意：") + tr(*w) for w in warnings))

    def findings(self, answer: Any) -> tuple[list[Text], list[str]]:
        """The warnings, and the forbidden functions that the answer called."""
        if self.sample is None:
            with calls_of(self.forbidden) as shortcuts:
                return list(dict.fromkeys(self.examine(answer) or ())), shortcuts
        warnings = list(dict.fromkeys(self.examine(answer) or ()))
        with calls_of(self.forbidden) as shortcuts:
            self.sample(answer)
        return warnings, shortcuts

    def raised(self, error: BaseException) -> Result:
        line, mistake = failing_line(error), exceptions.mistake_behind(error, RULES)
        where: list[str | Exhibit] = [line.pointer(), *line.exhibit()] if line else []
        if isinstance(error, Unreadable):
            return verdict(FAILED, str(error), mistake=error.mistake.id if error.mistake else None)
        if is_blank_body(error) or "'ellipsis' object" in str(error):
            advice = tr("Part of it is still to be written.", "还有一部分没有写。")
            return verdict(NOT_ATTEMPTED, advice, *where)
        if exceptions.is_wrong_signature(error) and ".forward()" not in str(error):
            mistake = exceptions.SIGNATURE
        elif mistake is None or not (line or mistake in (NO_SUPER, NO_FORWARD)):
            return verdict(FAILED, *describe_error(error))
        advice = tr(*mistake.advice).format(parameters=", ".join(self.parameters))
        return verdict(FAILED, advice, *where, Exhibit(f"  {said_by(error)}"), mistake=mistake.id)
