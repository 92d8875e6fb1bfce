"""A cause is named only if an experiment has shown it."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import assert_causal, audit
from lecture_lib.auditing.calling.inputs import Inputs
from lecture_lib.auditing.conclusions import merged
from lecture_lib.auditing.probes.cache import probe_cache
from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.probing.comparing import Call
from lecture_lib.probing.nan_origin import nan_origin
from lecture_lib.probing.subject import MODES, Subject
from tests.auditing.parts import VOCABULARY, WIDTH, Apply, ahead, floats, ids, lower, masked

pytestmark = pytest.mark.usefixtures("few_rounds")
INF = torch.inf


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: x + torch.zeros_like(x).mul_(-INF), "zero times infinity"),
        (lambda x: torch.full_like(x, -INF).softmax(-1) * x, "all hidden"),
        (lambda x: x - INF - (x - INF), "infinity less infinity"),
        (lambda x: (1e3 * x).exp() / (1e3 * x).exp().sum(), "overflow"),
        (lambda x: (x * 0 * INF).nan_to_num() / x.relu(), "division by zero"),
        (lambda x: x.sqrt().mT.cumsum(1).mT, "negative input"),
        (lambda x: x + torch.nan, ""),
    ],
)
def test_a_nan_is_followed_back_to_its_origin(function, kind):
    x = floats()
    assert nan_origin(Subject(function, x.device), Call(function, x)).kind == kind


def rotate(x, positions):
    angles = positions[:, None] * 100 ** -(torch.arange(WIDTH // 2) / WIDTH)
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)).contiguous())
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(-2)


class Rotary(nn.Module):
    def __init__(self, fault, normed):
        super().__init__()
        self.tokens, self.qkv = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.fault, self.normed = fault, normed

    def step(self, ids, past):
        n_new, n_old = ids.shape[1], 0 if past is None else past[0].shape[1]
        places = (0 if self.fault == "restart" else n_old) + torch.arange(n_new)
        x = self.tokens(ids) + (places[:, None] if self.fault == "restart" and self.normed else 0)
        q, k, v = self.qkv(x).chunk(3, -1)
        if self.normed:
            q, k = F.normalize(q, dim=-1), F.normalize(k, dim=-1)
        q = rotate(q, places + (n_new if n_old and self.fault == "query late" else 0))
        k = rotate(k, places)
        if past is not None:
            old = {
                "keys again": rotate(past[0], torch.arange(n_old)),
                "keys halved": past[0] / 2,
                "keys shuffled": past[0].flip(-1).roll(1, -1),
            }.get(self.fault, past[0])
            k = torch.cat([old, k], 1)
            v = torch.cat([past[1] * (2 if self.fault == "values doubled" else 1), v], 1)
        return F.scaled_dot_product_attention(q, k, v, lower(n_old + n_new)[n_old:]), (k, v)


@pytest.mark.parametrize(
    ("fault", "normed", "words"),
    [
        ("keys again", False, "the cached keys are rotated"),
        ("keys again", True, "the cached keys are rotated"),
        ("query late", False, "the new queries are rotated"),
        ("restart", False, "the new queries and the new keys are rotated"),
        ("restart", True, "as if they began the sequence"),  # it adds the positions as well
        ("keys halved", False, ""),
        ("keys shuffled", True, ""),
        ("values doubled", False, ""),
    ],
)
def test_a_rotation_is_blamed_only_where_it_is_wrong(fault, normed, words):
    model, x = Rotary(fault, normed), ids(2, 6)
    subject = Subject(model, x.device)
    bench = Bench(subject, lambda x: model.step(x, None)[0], Inputs(x), x, causal=True)
    with subject.protected():
        subject.meet(bench.forward, x)
        cause = probe_cache(bench, model.step).cause
    assert words in cause and bool(cause) == bool(words)


def test_a_recurrent_layer_that_starts_again_is_named():
    layer, x = nn.GRU(WIDTH, WIDTH, batch_first=True), floats(2, 4)

    def step(x, past):
        past = x[:, :0] if past is None else past
        whole = torch.cat([past, x], 1)
        return layer(x)[0] + whole.cumsum(1)[:, past.shape[1] :], whole

    (finding,) = audit(lambda x: step(x, None)[0], x, cache=step).findings
    assert "Its state must continue" in finding.cause


def filled(fill):
    return lambda x: masked(x @ x.mT / WIDTH, lower(x.shape[1]), fill) @ x


def test_a_finite_fill_is_a_warning_until_it_leaks():
    with pytest.warns(UserWarning, match="Warning: The causal mask uses the finite fill -10000"):
        assert_causal(filled(-1e4), floats(2, 4))
    assert "finite fill -8," in audit(filled(-8), floats(2, 4)).findings[0].cause
    assert "fill" not in str(audit(filled(-INF), floats(2, 4)))
    far = audit(filled(-1e9), floats(2, 4))
    assert not far.warnings and "unlikely" in str(far)


def test_a_mode_is_not_blamed_for_a_leak_that_it_only_happened_to_show():
    report = audit(Apply(lambda m, x: x + ahead(x)), floats(2, 4))
    found_in_one_mode = {mode: report.findings if mode == MODES[0] else [] for mode in MODES}
    (finding,) = merged(found_in_one_mode, report.ran)
    assert finding.modes == (str(MODES[0]),) and "self.training" not in finding.cause


def test_a_model_of_one_length_that_returns_its_last_position():
    def model(mix):
        return lambda x: (mix @ x)[:, -1]

    assert audit(model(lower(4).float()), floats(2, 4)).ok
    assert audit(model(torch.ones(4, 4)), floats(2, 4)).kinds == {"future_leak"}
