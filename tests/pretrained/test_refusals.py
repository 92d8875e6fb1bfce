"""What cannot be loaded exactly is refused, and the message names it."""

import re

import pytest
import torch

from lecture_lib import load_pretrained
from tests.pretrained.oracle import edit_json, edit_tensors, save


def refused(folder, words, kind=ValueError):
    with pytest.raises(kind, match=re.escape(words)):
        load_pretrained(folder)


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("llama", "model_type", "falcon"),
        ("llama", "model_type", None),
        ("llama", "rope_parameters", {"rope_type": "yarn", "factor": 4.0}),
        ("llama", "rope_scaling", {"type": "longrope"}),
        ("llama", "partial_rotary_factor", 0.5),
        ("llama", "rope_interleaved", True),
        ("llama", "sliding_window", 8),
        ("mistral", "sliding_window", 0),
        ("mixtral", "num_experts_per_tok", 5),
        ("qwen3_moe", "mlp_only_layers", 1),
        ("llama", "hidden_act", "xielu"),
        ("llama", "quantization_config", {"bits": 4}),
        ("llama", "auto_map", {"AutoModelForCausalLM": "code.Model"}),
        ("llama", "is_causal", False),
        ("gpt2", "add_cross_attention", True),
        ("gpt2", "n_layer", "2"),
        ("gpt2", "n_head", 0),
        ("gpt2", "scale_attn_weights", "false"),
        ("gpt2", "layer_norm_epsilon", -1),
        ("gpt2", "pruned_heads", {"0": [1]}),
        ("bert", "position_embedding_type", "relative_key"),
        ("bert", "is_decoder", True),
        ("t5", "feed_forward_proj", "double-gelu"),
    ],
    ids=str,
)
def test_unsupported_option(tmp_path, family, key, value):
    edit_json(save(tmp_path, family) / "config.json", **{key: value})
    refused(tmp_path, f"{key} = {value!r}")


NORM = "transformer.h.1.ln_2.bias"
FUSED = "transformer.h.0.attn.c_attn.weight"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({NORM: None}, f"Missing: {NORM}."),
        ({"transformer.wte.weight": None}, "Missing: transformer.wte.weight."),
        ({"transformer.h.0.extra.bias": torch.ones(1)}, "Unexpected: transformer.h.0.extra.bias."),
        ({"transformer.h.2.ln_1.bias": torch.ones(48)}, "Unexpected: transformer.h.2.ln_1.bias."),
        ({"h.1.ln_2.bias": torch.ones(48)}, "stored twice"),
        ({NORM: torch.ones(1)}, f"{NORM} has shape (1,)"),
        ({FUSED: torch.ones(48, 145)}, f"{FUSED} has shape (48, 145)"),
        ({NORM: torch.ones(48, dtype=torch.int8)}, f"{NORM} is torch.int8"),
    ],
)
def test_wrong_tensors(tmp_path, change, words):
    save(tmp_path, "gpt2")
    edit_tensors(tmp_path, lambda t: {n: v for n, v in (t | change).items() if v is not None})
    refused(tmp_path, words)


@pytest.mark.parametrize(
    ("family", "kind", "words"),
    [
        ("bert", "BertModel", "cls.predictions.transform.dense.weight"),
        ("bert", "BertForTokenClassification", "Unexpected: classifier.bias"),
        ("llama", "LlamaModel", "Missing: lm_head.weight"),
        ("gpt2", "GPT2ForSequenceClassification", "Unexpected: score.weight"),
        ("t5", "T5EncoderModel", "Missing: decoder."),
    ],
)
def test_another_head(tmp_path, family, kind, words):
    refused(save(tmp_path, family, kind=kind), words)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "generation_config.json"])
@pytest.mark.parametrize("keep", [0, 20, -4])
def test_cut_off_file(tmp_path, name, keep):
    path = save(tmp_path, "gpt2") / name
    path.write_bytes(path.read_bytes()[:keep])
    refused(tmp_path, f"{name} is cut off")


def test_broken_shards(tmp_path):
    shard = sorted(save(tmp_path, "llama", shard="20KB").glob("model-*"))[1]
    shard.write_bytes(shard.read_bytes()[:-1])
    refused(tmp_path, f"{shard.name} is cut off")
    shard.unlink()
    refused(tmp_path, f"lacks {shard.name}", FileNotFoundError)
    for listed in ["../model.safetensors", "..\\model.safetensors", "pytorch_model.bin"]:
        edit_json(tmp_path / "model.safetensors.index.json", weight_map={"a": listed})
        refused(tmp_path, f"{listed!r}, which is not a safetensors file beside it")


def test_a_pickle_is_never_loaded(tmp_path):
    (save(tmp_path, "gpt2") / "model.safetensors").unlink()
    torch.save({}, tmp_path / "pytorch_model.bin")
    refused(tmp_path, "pytorch_model.bin, are never loaded", FileNotFoundError)


def test_not_a_checkpoint(tmp_path):
    refused(tmp_path, "has no config.json", FileNotFoundError)
    for name in [tmp_path / "nowhere", str(tmp_path / "nowhere"), "./nowhere", ""]:
        refused(name, "There is no folder", FileNotFoundError)
    (tmp_path / "config.json").write_text("[]", encoding="utf-8")
    refused(tmp_path, "must hold a JSON object")
    refused(tmp_path / "config.json", "Give the checkpoint's folder", NotADirectoryError)
