"""`lecture init`: lay out a handout that works by itself, or bring one up to date."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lecture_lib.authoring.handouts.contents import (
    ASSIGNMENTS,
    Selection,
    is_handout,
    lessons_in,
    lessons_named,
)
from lecture_lib.authoring.handouts.launch_urls import COLAB_FOLDER
from lecture_lib.authoring.handouts.record import (
    BACKUPS,
    has_solutions,
    read_record,
    remembered_choice,
)
from lecture_lib.authoring.handouts.updating import lay_out
from lecture_lib.authoring.notebooks.signing import sign_unchanged
from lecture_lib.files import installed_course
from lecture_lib.language import LANGUAGES

MESSAGES = {
    "kept": "Kept your changed {} as it is.",
    "merged": f"Updated {{}}, with your work carried over. The old file is in {BACKUPS}.",
    "renamed": "Updated {}, your renamed or moved notebook, with your work carried over. Go on "
    f"working there: the notebook under the course's name is a fresh one. The old file is in "
    f"{BACKUPS}.",
    "behind": "Not updated: {}, one of several copies of a notebook. To carry its work over, put "
    "it in the place of the notebook that it was copied from, and run this command again.",
    "unreadable": "Not updated: {} cannot be read as a notebook, so it is as you left it. Repair "
    "it, or move it away to get a fresh one, and run this command again.",
}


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
    course, folder = installed_course(), args.folder.expanduser()
    selection = choose(args, remembered_choice(course, read_record(folder)))
    outcomes = lay_out(course, folder, selection=selection)
    sign_unchanged(folder)
    for name, outcome in outcomes.items():
        if outcome in MESSAGES:
            print(MESSAGES[outcome].format(name))
    count = Counter(outcome for name, outcome in outcomes.items() if name.endswith(".ipynb"))
    kept = sum(count[outcome] for outcome in ("kept", "left", "behind", "unreadable"))
    print(
        f"Notebooks: {count['written']} written, {count['current']} up to date, {kept} kept, "
        f"{count['merged'] + count['renamed']} merged, {count['removed']} removed."
    )
    solutions = "yes" if selection.solutions and has_solutions(folder) else "no"
    print(
        f"Lessons: {', '.join(selection.lessons or ['all'])}. Language: "
        f"{selection.language or 'both'}. Solutions: {solutions}."
    )
    left_out = sorted(set(lessons_in(course)) - set(selection.lessons or lessons_in(course)))
    if left_out and not args.lessons:
        print(f"Left out, as chosen earlier: {', '.join(left_out)}. --lessons all adds them.")
    if not selection.solutions and is_handout(course) and has_solutions(course):
        print("The newer handout has solutions. --solutions adds them.")
    if (folder / COLAB_FOLDER).is_dir() and (count["written"] or count["removed"]):
        print(f"The copies in {COLAB_FOLDER} are older. Run `lecture links --colab` there again.")
    leftovers = [(folder / BACKUPS).exists(), any(folder.glob(f"{ASSIGNMENTS}/*"))]
    if not selection.solutions and (has_solutions(folder) or any(leftovers)):
        print(
            f"Note: before you hand it out, look for answers in {BACKUPS}, in solutions and in "
            f"{ASSIGNMENTS}."
        )
    print(f"To start, go to {folder} and run: python course.py lab")
    return 0
