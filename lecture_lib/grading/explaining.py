"""Putting a wrong function's failure into words."""

import numpy as np
from torch import Tensor

from lecture_lib.grading import arrays
from lecture_lib.grading.arrays import MAX_SHOWN, Unreadable, write
from lecture_lib.grading.diagnosis.evidence import GENERAL_MISTAKES, Cause, Evidence, Trial
from lecture_lib.grading.result import FAILED, Exhibit, Result, verdict
from lecture_lib.grading.running import describe_error, said_by
from lecture_lib.language import tr


def explain(evidence: Evidence, cause: Cause | None, *context: str) -> Result:
    """The cause, the line to look at, and an input on which it shows."""
    misses = evidence.misses
    shapes = [m for m in misses if getattr(m.got, "shape", m.right.shape) != m.right.shape]
    trial = cause.trial if cause and cause.trial else misses[0]
    if cause is None:
        trial = min(shapes or misses, key=input_size)
        return verdict(FAILED, *symptom(trial), *context, *show(evidence, trial))
    parts: list[str | Exhibit] = [tr(*cause.mistake.advice).format_map(cause.details)]
    error = trial.got if isinstance(trial.got, BaseException) else None
    if cause.line is not None:
        proof = (
            tr(" One change there makes it pass.", "只改这一处就能通过。") if cause.proven else ""
        )
        parts += [cause.line.pointer() + proof, *cause.line.exhibit()]
    if cause.is_one_of_several:
        parts.append(
            tr(
                "This does not explain the whole difference. Fix it, then run the check again.",
                "这还不能解释全部的差别。请先改正它，再重新检查。",
            )
        )
    if error is not None and not isinstance(error, Unreadable):
        parts.append(Exhibit(f"  {said_by(error)}"))
    is_special_case = 2 * len(misses) <= len(evidence.trials)
    if trial.clue and is_special_case and not cause.proven and cause.mistake in GENERAL_MISTAKES:
        parts.append(tr(*trial.clue))
    return verdict(FAILED, *parts, *context, *show(evidence, trial), mistake=cause.mistake.id)


def input_size(trial: Trial) -> int:
    return trial.right.size + sum(a.numel() for a in trial.arguments if isinstance(a, Tensor))


def show(evidence: Evidence, trial: Trial) -> list[str | Exhibit]:
    """The input on which the answer went wrong, and both outputs."""
    right, got = trial.right, trial.got
    opening = tr(f"It shows on {trial.about[0]}:", f"在这组输入上可以看出来（{trial.about[1]}）：")
    pairs = zip(evidence.parameters, trial.arguments, strict=True)
    lines = [f"  {name} = {write(value)}" for name, value in pairs]
    if isinstance(got, np.ndarray) and got.shape != right.shape:
        lines.append(tr("  expected shape: ", "  应有的形状：") + str(right.shape))
        lines.append(tr("  your shape:     ", "  你的形状：  ") + str(got.shape))
    elif isinstance(got, np.ndarray) and evidence.returns_mask:
        cell, pictures = arrays.first_wrong_cell(right, got), arrays.mask_pictures(right, got)
        return [opening, Exhibit("\n".join(lines)), cell, pictures]
    elif isinstance(got, np.ndarray):
        if right.size > MAX_SHOWN:  # too many to read, so show the first that differs
            close = np.isclose(got, right, rtol=trial.tolerance, atol=trial.tolerance)
            place = [int(i) for i in np.argwhere(~close)[0]]
            lines.append(tr(f"  the output at {place}", f"  输出在 {place} 处的值"))
            right, got = np.asarray(right[*place]), np.asarray(got[*place])
        lines.append(tr("  expected: ", "  应当是：") + write(right))
        lines.append(tr("  yours:    ", "  你的是：") + write(got))
    return [opening, Exhibit("\n".join(lines))]


def symptom(trial: Trial) -> list[str | Exhibit]:
    """What can be said when no cause was found."""
    if isinstance(trial.got, Unreadable):
        return [str(trial.got)]
    if isinstance(trial.got, BaseException):
        return describe_error(trial.got)
    if trial.got.shape != trial.right.shape:
        return [arrays.wrong_shape(trial.got, trial.right)]
    unknown = tr(
        "The result is wrong, and the check could not find the cause. Work through the input "
        "below by hand, and print your value after each step to see where the two part.",
        "结果不对，但检查程序没能找出原因。请手算下面的输入，同时打印你每一步的结果，"
        "看看两者从哪一步开始不同。",
    )
    return [unknown, *([tr(*trial.clue)] if trial.clue else [])]
