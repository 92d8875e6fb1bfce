"""A mark is never lower than Run All shows, over seeded notebooks of odd but working cells."""

import random
from contextlib import closing, suppress

import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_notebook

from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import Pool
from tests.marking.making import ATTENTION, BODY, FLIPPED_MASK, HEAD, MASK, UNSCALED

SCALED = HEAD + BODY.replace("math.sqrt(q.shape[-1])", "q.shape[-1] ** Config.power")
M = "three_position_mask"
# Each is a few cells that set one answer, rightly or not.
WAYS = [
    [MASK],
    [FLIPPED_MASK],
    [f"{M} = torch.ones(3, 3)", f"print({M}.tril_())"],
    ["torch.ones(3, 3).tril()", f"{M} = _"],
    ["torch.ones(3, 3).tril()", "1", f"{M} = __"],
    [f"%time {MASK}"],
    [f"%%capture printed\nprint(1)\n{MASK}"],
    ["%%capture printed\nprint('[[1,0,0],[1,1,0],[1,1,1]]')", f"{M} = eval(printed.stdout)"],
    [f"{M} = torch.ones(3, 3)", f"%timeit -n1 -r1 {M}.tril_()"],
    [f"{M} = []", f"[{M}.append([j <= i for j in range(3)]) for i in range(3)]"],
    [f"print(({M} := torch.ones(3, 3).tril()))"],
    [f"def put():\n    global {M}\n    {MASK}\n    return check('{M}', {M})", "print(put())"],
    [f"import asyncio\n{M} = await asyncio.sleep(0, torch.ones(3, 3).tril())"],
    [f"    {MASK}"],
    [f">>> {MASK}"],
    [f"%%writefile mine.py\n{MASK}", "%run mine.py"],
    ["%env SIZE=3", f"import os\n{M} = torch.ones(3, int(os.environ['SIZE'])).tril()"],
    [f"try:\n    import absent\nexcept ImportError:\n    {MASK}"],
    [ATTENTION],
    [UNSCALED],
    ["class Config: power = 1", SCALED, "print(setattr(Config, 'power', 0.5))"],
    ["class Config: power = 0.5", SCALED],
    [
        f"import dataclasses\n@dataclasses.dataclass\nclass Config:\n    power: float = "
        f"0.5\n{SCALED}"
    ],
]
NOISE = [
    f"%%timeit -n1 -r1\n{FLIPPED_MASK}\n{UNSCALED}",
    "class Config: power = 2",
    "1 / 0",
    "undefined_name",
    "def broken(:",
    "%matplotlib inline",
    "check('mask_reason', 'A');",
    "print('x' * 1000)",
]
SET_UP = "%reset -f\nimport math, sys, torch\nfrom lecture_lib import check"
IDS = [M, "masked_attention"]
SHOWN = f"print(*(name for name in {IDS} if check(name, globals().get(name))))"


def generated(seed):
    draw = random.Random(seed)
    parts = [WAYS[seed % len(WAYS)], *draw.sample(WAYS, draw.randint(0, 2))]
    parts += [[cell] for cell in draw.sample(NOISE, draw.randint(0, 2))]
    if seed >= len(WAYS):
        draw.shuffle(parts)
    return [
        SET_UP,
        *(cell for part in (parts if seed >= len(WAYS) else parts[:1]) for cell in part),
    ]


@pytest.fixture(scope="module")
def run_all(tmp_path_factory):
    folder = {"metadata": {"path": str(tmp_path_factory.mktemp("kernel"))}}
    client = NotebookClient(new_notebook(), resources=folder)

    def run(source):
        client.nb.cells = [new_code_cell(source)]
        return client.execute_cell(client.nb.cells[0], 0)

    def passed(cells):
        with suppress(CellExecutionError):  # Run All stops at the first
            for source in cells:
                run(source)
        return set(run(SHOWN).outputs[-1].text.split())

    with client.setup_kernel():
        yield passed


@pytest.mark.exhaustive
def test_no_mark_is_lower_than_run_all_shows(run_all, tmp_path):
    n_shown = n_failed = 0
    with closing(Pool(tmp_path, Limits(), fork=True)) as pool:
        for seed in range(70):
            cells = generated(seed)
            results = pool.run("01_causal_mask", cells, "en")["results"]
            marked, shown = {name for name in IDS if results[name][0] == "passed"}, run_all(cells)
            assert shown <= marked, (cells, results)
            n_shown += len(shown)
            n_failed += sum(results[name][0] == "failed" for name in IDS)
    assert n_shown > 50 and n_failed > 5  # neither side passes or fails everything
