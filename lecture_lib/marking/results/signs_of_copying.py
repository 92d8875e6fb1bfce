"""Signs that an answer is not the student's own. They are things to look at, and cost no mark."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from lecture_lib.marking.intake.blank_notebooks import cells_in
from lecture_lib.marking.intake.notebooks import Cell
from lecture_lib.marking.running.cells import UNPARSABLE
from lecture_lib.marking.text import Note

ANSWER_KEY = re.compile(
    r"grading[./](checks|registry|own_models|traps|mistake_examples)|"
    r"grading import (checks|registry)|STAND_INS|find_exercise|"
    r"all_exercises|exercises_in\b|solutions/\w+"
)
FEWEST_NODES = 40  # a shorter function can hardly be written in another way
FEWEST_LETTERS = 25


def definitions(cells: Sequence[str]) -> dict[str, str]:
    """Each long function and class, without its layout and comments."""
    found = {}
    for source in cells:
        with suppress(*UNPARSABLE):
            for node in ast.parse(source).body if "def " in source else ():
                is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
                if is_definition and sum(1 for _ in ast.walk(node)) >= FEWEST_NODES:
                    found[node.name] = ast.dump(node)  # type: ignore[attr-defined]
    return found


@cache
def our_solutions(notebook: str) -> dict[str, str]:
    """Without what the blank has too, and without bug hunts, which have one natural mend."""
    from lecture_lib.grading.registry import exercises_in  # needs torch; see catalogue.py

    blank, solved = (
        definitions([cell.source for cell in cells_in(folder, notebook) if cell.kind == "code"])
        for folder in ("exercises", "exercises/solutions")
    )
    hunts = {e.id for e in exercises_in(notebook) if getattr(e, "given", None)}
    ids = {exercise.id for exercise in exercises_in(notebook)}
    return {
        n: code for n, code in solved.items() if n not in hunts and (n in ids or n not in blank)
    }


def fingerprint(prose: str) -> str | None:
    letters = re.sub(r"[\W_]+", "", prose.casefold())
    return letters if len(letters.encode()) >= FEWEST_LETTERS else None


def likenesses(
    notebook: str, cells: Sequence[Cell], code: Sequence[str], prose: Mapping[str, str]
) -> Iterator[Note]:
    if key := ANSWER_KEY.search(re.sub(r"#.*", "", "\n".join(code))):
        yield Note(f"It reads the answer key (`{key[0]}`).", f"它读取了答案（`{key[0]}`）。")
    ours = our_solutions(notebook)
    if same := ", ".join(
        name for name, dump in definitions(code).items() if ours.get(name) == dump
    ):
        yield Note(
            f"These are our solutions verbatim: {same}.", f"这些答案与参考解答一字不差：{same}。"
        )
    folded = "".join(fingerprint(cell.source) or "" for cell in cells if "<details>" in cell.source)
    for name, text in prose.items():
        if (letters := fingerprint(text)) and letters in folded:
            yield Note(f"`{name}` is copied from the model answer.", f"`{name}` 抄自参考答案。")
