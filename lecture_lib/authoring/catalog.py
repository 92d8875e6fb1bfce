"""Which notebooks a course folder has, where each one lives, and the links between them."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path

from lecture_lib.language import LANGUAGES

FOLDERS = {"lesson": "notebooks", "exercise": "exercises", "solution": "exercises/solutions"}
START = "00_start"


@dataclass(frozen=True)
class Edition:
    """One generated notebook. Its paths are relative to the course folder."""

    name: str  # such as 01_causal_mask
    kind: str  # a key of FOLDERS
    language: str

    @property
    def source(self) -> str:
        return f"{'notebooks' if self.kind == 'lesson' else 'exercises'}/src/{self.name}.py"

    @property
    def path(self) -> str:
        return f"{FOLDERS[self.kind]}/{'zh/' if self.language == 'zh' else ''}{self.name}.ipynb"

    def link_to(self, other: "Edition") -> str:
        return posixpath.relpath(other.path, posixpath.dirname(self.path))


def editions(root: Path) -> list[Edition]:
    """Every notebook that the sources under root give, lessons first and in order."""
    found = [
        Edition(source.stem, kind, language)
        for kind in FOLDERS
        for source in sorted(root.glob(Edition("*", kind, "en").source))
        for language in LANGUAGES
    ]
    if not found:
        raise ValueError(f"{root} has no notebooks/src folder with sources: is it the course?")
    return found


def built_editions(root: Path) -> list[Edition]:
    """The course's notebooks that lie under root, which need not have their sources.

    A name counts if both languages have it, so a student's scratch notebook is left out.
    """
    found = [
        Edition(path.stem, kind, language)
        for kind in FOLDERS
        for path in sorted(root.glob(Edition("*", kind, "en").path))
        if all((root / Edition(path.stem, kind, each).path).exists() for each in LANGUAGES)
        and re.fullmatch(r"\w+", path.stem)
        and not path.stem.startswith("Untitled")
        for language in LANGUAGES
    ]
    if not found:
        raise ValueError(f"{root} has no notebooks folder with lessons: is it the course?")
    return found


def navigation(edition: Edition, course: list[Edition]) -> str:
    """A Markdown line of links to the notebooks around this one."""
    lesson = replace(edition, kind="lesson")
    numbered = [e.name for e in course if e.kind == "lesson" and re.match(r"\d", e.name)]
    earlier = [name for name in numbered if START < name < edition.name]
    later = [name for name in numbered if name > edition.name]
    links = [("Contents", "目录", replace(lesson, name=START))]
    if edition.kind != "lesson":
        links.append(("Lesson", "本课讲解", lesson))
    elif earlier and edition.name in numbered:
        links.append(("← Previous", "← 上一课", replace(lesson, name=earlier[-1])))
    if edition.kind == "lesson":
        links.append(("Exercises", "本课练习", replace(edition, kind="exercise")))
    if later:
        links.append(("Next lesson →", "下一课 →", replace(lesson, name=later[0])))
    links.append(("Glossary", "术语表", replace(lesson, name="glossary")))
    other = "en" if edition.language == "zh" else "zh"
    links.append(("中文版", "English", replace(edition, language=other)))
    return " · ".join(
        f"[{chinese if edition.language == 'zh' else english}]({edition.link_to(target)})"
        for english, chinese, target in links
        if target in course and target != edition
    )
