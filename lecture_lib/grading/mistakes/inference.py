"""Mistakes in the online softmax, in int8 weights, and in speculative decoding."""

import math
from typing import Any

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED, MASK_IGNORED, SCALE_WRONG
from lecture_lib.grading.mistakes import masks
from lecture_lib.grading.mistakes.common import Step, no_keepdim, same

# fmt: off
HIDDEN_BLOCK = Mistake(
    "hidden_block_gives_nan",
    ("A hidden block gives NaN", "整块被遮住时得到 NaN"),
    ("When all the scores that a maximum is taken over are hidden, that maximum is −∞, and −∞ "
     "minus −∞ is NaN. Skip such a block, or subtract a finite number until a key is visible.",
     "如果求最大值的那些分数全被遮住，最大值就是 −∞，而 −∞ 减 −∞ 得到 NaN。"
     "可以跳过这样的块，或者在出现可见的键之前改减一个有限的数。"),
)
NOT_RESCALED = Mistake(
    "running_sums_not_rescaled",
    ("A running sum is not rescaled", "累加值没有重新缩放"),
    ("When the maximum rises, both running sums were computed with the old one. Each must be "
     "multiplied by exp(old maximum − new maximum), and at least one of yours is not.",
     "最大值变大时，两个累加值都还是按旧的最大值算的。它们都要乘以 exp(旧最大值 − 新最大值)，"
     "而你至少有一个没有这样做。"),
)
NO_MAXIMUM = Mistake(
    "running_maximum_missing",
    ("The exponentials overflow or vanish", "指数上溢或下溢"),
    ("With scores far from 0, your exponentials overflow or all become 0. Subtract the largest "
     "score so far before each `exp`, and start that maximum at −∞, not at 0.",
     "分数远离 0 时，你算出的指数会上溢，或者全部变成 0。"
     "每次求 `exp` 之前都要减去目前为止的最大分数，"
     "而且最大值要从 −∞ 开始，不能从 0 开始。"),
)
ZERO_ROW = Mistake(
    "zero_scale_divides",
    ("A row of zeros is divided by 0", "全零的行除以了 0"),
    ("A row of zeros has the scale 0, and 0 / 0 is NaN. Give such a row any scale above 0.",
     "全零的行，缩放系数是 0，而 0 / 0 是 NaN。给这样的行任取一个大于 0 的缩放系数即可。"),
)
ONE_SCALE = Mistake(
    "one_scale_for_all_rows",
    ("The scale is not taken for each row", "缩放系数不是按行求的"),
    ("The scale comes from the whole matrix or from a column. Each row should have its own, so "
     "that a large weight costs precision only in its own row.",
     "缩放系数是按整个矩阵或按列求的。每一行应当有自己的系数，这样一个很大的权重只会降低它那一行的精度。"),
)
REJECTED_KEPT = Mistake(
    "rejected_tokens_kept",
    ("Tokens after a rejection are kept", "留下了被拒绝之后的 token"),
    ("You keep tokens from the first rejected one onwards. The later rows of logits were computed "
     "for a text that contains the rejected token, so nothing after it can be used.",
     "从第一个被拒绝的 token 起，后面的内容你仍然留下了一部分。后面各行 logits 所依据的文本含有"
     "这个被拒绝的 token，所以它之后的内容都不能用。"),
)
NO_OWN_TOKEN = Mistake(
    "own_token_missing",
    ("The model's own token is missing", "漏掉了模型自己的 token"),
    ("The model's own next token is not always added. The pass has computed it, both after a "
     "rejection and after a draft that is accepted whole.",
     "模型自己的下一个 token 没有总是加上。不论草稿被拒绝还是全部被接受，"
     "这次前向传播都已经算出了它。"),
)
RESAMPLED_FROM_MODEL = Mistake(
    "resampled_from_the_model",
    ("Resampled from p itself", "直接从 p 重新采样"),
    ("You sample from p again. The tokens that the draft favours have had their full share through "
     "acceptance, so they would come out too often. Only what p has over q is left to give.",
     "你又从 p 本身采样了。草稿偏爱的 token 已经通过“接受”得到了全部应得的概率，"
     "这样它们就会出现得过多。"
     "剩下要分配的只有 p 比 q 多出的那部分。"),
)


def online(
    scores: Tensor, values: Tensor, block: int, guard: Step = lambda m: m.nan_to_num(neginf=0),
    maximum: Step = torch.maximum, start: float = -math.inf, rescale: tuple[int, int] = (1, 1),
    stop: Step = same, finish: Step = torch.div, read: Step = same,
) -> Tensor:
    """`scores` is (..., n_keys), and `values` is (n_keys, d_v)."""
    largest = torch.full((*scores.shape[:-1], 1), start)
    total, mixed = torch.zeros_like(largest), torch.zeros(*scores.shape[:-1], values.shape[1])
    for first in range(0, stop(len(values), block), block):
        part = read(scores[..., first : first + block], scores[..., :first])
        new = maximum(largest, part.amax(-1, keepdim=True))
        factor, weights = (largest - guard(new)).exp(), (part - guard(new)).exp()
        factors = [factor.where(largest > -math.inf, 0) ** power for power in rescale]
        factors = [f + 0 * factor for f in factors] if guard is same else factors
        total = total * factors[0] + weights.sum(-1, keepdim=True)
        mixed = mixed * factors[1] + weights @ values[first : first + block]
        largest = new
    return finish(mixed, total)


def has_gap(scores: Tensor, block: int) -> bool:
    """Whether a hidden block follows a visible one."""
    hidden = [bool(part.isinf().all()) for part in scores.split(block)] if len(scores) else []
    return False in hidden and True in hidden[hidden.index(False) :]


def softmax_in_each_block(scores: Tensor, values: Tensor, block: int) -> Tensor:
    pairs = zip(scores.split(block, -1), values.split(block), strict=True)
    return torch.stack([part.softmax(-1).nan_to_num() @ v for part, v in pairs]).sum(0)


def nan_after_a_hidden_block(scores: Tensor, values: Tensor, block: int) -> Tensor:
    """Each block takes its own maximum, or the blocks are read in another order."""
    is_hidden = torch.stack([part.amax(-1).isinf() for part in scores.split(block, -1)]).any(0)
    return online(scores, values, block).masked_fill(is_hidden[..., None], math.nan)


def maximum_before_the_mask(q: Tensor, k: Tensor, v: Tensor, block: int) -> Tensor:
    scores = q @ k.T / q.shape[1] ** 0.5
    weights = (scores - scores.amax(-1, keepdim=True)).exp().tril()
    return weights @ v / weights.sum(-1, keepdim=True)


UNMASKED_MAXIMUM = Mistake(
    "maximum_before_the_mask",
    ("The maximum includes hidden scores", "最大值里包含了被遮住的分数"),
    ("The maximum is taken before the mask. A large hidden score then makes every visible "
     "exponential 0. Set the hidden scores to −∞ first.",
     "最大值是在加掩码之前求的。一个很大的被遮住的分数，会使所有可见的指数都变成 0。"
     "请先把被遮住的分数设为 −∞。"),
)
ONLINE_WAYS: dict[str, Settings] = {
    "rescale": {
        NOT_RESCALED: [(0, 1), (1, 0), (0, 0)],
        a_case_of(kinds.SIGN,
            "The factor for the old sums is upside down. A larger maximum must make them smaller.",
            "旧累加值的缩放因子弄反了。最大值变大时，它们应当变小。",
        ): [(-1, -1)],
    },
    "stop": {
        a_case_of(kinds.MISSING,
            "The last keys are left out when they do not fill a whole block.",
            "最后几个键不足一整块时，它们被漏掉了。",
        ): [lambda n, block: n // block * block],
    },
    "finish": {
        a_case_of(kinds.MISSING,
            "The weighted sum is never divided by the sum of the weights.",
            "加权和最后没有除以权重之和。",
        ): [same],
    },
}
ONLINE = Options(
    online,
    **ONLINE_WAYS,
    read={
        a_case_of(kinds.FUNCTION,
            "A block is skipped if any of its keys is hidden. Skip it only if all of them are.",
            "只要块里有一个键被遮住，整块就被跳过了。只有全部被遮住时才能跳过。",
        ): [lambda part, before: part + part.min().where(part.min().isinf(), 0)],
        a_case_of(kinds.FUNCTION,
            "The loop stops at a hidden block. Later blocks may have visible keys, so go on.",
            "循环遇到被遮住的块就停止了。后面的块里可能还有可见的键，应当继续。",
        ): [lambda part, before: part - (math.inf if has_gap(before, len(part)) else 0)],
        a_case_of(kinds.NUMBER,
            "A hidden score is replaced by 0, and a score of 0 still gets a weight.",
            "被遮住的分数被换成了 0，可是 0 分仍然会得到权重。",
        ): [lambda part, before: part.nan_to_num(neginf=0)],
    },
    guard={HIDDEN_BLOCK: [same]},
    start={NO_MAXIMUM: [0.0]},
    maximum={NO_MAXIMUM: [lambda old, new: torch.zeros_like(old)]},
)


def blockwise(
    q: Tensor, k: Tensor, v: Tensor, block: int, divisor: Step = lambda d: d**0.5,
    visible: Step = lambda rows, columns, block: columns <= rows, mix: Step = online, **ways: Any,
) -> Tensor:
    places = torch.arange(len(q))
    scores = q @ k.T / divisor(q.shape[1])
    return mix(scores.where(visible(places[:, None], places, block), -math.inf), v, block, **ways)


BLOCKWISE = Options(
    blockwise,
    **ONLINE_WAYS,
    maximum={NO_MAXIMUM: [lambda old, new: torch.zeros_like(old)]},
    start={NO_MAXIMUM: [0.0]},
    divisor={SCALE_WRONG: [lambda d: 1, same, lambda d: d**-0.5]},
    visible={
        MASK_IGNORED: [lambda rows, columns, block: columns + rows >= 0],
        MASK_FLIPPED: [lambda rows, columns, block: columns >= rows],
        masks.NEXT_VISIBLE: [lambda rows, columns, block: columns <= rows + 1],
        a_case_of(kinds.NUMBER,
            "The mask counts each block's keys from 0. A key's position is its place in the block "
            "plus the block's start.",
            "掩码把每一块的键都从 0 数起。键的位置应当是它在块内的序号加上这一块的起点。",
        ): [lambda rows, columns, block: columns % block <= rows],
        a_case_of(kinds.MISSING,
            "Whole blocks are hidden, but inside a query's own block it sees the later keys.",
            "整块的键被遮住了，但在查询自己所在的块里，它仍然看得到后面的键。",
        ): [lambda rows, columns, block: columns // block <= rows // block],
    },
)


def round_trip(
    weight: Tensor, size: Step = torch.abs, axis: Any = -1, keepdim: bool = True, top: int = 127,
    guard: Step = lambda scale: scale.where(scale != 0, 1), rounded: Step = torch.round,
    back: Step = torch.mul,
) -> Tensor:
    scale = guard(size(weight).amax(axis, keepdim) / top)
    return back(rounded(weight / scale), scale)


ROUND_TRIP = Options(
    round_trip,
    size={
        a_case_of(kinds.MISSING,
            "The scale comes from the largest weight, and not from the largest absolute value.",
            "缩放系数是由最大的权重算出的，而应当用绝对值最大的。",
        ): [same],
    },
    axis={ONE_SCALE: [0, (0, 1)]},
    keepdim=no_keepdim("maximum", "最大值"),
    top={
        a_case_of(kinds.NUMBER,
            "The largest absolute value should become 127, which is the largest int8.",
            "绝对值最大的权重应当对应 127，这是 int8 能表示的最大值。",
        ): [128, 255, 256, 126, 1],
    },
    guard={
        ZERO_ROW: [same],
        a_case_of(kinds.NUMBER,
            "Your guard against a scale of 0 also changes the scale of a row of small weights.",
            "你为避免缩放系数为 0 所做的处理，也改变了权重很小的那些行的系数。",
        ): [lambda scale: scale.clamp(min=1), lambda scale: scale.clamp(min=1 / 127)],
    },
    rounded={
        a_case_of(kinds.FUNCTION,
            "The fraction is cut off, as a cast to an integer does. Round to the nearest first.",
            "小数部分被直接舍去了，转成整数类型就会这样。应当先四舍五入。",
        ): [torch.trunc, torch.floor],
        a_case_of(kinds.MISSING,
            "Nothing is rounded, so the weights come back unchanged.",
            "没有取整，所以权重原样返回了。",
        ): [same],
    },
    back={
        a_case_of(kinds.MISSING,
            "You return the integers. Multiply them by the scale again.",
            "你返回的是整数。还要再乘以缩放系数。",
        ): [same],
    },
)


def leading(agrees: Tensor) -> int:
    return int(agrees.cumprod(0).sum())


def verify(
    draft: Tensor, logits: Tensor, rows: Step = lambda picks: picks[:-1], count: Step = leading,
    kept: Step = lambda draft, picks, n: draft[:n], own: Step = lambda picks, n: picks[n : n + 1],
) -> Tensor:
    picks = logits.argmax(-1)
    n = count(draft == rows(picks))
    return torch.cat([kept(draft, picks, n), own(picks, n)])


VERIFY = Options(
    verify,
    rows={
        a_case_of(kinds.OFF_BY_ONE,
            "Each draft token is compared with the next row. Row i is for draft token i.",
            "每个草稿 token 都在与下一行比较，而第 i 行对应的就是第 i 个草稿 token。",
        ): [lambda picks: picks[1:]],
    },
    count={
        REJECTED_KEPT: [len, lambda agrees: int(agrees.sum())],
        a_case_of(kinds.MISSING,
            "A draft with no wrong token is treated as if its first were wrong. `argmax` and "
            "`argmin` give 0 when all entries are equal, so that case needs its own handling.",
            "草稿全部正确时，你却当成了第一个就错。所有元素都相等时，`argmax` 和 `argmin` 返回 0，"
            "所以这种情形要单独处理。",
        ): [lambda agrees: int(agrees.int().argmin()),
            lambda agrees: leading(agrees) % max(len(agrees), 1)],
    },
    kept={
        REJECTED_KEPT: [
            same, lambda draft, picks, n: draft[: n + 1],
            lambda draft, picks, n: draft[draft == picks[:-1]],
        ],
    },
    own={
        NO_OWN_TOKEN: [lambda picks, n: picks[:0], lambda picks, n: picks[:-1][n : n + 1]],
        a_case_of(kinds.VARIABLE,
            "The model's own token comes from the wrong row. It is the row after the last "
            "accepted token.",
            "模型自己的 token 取错了行。应当取最后一个被接受的 token 之后的那一行。",
        ): [lambda picks, n: picks[-1:], lambda picks, n: picks[n - 1][None],
            lambda picks, n: picks[min(n + 1, len(picks) - 1)][None]],
    },
)


def leftover(
    p: Tensor, q: Tensor, difference: Step = torch.sub, positive: Step = torch.relu,
    normalise: Step = lambda x: x / x.sum(-1, True),
) -> Tensor:
    return normalise(positive(difference(p, q)))


LEFTOVER = Options(
    leftover,
    difference={
        RESAMPLED_FROM_MODEL: [same],
        a_case_of(kinds.ORDER,
            "You take what q has over p. It is the tokens that the draft proposes too rarely that "
            "must be made up for.",
            "你取的是 q 比 p 多出的部分。需要补足的，是草稿提出得太少的那些 token。",
        ): [lambda p, q: q - p],
        a_case_of(kinds.OPERATOR,
            "You use the ratio of p and q, or p where it is the larger. What is left to give is "
            "their difference.",
            "你用的是 p 与 q 的比值，或者较大处的 p 本身。剩下要分配的是两者之差。",
        ): [torch.div, lambda p, q: p * (p > q)],
    },
    positive={
        a_case_of(kinds.FUNCTION,
            "A negative difference is made positive. It should become 0.",
            "负的差被变成了正数，而它应当变成 0。",
        ): [torch.abs],
    },
    normalise={
        a_case_of(kinds.MISSING, "The result is not divided by its sum.", "结果没有除以它的总和。"):
            [same],
        a_case_of(kinds.FUNCTION,
            "A softmax gives even a 0 some probability. Divide by the sum instead.",
            "softmax 会让 0 也得到概率。应当改为除以总和。",
        ): [lambda x: x.softmax(-1)],
        a_case_of(kinds.AXIS,
            "The sum runs over the whole batch. Each row is a distribution of its own.",
            "求和是对整个批次做的，而每一行都是一个单独的分布。",
        ): [lambda x: x / x.sum()],
    },
)


def lookup(
    ids: Tensor, n: int, length: int, n_compared: Step = same,
    starts: Step = lambda size, n: range(size - n), which: int = -1, skip: Step = same,
    more: int = 0, match: Step = torch.equal, needs_all: bool = False,
) -> Tensor:
    n = n_compared(n)
    found = [s for s in starts(len(ids), n) if match(ids[s : s + n], ids[-n:])]
    found = [s for s in found if not needs_all or s + n + length <= len(ids)]
    return ids[found[which] + skip(n) :][: length + more] if found else ids[:0]


MATCHES_ITSELF = Mistake(
    "lookup_matches_itself",
    ("The ending matches itself", "结尾匹配到了它自己"),
    ("Your draft is always empty, as it is when the search finds the text's own ending, which "
     "nothing follows. The search must stop one place earlier.",
     "你的草稿总是空的。搜索如果找到了文本的结尾本身，就会这样，因为它后面没有任何内容。"
     "搜索应当提前一个位置停止。"),
)
LOOKUP = Options(
    lookup,
    n_compared={
        a_case_of(kinds.NUMBER,
            "Only the last token is compared. All of the last n must match.",
            "只比较了最后一个 token，而最后 n 个都必须相同。",
        ): [lambda n: 1],
    },
    starts={
        MATCHES_ITSELF: [lambda size, n: range(size - n + 1)],
        a_case_of(kinds.OFF_BY_ONE,
            "The search misses a place: the very start of the text, or one that overlaps "
            "the ending.",
            "搜索漏掉了一些位置：文本的最开头，或者与结尾重叠的位置。",
        ): [lambda size, n: range(1, size - n), lambda size, n: range(size - n - 1),
            lambda size, n: range(size - 2 * n + 1), lambda size, n: range(size - 2 * n)],
    },
    match={
        a_case_of(kinds.FUNCTION,
            "A place counts as a match if any one of its tokens agrees. All n must.",
            "只要有一个 token 相同，这个位置就被算作匹配，而 n 个必须全部相同。",
        ): [lambda a, b: bool((a == b).any())],
    },
    needs_all={
        a_case_of(kinds.EXTRA,
            "A match is passed over if fewer than `length` tokens follow it. Return those that do.",
            "如果匹配之后不足 `length` 个 token，它就被跳过了。这时应当有多少返回多少。",
        ): [True],
    },
    which={
        a_case_of(kinds.WRONG_END,
            "You use the first match. The task asks for the latest.",
            "你用的是最早的匹配，而题目要求用最近的。",
        ): [0],
    },
    skip={
        a_case_of(kinds.NUMBER,
            "The draft starts at the wrong place. It begins right after the n matched tokens.",
            "草稿的起点不对。它应当紧接在匹配的 n 个 token 之后。",
        ): [lambda n: 0, lambda n: 1, lambda n: n - 1, lambda n: n + 1],
    },
    more={
        a_case_of(kinds.NUMBER,
            "The draft has the wrong length. It has `length` tokens, unless the text ends first.",
            "草稿的长度不对。除非文本先结束，否则它应当有 `length` 个 token。",
        ): [1, -1, 1000],
    },
)
