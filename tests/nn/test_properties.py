"""Causality, padding and caching, over the ways to build a model."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from lecture_lib import KVCache, make_decoder, make_encoder, make_encoder_decoder, padding_mask

OPTIONS = st.fixed_dictionaries(
    {
        "norm": st.sampled_from(["layer", "rms"]),
        "order": st.sampled_from(["pre", "post", "parallel"]),
        "ffn": st.sampled_from(["gelu", "swiglu"]),
        "positions": st.sampled_from(["learned", "sinusoidal", "rotary", "none"]),
        "n_kv_heads": st.sampled_from([1, 2, 4]),
        "n_layers": st.integers(1, 3),
        "width": st.just(16),
    }
)
CLOSE = {"atol": 1e-4, "rtol": 0}


@given(OPTIONS, st.integers(1, 7))
def test_the_future_moves_nothing_but_the_present_does(options, cut):
    model, ids = make_decoder(11, **options), torch.randint(10, (2, 8))
    edited = ids + (torch.arange(8) >= cut)
    assert torch.equal(model(ids)[:, :cut], model(edited)[:, :cut])
    assert not torch.allclose(model(ids)[:, cut], model(edited)[:, cut])


@given(
    OPTIONS,
    st.sampled_from([make_decoder, make_encoder]),
    st.sampled_from(["left", "right"]),
    st.integers(1, 7),
)
def test_a_padded_row_equals_that_row_alone(options, make, side, length):
    model, ids = make(11, **options), torch.randint(11, (2, 8))
    real = padding_mask([8, length], side=side)
    logits = model(ids, real)
    assert logits.isfinite().all()
    assert_close(logits[1, real[1]], model(ids[1, real[1]][None])[0], **CLOSE)


@given(OPTIONS, st.sampled_from(["left", "right"]))
def test_source_padding_and_the_targets_future_are_hidden(options, side):
    model = make_encoder_decoder(11, **options)
    source, target = torch.randint(11, (1, 7)), torch.randint(11, (1, 5))
    real = padding_mask([4], 7, side)
    assert_close(
        model(source, target, real)[:, :3], model(source[real][None], target[:, :3]), **CLOSE
    )


@given(OPTIONS, st.lists(st.integers(1, 3), min_size=2, max_size=4), st.integers(0, 1))
def test_chunks_through_a_cache_equal_one_pass(options, sizes, n_pads):
    model, ids = make_decoder(11, **options), torch.randint(11, (2, sum(sizes)))
    real, cache = padding_mask([sum(sizes), sum(sizes) - n_pads], side="left"), KVCache()
    pieces = [
        model(chunk, real[:, : cache.length + chunk.shape[1]], cache=cache)
        for chunk in ids.split(sizes, dim=1)
    ]
    assert_close(torch.cat(pieces, dim=1)[real], model(ids, real)[real], **CLOSE)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((torch.zeros(1, 3),), "integer tensor"),
        ((torch.tensor([1, 2]),), "batch, seq_len"),
        ((torch.tensor([[11]]),), "vocabulary"),
        ((torch.zeros(1, 65).long(),), "context length of 64"),
        ((torch.tensor([[1, 2]]), torch.ones(1, 3).bool()), "one entry for each"),
        ((torch.tensor([[1, 2]]), torch.zeros(1, 2)), "boolean"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        make_decoder(11)(*arguments)


@pytest.mark.parametrize("option", ["norm", "order", "ffn", "positions"])
def test_an_unknown_word_lists_the_choices(option):
    with pytest.raises(ValueError, match=f"{option} must be one of"):
        make_decoder(11, **{option: "other"})
