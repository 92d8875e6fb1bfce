"""Where each notebook's page lies, and the links between pages."""

import posixpath
import re
from html import escape
from pathlib import Path

from lecture_lib.authoring.notebooks.catalog import FOLDERS, LINK, START, Edition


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
