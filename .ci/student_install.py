"""Install the course as a student does, with no test tools, and make that the kernel `student`.

Then `python course.py test --nbval-kernel-name student` runs the notebooks in that install.
With --newest, every dependency is first raised to its latest release, bounds or no bounds.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
STUDENT = VENV / "student"
PYTHON = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")
NEWEST = """
import subprocess, sys, course
from packaging.requirements import Requirement
names = [Requirement(line).name for line in course.requirements(["lab"])[1:]]
subprocess.run([sys.executable, "-m", "pip", "install", "--upgrade", *names], check=True)
"""


def run(folder: Path, *command: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=folder, env=environment, check=True)


def copy_tracked_files(folder: Path) -> Path:
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT).decode("utf-8")
    for name in filter(None, listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def install(scratch: Path) -> None:
    """In a clean clone, this is also the first half of the install that the tests need."""
    course = copy_tracked_files(scratch / "course") if VENV.exists() else ROOT
    # A bare Python, since course.py would use an active one that has the course.
    run(course, sys.executable, "-m", "venv", "--without-pip", scratch / "bare")
    run(course, scratch / "bare" / PYTHON, "course.py", "lab", "--version")
    shutil.rmtree(STUDENT, ignore_errors=True)
    # Hard links cost no time, and pip replaces a file without writing to it.
    shutil.copytree(course / ".venv", scratch / "student", symlinks=True, copy_function=os.link)
    (scratch / "student").rename(STUDENT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--newest", action="store_true", help="ignore the upper bounds")
    newest = parser.parse_args().newest
    with tempfile.TemporaryDirectory(prefix=".student-", dir=ROOT) as scratch:
        install(Path(scratch))
    if newest:
        run(ROOT, STUDENT / PYTHON, "-c", NEWEST)
    register = ["-m", "ipykernel", "install", "--prefix", str(VENV), "--name", "student"]
    run(ROOT, STUDENT / PYTHON, *register)


if __name__ == "__main__":
    main()
