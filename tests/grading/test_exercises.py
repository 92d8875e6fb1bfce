"""What holds for every exercise, and for the notebook source that presents it."""

import re
from collections import Counter

import pytest
import torch

from lecture_lib import check, set_language
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import FunctionExercise
from lecture_lib.grading.progress import progress
from lecture_lib.grading.registry import (
    all_exercises,
    exercises_in,
    mistake_title,
    prose_questions_in,
)
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from tests.grading.notebook_answers import NOTEBOOKS, answers, cells

CHINESE = re.compile(r"[\u4e00-\u9fff]{4}")
CHOICES = [e for e in all_exercises() if isinstance(e, ChoiceExercise)]


def each(exercises):
    return pytest.mark.parametrize("exercise", exercises, ids=lambda e: e.id)


def wrong_answers(exercise):
    if isinstance(exercise, ChoiceExercise):
        wrong = {o: reply for o, reply in exercise.replies.items() if o != exercise.right}
        return [(option, getattr(reply, "id", None)) for option, reply in wrong.items()]
    functions = isinstance(exercise, FunctionExercise)
    return [
        (way, mistake.id)
        for mistake, ways in getattr(exercise, "known" if functions else "wrong", {}).items()
        for way in ways
        if callable(way) or not functions
    ]


def options(exercise, language):
    """The lettered options in the last prose before the answer's cell."""
    prose = ""
    for cell in cells(exercise.notebook, language):
        if cell.cell_type == "markdown":
            prose = cell.source
        elif re.search(rf"^{exercise.id} =", cell.source, re.M):
            break
    return dict(re.findall(r"^- \*\*([A-Z])\.\*\* (.*)$", prose, re.M))


@each(all_exercises())
def test_solution_passes_and_blank_is_not_attempted(exercise):
    solved = check(exercise.id, answers(exercise.notebook)[exercise.id])
    blank = check(exercise.id, answers(exercise.notebook, solved=False)[exercise.id])
    assert solved.status == "passed", solved.message
    assert (blank.status, blank.mistake) == ("not_attempted", None)
    assert "not attempted" in blank.message


@each([e for e in all_exercises() if wrong_answers(e)])
def test_each_known_mistake_fails_under_its_own_name_in_both_languages(exercise):
    for answer, mistake in wrong_answers(exercise):
        set_language("en")
        english = check(exercise.id, answer)
        set_language("zh")
        chinese = check(exercise.id, answer)
        assert (english.status, english.mistake) == ("failed", mistake), english.message
        assert (chinese.status, chinese.mistake) == ("failed", mistake)
        if len(set(exercise.name)) == 2:  # an instructor's own may be in one language
            assert CHINESE.search(chinese.message) and not CHINESE.search(english.message)


@each(all_exercises())
def test_nonsense_fails_with_no_mistake_named(exercise):
    for answer in (object(), "forty-two", -7.5, lambda *a: torch.tensor(-7.5), lambda *a: 1 / 0):
        result = check(exercise.id, answer)
        assert (result.status, result.mistake) == ("failed", None)


@each([e for e in all_exercises() if type(e) is ValueExercise])
def test_a_value_that_is_slightly_off_fails(exercise):
    off = torch.as_tensor(exercise.right, dtype=torch.float64) + 2 * exercise.tolerance + 0.01
    assert check(exercise.id, off).status == "failed"


@each(CHOICES)
def test_each_option_has_feedback_of_its_own(exercise):
    assert len({check(exercise.id, o).message for o in exercise.replies}) == len(exercise.replies)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_right_options_cannot_be_guessed_from_place_or_length(language):
    lettered = [e for e in CHOICES if options(e, language)]
    longest = shortest = 0
    for exercise in lettered:
        texts = options(exercise, language)
        assert list(texts) == list(exercise.replies)
        right = len(texts.pop(exercise.right))
        longest += right > max(map(len, texts.values()))
        shortest += right < min(map(len, texts.values()))
    commonest = max(Counter(e.right for e in lettered).values())
    assert max(longest, shortest, commonest) <= 0.4 * len(lettered)


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_notebook_checks_its_exercises_in_order_and_ends_with_progress(notebook):
    code = [c.source for c in cells(notebook, solved=False) if c.cell_type == "code"]
    checked = re.findall(r'^check\("(\w+)", \1\)$', "\n".join(code), re.M)
    exercises = exercises_in(notebook)
    assert checked == [exercise.id for exercise in exercises]
    assert [exercise.number for exercise in exercises] == list(range(1, len(exercises) + 1))
    assert all(exercise.hints for exercise in exercises)
    assert f'progress("{notebook}", globals())' in code[-1]
    assert progress(notebook, answers(notebook)).all_passed
    assert not progress(notebook, answers(notebook, solved=False)).all_passed


def test_the_seven_discussion_questions_have_a_prose_part_and_a_model_answer():
    found = []
    for notebook in NOTEBOOKS:
        prose = "\n".join(c.source for c in cells(notebook, solved=False))
        for label, part in re.findall(
            r"^## Discussion question (\w+)(.*?)^(?=## )", prose, re.M | re.S
        ):
            name = f"{label.lower()}_explanation"
            assert name in [question.id for question in prose_questions_in(notebook)]
            assert answers(notebook)[name] and not answers(notebook, solved=False)[name].strip()
            assert re.search(
                r"\*\*Predict.*check\(.*\*\*Run.*\*\*Explain.*Model answer", part, re.S
            )
            found.append(label)
    assert sorted(found) == ["A1", "A2", "A3", "A4", "A5", "B1", "B2"]


def test_a_mistake_id_means_one_thing():
    mistakes = {mistake for exercise in all_exercises() for mistake in exercise.mistakes}
    assert len({mistake.id for mistake in mistakes}) == len(mistakes)
    assert all(mistake_title(mistake.id) == mistake.title[0] for mistake in mistakes)
    assert mistake_title("from_a_later_release") == "from_a_later_release"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_exercise_may_be_declared_in_one_language(language):
    set_language(language)
    slip = Mistake("doubled", "Doubled", "You doubled it.")
    place = {
        "id": "half",
        "notebook": "11_extra",
        "number": 1,
        "name": "Half",
        "hints": ["Divide."],
    }
    half = ValueExercise(**place, right=2, why="Yes.", wrong={slip: [8]})
    choice = ChoiceExercise(**place, right="A", replies={"A": "Yes.", "B": slip})
    verdicts = [half.judge(2), half.judge(8), half.judge(5), choice.judge("A"), choice.judge("B")]
    words = ["Yes.", "You doubled it.", "5", "Yes.", "You doubled it."]
    assert half.title == "Half" and all(
        w in v.message for w, v in zip(words, verdicts, strict=True)
    )
