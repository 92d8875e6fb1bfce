"""The names that a code cell defines and uses, found without running it."""

import re
import symtable
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from nbformat import NotebookNode

DEFINITION = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *(?::[^=\n]*)?=(?!=))", re.MULTILINE)
MAGIC = re.compile(r"^([ \t]*)(?:%time +|[%!].*)", re.MULTILINE)
DEFINES_ANYTHING = re.compile(r"import +\*|%run\b|%load\b|\bexec\(|globals\(\)[.\[]")


@dataclass(frozen=True)
class Names:
    defined: frozenset[str] = frozenset()
    needed: frozenset[str] = frozenset()  # used, and not defined in the cell itself
    may_define_more: bool = False  # as `from mine import *` does


def names_in(cell: NotebookNode) -> Names:
    return read_names(cell.source) if cell.cell_type == "code" else Names()


def defined_in(cells: Iterable[NotebookNode]) -> set[str]:
    return {name for cell in cells for name in names_in(cell).defined}


@lru_cache(maxsize=1024)
def read_names(source: str) -> Names:
    more = bool(DEFINES_ANYTHING.search(source))
    try:
        with warnings.catch_warnings(action="ignore"):
            code = MAGIC.sub(lambda magic: magic[1] + "pass; ", source)
            top = symtable.symtable(code, "cell", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # unfinished work is work too
        return Names(frozenset(a or b for a, b in DEFINITION.findall(source)), may_define_more=more)
    defined = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    return Names(frozenset(defined), frozenset(globals_used(top) - defined), more)


def globals_used(scope: symtable.SymbolTable) -> set[str]:
    here = {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return here.union(*map(globals_used, scope.get_children()))
