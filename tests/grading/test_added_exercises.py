"""A released notebook lacks the exercises that were added later, and is complete without them."""

import json

from nbformat import writes
from nbformat.v4 import new_code_cell, new_notebook

from lecture_lib.cli import main
from lecture_lib.grading.progress import progress
from lecture_lib.grading.registry import exercises_in
from tests.copies import ROOT
from tests.grading.notebook_answers import answers
from tests.marking.conftest import lasting_pool, one_supervisor

__all__ = ["lasting_pool", "one_supervisor"]  # fixtures
NOTEBOOK = "09_build_your_own"
ADDED = [exercise.id for exercise in exercises_in(NOTEBOOK) if exercise.added_later]


def n_rows(without):
    blank = answers(NOTEBOOK, solved=False)
    return len(progress(NOTEBOOK, {n: blank[n] for n in blank if n not in without}).rows)


def test_progress_leaves_them_out_only_where_all_else_has_run():
    assert n_rows(without=ADDED) == 13
    assert n_rows(without=[]) == n_rows(ADDED[1:]) == n_rows([*ADDED, "my_llama"]) == 18


def test_a_released_solution_is_still_scored_out_of_13(tmp_path, capsys):
    released = json.loads((ROOT / "tests/released/054872e/notebooks.json").read_bytes())
    code = released[f"exercises/solutions/{NOTEBOOK}.ipynb"]
    cells = [new_code_cell(source) for source in code if "\nmy_" in source or "def my_" in source]
    path = tmp_path / "class" / "ann" / f"{NOTEBOOK}.ipynb"
    path.parent.mkdir(parents=True)
    path.write_text(writes(new_notebook(cells=cells)), encoding="utf-8")
    assert main(["check", str(path)]) == 0
    assert "13 of 13 passed" in capsys.readouterr().out
    out = tmp_path / "grades.csv"
    assert main(["grade", str(tmp_path / "class"), "--out", str(out), "--jobs", "1"]) == 0
    page = (tmp_path / "grades_feedback" / "ann.html").read_text(encoding="utf-8")
    assert [e.id for e in exercises_in(NOTEBOOK) if e.title not in page] == ADDED
