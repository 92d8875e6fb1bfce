"""Running every probe in every mode, on the model's weights and on disturbed ones."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from lecture_lib.auditing import conclusions
from lecture_lib.auditing.calling.encoder_decoders import Sourced
from lecture_lib.auditing.calling.inputs import Inputs, choose_cuts
from lecture_lib.auditing.calling.padding_masks import PER_PAIR, Fitting, MaskWay, find_padding
from lecture_lib.auditing.calling.prefixes import padded_by_prefix, step_by_piece
from lecture_lib.auditing.calling.signatures import Padded, Step, find_cache
from lecture_lib.auditing.equal_modes import Twins
from lecture_lib.auditing.findings import Finding
from lecture_lib.auditing.probes.batch import probe_batch, probe_row_place
from lecture_lib.auditing.probes.cache import probe_cache
from lecture_lib.auditing.probes.fill import probe_fill
from lecture_lib.auditing.probes.finite import probe_finite, probe_nan_calls
from lecture_lib.auditing.probes.future import influence_map, probe_future
from lecture_lib.auditing.probes.layout import is_time_first, time_first_advice
from lecture_lib.auditing.probes.padding import pad_trials, probe_padding
from lecture_lib.auditing.probes.repeats import probe_repeats
from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.auditing.probes.source import find_source_mask, probe_source
from lecture_lib.auditing.report import Report
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge
from lecture_lib.probing.outputs import CannotProbe, not_finite
from lecture_lib.probing.subject import Mode

Probe = Callable[[], Iterable[Finding | None]]
# Dropout is meant to be random in train mode, and nobody generates with it.
EVAL_ONLY = ("nondeterministic", "cache_mismatch")
BRIEF_CUTS = 4


class WrongLayout(CannotProbe):
    """It ends the audit: every further probe would mistake the model in the same way."""


class Schedule:
    def __init__(
        self,
        bench: Bench,
        report: Report,
        padding: Padded | None,
        cache: Step | None,
        max_cuts: int | None,
    ) -> None:
        self.bench = bench
        self.report = report
        self.padding = padding
        self.way: MaskWay | None = None  # how the mask is passed, if the audit had to find that out
        self.sourced: Sourced | None = None
        self.cache = cache
        self.max_cuts = max_cuts or bench.in_time.affordable(3.0, 32, 512)
        # These must run to their end for a verdict; the user asked for the last two.
        self.required = {"future_leak", "batch_leak", "non_finite", "nondeterministic"}
        self.required |= {"padding_leak"} if padding else set()
        self.required |= {"cache_mismatch"} if cache else set()
        self.found: dict[Mode, list[Finding]] = {}
        self.cuts_tried: set[int] = set()
        self.responded = False
        self.sampled = False
        self.left_out_nan = False

    def run(self, modes: list[Mode]) -> None:
        bench, report = self.bench, self.report
        report.complete = True
        bench.subject.nan_calls = []
        bench.subject.enter(modes[0])
        self.find_ways()
        self.found = {mode: [] for mode in modes}
        probed = self.probe_modes(modes, share=bench.costly)
        self.probe_fills(modes[0])
        if stand_ins := bench.subject.disturb():
            if self.way and stand_ins.some_blank:  # under blank weights, any way seems to fit
                bench.subject.enter(modes[0])
                self.find_mask()
            # Where no weight is blank, little is hidden, and a large model gets a short look.
            self.bench = replace(bench, brief=bench.costly and not stand_ins.some_blank)
            self.probe_modes(modes[:1] if self.bench.brief else modes, share=not self.bench.brief)
        report.findings = conclusions.merged(self.found, report.ran)
        leaks = [finding for finding in report.findings if finding.kind == "future_leak"]
        report.influence = leaks[0].influence if leaks else report.influence
        self.add_notes(shared=probed != modes)

    def find_ways(self) -> None:
        """How to pass a padding mask and a cache, where the user did not say."""
        bench = self.bench
        if self.padding is None:
            self.find_mask()
        elif bench.inner is not None:
            self.padding = padded_by_prefix(self.padding)
        self.sourced = find_source_mask(bench)
        self.cache = self.cache or find_cache(bench.subject.model, bench.inputs.example)
        if bench.inner is not None and self.cache:
            self.cache = step_by_piece(self.cache)

    def find_mask(self) -> None:
        bench = self.bench
        inputs = Inputs(
            bench.inputs.example
        )  # so that the search does not shift the probes' inputs
        fitting = Fitting(bench.subject, inputs, bench.x, last_only=bench.inner is not None)
        self.way = find_padding(fitting, bench.causal) or self.way
        if self.way:
            self.padding = padded_by_prefix(self.way) if bench.inner else self.way

    def probe_fills(self, mode: Mode) -> None:
        """A mask that does not leak yet may do so after training."""
        self.bench.subject.enter(mode)
        found = {finding.kind for findings in self.found.values() for finding in findings}
        if not found & {"future_leak", "padding_leak", "non_finite"}:
            bench = replace(self.bench, inputs=Inputs(self.bench.inputs.example))
            pads = pad_trials(bench, self.padding) if self.padding else []
            probe_fill(bench, pads, self.report)

    def probe_modes(self, modes: list[Mode], share: bool) -> list[Mode]:
        """With `share`, a mode takes over the results of its twin. Returns those really probed."""
        subject = self.bench.subject
        probed: list[Mode] = []
        twins = Twins(self.bench, self.padding, self.sourced, self.cache)
        for mode in modes:
            try:
                subject.enter(mode)
                output = subject.meet(self.bench.forward, self.bench.x)
                if subject.stand_ins and not_finite(output).all():
                    raise CannotProbe(tr("the output is not finite", "输出不是有限值"))
            except CannotProbe as error:
                if not subject.stand_ins:
                    raise
                self.report.skipped[tr("disturbed weights", "扰动权重后的探测")] = str(error)
                continue
            if share and (twin := twins.find(output)):
                self.take_over(twin, mode)
            else:
                self.probe_mode(mode, turn=len(probed))
                probed.append(mode)
        return probed

    def take_over(self, twin: Mode, mode: Mode) -> None:
        new = self.report.ran.keys() - self.kinds() - set(EVAL_ONLY if mode.training else ())
        self.found[mode] += [finding for finding in self.found[twin] if finding.kind in new]
        for kind in new:
            if str(twin) in self.report.ran[kind] and str(mode) not in self.report.ran[kind]:
                self.report.ran[kind].append(str(mode))

    def probe_mode(self, mode: Mode, turn: int) -> None:
        bench, cache, disturbed = self.bench, self.cache, bool(self.bench.subject.stand_ins)
        n_cuts = min(self.max_cuts, BRIEF_CUTS) if bench.brief else self.max_cuts
        cuts = choose_cuts(bench.in_time.x.shape[1], n_cuts, turn)
        self.cuts_tried.update(() if disturbed else cuts)
        in_time, in_batch = Judge(bench.subject), Judge(bench.subject)
        probes: dict[str, Probe] = {
            "non_finite": lambda: [probe_finite(bench, Call(bench.forward, bench.x))],
            "nondeterministic": lambda: [probe_repeats(bench)],
            "future_leak": lambda: [probe_future(bench.in_time, in_time, cuts)],
            "batch_leak": lambda: [self.probe_rows(in_batch)],
            "padding_leak": self.probe_pads,
            "cache_mismatch": lambda: [probe_cache(bench, cache)] if cache else [],
        }
        for kind, probe in probes.items():
            if (mode.training and kind in EVAL_ONLY) or (disturbed and kind in self.settled()):
                continue
            if reason := self.obstacle(kind):
                self.report.skipped[kind] = reason
            else:
                self.attempt(kind, probe)
        if self.report.influence is None or not self.responded:
            try:
                bench.subject.enter(mode)
                self.report.influence = influence_map(bench.in_time, in_time)
            except CannotProbe as error:
                self.report.skipped[tr("the influence map", "影响图")] = str(error)
        self.responded |= in_time.responded or in_batch.responded
        self.sampled |= in_time.sampling or in_batch.sampling

    def probe_rows(self, judge: Judge) -> Finding | None:
        finding = probe_batch(self.bench, judge)
        known = any(f.kind == "batch_leak" for found in self.found.values() for f in found)
        if finding and not known and is_time_first(self.bench):
            raise WrongLayout(time_first_advice())
        random = self.bench.subject.mode.training or "nondeterministic" in self.kinds()
        return finding if finding or random or self.bench.brief else probe_row_place(self.bench)

    def probe_pads(self) -> Iterator[Finding | None]:
        if self.padding:
            whole_pattern = self.way is not None and self.way.shape in PER_PAIR
            yield from probe_padding(self.bench, self.padding, self.settled(), whole_pattern)
        if self.sourced:
            yield from probe_source(self.bench, self.sourced, self.settled())

    def nan_on_the_way(self) -> Iterator[Finding | None]:
        """Any ids must give finite outputs. Numbers that we made up may be outside the domain."""
        subject = self.bench.subject
        if subject.nan_calls and "non_finite" not in self.kinds():
            if self.bench.inputs.are_ids and not subject.stand_ins:
                yield probe_nan_calls(self.bench)
            self.left_out_nan |= "non_finite" not in self.kinds()
        subject.nan_calls = []

    def kinds(self) -> set[str]:
        return {finding.kind for finding in self.found[self.bench.subject.mode]}

    def settled(self) -> set[str]:
        """No weight hides a NaN, and disturbed ones might cause it."""
        return self.kinds() | ({"non_finite"} if self.bench.subject.stand_ins else set())

    def obstacle(self, kind: str) -> str:
        batch, seq_len = self.bench.x.shape[:2]
        if kind in ("future_leak", "cache_mismatch") and not self.bench.causal:
            return tr("the model is meant to be bidirectional", "这个模型本来就是双向的")
        if kind == "padding_leak" and self.padding is None and self.sourced is None:
            return tr(
                "no way to pass a padding mask is known; give one with padding=",
                "不知道怎样传入填充掩码，可以用 padding= 参数说明",
            )
        if kind == "cache_mismatch" and self.cache is None:
            return tr(
                "no way to pass a cache is known; give one with cache=",
                "不知道怎样传入缓存，可以用 cache= 参数说明",
            )
        if kind in ("future_leak", "padding_leak", "cache_mismatch") and seq_len == 1:
            self.report.complete = False
            return tr("the model takes only one position", "模型只接受一个位置")
        if kind == "batch_leak" and batch == 1:
            return tr("the model takes only one row", "模型只接受一行输入")
        if kind == "cache_mismatch" and "nondeterministic" in self.kinds():
            return tr("even two whole passes disagree", "连两次完整的前向计算都不一致")
        return ""

    def attempt(self, kind: str, probe: Probe) -> None:
        subject, report = self.bench.subject, self.report
        mode = subject.mode
        try:
            subject.enter(mode)
            for finding in filter(None, chain(probe(), self.nan_on_the_way())):
                finding = conclusions.once_hidden(finding) if subject.stand_ins else finding
                self.found[mode].append(conclusions.in_context(finding, self.found[mode]))
        except WrongLayout:
            raise
        except CannotProbe as error:
            name = tr(f"{kind} in {mode}", f"{mode}下的 {kind}")
            if not subject.stand_ins:
                report.skipped[name] = str(error)
                report.complete &= kind not in self.required
            elif name not in report.skipped:
                report.skipped[tr(f"{name} and disturbed weights", f"扰动权重后{name}")] = str(
                    error
                )
        else:
            if not subject.stand_ins:
                report.ran.setdefault(kind, []).append(str(mode))

    def add_notes(self, shared: bool) -> None:
        report, n_cuts = self.report, self.bench.in_time.x.shape[1] - 1
        if not self.responded and not report.findings:
            report.complete = False
            report.notes.append(conclusions.no_response_note())
        if self.way and self.way.note():
            report.notes.append(self.way.note())
        if self.sampled:
            report.notes.append(conclusions.sampled_note())
        if self.left_out_nan:
            report.notes.append(conclusions.nan_note())
        if shared:
            report.notes.append(conclusions.twins_note())
        if self.bench.causal and self.max_cuts < n_cuts:
            report.notes.append(conclusions.cuts_note(n_cuts, self.max_cuts, len(self.cuts_tried)))
