"""`lecture build`: regenerate the notebooks from their sources."""

import argparse
from pathlib import Path

from lecture_lib.authoring.notebooks.build import build, is_edited, is_stale, read_notebook
from lecture_lib.authoring.notebooks.catalog import Edition, editions
from lecture_lib.authoring.notebooks.guards import notebook_problems
from lecture_lib.authoring.notebooks.signing import record_checksum
from lecture_lib.language import LANGUAGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="only these, such as 01 or exercises/01"
    )
    parser.add_argument("--root", type=Path, default=Path(), help="the course folder")
    parser.add_argument("--language", choices=LANGUAGES, help="only this edition")
    parser.add_argument(
        "--run", dest="rerun", action="store_true", help="run even if no code cell changed"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if stale, edited or unsound"
    )


def matches(edition: Edition, name: str) -> bool:
    folder = edition.source.split("/")[0]
    return edition.name.startswith(name) or f"{folder}/{edition.name}".startswith(name)


def run(args: argparse.Namespace) -> int:
    course = editions(args.root)
    for name in args.names:
        if not any(matches(edition, name) for edition in course):
            raise ValueError(f"No source's name starts with {name!r}.")
    failed = False
    for edition in course:
        if args.names and not any(matches(edition, name) for name in args.names):
            continue
        if args.language not in (None, edition.language):
            continue
        if not args.check:
            outcome = build(args.root, edition, args.rerun)
            if outcome in ("written", "ran") and edition.kind != "exercise":
                record_checksum(args.root, edition.path)
        elif is_stale(args.root, edition):
            outcome = "stale"
        else:
            outcome = "edited" if is_edited(read_notebook(args.root / edition.path)) else "current"
        note = "  (left as it is; move it away to regenerate it)" if outcome == "edited" else ""
        print(f"{outcome:8} {edition.path}{note}", flush=True)
        failed |= outcome in ("stale", "edited")
        if edition.kind != "exercise" and outcome not in ("stale", "edited"):
            for problem in notebook_problems(read_notebook(args.root / edition.path)):
                print(f"         unsound {problem}", flush=True)
                failed |= args.check
    return int(failed)
