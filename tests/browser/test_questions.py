"""The questions on the site give the verdicts that `check` gives."""

import math
import random
import re

import numpy as np
import pytest

from lecture_lib import check, set_language
from lecture_lib.authoring.site.questions import rules_of
from lecture_lib.grading.arrays import read_numbers
from lecture_lib.grading.registry import all_exercises, exercises_in
from lecture_lib.grading.values import ChoiceExercise, MaskExercise, ValueExercise

pytestmark = pytest.mark.browser
# Fills in a form and sends it. Returns what the page then shows, beside how it would show `html`.
ANSWER = """([id, answer, html]) => {
  const form = document.getElementById(id), box = form.querySelector(".verdict");
  if (typeof answer === "string") form.elements.answer.value = answer;
  else form.querySelectorAll("input").forEach((cell, n) => (cell.checked = answer.flat()[n]));
  form.requestSubmit();
  const python = Object.assign(document.createElement("div"), { innerHTML: html });
  const words = (e) => [...e.querySelectorAll("p, summary")].map((p) => p.textContent);
  return [[box.dataset.status, box.dataset.mistake || null, words(box)], words(python)];
}"""
ARITHMETIC = [
    *["(math.log(8) + math.log(2)) / 4", "math.log(16)/4", "2 ** -1 + -2 ** 2 * -.05", "6.93e-1"],
    *[
        "7 // 2",
        "1 - 2 - 3",
        "8 / 4 / 2",
        "2 ** 3 ** 2",
        "18_432_000",
        "math.exp(1) * math.sqrt(4)",
    ],
    *["(0.693,)", "[[0.693]]", "[True, False,]", "(1, 2), (3, 4)", "[]"],
]


def answers_to(exercise):
    """As typed on the page, and as given to `check`."""
    if isinstance(exercise, ChoiceExercise):
        return [(option, option) for option in exercise.replies]
    right, chance = read_numbers(exercise.right), random.Random(0)
    known = [right, *(read_numbers(v) for values in exercise.wrong.values() for v in values)]
    if isinstance(exercise, MaskExercise):
        guesses = [np.reshape(chance.choices([0, 1], k=right.size), right.shape) for _ in range(9)]
        return [(mask.tolist(), mask) for mask in known + guesses]
    near = [value + n * exercise.tolerance for value in known for n in (-1.1, 0.9)]
    others = [right + 0.37, right[None], right[..., None], np.ones((2, 5)), np.float64(17)]
    typed = [str(value.tolist()) for value in known + near + others] + ARITHMETIC
    pairs = [(text, eval(text, {"math": math})) for text in typed]
    as_text = ["18,432,000", "［1.503，1.503］", "[[−1, 1], [0.2, 1.4]]", " 20 "]
    return pairs + [(text, text) for text in as_text]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.exhaustive
def test_verdict_mistake_words_and_hints_are_checks(site, address, page, language):
    set_language(language)
    folder, n_answers = "zh/exercises" if language == "zh" else "exercises", 0
    for path in sorted((site / folder).glob("*.html")):
        page.goto(f"{address}/{folder}/{path.name}")
        exercises = exercises_in(path.stem)
        short = [e for e in exercises if isinstance(e, ValueExercise | ChoiceExercise)]
        assert page.locator("form.question").count() == len(short)
        assert page.locator(".run-note").count() > len(exercises) - len(short)
        for exercise in short:
            for typed, value in answers_to(exercise):
                result = check(exercise.id, value)
                if re.search("1,000", result.message):  # a remark on Python's commas
                    continue
                shown, words = page.evaluate(ANSWER, [exercise.id, typed, result._repr_html_()])
                assert shown == [result.status, result.mistake, words], (exercise.id, typed)
                n_answers += 1
    assert n_answers > 700


def test_a_part_of_each_discussion_question_needs_no_python(site):
    short = [exercise.id for exercise in all_exercises() if rules_of(exercise)]
    pages = "".join(path.read_text(encoding="utf-8") for path in site.glob("exercises/*.html"))
    sections = [s for s in pages.split("<h2>") if s.startswith("Discussion question")]
    assert len(sections) == 7 and all(any(f'id="{n}"' in s for n in short) for s in sections)


def test_a_student_taps_types_chooses_and_opens_hints(address, page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{address}/exercises/01_causal_mask.html")
    mask = page.locator("#three_position_mask")
    for places, words in [(["21", "31", "32"], "from itself"), (["11", "22", "33"], "✓ passed")]:
        for row, column in places:
            mask.get_by_label(f"row {row}, column {column}").click()
        mask.get_by_role("button").click()
        assert words in mask.inner_text()

    number, run = page.locator("#three_position_output"), page.get_by_text("layer 2: masked")
    for typed in ["<img src=x>", "alert(1)", "[[1], [2, 3]]", "1/0", "constructor(1)", "((("]:
        number.get_by_role("textbox").fill(typed)
        page.keyboard.press("Enter")
        assert "Write a number" in number.inner_text() and not run.is_visible()
    number.get_by_text("Hint 1").click()
    assert "Hint 2" in number.inner_text()
    number.get_by_role("textbox").fill("three_position_output = [1.503，1.503]")
    page.keyboard.press("Enter")
    assert "✓ passed" in number.inner_text() and run.is_visible()

    choice = page.locator("#mask_reason")
    choice.get_by_label("B", exact=True).check()
    page.keyboard.press("Enter")
    assert "✗ not right yet" in choice.inner_text()
    page.locator(".run-note a").last.click()
    page.get_by_role("link", name="download the course").wait_for()
