"""Three faulty decoders: predict the fault, then fix it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.exercise import ProseQuestion
from lecture_lib.grading.finite_fill import AttentionExercise
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.attention import CHUNK
from lecture_lib.grading.mistakes.norms import (
    RESCALE,
    RUNNING_MEAN,
)
from lecture_lib.grading.values import ChoiceExercise
from lecture_lib.nn.attention import attention, causal_mask

NOTEBOOK = "08_debugging_decoders"
HAND = ("a hand-sized input", "可以手算的输入")
RANDOM = ("random inputs", "随机输入")


def by_peak(x: Tensor, dims: tuple[int, ...]) -> Tensor:
    return x / x.abs().amax(dim=dims, keepdim=True)


def rescale_tokens(x: Tensor) -> Tensor:
    return by_peak(x, (2,))


def running_summary(x: Tensor) -> Tensor:
    return x + x.cumsum(dim=1) / torch.arange(1, x.shape[1] + 1)[:, None]


def chunk_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attention(q, k, v, causal_mask(q.shape[-2], k.shape[-2]))[0]


def fused(q: Tensor, k: Tensor, v: Tensor, is_causal: bool) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)


def vector_cases() -> list[Case]:
    hand = torch.tensor([[[1.0, -2.0], [4.0, 2.0]], [[3.0, 1.0], [-1.0, 8.0]]])
    shapes = [(2, 5, 3), (3, 1, 4), (1, 7, 2)]
    return [Case(HAND, (hand,)), *(Case(RANDOM, (torch.randn(shape),)) for shape in shapes)]


def chunk_cases() -> list[Case]:
    def case(about: tuple[str, str], n_new: int, n_keys: int) -> Case:
        q, k = torch.randn(2, 3, n_new, 8), torch.randn(2, 3, n_keys, 8)
        return Case(about, (q, k, torch.randn_like(k)))

    values = torch.tensor([[[[0.0], [6.0], [12.0]]]])  # equal scores: the mean of what is seen
    return [
        Case(HAND, (torch.zeros(1, 1, 2, 1), torch.zeros(1, 1, 3, 1), values)),
        case(("a whole pass", "一次完整的前向计算"), 5, 5),
        case(("one token after a cache", "缓存之后的单个 token"), 1, 6),
        case(("a chunk after a cache", "缓存之后的多个 token"), 4, 7),
    ]


EXERCISES = [
    ChoiceExercise(
        id="rescale_fault",
        notebook=NOTEBOOK,
        number=1,
        name=("Decoder G: predict", "解码器 G：预测"),
        hints=[("With no `dim`, how many numbers does `max()` return? What can change it?",
                "不带 `dim` 的 `max()` 返回几个数？哪些输入能改变它？")],
        right="D",
        replies={
            "A": ("All are divided by the same number, yes. But where does that number come from?",
                  "所有位置确实都除以同一个数。但这个数是怎样得到的？"),
            "B": ("The future can change the maximum. Can anything else change it?",
                  "未来的 token 确实能改变最大值。还有什么能改变它？"),
            "C": ("Another row can change the maximum. What about a later token in the same row?",
                  "别的行确实能改变最大值。那同一行里靠后的 token 呢？"),
            "D": ("One number is taken from the whole tensor, so any token in any row can move "
                  "every output.",
                  "这个数取自整个张量，所以任何一行的任何一个 token 都可能影响全部输出。"),
        },
    ),
    FunctionExercise(
        id="rescale_tokens",
        notebook=NOTEBOOK,
        number=2,
        name=("Decoder G: fix", "解码器 G：修复"),
        hints=[("Each token needs a maximum of its own, over its features' absolute values.",
                "每个 token 都要有自己的最大值，取自它各个特征的绝对值。"),
               ("`amax` takes a `dim`, and `keepdim=True` lets the result broadcast.",
                "`amax` 可以指定 `dim`；加上 `keepdim=True`，结果才能正确广播。")],
        right=rescale_tokens,
        cases=vector_cases,
        options=RESCALE,
        given=lambda x: by_peak(x, (0, 1, 2)),
    ),
    ChoiceExercise(
        id="summary_fault",
        notebook=NOTEBOOK,
        number=3,
        name=("Decoder H: predict", "解码器 H：预测"),
        hints=[("x is (batch, seq_len, d_model). Which positions are in position 0's mean?",
                "x 的形状是 (batch, seq_len, d_model)。位置 0 的均值包含哪些位置？")],
        right="B",
        replies={
            "A": ("The mask acts inside attention only. This mean is outside it.",
                  "掩码只管注意力内部，而这个均值在注意力之外。"),
            "B": ("Every position gets the mean of all positions, whatever the mode.",
                  "不论哪种模式，每个位置拿到的都是全部位置的均值。"),
            "C": ("A shift or a centred window gives that. A mean covers more positions.",
                  "那是移位或居中窗口的特征。均值覆盖的范围要大得多。"),
            "D": ("BatchNorm behaves so because it reads the mode. Does this function?",
                  "BatchNorm 会这样，是因为它要看当前模式。这个函数看吗？"),
        },
    ),
    FunctionExercise(
        id="running_summary",
        notebook=NOTEBOOK,
        number=4,
        name=("Decoder H: fix", "解码器 H：修复"),
        hints=[("Position t gets its own vector plus the mean of positions 0 to t inclusive.",
                "位置 t 的结果，是它自己的向量加上位置 0 到 t（含 t）的均值。"),
               ("`cumsum` gives every running sum at once. Divide them by 1, 2, 3 and so on.",
                "`cumsum` 一次就能算出所有的累加和，再沿序列维分别除以 1、2、3……")],
        right=running_summary,
        cases=vector_cases,
        options=RUNNING_MEAN,
        given=lambda x: x + x.mean(dim=1, keepdim=True),
    ),
    ChoiceExercise(
        id="chunk_fault",
        notebook=NOTEBOOK,
        number=5,
        name=("Decoder I: predict", "解码器 I：预测"),
        hints=[("`is_causal=True` lets query i see keys 0 to i. When is query i not position i?",
                "`is_causal=True` 让第 i 个查询看到第 0 到 i 个键。"
                "什么时候第 i 个查询不是位置 i？")],
        right="C",
        replies={
            "A": ("In a whole pass there are as many queries as keys, so the mask is correct.",
                  "完整的前向计算里，查询和键一样多，掩码是对的。"),
            "B": ("One new token gets no mask, and needs none: every key is in its past.",
                  "单个新 token 没有加掩码，也确实不需要：所有的键都不在它后面。"),
            "C": ("The kernel aligns its mask top left, so the first new token sees key 0 only. "
                  "Tests that decode one token at a time never find it.",
                  "算子的掩码对齐左上角，第一个新 token 只看得见第 0 个键。"
                  "只做逐个 token 解码的测试永远发现不了它。"),
            "D": ("Draw the kernel's mask for 2 queries and 5 keys. What does the first query see?",
                  "画一画 2 个查询、5 个键时算子造出的掩码。第一个查询看得见什么？"),
        },
    ),
    AttentionExercise(
        id="chunk_attention",
        notebook=NOTEBOOK,
        number=6,
        name=("Decoder I: fix", "解码器 I：修复"),
        hints=[("No value of `is_causal` suits a chunk after a cache. Pass a mask instead.",
                "缓存之后一次来多个 token 时，`is_causal` 取什么值都不对。请改为传入掩码。"),
               ("The queries are the last positions of the keys. Both counts are in the shapes.",
                "查询是键的最后几个位置。两者的个数都可以从形状里读出来。")],
        right=chunk_attention,
        cases=chunk_cases,
        options=CHUNK,
        from_qkv=lambda q, k, v: (q[None], k[None], v[None]),
        given=lambda q, k, v: fused(q, k, v, q.shape[-2] > 1),
    ),
]  # fmt: skip

QUESTIONS = [
    ProseQuestion(
        id="own_audit_explanation",
        notebook=NOTEBOOK,
        text=("What did the audit of your own model find, and what does it leave unchecked?",
              "审计你自己的模型发现了什么？还有哪些没有查到？"),
    ),
]  # fmt: skip
