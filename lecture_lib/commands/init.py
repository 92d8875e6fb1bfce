"""`lecture init`: lay out a handout that works by itself, or bring one up to date."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lecture_lib.authoring.handouts.contents import Selection, lessons_named
from lecture_lib.authoring.handouts.updating import BACKUPS, has_solutions, lay_out, read_record
from lecture_lib.authoring.notebooks.signing import sign_unchanged
from lecture_lib.files import installed_course
from lecture_lib.language import LANGUAGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The folder remembers each choice until you make another."
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="new, or an earlier copy")
    parser.add_argument("--lessons", nargs="+", metavar="N", help="such as 1 3-5; or all")
    parser.add_argument("--language", choices=[*LANGUAGES, "both"])
    answers = parser.add_mutually_exclusive_group()
    answers.add_argument(
        "--no-solutions", action="store_true", help="leave solutions and model answers out"
    )
    answers.add_argument("--solutions", action="store_true", help="put them in again")


def choose(args: argparse.Namespace, earlier: Selection) -> Selection:
    if args.lessons:
        names = None if args.lessons == ["all"] else lessons_named(args.lessons, installed_course())
        earlier = replace(earlier, lessons=names)
    if args.language:
        earlier = replace(earlier, language=None if args.language == "both" else args.language)
    if args.solutions or args.no_solutions:
        earlier = replace(earlier, solutions=args.solutions)
    return earlier


def run(args: argparse.Namespace) -> int:
    folder = args.folder.expanduser()
    selection = choose(args, read_record(folder).selection)
    outcomes = lay_out(installed_course(), folder, selection=selection)
    sign_unchanged(folder)
    for name, outcome in outcomes.items():
        if outcome == "kept":
            print(f"Kept your changed {name} as it is.")
        elif outcome == "merged":
            print(f"Updated {name}, with your work carried over. The old file is in {BACKUPS}.")
    count = Counter(outcome for name, outcome in outcomes.items() if name.endswith(".ipynb"))
    print(
        f"Notebooks: {count['written']} written, {count['current']} up to date, "
        f"{count['kept']} kept, {count['merged']} merged, {count['removed']} removed."
    )
    print(
        f"Lessons: {', '.join(selection.lessons or ['all'])}. Language: "
        f"{selection.language or 'both'}. Solutions: {'yes' if selection.solutions else 'no'}."
    )
    if not selection.solutions and (has_solutions(folder) or (folder / BACKUPS).exists()):
        print(f"Note: before you hand it out, look for answers in {BACKUPS} and in solutions.")
    print(f"To start, go to {folder} and run: python course.py lab")
    return 0
