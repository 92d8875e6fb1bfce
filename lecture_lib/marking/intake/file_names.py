"""Whom a file's name speaks of: as a platform writes it, or as a student does."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_")
CANVAS = re.compile(
    r"(?P<name>.+?)(?P<late>_LATE|_late)?_(?P<id>\d+)_((?P<file>\d+_.+)|(text|link)\.html$)"
)
ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon_[A-Za-z0-9]+)_(\d+_|text|link)")
BLACKBOARD = re.compile(r"(?P<name>.+)_attempt_(?P<time>\d{4}(-\d\d){5})")
BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<time>.*\d{4}.*)")
ATTACHMENT = re.compile(r"(?:(?:LATE_)?anon_[A-Za-z0-9]+|.+?_\d+)_(?P<id>\d+)_")  # in Canvas
BRIGHTSPACE_TIME = re.compile(r"([A-Za-z]{3})\w* (\d+), (\d{4}) (\d\d?)\D?(\d\d) ?([AP]M)")
EXTENSION = re.compile(
    r"(\.(ipynb|zip|txt|json|py|rar|7z|tar|gz|pdf|docx?|html?|png|jpe?g))+$", re.I
)
COPY_MARK = re.compile(r"(\s*[(（]\d+[)）]|[-_ ]+(copy ?\d*|副本|final|v\d+))+$", re.IGNORECASE)
COLAB_COPY = re.compile(r"^(.*)“(.+)”的副本(?:\.ipynb)?$|^((?:.*_)?)Copy of (.+)$")
HOMEWORK = re.compile(
    r"(第.{1,3}[次周])?(作业|练习|实验)\d*|"
    r"(?<![a-z])(hw|homework|assignment|lab|exercises?|week|untitled)[- ]?\d*(?![a-z])",
    re.IGNORECASE,
)
RESUBMITTED = re.compile(
    r"(?<=[-_ .(（\d])(re-?submi(t|tted|ssion)|late|redo|revised|fixed|corrected|updated)(?![a-z])|"
    r"补交|重交|迟交|重新提交|(修改|修订|更正|订正|最终|最新|更新)[版后]?|终稿|新版",
    re.IGNORECASE,
)
STUDENT_NUMBER = re.compile(r"\d{5,}")


class Owner(NamedTuple):
    name: str
    id: str = ""  # a platform's number, which tells two students of one name apart
    platform: str = ""


def name_pattern(notebook: str) -> re.Pattern[str]:
    """Uploading may turn the underscores of 01_causal_mask into spaces, hyphens or pluses."""
    return re.compile("[-_ +]".join(map(re.escape, notebook.split("_"))), re.IGNORECASE)


def without_colab_mark(name: str) -> str:
    copy = COLAB_COPY.match(name)
    return "".join(filter(None, copy.groups())) if copy else name


def words(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold())


def own_name(part: str, notebooks: Sequence[str]) -> str:
    """What is left of a file's name without the notebook's name and the marks of a copy."""
    stem = COPY_MARK.sub("", EXTENSION.sub("", without_colab_mark(part)))
    for notebook in notebooks:
        if len(sides := name_pattern(notebook).split(stem, maxsplit=1)) == 2:
            before, after = sides[0].rstrip("-_ ."), sides[1].strip("-_ .")
            if after in ("zh", "en") or re.fullmatch(r"\d", after):
                after = ""
            stem = "_".join(filter(None, [before, after]))
            break
    if STUDENT_NUMBER.search(stem):  # then 作业1 and 作业2 are surely one student's
        numbered = rf"(?:{HOMEWORK.pattern})([-_ ]\d{{1,2}}(?!\d))?"
        rest = re.sub(numbered, "", stem, flags=re.IGNORECASE)
        if STUDENT_NUMBER.search(rest):
            stem = re.sub(r"([-_ ])[-_ ]+", r"\1", rest).strip("-_ ")
    return stem


def canvas_match(part: str, notebooks: Sequence[str]) -> re.Match[str] | None:
    match = CANVAS.match(part)
    if not match or HOMEWORK.fullmatch(match["name"]):
        return None
    # In wang_2024001_01_causal_mask, 01 is the notebook's number and not a Canvas file's.
    return None if any(name_pattern(n).match(match["file"] or "") for n in notebooks) else match


def platform_owner(part: str, notebooks: Sequence[str]) -> Owner | None:
    if match := MOODLE.match(part):
        return Owner(match["name"], match["id"], "moodle")
    if match := ANONYMOUS.match(part):
        return Owner(match["name"], "", "anonymous")
    if match := BLACKBOARD.match(part):
        return Owner(match["name"], "", "blackboard")
    if match := BRIGHTSPACE.match(part):
        return Owner(match["name"], match["id"], "brightspace")
    if match := canvas_match(part, notebooks):
        return Owner(match["name"], match["id"], "canvas")
    return None


def is_late(part: str) -> bool:
    match = ANONYMOUS.match(part) or CANVAS.match(part)
    return bool(match and match["late"])


def attachment(part: str) -> int | None:
    """Canvas's number for an uploaded file. A later upload has a higher one."""
    match = ATTACHMENT.match(part)
    return int(match["id"]) if match else None


def time_in_name(part: str) -> datetime | None:
    """When Blackboard or Brightspace received it, by the course's clock."""
    with suppress(ValueError):
        if match := BLACKBOARD.match(part):
            return datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
        if (match := BRIGHTSPACE.match(part)) and (said := BRIGHTSPACE_TIME.match(match["time"])):
            return datetime.strptime(" ".join(said.groups()), "%b %d %Y %I %M %p")
    return None


def doubtful_canvas_owners(parts: Collection[str], notebooks: Sequence[str]) -> set[Owner]:
    """cs101_1_2021001_ann and cs101_1_2021002_bo look like two Canvas files of one student.

    They are taken for that only if the rest of the class is plainly from Canvas.
    """
    endings: dict[Owner, set[str]] = defaultdict(set)
    for part in parts:
        if (owner := platform_owner(part, notebooks)) and owner.platform == "canvas":
            match, found = canvas_match(part, notebooks), endings[owner]
            if match and match["file"] and not match["late"] and not part.endswith(".py"):
                ending = HOMEWORK.sub("", own_name(match["file"].partition("_")[2], notebooks))
                found.add(
                    "".join(word for word in words(ending) if len(word) > 1 or word.isalpha())
                )
    several = {owner for owner in endings if len(endings[owner] - {"", owner.name}) > 1}
    plain = {owner.name for owner in endings} - {owner.name for owner in several}
    return set() if len(plain) >= max(2, len(several)) else several
