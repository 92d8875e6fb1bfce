"""`lecture links`: write launch badges into the READMEs and the notebooks."""

import argparse
from pathlib import Path

from lecture_lib.authoring.badges import write_badges
from lecture_lib.authoring.launching import Launcher, ask_git, repository_address, web_address


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", help="the public repository; by default, origin")
    parser.add_argument("--hub", metavar="URL", help="a JupyterHub with nbgitpuller, not Binder")
    parser.add_argument("--ref", help="the branch to open; by default, the repository's default")
    parser.add_argument("--remove", action="store_true", help="take the badges out again")
    parser.add_argument("--root", type=Path, default=Path(), help="the course folder")


def choose_launcher(args: argparse.Namespace) -> Launcher:
    url = args.url or ask_git(args.root, "config", "--get", "remote.origin.url")
    if not url:
        raise ValueError("There is no `origin` remote here. Give the repository's URL.")
    folder = "" if args.url else ask_git(args.root, "rev-parse", "--show-prefix")
    hub = web_address(args.hub) if args.hub else None
    return Launcher(repository_address(url), args.ref, hub, folder)


def run(args: argparse.Namespace) -> int:
    launcher = None if args.remove else choose_launcher(args)
    changed = write_badges(args.root, launcher)
    print(f"Changed {len(changed)} files.")
    if launcher:
        print(f"Once they are pushed, the badges open {launcher.repository}.")
        if not launcher.hub and (launcher.folder or not (args.root / "environment.yml").exists()):
            print("Note: Binder needs environment.yml and postBuild at that repository's top.")
    return 0
