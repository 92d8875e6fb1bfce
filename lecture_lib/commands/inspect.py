"""`lecture inspect`: the checklist for changing base model."""

import argparse

from lecture_lib.pretrained.checklist import checklist


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a hub name, or a folder with a config.json")


def run(args: argparse.Namespace) -> int:
    rows = checklist(args.name)
    width = max(map(len, rows))
    for title, value in rows.items():
        print(f"{title:{width}}  {value}")
    return 0
