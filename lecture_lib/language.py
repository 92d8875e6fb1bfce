"""The language of feedback, figure labels and messages meant for students."""

import sys
from functools import cache
from typing import Any

from lecture_lib.cell_errors import Adviser

LANGUAGES = ("en", "zh")
_language = "en"


def set_language(language: str) -> None:
    """Choose "en" or "zh". Every notebook does so in its first cell.

    From then on, a cell that fails in a familiar way also says, in that language, what to do.
    """
    global _language
    if language not in LANGUAGES:
        raise ValueError(f"language must be one of {list(LANGUAGES)}, not {language!r}.")
    _language = language
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        advise_in(shell)


@cache
def advise_in(shell: Any) -> Adviser:
    return Adviser(shell, lambda advice: print("⚠", tr(*advice)))


def get_language() -> str:
    return _language


def tr(english: str, chinese: str) -> str:
    """The text in the current language."""
    return chinese if _language == "zh" else english
