"""The language of feedback, figure labels and messages meant for students."""

LANGUAGES = ("en", "zh")
_language = "en"


def set_language(language: str) -> None:
    """Choose "en" or "zh". Every notebook does so in its first cell."""
    global _language
    if language not in LANGUAGES:
        raise ValueError(f"language must be one of {list(LANGUAGES)}, not {language!r}.")
    _language = language


def get_language() -> str:
    return _language


def tr(english: str, chinese: str) -> str:
    """The text in the current language."""
    return chinese if _language == "zh" else english
