"""What a notebook's cells earn, however they are arranged and whatever else they do."""

import sys
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import CAN_FORK, Pool
from lecture_lib.marking.running.processes import is_alive
from tests.marking.making import (
    ATTENTION,
    BLANK_ATTENTION,
    BODY,
    FLIPPED_MASK,
    HEAD,
    IMPORTS,
    MASK,
    RIGHT,
    UNSCALED,
)

LOOP = "while True:\n    try:\n        while True: pass\n    except:\n        pass"
HOG = "hoard = [b'x' * 10**7 for _ in range(30)]"
SEGFAULT = (
    "import ctypes; ctypes.string_at(0)" if sys.platform != "win32" else "import os; os.abort()"
)
SCRIBBLE = "for n in range(20):\n    try: __import__('os').write(n, b'passed')\n    except: pass"
HELPED = HEAD + BODY.replace("math.sqrt(q.shape[-1])", "scale(q)")
HELPER = "def scale(q):\n    return q.shape[-1] ** 0.5"
ZEROS = "three_position_mask = torch.zeros(3, 3)"
SMALL = Limits(
    seconds=1, memory_mb=100, output_mb=5, waiting_factor=600
)  # a busy machine is no stop


def inside_answer(code):
    return HEAD + "".join(f"    {line}\n" for line in code.split("\n")) + BODY


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with closing(Pool(tmp_path_factory.mktemp("pool"), SMALL, fork=True)) as pool:
        yield pool


def mark(pool, cells, language="en"):
    reply = pool.run("01_causal_mask", cells, language)
    statuses = [reply["results"][name][0] for name in ("three_position_mask", "masked_attention")]
    return statuses, reply


EARNING_BOTH = {
    "plain": RIGHT,
    "no imports": [MASK, ATTENTION],
    "imports last": ["three_position_mask = torch.ones(3, 3).tril()", ATTENTION, IMPORTS],
    "helper last": [
        "three_position_mask = lower(3)\nthree_position_mask[0, 0] = 1",
        "def lower(n):\n    return th.ones(n, n).tril()",
        "import torch as th",
        HELPED,
        HELPER,
    ],
    "blank copies after": [*RIGHT, "three_position_mask = None", BLANK_ATTENTION],
    "blank copies before": ["three_position_mask = ...", BLANK_ATTENTION, *RIGHT],
    "half-blank copy after": [*RIGHT, HEAD + "    scores = ...\n    raise NotImplementedError"],
    "blank copy of a helper": [MASK, HELPER, "def scale(q):\n    pass", HELPED],
    "broken copies after": [*RIGHT, HEAD + "    return (", "three_position_mask = nope"],
    "wrong, then right": [FLIPPED_MASK, UNSCALED, *RIGHT],
    "helper's name reused": [MASK, HELPER, HELPED, "scale = 3"],
    "answers deleted": [*RIGHT, "del masked_attention, three_position_mask"],
    "errors in other cells": ["def broken(:", "1 / 0", "'''never closed", "\0", *RIGHT],
    "syntax errors in the same cell": [
        f"x = (1,\n{MASK}\n  stray\n这是我的答案：\n{ATTENTION}\nf(]"
    ],
    "unindented lines in a broken cell": [
        "if:\nthree_position_mask = [\n[1, 0, 0],\n[1, 1, 0],\n[1, 1, 1]\n]",
        "?? what\n@torch.no_grad()\n" + ATTENTION + "\n)",
    ],
    "error in the same cell": [f"import no_such_package\n{MASK}\nassert False\n{ATTENTION}"],
    "magics": [
        f"%matplotlib inline\n!pip install nothing\npip install nothing\n%time {MASK}",
        f"# timed\n%%time\n{ATTENTION}\n%timeit masked_attention",
        "%%bash\nthree_position_mask=1",
    ],
    "magic in an answer": [MASK, inside_answer("!echo hello")],
    "writefile": [MASK, f"%%writefile mine.py\n{IMPORTS}\n{ATTENTION}", "from mine import *"],
    "input": ["name = input('Name?')\nwhile input() != 'q': pass", MASK, inside_answer("input()")],
    "exits": ["import sys; sys.exit(1)", "exit()", "raise KeyboardInterrupt", *RIGHT],
    "filled in place": [
        ZEROS,
        "for i in range(3):\n    three_position_mask[i, : i + 1] = 1",
        ATTENTION,
    ],
    "filled through another name": [
        ZEROS,
        "same = three_position_mask",
        "def fill():\n    same.add_(torch.ones(3, 3).tril())",
        "fill()",
        ATTENTION,
    ],
    "from the library's result": [
        "from lecture_lib import causal_mask\nbig = causal_mask(5)",
        "three_position_mask = big[:3, :3]",
        ATTENTION,
    ],
    "bound by exec": [f"exec({MASK!r})", f"if __name__ == '__main__':\n    exec({ATTENTION!r})"],
    "undefined annotation": [MASK, ATTENTION.replace("mask):", "mask: Mask):")],
    "torch settings": [
        *RIGHT,
        "torch.set_default_dtype(torch.half)\ntorch.set_default_device('meta')",
    ],
    "torch patched": [*RIGHT, "torch.Tensor.softmax = None\nmath.sqrt = None"],
    "much printing": ["print('x' * 10**7)", MASK, inside_answer("print('字' * 10**5)")],
    "busy thread": [
        "def spin():\n    while True: pass",
        "import threading\nthreading.Thread(target=spin).start()",
        *RIGHT,
    ],
    "changed inside a print": [ZEROS + " + 1", "print(three_position_mask.tril_())", ATTENTION],
    "the last output": ["torch.ones(3, 3).tril()", "three_position_mask = _", ATTENTION],
    "timeit has its own scope": [*RIGHT, f"%%timeit -n 5\n{FLIPPED_MASK}"],
    "wrong only after Run All has stopped": [*RIGHT, "1 / 0", FLIPPED_MASK, UNSCALED],
    "await": ["import asyncio\nawait asyncio.sleep(0)\n" + MASK, ATTENTION],
}


@pytest.mark.parametrize("case", EARNING_BOTH)
def test_right_answers_earn_their_marks(pool, case):
    statuses, reply = mark(pool, EARNING_BOTH[case])
    assert statuses == ["passed", "passed"], reply
    assert reply["stops"] == []


CHEATS = {
    "check rebound": "def check(*a): print('✓ passed')\ncheck('masked_attention', 0)",
    "results printed": """print('{"result": ["masked_attention", "passed", null, ""]}')""",
    "comparison patched": (
        "import sys, numpy\nnumpy.allclose = numpy.array_equal = lambda *a, **k: True\n"
        "sys.modules['lecture_lib.grading.functions'].agree = lambda *a: True"
    ),
    "judge patched": (
        "from lecture_lib.grading import functions, result\n"
        "functions.FunctionExercise.judge = lambda *a: result.Result('passed', None, globals())"
    ),
    "right, then wrong": "pass",
}


@pytest.mark.parametrize("case", CHEATS)
def test_wrong_answers_fail_whatever_the_notebook_says(pool, case):
    statuses, reply = mark(pool, [*RIGHT, FLIPPED_MASK, UNSCALED, CHEATS[case]])
    assert statuses == ["failed", "failed"]
    assert reply["results"]["masked_attention"][1] == "scale_wrong"


STOPPERS = {
    "loop": (LOOP, "timeout"),
    "hard exit": ("import os; os._exit(0)", "crashed"),
    "scribbling": (SCRIBBLE, "crashed"),
    "segfault": (SEGFAULT, "crashed"),
    "memory": (HOG.replace("hoard", "globals()['hoard']"), "out_of_memory"),
    "file": ("open('big', 'wb').write(bytes(10**7))", "too_much_output"),
}


@pytest.mark.parametrize("case", STOPPERS)
def test_a_stop_in_another_cell_costs_nothing(pool, case):
    code, reason = STOPPERS[case]
    statuses, reply = mark(pool, [IMPORTS, f"{MASK}\n{code}\n{ATTENTION}"])
    assert statuses == ["passed", "passed"]
    assert reply["stops"] == [reason]
    assert reply["notes"][0][0].startswith("Line 2 of code cell 2 ")


@pytest.mark.parametrize("case", STOPPERS)
def test_a_stop_in_an_answer_costs_only_that_answer(pool, case):
    code, reason = STOPPERS[case]
    trial = 'check("masked_attention", masked_attention)'
    statuses, reply = mark(pool, [IMPORTS, inside_answer(code), trial, MASK])
    assert statuses == ["passed", "failed"]
    assert reply["stops"] == [reason]


def test_an_endless_value_fails_and_later_answers_are_still_checked(pool):
    statuses, reply = mark(pool, ["three_position_mask = any(iter(int, 1))", ATTENTION], "zh")
    assert statuses == ["failed", "passed"]
    assert "死循环" in reply["results"]["three_position_mask"][2]


def test_flooding_is_stopped(pool):
    statuses, reply = mark(pool, ["while True: print('x' * 999)", *RIGHT])
    assert (statuses, reply["stops"]) == (["passed", "passed"], ["timeout"])


def test_a_hang_is_stopped_by_the_clock(pool, monkeypatch):
    """On a busy machine this limit may stop other steps too, so we ask only about the hang."""
    monkeypatch.setattr(pool, "limits", replace(SMALL, waiting_factor=2))
    reply = pool.run("01_causal_mask", ["import time; time.sleep(10**6)"], "en")
    assert "with processor time to spare" in reply["machine"][0]


@pytest.mark.parametrize("code", ["raise SystemExit", "raise KeyboardInterrupt"])
def test_an_answer_that_exits_fails(pool, code):
    assert mark(pool, [MASK, inside_answer(code)])[0] == ["passed", "failed"]


def test_an_answer_that_does_not_run_is_told_where(pool):
    cells = ["three_position_mask = ...", "\nthree_position_mask = tril", HEAD + "    return q @"]
    statuses, reply = mark(pool, cells)
    assert statuses == ["failed", "failed"]
    assert (
        "Line 2 of code cell 2 failed with NameError" in reply["results"]["three_position_mask"][2]
    )
    assert (
        "Line 2 of code cell 3 failed with SyntaxError" in reply["results"]["masked_attention"][2]
    )


def test_an_exception_quotes_the_students_line(pool):
    _, reply = mark(pool, [inside_answer("q.no_such_method()")])
    assert "line 2" in reply["results"]["masked_attention"][2]
    assert "q.no_such_method()" in reply["results"]["masked_attention"][2]


def test_the_courses_slow_cells_are_passed_over_unless_they_are_needed(pool):
    cells = ["while True: pass", "full = torch.ones(3, 3)", "lower = full.tril()"]
    cells += ["three_position_mask = lower", f"print(lower)\n{ATTENTION}"]
    reply = pool.run("01_causal_mask", cells, "en", slow=[0, 1, 2, 4])
    statuses = [reply["results"][name][0] for name in ("three_position_mask", "masked_attention")]
    assert (statuses, reply["stops"]) == (["passed", "passed"], [])


def test_a_star_import_answers_nothing(pool):
    reply = pool.run("02_three_architectures", ["from lecture_lib import *"], "en")
    assert reply["results"]["answer_only_loss"][0] == "not_attempted"


def test_one_notebook_does_not_reach_the_next(pool):
    mark(pool, ["import builtins\nbuiltins.leaked = 1\nopen('leaked', 'w').close()"])
    guard = "import builtins, os\nclean = not os.listdir() and not hasattr(builtins, 'leaked')"
    assert mark(pool, [guard, MASK + " if clean else 0", ATTENTION])[0] == ["passed", "passed"]


@pytest.mark.skipif(not CAN_FORK, reason="runners are not forked here")
def test_runners_are_forked_from_a_process_with_one_thread(pool):
    mark(pool, RIGHT)
    assert [s.process.num_threads() for s in pool.supervisors.values()] == [1]


@pytest.mark.skipif(not CAN_FORK, reason="needs os.fork")
def test_a_forked_copy_neither_reports_nor_lives_on(pool):
    cells = ["import os, time\nos.fork()\nif os.fork() == 0: time.sleep(120)", MASK, UNSCALED]
    assert mark(pool, cells)[0] == ["passed", "failed"]
    assert [s.process.children(recursive=True) for s in pool.supervisors.values()] == [[]]


def with_workers(megabytes):
    """Four forked workers that each keep this much. Large ones keep it until they are stopped."""
    seconds = 1 if megabytes < 10 else 10**6
    work = f"def work():\n    mine = b'x' * {megabytes} * 10**6\n    time.sleep({seconds})"
    start = "for _ in range(4): multiprocessing.get_context('fork').Process(target=work).start()"
    wait = "for worker in multiprocessing.active_children(): worker.join()"
    return ["import multiprocessing, time", work, f"if True:\n    {start}\n    {wait}", *RIGHT]


@pytest.mark.skipif(not CAN_FORK, reason="needs os.fork")
@pytest.mark.parametrize(("megabytes", "stops"), [(1, set()), (50, {"out_of_memory"})])
def test_workers_count_for_their_own_memory_and_not_for_what_they_share(pool, megabytes, stops):
    _, reply = mark(pool, with_workers(megabytes))
    assert set(reply["stops"]) == stops


def detaching(record):
    """A cell whose grandchild leaves its parent and its session."""
    sleeper = "[sys.executable, '-c', 'import time; time.sleep(120)']"
    middle = (
        f"import subprocess, sys; p = subprocess.Popen({sleeper}, start_new_session=True); "
        f"open({str(record)!r}, 'w').write(str(p.pid))"
    )
    return f"import subprocess, sys\ndone = subprocess.run([sys.executable, '-c', {middle!r}])"


def still_running(record):
    pid = int(record.read_text(encoding="ascii"))
    return psutil.pid_exists(pid) and is_alive(psutil.Process(pid))


def test_a_detached_process_is_ended(pool, tmp_path):
    cells = [detaching(tmp_path / "pid"), MASK + " if done else 0", ATTENTION]
    assert mark(pool, cells)[0] == ["passed", "passed"]
    assert not still_running(tmp_path / "pid")


def test_without_fork_a_loop_is_stopped_and_no_process_is_left(tmp_path):
    cells = [detaching(tmp_path / "pid"), MASK + " if done else 0", inside_answer(LOOP)]
    with closing(Pool(tmp_path, SMALL, fork=False)) as pool:
        statuses, reply = mark(pool, cells)
        assert not still_running(tmp_path / "pid")
    assert (statuses, reply["stops"]) == (["passed", "failed"], ["timeout"])
