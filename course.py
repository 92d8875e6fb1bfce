"""Set up the course and start it. All it needs is Python 3.11 or later.

python course.py lab         open the course in JupyterLab
python course.py lab --zh    open the Chinese edition
python course.py test        run the unit tests, and nbval on every lesson and solution
python course.py setup       only install, into .venv; for every tool: setup site dev

Further arguments go to JupyterLab or to pytest.
"""

from __future__ import annotations

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("The course needs Python 3.11 or later, and this is Python " + sys.version.split()[0])

import os
import platform
import re
import shutil
import signal
import subprocess
import sysconfig
import tomllib
from importlib import import_module
from importlib.metadata import Distribution
from pathlib import Path, PurePath

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
UNFINISHED = VENV / "install-unfinished"  # exists from the start of an install to its end
TORCH = "torch==2.13.0"  # the tested release
WINDOWS_TORCH = "torch==2.14.1"  # the paths inside 2.13.0 leave our folder only 66 characters
LONGEST_WINDOWS_FOLDER = 97  # JupyterLab's deepest file then has the 259 that Windows allows
TORCH_CPU_SITE = "https://download.pytorch.org/whl/cpu"
MAX_WORKERS = 4  # a worker may hold a real model
IS_SOUND = "import sys; assert sys.prefix != sys.base_prefix and sys.version_info >= (3, 11)"
UNMET = """
import sys
from importlib.metadata import distributions
from packaging.requirements import Requirement

for wanted in map(Requirement, sys.argv[1:]):
    if wanted.marker is None or wanted.marker.evaluate():
        found = next(iter(distributions(name=wanted.name)), None)
        if found is None or not wanted.specifier.contains(found.version, prereleases=True):
            print(wanted.name)
"""
ELSEWHERE = "Binder runs the course in a browser, with nothing installed: see docs/students.md."


def say(message: str) -> None:
    print(f"[course] {message}", flush=True)


def succeeds(*command: str | Path, hide_errors: bool = False) -> bool:
    stderr = subprocess.DEVNULL if hide_errors else None
    return subprocess.run(command, cwd=ROOT, stderr=stderr).returncode == 0


def requirements(extras: list[str]) -> list[str]:
    """What the course and these extras need, as pyproject.toml spells it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    known = project["optional-dependencies"]
    lines = [f"{project['name']}>={project['version']}", *project["dependencies"]]
    for extra in extras:
        if extra not in known:
            sys.exit(f"There is no extra called {extra!r}. Choose from: {', '.join(known)}.")
        lines += known[extra]
    return lines


def unmet(python: Path, lines: list[str]) -> list[str] | None:
    """The names of the requirements that this Python lacks, or has out of bounds.

    None if it cannot tell: it does not run, or has no `packaging` to read them with.
    """
    try:
        result = subprocess.run([python, "-P", "-c", UNMET, *lines], capture_output=True)
    except OSError:
        return None
    return None if result.returncode else result.stdout.decode("ascii").split()


def venv_has(condition: str) -> bool:
    """Whether a line of Python runs without an error in .venv."""
    try:
        return subprocess.run([PYTHON, "-I", "-c", condition], capture_output=True).returncode == 0
    except OSError:
        return False


def packages_in(record: Path) -> list[str]:
    listed = Distribution.at(record).read_text("RECORD") or ""
    return re.findall(r"^([\w-]+)/__init__\.py(?=,)", listed, flags=re.MULTILINE)


def half_installed() -> list[Path]:
    """The records of packages in .venv that lack files. pip would take them for installed."""
    broken = []
    for pattern in ("lib/*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info"):
        for record in VENV.glob(pattern):
            code = [record.parent / name / "__init__.py" for name in packages_in(record)]
            listed = Distribution.at(record).read_text("RECORD")
            # pip writes INSTALLER after all the files.
            if not listed or not all(path.exists() for path in [record / "INSTALLER", *code]):
                broken.append(record)
    return broken


def remove_half_installed() -> None:
    """Their code goes too, since pip would mix it with that of the release that it installs."""
    while records := half_installed():
        for record in records:
            named = (Distribution.at(record).read_text("top_level.txt") or "").split()
            for name in {record.name.partition("-")[0], *named, *packages_in(record)}:
                if name.isidentifier() and (record.parent / name / "__init__.py").exists():
                    shutil.rmtree(record.parent / name)
            shutil.rmtree(record)


def windows_allows_long_paths() -> bool:
    registry = import_module("winreg")
    settings = r"SYSTEM\CurrentControlSet\Control\FileSystem"
    try:
        with registry.OpenKey(registry.HKEY_LOCAL_MACHINE, settings) as key:
            return bool(registry.QueryValueEx(key, "LongPathsEnabled")[0])
    except OSError:
        return False


def require_short_path(folder: PurePath) -> None:
    """Otherwise pip would download everything, and fail while it unpacks."""
    length = len(str(folder).encode("utf-16-le", "surrogatepass")) // 2  # as Windows counts
    if length > LONGEST_WINDOWS_FOLDER and not windows_allows_long_paths():
        sys.exit(
            f"The path of this folder has {length} characters, and on Windows the install needs "
            f"one of at most {LONGEST_WINDOWS_FOLDER}: {folder}\n"
            "Move the folder to a shorter path, such as C:\\course, and run the same command "
            "there. If it has a .venv, delete that first. Or enable long paths in Windows."
        )


def require_torch_wheels() -> None:
    """Refuse a system for which PyTorch publishes nothing that pip could install."""
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit(
            f"pip has no recent PyTorch for an Intel Mac. {ELSEWHERE} "
            "If this Mac has Apple silicon, install a Python that is built for it."
        )
    if sys.platform == "win32" and sysconfig.get_platform() != "win-amd64":
        sys.exit(
            f"pip has no PyTorch for Windows on ARM, nor for a 32-bit Python. {ELSEWHERE} "
            "Or install the 64-bit Python for x64, which Windows 11 on ARM also runs."
        )


def torch_choices(system: str) -> list[list[str]]:
    """pip's arguments for a CPU build of torch, best first. Only Linux defaults to CUDA."""
    if system != "linux":
        return [[WINDOWS_TORCH if system == "win32" else TORCH]]
    promptly = ["--retries", "1", "--timeout", "10"]
    return [[f"{TORCH}+cpu"], [f"{TORCH}+cpu", "--index-url", TORCH_CPU_SITE, *promptly]]


def pip_install(*arguments: str, hide_errors: bool = False) -> bool:
    return succeeds(PYTHON, "-m", "pip", "install", *arguments, hide_errors=hide_errors)


def install_torch() -> None:
    for choice in torch_choices(sys.platform):
        if pip_install("--no-deps", *choice, hide_errors=True):
            return
    say("The CPU build of the tested PyTorch is out of reach, so pip will choose a build.")
    if sys.platform == "linux":
        say("That may be several GB. environment.yml offers a small one through conda.")
    in_bounds = next(line for line in requirements([]) if line.startswith("torch"))
    has_tested = sys.platform == "linux" and pip_install(TORCH, hide_errors=True)
    if not has_tested and not pip_install(in_bounds):
        sys.exit(
            "PyTorch could not be installed. If pip found no matching distribution and the network "
            f"works, there is none for Python {platform.python_version()} on "
            f"{sysconfig.get_platform()}: delete .venv and try an older Python, or use Binder. "
            f"{ELSEWHERE} For any other reason, run the same command again."
        )


def install(*arguments: str) -> None:
    if not pip_install(*arguments):
        sys.exit(
            "The install failed, for the reason above. Run the same command again to go on from "
            "here. If the network is slow, set PIP_INDEX_URL to a mirror near you."
        )


def prepare_venv(extras: list[str]) -> None:
    """Make .venv, finish it, or bring it within bounds. One whose Python runs is never emptied."""
    wanted = requirements(extras)
    lacking = unmet(PYTHON, wanted)
    if lacking == [] and not UNFINISHED.exists() and not half_installed():
        return
    if sys.platform == "win32":
        require_short_path(ROOT)
    if lacking is None or "torch" in lacking:
        require_torch_wheels()
    if lacking:
        say(f"Missing from .venv, or at a version that the course cannot use: {' '.join(lacking)}")
    say("Step 1 of 3: the environment in .venv. The first install takes a few minutes.")
    make = [sys.executable, "-m", "venv", "--clear", "--without-pip", str(VENV)]
    if not venv_has(IS_SOUND) and not succeeds(*make):
        sys.exit(f"Could not create {VENV}. Is the folder writable, and is there free space?")
    UNFINISHED.touch()
    remove_half_installed()
    has_pip = venv_has("from importlib.metadata import version; version('pip')")
    if not has_pip and not succeeds(PYTHON, "-m", "ensurepip", "--default-pip"):
        sys.exit("Could not set up pip. On Debian or Ubuntu: sudo apt install python3-venv")
    if unmet(PYTHON, wanted) is None:
        install("packaging")
    say("Step 2 of 3: PyTorch.")
    if "torch" in (unmet(PYTHON, wanted) or []):
        install_torch()
    say("Step 3 of 3: the course and its other packages.")
    install("--editable", f".[{','.join(extras)}]")
    UNFINISHED.unlink()
    say("Installed.")


def choose_python(extras: list[str]) -> Path:
    """The active environment if it has the course, and otherwise .venv."""
    if Path(sys.prefix).resolve() != VENV.resolve():
        lacking = unmet(Path(sys.executable), requirements(extras))
        if lacking == []:
            say(f"Using the active environment, {sys.prefix}.")
            return Path(sys.executable)
        if lacking and "decoder-course" not in lacking:
            say(f"Not using {sys.prefix}, which has no usable {', '.join(lacking)}.")
    prepare_venv(extras)
    return PYTHON


def sign_notebooks(python: Path) -> None:
    """JupyterLab runs a stored figure's script only in a signed notebook. The rest works anyway."""
    if not succeeds(python, "-m", "lecture_lib", "trust", "--quiet"):
        say("The notebooks were not signed, so a figure gets its controls when its cell is run.")


def lab_arguments(arguments: list[str]) -> list[str]:
    english, chinese = "notebooks/00_start.ipynb", "notebooks/zh/00_start.ipynb"
    starts = [chinese, english] if "--zh" in arguments else [english, chinese]
    start = next((name for name in starts if (ROOT / name).exists()), "")  # a handout may have one
    ours = {"--LabApp.default_url": f"=/lab/tree/{start}"}
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # a container often has no other user
        ours["--allow-root"] = ""
    given = [argument for argument in arguments if argument != "--zh"]
    names = {argument.split("=")[0] for argument in given}
    return ["jupyterlab", *(name + ours[name] for name in ours if name not in names), *given]


def pytest_arguments(arguments: list[str]) -> list[str]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    nbval = ["--nbval", "--nbval-current-env", "--nbval-cell-timeout=900"]
    workers = [f"--numprocesses={min(cores or 1, MAX_WORKERS)}", "--dist=loadscope"]
    return ["pytest", *nbval, *workers, "--no-loadscope-reorder", *arguments]


def launch(python: Path, arguments: list[str], settings: dict[str, str]) -> int:
    """Hand over to `python -m`, with this folder's lecture_lib ahead of any other copy."""
    environment = os.environ | settings
    for name, first in [("PATH", python.parent), ("PYTHONPATH", ROOT)]:
        environment[name] = os.pathsep.join(filter(None, [str(first), environment.get(name)]))
    command = [str(python), "-m", *arguments]
    os.chdir(ROOT)
    if os.name != "nt":
        os.execve(python, command, environment)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the child to answer
    return subprocess.run(command, env=environment).returncode


def main(argv: list[str]) -> int:
    command, arguments = (argv[0], argv[1:]) if argv else ("", [])
    if command == "lab":
        own_kernel_first = {"JUPYTER_PREFER_ENV_PATH": "1"}
        python = choose_python(["lab"])
        sign_notebooks(python)
        return launch(python, lab_arguments(arguments), own_kernel_first)
    if command == "test":
        one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
        settings = one_thread | {
            "OMP_WAIT_POLICY": "PASSIVE",  # a test may use two threads on a busy machine
            "PYTHONDONTWRITEBYTECODE": "",  # or each of a hundred processes compiles the library
        }
        return launch(choose_python(["test"]), pytest_arguments(arguments), settings)
    if command == "setup":
        prepare_venv(["lab", "test", *arguments])
        sign_notebooks(PYTHON)
        return 0
    print(__doc__)
    return 0 if command in ("-h", "--help") else 2


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to go on from here.")
        sys.exit(130)
