"""pyproject.toml, environment.yml and the code's imports say the same."""

import ast
import re
import sys
from importlib.metadata import packages_distributions

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import course
from tests.copies import ROOT

CONDA_NAMES = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}
# Only `lecture build` and `lecture site` import from the extras.
AUTHORING_ONLY = {"jupytext", "nbclient", "sphinx"}


def bounds(extras):
    _course, *others = map(Requirement, course.requirements(extras))
    return {canonicalize_name(wanted.name): wanted.specifier for wanted in others}


def test_conda_gets_the_same_packages_and_bounds():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    python, *packages, pip, from_pip = environment["dependencies"]
    assert re.fullmatch(r"python=3\.1[1-9]", python) and pip == "pip"  # Binder takes no range
    found = {}
    for wanted in map(Requirement, packages + from_pip["pip"]):
        found[canonicalize_name(CONDA_NAMES.get(wanted.name, wanted.name))] = wanted.specifier
    assert found == bounds(["lab", "test"])


def test_binder_finds_the_files_that_install_the_course():
    assert "pip install --no-deps --editable ." in (ROOT / "postBuild").read_text(encoding="utf-8")
    assert not (ROOT / "binder").exists() and not (ROOT / ".binder").exists()


def test_every_requirement_is_bounded_on_both_sides():
    for name, specifier in bounds(["lab", "test", "site", "dev"]).items():
        assert {part.operator for part in specifier} == {">=", "<"} or name == "packaging", name


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_every_import_of_the_library_and_the_notebooks_is_declared():
    declared, providers = set(bounds([])), packages_distributions()
    for pattern in ("lecture_lib/**/*.py", "notebooks/src/*.py", "exercises/src/*.py"):
        for path in ROOT.glob(pattern):
            allowed = declared | (AUTHORING_ONLY if "authoring" in path.parts else set())
            allowed |= {"transformers"} if path.parent.name == "src" else set()  # from `lab`
            for module in set(imported_by(path)) - sys.stdlib_module_names - {"lecture_lib"}:
                names = {canonicalize_name(name) for name in [module, *providers.get(module, [])]}
                assert names & allowed, f"{path.name} imports {module}"


def test_the_launcher_needs_only_the_standard_library():
    assert set(imported_by(ROOT / "course.py")) <= sys.stdlib_module_names


def test_transformers_can_build_every_family_that_the_exercises_name():
    assert "5.0.0" not in bounds(["lab"])["transformers"]  # it cannot build exaone4


def test_the_documented_installs_bring_what_the_lessons_import():
    for guide in ("docs/students.md", "docs/students.zh.md"):
        text = (ROOT / guide).read_text(encoding="utf-8")
        lines = re.findall(r"pip install [^`]*(?:\.whl|git\+)[^`]*", text)
        assert len(lines) == 2 and all("[lab]" in line for line in lines)
