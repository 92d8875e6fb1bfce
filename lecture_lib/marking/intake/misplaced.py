"""Answers that are not where the marker reads them: in Markdown, a comment or another name."""

import ast
import difflib
import re
from collections.abc import Collection, Iterator, Sequence

from lecture_lib.marking.intake.blank_notebooks import (
    MODEL_ANSWER,
    both_editions,
    line_hash,
    our_lines,
)
from lecture_lib.marking.intake.notebooks import Cell
from lecture_lib.marking.running.cells import UNPARSABLE

DEFINED = re.compile(r"^(?:def +|class +)?(\w+) *[=(:]", re.MULTILINE)
SHOWING = {"print", "display", "Markdown"}
SIMILAR = 0.86  # a letter or two in a long name


def is_sentence(text: str) -> bool:
    return (
        len(re.findall(r"[^\W\d_]{2,}", text)) >= 3 or len(re.findall("[\u3400-\u9fff]", text)) > 3
    )


class Search:
    """One handed-in notebook. `ids` are the names of all the course's answers."""

    def __init__(self, cells: Sequence[Cell], notebook: str, ids: Collection[str]) -> None:
        self.cells, self.notebook, self.ids = cells, notebook, ids
        self.ours = our_lines(notebook)

    def new_lines(self, source: str) -> list[str]:
        return [x for x in source.split("\n") if x.strip() and line_hash(x) not in self.ours]

    def begins_as_ours(self, cell: Cell) -> bool:
        first = cell.source.strip().partition("\n")[0]
        return bool(first) and line_hash(first) in self.ours

    def markdown(self, cell: Cell) -> str:
        lines = self.new_lines(cell.source)
        has_text = any(re.search(r"\w", x) and (x[0] != "#" or is_sentence(x)) for x in lines)
        return "\n".join(lines) if has_text else ""

    def remarks(self, source: str, name: str) -> tuple[str, bool]:
        """The comments and strings of a code cell, and whether it holds nothing else."""
        own = rf"""(?:{name} *=[^#]*|["' ]*)#+ *(.*\w.*)"""
        found = [m[1] for line in self.new_lines(source) if (m := re.fullmatch(own, line))]
        try:
            statements = ast.parse(source).body
        except UNPARSABLE:  # such as a sentence with no quotes around it
            if (set(DEFINED.findall(source)) & set(self.ids)) - {name}:
                return "", False
            return re.sub(rf"^{name} *=|\"\"\"|'''", "", source).strip(), True
        is_all_text = True
        for statement in statements:
            nodes = list(ast.walk(statement))
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            reads = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
            texts = [n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str]
            is_plain = isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign | ast.AugAssign)
            is_other = (names & set(self.ids)) - {name} or reads - SHOWING - {name, "str"}
            if is_plain and not is_other and (texts or name in names):
                found += [text.strip() for text in texts]
            else:
                is_all_text = False
        return "\n".join(filter(None, found)), is_all_text

    def around(self, place: int, name: str) -> Iterator[tuple[int, str]]:
        """From just above the question to the next of our cells after the model answer."""
        own = self.cells[place]
        yield place, self.remarks(own.source, name)[0] if own.kind == "code" else self.markdown(own)
        for step in (-1, 1):
            has_passed_the_question = False
            for n in range(place + step, len(self.cells) if step > 0 else -1, step):
                cell = self.cells[n]
                if step > 0 and cell.source.strip() == f'check("{name}", {name})':
                    continue
                if cell.kind == "code":
                    text, is_all_text = self.remarks(cell.source, name)
                    if not is_all_text:
                        break
                    yield n, text if is_sentence(text) else ""
                    continue
                is_fold = bool(MODEL_ANSWER.search(cell.source))
                is_ours = cell.is_ours or self.begins_as_ours(cell)
                if is_ours and not is_fold and (step > 0 or has_passed_the_question):
                    break
                has_passed_the_question |= is_ours
                yield n, self.markdown(cell)

    def far_away(self, name: str) -> Iterator[tuple[int, str]]:
        """Under a misspelt name; or in a new cell that ends the notebook or names the question."""
        last = max(
            (n for n, c in enumerate(self.cells) if c.is_ours and c.kind == "code"), default=0
        )
        label = name.partition("_")[0] if re.match(r"[ab]\d_", name) else name
        for n, cell in enumerate(self.cells):
            if cell.kind == "code":
                if self.near_name(name, cell.source):
                    yield n, self.remarks(cell.source, name)[0]
                continue
            text = "" if cell.is_ours else self.markdown(cell)
            is_named = re.search(rf"(?<![a-z]){label}(?!\d)", text, re.IGNORECASE)
            if is_sentence(text) and (is_named or n > last > 0):
                yield n, text

    def near_name(self, name: str, source: str) -> str | None:
        others = {found for found in DEFINED.findall(source) if found not in self.ids}
        for other in sorted(others):
            if difflib.get_close_matches(other.lower(), self.ids, 1, SIMILAR) == [name] and not any(
                other in DEFINED.findall(cell.source) for cell in both_editions(self.notebook)
            ):
                return str(other)
        return None

    def prose(self, name: str, places: Sequence[int]) -> str:
        found = {n: text for place in places for n, text in self.around(place, name) if text}
        found = found or {n: text for n, text in self.far_away(name) if text}
        return "\n\n".join(found[n] for n in sorted(found))

    def code(self, name: str) -> str:
        """The first line of an exercise's answer that did not run under its own name."""
        for cell in self.cells:
            if cell.kind == "code" and (other := self.near_name(name, cell.source)):
                return next(line for line in cell.source.split("\n") if other in line)
            start = r"\s*#+ *" if cell.kind == "code" else r"[\s`]*"
            for line in self.new_lines(cell.source) if name in cell.source else ():
                if re.match(rf"{start}((def|class) +{name}\b|{name} *= *(?!\.\.\.|None|\s))", line):
                    return line.strip()
            if cell.kind == "code" and re.match(rf"def {name}\b", cell.source.lstrip()):
                below = re.search(
                    r"^ {4}raise NotImplementedError.*\n\s* {4}(\w.*)", cell.source, re.M
                )
                if below:
                    return f"raise NotImplementedError ⏎ {below[1]}"
        places = [n for n, c in enumerate(self.cells) if name in DEFINED.findall(c.source)]
        for place in (n for n in places if self.cells[n].kind == "code"):
            for n, text in self.around(place, name):
                if text and (n == place or not self.cells[n].is_ours):
                    return text
        return ""

    def letter(self, name: str) -> str:
        """The line that chooses an option in a way that Python does not take, as in `name = A`."""
        lines = (
            line for cell in self.cells if cell.kind == "code" for line in cell.source.split("\n")
        )
        choice = rf"{name} *[=＝][^#\w]*[A-Fa-fＡ-Ｆ][^#\w]*(#.*)?"
        return next((line for line in lines if re.fullmatch(choice, line)), "")
