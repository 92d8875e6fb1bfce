"""How long each lesson's widget takes to redraw, in the kernel, after one control changes.

python benchmarks/widgets.py [01 04 ...]

Each lesson runs up to its widget, with one seed and without its assertions. Sliders go to both
ends, buttons through every option, and text boxes take new text.
"""

import ast
import contextlib
import io
import re
import sys
import time
from pathlib import Path
from typing import Any

from alternating import print_header, print_row, summary

from lecture_lib.authoring.notebooks.sources import render_cells
from lecture_lib.display.playground import Playground

SOURCES = Path(__file__).resolve().parents[1] / "notebooks" / "src"


def run_to_widget(source: Path) -> Playground | None:
    code = [cell.source for cell in render_cells(source, "en") if cell.cell_type == "code"]
    last = next((i for i, cell in enumerate(code) if "_playground(" in cell), None)
    if last is None:
        return None
    program = re.sub(r"SEEDS = .*", "SEEDS = range(1)", "\n".join(code[: last + 1]))
    tree, names = ast.parse(program), dict[str, Any]()
    final = ast.unparse(tree.body.pop())
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        exec(compile(tree, source.name, "exec", optimize=1), names)
    return eval(final, names)


def other_values(control: Any) -> list[Any]:
    if hasattr(control, "options"):
        return [option[1] if isinstance(option, tuple) else option for option in control.options]
    if hasattr(control, "max"):
        return [control.min, control.max]
    if isinstance(control.value, bool):
        return [False, True]
    return [control.value[:-1] + ending for ending in "123"]


def main() -> None:
    print_header("Lesson", "Changes", "Milliseconds: median (range)")
    for source in sorted(SOURCES.glob("*.py")):
        if not source.name.startswith(tuple(sys.argv[1:] or [""])):
            continue
        if (widget := run_to_widget(source)) is None:
            continue
        times = []
        for control in list(widget.controls.values()) * 3:
            for value in other_values(control):
                if value != control.value:
                    start = time.perf_counter()
                    control.value = value
                    times.append(1000 * (time.perf_counter() - start))
        print_row(source.stem, len(times), summary(times, ".0f"))


if __name__ == "__main__":
    main()
