import os

import pytest
import torch
from hypothesis import settings

from lecture_lib import set_language

settings.register_profile("course", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("course")

if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_signatures(tmp_path_factory, monkeypatch):
    """`lecture init` signs notebooks: not in the database of whoever runs the tests."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.getbasetemp() / "jupyter"))


@pytest.fixture(autouse=True)
def same_start():
    torch.manual_seed(0)
    set_language("en")


@pytest.fixture
def two_threads():
    """With one thread, SplitLinear does not split."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
