"""`lecture links`: write launch badges into the READMEs and the notebooks."""

import argparse
from pathlib import Path

from lecture_lib.authoring.handouts.badges import write_badges
from lecture_lib.authoring.handouts.launch_urls import (
    Launcher,
    ask_git,
    branch_and_folder,
    default_branch,
    split_page,
    web_address,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", help="the public repository; by default, origin")
    parser.add_argument("--hub", metavar="URL", help="a JupyterHub with nbgitpuller, not Binder")
    parser.add_argument("--colab", action="store_true", help="add Colab's badge and its copies")
    parser.add_argument("--ref", help="the branch to open; by default, the repository's default")
    parser.add_argument("--remove", action="store_true", help="take the badges out again")
    parser.add_argument("--root", type=Path, default=Path(), help="the course folder")


def choose_launcher(args: argparse.Namespace) -> Launcher:
    url = args.url or ask_git(args.root, "config", "--get", "remote.origin.url")
    if not url:
        raise ValueError("There is no `origin` remote here. Give the repository's URL.")
    repository, names = split_page(url)
    ref, folder = args.ref, "" if args.url else ask_git(args.root, "rev-parse", "--show-prefix")
    if names:
        ref, folder = branch_and_folder(names, args.root, args.ref)
    if args.colab and not repository.startswith("https://github.com/"):
        raise ValueError(f"Colab opens notebooks from github.com only, and this is {repository}.")
    hub = web_address(args.hub) if args.hub else None
    colab_ref = (ref or default_branch(args.root)) if args.colab else None
    return Launcher(repository, ref, hub, folder, colab_ref)


def run(args: argparse.Namespace) -> int:
    launcher = None if args.remove else choose_launcher(args)
    changed = write_badges(args.root, launcher)
    print(f"Changed {len(changed)} files.")
    if launcher:
        where = f", branch {ref}" if (ref := launcher.ref or launcher.colab_ref) else ""
        where += f", folder {launcher.folder}" if launcher.folder else ""
        print(f"Once they are pushed, the badges open {launcher.repository}{where}.")
        if launcher.colab_ref:
            print("Colab opens the copies in colab/. Run this again whenever a notebook changes.")
        if launcher.folder and args.url and not args.ref:
            print("If that folder is a part of the branch's name, say so with --ref.")
        if not launcher.hub and (launcher.folder or not (args.root / "environment.yml").exists()):
            print("Note: Binder needs environment.yml and postBuild at that repository's top.")
    return 0
