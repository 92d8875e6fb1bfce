"""The test command goes red when it should, and stays green over a student's own work."""

import re

import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from lecture_lib.authoring.notebooks.build import code_cells, read_notebook, write_notebook
from lecture_lib.authoring.notebooks.guards import cell_problems
from tests.copies import copy_course
from tests.notebooks.running import run_tests
from tests.sampled import exhaustive

pytestmark = pytest.mark.slow
LESSON = "notebooks/01_causal_mask.ipynb"
NO_MASK = """

def causal_mask(n_queries, n_keys=None, **_):
    return torch.ones(n_queries, n_keys or n_queries, dtype=torch.bool)
"""


def printing(text, stored=None, tags=(), code="", stream="stdout"):
    return new_code_cell(
        f"{code}\nimport sys; print({text!r}, file=sys.{stream})",
        outputs=[new_output("stream", name=stream, text=f"{stored or text}\n")],
        execution_count=1,
        metadata={"tags": list(tags)},
    )


def stripped(cell, execution_count):
    cell.outputs, cell.execution_count = [], execution_count
    return cell


VARIES = ["nbval-ignore-output"]
SOUND = [
    printing("1.340"),
    printing("7 s", "5 s", VARIES, "assert 1 < 2"),
    printing("7 s", "5 s", VARIES),  # the next cell answers for it
    printing("✓ It is quick.", tags=["claims"]),
]
# All but the first two pass plain nbval, or are skipped by it.
UNSOUND = [
    ("outputs differ", printing("1.340", stored="1.341")),
    ("outputs differ", printing("✗ It is quick.", stored="✓ It is quick.", tags=["claims"])),
    ("false claim", printing("✗ It is quick.", tags=["claims"])),
    ("is stripped", stripped(printing("1.340"), None)),
    ("is stripped", stripped(printing("7 s", tags=VARIES, code="assert 1 < 2"), 1)),
    ("marked nbval-skip", printing("x", tags=["nbval-skip"])),
    ("marked nbval-skip", printing("x", code="# NBVAL_SKIP")),
    ("marked raises-exception", printing("x", tags=["raises-exception"])),
    ("asserts nothing", printing("x", tags=VARIES, code="# assert x\nassert True")),
    ("asserts nothing", printing("x", code="# NBVAL_IGNORE_OUTPUT")),
    ("stores a warning", printing("careful", stream="stderr")),
    ("failure message", printing("✗ not right yet. The mask is transposed.")),
    ("failure message", printing("○ 未作答")),
    ("failure message", printing("UserWarning: no such font")),
    ("path of the machine", printing("saved to /home/someone/model.pt")),
    ("path of the machine", printing(r"saved to C:\Users\someone")),
]


def test_lesson_1_goes_red_with_the_mask_switched_off(tmp_path):
    copy_course(tmp_path, "lecture_lib", LESSON)
    with (tmp_path / "lecture_lib/nn/attention.py").open("a", encoding="utf-8") as masks:
        masks.write(NO_MASK)
    status, report = run_tests(tmp_path, "-x", LESSON)
    assert status == 1 and "Cell 0 PASSED" in report, report
    red = code_cells(read_notebook(tmp_path / LESSON))[
        int(re.findall(r"Cell (\d+) FAILED", report)[0])
    ]
    assert "causal_mask(" in red.source
    assert "AssertionError" in report or "Cell outputs differ" in report


@pytest.mark.exhaustive
def test_a_changed_setting_gives_a_student_a_sentence_and_ci_a_failure(tmp_path):
    copy_course(tmp_path, LESSON)
    notebook = read_notebook(tmp_path / LESSON)
    cells = code_cells(notebook)
    end = next(n for n, cell in enumerate(cells) if "claims" in cell.metadata.get("tags", []))
    assert "(4, 64, 1024)" in cells[end - 1].source
    cells[end - 1].source = cells[end - 1].source.replace(" / math.sqrt(d_k)", " / d_k")
    notebook.cells = cells[: end + 1]
    write_notebook(tmp_path / LESSON, notebook)
    status, report = run_tests(tmp_path, LESSON)
    assert status == 1 and re.findall(r"Cell (\d+) FAILED", report) == [str(end)], report
    assert "Cell outputs differ" in report and "AssertionError" not in report


def test_each_false_pass_fails(tmp_path):
    write_notebook(tmp_path / "a.ipynb", new_notebook(cells=SOUND + [c for _, c in UNSOUND]))
    status, report = run_tests(tmp_path, "a.ipynb")
    assert status == 1 and f"{len(UNSOUND)} failed, {len(SOUND)} passed" in report, report
    for number, (reason, _) in enumerate(UNSOUND, start=len(SOUND)):
        assert re.search(f"Cell {number}: .*{reason}", report), (number, report)


@pytest.mark.parametrize("text", ["</tmp>", "https://example.org/home/a", "1/var/2", "<td>✓</td>"])
def test_ordinary_output_is_not_accused(text):
    assert cell_problems(printing(text)) == []


@pytest.mark.parametrize("option", ["--nbval-lax", exhaustive("--dist=load")])
def test_a_loose_mode_is_refused(tmp_path, option):
    status, report = run_tests(tmp_path, "-n2", option)
    assert status == pytest.ExitCode.USAGE_ERROR and option.split("=")[0] in report


@pytest.mark.exhaustive
def test_a_students_answers_and_scratch_notebooks_fail_nothing(tmp_path):
    copy_course(
        tmp_path, "notebooks", "exercises", "tests/copies.py", "tests/notebooks/test_stored.py"
    )
    mine = tmp_path / "exercises/01_causal_mask.ipynb"
    notebook = read_notebook(mine)
    code_cells(notebook)[1].source = "three_position_mask = [[1, 1, 1]] * 3"
    notebook.cells += [cell for _, cell in UNSOUND]
    write_notebook(mine, notebook)
    write_notebook(tmp_path / "notebooks/Untitled.ipynb", notebook)
    status, report = run_tests(
        tmp_path,
        "-k",
        "(current and exercises/01) or Untitled or (Cell and exercises and not solutions)",
    )
    assert status == 0 and "[exercises/01_causal_mask.ipynb] PASSED" in report, report


@pytest.mark.parametrize(("options", "outcome"), [([], "SKIPPED"), (["--everything"], "ERROR")])
@pytest.mark.exhaustive
def test_without_the_hub_lesson_7_is_skipped_except_in_ci(tmp_path, options, outcome):
    lesson = "notebooks/07_real_models.ipynb"
    write_notebook(
        tmp_path / lesson, new_notebook(cells=[printing("1", code="# load_pretrained()")])
    )
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    status, report = run_tests(tmp_path, lesson, *options, **offline)
    assert status == len(options) and f"Cell 0 {outcome}" in report, report
    assert "neither cached nor in reach" in report
