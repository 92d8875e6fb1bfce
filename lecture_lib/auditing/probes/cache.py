"""cache_mismatch: feeding the input piece by piece must give the outputs of one whole pass."""

import traceback
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from lecture_lib.auditing.calling.signatures import Step
from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes.cache_causes import likely_cause
from lecture_lib.auditing.probes.rotary import rotary_cause
from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe, per_position
from lecture_lib.probing.subject import describe
from lecture_lib.probing.tracing import Event, differ_at, first_parting, trace

MOST_SINGLE_STEPS = 16


class StepRaised(CannotProbe):
    def __init__(self, error: Exception, start: int, end: int) -> None:
        super().__init__(describe(error))
        self.start, self.end = start, end


def plans(bench: Bench) -> list[list[int]]:
    """The edges of the pieces: single tokens, a prompt and then single tokens, and chunks."""
    seq_len = bench.x.shape[1]
    singles = [*range(min(seq_len, 4 if bench.costly else MOST_SINGLE_STEPS)), seq_len]
    prompt = [0, *range(max(1, seq_len - 3), seq_len + 1)]
    chunks = sorted(
        {0, seq_len // 4, seq_len // 4 + 2, 2 * seq_len // 3, seq_len} & set(range(seq_len + 1))
    )
    if bench.brief:
        return [short_plan(seq_len)]
    # Token by token is the most expensive plan, and nobody decodes that way with gradients.
    return [singles, prompt, chunks][int(bench.subject.mode.gradients) :]


def short_plan(seq_len: int) -> list[int]:
    """A prompt, a chunk and a single token."""
    return sorted({0, seq_len // 2, seq_len - 1, seq_len})


def in_pieces(step: Step, edges: list[int], x: Tensor) -> Tensor:
    cache, outputs = None, []
    for start, end in pairwise(edges):
        if start > 0 and cache is None:
            raise CannotProbe(tr("the model returned no cache", "模型没有返回缓存"))
        piece = x[:, start:end].clone()
        try:
            output, cache = step(piece, cache)
        except Exception as error:
            raise StepRaised(error, start, end) from error
        outputs.append(per_position(output, piece).detach().clone())
    return torch.cat(outputs, dim=1)


def probe_cache(bench: Bench, step: Step) -> Finding | None:
    judge, whole = Judge(bench.subject, exact=False), Call(bench.forward, bench.x)
    errors, tried = [], plans(bench)
    for edges in tried:
        try:
            if finding := compare(bench, judge, whole, step, edges):
                return finding
        except StepRaised as error:
            errors.append(error)
    if not errors:
        return None
    # A step that never works may be wrongly described. One that works on single tokens is not.
    bench.subject.enter(bench.subject.mode)
    if len(errors) == len(tried):
        bench.subject.run(partial(in_pieces, step, [0, 1, 2]), bench.x[:, :2])
    return describe_error(bench, step, errors[0])


def compare(
    bench: Bench, judge: Judge, whole: Call, step: Step, edges: list[int]
) -> Finding | None:
    watched = bench.cells()
    if bench.inner is not None:  # only the last position of each piece is returned
        watched &= torch.isin(torch.arange(edges[-1]) + 1, torch.tensor(edges))
    trial = Trial(whole, Call(partial(in_pieces, step, edges), bench.x), watched)
    if judge.convicts(trial):
        moved = judge.measure(trial)
    else:  # a Judge leaves out what is not finite
        lost = (judge.before.isfinite() & ~judge.after.isfinite()).any(dim=-1)
        moved = torch.where(lost & watched, torch.inf, 0.0)
    if not moved.any():
        return None
    # The first position that is clearly wrong says more than the one that is most wrong.
    position = int((moved.amax(dim=0) >= 1e-2 * moved.max()).nonzero()[0])
    row = int(moved[:, position].argmax())
    size = float(moved[row, position])
    start, end = next(piece for piece in pairwise(edges) if position < piece[1])
    so_far = [edge for edge in edges if edge <= end]
    module = locate_step(bench, judge, step, so_far)
    pieces = Call(partial(in_pieces, step, so_far), bench.x[:, :end])
    cause = rotary_cause(bench.subject, Call(bench.in_time.forward, bench.in_time.x), pieces, start)
    return bench.finding(
        "cache_mismatch",
        bench.subject.blame(module),
        target=(row, position),
        size=size,
        what=tr(
            f"With {start} cached and {end - start} new, the output at position {position} "
            f"(row {row}) differs by {size:.2g} from that of one whole pass.",
            f"已缓存 {start} 个 token、新输入 {end - start} 个时，位置 {position} 的输出"
            f"（第 {row} 行）与一次算完整条序列的结果相差 {size:.2g}。",
        ),
        cause=cause or likely_cause(bench, partial(in_pieces, step), module, start, end),
    )


def works_token_by_token(bench: Bench, step: Step, end: int) -> bool:
    """If not, it may be the length that the cache cannot take, and not the size of the piece."""
    try:
        bench.subject.enter(bench.subject.mode)
        bench.subject.run(partial(in_pieces, step, list(range(end + 1))), bench.x[:, :end])
    except CannotProbe:
        return False
    return True


def describe_error(bench: Bench, step: Step, error: StepRaised) -> Finding:
    start, n_new = error.start, error.end - error.start
    assert error.__cause__ is not None
    frames = traceback.walk_tb(error.__cause__.__traceback__)
    owners = [frame.f_locals.get("self") for frame, _ in frames]
    own = [m for m in owners if isinstance(m, nn.Module) and bench.subject.owns(m)]
    return bench.finding(
        "cache_mismatch",
        own[-1] if own else None,
        target=(0, start),
        size=float("inf"),
        what=tr(
            f"With {start} cached and {n_new} new, {error}. One whole pass works, and so do "
            "pieces of other sizes.",
            f"已缓存 {start} 个 token、新输入 {n_new} 个时，{error}。"
            "一次算完整条序列没有问题，按别的长度分段也可以。",
        ),
        cause=tr(
            "A cached step expects one new token at a time. But a long prompt, or the next "
            "message of a chat, adds several tokens at once.",
            "带缓存的一步只考虑了每次一个新 token。可是很长的提示词、对话的下一轮，"
            "都会一次带来好几个。",
        )
        if n_new > 1 and start > 0 and works_token_by_token(bench, step, error.end)
        else "",
    )


def locate_step(bench: Bench, judge: Judge, step: Step, edges: list[int]) -> nn.Module | None:
    """Compare the last piece's way through the model with that of the whole pass."""

    def events(edges: list[int]) -> list[Event]:
        return trace(judge, Call(partial(in_pieces, step, edges), bench.x[:, : edges[-1]]))

    earlier = len(events(edges[:-1])) if len(edges) > 2 else 0
    cells = bench.cells(times=slice(*edges[-2:]))
    differ = differ_at(cells, cells[:, edges[-2] : edges[-1]], judge.rounding)
    whole = trace(judge, Call(bench.forward, bench.x))
    return first_parting(whole, events(edges)[earlier:], differ)
