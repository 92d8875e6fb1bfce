"""Reading a saved notebook: its cells and its language. Kernel names are ignored."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from lecture_lib.files import decode_text
from lecture_lib.language import LANGUAGES
from lecture_lib.marking.intake.file_names import name_pattern
from lecture_lib.marking.text import Note, Unreadable

LARGEST_MB = 50
TOO_LARGE = Note(
    f"It is larger than {LARGEST_MB} MB. Clear its outputs and save it again.",
    f"文件超过 {LARGEST_MB} MB。请清除输出后重新保存。",
)
SLOW_TAGS = {"nbval-ignore-output", "slow"}
CHECKED = re.compile(r"""^check\(["'](\w+)""", re.MULTILINE)
PASSED_ROW = re.compile(r"  (\w+) +✓ ")  # of the progress table


class Cell(NamedTuple):
    kind: str
    source: str
    is_ours: bool = False  # it came with the notebook
    is_slow: bool = False  # one of the course's demonstrations
    passed: tuple[str, ...] = ()  # the exercises that its saved output shows as passed


@dataclass(frozen=True)
class Notebook:
    all_cells: list[Cell]
    language: str | None

    @property
    def cells(self) -> list[str]:
        return [cell.source for cell in self.all_cells if cell.kind == "code"]

    @property
    def slow(self) -> list[int]:
        code = [cell for cell in self.all_cells if cell.kind == "code"]
        return [n for n, cell in enumerate(code) if cell.is_slow]

    @property
    def shown_passed(self) -> set[str]:
        return {name for cell in self.all_cells for name in cell.passed}


def read_cell(cell: Mapping[str, Any]) -> Cell:
    source, shown, tags = source_of(cell), "", set()
    with suppress(AttributeError, TypeError):  # a notebook may be off the schema here
        tags = set(cell.get("metadata", {}).get("tags", ()))
    with suppress(AttributeError, TypeError):
        for output in cell.get("outputs", ()):
            shown += (
                "".join(output.get("data", {}).get("text/plain") or output.get("text", "")) + "\n"
            )
    passed = PASSED_ROW.findall(shown) if "progress(" in source else []
    if shown.startswith(("✓ passed", "✓ 通过")):
        passed += CHECKED.findall(source)[-1:]
    is_ours = re.fullmatch(r"cell-\d+", str(cell.get("id"))) is not None
    return Cell(str(cell.get("cell_type")), source, is_ours, bool(tags & SLOW_TAGS), tuple(passed))


def source_of(cell: Mapping[str, Any]) -> str:
    source = cell.get("source", cell.get("input")) or ""  # "input" in notebook format 3
    text = source if isinstance(source, str) else "".join(source)
    return re.sub(r"\r\n?", "\n", text).replace("\ufeff", "")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_MB * 1e6:
            raise Unreadable(*TOO_LARGE)
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(f"{error.strerror}.", f"无法打开（{error.strerror}）。") from None
    if not data.strip():
        raise Unreadable("The file is empty.", "文件是空的。")
    if (text := decode_text(data)) is None:
        raise Unreadable(
            "It is damaged, cut short, or not text in UTF-8, UTF-16 or GBK.",
            "文件已损坏、不完整，或者不是 UTF-8、UTF-16 或 GBK 编码的文本。",
        )
    return text.removeprefix("\ufeff")


def read_script(path: Path) -> Notebook:
    """A .py file is a notebook of one cell."""
    code = [source_of({"source": read_text(path)})]
    return Notebook([Cell("code", code[0])], language_of(code, [], None))


def read_notebook(path: Path) -> Notebook:
    """Unlike nbformat, this takes any file in which cells can be found."""
    text = read_text(path)
    try:
        content = json.loads(text, strict=False)
        sheets = content.get("worksheets") or [content]
        cells = [read_cell(cell) for sheet in sheets for cell in sheet["cells"] if cell is not None]
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"It is cut short, or is not a notebook (bad JSON at line {error.lineno}).",
            f"文件不完整，或者不是 notebook（JSON 第 {error.lineno} 行有误）。",
        ) from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise Unreadable(
            "It is not a notebook: it has no list of cells.", "这不是 notebook：找不到单元格列表。"
        ) from None
    code = [cell.source for cell in cells if cell.kind == "code"]
    prose = [cell.source for cell in cells if cell.kind == "markdown"]
    return Notebook(cells, language_of(code, prose, content.get("metadata")))


def language_of(code: list[str], prose: list[str], metadata: Any) -> str | None:
    """What the notebook's own code chooses; failing that, what its metadata or text suggests."""
    choice = r"""^[ \t]*(?:\w+\.)*set_language\(\s*(?:language\s*=\s*)?["'](\w+)["']"""
    said = re.findall(choice, "\n".join(code), re.MULTILINE)[::-1]
    if isinstance(metadata, dict) and isinstance(metadata.get("lecture"), dict):
        said.append(metadata["lecture"].get("language"))
    text = "".join(prose)
    if text:
        said.append("zh" if len(re.findall("[\u4e00-\u9fff]", text)) > len(text) / 10 else "en")
    return next((language for language in said if language in LANGUAGES), None)


def identify(file_name: str, cells: Sequence[str], ids: Mapping[str, Sequence[str]]) -> str | None:
    """Which exercise notebook this is: the one it is named after, unless its answers disagree."""
    code = "\n".join(cells)
    defined = set(re.findall(r"^[ \t]*(?:def +|class +)?(\w+) *[=:(]", code, re.MULTILINE))
    mentioned = set(re.findall(r"\w+", code))
    named = [notebook for notebook in ids if name_pattern(notebook).search(file_name)]

    def evidence(notebook: str) -> tuple[int, int]:
        return len(defined.intersection(ids[notebook])), len(mentioned.intersection(ids[notebook]))

    best = max(ids, key=evidence)
    if named and (evidence(named[0])[0] or not evidence(best)[0]):
        return named[0]
    return best if any(evidence(best)) else None
