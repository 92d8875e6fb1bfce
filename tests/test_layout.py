"""The shape of the library: what a reader meets first, what imports what, and what editors see."""

import ast
import graphlib
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import jedi
import pytest
import torch

import lecture_lib
from lecture_lib import make_decoder
from lecture_lib.grading import checks
from tests.copies import ROOT, copy_course
from tests.marking.making import MASK, NAME, command, notebook

LIBRARY = ROOT / "lecture_lib"


def lines_run(model):
    """(file, number) of each line of the library that one call runs."""
    lines = set()

    def trace(frame, _event, _argument):
        if Path(frame.f_code.co_filename).is_relative_to(LIBRARY):
            lines.add((Path(frame.f_code.co_filename).name, frame.f_lineno))
            return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        model(torch.tensor([[1, 2, 3]]), torch.tensor([[0, 1, 1]]))
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("options", [{}, {"norm": "rms", "positions": "rotary"}], ids=str)
def test_the_six_steps_are_on_the_first_screen_and_run(options):
    screen = (LIBRARY / "nn/block.py").read_text(encoding="utf-8").splitlines()[:40]
    additions = {n: line for n, line in enumerate(screen, start=1) if "x = x + " in line}
    assert re.findall(r"\b[1-6]\b", " ".join(additions.values())) == list("123456")
    assert {("block.py", n) for n in additions} <= lines_run(make_decoder(5, **options))


@pytest.mark.parametrize("order", ["pre", "post", "parallel"])
def test_ids_to_logits_takes_four_files(order):
    files = {file for file, _ in lines_run(make_decoder(5, positions="rotary", order=order))}
    assert files == {"model.py", "block.py", "attention.py", "positions.py"}


def test_packages_import_one_way_and_nn_stands_alone():
    imports = {}
    for path in LIBRARY.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        modules = [node.module.split(".") for node in nodes if isinstance(node, ast.ImportFrom)]
        package = path.relative_to(LIBRARY).parts[0].removesuffix(".py")
        ours = {module[1] for module in modules if module[0] == "lecture_lib" and module[1:]}
        imports[package] = imports.get(package, set()) | ours - {package}
    graphlib.TopologicalSorter(imports).prepare()  # raises on a cycle
    assert imports["nn"] == set()


def test_nn_names_no_family_and_holds_no_fast_form():
    unwanted = r"\b(gpt|llama|neox|bert|t5|pythia)|F\.(scaled_dot|layer_norm)|fused|num_threads"
    for path in LIBRARY.glob("nn/*.py"):
        assert not re.search(unwanted, path.read_text(encoding="utf-8"), re.IGNORECASE), path


def test_a_lessons_checks_stand_in_the_place_named_after_it():
    for found in pkgutil.walk_packages(checks.__path__, f"{checks.__name__}."):
        module, place = import_module(found.name), found.name.split(".")[3]
        declared = [*getattr(module, "EXERCISES", ()), *getattr(module, "QUESTIONS", ())]
        if place.startswith("lesson_"):
            assert {f"lesson_{item.notebook}" for item in declared} <= {place}


def test_an_editor_finds_each_public_name():
    for name in lecture_lib.__all__:
        script = jedi.Script(f"from lecture_lib import {name}", project=jedi.Project(ROOT))
        (found,) = script.goto(follow_imports=True)
        assert found.module_name == getattr(lecture_lib, name).__module__


def test_importing_the_library_does_not_import_torch():
    code = "import sys, lecture_lib; assert not {'torch', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_a_second_checkout_marks_with_its_own_checks(tmp_path):
    copy_course(tmp_path, "lecture_lib")
    with (tmp_path / "lecture_lib/grading/checking.py").open("a", encoding="utf-8") as checking:
        checking.write(
            "\ncheck_within = lambda *_: Result('failed', None, 'from the second copy')\n"
        )
    (tmp_path / NAME).write_bytes(notebook(MASK))
    result = subprocess.run(command("check", NAME), cwd=tmp_path, capture_output=True)
    assert b"from the second copy" in result.stdout, result.stderr
