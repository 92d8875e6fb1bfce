"""The capstone: the student's three parts must reproduce the library model's logits."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.grading.diagnosis.evidence import Cause, Evidence
from lecture_lib.grading.explaining import explain
from lecture_lib.grading.finite_fill import TORCH_ATTENTION
from lecture_lib.grading.functions import INPUT_CHANGED, Case, FunctionExercise, refuse_shortcut
from lecture_lib.grading.registry import find_exercise
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, Result, verdict
from lecture_lib.grading.running import calls_of, fresh, is_blank_body
from lecture_lib.grading.swap_parts import transplant
from lecture_lib.language import tr
from lecture_lib.nn.attention import attention, prefix_mask
from lecture_lib.nn.block import LayerNorm, RMSNorm, post_norm, pre_norm
from lecture_lib.nn.builders import make_decoder

PARTS = ("attention", "norm", "step")


@cache
def small_model(norm: str, order: str) -> nn.Module:
    """Its norms have weights and an epsilon that cannot be ignored unnoticed."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        n_heads, ffn = (2, "gelu") if norm == "layer" else (3, "swiglu")
        model = make_decoder(
            7, width=12, n_heads=n_heads, n_layers=2, norm=norm, order=order, ffn=ffn
        )
        for module in model.modules():
            if isinstance(module, LayerNorm | RMSNorm):
                module.eps = 0.02
                for parameter in module.parameters():
                    parameter.data += 0.5 * torch.randn_like(parameter)
    return model


def logits_with(
    parts: Any, yours: str, norm: str, order: str, ids: Tensor, n_prefix: int
) -> Tensor:
    chosen = [
        part if yours in (name, "all") else None for name, part in zip(PARTS, parts, strict=True)
    ]
    model = transplant(small_model(norm, order), *chosen)
    return model(ids, mask=prefix_mask(ids.shape[1], n_prefix))


def cases() -> list[Case]:
    ids = torch.randint(7, (2, 5))
    attention = (
        "With only your attention in the model, the logits differ. Check the split into heads, "
        "the scale, the mask that is passed in, and how the heads are merged.",
        "只换上你的注意力，logits 就不同了。请检查多头的拆分、缩放、传入的掩码，以及多头的合并。",
    )
    norm = (
        "With only your norm in the model, the logits differ. Check the centring, the variance, "
        "epsilon and the weights for the kind of norm shown below.",
        "只换上你的归一化，logits 就不同了。请针对下面给出的归一化类型，检查减均值、方差、"
        "epsilon 和权重。",
    )
    step = (
        "With only your residual step in the model, the logits differ. Check the norm placement "
        "shown below.",
        "只换上你的残差步骤，logits 就不同了。请检查下面给出的归一化位置。",
    )
    together = ("all three in two-layer models", "三个部件一起放进两层的模型")
    return [
        Case(
            ("your attention under a prefix mask", "前缀掩码下你的注意力"),
            ("attention", "layer", "pre", ids, 3),
            attention,
        ),
        Case(("your LayerNorm", "你的 LayerNorm"), ("norm", "layer", "pre", ids, 0), norm),
        Case(("your RMSNorm", "你的 RMSNorm"), ("norm", "rms", "pre", ids, 0), norm),
        Case(("your Pre-Norm step", "你的 Pre-Norm 步骤"), ("step", "rms", "pre", ids, 0), step),
        Case(
            ("your Post-Norm step", "你的 Post-Norm 步骤"), ("step", "layer", "post", ids, 0), step
        ),
        Case(together, ("all", "rms", "pre", torch.randint(7, (4, 6)), 0)),
        Case(together, ("all", "layer", "post", ids, 0)),
    ]


def alone(parts: Any, arguments: tuple[Any, ...]) -> tuple[Any, Callable[..., Any]]:
    """The exercise that asks for just the part that this case tries, and the part in that form."""
    yours, kind, order = arguments[:3]
    attention, norm, step = parts
    if yours == "attention":
        return find_exercise("attend_in_heads"), attention
    if yours == "step":
        return find_exercise(f"{order}_norm_step"), lambda x, n, f: step(x, n, f, order)
    if kind == "layer":
        return find_exercise("layer_norm"), norm
    return find_exercise("rms_norm"), lambda x, weight, eps: norm(x, weight, None, eps)


def writes_to_input(exercise: FunctionExercise, evidence: Evidence) -> bool:
    """Tried on a batch, since a part need accept no other shape."""
    given = next(trial.arguments for trial in evidence.trials if trial.arguments[0].dim() == 3)
    copies = [fresh(argument) for argument in given]
    with suppress(Exception):
        exercise.output(evidence.answer, copies)
    return not torch.equal(copies[0], given[0])


def without_other_ranks(evidence: Evidence) -> Evidence:
    """The capstone's parts need only work on (batch, seq_len, d_model)."""
    others = [trial for trial in evidence.trials if trial.arguments[0].dim() != 3]
    if not any(isinstance(trial.got, BaseException) for trial in others):
        return evidence
    return replace(evidence, trials=[t for t in evidence.trials if t.arguments[0].dim() == 3])


class Capstone(FunctionExercise):
    def cautions(self, answer: Any) -> Iterator[str]:
        yield from super().cautions(answer)
        exercise, part = alone(answer.args[0], ("attention", "layer", "pre"))
        yield from exercise.finite_fill_in(part)
        yield from replace(exercise, ready_made=TORCH_ATTENTION).ready_made_in(part)
        for kind in ("layer", "rms"):
            exercise, part = alone(answer.args[0], ("norm", kind, "pre"))
            yield from exercise.ready_made_in(part)

    def judge(self, answer: Any) -> Result:
        if not (
            isinstance(answer, tuple | list) and len(answer) == 3 and all(map(callable, answer))
        ):
            advice = tr(
                "The answer is your three functions: `(my_attention, my_norm, my_step)`.",
                "答案是你的三个函数：`(my_attention, my_norm, my_step)`。",
            )
            return verdict(FAILED, advice)
        whole = self.evidence(partial(logits_with, answer))
        if all(is_blank_body(trial.got) for trial in whole.trials):
            return verdict(NOT_ATTEMPTED, tr("Write the functions' bodies.", "请写出函数体。"))
        for trial in whole.trials[:-2]:  # those that try one part
            exercise, part = alone(answer, trial.arguments)
            with calls_of(self.forbidden) as called:
                evidence = without_other_ranks(exercise.evidence(part))
            which = tr(f"The part is {trial.about[0]}.", f"出问题的部件：{trial.about[1]}。")
            if trial.accepts(trial.got):
                if called:
                    return refuse_shortcut(called[0], which)
                # Centring in place spoils the residual too, though later LayerNorms hide it here.
                if trial.arguments[0] == "norm" and writes_to_input(exercise, evidence):
                    return verdict(
                        FAILED, tr(*INPUT_CHANGED.advice), which, mistake=INPUT_CHANGED.id
                    )
            elif evidence.misses and (cause := exercise.cause(evidence)):
                return explain(evidence, cause, which)
            else:
                changes_input = not evidence.misses and writes_to_input(exercise, evidence)
                return explain(whole, Cause(INPUT_CHANGED) if changes_input else None)
        return explain(whole, None) if whole.misses else self.passed(whole.answer)


EXERCISES = [
    Capstone(
        id="capstone",
        notebook="05_block_assembly",
        number=8,
        name=("Capstone: your parts in the model", "综合题：把你的部件装进模型"),
        hints=[
            (
                "Do one part at a time, and take every size from the inputs. The check puts each "
                "part into the model by itself, and tells you the first that differs.",
                "一次只做一个部件，所有大小都从输入里取。检查会把每个部件单独换进模型，"
                "并告诉你第一个出问题的是哪个。",
            ),
            (
                "RMSNorm is LayerNorm without its first and last steps, so one formula with two "
                "`if`s does both.",
                "RMSNorm 就是去掉头尾两步的 LayerNorm，所以一个公式加两个 `if` 就能兼顾两者。",
            ),
            (
                "Attention is: split q, k and v; attend within each head, with the scores divided "
                "by √d_k; merge the heads.",
                "注意力的步骤是：拆分 q、k、v；在每个头里计算注意力，分数除以 √d_k；"
                "最后合并各个头。",
            ),
        ],
        right=partial(logits_with, (None, None, None)),
        cases=cases,
        forbidden=[attention, LayerNorm.formula, RMSNorm.forward, pre_norm, post_norm],
    )
]
