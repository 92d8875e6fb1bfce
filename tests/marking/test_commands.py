"""`lecture grade` and `lecture check`, as they are typed."""

import html
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from lecture_lib.cli import main
from lecture_lib.grading.registry import all_exercises, mistake_title
from lecture_lib.marking import one_file
from lecture_lib.marking.results.feedback import page_names
from lecture_lib.marking.running.processes import is_alive
from tests.marking.making import (
    ATTENTION,
    BLANK_ATTENTION,
    FLIPPED_MASK,
    MASK,
    NAME,
    RIGHT,
    UNSCALED,
    command,
    contents,
    lecture,
    notebook,
    read_gradebook,
    write_class,
)
from tests.sampled import exhaustive

SCRIPT = "<script>alert(1)</script>"
FORMULA = "=1+1;@SUM(A1) & co"
RMS_NORM = "rms_norm = lambda x, weight, eps: x * weight / (x.square().mean(-1, True) + eps).sqrt()"
CLASS = {
    f"ann/{NAME}": notebook(*RIGHT, f"a2_explanation = {SCRIPT!r}", "open('mine', 'w').close()"),
    "ann/renamed.ipynb": notebook(RMS_NORM),
    f"ann/exercises/solutions/{NAME}": notebook(FLIPPED_MASK),
    f"ann/notebooks/{NAME}": notebook(FLIPPED_MASK),
    f"张三/{NAME}": notebook(
        "set_language('zh')", FLIPPED_MASK, UNSCALED, "a2_explanation = '看不到'"
    ),
    f"{FORMULA}/{NAME}": notebook(MASK, BLANK_ATTENTION),
    "all_in_one.ipynb": notebook(*RIGHT, RMS_NORM),
    f"cut/{NAME}": notebook(*RIGHT)[:100],
    f"half/{NAME}": notebook(*RIGHT),
    "half/04_norm_ordering.ipynb": b"",
    f"rivals/{NAME}": notebook(*RIGHT),
    "rivals/old.ipynb": notebook(MASK, UNSCALED),
    f"twins/{NAME}": notebook(*RIGHT),
    f"twins/zh/{NAME}": notebook("three_position_mask = ...", BLANK_ATTENTION),
    f"crash/{NAME}": notebook(MASK, "import os; os._exit(1)", ATTENTION),
    "paper/answers.pdf": b"",
    "other/Untitled.ipynb": notebook("print(1)"),
}


def grade(source, out, *options):
    return main(["grade", str(source), "--out", str(out), "--jobs", "1", *options])


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    before = contents(write_class(folder / "class", CLASS))
    run = lecture("grade", folder / "class", "--out", folder / "grades.csv")
    assert run.returncode == 0, run.stderr
    assert contents(folder / "class") == before
    return folder, run


def test_the_gradebook(graded):
    rows = read_gradebook(graded[0] / "grades.csv")
    columns = ["status", "total", "three_position_mask", "masked_attention", "rms_norm"]
    assert {student: ",".join(row[c] for c in columns) for student, row in rows.items()} == {
        "ann": "ok,3,1,1,1",
        "张三": "ok,0,0,0,0",
        "'=1+1;'@SUM(A1) & co": "ok,1,1,0,0",
        "all_in_one": "ok,3,1,1,1",
        "cut": "unreadable,,,,",
        "half": "unreadable,2,1,1,",
        "rivals": "ambiguous,1,1,,0",
        "twins": "duplicate,2,1,1,0",
        "crash": "crashed,2,1,1,0",
        "paper": "missing,,,,",
        "other": "no_answers,0,0,0,0",
    }
    assert list(rows["ann"]) == ["student", "status", "total", *(e.id for e in all_exercises())]
    assert (graded[0] / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,")


def test_rival_files_are_named_in_the_terminal_and_the_report(graded):
    folder, run = graded
    for text in (run.stdout, (folder / "grades_report.html").read_text(encoding="utf-8")):
        assert f"rivals/{NAME}, rivals/old.ipynb" in text
    assert "11/11" in run.stderr


def test_feedback_is_in_the_notebooks_language_and_stays_text(graded):
    ann, zhang = (
        (graded[0] / "grades_feedback" / f"{name}.html").read_text(encoding="utf-8")
        for name in ("ann", "张三")
    )
    assert "&lt;script&gt;alert(1)" in ann
    assert SCRIPT not in ann
    assert "<blockquote>看不到</blockquote>" in zhang
    assert "还不对" in zhang
    assert "passed" not in re.sub(r"<style>.*</style>|<[^>]*>", "", zhang, flags=re.DOTALL)


def test_the_report_begins_with_people_and_says_who_made_each_mistake(graded):
    report = (graded[0] / "grades_report.html").read_text(encoding="utf-8")
    text = html.unescape(re.sub(r"(\s*<[^>]*>\s*)+", "|", report))
    assert re.search(r"Who needs help\|.*?\|Mistakes\|张三\|0 / 8\|.*What to reteach", text)
    assert re.search(r"\|1 · The causal mask\|.*\|masked_attention\|71%\|5\|1\|1\|", text)
    assert re.search(rf"\|{mistake_title('scale_wrong')} \(1\)\|[^|]+\|scale_wrong\|张三\|", text)


def test_page_names_suit_every_system():
    names = page_names(["Ann", "ann", "CON", "a:b", "a?b", ".."])
    assert list(names.values()) == [
        f"{n}.html" for n in ("Ann", "ann_2", "_CON", "a_b", "a_b_2", "_")
    ]


@pytest.fixture
def pair(tmp_path):
    return write_class(tmp_path / "class", {f"{n}/{NAME}": notebook(MASK) for n in ("ann", "bo")})


def test_only_what_changed_is_run_again(pair, tmp_path, runs, monkeypatch):
    def newly_run(*options):
        runs.clear()
        assert grade(pair, tmp_path / "g.csv", *options) == 0
        return len(runs)

    assert (newly_run(), newly_run()) == (2, 0)
    (pair / "bo" / NAME).write_bytes(notebook(FLIPPED_MASK))
    assert newly_run() == 1
    for result in (tmp_path / "g_resume/results").iterdir():
        result.write_bytes(b"{")
    assert newly_run() == 2
    assert newly_run("--timeout", "3") == 2
    monkeypatch.setattr(one_file, "library_digest", lambda: "another release")
    assert newly_run("--timeout", "3") == 2
    shutil.rmtree(pair / "bo")
    assert newly_run() == 2
    assert list(read_gradebook(tmp_path / "g.csv")) == ["ann", "bo"]
    assert len(list((tmp_path / "g_feedback").iterdir())) == 2
    assert not list(tmp_path.glob("*backup*"))


def test_a_gradebook_edited_by_hand_is_kept(pair, tmp_path, runs):
    grade(pair, tmp_path / "g.csv")
    (tmp_path / "g.csv").write_bytes(b"my own marks")
    grade(pair, tmp_path / "g.csv")
    assert (tmp_path / "g_backup1.csv").read_bytes() == b"my own marks"
    assert len(read_gradebook(tmp_path / "g.csv")) == 2


def test_a_gradebook_open_in_excel_loses_nothing(pair, tmp_path, runs, monkeypatch, capsys):
    out, replace = tmp_path / "g.csv", Path.replace
    grade(pair, out)
    before = out.read_bytes()
    write_class(pair, {f"cy/{NAME}": notebook(MASK)})

    def locked(self, target):
        if target == out:
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", locked)
        assert grade(pair, out) == 2
    assert "Excel" in capsys.readouterr().err
    assert out.read_bytes() == before
    assert grade(pair, out) == 0
    assert (len(read_gradebook(out)), len(runs)) == (3, 3)


@pytest.mark.parametrize(
    ("source", "out", "word"),
    [
        ("class", "class/g.csv", "never changed"),
        ("class", "g.xlsx", "CSV"),
        ("absent", "g.csv", "no folder or zip"),
        ("empty", "g.csv", "no notebook"),
        ("empty/notes.txt", "g.csv", "not a zip"),
    ],
)
def test_unusable_input_is_explained_and_nothing_is_written(pair, capsys, source, out, word):
    folder = write_class(pair.parent, {"empty/notes.txt": b"notes"})
    before = contents(folder)
    assert grade(folder / source, folder / out) == 2
    assert word in capsys.readouterr().err
    assert contents(folder) == before


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("how", ["kill", exhaustive("ctrl-c")])
def test_an_interrupted_run_leaves_no_process_and_resumes(tmp_path, how):
    if how == "ctrl-c" and (os.name == "nt" or signal.getsignal(signal.SIGINT) == signal.SIG_IGN):
        pytest.skip("Ctrl-C cannot be sent to a child from here")
    log, out = tmp_path / "log", tmp_path / "g.csv"
    log.touch()

    def logging(letter):
        return f"done = open({str(log)!r}, 'a').write({letter!r})\n{MASK} if done else 0"

    hang = f"while done and open({str(log)!r}).read() == 'ab': pass"
    files = {"ann.ipynb": notebook(logging("a")), "bo.ipynb": notebook(logging("b"), hang)}
    source = write_class(tmp_path / "class", files)
    arguments = command("grade", source, "--out", out, "--jobs", 1, "--timeout", 300)
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as first:
        wait_until(lambda: log.read_bytes() == b"ab")
        family = psutil.Process(first.pid).children(recursive=True)
        first.kill() if how == "kill" else first.send_signal(signal.SIGINT)
    assert len(family) >= 2
    wait_until(lambda: not any(map(is_alive, family)))
    assert not out.exists()
    assert grade(source, out, "--timeout", "300") == 0
    assert log.read_bytes() == b"abb"
    assert [row["total"] for row in read_gradebook(out).values()] == ["1", "1"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the parent may be a launcher")
def test_the_loss_of_a_supervisor_costs_one_notebook(tmp_path):
    files = {
        "ann.ipynb": notebook(MASK, "import os; os.kill(os.getppid(), 9); input()"),
        "bo.ipynb": notebook(MASK),
    }
    assert grade(write_class(tmp_path / "class", files), tmp_path / "g.csv") == 0
    rows = read_gradebook(tmp_path / "g.csv").values()
    assert [(row["status"], row["total"]) for row in rows] == [("machine_failure", ""), ("ok", "1")]


def test_an_answer_in_a_script_is_marked_with_its_notebook_or_alone(tmp_path, capsys):
    script = f"from sizes import *\n{ATTENTION}".encode()
    files = {
        f"ann/{NAME}": notebook("from mine import masked_attention"),
        "ann/mine.py": script,
        "ann/sizes.py": "import math  # 开方".encode("gbk"),
        f"bo_7_901_{NAME}": notebook("%run mine.py"),
        "bo_7_902_mine-1.py": f"import math\n{UNSCALED}".encode(),
        "cy/answers.py": ATTENTION.encode(),
    }
    assert grade(write_class(tmp_path / "class", files), tmp_path / "g.csv") == 0
    rows = read_gradebook(tmp_path / "g.csv")
    assert [row["masked_attention"] for row in rows.values()] == ["1", "0", "1"]
    assert "scaled wrongly" in (tmp_path / "g_feedback/bo.html").read_text(encoding="utf-8")
    for name in (NAME, "mine.py"):
        assert main(["check", str(tmp_path / "class/ann" / name)]) == 1
        assert "\n1 of " in capsys.readouterr().out


def test_check_prints_the_feedback_and_the_table(tmp_path, capsys):
    path = tmp_path / "mine.ipynb"
    path.write_bytes(notebook("set_language('zh')", MASK, UNSCALED))
    assert main(["check", str(path)]) == 1
    printed = capsys.readouterr().out
    assert re.search(
        rf"masked_attention +✗ 还不对 +{re.escape(mistake_title('scale_wrong'))}", printed
    )
    assert "已通过 1 题" in printed


@pytest.mark.parametrize("content", [b"{", notebook("x = 1")], ids=["cut short", "no answers"])
def test_check_explains_a_file_that_it_cannot_use(tmp_path, capsys, content):
    (tmp_path / "mine.ipynb").write_bytes(content)
    assert main(["check", str(tmp_path / "mine.ipynb")]) == 2
    assert "mine.ipynb: It " in capsys.readouterr().err
