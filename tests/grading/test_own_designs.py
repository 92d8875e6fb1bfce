"""Modules that run and train: the wrong fail, the weak get a warning, and the sound get none."""

# ruff: noqa: E501

import pytest
import torch

from lecture_lib import check
from tests.grading.collected import define
from tests.grading.notebook_answers import cells
from tests.grading.test_own_decoder import (
    ATTENTION,
    BLOCK,
    FILL,
    HEAD,
    LAYERS,
    RETURN,
    SCORES,
    STEPS,
    TURN,
    verdict,
)

DECODER = "my_decoder"
SCALE, FIRST, SECOND = " / q.shape[-1] ** 0.5", *STEPS.split("; ")
FFN = "nn.Sequential(nn.Linear(width, 90), nn.ReLU(), nn.Linear(90, width))"
POST_NORM = (STEPS, "x = self.a(x + self.look(x)); return self.b(x + self.ffn(x))")
NO_FINAL_NORM = ("self.head = nn.LayerNorm(width)", "self.head = nn.Identity()")
OVERWRITTEN = (FIRST, "x = self.a(x); x = x + self.look(x)")
EXPERTS = """
class Experts(nn.Module):
    def __init__(self, width, n):
        super().__init__()
        self.router = nn.Linear(width, n)
        self.experts = nn.ModuleList(nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)) for _ in range(n))

    def forward(self, x):
        (p, best), y = self.router(x).softmax(-1).max(-1), torch.zeros_like(x)
        for n in best.unique().tolist():
            with torch.set_grad_enabled(self.training):
                y[best == n] = self.experts[n](x[best == n])
        return p[..., None] * y

class Layer("""
WRAPPED = """
class Attention(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.inner = nn.MultiheadAttention(width, n_heads, batch_first=True)

    def forward(self, x):
        return self.inner(x, x, x, attn_mask=torch.ones(x.shape[1], x.shape[1]).triu(1).bool())[0]

class Layer("""
GATED = """
class Gated(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(width, 80), nn.Linear(width, 80), nn.Linear(80, width)

    def forward(self, x):
        gate, up = self.gate(x), self.up(x)
        return self.down(HIDDEN)

class Layer("""
FUSED = ("self.gate, self.up, self.down = nn.Linear(width, 80), nn.Linear(width, 80)", "self.up, self.down = nn.Linear(width, 160)", "self.gate(x), self.up(x)", "self.up(x).chunk(2, -1)")  # fmt: skip
LOOP = ("(w @ v)", "torch.cat([(q[:, :, [n]] @ k[:, :, : n + 1].mT).softmax(-1) @ v[:, :, : n + 1] for n in range(t)], 2)", SCORES, "", f"w = self.drop({FILL})", "")  # fmt: skip


def gated(hidden):
    return ("class Layer(", GATED.replace("HIDDEN", hidden), FFN, "Gated(width)")


def experts(n):
    return ("class Layer(", EXPERTS, FFN, f"Experts(width, {n})")


def norm_by(divisor):
    return ("self.b(x)", f"self.b.bias + self.b.weight * x / {divisor}")


WRONG = [
    (BLOCK, "second_residual_from_input", STEPS, "return x + self.ffn(self.b(x + self.look(self.a(x))))"),
    (DECODER, "second_residual_from_input", STEPS, "return self.b(x + self.ffn(self.a(x + self.look(x))))"),
    (BLOCK, "ffn_reads_attention_only", STEPS, "a = self.look(self.a(x)); return x + a + self.ffn(self.b(a))"),
    (BLOCK, "residual_multiplied", "x = x + self.look", "x = x * self.look"),
    (BLOCK, "activation_on_residual_path", SECOND, "return (x + self.ffn(self.b(x))).relu()"),
    (BLOCK, "backward_input_overwritten", "x = x + self.look", "x += self.look"),
    (BLOCK, "norm_missing", *POST_NORM, "self.a(x + self.look(x))", "x + self.look(x)"),
    (BLOCK, "norm_without_root", *norm_by("x.square().mean(-1, True)")),
    (BLOCK, "activation_missing", "nn.ReLU(), nn.Linear(90, width)", "nn.Linear(90, width), nn.ReLU()"),
    (BLOCK, "weights_do_not_sum_to_one", FILL, f"{FILL} / 8"),
    (ATTENTION, "scale_multiplied", SCALE, SCALE.replace("/", "*")),
    (DECODER, "scale_multiplied", SCALE, SCALE.replace("/", "*")),
    (BLOCK, "heads_not_split", *LOOP, "Attention(width, n_heads)", "Attention(width, 2)"),
    (ATTENTION, "scores_divided_by_product", SCORES, "s = q.shape[-1] ** 0.5 / (q @ k.mT)"),
    (ATTENTION, "heads_miscounted", "self.n_heads, -1", "2 * self.n_heads, -1"),
    (ATTENTION, "scale_from_length", SCALE, " / t**0.5"),
    (ATTENTION, "operation_without_derivative", SCALE, SCALE.replace("/", "//")),
    (ATTENTION, "heads_and_head_size_exchanged", "self.n_heads, -1", "-1, self.n_heads"),
    (ATTENTION, "heads_identical", SCORES, "s = (q @ k.mT).mean(1, True).expand(b, self.n_heads, t, t)"),
    (ATTENTION, "weights_without_gradient", "w @ v", "w @ k"),
    (ATTENTION, "reshape_without_transpose", "t, self.n_heads, -1).transpose(1, 2)", "self.n_heads, t, -1)"),
    (ATTENTION, "attention_weights_transposed", "w @ v", "w.mT @ v"),
    (ATTENTION, "attention_softmax_twice", FILL, f"{FILL}.softmax(-1)"),
    (ATTENTION, "attention_softmax_unused", ".softmax(-1)", ""),
    (ATTENTION, "mask_added_as_ones", FILL, "(s + seen).softmax(-1)"),
    (ATTENTION, "mask_fill_too_high", "-math.inf", "1e9"),
    (ATTENTION, "diagonal_hidden", ".tril()", ".tril(-1)"),
    (ATTENTION, "length_fixed", "torch.ones(t, t)", "torch.ones(64, 64)[:t, :t]"),
    (ATTENTION, "batch_leak", "class Layer(", WRAPPED.replace(", batch_first=True", "")),
    (DECODER, "n_layers_ignored", "range(n_layers)", "range(3)"),
    (DECODER, "sublayer_shared", LAYERS, f"{LAYERS}; self.layers[-1].look = self.layers[0].look"),
    (DECODER, "weights_without_gradient", "self.tok(ids)", "self.tok(ids).detach()"),
    (DECODER, "logits_squashed", RETURN, f"{RETURN}.tanh()"),
    (DECODER, "output_depends_on_length", "torch.arange(ids.shape[1])", "torch.arange(ids.shape[1]).flip(0)"),
    (DECODER, "weights_not_parameters", "nn.Embedding(context_length, width)", "torch.randn(context_length, width).__getitem__"),
]  # fmt: skip
WEAK = [
    (BLOCK, "overwrites x on the residual path", *OVERWRITTEN),
    (DECODER, "overwrites x on the residual path", *OVERWRITTEN),
    (BLOCK, "one sublayer is Post-Norm", SECOND, "return self.b(x + self.ffn(x))"),
    (BLOCK, "`a` serves more than one sublayer", "self.a, self.b = nn.LayerNorm(width), ", "self.a = self.b = "),
    (BLOCK, "added twice", SECOND, "return x + self.ffn(self.b(x))", "return self.out(", "return x + self.out("),
    (BLOCK, "multiplied by 0.5", SECOND, "return (x + self.ffn(self.b(x))) / 2"),
    (BLOCK, "applied to the residual sum", SECOND, "return self.look.drop(x + self.ffn(self.b(x)))"),
    (BLOCK, "follows a sublayer's last linear layer", "nn.Linear(90, width)", "nn.Linear(90, width), nn.GELU()"),
    (BLOCK, "a single linear layer", FFN, "nn.Linear(width, width)"),
    (BLOCK, "`ffn.router` gets no gradient", *experts(3), "p[..., None] * y", "(p / p)[..., None] * y"),
    (BLOCK, "runs 2 attention layers", FIRST, f"{FIRST}; x = x + self.look(F.rms_norm(x, x.shape[-1:]))"),
    (BLOCK, "a softmax as its activation", "nn.ReLU()", "nn.Softmax(-1)"),
    (BLOCK, "neither gates the other", *gated("F.silu(gate) + up")),
    (BLOCK, "joins them with `+`", *gated("gate * gate.sigmoid() + up"), *FUSED),
    (DECODER, "added to the residual stream again", "x = layer(x)", "x = layer(x + self.pos.weight[: ids.shape[1]])"),
    (DECODER, "`tok` is frozen", HEAD, f"{HEAD}; self.tok.requires_grad_(False)"),
    (DECODER, "position is not added", " + self.pos(", " * self.pos("),
    (ATTENTION, "summed or averaged", "self.drop = nn.Linear(width,", "self.drop = nn.Linear(width // n_heads,", ".transpose(1, 2).reshape(b, t, c)", ".mean(1)"),
    (ATTENTION, "not scaled", SCALE, ""),
    (ATTENTION, "divided by √d_model in place of √d_k", SCALE, " / c**0.5"),
    (ATTENTION, "finite number -20,", "-math.inf", "-20"),
    (ATTENTION, "finite number -10000,", "-math.inf", "-1e4"),
    (ATTENTION, "overflows", FILL, "F.normalize(s.exp() * seen, p=1, dim=-1)"),
    (ATTENTION, "`nn.MultiheadAttention` does the work", "class Layer(", WRAPPED),
    (ATTENTION, "q and k are the same", "3 * width", "2 * width", "q, k, v = self.qkv(x).chunk(3, -1)", "q, v = self.qkv(x).chunk(2, -1); k = q"),
    (ATTENTION, "no output projection", "self.drop = nn.Linear(width, width)", "self.drop = nn.Identity()"),
    (ATTENTION, "must both be rotated", SCORES, f"old = k; {TURN}k = old; {SCORES}"),
    (ATTENTION, "sliding window", ".tril()", ".tril().triu(-20)"),
    (DECODER, "Pre-Norm stack with no final norm", *NO_FINAL_NORM),
    (DECODER, "about 50 times as large", HEAD, f"{HEAD}; nn.init.normal_(self.tok.weight, std=0.02)"),
]  # fmt: skip
SOUND = {
    "post-norm with no final norm": (DECODER, *POST_NORM, *NO_FINAL_NORM),
    "post-norm after a norm of the embeddings": (DECODER, *POST_NORM, RETURN, "return self.head(x)", "for layer in", "x = self.norm(x)\n        for layer in"),
    "as many experts as tokens": (BLOCK, *experts(7)),
    "addmm": (BLOCK, SECOND, "return torch.addmm(x.flatten(0, 1), self.ffn[:2](self.b(x)).flatten(0, 1), self.ffn[2].weight.T).view_as(x) + self.ffn[2].bias"),
    "a norm by hand": (BLOCK, *norm_by("x.square().mean(-1, True).sqrt()")),
    "fused attention": (ATTENTION, "(w @ v)", "F.scaled_dot_product_attention(q, k, v, is_causal=True)", FILL, "s"),
    "two maps for each head": (ATTENTION, SCORES, f"q, k = (torch.cat(y.chunk(2, -1), 1) for y in (q, k)); {SCORES}", "(w @ v)", "sum((w @ v.repeat(1, 2, 1, 1) / 2).chunk(2, 1))"),
    "keys in the rows": (ATTENTION, FILL, "s.mT.masked_fill(~seen.T, -math.inf).softmax(-2).mT"),
    "a fused gate with GELU by hand": (BLOCK, *gated("gate * (1 + (0.8 * (gate + 0.045 * gate**3)).tanh()) / 2 * up"), *FUSED),
    "x times its softmax": (BLOCK, *gated("gate * gate.softmax(-1) * up")),
}  # fmt: skip


@pytest.mark.parametrize("row", WRONG, ids=lambda row: f"{row[0]}-{row[1]}")
def test_a_wrong_one_fails_with_its_cause(row):
    name, mistake, *edits = row
    result = verdict(name, *edits)
    assert (result.status, result.mistake) == ("failed", mistake), result.message


@pytest.mark.parametrize("row", WEAK, ids=lambda row: f"{row[0]}-{row[1]}")
def test_a_weak_one_passes_with_a_warning_that_names_it(row):
    name, words, *edits = row
    result = verdict(name, *edits)
    assert result and words in result.message, result.message
    assert result.message.count("⚠") == 1 + ("leaks very faintly" in result.message)


@pytest.mark.parametrize("design", SOUND)
def test_a_sound_one_passes_with_no_warning(design):
    result = verdict(*SOUND[design])
    assert result and "⚠" not in result.message, result.message


def test_zero_times_infinity_is_shown_at_its_line():
    result = verdict(ATTENTION, FILL, "(s + ~seen * -math.inf).softmax(-1)")
    assert result.mistake == "zero_multiplied_by_infinity"
    assert "w = self.drop((s + ~seen * -math.inf)" in result.message


def test_a_leak_with_no_known_cause_blames_nothing():
    result = verdict(ATTENTION, "(w @ v)", "(w @ v + v.mean(2, True))")
    assert result.mistake == "future_leak" and "did not find the cause" in result.message


@pytest.mark.parametrize("name", ["my_embedding", ATTENTION, BLOCK, DECODER])
def test_a_solution_gets_no_warning_and_leaves_torch_as_it_was(name):
    sources = (cell.source for cell in cells("09_build_your_own") if cell.cell_type == "code")
    answer = define(
        name, "\n".join(s for s in sources if "(nn.Module):" in s and "config" not in s)
    )

    def state():
        flags = torch.backends.mha.get_fastpath_enabled(), torch.backends.cuda.flash_sdp_enabled()
        return torch.get_rng_state().tolist(), torch.is_grad_enabled(), flags

    before, result = state(), check(name, answer)
    assert result and "⚠" not in result.message, result.message
    assert state() == before
