"""Which notebooks a course folder has, where each one lives, and the links between them."""

import json
import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path

from lecture_lib.language import LANGUAGES

FOLDERS = {"lesson": "notebooks", "exercise": "exercises", "solution": "exercises/solutions"}
START = "00_start"
# Code and formulas come first, since `x[i](y)` looks like a link.
LINK = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$"
    r"|(?<!!)\[(?P<text>[^\[\]\n]*)\]\((?P<path>[^():#\s]+)(?P<anchor>#[^()\s]*)?\)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Edition:
    """One generated notebook. Its paths are relative to the course folder."""

    name: str  # such as 01_causal_mask
    kind: str  # a key of FOLDERS
    language: str

    @property
    def source(self) -> str:
        return f"{'notebooks' if self.kind == 'lesson' else 'exercises'}/src/{self.name}.py"

    def source_in(self, root: Path) -> Path:
        """A source in this language alone, NAME.en.py or NAME.zh.py, comes before NAME.py."""
        own = (root / self.source).with_suffix(f".{self.language}.py")
        return own if own.exists() else root / self.source

    @property
    def path(self) -> str:
        return f"{FOLDERS[self.kind]}/{'zh/' if self.language == 'zh' else ''}{self.name}.ipynb"

    def link_to(self, other: "Edition") -> str:
        return posixpath.relpath(other.path, posixpath.dirname(self.path))

    def follow(self, link: str) -> str:
        """The path that one of this notebook's links leads to."""
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.path), link))


def editions(root: Path) -> list[Edition]:
    """Every notebook that the sources under root give, lessons first and in order."""
    found = [
        Edition(name, kind, language)
        for kind in FOLDERS
        for name in names_like(root, [Edition("*", kind, "en").source])
        for language in LANGUAGES
        if Edition(name, kind, language).source_in(root).exists()
    ]
    if not found:
        raise ValueError(f"{root} has no notebooks/src folder with sources: is it the course?")
    return found


def names_like(root: Path, patterns: list[str]) -> list[str]:
    stems = (path.stem for pattern in patterns for path in root.glob(pattern))
    return sorted({re.sub(rf"\.({'|'.join(LANGUAGES)})$", "", stem) for stem in stems})


def built_editions(root: Path) -> list[Edition]:
    """The course's notebooks that lie under root, which need not have their sources."""
    found = [
        Edition(name, kind, language)
        for kind in FOLDERS
        for name in names_like(root, [Edition("*", kind, each).path for each in LANGUAGES])
        for language in LANGUAGES
        if belongs(root, Edition(name, kind, language))
    ]
    if not found:
        raise ValueError(f"{root} has no notebooks folder with lessons: is it the course?")
    return found


def belongs(root: Path, edition: Edition) -> bool:
    """It is there in both languages, or was built under this name. A student's scratch is not."""
    if not (root / edition.path).is_file() or not re.fullmatch(r"(?!Untitled)[\w-]+", edition.name):
        return False
    twins = [root / replace(edition, language=each).path for each in LANGUAGES]
    if all(twin.exists() for twin in twins) and "-Copy" not in edition.name:
        return True
    try:
        metadata = json.loads((root / edition.path).read_bytes())["metadata"]
        return bool(metadata["lecture"]["name"] == edition.name)
    except (ValueError, KeyError, TypeError):
        return False


def navigation(edition: Edition, course: list[Edition]) -> str:
    """A Markdown line of links to the notebooks around this one."""
    lesson = replace(edition, kind="lesson")
    lessons = [e.name for e in course if e == replace(lesson, name=e.name)]
    numbered = [name for name in lessons if re.match(r"\d", name)]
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
