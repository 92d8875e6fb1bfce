"""`read_block` on models whose names say nothing, or the wrong thing."""

import copy

import pytest
import torch
import torch.nn.functional as F
import transformers
from torch import nn

from lecture_lib import make_decoder, read_block, set_language
from lecture_lib.grading.check_reading import check_reading
from lecture_lib.reading.small_models import small_model
from tests.reading.labels import LABELS

IDS = torch.arange(3, 11)[None]
NORMS = {
    "layer": lambda x: (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-5),
    "rms": lambda x: F.rms_norm(x, x.shape[-1:]),
}
STEPS = {
    "pre": lambda x, n, f: x + f(n(x)),
    "post": lambda x, n, f: n(x + f(x)),
    "reordered": lambda x, n, f: x + n(f(x)),
    "sandwich": lambda x, n, f: x + n(f(n(x))),
}


class Stranger(nn.Module):
    """Its norms are functions, its projections may start at zero, and it keeps a static cache."""

    def __init__(self, step, norm, n_layers=2, zeros=False, ffn_step=None):
        super().__init__()
        self.steps, self.norm = (step, ffn_step or step), norm
        self.table, self.layer_norm = nn.Embedding(20, 16), nn.Linear(16, 20)
        sizes = [(16, 48), (16, 16), (16, 40), (40, 16)]
        self.parts = nn.ModuleList(
            nn.ModuleList(nn.Linear(*size) for size in sizes) for _ in range(n_layers)
        )
        self.register_buffer("keys", torch.zeros(1, 8, 16))
        for _, out, _, down in self.parts if zeros else ():
            for weight in (*out.parameters(), *down.parameters()):
                nn.init.zeros_(weight)

    def forward(self, ids):
        x = self.table(ids)
        for qkv, out, up, down in self.parts:

            def look(x, qkv=qkv, out=out):
                q, k, v = qkv(x).chunk(3, -1)
                self.keys[:, : k.shape[1]] = k
                keys = self.keys[:, : k.shape[1]]
                return out(F.scaled_dot_product_attention(q, keys, v, is_causal=True))

            x = self.steps[0](x, self.norm, look)
            x = self.steps[1](x, self.norm, lambda x, up=up, down=down: down(up(x).relu()))
        return self.layer_norm(self.norm(x))


def read(model, example=IDS):
    reading = read_block(model, example)
    return reading.order, reading.norm


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("order", STEPS)
@pytest.mark.parametrize("options", [{}, {"n_layers": 1, "zeros": True}], ids=str)
def test_each_wiring_with_each_norm(order, norm, options):
    assert read(Stranger(STEPS[order], NORMS[norm], **options)) == (order, norm)


@pytest.mark.parametrize("order", ["pre", "post", "parallel"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
def test_our_own_models_from_any_example(order, dtype):
    model = make_decoder(20, order=order, norm="rms").to(dtype)
    assert read(model, torch.tensor([[1], [2]])) == (order, "rms")
    assert read(lambda ids: {"logits": model(ids)}) == (order, "rms")


@pytest.mark.parametrize(("first", "order"), [(True, "pre"), (False, "post")])
def test_torchs_layers_despite_their_fast_path_and_dropout(first, order):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=first)
    assert read(layer, torch.randn(3, 6, 16)) == (order, "layer")
    assert layer.training and torch.backends.mha.get_fastpath_enabled()


FAMILIES = "gpt2 llama olmo2 gemma2 gpt_neox openai-gpt opt bloom cohere mixtral flex_olmo mamba"


@pytest.mark.parametrize("family", FAMILIES.split())
def test_families_of_transformers(family):
    assert read(small_model(transformers, family)) == LABELS[family]


@pytest.mark.parametrize(
    ("step", "norm", "ffn_step", "reason"),
    [
        (lambda x, n, f: f(n(x)), NORMS["rms"], None, "no residual"),
        (lambda x, n, f: x + f(x), lambda x: x, None, "no norm"),
        (STEPS["pre"], torch.tanh, None, "neither the residual stream"),
        (STEPS["pre"], NORMS["rms"], STEPS["reordered"], "differ"),
        (lambda x, n, f: n(x + f(n(x))), NORMS["rms"], None, "none of the five"),
        (lambda x, n, f: x * f(n(x)), NORMS["rms"], None, "not a plain residual"),
        (lambda x, n, f: 1 / 0, None, None, "ZeroDivisionError"),
    ],
)
def test_it_says_why_it_cannot_tell(step, norm, ffn_step, reason):
    reading = read_block(Stranger(step, norm, ffn_step=ffn_step), IDS)
    assert reading.order is None and reason in reading.reason and reason in repr(reading)


def test_the_model_and_the_random_state_are_left_as_they_were():
    model = Stranger(STEPS["pre"], NORMS["rms"], zeros=True)
    model.parts[0].eval()
    before, state = copy.deepcopy(model), torch.get_rng_state()
    read_block(model, IDS)
    assert torch.equal(state, torch.get_rng_state())
    torch.testing.assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert [m.training for m in model.modules()] == [m.training for m in before.modules()]
    assert not nn.modules.module._global_forward_hooks


def test_the_picture_has_the_models_own_names():
    reading = read_block(small_model(transformers, "olmo2"), IDS)
    assert [(step.sublayers, step.behind) for step in reading.steps] == [
        (["self_attn"], "post_attention_layernorm\nRMSNorm"),
        (["mlp"], "post_feedforward_layernorm\nRMSNorm"),
    ]
    assert reading._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")


@pytest.mark.parametrize("n_layers", [1, 2])
def test_the_picture_has_every_step_of_the_first_block(n_layers):
    layer = nn.TransformerDecoderLayer(16, 2, 32, batch_first=True, norm_first=True)
    decoder, source = nn.TransformerDecoder(layer, n_layers), torch.randn(1, 3, 16)
    reading = read_block(lambda x: decoder(x, source), torch.randn(1, 5, 16))
    assert [step.sublayers for step in reading.steps] == [
        ["self_attn"],
        ["multihead_attn"],
        ["linear1, linear2"],
    ]


@pytest.mark.parametrize("order", ["pre", "post", "parallel"])
def test_a_bare_block_whose_first_step_starts_at_the_input(order):
    block = make_decoder(20, width=16, order=order, norm="rms").stack.blocks[0]
    assert read(block, torch.randn(1, 6, 16)) == (order, "rms")


def test_what_is_no_model_or_no_example_is_refused():
    with pytest.raises(TypeError, match="built model"):
        read_block(Stranger, IDS)
    with pytest.raises(ValueError, match="batch, seq_len"):
        read_block(make_decoder(20), [1, 2, 3])
    with pytest.raises(ValueError, match="nearest are olmo2"):
        small_model(transformers, "olmo_2")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_practice_says_where_to_look_and_keeps_the_answer(language):
    set_language(language)
    model = Stranger(STEPS["sandwich"], NORMS["rms"])
    right = check_reading(model, " Sandwich", "RMSNorm")
    assert right.status == "passed" and '<img alt="sandwich' in right.html
    assert "<details>" not in right.html
    assert check_reading(model, ..., ...).status == "not_attempted"
    wrong = [check_reading(model, *guess) for guess in [("pre", "rms"), ("sandwich", "layer")]]
    assert [result.status for result in wrong] == ["failed"] * 2
    for result in wrong:
        in_view, _, folded = result.html.partition("<details>")
        assert "<img" not in in_view and '<img alt="sandwich' in folded
    assert "sandwich" not in wrong[0].message and wrong[0].message != wrong[1].message
    assert check_reading(Stranger(STEPS["pre"], torch.tanh), "pre", "rms").status != "failed"
