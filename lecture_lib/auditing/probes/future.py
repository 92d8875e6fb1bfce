"""future_leak: change the input from a cut onwards, and watch the outputs before the cut."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import torch
from torch import nn

from lecture_lib.auditing.findings import Finding, Influence
from lecture_lib.auditing.probes.fill import fill_cause
from lecture_lib.auditing.probes.shared import (
    Bench,
    Witness,
    batch_norm,
    class_name,
    is_leaf,
    mix,
    narrow,
    peak,
    shows_in_opposite_mode,
)
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.subject import MODES
from lecture_lib.probing.tracing import locate

MAP_SIZE, SHORT_MAP_SIZE = 32, 6
TORCH_ATTENTION = (
    nn.MultiheadAttention,
    nn.TransformerEncoderLayer,
    nn.TransformerEncoder,
    nn.TransformerDecoderLayer,
    nn.TransformerDecoder,
)


def cut_trials(bench: Bench, cuts: list[int], turn: int) -> Iterator[Trial]:
    base = Call(bench.forward, bench.inputs.base(turn, bench.x))
    for cut in cuts:
        past = bench.cells(times=slice(cut))
        # Now and then the token at the cut changes alone, so that nothing later can drown it.
        yield bench.trial(base, bench.cells(times=cut) if turn % 3 == 2 else ~past, past, turn)


def row_by_row(bench: Bench, cuts: list[int]) -> Iterator[Trial]:
    """For a costly model: each row of a call has a cut of its own."""
    batch, seq_len = bench.x.shape[:2]
    base = Call(bench.forward, bench.x)
    for first in range(0, len(cuts), batch):
        chosen = torch.tensor([cuts[(first + row) % len(cuts)] for row in range(batch)])
        past = torch.arange(seq_len) < chosen[:, None]  # (batch, seq_len)
        yield bench.trial(base, ~past, past)


def search(bench: Bench, judge: Judge, trials: Iterable[Trial]) -> Witness | None:
    """All rows change at once, for speed. What travels between rows is not this probe's."""
    for trial in trials:
        if judge.convicts(trial):
            worst = peak(judge.measure(trial))[0]
            same_cut = bool((trial.watched == trial.watched[0]).all())
            for row in map(bench.cells, [worst] if same_cut else range(len(bench.x))):
                alone = replace(trial, after=mix(trial, row), watched=trial.watched & row)
                if judge.convicts(alone):
                    return narrow(judge, alone)
    return None


def probe_future(bench: Bench, judge: Judge, cuts: list[int]) -> Finding | None:
    mode = bench.subject.mode
    # The cheapest mode gets the most rounds, to find leaks that only some tokens trigger.
    n_calls = bench.affordable(0.15, 0, 200) if mode == MODES[0] else bench.affordable(0.04, 0, 64)
    n_rounds = max(1, min(24, n_calls // (len(cuts) + 1)))
    for turn in range(n_rounds):
        trials = row_by_row(bench, cuts) if bench.costly else cut_trials(bench, cuts, turn)
        if witness := search(bench, judge, trials):
            return describe(bench, judge, witness)
        if judge.sampling:  # each of its trials takes many calls
            return None
    # Beside a large activation, a faint leak is rounded away. In float64 it is not.
    if mode.training == mode.gradients and bench.affordable(0.04, 0, 200) >= len(cuts):
        again = list(cut_trials(bench, cuts, 1))
        if not judge.rounding_settled and judge.use_float64(again[0]):
            witness = search(bench, judge, again)
    return describe(bench, judge, witness) if witness else None


def influence_map(bench: Bench, judge: Judge, witness: Witness | None = None) -> Influence:
    """Change one position at a time, in one row. A long input shows a window of its positions."""
    seq_len = bench.x.shape[1]
    base, row, seed = Call(bench.forward, bench.x), 0, 0
    places = list(range(min(seq_len, MAP_SIZE)))
    if witness is None and bench.costly:  # the map of a sound model is only there to be looked at
        places = places[:SHORT_MAP_SIZE]
    if witness is not None:
        base, row, seed = witness.trial.before, witness.source[0], witness.trial.seed
        ends = (witness.target[1], witness.source[1])
        nearest = sorted(range(seq_len), key=lambda t: min(abs(t - end) for end in ends))
        places = sorted(nearest[:MAP_SIZE])
    columns = []
    for place in places:
        trial = bench.trial(base, bench.cells(row, place), bench.cells(row))
        if witness is not None and place == witness.source[1]:
            trial = replace(trial, after=witness.trial.after)
        columns.append(judge.measure(replace(trial, seed=seed))[row, places])
    return Influence(torch.stack(columns, dim=1), places, str(bench.subject.mode))


def describe(bench: Bench, judge: Judge, witness: Witness, cause: str = "") -> Finding:
    (row, source), target, size = witness.source, witness.target[1], witness.size
    module = locate(judge, witness.trial, bench.cells(row, slice(source)))
    influence = influence_map(bench, judge, witness)
    return bench.finding(
        "future_leak",
        module,
        source=witness.source,
        target=witness.target,
        size=size,
        what=tr(
            f"Changing position {source} changed the output at position {target} by {size:.2g} "
            f"(row {row}).",
            f"改动位置 {source}，位置 {target} 的输出变了 {size:.2g}（第 {row} 行）。",
        ),
        cause=fill_cause(judge, witness.trial) or cause or likely_cause(module, influence),
        influence=influence,
        in_opposite_mode=shows_in_opposite_mode(bench.subject, witness),
    )


def likely_cause(module: nn.Module | None, influence: Influence) -> str:
    name, seen = class_name(module), influence.moved > 0
    ahead = [influence.places[j] - influence.places[i] for i, j in seen.triu(1).nonzero().tolist()]
    n_pairs = len(seen) * (len(seen) - 1) // 2
    if "BatchNorm" in name:
        return batch_norm()
    if "Norm" in name and is_leaf(module):
        return tr(
            "This norm takes its statistics over the sequence axis. Normalise each token's "
            "features alone.",
            "这个归一化层沿序列维求统计量。应当只在每个 token 自己的特征上做归一化。",
        )
    if isinstance(module, nn.Conv1d | nn.Conv2d) or "Pool" in name:
        return tr(
            "The window of this layer includes later positions. Pad by kernel_size - 1 on the "
            "left only.",
            "这一层的窗口伸到了后面的位置。应当只在左侧填充 kernel_size - 1 个位置。",
        )
    if isinstance(module, nn.RNNBase) and module.bidirectional:
        return tr("This recurrent layer is bidirectional.", "这个循环层是双向的。")
    if n_pairs > 2 and len(ahead) > n_pairs / 2 and not seen.tril(-1).any():
        return tr(
            "Positions see the future and not the past, so the mask is flipped. Check whether "
            "True means visible or hidden in the function that receives it.",
            "各位置看得见未来，却看不见过去：掩码弄反了。请查清在接收掩码的函数里，"
            "True 表示“可以看”还是“挡住”。",
        )
    # From here on no experiment has shown why, so the text only says what to check.
    if n_pairs > 2 and len(ahead) == 1:
        return tr(
            "Only one pair of positions leaks. Check for a wrong entry in a mask, a wrong index, "
            "or code that only some tokens trigger.",
            "只有一对位置泄漏。请检查掩码里是否错了一格、下标是否写错，"
            "以及有没有只有某些 token 才会触发的代码。",
        )
    if len(ahead) > 1 and max(ahead) < len(seen) / 2:
        return tr(
            f"Positions see up to {max(ahead)} ahead. Check for a mask that is off by one, a "
            "centred window, a shift the wrong way, or heads split without a transpose.",
            f"各位置最多能看到后面 {max(ahead)} 个位置。请检查是否有掩码偏了一位、窗口居中、"
            "移位方向相反，或拆分多头时没有转置的情况。",
        )
    if isinstance(module, TORCH_ATTENTION):
        return tr(
            "This layer reads later positions. Check its mask: in torch's layers is_causal=True "
            "is only a hint, True means hidden, and a float mask is added to the scores.",
            "这一层读到了后面的位置。请检查它的掩码：在 torch 自带的层里，is_causal=True 只是一个"
            "提示，True 表示“挡住”，浮点掩码则会直接加到分数上。",
        )
    if any(word in name.lower() for word in ("attention", "attn")):
        return tr(
            "This layer reads later positions. Check that it has a causal mask, that the mask is "
            "not 0/1 floats and comes before the softmax, that the softmax runs over keys, and "
            "that heads are split with a transpose.",
            "这一层读到了后面的位置。请检查：有没有因果掩码，掩码是否误写成了 0/1 浮点数，"
            "是否加在 softmax 之前，softmax 是否沿键的维度做，拆分多头时有没有转置。",
        )
    return tr(
        "Something here mixes positions. Check for attention without a working causal mask, a "
        "mean, max or norm over the sequence, or a reshape that cuts across positions.",
        "这里有运算混合了不同位置。请检查有没有因果掩码未生效的注意力，"
        "沿序列求的均值、最大值或归一化，或者跨越了位置的变形。",
    )
