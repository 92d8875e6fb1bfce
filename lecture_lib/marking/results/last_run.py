"""What the last finished run showed the instructor, and how the totals have changed since."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lecture_lib.files import write_atomically
from lecture_lib.marking.intake.directory import Directory
from lecture_lib.marking.results.manual import TOTAL, Scored
from lecture_lib.marking.text import Note, Unreadable

CAUSES = {
    "attempt": Note("a new attempt", "有新的提交"),
    "manual": Note("your manual marks", "人工评分有变动"),
    "assignment": Note("the assignment's points changed", "作业的分值有变动"),
    "lateness": Note("the late penalty changed", "迟交扣分有变动"),
    "checks": Note(
        "marked again, since the checks, limits or packages changed",
        "检查程序、限制或软件包有变动，已重新批改",
    ),
}
MARKED_AGAIN = Note("marked again", "已重新批改")


@dataclass
class Shown:
    """Of one student."""

    student: str
    student_id: str = ""
    total: str = ""  # as in the gradebook
    versions: dict[str, str] = field(default_factory=dict)  # as in `Marks`
    scored: Scored = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)  # a hash of each thing in CAUSES


def read_last_run(path: Path) -> list[Shown]:
    try:
        return [Shown(**each) for each in json.loads(path.read_bytes())]
    except (ValueError, TypeError):
        raise Unreadable(
            f"{path} is damaged. Restore it; or delete it, and then make sure yourself that each "
            "manual score is for the student's latest work.",
            f"{path} 已损坏。请恢复它；或者删除它，并自行核对每个人工分数是否针对学生最新的作业。",
        ) from None


def save_last_run(path: Path, students: Iterable[Shown]) -> None:
    write_atomically(path, json.dumps([asdict(shown) for shown in students]))


def by_todays_names(earlier: Iterable[Shown], directory: Directory) -> dict[str, Shown]:
    """A roster, or a second student of the same name, changes what a student is called."""
    found = {}
    for shown in sorted(earlier, key=lambda shown: shown.student in directory.names):
        found[directory.find(shown.student, shown.student_id) or shown.student] = shown
    return found


def version_of(item: str, notebook: str | None, versions: Mapping[str, str]) -> str | None:
    return versions.get(item) or versions.get(notebook or TOTAL) or versions.get(TOTAL)


def reasons(before: Shown | None, now: Shown) -> list[Note]:
    if before is None or before.versions.get(TOTAL) not in (None, now.versions[TOTAL]):
        return [CAUSES["attempt"]]
    changed = [name for name, old in before.causes.items() if old != now.causes.get(name)]
    return [CAUSES[name] for name in changed] or [MARKED_AGAIN]
