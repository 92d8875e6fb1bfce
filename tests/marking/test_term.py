"""A term's work: an assignment, a roster, late files, manual marks, and the way back."""

import csv
import zipfile

import pytest
from filelock import FileLock

from lecture_lib.marking.assignment import read_assignment
from lecture_lib.marking.intake.roster_files import read_roster
from lecture_lib.marking.results.pages import with_formulas
from lecture_lib.marking.sheets import read_sheet
from tests.copies import ROOT
from tests.marking.making import (
    ATTENTION,
    FLIPPED_MASK,
    MASK,
    NAME,
    RIGHT,
    UNSCALED,
    columns,
    notebook,
    rows_of,
    with_cells,
    write_class,
)

HW = 'title = "Homework 1"\n[points]\nthree_position_mask = 1.5\nmasked_attention = 4\n'
PROSE = "Position 3 is hidden: $\\frac{q}{d}$ and $\\underbrace{x}$ <b>now</b>."
SAYS = f'a2_explanation = """\n{PROSE}\n"""'
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Homework 1 (55),Current Score
    Points Possible,,,,,7.50,(read only)
"Doe, Jane",11,2021001,jdoe,A,,0
"Li, Wei",12,2021002,wli,A,,0
"Li, Wei",13,2021003,wli2,B,,0
"Roe, Max",901,2021004,mroe,B,3,40
"""
MOODLE = """标识符;姓名;状态;成绩;最高成绩;上次修改（评分）;反馈评语
参与人7;张_三;已提交 - 迟交 1 天;;5,50;-;好
参与人8;李四;未提交;;5,50;-;
参与人9;王五;已提交;;5,50;-;
"""


def test_from_canvas_and_back_with_prose_and_a_late_file(grade, tmp_path, capsys):
    given = {"assignment": HW + "a2_explanation = 2\n", "roster": CANVAS}
    files = {
        f"doejane_11_901_{NAME}": notebook(*RIGHT, SAYS),
        f"liwei_12_902_{NAME}": notebook(MASK, UNSCALED),
        f"stranger_99_903_{NAME}": notebook(*RIGHT, SAYS),
    }
    rows = grade(files, **given)
    assert columns(rows, "status", "total", "out_of", "student_id", "waiting") == {
        "Doe, Jane": "ok,5.5,7.5,11,a2_explanation",
        "Li, Wei (12)": "ok,1.5,7.5,12,",
        "Li, Wei (13)": "absent,,7.5,13,total",
        "Roe, Max": "absent,,7.5,901,total",
        "stranger": "unmatched,5.5,7.5,99,a2_explanation",
    }
    assert rows_of(tmp_path / "grades_upload.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1 (55)"],
        ["Li, Wei", "12", "2021002", "wli", "A", "1.5"],
    ]
    prose = (tmp_path / "grades_prose.html").read_text(encoding="utf-8")
    assert prose.count("<mfrac>") == 2 and "<munder>" in prose and "&lt;b&gt;now" in prose
    assert "Identical prose" in (tmp_path / "grades_report.html").read_text(encoding="utf-8")

    manual = rows_of(tmp_path / "grades_manual.csv")
    manual[1][3:5] = ["1,5", "写得好"]
    manual += [
        ["masked_attention", "", "12", "2", "Nearly.", ""],
        ["", "Roe, Max", "", "0", "", ""],
    ]
    with (tmp_path / "grades_manual.csv").open("w", encoding="gbk", newline="") as file:
        csv.writer(file, delimiter=";").writerows(manual)
    (tmp_path / "grades_feedback/stranger.html").write_bytes(b"my own words")
    late = {f"liwei_LATE_13_904_{NAME}": notebook(MASK, "a2_explanation = 'Late.'")}
    for _ in range(2):
        rows = grade(late, source="late", **given)
        assert [row["total"] for row in rows.values()] == ["7", "3.5", "1.5", "0", "5.5"]
    assert [student for student in rows if rows[student]["late"]] == ["Li, Wei (13)"]
    assert [row[-1] for row in rows_of(tmp_path / "grades_upload.csv")[1:]] == ["7", "3.5", "0"]
    assert (tmp_path / "grades_feedback/stranger_backup1.html").read_bytes() == b"my own words"
    with zipfile.ZipFile(tmp_path / "grades_feedback.zip") as archive:
        page = archive.read("doejane_11_901_feedback.ipynb").decode()
    assert "Total: 7 / 7.5" in page and "写得好" in page

    for row, reason in [
        ("total,Roe, Max,,1", "in quotes"),
        ("total,Ann,,1", "no one student"),
        ("total,,11,8", "0 to 7.5"),
    ]:
        (tmp_path / "grades_manual.csv").write_text(
            f"item,student,student_id,score\n{row}", "utf-8"
        )
        grade(late, source="late", status=2, **given)
        assert reason in capsys.readouterr().err


def test_from_moodle_and_back(grade, tmp_path):
    files = {
        f"张_三_7_assignsubmission_file/{NAME}": notebook(*RIGHT),
        f"Group A_9_assignsubmission_file/{NAME}": notebook(MASK),
    }
    rows = grade(files, assignment=HW, roster=MOODLE)
    assert columns(rows, "status", "late") == {
        "Group A": "unmatched,",
        "张_三": "ok,late",
        "李四": "absent,",
        "王五": "absent,",
    }
    assert rows_of(tmp_path / "grades_upload.csv")[1:] == [
        ["参与人7", "张_三", "已提交 - 迟交 1 天", "5,5", "5,50", "-", "好"]
    ]
    with zipfile.ZipFile(tmp_path / "grades_feedback.zip") as archive:
        assert "张 三_7_assignsubmission_file_/feedback.html" in archive.namelist()


def test_a_plain_roster_matches_on_numbers_and_never_joins_two_people(grade):
    names = ["作业_1_0021001_张三", "张三21002", "李四", "21004_李四", "张三", "hw_21004_final"]
    roster = "学号,姓名\n21001,张三\n21002,张三\n21003,李四\n21004,王五\n"
    rows = grade({f"{name}.ipynb": notebook(MASK) for name in names}, roster=roster)
    assert columns(rows, "status", "student_id") == {
        "张三 (21001)": "ok,21001",
        "张三 (21002)": "ok,21002",
        "李四": "ok,21003",
        "王五": "ok,21004",
        "21004_李四": "unmatched,",
        "张三": "unmatched,",
    }


def test_what_needs_a_person_is_flagged_and_not_uploaded(grade, tmp_path, monkeypatch):
    passed = {"cell_type": "code", "source": 'check("three_position_mask", three_position_mask)'}
    passed["outputs"] = [{"data": {"text/plain": ["✓ passed. Checked"]}}]
    wrong = {"cell_type": "code", "source": FLIPPED_MASK}
    markdown = {"cell_type": "markdown", "source": "In my own cell."}
    blank = {"cell_type": "code", "source": 'a2_explanation = """\n"""'}
    files = {
        f"2021001/{NAME}": notebook("import mine_own\n" + MASK + " if mine_own else 0", ATTENTION),
        f"2021002/{NAME}": (ROOT / "notebooks" / NAME).read_bytes(),
        f"2021003/{NAME}": with_cells(wrong, passed, blank, markdown),
        f"2021004/{NAME}": notebook("from lecture_lib.grading.checks import causality", MASK),
    }  # fmt: skip
    rows = grade(files, assignment=HW, roster=CANVAS)
    assert list(columns(rows, "status", "three_position_mask").values()) == [
        "missing_package: mine_own,",
        "lesson_handed_in,",
        "saved_as_passed,0",
        "ok,1.5",
    ]
    assert len(rows_of(tmp_path / "grades_upload.csv")) == 2
    assert "In my own cell." in (tmp_path / "grades_prose.html").read_text(encoding="utf-8")
    assert "reads the answer key" in (tmp_path / "grades_report.html").read_text(encoding="utf-8")
    monkeypatch.syspath_prepend(write_class(tmp_path / "installed", {"mine_own.py": b""}))
    assert grade({}, assignment=HW, roster=CANVAS)["Doe, Jane"]["total"] == "5.5"


def test_later_runs_add_replace_and_keep_names_stable(grade, tmp_path):
    twins = {f"liwei_{n}_90{n}_{NAME}": notebook(FLIPPED_MASK) for n in (12, 13)}
    grade(twins)
    solution = (ROOT / "exercises/solutions" / NAME).read_bytes()
    grade({f"liwei_12_999_{NAME}": solution}, source="again")
    for name in ("ann", "bo"):
        rows = grade({NAME: notebook(MASK)}, source=name)
    assert columns(rows, "status", "total") == {
        "ann": "ok,1",
        "bo": "ok,1",
        "liwei (12)": "ok,8",
        "liwei (13)": "ok,0",
    }
    report = (tmp_path / "grades_report.html").read_text(encoding="utf-8")
    assert "verbatim: masked_attention" in report


def test_a_second_run_at_once_is_refused(grade, tmp_path, capsys):
    (tmp_path / "grades_resume").mkdir()
    with FileLock(tmp_path / "grades_resume/lock"):
        grade({f"ann/{NAME}": notebook(MASK)}, status=2)
    assert "Another run" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,name\n007,José Müller\n8,Zoë\n", "cp1252"),
        ("sep=;\nClass list;\n\nName;Student ID\nJosé Müller;007\nZoë;8\n;\n", "utf-8-sig"),
        ("007\tJosé Müller\r\n8\tZoë", "utf-16"),
        ("007 José Müller\n8 Zoë\n", "utf-8"),
        ("序号，学号，姓名\n1，007，José Müller\n2，8，Zoë\n", "gb18030"),
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "r").write_bytes(text.encode(encoding))
    students = read_roster(tmp_path / "r").students
    assert [(s.id, s.name) for s in students] == [("007", "José Müller"), ("8", "Zoë")]


@pytest.mark.parametrize(
    ("read", "text", "reason"),
    [
        (read_roster, "id,name\n2.02E+11,Ann\n", "Excel has rounded"),
        (read_roster, "id,name\n1,Ann\n01,Bo\n", "both have the id"),
        (read_roster, "Ann,Lee\nBo,Li\n", "needs a header"),
        (read_roster, "PK\x03\x04", "workbook"),
        (read_roster, "id,name\n1,Ann\n,Bo\n", "Bo has no id"),
        (read_assignment, HW + "[late]\npercent_per_day = 10", "need a line such as `due"),
        (read_assignment, HW + "due = 2027-03-01T23:59:00Z", "Move it up"),
        (read_assignment, f'due = "1 March"\n{HW}', "needs a time such as"),
        (read_assignment, f"due = 2027-03-01\n{HW}[late]\npercent_per_day = 110", "0 to 100"),
        (read_assignment, f"due = 2027-03-01\n{HW}[late]\npercent = 10", "percent_per_day"),
        (read_assignment, HW + "rmsnorm = 1", "nearest are rms_norm"),
        (read_assignment, HW + 'rms_norm = "2"', "needs a number"),
        (read_assignment, HW.replace('"', "“"), "full-width"),
        (read_assignment, HW.replace("points", "marks"), "has `marks`"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, read, text, reason):
    (tmp_path / "f").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=reason):
        read(tmp_path / "f")


@pytest.mark.parametrize(
    "text",
    [r"$\text{<script>}$", r"$\href{javascript:a}{b}$", "<img src=x> $a<b$", r"$\frac{$ <i>"],
)
def test_a_formula_lets_no_markup_through(text):
    page = str(with_formulas(text))
    assert not any(tag in page for tag in ("<script", "<img", "<i>", " href="))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "Excel's"])
@pytest.mark.parametrize(
    ("name", "code_page"),
    [
        *((name, "cp1252") for name in ("Ana Núñez", "João Conceição", "Émile Zola", "Bo – “B”")),
        *((name, "gbk") for name in ("黄艳", "王玥", "Li Wei 李伟")),
    ],
)
def test_one_name_among_english_headings_is_read(tmp_path, name, code_page, encoding):
    text = f"Identifier,Full name,Status,Grade\r\nParticipant 7,{name},Submitted for grading,\r\n"
    (tmp_path / "r").write_bytes(text.encode(code_page if encoding == "Excel's" else encoding))
    assert read_roster(tmp_path / "r").students[0].name == name


def test_gbk_that_is_valid_utf8_by_chance_needs_its_encoding_named(tmp_path):
    (tmp_path / "r").write_bytes("id,name\n1,郑伟".encode("gbk"))
    assert read_roster(tmp_path / "r").students[0].name == "郑伟".encode("gbk").decode("utf-8")
    assert read_roster(tmp_path / "r", "gbk").students[0].name == "郑伟"


def test_a_comment_of_only_symbols_stays_as_it_was_typed(tmp_path):
    (tmp_path / "m").write_text("item,comment\ntotal,ok 👍\n", encoding="utf-8")
    assert read_sheet(tmp_path / "m")[1] == ["total", "ok 👍"]


def test_the_assignment_in_the_guide_is_a_valid_one(tmp_path):
    guide = (ROOT / "docs/instructors.md").read_text(encoding="utf-8")
    (tmp_path / "a").write_text(guide.split("```toml")[1].split("```")[0], encoding="utf-8")
    assert read_assignment(tmp_path / "a").maximum == 10
    reference = (ROOT / "docs/marking.md").read_text(encoding="utf-8")
    (tmp_path / "a").write_text(reference.split("```toml")[1].split("```")[0], encoding="utf-8")
    assert list(read_assignment(tmp_path / "a").extensions) == ["2021001", "Ash, Ann"]
