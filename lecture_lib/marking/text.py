"""Text that is shown in two languages, and text that came from a student."""

import hashlib
import json
import re
from typing import NamedTuple

from lecture_lib.language import tr


class Note(NamedTuple):
    """A remark that the student and the instructor each read in their own language."""

    english: str
    chinese: str

    def __str__(self) -> str:
        return tr(self.english, self.chinese)

    def about(self, file: str) -> "Note":
        return Note(f"{file}: {self.english}", f"{file}：{self.chinese}")


class Unreadable(ValueError):
    """A file that cannot be used, and why."""

    def __init__(self, english: str, chinese: str) -> None:
        self.note = Note(english, chinese)
        super().__init__(str(self.note))


def printable(text: str, longest: int = 20_000) -> str:
    """Without terminal controls and half characters, and cut to a length."""
    cut = text if len(text) <= longest else text[:longest] + " […]"
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", cut.replace("\r\n", "\n"))


def digest(*parts: object) -> str:
    """A short name for any values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode("ascii")).hexdigest()[:32]
