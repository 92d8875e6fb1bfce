"""Each family's config options and ways of storing, against transformers."""

import copy

import pytest
import torch

from lecture_lib import Block, load_pretrained, next_token_loss
from lecture_lib.pretrained.checklist import checklist
from lecture_lib.pretrained.config import ACTIVATIONS
from lecture_lib.pretrained.fast.linear import SplitLinear
from tests.pretrained.oracle import (
    FAMILIES,
    assert_close,
    assert_same_model,
    edit_json,
    edit_tensors,
    reference,
    save,
)

LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
TIED = ("gpt2", "bert", "t5", "openai-gpt")
OPTIONS = [
    *((family, {}) for family in FAMILIES),
    *((family, {"shard": "20KB"}) for family in FAMILIES),
    *((family, {"tie_word_embeddings": family not in TIED}) for family in FAMILIES),
    ("gpt2", {"dtype": torch.float16, "n_inner": 20, "layer_norm_epsilon": 0.1}),
    ("gpt2", {"scale_attn_weights": False, "activation_function": "relu"}),
    ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "reorder_and_upcast_attn": True}),
    ("gpt2", {"kind": "GPT2Model"}),
    ("llama", {"dtype": torch.bfloat16, "num_key_value_heads": 1, "rms_norm_eps": 0.1}),
    ("llama", {"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 14}),
    ("llama", {"attention_bias": True, "hidden_act": "gelu"}),
    ("llama", {"mlp_bias": True, "pretraining_tp": 2, "rope_theta": 50.0}),
    ("llama", {"rope_parameters": LLAMA3}),
    ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 3.0}}),
    ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 3.0}}),
    ("llama", {"eos_token_id": list(range(1, 12)), "pad_token_id": 60}),
    ("gpt_neox", {"use_parallel_residual": False, "layer_norm_eps": 0.1}),
    ("gpt_neox", {"rotary_pct": 1.0, "rotary_emb_base": 50, "attention_bias": False}),
    ("gpt_neox", {"rope_parameters": {"rope_type": "linear", "factor": 2.0}}),
    ("openai-gpt", {"kind": "OpenAIGPTModel", "afn": "relu", "layer_norm_epsilon": 0.1}),
    ("qwen2", {"dtype": torch.bfloat16, "rope_theta": 1e6, "sliding_window": 8}),
    ("qwen2", {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 2}),
    ("qwen3", {"attention_bias": True, "rms_norm_eps": 0.1, "head_dim": 128}),
    ("qwen3", {"num_attention_heads": 6, "num_key_value_heads": 2, "eos_token_id": None}),
    ("bert", {"kind": "BertForPreTraining", "type_vocab_size": 5}),
    ("bert", {"hidden_act": "relu", "layer_norm_eps": 0.1}),
    ("t5", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    ("t5", {"feed_forward_proj": "gated-silu", "num_decoder_layers": 1, "layer_norm_epsilon": 0.1}),
    ("t5", {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20}),
    ("t5", {"feed_forward_proj": "gelu", "decoder_start_token_id": 7}),
]


@pytest.mark.parametrize(("family", "options"), OPTIONS, ids=str)
def test_matches_transformers(tmp_path, family, options):
    save(tmp_path, family, **copy.deepcopy(options))
    assert_same_model(load_pretrained(tmp_path), reference(tmp_path, family))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation_matches_transformers(name):
    from transformers.activations import ACT2FN

    x = torch.linspace(-6, 6, 101)
    torch.testing.assert_close(ACTIVATIONS[name](x), ACT2FN[name](x))


@pytest.mark.parametrize(
    ("family", "old_keys"),
    [
        ("llama", {}),
        ("llama", {"rope_theta": 70, "rope_scaling": None}),
        ("llama", {"rope_theta": 70.0, "rope_scaling": LLAMA3}),
        ("llama", {"rope_scaling": {"type": "linear", "factor": 2.0}}),
        ("gpt_neox", {}),
        ("gpt_neox", {"rotary_pct": 0.5, "rotary_emb_base": 70}),
        ("t5", {}),
        ("qwen2", {"rope_theta": 1e6, "num_key_value_heads": 1, "sliding_window": 8}),
    ],
    ids=str,
)
def test_old_configs(tmp_path, family, old_keys):
    save(tmp_path, family)
    newer = [
        *("rope_parameters", "head_dim", "num_key_value_heads", "attention_bias", "mlp_bias"),
        *("scale_decoder_outputs", "feed_forward_proj", "dense_act_fn", "is_gated_act"),
        *("num_decoder_layers", "tie_word_embeddings", "relative_attention_max_distance"),
    ]
    dropped = [key for key in [*newer, "layer_types"] if key not in old_keys]
    edit_json(tmp_path / "config.json", drop=dropped, **old_keys)
    assert_same_model(load_pretrained(tmp_path), reference(tmp_path, family))


@pytest.mark.parametrize(
    ("family", "order", "extra"),
    [("openai-gpt", "Post-Norm", "none"), ("qwen3", "Pre-Norm", "final, on each query and key")],
)
def test_inspect_names_the_norms(tmp_path, family, order, extra):
    facts = checklist(save(tmp_path, family))
    assert (facts["norm placement"], facts["extra norm"]) == (order, extra)


def test_t5_with_a_head_of_its_own(tmp_path):
    save(tmp_path, "t5", feed_forward_proj="gated-gelu")
    old = {"tie_word_embeddings": False, "transformers_version": "4.23.1"}
    edit_json(tmp_path / "config.json", drop=["scale_decoder_outputs"], **old)
    with pytest.raises(ValueError, match="Missing: lm_head.weight"):
        load_pretrained(tmp_path)
    edit_tensors(tmp_path, lambda tensors: tensors | {"lm_head.weight": torch.randn(61, 48)})
    assert_same_model(load_pretrained(tmp_path), reference(tmp_path, "t5"))


@pytest.mark.parametrize("offset", [0.0, 0.1])
def test_a_stored_head_is_tied_only_if_it_equals_the_table(tmp_path, offset):
    save(tmp_path, "gpt2")
    edit_tensors(tmp_path, lambda t: t | {"lm_head.weight": t["transformer.wte.weight"] + offset})
    model = load_pretrained(tmp_path)
    assert (model.head.weight is model.stack.tokens.weight) == (offset == 0)
    assert_same_model(model, reference(tmp_path, "gpt2"))


def test_bert_with_gamma_and_beta(tmp_path):
    theirs = reference(save(tmp_path / "new", "bert"), "bert")
    theirs.save_pretrained(tmp_path / "old")

    def rename(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    buffer = {"bert.embeddings.position_ids": torch.arange(64)[None]}
    edit_tensors(tmp_path / "old", lambda t: {rename(n): v for n, v in t.items()} | buffer)
    assert_same_model(load_pretrained(tmp_path / "old"), theirs)


def test_generation_config_decides_the_end_tokens(tmp_path):
    save(tmp_path, "llama", pad_token_id=-1)
    edit_json(tmp_path / "generation_config.json", eos_token_id=[5, 9], pad_token_id=None)
    model = load_pretrained(tmp_path)
    assert (model.eos_ids, model.pad_id) == ((5, 9), None)


@pytest.mark.parametrize("family", FAMILIES)
def test_is_made_of_our_parts(tmp_path, family):
    save(tmp_path, family, dtype=torch.bfloat16)
    state = torch.get_rng_state()
    model = load_pretrained(str(tmp_path))
    assert torch.equal(state, torch.get_rng_state())
    assert sum(type(module) is Block for module in model.modules()) >= 2
    for module in model.modules():
        assert type(module).__module__.startswith(("lecture_lib.", "torch.nn."))
        assert not module.training
    assert all(p.dtype == torch.float32 and p.requires_grad for p in model.parameters())
    count = sum(p.numel() for p in model.parameters())
    assert count == reference(tmp_path, family).num_parameters()


def test_large_matrices_decode_and_train_like_any_others(tmp_path, two_threads):
    save(tmp_path, "gpt2", n_embd=192, vocab_size=601, n_layer=1)
    model = load_pretrained(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"")  # the model holds its own copy
    assert isinstance(model.head, SplitLinear) and not model.head.weight.is_contiguous()
    twin = copy.deepcopy(model)
    assert twin.head.weight is twin.stack.tokens.weight
    for parameter in twin.parameters():
        parameter.data = parameter.data.contiguous()
    ids = torch.randint(601, (2, 9))
    before = model(ids)
    for each in (model, twin):
        optimiser = torch.optim.Adam(each.parameters(), eps=1e-3, fused=True)
        next_token_loss(each(ids), ids).backward()
        optimiser.step()
    assert next_token_loss(model(ids), ids) < next_token_loss(before, ids)
    assert_close(model(ids), twin(ids))
    assert_close(model(ids[:1, :1]), twin(ids)[:1, :1])
