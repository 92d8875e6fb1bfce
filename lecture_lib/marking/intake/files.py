"""A file that was handed in, and what is known of it."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from lecture_lib.marking.intake.file_names import time_in_name, without_colab_mark
from lecture_lib.marking.text import Note


def is_wanted(name: str) -> bool:
    """Browsers sometimes add .txt or .json to a notebook's name."""
    ending = r"\.(ipynb(\.txt|\.json)?|zip|py)$"
    return re.search(ending, without_colab_mark(name), re.IGNORECASE) is not None


@dataclass(frozen=True, eq=False)
class File:
    parts: tuple[str, ...]  # as handed in; a nested zip counts as a folder
    path: Path | None = None  # where its bytes are now
    problem: Note | None = None
    is_folder: bool = False
    times: tuple[float | None, ...] = ()  # for each part that is a file or a zip, when it was saved
    depth: int = 0  # how many of its folders wrap the whole class
    source_name: str = ""  # whose it is, if its own name does not say
    follows: str = ""  # the key of a notebook, if it belongs to whoever that does
    attachment: int | None = None  # Canvas's number for it, once it is known to be from there

    # The rest is filled in by the store.
    hash: str = ""
    time: float = 0  # the earliest with which it was seen
    zip_time: float = 0  # of the zip that held the class, which settles a tie
    runs: frozenset[int] = frozenset()  # that saw it
    sources: frozenset[str] = frozenset()  # the folders and zips that it was in
    is_removed: bool = False  # the instructor has since taken it out of one of those
    carried: dict[str, Any] | None = None  # from an earlier release, which kept no copy

    @cached_property
    def key(self) -> str:
        """The same for the same upload, however the class was wrapped."""
        return "/".join([self.follows or self.source_name, *self.parts[self.depth :]])

    @cached_property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def top(self) -> str:
        """The part that a platform has named."""
        return self.parts[min(self.depth, len(self.parts) - 1)]

    @cached_property
    def is_work(self) -> bool:
        """A notebook, or something unreadable that may be one."""
        if self.is_folder or self.is_script:
            return False
        return self.problem is not None or is_wanted(self.parts[-1])

    @property
    def is_script(self) -> bool:
        return self.name.lower().endswith(".py") and not self.is_folder

    @cached_property
    def platform_time(self) -> datetime | None:
        return time_in_name(self.top)
