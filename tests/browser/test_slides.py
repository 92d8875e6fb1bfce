"""The slides, in a browser with no route to the web."""

import re

import pytest

from lecture_lib.cli import main
from tests.browser.test_site import BAD_FORMULAS, serious_findings
from tests.copies import ROOT

pytestmark = pytest.mark.browser
# Visits each slide. Returns its text, and whether it is blank or wider than the screen.
WALK = """() => Reveal.getSlides().map((slide) => {
  const { h, v } = Reveal.getIndices(slide);
  Reveal.slide(h, v);
  const isBlank = !slide.innerText.trim() && !slide.querySelector("img");
  return [slide.innerText, isBlank || slide.scrollWidth > slide.clientWidth + 1];
})"""


def present(page, path):
    page.goto(path.as_uri())
    page.locator(".reveal.ready").wait_for()
    assert page.locator(BAD_FORMULAS).count() == 0 and page.outside == [], path


def use_lesson_one(page):
    assert page.locator(".math svg").count() > 30
    page.keyboard.press("ArrowRight")
    assert page.locator(".slide.present:visible img").is_visible()  # the map of the model
    page.evaluate(
        """() => {
          const { h, v } = Reveal.getIndices(document.querySelector(".slide:has(.live-figure)"));
          Reveal.slide(h, v);
        }"""
    )
    figure = page.locator(".live-figure")
    assert "2.000" in figure.inner_text()
    figure.get_by_label("causal mask").last.uncheck()
    assert "2.000" not in figure.inner_text() and "1.340" in figure.inner_text()


def test_a_deck_of_the_site_has_its_formulas_and_live_figures_offline(site, page):
    present(page, site / "slides/01_causal_mask.html")
    use_lesson_one(page)


def test_a_result_comes_on_a_later_slide_than_its_prediction(site):
    decks = [*site.glob("slides/*.html"), *site.glob("zh/slides/*.html")]
    assert len(decks) >= 28
    for path in decks:
        slides = path.read_text(encoding="utf-8").split('<section class="slide">')[2:]
        asking = [slide for slide in slides if re.search("<strong>(Predict|先猜一猜)", slide)]
        assert not any("cell_output" in slide for slide in asking), path
        assert not any(re.search('set_language|<form class="guess|run-note', s) for s in slides)


def test_a_cell_with_imports_of_its_own_is_not_taken_for_the_set_up(site):
    deck = (site / "slides/11_todays_decoders.html").read_text(encoding="utf-8")
    assert "Qwen3MoeSparseMoeBlock.forward" in deck


@pytest.mark.exhaustive
def test_no_slide_is_blank_or_cut_off(site, page):
    for path in sorted([*site.glob("slides/*.html"), *site.glob("zh/slides/*.html")]):
        present(page, path)
        assert [text[:80] for text, is_faulty in page.evaluate(WALK) if is_faulty] == [], path
        assert serious_findings(page) == [], path


@pytest.mark.exhaustive
def test_the_command_writes_one_file_that_works_alone(page, tmp_path):
    deck = tmp_path / "课 1.html"
    arguments = [
        "slides",
        "notebooks/01_causal_mask.ipynb",
        "--root",
        str(ROOT),
        "--out",
        str(deck),
    ]
    assert main(arguments) == 0
    present(page, deck)
    use_lesson_one(page)
    assert 'href="../' not in deck.read_text(encoding="utf-8")
    assert main(arguments) == 0  # it replaces its own deck
