"""The scripts, packages and data files that came with a notebook, and where it expects them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from lecture_lib.marking.intake.attempts import (
    CLEARLY_LATER,
    Attempt,
    attempts_in,
    is_before,
    latest,
)
from lecture_lib.marking.intake.file_names import COPY_MARK
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.notebooks import read_script
from lecture_lib.marking.text import Unreadable

USES = re.compile(r"^[ \t]*(?:from|import|%run(?: +-\w)*) +(?:\./)?[\"']?([\w-]+)", re.MULTILINE)
QUOTED_NAME = re.compile(r"""["'](?:\./)?([^"'\n\\:]{1,100}\.\w{1,12})["']""")
PLATFORM_PREFIX = re.compile(
    r"^.*?(_\d+_assignsubmission_file_|_attempt_\d{4}(-\d\d){5}_)|^(.+?_\d+|.*anon_[^_]+)_\d+_"
)
MOST_FILES = 500


@dataclass
class Surroundings:
    """By their paths in the scratch folder."""

    folder: str  # the notebook's
    scripts: dict[str, str] = field(default_factory=dict)  # as text, whatever their encoding was
    files: dict[str, str] = field(default_factory=dict)  # where the copy of each other file is
    imported: list[str] = field(default_factory=list)  # the text of the scripts that it uses
    used: list[str] = field(default_factory=list)  # the hashes of those, and of the files it names


def place_of(file: File) -> PurePosixPath:
    """Its path within the student's own work."""
    parts = file.parts[file.depth :]
    if len(parts) > 1 and not file.follows:
        parts = parts[1:]
    elif file.attachment or file.platform_time or "_assignsubmission_" in file.top:
        parts = (PLATFORM_PREFIX.sub("", parts[0]), *parts[1:])
    return PurePosixPath(*(re.sub(r'[<>:"\\|?*]|^\.*$', "_", part) for part in parts))


def plain_name(name: str) -> str:
    """Without the mark of a copy, such as Canvas's -1."""
    stem, dot, ending = name.rpartition(".")
    return re.sub(r"-\d+$", "", COPY_MARK.sub("", stem)) + dot + ending


def newest_of_each(files: Sequence[File]) -> list[File]:
    """A file that was handed in again replaces the one before it."""
    versions: dict[PurePosixPath, list[File]] = defaultdict(list)
    for file in files:
        if file.path and not file.is_work:
            versions[place_of(file)].append(file)
    newest = [a.file for same in versions.values() for a in latest(attempts_in(same))]
    return sorted(newest, key=lambda file: (not file.is_script, len(file.parts)))[:MOST_FILES]


def meant_by(
    place: PurePosixPath, places: Mapping[PurePosixPath, File], named: Collection[str]
) -> File | None:
    """The file that the code expects there. It may have come again, as in mine (1).py."""
    free = [p for p in places if p.name == place.name or p.name not in named]
    same = [p for p in free if place.name in (p.name, plain_name(p.name))]
    signed = [p for p in free if plain_name(p.name).endswith(f"_{place.name}")]  # ann_mine.py
    best = places.get(place)
    for other in sorted(same or signed, key=lambda p: (p.parent != place.parent, places[p].time)):
        file = places[other]
        is_saved_later = (
            best and other.parent == place.parent and best.time + CLEARLY_LATER <= file.time
        )
        if best is None or is_saved_later or is_before(Attempt([best]), Attempt([file])):
            best = file
    return best


def surroundings(notebook: File, cells: Sequence[str], others: Sequence[File]) -> Surroundings:
    """Each file in its own place. One that the code names, and that is elsewhere, also there."""
    folder = place_of(notebook).parent
    places = {place_of(file): file for file in others if file.key != notebook.key}
    found, texts, read = Surroundings(str(folder)), list(cells), set()

    def text_of(file: File) -> str | None:
        with suppress(Unreadable):  # the notebook then fails on that line, and says so
            return read_script(file.path).cells[0] if file.is_script and file.path else None
        return None

    for code in texts:  # which grows by each script that is imported
        modules = USES.findall(code)
        names = {f"{module}.py" for module in modules} | set(QUOTED_NAME.findall(code))
        for name in sorted(n for n in names if not re.search(r"^/|\.\.", n)):
            is_package = any(folder / name[:-3] in place.parents for place in places)
            if not is_package and (meant := meant_by(folder / name, places, names)):
                places[folder / name] = meant
                found.used.append(meant.hash)
        for place, file in places.items():
            is_used = any(folder / m in (*place.parents, place.with_suffix("")) for m in modules)
            if is_used and place not in read and (text := text_of(file)):
                read.add(place)
                found.used.append(file.hash)
                texts.append(text)
    for place, file in places.items():
        text = text_of(file)
        if text is not None and not re.match(r"(.*\n)?#.*coding[:=]", text):
            found.scripts[str(place)] = text
        elif file.path:
            found.files[str(place)] = str(file.path.absolute())
    found.imported = texts[len(cells) :]
    return found
