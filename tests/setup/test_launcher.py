"""course.py's decisions. pip is stood in for; .ci/run makes a real first install."""

import sys
import venv
from pathlib import Path

import pytest

import course


def add_package(folder, name, version="999", finished=True):
    record = folder / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n", encoding="utf-8")
    (record / "RECORD").write_text(f"{name}/__init__.py,,\n", encoding="utf-8")
    (folder / name).mkdir(exist_ok=True)
    (folder / name / "__init__.py").touch()
    if finished:
        (record / "INSTALLER").touch()
    return record


def site_packages():
    return Path(course.venv_folders()[-1])


@pytest.fixture
def pip_calls(tmp_path, monkeypatch):
    """.venv is moved to a scratch folder, and pip only notes what it is asked for."""
    for name in ("PYTHON", "UNFINISHED", "VENV"):
        inside = getattr(course, name).relative_to(course.ROOT)
        monkeypatch.setattr(course, name, tmp_path / inside)
    calls, really = [], course.succeeds

    def succeeds(*command, hide_errors=False):
        if command[2] == "venv":
            return really(*command)
        calls.append(" ".join(command[2:]))
        folder = site_packages()
        for name in course.requirements(["lab"]) if "--editable" in command else []:
            add_package(folder, name)
        add_package(folder, "pip")
        return True

    monkeypatch.setattr(course, "succeeds", succeeds)
    return calls


def test_the_first_use_installs_and_the_second_does_not(pip_calls):
    course.prepare_venv(["lab"])
    assert "ensurepip" in pip_calls[0] and "torch==2.13.0" in pip_calls[1]
    assert pip_calls[2:] == ["pip install --editable .[lab]"]
    course.prepare_venv(["lab"])
    assert len(pip_calls) == 3


def test_a_failed_install_says_so_and_goes_on_next_time(pip_calls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(course, "pip_install", lambda *_, **__: False)
        with pytest.raises(SystemExit, match="same command again"):
            course.prepare_venv(["lab"])
    assert course.UNFINISHED.exists()
    course.prepare_venv(["lab"])
    assert not course.UNFINISHED.exists()


@pytest.mark.parametrize("lost", ["torch-999.dist-info/INSTALLER", "torch/__init__.py"])
def test_a_half_installed_package_is_installed_again(pip_calls, lost):
    course.prepare_venv(["lab"])
    (site_packages() / lost).unlink()
    pip_calls.clear()
    course.prepare_venv(["lab"])
    assert "torch==2.13.0" in pip_calls[0]


def test_a_venv_made_by_hand_is_only_added_to(pip_calls):
    venv.create(course.VENV)
    own_torch = add_package(site_packages(), "torch", "2.6.0+cu124")
    course.prepare_venv(["lab"])
    assert own_torch.exists() and not any("torch" in call for call in pip_calls)


def test_a_venv_whose_python_does_not_run_is_made_again(pip_calls):
    course.PYTHON.parent.mkdir(parents=True)
    course.PYTHON.touch()
    course.prepare_venv(["lab"])
    assert course.missing(["lab"], course.venv_folders()) == []


def test_the_active_environment_is_used_only_if_it_has_everything(pip_calls, tmp_path, monkeypatch):
    active = tmp_path / "active"
    for name in course.requirements([]):
        add_package(active, name)
    monkeypatch.setattr(sys, "path", [str(active)])
    assert course.choose_python([]) == Path(sys.executable) and not course.VENV.exists()
    add_package(active, "jupyterlab", "3.6.8")
    assert course.choose_python(["lab"]) == course.PYTHON


def test_cpu_torch_is_tried_before_the_large_build(monkeypatch):
    tried = []
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(course, "pip_install", lambda *words, **_: tried.append(words))
    course.install_torch()
    assert tried[0] == ("--no-deps", "torch==2.13.0+cpu")
    assert course.TORCH_CPU_SITE in tried[1] and tried[2] == ("torch==2.13.0",)


def test_arguments_are_passed_on_and_win():
    assert "/notebooks/00_start.ipynb" in course.lab_arguments([])[1]
    chinese = course.lab_arguments(["--zh", "--port", "9000"])
    assert "/notebooks/zh/00_start.ipynb" in chinese[1] and "--zh" not in chinese
    assert chinese[-2:] == ["--port", "9000"]
    own = ["--allow-root", "--LabApp.default_url=/lab"]
    assert course.lab_arguments(own) == ["jupyterlab", *own]
    assert course.pytest_arguments(["-k", "mask"])[-2:] == ["-k", "mask"]
