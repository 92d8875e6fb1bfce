"""The table that ends each exercise notebook."""

from collections.abc import Collection, Mapping, Sequence
from html import escape
from typing import Any

from lecture_lib.cell_errors import leftover_advice
from lecture_lib.display.tables import Table
from lecture_lib.earlier_values import LEFTOVERS, leftover_in
from lecture_lib.grading.arrays import columns
from lecture_lib.grading.checking import check
from lecture_lib.grading.exercise import Exercise
from lecture_lib.grading.registry import all_exercises, exercises_in, mistake_title
from lecture_lib.grading.result import NOT_ATTEMPTED, PASSED, Result, status_label
from lecture_lib.language import tr


class ProgressTable(Table):
    """Plain text from `str`, HTML from `_repr_html_`."""

    def __init__(
        self,
        exercises: Sequence[Exercise],
        results: Mapping[str, Result],
        unrun: Collection[str] = (),
        leftovers: Mapping[str, str] | None = None,  # for an answer, the name with an earlier value
    ) -> None:
        leftovers = leftovers or {}
        rows, n_passed = [], 0
        for exercise in exercises:
            result = results.get(exercise.id, Result(NOT_ATTEMPTED, None, ""))
            mistake = mistake_title(result.mistake) if result.mistake else ""
            label = f"{exercise.number}. {exercise.title}"
            status = status_label(result.status)
            if exercise.id in unrun:
                status = tr("… not run", "… 未运行")
            if exercise.id in leftovers:
                status = tr("⚠ not checked", "⚠ 未检查")
            rows.append([label, exercise.id, status, mistake])
            n_passed += result.status == PASSED
        header = tr("Exercise|Answer|Status|Mistake", "练习|答案的名字|状态|错误").split("|")
        super().__init__(header, rows)
        self.all_passed = n_passed == len(rows)
        self.summary = tr(
            f"{n_passed} of {len(rows)} passed.", f"共 {len(rows)} 题，已通过 {n_passed} 题。"
        )
        if unrun:
            self.summary += tr(
                f" The cells of {len(unrun)} have not been run since the kernel started, so their "
                "answers are unknown here. Choose Run ▸ Run All Cells.",
                f"内核启动之后，有 {len(unrun)} 题的单元格还没有运行过，所以这里看不到它们的答案。"
                "请选择 Run ▸ Run All Cells。",
            )
        for name in dict.fromkeys(leftovers.values()):
            self.summary += tr(" ", "") + tr(*leftover_advice(name)).replace("`", "")

    def __repr__(self) -> str:
        rows = [self.header, *self.rows]
        widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(c + " " * (w - columns(c)) for c, w in zip(row, widths, strict=True)).rstrip()
            for row in rows
        ]
        return "\n".join([*lines, self.summary])

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p><b>{escape(self.summary)}</b></p>"


def progress_table(
    notebook: str,
    results: Mapping[str, Result],
    unrun: Collection[str] = (),
    leftovers: Mapping[str, str] | None = None,
) -> ProgressTable:
    """A row for each of the notebook's exercises.

    One without a result is not attempted, or is left out if it was added later.
    """
    exercises = exercises_in(notebook)
    if not exercises:
        known = ", ".join(dict.fromkeys(exercise.notebook for exercise in all_exercises()))
        raise ValueError(f"There is no exercise notebook {notebook!r}. There are: {known}.")
    shown = [e for e in exercises if e.id in results or not e.added_later]
    return ProgressTable(shown, results, unrun, leftovers)


def progress(notebook: str, answers: Mapping[str, Any]) -> ProgressTable:
    """Check every answer as it now stands: `progress("01_causal_mask", globals())`."""
    exercises = exercises_in(notebook)
    unrun = [e.id for e in exercises if e.id not in answers and e.id not in LEFTOVERS]
    if unrun == [e.id for e in exercises if e.added_later]:  # an earlier release's notebook
        exercises, unrun = [e for e in exercises if not e.added_later], []
    results = {e.id: check(e.id, answers.get(e.id)) for e in exercises}
    leftovers = {e.id: name for e in exercises if (name := leftover_in(e.id, answers.get(e.id)))}
    return progress_table(notebook, results, unrun, leftovers)
