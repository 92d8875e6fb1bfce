"""An exercise's mistakes as independent options of one reference, so that they can be combined."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import Any

from lecture_lib.grading.diagnosis.evidence import GENERAL_MISTAKES, Function
from lecture_lib.grading.exercise import Mistake

Settings = Mapping[Mistake, Sequence[Any]]  # the values of one keyword that make each mistake


class Options:
    """`reference` is right if it gets no keyword. Each keyword changes one of its steps."""

    def __init__(self, reference: Function, **keywords: Settings) -> None:
        self.reference, self.keywords = reference, keywords

    def together(self, n: int) -> Iterator[tuple[list[Mistake], Function]]:
        """Every way to make n mistakes at once, each in a different step."""
        choices = [
            [(keyword, value, mistake) for mistake, values in settings.items() for value in values]
            for keyword, settings in self.keywords.items()
        ]
        for steps in combinations(choices, n):
            for chosen in product(*steps):
                wrong = partial(self.reference, **{keyword: value for keyword, value, _ in chosen})
                yield [mistake for _, _, mistake in chosen], wrong

    def own_mistakes(self) -> dict[Mistake, list[Function]]:
        """Those that have an id of their own, and the ways to make each alone."""
        general, found = {mistake.id for mistake in GENERAL_MISTAKES}, dict[Mistake, list[Any]]()
        for (mistake,), wrong in self.together(1):
            if mistake.id not in general:
                found.setdefault(mistake, []).append(wrong)
        return found


def a_case_of(general: Mistake, english: str, chinese: str) -> Mistake:
    """A mistake that is counted under a general one's id, and explained in its own words.

    The words describe what the answer computes, since that is all that a match shows.
    """
    return replace(general, advice=(english, chinese))
