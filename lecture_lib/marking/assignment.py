"""What is marked, for how many points, and by when."""

import difflib
import math
import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from lecture_lib.cell_errors import full_width_advice
from lecture_lib.marking.catalogue import Catalogue, from_the_checks
from lecture_lib.marking.sheets import read_typed
from lecture_lib.marking.text import Note, Unreadable

KEYS = ("title", "due", "points", "late", "extensions", "guide")


@dataclass(frozen=True)
class Assignment:
    title: str | None  # None if there is no assignment file
    points: dict[str, float]
    due: datetime | None = None
    percent_per_day: float = 0
    extensions: dict[str, datetime] = field(default_factory=dict)  # by a student's id or name
    guides: dict[str, Note] = field(default_factory=dict)  # for scoring the prose questions

    @property
    def maximum(self) -> float:
        return sum(self.points.values())


def every_exercise(course: Catalogue) -> Assignment:
    return Assignment(None, dict.fromkeys(course.exercises, 1.0))


def require_known(name: str, known: Collection[str]) -> None:
    if name not in known:
        near = ", ".join(difflib.get_close_matches(name.lower(), known, cutoff=0))
        raise Unreadable(
            f"`{name}` is unknown. The nearest are {near}.",
            f"没有 `{name}` 这一项。最接近的是 {near}。",
        )


def read_assignment(
    path: Path, encoding: str | None = None, course: Catalogue | None = None
) -> Assignment:
    text = read_typed(path, encoding)
    try:
        return assignment_from(tomllib.loads(text), course or from_the_checks())
    except tomllib.TOMLDecodeError as error:
        english, chinese = (
            a.replace("Python", "TOML") for a in full_width_advice(text) or ["", ""]
        )
        raise Unreadable(
            f"{path} is not valid TOML: {error}. {english}".strip(),
            f"{path} 不是有效的 TOML：{error}。{chinese}",
        ) from None
    except Unreadable as error:
        raise Unreadable(*error.note.about(str(path))) from None


def assignment_from(content: dict[str, Any], course: Catalogue) -> Assignment:
    if others := sorted(content.keys() - set(KEYS)):
        raise Unreadable(
            f"It may hold {', '.join(KEYS)}, and has `{others[0]}`.",
            f"其中只能有 {'、'.join(KEYS)}，却出现了 `{others[0]}`。",
        )
    title, points, late = content.get("title"), table(content, "points"), table(content, "late")
    if not isinstance(title, str) or not title.strip():
        raise Unreadable(
            'It must begin with a title, such as: title = "Homework 1"',
            '开头必须有标题，例如：title = "作业 1"',
        )
    if not points:
        raise Unreadable(
            "It needs a [points] table, with lines such as: rms_norm = 2",
            "需要一个 [points] 表，每行形如：rms_norm = 2",
        )
    for name in points:
        require_known(name, course.items)
    for name in late:
        require_known(name, ["percent_per_day"])
    if (late or content.get("extensions")) and "due" not in content:
        raise Unreadable(
            "[late] and [extensions] need a line such as `due = 2027-03-01T23:59:00Z`, under the "
            "title.",
            "要使用 [late] 或 [extensions]，须在标题下写明截止时间，"
            "例如 `due = 2027-03-01T23:59:00+08:00`。",
        )
    return Assignment(
        title.strip(),
        {name: amount(name, value) for name, value in points.items()},
        moment("due", content["due"]) if "due" in content else None,
        amount("percent_per_day", late.get("percent_per_day", 0), most=100),
        {who: moment(who, value) for who, value in table(content, "extensions").items()},
        {name: guide(name, text, course) for name, text in table(content, "guide").items()},
    )


def table(content: dict[str, Any], name: str) -> dict[str, Any]:
    found = content.get(name, {})
    if not isinstance(found, dict):
        raise Unreadable(
            f"`{name}` must be a table: a line [{name}], with its entries below.",
            f"`{name}` 必须是一个表：先写一行 [{name}]，再在下面写各项。",
        )
    if "due" in found:
        raise Unreadable(
            f"`due` stands in [{name}]. Move it up, to just under the title.",
            f"`due` 写在了 [{name}] 里。请把它移到标题的下一行。",
        )
    return found


def amount(name: str, value: Any, most: float = math.inf) -> float:
    if type(value) not in (int, float) or not 0 <= value <= most or value == math.inf:
        english, chinese = ("0 or more", "不小于 0")
        if most < math.inf:
            english, chinese = f"from 0 to {most:g}", f"从 0 到 {most:g}"
        raise Unreadable(
            f"`{name}` needs a number, {english}, and has {value!r}.",
            f"`{name}` 应当是一个{chinese} 的数，现在是 {value!r}。",
        )
    return float(value)


def moment(name: str, value: Any) -> datetime:
    """A date alone lasts to its end. With no time zone, it is this computer's."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = (date if len(value.strip()) <= 10 else datetime).fromisoformat(value.strip())
    if type(value) is date:
        value = datetime.combine(value, time(23, 59, 59))
    if not isinstance(value, datetime) or not 1971 <= value.year < 3000:
        raise Unreadable(
            f"`{name}` needs a time such as 2027-03-01T23:59:00Z, and has {value}.",
            f"`{name}` 应当是形如 2027-03-01T23:59:00+08:00 的时间，现在是 {value}。",
        )
    return value if value.tzinfo else value.astimezone()


def guide(name: str, text: Any, course: Catalogue) -> Note:
    require_known(name, course.questions)
    both = text if isinstance(text, dict) else {"en": text}
    if not both or both.keys() - {"en", "zh"} or not all(type(t) is str for t in both.values()):
        raise Unreadable(
            f"The guide to `{name}` must be a text in quotes, or the two texts `en` and `zh`.",
            f"`{name}` 的评分要点应当是一段带引号的文字，或 `en` 和 `zh` 两段文字。",
        )
    either = next(iter(both.values()))
    return Note(both.get("en", either).strip(), both.get("zh", either).strip())
