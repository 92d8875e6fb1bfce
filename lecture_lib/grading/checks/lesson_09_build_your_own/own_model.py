"""The student's own embedding, attention layer, block and decoder."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_trials as trials
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import (
    built,
    differ,
    edited,
    run,
)
from lecture_lib.grading.diagnosis.broken import NOT_SUMMING
from lecture_lib.grading.exercise import ProseQuestion, Text
from lecture_lib.grading.mask_mistakes import MASK_FLIPPED
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.nn.attention import MultiHeadAttention, attention
from lecture_lib.nn.block import Block, FeedForward, GatedFeedForward, LayerNorm, RMSNorm
from lecture_lib.nn.model import Stack
from lecture_lib.probing.outputs import gaps

NOTEBOOK = "09_build_your_own"
OUR_MODULES = [Stack, Block, MultiHeadAttention, FeedForward, GatedFeedForward, LayerNorm, RMSNorm]
OUR_PARTS = [attention, *(vars(kind)["forward"] for kind in OUR_MODULES)]
Answer = Callable[..., Any]
Stage = partial(
    DesignExercise, notebook=NOTEBOOK, faults=[*faults.FAULTS, MASK_FLIPPED], forbidden=OUR_PARTS
)


def some_ids(vocab_size: int, length: int) -> torch.Tensor:
    """Three rows, in each of which the tokens all differ. The size is even: see `edited`."""
    return torch.stack([torch.randperm(vocab_size)[:length] for _ in range(3)])


def examine_embedding(answer: Answer) -> list[Text]:
    with built(answer, vocab_size=14, width=10, context_length=7) as model:
        ids = some_ids(14, 7)
        trials.runs_at_any_length(model, torch.full((3, 7), 13), 10)
        warnings = trials.behaves(model, ids, 10)
        moved = gaps(run(model, edited(ids, (slice(None), 2))), run(model, ids)) > 0
        if moved.tolist() != [[t == 2 for t in range(7)]] * 3:
            raise Fault(faults.TOKENS_IGNORED)
        same_token = run(model, torch.zeros_like(ids))
        if not differ(same_token[:, 1:], same_token[:, :-1]):
            raise Fault(faults.NO_POSITIONS)
    return warnings


def examine_attention(answer: Answer) -> list[Text]:
    with built(answer, width=32, n_heads=4) as model:
        x = torch.randn(3, 7, 32)
        warnings = trials.behaves(model, x, 32) + trials.is_causal(model, x)
        averages = run(model, x[:, :1].repeat(1, 7, 1))  # any average of equal values is that value
        if differ(averages[:, 1:], averages[:, :-1]):
            raise Fault(NOT_SUMMING)
        four_heads = run(model, x)
    with built(answer, width=32, n_heads=2) as model:
        if not differ(run(model, x), four_heads):
            raise Fault(faults.ONE_HEAD)
    with built(answer, width=12, n_heads=2) as model:
        trials.runs_at_any_length(model, torch.randn(3, 9, 12), 12)
    return warnings


def examine_block(answer: Answer) -> list[Text]:
    with built(answer, width=32, n_heads=4) as model:
        x = torch.randn(3, 7, 32)
        warnings = trials.behaves(model, x, 32) + trials.is_causal(model, x)
        nodes = trials.graph(model, x)
        if trials.fewest_products(nodes):
            raise Fault(faults.NO_RESIDUAL)
        if trials.count_weights(model) < 4.4 * 32**2:
            raise Fault(faults.NO_FEED_FORWARD)
        trials.has_activations(nodes, 32)
        large = run(model, 1000 * x) / 1000
    passed_through = x * (large * x).sum(dim=(0, 1)) / x.square().sum(dim=(0, 1))
    if (large - passed_through).norm() > 0.1 * x.norm():
        raise Fault(faults.NO_NORM)
    return warnings


def examine_decoder(answer: Answer) -> list[Text]:
    sizes = {"vocab_size": 26, "width": 32, "n_heads": 4, "n_layers": 2, "context_length": 9}
    with built(answer, **sizes) as model:
        ids = some_ids(26, 9)
        warnings = trials.behaves(model, ids, 26)
        logits = run(model, ids)
        sums_to_one = [(logits.sum(dim=axis) - 1).abs().max() < 1e-3 for axis in (1, 2)]
        if logits.min() >= 0:
            raise Fault(faults.PROBABILITIES if any(sums_to_one) else faults.SQUASHED)
        warnings += trials.is_causal(model, ids[:, :7])
        n_weights, nodes = trials.count_weights(model), trials.graph(model, ids)
    # With one layer, the mask alone gives the last token no hint of the others' order.
    with built(answer, **sizes | {"n_layers": 1}) as shallow:
        shuffled = torch.cat([ids[:, :-1].flip(1), ids[:, -1:]], dim=1)
        if not differ(run(shallow, ids)[:, -1], run(shallow, shuffled)[:, -1]):
            raise Fault(faults.NO_POSITIONS)
        if n_weights <= trials.count_weights(shallow):
            raise Fault(faults.LAYERS_SHARED)
        if trials.fewest_products(nodes) > trials.fewest_products(trials.graph(shallow, ids)):
            raise Fault(faults.NO_RESIDUAL)
    trials.has_activations(nodes, 32)
    with built(answer, vocab_size=70, width=24, n_heads=2, n_layers=3, context_length=40) as other:
        trials.runs_at_any_length(other, 69 - some_ids(40, 40), 70)
    return warnings


EXERCISES = [
    Stage(
        id="my_embedding",
        number=3,
        name=("Tokens and positions", "token 与位置"),
        hints=[
            (
                "You need two embeddings with vectors of the same size, d_model: one has a row "
                "for each token, and the other a row for each position.",
                "需要两个嵌入，向量的维度都是 d_model：token 嵌入每个 token 一行，"
                "位置嵌入每个位置一行。",
            ),
            (
                "The positions are `torch.arange` of the input's own length. Their vectors "
                "broadcast over the batch.",
                "位置就是按输入的实际长度生成的 `torch.arange`。它们的向量会沿批量维自动广播。",
            ),
        ],
        parameters=["vocab_size", "width", "context_length"],
        examine=examine_embedding,
        checked=(
            "any length; the weights train; each vector depends on its token and its position",
            "任意长度；权重能被训练；向量既反映 token，也反映位置",
        ),
    ),
    Stage(
        id="my_self_attention",
        number=4,
        name=("An attention module", "注意力模块"),
        hints=[
            (
                "`__init__` makes four linear layers. `forward` goes through the lesson's table of "
                "shapes: print the shape after every line.",
                "`__init__` 里建四个线性层。`forward` 按照课文中的形状表逐步计算："
                "每写一行就打印一次形状。",
            ),
            (
                "The middle part is exercise 6 of lesson 5. Build the causal mask in `forward`, "
                "from the input's length.",
                "中间部分就是练习 5 的第 6 题。因果掩码要在 `forward` 里按输入的长度构造。",
            ),
        ],
        parameters=["width", "n_heads"],
        examine=examine_attention,
        checked=(
            "any length; the weights train; the texts of a batch do not affect each other; it "
            "reads all of the past and none of the future; it is a weighted average; it has "
            "several heads",
            "任意长度；权重能被训练；同一批次的文本互不影响；看得到全部过去，看不到未来；"
            "是加权平均；有多个头",
        ),
    ),
    Stage(
        id="my_block",
        number=5,
        name=("A block", "一个块"),
        hints=[
            (
                "Four parts: two norms, your attention, and a feed-forward network, for which "
                "you can use `nn.Sequential`.",
                "一共四个部件：两个归一化、你的注意力，还有前馈网络，后者用 `nn.Sequential` 就行。",
            ),
            (
                "`forward` is two lines, each with a residual addition.",
                "`forward` 只有两行，每行各有一次残差相加。",
            ),
        ],
        parameters=["width", "n_heads"],
        examine=examine_block,
        checked=(
            "any length; the weights train; causal; residuals, norms and a feed-forward network",
            "任意长度；权重能被训练；是因果的；有残差、归一化和前馈网络",
        ),
    ),
    Stage(
        id="my_decoder",
        number=6,
        name=("The whole decoder", "完整的解码器"),
        hints=[
            (
                "Embedding, blocks, a final norm, and the LM head: a linear layer from d_model to "
                "vocab_size.",
                "嵌入、若干个块、最终归一化层，再加语言模型头（d_model 到 vocab_size 的线性层）。",
            ),
            (
                "Keep the blocks in an `nn.ModuleList`, and pass x through them in a loop.",
                "把各个块放进 `nn.ModuleList`，用循环让 x 依次通过它们。",
            ),
        ],
        parameters=["vocab_size", "width", "n_heads", "n_layers", "context_length"],
        examine=examine_decoder,
        checked=(
            "three sizes, at any length; the weights train; logits; causal in both modes; the "
            "texts of a batch do not affect each other; token order matters; separate layers with "
            "residuals",
            "三种规模、任意长度；权重能被训练；输出的是 logits；两种模式下都是因果的；"
            "同一批次的文本互不影响；能区分 token 的顺序；各层独立且带残差",
        ),
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="study_prediction",
        notebook=NOTEBOOK,
        text=(
            "What one thing will you change in your decoder, and what do you expect?",
            "你要改动解码器的哪一处？预计会有什么结果？",
        ),
    ),
    ProseQuestion(
        id="study_report",
        notebook=NOTEBOOK,
        text=(
            "What did your runs show, and what do they not show?",
            "你的实验说明了什么？又有什么是它说明不了的？",
        ),
    ),
]
