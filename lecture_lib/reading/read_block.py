"""`read_block`: from the experiments on a model's first steps to a name for its structure."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from lecture_lib.display.diagrams import Picture, plot_steps
from lecture_lib.language import tr
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Subject
from lecture_lib.reading.experiments import CannotTell, Run, Wiring, examine
from lecture_lib.reading.model_calls import Recording
from lecture_lib.reading.norms import Norm, rows
from lecture_lib.reading.residuals import residual_steps

MOST_STEPS, FEWEST_TOKENS, MOST_TOKENS, FEWEST_FEATURES = 8, 4, 8, 4
FORMULAS = {
    "pre": "x + f(norm(x))",
    "post": "norm(x + f(x))",
    "parallel": "x + attention(norm(x)) + ffn(norm(x))",
    "reordered": "x + norm(f(x))",
    "sandwich": "x + norm(f(norm(x)))",
}
# By whether a norm stands before the sublayer, behind it, and on the sum.
ORDERS = {
    (True, False, False): "pre",
    (False, False, True): "post",
    (False, True, False): "reordered",
    (True, True, False): "sandwich",
}
NORM_NAMES = {"layer": "LayerNorm", "rms": "RMSNorm"}


@dataclass(frozen=True, repr=False)
class Reading:
    order: str | None
    norm: str | None
    reason: str = ""  # why either is None
    steps: Sequence[Picture] = field(default=(), compare=False)  # one block's, to draw

    def __repr__(self) -> str:
        unknown = tr("cannot tell", "无法判断")
        order = f"{self.order}: {FORMULAS[self.order]}" if self.order else unknown
        lines = [f"order  {order}", f"norm   {self.norm or unknown}", self.reason]
        return "\n".join(filter(None, lines))

    def _repr_mimebundle_(self, **_: Any) -> Any:
        if not self.steps or self.reason:
            return None
        title = f"{self.order}: {FORMULAS[str(self.order)]}"
        return plot_steps(self.steps, title)._repr_mimebundle_()  # type: ignore[attr-defined]


def read_block(model: Callable[[Tensor], Any], example: Tensor) -> Reading:
    """The norm placement and norm type of a decoder's blocks, from what `model(example)` computes.

    example is (batch, seq_len) ids or (batch, seq_len, d_model) vectors. The model is left as it
    was.
    """
    if not callable(model) or isinstance(model, type):
        raise TypeError(f"read_block takes a built model or a function, not {model!r}.")
    if not isinstance(example, Tensor) or example.dim() < 2 or not example.numel():
        raise ValueError(
            "The example must be a tensor: (batch, seq_len) ids or (batch, seq_len, d_model)."
        )
    subject = Subject(model, example.device)
    try:
        with subject.protected():
            return read_either(subject, example.detach())
    except (CannotProbe, CannotTell) as error:
        return Reading(None, None, tr(f"Why: {error}.", f"原因：{error}。"))


def read_either(subject: Subject, example: Tensor) -> Reading:
    """One short row is quick, and often enough. But the model need accept only the example."""
    length = min(max(example.shape[1], FEWEST_TOKENS), MOST_TOKENS)
    short = example[:1, torch.arange(length) % example.shape[1]]
    try:
        return name_wiring(examine_steps(Recording(subject, short)))
    except (CannotProbe, CannotTell) as error:
        # An example with fewer tokens than the short row would not show more.
        is_smaller = example.shape[:2].numel() < length and isinstance(error, CannotTell)
        if short.shape == example.shape or is_smaller:
            raise
    return name_wiring(examine_steps(Recording(subject, example)))


def examine_steps(run: Run) -> list[Wiring]:
    steps = residual_steps(run().values())
    if not steps:
        raise CannotTell(tr("no residual connection was found", "没有找到残差连接"))
    n_tokens, width = rows(steps[0].start.value).shape
    if n_tokens < FEWEST_TOKENS:
        raise CannotTell(
            tr(
                f"it takes {FEWEST_TOKENS} tokens to show a norm, and its residual stream holds "
                f"only {n_tokens}",
                f"识别归一化至少需要 {FEWEST_TOKENS} 个 token，而它的残差流里只有 {n_tokens} 个",
            )
        )
    if width < FEWEST_FEATURES:
        raise CannotTell(
            tr("its hidden size is too small to show a norm", "隐藏维度太小，无法识别归一化")
        )
    return [examine(run, steps[n:]) for n in range(min(len(steps), MOST_STEPS))]


def typical(wirings: list[Wiring]) -> list[Wiring]:
    """The steps that decide the name."""
    if any(wiring.mixing for wiring in wirings):  # a step after the feed-forward's is an extra
        wirings = [w for n, w in enumerate(wirings) if w.mixing or wirings[max(n - 1, 0)].mixing]
    # Some models leave out the very first norm, since one follows the embedding.
    return wirings[1:] if len(wirings) > 2 and not norms_in(wirings[0]) else wirings


def norms_in(wiring: Wiring) -> list[Norm]:
    return [norm for norm in (wiring.before, wiring.behind, wiring.on_path) if norm]


def order_of(wiring: Wiring) -> str | None:
    order = ORDERS.get((bool(wiring.before), bool(wiring.behind), bool(wiring.on_path)))
    if wiring.mixing and wiring.local:
        return "parallel" if order == "pre" else None
    return order


def name_wiring(examined: list[Wiring]) -> Reading:
    wirings = typical(examined)
    orders = list(dict.fromkeys(map(order_of, wirings)))
    kinds = {norm.kind for wiring in wirings for norm in norms_in(wiring)}
    reasons = []
    if not kinds:
        raise CannotTell(tr("its residual steps have no norm", "它的残差步骤里没有归一化"))
    if None in orders:
        reasons.append(tr("a step is none of the five structures", "有一步不属于这五种结构"))
    elif len(orders) > 1:
        found = ", ".join(map(str, orders))
        reasons.append(tr(f"its steps differ ({found})", f"它的各步结构不同（{found}）"))
    order = None if reasons else orders[0]
    if len(kinds) > 1:
        reasons.append(tr("it has both kinds of norm", "两种归一化它都用到了"))
    reason = tr(f"Why: {'; '.join(reasons)}.", f"原因：{'；'.join(reasons)}。") if reasons else ""
    steps = pictures([wiring for wiring in examined if order_of(wiring) in orders])
    return Reading(order, kinds.pop() if len(kinds) == 1 else None, reason, steps)


def pictures(wirings: list[Wiring]) -> list[Picture]:
    """The first block: a step that mixes tokens, and those that follow until the next such."""
    starts = [n for n, wiring in enumerate(wirings) if wiring.mixing]
    first, end, *_ = [*starts, len(wirings)] if starts else [0, 1]
    block = wirings[first:end]
    places = [p for w in block for p in (*w.mixing, *w.local, *(n.place for n in norms_in(w)))]
    depth = len(os.path.commonprefix([place.split(".") for place in places]))

    def label(modules: list[str]) -> str:
        paths = [place.split(".")[depth:] for place in modules]
        shared = ".".join(os.path.commonprefix(paths))
        return shared or ", ".join(dict.fromkeys(path[0] for path in paths if path)) or "f"

    def norm_label(norm: Norm | None) -> str:
        name = ".".join(norm.place.split(".")[depth:]) if norm else ""
        return f"{name}\n{NORM_NAMES[norm.kind]}".strip() if norm else ""

    return [
        Picture(
            norm_label(wiring.before),
            [label(modules) for modules in (wiring.mixing, wiring.local) if modules],
            norm_label(wiring.behind),
            norm_label(wiring.on_path),
        )
        for wiring in block
    ]
