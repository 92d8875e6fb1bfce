"""Part 2 of lesson 9: sound designs pass, and each wrong one is told its own cause."""

# ruff: noqa: E501

import re
from functools import cache

import pytest
import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

from lecture_lib import check, set_language
from lecture_lib.authoring.handouts.contents import MODEL_ANSWER
from lecture_lib.experiments.multiplications import count_multiplications
from lecture_lib.experiments.random_checkpoints import random_llama
from lecture_lib.grading.checks.lesson_09_build_your_own import own_cache
from lecture_lib.grading.open_ended import Fault
from tests.grading.collected import define
from tests.grading.notebook_answers import DEMONSTRATIONS, cells

NOTEBOOK = "09_build_your_own"
PART_2 = ["my_gpt2", "my_rms_norm", "my_rotary_attention", "my_swiglu", "my_grouped_attention", "my_llama", "my_cached_llama"]  # fmt: skip
ROTATE = "q, k = self.rotate(q, positions), self.rotate(k, positions)"
VISIBLE = "visible = positions[:, None] >= torch.arange(k.shape[2])"
LOAD = "layer.load_state_dict(tensors, assign=True)"
COPY = "[getattr(layer, n).data.copy_(w) for n, w in tensors.items()]"
MASK = "scores.masked_fill(~visible, -math.inf)"
RETURN = "return self.llama.head(self.llama.final_norm(x)), longer_cache"
NO_CAUSE = ["rms_norm_differs", "swiglu_differs", "averaging_differs", "scores_differ", "groups_differ", "decode_step_differs", "cached_chunk_differs", "cached_layers_differ"]  # fmt: skip

# The exercise, the mistake (None passes), and what is replaced by what in the solutions.
EDITS = [
    ("my_gpt2", None, LOAD, COPY),
    ("my_gpt2", "weights_not_loaded", ', bias=torch.zeros(config["vocab_size"])', ""),
    ("my_gpt2", "weights_not_loaded", ', bias=torch.zeros(config["vocab_size"])', "", LOAD, COPY),
    ("my_gpt2", "state_dict_names_differ", 'load(model.embedding.tokens, weight=', "load(model.embedding.tokens, wte="),
    ("my_gpt2", "matrix_transposed", ".T.chunk(len(layers))", ".chunk(len(layers), dim=1)"),
    ("my_gpt2", "weight_does_not_fit", ".T.chunk(len(layers))", ".chunk(len(layers), dim=1)", LOAD, COPY),
    ("my_gpt2", "weight_does_not_fit", "d_ff = 4 * width", "d_ff = 2 * width"),
    ("my_gpt2", "gelu_form", 'approximate="tanh"', ""),
    ("my_gpt2", "norm_eps_fixed", 'norm.eps = config["layer_norm_epsilon"]', ""),
    ("my_gpt2", "norm_weights_not_loaded", "load(norm, weight=", "dict(weight="),
    ("my_gpt2", "fused_qkv_split_wrongly", "[attention.query, attention.key,", "[attention.key, attention.query,"),
    ("my_gpt2", "scale_wrong", " / math.sqrt(q.shape[-1])", ""),
    ("my_rms_norm", None, "x / (mean_square + self.eps).sqrt() * self.weight", "F.rms_norm(x, x.shape[-1:], self.weight, self.eps)"),
    ("my_rms_norm", "norm_eps_fixed", "x / (mean_square + self.eps).sqrt() * self.weight", "F.rms_norm(x, x.shape[-1:], self.weight)"),
    ("my_rms_norm", "eps_outside_root", "(mean_square + self.eps).sqrt()", "(mean_square.sqrt() + self.eps)"),
    ("my_rms_norm", "mean_subtracted", "mean_square = x", "x = x - x.mean(-1, True); mean_square = x"),
    ("my_rms_norm", "norm_weights_not_loaded", " * self.weight", ""),
    ("my_rms_norm", "norm_sums_squares", "square().mean(", "square().sum("),
    ("my_rms_norm", "rms_norm_differs", "square().mean(", "abs().mean("),
    ("my_rms_norm", "weight_name_unknown", '["rms_norm_eps"]', '["eps"]'),
    ("my_rotary_attention", None, "a * cos - b * sin, b * cos + a * sin", "b * cos + a * sin, a * cos - b * sin"),
    ("my_rotary_attention", "rotary_missing", ROTATE, ""),
    ("my_rotary_attention", "rotary_on_one_side", "self.rotate(k, positions)", "k"),
    ("my_rotary_attention", "rotary_on_values", ROTATE, f"{ROTATE}; v = self.rotate(v, positions)"),
    ("my_rotary_attention", "rotary_paired_by_neighbours", "angles.sin(), x.chunk(2, dim=-1)", "angles.sin(), (x[..., ::2], x[..., 1::2])"),
    ("my_rotary_attention", "turned_backwards", "angles.sin()", "-angles.sin()"),
    ("my_rotary_attention", "rotary_base_fixed", 'config["rope_theta"]', "10000"),
    ("my_rotary_attention", "rotary_frequencies_differ", "(-torch.arange(0", "(torch.arange(0"),
    ("my_rotary_attention", "rotary_missing", "angles = positions[:, None]", "angles = torch.arange(x.shape[1])[:, None, None]"),
    ("my_rotary_attention", "rotary_sign_wrong", "b * cos + a", "b * cos - a"),
    ("my_rotary_attention", "scores_differ", "b * cos + a", "b * sin + a"),
    ("my_rotary_attention", "scale_wrong", " / math.sqrt(self.d_k)", ""),
    ("my_rotary_attention", "mask_ignored", MASK, "scores"),
    ("my_rotary_attention", "averaging_differs", f"{MASK}.softmax(dim=-1)", f"{MASK}.sigmoid()"),
    ("my_rotary_attention", "weights_not_loaded", "bias=False", "bias=True", '{"weight": matrix}', '{"weight": matrix}, strict=False'),
    ("my_swiglu", "matrix_transposed", '{"weight": matrix}', '{"weight": matrix.T}'),
    ("my_swiglu", "gate_misplaced", "self.gate, self.up, self.down =", "self.up, self.gate, self.down ="),
    ("my_swiglu", "gate_misplaced", "self.gate(x)) * self.up(x)", "self.gate(x) * self.up(x))"),
    ("my_swiglu", "sigmoid_gate", "F.silu", "F.sigmoid"),
    ("my_swiglu", "activation_differs", "F.silu", "F.gelu"),
    ("my_swiglu", "residual_inside_part", "return self.down(", "return x + self.down("),
    ("my_swiglu", "swiglu_differs", "* self.up(x)", "- self.up(x)"),
    ("my_grouped_attention", "grouped_heads_ignored", ".repeat_interleave(group, dim=1)", ""),
    ("my_grouped_attention", "groups_tiled", "repeat_interleave(group, dim=1)", "repeat(1, group, 1, 1)"),
    ("my_grouped_attention", "groups_differ", "k.repeat_interleave(group, dim=1)", "k[:, [0] * q.shape[1]] if group > 1 else k"),
    ("my_grouped_attention", "rotary_missing", ROTATE, ""),
    ("my_llama", "weights_not_loaded", 'block.ffn = SwiGLU(part(own, "mlp."), config)', ""),
    ("my_llama", "weights_not_loaded", "context_length=1)", "context_length=16)", "model.embedding = nn", "model.embedding.tokens = nn"),
    ("my_llama", "norms_exchanged", "block.norm_1 =", "block.norm_0 =", "block.norm_2 =", "block.norm_1 =", "block.norm_0 =", "block.norm_2 ="),
    ("my_llama", "head_is_tied", 'weights.get("lm_head.weight", tokens)', 'weights["lm_head.weight"]'),
    ("my_cached_llama", None, RETURN, "cache = cache or []; cache[:] = longer_cache; " + RETURN.replace("longer_", "")),
    ("my_cached_llama", "cache_not_returned", RETURN, RETURN.removesuffix(", longer_cache")),
    ("my_cached_llama", "cache_not_returned", "def forward(self, ids, cache)", "def forward(self, ids)"),
    ("my_cached_llama", "logits_not_of_new_tokens", "self.llama.final_norm(x)", "self.llama.final_norm(x[:, -1])"),
    ("my_cached_llama", "cache_ignored", "None if cache is None else cache[n]", "None"),
    ("my_cached_llama", "cache_not_extended", "if past is not None:", "new = k, v\n        if past is not None:", "visible), (k, v)", "visible), new"),
    ("my_cached_llama", "rotary_positions_restart", ROTATE, ROTATE.replace("positions", "positions - positions[0]")),
    ("my_cached_llama", "rotary_start_miscounted", ROTATE, ROTATE.replace("positions", "positions + bool(positions[0])")),
    ("my_cached_llama", "cached_keys_rotated_again", "[past[0], k]", "[self.rotate(past[0], torch.arange(n_cached)), k]"),
    ("my_cached_llama", "aligned_top_left", VISIBLE, VISIBLE.replace("positions", "torch.arange(x.shape[1])")),
    ("my_cached_llama", "future_visible", VISIBLE, f"{VISIBLE}; visible |= past is not None"),
    ("my_cached_llama", "cache_after_new_tokens", "[past[0], k]", "[k, past[0]]", "[past[1], v]", "[v, past[1]]"),
    ("my_cached_llama", "cache_shared_by_layers", "cache[n]", "cache[-1]"),
    ("my_cached_llama", "cached_layers_differ", "longer_cache.append(pair)", "longer_cache.append(pair[::-1] if n else pair)"),
    ("my_cached_llama", "decode_step_differs", "visible), (k, v)", "visible), (v, k)"),
    ("my_cached_llama", "cached_chunk_differs", ROTATE, ROTATE.replace("positions", "(positions * 0 + positions[0] if positions[0] else positions)")),
    ("my_cached_llama", "cache_not_reset", "x, longer_cache =", 'cache = getattr(self, "kept", None); x, longer_cache =', RETURN, f"self.kept = longer_cache; {RETURN}"),
    ("my_cached_llama", "weights_not_loaded", "self.llama = my_llama(weights, config, CachedAttention)", "self.llama = my_llama(weights, config, CachedAttention); self.llama.head = nn.Linear(config['hidden_size'], 50)"),
]  # fmt: skip

ROTATED_AFTER_JOINING = """
def forward(self, x, past):
    q, k, v = (self.split(layer(x)) for layer in (self.query, self.key, self.value))
    if past:
        k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
    every = torch.arange(k.shape[2])
    new = every[-x.shape[1]:]
    return self.attend(self.rotate(q, new), self.rotate(k, every), v, new[:, None] >= every), (k, v)
CachedAttention.forward = forward
"""
INPUTS_CACHED = """
def forward(self, x, past):
    whole = x if past is None else torch.cat([past, x], 1)
    q, k, v = self.split(self.query(x)), self.split(self.key(whole)), self.split(self.value(whole))
    every = torch.arange(k.shape[2])
    new = every[-x.shape[1]:]
    return self.attend(self.rotate(q, new), self.rotate(k, every), v, new[:, None] >= every), whole
CachedAttention.forward = forward
"""
IDS_CACHED = """
def my_cached_llama(weights, config):
    llama = my_llama(weights, config)
    def model(ids, cache):
        whole = ids if cache is None else torch.cat([cache, ids], 1)
        return llama(whole)[:, -ids.shape[1]:], whole
    return model
"""


@cache
def solutions(after=""):
    """The cells that define answers, from the one that holds `after`."""
    code = [c for c in cells(NOTEBOOK) if c.cell_type == "code"]
    sources = [c.source for c in code if not DEMONSTRATIONS & set(c.metadata.get("tags", []))]
    first = next(n for n, source in enumerate(sources) if after in source)
    return "\n".join(s for s in sources[first:] if re.search(r"^(class|def) ", s, re.M))


def verdict(name, *edits):
    code = solutions()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, old
        code = code.replace(old, new)
    return check(name, define(name, code))


@pytest.mark.parametrize("row", EDITS, ids=lambda row: f"{row[0]}-{row[1]}")
def test_one_edit(row):
    name, mistake, *edits = row
    result = verdict(name, *edits)
    assert (result.status == "passed", result.mistake) == (not mistake, mistake), result.message
    assert "⚠" not in result.message
    if mistake in NO_CAUSE:
        yours, right = re.search(r"\] is (\S+), and should be (\S+)\.", result.message).groups()
        assert "did not find the cause" in result.message and "The trial" in result.message
        assert float(yours) != float(right)


@pytest.mark.parametrize(
    ("name", "fill", "shown"),
    [
        ("my_rotary_attention", "-100", "-100"),
        ("my_grouped_attention", "-1e9", None),
        ("my_llama", "-1e4", "-10000"),
        ("my_cached_llama", "-math.inf if len(visible) == len(visible.T) else -1e4", "-10000"),
    ],
)
def test_a_fill_within_reach_of_the_scores_gets_a_warning(name, fill, shown):
    result = verdict(name, MASK, MASK.replace("-math.inf", fill))
    assert result and result.message.count("⚠") == bool(shown), result.message
    assert not shown or f"finite number {shown}," in result.message


@pytest.mark.parametrize(
    ("design", "mistake"),
    [
        (ROTATED_AFTER_JOINING, None),
        (INPUTS_CACHED, "cache_saves_nothing"),
        (IDS_CACHED, "cache_saves_nothing"),
    ],
    ids=["keys", "inputs", "ids"],
)
def test_a_cache_may_hold_anything_that_spares_the_earlier_tokens(design, mistake):
    result = check("my_cached_llama", define("my_cached_llama", solutions() + design))
    assert (bool(result), result.mistake) == (not mistake, mistake), result.message


@pytest.mark.parametrize("slip", own_cache.SLIPS)
def test_each_known_mistake_with_a_cache_is_told_from_the_others(slip):
    def answer(weights, config):
        def model(ids, cache):
            cache = cache or own_cache.CachedReference(weights, config, slip)
            return cache(ids), cache

        return model

    with pytest.raises(Fault) as raised:
        own_cache.continues_the_text(answer)
    assert raised.value.mistake is own_cache.SLIPS[slip]


def test_a_wrong_cache_with_no_known_cause_is_described_in_chinese_too():
    set_language("zh")
    message = verdict("my_cached_llama", "visible), (k, v)", "visible), (v, k)").message
    assert "没有找到具体的原因" in message and "依次输入 [5, 1] 个 token" in message


def test_a_layer_that_was_not_loaded_is_named():
    result = verdict("my_gpt2", 'load_linear([block.ffn[2]], f"h.{n}.mlp.c_proj")', "")
    assert result.mistake == "weights_not_loaded" and "`blocks.0.ffn.2.weight`" in result.message


def test_the_grouped_attention_also_answers_the_exercise_before_it():
    assert check("my_rotary_attention", define("my_grouped_attention", solutions()))


def starter_in(language):
    (prose,) = (c.source for c in cells(NOTEBOOK, language, False) if "StarterDecoder" in c.source)
    assert "Starter" not in MODEL_ANSWER.sub("", prose)  # so a handout without solutions lacks it
    return re.search(r"```python\n(.*?)```", prose, re.S)[1]


def test_part_2_can_be_done_with_the_folded_decoder_instead_of_part_1():
    assert (starter := starter_in("en")) == starter_in("zh")
    code = starter + solutions("def my_gpt2").replace("= Decoder(", "= StarterDecoder(")
    assert all(check(name, define(name, code)) for name in PART_2)


def test_the_count_of_multiplications_is_half_of_pytorchs_count_of_operations():
    model, ids = define("my_llama", solutions())(*random_llama()), torch.randint(50, (2, 9))
    with FlopCounterMode(display=False) as theirs:
        model(ids)
    assert 2 * count_multiplications(lambda: model(ids)) == theirs.get_total_flops()
    q, k = torch.randn(2, 3, 1, 8), torch.randn(2, 3, 5, 8)
    fused = count_multiplications(lambda: F.scaled_dot_product_attention(q, k, k))
    assert fused == count_multiplications(lambda: (q @ k.mT).softmax(-1) @ k)
