"""`lecture trust`: sign the notebooks that are as they were shipped."""

import argparse
from pathlib import Path

from lecture_lib.authoring.notebooks.signing import CHECKSUMS, sign_unchanged


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--root", type=Path, default=Path(), help="the course folder")
    parser.add_argument("--quiet", action="store_true", help="print nothing")


def run(args: argparse.Namespace) -> int:
    if not (args.root / CHECKSUMS).exists():
        raise ValueError(f"{args.root} has no {CHECKSUMS}: is it the course?")
    signed = sign_unchanged(args.root)
    if not args.quiet:
        for name in (name for name in signed if not signed[name]):
            print(f"Not signed, since it has changed: {name}")
        print(f"Signed {sum(signed.values())} notebooks.")
    return 0
