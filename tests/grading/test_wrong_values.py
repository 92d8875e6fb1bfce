"""A wrong number is told a mistake that gives it, or else something true of the number."""

import json
import math
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from lecture_lib import check, set_language
from lecture_lib.authoring.site import questions
from lecture_lib.grading.arrays import read_numbers
from lecture_lib.grading.registry import all_exercises
from lecture_lib.grading.value_remarks import REMARKS
from lecture_lib.grading.values import MaskExercise, ValueExercise

VALUES = [exercise for exercise in all_exercises() if isinstance(exercise, ValueExercise)]
CHINESE = re.compile(r"[\u4e00-\u9fff]{4}")
NAMED = [  # with whether it takes more than one mistake
    ("perplexity", 64, "losses_summed", False),
    ("perplexity", 1 / 64, "losses_summed", True),
    ("cache_numbers", 768_000, "one_layer_cached", True),
    ("cache_numbers", 768, "one_token_cached", True),
    ("block_parameters", 1000, "gate_not_counted", True),
    ("module_weight_count", 17, "bias_not_counted", False),  # two other mistakes give it too
    ("weight_after_step", -4, "learning_rate_left_out", True),
    ("entropy_floor", 4, "wrong_logarithm", True),
    ("three_position_output", [0.788, 0.788], "inputs_mixed", True),
    ("norms_by_hand", [[-0.707, 0.707], [-0.6, 0.6]], "mean_subtracted", True),
    ("cross_visibility", [[0, 1, 1, 1], [0, 0, 1, 1]], "mask_flipped", True),
]
REMARKED = [
    ("three_position_output", [1.5, 1.5], "close, but not close enough"),
    ("three_position_output", [12.28, 12.28], "between 0 and 2"),
    ("masked_weights", [1, 3, 0], "do not add up to 1"),
    ("masked_weights", [0.75, 0.25, 0], "not in the correct order"),
    ("perplexity", 0, "less than 1"),  # within the tolerance of 1/64, and not that mistake
    ("perplexity", 8, "too large by a whole factor"),
    ("perplexity", 21.33, "Your number is too large."),
    ("perplexity", math.inf, "an infinity or a NaN"),
    ("entropy_floor", 2, "e to the power of"),
    ("entropy_floor", 1.443, "the reciprocal"),
    ("entropy_floor", -0.693, "never negative"),
    ("weight_after_step", -3.5, "its sign is not"),
    ("weight_after_step", 1.2528, "the natural logarithm"),
    ("cache_numbers", 12_000, "too small by a whole factor"),
    ("cache_numbers", 18.432, "has a fraction"),
    ("block_parameters", 1170, "Your number is too small."),
    ("rotary_scores", [0.25, 0.25, 0], "off by the same factor"),
    ("cross_shapes", [[4, 4], [4, 16]], "except at [0, 1],"),
    ("broadcast_shape", [1, 3, 1], "None of your entries"),
    ("apple_changes", [0, 1, 1, 1], "1 of your 1s should be 0."),
    ("apple_changes", [0, 0, 2, 1], "Each entry here is 0 or 1"),
    ("blind_rows", [[0, 0, 1, 1], [1, 0, 0, 0]], "2 of your 1s should be 0, and 1 of your 0s"),
    ("three_position_mask", np.eye(3).tolist(), "3 of your 0s should be 1."),
]
ON_THE_SITE = """
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"));
const replies = cases.flatMap(([rules, answers]) => answers.map((answer) => {
  const got = rules.kind === "mask" ? answer : readingsOf(unmistakable(answer), rules).values[0];
  const [reply, ...words] = judge(rules, got);
  return [reply.mistake, filled(reply.html, words)];
}));
process.stdout.write(JSON.stringify(replies));
"""


def each(exercises):
    return pytest.mark.parametrize("exercise", exercises, ids=lambda exercise: exercise.id)


def wrong_values(exercise):
    right, chance = read_numbers(exercise.right), np.random.default_rng(0)
    if isinstance(exercise, MaskExercise):
        return [abs(right - (chance.random(right.shape) < 0.4)) for _ in range(6)]
    return [right + 0.37, -right, 3 * right, right / 5, 1.01 * right, np.flip(right) + 1, 1 - right]


@pytest.mark.parametrize(("name", "answer", "mistake", "combined"), NAMED)
def test_a_value_of_one_or_more_slips_is_told_one_of_them(name, answer, mistake, combined):
    result = check(name, answer)
    assert (result.mistake, "more than one mistake" in result.message) == (mistake, combined)


@pytest.mark.parametrize(("name", "answer", "words"), REMARKED)
def test_any_other_value_gets_a_remark_and_no_cause(name, answer, words):
    result = check(name, answer)
    assert (result.status, result.mistake) == ("failed", None) and words in result.message
    set_language("zh")
    assert CHINESE.search(check(name, answer).message.partition("。")[2])


def test_every_remark_is_reached():
    messages = [check(name, answer).message for name, answer, _ in REMARKED]
    for english, _ in REMARKS.values():
        pattern = re.escape(english).replace(r"\{\}", ".+")
        assert any(re.search(pattern, message) for message in messages), english


@each(VALUES)
def test_no_reply_is_a_hint_and_the_declaration_fits_the_right_answer(exercise):
    for value in wrong_values(exercise):
        assert exercise.hints[0][0] not in check(exercise.id, value).message
    for known in exercise.known_values:
        assert check(exercise.id, known.numbers).mistake == known.mistake.id
    right = read_numbers(exercise.right)
    assert all(bound.hold(right, exercise.tolerance) for bound in exercise.bounds)
    assert not exercise.formula or check(exercise.id, exercise.formula())


def as_on_the_grid(reply):
    """The site's grid counts from 1, and has no True or False."""

    def cell(found):
        row, column = int(found[1]) + 1, int(found[2]) + 1
        yours, right = (int(word == "True") for word in found.group(3, 4))
        return f"in row {row}, column {column}: yours is {yours}, and it should be {right}"

    python = r"\[(\d+), (\d+)\], counting from 0: yours is (\w+), and it should be (\w+)"
    return re.sub(python, cell, reply)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_sites_script_gives_the_same_replies(tmp_path):
    cases, wanted = [], []
    for exercise in VALUES:
        listed = [row[1] for row in NAMED + REMARKED if row[0] == exercise.id]
        known = [known.numbers for known in exercise.known_values]
        values = map(read_numbers, [*listed, *known, *wrong_values(exercise)])
        answers = [value.tolist() for value in values if np.isfinite(value).all()]
        cases.append([questions.rules_of(exercise), answers])
        results = map(exercise.judge, answers)
        wanted += [[r.mistake, as_on_the_grid(unescape(r._repr_html_()))] for r in results]
    static = Path(questions.__file__).parent / "files" / "static"
    names = ("numbers.js", "typed.js", "questions.js")
    script = "".join((static / name).read_text("utf-8") for name in names)
    (script_path := tmp_path / "script.js").write_text(script + ON_THE_SITE, "utf-8")
    run = subprocess.run(
        ["node", script_path], input=json.dumps(cases), capture_output=True, encoding="utf-8"
    )
    assert run.returncode == 0, run.stderr
    assert [[mistake, unescape(html)] for mistake, html in json.loads(run.stdout)] == wanted
