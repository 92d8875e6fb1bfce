"""A draft changes neither the greedy tokens nor the distribution of the samples."""

import copy

import pytest
import torch

from lecture_lib import (
    SlidingWindowAttention,
    generate,
    load_pretrained,
    make_decoder,
    make_encoder_decoder,
    padding_mask,
)
from lecture_lib.generation.sampling import Sampler
from lecture_lib.generation.speculative import earlier_match
from tests.pretrained.oracle import save


def with_window(vocab_size, **options):
    model = make_decoder(vocab_size, **options)
    for block in model.stack.blocks:
        block.attention = SlidingWindowAttention(16, 2, window=3)
    return model


def similar(model, noise=0.03):
    other = copy.deepcopy(model)
    for weight in other.parameters():
        weight.data += noise * torch.randn_like(weight)
    return other


def passes_of(model, *arguments, **options):
    passes = []
    with model.head.register_forward_hook(lambda *_: passes.append(1)):
        return generate(model, *arguments, **options), len(passes)


@pytest.mark.parametrize("make", [make_decoder, make_encoder_decoder, with_window])
@pytest.mark.parametrize("positions", ["learned", "rotary"])
def test_greedy_tokens_are_the_same(make, positions):
    n_passes = []
    for seed in (0, 3):
        torch.manual_seed(seed)
        options = {"width": 16, "n_heads": 2, "positions": positions, "context_length": 41}
        model = make(5, eos_ids=(4,) * (seed == 3), **options)
        ids, real = torch.randint(4, (3, 12)), padding_mask([12, 7, 9])
        for prompt in [(ids[:1], 30), (ids, 30, real), (ids[:1], 1), (ids, 0)]:
            plain = generate(model, *prompt)
            for draft in ("lookup", similar(model)):
                streamed = []
                drafted, n = passes_of(model, *prompt, draft=draft, on_token=streamed.append)
                assert drafted.tolist() == plain.tolist() and len(streamed) == plain.shape[1]
                n_passes.append(n < plain.shape[1])
        assert torch.equal(
            generate(model, ids[:1], 30, draft=similar(model), use_cache=seed > 0),
            generate(model, ids[:1], 30),
        )
    assert sum(n_passes) >= 2  # the drafts were used


@pytest.mark.parametrize("family", ["gpt2", "llama", "mixtral"])
def test_with_the_fast_forms_of_a_loaded_model(tmp_path, family, two_threads, monkeypatch):
    monkeypatch.setattr("lecture_lib.pretrained.fast.install.SMALLEST_SPLIT", 1)
    monkeypatch.setattr("lecture_lib.pretrained.fast.cache.SMALLEST_KEPT", 1)
    model, ids = load_pretrained(save(tmp_path, family)), torch.tensor([[5, 9, 7, 3] * 4])
    wanted = generate(model, ids, 40, stop_at_eos=False, use_cache=False)
    for draft in ("lookup", model, similar(model, 0.01)):
        assert torch.equal(generate(model, ids, 40, stop_at_eos=False, draft=draft), wanted)


def test_a_draft_model_with_a_shorter_context_stops_drafting():
    model, ids = make_decoder(5, width=16), torch.tensor([[1, 2, 3]])
    short = make_decoder(5, width=8, context_length=6)
    assert torch.equal(generate(model, ids, 20, draft=short), generate(model, ids, 20))


def test_lookup_takes_the_longest_match_and_samples_what_plain_decoding_does():
    assert earlier_match([1, 2, 3, 9, 2, 3, 8, 1, 2, 3]) == (3, 2)
    assert earlier_match([7, 5, 7, 6, 7]) == (1, 2) and earlier_match([1, 2])[0] == 0
    model, ids = make_decoder(2, width=8), torch.tensor([[0, 1, 1]])
    drafted, n_passes = passes_of(model, ids, 50, temperature=0.7, seed=1, draft="lookup")
    assert torch.equal(drafted, generate(model, ids, 50, temperature=0.7, seed=1)) and n_passes < 50


@pytest.mark.parametrize(
    ("settings", "batch", "n_calls"),
    [((1.0, None, None), 1, 500), ((0.8, 2, None), 20_000, 1), ((1.5, None, 0.8), 20_000, 1)],
)
def test_samples_have_the_models_own_distribution(settings, batch, n_calls):
    """By a chi-squared test over whole texts, which the draft model's own samples fail."""
    torch.manual_seed(0)
    model, small = (make_decoder(3, width=8, n_heads=1, n_layers=1) for _ in range(2))
    texts = torch.cartesian_prod(torch.tensor([0]), *[torch.arange(3)] * 4)
    logits = model(texts[:, :-1]).detach().flatten(0, 1)
    steps = Sampler(*settings, None).probabilities(logits).gather(-1, texts[:, 1:].reshape(-1, 1))
    expected = batch * n_calls * steps.view(-1, 4).prod(dim=1)
    options = dict(zip(("temperature", "top_k", "top_p"), settings, strict=True))

    def fits(sampler, rows, calls, draft):
        start = torch.zeros(rows, 1, dtype=torch.long)
        drawn = [generate(sampler, start, 4, seed=n, draft=draft, **options) for n in range(calls)]
        counts = (torch.cat(drawn) @ torch.tensor([27, 9, 3, 1])).bincount(minlength=81)
        common = expected >= 5  # the others are taken together
        seen, due = (torch.cat([x[common], x[~common].sum()[None]]) for x in (counts, expected))
        statistic = ((seen - due).square() / due.clamp(min=1e-3)).sum()
        return statistic < len(due) + 4 * (2 * len(due)) ** 0.5

    assert fits(model, batch, n_calls, draft=small)
    assert not fits(small, batch * n_calls, 1, draft=None)


@pytest.mark.parametrize(
    ("draft", "options", "words"),
    [
        ("gpt2", {}, "a loaded model"),
        (True, {}, "not bool"),
        (make_decoder(7), {}, "share a tokenizer"),
        (make_encoder_decoder(5), {}, "DecoderOnly"),
        ("lookup", {"causal": False}, "causal"),
    ],
)
def test_a_draft_that_cannot_work_is_refused(draft, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        generate(make_decoder(5, **options), torch.tensor([[1]]), 3, draft=draft)
