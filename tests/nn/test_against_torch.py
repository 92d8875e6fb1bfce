"""Each part against torch's own, with copied weights."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from lecture_lib import (
    GatedFeedForward,
    LayerNorm,
    MultiHeadAttention,
    RMSNorm,
    RotaryPositions,
    SinusoidalPositions,
    attention,
    causal_mask,
    make_block,
    merge_masks,
    padding_mask,
    pre_norm,
)
from lecture_lib.pretrained.fast.attention import fused_attention


def scrambled(module):
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.4)
    return module


def copy_attention(theirs, ours):
    parts = zip(theirs.in_proj_weight.chunk(3), theirs.in_proj_bias.chunk(3), strict=True)
    for layer, (weight, bias) in zip([ours.query, ours.key, ours.value], parts, strict=True):
        layer.load_state_dict({"weight": weight, "bias": bias})
    ours.output.load_state_dict(theirs.out_proj.state_dict())


def test_the_hand_worked_examples():
    x = torch.tensor([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    output, _ = attention(x, x, 2 * x, causal_mask(3))
    assert_close(
        output, torch.tensor([[2, 0], [0.6605, 1.3395], [1.503, 1.503]]), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("leading", [(), (2,), (2, 3), (2, 1, 3)])
@pytest.mark.parametrize("with_bias", [False, True])
def test_the_formula_equals_the_kernel_with_its_gradients(leading, with_bias):
    inputs = [torch.randn(*leading, *s, requires_grad=True) for s in [(4, 6), (7, 6), (7, 5)]]
    mask = torch.rand(4, 7) > 0.4
    mask[1] = False
    options = {"bias": torch.randn(4, 7), "scale": 1.0} if with_bias else {}
    output, weights = attention(*inputs, mask, **options)
    fused = fused_attention(*inputs, mask, **options)
    assert_close(output, fused)
    assert (weights[..., ~mask] == 0).all()
    assert (output[..., 1, :] == 0).all()
    assert_close(
        *(torch.autograd.grad(out.square().sum(), inputs) for out in (output, fused)),
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_a_row_that_sees_nothing_has_finite_gradients(dtype):
    x = torch.randn(3, 4, dtype=dtype, requires_grad=True)
    output, _ = attention(x, x, x, causal_mask(3) & torch.tensor([False, True, True]))
    output.sum().backward()
    assert (output[0] == 0).all()
    assert x.grad.isfinite().all()


@pytest.mark.parametrize("function", [attention, fused_attention])
@pytest.mark.parametrize("mask", [torch.ones(2, 2), torch.ones(2, 2).long(), [[True] * 2] * 2])
def test_a_mask_that_is_not_boolean_is_refused(function, mask):
    x = torch.eye(2)
    with pytest.raises(TypeError, match="boolean"):
        function(x, x, x, mask)


@pytest.mark.parametrize("cross", [False, True])
def test_multi_head_attention(cross):
    theirs, ours = (
        scrambled(nn.MultiheadAttention(12, 3, batch_first=True)),
        MultiHeadAttention(12, 3),
    )
    copy_attention(theirs, ours)
    x = torch.randn(2, 5, 12)
    seen = torch.randn(2, 7, 12) if cross else x
    real = padding_mask([seen.shape[1], 3])
    expected, _ = theirs(x, seen, seen, key_padding_mask=~real)
    assert_close(ours(x, merge_masks(None, real), source=seen if cross else None), expected)


def test_the_norms():
    x = 3 * torch.randn(2, 5, 12) + 1
    layer, rms = scrambled(LayerNorm(12, eps=0.3)), scrambled(RMSNorm(12, eps=0.3))
    expected = F.layer_norm(x, [12], layer.weight, layer.bias, 0.3)
    assert_close(layer.formula(x), expected)
    assert_close(layer(x), expected)
    assert_close(rms(x), F.rms_norm(x, [12], rms.weight, 0.3))


def test_rms_norm_does_not_overflow_float16():
    assert RMSNorm(2).half()(torch.tensor([300.0, 300.0]).half()).tolist() == [1, 1]


@pytest.mark.parametrize("order", ["pre", "post"])
@pytest.mark.parametrize("cross", [False, True])
def test_the_block_is_torchs_encoder_or_decoder_layer(order, cross):
    kind = nn.TransformerDecoderLayer if cross else nn.TransformerEncoderLayer
    theirs = scrambled(kind(12, 3, 48, 0.0, "gelu", batch_first=True, norm_first=order == "pre"))
    ours = make_block(12, 3, order=order, cross=cross)
    copy_attention(theirs.self_attn, ours.attention)
    ours.ffn.up, ours.ffn.down = theirs.linear1, theirs.linear2
    ours.attention_norm.load_state_dict(theirs.norm1.state_dict())
    ours.ffn_norm.load_state_dict((theirs.norm3 if cross else theirs.norm2).state_dict())
    x, source, mask = torch.randn(2, 5, 12), torch.randn(2, 7, 12), causal_mask(5)
    if cross:
        copy_attention(theirs.multihead_attn, ours.cross_attention)
        ours.cross_norm.load_state_dict(theirs.norm2.state_dict())
        real = padding_mask([7, 4])
        expected = theirs(x, source, tgt_mask=~mask, memory_key_padding_mask=~real)
        assert_close(ours(x, mask, source=source, source_mask=merge_masks(None, real)), expected)
    else:
        real = padding_mask([5, 3])
        assert_close(ours(x, merge_masks(mask, real)), theirs(x, ~mask, ~real))


def test_swiglu():
    ffn, x = GatedFeedForward(6, 10), torch.randn(4, 6)
    gate = x @ ffn.gate.weight.T
    assert_close(ffn(x), (gate * gate.sigmoid() * (x @ ffn.up.weight.T)) @ ffn.down.weight.T)


def test_sinusoidal_positions():
    expected = [math.sin(3), math.cos(3), math.sin(0.03), math.cos(0.03)]
    assert_close(SinusoidalPositions(4)(torch.tensor(3)), torch.tensor(expected))


@pytest.mark.parametrize("batch", [2, 3, 5])  # 3 is the number of heads, and 5 the time
def test_a_block_reads_masks_as_the_models_do(batch):
    block, x, source = (
        make_block(12, 3, cross=True),
        torch.randn(batch, 5, 12),
        torch.randn(batch, 7, 12),
    )
    real, patterns = padding_mask(range(1, batch + 1), 7), torch.rand(batch, 5, 5) > 0.3
    expected = block(
        x, merge_masks(patterns, None), source=source, source_mask=merge_masks(None, real)
    )
    for source_mask in (real, real.long()):
        assert_close(block(x, patterns, source=source, source_mask=source_mask), expected)


def test_the_six_steps_are_pre_norm():
    block, x = make_block(12, 3), torch.randn(2, 5, 12)
    written_out = block(x, causal_mask(5))
    block.wiring = lambda x, steps: pre_norm(x, steps)
    assert torch.equal(block(x, causal_mask(5)), written_out)


def test_rotary_turns_each_pair_by_its_own_angle():
    x, angles = torch.tensor([1.0, 2, 3, 4]).view(1, 1, 1, 4), 3 * torch.tensor([1, 0.01])
    turned, _ = RotaryPositions(4)(x, x, torch.tensor([[3]]))
    expected = torch.tensor([1 + 3j, 2 + 4j]) * torch.exp(1j * angles)
    assert_close(turned.flatten(), torch.cat([expected.real, expected.imag]))
