"""Putting launch badges into the notebooks and the READMEs, and taking them out."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from lecture_lib.authoring.handouts.colab_copies import colab_copy, earlier_copies
from lecture_lib.authoring.handouts.launch_urls import COLAB_FOLDER, Launcher
from lecture_lib.authoring.notebooks.build import LAUNCH_TAG, is_launch_cell, read_notebook, title
from lecture_lib.authoring.notebooks.catalog import Edition, built_editions
from lecture_lib.files import write_atomically

READMES = {"en": "README.md", "zh": "README.zh.md"}
HEADERS = {"en": "| Notebook | Open | Exercises |", "zh": "| 笔记本 | 打开 | 练习 |"}
OPENING, CLOSING = "<!-- launch -->", "<!-- /launch -->"


def set_badge(notebook: NotebookNode, edition: Edition, launcher: Launcher | None) -> bool:
    """Returns False if its badge was right already."""
    cells = []
    if launcher:
        cells.append(new_markdown_cell(launcher.badge(edition.path), id=LAUNCH_TAG))
    if launcher and launcher.colab_ref:
        cells.append(new_code_cell(launcher.colab_install(edition.language), id="launch-colab"))
    if [c.source for c in notebook.cells if is_launch_cell(c)] == [c.source for c in cells]:
        return False
    for cell in cells:
        cell.metadata.update(tags=[LAUNCH_TAG], slideshow={"slide_type": "skip"})
    notebook.cells = cells + [cell for cell in notebook.cells if not is_launch_cell(cell)]
    return True


def badge_table(root: Path, course: list[Edition], language: str, launcher: Launcher) -> list[str]:
    lines = [HEADERS[language], "| --- | --- | --- |"]
    for lesson in course:
        if lesson.kind == "lesson" and lesson.language == language and lesson.name[0].isdigit():
            name = title(read_notebook(root / lesson.path)).replace("|", r"\|") or lesson.name
            exercise = replace(lesson, kind="exercise")
            practice = launcher.badge(exercise.path) if exercise in course else ""
            lines.append(
                f"| [{name}]({lesson.path}) | {launcher.badge(lesson.path)} | {practice} |"
            )
    return ["", *lines, ""]


def readme_with_table(path: Path, table: list[str]) -> str | None:
    """The table goes between the markers, or with new markers at the end. The rest is kept."""
    try:
        text = path.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it as UTF-8 and try again.") from None
    newline = "\r\n" if "\r\n" in text else "\n"
    block = newline.join([OPENING, *table, CLOSING])
    markers = re.findall(f"{OPENING}|{CLOSING}", text)
    if not markers:
        return text.rstrip("\r\n") + 2 * newline + block + newline if table else None
    if markers != [OPENING, CLOSING]:
        raise ValueError(f"{path} needs one {OPENING} and after it one {CLOSING}.")
    new = text.partition(OPENING)[0] + block + text.partition(CLOSING)[2]
    return new if new != text else None


def write_badges(root: Path, launcher: Launcher | None) -> list[str]:
    """With no launcher, remove them. Returns the files changed; after an error, none is."""
    course = built_editions(root)
    texts: dict[str, str | None] = {}
    copies = earlier_copies(root)
    for edition in course:
        notebook, name = read_notebook(root / edition.path), f"{COLAB_FOLDER}/{edition.path}"
        if set_badge(notebook, edition, launcher):
            texts[edition.path] = nbformat.writes(notebook) + "\n"
        if launcher and launcher.colab_ref:
            if not copies.pop(name, True):
                raise ValueError(f"{root / name} has been edited. Move it away, and try again.")
            new = colab_copy(notebook, edition, course, launcher)
            if not (root / name).exists() or (root / name).read_text(encoding="utf-8") != new:
                texts[name] = new
    for language, name in READMES.items():
        if (root / name).exists():
            shown = language if any(e.language == language for e in course) else course[0].language
            table = badge_table(root, course, shown, launcher) if launcher else []
            texts[name] = readme_with_table(root / name, table)
    changed = {name: text for name, text in texts.items() if text is not None}
    for name, text in changed.items():
        write_atomically(root / name, text)
    unwanted = [name for name, is_ours in copies.items() if is_ours]
    for name in unwanted:
        (root / name).unlink()
        for folder in Path(name).parents[:-1]:
            with suppress(OSError):  # not yet empty
                (root / folder).rmdir()
    return [*changed, *unwanted]
