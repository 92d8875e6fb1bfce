"""SmolLM2 in llama.cpp's programs, in float32. Needs `pip install gguf`.

Their other defaults, such as a float16 cache, are left alone.
"""

import importlib
import json
import re
import subprocess
from pathlib import Path

from lecture_lib import load_tokenizer
from lecture_lib.pretrained.published import published


def write_gguf(name: str, path: Path) -> None:
    gguf = importlib.import_module("gguf")
    weights, config = published(name)
    writer = gguf.GGUFWriter(path, "llama")
    bpe = json.loads(load_tokenizer(name).to_str())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(bpe["vocab"], key=bpe["vocab"].get))
    writer.add_token_merges([" ".join(pair) for pair in bpe["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    d_k = config["hidden_size"] // config["num_attention_heads"]
    for key, tensor in weights.items():
        if "q_proj" in key or "k_proj" in key:  # llama.cpp's RoPE pairs neighbouring features
            tensor = tensor.unflatten(0, (-1, 2, d_k // 2)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight",)), tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def bench_seconds(program: Path, file: Path, n_prompt: int, n_new: int, threads: int) -> float:
    """One run as llama-bench times it: without loading, and after a warm-up."""
    options = f"-p 0 -n 0 -pg {n_prompt},{n_new} -t {threads} -r 1 -o json".split()
    output = subprocess.check_output([program, "-m", file, *options], stderr=subprocess.DEVNULL)
    return float(json.loads(output)[0]["avg_ns"]) / 1e9


def lookup_run(
    program: Path, file: Path, prompt: str, n_new: int, threads: int
) -> tuple[float, str]:
    """`llama-lookup`, greedy: the seconds by its own clock, without loading, and its text.

    It finishes its last draft, so its time is scaled down to the tokens that were asked for.
    """
    options = f"-n {n_new - 1} -c 1024 -t {threads} --temp 0 --ignore-eos".split()
    command = [program, "-m", file, "-p", prompt, *options]
    run = subprocess.run(command, capture_output=True, check=True)
    found = re.findall(r"coded +(\d+) tokens in +([\d.]+) seconds", run.stderr.decode())
    (_, reading), (n_written, writing) = found
    return float(reading) + float(writing) * n_new / int(n_written), run.stdout.decode()
