import pytest

from lecture_lib.auditing.probes.shared import Bench


@pytest.fixture
def few_rounds(monkeypatch):
    """For faults that any input shows: each probe makes as few calls as it can."""
    monkeypatch.setattr(Bench, "affordable", lambda self, seconds, least, most: least)
