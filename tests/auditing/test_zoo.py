"""Every broken model is convicted of its own faults, and no correct model of any."""

import pytest

from tests.auditing.zoo import ZOO


@pytest.mark.parametrize("case", ZOO, ids=lambda case: f"{case.group}: {case.name}")
def test_audit_reports_exactly_the_planted_faults(case):
    report = case.audit()
    assert (report.kinds, report.ok) == (case.kinds, not case.kinds), report
    if case.group in ("lecture_lib", "transformers") and report.ok and "future_leak" in report.ran:
        assert "cache_mismatch" in report.ran
        assert "padding_leak" in report.ran or case.name in ("encoder-decoder", "T5")
