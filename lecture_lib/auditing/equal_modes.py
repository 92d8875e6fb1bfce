"""Modes in which a model computes the very same thing need probing only once."""

from functools import partial

import torch
from torch import Tensor

from lecture_lib.auditing.calling.encoder_decoders import Sourced
from lecture_lib.auditing.calling.signatures import Padded, Step, masked
from lecture_lib.auditing.probes.cache import in_pieces, short_plan
from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.auditing.probes.source import with_padding
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Forward, Mode


class Twins:
    """A fault that only one mode has would change that mode's output: plain, padded or cached."""

    def __init__(
        self, bench: Bench, padding: Padded | None, sourced: Sourced | None, cache: Step | None
    ) -> None:
        self.bench = bench
        seq_len = bench.x.shape[1]
        real = bench.cells(times=slice(max(1, seq_len // 2)))
        real[::2] = real[::2].flip(1)  # padded on the left and on the right, row by row
        self.calls: list[Forward] = [masked(padding, real)] if padding else []
        self.calls += [partial(with_padding, bench, sourced, real)] if sourced else []
        self.eval_calls: list[Forward] = []
        if cache and bench.causal:
            self.eval_calls.append(partial(in_pieces, cache, short_plan(seq_len)))
        self.outputs: dict[Mode, list[Tensor]] = {}

    def find(self, plain: Tensor) -> Mode | None:
        """An earlier mode that agrees with the present one, whose plain output is given."""
        subject = self.bench.subject
        calls = self.calls + ([] if subject.mode.training else self.eval_calls)
        try:
            outputs = [plain, *(subject.run(call, self.bench.x) for call in calls)]
        except CannotProbe:
            return None
        for mode, earlier in self.outputs.items():
            if all(map(torch.equal, outputs, earlier)):
                return mode
        self.outputs[subject.mode] = outputs
        return None
