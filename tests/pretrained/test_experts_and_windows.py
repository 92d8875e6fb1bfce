"""Mixtures of experts and sliding windows, against transformers, with and without the cache."""

import pytest
import torch
from safetensors.torch import save_file

from lecture_lib import load_pretrained
from lecture_lib.pretrained.checklist import checklist
from tests.pretrained.oracle import (
    assert_same_model,
    assert_same_with_a_cache,
    edit_json,
    edit_tensors,
    reference,
    save,
)

SLIDING = {"use_sliding_window": True, "sliding_window": 4}


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("mistral", {"sliding_window": 2}),
        ("mistral", {"sliding_window": None, "head_dim": 10}),
        ("mixtral", {"sliding_window": 3, "num_experts_per_tok": 1}),
        ("mixtral", {"num_local_experts": 11, "num_experts_per_tok": 3, "hidden_act": "gelu"}),
        ("qwen2", SLIDING | {"max_window_layers": 1}),
        ("qwen3", SLIDING | {"layer_types": ["sliding_attention", "full_attention"]}),
        ("qwen3_moe", SLIDING | {"norm_topk_prob": True, "head_dim": 20}),
        ("qwen3_moe", {"mlp_only_layers": [1], "attention_bias": True}),
        ("qwen3_moe", {"decoder_sparse_step": 2, "num_experts_per_tok": 4}),
    ],
    ids=str,
)
def test_matches_transformers(tmp_path, family, options):
    ours, theirs = load_pretrained(save(tmp_path, family, **options)), reference(tmp_path, family)
    assert_same_model(ours, theirs)
    assert_same_with_a_cache(ours, theirs)


def test_the_cache_holds_no_more_than_the_window(tmp_path):
    ours, theirs = load_pretrained(save(tmp_path, "mistral")), reference(tmp_path, "mistral")
    cache = assert_same_with_a_cache(ours, theirs, chunks=(12, *[1] * 9))
    assert cache.length == 21 and {k.shape[2] for k, _ in cache.layers.values()} == {5}


@pytest.mark.parametrize("family", ["mixtral", "qwen3_moe"])
def test_experts_that_are_stored_stacked(tmp_path, family):
    theirs = reference(save(tmp_path, family), family)
    stacked = {name: tensor.clone() for name, tensor in theirs.state_dict().items()}
    assert any(tensor.dim() == 3 for tensor in stacked.values())
    save_file(stacked, tmp_path / "stacked")
    (tmp_path / "stacked").replace(tmp_path / "model.safetensors")
    assert_same_model(load_pretrained(tmp_path), theirs)
    edit_json(tmp_path / "config.json", drop=["num_experts"], num_local_experts=3)
    with pytest.raises(ValueError, match="does not fit the config"):
        load_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("family", "drop", "old_keys"),
    [
        ("mixtral", ["rope_parameters", "head_dim", "sliding_window"], {}),
        ("qwen3_moe", ["rope_parameters", "num_local_experts"], {"num_experts": 4}),
    ],
)
def test_configs_as_they_were_published(tmp_path, family, drop, old_keys):
    edit_json(save(tmp_path, family) / "config.json", drop=drop, **old_keys)
    assert_same_model(load_pretrained(tmp_path), reference(tmp_path, family))


def test_a_missing_expert_is_named(tmp_path):
    lost = "model.layers.1.block_sparse_moe.experts.3.w2.weight"
    edit_tensors(save(tmp_path, "mixtral"), lambda all: {n: all[n] for n in all if n != lost})
    with pytest.raises(ValueError, match=f"Missing: {lost}"):
        load_pretrained(tmp_path)


def test_inspect_names_the_experts_and_the_window(tmp_path):
    facts = " ".join(map(str, checklist(save(tmp_path, "mixtral", sliding_window=7)).values()))
    assert "2 of 4 experts" in facts and "window of 7" in facts


def test_each_token_is_routed_alone(tmp_path):
    layer, x = load_pretrained(save(tmp_path, "mixtral")).stack.blocks[0].ffn, torch.randn(3, 5, 48)
    torch.testing.assert_close(layer(x)[1, 2], layer(x[1, 2]), atol=1e-4, rtol=1e-4)
