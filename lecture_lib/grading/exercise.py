"""What every exercise has, whatever kind of answer it takes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lecture_lib.grading.result import Result
from lecture_lib.language import tr

Text = tuple[str, str]  # English, Chinese


@dataclass(frozen=True)
class Mistake:
    id: str
    title: Text  # a few words, for tables and charts
    advice: Text  # what was misunderstood and where to look; never the solution


@dataclass(frozen=True, kw_only=True, eq=False)
class Exercise(ABC):
    id: str  # also the name of the answer in the notebook; never changed once released
    notebook: str  # such as 01_causal_mask
    number: int  # its place in that notebook
    name: Text
    hints: Sequence[Text]  # from a nudge to nearly the method

    @property
    def title(self) -> str:
        return tr(*self.name)

    @property
    @abstractmethod
    def mistakes(self) -> list[Mistake]:
        """The mistakes that this exercise can name."""

    @abstractmethod
    def judge(self, answer: Any) -> Result:
        """The verdict on an answer that is not blank."""


@dataclass(frozen=True, kw_only=True)
class ProseQuestion:
    """Answered with a string, which a teacher may read and no program scores."""

    id: str
    notebook: str
    text: Text

    @property
    def question(self) -> str:
        return tr(*self.text)
