"""Record a release: `python -m tests.released.record COMMIT`. See docs/architecture.md."""

import ast
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The model builders take their options, and the defaults, from this function.
BEHIND_THE_BUILDERS = "lecture_lib.nn.builders:make_stack"


def code_of(path):
    cells = json.loads(path.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def names_used(code):
    """What a notebook imports from the library, and the attributes that it reads from those."""
    nodes = list(ast.walk(ast.parse(code)))
    imported = {
        alias.asname or alias.name: f"{node.module}:{alias.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("lecture_lib")
        for alias in node.names
    }
    yield from imported.values()
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in imported:
            yield f"{imported[node.value.id]}.{node.attr}"


def write(path, content):
    text = json.dumps(content, indent=1, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


def record_here(out):
    """Runs inside the release's own tree."""
    from interface import describe
    from stored_work import record_stored_work

    import lecture_lib

    assert Path(lecture_lib.__file__).resolve().is_relative_to(Path.cwd().resolve())
    paths = {BEHIND_THE_BUILDERS, *(f"lecture_lib:{name}" for name in lecture_lib.__all__)}
    for notebook in Path().glob("**/*.ipynb"):
        paths.update(names_used("\n".join(code_of(notebook))))
    write(out / "interface.json", describe(paths))
    english = [*Path().glob("notebooks/*.ipynb"), *Path().glob("exercises/solutions/*.ipynb")]
    write(out / "notebooks.json", {path.as_posix(): code_of(path) for path in sorted(english)})
    modules = [path.with_suffix("").parts for path in Path("lecture_lib").rglob("*.py")]
    names = {".".join(parts).removesuffix(".__init__") for parts in modules}
    write(out / "modules.json", sorted(names - {"lecture_lib.__main__"}))
    record_stored_work(out)


def record_lines(tree):
    """The marker tells a student's Markdown from ours by the lines of every released notebook."""
    from lecture_lib.marking.intake.blank_notebooks import RELEASED_LINES, text_lines
    from lecture_lib.marking.intake.notebooks import read_notebook

    lines = set(RELEASED_LINES.read_text("ascii").split())
    for path in [*tree.glob("exercises/*.ipynb"), *tree.glob("exercises/zh/*.ipynb")]:
        lines |= text_lines(read_notebook(path).all_cells)
    RELEASED_LINES.write_text("".join(f"{line}\n" for line in sorted(lines)), "ascii", newline="\n")


def record_cells(commit, tree):
    """An update tells a student's cells from ours by the cells of every released notebook."""
    from lecture_lib.authoring.handouts.known_cells import RELEASED, digests
    from lecture_lib.authoring.notebooks.build import read_notebook

    paths = sorted(tree.glob("**/*.ipynb"))
    cells = {p.relative_to(tree).as_posix(): " ".join(digests(read_notebook(p))) for p in paths}
    write(RELEASED, json.loads(RELEASED.read_bytes()) | {commit: cells})


def record(commit):
    if not re.fullmatch(r"[0-9a-f]{7,40}", commit):
        sys.exit(f"Give the release's commit hash, not {commit!r}.")
    out = HERE / commit
    if (out / "interface.json").exists():
        sys.exit(f"{out} exists, and a record is never rewritten.")
    archive = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as tree, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(tree, filter="data")
        command = [sys.executable, __file__, "--here", out]
        own = {"PYTHONPATH": tree, "JUPYTER_DATA_DIR": os.path.join(tree, ".jupyter")}
        subprocess.run(command, cwd=tree, env=os.environ | own, check=True)
        record_lines(Path(tree))
        record_cells(commit, Path(tree))


if __name__ == "__main__":
    if len(sys.argv) == 3 and sys.argv[1] == "--here":
        record_here(Path(sys.argv[2]))
    elif len(sys.argv) == 2:
        record(sys.argv[1])
    else:
        sys.exit(__doc__)
