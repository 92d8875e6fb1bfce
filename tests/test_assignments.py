"""The ready assignments fit their notebooks, and the teaching plans name real sections."""

import csv
import re
import shutil
import subprocess
import sys
import tomllib
from datetime import UTC, datetime

import pytest

from lecture_lib.authoring.notebooks.build import read_notebook
from lecture_lib.cli import main
from lecture_lib.grading.registry import all_exercises, exercises_in, prose_questions_in
from lecture_lib.marking.assignment import read_assignment
from tests.copies import ROOT
from tests.marking.conftest import lasting_pool, one_supervisor
from tests.sampled import exhaustive

__all__ = ["lasting_pool", "one_supervisor"]  # fixtures
LESSONS = sorted({exercise.notebook for exercise in all_exercises()})
CHEAPEST = "03_cross_attention"
PLANS = ["docs/teaching.md", "docs/teaching.zh.md"]


def path_of(lesson):
    return ROOT / "assignments" / f"{lesson}.toml"


def content_of(lesson):
    return tomllib.loads(path_of(lesson).read_text(encoding="utf-8"))


@pytest.mark.parametrize("lesson", LESSONS)
def test_an_assignment_lists_all_of_its_notebook_and_nothing_else(lesson):
    ids = {item.id for item in [*exercises_in(lesson), *prose_questions_in(lesson)]}
    points = read_assignment(path_of(lesson)).points
    assert points.keys() == ids and min(points.values()) > 0


@pytest.mark.parametrize("lesson", LESSONS)
def test_each_written_answer_has_guides_that_share_out_its_points(lesson):
    content = content_of(lesson)
    guides = content.get("guide", {})
    assert guides.keys() == {question.id for question in prose_questions_in(lesson)}
    for name, guide in guides.items():
        english = re.findall(r"^(\d+) points?:", guide["en"], re.MULTILINE)
        assert english == re.findall(r"^(\d+) 分：", guide["zh"], re.MULTILINE), name
        assert sum(map(int, english)) == content["points"][name], name


def test_the_deadline_works_once_it_is_uncommented(tmp_path):
    text = path_of(CHEAPEST).read_text(encoding="utf-8")
    assert read_assignment(path_of(CHEAPEST)).due is None
    uncommented = re.sub(r"^# (?=due =|\[late\]|percent)", "", text, flags=re.MULTILINE)
    (tmp_path / "mine.toml").write_text(uncommented, encoding="utf-8")
    mine = read_assignment(tmp_path / "mine.toml")
    assert (mine.due, mine.percent_per_day) == (datetime(2027, 3, 1, 23, 59, tzinfo=UTC), 10)


@pytest.mark.parametrize("lesson", [n if n == CHEAPEST else exhaustive(n) for n in LESSONS])
def test_the_solutions_get_every_automatic_point(lesson, tmp_path):
    for student, folder in {"ann": "exercises/solutions", "li": "exercises/solutions/zh"}.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        shutil.copy(ROOT / folder / f"{lesson}.ipynb", tmp_path / "class" / student)
    out = tmp_path / "grades.csv"
    options = ["--assignment", str(path_of(lesson)), "--out", str(out), "--jobs", "1"]
    assert main(["grade", str(tmp_path / "class"), *options]) == 0
    rows = list(csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines()))
    automatic = {e.id: content_of(lesson)["points"][e.id] for e in exercises_in(lesson)}
    assert [(row["student"], row["status"]) for row in rows] == [("ann", "ok"), ("li", "ok")]
    for row in rows:
        assert {name: float(row[name]) for name in automatic} == automatic
        assert float(row["total"]) == sum(automatic.values())


@pytest.mark.parametrize("plan", PLANS)
def test_the_sections_that_a_plan_names_exist(plan):
    lines = (ROOT / plan).read_text(encoding="utf-8").splitlines()
    rows = [(re.search(r"\| \[\d+\]\((.*?)\)", line), line) for line in lines]
    named = [(link[1], re.findall(r'["“](.*?)["”]', row)) for link, row in rows if link]
    assert len(named) >= 20
    for link, sections in named:
        cells = read_notebook(ROOT / "docs" / link).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
        assert sections and set(sections) <= set(headings), link


@pytest.mark.packaging
@pytest.mark.exhaustive
def test_an_instructor_gets_the_assignments_from_a_wheel(tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", str(ROOT)]
    subprocess.run(pip, cwd=tmp_path, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), installed := tmp_path / "installed", "zip")
    program = "import sys; from lecture_lib.cli import main; sys.exit(main())"
    for option, expected in [("--solutions", LESSONS), ("--no-solutions", [])]:
        folder = tmp_path / option
        init = [sys.executable, "-c", program, "init", str(folder), option]
        subprocess.run(init, cwd=installed, check=True, capture_output=True)
        found = [path.stem for path in folder.rglob("*.toml") if path.stem != "pyproject"]
        assert sorted(found) == expected
