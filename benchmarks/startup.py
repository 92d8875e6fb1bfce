"""From the start of a process to the first GPT-2 logits, against transformers.

Both read the same cached files, offline. Peak memory is the process's largest resident size.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

from alternating import alternate, print_header, print_row, ratios, summary

from lecture_lib.pretrained.files import weight_files

NAME = "openai-community/gpt2"
LOAD = {
    "ours": f"""
from lecture_lib import load_pretrained
run = load_pretrained({NAME!r})
""",
    "transformers": f"""
from transformers import AutoModelForCausalLM
model = AutoModelForCausalLM.from_pretrained({NAME!r}, dtype="float32")
run = lambda ids: model(ids).logits
""",
}
FIRST_LOGITS = """
import sys, time, torch
with torch.no_grad():
    token = int(run(torch.arange(1000, 1032)[None])[0, -1].argmax())
now = time.time()
if sys.platform == "win32":
    import psutil
    peak = psutil.Process().memory_info().peak_wset
else:
    import resource
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
print(token, now, peak)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a smoke run")
    rounds = 1 if parser.parse_args().small else 5
    weight_files(NAME)
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "2"}
    seconds: dict[str, list[float]] = {who: [] for who in LOAD}
    megabytes: dict[str, list[float]] = {who: [] for who in LOAD}
    tokens = set()

    def start(who: str) -> None:
        command = [sys.executable, "-c", LOAD[who] + FIRST_LOGITS]
        began = time.time()
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise SystemExit(done.stderr)
        token, now, peak = done.stdout.split()
        tokens.add(token)
        seconds[who].append(float(now) - began)
        megabytes[who].append(int(peak) / 1e6)

    alternate({who: partial(start, who) for who in LOAD}, 1 + rounds)
    print_header("To first GPT-2 logits", "Ours", "transformers", "Ours / transformers")
    for title, runs, style in [("Seconds", seconds, ".2f"), ("Peak MB", megabytes, ".0f")]:
        ours, theirs = runs["ours"][1:], runs["transformers"][1:]  # round 0 warms the disk cache
        print_row(
            title, summary(ours, style), summary(theirs, style), summary(ratios(ours, theirs))
        )
    if len(tokens) > 1:
        print("The two predicted different tokens.", file=sys.stderr)
    return int(len(tokens) > 1)


if __name__ == "__main__":
    raise SystemExit(main())
