"""The padding mask is found under any usual name and in any usual form."""

import pytest
import torch
from torch import nn

from lecture_lib import audit
from lecture_lib.auditing.calling.inputs import Inputs
from lecture_lib.auditing.calling.padding_masks import Fitting, find_padding
from lecture_lib.probing.subject import Subject
from tests.auditing.parts import VOCABULARY, WIDTH, ids, lower

pytestmark = pytest.mark.usefixtures("few_rounds")
INF = torch.inf


def hide(scores, visible):
    return scores.masked_fill(~visible & ~torch.eye(scores.shape[-1], dtype=torch.bool), -INF)


def decoder(name, apply):
    """`apply(scores, mask)` gets (batch, 1, seq_len, seq_len) scores, and the argument `name`."""

    def body(self, x, mask):
        x = self.tokens(x)[:, None]
        scores = hide(x @ x.mT / WIDTH, lower(x.shape[2]))
        return ((scores if mask is None else apply(scores, mask)).softmax(-1) @ x)[:, 0]

    forward = eval(f"lambda self, x, {name}=None: body(self, x, {name})", {"body": body})
    model = type("Decoder", (nn.Module,), {"forward": forward})()
    model.tokens = nn.Embedding(VOCABULARY, WIDTH)
    return model


def way_of(model, x):
    subject = Subject(model, x.device)
    with subject.protected():
        subject.meet(model, x)
        way = find_padding(Fitting(subject, Inputs(x), x, last_only=False), causal=True)
    return way and (way.shape.count(",") + 1, way.values, way.marks_real)


@pytest.mark.parametrize("name", ["attn_mask", "mask", "pad_mask", "attention_mask", "is_valid"])
def test_each_form_of_a_mask_that_works_is_found(name):
    def found(apply):
        return way_of(decoder(name, apply), ids(4, 4))

    assert found(lambda s, m: hide(s, m[:, None, None] != 0))[::2] == (2, True)
    assert found(lambda s, m: hide(s, m[:, None, None] == 0))[::2] == (2, False)
    assert found(lambda s, m: s + m[:, None, None]) == (2, "additive", True)
    assert found(lambda s, m: s + -1e9 * (1 - m[:, 0, 0, None, None]))[::2] == (4, True)


def test_a_mask_of_another_kind_is_not_taken_for_the_padding_mask():
    def pattern(scores, mask):
        assert mask.shape == scores.shape[-2:]
        return hide(scores, mask)

    assert way_of(decoder("attn_mask", pattern), ids(4, 4)) is None
    for name in ("loss_mask", "some_mask"):
        assert way_of(decoder(name, lambda s, m: s), ids()) is None


@pytest.mark.parametrize(
    ("name", "apply"),
    [("attn_mask", lambda s, m: s), ("mask", lambda s, m: hide(s, m[:, None, :, None] != 0))],
    ids=["ignored", "applied to the queries"],
)
def test_pads_that_are_read_are_reported(name, apply):
    assert audit(decoder(name, apply), ids(2, 4)).kinds == {"padding_leak"}


def test_an_unusual_form_passes_and_is_named_and_its_finite_fill_is_remarked_on():
    report = audit(decoder("attn_mask", lambda s, m: s - 1e4 * m[:, None, None]), ids(2, 4))
    assert report.ok and "padding_leak" in report.ran and "has True on pads" in str(report)
    assert "padding mask uses the finite fill -10000" in report.warnings[0]


def test_a_model_of_one_length_is_probed_with_padding():
    model = decoder("mask", lambda s, m: hide(s, m[:, None, None]))

    def fixed(x, real=None):
        return model(x.view(2, 4), real)

    report = audit(fixed, ids(2, 4), padding=fixed)
    assert report.ok and len(report.ran["padding_leak"]) == 4


def test_zero_times_infinity_is_not_blamed_on_left_padding():
    model = decoder("attention_mask", lambda s, m: s + (1 - m.float())[:, None, None] * -INF)
    (finding,) = audit(model, ids(2, 4)).findings
    assert "0 × ∞ is NaN" in finding.cause and "* -INF" in finding.cause
    assert "marks no padding" in finding.what and "Left padding" not in str(finding)


def test_left_padding_is_blamed_where_it_empties_a_row():
    model = decoder("mask", lambda s, m: s.masked_fill(~m[:, None, None], -INF))
    (finding,) = audit(model, ids(2, 4)).findings
    assert "Left padding" in finding.cause
