"""Experiments on a student's embeddings: the tables of tokens and positions, and their use."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lecture_lib.grading.checks.lesson_09_build_your_own import module_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own.block_graph import SEQ_LEN
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import (
    Answer,
    built,
    differ,
    model_of,
    run,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.output_trials import (
    SHAPE_ERRORS,
    require_output,
)
from lecture_lib.grading.exercise import Text
from lecture_lib.grading.open_ended import Fault
from lecture_lib.probing.graph import Node
from lecture_lib.probing.subject import Subject
from lecture_lib.reading.residuals import reach, residual_steps


def every_token(vocab_size: int, n_rows: int, length: int) -> Tensor:
    """From the largest id down, again and again."""
    return (-1 - torch.arange(n_rows * length).view(n_rows, length)) % vocab_size


def stops_at(answer: Answer, name: str, sizes: dict[str, int]) -> bool:
    """Whether the longest input that runs is as long as the argument of this name says."""
    ids = torch.zeros(1, sizes[name] + 1, dtype=torch.long)
    n_lengths_run = 0
    try:
        with built(answer, 0.0, 0, **sizes) as model:
            for given in (ids[:, :-1], ids):
                run(model, given)
                n_lengths_run += 1
    except SHAPE_ERRORS:
        return n_lengths_run == 1
    return False


def fills_its_context(answer: Answer, model: Subject, n_outputs: int, **sizes: int) -> Tensor:
    """The context length is the largest of the model's sizes. Gives the ids that fill it."""
    ids = every_token(sizes["vocab_size"], 3, sizes["context_length"])
    require_output(model, ids[:, :SEQ_LEN], n_outputs)
    try:
        require_output(model, ids, n_outputs, works=SEQ_LEN)
    except Fault:
        for name in ("vocab_size", "width"):
            if all(stops_at(answer, name, sizes | {name: sizes[name] + n}) for n in (0, 8)):
                details = {"limit": sizes[name], "context_length": sizes["context_length"]}
                raise Fault(faults.CONTEXT_TOO_SHORT, name=name, **details) from None
        raise
    return ids


class Lookups(TorchFunctionMode):
    """Notes each table that is indexed with a tensor, the indices, and the `padding_idx`."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[tuple[Tensor, Tensor, int | None]] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.embedding:
            self.seen.append((args[1], args[0], kwargs.get("padding_idx")))
        elif func is Tensor.__getitem__ and isinstance(args[1], Tensor):
            self.seen.append((args[0], args[1], None))
        return func(*args, **kwargs)


def every_row_learns(new: Subject, vocab_size: int) -> Iterator[Text]:
    """A table of positions may be frozen, as sinusoids are, and so may one of one-hot vectors."""
    ids, model = every_token(vocab_size, 4, SEQ_LEN), model_of(new)
    with Lookups() as lookups:
        run(new, ids)
    names = {t: name for name, t in [*model.named_parameters(), *model.named_buffers()]}
    for table, indices, padding in lookups.seen:
        if table not in names:
            continue
        name = names[table].removesuffix(".weight")
        is_of_tokens = indices.flatten().tolist() == ids.flatten().tolist()
        if not table.requires_grad:
            if is_of_tokens and table.is_floating_point() and len(table.unique()) > 2:
                yield warnings.filled(warnings.FROZEN_TOKENS, name=name)
        elif padding is not None and (row := padding % len(table)) in indices:
            yield warnings.filled(warnings.PADDING_ROW, name=name, row=row)


def rows_of_equal_tokens() -> Tensor:
    return torch.arange(12)[:, None].repeat(1, SEQ_LEN)


def large_positions(vectors: Tensor) -> Iterator[Text]:
    """`vectors` has a row of equal tokens for each token: (n_tokens, seq_len, d_model)."""
    tokens, positions = (float(vectors.var(dim=axis).mean()) ** 0.5 for axis in (0, 1))
    if positions > 10 * tokens > 0:
        yield warnings.filled(warnings.LARGE_POSITIONS, ratio=float(f"{positions / tokens:.1g}"))


def positions_not_added(vectors: Tensor) -> Iterator[Text]:
    """Of a sum, nothing is left once the means over tokens and over positions are taken away."""
    rest = vectors - vectors.mean(dim=0)
    if (rest - rest.mean(dim=1, keepdim=True)).var() > 0.15 * vectors.var():
        yield warnings.POSITIONS_NOT_ADDED


def adds_positions(node: Node) -> bool:
    """Whether it adds vectors that do not depend on the text, and differ by position."""
    if node.operation not in ("add", "add_") or len(node.views) > 1:
        return False
    before, after = node.parents[0].value, node.value
    if before.shape != after.shape or SEQ_LEN not in after.shape:
        return False
    first_position = (after - before).narrow(after.shape.index(SEQ_LEN), 0, 1)
    return differ(after, before + first_position)


def positions_added_again(nodes: list[Node]) -> Iterator[Text]:
    """On the residual path. Some designs add them to each layer's queries and keys instead."""
    steps = residual_steps(nodes)
    for node in reach([steps[0].start], nodes)[1:] if steps else ():
        if adds_positions(node) and steps[-1].after[-1] in reach([node], nodes):
            yield warnings.POSITIONS_AGAIN
