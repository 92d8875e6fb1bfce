import pytest

from lecture_lib.authoring.notebooks import build
from lecture_lib.cli import main

LESSON = '''# %% [markdown]
r"""
# TITLE

$$a^2$$

<!-- zh -->

# 标题

$$a^2$$
"""

# %%
from lecture_lib.language import tr

print(tr("hello", "你好"))
'''
EXERCISE = (
    LESSON
    + """
# %%
# <solution>
answer = 42
# <blank>
# answer = ...
# </solution>

# %% tags=["solution"]
assert answer == 42
"""
)


@pytest.fixture
def runs(monkeypatch):
    """Stands in for the kernel, which takes a second to start, and lists what was run."""
    paths = []

    def execute(notebook, path):
        paths.append(path)
        for number, cell in enumerate(build.code_cells(notebook), start=1):
            cell.execution_count = number

    monkeypatch.setattr(build, "execute", execute)
    return paths


@pytest.fixture
def course(tmp_path, runs):
    """A small built course: contents, two lessons and one exercise notebook."""
    root = tmp_path / "课程 folder"
    sources = {f"notebooks/src/{name}.py": LESSON for name in ("00_start", "01_one", "02_two")}
    for name, text in (sources | {"exercises/src/01_one.py": EXERCISE}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    assert main(["build", "--root", str(root)]) == 0
    runs.clear()
    return root
