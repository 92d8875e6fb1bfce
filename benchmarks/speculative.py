"""Greedy decoding with a draft, beside plain decoding, transformers and llama.cpp.

All are float32 at batch 1, and the prompt's time is included. Every rival runs once in each round.
"Times our plain" is the median, over the rounds, of our plain decoding's time over the rival's.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers
from alternating import alternate, print_header, print_row, ratios, summary
from llama_bench import bench_seconds, lookup_run, write_gguf

from lecture_lib import generate, load_pretrained, load_tokenizer
from lecture_lib.experiments.passages import PASSAGES

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M"
TEXT = f"{PASSAGES[0]} {PASSAGES[1]}"
PROMPTS = {
    "copy": f"Text: {TEXT}\nThe same text again: The ferry",
    "story": "The old lighthouse keeper opened the door and",
    "facts": PASSAGES[2],
}
PLAIN = "ours, plain"


def report(prompt: str, n_new: int, seconds: dict[str, list[float]], same: dict[str, str]) -> None:
    for rival, times in seconds.items():
        speed = summary([n_new / s for s in times], ".1f")
        print_row(prompt, rival, speed, summary(ratios(seconds[PLAIN], times)), same.get(rival, ""))


def race(rivals: dict[str, Callable[[], object]], rounds: int) -> tuple[dict, dict[str, str]]:
    """The seconds, and whether each rival writes our plain tokens. That first call warms it up."""
    written = {name: rival() for name, rival in rivals.items()}
    same = {name: "yes" if written[name] == written[PLAIN] else "no" for name in written}
    return alternate(rivals, rounds), same


def with_lookup(n_new: int, rounds: int, programs: Path | None, file: Path) -> None:
    ours, tokenizer = load_pretrained(CHECKPOINT), load_tokenizer(CHECKPOINT)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(CHECKPOINT, dtype=torch.float32)
    theirs.generation_config.eos_token_id = None
    threads = torch.get_num_threads()
    own_clock: dict[str, list[float]] = {}  # llama.cpp's leaves out loading the model

    def run_ours(ids: torch.Tensor, draft: str | None) -> str:
        new = generate(ours, ids, n_new, stop_at_eos=False, draft=draft)
        return tokenizer.decode(new[0].tolist())

    def run_theirs(ids: torch.Tensor, **options: int) -> str:
        whole = theirs.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=n_new,
            do_sample=False,
            **options,
        )
        return tokenizer.decode(whole[0, ids.shape[1] :][:n_new].tolist())

    def run_bench(program: Path, n_prompt: int) -> None:
        seconds = bench_seconds(program, file, n_prompt, n_new, threads)
        own_clock.setdefault("llama.cpp, plain", []).append(seconds)

    def run_lookup(program: Path, prompt: str, wanted: str) -> str:
        seconds, text = lookup_run(program, file, prompt, n_new, threads)
        own_clock.setdefault("llama.cpp, lookup", []).append(seconds)
        return wanted if prompt + wanted in text else text

    for title, prompt in PROMPTS.items():
        ids = torch.tensor([tokenizer.encode(prompt).ids])
        rivals: dict[str, Callable[[], object]] = {
            PLAIN: partial(run_ours, ids, None),
            "ours, lookup": partial(run_ours, ids, "lookup"),
            "transformers, plain": partial(run_theirs, ids),
            "transformers, lookup 10": partial(run_theirs, ids, prompt_lookup_num_tokens=10),
        }
        if programs:
            wanted = run_ours(ids, None)
            rivals["llama.cpp, plain"] = partial(run_bench, programs / "llama-bench", ids.shape[1])
            rivals["llama.cpp, lookup"] = partial(
                run_lookup, programs / "llama-lookup", prompt, wanted
            )
        own_clock.clear()
        seconds, same = race(rivals, rounds)
        seconds |= {name: times[1:] for name, times in own_clock.items()}
        report(title, n_new, seconds, same | {"llama.cpp, plain": "not compared"})


def with_a_draft_model(n_new: int, rounds: int) -> None:
    name = "openai-community/gpt2"
    model, small = load_pretrained(name), load_pretrained("distilbert/distilgpt2")
    ids = torch.tensor([load_tokenizer(name).encode(PROMPTS["story"]).ids])

    def run(**options: object) -> list[list[int]]:
        return generate(model, ids, n_new, stop_at_eos=False, **options).tolist()

    rivals = {PLAIN: run, "ours, DistilGPT-2 drafts": partial(run, draft=small)}
    report("story, GPT-2", n_new, *race(rivals, rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--llama-cpp", type=Path, metavar="FOLDER", help="where its programs are")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print_header("Prompt", "Program", "Tokens/s", "Times our plain", "Same tokens")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.gguf")
        if args.llama_cpp:
            write_gguf(CHECKPOINT, file)
        with_lookup(args.tokens, args.rounds, args.llama_cpp, file)
    with_a_draft_model(args.tokens, args.rounds)


if __name__ == "__main__":
    main()
