"""A sequence-first model treats the rows as positions, which looks just like a batch_leak."""

from collections.abc import Iterable
from dataclasses import replace

from torch import Tensor

from lecture_lib.auditing.calling.inputs import choose_cuts
from lecture_lib.auditing.probes.batch import row_trials
from lecture_lib.auditing.probes.future import cut_trials, influence_map
from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Judge, Trial
from lecture_lib.probing.outputs import CannotProbe, per_position


def is_time_first(bench: Bench) -> bool:
    """Read as (seq_len, batch), its rows stay apart, and it sees the past but not the future."""

    def transposed(x: Tensor) -> Tensor:
        given = x.transpose(0, 1).contiguous()
        return per_position(bench.forward(given), given).transpose(0, 1)

    def any_leak(trials: Iterable[Trial]) -> bool:
        return any(map(judge.convicts, trials))

    batch, seq_len = bench.x.shape[:2]
    judge, x = Judge(bench.subject), bench.x if seq_len > batch else bench.x.transpose(0, 1)
    turned = replace(bench, forward=transposed, x=x.contiguous())
    try:
        if any_leak(row_trials(turned, judge)):
            return False
        if bench.causal and any_leak(cut_trials(turned, choose_cuts(x.shape[1], 32), 0)):
            return False
        looks_back = (influence_map(turned, judge).moved > 0).tril(-1).any(dim=1)[1:]
    except CannotProbe:
        return False
    return 2 * int(looks_back.sum()) > max(len(looks_back), 2)


def time_first_advice() -> str:
    return tr(
        "the model takes (seq_len, batch), and the audit gives (batch, seq_len). Transpose the "
        "example to batch first, and audit lambda x: model(x.transpose(0, 1)).transpose(0, 1). If "
        "the model was meant to be batch first, this is a bug: build torch's layers with "
        "batch_first=True",
        "模型接收的是 (seq_len, batch)，审计给的却是 (batch, seq_len)。请把示例转置成批次维在前，"
        "再审计 lambda x: model(x.transpose(0, 1)).transpose(0, 1)。如果模型本该是批次维在前，"
        "这就是一处错误：构造 torch 自带的层时请传入 batch_first=True",
    )
