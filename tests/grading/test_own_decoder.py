"""Lesson 9's modules: sound designs pass, and each broken one is told its own fault."""

import pytest

from lecture_lib import check, set_language
from tests.grading.collected import define

DECODER = """
class Attention(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.n_heads, self.qkv = n_heads, nn.Linear(width, 3 * width)
        self.out, self.drop = nn.Linear(width, width), nn.Dropout(0.1)

    def forward(self, x):
        b, t, c = x.shape
        q, k, v = self.qkv(x).chunk(3, -1)
        q, k, v = (y.reshape(b, t, self.n_heads, -1).transpose(1, 2) for y in (q, k, v))
        s = q @ k.mT / q.shape[-1] ** 0.5
        seen = torch.ones(t, t).tril() == 1
        w = self.drop(s.masked_fill(~seen, -math.inf).softmax(-1))
        return self.out((w @ v).transpose(1, 2).reshape(b, t, c))

class Layer(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.a, self.b = nn.LayerNorm(width), nn.LayerNorm(width)
        self.look = Attention(width, n_heads)
        self.ffn = nn.Sequential(nn.Linear(width, 90), nn.ReLU(), nn.Linear(90, width))

    def forward(self, x):
        x = x + self.look(self.a(x)); return x + self.ffn(self.b(x))

class Net(nn.Module):
    def __init__(self, vocab_size, width, n_heads, n_layers, context_length):
        super().__init__(); self.n = context_length
        self.tok, self.pos = nn.Embedding(vocab_size, width), nn.Embedding(context_length, width)
        self.layers = nn.ModuleList([Layer(width, n_heads) for _ in range(n_layers)])
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocab_size)

    def forward(self, ids):
        x = self.tok(ids) + self.pos(torch.arange(ids.shape[1]))
        for layer in self.layers:
            x = layer(x)
        return self.head(self.norm(x))

my_self_attention, my_block, my_decoder = Attention, Layer, Net
"""
POSITIONS = " + self.pos(torch.arange(ids.shape[1]))"
TABLE = "self.tok, self.pos = nn.Embedding(vocab_size, width), nn.Embedding(context_length, width)"
NO_TABLE = (TABLE, "self.tok = nn.Embedding(vocab_size, width)")
STEPS = "x = x + self.look(self.a(x)); return x + self.ffn(self.b(x))"
LAYERS = "nn.ModuleList([Layer(width, n_heads) for _ in range(n_layers)])"
SCORES = "s = q @ k.mT / q.shape[-1] ** 0.5"
FILL = "s.masked_fill(~seen, -math.inf).softmax(-1)"
RETURN = "return self.head(self.norm(x))"
HEAD = "nn.Linear(width, vocab_size)"
WAVES = "(torch.arange(ids.shape[1])[:, None] / 1e4 ** torch.linspace(0, 1, x.shape[-1])).sin()"
TURN = """turn = torch.polar(torch.ones(1), torch.arange(t)[:, None] * 0.3 ** torch.arange(q.shape[-1] // 2))
        q, k = (torch.view_as_real(torch.view_as_complex(y.unflatten(-1, (-1, 2)).contiguous()) * turn).flatten(-2) for y in (q, k))
        """  # noqa: E501


def torchs(options, call):
    layer = f"nn.TransformerEncoderLayer(width, n_heads, 64, {options})"
    return ("Layer(width, n_heads) for", f"{layer} for", "x = layer(x)", f"x = layer({call})")


TRIANGLE = "x, nn.Transformer.generate_square_subsequent_mask(ids.shape[1])"
ATTENTION, BLOCK, WHOLE = "my_self_attention", "my_block", "my_decoder"
# A check of a whole decoder is slow, so choices that do not hide each other share one design.
SOUND = {
    "post-norm": (BLOCK, STEPS, "x = self.a(x + self.look(x)); return self.b(x + self.ffn(x))"),
    "parallel, log-probabilities": (
        WHOLE, STEPS, "return x + self.look(self.a(x)) + self.ffn(self.b(x))",
        RETURN, f"{RETURN}.log_softmax(-1)",
    ),
    "reordered, soft cap": (
        WHOLE, STEPS, "x = x + self.a(self.look(x)); return x + self.b(self.ffn(x))",
        RETURN, "return 15 * (self.head(self.norm(x)) / 15).tanh()",
    ),
    "rms, rotary, tied, a function": (
        WHOLE, "nn.LayerNorm", "nn.RMSNorm", *NO_TABLE, POSITIONS, "", SCORES, TURN + SCORES,
        HEAD, f"{HEAD}; self.head.weight = self.tok.weight",
        "Layer, Net", "Layer, lambda *sizes: Net(*sizes)",
    ),
    "zero weights": (
        WHOLE, HEAD, f"{HEAD}; [nn.init.zeros_(p) for p in self.parameters() if p.dim() > 1]",
    ),
    "sinusoids, a pair": (
        WHOLE, *NO_TABLE, POSITIONS, f"; x = x * x.shape[-1] ** 0.5 + {WAVES}",
        RETURN, f"{RETURN}, None",
    ),
    "alibi, an object": (
        WHOLE, *NO_TABLE, POSITIONS, "", SCORES, f"{SCORES} + torch.arange(t) / 16",
        RETURN, f"import types; return types.SimpleNamespace(loss=None, logits={RETURN[7:]})",
    ),
    "rotary, a fill out of reach, dropout by hand": (
        ATTENTION, SCORES, TURN + SCORES, "-math.inf", "-1e9",
        "self.drop(s", "(lambda y: F.dropout(y, 0.2, self.training))(s",
    ),
}  # fmt: skip
REMARKED = {
    "`spare` gets no gradient": (BLOCK, "self.look =", "self.spare = nn.LayerNorm(9); self.look ="),
    "`nn.TransformerEncoderLayer` does": (WHOLE, *torchs(
        "norm_first=True", TRIANGLE.replace("x,", "x.transpose(0, 1),") + ").transpose(0, 1"
    )),
}  # fmt: skip
BROKEN = [
    ("softmax_wrong_axis", ".softmax(-1)", ".softmax(-2)"),
    ("reshape_without_transpose", "(w @ v).transpose(1, 2)", "(w @ v)"),
    ("mask_ignored", *torchs("batch_first=True", "x")),
    ("mask_flipped", "~seen", "seen"),
    ("batch_leak", *torchs("", "x")),
    ("batch_leak", POSITIONS, " + self.pos(torch.arange(len(ids)))[:, None]"),
    ("batch_leak", "self.norm(x))", "F.batch_norm(self.norm(x).mT, None, None, training=True).mT)"),
    ("no_sense_of_position", POSITIONS, ""),
    ("no_sense_of_position", "torch.arange(ids.shape[1])", "torch.zeros_like(ids)"),
    ("layers_not_registered", LAYERS, LAYERS.removeprefix("nn.ModuleList")),
    ("layers_made_in_forward", "self.head(self", "nn.Linear(*self.head.weight.T.shape)(self"),
    ("one_block_repeated", LAYERS, "nn.ModuleList([Layer(width, n_heads)] * n_layers)"),
    ("weights_without_gradient", "x = layer(x)", "layer(x)"),
    ("weights_without_gradient", RETURN, f"{RETURN}.detach()"),
    ("probabilities_for_logits", RETURN, f"{RETURN}.softmax(-1)"),
    ("logits_squashed", RETURN, f"{RETURN}.relu()"),
    ("output_shape", RETURN, f"{RETURN}[:, -1]"),
    ("output_shape", RETURN, f"{RETURN}.squeeze()"),
    ("output_shape", HEAD, "nn.Linear(width, width)"),
    ("return_missing", RETURN, RETURN.removeprefix("return ")),
    ("length_fixed", "torch.arange(ids.shape[1])", "torch.arange(self.n)"),
    ("context_sized_by_another_argument", "Embedding(context_length,", "Embedding(vocab_size,"),
    ("heads_miscounted", "Layer(width, n_heads) for", "Layer(width, width) for"),
    ("residual_missing", "return x + self.ffn", "return self.ffn"),
    ("super_init_missing", "super().__init__(); ", ""),
    ("forward_missing", "def forward(self, ids)", "def foward(self, ids)"),
    ("forward_missing", "x = layer(x)", "x = self.layers(x)"),
    ("view_after_transpose", "transpose(1, 2).reshape(b, t, c)", "transpose(1, 2).view(b, t, c)"),
    ("wrong_signature", "n_layers, context_length):", "n_layers, context_length, dropout):"),
    ("library_shortcut", "Layer(width, n_heads) for", "make_block(width, n_heads) for",
     "x = layer(x)", "x = layer(x, causal_mask(ids.shape[1]))"),
]  # fmt: skip
STAGES = [
    ("my_self_attention", "random_in_eval_mode", "self.drop(s", "F.dropout(s"),
    ("my_self_attention", "mask_not_causal", "torch.ones(t, t).tril()", "torch.eye(t)"),
    ("my_self_attention", "mask_flipped", ".tril()", ".triu()"),
    ("my_self_attention", "mask_not_causal", ".tril()", ".tril(1)"),
    ("my_self_attention", "mask_after_softmax", FILL, "s.softmax(-1) * seen"),
    ("my_self_attention", "mask_multiplied", FILL, "(s * seen).softmax(-1)"),
    ("my_self_attention", "heads_not_split", "self.n_heads, -1", "1, -1"),
    ("my_self_attention", "weights_do_not_sum_to_one", FILL, "(s * seen).exp() * seen"),
    ("my_self_attention", "tuple_returned", "reshape(b, t, c))", "reshape(b, t, c)), w"),
    ("my_block", "activation_missing", "nn.ReLU(), ", ""),
    ("my_block", "heads_miscounted", "Attention(width, n_heads)", "Attention(width, width // 8)"),
    ("my_block", "norm_missing", "self.ffn(self.b(x))", "self.ffn(x)"),
    ("my_block", "residual_missing", "x = x + self.look", "x = self.look"),
    ("my_block", "feed_forward_missing", "self.ffn = nn.Seq", "self.ffn = nn.ReLU() or nn.Seq"),
]


def verdict(name, *edits):
    code = DECODER
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, old
        code = code.replace(old, new)
    return check(name, define(name, code))


@pytest.mark.parametrize("design", SOUND)
def test_every_sound_design_passes_with_no_warning(design):
    result = verdict(*SOUND[design])
    assert result and "⚠" not in result.message, result.message


@pytest.mark.parametrize("words", REMARKED)
def test_a_remark_costs_no_mark(words):
    result = verdict(*REMARKED[words])
    assert result and result.message.count("⚠") == 1 and words in result.message, result.message


@pytest.mark.parametrize(
    "row", [*(("my_decoder", *row) for row in BROKEN), *STAGES], ids=lambda row: row[1]
)
def test_a_broken_one_is_told_its_fault(row):
    name, mistake, *edits = row
    set_language("zh" if len(mistake) % 2 else "en")
    result = verdict(name, *edits)
    assert (result.status, result.mistake) == ("failed", mistake), result.message


def test_a_leak_is_traced_to_its_module():
    result = verdict("my_decoder", FILL, "s.softmax(-1)")
    assert result.mistake == "mask_ignored" and "`layers.0.look`" in result.message


def test_a_stage_that_uses_a_blank_one_is_not_attempted():
    assert (
        verdict("my_block", "Attention(width, n_heads)", "[...][0](width)").status
        == "not_attempted"
    )


def test_an_instance_is_told_to_be_the_class():
    assert "no brackets" in verdict("my_decoder", "Layer, Net", "Layer, Net(9, 8, 2, 1, 4)").message
