"""The fast forms, and the parts of nn/ that exist for the sake of real checkpoints."""

import pytest
import torch
import torch.nn.functional as F

from lecture_lib import MultiHeadAttention, RotaryPositions, causal_mask, make_decoder
from lecture_lib.experiments.inspection import record_attention
from lecture_lib.pretrained.fast.attention import fused_attention
from lecture_lib.pretrained.fast.install import kernels, speed_up
from lecture_lib.pretrained.fast.linear import HAS_MKL, SplitLinear


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("size", [(300, 400), (301, 400), (300, 401)])
@pytest.mark.parametrize("lead", [(), (1,), (1, 1), (2, 3)])
def test_split_linear_is_linear(two_threads, monkeypatch, by_column, size, lead):
    layer = SplitLinear(*size, bias=by_column)
    if by_column:
        layer.weight.data = layer.weight.data.T.contiguous().T
    x = torch.randn(*lead, 2 * size[0])[..., ::2].requires_grad_()
    products, bmm = [], torch.bmm
    monkeypatch.setattr(torch, "bmm", lambda *args: products.append(1) or bmm(*args))
    ours, theirs = layer(x), F.linear(x, layer.weight, layer.bias)
    splits = HAS_MKL and lead != (2, 3) and size[0 if by_column else 1] % 2 == 0
    assert len(products) == splits
    torch.testing.assert_close(ours, theirs)
    inputs = [x, *layer.parameters()]
    gradients = [torch.autograd.grad(y.square().sum(), inputs) for y in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_grouped_heads_are_repeated_for_any_other_attention():
    layer, x = MultiHeadAttention(24, 6, n_kv_heads=2), torch.randn(2, 5, 24)
    speed_up(layer)
    with record_attention(layer) as maps:
        written_out = layer(x, causal_mask(5))
    assert maps[""].shape == (2, 6, 5, 5)
    torch.testing.assert_close(layer(x, causal_mask(5)), written_out)


def test_slowdown_is_like_smaller_positions():
    q, k = torch.randn(2, 1, 3, 4, 8)
    positions = torch.arange(4)[None]
    slow = RotaryPositions(6, slowdown=5.0)(q, k, 5 * positions)
    torch.testing.assert_close(slow, RotaryPositions(6)(q, k, positions))
    assert torch.equal(slow[0][..., 6:], q[..., 6:])


def test_rotary_angles_keep_their_precision_in_a_half_precision_model():
    q, far = torch.randn(1, 1, 1, 8), torch.tensor([[5000]])
    exact, _ = RotaryPositions(8)(q, q, far)
    rounded, _ = RotaryPositions(8).bfloat16()(q.bfloat16(), q.bfloat16(), far)
    torch.testing.assert_close(rounded.float(), exact, atol=0.05, rtol=0)


def test_kernels_give_the_formulas_results_and_leave_again():
    model, ids = make_decoder(9, n_kv_heads=2), torch.randint(9, (2, 6))
    own, other = (block.attention for block in model.stack.blocks)
    formula = other.attend
    mine = own.attend = lambda *inputs, **options: formula(*inputs, **options)
    plain = model(ids)
    with kernels(model):
        assert (own.attend, other.attend) == (mine, fused_attention)
        assert (
            model.stack.final_norm(plain.new_ones(64)).grad_fn.name().startswith("NativeLayerNorm")
        )
        torch.testing.assert_close(model(ids), plain)
    assert (own.attend, other.attend) == (mine, formula) and torch.equal(model(ids), plain)
