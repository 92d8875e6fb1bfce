"""`check`: the verdict on one answer."""

from dataclasses import replace
from typing import Any

from lecture_lib.cell_errors import leftover_advice
from lecture_lib.earlier_values import leftover_in
from lecture_lib.grading.functions import ENDLESS, refuse_shortcut
from lecture_lib.grading.open_ended import DesignExercise
from lecture_lib.grading.registry import find_exercise
from lecture_lib.grading.result import (
    FAILED,
    NOT_ATTEMPTED,
    PASSED,
    Exhibit,
    Result,
    hints_html,
    part_html,
    verdict,
)
from lecture_lib.grading.running import failing_line, is_ours, isolated
from lecture_lib.grading.stopping import Stopped, time_limit
from lecture_lib.language import tr

__all__ = ["Result", "check"]
PATIENCE_S = 4.0  # of processor time for one check; the slowest solution needs a tenth of that
PATIENCE_FOR_A_MODEL_S = 20.0  # a right decoder with many modules needs a tenth of this


def check(exercise_id: str, answer: Any) -> Result:
    """Judge an answer by its behaviour. The result has .status, .mistake and .message."""
    is_model = isinstance(find_exercise(exercise_id), DesignExercise)
    if name := leftover_in(exercise_id, answer):
        return verdict(FAILED, tr(*leftover_advice(name)))
    return check_within(PATIENCE_FOR_A_MODEL_S if is_model else PATIENCE_S, exercise_id, answer)


def check_within(seconds: float | None, exercise_id: str, answer: Any) -> Result:
    """`lecture grade` gives no time here, since it watches from outside."""
    exercise = find_exercise(exercise_id)
    if not is_blank(answer):
        try:
            with isolated(), time_limit(seconds):
                result = exercise.judge(answer)
            if result.status == PASSED and is_ours(answer):
                result = refuse_shortcut(getattr(answer, "__name__", exercise_id))
        except Stopped as error:
            line = failing_line(error)
            where: list[str | Exhibit] = [line.pointer(), *line.exhibit()] if line else []
            result = verdict(FAILED, tr(*ENDLESS.advice), *where, mistake=ENDLESS.id)
    else:
        advice = tr(
            f"Fill in `{exercise_id}`, then run its cell and the check again.",
            f"请填写 `{exercise_id}`，再重新运行它所在的单元格和检查。",
        )
        result = verdict(NOT_ATTEMPTED, advice)
    if result.status == PASSED:
        return result
    hints = [*(part_html(tr(*hint)) for hint in exercise.hints), result.last_hint]
    return replace(result, html=result.html + hints_html(list(filter(None, hints))))


def is_blank(answer: Any, depth: int = 3) -> bool:
    """`...`, None, an empty string, or lists of nothing else."""
    if isinstance(answer, list | tuple) and answer and depth:
        return all(is_blank(item, depth - 1) for item in answer)
    return answer is ... or answer is None or (isinstance(answer, str) and not answer.strip())
