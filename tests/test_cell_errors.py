"""The sentence under a cell that failed, and the verdict after it, in a real kernel."""

import os
import re
import shutil
import tomllib
from contextlib import contextmanager

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_notebook

from lecture_lib.earlier_values import names_set_by
from tests.copies import ROOT

SET_UP = "import math\nfrom lecture_lib import check, progress, set_language\nset_language('zh')"
CHECK = "check('perplexity', perplexity)"
PROGRESS = "progress('07_real_models', globals())"


@contextmanager
def kernel_in(folder, scratch):
    """Yields a function that runs a cell as JupyterLab does, and returns all but a traceback."""
    build = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["hatch"]
    shared = build["build"]["targets"]["wheel"]["shared-data"]
    (profile := scratch / "ipython/profile_default").mkdir(parents=True)
    for source, target in shared.items():
        if target.startswith("etc/ipython/"):
            shutil.copy(ROOT / source, profile / target.removeprefix("etc/ipython/"))
    own = {"IPYTHONDIR": profile.parent, "JPY_SESSION_NAME": "zh/saved.ipynb", "PYTHONPATH": ROOT}
    environment = os.environ | {name: str(value) for name, value in own.items()}
    manager, client = start_new_kernel(cwd=str(folder), env=environment, startup_timeout=600)

    def run(code, cell=None):
        content = {"code": code, "silent": False, "stop_on_error": False}
        request = client.session.msg("execute_request", content, metadata={"cellId": cell or code})
        client.shell_channel.send(request)
        said = ""
        while True:
            message = client.get_iopub_msg(timeout=600)
            shown = message["content"]
            if message["parent_header"].get("msg_id") == request["msg_id"]:
                said += shown.get("text", "") + shown.get("data", {}).get("text/plain", "")
                if shown.get("execution_state") == "idle":
                    return said

    try:
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def course_folder(scratch):
    (folder := scratch / "notebooks/zh").mkdir(parents=True)
    (scratch / "notebooks/checksums.json").touch()
    saved = new_notebook(cells=[new_code_cell(SET_UP), new_code_cell(CHECK)])
    nbformat.write(saved, folder / "saved.ipynb")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return course_folder(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def run(folder):
    with kernel_in(folder, folder.parents[1]) as run:
        run(SET_UP)
        run("set_language('zh')")  # a second call must not double the advice
        yield run


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("norms_by_hand = [[-1，1], [0.2, 1.4]]", "半角的 `,`"),
        ("mask_reason = “A”", '半角的 `"`'),
        ("mask_reason = A", "少了引号"),
        (r'MY_TEXT = "C:\Users\ann\novel.txt"', "反斜杠"),
        ("mask_reason = 'A'  # 全角，没关系\ncheck('mask_reason', mask_reason)", "✓ 通过"),
        ("models['masked']", "Run All Above"),
        ("raise KeyboardInterrupt", "重新运行它"),
    ],
)
def test_it_says_once_what_to_do(run, code, advice):
    assert run(code).count(advice) == 1


def test_any_other_error_is_left_alone(run):
    assert "⚠" not in run("print('，'); 1 / 0")


@pytest.mark.parametrize(
    "edited",
    [
        "perplexity = (5",
        "perplexity = （4）",
        "perplexity 5",
        "perplexity = 1 / 0",
        "half = math.log(0)\nperplexity = 2 * half",
        "perplexty = 5",
        "# perplexity = 4",
    ],
)
def test_an_earlier_value_is_not_judged(run, edited):
    run("perplexity = 4", "answer")
    run(edited, "answer")
    verdict, table = run(CHECK), run(PROGRESS)
    assert "先前的值" in verdict and "✓" not in verdict
    assert "先前的值" in table and re.search("perplexity +⚠", table)
    assert "✓" in run("check('perplexity', 4.0)")  # a value that is given afresh
    assert "✓" in run(f"perplexity = 4\n{CHECK}", "answer")
    assert re.search("perplexity +✓", run(PROGRESS))


def test_an_answer_that_was_set_before_its_cell_failed_is_judged(run):
    run("perplexity = 4", "answer")
    run("perplexity = 4\nprint(1 / 0)", "answer")
    assert "✓" in run(CHECK)


def test_an_earlier_function_is_not_judged_under_another_name(run):
    run("def helper(x, weight, eps):\n    return x", "helper")
    run("def helper(x, weight, eps)\n    return 2 * x", "helper")
    assert "`helper` 的单元格没有运行成功" in run("rms_norm = helper\ncheck('rms_norm', rms_norm)")


def test_an_answer_in_a_file_is_judged_only_if_the_file_ran(run, folder):
    for code, is_judged in [("perplexity = 3", True), ("perplexity = (", False)] * 2:
        (folder / "mine.py").write_text(code, encoding="utf-8")
        run("%run mine.py", "answer")
        assert ("先前的值" not in run(CHECK)) == is_judged


def test_a_name_whose_cell_never_ran_points_to_that_cell(run):
    run("never_set = （1）")
    assert "半角" in run("print(never_set)")


def test_before_the_first_cell_and_after_a_stopped_import(tmp_path):
    folder = course_folder(tmp_path)
    (folder / "slow.py").write_text("raise KeyboardInterrupt", encoding="utf-8")
    with kernel_in(folder, tmp_path) as run:
        assert "以 `import math` 开头的单元格" in run(CHECK)
        assert "第一个代码单元格" in run("torch.ones(2)")
        assert "Restart Kernel" in run("import slow")
        assert "Restart Kernel" in run("math.pi")


def test_only_a_cells_own_names_count():
    code = "import a.b, c as d\n%time 1\ndef f():\n    local = 1\nwith d:\n    x, y = 1, 2\nf(z=1)"
    assert names_set_by(code) == {"a": 1, "d": 1, "f": 4, "x": 6, "y": 6}
