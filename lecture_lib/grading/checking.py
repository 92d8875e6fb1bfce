"""`check`: the verdict on one answer."""

from dataclasses import replace
from typing import Any

from lecture_lib.grading.registry import find_exercise
from lecture_lib.grading.result import NOT_ATTEMPTED, PASSED, Result, hints_html, verdict
from lecture_lib.grading.running import isolated
from lecture_lib.language import tr

__all__ = ["Result", "check"]


def check(exercise_id: str, answer: Any) -> Result:
    """Judge an answer by its behaviour. The result has .status, .mistake and .message."""
    exercise = find_exercise(exercise_id)
    if is_blank(answer):
        advice = tr(
            f"Fill in `{exercise_id}`, then run its cell and the check again.",
            f"请填写 `{exercise_id}`，再重新运行它所在的单元格和检查。",
        )
        result = verdict(NOT_ATTEMPTED, advice)
    else:
        with isolated():
            result = exercise.judge(answer)
    if result.status == PASSED:
        return result
    return replace(result, html=result.html + hints_html([tr(*hint) for hint in exercise.hints]))


def is_blank(answer: Any, depth: int = 3) -> bool:
    """`...`, None, an empty string, or lists of nothing else."""
    if isinstance(answer, list | tuple) and answer and depth:
        return all(is_blank(item, depth - 1) for item in answer)
    return answer is ... or answer is None or (isinstance(answer, str) and not answer.strip())
