"""The course as a static site: English at the top, Chinese under zh/. Nothing is run."""

import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from html import escape
from importlib.util import find_spec
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from lecture_lib.authoring.handouts.contents import unanswered
from lecture_lib.authoring.handouts.updating import lay_out
from lecture_lib.authoring.notebooks.build import is_launch_cell, read_notebook, write_notebook
from lecture_lib.authoring.notebooks.catalog import FOLDERS, LINK, START, Edition, built_editions
from lecture_lib.authoring.site.pages import (
    NEEDS_KERNEL,
    Cells,
    Places,
    make_pictures_legible,
    part,
    tags,
    with_guesses,
    with_notes,
    with_questions,
)
from lecture_lib.language import LANGUAGES, get_language, set_language, tr

NEEDS = ["sphinx", "myst_nb", "sphinx_book_theme", "sphinx-mathjax-offline"]
MARKER = ".lecture-site"  # only a folder that holds this file is ever replaced
CAPTIONS = {
    "lesson": {"en": "Lessons", "zh": "课程"},
    "exercise": {"en": "Exercises", "zh": "练习"},
}
ARCHIVE = "decoder-course"  # the zip that the front page offers, and the folder in it
TO_CHINESE = '<meta http-equiv="refresh" content="0; url=zh/index.html">'
BADGE = re.compile(r"\[!\[(\w+)\]\([^)]*\)\]\(([^)]*)\)")


def page(edition: Edition) -> str:
    """Its name within its language's site."""
    return "index" if edition.name == START else f"{FOLDERS[edition.kind]}/{edition.name}"


def address(edition: Edition) -> str:
    return f"{'zh/' if edition.language == 'zh' else ''}{page(edition)}.html"


def way(here: Edition, target: str) -> str:
    return posixpath.relpath(target, posixpath.dirname(address(here)) or ".")


def relink(prose: str, here: Edition, pages: list[Edition], root: Path) -> str:
    """Turn links between notebooks into links between pages."""
    by_path = {edition.path: edition for edition in pages}

    def rewrite(link: re.Match[str]) -> str:
        if link["path"] is None:
            return link[0]
        path = here.follow(link["path"])
        if path in by_path:
            target = way(here, address(by_path[path]))
            return f'<a href="{escape(target + (link["anchor"] or ""))}">{link["text"]}</a>'
        if not (root / path).exists():
            raise ValueError(f"{here.path} links to {link['path']}, which does not exist.")
        return link["text"]  # a file of the course that is no page, such as a solution

    return LINK.sub(rewrite, prose)


def contents(pages: list[Edition], language: str) -> NotebookNode:
    """The side bar."""
    trees = []
    for kind, caption in CAPTIONS.items():
        names = [page(e) for e in pages if e.kind == kind and e.language == language]
        if entries := "\n".join(name for name in names if name != "index"):
            trees.append(
                f"```{{toctree}}\n:hidden:\n:caption: {caption[language]}\n\n{entries}\n```"
            )
    return new_markdown_cell("\n\n".join(trees))


def front_page(
    cells: Cells, here: Edition, pages: list[Edition], root: Path, places: Places
) -> Cells:
    """The course's map, with the live figure that is tagged for it and ways to get the course."""
    own = [edition for edition in pages if edition.language == here.language]
    first = {e.kind: way(here, address(e)) for e in own if e.name.startswith("01")}
    shown = [
        new_code_cell(cell.source, outputs=cell.outputs, metadata={"tags": ["remove-input"]})
        for edition in own
        for cell in read_notebook(root / edition.path).cells
        if "front-page" in tags(cell)
    ]
    cells = [cell for cell in cells if NEEDS_KERNEL not in tags(cell)]
    top = after_title(cells)
    return [
        *cells[:top],
        part("welcome", first.get("lesson"), first.get("exercise")),
        *([part("showpiece"), shown[0]] if shown else []),
        *(cell for cell in cells[top:] if "navigation" not in tags(cell)),
        part("get", places[0], way(here, f"{ARCHIVE}.zip")),
        contents(pages, here.language),
    ]


def after_title(cells: Cells) -> int:
    return next((n + 1 for n, cell in enumerate(cells) if cell.source.startswith("# ")), 0)


def page_cells(cells: Cells, here: Edition, pages: list[Edition], root: Path) -> Cells:
    badges = BADGE.findall(" ".join(cell.source for cell in cells if is_launch_cell(cell)))
    places = badges, way(here, address(replace(here, name=START)))
    cells = [cell for cell in cells if not is_launch_cell(cell)]
    for cell in cells:
        if cell.cell_type == "markdown":
            # Jupyter shows $$...$$ as a display wherever it stands; MyST wants a paragraph.
            prose = re.sub(r"^(\$\$.*?\$\$)$", r"\n\1\n", cell.source, flags=re.M | re.S)
            cell.source = relink(prose, here, pages, root)
    if here.name == START:
        return front_page(cells, here, pages, root, places)
    if here.kind == "exercise":
        solution = root / replace(here, kind="solution").path
        solved = read_notebook(solution).cells if solution.exists() else []
        cells = with_notes(with_questions(cells, solved, places), places)
        words = tr(
            "Answer the short questions right here. For the coding ones, open the notebook on:",
            "简短的题目可以直接在本页作答。要写代码的题目，请打开笔记本：",
        )
    else:
        cells = with_guesses(with_notes(cells, places))
        words = tr(
            "The outputs here come from a real run. To change the code, open the notebook on:",
            "本页的输出来自一次真实的运行。想修改代码，请打开笔记本：",
        )
    if any(cell.cell_type == "code" for cell in cells):
        cells.insert(after_title(cells), part("note", words, *places))
    return cells


def stage(root: Path, pages: list[Edition], language: str, folder: Path) -> None:
    """Write one language's Sphinx project."""
    before = get_language()
    set_language(language)
    try:
        for edition in (edition for edition in pages if edition.language == language):
            notebook = unanswered(root, edition, strict=False)
            notebook.cells = page_cells(notebook.cells, edition, pages, root)
            for cell in notebook.cells:
                make_pictures_legible(cell)
            write_notebook(folder / f"{page(edition)}.ipynb", notebook)
    finally:
        set_language(before)
    settings = "from lecture_lib.authoring.site.sphinx_settings import settings\n"
    settings += f"globals().update(settings({language!r}))\n"
    (folder / "conf.py").write_text(settings, encoding="utf-8")


def build_site(root: Path, out: Path) -> None:
    """Any warning is an error, and leaves an earlier site as it was."""
    if not all(map(find_spec, NEEDS)):
        raise ValueError("The site needs the course's `site` extra: python course.py setup site")
    if out.exists() and not (out / MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise ValueError(f"{out} holds something other than an earlier site. Name another --out.")
    pages = [edition for edition in built_editions(root) if edition.kind in CAPTIONS]
    languages = [language for language in LANGUAGES if any(e.language == language for e in pages)]
    if any(Edition(START, "lesson", language) not in pages for language in languages):
        raise ValueError(f"{root} has no {START} notebook, which is the site's front page.")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        for language in languages:
            source = Path(scratch, language, "source")
            stage(root, pages, language, source)
            target = site if language == "en" else site / language
            options = ["-W", "--keep-going", "-q", "-b", "html", "-d", str(source.parent / "trees")]
            sphinx = [sys.executable, "-X", "utf8", "-m", "sphinx", *options]
            result = subprocess.run(
                [*sphinx, source, target], capture_output=True, encoding="utf-8"
            )
            if result.returncode:
                warnings = result.stderr.replace(str(source), language)
                raise ValueError(f"Sphinx did not build the {language} edition:\n{warnings}")
        if "en" not in languages:
            (site / "index.html").write_text(TO_CHINESE, encoding="utf-8")
        lay_out(root, Path(scratch, ARCHIVE), solutions=False, strict=False)
        shutil.make_archive(str(site / ARCHIVE), "zip", scratch, ARCHIVE)
        for name in (MARKER, ".nojekyll"):
            (site / name).touch()
        for old in out.glob("*"):
            if old.name not in (".git", "CNAME", MARKER):  # a publisher's own
                shutil.rmtree(old) if old.is_dir() else old.unlink()
        shutil.copytree(site, out, dirs_exist_ok=True)
