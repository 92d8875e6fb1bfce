"""What would let a stored cell pass nbval without showing that it works, or is unfit to publish."""

import ast
import re

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.build import is_launch_cell
from lecture_lib.authoring.notebooks.sources import CLAIMS, LIVE, UNSAVED
from lecture_lib.display.live import MARK
from lecture_lib.display.results import FAILS, HOLDS
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, status_label
from lecture_lib.language import LANGUAGES, get_language, set_language

EXEMPT = {"nbval-ignore-output", "pytest-validate-ignore-output"}
NEVER_RED = {"nbval-skip", "nbval-raises-exception", "raises-exception"}
PRINTED_FAILURE = re.compile(r"Traceback \(most recent call last\)|\wWarning: |^FAILED\b", re.M)
EMBEDDED_IMAGE = re.compile(r"base64,[\w+/=]+")  # by chance, its letters may spell a path
MACHINE_PATH = re.compile(
    r"(?<![\w.:/<])/(home|Users|root|work|tmp|opt|usr|var|private|srv|mnt)/\S*"
    r"|\b[A-Z]:\\+\w\S*|[/\\]site-packages\b\S*"
)


def markers(cell: NotebookNode) -> set[str]:
    """nbval takes its orders from tags, and from comments such as `# NBVAL_SKIP`."""
    comments = re.findall(r"^\s*#+\s*([A-Z_]+)\s*$", cell.source, flags=re.MULTILINE)
    return {*cell.metadata.get("tags", []), *(c.lower().replace("_", "-") for c in comments)}


def asserts_something(code: str) -> bool:
    """True for an `assert` of more than a constant, or a call such as `assert_causal(...)`."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError:
        return False
    return any(
        (isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant | ast.Tuple))
        or (isinstance(node, ast.Call) and re.search(r"\bassert_\w+$", ast.unparse(node.func)))
        for node in nodes
    )


def failing_verdicts() -> list[str]:
    """How the grader says that an answer did not pass, in every language."""
    before, labels = get_language(), []
    for language in LANGUAGES:
        set_language(language)
        labels += [status_label(FAILED), status_label(NOT_ATTEMPTED)]
    set_language(before)
    return labels


def output_problems(output: NotebookNode) -> list[str]:
    if output.output_type == "error":
        return [f"it stores an error ({output.ename})"]
    if output.get("name") == "stderr":
        return ["it stores a warning"]
    shown = [value for kind, value in output.get("data", {}).items() if kind.startswith("text/")]
    text = EMBEDDED_IMAGE.sub("", "\n".join([output.get("text", ""), *shown]))
    problems = []
    if PRINTED_FAILURE.search(text) or any(label in text for label in failing_verdicts()):
        problems.append("it stores a failure message, which nbval would take for the right output")
    if path := MACHINE_PATH.search(text):
        problems.append(f"it stores a path of the machine that ran it ({path[0][:60]})")
    return problems


def is_vouched_for(cell: NotebookNode, notebook: NotebookNode) -> bool:
    """Whether a compared cell of claims follows, before the next section begins."""
    place = next(n for n, other in enumerate(notebook.cells) if other is cell)
    for later in notebook.cells[place + 1 :]:
        if later.cell_type == "markdown" and re.search(r"^## ", later.source, re.MULTILINE):
            return False
        if CLAIMS in markers(later) and not markers(later) & EXEMPT:
            return any(HOLDS in output.get("text", "") for output in later.outputs)
    return False


def is_live_figure(cell: NotebookNode) -> bool:
    """A picture and nothing else, which nbval passes over as it does a PNG."""
    shown = [output.get("data", {}).get("text/html", "") for output in cell.outputs]
    return LIVE in markers(cell) and len(shown) == 1 and MARK in shown[0]


def cell_problems(cell: NotebookNode, notebook: NotebookNode | None = None) -> list[str]:
    """For a code cell of a lesson or a solution."""
    problems = []
    if cell.source.strip() and cell.execution_count is None and not is_launch_cell(cell):
        problems.append("its output is stripped, so nbval would compare nothing")
    if unchecked := markers(cell) & NEVER_RED:
        problems.append(f"it is marked {min(unchecked)}, so it could not fail")
    vouched = UNSAVED in markers(cell) or (notebook is not None and is_vouched_for(cell, notebook))
    vouched |= is_live_figure(cell)
    if markers(cell) & EXEMPT and not asserts_something(cell.source) and not vouched:
        problems.append("its output is not compared, it asserts nothing, and no claims follow")
    if CLAIMS in markers(cell) and any(FAILS in out.get("text", "") for out in cell.outputs):
        problems.append("it stores a false claim")
    return problems + [problem for output in cell.outputs for problem in output_problems(output)]


def notebook_problems(notebook: NotebookNode) -> list[str]:
    """Code cells are numbered from 0, as in nbval's reports."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [
        f"cell {n}: {problem}"
        for n, cell in enumerate(code)
        for problem in cell_problems(cell, notebook)
    ]
