"""Why a student's module leaks or gives NaN. A cause is named only if it was seen in the call."""

from contextlib import suppress

import torch
from torch import Tensor, nn

from lecture_lib.grading import mask_mistakes
from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import edited, place_of
from lecture_lib.grading.mistakes.common import RESHAPE_WITHOUT_TRANSPOSE
from lecture_lib.grading.open_ended import Fault
from lecture_lib.grading.result import Exhibit
from lecture_lib.grading.running import describe_error
from lecture_lib.language import tr
from lecture_lib.probing.attention_maps import AttentionMap, read_attention
from lecture_lib.probing.comparing import Call, Judge
from lecture_lib.probing.nan_origin import Origin, nan_origin
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Subject
from lecture_lib.probing.tracing import first_not_finite, trace

HIDDEN = -12.0  # a score this low is taken for a mask's, and a higher one for a position bias
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)

# fmt: off
NO_CAUSE = ("The check did not find the cause.", "检查没有找到具体的原因。")
BATCH_FIRST = (
    "This layer takes axis 0 for the sequence, unless it is built with `batch_first=True`.",
    "除非构造时指定 `batch_first=True`，这个层会把第 0 维当作序列维。",
)
BY_PLACE = (
    "The other texts do not matter, but its place in the batch does. So something is numbered "
    "along axis 0. Positions count along axis 1.",
    "其他文本的内容没有影响，有影响的是它在批次里排第几。这说明有东西是沿第 0 维编号的，"
    "而位置应当沿第 1 维编号。",
)
NORM_ACROSS = (
    "This norm takes its statistics over several tokens. A decoder's norm must use only the "
    "features of one token, which lie along the last axis.",
    "这个归一化层的统计量取自多个 token。"
    "解码器的归一化只能使用单个 token 自己的特征，也就是最后一维。",
)
CONVOLUTION = (
    "This convolution also reads later positions. Pad it on the left only.",
    "这个卷积也读取了后面的位置。请只在左侧填充。",
)
IN_TRAINING = ("It happens only in train mode.", "这只发生在 train 模式下。")
AT_SPLIT = ("It happens where q, k and v are split into heads.", "问题出在拆分 q、k、v 的多头时。")
AT_MERGE = ("It happens where the heads are merged.", "问题出在合并多头时。")
AT_LINE = ("It first appears in this line:", "它最早出现在这一行：")
NAN_CAUSES = {
    "all hidden": ("A softmax gets a row that is all −∞.", "softmax 得到了一整行 −∞。"),
    "infinity less infinity": ("It comes from ∞ − ∞.", "它来自 ∞ − ∞。"),
    "division by zero": ("It comes from a division by 0.", "它来自除以 0。"),
    "negative input": (
        "It comes from the root or the logarithm of a negative number.",
        "它来自对负数开方或取对数。",
    ),
    "overflow": ("A number grows too large for float32.", "有个数超出了 float32 的范围。"),
}
# fmt: on


def attention_fault(subject: Subject, x: Tensor) -> Fault | None:
    """The first thing that is wrong with a mask or a softmax."""
    with suppress(CannotProbe):
        maps, masks = (read_attention(subject, x, zero_scores) for zero_scores in (False, True))
        for found, mask in zip(maps, masks, strict=False):
            if fault := softmax_fault(found) or mask_fault(found, mask.scores) or use_fault(found):
                return fault
            if found.applied is not None and not found.applied.isfinite().all():
                break  # later layers get NaN
    return None


def softmax_fault(found: AttentionMap) -> Fault | None:
    if not found.over_keys:
        return Fault(mask_mistakes.SOFTMAX_WRONG_AXIS)
    by_hand = found.applied if found.operation == "exp" else None
    if by_hand is not None and sums_to_one(by_hand.mT) and not sums_to_one(by_hand):
        return Fault(mask_mistakes.SOFTMAX_WRONG_AXIS)
    if found.operation == "_log_softmax":
        return Fault(faults.SOFTMAX_UNUSED)
    return Fault(faults.SOFTMAX_AGAIN) if found.softmax_again else None


def sums_to_one(weights: Tensor) -> bool:
    return bool(((weights.sum(dim=-1) - 1).abs() < 1e-3).all())


def mask_fault(found: AttentionMap, added: Tensor) -> Fault | None:
    """`added` is what the softmax gets when every q · k is 0: (n_maps, seq_len, seq_len)."""
    added, everything = added[-1], torch.ones(added.shape[1:], dtype=torch.bool)
    future, hidden = everything.triu(1), added <= HIDDEN
    if found.product is None or added.isnan().any() or torch.equal(hidden, future):
        return None
    if any(torch.equal(hidden, everything.tril(diagonal)) for diagonal in (0, -1)):
        return Fault(mask_mistakes.MASK_FLIPPED)
    if torch.equal(hidden, everything.triu()):
        return Fault(mask_mistakes.DIAGONAL_HIDDEN)
    if hidden.any():
        query = int((hidden != future).any(dim=1).nonzero()[0])
        seen = (~hidden[query]).nonzero()[:, 0].tolist()
        return Fault(faults.MASK_PATTERN, query=query, seen=seen)
    future_scores = found.scores[:, future]
    if (future_scores == future_scores[0, 0]).all() and future_scores[0, 0].abs() >= 1e-3:
        return Fault(faults.MASK_FILL, fill=f"{float(future_scores[0, 0]):+g}")
    if found.applied is not None and not (found.applied[:, future] > 1e-6).any():
        if found.operation == "exp" or sums_to_one(found.applied):  # masked later, and correctly
            return None
        return Fault(mask_mistakes.MASK_AFTER_SOFTMAX)
    if future_scores.abs().max() < 1e-3:
        return Fault(mask_mistakes.MASK_MULTIPLIED)
    fills = (added - added.diagonal()[:, None])[future]
    if fills.max() == fills.min() != 0:
        if abs(fills[0]) == 1:
            return Fault(mask_mistakes.MASK_ADDED_AS_ONES)
        return Fault(faults.MASK_FILL, fill=f"q · k {float(fills[0]):+g}")
    has_effect = not 0.1 < future_scores.std() / found.scores[:, ~future].std() < 10
    if has_effect or (found.applied is None and found.operation == "exp"):
        return None
    return Fault(mask_mistakes.MASK_IGNORED)


def use_fault(found: AttentionMap) -> Fault | None:
    """The softmax is right. Are its weights what the values are multiplied by?"""
    if found.applied is None or found.operation == "exp":
        return None
    if torch.equal(found.applied, found.weights.mT):
        return Fault(faults.WEIGHTS_TRANSPOSED)
    if found.product is not None and torch.equal(found.applied, found.scores):
        return Fault(faults.SOFTMAX_UNUSED)
    return None


def reshape_fault(subject: Subject, x: Tensor) -> Fault | None:
    """Change the last token. Are its own numbers all that moved, but into other positions?"""
    batch, seq_len = x.shape[:2]
    maps = [read_attention(subject, given) for given in (x, edited(x, (slice(None), -1)))]

    def moved(a: Tensor, b: Tensor) -> Tensor:
        return (a - b).abs() > 1e-5

    for one, other in zip(*maps, strict=False):
        if one.mixed is None or other.mixed is None or len(one.factors) < 3:
            break
        factors = torch.cat([m.flatten() for m in map(moved, one.factors, other.factors)])
        if factors.sum() > len(factors) // seq_len:  # the leak is from before this attention
            break
        if moved(one.mixed, other.mixed)[:, :-1].any():
            is_masked = one.applied is not None and not (one.applied.triu(1) > 1e-6).any()
            return Fault(RESHAPE_WITHOUT_TRANSPOSE, tr(*AT_SPLIT)) if is_masked else None
        if one.merged is not None and other.merged is not None:
            merged = moved(one.merged, other.merged).flatten()
            if len(merged) % (batch * seq_len) == 0 and merged.sum() <= len(merged) // seq_len:
                layouts = merged.view(batch, seq_len, -1)[:, :-1], merged.view(seq_len, -1)[:-1]
                if all(past.any() for past in layouts):
                    return Fault(RESHAPE_WITHOUT_TRANSPOSE, tr(*AT_MERGE))
    return None


def is_norm(module: nn.Module | None) -> bool:
    if module is None or next(module.children(), None) is not None:
        return False
    return "norm" in type(module).__name__.lower() or {w.dim() for w in module.parameters()} == {1}


def takes_sequence_first(module: nn.Module | None) -> bool:
    return isinstance(module, nn.MultiheadAttention) and not module.batch_first


def sequence_first(subject: Subject, error: Exception) -> Fault | None:
    """PyTorch's layer was given a (seq_len, seq_len) mask, and expected (batch, batch)."""
    module = next(filter(takes_sequence_first, subject.names), None)
    if module is None or "shape of the 2D attn_mask" not in str(error):
        return None
    evidence = describe_error(error)
    return Fault(faults.BATCH_LEAK, tr(*BATCH_FIRST), *evidence, place=place_of(subject, module))


def batch_leak(subject: Subject, x: Tensor, module: nn.Module | None, by_place: bool) -> Fault:
    if takes_sequence_first(module):
        cause = BATCH_FIRST
    elif by_place:
        cause = BY_PLACE
    elif is_norm(module):
        cause = NORM_ACROSS
    elif fault := attention_fault(subject, x) or reshape_fault(subject, x):
        return fault
    else:
        cause = NO_CAUSE
    return Fault(faults.BATCH_LEAK, tr(*cause), place=place_of(subject, module))


def future_leak(subject: Subject, x: Tensor, module: nn.Module | None) -> Fault:
    mode = (tr(*IN_TRAINING),) if subject.mode.training else ()
    if is_norm(module):
        cause = NORM_ACROSS
    elif isinstance(module, nn.Conv1d):
        cause = CONVOLUTION
    elif fault := attention_fault(subject, x) or reshape_fault(subject, x):
        seen = tr(*faults.FUTURE_LEAK.advice).format(place=place_of(subject, module))
        return Fault(fault.mistake, *fault.evidence, seen, *mode, **fault.details)
    else:
        cause = NO_CAUSE
    mistake = faults.BATCH_LEAK if isinstance(module, BATCH_NORMS) else faults.FUTURE_LEAK
    return Fault(mistake, tr(*cause), *mode, place=place_of(subject, module))


def not_finite(subject: Subject, x: Tensor) -> Fault:
    call = Call(subject.model, x)
    origin = nan_origin(subject, call) or Origin("", "", "")
    where: list[str | Exhibit] = [tr(*AT_LINE), Exhibit(f"  {origin.line}")] if origin.line else []
    if origin.kind == "zero times infinity":
        return Fault(faults.ZERO_TIMES_INFINITY, *where)
    if fault := attention_fault(subject, x):
        return fault
    if origin.operation in ("bmm", "mm") and not read_attention(subject, x):  # −∞ times the values
        return Fault(faults.SOFTMAX_UNUSED, *where)
    cause = tr(*NAN_CAUSES.get(origin.kind, NO_CAUSE))
    module = first_not_finite(trace(Judge(subject), call))
    return Fault(faults.NOT_FINITE, cause, *where, place=place_of(subject, module))
