"""Turning one bilingual jupytext source into the cells of one edition.

The format is described in docs/authoring.md.
"""

import ast
import re
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

LANGUAGE_MARK = "<!-- zh -->"
CHINESE = re.compile(r"[\u4e00-\u9fff]")
# Source tags, and what they are called in a notebook.
TAGS = {"varies": "nbval-ignore-output"}
ANSWER = re.compile(
    r"^ *# <solution>\n(?P<solved>.*?)^ *# <blank>\n(?P<blank>.*?)^ *# </solution>$\n?",
    re.MULTILINE | re.DOTALL,
)


def read_source(path: Path) -> list[NotebookNode]:
    try:
        import jupytext
    except ImportError:
        raise ValueError("Building notebooks needs jupytext: pip install jupytext") from None
    return jupytext.reads(path.read_text(encoding="utf-8-sig"), fmt="py:percent").cells


def render_cells(path: Path, language: str, solved: bool = True) -> list[NotebookNode]:
    """The cells of a source in one language, with its answers either solved or blank."""
    cells = []
    for number, cell in enumerate(read_source(path), start=1):
        tags = cell.metadata.get("tags", [])
        try:
            if cell.cell_type == "markdown":
                new = new_markdown_cell(prose_in(cell.source, language))
            else:
                new = new_code_cell(code_in(fill_answers(cell.source, solved), language))
        except (ValueError, SyntaxError) as error:
            start = cell.source.strip()[:40]
            raise ValueError(f"{path.name}, cell {number} ({start!r}): {error}") from None
        if ("blank" if solved else "solution") in tags:
            continue
        kept = [TAGS.get(tag, tag) for tag in tags if tag not in ("blank", "solution")]
        if kept:
            new.metadata["tags"] = kept
        cells.append(new)
    return cells


def prose_in(text: str, language: str) -> str:
    """One half of a Markdown cell, once the halves are seen to be a pair."""
    halves = [half.strip() for half in text.split(LANGUAGE_MARK)]
    if len(halves) != 2 or not all(halves):
        raise ValueError(f"unpaired prose: write English, then {LANGUAGE_MARK}, then Chinese.")
    english, chinese = halves
    if not CHINESE.search(chinese):
        raise ValueError("unpaired prose: the second half holds no Chinese.")
    for name, pattern in [("headings", r"^#+ "), ("formulas", r"\$\$"), ("table rows", r"^\|")]:
        if len(re.findall(pattern, english, re.M)) != len(re.findall(pattern, chinese, re.M)):
            raise ValueError(f"unpaired prose: the halves have different numbers of {name}.")
    return chinese if language == "zh" else english


def fill_answers(code: str, solved: bool) -> str:
    """Keep either the solution of each answer or its commented-out blank."""

    def choose(match: re.Match[str]) -> str:
        if solved:
            return match["solved"]
        return re.sub(r"^( *)# ?", r"\1", match["blank"], flags=re.MULTILINE)

    code = ANSWER.sub(choose, code).rstrip()
    if re.search(r"# </?(solution|blank)>", code):
        raise ValueError("an answer needs `# <solution>`, `# <blank>`, `# </solution>` in order.")
    return code


def code_in(code: str, language: str) -> str:
    """Replace each tr(english, chinese) with one of its arguments, and drop its import."""
    code = re.sub(r"^from lecture_lib\.language import tr\n", "", code, flags=re.MULTILINE)
    code = re.sub(r" *# (noqa\b.*|fmt: \w+)$", "", code, flags=re.MULTILINE)
    while call := first_translation(code):
        if len(call.args) != 2:
            raise ValueError("unpaired text: tr takes an English and a Chinese argument.")
        chosen = ast.get_source_segment(code, call.args[language == "zh"]) or ""
        if "\n" in chosen:
            chosen = f"({chosen})"
        code = code.replace(ast.get_source_segment(code, call) or "", chosen)
    return code


def first_translation(code: str) -> ast.Call | None:
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "tr":
            return node
    return None
