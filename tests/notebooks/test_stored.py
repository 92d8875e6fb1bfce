"""The notebooks as they are stored. None is run here."""

import re
from dataclasses import replace

import pytest

from lecture_lib.authoring.notebooks.build import (
    code_cells,
    is_edited,
    is_stale,
    read_notebook,
)
from lecture_lib.authoring.notebooks.catalog import LINK, START, Edition, editions
from lecture_lib.authoring.notebooks.guards import EXEMPT, markers, notebook_problems
from lecture_lib.authoring.notebooks.signing import checksum, read_checksums
from lecture_lib.display.live import script
from lecture_lib.grading.registry import exercises_in
from tests.copies import ROOT
from tests.notebooks.rendered import rendered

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
    prose = [cell.source for cell in rendered(edition).cells if cell.cell_type == "markdown"]
    targets = [link["path"] for text in prose for link in LINK.finditer(text) if link["path"]]
    assert targets
    assert [t for t in targets if not (ROOT / edition.path).parent.joinpath(t).exists()] == []


def test_each_lesson_and_its_exercises_have_a_place_on_the_map():
    lessons = [e for e in COURSE if e.kind == "lesson" and re.match(r"\d", e.name)]
    ours = [lesson for lesson in lessons if lesson.source_in(ROOT) == ROOT / lesson.source]
    for lesson in (lesson for lesson in ours if lesson.name != START):
        start, exercise = replace(lesson, name=START), replace(lesson, kind="exercise")
        contents = (ROOT / start.path).read_text(encoding="utf-8")
        assert exercise in COURSE or not exercises_in(lesson.name), "Its checks have no notebook."
        for target in {lesson, exercise}.intersection(COURSE):
            link = start.link_to(target)
            assert f"({link})" in contents, f"Add a link to {link} to the map in {start.source}."


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_hand_worked_numbers_are_compared(language):
    notebook = read_notebook(ROOT / Edition("01_causal_mask", "lesson", language).path)
    compared = [cell for cell in code_cells(notebook) if not markers(cell) & EXEMPT]
    printed = "".join(output.get("text", "") for cell in compared for output in cell.outputs)
    assert "[1.340 0.660]" in printed and "[2.000 0.000]" in printed


def outputs(edition):
    return [out for cell in code_cells(read_notebook(ROOT / edition.path)) for out in cell.outputs]


@pytest.mark.packaging  # a student who has run and saved a lesson still passes the tests
@every_notebook
def test_it_can_be_signed_and_its_figures_are_current_and_described(edition):
    if edition.kind != "exercise":
        assert checksum(read_notebook(ROOT / edition.path)) == read_checksums(ROOT)[edition.path]
    for output in outputs(edition):
        html = output.get("data", {}).get("text/html", "")
        if painter := re.search(r'data-painter="(\w+)"', html):
            assert html.endswith(script(painter[1])), "Run `lecture build --run`."
        if "image/png" in output.get("data", {}):
            assert len(output.metadata["image/png"]["alt"]) > 20


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_lesson_makes_a_deck_with_each_result_after_its_prediction(language):
    exporter = pytest.importorskip("nbconvert").SlidesExporter()
    notebook = read_notebook(ROOT / Edition("01_causal_mask", "lesson", language).path)
    slides = exporter.from_notebook_node(notebook)[0].split("<section")[1:]
    assert len(slides) > 30 and max(slide.count("<h2") for slide in slides) == 1
    predictions = [s for s in slides if re.search("<strong>(Predict|先猜一猜)", s)]
    assert len(predictions) > 5 and not any("jp-OutputArea-output" in s for s in predictions)
    assert not any("set_language" in slide or "glossary.ipynb" in slide for slide in slides)
