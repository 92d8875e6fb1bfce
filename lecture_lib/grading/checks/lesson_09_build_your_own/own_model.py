"""The student's own embedding, attention layer, block and decoder."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.grading import mask_mistakes
from lecture_lib.grading.checks.lesson_09_build_your_own import (
    attention_trials,
    embedding_trials,
    gradient_trials,
    output_trials,
    residual_trials,
    sublayer_trials,
)
from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own.block_graph import (
    SEQ_LEN,
    graph,
    products_in_the_way,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import (
    Answer,
    built,
    count_weights,
    differ,
    edited,
    model_of,
    run,
)
from lecture_lib.grading.exercise import ProseQuestion, Text
from lecture_lib.grading.mistakes.blocks import STALE_RESIDUAL
from lecture_lib.grading.mistakes.common import RESHAPE_WITHOUT_TRANSPOSE
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.nn.attention import MultiHeadAttention, attention
from lecture_lib.nn.block import Block, FeedForward, GatedFeedForward, LayerNorm, RMSNorm
from lecture_lib.nn.model import Stack
from lecture_lib.probing.graph import Node
from lecture_lib.probing.outputs import gaps
from lecture_lib.probing.subject import Subject, watch_modules
from lecture_lib.reading.residuals import residual_steps

NOTEBOOK = "09_build_your_own"
OUR_MODULES = [Stack, Block, MultiHeadAttention, FeedForward, GatedFeedForward, LayerNorm, RMSNorm]
OUR_PARTS = [attention, *(vars(kind)["forward"] for kind in OUR_MODULES)]
FROM_EARLIER_LESSONS = [
    mask_mistakes.MASK_FLIPPED,
    mask_mistakes.DIAGONAL_HIDDEN,
    mask_mistakes.MASK_IGNORED,
    mask_mistakes.MASK_MULTIPLIED,
    mask_mistakes.MASK_ADDED_AS_ONES,
    mask_mistakes.MASK_AFTER_SOFTMAX,
    mask_mistakes.SOFTMAX_WRONG_AXIS,
    RESHAPE_WITHOUT_TRANSPOSE,
    STALE_RESIDUAL,
]
Stage = partial(
    DesignExercise,
    notebook=NOTEBOOK,
    faults=[*faults.FAULTS, *FROM_EARLIER_LESSONS],
    forbidden=OUR_PARTS,
)
# No two of these sizes, their head dimensions and their square roots can be confused.
SIZES, OTHER_SIZES = {"width": 32, "n_heads": 4}, {"width": 24, "n_heads": 2}
DECODER_SIZES = {"vocab_size": 26, **SIZES, "n_layers": 2, "context_length": 9}
READY_MADE_BLOCKS = (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)
ACTIVATIONS = (F.relu, F.gelu, F.silu, F.leaky_relu, F.elu, torch.tanh, torch.sigmoid)


def some_ids(vocab_size: int, length: int) -> Tensor:
    """Three rows, in each of which the tokens all differ. The size is even: see `edited`."""
    return torch.stack([torch.randperm(vocab_size)[:length] for _ in range(3)])


def one_call(sizes: dict[str, int], answer: Answer) -> None:
    x = some_ids(26, SEQ_LEN) if "vocab_size" in sizes else torch.randn(3, SEQ_LEN, sizes["width"])
    with built(answer, 0.0, 0, **sizes) as model:
        run(model, x)


def behaves(answer: Answer, model: Subject, x: Tensor, n_outputs: int, **sizes: int) -> None:
    """What every stage must do."""
    output_trials.runs_at_any_length(model, x, n_outputs)
    model.start_from_here()  # lazy layers have now made their weights
    gradient_trials.is_registered(model, x)
    output_trials.repeats_itself(model, x)
    output_trials.keeps_rows_apart(model, x)
    with built(answer, seed=1, **sizes) as twin:
        gradient_trials.holds_no_other_weights(model, twin, x)


def attends(model: Subject, x: Tensor) -> Iterator[Text]:
    """What every stage with attention in it must do."""
    output_trials.is_causal(model, x)
    yield from attention_trials.weighs_the_past(model, x)
    yield from gradient_trials.every_weight_learns(model, x)
    output_trials.reads_all_of_the_past(model, x)
    yield from attention_trials.treats_equal_tokens_alike(model, x)
    yield from output_trials.faint_leaks(model, x)


def has_heads_and_scale(answer: Answer, ids: Tensor | None = None, **others: int) -> Iterator[Text]:
    """On new models, since the scale may be a parameter."""
    measured = []
    for sizes in (SIZES, OTHER_SIZES):
        x = torch.randn(3, SEQ_LEN, sizes["width"]) if ids is None else ids
        with built(answer, 0.0, 0, **(others | sizes)) as model:
            output_trials.require_output(model, x, others.get("vocab_size", sizes["width"]))
            measured.append(attention_trials.measure(model, x, **sizes))
    attention_trials.has_its_heads(*measured)
    yield from attention_trials.is_scaled_well(*measured)


def uses_n_heads(answer: Answer, model: Subject, x: Tensor, **sizes: int) -> None:
    """Also for attention whose heads cannot be counted. `model` has these sizes."""
    output = run(model, x)
    with built(answer, **sizes | {"n_heads": 2}) as other:
        if not differ(run(other, x), output):
            raise Fault(faults.ONE_HEAD)


def ready_made(model: Subject, x: Tensor, kinds: tuple[type[nn.Module], ...]) -> Iterator[Text]:
    called: list[nn.Module] = []
    with watch_modules(lambda module, _: called.append(module), lambda *_: None):
        run(model, x)
    for kind in kinds:
        if any(type(module).forward is kind.forward for module in called):
            yield warnings.filled(warnings.READY_MADE, name=kind.__name__)


def examine_embedding(answer: Answer) -> Iterator[Text]:
    sizes = {"vocab_size": 14, "width": 10, "context_length": 7}
    with built(answer, **sizes) as model:
        ids = some_ids(14, 7)
        output_trials.runs_at_any_length(model, torch.full((3, 7), 13), 10)
        behaves(answer, model, ids, 10, **sizes)
        yield from gradient_trials.every_weight_learns(model, ids)
        moved = gaps(run(model, edited(ids, (slice(None), 2))), run(model, ids)) > 0
        if moved.tolist() != [[t == 2 for t in range(7)]] * 3:
            raise Fault(faults.TOKENS_IGNORED)
        same_token = run(model, torch.zeros_like(ids))
        if not differ(same_token[:, 1:], same_token[:, :-1]):
            raise Fault(faults.NO_POSITIONS)
        output_trials.ignores_the_length(model, ids)
    with built(answer, 0.0, **sizes) as new:
        yield from embedding_trials.large_positions(
            run(new, embedding_trials.rows_of_equal_tokens())
        )
        yield from embedding_trials.every_row_learns(new, 14)
    longer = sizes | {"context_length": 100}
    with built(answer, **longer) as other:
        embedding_trials.fills_its_context(answer, other, 10, **longer)


def examine_attention(answer: Answer) -> Iterator[Text]:
    with built(answer, **SIZES) as model:
        x = torch.randn(3, SEQ_LEN, 32)
        behaves(answer, model, x, 32, **SIZES)
        yield from attends(model, x)
        yield from has_heads_and_scale(answer)
        output_trials.ignores_the_length(model, x)
        yield from output_trials.takes_long_texts(model, x)
        yield from ready_made(model, x, (nn.MultiheadAttention, *READY_MADE_BLOCKS))
        attention_trials.is_an_average(model, x)
        uses_n_heads(answer, model, x, **SIZES)
        output, nodes = run(model, x), list(graph(model, x).values())
    if nodes:
        yield from sublayer_trials.has_projections(nodes[0], nodes[1:])
        if any(step.start is nodes[0] for step in residual_steps(nodes)):
            yield warnings.RESIDUAL_IN_ATTENTION
    if output.min() > -0.3:
        yield warnings.LAST_ACTIVATION


def examine_block(answer: Answer) -> Iterator[Text]:
    with built(answer, **SIZES) as model:
        x = torch.randn(3, SEQ_LEN, 32)
        behaves(answer, model, x, 32, **SIZES)
        yield from attends(model, x)
        yield from has_heads_and_scale(answer)
        output_trials.ignores_the_length(model, x)
        yield from output_trials.takes_long_texts(model, x)
        yield from ready_made(model, x, READY_MADE_BLOCKS)
        uses_n_heads(answer, model, x, **SIZES)
    with built(answer, 0.0, **SIZES) as new:
        run(new, x)  # a lazy layer makes its weights
        nodes = list(graph(new, x).values())
        if products_in_the_way(nodes):
            raise residual_trials.missing_residual(nodes)
        yield from residual_trials.has_sound_residuals(new, x, nodes)
        yield from sublayer_trials.attends_once(nodes)
        yield from sublayer_trials.has_sound_sublayers(nodes, count_weights(model_of(new)), 32)


def gives_logits(logits: Tensor, nodes: list[Node]) -> None:
    if logits.min() >= 0:
        sums_to_one = [(logits.sum(dim=axis) - 1).abs().max() < 1e-3 for axis in (1, 2)]
        raise Fault(faults.PROBABILITIES if any(sums_to_one) else faults.SQUASHED)
    for scores in (node.value for node in nodes[-1].parents) if nodes else ():
        if scores.numel() == logits.numel():
            results = (activation(scores).view_as(logits) for activation in ACTIVATIONS)
            if scores.min() < -1 and not all(differ(logits, result) for result in results):
                raise Fault(faults.SQUASHED)


def examine_decoder(answer: Answer) -> Iterator[Text]:
    sizes = DECODER_SIZES
    with built(answer, **sizes) as model:
        ids = some_ids(26, 9)
        behaves(answer, model, ids, 26, **sizes)
        ids = ids[:, :SEQ_LEN]
        nodes = list(graph(model, ids).values())
        gives_logits(run(model, ids), nodes)
        yield from attends(model, ids)
        yield from ready_made(model, ids, READY_MADE_BLOCKS)
        n_weights = count_weights(model_of(model))
        with built(answer, **sizes | {"n_layers": 1}) as shallow:
            shallow_nodes = list(graph(shallow, ids).values())
            n_block_weights = n_weights - count_weights(model_of(shallow))
            sublayer_trials.has_separate_layers(model, nodes, shallow_nodes, n_block_weights > 0)
            # With one layer, the mask alone gives the last token no hint of the others' order.
            shuffled = torch.cat([ids[:, :-1].flip(1), ids[:, -1:]], dim=1)
            if not differ(run(shallow, ids)[:, -1], run(shallow, shuffled)[:, -1]):
                raise Fault(faults.NO_POSITIONS)
        if products_in_the_way(nodes) > products_in_the_way(shallow_nodes):
            raise residual_trials.missing_residual(nodes)
        yield from sublayer_trials.attends_once(shallow_nodes)
        yield from has_heads_and_scale(answer, ids, **sizes | {"n_layers": 1})
        uses_n_heads(answer, model, ids, **sizes)
        output_trials.ignores_the_length(model, ids)
    with built(answer, 0.0, **sizes) as new:
        run(new, ids)  # a lazy layer makes its weights
        nodes = list(graph(new, ids).values())
        yield from residual_trials.has_sound_residuals(new, ids, nodes)
        yield from sublayer_trials.has_sound_sublayers(nodes, n_block_weights, 32)
        yield from embedding_trials.positions_added_again(nodes)
        yield from embedding_trials.every_row_learns(new, 26)
        equal = embedding_trials.rows_of_equal_tokens()
        for step in residual_steps(graph(new, equal).values())[:1]:
            if step.start.value.shape == (*equal.shape, 32):
                yield from embedding_trials.large_positions(step.start.value)
                yield from embedding_trials.positions_not_added(step.start.value)
    larger = {"vocab_size": 46, **OTHER_SIZES, "n_layers": 3, "context_length": 100}
    with built(answer, **larger) as other:
        ids = embedding_trials.fills_its_context(answer, other, 46, **larger)
        yield from output_trials.sliding_window(other, ids)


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
                "位置就是按输入的实际长度生成的 `torch.arange`。它们的向量会沿批次维自动广播。",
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
        sample=partial(one_call, SIZES),
        checked=(
            "any length; the weights train; the texts of a batch do not affect each other; it "
            "reads all of the past and none of the future; it is a weighted average; its heads and "
            "its scale",
            "任意长度；权重能被训练；同一批次的文本互不影响；看得到全部过去，看不到未来；"
            "是加权平均；多头与缩放",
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
        sample=partial(one_call, SIZES),
        checked=(
            "any length; the weights train; causal; the heads and the scale; where each residual "
            "starts; where each norm stands; the feed-forward network",
            "任意长度；权重能被训练；是因果的；多头与缩放；每条残差的起点；每个归一化的位置；"
            "前馈网络",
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
        sample=partial(one_call, DECODER_SIZES),
        checked=(
            "three sizes, at any length; the weights train; logits; causal in both modes; the "
            "texts of a batch do not affect each other; token order matters; `n_layers` separate "
            "blocks, each checked as in exercise 5; the final norm",
            "三种规模、任意长度；权重能被训练；输出的是 logits；两种模式下都是因果的；"
            "同一批次的文本互不影响；能区分 token 的顺序；`n_layers` 个独立的块，"
            "每个都按第 5 题检查；最终归一化层",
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
