import math

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from lecture_lib import (
    DecoderOnly,
    KVCache,
    generate,
    make_decoder,
    make_encoder,
    make_encoder_decoder,
    padding_mask,
)
from lecture_lib.decoding import pick
from lecture_lib.display.streaming import stream_text

KINDS = [
    {"positions": "learned"},
    {"positions": "sinusoidal", "order": "post"},
    {"positions": "rotary", "n_kv_heads": 2, "norm": "rms", "ffn": "swiglu"},
]


def decoder(vocab_size=50, **options):
    return make_decoder(vocab_size, width=32, context_length=24, **options)


class Script(torch.nn.Module):
    """A head that writes the given rows of tokens."""

    def __init__(self, rows, vocab_size=50):
        super().__init__()
        self.steps = iter(torch.eye(vocab_size)[torch.tensor(rows).T])

    def forward(self, x):
        return next(self.steps)


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_the_cache_changes_nothing(options):
    model, ids = decoder(**options), torch.randint(50, (3, 9))
    real = padding_mask([9, 4, 1], side="left")
    cache = KVCache()
    chunks = [model(ids[:, a:b], real[:, :b], cache=cache) for a, b in [(0, 4), (4, 5), (5, 9)]]
    torch.testing.assert_close(torch.cat(chunks, dim=1), model(ids, real))
    assert torch.equal(
        generate(model, ids, 9, real), generate(model, ids, 9, real, use_cache=False)
    )


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("make", [make_decoder, make_encoder_decoder])
def test_a_padded_row_agrees_with_that_row_alone(make, options):
    model, ids = make(50, width=32, **options), torch.randint(50, (4, 5))
    real = torch.tensor([[1, 1, 1, 1, 1], [0, 0, 1, 1, 1], [1, 1, 0, 0, 0], [0, 1, 0, 1, 0]])
    before = ids.clone(), real.clone()
    together = generate(model, ids, 8, real)
    for row in range(4):
        assert torch.equal(together[row], generate(model, ids[row][real[row] == 1][None], 8)[0])
    torch.testing.assert_close((ids, real), before)


def test_the_source_is_projected_once():
    model, ids = make_encoder_decoder(50, width=32), torch.randint(50, (2, 5))
    uncached, calls = generate(model, ids, 6, use_cache=False), []
    cross = model.decoder.blocks[1].cross_attention
    for layer in (cross.key, cross.value):
        layer.register_forward_hook(lambda *_: calls.append(1))
    assert torch.equal(generate(model, ids, 6), uncached)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("stop", "pad_id", "expected"),
    [
        (True, None, [[5, 2, 1], [6, 7, 1]]),
        (True, 0, [[5, 2, 0], [6, 7, 1]]),
        (False, 0, [[5, 2, 8, 9], [6, 7, 1, 9]]),
    ],
)
def test_each_row_stops_at_its_own_end_token(stop, pad_id, expected):
    model = decoder(eos_ids=(1, 2))
    model.head, model.pad_id = Script([[5, 2, 8, 9], [6, 7, 1, 9]]), pad_id
    prompt = torch.ones(2, 3, dtype=torch.long)  # an end token in the prompt stops nothing
    assert generate(model, prompt, 4, stop_at_eos=stop).tolist() == expected


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "weights"),
    [
        (1.0, None, None, [0.15, 0.5, 0.05, 0.3]),
        (0.5, None, 1.0, [0.15**2, 0.5**2, 0.05**2, 0.3**2]),
        (1.0, 2, None, [0, 0.5, 0, 0.3]),
        (1.0, 99, 0.81, [0.15, 0.5, 0, 0.3]),
        (1.0, 2, 0.6, [0, 1, 0, 0]),  # top_p applies to what top_k left
        (1.0, None, 1e-9, [0, 1, 0, 0]),
        (1e-320, None, None, [0, 1, 0, 0]),
        (0, 3, 0.9, [0, 1, 0, 0]),
    ],
)
def test_sampling_frequencies(temperature, top_k, top_p, weights):
    logits = torch.tensor([0.15, 0.5, 0.05, 0.3]).log().expand(20_000, 4)
    shares = pick(logits, temperature, top_k, top_p, None).bincount(minlength=4) / 20_000
    expected = torch.tensor(weights) / sum(weights)
    torch.testing.assert_close(shares, expected, atol=0.015, rtol=0)
    assert torch.equal(shares == 0, expected == 0)


@pytest.mark.parametrize("option", [{"temperature": 1}, {"top_k": 9}, {"top_p": 0.9}], ids=str)
def test_a_seed_repeats_a_sample_and_leaves_the_global_state_alone(option):
    model, ids = decoder(), torch.randint(50, (2, 3))
    state = torch.get_rng_state()
    first, again, other = (generate(model, ids, 9, seed=seed, **option) for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_the_result_can_be_trained_on():
    model = decoder()
    model(generate(model, torch.ones(1, 2, dtype=torch.int32), 3)).sum().backward()
    assert model.stack.tokens.weight.grad.any()


def test_context_length_is_checked_before_any_work():
    model, ids = decoder(), torch.randint(50, (2, 20))
    assert generate(model, ids, 0).shape == (2, 0)
    assert generate(model, ids, 5).shape == (2, 5)
    assert generate(model, ids, 15, padding_mask([10, 3], 20)).shape == (2, 15)
    model.stack.register_forward_pre_hook(lambda *_: pytest.fail("the model ran"))
    with pytest.raises(ValueError, match="context length of 24.*at most 5"):
        generate(model, ids, 6)
    with pytest.raises(ValueError, match="40 tokens.*context length of 24"):
        generate(model, ids.repeat(1, 2), 0)
    with pytest.raises(ValueError, match="context length of 8"):
        generate(make_encoder_decoder(50, context_length=8), ids[:, :4], 9)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "max_new_tokens": [-1, 2.0, True, None],
        "temperature": [-0.1, math.nan, math.inf, "1"],
        "top_k": [0, -1, 0.9],
        "top_p": [0, 1.01, math.nan],
        "seed": [0.5, 2**64],
    }.items(),
)
def test_bad_options_are_named(name, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
            generate(decoder(), torch.tensor([[1]]), **{"max_new_tokens": 1, name: value})


@pytest.mark.parametrize(
    ("ids", "mask", "words"),
    [
        ("text", None, "integer tensor"),
        (torch.tensor([1, 2]), None, r"\(batch, seq_len\)"),
        (torch.ones(1, 0, dtype=torch.long), None, "not empty"),
        (torch.tensor([[50]]), None, "vocabulary"),
        (torch.tensor([[1], [2]]), torch.tensor([[True], [False]]), "Row 1 is all padding"),
        (torch.tensor([[1, 2]]), torch.tensor([[True]]), "padding mask has shape"),
        (torch.tensor([[1]]), torch.tensor([[0.0]]), "boolean"),
    ],
)
def test_bad_prompts_are_explained(ids, mask, words):
    with pytest.raises((TypeError, ValueError), match=words):
        generate(decoder(), ids, 1, mask)


def test_an_encoder_cannot_generate():
    with pytest.raises(TypeError, match="not Encoder"):
        generate(make_encoder(50), torch.tensor([[1]]), 1)


@pytest.mark.parametrize("make", [make_decoder, make_encoder_decoder])
def test_streamed_text_grows_by_whole_characters(make, capsys):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    model, pieces = make(256), []
    model.head = Script([tokenizer.encode("苹a🍎").ids], 256)
    model.head.register_forward_hook(lambda *_: pieces.append(capsys.readouterr().out))
    assert stream_text(model, tokenizer, "吃", 8) == "苹a🍎"
    pieces.append(capsys.readouterr().out)
    prompt = ["吃"] if make is make_decoder else []
    assert [piece for piece in pieces if piece] == [*prompt, "苹", "a", "🍎\n"]
    with pytest.raises(ValueError, match="prompt is empty"):
        stream_text(model, tokenizer, "", 8)


def only_token_7(logits):
    return logits.masked_fill(torch.arange(logits.shape[-1]) != 7, -math.inf)


@pytest.mark.parametrize("make", [make_decoder, make_encoder_decoder])
@pytest.mark.parametrize("way", ["subclass", "attribute", "hook"])
def test_a_changed_forward_is_what_generates(make, way):
    model = make(20)
    plain = type(model)

    class Strict(plain):
        def forward(self, *inputs, **options):
            return only_token_7(plain.forward(self, *inputs, **options))

    if way == "subclass":
        model.__class__ = Strict
    elif way == "attribute":
        model.forward = lambda *inputs: Strict.forward(model, *inputs)
    else:
        model.register_forward_hook(lambda _model, _inputs, logits: only_token_7(logits))
    ids = torch.randint(20, (2, 4))
    assert generate(model, ids, 5, padding_mask([4, 2])).tolist() == [[7] * 5] * 2


def test_a_forward_gets_the_cache_only_if_it_names_one():
    lengths, plain, ids = [], decoder(), torch.randint(50, (1, 4))

    class Whole(DecoderOnly):
        def forward(self, ids):
            lengths.append(ids.shape[1])
            return super().forward(ids)

    class Cached(DecoderOnly):
        def forward(self, ids, cache=None):
            lengths.append(ids.shape[1])
            return super().forward(ids, cache=cache)

    for kind in (Whole, Cached):
        assert generate(kind(plain.stack, plain.head), ids, 3).equal(generate(plain, ids, 3))
    assert lengths == [4, 5, 6, 4, 1, 1]
