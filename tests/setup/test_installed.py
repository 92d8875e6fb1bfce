"""The course, installed from a wheel and from a git URL, and used away from its checkout."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell

from lecture_lib.authoring.handouts.launch_urls import FONT
from lecture_lib.authoring.notebooks.build import read_notebook, write_notebook
from lecture_lib.authoring.notebooks.catalog import built_editions
from lecture_lib.cli import main
from tests.copies import ROOT, commit_all, copy_course

pytestmark = pytest.mark.packaging
PARTS = [
    "pyproject.toml",
    "README.md",
    "LICENSE",
    "course.py",
    "environment.yml",
    "postBuild",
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


def environment_without_the_course(home):
    """Its Python, and the command that installs into it."""
    venv.create(home)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    # The dependencies are borrowed, as links. The checkout and its font do not come with them.
    (borrowed := home / "borrowed").mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.search(r"lecture_lib|decoder_course|noto|\.pth$", path.name, re.IGNORECASE):
            (borrowed / path.name).symlink_to(path)
    Path(paths["purelib"], "borrowed.pth").write_text(str(borrowed), encoding="utf-8")
    return Path(paths["scripts"], "python"), [sys.executable, "-m", "pip", "--python", home]


def as_wheel(source, scratch):
    run(scratch, sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    return next(scratch.glob("*.whl"))


def as_git_url(source, _):
    commit_all(source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
@pytest.mark.exhaustive
def test_init_gives_a_course_that_runs(tmp_path, package):
    source = copy_course(tmp_path / "source", *PARTS)
    shipped = built_editions(source)
    home = tmp_path / "environment"
    python, pip = environment_without_the_course(home)
    lecture = python.with_name("lecture")
    run(tmp_path, *pip, "install", "--no-deps", package(source, tmp_path), FONT)
    source.rename(tmp_path / "gone")
    assert (home / "etc/ipython/ipython_kernel_config.json").is_file()
    assert str(home) in run(
        tmp_path, python, "-c", "import lecture_lib; print(lecture_lib.__file__)"
    )

    for options, name in [([], "我的 课程"), (["--no-solutions"], "handout")]:
        run(tmp_path, lecture, "init", name, *options)
        found = {
            p.relative_to(tmp_path / name).as_posix() for p in (tmp_path / name).rglob("*.ipynb")
        }
        assert (tmp_path / name / "course.py").read_bytes() == (ROOT / "course.py").read_bytes()
        assert found == {e.path for e in shipped if not options or e.kind != "solution"}

    mine = tmp_path / "我的 课程"
    (mine / "exercises/01_causal_mask.ipynb").write_text("my work", encoding="utf-8")
    assert "1 kept" in run(tmp_path, lecture, "init", mine)
    assert (mine / "exercises/01_causal_mask.ipynb").read_text(encoding="utf-8") == "my work"
    notebooks = ["notebooks/zh/00_start.ipynb", "exercises/solutions/01_causal_mask.ipynb"]
    run(mine, python, "-m", "pytest", "--nbval", "--nbval-current-env", *notebooks)


@pytest.mark.exhaustive
def test_a_handout_installs_itself_as_binder_does_and_runs(tmp_path):
    handout = tmp_path / "handout"
    assert main(["init", str(handout), "--lessons", "5", "--language", "zh", "--no-solutions"]) == 0
    python, pip = environment_without_the_course(tmp_path / "environment")
    run(tmp_path, *pip, "install", FONT)
    path = f"PATH={python.parent}{os.pathsep}{os.environ['PATH']}"
    data = f"JUPYTER_DATA_DIR={tmp_path / 'data'}"
    assert "Signed 3 notebooks" in run(handout, "env", path, data, "./postBuild")
    where = "import lecture_lib; print(lecture_lib.__file__)"
    assert str(handout) in run(tmp_path, python, "-c", where)
    lesson = "notebooks/zh/05_block_assembly.ipynb"
    run(handout, python, "-m", "pytest", "--nbval", "--nbval-current-env", lesson)


@pytest.mark.exhaustive
def test_on_colabs_versions_a_notebook_installs_the_course_and_replaces_nothing(
    tmp_path, monkeypatch
):
    """Colab itself is not run: only its IPython and ipywidgets, and a stand-in for its module."""
    source = copy_course(tmp_path / "source", *PARTS)
    url = "https://github.com/OWNER/REPO"
    assert main(["links", url, "--colab", "--root", str(source)]) == 0
    commit_all(source)
    redirect = {"COUNT": "1", "KEY_0": f"url.{source.as_uri()}.insteadOf", "VALUE_0": url}
    for name, value in redirect.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    python, pip = environment_without_the_course(tmp_path / "environment")
    run(tmp_path, *pip, "install", "ipython==7.34.0", "ipywidgets==7.7.1", "ipykernel==6.17.1")
    (content := tmp_path / "content").mkdir()
    on_colab = "import sys, types; sys.modules['google.colab'] = types.ModuleType('colab')"
    unchanged = (
        "from importlib.metadata import version\n"
        "assert (version('ipython'), version('ipywidgets')) == ('7.34.0', '7.7.1')"
    )
    for name in ("notebooks/zh/03_cross_attention", "exercises/solutions/01_causal_mask"):
        notebook = read_notebook(source / f"colab/{name}.ipynb")
        notebook.cells = [new_code_cell(on_colab), *notebook.cells, new_code_cell(unchanged)]
        write_notebook(content / "alone.ipynb", notebook)
        run(content, python, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "alone.ipynb")
