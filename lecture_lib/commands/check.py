"""`lecture check`: the progress table of one saved exercise notebook."""

import argparse
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lecture_lib.grading.progress import progress_table
from lecture_lib.grading.registry import all_exercises
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED
from lecture_lib.language import set_language
from lecture_lib.marking.catalogue import from_the_checks
from lecture_lib.marking.intake.sources import beside
from lecture_lib.marking.one_file import Examiner
from lecture_lib.marking.options import add_running_options, limits_from
from lecture_lib.marking.results.explanations import explain
from lecture_lib.marking.running.pool import Pool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Marks as `lecture grade` does. Exits with 1 unless every exercise is passed."
    parser.add_argument(
        "notebook", type=Path, metavar="NOTEBOOK", help="a saved .ipynb or .py file"
    )
    add_running_options(parser, "for a notebook that shows none of its own (default: en)")


def run(args: argparse.Namespace) -> int:
    if args.notebook.is_dir():
        raise ValueError(f"{args.notebook} is a folder. Name a notebook, or use `lecture grade`.")
    language = args.language or "en"
    with (
        tempfile.TemporaryDirectory(prefix="lecture-", ignore_cleanup_errors=True) as temporary,
        closing(Pool(Path(temporary), limits_from(args), fork=True)) as pool,
    ):
        file, *others = beside(args.notebook)
        others = [replace(other, follows=file.key) for other in others]
        paper = Examiner(pool, language, from_the_checks()).mark(file, others)
    set_language(paper.language or language)
    if not paper.readable or paper.notebook is None:
        raise ValueError(str(paper.notes[0].about(str(args.notebook))))
    for name, result in paper.results.items():
        if result.status == FAILED:
            print(f"{name}: {result.message}\n")
    kinds = {status for status, _ in paper.doubts.values()}
    for note in [
        *paper.notes,
        *filter(None, [paper.machine_failure]),
        *explain(kinds, paper.doubts),
    ]:
        print(f"{note}\n")
    attempted = {name for name, result in paper.results.items() if result.status != NOT_ATTEMPTED}
    notebooks = [paper.notebook, *(e.notebook for e in all_exercises() if e.id in attempted)]
    tables = {notebook: progress_table(notebook, paper.results) for notebook in notebooks}
    print("\n\n".join(f"{notebook}\n{table}" for notebook, table in tables.items()))
    return int(not tables[paper.notebook].all_passed)
