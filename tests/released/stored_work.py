"""What users keep on disk, written by the commands of the `lecture_lib` in the working folder."""

import csv
import shutil
import tarfile
import tempfile
from pathlib import Path

from tests.marking.making import (
    FLIPPED_MASK,
    MASK,
    NAME,
    RIGHT,
    UNSCALED,
    lecture,
    notebook,
    write_class,
)

ASSIGNMENT = """title = "Homework 1"
[points]
three_position_mask = 2
masked_attention = 3
a2_explanation = 5
"""
ROSTER = """Student,ID,SIS Login ID,Section,Homework 1 (88)
Points Possible,,,,10
"Ash, Ann",11,aash,A,
"Bell, Bob",12,bbell,A,
"张, 三",13,zsan,A,
"Dunn, Di",14,ddunn,A,
"Eng, Ed",15,eeng,A,
"Fox, Fay",16,ffox,A,
"""
UPLOADS = {
    f"class/ashann_11_401_{NAME}": notebook(*RIGHT, 'a2_explanation = "Position 3 is hidden."'),
    f"class/bellbob_12_402_{NAME}": notebook(FLIPPED_MASK, UNSCALED),
    f"class/张三_13_403_{NAME}": notebook(FLIPPED_MASK, 'a2_explanation = "第三个位置被挡住了。"'),
    f"class/dunndi_14_404_{NAME}": b"{",
    f"late/bellbob_LATE_12_405_{NAME}": notebook(MASK, UNSCALED),
}
SCORES = {
    ("a2_explanation", "Ash, Ann"): ["4.5", "Say why, too."],
    ("total", "Dunn, Di"): ["7", "Marked on paper."],
}


def succeed(*arguments):
    result = lecture(*arguments)
    assert result.returncode == 0, result.stderr


def grade_arguments(folder, source):
    given = ["--assignment", folder / "hw.toml", "--roster", folder / "roster.csv"]
    return ["grade", folder / source, "--out", folder / "grades.csv", *given]


def mark_a_class(folder):
    """A first run, two scores typed in by the instructor, and a second run on a late upload."""
    write_class(folder, UPLOADS | {"hw.toml": ASSIGNMENT.encode(), "roster.csv": ROSTER.encode()})
    succeed(*grade_arguments(folder, "class"))
    manual = folder / "grades_manual.csv"
    rows = list(csv.reader(manual.read_text(encoding="utf-8-sig").splitlines()))
    for row in rows:
        row[3:5] = SCORES.get((row[0], row[1]), row[3:5])
    with manual.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    succeed(*grade_arguments(folder, "late"))


def make_a_handout(folder):
    succeed("init", folder, "--lessons", "1", "9", "--no-solutions")


def hand_in_the_solutions(folder):
    """As two students, one in each language."""
    for student, source in {"ann": "exercises/solutions", "li": "exercises/solutions/zh"}.items():
        shutil.copytree(source, folder / student, ignore=shutil.ignore_patterns("zh"))


KINDS = {"solved": hand_in_the_solutions, "marking": mark_a_class, "handout": make_a_handout}


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def record_stored_work(out):
    for name, make in KINDS.items():
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch, name))
            with tarfile.open(out / f"{name}.tar.xz", "w:xz") as archive:
                archive.add(Path(scratch, name), name, filter=without_owner)


def unpack(archive, folder):
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.xz")
