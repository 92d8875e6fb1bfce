"""Finding out by experiment how a model takes a padding mask: by what name, and in what form."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import torch
from torch import Tensor

from lecture_lib.auditing.calling.arguments import from_transformers, keywords
from lecture_lib.auditing.calling.encoder_decoders import has_two_sides
from lecture_lib.auditing.calling.inputs import Inputs
from lecture_lib.auditing.calling.signatures import all_real, masked
from lecture_lib.language import tr
from lecture_lib.nn.positions import positions_from_padding
from lecture_lib.probing.outputs import CannotProbe, finite_gaps, last_position, not_finite
from lecture_lib.probing.subject import Forward, Subject

PADDING_NAME = re.compile(r"(\w+_)?pad(ding|ded|s)?_?masks?|is_pad(ding|ded)?")
USUAL_NAME = re.compile(
    r"((self_)?(att|attn|atten|attention)|key|kv|input|token|seq|sequence|x|src|tgt|valid|keep)?"
    r"_?masks?"
)
# An argument with such a name is the padding mask only if it turns out to hide pads.
POSSIBLE_NAME = re.compile(r"\w*(mask|pad|bias)\w*|(is_)?(valid|keep|real)")
OTHER_MASKS = re.compile(r"memory|encoder|cross|context|loss|label|head|mlm|drop|_id")
PER_KEY = ["(batch, seq_len)", "(batch, 1, 1, seq_len)", "(batch, 1, seq_len)"]
PER_PAIR = ["(batch, 1, seq_len, seq_len)", "(batch, seq_len, seq_len)"]


@dataclass(frozen=True)
class MaskWay:
    """One way to pass the mask. Call it with x, and with True on the real tokens."""

    model: Any
    name: str
    shape: str
    values: str  # "bool", "long", "float", or "additive": 0 on real tokens and very low on pads
    marks_real: bool  # True or 1 stands on real tokens, and not on pads
    numbered: bool  # it also passes position_ids, as the generate of transformers does
    causal: bool
    dtype: torch.dtype

    def __call__(self, x: Tensor, real: Tensor) -> Any:
        options = {self.name: self.mask(real)}
        if self.numbered:
            options["position_ids"] = positions_from_padding(real)
        return self.model(x, **options)

    def mask(self, real: Tensor) -> Tensor:
        visible = real.view(len(real), *[1] * (self.shape.count(",") - 1), -1)
        if self.shape in PER_PAIR:  # the whole pattern, in which each query sees at least itself
            itself = torch.eye(real.shape[1], dtype=torch.bool, device=real.device)
            visible = (visible | itself).tril() if self.causal else visible | itself
        if self.values == "additive":
            return (~visible).to(self.dtype) * (torch.finfo(self.dtype).min / 2)
        dtype = {"bool": torch.bool, "long": torch.long, "float": self.dtype}[self.values]
        return (visible if self.marks_real else ~visible).to(dtype)

    def note(self) -> str:
        """For a form that the name does not suggest, so that the user can check it."""
        usual = self.marks_real == usually_marks_real(self.name) and self.values != "additive"
        if usual and self.shape == PER_KEY[0]:
            return ""
        mark = "True" if self.values == "bool" else "1"
        if self.values == "additive":
            meaning = tr("is added to the scores", "直接加到分数上")
        elif self.marks_real:
            meaning = tr(f"has {mark} on real tokens", f"用 {mark} 表示真实 token")
        else:
            meaning = tr(f"has {mark} on pads", f"用 {mark} 表示填充")
        return tr(
            f"The padding mask was passed as {self.name}, in the form that fits the model's "
            f"behaviour: it is {self.shape} and {meaning}. If you pass another form, describe it "
            "with padding=.",
            f"填充掩码通过 {self.name} 传入，形式是根据模型的表现确定的：形状为 {self.shape}，"
            f"{meaning}。如果你实际传入的是别的形式，请用 padding= 参数说明。",
        )


def usually_marks_real(name: str) -> bool:
    return "pad" not in name or name == "padding_mask"  # the course's own name


def mask_names(model: Any) -> list[str]:
    """The arguments that may take a padding mask, the likeliest first."""
    names = sorted(name for name in keywords(model) if not OTHER_MASKS.search(name))
    if from_transformers(model) and "attention_mask" in names:
        return ["attention_mask"]
    patterns = (PADDING_NAME, USUAL_NAME, POSSIBLE_NAME)
    return list(dict.fromkeys(n for pattern in patterns for n in names if pattern.fullmatch(n)))


def ways_for(model: Any, name: str, causal: bool, dtype: torch.dtype) -> Iterator[MaskWay]:
    """The usual way comes first."""
    usual = usually_marks_real(name)
    kinds = ["long", "bool", "float"] if name == "attention_mask" else ["bool", "long", "float"]
    forms = [*product(kinds, [usual, not usual]), ("additive", True)]
    shapes = PER_KEY + PER_PAIR
    if from_transformers(model) and name == "attention_mask":
        forms, shapes = forms[:1], shapes[:1]
    numberings = [True, False] if "position_ids" in keywords(model) else [False]
    for shape, (values, marks_real), numbered in product(shapes, forms, numberings):
        yield MaskWay(model, name, shape, values, marks_real, numbered, causal, dtype)


@dataclass
class Fitting:
    """Two experiments that tell the way in which the model takes its mask from other ways."""

    subject: Subject
    inputs: Inputs
    x: Tensor
    last_only: bool

    def run(self, forward: Forward, x: Tensor) -> Tensor:
        def read(given: Tensor) -> Any:
            output = forward(given)
            return last_position(output, x).expand(-1, x.shape[1], -1) if self.last_only else output

        self.subject.enter(self.subject.mode)
        return self.subject.run(read, x)

    def same(self, a: Tensor, b: Tensor) -> bool:
        return not finite_gaps(a, b, max(self.subject.eps**0.5, 1e-3)).any()

    def hides_pads(self, way: MaskWay) -> bool:
        real = all_real(self.x)
        real[:, : self.x.shape[1] // 2] = False  # a decoder never reads pads on the right
        real = real if way.causal else real.flip(1)
        inputs = (self.x, self.inputs.change(self.x, ~real))
        before, after = (self.run(masked(way, real), x)[real] for x in inputs)
        return bool(before.isfinite().any()) and self.same(before, after)

    def rank(self, way: MaskWay, plain: Tensor) -> int:
        """From 4 for a way that surely fits, down to 0 for one that does not."""
        output = self.run(masked(way, all_real(self.x)), self.x)
        is_finite = not (not_finite(output) & ~not_finite(plain)).any()
        changes_nothing = self.same(plain, output)
        if changes_nothing and is_finite and self.hides_pads(way):
            return 4
        if not (PADDING_NAME.fullmatch(way.name) or USUAL_NAME.fullmatch(way.name)):
            return 0
        if changes_nothing and is_finite:
            return 3
        # The mask may replace the causal one, or give NaN. The probes will report that.
        if way.shape == PER_KEY[0] and is_finite and self.hides_pads(way):
            return 2
        return int(changes_nothing and way.shape == PER_KEY[0])


def find_padding(fitting: Fitting, causal: bool) -> MaskWay | None:
    """The best way is one in which "all are real" changes nothing, and pads are hidden."""
    model = fitting.subject.model
    names = [] if has_two_sides(model) else mask_names(model)
    if not names:
        return None
    if len(fitting.x) == fitting.x.shape[1] > 2:  # a (seq_len, seq_len) mask would fit by chance
        with suppress(CannotProbe):
            fitting.run(model, fitting.x[:, :-1])
            fitting = replace(fitting, x=fitting.x[:, :-1])
    try:
        plain = fitting.run(model, fitting.x)
    except CannotProbe:
        return None
    dtype = plain.dtype if plain.is_floating_point() else torch.float32
    for name in names:
        ways, ranks = list(ways_for(model, name, causal, dtype)), {}
        for number, way in enumerate(ways):
            with suppress(CannotProbe):
                ranks[number] = fitting.rank(way, plain)
                if ranks[number] == 4:
                    return way
        if any(ranks.values()):
            return ways[max(ranks, key=lambda number: ranks[number])]
        if PADDING_NAME.fullmatch(name) or from_transformers(model):
            return ways[min(ranks, default=0)]  # the name leaves no doubt that it is the mask
    return None
