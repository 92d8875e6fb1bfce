"""`lecture grade`: mark a class's exercise notebooks."""

import argparse
import math
from pathlib import Path

import psutil

from lecture_lib.language import set_language
from lecture_lib.marking.assignment import every_exercise, read_assignment
from lecture_lib.marking.catalogue import read_catalogue
from lecture_lib.marking.intake.roster_files import read_roster
from lecture_lib.marking.options import add_running_options, encoding_name, limits_from, positive
from lecture_lib.marking.results.outputs import Outputs
from lecture_lib.marking.results.summary import summary_text
from lecture_lib.marking.running.machine_failures import NO_ROOM
from lecture_lib.marking.running.processes import usable_cores
from lecture_lib.marking.text import Unreadable
from lecture_lib.marking.whole_class import Settings, grade_class

BYTES_PER_JOB = 400e6  # about what a supervisor and an ordinary notebook take together


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "This runs the students' code with your rights. It is no sandbox. "
        "Every run adds to the attempts stored beside the gradebook, and each student's latest "
        "counts. An interrupted run resumes when you repeat the command."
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
        help="a title, a [points] table by id, and a deadline (default: a point for each exercise)",
    )
    parser.add_argument(
        "--roster",
        type=Path,
        metavar="FILE",
        help="a Canvas gradebook export, a Moodle worksheet, or ids and names (CSV, .xlsx or .xls)",
    )
    parser.add_argument(
        "--encoding",
        type=encoding_name,
        metavar="NAME",
        help="of the roster, assignment and manual marks, where they are not UTF-8 (such as big5)",
    )
    add_running_options(
        parser, "of the messages, the class report and the prose page (default: en)"
    )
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
    language = args.language or "en"
    set_language(language)
    room = max(1, psutil.virtual_memory().available / BYTES_PER_JOB)
    outputs, encoding = Outputs(args.out), args.encoding
    course = read_catalogue(outputs.catalogue)
    assignment = every_exercise(course)
    if args.assignment:
        assignment = read_assignment(args.assignment, encoding, course)
    settings = Settings(
        limits=limits_from(args),
        jobs=math.ceil(args.jobs or min(usable_cores(), room)),
        fork=not args.no_fork,
        archive_mb=args.archive_mb,
        language=language,
        course=course,
        assignment=assignment,
        roster=read_roster(args.roster, encoding) if args.roster else None,
        encoding=encoding,
    )
    try:
        summary = grade_class(args.submissions, outputs, settings)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise Unreadable(
            f"The disk is full ({error.strerror}). Make room, and run the same command again. No "
            "mark was lost.",
            f"磁盘已满（{error.strerror}）。请腾出空间，再重新运行同一条命令。成绩没有丢失。",
        ) from None
    print(summary_text(summary, outputs))
    return 0
