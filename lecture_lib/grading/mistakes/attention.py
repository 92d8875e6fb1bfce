"""Mistakes in attention: under a mask, across two sequences, in heads, and after a cache."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mask_mistakes import (
    DIAGONAL_HIDDEN,
    MASK_ADDED_AS_ONES,
    MASK_AFTER_SOFTMAX,
    MASK_FLIPPED,
    MASK_IGNORED,
    MASK_MULTIPLIED,
    SCALE_WRONG,
    SOFTMAX_WRONG_AXIS,
)
from lecture_lib.grading.mistakes import masks
from lecture_lib.grading.mistakes.common import (
    OTHER_AXES,
    RESHAPE_WITHOUT_TRANSPOSE,
    Axis,
    Step,
    no_keepdim,
    same,
    wrong_axis,
)

# fmt: off
SCALED_BY_MODEL_WIDTH = Mistake(
    "scaled_by_model_width",
    ("Scaled by d_model instead of d_k", "缩放时把 d_k 写成了 d_model"),
    (
        "The scores are divided by the square root of the hidden size, d_model. How many terms "
        "does one head's dot product have?",
        "分数除以了隐藏维度 d_model 的平方根。可是一个头里的点积，一共有多少项？",
    ),
)
CACHE_AFTER_NEW = Mistake(
    "cache_after_new_tokens",
    ("Cache placed after the new tokens", "缓存接在了新 token 后面"),
    (
        "The cached keys stand after the new ones, so the mask's columns no longer match "
        "the keys. Keys should be in the order of the text.",
        "缓存的键排在了新键的后面，掩码的各列就对不上了。键应当按文本的先后顺序排列。",
    ),
)
CHUNK_UNMASKED = Mistake(
    "chunk_unmasked",
    ("New tokens see each other's future", "新 token 看到了彼此的未来"),
    ("After a cache you use no mask. That is correct for one new token, but in a chunk the first "
     "new token now sees the later ones.",
     "有缓存时你没有加掩码。只有一个新 token 时这没问题，可一次来好几个时，"
     "排在前面的就看到了后面的。"),
)  # fmt: skip


def hide_first(scores: Tensor, mask: Tensor, weigh: Step) -> Tensor:
    return weigh(torch.where(mask, scores, -math.inf))


def attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, roles: Step = lambda q, k, v: (q, k, v),
    divisor: Step = lambda q, v: q.shape[-1] ** 0.5, visible: Step = same, hide: Step = hide_first,
    softmax: Step = torch.softmax, axis: int = -1, mix: Step = torch.matmul, late: bool = False,
) -> Tensor:
    q, k, v = roles(q, k, v)
    before, after = (1, divisor(q, v)) if late else (divisor(q, v), 1)
    weights = hide(q @ k.mT / before, visible(mask), lambda scores: softmax(scores, axis))
    return mix(weights / after, v)


DIVISORS: list[Step] = [
    lambda q, v: 1, lambda q, v: q.shape[-1], lambda q, v: q.shape[-1] ** -0.5,
    lambda q, v: q.shape[-1] / 2, lambda q, v: q.shape[-1] ** 2,
    lambda q, v: v.shape[-2] ** 0.5, lambda q, v: q.shape[-2] ** 0.5,
    lambda q, v: q.shape[1] ** 0.5, lambda q, v: q.shape[0] ** 0.5,
]
BY_VALUE_SIZE: Settings = {SCALE_WRONG: [*DIVISORS, lambda q, v: v.shape[-1] ** 0.5]}
BY_MODEL_WIDTH: list[Step] = [lambda q, v: (q.shape[1] * q.shape[-1]) ** 0.5]
ANY_ATTENTION: dict[str, Settings] = {
    "roles": {
        a_case_of(kinds.ORDER,
            "Queries and keys have changed places, so your scores are transposed.",
            "查询和键的位置颠倒了，所以你的分数是转置的。",
        ): [lambda q, k, v: (k, q, v)],
        a_case_of(kinds.VARIABLE,
            "Queries, keys and values are mixed up. The scores come from the queries and the keys, "
            "and the weights then average the values.",
            "查询、键和值用混了。分数由查询和键算出，权重再用来对值求平均。",
        ): [lambda q, k, v: (q, k, k), lambda q, k, v: (q, v, k), lambda q, k, v: (q, v, v)],
        a_case_of(kinds.TRANSPOSE,
            "The keys are reshaped where they must be transposed. A reshape keeps the numbers in "
            "their old order.",
            "键应当转置，你却做了变形。变形不会改变数的先后顺序。",
        ): [lambda q, k, v: (q, k.reshape(k.mT.shape).mT, v)],
    },
    "divisor": {SCALE_WRONG: DIVISORS},
    "hide": {
        MASK_MULTIPLIED: [lambda scores, mask, weigh: weigh(scores * mask)],
        MASK_ADDED_AS_ONES: [lambda scores, mask, weigh: weigh(scores + mask)],
        MASK_AFTER_SOFTMAX: [lambda scores, mask, weigh: weigh(scores) * mask],
    },
    "softmax": {
        a_case_of(kinds.FUNCTION,
            "Your weights are not the softmax of the scores: it is left out, taken twice, or "
            "replaced by another function.",
            "你的权重不是分数的 softmax：要么漏了，要么做了两次，要么换成了别的函数。",
        ): [lambda s, _: s.exp(), lambda s, _: s.sigmoid(), lambda s, _: s.nan_to_num(neginf=0),
            lambda s, axis: s.softmax(axis).softmax(axis)],
    },
    "late": {
        a_case_of(broken.NOT_SUMMING,
            "You divide by √d_k after the softmax, so the weights no longer sum to 1. It is the "
            "scores that are scaled.",
            "你在 softmax 之后才除以 √d_k，权重之和就不再是 1 了。要缩放的是分数。",
        ): [True],
    },
    "axis": {SOFTMAX_WRONG_AXIS: [-2, 0, 1]},
    "mix": {
        a_case_of(kinds.MISSING,
            "You return the attention weights. The output is the average of the values under them.",
            "你返回的是注意力权重。输出应当是用这些权重对值求出的加权平均。",
        ): [same],
        a_case_of(kinds.TRANSPOSE,
            "The weights are transposed before they multiply the values. A row belongs to a query.",
            "权重在与值相乘之前被转置了。每一行对应一个查询。",
        ): [lambda weights, v: weights.mT @ v],
    },
}
GIVEN_MASK: Settings = {
    MASK_FLIPPED: [torch.logical_not, lambda mask: mask.mT],
    DIAGONAL_HIDDEN: [lambda mask: mask & ~torch.eye(*mask.shape[-2:], dtype=torch.bool)],
    MASK_IGNORED: [torch.ones_like],
    a_case_of(broken.UNUSED,
        "You apply a causal triangle of your own. Use just the mask that you are given, which "
        "need not be causal.",
        "你用了自己构造的因果三角形。请只用传入的掩码，它不一定是因果的。",
    ): [lambda mask: torch.ones_like(mask).tril(), torch.tril],
}
MASKED = Options(attend, **ANY_ATTENTION | {"divisor": BY_VALUE_SIZE}, visible=GIVEN_MASK)


def rescale(
    weights: Tensor, mask: Tensor, visible: Step = same, kept: Step = torch.mul,
    total: Step = lambda kept, weights, mask: kept, axis: Axis = -1, keepdim: bool = True,
    divide: Step = torch.div,
) -> Tensor:
    left = kept(weights, visible(mask))
    return divide(left, total(left, weights, mask.expand_as(weights)).sum(axis, keepdim))


RESCALED = Options(
    rescale,
    visible=GIVEN_MASK,
    kept={
        a_case_of(kinds.EXTRA,
            "You take a softmax of numbers that are already weights, which flattens their ratios.",
            "这些数已经是权重了，你又对它们做了一次 softmax，它们之间的比例就被抹平了。",
        ): [lambda weights, mask: weights.exp() * mask, lambda w, mask: (w * mask).exp()],
        MASK_MULTIPLIED: [lambda weights, mask: (weights.log() * mask).exp()],
    },
    total={
        a_case_of(broken.ROW_FACTOR,
            "You divide by the wrong amount. It must be the sum of the weights that are left.",
            "除数不对。它应当是留下来的那些权重之和。",
        ): [lambda kept, weights, mask: mask, lambda kept, w, mask: mask / mask.shape[-1],
            lambda kept, weights, mask: weights - kept,
            lambda kept, w, mask: kept.square() / kept.norm(dim=-1, keepdim=True)],
    },
    axis={wrong_axis("sum", "和"): OTHER_AXES},
    keepdim=no_keepdim("sum", "和"),
    divide={
        MASK_AFTER_SOFTMAX: [same],
        a_case_of(kinds.OPERATOR,
            "The lost weight is shared out equally. It must be shared in proportion, so that the "
            "ratios stay as they were.",
            "丢掉的权重被平均分给了各项。应当按比例分配，各项之间的比例才不变。",
        ): [lambda kept, total: kept + (1 - total) * (kept > 0) / (kept > 0).sum(-1, True)],
    },
)


def cross(
    target: Tensor, source: Tensor, real: Tensor, w_q: Tensor, w_k: Tensor, w_v: Tensor,
    project: Step = lambda t, s, q, k, v: (t @ q, s @ k, s @ v), kept: Step = same,
    causal: Step = same, zeroed: bool = False, **options: Any,
) -> Tensor:
    if zeroed:
        source, real = source * real[..., None], torch.ones_like(real)
    q, k, v = project(target, source, w_q, w_k, w_v)
    mask = kept(real)[:, None].expand(-1, q.shape[1], -1)
    return attend(q, k, v, causal(mask), **options)


CROSS = Options(
    cross,
    **ANY_ATTENTION | {"divisor": BY_VALUE_SIZE},
    project={
        a_case_of(kinds.VARIABLE,
            "A projection uses another's matrix. Queries, keys and values each have their own.",
            "有一个投影用了别的矩阵。查询、键、值各有自己的矩阵。",
        ): [lambda t, s, q, k, v: (t @ k, s @ q, s @ v), lambda t, s, q, k,
            v: (t @ q, s @ q, s @ v)],
    },
    kept={
        MASK_FLIPPED: [torch.logical_not],
        masks.PADDING_VISIBLE: [torch.ones_like],
        masks.ONE_MASK_FOR_ALL: masks.SHARED_PADDING,
    },
    causal={masks.CAUSAL_CROSS_ATTENTION: [torch.tril, lambda m: m.tril(m.shape[2] - m.shape[1])]},
    zeroed={
        a_case_of(broken.NOT_SUMMING,
            "The pads' vectors are set to zero, but not masked. A zero key has a score of 0, so it "
            "still takes a share of the weight.",
            "填充的向量被清零了，却没有被掩码挡住。全零的键得到的分数是 0，仍然会分走一份权重。",
        ): [True],
    },
)


def split(
    x: Tensor, n_heads: int, cut: Step = lambda x, n: x.unflatten(-1, (n, -1)),
    arrange: Step = lambda x: x.transpose(1, 2),
) -> Tensor:
    return arrange(cut(x, n_heads))


def overlapping(x: Tensor, n_heads: int) -> Tensor:
    return x.unfold(-1, x.shape[-1] // n_heads, 1)[:, :, :n_heads]


CUTS: Settings = {
    a_case_of(broken.REARRANGED,
        "The features are dealt out to the heads in turn. Each head should get one unbroken slice, "
        "so the head axis comes before d_k in the reshape.",
        "特征被轮流分给了各个头。每个头应当得到连续的一段，所以变形时头这一维要放在 d_k 之前。",
    ): [lambda x, n: x.unflatten(-1, (-1, n)).mT],
    a_case_of(kinds.NUMBER,
        "The number of heads is used as the size of a head. `split` takes the size of a piece, and "
        "`chunk` their number.",
        "头的个数被当成了每个头的大小。`split` 的参数是每段的大小，`chunk` 的参数才是段数。",
    ): [lambda x, n: x.unflatten(-1, (-1, n))],
    a_case_of(broken.WRONG_PICK,
        "The heads' slices overlap. Head h starts at feature h × d_k.",
        "各个头的切片互相重叠。第 h 个头应当从第 h × d_k 个特征开始。",
    ): [overlapping, lambda x, n: overlapping(x, 1)[..., : x.shape[-1] // n].expand(-1, -1, n, -1)],
}
NOT_TRANSPOSED: list[Step] = [lambda x: x.reshape(x.transpose(1, 2).shape)]
SPLIT = Options(
    split,
    cut=CUTS,
    arrange={
        RESHAPE_WITHOUT_TRANSPOSE: NOT_TRANSPOSED,
        a_case_of(broken.AXES_ORDER,
            "The head axis is in the wrong place. It belongs between the batch and the sequence.",
            "头这一维的位置不对。它应当在批次维和序列维之间。",
        ): [same, lambda x: x.permute(2, 0, 1, 3), lambda x: x.mT, lambda x: x.permute(0, 2, 3, 1),
            lambda x: x.permute(0, 3, 1, 2), lambda x: x.transpose(0, 1),
            lambda x: x.transpose(0, 2),
            lambda x: x.transpose(1, 2).flatten(0, 1)],
    },
)


def in_heads(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, n_heads: int,
    cut: Step = lambda x, n: x.unflatten(-1, (n, -1)), arrange: Step = lambda x: x.transpose(1, 2),
    merge: Step = lambda x: x.transpose(1, 2), **options: Any,
) -> Tensor:
    heads = [split(x, n_heads, cut, arrange) for x in (q, k, v)]
    return merge(attend(heads[0], heads[1], heads[2], mask, **options)).reshape(q.shape)


IN_HEADS = Options(
    in_heads,
    **ANY_ATTENTION | {"divisor": {SCALED_BY_MODEL_WIDTH: BY_MODEL_WIDTH, SCALE_WRONG: DIVISORS}},
    visible=GIVEN_MASK,
    cut={
        **CUTS,
        a_case_of(kinds.MISSING, "There is only one head.", "只有一个头，没有拆分。"):
            [lambda x, n: x[:, :, None]],
    },
    arrange={RESHAPE_WITHOUT_TRANSPOSE: NOT_TRANSPOSED},
    merge={
        RESHAPE_WITHOUT_TRANSPOSE: [same],
        a_case_of(kinds.AXIS,
            "The wrong axes are exchanged before the heads are merged. Merging undoes the split: "
            "the sequence axis goes back in front of the heads, and d_k stays last.",
            "合并各个头之前交换错了维度。合并是拆分的逆过程：序列维要回到头这一维之前，"
            "d_k 留在最后。",
        ): [lambda x: x.mT, lambda x: x.permute(0, 2, 3, 1), lambda x: x.transpose(0, 1),
            lambda x: x.transpose(1, 3), lambda x: x.transpose(0, 2)],
    },
)


def chunk(q: Tensor, k: Tensor, v: Tensor, masked: Step = same, **options: Any) -> Tensor:
    n_new, n_cached = q.shape[-2], k.shape[-2] - q.shape[-2]
    for_mask = {name: options.pop(name) for name in masks.CACHE_MASK_OPTIONS if name in options}
    mask = masked(masks.after_cache(n_new, n_cached, **for_mask), n_cached)
    if not options:  # the built-in function gives 0, and not NaN, for a query that sees nothing
        return F.scaled_dot_product_attention(q, k, v, mask)
    return attend(q, k, v, mask, **options)


def step(
    q: Tensor, k: Tensor, v: Tensor, old_k: Tensor, old_v: Tensor,
    join: Step = lambda k, v, old_k, old_v: ([old_k, k], [old_v, v]), **options: Any,
) -> Tensor:
    keys, values = (torch.cat(pieces, dim=1) for pieces in join(k, v, old_k, old_v))
    return chunk(q, keys, values, **options)


NO_MASK_AFTER_CACHE: Settings = {CHUNK_UNMASKED: [lambda mask, n_cached: mask | (n_cached > 0)]}
CHUNK = Options(
    chunk,
    **ANY_ATTENTION | {"divisor": {SCALED_BY_MODEL_WIDTH: BY_MODEL_WIDTH, SCALE_WRONG: DIVISORS}},
    **masks.CACHE_MASK_OPTIONS,
    masked=NO_MASK_AFTER_CACHE,
)
STEP = Options(
    step,
    **ANY_ATTENTION,
    **masks.CACHE_MASK_OPTIONS,
    masked=NO_MASK_AFTER_CACHE,
    join={
        CACHE_AFTER_NEW: [lambda k, v, old_k, old_v: ([k, old_k], [v, old_v])],
        a_case_of(kinds.ORDER,
            "The keys and the values are joined in different orders, so a key's weight goes to "
            "another token's value.",
            "键和值的拼接顺序不一致，一个键的权重就落到了别的 token 的值上。",
        ): [lambda k, v, old_k, old_v: ([old_k, k], [v, old_v]),
            lambda k, v, old_k, old_v: ([k, old_k], [old_v, v])],
        a_case_of(kinds.VARIABLE,
            "Keys and values are mixed up where the cache is joined to the new tokens.",
            "把缓存和新 token 拼起来的时候，键和值用混了。",
        ): [lambda k, v, old_k, old_v: ([old_k, k], [old_k, v]),
            lambda k, v, old_k, old_v: ([old_k, k], [old_v, k]),
            lambda k, v, old_k, old_v: ([old_v, k], [old_k, v])],
        a_case_of(broken.UNUSED,
            "The cache is not used, so the new tokens attend only to each other.",
            "没有用到缓存，新 token 只关注了它们彼此。",
        ): [lambda k, v, old_k, old_v: ([k], [v])],
    },
)
