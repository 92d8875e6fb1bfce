"""Mistakes in building a mask."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mask_mistakes import DIAGONAL_HIDDEN, MASK_FLIPPED
from lecture_lib.grading.mistakes.common import Step, same

# fmt: off
DOCUMENTS_MIXED = Mistake(
    "documents_mixed",
    ("One document sees another", "不同文档互相可见"),
    (
        "A token sees the other documents in its row. It may see only its own.",
        "token 看得到同一行里的其他文档，而它只能看自己所在的文档。",
    ),
)
FUTURE_VISIBLE = Mistake(
    "future_visible",
    ("Causal rule left out", "漏掉了因果规则"),
    (
        "The causal rule is missing: tokens can see later tokens, which are their own labels. A "
        "key must meet both conditions to be seen.",
        "因果规则不见了：token 看得到后面的 token，而那正是它们的标签。"
        "一个键要同时满足两个条件才可见。",
    ),
)
CAUSAL_CROSS_ATTENTION = Mistake(
    "causal_cross_attention",
    ("Causal mask on the source", "对源句用了因果掩码"),
    (
        "A causal rule hides part of the source. But the source is not what is being predicted, "
        "and it is all there before the first target token is generated.",
        "因果规则遮住了源句的一部分。可源句并不是要预测的内容，"
        "生成第一个目标 token 之前它就已经完整存在了。",
    ),
)
PADDING_VISIBLE = Mistake(
    "padding_visible",
    ("Padding can be seen", "填充位置可见"),
    (
        "The padding can be seen. It would take a share of the weight, so a sentence's result "
        "would depend on the lengths of the other sentences in its batch.",
        "填充位置是可见的。它会分走一部分权重，于是一句话的结果就取决于同一批次中其他句子的长度。",
    ),
)
AXES_SWAPPED = Mistake(
    "queries_and_keys_swapped",
    ("Source and target swapped", "源句和目标句弄反了"),
    (
        "Source and target have changed places. The target gives the queries, and there is "
        "one row of weights and one output for each query.",
        "源句和目标句的角色反了。查询来自目标句；每个查询对应一行权重和一个输出。",
    ),
)
QUERIES_MASKED = Mistake(
    "padding_on_queries",
    ("Padding hides rows", "填充掩码挡的是行"),
    (
        "Your padding mask hides rows, but rows are queries and columns are keys. To keep a "
        "padding token from being seen, hide only its column. If a whole row is hidden, its "
        "softmax is undefined.",
        "填充掩码挡住了行，但行对应查询，列才对应键。要让填充不被看到，只需挡住它那一列；"
        "如果整行都被挡住，这一行的 softmax 就没有定义。",
    ),
)
ALIGNED_TOP_LEFT = Mistake(
    "aligned_top_left",
    ("Triangle aligned top left", "三角形对齐到了左上角"),
    (
        "The triangle starts in the top left corner, as if the new tokens were the first of the "
        "text. They are the last. In which column does the first new token see itself? "
        "(`is_causal=True` makes this mistake too.)",
        "三角形从左上角开始，好像新 token 是文本的开头，其实它们是结尾。"
        "第一个新 token 自己在第几列？（`is_causal=True` 也会犯这个错。）",
    ),
)

NEXT_VISIBLE = a_case_of(kinds.OFF_BY_ONE,
    "The triangle is one step too wide, so each token sees the next one, which is its own label.",
    "三角形宽了一格，每个 token 都能看到下一个 token，也就是它自己的标签。",
)
JOINED_BY_OR = a_case_of(kinds.OPERATOR,
    "A key is visible if it meets either of your two conditions, and it must meet both. On "
    "booleans, `|` and `+` both mean 'or'.",
    "只要满足两个条件之一，键就可见，而它必须同时满足两者。对布尔值来说，`|` 和 `+` 都表示“或”。",
)
ONE_MASK_FOR_ALL = a_case_of(kinds.VARIABLE,
    "All the texts of the batch get the same padding mask. Each has its own padding.",
    "整批文本用的是同一个填充掩码，而每段文本的填充各不相同。",
)
PADDING_INVERTED = a_case_of(kinds.INVERTED,
    "The padding mask is inverted: the pads can be seen, and the real tokens cannot.",
    "填充掩码弄反了：填充看得见，真实的 token 反而看不见。",
)
SHARED_PADDING = [
    lambda real: real[:1].expand_as(real), lambda real: real[-1:].expand_as(real),
    lambda real: real.any(0).expand_as(real), lambda real: real.all(0).expand_as(real),
]
# A side is a function of the keys' and the queries' positions.
SIDES: Settings = {MASK_FLIPPED: [torch.ge]}
SHIFTS: Settings = {DIAGONAL_HIDDEN: [-1], NEXT_VISIBLE: [1]}
INVERTED: Settings = {MASK_FLIPPED: [torch.logical_not]}


def triangle(n_queries: int, n_keys: int, offset: int, side: Step = torch.le) -> Tensor:
    return side(torch.arange(n_keys), torch.arange(n_queries)[:, None] + offset)


def everything(keys: Tensor, queries: Tensor) -> Tensor:
    return (keys <= queries) | True


def packed(
    documents: Tensor, together: Step = torch.eq, side: Step = torch.le, shift: int = 0,
    join: Step = torch.logical_and, result: Step = same,
) -> Tensor:
    n = len(documents)
    return result(join(together(documents[:, None], documents), triangle(n, n, shift, side)))


PACKED = Options(
    packed,
    together={
        DOCUMENTS_MIXED: [everything],
        a_case_of(kinds.REVERSED,
            "Tokens see the other documents, and not their own.",
            "token 看得见别的文档，却看不见自己所在的文档。",
        ): [torch.ne],
        a_case_of(kinds.OPERATOR,
            "You compare which document id is larger. The ids are only names: test for equality.",
            "你比较的是文档编号的大小。编号只是名字，应当判断它们是否相等。",
        ): [torch.ge, torch.le],
        a_case_of(kinds.EXTRA,
            "Document 0 is treated as padding, but it is a document like any other.",
            "0 号文档被当成了填充，其实它和别的文档没有区别。",
        ): [lambda a, b: (a == b) & (b != 0)],
    },
    side={**SIDES, FUTURE_VISIBLE: [everything]},
    shift=SHIFTS,
    join={JOINED_BY_OR: [torch.logical_or]},
    result=INVERTED,
)


def causal_and_padding(
    real: Tensor, kept: Step = same, spread: Step = lambda real: real[:, None],
    side: Step = torch.le, shift: int = 0, join: Step = torch.logical_and, result: Step = same,
) -> Tensor:
    n = real.shape[1]
    return result(join(triangle(n, n, shift, side), spread(kept(real))))


CAUSAL_AND_PADDING = Options(
    causal_and_padding,
    kept={
        PADDING_VISIBLE: [torch.ones_like],
        PADDING_INVERTED: [torch.logical_not],
        ONE_MASK_FOR_ALL: SHARED_PADDING,
        a_case_of(kinds.VARIABLE,
            "You use only the number of real tokens, as if the padding were always on one side. "
            "It can be anywhere.",
            "你只用了真实 token 的个数，相当于假定填充总在某一侧。填充可能出现在任何位置。",
        ): [lambda real: real.sort(descending=True).values, lambda real: real.sort().values],
    },
    spread={
        QUERIES_MASKED: [lambda real: real[..., None], lambda r: r[:, None] & r[..., None]],
        a_case_of(broken.SPARE_AXIS,
            "Your mask has an extra axis of size 1, as for heads. This task has no head axis.",
            "你的掩码多了一个大小为 1 的维，像是留给头的。这道题里没有头这一维。",
        ): [lambda real: real[:, None, None]],
        a_case_of(kinds.NEW_AXIS,
            "The padding mask has no axis for the queries, so its batch axis is lined up "
            "with them.",
            "填充掩码缺少查询这一维，它的批次维就对到了查询上。",
        ): [same],
    },
    side={**SIDES, FUTURE_VISIBLE: [everything]},
    shift=SHIFTS,
    join={JOINED_BY_OR: [torch.logical_or]},
    result={
        **INVERTED,
        a_case_of(kinds.EXTRA,
            "A pad can see itself. In this task, no query may see a pad.",
            "填充能看到它自己。在这道题里，任何查询都不能看到填充。",
        ): [lambda mask: mask | torch.eye(mask.shape[-1], dtype=torch.bool)],
    },
)


def source_padding(
    lengths: Tensor, n_target: int, n_source: int, shift: int = 0, kept: Step = same,
    rows: Step = same, causal: Step = same, shape: Step = same,
) -> Tensor:
    real = kept(torch.arange(n_source) < lengths[:, None] + shift)
    real_rows = torch.arange(n_target)[:, None] < lengths[:, None, None]
    return shape(causal(rows(real[:, None].expand(-1, n_target, -1), real_rows)))


SOURCE_PADDING = Options(
    source_padding,
    shift={
        a_case_of(kinds.OFF_BY_ONE,
            "The first pad is visible. A source of length n fills the columns 0 to n − 1.",
            "第一个填充可以被看到。长度为 n 的源序列占的是第 0 到第 n − 1 列。",
        ): [1],
        a_case_of(kinds.OFF_BY_ONE,
            "The last real token is hidden. A source of length n fills the columns 0 to n − 1.",
            "最后一个真实的 token 被挡住了。长度为 n 的源序列占的是第 0 到第 n − 1 列。",
        ): [-1],
    },
    kept={
        MASK_FLIPPED: [torch.logical_not],
        PADDING_VISIBLE: [torch.ones_like],
        ONE_MASK_FOR_ALL: SHARED_PADDING,
        a_case_of(kinds.WRONG_END,
            "You hide the first columns. Here the padding is on the right.",
            "你挡住的是前几列，而这里的填充在右侧。",
        ): [lambda real: real.flip(-1)],
    },
    rows={
        a_case_of(kinds.AXIS,
            "The source's length hides rows. Rows are target positions, and the length says "
            "nothing about them.",
            "你用源序列的长度挡住了行。行对应目标位置，与源序列的长度无关。",
        ): [torch.logical_and, lambda mask, rows: rows.expand_as(mask)],
        a_case_of(broken.REARRANGED,
            "The rows of different texts are mixed. `repeat` tiles the whole batch, so a reshape "
            "after it does not group each text's copies.",
            "不同文本的行混在了一起。`repeat` 是把整批平铺，之后再变形，"
            "并不能把同一段文本的副本归到一起。",
        ): [lambda mask, _: mask.transpose(0, 1).reshape(mask.shape)],
    },
    causal={CAUSAL_CROSS_ATTENTION: [torch.tril, lambda m: m.tril(m.shape[2] - m.shape[1])]},
    shape={
        AXES_SWAPPED: [lambda mask: mask.mT],
        a_case_of(broken.AXIS_LENGTH,
            "The mask has one row for each text, and needs one for each target position.",
            "每段文本的掩码只有一行，而每个目标位置都需要一行。",
        ): [lambda mask: mask[:, :1], lambda mask: mask[:, 0]],
        a_case_of(broken.AXES_ORDER,
            "The batch axis is not the first.", "批次维不在最前面。",
        ): [lambda mask: mask.transpose(0, 1)],
    },
)


def after_cache(
    n_new: int, n_cached: int, offset: Step = lambda new, cached: cached, shift: int = 0,
    side: Step = torch.le, blocks: Step = lambda old, new: [old, new], result: Step = same,
) -> Tensor:
    mask = triangle(n_new, n_cached + n_new, offset(n_new, n_cached) + shift, side)
    return result(torch.cat(blocks(mask[:, :n_cached], mask[:, n_cached:]), dim=1))


WRONG_OFFSET = a_case_of(kinds.NUMBER,
    "The triangle is moved by the wrong amount. The first new token stands just after the cached "
    "ones: in which column is that?",
    "三角形平移的距离不对。第一个新 token 紧跟在缓存的 token 之后，那是第几列？",
)
CACHE_MASK_OPTIONS: dict[str, Settings] = {
    "offset": {
        ALIGNED_TOP_LEFT: [lambda new, cached: 0],
        WRONG_OFFSET: [lambda new, cached: new, lambda new, cached: -cached,
                       lambda new, cached: cached - new, lambda new, cached: new - cached],
    },
    "shift": SHIFTS,
    "side": {**SIDES, FUTURE_VISIBLE: [everything]},
    "blocks": {
        a_case_of(kinds.ORDER,
            "The cache's columns stand after the new tokens' columns. The cached tokens "
            "came first.",
            "缓存的列排在了新 token 的列之后，而缓存的 token 在前。",
        ): [lambda old, new: [new, old], lambda old, new: [new & new.T, old]],
        a_case_of(broken.STRICT,
            "The new tokens cannot see the cache, although all of it is their past.",
            "新 token 看不到缓存，可是缓存里全是它们的上文。",
        ): [lambda old, new: [old & False, new]],
        a_case_of(broken.STRICT,
            "A new token cannot see the new tokens before it.",
            "新 token 看不到排在它前面的新 token。",
        ): [lambda old, new: [old, new & new.T], lambda old, new: [old, new & False]],
    },
    "result": INVERTED,
}
AFTER_CACHE = Options(
    after_cache,
    **CACHE_MASK_OPTIONS | {"result": {
        **INVERTED,
        a_case_of(broken.AXES_ORDER,
            "The mask is transposed. It has a row for each new token, and a column for each key.",
            "掩码转置了。每个新 token 对应一行，每个键对应一列。",
        ): [lambda mask: mask.T],
        a_case_of(broken.AXIS_LENGTH,
            "The mask has too few columns. The keys are the cached tokens and the new "
            "ones together.",
            "掩码的列数不够。键既包括缓存的 token，也包括新的 token。",
        ): [lambda mask: mask[:, : -len(mask)], lambda mask: mask[:, -len(mask) :]],
    }},
)
