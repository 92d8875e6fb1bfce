"""Writing one language's Sphinx project: a notebook for each page, as the site shows it."""

import json
import re
from dataclasses import replace
from importlib.metadata import Distribution
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from lecture_lib.authoring.handouts.contents import unanswered
from lecture_lib.authoring.notebooks.build import is_launch_cell, read_notebook
from lecture_lib.authoring.notebooks.catalog import START, Edition
from lecture_lib.authoring.notebooks.slides import mark_slides
from lecture_lib.authoring.site.addresses import address, page, relink, way
from lecture_lib.authoring.site.advice import for_the_page
from lecture_lib.authoring.site.decks import marker
from lecture_lib.authoring.site.front_page import ARCHIVE, Pages, front_page
from lecture_lib.authoring.site.listings import fill_in
from lecture_lib.authoring.site.pages import (
    adapt_code_cell,
    with_guesses,
    with_notes,
    with_questions,
)
from lecture_lib.authoring.site.parts import Cells, Places, needs_kernel, part
from lecture_lib.language import get_language, set_language

BADGE = re.compile(r"\[!\[(\w+)\]\([^)]*\)\]\(([^)]*)\)")
DISPLAY_FORMULA = re.compile(r"^(\$\$.*?\$\$)$", re.MULTILINE | re.DOTALL)


def has_slides(edition: Edition) -> bool:
    return edition.kind == "lesson" and edition.name != START and edition.name != "glossary"


def with_markers(cells: Cells) -> Cells:
    """Sphinx forgets where a cell begins. The slides need to know."""
    marked = []
    for cell in cells:
        kind = cell.metadata.get("slideshow", {}).get("slide_type", "skip")
        marked += [new_markdown_cell(marker(cell.get("id", ""), kind)), cell]
    return marked


def page_cells(cells: Cells, here: Edition, root: Path, places: Places) -> Cells:
    for cell in cells:
        if needs_kernel(cell):
            cell.metadata.pop("slideshow", None)
        elif cell.cell_type == "markdown":
            cell.source = for_the_page(cell.source, places)
    if here.kind == "exercise":
        solution = root / replace(here, kind="solution").path
        solved = read_notebook(solution).cells if solution.exists() else []
        cells = with_notes(with_questions(cells, solved, places), places)
    else:
        cells = with_guesses(with_notes(cells, places))
    if any(cell.cell_type == "code" for cell in cells):
        slides = f"../slides/{here.name}.html" if has_slides(here) else None
        top = next((n + 1 for n, cell in enumerate(cells) if cell.source.startswith("# ")), 0)
        cells.insert(top, part("opening_note", here.kind == "exercise", places, slides))
    return cells


def read_page(root: Path, here: Edition, pages: list[Edition]) -> tuple[NotebookNode, Places]:
    notebook = unanswered(root, here, strict=False)
    badges = BADGE.findall(" ".join(cell.source for cell in notebook.cells if is_launch_cell(cell)))
    notebook.cells = [cell for cell in notebook.cells if not is_launch_cell(cell)]
    mark_slides(notebook.cells)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            # Jupyter shows $$...$$ as a display wherever it stands; MyST wants a paragraph.
            cell.source = relink(DISPLAY_FORMULA.sub(r"\n\1\n", cell.source), here, pages, root)
    home = way(here, address(replace(here, name=START)))
    return notebook, Places(badges, f"{here.name}.ipynb", home)


def write_page(path: Path, notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            adapt_code_cell(cell)
    notebook.cells = with_markers(notebook.cells)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")


def stage(root: Path, own: list[Edition], pages: list[Edition], folder: Path) -> list[Distribution]:
    """`own` are in one language, and link to `pages`. Returns the packages that they list."""
    language, before = own[0].language, get_language()
    packages: list[Distribution] = []
    others: Pages = {}
    set_language(language)
    try:
        for here in sorted(own, key=lambda edition: edition.name == START):
            notebook, places = read_page(root, here, pages)
            packages += fill_in(notebook.cells, here.path, way(here, "."))
            if here.name == START:
                archive = way(here, f"{ARCHIVE}.zip")
                notebook.cells = front_page(notebook.cells, others, places, archive)
            else:
                notebook.cells = others[here] = page_cells(notebook.cells, here, root, places)
            write_page(folder / f"{page(here)}.ipynb", notebook)
    finally:
        set_language(before)
    decks = [page(edition) for edition in own if has_slides(edition)]
    settings = "from lecture_lib.authoring.site.sphinx_settings import settings\n"
    settings += f"globals().update(settings({language!r}), decks={decks!r})\n"
    (folder / "conf.py").write_text(settings, encoding="utf-8")
    return packages
