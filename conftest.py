"""Which tests run where, and the rules that keep nbval strict."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from lecture_lib.authoring.notebooks.catalog import editions
from lecture_lib.authoring.notebooks.execution import is_progress_bar
from lecture_lib.authoring.notebooks.guards import cell_problems, markers
from lecture_lib.authoring.notebooks.sources import UNSAVED

ROOT = Path(__file__).parent
ON_REQUEST = ("browser", "packaging", "slow")  # markers
NEEDS_HUB = {"07_real_models": "notebooks", "09_build_your_own": "solutions"}  # name: folder


def pytest_addoption(parser):
    parser.addoption(
        "--everything",
        action="store_true",
        help="also run the browser, packaging and slow tests; fail if those or hub tests skip",
    )


def pytest_configure(config):
    if config.getoption("nbval_lax", False):
        raise pytest.UsageError("--nbval-lax compares no outputs. Use --nbval.")
    if config.getoption("nbval", False):
        if config.getoption("dist", "no") not in ("no", "loadscope", "loadfile"):
            raise pytest.UsageError("A notebook's cells share a kernel: add --dist=loadscope.")
        # Otherwise a kernel called python3 from another environment could run the notebooks.
        config.option.nbval_current_env = not config.option.nbval_kernel_name


def pytest_ignore_collect(collection_path):
    """Leave out a student's own notebooks. One that is named on the command line still runs."""
    if collection_path.suffix == ".ipynb" and collection_path.is_relative_to(ROOT):
        generated = {ROOT / edition.path for edition in editions(ROOT)}
        return collection_path not in generated or None


def is_cell(item):
    return item.path.suffix == ".ipynb"


def is_blank_exercise(item):
    return "exercises" in item.path.parts[-3:] and "solutions" not in item.path.parts[-3:]


def has_marker(item, names):
    return any(item.get_closest_marker(name) for name in names)


@pytest.hookimpl(tryfirst=True)  # before -m picks by marker
def pytest_collection_modifyitems(config, items):
    for item in items:
        if is_cell(item) and NEEDS_HUB.get(item.path.stem) in item.path.parts[-3:]:
            item.add_marker("hub")
    asked_for = [
        name for name in ON_REQUEST if config.option.everything or name in config.option.markexpr
    ]
    left_out = set(ON_REQUEST) - set(asked_for)
    config.hook.pytest_deselected(items=[item for item in items if has_marker(item, left_out)])
    items[:] = [item for item in items if not has_marker(item, left_out)]


@cache
def hub_problem():
    """Why the checkpoints cannot be had, or None once they are on disk."""
    result = subprocess.run(
        [sys.executable, "-m", "lecture_lib", "download"],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
    )
    if result.returncode:
        return " ".join(result.stderr.split())[-400:] or f"exit status {result.returncode}"


@pytest.hookimpl(tryfirst=True)  # before a kernel starts
def pytest_runtest_setup(item):
    if item.get_closest_marker("hub") and hub_problem():
        reason = f"Needs checkpoints that are neither cached nor in reach. {hub_problem()}"
        if item.config.option.everything:
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A cell that nbval passes or skips for a wrong reason fails instead."""
    if not is_cell(item) or is_blank_exercise(item):
        return (yield)
    problems = cell_problems(item.cell, item.parent.nb)
    try:
        yield
    except pytest.skip.Exception:
        problems = problems or ["nbval skipped it"]
    shown = [output for output in item.test_outputs or [] if not is_progress_bar(output)]
    stripped = not item.cell.outputs and UNSAVED not in markers(item.cell)
    if stripped and any(output.get("name") != "stderr" for output in shown):
        problems = problems or ["its output is stripped"]
    if problems:
        item.raise_cell_error(f"Unsound: {'; '.join(problems)}.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.option.everything and has_marker(item, ("hub", *ON_REQUEST)):
        report.outcome = "failed"
        report.longrepr = f"--everything allows no skip here: {report.longrepr}"
    return report
