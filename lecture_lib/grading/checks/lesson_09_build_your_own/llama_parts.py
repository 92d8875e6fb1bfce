"""The four parts in which LLaMA differs from GPT-2, each built from its own weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lecture_lib.experiments.random_checkpoints import Checkpoint, random_llama
from lecture_lib.grading.arrays import Unreadable, read_numbers, wrong_shape
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.checkpoint_causes import (
    fault_of,
    largest_error,
    same,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.first_wrong_part import (
    fill_warning,
    model_from,
    name_loading_error,
    require_loaded,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import Answer
from lecture_lib.grading.checks.lesson_09_build_your_own.own_model import NOTEBOOK, OUR_PARTS
from lecture_lib.grading.checks.lesson_09_build_your_own.published_weights import LLAMA_SLIPS
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.functions import INPUT_CHANGED, require_one_output
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.grading.running import describe_error
from lecture_lib.language import tr

BLOCK = "model.layers.0."

# fmt: off
RESIDUAL_INSIDE = Mistake(
    "residual_inside_part", ("The part adds its own input", "部件自己加上了输入"),
    ("Your part adds x to its result. The block does that, so return the part's result alone.",
     "你的部件把 x 加到了结果上。残差相加由块负责，部件只需返回自己的结果。"),
)
RMS_NORM = Mistake(
    "rms_norm_differs", ("The RMSNorm is wrong", "RMSNorm 不对"),
    ("The result is not that of RMSNorm, and the check did not find the cause.",
     "结果与 RMSNorm 不一致，检查没有找到具体的原因。"),
)
SWIGLU = Mistake(
    "swiglu_differs", ("The gated FFN is wrong", "门控前馈网络不对"),
    ("The result is not that of SwiGLU, and the check did not find the cause.",
     "结果与 SwiGLU 不一致，检查没有找到具体的原因。"),
)
AVERAGING = Mistake(
    "averaging_differs", ("Wrong even with equal scores", "分数全部相等时就已出错"),
    ("The result is wrong even when `q_proj.weight` is set to zero, which makes all scores equal. "
     "The check did not find the cause.",
     "即使把 `q_proj.weight` 置为零，让所有分数都相等，结果也不对。检查没有找到具体的原因。"),
)
SCORES = Mistake(
    "scores_differ", ("Wrong once the scores differ", "分数不全相等时出错"),
    ("The result is correct when all scores are equal, and wrong when they are not. The check did "
     "not find the cause.",
     "所有分数都相等时结果正确，不全相等时就不对。检查没有找到具体的原因。"),
)
GROUPS = Mistake(
    "groups_differ", ("Wrong with shared heads", "共享键头和值头时出错"),
    ("The trials without shared key and value heads are correct, and one with them is not. The "
     "check did not find the cause.",
     "不共享键头和值头的各次试验都正确，共享时却有一次不对。检查没有找到具体的原因。"),
)
# fmt: on


class Part(NamedTuple):
    prefix: str  # of its weights' names
    run: Callable[[Reference, Tensor], Tensor]


NORM = Part("model.norm.", lambda model, x: model.norm(x, "model.norm"))
FFN = Part(f"{BLOCK}mlp.", lambda model, x: model.feed_forward(x, BLOCK))
ATTENTION = Part(f"{BLOCK}self_attn.", lambda model, x: model.attention(x, BLOCK))


class Trial(NamedTuple):
    fault: Mistake  # if this is the first to fail, and no known mistake explains it
    settings: Mapping[str, Any]  # of `random_llama`
    shape: tuple[int, int] = (2, 7)  # batch and seq_len
    equal_scores: bool = False

    def prepare(self) -> tuple[Checkpoint, Tensor]:
        weights, config = random_llama(n_layers=1, **self.settings)
        if self.equal_scores:
            weights[f"{BLOCK}self_attn.q_proj.weight"].zero_()
        return (weights, config), 0.5 * torch.randn(*self.shape, config["hidden_size"]) + 0.2

    def describe(self, part: Part, x: Tensor) -> str:
        listed = "".join(f", {key}={value}" for key, value in self.settings.items())
        made = f"`random_llama(n_layers=1{listed})`"
        return tr(
            f"The trial uses the weights under `{part.prefix}` in {made}, and a random x of shape "
            f"{tuple(x.shape)}.",
            f"这次试验使用 {made} 中以 `{part.prefix}` 开头的权重，"
            f"输入是形状为 {tuple(x.shape)} 的随机张量 x。",
        )


def share_of(part: Part, checkpoint: Checkpoint) -> Checkpoint:
    weights, config = checkpoint
    names = [name for name in weights if name.startswith(part.prefix)]
    return {name.removeprefix(part.prefix): weights[name] for name in names}, config


def examine(part: Part, trials: Sequence[Trial], answer: Answer) -> Iterator[Text]:
    passed: list[tuple[Checkpoint, Tensor, Tensor]] = []
    changes_input = False
    for trial in trials:
        checkpoint, x = trial.prepare()
        own, given = share_of(part, checkpoint), x.clone()
        try:
            require_one_output(output := model_from(answer, own)(given))
        except (KeyError, RuntimeError, ValueError) as error:
            if trial.fault is GROUPS:  # the trials without sharing have passed
                raise Fault(faults.GROUPS_IGNORED, *describe_error(error)) from None
            name_loading_error(error, own)
            raise
        if (numbers := read_numbers(output)).shape != x.shape:
            raise Unreadable(wrong_shape(numbers, x.numpy()))
        got, wanted = torch.from_numpy(numbers).float(), part.run(Reference(*checkpoint), x)
        if not same(got, wanted):
            require_loaded(answer, own, x)
            if same(got, x + wanted):
                raise Fault(RESIDUAL_INSIDE)
            known = known_fault(part, [*passed, (checkpoint, x, got)])
            raise known or Fault(trial.fault, trial.describe(part, x), largest_error(got, wanted))
        passed.append((checkpoint, x, got))
        changes_input |= not torch.equal(given, x)
    if changes_input:
        yield INPUT_CHANGED.advice
    if part is ATTENTION:
        yield from fill_warning(model_from(answer, own), x)


def one_call(part: Part, answer: Answer) -> None:
    checkpoint = random_llama(n_layers=1, n_kv_heads=6)
    model_from(answer, share_of(part, checkpoint))(torch.randn(2, 7, checkpoint[1]["hidden_size"]))


def known_fault(part: Part, seen: Sequence[tuple[Checkpoint, Tensor, Tensor]]) -> Fault | None:
    """The mistake that gives every output so far."""
    for slip in LLAMA_SLIPS:
        if all(same(got, part.run(Reference(*c, slip), x)) for c, x, got in seen[::-1]):
            return fault_of((slip,), LLAMA_SLIPS)
    return None


SMALLER = {"width": 24, "n_heads": 2, "n_kv_heads": 2, "rope_theta": 30}
UNGROUPED = [
    Trial(AVERAGING, {"n_kv_heads": 6}, equal_scores=True),
    Trial(SCORES, {"n_kv_heads": 6}),
    Trial(AVERAGING, SMALLER, (1, 1), equal_scores=True),
    Trial(AVERAGING, SMALLER, (3, 16), equal_scores=True),
    Trial(SCORES, SMALLER, (3, 16)),
]
GROUPED = [
    Trial(GROUPS, {"n_kv_heads": 2}),
    Trial(GROUPS, {"width": 36, "n_heads": 3, "n_kv_heads": 1}, (3, 16)),
]
OTHER_FAULTS = [RESIDUAL_INSIDE, RMS_NORM, SWIGLU, AVERAGING, SCORES, GROUPS]
PartExercise = partial(
    DesignExercise,
    notebook=NOTEBOOK,
    added_later=True,
    parameters=["weights", "config"],
    faults=[*faults.FAULTS, *LLAMA_SLIPS.values(), *OTHER_FAULTS],
    forbidden=OUR_PARTS,
)

EXERCISES = [
    PartExercise(
        id="my_rms_norm",
        number=13,
        name=("An RMSNorm module", "RMSNorm 模块"),
        hints=[
            (
                "`__init__` stores the weight as an `nn.Parameter`, and ε as a plain number.",
                "`__init__` 把权重保存为 `nn.Parameter`，把 ε 保存为普通的数。",
            ),
            (
                "`forward` is lesson 4's formula: x / √(mean(x²) + ε) × weight. The mean is over "
                "the last axis, with `keepdim=True`.",
                "`forward` 就是第 4 课的公式：x / √(mean(x²) + ε) × weight。"
                "平均值沿最后一维计算，并使用 `keepdim=True`。",
            ),
        ],
        examine=partial(
            examine, NORM, [Trial(RMS_NORM, {"eps": 0.05}), Trial(RMS_NORM, SMALLER, (3, 1))]
        ),
        sample=partial(one_call, NORM),
        checked=("two sizes, and two values of ε", "两种大小、两个不同的 ε"),
    ),
    PartExercise(
        id="my_rotary_attention",
        number=14,
        name=("Attention with RoPE", "带 RoPE 的注意力"),
        hints=[
            (
                "Copy your attention class, and load the four matrices into layers without "
                "biases. Only one step is new: between splitting the heads and computing the "
                "scores, rotate q and k.",
                "复制你的注意力类，把四个矩阵载入不带偏置的层。新增的只有一步："
                "在拆分多头之后、计算分数之前，旋转 q 和 k。",
            ),
            (
                "The angles have the shape (seq_len, d_k / 2): a column of positions times a row "
                "of frequencies. They broadcast over the batch and the heads.",
                "角度的形状是 (seq_len, d_k / 2)，即一列位置乘以一行频率。它会沿批量和头两维广播。",
            ),
            (
                "`a, b = x.chunk(2, dim=-1)` gives the two halves of each head. They become "
                "a·cos − b·sin and b·cos + a·sin. Join them again with `torch.cat`.",
                "`a, b = x.chunk(2, dim=-1)` 给出每个头的前后两半。它们旋转后分别是 "
                "a·cos − b·sin 和 b·cos + a·sin，再用 `torch.cat` 拼接起来。",
            ),
        ],
        examine=partial(examine, ATTENTION, UNGROUPED),
        sample=partial(one_call, ATTENTION),
        checked=(
            "equal scores, then real ones; two sizes and two bases; three lengths",
            "先用相等的分数，再用真实的分数；两种大小、两个底数；三种长度",
        ),
    ),
    PartExercise(
        id="my_swiglu",
        number=15,
        name=("A gated FFN", "门控前馈网络"),
        hints=[
            (
                "There are three linear layers without biases. Two go from d_model up to d_ff, and "
                "one goes back down.",
                "共有三个不带偏置的线性层：两个从 d_model 升维到 d_ff，一个降回 d_model。",
            ),
            (
                "Apply `F.silu` to the gate's output only, and multiply by the up projection's "
                "output with `*`.",
                "只对门控一路的输出使用 `F.silu`，再用 `*` 与升维一路的输出相乘。",
            ),
        ],
        examine=partial(examine, FFN, [Trial(SWIGLU, {}), Trial(SWIGLU, SMALLER, (3, 1))]),
        sample=partial(one_call, FFN),
        checked=("two sizes", "两种大小"),
    ),
    PartExercise(
        id="my_grouped_attention",
        number=16,
        name=("Grouped-query attention", "分组查询注意力"),
        hints=[
            (
                "Start from exercise 14. The head dimension stays the same, so k and v now split "
                "into fewer heads than q does.",
                "从第 14 题的代码出发。头维度不变，所以 k 和 v 拆分出的头比 q 少。",
            ),
            (
                "Before the scores, repeat each head of k and of v for the query heads of its "
                "group, with `repeat_interleave` along the axis of the heads.",
                "计算分数之前，沿头所在的维使用 `repeat_interleave`，"
                "为同一组的各个查询头复制 k 和 v 的每个头。",
            ),
        ],
        examine=partial(examine, ATTENTION, UNGROUPED + GROUPED),
        sample=partial(one_call, ATTENTION),
        checked=(
            "no sharing; three query heads per key head; one key head for all",
            "不共享；每三个查询头共用一个键头；所有查询头共用一个键头",
        ),
    ),
]
