"""Turning one bilingual jupytext source into the cells of one edition.

The format is described in docs/authoring.md.
"""

import ast
import copy
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

LANGUAGE_MARK = "<!-- zh -->"
CHINESE = re.compile(r"[\u4e00-\u9fff]")
REVEAL, CLAIMS, UNSAVED, LIVE = "reveal", "claims", "unsaved", "live"
UNTRANSLATED, NOT_COMPARED = "untranslated", "nbval-ignore-output"
TAGS = {"varies": NOT_COMPARED}  # source tags, and what they are called in a notebook
SECTION = re.compile(r"(?s:```.*?```|<details>.*?</details>)|^(##+ )", re.MULTILINE)
FOLD_ENDS = re.compile(r"^(#+ |<!-- open -->\n)|\Z", re.MULTILINE)
COMMENT = re.compile(r"# (?P<en>.*) // (?P<zh>.*)$", re.MULTILINE)
LINE_LENGTH = 100
# What needs no brackets when it takes a call's place.
SELF_CONTAINED = (
    ast.Constant
    | ast.JoinedStr
    | ast.List
    | ast.Tuple
    | ast.Dict
    | ast.Set
    | ast.ListComp
    | ast.DictComp
    | ast.Name
    | ast.Call
    | ast.Attribute
    | ast.Subscript
)
ANSWER = re.compile(
    r"^ *# <solution>\n(?P<solved>.*?)^ *# <blank>\n(?P<blank>.*?)^ *# </solution>$\n?",
    re.MULTILINE | re.DOTALL,
)


def read_source(path: Path) -> list[NotebookNode]:
    return copy.deepcopy(parsed(path.read_text(encoding="utf-8-sig")))


@cache  # up to four editions have one source, and jupytext is slow
def parsed(text: str) -> list[NotebookNode]:
    try:
        import jupytext
    except ImportError:
        raise ValueError("Building notebooks needs jupytext: pip install jupytext") from None
    return jupytext.reads(text, fmt="py:percent").cells


def render_cells(path: Path, language: str, solved: bool = True) -> list[NotebookNode]:
    """The cells of a source in one language, with its answers either solved or blank."""
    cells, revealed = [], False
    for number, cell in enumerate(read_source(path), start=1):
        tags = cell.metadata.get("tags", [])
        is_pair = UNTRANSLATED not in tags and not path.stem.endswith(f".{language}")
        try:
            if cell.cell_type == "markdown":
                prose = prose_in(cell.source, language) if is_pair else cell.source.strip()
                prose = folded(prose, language) if revealed else prose
                made = [new_markdown_cell(section) for section in sections(prose)]
                revealed = False
            else:
                made = [new_code_cell(code_in(fill_answers(cell.source, solved), language))]
        except (ValueError, SyntaxError) as error:
            start = cell.source.strip()[:40]
            raise ValueError(f"{path.name}, cell {number} ({start!r}): {error}") from None
        if ("blank" if solved else "solution") in tags:
            continue
        revealed |= REVEAL in tags
        for new in made:
            new.metadata.update(metadata_for(tags))
        cells += made
    return cells


def metadata_for(tags: list[str]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    kept = [TAGS.get(tag, tag) for tag in tags if tag not in ("blank", "solution")]
    if UNSAVED in tags or LIVE in tags:  # nothing is stored, or a picture is
        kept.append(NOT_COMPARED)
    if REVEAL in tags or CLAIMS in tags:  # JupyterLab opens the output when the cell is run
        metadata = {"collapsed": True, "jupyter": {"outputs_hidden": True}}
    if CLAIMS in tags:
        metadata["jupyter"]["source_hidden"] = True
        kept.append("hide-input")  # the same, on the site
    return metadata | ({"tags": list(dict.fromkeys(kept))} if kept else {})


def sections(prose: str) -> list[str]:
    """Each heading starts a cell, so that it can start a slide."""
    cuts = [0, *(found.start() for found in SECTION.finditer(prose) if found[1]), len(prose)]
    return [text for start, end in pairwise(cuts) if (text := prose[start:end].strip())]


def prose_in(text: str, language: str) -> str:
    """One half of a Markdown cell, once the halves are seen to be a pair."""
    halves = [half.strip() for half in text.split(LANGUAGE_MARK)]
    if len(halves) != 2 or not all(halves):
        raise ValueError(
            f"unpaired prose: write English, then {LANGUAGE_MARK}, then Chinese. For one language "
            f"only, name the source NAME.en.py or NAME.zh.py, or tag the cell `{UNTRANSLATED}`."
        )
    english, chinese = halves
    if not CHINESE.search(chinese):
        raise ValueError("unpaired prose: the second half holds no Chinese.")
    for name, pattern in [("headings", r"^#+ "), ("formulas", r"\$\$"), ("table rows", r"^\|")]:
        if len(re.findall(pattern, english, re.M)) != len(re.findall(pattern, chinese, re.M)):
            raise ValueError(f"unpaired prose: the halves have different numbers of {name}.")
    return chinese if language == "zh" else english


def folded(prose: str, language: str) -> str:
    """What follows a prediction's result is folded, up to a heading or `<!-- open -->`."""
    end = next(FOLD_ENDS.finditer(prose)).start()
    answer, rest = prose[:end].strip(), prose[end:].removeprefix("<!-- open -->").strip()
    label = (
        "运行之后再展开：结果说明了什么" if language == "zh" else "Run it, then open: what it shows"
    )
    summary = f'<summary style="margin-bottom:0.8em;cursor:pointer"><b>{label}</b></summary>'
    fold = f"<details>\n{summary}\n\n{answer}\n\n</details>"
    return f"{fold}\n\n{rest}".strip() if answer else rest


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
    """Keep one language of each tr(english, chinese) and `# english // chinese`."""
    code = COMMENT.sub(lambda comment: f"# {comment[language]}", code)
    code = re.sub(r"^from lecture_lib\.language import tr$\n?", "", code, flags=re.MULTILINE)
    code = re.sub(r" *# (noqa\b.*|fmt: \w+)$", "", code, flags=re.MULTILINE)
    while call := first_translation(code):
        if len(call.args) != 2:
            raise ValueError("unpaired text: tr takes an English and a Chinese argument.")
        code = substitute(code, call, call.args[language == "zh"])
    return code.strip("\n")


def substitute(code: str, call: ast.Call, argument: ast.expr) -> str:
    """Put the argument in the call's place. It keeps its own line if joining would overflow."""
    lines = code.encode("utf-8").splitlines(keepends=True)  # ast counts columns in bytes
    first, last = call.lineno - 1, (call.end_lineno or call.lineno) - 1
    before = b"".join([*lines[:first], lines[first][: call.col_offset]]).decode("utf-8")
    after = b"".join([lines[last][call.end_col_offset :], *lines[last + 1 :]]).decode("utf-8")
    chosen = ast.get_source_segment(code, argument) or ""
    lead = before.rpartition("\n")[2]
    if "\n" in chosen or not isinstance(argument, SELF_CONTAINED):
        chosen = f"({chosen})"
    elif first < last and lead.strip() and len(lead + chosen) > LINE_LENGTH:
        indent = " " * (len(lead) - len(lead.lstrip()))
        chosen = f"\n{indent}    {chosen}\n{indent}"
        if not (before.endswith("(") and after.startswith(")")):
            chosen = f"({chosen})"
    return before + chosen + after


def first_translation(code: str) -> ast.Call | None:
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "tr":
            return node
    return None
