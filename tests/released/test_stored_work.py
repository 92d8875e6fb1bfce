"""What a release wrote to disk opens whole: filled-in exercises, stored marks, a handout."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lecture_lib.authoring.notebooks.build import code_cells, read_notebook, write_notebook
from lecture_lib.cli import main
from lecture_lib.marking import one_file
from lecture_lib.marking.intake import notebooks
from lecture_lib.marking.intake.blank_notebooks import RELEASED_LINES, text_lines
from tests.copies import ROOT
from tests.marking.making import (
    FLIPPED_MASK,
    MASK,
    NAME,
    RIGHT,
    columns,
    command,
    notebook,
    read_gradebook,
    rows_of,
    write_class,
)
from tests.released.stored_work import grade_arguments, unpack


def each(name):
    archives = sorted(Path(__file__).parent.glob(f"*/{name}.tar.xz"))
    return pytest.mark.parametrize("archive", archives, ids=lambda path: path.parent.name)


@each("solved")
def test_filled_in_notebooks_keep_their_marks(archive, tmp_path):
    out = tmp_path / "grades.csv"
    assert main(["grade", str(unpack(archive, tmp_path)), "--out", str(out), "--jobs", "1"]) == 0
    rows = read_gradebook(out)
    exercises = json.loads(archive.with_name("interface.json").read_bytes())["exercises"]
    assert {row[exercise] for row in rows.values() for exercise in exercises} == {"1"}
    assert {name: row["status"] for name, row in rows.items()} == {"ann": "ok", "li": "ok"}
    assert list(rows["ann"])[:3] == ["student", "status", "total"]


def grade(folder, source):
    assert main([*map(str, grade_arguments(folder, source)), "--jobs", "1"]) == 0
    return read_gradebook(folder / "grades.csv")


def assert_kept(now, before):
    """A later release may add columns."""
    assert {name: {c: now[name][c] for c in row} for name, row in before.items()} == before


@each("marking")
def test_stored_results_outlast_their_uploads_and_take_a_new_one(archive, tmp_path):
    folder = unpack(archive, tmp_path)
    before = read_gradebook(folder / "grades.csv")
    manual = (folder / "grades_manual.csv").read_bytes()
    shutil.rmtree(folder / "class")
    shutil.rmtree(folder / "late")
    write_class(folder, {f"later/enged_15_406_{NAME}": notebook(*RIGHT)})
    now = grade(folder, "later")
    assert (before.pop("Eng, Ed")["status"], now["Eng, Ed"]["total"]) == ("absent", "5")
    assert_kept(now, before)
    assert (folder / "grades_manual.csv").read_bytes() == manual
    page = (folder / "grades_feedback/Ash, Ann.html").read_text(encoding="utf-8")
    assert "Say why, too." in page and "Position 3 is hidden." in page
    assert "第三个位置被挡住了。" in (folder / "grades_prose.html").read_text(encoding="utf-8")
    assert list(folder.rglob("*_backup*")) == []


@each("marking")
def test_repeating_the_last_run_changes_no_mark(archive, tmp_path):
    folder = unpack(archive, tmp_path)
    before = read_gradebook(folder / "grades.csv")
    assert before["Ash, Ann"]["total"] == "9.5"
    assert_kept(grade(folder, "late"), before)


@each("marking")
def test_old_files_marked_again_replace_their_carried_marks_and_undo_nothing(archive, tmp_path):
    folder = unpack(archive, tmp_path)
    before = read_gradebook(folder / "grades.csv")
    for source in ("class", "late", "class"):
        assert_kept(grade(folder, source), before)
    assert all(row[-1] for row in rows_of(folder / "grades_attempts.csv"))


@each("marking")
def test_a_manual_score_of_a_release_belongs_to_the_old_text(archive, tmp_path):
    folder = unpack(archive, tmp_path)
    new = notebook(*RIGHT, 'a2_explanation = "Something else."')
    write_class(folder, {f"later/ashann_11_407_{NAME}": new, f"later/dunndi_14_408_{NAME}": new})
    now = grade(folder, "later")
    assert now["Ash, Ann"]["waiting"] == "a2_explanation"
    assert now["Dunn, Di"]["waiting"] == "a2_explanation total"


def test_carried_marks_wait_once_the_checks_change(tmp_path, monkeypatch):
    folder = unpack(Path(__file__).parent / "054872e/marking.tar.xz", tmp_path)
    assert grade(folder, "late")["Ash, Ann"]["waiting"] == ""
    monkeypatch.setattr(one_file, "library_digest", lambda: "a corrected check")
    now = columns(grade(folder, "late"), "status", "total", "waiting")
    assert (now["Ash, Ann"], now["Bell, Bob"]) == ("not_marked_again,9.5,total", "ok,2,")


def test_a_fresh_copy_of_a_file_that_054872e_had_replaced_undoes_nothing(tmp_path):
    folder = unpack(Path(__file__).parent / "054872e/marking.tar.xz", tmp_path)
    write_class(folder, {f"again/bbell/{NAME}": notebook(FLIPPED_MASK)})
    for source in ("again", "late"):
        assert grade(folder, source)["Bell, Bob"]["waiting"] == "three_position_mask"


def test_a_gradebook_of_the_first_release_is_carried_over(tmp_path):
    """That release wrote it, for ann and bob. Ann has one right answer, and bob's file is cut."""
    out = Path(shutil.copy(Path(__file__).parent / "be4fbe2/grades.csv", tmp_path))
    before = read_gradebook(out)
    for name in ("cy", "ann"):
        source = write_class(tmp_path / f"from {name}", {f"{name}/{NAME}": notebook(*RIGHT)})
        assert main(["grade", str(source), "--out", str(out), "--jobs", "1"]) == 0
        if name == "cy":
            assert_kept(read_gradebook(out), before)
    now = columns(read_gradebook(out), "status", "total")
    assert now == {"ann": "ok,2", "bob": "unreadable,", "cy": "ok,2"}


def test_the_lines_of_every_released_exercise_notebook_are_known(tmp_path):
    folder = unpack(Path(__file__).parent / "054872e/handout.tar.xz", tmp_path)
    cells = notebooks.read_notebook(folder / "exercises" / NAME).all_cells
    assert set() < text_lines(cells) <= set(RELEASED_LINES.read_text("ascii").split())


def library_files(folder):
    paths = [path for path in (folder / "lecture_lib").rglob("*") if path.is_file()]
    return {p.relative_to(folder): p.read_bytes() for p in paths if "__pycache__" not in p.parts}


def check_inside(folder):
    """The line for the mask, from the folder's own library."""
    arguments = command("check", f"exercises/{NAME}")
    result = subprocess.run(arguments, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 1, result.stderr
    return next(line for line in result.stdout.splitlines() if "three_position_mask" in line)


def answered(archive, tmp_path):
    folder = unpack(archive, tmp_path)
    work = read_notebook(folder / "exercises" / NAME)
    (cell,) = (c for c in code_cells(work) if c.source.startswith("three_position_mask ="))
    cell.source = MASK
    write_notebook(folder / "exercises" / NAME, work)
    return folder


@each("handout")
def test_a_handout_is_updated_whole_and_keeps_an_answer_and_a_changed_check(archive, tmp_path):
    folder = answered(archive, tmp_path)
    (changed,) = (
        path
        for path, content in library_files(folder).items()
        if b'id="three_position_mask"' in content
    )
    mine = re.sub(
        rb'(id="three_position_mask",.*?name=\()"[^"]*"',
        rb'\1"Our own mask"',
        (folder / changed).read_bytes(),
        count=1,
        flags=re.S,
    )
    (folder / changed).write_bytes(mine)
    before = set(folder.rglob("*.ipynb"))
    assert main(["init", str(folder)]) == 0
    assert {p for p in folder.rglob("*.ipynb") if "before_update" not in p.parts} == before
    assert library_files(folder) == library_files(ROOT) | {changed: mine}
    assert "✓" in (line := check_inside(folder)) and "Our own mask" in line
