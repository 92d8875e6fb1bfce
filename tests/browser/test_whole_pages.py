"""No page of the real site has a hole, or advice that holds only in a notebook."""

import re
from dataclasses import replace
from html import unescape
from importlib.metadata import version

import pytest

from lecture_lib.authoring.notebooks.build import code_cells, read_notebook
from lecture_lib.authoring.notebooks.catalog import START, built_editions
from lecture_lib.authoring.site.addresses import address
from lecture_lib.authoring.site.decks import cells_of
from tests.copies import ROOT

pytestmark = pytest.mark.browser
PAGES = [e for e in built_editions(ROOT) if e.kind != "solution" and e.name != START]
VERDICT = re.compile(r"(assert )?(check|progress)\(")  # a form or a link takes its place


def body(site, edition):
    html = (site / address(edition)).read_text(encoding="utf-8")
    return html.partition("<article")[2].partition("</article>")[0]


def text_of(html):
    return unescape(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", "", html))


def shows_something(html):
    output = html.partition('<div class="cell_output')[2].partition(">")[2]
    return "<img " in output or bool(text_of(output).strip())


def shows_in_a_run(cell):
    return bool(cell.outputs) or "unsaved" in cell.metadata.get("tags", [])


def test_every_cell_that_shows_something_in_a_run_does_so_on_the_site(site):
    for edition in PAGES:
        ran = replace(edition, kind="solution") if edition.kind == "exercise" else edition
        cells = filter(shows_in_a_run, code_cells(read_notebook(ROOT / ran.path)))
        wanted = [cell for cell in cells if not VERDICT.match(cell.source)]
        html = [html for *_, html in cells_of(body(site, edition))]
        n_links = sum(bool(re.search("This cell needs|这个单元格需要", each)) for each in html)
        assert sum(map(shows_something, html)) + n_links == len(wanted), edition.path
        assert n_links <= 2, "Only a widget, or a blank to fill in, should need a kernel."


def test_each_listing_names_its_version_and_licence_and_no_download_holds_one(site):
    credited = []
    for edition in PAGES:
        for *_, html in cells_of(body(site, edition)):
            if "tag_unsaved" in html and "highlight-python" in html:
                (name,) = set(re.findall(r'licences/(\w+)\.txt"', html))
                licence = {"torch": "BSD-3-Clause", "transformers": "Apache"}[name]
                assert re.search(f"{name} {re.escape(version(name))}.*{licence}", html)
                credited.append(edition.name[:2])
    assert credited.count("10") > 30 and "11" in credited
    assert "Apache License" in (site / "licences/transformers.txt").read_text(encoding="utf-8")
    assert "def forward" not in (site / "notebooks/10_reading_real_source.ipynb").read_text("utf-8")


def test_advice_for_a_notebook_comes_with_a_link_to_it(site):
    never = (
        r"Shift\+Enter|Run this cell|Run it, then|Restart Kernel|restart the kernel|Interactive:"
    )
    never += r"|运行这个单元格|运行之后再展开|重启内核|between the quotes|Replace each"
    linked = r"JupyterLab|[Ii]n the notebook, |MY_TEXT|MY_PAIRS|HF_ENDPOINT|\bnew cell"
    for edition in PAGES:
        html = body(site, edition)
        assert re.findall(never, text_of(html)) == [], edition.path
        for paragraph in re.findall(r"(?s)<p>.*?</p>", html):
            if re.search(linked, text_of(paragraph)) and edition.name != "glossary":
                is_about_a_setting = re.search(r"\bset |JupyterLab|notebook, ", text_of(paragraph))
                assert "in-notebook" in paragraph or not is_about_a_setting, paragraph
