"""Small random checkpoints saved by transformers, and the comparison with its logits."""

import json

import torch
import transformers as tf
from safetensors.torch import load_file, save_file

from lecture_lib import DecoderOnly, EncoderDecoder, KVCache, generate, padding_mask

SIZES = {
    "vocab_size": 61,
    "hidden_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 40,
    "max_position_embeddings": 64,
}
TOKENS = {"bos_token_id": 0, "eos_token_id": 1}
GPT2 = {"vocab_size": 61, "n_embd": 48, "n_layer": 2, "n_head": 3, "n_positions": 64}
T5 = {"vocab_size": 61, "d_model": 48, "d_kv": 10, "d_ff": 40, "num_layers": 2, "num_heads": 3}
GROUPED = SIZES | TOKENS | {"num_key_value_heads": 1}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
FAMILIES = {
    "gpt2": ("GPT2LMHeadModel", GPT2 | TOKENS),
    "llama": ("LlamaForCausalLM", SIZES | TOKENS),
    "gpt_neox": ("GPTNeoXForCausalLM", SIZES | TOKENS),
    "bert": ("BertForMaskedLM", SIZES),
    "t5": ("T5ForConditionalGeneration", T5 | {"decoder_start_token_id": 0}),
    "openai-gpt": ("OpenAIGPTLMHeadModel", GPT2),
    "qwen2": ("Qwen2ForCausalLM", SIZES | TOKENS | {"num_key_value_heads": 1}),
    "qwen3": ("Qwen3ForCausalLM", SIZES | TOKENS | {"num_key_value_heads": 1, "head_dim": 20}),
    "qwen3_moe": ("Qwen3MoeForCausalLM", GROUPED | EXPERTS | {"moe_intermediate_size": 16}),
    "mistral": ("MistralForCausalLM", GROUPED | {"sliding_window": 5}),
    "mixtral": ("MixtralForCausalLM", GROUPED | EXPERTS),
}


def save(folder, family, *, kind=None, dtype=torch.float32, shard="1GB", **options):
    """Norms and biases are random too: at their defaults, swapping two would go unnoticed."""
    name, sizes = FAMILIES[family]
    model = getattr(tf, kind or name)(tf.AutoConfig.for_model(family, **sizes | options))
    for name, parameter in model.named_parameters():
        is_scale = parameter.dim() == 1 and name.endswith("weight")
        torch.nn.init.normal_(parameter, mean=float(is_scale), std=0.2)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    return folder


def reference(name, family):
    return getattr(tf, FAMILIES[family][0]).from_pretrained(name, dtype=torch.float32).eval()


def edit_json(path, drop=(), **changes):
    values = json.loads(path.read_text(encoding="utf-8")) | changes
    path.write_text(
        json.dumps({k: v for k, v in values.items() if k not in drop}), encoding="utf-8"
    )


def edit_tensors(folder, change):
    path = folder / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(change(tensors), path, metadata={"format": "pt"})


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    assert (ours - theirs).abs().max() <= 1e-4 * theirs.abs().max()


@torch.no_grad()
def assert_same_model(ours, theirs, ids=None, n_new=8):
    """Logits with and without padding, and the greedy tokens of a batch and of one row."""
    ids = torch.randint(2, 61, (2, 37)) if ids is None else ids
    length = ids.shape[1]
    real = padding_mask([length, length - 4])
    if isinstance(ours, EncoderDecoder):
        target = ids[:, 3:].contiguous()
        assert_close(ours(ids, target), theirs(ids, decoder_input_ids=target).logits)
        assert_close(ours(ids, target, real), theirs(ids, real, decoder_input_ids=target).logits)
        skip = 1
    else:
        assert_close(ours(ids), theirs(ids).logits)
        assert_close(ours(ids, real)[real], theirs(ids, attention_mask=real.long()).logits[real])
        if not isinstance(ours, DecoderOnly):
            return
        real, skip = real.flip(1), length
    if theirs.config.model_type == "openai-gpt":  # its positions count the padding
        real = torch.ones_like(real)
    for rows, mask in [(ids, real), (ids[:1], None)]:
        expected = theirs.generate(
            rows, attention_mask=real[: len(rows)].long(), max_new_tokens=n_new, do_sample=False
        )
        assert generate(ours, rows, n_new, mask).tolist() == expected[:, skip:].tolist()


@torch.no_grad()
def assert_same_with_a_cache(ours, theirs, chunks=(9, 1, 1, 7, 1, 2)):
    ids, cache = torch.randint(2, 61, (2, sum(chunks))), KVCache()
    pieces = [ours(chunk, cache=cache) for chunk in ids.split(chunks, dim=1)]
    assert_close(torch.cat(pieces, dim=1), theirs(ids).logits)
    return cache
