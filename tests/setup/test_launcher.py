"""course.py's decisions. pip is stood in for; .ci/run makes a real first install."""

import shutil
import sys
import sysconfig
import venv
from contextlib import nullcontext
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import packaging
import pytest
from packaging.requirements import Requirement

import course


def add_package(folder, name, version="1", finished=True):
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
    folders = {"base": course.VENV, "platbase": course.VENV}
    return Path(sysconfig.get_path("purelib", "venv", vars=folders))


def add_lowest(folder, extras):
    """As pip would: the real `packaging`, and the lowest allowed version of everything."""
    for wanted in map(Requirement, course.requirements(extras)):
        if not list(folder.glob("torch-*")) or wanted.name != "torch":
            for old in folder.glob(f"{wanted.name.replace('-', '_')}-*.dist-info"):
                shutil.rmtree(old)
            lowest = next(part.version for part in wanted.specifier if part.operator == ">=")
            add_package(folder, wanted.name, lowest)
    add_packaging(folder)


def add_packaging(folder):
    shutil.copytree(Path(packaging.__file__).parent, folder / "packaging", dirs_exist_ok=True)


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
        if "--editable" in command:
            add_lowest(folder, ["lab"])
        elif "packaging" in command:
            add_packaging(folder)
        add_package(folder, "pip")
        return True

    monkeypatch.setattr(course, "succeeds", succeeds)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return calls


def test_the_first_use_installs_and_the_second_does_not(pip_calls):
    course.prepare_venv(["lab"])
    assert "ensurepip" in pip_calls[0] and "torch==2.13.0" in pip_calls[2]
    assert pip_calls[3:] == ["pip install --editable .[lab]"]
    course.prepare_venv(["lab"])
    assert len(pip_calls) == 4


def test_a_failed_install_says_so_and_goes_on_next_time(pip_calls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(course, "pip_install", lambda *_, **__: False)
        with pytest.raises(SystemExit, match="same command again"):
            course.prepare_venv(["lab"])
    assert course.UNFINISHED.exists()
    course.prepare_venv(["lab"])
    assert not course.UNFINISHED.exists()


@pytest.mark.parametrize("lost", ["torch-2.5.dist-info/INSTALLER", "torch/__init__.py"])
def test_a_half_installed_package_is_installed_again(pip_calls, lost):
    course.prepare_venv(["lab"])
    (site_packages() / lost).unlink()
    pip_calls.clear()
    course.prepare_venv(["lab"])
    assert "torch==2.13.0" in pip_calls[0]


def test_the_code_of_a_half_installed_torch_is_not_left_to_mix_with_the_next(pip_calls):
    """As pip leaves torch 2.13.0 on Windows: it stops at the licences, before RECORD."""
    folder = course.VENV / "Lib/site-packages"
    record, other = add_package(folder, "torch", "2.13.0", False), add_package(folder, "numpy")
    (record / "RECORD").unlink()
    (record / "top_level.txt").write_text("torch\ntorchgen\n..\n", encoding="utf-8")
    (folder / "torchgen").mkdir()
    (folder / "torchgen/__init__.py").touch()
    course.remove_half_installed()
    assert {path.name for path in folder.iterdir()} == {"numpy", other.name}


@pytest.mark.parametrize(
    ("name", "long_paths", "is_refused"),
    [
        ("a" * 94, 0, False),
        ("课" * 94, 0, False),
        ("a" * 95, 0, True),
        ("a" * 93 + "🎓", 0, True),  # two of Windows' characters
        ("a" * 95, None, True),
        ("a" * 95, 1, False),
    ],
)
def test_on_windows_too_deep_a_folder_is_refused_before_anything_is_made(
    pip_calls, monkeypatch, name, long_paths, is_refused
):
    def query(_key, _name):
        if long_paths is None:
            raise FileNotFoundError
        return long_paths, 4

    registry = SimpleNamespace(
        HKEY_LOCAL_MACHINE=0, OpenKey=lambda *_: nullcontext(), QueryValueEx=query
    )
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(course, "requirements", lambda _: [])
    monkeypatch.setattr(course, "unmet", lambda *_: None)
    monkeypatch.setattr(course, "require_torch_wheels", lambda: sys.exit("it went on"))
    monkeypatch.setattr(course, "ROOT", PureWindowsPath("C:/", name))
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="98 characters.* 97" if is_refused else "it went on"):
        course.prepare_venv(["lab"])
    assert not pip_calls and not course.VENV.exists()


def test_windows_never_asks_for_the_torch_with_long_paths(monkeypatch):
    tried = []
    monkeypatch.setattr(course, "pip_install", lambda *words, **_: tried.append(words[-1]))
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit):
        course.install_torch()
    assert tried[0] == "torch==2.14.1" and course.TORCH not in tried


def test_a_venv_made_by_hand_is_only_added_to(pip_calls):
    venv.create(course.VENV)
    own_torch = add_package(site_packages(), "torch", "2.6.0+cu124")
    course.prepare_venv(["lab"])
    assert own_torch.exists() and not any("torch" in call for call in pip_calls)


def test_a_venv_whose_python_does_not_run_is_made_again(pip_calls):
    course.PYTHON.parent.mkdir(parents=True)
    course.PYTHON.touch()
    course.prepare_venv(["lab"])
    assert course.unmet(course.PYTHON, course.requirements(["lab"])) == []


@pytest.mark.parametrize(("name", "version"), [("tokenizers", "1.0.0"), ("numpy", "1.20")])
def test_a_package_out_of_bounds_is_replaced(pip_calls, capsys, name, version):
    course.prepare_venv(["lab"])
    shutil.rmtree(next(site_packages().glob(f"{name}-*")))
    add_package(site_packages(), name, version)
    pip_calls.clear()
    course.prepare_venv(["lab"])
    assert pip_calls == ["pip install --editable .[lab]"]
    assert f"cannot use: {name}\n" in capsys.readouterr().out


def test_any_specifier_is_read(pip_calls):
    course.prepare_venv(["lab"])
    add_package(site_packages(), "some_thing", "0.20.0rc1+cpu")
    met = ["Some.Thing", "some-thing[extra] >=0.19, <1", "some-thing~=0.9", "other; os_name=='x'"]
    assert course.unmet(course.PYTHON, met) == []
    unmet = ["some-thing>=0.20", "some-thing<0.3", "some-thing!=0.20.*", "other"]
    assert len(course.unmet(course.PYTHON, unmet)) == len(unmet)


def test_the_active_environment_is_used_only_if_it_has_everything(pip_calls, tmp_path, monkeypatch):
    active = tmp_path / "active"
    venv.create(active)
    python = active / course.PYTHON.relative_to(course.VENV)
    packages = active / site_packages().relative_to(course.VENV)
    add_lowest(packages, [])
    monkeypatch.setattr(sys, "executable", str(python))
    assert course.choose_python([]) == python and not course.VENV.exists()
    add_package(packages, "jupyterlab", "3.6.8")
    assert course.choose_python(["lab"]) == course.PYTHON


def test_cpu_torch_is_tried_before_the_large_build(monkeypatch):
    tried = []
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(course, "pip_install", lambda *words, **_: tried.append(words))
    with pytest.raises(SystemExit, match="none for Python .* Binder"):
        course.install_torch()
    assert tried[0] == ("--no-deps", "torch==2.13.0+cpu")
    assert course.TORCH_CPU_SITE in tried[1] and tried[2] == ("torch==2.13.0",)


@pytest.mark.parametrize(
    ("system", "machine", "tag", "words"),
    [
        ("darwin", "x86_64", "macosx-11.0-universal2", "Intel Mac"),
        ("win32", "ARM64", "win-arm64", "Windows on ARM"),
        ("win32", "AMD64", "win32", "32-bit"),
    ],
)
def test_a_system_without_torch_is_sent_to_binder(
    pip_calls, monkeypatch, system, machine, tag, words
):
    monkeypatch.setattr(course, "unmet", lambda *_: None)
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(course.platform, "machine", lambda: machine)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: tag)
    with pytest.raises(SystemExit, match=f"{words}.*Binder"):
        course.prepare_venv(["lab"])
    assert not pip_calls and not course.VENV.exists()


def test_arguments_are_passed_on_and_win():
    assert "/notebooks/00_start.ipynb" in course.lab_arguments([])[1]
    chinese = course.lab_arguments(["--zh", "--port", "9000"])
    assert "/notebooks/zh/00_start.ipynb" in chinese[1] and "--zh" not in chinese
    assert chinese[-2:] == ["--port", "9000"]
    own = ["--allow-root", "--LabApp.default_url=/lab"]
    assert course.lab_arguments(own) == ["jupyterlab", *own]
    assert course.pytest_arguments(["-k", "mask"])[-2:] == ["-k", "mask"]
