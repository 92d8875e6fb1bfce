"""Each broken model is convicted of its own faults, no correct one of any, and none is harmed."""

import pytest
import torch
from torch import nn

from lecture_lib import audit
from lecture_lib.auditing.calling.signatures import plain_call
from lecture_lib.probing.outputs import tensors_in
from tests.auditing.zoo import ZOO
from tests.sampled import one_in

pytestmark = pytest.mark.slow


def behaviour(model, example):
    """Two training steps and a call in eval mode: outputs and gradients, or the error raised."""
    seen, forward = [], plain_call(model, example, None, None)
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        seen.append((name, tensor.tolist(), tensor.requires_grad, tensor.is_leaf, tensor.stride()))
    seen.append([part.training for part in model.modules()])
    for training in (True, True, False):
        torch.manual_seed(1)
        try:
            with torch.set_grad_enabled(training):
                output = next(tensors_in(forward(example.clone())))
            seen.append(output.tolist())
            if output.requires_grad:
                output.square().sum().backward()
                seen.append([p.grad.tolist() for p in model.parameters() if p.grad is not None])
        except RuntimeError as error:
            seen.append(str(error))
        model.train(not model.training)
    return repr(seen)  # in which NaN equals NaN


@pytest.mark.parametrize("case", one_in(10, ZOO), ids=lambda case: f"{case.group}: {case.name}")
def test_audit_reports_exactly_the_planted_faults_and_leaves_no_trace(case):
    model, example, options = case.make()
    report = audit(model, example, **options)
    assert (report.kinds, report.ok) == (case.kinds, not case.kinds), report
    if case.group in ("lecture_lib", "transformers") and report.ok and "future_leak" in report.ran:
        assert {"cache_mismatch", "padding_leak"} <= set(report.ran)
    if isinstance(model, nn.Module):
        assert {finding.module for finding in report.findings} <= {
            None,
            *dict(model.named_modules()),
        }
        same = behaviour(model, example) == behaviour(case.make()[0], example)
        assert same


@pytest.mark.parametrize(
    "case", one_in(10, ZOO[::4]), ids=lambda case: f"{case.group}: {case.name}"
)
def test_the_short_cuts_for_large_models_accuse_nobody_and_miss_no_gross_fault(case, monkeypatch):
    monkeypatch.setattr("lecture_lib.auditing.probes.shared.COSTLY_SECONDS", 0)
    report = case.audit()
    assert (report.kinds, report.ok) == (case.kinds, not case.kinds), report
