"""`lecture site`: build both editions as a static website."""

import argparse
from pathlib import Path

from lecture_lib.authoring.site.build import build_site


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--root", type=Path, default=Path(), help="the course folder")
    parser.add_argument("--out", type=Path, help="where the site goes; by default, _site in it")


def run(args: argparse.Namespace) -> int:
    out = args.out or args.root / "_site"
    print("Building the site...", flush=True)
    build_site(args.root, out)
    print(f"Open {out / 'index.html'}, or {out / 'zh' / 'index.html'} for Chinese.")
    return 0
