"""Starting our own processes, and ending them with everything that they started."""

import ctypes
import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

TAG = "LECTURE_GRADE_TAG"  # in the environment of one supervisor and of all that it starts
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
PATIENCE = 10  # seconds to wait for ended processes to be gone


def python_command(module: str, argument: str) -> list[str]:
    """Calls the module's main(Path) in a Python that imports what this one does."""
    root = str(Path(__file__).absolute().parents[3])  # of the lecture_lib that was started
    # The working folder may hold students' files, so it counts only if it is that root.
    found = [os.path.abspath(path) for path in sys.path]
    paths = [path for path in found if path != os.getcwd() or path == root] + [root]
    code = (
        "import sys, json, pathlib; sys.path[:] = json.loads(sys.argv.pop()); "
        f"from lecture_lib.marking.running.{module} import main; "
        "main(pathlib.Path(sys.argv.pop()))"
    )
    return [sys.executable, "-P", "-X", "utf8", "-c", code, argument, json.dumps(paths)]


def adopt_orphans() -> bool:
    """On Linux, a descendant that detaches itself becomes this process's child."""
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def descendants(root: psutil.Process) -> list[psutil.Process]:
    try:
        return root.children(recursive=True)
    except psutil.Error:
        return []


def memory_of(family: list[psutil.Process]) -> int:
    """In bytes: all of the largest process, and what each other one does not share.

    A forked worker shares torch with its parent, so their sizes cannot simply be added.
    """
    sizes: dict[psutil.Process, int] = {}
    for process in family:
        with suppress(psutil.Error):
            sizes[process] = process.memory_info().rss
    if sys.platform == "linux":  # macOS tells only root what is shared, and Windows has no fork
        for process in sorted(sizes, key=lambda process: sizes[process])[:-1]:
            sizes[process] = 0  # in case it has ended since
            with suppress(psutil.Error):
                sizes[process] = process.memory_full_info().uss
    return sum(sizes.values())


def tagged(tag: str) -> list[psutil.Process]:
    """Detached processes are no longer anyone's descendants, but they keep their environment."""
    me = psutil.Process()
    spared = {me, *me.parents()}
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(TAG) == tag and process not in spared:
                found.append(process)
    return found


def end_descendants(root: psutil.Process, tag: str | None) -> None:
    """Look again after each round, since a process may start another while it is being ended."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        found = list(filter(is_alive, descendants(root) + (tagged(tag) if tag else [])))
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.005)


def reap_children() -> None:
    if sys.platform != "win32":
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
