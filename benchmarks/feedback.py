"""What `check` says of collected answers: wrong ones with one mistake or two, and right ones.

Run from the course folder: python -m benchmarks.feedback [SET ...] [--show]
With --show, each answer's labelled causes are printed beside what `check` says, to be read.
"""

import argparse
import contextlib
import io
import statistics
import time
import warnings
from collections import defaultdict
from typing import Any

from lecture_lib import check
from lecture_lib.grading.result import Result
from tests.grading.collected import collected, define

SETS = [
    "held_out_functions",
    "held_out_models",
    "held_out_later_lessons",
    "later_first_attempts",
    "first_attempts",
    "development",
    "right",
]
KINDS = ["right", "one mistake", "two mistakes", "deserves a remark"]


def causes_of(entry: dict[str, Any]) -> list[str]:
    return [entry["cause"]] if "cause" in entry else entry.get("causes", [])


def timed_check(entry: dict[str, Any]) -> tuple[Result, float]:
    answer, start = define(entry["exercise"], entry["code"]), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        return check(entry["exercise"], answer), time.process_time() - start


def row(name: str, kind: str, runs: list[tuple[Result, float]]) -> str:
    results, seconds = zip(*runs, strict=True)
    warned = sum(bool(result) and "⚠" in result.message for result in results)
    clean, named = sum(map(bool, results)) - warned, sum(bool(r.mistake) for r in results)
    times = f"{statistics.median(seconds):.2f} | {max(seconds):.2f}"
    return f"| {name} | {kind} | {len(runs)} | {clean} | {warned} | {named} | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    check("rms_norm", ...)  # loads the checks
    rows = []
    for name in args.sets:
        by_kind = defaultdict(list)
        for number, entry in enumerate(collected(name)):
            result, seconds = timed_check(entry)
            kind = KINDS[-1 if entry.get("remark") else len(causes_of(entry))]
            by_kind[kind].append((result, seconds))
            if args.show:
                print(f"{name} {number}, {entry['exercise']}, {kind}:", *causes_of(entry))
                print(f"{result.mistake}: {result.message}\n")
        rows += [row(name, kind, by_kind[kind]) for kind in KINDS if kind in by_kind]
    print("| Set | Kind | Answers | Pass | Warned | Given a mistake | Median s | Slowest s |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |", *rows, sep="\n")


if __name__ == "__main__":
    main()
