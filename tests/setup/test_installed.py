"""The course, installed from a wheel and from a git URL, and used away from its checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from lecture_lib.authoring.catalog import built_editions
from tests.copies import copy_course

pytestmark = pytest.mark.packaging
PARTS = [
    "pyproject.toml",
    "README.md",
    "LICENSE",
    ".gitignore",
    "lecture_lib",
    "notebooks",
    "exercises",
]


def run(folder, *command):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {"PYTHONUTF8": "1"}
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def as_wheel(source, scratch):
    run(scratch, sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    return next(scratch.glob("*.whl"))


def as_git_url(source, _):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(source, "git", *identity, *step)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_init_gives_a_course_that_runs(tmp_path, package):
    source = copy_course(tmp_path / "source", *PARTS)
    shipped = built_editions(source)
    home = tmp_path / "environment"
    venv.create(home)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    python, lecture = Path(paths["scripts"], "python"), Path(paths["scripts"], "lecture")
    pip = [sys.executable, "-m", "pip", "--python", home]
    run(tmp_path, *pip, "install", "--no-deps", package(source, tmp_path))
    source.rename(tmp_path / "gone")
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored,
    # so the checkout does not come with them.
    Path(paths["purelib"], "borrowed.pth").write_text(
        sysconfig.get_path("purelib"), encoding="utf-8"
    )
    assert str(home) in run(
        tmp_path, python, "-c", "import lecture_lib; print(lecture_lib.__file__)"
    )

    for options, name in [([], "我的 课程"), (["--no-solutions"], "handout")]:
        run(tmp_path, lecture, "init", name, *options)
        found = {
            p.relative_to(tmp_path / name).as_posix() for p in (tmp_path / name).rglob("*.ipynb")
        }
        assert found == {e.path for e in shipped if not options or e.kind != "solution"}

    mine = tmp_path / "我的 课程"
    (mine / "exercises/01_causal_mask.ipynb").write_text("my work", encoding="utf-8")
    assert "1 kept" in run(tmp_path, lecture, "init", mine)
    assert (mine / "exercises/01_causal_mask.ipynb").read_text(encoding="utf-8") == "my work"
    notebooks = ["notebooks/zh/00_start.ipynb", "exercises/solutions/01_causal_mask.ipynb"]
    run(mine, python, "-m", "pytest", "--nbval", "--nbval-current-env", *notebooks)
