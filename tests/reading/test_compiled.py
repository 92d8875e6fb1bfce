"""Compiled code and higher-order operators are read, and work afterwards as they did before."""

import pytest
import torch
from torch.nn.attention.flex_attention import flex_attention

from lecture_lib.probing.mask_fill import finite_mask_fill
from tests.reading.test_any_model import Decoder, ids, read

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without")


def test_flex_attention():
    def attend(q, k, v):
        return flex_attention(q, k, v, lambda s, b, h, i, j: torch.where(i >= j, s, -1e4))

    model, x = Decoder(attend=attend), ids()
    assert read(model, x) == ("pre", "layer", "")
    assert finite_mask_fill(model, x).value == -1e4
    with torch.no_grad():
        assert model(x).isfinite().all()


def test_a_branch_of_cond_is_followed():
    model = Decoder(ffn=lambda m, x: torch.cond(x.sum() < torch.inf, m.mlp, torch.zeros_like, (x,)))
    assert read(model, ids()) == ("pre", "layer", "")


def test_a_compiled_model_is_compiled_afterwards_and_not_meanwhile():
    graphs = []
    model = torch.compile(Decoder(), backend=lambda graph, _: graphs.append(graph) or graph)
    assert read(model, ids()) == ("pre", "layer", "") and not graphs
    model(ids())
    assert len(graphs) == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript():
    assert read(torch.jit.trace(Decoder(), ids(), check_trace=False), ids()) == ("pre", "layer", "")
