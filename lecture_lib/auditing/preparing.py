"""First contact with a model: which modes it runs in, and on how large an input."""

from contextlib import suppress
from dataclasses import replace

from torch import Tensor

from lecture_lib.auditing.calling.inputs import Inputs
from lecture_lib.auditing.calling.prefixes import before_the_cut, by_prefix, returns_last_only
from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.auditing.report import Report
from lecture_lib.language import tr
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import MODES, Forward, Mode, Subject

SHORTEST, GROWN_LENGTH = 4, 8
FEWEST_PREFIXES, MOST_PREFIXES = 6, 16


def prepare(
    subject: Subject, forward: Forward, example: Tensor, causal: bool, report: Report
) -> tuple[Bench, list[Mode]]:
    """The bench, and the modes in which the model runs on it. The report says why others don't."""
    bench, modes = set_up(subject, forward, example, causal, report)
    failed = [mode for mode in MODES if str(mode) in report.skipped or bench.x.shape[1] == 1]
    x = example if example.shape[1] > 1 else bench.inputs.grown(len(example), SHORTEST)
    if not any(returns_last_only(subject, mode, forward, x) for mode in failed):
        return bench, modes
    report.skipped.clear()
    report.notes.clear()
    inner, modes = set_up(subject, before_the_cut(forward), example, causal, report)
    if modes and not takes_prefixes(inner, forward, modes[0]):
        report.notes.append(
            tr(
                "The model returns only the last position, and takes no shorter input. The probes "
                "ran on the tensor that this position is cut out of.",
                "模型只返回最后一个位置，而且不接受更短的输入，"
                "因此各项探测都在取出这个位置之前的那个张量上进行。",
            )
        )
        return inner, modes
    n = min(inner.x.shape[1], inner.affordable(0.1, FEWEST_PREFIXES, MOST_PREFIXES))
    report.notes.append(
        tr(
            f"The model returns only the last position, so it was probed prefix by prefix, up to "
            f"{n} tokens. The future was probed on the tensor that this position is cut out of.",
            f"模型只返回最后一个位置，因此是逐个前缀探测的，最长 {n} 个 token。"
            "是否泄漏未来的信息，则在取出这个位置之前的那个张量上探测。",
        )
    )
    return replace(inner, forward=by_prefix(forward), x=inner.x[:, :n], inner=inner), modes


def takes_prefixes(bench: Bench, forward: Forward, mode: Mode) -> bool:
    try:
        bench.subject.enter(mode)
        bench.subject.run(by_prefix(forward), bench.x[:, :2])
    except CannotProbe:
        return False
    return True


def set_up(
    subject: Subject, forward: Forward, example: Tensor, causal: bool, report: Report
) -> tuple[Bench, list[Mode]]:
    inputs = Inputs(example)
    x = example
    if working := working_modes(subject, forward, example, report, first_only=True):
        subject.enter(working[0])
        inputs.learn_vocabulary(subject, forward)
        x = enlarged(subject, forward, inputs)
    if x is not example:
        shape = tuple(x.shape[:2])
        report.notes.append(
            tr(
                f"The example was too small to show every leak, and was extended to {shape}.",
                f"示例太小，有些泄漏无法显现，因此已扩充为 {shape}。",
            )
        )
    modes = working_modes(subject, forward, x, report) if working else []
    return Bench(subject, forward, inputs, x, causal), modes


def working_modes(
    subject: Subject, forward: Forward, x: Tensor, report: Report, first_only: bool = False
) -> list[Mode]:
    working = []
    for mode in MODES:
        if mode.training and not subject.roots:
            report.skipped["train"] = tr(
                "the callable uses no module, so it has no train mode",
                "这个函数没有用到任何模块，因此没有 train 模式",
            )
            break
        try:
            subject.enter(mode)
            output = subject.meet(forward, x)
            require_per_position(subject, forward, x, output)
        except CannotProbe as error:
            report.skipped[str(mode)] = str(error)
        else:
            report.skipped.pop(str(mode), None)
            working.append(mode)
            if first_only:
                break
    return working


def require_per_position(subject: Subject, forward: Forward, x: Tensor, output: Tensor) -> None:
    """A pooled or transposed output can have the right shape by chance, but not at two lengths."""
    batch, seq_len = x.shape[:2]
    if seq_len > 1 and (seq_len in (batch, output.shape[2]) or output.shape[2] == 1):
        try:
            subject.run(forward, x[:, :-1])
        except CannotProbe as error:
            if error.__cause__ is None:  # if the model itself raised, its length is just fixed
                raise


def enlarged(subject: Subject, forward: Forward, inputs: Inputs) -> Tensor:
    """At least two rows and four positions, as far as the model takes them."""
    batch, seq_len = inputs.example.shape[:2]
    lengths = (
        [seq_len] if seq_len >= SHORTEST else [GROWN_LENGTH, *range(SHORTEST, seq_len - 1, -1)]
    )
    for length in lengths:
        for rows in dict.fromkeys([max(batch, 2), batch]):
            if (rows, length) == (batch, seq_len):
                return inputs.example
            with suppress(CannotProbe):
                x = inputs.grown(rows, length)
                subject.run(forward, x)
                return x
    return inputs.example
