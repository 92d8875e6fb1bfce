"""Every exercise of the course, found by reading the modules in `checks/`."""

import difflib
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from lecture_lib.compatibility.old_paths import new_path
from lecture_lib.grading import checks
from lecture_lib.grading.exercise import Exercise, ProseQuestion
from lecture_lib.language import tr


@cache
def declared(name: str) -> dict[str, Any]:
    """What the modules list under `name`, by id."""
    found: dict[str, Any] = {}
    # An updated handout keeps a module that its owner changed, even if ours has since moved.
    changed: dict[str, Any] = {}
    for module in pkgutil.walk_packages(checks.__path__, f"{checks.__name__}."):
        items = changed if new_path(module.name) else found
        for item in getattr(import_module(module.name), name, ()):
            if item.id in items:
                raise ValueError(f"The id {item.id!r} is used twice; see {module.name}.")
            items[item.id] = item
    return found | changed


def all_exercises() -> list[Exercise]:
    """In course order."""
    return sorted(declared("EXERCISES").values(), key=lambda e: (e.notebook, e.number))


def exercises_in(notebook: str) -> list[Exercise]:
    """Those of one notebook, such as "01_causal_mask"; none for an unknown name."""
    return [exercise for exercise in all_exercises() if exercise.notebook == notebook]


def all_questions() -> list[ProseQuestion]:
    return sorted(declared("QUESTIONS").values(), key=lambda q: (q.notebook, q.id))


def prose_questions_in(notebook: str) -> list[ProseQuestion]:
    return [question for question in all_questions() if question.notebook == notebook]


def find_exercise(exercise_id: str) -> Exercise:
    exercises = declared("EXERCISES")
    if not isinstance(exercise_id, str):
        raise TypeError(
            tr(
                'The exercise\'s id comes first, in quotes: check("rms_norm", rms_norm).',
                '第一个参数是练习的名字，要加引号：check("rms_norm", rms_norm)。',
            )
        )
    if exercise_id not in exercises:
        near = ", ".join(difflib.get_close_matches(exercise_id, exercises, cutoff=0))
        raise ValueError(
            tr(
                f"There is no graded exercise {exercise_id!r}. The nearest ids are {near}.",
                f"没有名为 {exercise_id!r} 的评分练习。最接近的名字是 {near}。",
            )
        )
    return exercises[exercise_id]


def mistake_title(mistake_id: str) -> str:
    """A few words in the current language. An id from another release stands for itself."""
    for exercise in all_exercises():
        for mistake in exercise.mistakes:
            if mistake.id == mistake_id:
                return tr(*mistake.title)
    return mistake_id
