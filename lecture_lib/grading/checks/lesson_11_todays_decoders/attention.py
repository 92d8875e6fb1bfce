"""The sliding window, QK-norm, and the cache of latent attention."""

import torch
from torch import Tensor

from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes import todays_attention as ways
from lecture_lib.grading.parts import Part
from lecture_lib.grading.values import ValueExercise
from lecture_lib.nn.attention import attention
from lecture_lib.nn.block import RMSNorm
from lecture_lib.nn.sliding_window import window_mask

NOTEBOOK = "11_todays_decoders"

# fmt: off
LATENT_DOUBLED = Mistake(
    "latent_counted_twice", ("The latent vector counted twice", "潜向量算了两次"),
    ("You count for keys and for values separately. In latent attention, both are made from the "
     "same latent vector, which is stored once.",
     "你把键和值分开各算了一次。在潜在注意力中，两者都由同一个潜向量算出，它只需存一份。"),
)
LATENT_FOR_EACH_HEAD = Mistake(
    "latent_for_each_head", ("Counted for each head", "每个头都算了一份"),
    ("You count a part of the cache once for each head. All heads share the latent vector, and "
     "also the key that RoPE rotates.",
     "缓存的某一部分被你按每个头各算了一份。潜向量和用于 RoPE 的键，都是所有头共用的。"),
)
ROTARY_KEY_LEFT_OUT = Mistake(
    "rotary_key_left_out", ("The rotary key left out", "漏掉了用于 RoPE 的键"),
    ("You count only the latent vector. The small key that RoPE rotates is cached beside it.",
     "你只算了潜向量。用于 RoPE 的那个小的键，也要和它一起缓存。"),
)
NUMBERS_FOR_BYTES = Mistake(
    "bytes_per_number_wrong", ("The wrong size of a number", "每个数的字节数不对"),
    ("The number of bytes for each number is wrong. A byte has 8 bits.",
     "每个数所占的字节数不对。一个字节是 8 位。"),
)
ONE_LAYER = Mistake(
    "layers_left_out", ("Only one layer counted", "只算了一层"),
    ("You count only one layer. Every layer has its own.",
     "你只算了一层，而每一层都有自己的一份。"),
)
# fmt: on


def latent_bytes(
    copies: int = 1, heads: tuple[int, int] = (1, 1), rotary: int = 64, size: int = 2, n: int = 27
) -> int:
    return copies * (heads[0] * 512 + heads[1] * rotary) * size * n


def window_cases() -> list[Case]:
    return [
        Case(("four tokens and a window of 2", "四个 token，窗口为 2"), (4, 2)),
        Case(("a window of 1", "窗口为 1"), (3, 1)),
        Case(("a window longer than the text", "窗口比文本长"), (3, 5)),
        Case(("a single token", "只有一个 token"), (1, 2)),
        *(Case(("longer texts", "更长的文本"), sizes) for sizes in [(7, 3), (12, 5)]),
    ]


def step_cases() -> list[Case]:
    def random(n_cached: int, window: int, d_k: int = 5) -> tuple[object, ...]:
        return *torch.randn(3, 2, 1, d_k), *torch.randn(2, 2, n_cached, d_k), window

    zeros, values = torch.zeros(1, 3, 1), torch.tensor([[[1.0], [2.0], [6.0]]])
    hand = zeros[:, 2:], zeros[:, 2:], values[:, 2:], zeros[:, :2], values[:, :2], 2
    return [
        Case(("equal scores and a window of 2", "分数全都相等，窗口为 2"), hand),
        Case(("a cache that is longer than the window", "缓存比窗口长"), random(7, 3)),
        Case(("a cache that is shorter than the window", "缓存比窗口短"), random(3, 6, d_k=7)),
        Case(("a window of 1", "窗口为 1"), random(3, 1)),
        Case(("an empty cache", "缓存为空"), random(0, 4)),
    ]


def rotate(x: Tensor) -> Tensor:
    """RoPE, with a quarter of a full rotation at position 1 for the first pair."""
    a, b = x.chunk(2, dim=-1)
    angles = torch.arange(x.shape[-2])[:, None] * (torch.pi / 2) / (1 + torch.arange(a.shape[-1]))
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def norm_cases() -> list[Case]:
    rope, two_heads = Part("RoPE", rotate), torch.tensor([[[1.0, 1.0, 3.0, 3.0]]])
    two_positions = torch.tensor([[[1.0, 0.0], [1.0, 0.0]]])
    return [
        Case(
            ("two heads of different sizes", "两个大小不同的头"),
            (two_heads, torch.ones(2), rope, 0.0),
        ),
        Case(
            ("unequal weights, and a rotation by 90°", "权重不相等，且旋转 90°"),
            (two_positions, torch.tensor([1.0, 2.0]), rope, 0.0),
        ),
        Case(("a batch", "一批输入"), (torch.randn(2, 5, 12), torch.rand(4) + 0.5, rope, 1e-6)),
        Case(("a large ε", "很大的 ε"), (torch.randn(3, 4, 12), torch.randn(6), rope, 0.5)),
    ]


# fmt: off
EXERCISES = [
    FunctionExercise(
        id="sliding_window_mask", notebook=NOTEBOOK, number=5,
        name=("The sliding window's mask", "滑动窗口的掩码"),
        hints=[
            ("Make the matrix of distances, i − j, for query i and key j. Which distances "
             "are seen?",
             "先算出距离矩阵 i − j，其中 i 是查询，j 是键。哪些距离是可见的？"),
            ("The smallest distance that is seen is 0, and there are `window` distances in all.",
             "可见的最小距离是 0，可见的距离一共有 `window` 个。"),
        ],
        right=lambda n_tokens, window: ways.window(n_tokens, window),
        cases=window_cases, options=ways.WINDOW, wrong=ways.BOTH_WAYS,
        returns_mask=True, forbidden=[window_mask],
    ),
    FunctionExercise(
        id="windowed_step", notebook=NOTEBOOK, number=6,
        name=("A decode step with a window", "带窗口的解码步骤"),
        hints=[
            ("Join the cache and the new token first. Then keep as many keys as the last row of "
             "your mask has True entries.",
             "先把缓存和新 token 拼起来。你的掩码最后一行有几个 True，就保留几个键。"),
            ("`keys[:, -n:]` keeps the last n, or all if there are fewer. No mask is needed then.",
             "`keys[:, -n:]` 保留最后 n 个；不足 n 个时全部保留。这样就不再需要掩码了。"),
        ],
        right=lambda q, k, v, old_k, old_v, window: ways.windowed(q, k, v, old_k, old_v, window),
        cases=step_cases, options=ways.WINDOWED_STEP, forbidden=[attention, window_mask],
    ),
    ValueExercise(
        id="latent_cache_bytes", notebook=NOTEBOOK, number=7,
        name=("The cache of latent attention", "潜在注意力的缓存"),
        hints=[("Which two vectors does one layer store for one token? Does the number of heads "
                "change their size?",
                "对一个 token，每一层要存哪两个向量？它们的大小与头的个数有关吗？")],
        right=latent_bytes(),
        why=("Multi-head attention with 16 heads of size 128 would store about 7 times as much.",
             "如果改用 16 个头、每头 128 维的多头注意力，缓存大约是它的 7 倍。"),
        formula=latent_bytes,
        slips={
            LATENT_DOUBLED: [{"copies": 2}],
            LATENT_FOR_EACH_HEAD: [{"heads": (1, 16)}, {"heads": (16, 1)}, {"heads": (16, 16)}],
            ROTARY_KEY_LEFT_OUT: [{"rotary": 0}],
            NUMBERS_FOR_BYTES: [{"size": 1}],
            ONE_LAYER: [{"n": 1}],
        },
    ),
    FunctionExercise(
        id="normed_queries", notebook=NOTEBOOK, number=8,
        name=("QK-norm", "QK 归一化"),
        hints=[
            ("d_k is the length of `weight`. There are three steps: split, normalise, rotate.",
             "d_k 就是 `weight` 的长度。一共三步：拆分多头、归一化、旋转。"),
            ("After the split, the last axis holds one head's features, so an RMSNorm over the "
             "last axis treats each head by itself.",
             "拆分之后，最后一维就是一个头的特征，所以沿最后一维做 RMSNorm，"
             "就是对每个头单独归一化。"),
        ],
        right=lambda q, weight, rotate, eps: ways.normed(q, weight, rotate, eps),
        cases=norm_cases, options=ways.QK_NORM, forbidden=[RMSNorm.forward],
    ),
]
