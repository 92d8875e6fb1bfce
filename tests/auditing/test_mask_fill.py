"""A mask with a finite fill, however it is applied."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib.probing.mask_fill import finite_mask_fill
from tests.auditing.parts import (
    Apply,
    Attention,
    Experts,
    Model,
    TorchLayers,
    ahead,
    blank,
    distance,
    floats,
    ids,
    lower,
    masked,
)


def additive(n, fill):
    return torch.zeros(n, n).masked_fill(~lower(n), fill)


def by_hand(scores):
    powers = (scores - scores.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


def row_by_row(scores, fill):
    for row in range(scores.shape[-1]):
        scores[..., row, row + 1 :] = fill
    return scores


def weighing(weigh):
    return lambda fill: Model(Attention(lambda scores: weigh(scores, scores.shape[-1], fill)))


def attending(attend):
    return lambda fill: Model(Apply(lambda m, x: attend(x, additive(x.shape[1], fill))))


def torch_layers(fill):
    layers = TorchLayers(lambda e, x, _: e(x, additive(x.shape[1], fill)))
    return Model(layers)


filling = weighing(lambda s, n, fill: masked(s, lower(n), fill))
WAYS = {
    "masked_fill": filling,
    "where": weighing(lambda s, n, fill: s.where(lower(n), fill).log_softmax(-1).exp()),
    "added": weighing(lambda s, n, fill: (s + additive(n, fill)).softmax(-1)),
    "slices": weighing(lambda s, n, fill: row_by_row(s, fill).softmax(-1)),
    "softmax by hand": weighing(lambda s, n, fill: by_hand(s + additive(n, fill))),
    "clamped": weighing(lambda s, n, f: (s + additive(n, -torch.inf)).clamp(min=f).softmax(-1)),
    "with ALiBi": weighing(lambda s, n, fill: masked(s - distance(n), lower(n), fill)),
    "fused": attending(lambda x, mask: F.scaled_dot_product_attention(x, x, x, mask)),
    "baddbmm": attending(lambda x, mask: torch.baddbmm(mask, x, x.mT, alpha=0.1).softmax(-1) @ x),
    "torch's layers": torch_layers,
    "blank projections": lambda fill: blank(filling(fill), "out", "qkv"),
    "one layer of two": lambda fill: Model(Attention(), Experts(), *filling(fill).mixers),
    "bfloat16": lambda fill: filling(fill).bfloat16(),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_finite_fill_is_found_and_minus_infinity_is_not(way):
    for fill in (-100.0, -1e4):
        assert finite_mask_fill(WAYS[way](fill), ids()).value == pytest.approx(fill, rel=0.01)
    assert finite_mask_fill(WAYS[way](-torch.inf), ids()) is None


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_the_lowest_number_of_a_type_is_as_good_as_minus_infinity(dtype):
    assert finite_mask_fill(filling(torch.finfo(dtype).min).to(dtype), ids()) is None
    assert finite_mask_fill(filling(-1e3).to(dtype), ids()).within_reach


def test_scores_that_are_capped_above_the_fill_cannot_fall_below_it():
    capped = weighing(lambda s, n, fill: masked(30 * s.tanh(), lower(n), fill))
    assert finite_mask_fill(capped(-1e4), ids()) is None


def test_a_fill_is_not_blamed_for_another_leak():
    bias = weighing(lambda s, n, _: masked(s - 3 * distance(n), lower(n)))(None).mixers[0]
    assert finite_mask_fill(Model(bias, Apply(lambda m, x: ahead(x))), ids()) is None


def test_vectors_are_an_example_too_and_the_model_is_left_as_it_was():
    model, example = nn.Sequential(*filling(-1e9).mixers), floats()
    state = torch.get_rng_state()
    assert not finite_mask_fill(model, example).within_reach
    assert model.training and torch.equal(state, torch.get_rng_state())
    assert torch.backends.mha.get_fastpath_enabled() and torch.backends.cuda.flash_sdp_enabled()
