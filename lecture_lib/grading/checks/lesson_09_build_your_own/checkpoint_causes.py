"""Why a student's GPT-2 or LLaMA gives wrong logits: known mistakes, or an input that is unused."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lecture_lib.experiments.random_checkpoints import Checkpoint
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.open_ended import Fault
from lecture_lib.language import tr

TOLERANCE = 3e-5  # of the largest logit; the two forms of GELU differ by several times that
Slips = tuple[str, ...]

# fmt: off
# What tells a slip from the others that stand for the same mistake.
DETAILS = {
    "output transposed": ("It is the attention's output matrix.", "用反的是注意力的输出矩阵。"),
    "query transposed": ("It is `q_proj`.", "用反的是 `q_proj`。"),
    "thirds transposed": ("It is each third of `c_attn`.", "用反的是 `c_attn` 切出的三段。"),
    "no first residual": ("It is the attention.", "这个子层是注意力。"),
    "no second residual": ("It is the feed-forward network.", "这个子层是前馈网络。"),
    "final eps fixed": ("It is the final norm.", "出问题的是最终归一化层。"),
    "no scale": ("Yours are not scaled.", "你的分数没有缩放。"),
    "scaled by d": ("You divide by d_k itself.", "你除以的是 d_k 本身。"),
    "scaled by heads": ("You divide by √n_heads.", "你除以的是 √n_heads。"),
    "scaled by length": ("You divide by √seq_len.", "你除以的是 √seq_len。"),
    "scale multiplied": ("You multiply by √d_k.", "你是乘以了 √d_k。"),
    "exponent halved": ("Yours is −i / d_k.", "你的指数是 −i / d_k。"),
    "exponent doubled": ("Yours is −4i / d_k.", "你的指数是 −4i / d_k。"),
    "exponent positive": ("Yours lacks the minus sign.", "你的指数漏了负号。"),
    "exponent over d_model": ("Yours is −2i / d_model.", "你的指数是 −2i / d_model。"),
    "split without transpose": ("It happens where the heads are split.", "问题出在拆分多头时。"),
    "joined without transpose": ("It happens where the heads are merged.", "问题出在合并多头时。"),
}
# What a tensor is, by a part of its name. The first that fits applies.
ROLES = {
    "ln_f": ("the final norm's", "最终归一化层的"),
    "model.norm": ("the final norm's", "最终归一化层的"),
    "ln_": ("a norm's", "一个归一化层的"),
    "layernorm": ("a norm's", "一个归一化层的"),
    "_norm": ("the QK-norm's", "QK 归一化的"),
    "mlp": ("the feed-forward network's", "前馈网络的"),
    "attn": ("the attention's", "注意力的"),
    "": ("the embedding's", "嵌入的"),
}
OTHER_SETTINGS = {"layer_norm_epsilon": 0.5, "rms_norm_eps": 0.5, "rope_theta": 7.0, "n_head": 2}
# fmt: on


def same(got: Tensor, wanted: Tensor) -> bool:
    return bool((got - wanted).abs().max() <= TOLERANCE * wanted.abs().max())


def largest_error(got: Tensor, wanted: Tensor) -> str:
    """A sentence that gives both values."""
    gaps = (got - wanted).abs().nan_to_num(torch.inf)
    index = tuple(int(n) for n in np.unravel_index(int(gaps.argmax()), gaps.shape))
    yours, right = (f"{float(values[index]):.6g}" for values in (got, wanted))
    return tr(
        f"Your output at {list(index)} is {yours}, and should be {right}.",
        f"你的输出在 {list(index)} 处是 {yours}，应当是 {right}。",
    )


class Observed(NamedTuple):
    """The student's logits on one checkpoint."""

    checkpoint: Checkpoint
    ids: Tensor
    logits: Tensor
    references: dict[Slips, Tensor]  # those computed so far, also by earlier checks

    def reference(self, slips: Slips = ()) -> Tensor:
        if slips not in self.references:
            try:
                self.references[slips] = Reference(*self.checkpoint, *slips)(self.ids)
            except RuntimeError:  # with these sizes the mistake gives no logits, so none match
                self.references[slips] = torch.full_like(self.reference(), torch.nan)
        return self.references[slips]

    def fits(self, slips: Slips = ()) -> bool:
        return same(self.logits, self.reference(slips))


def fault_of(slips: Slips, mistakes: Mapping[str, Mistake]) -> Fault:
    """The first slip gives the mistake's id. A second one is described below it."""
    first, *others = slips
    lines = [tr(*DETAILS[first])] if first in DETAILS else []
    for slip in others:
        lines.append(
            tr("There is a second mistake. ", "还有一个错误。") + tr(*mistakes[slip].advice)
        )
        lines += [tr(*DETAILS[slip])] if slip in DETAILS else []
    return Fault(mistakes[first], *lines)


def best_fitting(candidates: list[Slips], seen: Sequence[Observed]) -> list[Slips]:
    """Each further trial drops the candidates that it tells from the best."""
    for trial in seen:
        if len(candidates) > 1:
            candidates = [slips for slips in candidates if trial.fits(slips)] or candidates
    return candidates


def explanations(
    trial: Observed, passed: Sequence[Observed], names: Sequence[str], pairs: bool
) -> list[Slips]:
    """The single slips, or else the pairs, that give this trial's logits and spoil none before."""
    right = trial.reference()
    outputs = {name: trial.reference((name,)) for name in names}
    found: list[Slips] = [(name,) for name in names if same(trial.logits, outputs[name])]
    found = [slips for slips in found if all(earlier.fits(slips) for earlier in passed)]
    if found or not pairs:
        return found
    visible = [name for name in names if not same(outputs[name], right)]
    possible = [name for name in visible if all(earlier.fits((name,)) for earlier in passed[::-1])]
    return [pair for pair in combinations(possible, 2) if trial.fits(pair)]


def known_mistakes(
    seen: Sequence[Observed], first: int | None, mistakes: Mapping[str, Mistake]
) -> Fault | None:
    """Those that explain the first wrong trial. With no `first`, one that explains any trial."""
    small = [trial for trial in seen if len(trial.checkpoint[0]) < 20]  # of one layer
    wrong = [seen[first]] if first is not None else [t for t in small if not t.fits()][:4]
    for trial in wrong:
        found = explanations(trial, seen[: first or 0], list(mistakes), pairs=first is not None)
        found = best_fitting(found, seen[first or 0 :])
        if len({mistakes[slips[0]] for slips in found}) > 1 and len(found[0]) == 1:
            # A second mistake spoils the trials that would tell these apart.
            both = [(*slips, second) for slips in found for second in mistakes]
            found = [slips[:1] for slips in best_fitting(both, small)]
        if len({frozenset(mistakes[slip] for slip in slips) for slips in found}) == 1:
            return fault_of(found[0], mistakes)
    return None


def role_of(names: Sequence[str]) -> str:
    """What these tensors are, in words."""
    owners = {next(ROLES[part] for part in ROLES if part in name) for name in names}
    are_biases = all(name.endswith("bias") for name in names)
    english, chinese = ("bias", "偏置") if are_biases else ("weights", "权重")
    if len(owners) > 1:
        return tr(
            f"the {'biases' if are_biases else english} of several layers", f"多个层的{chinese}"
        )
    owner = owners.pop()
    return tr(f"{owner[0]} {english}", owner[1] + chinese)


def unused_input(logits_of: Callable[[Checkpoint], Tensor], checkpoint: Checkpoint) -> Fault | None:
    """Change each tensor and setting in turn. The logits must move, whatever else is wrong."""
    (weights, config), logits = checkpoint, logits_of(checkpoint)

    def is_unused(other: Checkpoint) -> bool:
        with suppress(RuntimeError, ValueError, AssertionError):
            return torch.equal(logits_of(other), logits)
        return False

    changed = {name: weight + torch.randn_like(weight) for name, weight in weights.items()}
    if unused := [name for name in weights if is_unused((weights | {name: changed[name]}, config))]:
        names = ", ".join([f"`{name}`" for name in unused[:6]] + ["…"] * (len(unused) > 6))
        return Fault(faults.UNUSED, role=role_of(unused), names=names)
    for key, value in OTHER_SETTINGS.items():
        if key in config and is_unused((weights, config | {key: value})):
            return Fault(faults.SETTING_UNUSED, key=key)
    return None
