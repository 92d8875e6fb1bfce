"""Run lessons with other seeds, to show that their claims do not depend on lucky ones.

python benchmarks/seeds.py 01 04 --first 10 --count 5
"""

import argparse
import re
import sys
from pathlib import Path

from lecture_lib.authoring.notebooks.build import code_cells, render
from lecture_lib.authoring.notebooks.catalog import editions
from lecture_lib.authoring.notebooks.execution import execute
from lecture_lib.authoring.notebooks.guards import notebook_problems

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="such as 01; default: all")
    parser.add_argument("--first", type=int, default=10)
    parser.add_argument("--count", type=int, default=5)
    args = parser.parse_args()
    seeds = f"SEEDS = range({args.first}, {args.first + args.count})"
    failed = False
    for edition in editions(ROOT):
        wanted = edition.name.startswith(tuple(args.names))
        if not wanted or (edition.kind, edition.language) != ("lesson", "en"):
            continue
        notebook = render(ROOT, edition)
        seeded = [cell for cell in code_cells(notebook) if "SEEDS = " in cell.source]
        if not seeded:
            continue
        seeded[0].source = re.sub(r"SEEDS = .*", seeds, seeded[0].source)
        print(f"## {edition.name}, {seeds}", flush=True)
        try:
            execute(notebook, ROOT / edition.path)  # in memory: nothing is saved
        except ValueError as error:
            print(error)
            failed = True
            continue
        for cell in code_cells(notebook):
            if {"nbval-ignore-output", "claims"} & set(cell.metadata.get("tags", [])):
                for output in cell.outputs:
                    print(output.get("text") or output.data["text/plain"])
        false = [p for p in notebook_problems(notebook) if "false claim" in p]
        print(*false or ["Every claim held."], "", sep="\n", flush=True)
        failed |= bool(false)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
