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
from nbformat.v4 import new_markdown_cell

from lecture_lib.authoring.build import read_notebook, write_notebook
from lecture_lib.authoring.catalog import FOLDERS, START, Edition, built_editions
from lecture_lib.language import LANGUAGES

NEEDS = ["sphinx", "myst_nb", "sphinx_book_theme", "sphinx-mathjax-offline"]
MARKER = ".lecture-site"  # only a folder that holds this file is ever replaced
CAPTIONS = {
    "lesson": {"en": "Lessons", "zh": "课程"},
    "exercise": {"en": "Exercises", "zh": "练习"},
}
STYLE = """
.cell_output table.dataframe :is(td, th) { padding: 0.25em 0.7em; }
.cell_output .text_html { overflow-x: auto; }
"""
# Code and formulas come first, since `x[i](y)` looks like a link.
LINK = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$"
    r"|(?<!!)\[(?P<text>[^\[\]\n]*)\]\((?P<path>[^():#\s]+)(?P<anchor>#[^()\s]*)?\)",
    re.DOTALL,
)


def page(edition: Edition) -> str:
    """Its name within its language's site."""
    return "index" if edition.name == START else f"{FOLDERS[edition.kind]}/{edition.name}"


def address(edition: Edition) -> str:
    return f"{'zh/' if edition.language == 'zh' else ''}{page(edition)}.html"


def relink(prose: str, here: Edition, pages: list[Edition], root: Path) -> str:
    """Turn links between notebooks into links between pages."""
    by_path = {edition.path: edition for edition in pages}

    def rewrite(link: re.Match[str]) -> str:
        if link["path"] is None:
            return link[0]
        path = posixpath.normpath(posixpath.join(posixpath.dirname(here.path), link["path"]))
        if path in by_path:
            target = posixpath.relpath(address(by_path[path]), posixpath.dirname(address(here)))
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


def stage(root: Path, pages: list[Edition], language: str, folder: Path) -> None:
    """Write one language's Sphinx project."""
    for edition in pages:
        if edition.language != language:
            continue
        notebook = read_notebook(root / edition.path)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                # Jupyter shows $$...$$ as a display wherever it stands; MyST wants a paragraph.
                prose = re.sub(r"^(\$\$.*?\$\$)$", r"\n\1\n", cell.source, flags=re.M | re.S)
                cell.source = relink(prose, edition, pages, root)
        if edition.name == START:
            notebook.cells.append(contents(pages, language))
        write_notebook(folder / f"{page(edition)}.ipynb", notebook)
    (folder / "static").mkdir()
    (folder / "static" / "course.css").write_text(STYLE, encoding="utf-8")
    settings = "from lecture_lib.authoring.site_settings import settings\n"
    settings += f"globals().update(settings({language!r}))\n"
    (folder / "conf.py").write_text(settings, encoding="utf-8")


def build_site(root: Path, out: Path) -> None:
    """Any warning is an error, and leaves an earlier site as it was."""
    if not all(map(find_spec, NEEDS)):
        raise ValueError("The site needs the course's `site` extra: python course.py setup site")
    if out.exists() and not (out / MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise ValueError(f"{out} holds something other than an earlier site. Name another --out.")
    pages = [edition for edition in built_editions(root) if edition.kind in CAPTIONS]
    if replace(pages[0], name=START) not in pages:
        raise ValueError(f"{root} has no {START} notebook, which is the site's front page.")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        for language in LANGUAGES:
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
        for name in (MARKER, ".nojekyll"):
            (site / name).touch()
        for old in out.glob("*"):
            if old.name not in (".git", "CNAME", MARKER):  # a publisher's own
                shutil.rmtree(old) if old.is_dir() else old.unlink()
        shutil.copytree(site, out, dirs_exist_ok=True)
