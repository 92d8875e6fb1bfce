"""`due`, the late penalty and extensions."""

from datetime import UTC, datetime

import pytest

from tests.marking.making import MASK, NAME, columns, notebook, rows_of, text_of, write_rows

pytestmark = pytest.mark.usefixtures("runs")
HW = """title = "Homework 1"
due = 2027-03-01T23:59:00Z
[points]
three_position_mask = 10
[late]
percent_per_day = 10
"""
DUE, DAY = datetime(2027, 3, 1, 23, 59, tzinfo=UTC).timestamp(), 86_400
RIGHT = notebook(MASK)


def test_each_day_begun_costs_a_share_and_an_extension_moves_the_deadline(grade, tmp_path, capsys):
    assignment = HW + '[extensions]\nfay = 2027-03-04T07:59:00+08:00\n"nobody" = 2027-03-09\n'
    delays = {"ann": 0, "bob": 1, "cy": DAY, "di": DAY + 1, "ed": 30 * DAY, "fay": 2.5 * DAY}
    delays["wang_2024001_01_causal_mask"] = 1  # like a name from Canvas, but not one
    for student, delay in delays.items():
        rows = grade({f"{student}/{NAME}": RIGHT}, time=DUE + delay, assignment=assignment)
    assert list(columns(rows, "total", "three_position_mask", "late", "days_late").values()) == [
        "10,10,,0",
        "9,10,late,1",
        "9,10,late,1",
        "8,10,late,2",
        "0,10,late,30",
        "9,10,late,1",
        "9,10,late,1",
    ]
    assert "The extension for `nobody` is not used" in capsys.readouterr().out
    page = text_of(tmp_path / "grades_feedback/fay.html")
    assert "extended deadline: 2027-03-04 07:59 UTC+08:00" in page and "1 taken off" in page
    assert "Who was late|bob|: 1 day late" in text_of(tmp_path / "grades_report.html")
    again = grade({f"ann/{NAME}": RIGHT}, source="again", time=DUE + DAY, assignment=assignment)
    assert again == rows


def test_the_platforms_word_comes_before_the_files_time(grade):
    roster = """标识符,全名,状态,成绩,最高成绩,上次修改（评分）
参与人7,张三,已提交请评分 - 迟2 天 3 小时,,10,-
参与人8,李四,已提交请评分,,10,-
参与人9,王五,未提交 - 作业过期 3 天,,10,-
"""
    names = ["张三_7_assignsubmission_file_/", "李四_8_assignsubmission_file_/"]
    names += ["HW_aash_attempt_2027-03-02-00-00-00_"]
    files = {name + NAME: RIGHT for name in names}
    rows = grade(files, time=DUE + 9 * DAY, assignment=HW, roster=roster)
    assert columns(rows, "total", "late") == {
        "aash": "9,late",
        "张三": "7,late",
        "李四": "10,",
        "王五": ",",
    }
    again = {names[1] + NAME: notebook(MASK, "")}  # the worksheet knows nothing of this one
    rows = grade(again, source="late", time=DUE + 10 * DAY, assignment=HW)
    assert rows["李四"]["waiting"] == "days_late"


def test_the_time_of_a_download_is_not_taken_for_lateness(grade, tmp_path):
    files = {f"ann_1_11_{NAME}": RIGHT, f"bob_LATE_2_12_{NAME}": RIGHT}
    rows = grade(files, time=DUE + 5 * DAY, assignment=HW)
    assert columns(rows, "total", "waiting") == {"ann": "10,", "bob": "10,days_late"}
    header, row = rows_of(tmp_path / "grades_manual.csv")
    write_rows(tmp_path / "grades_manual.csv", [header, [*row[:3], "1", *row[4:]]])
    copied = {f"{name}/{NAME}": RIGHT for name in "cdefg"}
    rows = grade(copied, source="copied", time=DUE + DAY, assignment=HW)
    assert list(columns(rows, "total", "waiting").values()) == ["10,", "9,", *["10,days_late"] * 5]
