"""How long an audit takes, and its detections and false alarms over the zoo of the tests.

python benchmarks/audit.py [--small] [--seeds N]
"""

import argparse
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from lecture_lib import audit, load_pretrained, make_decoder

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.auditing.zoo import ZOO  # noqa: E402

GPT2 = "openai-community/gpt2"


def their_gpt2() -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(GPT2, dtype=torch.float32)


def unmasked_gpt2() -> Any:
    model = load_pretrained(GPT2)
    model.stack.causal = False
    return model


def subjects(small: bool) -> Iterator[tuple[str, Callable[[], Any], tuple[int, int], int, str]]:
    """(name, builder, the example's shape, repeats, target)."""
    yield "2 layers, d_model 32", lambda: make_decoder(64, width=32), (2, 16), 5, "2 s"
    if not small:
        yield "2 layers, d_model 64", lambda: make_decoder(64), (4, 32), 5, "2 s"
        yield "The same, no mask", lambda: make_decoder(64, causal=False), (4, 32), 5, "2 s"
        yield (
            "12 layers, d_model 32",
            lambda: make_decoder(64, width=32, n_layers=12),
            (2, 16),
            5,
            "2 s",
        )
        yield "2 layers, d_model 64", lambda: make_decoder(64, context_length=512), (2, 512), 1, ""
        yield "GPT-2, lecture_lib", lambda: load_pretrained(GPT2), (2, 16), 3, "20 s"
        yield "GPT-2, no mask", unmasked_gpt2, (2, 16), 1, ""
        yield "GPT-2, transformers", their_gpt2, (2, 16), 3, "20 s"


def timings(small: bool) -> None:
    print("| Model | Example | Verdict | Seconds: median (range) | Target |\n" + "| --- " * 5 + "|")
    for name, build, shape, repeats, target in subjects(small):
        torch.manual_seed(0)
        model, example, seconds = build(), torch.randint(64, shape), []
        for _ in range(repeats):
            start = time.perf_counter()
            report = audit(model, example)
            seconds.append(time.perf_counter() - start)
        verdict = "ok" if report.ok else ", ".join(sorted(report.kinds)) or "not probed"
        taken = f"{statistics.median(seconds):.2f} ({min(seconds):.2f}–{max(seconds):.2f})"
        print(f"| {name} | {shape[0]} × {shape[1]} | {verdict} | {taken} | {target} |", flush=True)


def detections(small: bool, n_seeds: int) -> int:
    """Each model is built and audited once for each seed. Returns the number of wrong verdicts."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    wrong = []
    for case in ZOO[::10] if small else ZOO:
        for seed in range(n_seeds):
            report = case.audit(seed)
            tally = counts[case.group]
            if case.kinds:
                tally.update(broken=1, found=int(case.kinds <= report.kinds))
                tally.update(extra=int(bool(report.kinds - case.kinds)))
            else:
                tally.update(correct=1, alarms=int(not report.ok))
            if (report.kinds, report.ok) != (case.kinds, not case.kinds):
                wrong.append(f"- {case.name}, seed {seed}: {report.headline}")
    counts["all"] = sum(counts.values(), Counter())
    print("\n| Models | Broken: every fault found | Broken: another kind named | Correct: not ok |")
    print("| --- " * 4 + "|")
    for group, n in counts.items():
        print(
            f"| {group} | {n['found']} of {n['broken']} | {n['extra']} of {n['broken']} "
            f"| {n['alarms']} of {n['correct']} |"
        )
    print("", *wrong, sep="\n")
    return len(wrong)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a smoke run, with no download")
    parser.add_argument(
        "--seeds", type=int, default=1, help="for each model of the zoo; 0 skips it"
    )
    args = parser.parse_args()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    timings(args.small)
    return int(args.seeds > 0 and detections(args.small, args.seeds) > 0)


if __name__ == "__main__":
    sys.exit(main())
