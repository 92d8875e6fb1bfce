"""What a release offered keeps working. The folders here are records: never edit one."""

import json
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from lecture_lib.compatibility.old_paths import MOVED, PREFIX, new_path
from tests.copies import ROOT, copy_course
from tests.released.interface import breaks, parameter_breaks

RECORDS = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
every_release = pytest.mark.parametrize("release", RECORDS, ids=lambda folder: folder.name)


def read(path):
    return json.loads(path.read_bytes())


@every_release
def test_nothing_that_was_offered_is_broken(release):
    assert breaks(read(release / "interface.json")) == []


@every_release
def test_every_module_still_imports_and_is_loaded_once(release):
    names = read(release / "modules.json") if (release / "modules.json").exists() else []
    for name in {*names, *(PREFIX + old for old in MOVED)}:
        if "site_settings" not in name or find_spec("sphinx"):
            assert import_module(name) is import_module(new_path(name) or name)


def test_nothing_of_today_uses_an_old_path():
    folders = ("lecture_lib", "notebooks/src", "exercises/src", "benchmarks")
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        used = set(re.findall(r"^ *from ([\w.]+) import", path.read_text(encoding="utf-8"), re.M))
        assert not list(filter(new_path, used)), path


# What must be reported, and the edit that causes it: file, old text, new text. None deletes.
BREAKS = {
    "generate: the default of stop_at_eos": (
        "decoding.py",
        "eos: bool = True",
        "eos: bool = False",
    ),
    "make_stack: the default of positions": ("nn/builders.py", '= "learned",', '= "rotary",'),
    "generate: padding_mask has moved": ("decoding.py", "tokens: int,\n", "tokens: int, n=0,\n"),
    "Block.forward: x is gone": ("nn/block.py", None, "Block.forward = lambda self, h: h"),
    "check is not public": ("__init__.py", None, "__all__.remove('check')"),
    "lecture grade --no-fork is gone": ("commands/grade.py", '"--no-fork"', '"--spawn"'),
    "lecture audit --tokens has changed": ("commands/audit.py", "default=16", "default=8"),
    "lecture inspect is gone": ("cli.py", None, "del COMMANDS['inspect']"),
    "no longer names mask_flipped": ("grading/mask_mistakes.py", '"mask_flipped"', '"flipped"'),
    "exercise capstone is gone": (
        "grading/checks/lesson_05_block_assembly/capstone.py",
        'id="capstone"',
        'id="finale"',
    ),
    "display.depth_widget:depth_playground cannot be": ("compatibility/widgets.py", None, None),
    "auditing.future:cut_trials cannot be": (
        "compatibility/old_paths.py",
        None,
        "del MOVED['auditing.future']",
    ),
    "grammar.entropy cannot be": ("compatibility/grammar.py", "def entropy", "def floor"),
    "make_decoder's weights differ": ("nn/block.py", "self.ffn_norm = ", "self.norm_2 = "),
}


@pytest.mark.slow
@pytest.mark.exhaustive
def test_each_kind_of_break_goes_red(tmp_path):
    copy_course(tmp_path, "lecture_lib", "tests/released", "tests/marking", "tests/copies.py")
    for file, old, new in BREAKS.values():
        path = tmp_path / "lecture_lib" / file
        text = path.read_text(encoding="utf-8")
        assert old is None or old in text, (file, old)
        if new is None:
            path.unlink()
        else:
            path.write_text(text.replace(old, new, 1) if old else f"{text}\n{new}\n", "utf-8")
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-vv", "-k", "offered and be4fbe2"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout
    assert [words for words in BREAKS if words not in result.stdout] == []


@pytest.mark.parametrize(
    ("new", "n_breaks"),
    [
        (["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1", "c KEYWORD_ONLY None"], 0),
        (["a POSITIONAL_OR_KEYWORD 0", "c POSITIONAL_OR_KEYWORD 0", "b KEYWORD_ONLY 1"], 0),
        (["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1", "c KEYWORD_ONLY"], 1),
        (["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY"], 1),
        (["a KEYWORD_ONLY", "b KEYWORD_ONLY 1"], 1),
    ],
)
def test_a_signature_may_grow_but_not_change(new, n_breaks):
    old = ["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1"]
    assert len(list(parameter_breaks(old, new))) == n_breaks
