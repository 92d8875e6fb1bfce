"""A student's prose, as it was typed. Python would turn \\frac into a form feed and `rac`."""

import re
from collections.abc import Mapping, Sequence

from lecture_lib.grading.registry import all_questions, prose_questions_in
from lecture_lib.marking.intake.notebooks import Cell
from lecture_lib.marking.text import printable

MODEL_ANSWER = re.compile(r"<summary>(Model answer|参考答案)")
OURS = re.compile(r"<details>|\*\*(Explain|解释|Run|运行)|\A#|\A\[.*\]\(.*\.ipynb\)")


def typed(name: str, source: str) -> str:
    """What stands between the quotes of the last `name = ...`."""
    *before, rest = re.split(rf"^{name} *= *\(?\s*[rRuU]?(?=[\"'“])", source, flags=re.MULTILINE)
    if not before:
        return ""
    rest = re.split(r"^\w+_(?:explanation|report|prediction) *=", rest, flags=re.MULTILINE)[0]
    quotes = re.match(r'"""|\'\'\'|“+|.', rest)
    opening = quotes[0] if quotes else ""
    body, closing = rest[len(opening) :], opening.replace("“", "”")
    body = body.rpartition(closing)[0] if closing in body else body
    body = re.sub(r"\\\\(?=[A-Za-z])", r"\\", body).replace(f"\\{opening[0]}", opening[0])
    return re.sub(r"\\n(?![a-z])", "\n", body).strip()


def beside(cells: Sequence[Cell], place: int) -> str:
    """The student's own Markdown cells next to this one."""
    found = {}
    for step in (-1, 1):
        n = place + step
        while 0 <= n < len(cells) and cells[n].kind != "code" and not OURS.search(cells[n].source):
            if not cells[n].is_ours and not re.search(r'^\w+ *= *"""', cells[n].source, re.M):
                found[n] = cells[n].source.strip()
            n += step
    return "\n\n".join(found[n] for n in sorted(found)).strip()


def prose_in(cells: Sequence[Cell], notebook: str, values: Mapping[str, str]) -> dict[str, str]:
    """`values` are the strings that running the notebook gave."""
    answers = {}
    folds = [n for n, cell in enumerate(cells) if MODEL_ANSWER.search(cell.source)]
    own = [question.id for question in prose_questions_in(notebook)]
    for name in (question.id for question in all_questions()):
        places = [n for n, cell in enumerate(cells) if re.search(rf"^{name} *=", cell.source, re.M)]
        text = next(filter(None, (typed(name, cells[n].source) for n in reversed(places))), "")
        if name in values and "\\" not in text:
            text = values[name]
        if not text and places:
            text = beside(cells, places[-1])
        elif not text and name in own and len(folds) == len(own):  # its cell was overwritten
            fold = folds[own.index(name)]
            last = cells[fold - 1]
            text = (
                last.source.strip() if last.kind != "code" and not OURS.search(last.source) else ""
            )
        if text:
            answers[name] = printable(text)
    return answers
