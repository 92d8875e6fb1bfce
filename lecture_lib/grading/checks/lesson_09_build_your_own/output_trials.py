"""Experiments on a module's output: its shape, and which inputs it depends on."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_09_build_your_own import leak_causes
from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import (
    VISIBLE,
    differ,
    edited,
    in_mode,
    place_of,
    run,
)
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.open_ended import Fault
from lecture_lib.grading.running import describe_error
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge
from lecture_lib.probing.mask_fill import cut_trials, find_fill
from lecture_lib.probing.outputs import gaps
from lecture_lib.probing.subject import Subject
from lecture_lib.probing.tracing import differ_at, first_parting, locate, trace

SHAPE_ERRORS = (RuntimeError, IndexError, AssertionError, ValueError)


def require_finite(subject: Subject, x: Tensor, output: Tensor) -> None:
    if not output.isfinite().all():
        raise leak_causes.not_finite(subject, x)


def require_output(subject: Subject, x: Tensor, n_outputs: int, works: int = 0) -> None:
    """`works` is a length at which this batch is known to run."""
    try:
        output = run(subject, x)
    except SHAPE_ERRORS as error:
        if not works:
            raise leak_causes.sequence_first(subject, error) or error from None
        lengths = {"works": works, "fails": x.shape[1]}
        raise Fault(faults.FIXED_LENGTH, *describe_error(error), **lengths) from None
    require_one_output(output)
    wanted = (*x.shape[:2], n_outputs)
    got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
    if got != wanted:
        remarks = []
        if 1 in wanted and got == tuple(size for size in wanted if size != 1):
            remarks = [
                tr("`squeeze` drops any axis of length 1.", "`squeeze` 会去掉长度为 1 的维。")
            ]
        raise Fault(faults.SHAPE, *remarks, given=tuple(x.shape), wanted=wanted, got=got)
    require_finite(subject, x, output)


def runs_at_any_length(subject: Subject, x: Tensor, n_outputs: int) -> None:
    """x is as long as the model allows."""
    require_output(subject, x, n_outputs)
    require_output(subject, x[:, :-2], n_outputs, works=x.shape[1])
    require_output(subject, x[:1, :-2], n_outputs)
    require_output(subject, x[:, :1], n_outputs)


def repeats_itself(subject: Subject, x: Tensor) -> None:
    if differ(run(subject, x, seed=0), run(subject, x, seed=1)):
        raise Fault(faults.RANDOM_IN_EVAL)


def keeps_rows_apart(subject: Subject, x: Tensor) -> None:
    """A row's output is the same beside other rows, and in another place of the batch."""
    output, judge = run(subject, x), Judge(subject)
    row = torch.arange(len(x))[:, None].expand(x.shape[:2])  # (batch, seq_len)
    for other, old_cells, new_cells in [
        (edited(x, 0), row > 0, row > 0),
        (x.flip(0), row == 0, row == len(x) - 1),
    ]:
        new_output = run(subject, other)
        require_finite(subject, other, new_output)
        if differ(output[old_cells], new_output[new_cells]):
            before, after = (trace(judge, Call(subject.model, given)) for given in (x, other))
            module = first_parting(before, after, differ_at(old_cells, new_cells, VISIBLE))
            by_place = not torch.equal(old_cells, new_cells)
            raise leak_causes.batch_leak(subject, x, module, by_place)


def is_causal(subject: Subject, x: Tensor) -> None:
    """In train mode too, where BatchNorm mixes the positions."""
    for training in (False, True):
        with in_mode(subject, training):
            judge = Judge(subject)
            for trial in filter(judge.convicts, cut_trials(Call(subject.model, x))):
                require_finite(subject, x, judge.before)
                require_finite(subject, trial.after.x, judge.after)
                if differ(judge.before[trial.watched], judge.after[trial.watched]):
                    raise leak_causes.future_leak(subject, x, locate(judge, trial, trial.watched))


def reads_all_of_the_past(subject: Subject, x: Tensor) -> None:
    last = run(subject, x)[:, -1]
    others = (run(subject, edited(x, (slice(None), t)))[:, -1] for t in range(x.shape[1]))
    floor = 1e-6 * float(last.abs().max())
    if unread := [t for t, other in enumerate(others) if not gaps(last, other, floor=floor).any()]:
        raise Fault(faults.NO_CONTEXT, positions=unread)


def ignores_the_length(subject: Subject, x: Tensor) -> None:
    if differ(run(subject, x)[:, :-2], run(subject, x[:, :-2])):
        raise Fault(faults.LENGTH_MATTERS)


def faint_leaks(subject: Subject, x: Tensor) -> Iterator[Text]:
    """Those that float32 rounds away, and those that only large scores would bring."""
    judge, trials = Judge(subject), list(cut_trials(Call(subject.model, x)))
    judge.use_float64(trials[0])
    if judge.convicts(trials[0]):
        place = place_of(subject, locate(judge, trials[0], trials[0].watched))
        yield warnings.filled(warnings.FAINT_LEAK, place=place)
    subject.enter(subject.mode)
    if (fill := find_fill(subject, trials)) and fill.within_reach:
        yield warnings.filled(warnings.FINITE_FILL, fill=fill.value)


def takes_long_texts(subject: Subject, x: Tensor) -> Iterator[Text]:
    """For a module that is told no context length. x is a short input that works."""
    longer, longest = (torch.randn(len(x), length, x.shape[2]) for length in (100, 300))
    require_output(subject, longer, x.shape[2], works=x.shape[1])
    try:
        run(subject, longest)
    except SHAPE_ERRORS:
        yield warnings.filled(warnings.LENGTH_LIMIT, length=longest.shape[1])
    yield from sliding_window(subject, longer)


def sliding_window(subject: Subject, x: Tensor) -> Iterator[Text]:
    last, other = (run(subject, given)[:, -1] for given in (x, edited(x, (slice(None), 0))))
    if torch.equal(last, other):
        yield warnings.filled(warnings.WINDOW, length=x.shape[1])
