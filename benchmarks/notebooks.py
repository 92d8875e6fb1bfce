"""Each notebook's time and peak memory, as a Markdown table.

python benchmarks/notebooks.py                  the English lessons and solutions
python benchmarks/notebooks.py notebooks/00     a smoke run: only paths that start like this
python benchmarks/notebooks.py --cores 1        as on Binder

Time runs from Run All on a started kernel to the end of the last cell. The first result is the
first output of any cell. Memory is the kernel's peak resident size, in units of 10^9 bytes.
The exit status is 1 if a notebook fails or is over a budget.
"""

import argparse
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from lecture_lib.authoring.notebooks.build import read_notebook
from lecture_lib.authoring.notebooks.catalog import Edition, editions

ROOT = Path(__file__).resolve().parents[1]
BUDGET = (60, 1.0)  # seconds on two cores, and GB
OTHER_BUDGETS = {
    "07_real_models": (120, 1.8),
    "09_build_your_own": (60, 1.8),
    "12_fine_tuning": (240, 2.0),
    "13_fast_inference": (120, 1.8),
}
FIRST_RESULT_S = {"01_causal_mask": 5}
CAN_PIN = hasattr(psutil.Process, "cpu_affinity")  # macOS can only limit the threads
PEAK_BYTES = """
import sys
if sys.platform == "win32":
    import psutil
    print(psutil.Process().memory_info().peak_wset)
else:
    import resource
    unit = 1 if sys.platform == "darwin" else 1024
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""


@dataclass
class Cost:
    seconds: float
    first_result: float
    gigabytes: float


def measure(path: Path, n_cores: int) -> Cost:
    notebook = read_notebook(path)
    notebook.cells.append(new_code_cell(PEAK_BYTES))
    starts: list[float] = []
    results: list[float] = []

    def note_result(cell: NotebookNode, **_: object) -> None:
        if cell.outputs:
            results.append(time.perf_counter())

    client = NotebookClient(
        notebook,
        timeout=600,
        resources={"metadata": {"path": str(path.parent)}},
        on_cell_execute=lambda **_: starts.append(time.perf_counter()),
        on_cell_executed=note_result,
    )
    threads = {f"{name}_NUM_THREADS": str(n_cores) for name in ("OMP", "MKL", "OPENBLAS")}
    me = psutil.Process()
    allowed = me.cpu_affinity() if CAN_PIN else []
    try:
        if CAN_PIN:
            me.cpu_affinity(allowed[:n_cores])  # the kernel inherits it
        client.execute(env=os.environ | threads, stderr=subprocess.DEVNULL)
    finally:
        if CAN_PIN:
            me.cpu_affinity(allowed)
    peak = int(notebook.cells[-1].outputs[0].text)
    return Cost(starts[-1] - starts[0], results[0] - starts[0], peak / 1e9)


def row(edition: Edition, n_cores: int) -> tuple[list[str], bool]:
    try:
        cost = measure(ROOT / edition.path, n_cores)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        print(error, file=sys.stderr)
        return ["–"] * 3 + ["failed to run"], False
    seconds, gigabytes = OTHER_BUDGETS.get(edition.name, BUDGET)
    budget = f"{seconds} s, {gigabytes:g} GB"
    within = (cost.seconds <= seconds or n_cores < 2) and cost.gigabytes <= gigabytes
    if edition.kind == "lesson" and edition.name in FIRST_RESULT_S:
        budget += f", first result in {FIRST_RESULT_S[edition.name]} s"
        within &= cost.first_result <= FIRST_RESULT_S[edition.name]
    cells = [f"{cost.seconds:.1f}", f"{cost.gigabytes:.2f}", f"{cost.first_result:.1f}"]
    return [*cells, f"{'within' if within else 'OVER'} {budget}"], within


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("starts", nargs="*", default=[""], metavar="PATH")
    parser.add_argument("--language", choices=["en", "zh"], default="en")
    parser.add_argument("--cores", type=int, default=2)
    args = parser.parse_args()
    chosen = [
        edition
        for edition in editions(ROOT)
        if edition.kind != "exercise" and edition.name[0].isdigit()
        if edition.language == args.language and edition.path.startswith(tuple(args.starts))
    ]
    if not chosen:
        parser.error(f"No {args.language} lesson's or solution's path starts with {args.starts}.")
    machine = f"{platform.system()} {platform.machine()}, {args.cores} cores"
    print(
        f"{machine}, Python {platform.python_version()}, torch {version('torch')}; one run each\n"
    )
    print("| Notebook | Seconds | GB | First result, s | Budget |\n" + "| --- " * 5 + "|")
    all_within = True
    for edition in chosen:
        cells, within = row(edition, args.cores)
        print(f"| {' | '.join([edition.path.removesuffix('.ipynb'), *cells])} |", flush=True)
        all_within &= within
    return 0 if all_within else 1


if __name__ == "__main__":
    sys.exit(main())
