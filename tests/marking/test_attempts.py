"""Over many runs: which attempt counts, what a manual score belongs to, and what is said."""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from lecture_lib.marking import one_file
from tests.marking.making import (
    FLIPPED_MASK,
    MASK,
    NAME,
    columns,
    notebook,
    rows_of,
    text_of,
    write_class,
    write_rows,
    write_zip,
)

pytestmark = pytest.mark.usefixtures("runs")
RIGHT, WRONG = notebook(MASK), notebook(FLIPPED_MASK)
HW = 'title = "Homework 1"\n[points]\nthree_position_mask = 2\n'
PROSE = HW + "a2_explanation = 3\n"
CANVAS = """Student,ID,SIS Login ID,Section,Homework 1 (88)
Points Possible,,,,2
"Ash, Ann",11,aash,A,
"Bell, Bob",12,bbell,A,
"""
MONDAY, DAY = 1_800_000_000, 86_400


def says(text):
    return notebook(MASK, f"a2_explanation = {text!r}")


def type_in(folder, student, item, score, which=-1):
    rows = rows_of(folder / "grades_manual.csv")
    [row for row in rows if row[:2] == [item, student]][which][3] = score
    write_rows(folder / "grades_manual.csv", rows)


def test_an_old_file_marked_again_is_no_new_attempt(grade, capsys):
    first = {f"ann/{NAME}": WRONG, f"bob/{NAME}": RIGHT}
    grade(first, time=MONDAY, assignment=HW)
    grade({f"ann/{NAME}": RIGHT}, source="late", time=MONDAY + DAY, assignment=HW)
    assert "ann: 0 -> 2 (a new attempt)" in capsys.readouterr().out
    rows = grade(first, source="downloaded again", time=MONDAY + 2 * DAY, assignment=HW)
    assert columns(rows, "status", "total") == {"ann": "ok,2", "bob": "ok,2"}
    printed = capsys.readouterr().out
    assert "Changed" not in printed and "or the same bytes as one, for ann." in printed


@pytest.mark.parametrize(
    ("old", "new", "is_together"),
    [
        (f"ann/{NAME}", f"ann/week 1/{NAME}", False),
        ("ann.ipynb", "Ann.ipynb", False),
        ("ann.ipynb", "ann_resubmit.ipynb", True),
        ("2021001_张三.ipynb", "2021001_张三_补交.ipynb", True),
        ("2021001_张三.ipynb", "张三_２０２１００１_第二版.ipynb", False),
        (f"ashann_11_456_{NAME}", "ashann_11_789_01_causal_mask-1.ipynb", True),
        (f"ashann_11_456_{NAME}", "ashann_LATE_11_789_mine.ipynb", True),
        (f"ashann_11_456_{NAME}", "ashann.ipynb", False),
        (*(f"HW_aash_attempt_2026-09-0{n}-10-00-00_{NAME}" for n in (1, 2)), True),
        (*(f"1-5 - Ann - Sep 1, 2026 {t}/{NAME}" for t in ("1130 AM", "105 PM")), True),
    ],
)
def test_the_later_attempt_counts_even_if_it_is_worse(grade, old, new, is_together):
    if is_together:  # then the names tell, whatever the files' times
        grade({new: WRONG}, time=MONDAY)
        rows = grade({old: RIGHT}, time=MONDAY + DAY)
    else:
        grade({new: WRONG}, source="late", time=MONDAY + DAY)
        rows = grade({old: RIGHT}, time=MONDAY)
    assert list(columns(rows, "status", "total").values()) == ["ok,0"]


def test_names_that_may_be_one_persons_are_kept_apart_and_named(grade, capsys):
    grade({"张三.ipynb": WRONG, "20260901_li.ipynb": WRONG, "20260901_li_wei.ipynb": RIGHT})
    rows = grade({"2021001_张三.ipynb": RIGHT}, source="late")
    assert len(rows) == 4
    assert "ok: 张三\n    This may be the same student as 2021001_张三" in capsys.readouterr().out


def test_of_two_files_that_came_together_only_a_clearly_later_pass_counts(grade, tmp_path):
    grade({"ann/a.ipynb": WRONG, "bob/a.ipynb": RIGHT}, time=MONDAY)
    rows = grade({"ann/b.ipynb": RIGHT, "bob/b.ipynb": WRONG}, time=MONDAY + DAY, assignment=HW)
    assert columns(rows, "status", "total") == {"ann": "ok,2", "bob": "ambiguous,"}
    (tmp_path / "class/bob/b.ipynb").unlink()
    assert grade({}, assignment=HW)["bob"]["total"] == "2"


def test_a_damaged_resubmission_waits_until_a_good_one_comes(grade):
    for day, (content, waiting) in enumerate([(WRONG, ""), (RIGHT[:40], "total"), (RIGHT, "")]):
        files = {f"ann/{NAME}": content}
        rows = grade(files, source=f"day {day}", time=MONDAY + day * DAY, assignment=HW)
        assert rows["ann"]["waiting"] == waiting
    assert columns(rows, "status", "total") == {"ann": "ok,2"}


@pytest.mark.parametrize("ending", ["rar", "pdf", "py"])
def test_a_resubmission_that_is_no_notebook_waits(grade, ending):
    grade({"2021001_张三.ipynb": WRONG}, time=MONDAY)
    later = {f"2021001_张三_补交.{ending}": MASK.encode(), "2021002.ipynb": RIGHT}
    row = grade(later, source="late", time=MONDAY + DAY, assignment=HW)["2021001_张三"]
    assert (row["status"], row["waiting"]) == ("later_upload_unread", "total")


def test_a_score_from_an_old_copy_of_the_manual_marks_is_for_the_old_text(grade, tmp_path):
    grade(
        {f"ann/{NAME}": says("No idea."), f"bob/{NAME}": says("√d")}, time=MONDAY, assignment=PROSE
    )
    header, ann, bob = rows_of(tmp_path / "grades_manual.csv")
    grade({f"ann/{NAME}": says("Hidden.")}, source="late", time=MONDAY + DAY, assignment=PROSE)
    ann[3], bob[3], bob[5] = "0", "3", "?d"  # as Excel saves it in Windows-1252
    write_rows(tmp_path / "grades_manual.csv", [header, ann, bob])
    assert columns(grade({}, assignment=PROSE), "a2_explanation") == {"ann": "", "bob": "3"}


def test_a_renamed_file_moves_and_a_replaced_download_drops_nobody(grade, tmp_path):
    roster = "id,name\n2021001,Ann Ash\n"
    assert grade({"mine.ipynb": RIGHT}, roster=roster)["mine"]["status"] == "unmatched"
    (tmp_path / "class/mine.ipynb").rename(tmp_path / "class/2021001.ipynb")
    assert columns(grade({}), "status") == {"Ann Ash": "ok"}  # the roster is remembered
    for name in ("bob", "cy"):
        write_zip(tmp_path / "all.zip", {f"{name}/{NAME}": RIGHT})
        rows = grade({}, source="all.zip")
    assert list(rows) == ["Ann Ash", "bob", "cy"]


def test_changed_checks_reach_everyone_from_the_stored_copies(grade, tmp_path, runs, monkeypatch):
    grade({f"ann/{NAME}": WRONG})
    grade({f"cy/{NAME}": RIGHT, f"di/{NAME}": says("Lost.")}, source="late")
    shutil.rmtree(tmp_path / "late")
    copies = {row[0]: tmp_path / row[-1] for row in rows_of(tmp_path / "grades_attempts.csv")}
    assert copies["cy"].read_bytes() == RIGHT
    copies["di"].unlink()
    runs.clear()
    monkeypatch.setattr(one_file, "library_digest", lambda: "a corrected check")
    rows = grade({}, assignment=HW)
    assert runs == [[FLIPPED_MASK], [MASK]]
    assert columns(rows, "total", "waiting") == {"ann": "0,", "cy": "2,", "di": ",total"}


def test_a_zero_for_nothing_does_not_stay_on_a_late_file(grade, tmp_path, capsys):
    given = {"assignment": HW, "roster": CANVAS}
    grade({f"ashann_11_456_{NAME}": RIGHT}, **given)
    type_in(tmp_path, "Bell, Bob", "total", "0")
    rows = grade({f"bellbob_LATE_12_789_{NAME}": RIGHT}, source="late", **given)
    assert columns(rows, "total", "waiting")["Bell, Bob"] == "2,total"
    assert "Waiting:   Bell, Bob: total" in capsys.readouterr().out
    assert [row[0] for row in rows_of(tmp_path / "grades_upload.csv")] == ["Student", "Ash, Ann"]
    type_in(tmp_path, "Bell, Bob", "total", "0")  # the same score, but for this attempt
    assert columns(grade({}, **given), "total", "waiting")["Bell, Bob"] == "0,"


@pytest.mark.parametrize("row", [0, -1], ids=["in the old row", "in the new row"])
def test_a_score_belongs_to_the_text_that_was_scored(grade, tmp_path, capsys, row):
    def texts(ann, bob):
        same = says("The  same.") if ann == "No idea." else notebook("a2_explanation = 'The same.'")
        long = says("Row 2 sees two. " * 20 + bob)
        return {f"ann/{NAME}": says(ann), f"bob/{NAME}": long, f"cy/{NAME}": same}

    grade(texts("No idea.", "Wrong."), time=MONDAY, assignment=PROSE)
    for student in ("ann", "bob", "cy"):
        type_in(tmp_path, student, "a2_explanation", "1")
    typed = rows_of(tmp_path / "grades_manual.csv")
    later = texts("Position 3 is hidden.", "Right.")
    for _ in range(2):
        rows = grade(later, source="late", time=MONDAY + DAY, assignment=PROSE)
        assert list(columns(rows, "a2_explanation").values()) == ["", "", "1"]
    *kept, ann, bob = rows_of(tmp_path / "grades_manual.csv")
    assert (kept, ann[5], bob[5][-6:]) == (typed, "Position 3 is hidden.", "Right.")
    type_in(tmp_path, "ann", "a2_explanation", "3", row)
    capsys.readouterr()
    assert grade({}, assignment=PROSE)["ann"]["total"] == "5"
    printed = capsys.readouterr().out
    assert "ann: 2 -> 5 (your manual marks)" in printed and "ok: ann" not in printed
    assert "ok: bob\n    The work has changed since you scored" in printed


def test_an_override_is_read_wherever_the_header_is_and_belongs_to_its_attempt(grade, tmp_path):
    grade({f"{name}/{NAME}": WRONG for name in ("ann", "zoe")}, time=MONDAY, assignment=HW)
    rows = rows_of(tmp_path / "grades_manual.csv")
    rows += [["three_position_mask", name, "", "1", "", ""] for name in ("ann", "zoe")]
    write_rows(tmp_path / "grades_manual.csv", sorted(rows, key=lambda row: row[1]))
    rows = grade({f"zoe/{NAME}": RIGHT}, source="late", time=MONDAY + DAY, assignment=HW)
    assert columns(rows, "total", "waiting") == {"ann": "1,", "zoe": "2,three_position_mask"}


def test_a_gradebook_whose_store_is_gone_loses_no_student(grade, tmp_path, capsys):
    grade({f"ann/{NAME}": RIGHT}, assignment=HW)
    before = (tmp_path / "grades.csv").read_bytes()
    shutil.rmtree(tmp_path / "grades_resume")
    for _ in range(2):
        grade({f"cy/{NAME}": RIGHT}, source="late", status=2, assignment=HW)
        assert "has marks for ann" in capsys.readouterr().err
    assert (tmp_path / "grades.csv").read_bytes() == before
    assert list(grade({}, assignment=HW)) == ["ann", "cy"]


def test_a_damaged_list_of_attempts_is_refused(grade, tmp_path, capsys):
    grade({f"ann/{NAME}": RIGHT})
    (tmp_path / "grades_resume/attempts/0001_class.json").write_bytes(b'{"format": 2')
    grade({f"cy/{NAME}": RIGHT}, source="late", status=2)
    assert "0001_class.json is damaged" in capsys.readouterr().err


def test_a_run_with_nothing_new_does_not_import_torch(grade, tmp_path):
    grade({f"ann/{NAME}": says("Hidden.")}, assignment=PROSE)
    arguments = ["grade", "class", "--assignment", "assignment"]
    code = (
        f"import sys; sys.path[:] = {sys.path!r}; from lecture_lib.cli import main; "
        f"assert main({arguments!r}) == 0 and 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"1 of the notebooks had been marked" in done.stdout
    assert "Model answer.|Position 2 sees" in text_of(tmp_path / "grades_prose.html")


class Killed(BaseException):
    pass


def random_term(folder, chance):
    """Three downloads, and what each student's mark must be. Some files come more than once."""
    clock, latest, sources = itertools.count(MONDAY, 7200), {}, []
    forms = [f"{{0}}/{NAME}", "{0}.ipynb", f"{{0}}_{{1}}_{{2}}_{NAME}"]
    names = {student: chance.choice(forms) for student in ("ann", "bob", "cy", "di")}
    for n in range(3):
        sources.append(folder / f"download {n}")
        for number, student in enumerate(names):
            if student not in latest or chance.random() < 0.6:
                is_right, time = chance.random() < 0.5, next(clock)
                content = notebook(MASK if is_right else FLIPPED_MASK, f"a2_explanation = '{time}'")
                latest[student] = is_right, names[student].format(student, number, time), content
            elif chance.random() < 0.5 and number:
                continue
            _, name, content = latest[student]
            os.utime(write_class(sources[-1], {name: content}) / name, (next(clock),) * 2)
    return sources, {student: "2" if last[0] else "0" for student, last in latest.items()}


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_runs_with_a_kill_anywhere_gives_the_same_outputs(
    grade, tmp_path, monkeypatch, seed
):
    chance, replace, outputs = random.Random(seed), Path.replace, set()
    sources, totals = random_term(tmp_path, chance)
    assignment = f"due = 2027-01-15T16:00:00Z\n{PROSE}"

    def mark(source, writes_left=10**6):
        """A killed run writes nothing more, not even while it clears up."""
        left = itertools.count(writes_left, -1)

        def until_killed(self, target):
            if next(left) <= 0:
                raise Killed
            return replace(self, target)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", until_killed)
            return grade({}, source=source.name, assignment=assignment)

    for order in chance.sample(list(itertools.permutations(sources)), 3):
        for source in order:
            mark(chance.choice(sources), writes_left=chance.randrange(30))
            rows = mark(source)
        assert columns(rows, "three_position_mask") == totals
        pages = sorted(tmp_path.glob("grades_feedback/*.html"))
        shown = [tmp_path / "grades.csv", tmp_path / "grades_attempts.csv", *pages]
        outputs.add(json.dumps([p.read_text("utf-8") for p in shown if "backup" not in p.name]))
        for path in tmp_path.glob("grades*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert len(outputs) == 1
