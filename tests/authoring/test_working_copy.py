import pytest

from lecture_lib.authoring.working_copy import RECORD, lay_out
from tests.authoring.edits import replace_in, snapshot

EXERCISE, LESSON = "exercises/01_one.ipynb", "notebooks/01_one.ipynb"


def test_a_new_release_updates_only_untouched_files(course, tmp_path):
    mine = tmp_path / "mine"
    assert set(lay_out(course, mine).values()) == {"written"}
    assert set(lay_out(course, mine).values()) == {"current"}
    replace_in(mine / LESSON, "hello", "my note")
    for name in (LESSON, "notebooks/02_two.ipynb"):
        replace_in(course / name, "TITLE", "newer")
    for _ in range(2):
        assert lay_out(course, mine)[LESSON] == "kept"
    assert "my note" in (mine / LESSON).read_text(encoding="utf-8")
    assert "newer" in (mine / "notebooks/02_two.ipynb").read_text(encoding="utf-8")


@pytest.mark.parametrize("record", ["", "[1]", '{"files": 3}'])
def test_a_damaged_record_costs_no_work(course, tmp_path, record):
    mine = tmp_path / "mine"
    lay_out(course, mine)
    replace_in(mine / EXERCISE, "answer = ...", "answer = 7")
    (mine / RECORD).write_text(record, encoding="utf-8")
    assert lay_out(course, mine)[EXERCISE] == "kept"


def test_no_solutions_hands_out_no_answer_and_no_scratch_work(course, tmp_path):
    replace_in(course / EXERCISE, "answer = ...", "answer = 42")
    (course / "notebooks/scratch.ipynb").write_text("answer = 42", encoding="utf-8")
    written = lay_out(course, tmp_path / "mine", solutions=False)
    assert EXERCISE in written and len(written) == 8
    assert not any(b"answer = 42" in file for file in snapshot(tmp_path / "mine").values())


def test_a_file_or_the_course_itself_is_refused(course):
    for target in (course, course / LESSON):
        with pytest.raises(ValueError, match="Name a"):
            lay_out(course, target)
