"""Inputs, outputs and the report."""

import types

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from lecture_lib import assert_causal, audit, set_language
from lecture_lib.auditing.calling.inputs import choose_cuts
from tests.auditing.parts import (
    WIDTH,
    Apply,
    Attention,
    Cached,
    LastOnly,
    Model,
    Padded,
    Recurrent,
    StaticCache,
    TorchLayers,
    ahead,
    blank,
    floats,
    ids,
    lower,
    masked,
    one_pair,
)  # fmt: skip


def leaky(x):
    return x + ahead(x)


def test_a_finding_says_when_where_and_how_much():
    model = Model(nn.GELU(), Apply(lambda m, x: m.training * one_pair(x, 2, 7)), Attention())
    report = audit(model, ids())
    (finding,) = report.findings
    assert finding.modes == ("train without gradients", "train with gradients")
    assert finding.module == "mixers.1"
    assert finding.source[1] == 7 and 2 <= finding.target[1] < 7 and finding.size > 0
    assert "self.training" in finding.cause
    assert report.influence.moved.triu(1).nonzero().tolist() == [[i, 7] for i in range(2, 7)]
    assert "position 7" in str(report) and "mixers.1" in str(report)


def test_size_is_the_change_in_the_output():
    (finding,) = audit(lambda x: x + 0.25 * ahead(x[..., None].float())[..., 0], ids() % 2).findings
    assert finding.size == 0.25


@pytest.mark.parametrize(
    "pack",
    [
        lambda y: (y.mean(), y),
        lambda y: {"hidden": torch.zeros_like(y), "logits": y},
        lambda y: types.SimpleNamespace(scores=[y]),
        lambda y: y.sum(-1),
        lambda y: y.argmax(-1),
        lambda y: y > 0,
        lambda y: y.detach().numpy(),
        lambda y: y.view(2, -1, 4, 4),
    ],
)
def test_forms_of_output(pack):
    assert audit(lambda x: pack(x.cumsum(1)), floats()).ok
    assert audit(lambda x: pack(leaky(x)), floats()).kinds == {"future_leak"}


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x.mean(1),
        lambda x: x.transpose(0, 1),
        lambda x: x.transpose(1, 2),
        lambda x: x.mean(1, keepdim=True),
        lambda x: None,
        lambda x: 1 / 0,
        lambda x: torch.zeros_like(x),
    ],
)
@pytest.mark.parametrize("shape", [(2, 6, 3), (5, 5, 5)])
def test_what_cannot_be_probed_is_never_ok(model, shape):
    report = audit(model, torch.randn(shape))
    assert not report.ok and not report and not report.kinds
    assert "could not be probed" in str(report)
    with pytest.raises(AssertionError):
        assert_causal(model, torch.randn(shape))


def test_a_mode_that_raises_is_named_with_its_error():
    model = Apply(lambda m, x: 1 / 0 if m.training else x)
    with pytest.warns(UserWarning, match="train with gradients.*ZeroDivisionError"):
        assert_causal(model, floats())


def test_a_model_that_takes_only_the_example_has_no_verdict():
    example = floats()
    report = audit(lambda x: x if torch.equal(x, example) else 1 / 0, example)
    assert not report.ok and not report.kinds


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (3, 1), (1, 6)])
@pytest.mark.parametrize("make", [torch.zeros, torch.ones])
def test_small_and_constant_examples(shape, make):
    for example, front in (
        (make(*shape, WIDTH), nn.Identity()),
        (make(shape).long(), nn.Embedding(5, WIDTH)),
    ):
        both = Apply(lambda m, x: leaky(x) + x.roll(1, 0))
        assert audit(nn.Sequential(front, both), example).kinds == {"future_leak", "batch_leak"}


def test_a_fixed_shape_is_probed_as_it_is():
    mix = torch.rand(2, 2)
    assert audit(lambda x: mix.tril() @ x.view(1, 2, 3), torch.randn(1, 2, 3)).ok
    assert not audit(lambda x: mix @ x.view(1, 2, 3), torch.randn(1, 2, 3)).ok
    assert not audit(lambda x: x.view(1, 1, 3), torch.randn(1, 1, 3)).ok


@pytest.mark.parametrize("example", [torch.arange(6)[None], torch.zeros(2, 6, dtype=torch.int32)])
def test_no_id_is_out_of_range(example):
    table, positions, seen = torch.randn(6, 4), nn.Embedding(99, 4), set()

    def model(x):
        seen.update(x.flatten().tolist())
        return F.embedding(x, table) + positions(torch.arange(x.shape[1]))

    assert audit(model, example).ok
    assert seen == set(range(6))


def test_a_model_that_masks_its_own_pad_id_is_not_accused():
    def forward(m, x):
        h = m.tokens(x)
        return masked(h @ h.mT, lower(x.shape[1]) & (x != 0)[:, None], -1e9) @ h

    example = torch.tensor([[3, 4, 5, 1, 0, 0], [2, 1, 4, 5, 3, 2]])
    assert audit(Apply(forward, tokens=nn.Embedding(6, 4)), example).ok


def test_padding_can_be_described():
    for fault, kinds in ((None, set()), ("pads seen", {"padding_leak"})):
        inner = Padded(fault)
        report = audit(lambda x, keep, m=inner: m(x, keep), ids(), padding=inner)
        assert report.kinds == kinds and "padding_leak" in report.ran


@pytest.mark.parametrize("option", ["padding", "cache"])
def test_a_probe_that_was_asked_for_must_run(option):
    report = audit(lambda x: x, floats(), **{option: lambda x, other: 1 / 0})
    assert not report.ok and "ZeroDivisionError" in str(report)


def test_a_hidden_leak_says_that_it_took_disturbed_weights():
    model = Model(Attention(lambda scores: scores.softmax(-1)))
    assert "disturbed" not in str(audit(model, ids()))
    (finding,) = audit(blank(model, "out"), ids()).findings
    assert "disturbed weights" in str(finding) and finding.module == "mixers.0"


@pytest.mark.parametrize("shape", [(2, 10), (10, 2), (5, 5)])
@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.LSTM(WIDTH, 8),
        lambda: TorchLayers(lambda e, x, _: e(x, ~lower(len(x))), batch_first=False),
        lambda: blank(TorchLayers(lambda e, x, _: e(x, ~lower(len(x))), False), "out_proj"),
    ],
)
def test_a_time_first_model_is_told_to_transpose_and_passes_if_it_does(build, shape):
    model, x = build(), floats(*shape)
    report = audit(model, x)
    assert not report.ok and not report.findings and "Transpose the example" in str(report)
    first = (lambda y: y[0]) if isinstance(model, nn.LSTM) else (lambda y: y)
    assert audit(lambda x: first(model(x.transpose(0, 1))).transpose(0, 1), x).ok


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 40)])
def test_only_the_last_position_at_any_length(shape):
    report = audit(LastOnly(Padded()), ids(*shape))
    assert report.ok and "prefix by prefix" in str(report) and "padding_leak" in report.ran
    assert audit(LastOnly(Padded("pads seen")), ids(*shape)).kinds == {"padding_leak"}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Cached("top left"), "top left"),
        (Cached("chunks unmasked"), "the new tokens after it"),
        (Cached("positions restart"), "wrong position ids"),
        (Cached("single tokens only"), "one new token at a time"),
        (Recurrent(forgets=True), "recurrent state"),
    ],
)
def test_a_cache_is_blamed_for_what_it_does(model, words):
    (finding,) = audit(model, ids(), cache=model.step).findings
    assert words in finding.cause
    assert ("mask" in finding.cause) == (words in ("top left", "the new tokens after it"))


def test_no_cause_is_given_without_evidence():
    (finding,) = audit(lambda x: x, floats(), cache=lambda x, cache: (2 * x, 0)).findings
    assert finding.cause == "" and "Likely cause" not in str(finding)


def test_further_arguments_are_shown_how_to_be_wrapped():
    class Placed(StaticCache):
        def forward(self, mask, idx, input_pos=None):
            return self.step(idx, input_pos)[0]

    model = Placed()
    report = audit(model, ids())
    assert not report.ok and "audit(lambda x: model(mask=..., idx=x), example)" in str(report)
    assert audit(model, ids(), cache=model.step).ok


def test_long_examples_say_what_could_be_missed():
    def model(x):
        return x + one_pair(x, 36, 37)

    sparse = audit(model, floats(time=100), max_cuts=4)
    assert sparse.ok and "max_cuts=99" in str(sparse)
    (finding,) = audit(model, floats(time=100)).findings
    assert (finding.source[1], finding.target[1]) == (37, 36)


@given(st.integers(2, 3000), st.integers(2, 600), st.integers(0, 3))
def test_cuts_fill_their_budget_and_include_both_ends(time, limit, turn):
    cuts = choose_cuts(time, limit, turn)
    assert len(set(cuts)) == min(limit, time - 1)
    assert (cuts[0], cuts[-1]) == (1, time - 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_scripted_model():
    model = torch.jit.trace(nn.Sequential(nn.Linear(WIDTH, 4), nn.Softmax(dim=1)), floats()).eval()
    assert audit(model, floats()).kinds == {"future_leak"}
    assert not model.training


def test_the_report_in_a_notebook_and_in_chinese():
    set_language("zh")
    model = nn.Sequential()
    model.add_module("<b>", Apply(lambda m, x: leaky(x) + x.roll(1, 0)))
    report = audit(model, floats())
    html = report._repr_html_()
    assert "&lt;b&gt;" in html and "data:image/png" in html and "可能的原因" in html
    assert "改动位置" in str(report) and "Likely" not in str(report)
    assert "<img" not in audit(lambda x: 1 / 0, floats())._repr_html_()


@pytest.mark.parametrize(
    ("model", "example", "options", "error", "words"),
    [
        (nn.Identity, floats(), {}, TypeError, "is a class"),
        ("gpt2", floats(), {}, TypeError, "callable"),
        (leaky, {"input_ids": ids()}, {}, TypeError, "input_ids"),
        (leaky, torch.arange(5), {}, ValueError, r"example\[None\]"),
        (leaky, torch.zeros(2, 0), {}, ValueError, "empty"),
        (leaky, floats() / 0, {}, ValueError, "infinity"),
        (leaky, floats(), {"padding": ids() > 0}, TypeError, "padding must be callable"),
        (leaky, floats(), {"max_cuts": 0}, ValueError, "max_cuts"),
    ],
)
def test_bad_input_names_its_cause(model, example, options, error, words):
    with pytest.raises(error, match=words):
        audit(model, example, **options)
