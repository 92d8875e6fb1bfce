"""What a diagnosis starts from, and what it hands back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lecture_lib.grading.arrays import agree
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.running import Line

Function = Callable[..., Any]
Outcome = np.ndarray | BaseException
GENERAL_MISTAKES: list[Mistake] = []


def general(name: str, title: Text, english: str, chinese: str) -> Mistake:
    """Declare a mistake that any function exercise can name. `{...}` is filled in by a Cause."""
    GENERAL_MISTAKES.append(Mistake(name, title, (english, chinese)))
    return GENERAL_MISTAKES[-1]


@dataclass(frozen=True)
class Fitted:
    """A mistake with an unknown in it, such as "some other scale".

    `closest(got, *arguments)` returns what that mistake could give that is nearest to `got`.
    """

    closest: Function


class Trial(NamedTuple):
    """The answer on one case."""

    about: Text
    clue: Text | None  # to say if no cause is found
    arguments: tuple[Any, ...]
    right: np.ndarray
    got: Outcome
    tolerance: float

    def accepts(self, outcome: Outcome) -> bool:
        return isinstance(outcome, np.ndarray) and agree(outcome, self.right, self.tolerance)


@dataclass(frozen=True)
class Evidence:
    answer: Function
    right: Function
    parameters: Sequence[str]
    run: Callable[[Function, Sequence[Any]], Outcome]  # on copies of the arguments
    trials: Sequence[Trial]
    returns_mask: bool
    wrong: Mapping[Mistake, Sequence[Function | Fitted]]  # those with an id of their own
    together: Callable[[int], Iterable[tuple[list[Mistake], Function]]]  # n mistakes at once

    @property
    def misses(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.accepts(trial.got)]


class Cause(NamedTuple):
    mistake: Mistake
    details: Mapping[str, object] = {}  # for the blanks in the mistake's advice
    line: Line | None = None
    trial: Trial | None = None  # where it shows, if not on the first miss
    proven: bool = False  # changing that line alone makes the answer pass
    is_one_of_several: bool = False
