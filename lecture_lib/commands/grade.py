"""`lecture grade`: mark a class's exercise notebooks."""

import argparse
import math
from collections import Counter
from pathlib import Path

import psutil

from lecture_lib.marking.assignment import every_exercise, read_assignment
from lecture_lib.marking.intake.roster import read_roster
from lecture_lib.marking.options import add_running_options, limits_from, positive
from lecture_lib.marking.results.uploads import other_maximum
from lecture_lib.marking.running.processes import usable_cores
from lecture_lib.marking.whole_class import Outputs, Settings, Summary, grade_class

BYTES_PER_JOB = 400e6  # about what a supervisor and an ordinary notebook take together


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "This runs the students' code with your rights. It is no sandbox. "
        "An interrupted run resumes when you repeat the command, and a later one adds to it."
    )
    parser.add_argument("submissions", type=Path, metavar="SUBMISSIONS", help="a folder or a zip")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("grades.csv"),
        metavar="CSV",
        help="the gradebook; feedback and the report go beside it (default: grades.csv)",
    )
    parser.add_argument(
        "--assignment",
        type=Path,
        metavar="TOML",
        help="a title, and a [points] table by id (default: a point for every exercise)",
    )
    parser.add_argument(
        "--roster",
        type=Path,
        metavar="CSV",
        help="a Canvas gradebook export, a Moodle worksheet, or a list of ids and names",
    )
    add_running_options(parser, "of the class report (default: en)")
    parser.add_argument(
        "--archive-mb",
        type=positive,
        default=1000,
        metavar="MB",
        help="refuse a zip that unpacks to more (default: 1000)",
    )
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="notebooks at a time (default: one per core)"
    )
    parser.add_argument(
        "--no-fork",
        action="store_true",
        help="start a new Python for each notebook, as on Windows and macOS",
    )


def run(args: argparse.Namespace) -> int:
    room = max(1, psutil.virtual_memory().available / BYTES_PER_JOB)
    jobs = math.ceil(args.jobs or min(usable_cores(), room))
    language = args.language or "en"
    assignment = read_assignment(args.assignment) if args.assignment else every_exercise()
    roster = read_roster(args.roster) if args.roster else None
    limits, fork = limits_from(args), not args.no_fork
    settings = Settings(limits, jobs, fork, args.archive_mb, language, assignment, roster)
    outputs = Outputs(args.out)
    print_summary(grade_class(args.submissions, outputs, settings), outputs, settings)
    return 0


def print_summary(summary: Summary, outputs: Outputs, settings: Settings) -> None:
    tally = summary.tally
    for name in summary.ignored:
        print(f"ignored: {name}")
    for student, notes in sorted(tally.flagged.items()):
        print(f"{tally.students[student]}: {student}", *notes, sep="\n    ")
    counts = Counter(tally.students.values()).most_common()
    print(f"Students:  {len(tally.students)} ({', '.join(f'{n} {s}' for s, n in counts)})")
    if summary.n_reused:
        print(f"Resumed:   {summary.n_reused} of the notebooks had been marked, and were not run")
    if summary.n_earlier:
        print(f"Earlier:   {summary.n_earlier} files from earlier runs keep their marks")
    for backup in summary.backups[:10]:
        print(f"Kept:      {backup}, which was not as this command had left it")
    print(f"Gradebook: {outputs.gradebook}")
    print(f"Report:    {outputs.report}")
    print(f"Prose:     {outputs.prose}")
    print(f"Feedback:  {outputs.feedback}, and {outputs.feedback_zip}")
    if summary.waiting:
        print(f"For you:   {outputs.manual}. Totals that wait for it: {len(summary.waiting)}")
    roster, maximum = settings.roster, settings.assignment.maximum
    if roster and roster.platform != "list":
        print(f"Upload:    {outputs.upload}, with only the final totals, out of {maximum:g}")
        if theirs := other_maximum(roster, maximum):
            print(f"Warning:   Moodle's maximum is {theirs}. Make the two agree before you upload")
