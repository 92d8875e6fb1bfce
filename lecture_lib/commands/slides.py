"""`lecture slides`: write one lesson's slides as a single file that needs no network."""

import argparse
from pathlib import Path

from lecture_lib.authoring.notebooks.catalog import built_editions
from lecture_lib.authoring.site.build import build_deck
from lecture_lib.authoring.site.decks import SIGNATURE
from lecture_lib.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("notebook", type=Path, help="such as notebooks/01_causal_mask.ipynb")
    parser.add_argument("--root", type=Path, default=Path(), help="the course folder")
    parser.add_argument("--out", type=Path, help="by default, NAME.slides.html beside the notebook")


def run(args: argparse.Namespace) -> int:
    named = {args.notebook.resolve(), (args.root / args.notebook).resolve()}
    found = [e for e in built_editions(args.root) if (args.root / e.path).resolve() in named]
    if not found:
        raise ValueError(
            f"{args.notebook} is not a notebook of the course in {args.root.resolve()}. "
            "Name one such as notebooks/01_causal_mask.ipynb."
        )
    out = args.out or (args.root / found[0].path).with_suffix(".slides.html")
    if out.exists() and (out.is_dir() or SIGNATURE.encode() not in out.read_bytes()):
        raise ValueError(f"{out} is not a deck that this command wrote. Name another --out.")
    write_atomically(out, build_deck(args.root, found[0]))
    print(f"Open {out} in a browser.")
    return 0
