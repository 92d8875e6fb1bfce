"""The `lecture` command. Only the chosen subcommand's module is imported."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from lecture_lib.language import tr

COMMANDS = {
    "init": "lay out a working copy of the lessons and exercises",
    "check": "show the progress table of one exercise notebook",
    "download": "fetch the checkpoints that the lessons need",
    "inspect": "print a checkpoint's architecture from its config",
    "audit": "probe a model for leaks",
    "grade": "mark a class's exercise notebooks",
    "build": "regenerate the notebooks from their sources",
    "site": "build the course's website",
    "slides": "write a lesson's slides as one file that needs no network",
    "links": "write Binder, Colab or JupyterHub launch badges",
    "trust": "sign the unchanged notebooks, so that their figures are live when they open",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 for a negative result and 2 for input that cannot be used."""
    argv = sys.argv[1:] if argv is None else list(argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack Chinese
    parser = argparse.ArgumentParser(prog="lecture", description="Tools of the decoder course.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            command = import_module(f"lecture_lib.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    try:
        return int(args.run(args))
    except (ValueError, OSError) as error:
        print(f"lecture {args.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"lecture {args.command}: {tr('interrupted', '已中断')}", file=sys.stderr)
        return 130
