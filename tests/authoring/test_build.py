import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from lecture_lib.authoring.notebooks.build import read_notebook, write_notebook
from lecture_lib.authoring.notebooks.catalog import Edition, built_editions, editions, navigation
from lecture_lib.authoring.notebooks.execution import execute
from lecture_lib.cli import main
from tests.authoring.edits import replace_in, snapshot


def build(course, *arguments):
    return main(["build", "--root", str(course), *arguments])


def test_a_second_build_changes_nothing(course, runs):
    before = snapshot(course)
    assert build(course) == build(course, "--check") == 0
    assert snapshot(course) == before and runs == []


@pytest.mark.parametrize(("old", "n_runs"), [("TITLE", 0), ("hello", 1)])
def test_a_changed_source_is_stale_and_only_changed_code_runs(course, runs, capsys, old, n_runs):
    replace_in(course / "notebooks/src/01_one.py", old, "new")
    before = snapshot(course)
    assert build(course, "--check") == 1
    assert "stale    notebooks/01_one.ipynb" in capsys.readouterr().out
    assert snapshot(course) == before
    assert build(course) == build(course, "--check") == 0
    assert len(runs) == n_runs


def test_a_filled_in_exercise_is_never_overwritten(course):
    mine = course / "exercises/01_one.ipynb"
    replace_in(mine, "answer = ...", "answer = 7")
    replace_in(course / "exercises/src/01_one.py", "TITLE", "new")
    assert build(course, "--run") == 1
    assert "answer = 7" in mine.read_text(encoding="utf-8")


def test_the_blank_holds_no_solution(course):
    blank = read_notebook(course / "exercises/zh/01_one.ipynb")
    assert not any("42" in cell.source for cell in blank.cells)


def test_check_fails_on_an_unsound_notebook(course, capsys):
    path = course / "notebooks/01_one.ipynb"
    notebook = read_notebook(path)
    notebook.cells[2].outputs = [new_output("stream", name="stderr", text="careful")]
    write_notebook(path, notebook)
    assert build(course, "--check") == 1
    assert "stores a warning" in capsys.readouterr().out


def test_bad_input_is_named(course, tmp_path, capsys):
    (course / "notebooks/01_one.ipynb").write_text("{cut", encoding="utf-8")
    assert build(course, "99") == build(tmp_path) == build(course) == 2
    said = capsys.readouterr().err
    assert "'99'" in said and "is it the course?" in said and "not a readable notebook" in said


def test_navigation(course):
    assert navigation(Edition("01_one", "lesson", "zh"), editions(course)).split(" · ") == [
        "[目录](00_start.ipynb)",
        "[本课练习](../../exercises/zh/01_one.ipynb)",
        "[下一课 →](02_two.ipynb)",
        "[English](../01_one.ipynb)",
    ]
    assert "[← Previous](01_one.ipynb)" in navigation(
        Edition("02_two", "lesson", "en"), editions(course)
    )


@pytest.mark.parametrize(
    ("code", "message"),
    [("1 / 0", "ZeroDivision"), ("import warnings; warnings.warn('x')", "warned")],
)
def test_a_run_that_fails_or_warns_is_refused(tmp_path, code, message):
    notebook = new_notebook(
        cells=[new_code_cell(code)], metadata={"language_info": {"name": "python"}}
    )
    with pytest.raises(ValueError, match=message):
        execute(notebook, tmp_path / "lesson.ipynb")


def test_a_lesson_may_be_in_one_language(course, tmp_path):
    lesson = '# %% [markdown]\n"""\n# 补充\n\n只有中文。\n"""\n\n# %%\nprint(1)\n'
    (course / "notebooks/src/03_extra.zh.py").write_text(lesson, encoding="utf-8")
    assert main(["build", "--root", str(course)]) == 0
    assert [e.path for e in built_editions(course) if e.name == "03_extra"] == [
        "notebooks/zh/03_extra.ipynb"
    ]
    links = {
        name: read_notebook(course / f"notebooks/{name}.ipynb").cells[0].source
        for name in ("02_two", "zh/02_two", "zh/03_extra")
    }
    assert "03_extra" in links["zh/02_two"] and "03_extra" not in links["02_two"]
    assert "English" not in links["zh/03_extra"]


def test_an_untranslated_cell_is_in_both_editions(course):
    with (course / "exercises/src/01_one.py").open("a", encoding="utf-8") as source:
        source.write('\n# %% [markdown] tags=["untranslated"]\n"""\nOnly English.\n"""\n')
    assert main(["build", "--root", str(course)]) == 0
    for name in ("exercises/01_one.ipynb", "exercises/zh/01_one.ipynb"):
        assert read_notebook(course / name).cells[-2].source == "Only English."
