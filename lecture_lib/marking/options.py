"""The options that `lecture grade` and `lecture check` share."""

import argparse
import math

from lecture_lib.language import LANGUAGES
from lecture_lib.marking.running.limits import Limits


def positive(text: str) -> float:
    number = float(text)
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number above 0, not {text}")
    return number


def encoding_name(text: str) -> str:
    try:
        b"a".decode(text, "ignore")
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text} is not the name of a text encoding") from None
    return text


def add_running_options(parser: argparse.ArgumentParser, language_help: str) -> None:
    parser.add_argument("--language", choices=LANGUAGES, help=language_help)
    for flag, default, unit, meaning in [
        ("--timeout", Limits.seconds, "SECONDS", "CPU time for one statement or one check"),
        ("--memory-mb", Limits.memory_mb, "MB", "memory for one notebook, beyond torch's own"),
        ("--output-mb", Limits.output_mb, "MB", "files that one notebook may write"),
    ]:
        parser.add_argument(
            flag,
            type=positive,
            default=float(default),
            metavar=unit,
            help=f"{meaning} (default: {default})",
        )


def limits_from(args: argparse.Namespace) -> Limits:
    return Limits(args.timeout, args.memory_mb, args.output_mb)
