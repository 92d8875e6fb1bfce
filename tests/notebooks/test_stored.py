"""The notebooks as they are stored. None is run here."""

import re
from dataclasses import replace

import pytest

from lecture_lib.authoring.build import code_cells, is_edited, is_stale, read_notebook, render
from lecture_lib.authoring.catalog import START, Edition, editions
from lecture_lib.authoring.guards import EXEMPT, markers, notebook_problems
from lecture_lib.authoring.site import LINK
from tests.copies import ROOT

COURSE = editions(ROOT)
every_notebook = pytest.mark.parametrize("edition", COURSE, ids=lambda edition: edition.path)


@every_notebook
def test_it_is_current_and_sound(edition):
    assert not is_stale(ROOT, edition), "Its source has changed: run `lecture build`."
    if edition.kind != "exercise":  # an exercise is the student's to fill in and save
        notebook = read_notebook(ROOT / edition.path)
        assert not is_edited(notebook), "Edit the source instead, or restore this file with git."
        assert notebook_problems(notebook) == []


@every_notebook
def test_its_links_lead_somewhere(edition):
    prose = [cell.source for cell in render(ROOT, edition).cells if cell.cell_type == "markdown"]
    targets = [link["path"] for text in prose for link in LINK.finditer(text) if link["path"]]
    assert targets
    assert [t for t in targets if not (ROOT / edition.path).parent.joinpath(t).exists()] == []


def test_each_lesson_has_exercises_and_a_place_on_the_map():
    lessons = [e for e in COURSE if e.kind == "lesson" and re.match(r"\d", e.name)]
    for lesson in (lesson for lesson in lessons if lesson.name != START):
        start, exercise = replace(lesson, name=START), replace(lesson, kind="exercise")
        contents = (ROOT / start.path).read_text(encoding="utf-8")
        assert exercise in COURSE
        assert all(f"({start.link_to(target)})" in contents for target in (lesson, exercise))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_hand_worked_numbers_are_compared(language):
    notebook = read_notebook(ROOT / Edition("01_causal_mask", "lesson", language).path)
    compared = [cell for cell in code_cells(notebook) if not markers(cell) & EXEMPT]
    printed = "".join(output.get("text", "") for cell in compared for output in cell.outputs)
    assert "[1.340 0.660]" in printed and "[2.000 0.000]" in printed
