"""The course's own exercise notebooks earn from `lecture grade` what they show in Jupyter."""

from contextlib import closing

import pytest

from lecture_lib.grading.registry import exercises_in, prose_questions_in
from lecture_lib.marking.intake.notebooks import Notebook, read_cell
from lecture_lib.marking.running.limits import Limits
from lecture_lib.marking.running.pool import Pool
from tests.grading import notebook_answers

each_notebook = pytest.mark.parametrize("notebook", notebook_answers.NOTEBOOKS)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with closing(Pool(tmp_path_factory.mktemp("pool"), Limits(), fork=True)) as pool:
        yield pool


def code(notebook, solved):
    return [
        cell for cell in notebook_answers.cells(notebook, "zh", solved) if cell.cell_type == "code"
    ]


def assert_all(pool, notebook, cells, status):
    content = Notebook([read_cell(cell) for cell in cells], "zh")
    reply = pool.run(notebook, content.cells, "zh", slow=content.slow)
    statuses = {name: result[0] for name, result in reply["results"].items()}
    assert statuses == {exercise.id: status for exercise in exercises_in(notebook)}, reply
    assert reply["stops"] == []
    return reply


@each_notebook
def test_solved(pool, notebook):
    reply = assert_all(pool, notebook, code(notebook, True), "passed")
    assert reply["notes"] == []
    assert all(reply["prose"][question.id] for question in prose_questions_in(notebook))


@each_notebook
def test_blank(pool, notebook):
    assert assert_all(pool, notebook, code(notebook, False), "not_attempted")["notes"] == []


@each_notebook
@pytest.mark.exhaustive
def test_solved_without_its_first_cell(pool, notebook):
    assert_all(pool, notebook, code(notebook, True)[1:], "passed")


@each_notebook
@pytest.mark.exhaustive
def test_solved_with_its_cells_reversed_and_a_blank_copy_below(pool, notebook):
    assert_all(pool, notebook, code(notebook, True)[::-1] + code(notebook, False), "passed")
