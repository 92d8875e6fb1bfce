"""An update finds work under any name, and brings the lessons that were added."""

import json
import shutil

import pytest
from nbformat.v4 import new_code_cell

from lecture_lib.authoring.handouts import contents
from lecture_lib.authoring.handouts.record import BACKUPS, RECORD
from lecture_lib.authoring.notebooks.build import read_notebook, stored_stamp, write_notebook
from lecture_lib.cli import main
from lecture_lib.commands import init as command
from tests.authoring.edits import replace_in, snapshot
from tests.copies import ROOT
from tests.released.stored_work import unpack
from tests.sampled import exhaustive

EXERCISE, CHINESE = "exercises/01_one.ipynb", "exercises/zh/01_one.ipynb"


@pytest.fixture
def init(monkeypatch, capsys, tmp_path):
    """Runs the command as installed from the given course, and returns what it printed."""
    (library := tmp_path / "library").mkdir()
    (library / "__init__.py").touch()
    monkeypatch.setattr(contents, "LIBRARY", library)  # the real one is slow to copy so often

    def run(course, folder, *options):
        monkeypatch.setattr(command, "installed_course", lambda: course)
        capsys.readouterr()
        assert main(["init", str(folder), *options]) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def mine(course, tmp_path, init):
    """A folder with an answer in each language, whose course has been corrected since."""
    init(course, folder := tmp_path / "mine")
    for name in (EXERCISE, CHINESE):
        replace_in(folder / name, "answer = ...", "answer = 7")
    correct(course)
    return folder


def correct(course):
    replace_in(course / "exercises/src/01_one.py", "a^2", "a^2 + 1")
    assert main(["build", "--root", str(course)]) == 0


def is_carried_over(path, original):
    now, blank = read_notebook(path), read_notebook(original)
    ours = [cell.source for cell in blank.cells if cell.source != "answer = ..."]
    theirs = [cell.source for cell in now.cells if not cell.source.startswith("answer =")]
    has_answer = [cell.source for cell in now.cells if "answer =" in cell.source][-1:]
    return (theirs, has_answer, stored_stamp(now)) == (ours, ["answer = 7"], stored_stamp(blank))


@pytest.mark.parametrize(
    ("original", "name"),
    [(EXERCISE, "exercises/ann_01.ipynb"), exhaustive(CHINESE, "作业/第一次.ipynb")],
)
def test_a_renamed_or_moved_notebook_is_updated_where_it_is(course, mine, init, original, name):
    (mine / name).parent.mkdir(exist_ok=True)
    worked = (mine / original).rename(mine / name).read_bytes()
    for _ in range(2):  # and again by the next edition, though the course's name now has a blank
        assert f"Updated {name}, your renamed" in init(course, mine)
        assert is_carried_over(mine / name, course / original)
        before = snapshot(mine)
        assert name not in init(course, mine) and snapshot(mine) == before
        correct(course)
    assert (mine / BACKUPS / "1" / name).read_bytes() == worked


def test_of_several_copies_the_others_are_named_and_can_be_brought_back(course, mine, init):
    copy, others = mine / "exercises/01_one-Copy1.ipynb", [".ipynb_checkpoints", "bob"]
    worked = (mine / EXERCISE).read_bytes()
    for path in (copy, *(mine / folder / "01_one.ipynb" for folder in others)):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(worked)
    (mine / "bob" / RECORD).touch()
    for _ in range(2):
        said = init(course, mine)
        assert "Not updated: exercises/01_one-Copy1.ipynb" in said and said.count("Not upd") == 1
        assert copy.read_bytes() == worked
        correct(course)
    copy.replace(mine / EXERCISE)
    init(course, mine)
    assert is_carried_over(mine / EXERCISE, course / EXERCISE)


def test_a_notebook_under_the_other_languages_name_keeps_its_language(course, mine, init):
    (mine / CHINESE).replace(mine / EXERCISE)
    init(course, mine)
    assert is_carried_over(mine / EXERCISE, course / CHINESE)


@pytest.mark.parametrize("name", [exhaustive(EXERCISE), "ann.ipynb"])
def test_a_notebook_that_lost_its_metadata_and_ids_is_known_by_its_cells(course, mine, init, name):
    saved = json.loads((mine / EXERCISE).read_bytes()) | {"metadata": {}, "nbformat_minor": 0}
    for cell in saved["cells"]:
        del cell["id"]
        cell["metadata"] = {}
    (mine / EXERCISE).unlink()
    (mine / name).write_text(json.dumps(saved), encoding="utf-8")
    (mine / "scratch.ipynb").write_text(json.dumps(saved | {"cells": saved["cells"][3:4]}), "utf-8")
    assert "scratch" not in init(course, mine)
    assert is_carried_over(mine / name, course / EXERCISE)


def test_a_damaged_notebook_is_named_and_the_rest_is_updated(course, mine, init):
    whole = (mine / EXERCISE).read_text(encoding="utf-8")
    changes = [('"source"', '"text"'), ("7", r"\ud800"), ('"nbformat": 4', '"nbformat": 4.0')]
    for text in (whole[:200], "[]", *(whole.replace(*change) for change in changes)):
        (mine / EXERCISE).write_text(text, encoding="utf-8")
        assert f"Not updated: {EXERCISE} cannot be read" in init(course, mine)
        assert (mine / EXERCISE).read_text(encoding="utf-8") == text
    assert is_carried_over(mine / CHINESE, course / CHINESE)


@pytest.mark.exhaustive
def test_colabs_copies_are_nobodys_work_and_are_said_to_be_older(course, mine, init):
    assert main(["links", "https://github.com/OWNER/REPO", "--colab", "--root", str(mine)]) == 0
    said = init(course, mine)
    assert "`lecture links --colab` there again" in said and "Not updated" not in said


def lessons(folder):
    return [path.stem[:2] for path in sorted(folder.glob("notebooks/0[12]*.ipynb"))]


def test_a_students_copy_gets_the_lessons_that_the_handout_gained(course, tmp_path, init):
    handout, ann = tmp_path / "handout", tmp_path / "ann"
    init(course, handout, "--lessons", "1", "--no-solutions")
    shutil.copytree(handout, ann)
    assert "Left out, as chosen earlier: 02_two. --lessons all" in init(course, handout)
    assert lessons(handout) == ["01"]
    init(course, handout, "--lessons", "1-2", "--solutions")
    assert "--solutions adds them" in init(handout, ann)
    assert lessons(ann) == ["01", "02"]
    init(handout, ann, "--lessons", "1")  # her own choice holds
    assert "Left out, as chosen earlier: 02_two" in init(handout, ann) and lessons(ann) == ["01"]


@pytest.mark.exhaustive
def test_they_arrive_also_if_the_instructor_works_from_a_handout(course, tmp_path, init):
    shutil.copy(course / "notebooks/src/02_two.py", course / "notebooks/src/03_three.py")
    assert main(["build", "--root", str(course)]) == 0
    whole, handout, ann = (tmp_path / name for name in ("whole", "handout", "ann"))
    init(course, whole)
    init(whole, handout, "--lessons", "1")
    shutil.copytree(handout, ann)
    init(whole, handout, "--lessons", "1-2")
    init(handout, ann)
    assert lessons(ann) == ["01", "02"]


def test_a_handout_of_one_week_takes_no_earlier_week_away(course, tmp_path, init):
    init(course, tmp_path / "ann", "--lessons", "1")
    init(course, tmp_path / "week 2", "--lessons", "2")
    assert "0 removed" in init(tmp_path / "week 2", tmp_path / "ann")
    assert lessons(tmp_path / "ann") == ["01", "02"] and (tmp_path / "ann" / EXERCISE).exists()


def test_assignments_go_only_where_solutions_go(course, tmp_path, init):
    (course / "assignments").mkdir()
    for name in ("01_one", "02_two", "exam"):
        (course / f"assignments/{name}.toml").write_text("a guide", encoding="utf-8")
    folder = tmp_path / "handout"
    init(course, folder, "--lessons", "1", "--language", "zh")
    assert [path.name for path in folder.rglob("*.toml")] == ["01_one.toml"]
    assert "look for answers" not in init(course, folder, "--no-solutions")
    assert not (folder / "assignments").exists()
    init(course, folder, "--solutions")
    replace_in(folder / "assignments/01_one.toml", "a guide", "my guide")
    assert "look for answers" in init(course, folder, "--no-solutions")


def test_a_notebook_of_a_release_needs_no_record(tmp_path, init):
    """As when it comes from a clone. None of the release's own cells is taken for the student's."""
    name = "exercises/01_causal_mask.ipynb"
    released = unpack(ROOT / "tests/released/054872e/handout.tar.xz", tmp_path / "old")
    theirs = read_notebook(released / name)
    work = ["masked_weights = [0.1, 0.3, 0.6]", "masked_weights = [0.25, 0.75, 0]"]
    (blank,) = (cell for cell in theirs.cells if cell.source == "masked_weights = ...")
    blank.source = work[1]
    theirs.cells.insert(3, new_code_cell(work[0]))
    write_notebook(tmp_path / "new" / name, theirs)
    for folder in ("new", "fresh"):
        init(ROOT, tmp_path / folder, "--lessons", "1", "--language", "en", "--solutions")
    now, fresh = (
        [c.source for c in read_notebook(tmp_path / f / name).cells] for f in ("new", "fresh")
    )
    fresh[fresh.index("masked_weights = ...")] = work[1]
    assert now == [*fresh[:3], work[0], *fresh[3:]]
