"""The KV cache: its mask, one step with it, and its size."""

from functools import partial

import torch
from torch import Tensor

from lecture_lib.grading.checks.lesson_01_causal_mask.attention import masked_attention
from lecture_lib.grading.checks.lesson_05_block_assembly.block import FULL_WIDTH_HEADS
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.finite_fill import AttentionExercise
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.mistakes.attention import STEP
from lecture_lib.grading.mistakes.masks import AFTER_CACHE
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.nn.attention import causal_mask

NOTEBOOK = "06_padding_and_cache"

CACHE_MISCOUNTED = Mistake(
    "cache_miscounted",
    ("Cached tensors miscounted", "缓存的张量数错了"),
    (
        "You count too few or too many vectors for each token. Of queries, keys and values, which "
        "will a later token need again?",
        "每个 token 要缓存几个向量，你数得不对。"
        "查询、键、值三者之中，后面的 token 还会再用到哪些？",
    ),
)
ONE_LAYER_CACHED = Mistake(
    "one_layer_cached",
    ("Only one layer or head counted", "只算了一层或一个头"),
    (
        "You count only one layer, or only one head in each layer. Every head of every layer has "
        "a cache of its own.",
        "你只算了一层，或者每层只算了一个头。每一层的每个头都有自己的缓存。",
    ),
)
ONE_TOKEN_CACHED = Mistake(
    "one_token_cached",
    ("Only one token counted", "只算了一个 token"),
    (
        "You count only one token. The cache keeps every token of the text so far.",
        "你只算了一个 token。缓存里保存着到目前为止的每一个 token。",
    ),
)
BYTES_COUNTED = Mistake(
    "bytes_counted",
    ("Bytes in place of numbers", "算成了字节数"),
    (
        "Your count has a factor of 2 or 4 too many, as a count of bytes would. The task asks how "
        "many numbers there are.",
        "你的结果多乘了 2 或 4，按字节计算就会这样。题目问的是有多少个数。",
    ),
)


def cache_size(
    n_vectors: int = 2, n_layers: int = 12, d_k: int = 64, n_tokens: int = 1000, size: int = 1
) -> int:
    return n_vectors * n_layers * 12 * d_k * n_tokens * size


def grid(n_new: int, n_cached: int) -> Tensor:
    return torch.ones(n_new, n_cached + n_new, dtype=torch.bool)


def cached_mask(n_new: int, n_cached: int) -> Tensor:
    return grid(n_new, n_cached).tril(n_cached)


def mask_cases() -> list[Case]:
    return [
        Case(("two new tokens after one cached", "缓存一个、新来两个"), (2, 1)),
        Case(("a single new token", "只有一个新 token"), (1, 3)),
        Case(("an empty cache", "缓存为空"), (3, 0)),
        Case(("the very first token", "第一个 token"), (1, 0)),
        *(
            Case(("longer chunks", "更长的片段"), sizes)
            for sizes in [(3, 4), (5, 2), (4, 4), (7, 13)]
        ),
    ]


def step(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    old_k: Tensor,
    old_v: Tensor,
    *,
    late: bool = False,
    shift: int | None = None,
) -> Tensor:
    """One cached step; wrongly, with the cache put last or the triangle shifted otherwise."""
    n_cached = old_k.shape[-2]
    k, v = (
        torch.cat([new, old] if late else [old, new], -2) for new, old in [(k, old_k), (v, old_v)]
    )
    return masked_attention(
        q, k, v, grid(q.shape[-2], n_cached).tril(n_cached if shift is None else shift)
    )


def step_cases() -> list[Case]:
    zeros, values = torch.zeros(1, 3, 1), torch.tensor([[[3.0], [9.0], [30.0]]])
    hand = zeros[:, 1:], zeros[:, 1:], values[:, 1:], zeros[:, :1], values[:, :1]
    return [
        Case(
            ("equal scores, so that each output is a plain mean", "分数全都相等，输出就是简单平均"),
            hand,
        ),
        Case(
            ("a chunk", "一次读入多个 token"), (*torch.randn(3, 2, 3, 6), *torch.randn(2, 2, 4, 6))
        ),
        Case(
            ("a single new token", "只有一个新 token"),
            (*torch.randn(3, 2, 1, 4), *torch.randn(2, 2, 5, 4)),
        ),
        Case(("an empty cache", "缓存为空"), (*torch.randn(3, 2, 3, 4), *torch.randn(2, 2, 0, 4))),
    ]


EXERCISES = [
    ChoiceExercise(
        id="inference_mask_reason",
        notebook=NOTEBOOK,
        number=3,
        name=("When can the mask be left out?", "什么时候可以不加掩码？"),
        hints=[
            (
                "A mask can be left out only if it is all True. Draw it for each case.",
                "只有掩码全是 True 时，才可以省掉它。把每种情形的掩码画出来。",
            )
        ],
        right="A",
        replies={
            "A": (
                "One query at the end of the text may see every key, and the cached keys were made "
                "under the mask.",
                "位于文本末尾的唯一一个查询本来就可以看所有的键，"
                "而缓存里的键是在掩码之下算出来的。",
            ),
            "B": (
                "The last row hides nothing, but the earlier rows would now look ahead, and from "
                "layer 2 on the last position reads them.",
                "最后一行确实不需要遮住任何键，但前面各行都会看到后文，"
                "而从第二层起，最后一个位置读的正是它们。",
            ),
            "C": (
                "All the cached tokens come earlier. But within a chunk, the first new token must "
                "not see the others.",
                "缓存里的确都是过去。可是在一个片段内部，对第一个新 token 来说，其余几个就是未来。",
            ),
            "D": (
                "It is true that no label leaks. But the model was trained on vectors made under "
                "the mask, and would now get different ones.",
                "确实没有标签会泄漏。但模型训练时用的是掩码之下算出的向量，"
                "现在拿到的却是另一些向量。",
            ),
        },
    ),
    FunctionExercise(
        id="cached_mask",
        notebook=NOTEBOOK,
        number=4,
        name=("The mask with a cache", "带缓存的掩码"),
        hints=[
            (
                "Draw the square causal mask of the whole text. Which of its rows are the new "
                "tokens?",
                "画出整段文本的方形因果掩码。其中哪几行是新 token？",
            ),
            (
                "New token i stands at position n_cached + i, and sees the columns up to its own.",
                "第 i 个新 token 的位置是 n_cached + i，它看得到自己那一列以及之前的各列。",
            ),
        ],
        right=cached_mask,
        cases=mask_cases,
        options=AFTER_CACHE,
        returns_mask=True,
        forbidden=[causal_mask],
        wrong={
            MASK_FLIPPED: [
                lambda new, old: grid(new, old).triu(),
                lambda new, old: grid(new, old).triu(old) | (torch.arange(old + new) < old),
            ],
        },
    ),
    ValueExercise(
        id="cache_numbers",
        notebook=NOTEBOOK,
        number=6,
        name=("The size of a cache", "缓存有多大"),
        hints=[
            (
                "Count for one token in one layer first. The head dimensions add up to the "
                "hidden size: n_heads × d_k = d_model.",
                "先算一个 token 在一层里要存多少。各头的维度之和等于隐藏维度："
                "n_heads × d_k = d_model。",
            )
        ],
        right=cache_size(),
        why=(
            "That is 74 MB in float32, for one text. Lesson 7 shows how grouped queries reduce it.",
            "按 float32 算是 74 MB，而这只是一段文本。第 7 课会讲分组查询注意力如何减小它。",
        ),
        formula=cache_size,
        slips={
            ONE_TOKEN_CACHED: [{"n_tokens": 1}],
            ONE_LAYER_CACHED: [{"n_layers": 1}],
            FULL_WIDTH_HEADS: [{"d_k": 768}],
            CACHE_MISCOUNTED: [{"n_vectors": 1}, {"n_vectors": 3}],
            BYTES_COUNTED: [{"size": 2}, {"size": 4}],
        },
    ),
    AttentionExercise(
        id="cached_step",
        notebook=NOTEBOOK,
        number=7,
        name=("Bug hunt: a cached step", "找错：带缓存的一步"),
        hints=[
            (
                "With an empty cache the code is correct. With one cached token and two new ones, "
                "write down which key each column is, and which columns each row sees.",
                "缓存为空时，这段代码是对的。设缓存里有一个 token、新来两个，写下每一列是哪个键、"
                "每一行看得到哪几列。",
            ),
            (
                "`is_causal=True` draws its triangle from the top left. `attn_mask=` takes a mask "
                "of your own.",
                "`is_causal=True` 的三角形是从左上角画起的。用 `attn_mask=` 可以传入你自己的掩码。",
            ),
        ],
        right=lambda q, k, v, old_k, old_v: step(q, k, v, old_k, old_v),
        cases=step_cases,
        options=STEP,
        from_qkv=lambda q, k, v: (q, k, v, k[:, :0], v[:, :0]),
        given=partial(step, late=True, shift=0),
    ),
]
