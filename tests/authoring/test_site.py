import pytest
from nbformat.v4 import new_code_cell

from lecture_lib.authoring.notebooks.catalog import Edition, editions
from lecture_lib.authoring.site.addresses import relink
from lecture_lib.authoring.site.advice import for_the_page
from lecture_lib.authoring.site.listings import fill_in
from lecture_lib.authoring.site.parts import Places
from lecture_lib.cli import main
from tests.authoring.edits import replace_in, snapshot

HERE = Edition("01_one", "lesson", "zh")


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        ("[a](00_start.ipynb)", '<a href="../index.html">a</a>'),
        ("[a](../01_one.ipynb#b)", '<a href="../../notebooks/01_one.html#b">a</a>'),
        ("[a](../../exercises/solutions/zh/01_one.ipynb)", "a"),
        ("`x[i](y)` $f[i](y)$ [a](https://example.org)", None),
    ],
)
def test_links_become_links_between_pages(course, prose, expected):
    pages = [edition for edition in editions(course) if edition.kind != "solution"]
    assert relink(prose, HERE, pages, course) == (expected or prose)


def test_a_dead_link_is_an_error(course):
    with pytest.raises(ValueError, match="gone.ipynb, which does not exist"):
        relink("[a](gone.ipynb)", HERE, editions(course), course)


def unsaved(code):
    return new_code_cell(code, metadata={"tags": ["unsaved"]})


def test_an_unsaved_cell_is_run_with_the_imports_and_nothing_else():
    lesson = new_code_cell("import math\nraise SystemExit('the lesson was run')")
    cells = [lesson, unsaved("root = math.sqrt(9)\nprint(root)"), unsaved("root + 1")]
    fill_in(cells, "lesson.ipynb", ".")
    assert cells[1].outputs[0].text == "3.0\n" and cells[2].outputs[0].data["text/plain"] == "4.0"


def test_an_unsaved_cell_that_needs_the_lesson_fails_the_build():
    with pytest.raises(ValueError, match="lesson.ipynb.*NameError.*needs-kernel"):
        fill_in([new_code_cell("model = 1"), unsaved("model")], "lesson.ipynb", ".")


@pytest.mark.parametrize(
    ("prose", "kept", "is_linked"),
    [
        ("Read it. Press Shift+Enter now. Then think.", "Read it. Then think.", False),
        ("先读。再按 Shift+Enter。然后想一想。", "先读。然后想一想。", False),
        ("Set `STEPS` to 5.", "Set `STEPS` to 5.", True),
        ("把 `STEPS` 改成 5。", "把 `STEPS` 改成 5。", True),
        ("Do not change `x` itself.", "Do not change `x` itself.", False),
        ("```\nRun this cell\n```", "```\nRun this cell\n```", False),
    ],
)
def test_advice_for_a_notebook_is_dropped_or_linked(prose, kept, is_linked):
    places = Places([("Binder", "https://example.org/open")], "a.ipynb", "index.html")
    text, _, link = for_the_page(prose, places).partition(" <a ")
    assert text == kept and ("https://example.org/open" in link) == is_linked


@pytest.mark.packaging
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["notebooks/gone.ipynb"], "not a notebook of the course"),
        (["exercises/01_one.ipynb"], "not a lesson"),
        (["notebooks/01_one.ipynb", "--out", "notebooks/02_two.ipynb"], "Name another --out"),
    ],
)
def test_slides_are_refused_with_the_reason(course, capsys, monkeypatch, arguments, words):
    monkeypatch.chdir(course)
    before = snapshot(course)
    assert main(["slides", *arguments]) == 2
    assert words in capsys.readouterr().err and snapshot(course) == before


@pytest.mark.packaging
@pytest.mark.exhaustive
def test_a_warning_fails_the_build_and_nothing_is_lost(course, capsys):
    assert main(["site", "--root", str(course), "--out", str(course / "notebooks")]) == 2
    assert "something other than an earlier site" in capsys.readouterr().err
    assert main(["site", "--root", str(course)]) == 0
    before = snapshot(course / "_site")
    replace_in(course / "notebooks/01_one.ipynb", "# TITLE", "# TITLE\\n#### Too deep")
    assert main(["site", "--root", str(course)]) == 2
    assert "WARNING" in capsys.readouterr().err
    assert snapshot(course / "_site") == before
