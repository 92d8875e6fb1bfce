"""Four experiments on one residual step. Each runs the model with the step's input replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from lecture_lib.language import tr
from lecture_lib.probing.graph import Node
from lecture_lib.reading.norms import Norm, first_norm, is_scaled, norms_of, rows, uneven
from lecture_lib.reading.residuals import Step, residual_steps

Run = Callable[..., dict[int, Node]]  # a Recording


class CannotTell(Exception):
    """The message says why."""


@dataclass(frozen=True)
class Wiring:
    """What one step was seen to do."""

    before: Norm | None  # on the sublayer's input
    behind: Norm | None  # on its output
    on_path: Norm | None  # on the sum
    mixing: list[str]  # the modules of the sublayer that mixes tokens, if there is one
    local: list[str]  # and those of the one that works on each token alone


def step_with(run: Run, start: Node, replacement: Callable[[Tensor], Tensor]) -> Step:
    for step in residual_steps(run({start: replacement}).values()):
        if step.start.number == start.number:
            return step
    raise structure_changes()


def structure_changes() -> CannotTell:
    return CannotTell(tr("its structure changes with its input", "它的结构随输入而变"))


def rerun(run: Run, step: Step, replace: dict[Node, Callable[[Tensor], Tensor]]) -> dict[int, Node]:
    """The same step again, with the same input, and with new values for some of its nodes."""
    nodes = run(replace | {step.start: uneven}, last=step.end.number)
    if any(node.number not in nodes for node in step.inside):
        raise structure_changes()
    return nodes


def norm_before(step: Step) -> Norm | None:
    """Does every path into the sublayer pass a norm of the step's input?"""
    normed = norms_of(step.start, step.reach([step.start]))
    raw = step.reach([step.start], walls=normed)
    feeding = [parent for node in step.products for parent in node.parents if parent in raw]
    if not feeding:
        return next(iter(normed.values()))
    # A sublayer may pad its input, or pick some of its tokens.
    size = step.start.value.numel()
    feeding += [parent for n in feeding if n.value.numel() != size for parent in n.parents]
    if normed or not any(is_scaled(rows(step.start.value), node.value) for node in feeding):
        raise CannotTell(
            tr(
                "a sublayer reads neither the residual stream nor a LayerNorm or RMSNorm of it",
                "有个子层读到的，既不是残差流本身，也不是它的 LayerNorm 或 RMSNorm",
            )
        )
    return None


def norm_behind(run: Run, step: Step) -> Norm | None:
    """Give the sublayers' last products new results, and look for a norm of those."""
    nodes = rerun(run, step, {node: partial(uneven, seed=node.number) for node in step.writers})
    from_start = step.reach([step.start])
    tail = [nodes[n.number] for n in step.reach(step.writers) if n not in from_start]
    return first_norm(sorted(tail, key=lambda node: node.number), tail)


def require_residual(run: Run, step: Step) -> None:
    """With the sublayers silent, the input must come through, beside experts' biases."""
    nodes = rerun(run, step, dict.fromkeys(step.writers, torch.zeros_like))
    if not is_scaled(rows(step.start.value), nodes[step.end.number].value, slack=0.1):
        raise CannotTell(
            tr(
                "the path around a sublayer is not a plain residual connection",
                "绕过子层的通路不是普通的残差连接",
            )
        )


def half_changed(like: Tensor) -> Tensor:
    """One token of each pair, and not always the first: rows of a batch may alternate."""
    values = rows(uneven(like))
    changed = [n for n in range(len(values)) if n.bit_count() % 2 == 0]
    values[changed] = rows(uneven(like, seed=1))[changed]
    return values.reshape(like.shape).to(like)


def sublayers(run: Run, step: Step) -> tuple[list[str], list[str]]:
    """Change half of the tokens. A sublayer that works on each alone repeats its other rows."""
    n_tokens, width = rows(step.start.value).shape
    again = step_with(run, step.start, half_changed).writers
    seen = [rows(node.value) for node in again if node.value.shape[-1] == width]

    def n_repeated(node: Node) -> int:
        if node.value.shape[-1] != width or not seen:
            return 0
        values = rows(node.value)  # experts take their tokens in an order of their own
        gaps = torch.cdist(values, torch.cat(seen), compute_mode="donot_use_mm_for_euclid_dist")
        return int((gaps.amin(dim=1) < 1e-5 * values.norm(dim=1)).sum())

    mixing = [w for w in step.writers if len(rows(w.value)) == n_tokens > 2 * n_repeated(w) + 1]
    local = [writer for writer in step.writers if writer not in mixing]
    if sum(map(n_repeated, local)) < n_tokens // 2:
        mixing, local = step.writers, []
    return modules_behind(step, mixing), modules_behind(step, local)


def modules_behind(step: Step, writers: list[Node]) -> list[str]:
    found = set(writers)
    for node in reversed(step.inside):
        if node in found:
            found.update(node.parents)
    return [node.place for node in step.products if node in found]


def examine(run: Run, steps: list[Step]) -> Wiring:
    """The first of these steps. The model is stopped a few steps later."""
    run = partial(run, last=steps[4].end.number if len(steps) > 4 else None)
    step = step_with(run, steps[0].start, uneven)
    require_residual(run, step)
    before, behind = norm_before(step), norm_behind(run, step)
    on_path = first_norm(step.after[:1], step.after)
    if len(steps) == 1 and (before or behind):
        on_path = None  # the model's final norm
    return Wiring(before, behind, on_path, *sublayers(run, step))
