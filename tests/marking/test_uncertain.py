"""A 0 is final only when it is certain."""

import json
import sys
from dataclasses import replace

import pytest

from lecture_lib.commands import grade as command
from lecture_lib.marking.catalogue import from_the_checks
from lecture_lib.marking.intake.blank_notebooks import line_hash
from lecture_lib.marking.intake.misplaced import Search
from lecture_lib.marking.intake.notebooks import read_cell, read_notebook
from lecture_lib.marking.intake.prose import prose_in
from tests.copies import ROOT
from tests.marking.making import (
    BLANK_ATTENTION,
    BODY,
    FLIPPED_MASK,
    HEAD,
    MASK,
    NAME,
    columns,
    notebook,
    text_of,
    write_zip,
)

HW = 'title = "Homework 1"\n[points]\nthree_position_mask = 2\n'
SAID = "Position 3 is hidden from position 2."
CHECK = 'check("three_position_mask", three_position_mask)'
LOWER = "[[1, 0, 0], [1, 1, 0], [1, 1, 1]]"


def template(folder="exercises"):
    cells = json.loads((ROOT / folder / NAME).read_bytes())["cells"]
    for cell in cells:
        cell["source"] = "".join(cell["source"])
    return cells, next(n for n, c in enumerate(cells) if c["source"].startswith("a2_explanation"))


def prose_of(cells):
    course = from_the_checks()
    search = Search([read_cell(cell) for cell in cells], NAME.removesuffix(".ipynb"), course.items)
    return prose_in(search, {}, course)[0]


@pytest.mark.parametrize("keeps_ids", [True, False])
@pytest.mark.parametrize("folder", ["exercises", "exercises/zh"])
@pytest.mark.parametrize(
    ("how", "offset", "source"),
    [
        ("markdown", 1, f"### My answer\n{SAID}"),
        ("markdown", 2, SAID),
        ("markdown", 0, f"**Explain:** {SAID}"),
        ("markdown", -1, SAID),
        ("markdown", 999, f"A2: {SAID}"),
        ("code", 1, f"# {SAID}"),
        ("code", 2, f"mine = {SAID!r}"),
        ("code", 999, f"a2_explaination = {SAID!r}"),
        ("append", -1, f"\n\n{SAID}"),
        ("append", -1, f" {SAID}"),
        ("append", 1, f"\n{SAID}"),
        ("append", 0, f"\n# {SAID}"),
        ("append", 0, f"  # {SAID}"),
        ("append", 0, f'\n"{SAID}"'),
        ("append", 0, f'\nprint("{SAID}")'),
        ("append", 0, f'\nmy_answer = """{SAID}"""'),
        ("append", 0, f"\n{SAID}"),
        ("replace", 0, f"# {SAID}"),
        ("replace", 0, f'my_answer = """{SAID}"""'),
        ("replace", 0, f'a2_explaination = """\n{SAID}\n"""'),
        ("replace", 0, f'a2_explanation = ["{SAID}"]'),
        ("replace", 0, f'a2_explanation = f"{SAID}"'),
        ("replace", 0, SAID),
    ],
)
def test_prose_in_the_wrong_place_is_found(how, offset, source, folder, keeps_ids):
    cells, place = template(folder)
    if how in ("markdown", "code"):
        cells.insert(place + offset, {"cell_type": how, "source": source, "id": "3f2a"})
    else:
        cell = cells[place + offset]
        cell["source"] = cell["source"] * (how == "append") + source
    if not keeps_ids:  # as an old editor saves a handout that has no solutions
        kept = [c for c in cells if "<details>" not in c["source"] or SAID in c["source"]]
        cells = [{**cell, "id": None} for cell in kept]
    found = prose_of(cells)
    assert SAID in found["a2_explanation"] and len(found["a2_explanation"]) < 200


@pytest.mark.parametrize("keeps_ids", [True, False])
def test_nothing_is_found_in_a_blank_notebook_with_the_students_name(keeps_ids):
    course = from_the_checks()
    for path in [*ROOT.glob("exercises/*.ipynb"), *ROOT.glob("exercises/zh/*.ipynb")]:
        cells = [cell._replace(is_ours=keeps_ids) for cell in read_notebook(path).all_cells]
        cells.insert(
            1, read_cell({"cell_type": "markdown", "source": "Ann Ash, class two, 2021001"})
        )
        search = Search(cells, path.stem, course.items)
        assert prose_in(search, {}, course) == ({}, [])
        assert not any(map(search.code, course.ids[path.stem]))


def test_a_link_that_a_handout_has_changed_is_still_ours():
    assert line_hash("See [lesson 2](02.ipynb).") == line_hash("See lesson 2.") != line_hash("See.")


def test_who_waits_and_whose_zero_is_final(grade, tmp_path, capsys):
    imports, reused = "from lecture_lib import check", "three_position_mask = [[1] * 5] * 5"
    files = {
        "wrong": notebook(imports, FLIPPED_MASK, CHECK, reused),
        "reused": notebook(imports, MASK, CHECK, reused),
        "reused in one cell": notebook(f"{imports}\n{MASK}\nprint({CHECK})\n{reused}"),
        "changed in place": notebook(imports, MASK, CHECK, "three_position_mask[0][2] = 1"),
        "misspelt": notebook("three_position_mask = ...", MASK.replace("position", "positon")),
        "commented out": notebook(f"three_position_mask = ...\n# {MASK}"),
        "no file": notebook("rows = open('mask.txt').read()", "three_position_mask = eval(rows)"),
        "untouched": (ROOT / "exercises" / NAME).read_bytes(),
        "did another": notebook("three_position_mask = ...", "mask_reason = 'A'"),
    }
    rows = grade({f"{who}/{NAME}": content for who, content in files.items()}, assignment=HW)
    assert columns(rows, "status", "total", "waiting") == {
        "wrong": "ok,0,",
        "reused": "name_reused,,three_position_mask",
        "reused in one cell": "name_reused,,three_position_mask",
        "changed in place": "name_reused,,three_position_mask",
        "misspelt": "misplaced_answer,,three_position_mask",
        "commented out": "misplaced_answer,,three_position_mask",
        "no file": "missing_file,,three_position_mask",
        "untouched": "blank,,total",
        "did another": "ok,0,",
    }
    assert "near its place: three_positon_mask = [[1" in capsys.readouterr().out
    assert "|untouched|blank|total|" in text_of(tmp_path / "grades_report.html")


def test_an_answer_that_python_does_not_take_waits(grade):
    cells, _ = template()
    place = next(n for n, c in enumerate(cells) if c["source"].startswith("mask_reason"))
    cells.insert(place + 2, {"cell_type": "markdown", "source": "Answer: A"})
    lines = ["A", "“A”", '..."A"', "...  # A"]
    files = {f"s{n}/{NAME}": notebook(f"mask_reason = {line}") for n, line in enumerate(lines)}
    files[f"markdown/{NAME}"] = json.dumps({"cells": cells}).encode()
    files[f"raises/{NAME}"] = notebook(f"{BLANK_ATTENTION}\n{BODY}")
    files[f"gpu/{NAME}"] = notebook(f"{HEAD}    q = q.cuda()\n{BODY}")
    files |= {f"word/{NAME}": notebook(MASK), "word/answers.docx": b"PK"}
    points = "mask_reason = 1\nmasked_attention = 1\na2_explanation = 1"
    assert columns(grade(files, assignment=HW + points), "status", "waiting") == {
        **dict.fromkeys(["s0", "s1", "s2", "s3", "markdown"], "misplaced_answer,mask_reason"),
        "raises": "misplaced_answer,masked_attention",
        "gpu": "needs_gpu,masked_attention",
        "word": "ok,a2_explanation",
    }


def test_a_corrected_helper_counts_and_is_late(grade):
    same, changed = notebook("from mine import *"), notebook("from mine import *", "")
    assignment = f"due = 2027-01-15T08:00:00Z\n{HW}[late]\npercent_per_day = 50"
    places = ["ann/", "bob/", "cy/", "di_4_41_"]
    first = {
        p + name: c
        for p in places
        for name, c in [(NAME, same), ("mine.py", FLIPPED_MASK.encode())]
    }
    grade(first, time=1_800_000_000 - 3600)
    again = {f"ann/v2/{NAME}": same, "bob/01_causal_mask (1).ipynb": changed}
    again |= dict.fromkeys(["ann/v2/mine.py", "bob/mine (1).py", "cy/mine.py"], MASK.encode())
    again["di_LATE_4_42_mine-1.py"] = MASK.encode()
    rows = grade(again, source="late", time=1_800_000_000 + 3600, assignment=assignment)
    assert list(columns(rows, "status", "total", "waiting").values()) == ["ok,1,"] * 4


def test_a_students_packages_and_data_files_work(grade, tmp_path):
    package = {"helpers/__init__.py": b"", "helpers/masks.py": f"# ≥\nMASK = {LOWER}".encode()}
    imports = notebook("from helpers.masks import MASK\nthree_position_mask = MASK")

    def loads(path):
        return notebook(f"import json\nthree_position_mask = json.load(open({path}))")

    data = LOWER.encode()
    files = {f"ann/{name}": content for name, content in {**package, NAME: imports}.items()}
    files |= {f"bob/{NAME}": loads("'mask' + '.json'"), "bob/mask.json": data}
    files |= {f"cy/exercises/{NAME}": loads("'../data/m.json'"), "cy/data/m.json": data}
    files |= {f"di_4_41_{NAME}": loads("'mask.json'"), "di_4_42_mask-1.json": data}
    files |= {"ed.zip": write_zip(tmp_path / "z", {**package, NAME: imports}).read_bytes()}
    files |= {"fay.ipynb": loads("'for_all.json'"), "for_all.json": data}
    files |= {"gus/mine.py": f"# ≥\n{MASK}".encode(), f"gus/{NAME}": notebook("from mine import *")}
    rows = grade(files, assignment=HW)
    assert list(columns(rows, "status", "total").values()) == ["ok,2"] * 7
    grade({**package, NAME: imports}, source="hal", assignment=HW)
    grade({**package, "ida.ipynb": imports, "notes.pdf": b""}, source="downloads", status=0)
    (tmp_path / "grades_resume/attempts/0003_downloads.json").unlink()  # which undoes that run
    rows = grade({}, source="downloads/ida.ipynb", assignment=HW)
    assert list(columns(rows, "status", "total").values()) == ["ok,2"] * 9


def test_valid_utf8_is_read_as_utf8(grade, tmp_path):
    grade({f"ann/{NAME}": notebook(MASK, 'a2_explanation = "√d"')})
    assert "|√d|" in text_of(tmp_path / "grades_prose.html")


FAILURES = {
    "disk": ("raise OSError(28, os.strerror(28))", "disk was full"),
    "killed": ("os.kill(os.getpid(), 9)", "The system ended its process"),
    "stalled": ("time.sleep(10**6)", "with processor time to spare"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_of_the_machine_is_told_and_not_stored(
    grade, tmp_path, capsys, monkeypatch, case
):
    if case == "killed" and sys.platform == "win32":
        pytest.skip("Windows has no such signal")
    (failure, told), flag, limits = FAILURES[case], tmp_path / "failing", command.limits_from
    code = f"def mask():\n    if os.path.exists({str(flag)!r}): {failure}\n    return {LOWER}"
    files = {f"ann/{NAME}": notebook("import os, time", code, "three_position_mask = mask()")}
    flag.touch()
    with monkeypatch.context() as patch:
        if case == "stalled":  # this may stop other steps too, which changes nothing here
            patch.setattr(command, "limits_from", lambda a: replace(limits(a), waiting_factor=0.1))
        row = grade(files, assignment=HW)["ann"]
    assert (row["status"], row["total"]) == ("machine_failure", "")
    assert told in capsys.readouterr().out
    assert "Line " not in text_of(tmp_path / "grades_feedback/ann.html")
    assert not list(tmp_path.glob("grades_resume/results/*"))
    flag.unlink()
    assert columns(grade({}, assignment=HW), "total", "waiting") == {"ann": "2,"}
