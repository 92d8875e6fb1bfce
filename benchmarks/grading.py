"""How fast `lecture grade` marks a class, beside nbgrader on a sample of the same answers.

    python benchmarks/grading.py --nbgrader PATH          # 200 students
    python benchmarks/grading.py --nbgrader PATH --large  # and 2,000, for time and memory
    python benchmarks/grading.py --small                  # a smoke run

nbgrader adds its own extensions to JupyterLab, so install it in an environment of its own:
`python -m venv peer && peer/bin/pip install nbgrader`. PATH is then peer/bin/nbgrader.

Each student hands in a solved exercise notebook, outputs and all. nbgrader is given only the cells
that the answers need, tests them with the same `check` in this environment's Python, and runs as
one process for each core. Its set-up is not timed. Both must give every student full marks.
"""

import argparse
import csv
import json
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from lecture_lib.grading.registry import exercises_in
from lecture_lib.marking.running.processes import descendants, usable_cores

SOLUTIONS = Path(__file__).parents[1] / "exercises" / "solutions"
ASSIGNMENT = "week"


@dataclass
class Run:
    tool: str
    students: int
    seconds: float
    command_mb: float  # the peak of the commands' own processes
    all_mb: float  # the peak with all that they started; shared pages count more than once


def timed(tool: str, students: int, commands: dict[Path, list[str]], env: dict[str, str]) -> Run:
    """Run the commands side by side, each in its folder."""
    with tempfile.TemporaryFile() as log:
        start, own, whole = time.perf_counter(), 0, 0
        running = [
            psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
            for folder, command in commands.items()
        ]
        while any(process.poll() is None for process in running):
            own = max(own, resident(running))
            whole = max(whole, resident(descendants(psutil.Process())))
            time.sleep(0.2)
        seconds = time.perf_counter() - start
        if any(process.poll() for process in running):
            log.seek(0)
            sys.exit(f"{tool} failed:\n{log.read().decode('utf-8', 'replace')[-3000:]}")
    return Run(tool, students, seconds, own / 1e6, whole / 1e6)


def resident(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def hand_in(notebook: NotebookNode, paths: list[Path]) -> None:
    """No two copies are the same, so nothing could be gained by marking one for all."""
    copy = deepcopy(notebook)
    first = next(cell for cell in copy.cells if cell.cell_type == "code")
    source = first.source
    for number, path in enumerate(paths):
        first.source = f"{source}\nstudent_number = {number}"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(copy, indent=1), encoding="utf-8")


def require_full_marks(gradebook: Path, column: str, students: int, full: int) -> None:
    with gradebook.open(encoding="utf-8-sig", newline="") as file:
        totals = [float(row[column] or 0) for row in csv.DictReader(file)]
    if totals != [full] * students:
        sys.exit(f"Expected {students} totals of {full}, but got {totals}.")


def ours(solved: NotebookNode, name: str, students: int, folder: Path, *flags: str) -> list[Run]:
    """A first run, and then one that finds nothing new."""
    hand_in(solved, [folder / "class" / f"s{n:04}" / f"{name}.ipynb" for n in range(students)])
    command = [sys.executable, "-m", "lecture_lib", "grade", "class", *flags]
    runs = []
    for tool in (" ".join(["lecture grade", *flags]), "the same again"):
        runs.append(timed(tool, students, {folder: command}, dict(os.environ)))
        require_full_marks(folder / "grades.csv", "total", students, len(exercises_in(name)))
    shutil.rmtree(folder)
    return runs


def for_nbgrader(solved: NotebookNode, name: str) -> NotebookNode:
    sources = [cell.source for cell in solved.cells if cell.cell_type == "code"]
    ids = [exercise.id for exercise in exercises_in(name)]
    defines = re.compile(rf"^(def )?({'|'.join(ids)})\b", re.MULTILINE)
    answers = [sources[0], *filter(defines.search, sources)]
    tests = [f"from lecture_lib import check\nassert check({i!r}, {i})" for i in ids]
    cells = []
    for number, source in enumerate(answers + tests):
        is_test = number >= len(answers)
        role = {"schema_version": 3, "grade_id": f"c{number}", "task": False}
        role |= {"grade": is_test, "locked": is_test, "solution": not is_test}
        role |= {"points": 1} if is_test else {}
        cells.append(new_code_cell(source, metadata={"nbgrader": role}))
    kernel = {"name": "course", "display_name": "course", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


def peer(executable: str, solved: NotebookNode, name: str, each: int, folder: Path) -> Run:
    kernel = folder / "kernels" / "course" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "course", "language": "python"}
    kernel.write_text(json.dumps(spec), encoding="utf-8")
    env = os.environ | {"JUPYTER_PATH": str(folder), "OMP_NUM_THREADS": "1"}
    env["PATH"] = os.pathsep.join([os.path.dirname(executable), env["PATH"]])  # for its alembic
    notebook = for_nbgrader(solved, name)
    courses = [folder / f"course{core}" for core in range(usable_cores())]

    def nbgrader(students: int, *arguments: str) -> Run:
        return timed("nbgrader", students, dict.fromkeys(courses, [executable, *arguments]), env)

    for course in courses:
        ending = Path(ASSIGNMENT, f"{name}.ipynb")
        hand_in(notebook, [course / "source" / ending])
        hand_in(notebook, [course / "submitted" / f"s{n}" / ending for n in range(each)])
    nbgrader(0, "generate_assignment", ASSIGNMENT)
    run = nbgrader(each * len(courses), "autograde", ASSIGNMENT)
    nbgrader(0, "export")
    for course in courses:
        require_full_marks(course / "grades.csv", "score", each, len(exercises_in(name)))
    return run


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nbgrader", default="nbgrader", metavar="PATH", help="its executable")
    parser.add_argument("--notebook", default="01_causal_mask", help="the exercise notebook")
    parser.add_argument("--large", action="store_true", help="also mark ten times as many")
    parser.add_argument("--small", action="store_true", help="10 students, for a smoke run")
    args = parser.parse_args()
    name, (students, each) = args.notebook, (10, 1) if args.small else (200, 6)
    solved = nbformat.read(SOLUTIONS / f"{name}.ipynb", as_version=4)
    executable = shutil.which(args.nbgrader)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        runs = ours(solved, name, students, folder / "class")
        if args.large:
            runs += ours(solved, name, 10 * students, folder / "large")
        runs += ours(solved, name, each * usable_cores(), folder / "spawn", "--no-fork")[:1]
        if executable:
            runs.append(peer(os.path.abspath(executable), solved, name, each, folder / "peer"))
    print(f"{name}, {len(exercises_in(name))} exercises, {usable_cores()} cores\n")
    print("| Tool | Students | Seconds | Seconds a student | Peak MB, command | Peak MB, all |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for run in runs:
        times = f"{run.seconds:.1f} | {run.seconds / run.students:.3f}"
        print(
            f"| {run.tool} | {run.students} | {times} | {run.command_mb:.0f} | {run.all_mb:.0f} |"
        )
    if executable:
        ratio = (runs[-1].seconds / runs[-1].students) / (runs[0].seconds / runs[0].students)
        print(f"\nlecture grade marks {ratio:.1f} times as many students a second as nbgrader.")
    else:
        print(f"\nNo comparison: {args.nbgrader} was not found. See --help.")


if __name__ == "__main__":
    main()
