"""`audit` and `assert_causal`: one call that probes a model for leaks."""

import warnings
from collections.abc import Callable
from typing import Any

from torch import Tensor

from lecture_lib.auditing import conclusions
from lecture_lib.auditing.calling.inputs import checked_example
from lecture_lib.auditing.calling.signatures import Padded, Step, plain_call
from lecture_lib.auditing.preparing import prepare
from lecture_lib.auditing.report import Report
from lecture_lib.auditing.schedule import Schedule
from lecture_lib.language import tr
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import MODES, Subject
from lecture_lib.threads_and_seeds import one_thread

SMALL_CALL_SECONDS = 0.01


def audit(
    model: Callable[..., Any],
    example: Tensor,
    *,
    bidirectional: bool = False,
    padding: Padded | None = None,
    cache: Step | None = None,
    max_cuts: int | None = None,
) -> Report:
    """Probe a model in train and eval mode, with and without gradients, and leave it as it was.

    model: a module or callable from (batch, seq_len) ids or (batch, seq_len, features) floats to an
        output for each position, or for the last one.
    bidirectional: the model is an encoder, and may see the future.
    padding: `padding(x, real)` calls the model with a mask; `real` is True on real tokens.
    cache: `cache(new_x, old_cache)` returns (output, new_cache); the first old_cache is None.
    max_cuts: how many places to cut a long example at, in each mode.
    """
    check_options(model, padding, cache, max_cuts)
    example = checked_example(example)
    subject, report = Subject(model, example.device), Report()
    with subject.protected():
        example = example.detach().to("cpu", copy=True)
        try:
            forward = plain_call(model, example, padding, cache)
        except CannotProbe as error:
            report.skipped[tr("all probes", "任何探测")] = str(error)
            return report
        bench, modes = prepare(subject, forward, example, not bidirectional, report)
        schedule = Schedule(bench, report, padding, cache, max_cuts)
        try:
            if modes:
                with one_thread(when=subject.seconds(bench.x) <= SMALL_CALL_SECONDS):
                    schedule.run(modes)
        except CannotProbe as error:
            report.complete, report.findings = False, conclusions.merged(schedule.found, report.ran)
            report.skipped[tr("the remaining probes", "其余探测")] = str(error)
    return report


def assert_causal(model: Callable[..., Any], example: Tensor, **options: Any) -> None:
    """For a test suite: fail with the report unless `audit` says ok. Takes the same options."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    report = audit(model, example, **options)
    if not report.ok:
        raise AssertionError(str(report))
    if report.warnings or any(str(mode) in report.skipped for mode in MODES):
        warnings.warn(str(report), stacklevel=2)


def check_options(model: Any, padding: Any, cache: Any, max_cuts: Any) -> None:
    if isinstance(model, type):
        name = model.__name__
        raise TypeError(
            tr(
                f"{name} is a class. Audit a model that is built from it: {name}(...).",
                f"{name} 是一个类。请审计用它构造出的模型：{name}(...)。",
            )
        )
    for name, value in (("model", model), ("padding", padding), ("cache", cache)):
        if not callable(value) and (value is not None or name == "model"):
            found = type(value).__name__
            raise TypeError(
                tr(
                    f"{name} must be callable, not {found}. See help(audit).",
                    f"{name} 必须是可调用对象，而不是 {found}。请参看 help(audit)。",
                )
            )
    if max_cuts is not None and (not isinstance(max_cuts, int) or max_cuts < 1):
        raise ValueError(
            tr(
                f"max_cuts must be a whole number from 1 up, not {max_cuts!r}.",
                f"max_cuts 必须是正整数，而不是 {max_cuts!r}。",
            )
        )
