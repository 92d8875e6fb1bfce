"""The front page: the start notebook, with a mask to play with and the model as a way in."""

import json
import re
from html import escape
from typing import Any

from matplotlib.colors import to_hex
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from lecture_lib.authoring.notebooks.catalog import Edition
from lecture_lib.authoring.site.addresses import page
from lecture_lib.authoring.site.advice import SENTENCE
from lecture_lib.authoring.site.parts import Cells, Places, html_of, needs_kernel, part, tags
from lecture_lib.display.canvas import tint
from lecture_lib.display.live import Choice, LiveFigure, Switch
from lecture_lib.display.model_diagrams import PARTS, label
from lecture_lib.language import tr
from lecture_lib.nn.attention import causal_mask

ARCHIVE = "decoder-course"  # the zip that the page offers, and the folder in it
CAPTIONS = {"lesson": ("Lessons", "课程"), "exercise": ("Exercises", "练习")}
# The lessons that explain each part, by number. All others are about the whole model.
LESSONS_ON = {
    "ids": ["00"],
    "embedding": ["05"],
    "positions": ["05", "06"],
    "norm": ["04"],
    "attention": ["01", "02", "03"],
    "add": ["04"],
    "ffn": ["05", "11"],
    "final norm": ["04"],
    "head": ["05"],
    "logits": ["13"],
}
Pages = dict[Edition, Cells]


def mask_to_play_with() -> LiveFigure:
    *words, last = tr("the cat eats an apple", "小猫 正在 吃 一个 苹果").split()

    def draw(row: int, masked: bool) -> str:
        mask = causal_mask(len(words)) | (not masked)
        return html_of("mask", words, [*words[1:], last], mask.tolist(), row)

    return LiveFigure(
        draw,
        row=Choice(tr("word", "选一个词"), {word: n for n, word in enumerate(words)}, 1),
        masked=Switch(tr("causal mask", "因果掩码"), True),
    )


def output_only(outputs: Cells) -> NotebookNode:
    """Its code is not shown, but a cell with none would be left out."""
    return new_code_cell("...", outputs=outputs, metadata={"tags": ["remove-input"]})


def title_of(cells: Cells) -> str:
    titles = (cell.source for cell in cells if cell.cell_type == "markdown")
    return next((text[2:].partition("\n")[0] for text in titles if text.startswith("# ")), "")


def model_map(others: Pages) -> NotebookNode:
    lessons = {
        edition.name.partition("_")[0]: {"url": f"{page(edition)}.html", "title": title_of(cells)}
        for edition, cells in others.items()
        if edition.kind == "lesson" and edition.name[0].isdigit()
    }
    parts = {
        name: {
            "label": label(name),
            "colour": to_hex(tint(colour)),
            "lessons": [lessons[number] for number in LESSONS_ON[name] if number in lessons],
        }
        for name, (colour, *_) in PARTS.items()
    }
    placed = {number for numbers in LESSONS_ON.values() for number in numbers}
    return part("model_map", parts, [lessons[n] for n in lessons if n not in placed])


def forms_by_page(others: Pages) -> NotebookNode:
    """What the script counts when it shows the reader's progress."""
    form = re.compile(r'<form class="(?:guess|question)" id="([^"]+)"')
    forms: dict[str, Any] = {
        f"{page(edition)}.html": [name for cell in cells for name in form.findall(cell.source)]
        for edition, cells in others.items()
    }
    return new_markdown_cell(f'<div id="forms" data-forms="{escape(json.dumps(forms))}"></div>')


def side_bar(others: Pages) -> NotebookNode:
    trees = []
    for kind, caption in CAPTIONS.items():
        if entries := "\n".join(page(edition) for edition in others if edition.kind == kind):
            trees.append(f"```{{toctree}}\n:hidden:\n:caption: {tr(*caption)}\n\n{entries}\n```")
    return new_markdown_cell("\n\n".join(trees))


def front_page(cells: Cells, others: Pages, places: Places, archive: str) -> Cells:
    """`others` are the other pages in this language."""
    cells = [cell for cell in cells if not needs_kernel(cell)]
    navigation = [cell for cell in cells if "navigation" in tags(cell)]
    opening, *cells = [cell for cell in cells if "navigation" not in tags(cell)]
    title, _, prose = opening.source.partition("\n\n")
    paragraph, _, later = prose.partition("\n\n")
    sentences = SENTENCE.findall(paragraph)
    first = {e.kind: f"{page(e)}.html" for e in others if e.name.startswith("01")}
    mask = new_output("display_data", {"text/html": mask_to_play_with()._repr_html_()})
    the_model: Cells = []
    for number, cell in enumerate(cells):
        if cell.cell_type == "code" and "decoder_map(" in cell.source:
            the_model = [cells[number - 1], model_map(others)]
            cells = cells[: number - 1] + cells[number + 1 :]
            break
    shown = [cell for each in others.values() for cell in each if "front-page" in tags(cell)]
    return [
        *navigation[:1],
        new_markdown_cell(f"{title}\n\n{''.join(sentences[:2])}"),
        part("try_the_mask"),
        output_only([mask]),
        part("welcome", first.get("lesson"), first.get("exercise")),
        *the_model,
        *cells,
        *([part("showpiece"), output_only(shown[0].outputs)] if shown else []),
        part("get", places.launch, archive),
        new_markdown_cell(f"{''.join(sentences[2:])}\n\n{later}"),
        forms_by_page(others),
        side_bar(others),
    ]
