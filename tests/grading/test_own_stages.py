"""Lesson 9's other stages, as the solutions have them but for one edit."""

# ruff: noqa: E501

import json

import pytest
import torch
import transformers

from lecture_lib import check
from lecture_lib.experiments.random_checkpoints import random_gpt2, random_llama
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
    ("my_tokenizer", None, "sorted(set(text))", "list(set(text))"),
    ("my_merges", "later_merges_wrong", "= new_id", "= vocab_size"),
    ("my_merges", "tie_broken_otherwise", "pairs.most_common(1)", "sorted(pairs.items(), key=lambda p: (-p[1], p))"),
    ("my_embedding", "no_sense_of_position", "+ self.positions(", "+ self.positions(0 * "),
    ("my_embedding", "batch_leak", "ids.shape[1]))", "len(ids)))[:, None]"),
    ("my_training_step", "gradients_not_wiped", "zero_grad()", "zero_grad"),
    ("my_training_step", "weights_not_updated", "optimiser.step()", "pass"),
    ("my_training_step", "softmax_before_cross_entropy", "[:, :-1]", "[:, :-1].softmax(-1)"),
    ("my_training_step", "labels_not_shifted", "[:, :-1]", "", "[:, 1:]", ""),
    ("my_training_step", "loss_shapes", "[:, :-1]", ""),
    ("my_training_step", None, "model(ids)[:, :-1]", "model.train()(ids[:, :-1])", ".item()", ""),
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
    ("my_gpt2", "gelu_form", ', approximate="tanh"', ""),
    ("my_gpt2", "norm_eps_fixed", ', config["layer_norm_epsilon"]', ""),
    ("my_gpt2", "mask_ignored", ", is_causal=True", "", ', approximate="tanh"', ""),
    ("my_gpt2", "embedding_differs", "[: ids.shape[1]]", "[: ids.shape[1]].flip(0)"),
    ("my_gpt2", "attention_differs", "(q, k, v, is", "(q, v, k, is"),
    ("my_gpt2", "feed_forward_differs", 'F.gelu(wide, approximate="tanh")', "wide.tanh()"),
    ("my_gpt2", "norms_differ", "scale, shift, config", "scale, None, config"),
    ("my_gpt2", "norms_differ", 'norm(x, f"h.{n}.ln_2")', "x"),
    ("my_gpt2", "head_differs", 'weights["wte.weight"].T', 'weights["wte.weight"].T / 5'),
    ("my_gpt2", "head_differs", 'weights["wte.weight"].T', 'weights["wte.weight"].T + 1'),
    ("my_gpt2", "wiring_differs", 'range(config["n_layer"])', "range(1)"),
    ("my_gpt2", "wiring_differs", "x = x + attend", "x = attend"),
    ("my_gpt2", None, 'x = weights["wte', 'weights.update({k: w.double() for k, w in weights.items()}); x = weights["wte'),
    ("my_llama", "grouped_heads_ignored", ".repeat_interleave(group, dim=1)", ""),
    ("my_llama", "groups_tiled", "repeat_interleave(group, dim=1)", "repeat(1, group, 1, 1)"),
    ("my_llama", "matrix_transposed", '_proj.weight"].T', '_proj.weight"]'),
    ("my_llama", "rotary_base_fixed", 'config["rope_theta"]', "10000"),
    ("my_llama", "rotary_on_one_side", "turn(k)", "k"),
    ("my_llama", "rotary_frequencies_differ", "0, d, 2) / d", "d // 2) / d"),
    ("my_llama", "attention_differs", "b * cos + a", "b * cos - a"),
    ("my_llama", "sigmoid_gate", "F.silu(", "F.sigmoid("),
    ("my_llama", "feed_forward_differs", "F.silu(", "F.tanh("),
    ("my_llama", "norms_differ", 'weights[f"{name}.weight"], c', '1 + weights[f"{name}.weight"], c'),
    ("my_llama", None, 'weights.get("lm_head.weight", tokens)', "tokens"),
]  # fmt: skip


RELEASED = json.loads((ROOT / "tests/released/054872e/notebooks.json").read_bytes())


@pytest.mark.parametrize("row", EDITS + EDITS_OF_FUNCTIONS, ids=lambda row: f"{row[0]}-{row[1]}")
def test_one_edit(row):
    name, mistake, *edits = row
    sources = [cell.source for cell in cells("09_build_your_own") if cell.cell_type == "code"]
    if row in EDITS_OF_FUNCTIONS:
        sources = RELEASED["exercises/solutions/09_build_your_own.ipynb"]
    code = next(source for source in sources if f"def {name}(" in source or f"{name} = " in source)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, old
        code = code.replace(old, new)
    result = check(name, define(name, f"from collections import Counter\n{code}\n"))
    assert (result.status == "passed", result.mistake) == (not mistake, mistake), result.message


@pytest.mark.parametrize(
    ("name", "slip", "mistake"),
    [("my_gpt2", *pair) for pair in GPT2_SLIPS.items()]
    + [("my_llama", *pair) for pair in LLAMA_SLIPS.items()],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_known_slip_is_seen_and_told_from_the_others(name, slip, mistake):
    result = check(name, lambda weights, config: Reference(weights, config, slip))
    assert result.mistake == mistake.id, result.message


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
