"""How long one `check` takes: on the solution, on each known mistake, and on a first call.

Run from the course folder: python benchmarks/checks.py [--small]
"""

import argparse
import contextlib
import io
import statistics
import time
from pathlib import Path
from typing import Any

import torch  # noqa: F401  (a notebook has imported it before its first check)

from lecture_lib.authoring.notebooks.sources import render_cells

SOURCES = Path(__file__).parents[1] / "exercises" / "src"


def solutions(notebook: str) -> dict[str, Any]:
    """The solved notebook's names, from running only the cells that check nothing."""
    names: dict[str, Any] = {}
    with contextlib.redirect_stdout(io.StringIO()):
        for cell in render_cells(SOURCES / f"{notebook}.py", "en"):
            checks = any(call in cell.source for call in ("check(", "progress(", "speak("))
            if cell.cell_type == "code" and not checks:
                exec(cell.source, names)
    return names


def milliseconds(exercise_id: str, answer: Any) -> float:
    from lecture_lib import check

    start = time.perf_counter()
    check(exercise_id, answer)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="the first notebook only")
    args = parser.parse_args()
    start = time.perf_counter()
    from lecture_lib.grading.functions import Fitted
    from lecture_lib.grading.registry import all_exercises, exercises_in

    notebooks = list(dict.fromkeys(exercise.notebook for exercise in all_exercises()))
    print(f"Loading the checks, once a kernel: {1000 * (time.perf_counter() - start):.0f} ms\n")
    print("| Notebook | Exercises | Slowest first call (ms) | Median later | Slowest later |")
    print("| --- | --- | --- | --- | --- |")
    for notebook in notebooks[:1] if args.small else notebooks:
        names, first, later = solutions(notebook), [], []
        for exercise in exercises_in(notebook):
            first.append(milliseconds(exercise.id, names[exercise.id]))
            ways = [way for ways in getattr(exercise, "known", {}).values() for way in ways]
            answers = [names[exercise.id], *(way for way in ways if not isinstance(way, Fitted))]
            later += [milliseconds(exercise.id, answer) for answer in answers]
        figures = [f"{ms:.1f}" for ms in (max(first), statistics.median(later), max(later))]
        print("|", " | ".join([notebook, str(len(first)), *figures]), "|")


if __name__ == "__main__":
    main()
