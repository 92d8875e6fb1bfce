"""Getting a notebook's cells ready to run: what may be passed over, and what can be rescued."""

import ast
import re
import symtable
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

OWN_CHECK = re.compile(r'check\("(\w+)", \1\)|progress\("\w+", globals\(\)\)')
WRAPPING_MAGIC = re.compile(r"^%%(time|prun|debug)\b.*|^%%capture *$", re.MULTILINE)
STATEMENT_START = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#]")
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
LONGEST_REACH = 100  # unindented lines that one string or bracket may span in a broken cell
REACHES_ANYTHING = {"eval", "exec", "globals", "locals", "vars", "_", "Out"}


class Piece(NamedTuple):
    """Some lines of a cell. If they are not Python, `error` says why."""

    lines_above: int
    source: str
    error: SyntaxError | None = None


def names_in(source: str) -> tuple[set[str], set[str]]:
    """The global names that a cell binds, and those that it reads."""
    try:
        tables = [top := symtable.symtable(source, "cell", "exec")]
    except UNPARSABLE:  # such as a magic
        return set(re.findall(r"\w+", source)), set(re.findall(r"\w+", source))
    reads = set()
    for table in tables:
        tables += table.get_children()
        reads |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return {s.get_name() for s in top.get_symbols() if s.is_local()}, reads


def demonstrations(
    cells: Sequence[str], slow: Collection[int], answers: Collection[str]
) -> set[int]:
    """Those of the course's slow cells that no other cell needs, and its plain calls of `check`."""
    checks = {n for n, source in enumerate(cells) if OWN_CHECK.fullmatch(source.strip())}
    if not slow:
        return checks
    names = {n: names_in(source) for n, source in enumerate(cells) if "progress(" not in source}
    changes_answer = rf"^\s*({'|'.join(answers)})[.[]"
    spared = {n for n in slow if not re.search(changes_answer, cells[n], re.MULTILINE)} & set(names)
    while True:
        read = set(answers).union(*(names[n][1] for n in names.keys() - spared))
        needed = {n for n in spared if names[n][0] & read or read & REACHES_ANYTHING}
        if not needed:
            return spared | checks
        spared -= needed


def pieces(source: str, parse: Callable[[str], object]) -> Iterator[Piece]:
    """The cell whole if it parses. If not, the shortest run of lines from each unindented one."""

    def problem(lines: list[str]) -> SyntaxError | None:
        try:
            parse("\n".join(lines))
        except UNPARSABLE as error:
            return error if isinstance(error, SyntaxError) else SyntaxError(str(error))
        return None

    if "\\" in source and "unicodeescape" in str(
        problem([source])
    ):  # prose with LaTeX, such as \underbrace
        source = re.sub(r"""^(\w+ *= *)(?=["'])""", r"\1r", source, flags=re.MULTILINE)
    lines = WRAPPING_MAGIC.sub("", source).split("\n")
    done = next((n for n, line in enumerate(lines) if line.strip()), 0)  # IPython drops blank ones
    if not problem(lines[done:]):
        yield Piece(done, "\n".join(lines[done:]))
        return
    starts = [done, *(n for n in range(done + 1, len(lines)) if STATEMENT_START.match(lines[n]))]
    for index, start in enumerate(starts):
        if start < done:
            continue
        ends = [*starts[index + 1 :], len(lines)][:LONGEST_REACH]
        if end := next((end for end in ends if not problem(lines[start:end])), None):
            yield Piece(start, "\n".join(lines[start:end]))
            done = end
            continue
        error = problem(lines[start : ends[0]])
        # An assignment is whole though the next line is indented. Half a function is not.
        above = lines[start : start + (getattr(error, "lineno", None) or 1) - 1]
        is_whole = isinstance(error, IndentationError) and above and not problem(above)
        if is_whole and re.match(r"\w+ *=", above[0]):
            yield Piece(start, "\n".join(above))
        yield Piece(start, "\n".join(lines[start : ends[0]]), error)


def placeholder_name(node: ast.stmt) -> str | None:
    """The name, if this is `name = ...` or a function that is still to be written."""
    if isinstance(node, ast.Assign) and getattr(node.value, "value", None) is ...:
        return getattr(node.targets[0], "id", None)
    if not isinstance(node, ast.FunctionDef):
        return None
    body = node.body[ast.get_docstring(node) is not None :]
    unwritten = ("pass", "...", "return ...", "raise NotImplementedError")
    is_blank = len(body) <= 1 and all(
        not hasattr(line, "body") and ast.unparse(line).partition("(")[0] in unwritten
        for line in body
    )
    return node.name if is_blank else None
