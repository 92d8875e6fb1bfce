import pytest

from lecture_lib import check
from tests.grading.spellings import RIGHT, WRONG


def numbered(table):
    return [
        pytest.param(name, item, id=f"{name}-{number}")
        for name, items in table.items()
        for number, item in enumerate(items)
    ]


@pytest.mark.parametrize(("name", "answer"), numbered(RIGHT))
def test_right_spelling_passes(name, answer):
    result = check(name, answer)
    assert (result.status, result.mistake) == ("passed", None), result.message


@pytest.mark.parametrize(("name", "pair"), numbered(WRONG))
def test_wrong_spelling_fails_and_is_named_only_when_sure(name, pair):
    answer, mistake = pair
    result = check(name, answer)
    assert (result.status, result.mistake) == ("failed", mistake), result.message
