"""Why a cached step went wrong, judged by which tokens it reads."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from lecture_lib.auditing.probes.rotary import attention_layers, is_close
from lecture_lib.auditing.probes.shared import Bench, class_name, is_leaf
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Forward

LONGEST = 12


def tokens_read(bench: Bench, forward: Forward, x: Tensor, position: int) -> set[int]:
    """The positions whose token moves the output at `position`."""
    judge, base = Judge(bench.subject), Call(forward, x)
    places = torch.arange(x.shape[1]).expand(x.shape[:2])

    def moves(place: int) -> bool:
        changed = Call(forward, bench.inputs.change(x, places == place))
        return judge.convicts(Trial(base, changed, places == position))

    return set(filter(moves, range(x.shape[1])))


def likely_cause(
    bench: Bench,
    in_pieces: Callable[[list[int], Tensor], Tensor],
    module: nn.Module | None,
    start: int,
    end: int,
) -> str:
    """For the piece from `start` to `end`. Empty where the evidence points nowhere."""
    if start == 0:
        return ""
    x = bench.x[:, :LONGEST]
    seq_len = x.shape[1]
    n_old = seq_len - min(end - start, 2)
    position = n_old if bench.inner is None else seq_len - 1
    try:
        should = tokens_read(bench, bench.forward, x, position)
        does = tokens_read(bench, partial(in_pieces, [0, n_old, seq_len]), x, position)
    except CannotProbe:
        return ""
    cached = {place for place in does if place < n_old}
    if any(place > position for place in does - should):
        return tr(
            "In a chunk, a new token sees the new tokens after it. The queries are the last "
            "positions of the keys: use causal_mask(n_new, n_keys).",
            "一次输入多个新 token 时，靠前的新 token 能看到靠后的。查询对应的是键的最后几个位置："
            "请使用 causal_mask(n_new, n_keys)。",
        )
    if should - does and cached == set(range(position - n_old + 1)):
        return tr(
            "The new token reads only the first cached token, as under a mask that is aligned "
            "top left. is_causal=True does that: use causal_mask(n_new, n_keys).",
            "新 token 只读到了缓存里最前面的 token，掩码对齐左上角时就是这样。"
            "is_causal=True 正是这么对齐的：请使用 causal_mask(n_new, n_keys)。",
        )
    if should - does:
        return tr(
            "The new tokens do not depend on earlier ones that a whole pass reads. Part of the "
            "cache, or of a recurrent state, is dropped or never read.",
            "一次算完整条序列时会读到的某些靠前的 token，现在对新 token 毫无影响。"
            "缓存或循环状态有一部分被丢掉了，或者根本没有被读取。",
        )
    if isinstance(module, nn.RNNBase | nn.RNNCellBase):
        return tr(
            "This recurrent layer gets the same inputs as in a whole pass, but gives other "
            "outputs. Its state must continue from the previous step.",
            "这个循环层的输入与一次算完整条序列时相同，输出却不同。它的状态应当从上一步延续下来。",
        )
    if is_positional(module):
        return tr(
            "The new tokens get the wrong position ids. These must continue from the cache's "
            "length.",
            "新 token 的位置索引不对，应当从缓存的长度接着往下数。",
        )
    if starts_again(bench, in_pieces, n_old):
        return tr(
            "The new tokens reach the first attention layer as if they began the sequence. Their "
            "position ids must continue from the cache's length.",
            "新 token 到达第一个注意力层时，就像位于序列的开头一样。"
            "它们的位置索引应当从缓存的长度接着往下数。",
        )
    return ""


def starts_again(
    bench: Bench, in_pieces: Callable[[list[int], Tensor], Tensor], n_old: int
) -> bool:
    """Whether a token has the query that it has at the start of a sequence, and not its own."""
    x = bench.x[:, : n_old + 1]
    calls = [
        Call(partial(in_pieces, [0, 1]), x[:, -1:]),
        Call(partial(in_pieces, [0, n_old + 1]), x),
        Call(partial(in_pieces, [0, n_old, n_old + 1]), x),
    ]
    try:
        alone, whole, cached = (attention_layers(bench.subject, call) for call in calls)
    except CannotProbe:
        return False
    if not alone or not len(alone) == len(whole) == len(cached) // 2:
        return False
    first, own, got = (layer.queries[:, -1] for layer in (alone[0], whole[0], cached[len(alone)]))
    tolerance = max(1e-4, 4 * bench.subject.eps)
    fits = first.shape == own.shape == got.shape
    return fits and is_close(first, got, tolerance) and not is_close(own, got, tolerance)


def is_positional(module: nn.Module | None) -> bool:
    """A table that gives other rows was given other ids, and the token ids are the same."""
    named = any(word in class_name(module).lower() for word in ("position", "rotary"))
    return isinstance(module, nn.Embedding) or (named and is_leaf(module))
