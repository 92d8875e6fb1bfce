"""Greedy decoding against transformers' `generate`: float32, batch 1, the prompt included."""

import argparse

import torch
import transformers
from alternating import alternate, print_header, print_row, ratios, summary

from lecture_lib import generate, load_pretrained, load_tokenizer

CHECKPOINTS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M", "EleutherAI/pythia-70m"]
PROMPT = (
    "The keeper of the lighthouse wrote down every ship that passed, with the hour, the wind and "
    "the colour of its sails. After forty years the notebooks filled a whole room of the tower. "
)


def compare(name: str, sizes: list[tuple[int, int, int]]) -> bool:
    ours = load_pretrained(name)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    theirs.generation_config.eos_token_id = None  # both write the full length
    text = torch.tensor([load_tokenizer(name).encode(PROMPT * 12).ids])

    def race(n_prompt: int, n_new: int, rounds: int) -> tuple[dict[str, list[float]], bool]:
        ids, written = text[:, :n_prompt], set()

        def run_ours() -> None:
            written.add(tuple(generate(ours, ids, n_new, stop_at_eos=False)[0].tolist()))

        def run_theirs() -> None:
            mask = torch.ones_like(ids)
            output = theirs.generate(
                ids, attention_mask=mask, max_new_tokens=n_new, do_sample=False
            )
            written.add(tuple(output[0, n_prompt:].tolist()))

        return alternate({"ours": run_ours, "theirs": run_theirs}, rounds), len(written) == 1

    race(32, 4, 1)  # warm-up
    all_same = True
    for n_prompt, n_new, rounds in sizes:
        seconds, same = race(n_prompt, n_new, rounds)
        speeds = [summary([n_new / s for s in each], ".1f") for each in seconds.values()]
        gain = summary(ratios(seconds["theirs"], seconds["ours"]))
        print_row(name, f"{n_prompt} + {n_new}", rounds, *speeds, gain, "yes" if same else "NO")
        all_same &= same
    return all_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=CHECKPOINTS, metavar="CHECKPOINT")
    parser.add_argument("--small", action="store_true", help="a smoke run")
    parser.add_argument("--rounds", type=int, default=5, help="at 32 + 64 tokens")
    parser.add_argument("--long-rounds", type=int, default=1, help="at 320 + 640 tokens")
    args = parser.parse_args()
    sizes = [(32, 8, 1)] if args.small else [(32, 64, args.rounds), (320, 640, args.long_rounds)]
    torch.set_num_threads(2)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print_header(
        "Checkpoint", "Tokens", "Rounds", "Ours, tokens/s", "transformers, tokens/s",
        "Times as fast", "Same tokens",
    )  # fmt: skip
    results = [compare(name, [size for size in sizes if size[2]]) for name in args.names]
    return int(not all(results))


if __name__ == "__main__":
    raise SystemExit(main())
