"""Which tests run where, and the rules that keep nbval strict."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from lecture_lib.authoring.notebooks.catalog import editions
from lecture_lib.authoring.notebooks.execution import is_progress_bar
from lecture_lib.authoring.notebooks.guards import cell_problems, markers
from lecture_lib.authoring.notebooks.sources import UNSAVED
from tests.notebooks.both_editions import CHINESE, BothEditions, ChineseCell, chinese_edition
from tests.notebooks.hub import loads_checkpoints

ROOT = Path(__file__).parent
ON_REQUEST = ("browser", "packaging", "slow")  # markers
EXHAUSTIVE = "exhaustive"  # runs only if it is asked for with -m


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
    if not hasattr(config, "workerinput"):  # the workers, and all kernels, inherit this
        folder = tempfile.mkdtemp(prefix="ipython-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        (startup := Path(folder, "profile_default/startup")).mkdir(parents=True)
        shutil.copy(ROOT / "tests/notebooks/train_once.py", startup)
        os.environ["IPYTHONDIR"] = folder


@cache
def generated_notebooks():
    return {ROOT / edition.path for edition in editions(ROOT)}


def is_asked_for(path, config):
    given = [config.invocation_params.dir / name.split("::")[0] for name in config.args]
    return any(path.is_relative_to(os.path.abspath(place)) for place in given)


def runs_both_editions(english, config):
    """Not if either was named by itself: that one then runs alone, in a kernel of its own."""
    pair = {english, chinese_edition(english)}
    return is_asked_for(english.parent, config) and pair <= generated_notebooks()


def pytest_ignore_collect(collection_path, config):
    """Leave out a student's own notebooks. One that is named on the command line still runs."""
    if collection_path.suffix == ".ipynb" and collection_path.is_relative_to(ROOT):
        english = collection_path.parents[1] / collection_path.name
        follows = collection_path.parent.name == CHINESE and runs_both_editions(english, config)
        return follows or collection_path not in generated_notebooks() or None


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    found = yield
    if found and file_path.suffix == ".ipynb" and runs_both_editions(file_path, parent.config):
        return [BothEditions.from_parent(parent, path=file_path)]
    return found


def is_cell(item):
    return item.path.suffix == ".ipynb"


def is_blank_exercise(item):
    return "exercises" in item.path.parts[-3:] and "solutions" not in item.path.parts[-3:]


def is_lesson(item):
    return is_cell(item) and ("notebooks" in item.path.parts[-3:] or needs_hub(item.parent))


@cache
def needs_hub(file):
    return loads_checkpoints(c.source for c in file.nb.cells if c.cell_type == "code")


@cache
def audits(file):
    return any(" audit(" in c.source for c in file.nb.cells if c.cell_type == "code")


def has_marker(item, names):
    return any(item.get_closest_marker(name) for name in names)


@pytest.hookimpl(tryfirst=True)  # before -m picks by marker
def pytest_collection_modifyitems(config, items):
    for item in items:
        if is_cell(item) and needs_hub(item.parent):
            item.add_marker("hub")
        if isinstance(item, ChineseCell) and (needs_hub(item.parent) or audits(item.parent)):
            item.add_marker(EXHAUSTIVE)  # the same long work again, with other labels
    # The long ones first, so that no core waits for them at the end.
    long = {item.path for item in items if has_marker(item, ON_REQUEST)}
    items.sort(key=lambda item: (not is_lesson(item), item.path not in long, not is_cell(item)))
    asked_for = set(re.findall(r"\w+", re.sub(r"\bnot +(\w+|\(.*?\))", "", config.option.markexpr)))
    asked_for |= set(ON_REQUEST) if config.option.everything else set()
    left_out = set() if EXHAUSTIVE in asked_for else {EXHAUSTIVE, *ON_REQUEST} - asked_for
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
    item.output_timeout = item.config.option.nbval_cell_timeout  # nbval allows a busy machine 5 s
    problems = cell_problems(item.cell, getattr(item, "notebook", item.parent.nb))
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
