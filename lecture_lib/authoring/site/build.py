"""The course as a static site: English at the top, Chinese under zh/. No lesson is run."""

import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from lecture_lib.authoring.handouts.updating import lay_out
from lecture_lib.authoring.notebooks.catalog import START, Edition, built_editions
from lecture_lib.authoring.site.addresses import address, page
from lecture_lib.authoring.site.decks import as_one_file
from lecture_lib.authoring.site.front_page import ARCHIVE, CAPTIONS
from lecture_lib.authoring.site.listings import copy_licence
from lecture_lib.authoring.site.staging import has_slides, stage
from lecture_lib.language import LANGUAGES

NEEDS = ["sphinx", "myst_nb", "sphinx_book_theme", "sphinx-mathjax-offline", "sphinx_revealjs"]
NEEDS += ["transformers"]  # for the listings
MARKER = ".lecture-site"  # only a folder that holds this file is ever replaced
TO_CHINESE = '<meta http-equiv="refresh" content="0; url=zh/index.html">'


def require_extra() -> None:
    if not all(map(find_spec, NEEDS)):
        raise ValueError("This needs the course's `site` extra: python course.py setup site")


def run_sphinx(source: Path, target: Path, language: str, *options: str) -> None:
    """Any warning is an error."""
    options += ("-W", "--keep-going", "-q", "-b", "html", "-d", str(source.parent / "trees"))
    sphinx = [sys.executable, "-X", "utf8", "-m", "sphinx", *options]
    result = subprocess.run([*sphinx, source, target], capture_output=True, encoding="utf-8")
    if result.returncode:
        warnings = result.stderr.replace(str(source), language)
        raise ValueError(f"Sphinx did not build the {language} edition:\n{warnings}")


def add_downloads(root: Path, pages: list[Edition], site: Path) -> None:
    """The course without its solutions, and each notebook beside its page."""
    lay_out(root, site.parent / ARCHIVE, solutions=False, strict=False)
    shutil.make_archive(str(site / ARCHIVE), "zip", site.parent, ARCHIVE)
    for edition in (edition for edition in pages if edition.name != START):
        beside = (site / address(edition)).with_suffix(".ipynb")
        shutil.copyfile(site.parent / ARCHIVE / edition.path, beside)


def build_site(root: Path, out: Path) -> None:
    """An error leaves an earlier site as it was."""
    require_extra()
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
            listed = stage(root, [e for e in pages if e.language == language], pages, source)
            run_sphinx(source, site if language == "en" else site / language, language)
            for package in listed:
                copy_licence(package, site)
        if "en" not in languages:
            (site / "index.html").write_text(TO_CHINESE, encoding="utf-8")
        add_downloads(root, pages, site)
        for name in (MARKER, ".nojekyll"):
            (site / name).touch()
        for old in out.glob("*"):
            if old.name not in (".git", "CNAME", MARKER):  # a publisher's own
                shutil.rmtree(old) if old.is_dir() else old.unlink()
        shutil.copytree(site, out, dirs_exist_ok=True)


def build_deck(root: Path, lesson: Edition) -> str:
    """One lesson's slides, as a page that needs no other file."""
    require_extra()
    if not has_slides(lesson):
        raise ValueError(f"{lesson.path} is not a lesson, so it has no slides.")
    with tempfile.TemporaryDirectory() as scratch:
        source, site = Path(scratch, "source"), Path(scratch, "site")
        listed = stage(root, [lesson], [], source)
        run_sphinx(source, site, lesson.language, "-D", f"root_doc={page(lesson)}")
        for package in listed:
            copy_licence(package, site)
        return as_one_file(site / "slides" / f"{lesson.name}.html")
