"""An exercise's declaration as data for the site's `questions.js`, in the current language."""

import sys
from typing import Any

import numpy as np

from lecture_lib.display.matrices import matrix_html
from lecture_lib.grading.arrays import read_numbers, shape_advice
from lecture_lib.grading.exercise import Exercise
from lecture_lib.grading.result import FAILED, Result, hints_html, part_html, verdict
from lecture_lib.grading.value_remarks import CLOSE, REMARKS
from lecture_lib.grading.values import ChoiceExercise, MaskExercise, ValueExercise, you_answered
from lecture_lib.language import tr

BLANK = "{}"  # the script fills it in


def reply(result: Result) -> dict[str, Any]:
    return {"status": result.status, "mistake": result.mistake, "html": result._repr_html_()}


def wrong_cell(row: int, column: int, right: int) -> str:
    """In the grid's own terms. `check` counts from 0, as Python does, and the grid from 1."""
    return tr(
        f"One wrong cell is in row {row + 1}, column {column + 1}: yours is {1 - right}, and it "
        f"should be {right}.",
        f"错的格子之一在第 {row + 1} 行、第 {column + 1} 列：你的是 {1 - right}，应当是 {right}。",
    )


def rules_of(exercise: Exercise) -> dict[str, Any] | None:
    """None for an exercise that needs Python."""
    hints = [part_html(tr(*hint)) for hint in exercise.hints]
    if type(exercise) is ChoiceExercise:
        replies = {option: reply(exercise.judge(option)) for option in exercise.replies}
        return {"kind": "choice", "replies": replies, "hints": hints_html(hints)}
    if type(exercise) not in (ValueExercise, MaskExercise):
        return None
    assert isinstance(exercise, ValueExercise)
    right = read_numbers(exercise.right)
    rules: dict[str, Any] = {"kind": "value", "right": right.tolist()}
    evidence = you_answered(BLANK)
    if type(exercise) is MaskExercise:
        if right.ndim != 2:
            return None
        cells = [wrong_cell(i, j, int(value)) for (i, j), value in np.ndenumerate(right)]
        rules |= {"kind": "mask", "cells": cells}
        hints.append(matrix_html(right != 0, title=tr("expected", "应当是")))
        evidence = BLANK
    unreadable = tr(
        "Write a number, an expression such as `ln(8) / 4`, a list such as `1, 2, 3`, or rows of "
        "equal length, as in `1, 2; 3, 4`.",
        "请写一个数、一个算式（如 `ln(8) / 4`）、一个列表（如 `1, 2, 3`），"
        "或者等长的几行（如 `1, 2; 3, 4`）。",
    )
    other_unit = tr(
        "I cannot convert “{}”. Is your answer in the unit that the question asks for? If so, "
        "confirm it:",
        "我不会换算“{}”。你的答案用的是题目要求的单位吗？如果是，请确认：",
    )
    mistakes: dict[object, dict[str, Any]] = {}
    for known in exercise.known_values:
        if known.numbers.shape == right.shape:
            key = known.mistake, known.alone
            mistakes.setdefault(key, {**reply(known.reply(evidence)), "values": []})
            mistakes[key]["values"].append([known.numbers.tolist(), known.tolerance])
    largest = sys.float_info.max  # JSON has no infinity
    bounds = [
        reply(verdict(FAILED, tr(*bound.text), evidence))
        | {"low": max(bound.low, -largest), "high": min(bound.high, largest), "sum": bound.of_sum}
        for bound in exercise.bounds
    ]
    return rules | {
        "tolerance": exercise.tolerance,
        "passed": reply(exercise.judge(exercise.right)),
        "mistakes": list(mistakes.values()),
        "bounds": bounds,
        "close": CLOSE,
        "remarks": {name: tr(*text) for name, text in REMARKS.items()},
        "unnamed": reply(verdict(FAILED, BLANK, evidence)),
        "wrong_shape": reply(verdict(FAILED, shape_advice(BLANK, str(right.shape)))),
        "single_number": reply(verdict(FAILED, shape_advice("()", str(right.shape)))),
        "unreadable": {"status": "unread", "html": part_html(unreadable)},
        "unsure": {"status": "unread", "html": part_html(tr("Do you mean:", "你的意思是："))},
        "unit": {"status": "unread", "html": part_html(other_unit)},
        "hints": hints_html(hints),
    }
