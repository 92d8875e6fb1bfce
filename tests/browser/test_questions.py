"""The questions on the site give the verdicts that `check` gives."""

import math
import random
import re

import numpy as np
import pytest

from lecture_lib import check, set_language
from lecture_lib.authoring.site.parts import FILES
from lecture_lib.authoring.site.questions import rules_of, wrong_cell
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
# For each exercise: what is meant, and ways to type it. None cannot be read.
TYPED = {
    "entropy_floor": [
        (0.693, ["0,693", "0，693", "0。693", "0.693 nats", "≈ 0.693 nats per token", "69.3%"]),
        (0.693, ["ln2", "LN(16) / 4", "ln 16 / 4 = 0.693", "6.93×10⁻¹", "The answer is .693."]),
        (0.693, ["约 0.693 奈特/token", "零点六九三", "答案是０．６９３"]),
        (0.5, ["50%", "½", "1/2", "百分之五十", "二分之一"]),
        (4, ["2²", "four", "2 × 2", "√16"]),
        ({"ask": [2952, 2.952]}, ["2,952"]),
        ({"ask": [1]}, ["1 bit", "1 比特"]),
        (None, ["<img src=x>", "alert(1)", "[[1], [2, 3]]", "1/0", "constructor(1)", "(((", "."]),
    ],
    "cache_numbers": [
        (18432000, ["18,432,000", "18.432.000", "18 432 000", "18.432M", "1843.2万"]),
        (1320, ["1,320", "一千三百二十", "1320 个参数", "1320 bytes", "1320字节"]),
        ({"ask": [1.32, 1320]}, ["1.320"]),
        ({"ask": [31]}, ["31 KB"]),
    ],
    "apple_changes": [
        ([0, 0, 1, 1], ["0 0 1 1", "0011", "0、0、1、1", "0; 0; 1; 1", "False False True True"]),
        ([0, 0, 1], ["0 0 1"]),
    ],
    "broadcast_shape": [([1, 2, 3], ["[1 2 3]", "1×2×3", "torch.Size([1, 2, 3])", "1、2和3"])],
    "masked_weights": [([0.25, 0.75, 0], ["25%, 75%, 0", "1/4 3/4 0", "0,25 0,75 0"])],
    "active_parameters": [([4800, 1200], ["4,800 1,200", "total = 4800, active = 1200"])],
    "norms_by_hand": [
        ([[1, -1], [0.2, 1.4]], ["1 -1; 0,2 1,4", "[1 -1] [.2 1.4]", "(1, −1) (0.2, 1.4)"]),
        ({"ask": [[[1, 2], [3, 4]]]}, ["1 2 3 4"]),
    ],
}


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
    as_text = ["［1.503，1.503］", "[[−1, 1], [0.2, 1.4]]", " 20 "]
    as_text += [] if right.ndim else ["18,432,000"]  # where a list is asked for, the page reads one
    return pairs + [(text, text) for text in as_text]


def counted_from_one(sentence):
    found = re.search(r"\[(\d), (\d)\].*(True|False).*(?:True|False)", sentence)
    if not found:
        return sentence
    return wrong_cell(int(found[1]), int(found[2]), int(found[3] == "False"))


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
                if isinstance(exercise, MaskExercise):
                    words = [counted_from_one(sentence) for sentence in words]
                if shown[0] == "unread":  # the page asks, where Python would have found a fault
                    assert result.status == "failed", (exercise.id, typed)
                    continue
                assert shown == [result.status, result.mistake, words], (exercise.id, typed)
                n_answers += 1
    assert n_answers > 700


def test_a_part_of_each_discussion_question_needs_no_python(site):
    short = [exercise.id for exercise in all_exercises() if rules_of(exercise)]
    pages = "".join(path.read_text(encoding="utf-8") for path in site.glob("exercises/*.html"))
    sections = [s for s in pages.split("<h2>") if s.startswith("Discussion question")]
    assert len(sections) == 7 and all(any(f'id="{n}"' in s for n in short) for s in sections)


def test_answers_are_read_as_people_type_them(page):
    rules = {each.id: rules_of(each) for each in all_exercises() if each.id in TYPED}
    for script in ("numbers.js", "typed.js"):
        page.add_script_tag(path=FILES / "static" / script)
    read = """([texts, rules]) => texts.map((text) => {
      const { values, unsure } = readingsOf(text, rules, "bytes");
      const rounded = JSON.parse(JSON.stringify(values, (_, v) => v.toFixed ? +v.toFixed(3) : v));
      return unsure ? { ask: rounded } : rounded[0] ?? null;
    })"""
    for name, groups in TYPED.items():
        for meant, texts in groups:
            got = page.evaluate(read, [texts, rules[name]])
            assert dict(zip(texts, got, strict=True)) == dict.fromkeys(texts, meant)


def test_a_student_answers_on_a_phone_and_comes_back(address, quick_page):
    def answer(form, typed):
        form.get_by_role("textbox").fill(typed)
        quick_page.keyboard.press("Enter")
        return form.inner_text()

    quick_page.set_viewport_size({"width": 390, "height": 844})
    quick_page.goto(f"{address}/exercises/01_causal_mask.html")
    mask = quick_page.locator("#three_position_mask")
    for places, words in [
        (["21", "31", "32"], "row 1, column 1: yours is 0"),
        (["11", "22", "33"], "✓ passed"),
    ]:
        for row, column in places:
            mask.get_by_label(f"row {row}, column {column}").press("Space")
        quick_page.keyboard.press("Enter")
        assert words in mask.inner_text()

    number, run = (
        quick_page.locator("#three_position_output"),
        quick_page.get_by_text("layer 2: masked"),
    )
    assert "Write a number" in answer(number, "<img src=x>")
    assert "✗ not right yet" in answer(number, "1 2") and not run.is_visible()
    number.get_by_text("Hint 1").press("Enter")
    assert "Hint 2" in answer(number, "1 3")
    assert "Do you mean" in answer(number, "1,503 1,503") and not run.is_visible()
    number.get_by_role("button", name="[1.5030, 1.5030]").press("Enter")
    assert "✓ passed" in number.inner_text() and run.is_visible()

    floor, choice = quick_page.locator("#entropy_floor"), quick_page.locator("#mask_reason")
    assert "✓ passed" in answer(floor, "0,693")
    floor.get_by_role("textbox").fill("0,7777")
    assert "✓" not in floor.inner_text()
    choice.get_by_label("B", exact=True).press("Space")
    quick_page.keyboard.press("Enter")

    quick_page.reload()
    statuses = quick_page.locator(".verdict").evaluate_all(
        "all => all.map((e) => e.dataset.status)"
    )
    assert statuses == ["passed", "passed", None, None, "failed", None] and run.is_visible()
    assert floor.get_by_role("textbox").input_value() == "0,7777"
    quick_page.goto(f"{address}/zh/index.html")  # the editions share their progress
    assert "答对 2/6" in quick_page.locator("td", has_text=re.compile("练习 1(?!\\d)")).inner_text()
