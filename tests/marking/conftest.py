import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lecture_lib.cli import main
from lecture_lib.commands import check
from lecture_lib.marking import whole_class
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import Pool
from tests.marking.making import MASK, read_gradebook, write_class


@pytest.fixture(scope="session")
def lasting_pool(tmp_path_factory):
    """A pool starts a supervisor for each thread that asks, so one thread does all the asking."""
    pool = Pool(tmp_path_factory.mktemp("pool"), Limits(), fork=True)
    with ThreadPoolExecutor(1) as thread, closing(pool):
        yield pool, thread


@pytest.fixture(autouse=True)
def one_supervisor(lasting_pool, monkeypatch):
    """Commands that run in this process share a supervisor, which takes seconds to start.

    Those that run in a process of their own, as in test_commands.py, start and end theirs.
    """
    (pool, thread), paths = lasting_pool, list(sys.path)

    class Borrowed:
        def __init__(self, limits):
            self.limits = pool.limits = limits

        def run(self, *given, **extras):
            return thread.submit(pool.run, *given, **extras).result()

        def close(self):
            """The next test needs it."""

    def borrow(root, limits, fork):
        """A supervisor keeps the paths that it started with."""
        return Borrowed(limits) if fork and sys.path == paths else Pool(root, limits, fork)

    for module in (whole_class, check):
        monkeypatch.setattr(module, "Pool", borrow)


@pytest.fixture
def grade(tmp_path):
    """Writes the files, dated `time` if given, and marks them. A flag takes its file's text."""

    def grade(files, *options, source="class", status=0, time=None, **given):
        write_class(tmp_path / source, files)
        for name in files if time else ():
            os.utime(tmp_path / source / name, (time, time))
        for flag, text in given.items():
            (tmp_path / flag).write_bytes(text.encode("gbk"))
            options += (f"--{flag}", str(tmp_path / flag))
        arguments = [str(tmp_path / source), "--out", str(tmp_path / "grades.csv"), "--jobs", "1"]
        assert main(["grade", *arguments, *options]) == status
        return read_gradebook(tmp_path / "grades.csv") if not status else None

    return grade


@pytest.fixture
def runs(monkeypatch):
    """Replaces running a notebook, and lists the cells that would have been run."""
    seen = []

    def run(self, name, cells, language, **extras):
        seen.append(cells)
        results = {"three_position_mask": ["passed" if MASK in cells else "failed", None, ""]}
        lists = {name: [] for name in ("stops", "notes", "reused", "fileless", "on_gpu")}
        return {"results": results, "prose": {}, "packages": {}, "choices": {}} | lists

    monkeypatch.setattr(Pool, "run", run)
    return seen
