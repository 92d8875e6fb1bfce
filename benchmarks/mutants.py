"""Mutation testing of the exercises: which small changes to a solution still get a clean pass?

Run from the course folder: python -m benchmarks.mutants [NAME ...] [--all]
A NAME is an exercise's id or the start of a notebook's name, such as 04.

A mutant is an answer cell with one change: an operator, a comparison, a constant or an axis, a
variable or a function replaced, two arguments swapped, or an operand, a keyword argument, a call or
a line dropped. It survives if `check` passes it with no warning. A survivor is either as right as
the solution, and is listed with the reason in equivalent_mutants.toml, or shows that a case is
missing. The second kind are printed, and with --all the first kind too.
"""

import argparse
import ast
import contextlib
import copy
import io
import linecache
import re
import sys
import time
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lecture_lib import check
from lecture_lib.grading.checking import PATIENCE_S
from lecture_lib.grading.checks.lesson_05_block_assembly.capstone import Capstone, logits_with
from lecture_lib.grading.exercise import Exercise
from lecture_lib.grading.functions import FunctionExercise
from lecture_lib.grading.registry import all_exercises
from lecture_lib.grading.running import isolated
from lecture_lib.grading.stopping import Stopped, time_limit
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from tests.grading.notebook_answers import answers, cells

EQUIVALENT = Path(__file__).with_name("equivalent_mutants.toml")
OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mult, ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt, ast.NotEq],
    ast.LtE: [ast.Lt, ast.GtE, ast.Eq],
    ast.Gt: [ast.GtE, ast.Lt, ast.NotEq],
    ast.GtE: [ast.Gt, ast.LtE, ast.Eq],
    ast.Eq: [ast.NotEq, ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
CONFUSED = [
    {"mean", "sum", "amax"},
    {"amax", "amin"},
    {"max", "min"},
    {"tril", "triu"},
    {"sin", "cos"},
    {"any", "all"},
    {"silu", "gelu", "relu"},
    {"sqrt", "rsqrt"},
    {"square", "abs"},
    {"float", "half", "bfloat16"},
    {"cat", "stack"},
    {"split", "chunk"},
    {"scatter", "gather"},
    {"zeros_like", "ones_like", "randn_like"},
    {"train", "eval"},
]
FINITE_FILLS = [100.0, 1e4]


def is_number(node: ast.AST) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def other_numbers(value: float) -> list[float]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, float):
        return [0.0, value * 10, value / 10]
    axes = {-2, -1, 0, 1, 2} if abs(value) <= 2 else set()
    return sorted(({value - 1, value + 1} | axes) - {value})


def changed(node: ast.AST, **fields: object) -> ast.AST:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def replacements(node: ast.AST, variables: list[str]) -> Iterator[ast.AST]:
    """What may stand in the place of this node."""
    if is_number(node):
        yield from map(ast.Constant, other_numbers(ast.literal_eval(ast.unparse(node))))
        return
    yield from (operator() for operator in OPERATORS.get(type(node), []))
    match node:
        case ast.Name(name, ast.Load()) if name in variables:
            yield from (changed(node, id=other) for other in variables if other != name)
        case ast.Attribute(attr="inf"):
            yield from map(ast.Constant, FINITE_FILLS)
        case ast.Attribute(value, "T" | "mT"):
            yield value
        case ast.Attribute(attr=name):
            others = set().union(*(group for group in CONFUSED if name in group)) - {name}
            yield from (changed(node, attr=other) for other in sorted(others))
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.BinOp(left, operator, right):
            yield from (left, right)
            if isinstance(operator, ast.Sub | ast.Div | ast.FloorDiv | ast.MatMult):
                yield changed(node, left=right, right=left)
        case ast.IfExp(_, body, orelse):
            yield from (body, orelse)
        case ast.If():
            yield from (changed(node, test=ast.Constant(always)) for always in (True, False))
        case ast.Slice():
            yield from (changed(node, **{part: None}) for part in ("lower", "upper", "step"))
        case ast.List([first, second], ast.Load()):
            yield changed(node, elts=[second, first])
        case ast.Call(function, arguments, keywords):
            if isinstance(function, ast.Attribute):
                yield function.value
            yield from (a for a in arguments[:1] if not isinstance(a, ast.Starred))
            for n in range(len(keywords)):
                yield changed(node, keywords=keywords[:n] + keywords[n + 1 :])
            if len(arguments) > 1 and getattr(function, "attr", "") != "transpose":
                yield changed(node, args=[arguments[1], arguments[0], *arguments[2:]])
        case ast.Assign() | ast.AugAssign() | ast.Expr():
            yield ast.Pass()


def variants(node: ast.AST, variables: list[str]) -> Iterator[ast.AST]:
    """The node with one change anywhere in it. What is not changed is shared, not copied."""
    if isinstance(node, ast.FunctionDef):
        names = [n.arg for n in ast.walk(node) if isinstance(n, ast.arg) and n.arg != "self"]
        stored = [n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store)]
        variables = sorted({*variables, *names, *(n.id for n in stored if isinstance(n, ast.Name))})
    yield from replacements(node, variables)
    if is_number(node):
        return
    for field, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            yield from (changed(node, **{field: new}) for new in variants(value, variables))
        elif isinstance(value, list):
            for n, item in enumerate(value):
                for new in variants(item, variables) if isinstance(item, ast.AST) else ():
                    yield changed(node, **{field: [*value[:n], new, *value[n + 1 :]]})


def solution(exercise: Exercise) -> str:
    """The cell that defines the answer."""
    defines = re.compile(rf"^(def |class )?{exercise.id}( =|\(|:)", re.M)
    code = [cell.source for cell in cells(exercise.notebook) if cell.cell_type == "code"]
    return ast.unparse(ast.parse(next(filter(defines.search, code))))


def mutants(source: str) -> Iterator[tuple[str, str]]:
    """Each mutant's changed line, which names it, and its source."""
    for mutant in dict.fromkeys(map(ast.unparse, variants(ast.parse(source), []))):
        for old, new in zip(source.splitlines(), mutant.splitlines(), strict=True):
            if old != new:
                yield f"dropped: {old.strip()}" if new.strip() == "pass" else new.strip(), mutant


def define(exercise: Exercise, source: str) -> Any:
    """The answer that this cell gives, beside the solutions of the notebook's other exercises."""
    file, names = f"<mutant {hash(source)}>", dict(answers(exercise.notebook))
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    del names[exercise.id]
    exec(compile(source, file, "exec"), names)
    return names[exercise.id]


def judge(exercise: FunctionExercise, answer: Any) -> bool:
    """Whether it is right on every case. `time_limit` stops only a function with this name."""
    function = partial(logits_with, answer) if isinstance(exercise, Capstone) else answer
    return not exercise.evidence(function).misses


def outcome(exercise: Exercise, source: str) -> str:
    """Failed, warned or survived. Where it can, it skips the search for a cause."""
    try:
        answer = define(exercise, source)
    except Exception:
        return "failed"
    if isinstance(exercise, FunctionExercise):
        try:
            with isolated(), time_limit(PATIENCE_S):
                if not judge(exercise, answer):
                    return "failed"
        except Stopped:  # an endless loop
            return "failed"
    result = check(exercise.id, answer)
    return "failed" if not result else "warned" if "⚠" in result.message else "survived"


def equivalent_lines() -> dict[str, set[str]]:
    """The file has a table for each exercise, from a reason to the lines that it explains."""
    tables = tomllib.loads(EQUIVALENT.read_text(encoding="utf-8"))
    return {name: set().union(*reasons.values()) for name, reasons in tables.items()}


def try_mutants(exercise: Exercise, equivalent: set[str], show_all: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line, source in mutants(solution(exercise)):
        with contextlib.redirect_stdout(io.StringIO()):
            kind = outcome(exercise, source)
        if kind == "survived":
            kind = "equivalent" if line in equivalent else "unexplained"
            if show_all or kind == "unexplained":
                print(f"{exercise.id}: {kind}: {line}", flush=True)
        counts[kind] += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    equivalent, start = equivalent_lines(), time.process_time()
    counts: dict[str, Counter[str]] = {}
    for exercise in all_exercises():
        chosen = any(n == exercise.id or exercise.notebook.startswith(n) for n in options.names)
        if isinstance(exercise, ValueExercise | ChoiceExercise) or (options.names and not chosen):
            continue
        if outcome(exercise, solution(exercise)) != "survived":
            print(f"{exercise.id}: left out, since the solution gets no clean pass")
            counts.setdefault(exercise.notebook, Counter())["unexplained"] += 1
            continue
        found = try_mutants(exercise, equivalent.get(exercise.id, set()), options.all)
        counts.setdefault(exercise.notebook, Counter()).update(found)
    total = counts["All"] = sum(counts.values(), Counter())
    kinds = ("failed", "warned", "equivalent", "unexplained")
    print("| Exercises | Mutants | Fail | Are warned | Equivalent | Unexplained |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, row in counts.items():
        print(f"| {name} | {row.total()} |", *(f"{row[kind]} |" for kind in kinds))
    print(f"{time.process_time() - start:.0f} s of processor time")
    return bool(total["unexplained"])


if __name__ == "__main__":
    sys.exit(main())
