"""What every exercise has, whatever kind of answer it takes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lecture_lib.grading.result import Result
from lecture_lib.language import tr

Text = tuple[str, str] | str  # English and Chinese; or, in a declaration, one text for both
WORDED = ("name", "title", "advice", "why", "text", "about", "clue")


def as_pair(text: Any) -> Any:
    return (text, text) if isinstance(text, str) else text


class Worded:
    """Makes a pair of each text that is declared in one language only."""

    def __post_init__(self) -> None:
        fields = vars(self)
        fields.update({name: as_pair(fields[name]) for name in WORDED if name in fields})
        if "hints" in fields:
            fields["hints"] = [as_pair(hint) for hint in fields["hints"]]
        if "replies" in fields:
            fields["replies"] = {key: as_pair(reply) for key, reply in fields["replies"].items()}


@dataclass(frozen=True)
class Mistake(Worded):
    id: str
    title: Text  # a few words, for tables and charts
    advice: Text  # what was misunderstood and where to look; never the solution


@dataclass(frozen=True, kw_only=True, eq=False)
class Exercise(Worded, ABC):
    id: str  # also the name of the answer in the notebook; never changed once released
    notebook: str  # such as 01_causal_mask
    number: int  # its place in that notebook
    name: Text
    hints: Sequence[Text]  # from a nudge to nearly the method
    added_later: bool = False  # a released copy of its notebook lacks it, and is complete without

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
class ProseQuestion(Worded):
    """Answered with a string, which a teacher may read and no program scores."""

    id: str
    notebook: str
    text: Text

    @property
    def question(self) -> str:
        return tr(*self.text)
