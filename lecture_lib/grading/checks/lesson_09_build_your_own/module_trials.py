"""Experiments on a student's module. Each raises a Fault, and none supposes a design."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.grading.arrays import Unreadable
from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.open_ended import Fault
from lecture_lib.grading.running import call, describe_error
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.graph import Node, can_record, record
from lecture_lib.probing.outputs import CannotProbe, gaps
from lecture_lib.probing.subject import Conditions, Mode, Subject
from lecture_lib.probing.tracing import differ_at, first_not_finite, first_parting, locate, trace
from lecture_lib.threads_and_seeds import CPU, keep_random_state

VISIBLE = 1e-4  # a share of the output; a smaller leak costs a warning, and not the mark
EVAL, TRAIN = Mode(training=False, gradients=False), Mode(training=True, gradients=False)
EVAL_WITH_GRADIENTS = Mode(training=False, gradients=True)


@contextmanager
def built(answer: Callable[..., Any], **sizes: int) -> Iterator[Subject]:
    """In eval mode, and with its weights disturbed: at their initial values, some hide others.

    The answer may hand out a model that the student has trained, so all of that is undone.
    """
    torch.default_generator.manual_seed(0)
    model = call(answer, sizes)
    if model is ...:
        raise NotImplementedError
    if not isinstance(model, nn.Module):
        kind = type(model).__name__
        raise Unreadable(
            tr(
                f"The answer must give an `nn.Module`, and gave a `{kind}`. A class must inherit "
                "from it: `class Name(nn.Module):`. A function must `return` the module.",
                f"答案应当给出一个 `nn.Module`，得到的却是 `{kind}`。类要写成 "
                "`class 名字(nn.Module):`；函数要用 `return` 把模块返回。",
            )
        )
    subject = Subject(model, CPU)
    subject.input_gradients = False
    with subject.protected(), torch.no_grad():
        for weight in model.parameters():
            if not nn.parameter.is_lazy(weight):
                weight.data = weight + 0.2 * torch.randn_like(weight)
        switch(subject, EVAL)
        try:
            yield subject
        except CannotProbe as error:  # the student is shown their own error, at its line
            raise error.__cause__ or Unreadable(str(error)) from None


def switch(subject: Subject, mode: Mode) -> None:
    subject.start_from_here()
    subject.enter(mode)


def run(subject: Subject, x: Tensor, seed: int = 0) -> Tensor:
    with keep_random_state():  # or every `edited` would draw the same numbers
        return subject.call(subject.model, x, Conditions(seed))


def differ(a: Tensor, b: Tensor) -> bool:
    return bool(gaps(a, b, floor=VISIBLE * float(a.nan_to_num(0, 0, 0).abs().max())).any())


def edited(x: Tensor, place: Any) -> Tensor:
    x = x.clone()
    x[place] = torch.randn_like(x[place]) if x.is_floating_point() else x[place] ^ 1
    return x


def place_of(subject: Subject, module: nn.Module | None) -> str:
    name = subject.names.get(module) if module is not None else None
    return f"`{name or type(subject.model).__name__ + '.forward'}`"


def cells(x: Tensor, rows: slice = slice(None), times: slice = slice(None)) -> Tensor:
    """(batch, seq_len), true at [rows, positions]."""
    chosen = torch.zeros(x.shape[:2], dtype=torch.bool)
    chosen[rows, times] = True
    return chosen


def require_finite(subject: Subject, x: Tensor, output: Tensor) -> None:
    if not output.isfinite().all():
        module = first_not_finite(trace(Judge(subject), Call(subject.model, x)))
        raise Fault(faults.NOT_FINITE, place=place_of(subject, module))


def runs_at_any_length(subject: Subject, x: Tensor, n_outputs: int) -> None:
    """x is as long as the model allows."""
    for given in (x, x[:, :-2], x[:1, :-2], x[:, :1]):
        try:
            output = run(subject, given)
        except (RuntimeError, IndexError, AssertionError) as error:
            if given.shape[:2] != (len(x), x.shape[1] - 2):
                raise
            raise Fault(faults.FIXED_LENGTH, *describe_error(error)) from None
        require_one_output(output)
        wanted = (*given.shape[:2], n_outputs)
        got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        if got != wanted:
            raise Fault(faults.SHAPE, given=tuple(given.shape), wanted=wanted, got=got)
        require_finite(subject, given, output)


def weights_behind(output: Tensor) -> set[Tensor]:
    found, seen, waiting = set(), set(), [output.grad_fn]
    while waiting:
        if (step := waiting.pop()) is not None and step not in seen:
            seen.add(step)
            found |= {step.variable} if hasattr(step, "variable") else set()
            waiting += [earlier for earlier, _ in step.next_functions]
    return found


def can_be_trained(subject: Subject, x: Tensor) -> list[Text]:
    """A spare layer costs a warning; a fifth of the model with no gradient is a fault."""
    switch(subject, EVAL_WITH_GRADIENTS)
    output = run(subject, x)
    used, own = weights_behind(output), weights_of(subject)
    if strays := used - set(own.values()):
        if strays - weights_behind(run(subject, x)):
            raise Fault(faults.MADE_IN_FORWARD)
        raise Fault(faults.NOT_REGISTERED, count=f"{sum(w.numel() for w in strays):,}")
    idle = {name: w.numel() for name, w in own.items() if w.requires_grad and w not in used}
    name = re.sub(r"\.(weight|bias)$", "", next(iter(idle), "the output"))
    if not used or sum(idle.values()) > count_weights(subject) / 5:
        raise Fault(faults.NO_GRADIENT, name=name)
    with torch.enable_grad():  # this raises if something that the gradients need was overwritten
        torch.autograd.grad(output.sum(), list(used), allow_unused=True)
    subject.enter(EVAL)
    warning = (
        f"`{name}` gets no gradient, so it never learns.",
        f"`{name}` 得不到梯度，永远学不到东西。",
    )
    return [warning] if idle else []


def weights_of(subject: Subject) -> dict[str, nn.Parameter]:
    return dict(subject.roots[0].named_parameters())


def count_weights(subject: Subject) -> int:
    return sum(weight.numel() for weight in weights_of(subject).values())


def repeats_itself(subject: Subject, x: Tensor) -> None:
    if differ(run(subject, x, seed=0), run(subject, x, seed=1)):
        raise Fault(faults.RANDOM_IN_EVAL)


def keeps_rows_apart(subject: Subject, x: Tensor) -> None:
    """A row's output is the same in another place of the batch, and beside other rows."""
    output, judge, others = run(subject, x), Judge(subject), slice(1, None)
    for other, rows, new_rows in [
        (x.flip(0), slice(1), slice(-1, None)),
        (edited(x, 0), others, others),
    ]:
        new_output = run(subject, other)
        require_finite(subject, other, new_output)
        if differ(output[rows], new_output[new_rows]):
            before, after = (trace(judge, Call(subject.model, given)) for given in (x, other))
            moved = differ_at(cells(x, rows), cells(x, new_rows), VISIBLE)
            module = first_parting(before, after, moved)
            raise Fault(faults.BATCH_LEAK, place=place_of(subject, module))


def reads_all_of_the_past(subject: Subject, x: Tensor) -> bool:
    last = run(subject, x)[:, -1]
    others = (run(subject, edited(x, (slice(None), t)))[:, -1] for t in range(x.shape[1]))
    return all(gaps(last, other, floor=1e-6 * float(last.abs().max())).any() for other in others)


def cut_trials(subject: Subject, x: Tensor) -> list[Trial]:
    """Change the input from each cut onwards, and watch the outputs before the cut."""
    base, trials = Call(subject.model, x), []
    for cut in range(1, x.shape[1]):
        other = Call(subject.model, edited(x, (slice(None), slice(cut, None))))
        trials.append(Trial(base, other, watched=cells(x, times=slice(cut))))
    return trials


def is_causal(subject: Subject, x: Tensor) -> list[Text]:
    """In train mode too, where BatchNorm mixes the positions. Returns the warnings."""
    trials = cut_trials(subject, x)
    for mode in (EVAL, TRAIN):
        subject.enter(mode)
        judge = Judge(subject)
        for trial in filter(judge.convicts, trials):
            require_finite(subject, x, judge.before)
            require_finite(subject, trial.after.x, judge.after)
            if differ(judge.before[trial.watched], judge.after[trial.watched]):
                raise leak_fault(subject, judge, trial)
    subject.enter(EVAL)
    if not reads_all_of_the_past(subject, x):
        raise Fault(faults.NO_CONTEXT)
    return faint_leak(subject, trials[len(trials) // 2])


def leak_fault(subject: Subject, judge: Judge, trial: Trial) -> Fault:
    x = trial.before.x
    last = run(subject, edited(x, (slice(None), slice(0, -1))))[:, -1]
    if not differ(run(subject, x)[:, -1], last):
        return Fault(MASK_FLIPPED)
    has_batch_norm = any(isinstance(module, nn.BatchNorm1d) for module in subject.names)
    mistake = faults.BATCH_LEAK if subject.mode.training and has_batch_norm else faults.FUTURE_LEAK
    return Fault(mistake, place=place_of(subject, locate(judge, trial, trial.watched)))


def faint_leak(subject: Subject, trial: Trial) -> list[Text]:
    """Float32 rounds a faint leak away. Like `audit`, look for one in float64."""
    judge = Judge(subject)
    judge.use_float64(trial)
    leaks = judge.convicts(trial)
    place = place_of(subject, locate(judge, trial, trial.watched)) if leaks else ""
    subject.enter(EVAL)
    warning = (
        f"the future leaks very faintly, first in {place}, and `audit` would report it. Does the "
        "mask use a finite number, such as −20? Then a hidden position can still get some "
        "weight. Use −∞.",
        f"未来的信息有极微弱的泄漏，最早出现在 {place}，`audit` 会把它报告出来。"
        "掩码用的是不是 −20 这样的有限值？那样的话，被挡住的位置仍可能得到权重。请改用 −∞。",
    )
    return [warning] if leaks else []


def behaves(subject: Subject, x: Tensor, n_outputs: int) -> list[Text]:
    """What every stage must do. Returns the warnings."""
    runs_at_any_length(subject, x, n_outputs)
    warnings = can_be_trained(subject, x)
    repeats_itself(subject, x)
    keeps_rows_apart(subject, x)
    return warnings


def graph(subject: Subject, x: Tensor) -> list[Node]:
    """Empty if this release of PyTorch cannot record one."""
    return list(record(subject, x).values()) if can_record() else []


def fewest_products(nodes: list[Node]) -> int:
    """On any path from the input to the output. A residual connection goes round them."""
    fewest: dict[Node, int] = {}
    for node in nodes:
        fewest[node] = node.is_product + min((fewest[p] for p in node.parents), default=0)
    return fewest[nodes[-1]] if nodes else 0


def has_activations(nodes: list[Node], width: int) -> None:
    for node in nodes:
        if node.is_product and node.value.shape[-1] == width and len(node.parents) == 1:
            (wide,) = node.parents
            is_linear = wide.is_product and len(wide.parents) == len(wide.children) == 1
            if is_linear and wide.value.shape[-1] > width and wide.place != node.place:
                raise Fault(faults.NO_ACTIVATION, name=node.place or "forward")
