"""Lesson 9's other stages, as the solutions have them but for one edit."""

# ruff: noqa: E501

import json
from itertools import combinations

import pytest
import torch
import transformers

from lecture_lib import check
from lecture_lib.experiments.random_checkpoints import random_gpt2, random_llama
from lecture_lib.grading.checks.lesson_09_build_your_own import tokenizing
from lecture_lib.grading.checks.lesson_09_build_your_own.checkpoint_causes import same
from lecture_lib.grading.checks.lesson_09_build_your_own.published_weights import (
    GPT2_SLIPS,
    LLAMA_SLIPS,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from tests.copies import ROOT
from tests.grading.collected import define
from tests.grading.notebook_answers import cells
from tests.pretrained.oracle import assert_close

# The exercise, the mistake (None passes), and what is replaced by what.
EDITS = [
    ("my_tokenizer", "ids_not_consecutive", "sorted(set(text))", "sorted(text)"),
    ("my_tokenizer", "round_trip_broken", '"".join', '" ".join'),
    ("my_tokenizer", "not_one_id_a_character", "in piece]", "in piece.strip()]"),
    ("my_tokenizer", "ids_depend_on_piece", "in piece]", "in text]"),
    ("my_tokenizer", "tokenizers_share_table", "    characters = ", "    global characters; characters = "),
    ("my_merges", "tie_broken_otherwise", "pairs.most_common(1)[0]", "max(pairs.items(), key=lambda p: p[::-1])"),
    ("my_merges", "merge_misapplied", "merged[-1] == first and ", ""),
    ("my_merges", "first_pair_merged", "range(len(ids) - 1)", "range(1)"),
    ("my_merges", "pairs_counted_in_steps", "range(len(ids) - 1)", "range(len(ids) - 2)"),
    ("my_merges", "merge_misapplied", "token == second", "token >= second"),
    ("my_merges", "later_merges_wrong", "= new_id", "= 2 * new_id - vocab_size"),
    ("my_merges", "tie_broken_otherwise", "pairs.most_common(1)", "sorted(pairs.items(), key=lambda p: (-p[1], p))"),
    ("my_embedding", "no_sense_of_position", "+ self.positions(", "+ self.positions(0 * "),
    ("my_embedding", "context_sized_by_another_argument", "Embedding(context_length,", "Embedding(vocab_size,"),
    ("my_embedding", "context_sized_by_another_argument", "Embedding(context_length,", "Embedding(width,"),
    ("my_embedding", "length_fixed", "Embedding(context_length,", "Embedding(14,"),
    ("my_embedding", "batch_leak", "ids.shape[1]))", "len(ids)))[:, None]"),
    ("my_training_step", "gradients_not_wiped", "zero_grad()", "zero_grad"),
    ("my_training_step", "weights_not_updated", "optimiser.step()", "pass"),
    ("my_training_step", "softmax_before_cross_entropy", "[:, :-1]", "[:, :-1].softmax(-1)"),
    ("my_training_step", "labels_not_shifted", "[:, :-1]", "", "[:, 1:]", ""),
    ("my_training_step", "loss_shapes", "[:, :-1]", ""),
    ("my_training_step", None, "model(ids)[:, :-1]", "model.train()(ids[:, :-1])", ".item()", ""),
    ("my_training_step", "step_before_backward", "optimiser.step()", "", "optimiser.zero_grad()", "optimiser.step(); optimiser.zero_grad()"),
    ("my_training_step", "update_scaled", "optimiser.step()", "optimiser.step(); optimiser.step()"),
    ("my_training_step", "optimiser_not_used", "optimiser.step()", "[w.data.sub_(0.5 * w.grad) for w in model.parameters()]"),
    ("my_training_step", "loss_of_some_tokens", "1:].flatten())", "1:].flatten(), ignore_index=0)"),
    ("my_training_step", "labels_not_shifted", "[:, :-1]", ".softmax(-1)", "[:, 1:]", ""),
    ("my_training_step", "logits_reshaped", "ids[:, 1:].flatten()", "ids[:, 1:].T.flatten()"),
    ("my_training_step", "loss_differs", "logits.flatten(0, 1)", "2 * logits.flatten(0, 1)"),
    ("my_sample", "temperature_multiplied", "logits /", "logits *"),
    ("my_sample", "temperature_after_softmax", " / temperature", ""),
    ("my_sample", "drawn_with_other_odds", "dim=-1", "dim=0"),
    ("my_sample", "one_id_a_row", "[:, 0]", ""),
    ("my_top_k", "off_by_one", ">=", ">"),
    ("my_top_p", "crossing_token_dropped", " - ordered", ""),
    ("my_generate", "context_not_cropped", "[:, -context_length:]", ""),
]  # fmt: skip
# The same for the released solutions, which are functions that look each weight up.
EDITS_OF_FUNCTIONS = [
    ("my_gpt2", None),
    ("my_llama", None),
    ("my_gpt2", "head_is_tied", 'weights["wte.weight"].T', 'weights["lm_head.weight"].T'),
    ("my_gpt2", "weight_name_unknown", 'config["n_layer"]', "12"),
    ("my_gpt2", "matrix_transposed", 'x @ weights[f"{name}.weight"]', 'x @ weights[f"{name}.weight"].T'),
    ("my_gpt2", "mask_ignored", ", is_causal=True", "", ', approximate="tanh"', ""),
    ("my_gpt2", "embedding_differs", "[: ids.shape[1]]", "[: ids.shape[1]].flip(0)"),
    ("my_gpt2", "feed_forward_differs", 'F.gelu(wide, approximate="tanh")', "wide.sin()"),
    ("my_gpt2", "checkpoint_tensor_unused", "scale, shift, config", "scale, None, config"),
    ("my_gpt2", "norms_differ", "scale, shift, config", "scale, -shift, config"),
    ("my_gpt2", "head_differs", 'weights["wte.weight"].T', 'weights["wte.weight"].T / 5'),
    ("my_gpt2", "head_differs", 'weights["wte.weight"].T', 'weights["wte.weight"].T + 1'),
    ("my_gpt2", "wiring_differs", 'range(config["n_layer"])', '[*range(config["n_layer"]), *range(1, config["n_layer"])]'),
    ("my_gpt2", "residual_left_out", "x = x + attend", "x = attend"),
    ("my_gpt2", None, 'x = weights["wte', 'weights.update({k: w.double() for k, w in weights.items()}); x = weights["wte'),
    ("my_llama", "grouped_heads_ignored", ".repeat_interleave(group, dim=1)", ""),
    ("my_llama", "groups_tiled", "repeat_interleave(group, dim=1)", "repeat(1, group, 1, 1)"),
    ("my_llama", "matrix_transposed", '_proj.weight"].T', '_proj.weight"]'),
    ("my_llama", "attention_differs", "b * cos + a", "b * sin + a"),
    ("my_llama", "sigmoid_gate", "F.silu(", "F.sigmoid(", "b * cos + a", "b * sin + a"),
    ("my_llama", "config_setting_unused", 'config["rope_theta"]', "5e5"),
    ("my_gpt2", "logits_are_random", "is_causal=True", "is_causal=True, dropout_p=0.1"),
    ("my_gpt2", None, 'weights["wte.weight"].T', 'weights["wte.weight"].T, None'),
    ("my_llama", "norm_weight_plus_one", 'weights[f"{name}.weight"], c', '1 + weights[f"{name}.weight"], c'),
    ("my_llama", None, 'weights.get("lm_head.weight", tokens)', "tokens"),
]  # fmt: skip


RELEASED = json.loads((ROOT / "tests/released/054872e/notebooks.json").read_bytes())


def verdict(name, *edits, released=False):
    sources = [cell.source for cell in cells("09_build_your_own") if cell.cell_type == "code"]
    if released:
        sources = RELEASED["exercises/solutions/09_build_your_own.ipynb"]
    code = next(source for source in sources if f"def {name}(" in source or f"{name} = " in source)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, old
        code = code.replace(old, new)
    return check(name, define(name, f"from collections import Counter\n{code}\n"))


@pytest.mark.parametrize("row", EDITS + EDITS_OF_FUNCTIONS, ids=lambda row: f"{row[0]}-{row[1]}")
def test_one_edit(row):
    name, mistake, *edits = row
    result = verdict(name, *edits, released=row in EDITS_OF_FUNCTIONS)
    assert (result.status == "passed", result.mistake) == (not mistake, mistake), result.message


@pytest.mark.parametrize(
    ("name", "old", "new", "warning"),
    [
        ("my_tokenizer", "sorted(set(text))", "list(set(text))", "after a restart"),
        ("my_tokenizer", "sorted(set(text))", "list(dict.fromkeys(text))", None),
        ("my_merges", "return ids", "return merged", "`n_merges=0`"),
        ("my_embedding", "(vocab_size, width)", "(vocab_size, width, padding_idx=0)", "`tokens` has `padding_idx=0`"),
        ("my_embedding", "(vocab_size, width)", "(vocab_size + 1, width, padding_idx=-1)", None),
        ("my_embedding", "(vocab_size, width)", "(vocab_size, width).requires_grad_(False)", "`tokens` is frozen"),
        ("my_embedding", "(context_length, width)", "(context_length, width).requires_grad_(False)", None),
        ("my_embedding", "nn.Embedding(vocab_size, width)", "nn.Sequential(nn.Embedding.from_pretrained(torch.eye(vocab_size)), nn.Linear(vocab_size, width))", None),
        ("my_training_step", "model(ids)", "model.eval()(ids)", "without its dropout"),
        ("my_training_step", "return", "model.eval(); return", "without its dropout"),
        ("my_training_step", "model(ids)", "model.train()(ids)", None),
    ],
)  # fmt: skip
def test_a_weakness_gets_a_warning(name, old, new, warning):
    result = verdict(name, old, new)
    assert result and (warning in result.message if warning else "⚠" not in result.message)


@pytest.mark.parametrize(
    ("name", "edits", "phrases"),
    [
        ("my_gpt2", ('linear(norm(x, f"h.{n}.ln_2"), f"h.{n}.mlp.c_fc")', 'norm(x, f"h.{n}.ln_2") @ weights[f"h.{n}.mlp.c_fc.weight"]'), ["the feed-forward network's bias", "`h.0.mlp.c_fc.bias`"]),
        ("my_llama", ("2) / d)", '2) / config["hidden_size"])'), ["rotary frequencies", "−2i / d_model"]),
        ("my_llama", ("(-torch.arange(0", "(torch.arange(0", "is_causal=True", "is_causal=True, scale=1"), ["lacks the minus sign", "not scaled"]),
    ],
)  # fmt: skip
def test_the_message_says_which_part(name, edits, phrases):
    message = verdict(name, *edits, released=True).message
    assert all(phrase in message for phrase in phrases), message


@pytest.mark.parametrize(
    ("make", "slips"),
    [(random_gpt2, GPT2_SLIPS), (random_llama, LLAMA_SLIPS)],
    ids=["gpt2", "llama"],
)
def test_each_known_slip_is_seen_and_told_from_the_others(make, slips):
    """On one whole model, no two mistakes give the same logits, and none gives the right ones."""
    checkpoint, ids = make(eps=0.05), torch.arange(14).view(2, 7)
    names = [slip for slip in slips if slip != "layers sorted as text"]  # it needs 11 layers
    logits = {slip: Reference(*checkpoint, slip)(ids) for slip in ["", *names]}
    for one, other in combinations(logits, 2):
        assert slips.get(one) is slips[other] or not same(logits[one], logits[other]), (one, other)


@pytest.mark.parametrize(
    ("name", "slips"),
    [
        ("my_gpt2", ["post-norm"]),
        ("my_gpt2", ["final eps fixed"]),
        ("my_gpt2", ["residual from normed", "no scale"]),
        ("my_gpt2", ["no mask", "joined without transpose"]),
        ("my_llama", ["layers sorted as text"]),
        ("my_llama", ["second residual from input", "norms exchanged"]),
        ("my_llama", ["paired by neighbours", "base 10,000"]),
    ],
    ids=str,
)
def test_one_of_the_mistakes_made_is_named(name, slips):
    mistakes = GPT2_SLIPS if name == "my_gpt2" else LLAMA_SLIPS
    result = check(name, lambda weights, config: Reference(weights, config, *slips))
    assert result.mistake in [mistakes[slip].id for slip in slips], result.message


@pytest.mark.parametrize("slip", tokenizing.SLIPS)
def test_the_cases_tell_each_known_mistake_in_merging(slip):
    result = check("my_merges", lambda *given: tokenizing.merges(*given, slips=[slip]))
    assert result.mistake == tokenizing.SLIPS[slip].id, result.message


@pytest.mark.parametrize("make", [random_gpt2, random_llama])
def test_the_reference_and_the_names_are_those_of_transformers(make):
    weights, config = make(eps=0.01)
    theirs = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(**config)
    )
    missing, unexpected = (theirs.transformer if make is random_gpt2 else theirs).load_state_dict(
        weights, strict=False
    )
    assert set(missing) <= {"lm_head.weight"} and not unexpected
    ids = torch.randint(50, (2, 16))
    assert_close(Reference(weights, config)(ids), theirs.eval()(ids).logits)
