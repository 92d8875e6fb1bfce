"""The code of every released lesson and solution still runs, from its first cell to its last."""

import json
import re
from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from lecture_lib.compatibility.old_paths import new_path
from lecture_lib.display.results import FAILS
from tests.copies import ROOT
from tests.notebooks.both_editions import start_afresh
from tests.notebooks.hub import loads_checkpoints
from tests.released.record import code_of

pytestmark = pytest.mark.slow
LONG = re.compile(r"notebooks/0[1-8]|solutions/0[89]")  # they train, audit or load checkpoints


def with_new_paths(cells):
    return [re.sub(r"lecture_lib[\w.]+", lambda m: new_path(m[0]) or m[0], cell) for cell in cells]


def those_not_run_already():
    """One that differs from today's only in the paths of its imports is run as today's is."""
    known = [
        code_of(path)
        for folder in ("notebooks", "exercises/solutions")
        for path in (ROOT / folder).glob("*.ipynb")
    ]
    for record in sorted(Path(__file__).parent.glob("*/notebooks.json")):
        for name, cells in json.loads(record.read_bytes()).items():
            if with_new_paths(cells) not in known:
                known.append(with_new_paths(cells))
                marks = [pytest.mark.hub] if loads_checkpoints(cells) else []
                marks += [pytest.mark.exhaustive] if LONG.search(name) else []
                yield pytest.param(name, cells, marks=marks, id=f"{record.parent.name}/{name}")


@pytest.fixture(scope="module")
def run(pytestconfig):
    """Runs a cell, and gives what it printed. The notebooks share a kernel, which starts slowly."""
    kernel = pytestconfig.option.nbval_kernel_name or "python3"
    client = NotebookClient(new_notebook(), kernel_name=kernel, iopub_timeout=600)

    def run(source):
        client.nb.cells = [new_code_cell(source)]
        outputs = client.execute_cell(client.nb.cells[0], 0).outputs
        return "".join(output.get("text", "") for output in outputs)

    with client.setup_kernel():
        yield run


@pytest.mark.parametrize(("name", "cells"), list(those_not_run_already()))
def test_it_runs_and_its_claims_hold(name, cells, run):
    run(start_afresh((ROOT / name).parent))
    for source in cells:
        printed = run(source)
        assert "claims(" not in source or FAILS not in printed, printed
