"""Rosters as they are handed out, the files that go back, and what the instructor reads."""

import io
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest

from lecture_lib.marking.intake.roster_files import read_roster
from tests.marking.making import (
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

RIGHT = notebook(MASK)
HW = 'title = "Homework 1"\n[points]\nthree_position_mask = 2\n'
BOTH = [("2021001", "张三"), ("2021002", "李四")]
BODY = "2021001,张三\n2021002,李四\n"
CANVAS = """Student,ID,SIS Login ID,Section,Homework 1 (88)
Points Possible,,,,10
"Ash, Ann",11,aash,A,
"Bell, Bob",12,bbell,A,
"Cole, Cy",13,ccole,A,
"Dunn, Di",14,ddunn,A,
"Student, Test",99,x,A,
"""


@pytest.mark.parametrize(
    "text",
    [
        "学院,专业,班级,学号,姓名\n" + re.sub("(?m)^2", "计算机科学学院,软件工程,1班,2", BODY),
        f"学号/工号,姓名\n{BODY}",
        f"学 号,姓　名\n{BODY}",
        "学号,姓名,学号,姓名\n2021001,张三,2021002,李四\n",
        "姓名,学号,,姓名,学号\n张三,2021001,,,\n,,,李四,2021002\n",
        f"学号,姓名\n{BODY},任课教师签名：\n",
        f"学号,姓名\n{BODY}任课教师签名：,\n总人数：2,\n合计,2\n",
        "点名册\n学号,姓名\n2021001,张三\n第 1 页,\n点名册\n学号,姓名\n2021002,李四\n",
        "id,name\n2021001,张三\0\0\0\n2021002\0,李四\n",
        "<table><tr><th>学号<th>姓名<tr><td>2021001<td><b>张三</b><tr><td>2021002<td>李四&nbsp;",
    ],
)
def test_a_registrars_list_is_read(tmp_path, text):
    (tmp_path / "r").write_text(text, encoding="utf-8")
    assert [(s.id, s.name) for s in read_roster(tmp_path / "r").students] == BOTH


@pytest.mark.parametrize("name", ["registrar.xlsx", "registrar.xls"])
def test_a_workbook_is_read(name):
    """Made up: a cover sheet, two classes, titles, a merged header, ids as numbers, a footer."""
    students = read_roster(Path(__file__).with_name(name)).students
    assert [(s.id, s.name) for s in students] == [*BOTH, ("2021E0031", "王五")]


def test_an_encoding_can_be_named_and_utf8_is_still_read(grade, tmp_path, runs):
    write_class(tmp_path, {"r": "id,name\n2021001,陳小貓\n".encode("big5")})
    write_class(tmp_path, {"a": HW.replace("Homework", "作業").encode()})
    options = ["--roster", tmp_path / "r", "--assignment", tmp_path / "a", "--encoding", "big5"]
    assert list(grade({"2021001.ipynb": RIGHT}, *map(str, options))) == ["陳小貓"]
    assert "作業 1" in text_of(tmp_path / "grades_report.html")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a locale be ASCII")
def test_no_name_stops_a_run_in_an_ascii_locale(grade, tmp_path, runs):
    grade({"2021001.ipynb": RIGHT})
    (tmp_path / "r").write_text(f"id,name\n2021001,Zoë Ash\n2,{'𠮷' * 70}", encoding="utf-8")
    code = f"import sys; sys.path[:] = {sys.path!r}; from lecture_lib.cli import main; main()"
    arguments = [sys.executable, "-c", code, "grade", "class", "--roster", "r"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(arguments, cwd=tmp_path, env=ascii_only, check=True, capture_output=True)
    assert (tmp_path / "grades_feedback/Zoë Ash.html").exists()


@pytest.mark.parametrize(
    ("roster", "file"),
    [
        ("Section,ID,Name\nMon 10:00,aash,Ann Ash", "aash.ipynb"),
        ("Student,ID,Section\nAnn Ash,2021001,A", "2021001_ann.ipynb"),
        (
            "Last Name,First Name,Username,Student ID\nAsh,Ann,aash,2021001",
            f"HW_aash_attempt_2026-09-01-10-00-00_{NAME}",
        ),
    ],
)
def test_other_lists_find_their_student(grade, runs, roster, file):
    assert columns(grade({file: RIGHT}, roster=roster), "status") == {"Ann Ash": "ok"}


def test_chinese_file_names_find_their_students(grade, runs):
    people = ["欧阳娜娜", "赵六", "张三", "李四", "王五", "钱七", "孙八"]
    roster = "学号,姓名\n" + "".join(f"202100{n},{name}\n" for n, name in enumerate(people, 1))
    names = ["欧阳娜娜作业1", "计科2101班赵六", "２０２１００３", "２０２１００４_李四"]
    names += ["软件工程王五的第一次作业", "210101班钱七补交", "孙八丰"]
    rows = grade({f"{name}.ipynb": RIGHT for name in names}, roster=roster)
    expected = dict.fromkeys(people, "ok") | {"孙八": "absent", "孙八丰": "unmatched"}
    assert columns(rows, "status") == expected


def test_canvas_gets_each_students_feedback_as_their_current_upload(grade, tmp_path, runs, capsys):
    files = {
        f"ashann_11_456_{NAME}": RIGHT,
        "bellbob_12_500_work.zip": write_zip(tmp_path / "z", {NAME: RIGHT}).read_bytes(),
        "colecy_13_600_notes.pdf": b"",
        f"colecy_13_601_{NAME}": notebook(MASK, "a2_explanation = 'a\\n\\n[b](c) <i> $x$'"),
        "dunndi_14_700_work.pdf": b"",
        f"studenttest_99_800_{NAME}": RIGHT,
    }
    grade(files, assignment=HW + "a2_explanation = 0", roster=CANVAS)
    assert len(grade({"ashann_11_789_01_causal_mask-1.ipynb": RIGHT}, source="late")) == 4
    grade({}, assignment=HW + "a2_explanation = 0")
    with zipfile.ZipFile(tmp_path / "grades_feedback.zip") as archive:
        ann, bob, cy = map(archive.read, archive.namelist())
        assert archive.namelist() == [
            "ashann_11_789_feedback.ipynb",
            "bellbob_12_500_feedback.zip",
            "colecy_13_601_feedback.ipynb",
        ]
    assert b"Total: 2 / 2" in ann and zipfile.ZipFile(io.BytesIO(bob)).read("feedback.html")
    nbformat.validate(page := nbformat.reads(cy.decode(), as_version=4))
    assert "&lt;i&gt;" in page.cells[0].source and not re.search("[\n$]", page.cells[0].source)
    assert rows_of(tmp_path / "grades_upload.csv")[0][-1] == "Homework 1 (88)"
    printed = capsys.readouterr().out
    assert "maximum is 10 and the assignment's is 2" in printed
    assert "no file to Dunn, Di" in printed


def test_canvas_with_the_name_in_two_columns(grade, tmp_path, runs):
    roster = "LastName,FirstName,ID,SIS Login ID,Section,Homework 1 (88)\n"
    roster += "Points Possible,,,,,2\nAsh,Ann,11,aash,A,\nStudent,Test,99,x,A,\n"
    assert list(grade({f"ashann_11_456_{NAME}": RIGHT}, assignment=HW, roster=roster)) == [
        "Ash, Ann"
    ]
    assert rows_of(tmp_path / "grades_upload.csv") == [
        ["Student", "ID", "SIS Login ID", "Section", "Homework 1 (88)"],
        ["Ash, Ann", "11", "aash", "A", "2"],
    ]


def test_a_chinese_moodle_and_a_chinese_instructor(grade, tmp_path, runs, capsys):
    roster = "标识符,全名,状态,成绩,最高成绩,上次修改（评分）,评语反馈\n"
    roster += "参与人7,张三,已提交请评分 - 迟2 天,,3.00,-,\n参与人8,李四,未提交,,3.00,-,\n"
    given = {"assignment": HW.replace("Homework", "作业"), "roster": roster}
    files = {f"张三_7_assignsubmission_file_/{NAME}": RIGHT}
    assert grade(files, "--language", "zh", **given)["张三"]["late"] == "late"
    rows = rows_of(tmp_path / "grades_manual.csv")
    write_rows(tmp_path / "grades_manual.csv", [*rows, ["total", "张三", "7", "1", "很好", ""]])
    grade({}, "--language", "zh", **given)
    assert rows_of(tmp_path / "grades_upload.csv")[1][3::3] == ["1", "很好"]
    grade({}, "--language", "zh", status=2, assignment="title = 1")
    printed = capsys.readouterr()
    read = printed.out + printed.err.partition("lecture grade: ")[2]
    read += text_of(tmp_path / "grades_report.html") + text_of(tmp_path / "grades_prose.html")
    read = re.sub(rf"{re.escape(str(tmp_path))}[\w./\\]*|\w+_[\w.]+", "", read, flags=re.ASCII)
    assert set(re.findall("[A-Za-z]{2,}", read)) == {"notebook", "Moodle", "total", "title"}


def test_the_report_says_who_chose_what_who_was_late_and_who_waits(grade, tmp_path, capsys):
    choices = {
        "ashann_LATE_11": "'b'",
        "bellbob_12": "['C']",
        "colecy_13": "'A'",
        "dunndi_14": "...",
    }
    files = {
        f"{who}_456_{NAME}": notebook(MASK, f"mask_reason = {option}", f"a2_explanation = {text!r}")
        for (who, option), text in zip(choices.items(), ["Hidden.", "", "Seen.", ""], strict=True)
    }
    assignment = 'title = "T"\n[points]\nmask_reason = 2\na2_explanation = 3\n'
    grade(files, assignment=assignment + "[guide]\na2_explanation = 'One point each.'")
    report = text_of(tmp_path / "grades_report.html")
    assert re.search(
        r"\|B\|\(1\) The future values[^|]*\|ashann\|C\|\(1\) [^|]+\|bellbob\|", report
    )
    assert re.search(r"left an exercise blank\|[^|]+\|mask_reason\|\(1\)\|dunndi\|", report)
    assert "Who was late|ashann|" in report and "|0 to under 1|" in report
    assert "|ashann|ok|a2_explanation|colecy|ok|a2_explanation|" in report
    assert "Waiting:   ashann; colecy: a2_explanation" in capsys.readouterr().out
    prose = text_of(tmp_path / "grades_prose.html")
    assert re.search(r"Model answer\.\|Position 2.*One point each\.\|ashann\|Hidden", prose, re.S)
