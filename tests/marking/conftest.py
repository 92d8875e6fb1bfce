import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lecture_lib.commands import check
from lecture_lib.marking import whole_class
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import Pool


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
