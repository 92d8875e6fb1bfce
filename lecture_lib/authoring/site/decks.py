"""A lesson's slides, cut from its finished page. reveal.js shows them."""

import base64
import re
from pathlib import Path

MARKER = re.compile(r"<!-- cell (\S*) (\w+) -->")
# What belongs to the page alone: its nesting, its headings' links and its links to the notebook.
OF_THE_PAGE = re.compile(r'</?section\b[^>]*>|<a class="(?:headerlink|in-notebook)".*?</a>')
SIGNATURE = "<!-- written by lecture slides -->"


def marker(cell_id: str, slide_type: str) -> str:
    return f"<!-- cell {cell_id} {slide_type} -->"


def cells_of(body: str) -> list[tuple[str, str, str]]:
    """Each cell's id, slide type and HTML."""
    pieces = MARKER.split(body)
    return list(zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True))


def columns_of(body: str) -> list[list[str]]:
    """A column of slides for each section."""
    columns: list[list[str]] = []
    for _, kind, html in cells_of(OF_THE_PAGE.sub("", body)):
        if kind != "skip":
            if kind == "slide" or not columns:
                columns.append([])
            html = re.sub(r'<a href="(?!\.\./|https?:|#)', '<a href="../notebooks/', html)
            columns[-1].append(html)
    return columns


def as_one_file(deck: Path) -> str:
    """Put the scripts, style sheets and licences that it refers to inside it."""

    def embedded(link: re.Match[str]) -> str:
        path = deck.parent / ".." / link["path"]
        kind = {".js": "javascript", ".css": "css", ".txt": "plain"}[path.suffix]
        data = base64.b64encode(path.read_bytes()).decode()
        download = f' download="{path.name}"' if kind == "plain" else ""
        return f'{link["key"]}="data:text/{kind};charset=utf-8;base64,{data}"{download}'

    links = r'(?P<key>src|href)="(?:\.\./)+(?P<path>(?:_static|licences)/[^"]+)"'
    return re.sub(links, embedded, deck.read_text(encoding="utf-8")) + f"\n{SIGNATURE}\n"
