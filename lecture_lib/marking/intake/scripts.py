"""The .py files that a notebook imports or runs, among those that came with it."""

import re
from collections.abc import Sequence
from contextlib import suppress

from lecture_lib.marking.intake.archives import File
from lecture_lib.marking.intake.file_names import COPY_MARK
from lecture_lib.marking.intake.notebooks import read_script
from lecture_lib.marking.text import Unreadable

USES = re.compile(r"^[ \t]*(?:from|import|%run(?: +-\w)*) +(?:\./)?[\"']?([\w-]+)", re.MULTILINE)


def is_called(file: File, module: str) -> bool:
    """A platform may put the student's name before a file's own, and a copy's mark after it."""
    stem = file.parts[-1][: -len(".py")]
    stems = [stem, re.sub(r"-\d+$", "", COPY_MARK.sub("", stem))]
    return any(each == module or each.endswith(f"_{module}") for each in stems)


def scripts_for(notebook: File, cells: Sequence[str], scripts: Sequence[File]) -> dict[str, str]:
    """Their text, by the name that the notebook uses. One beside the notebook comes first."""
    found: dict[str, str] = {}
    waiting = USES.findall("\n".join(cells))
    while waiting:
        module = waiting.pop()
        files = sorted(
            (file for file in scripts if is_called(file, module) and file != notebook),
            key=lambda f: (f.parts[:-1] != notebook.parts[:-1], f.parts[-1] != f"{module}.py"),
        )
        if files and files[0].path and f"{module}.py" not in found:
            with suppress(Unreadable):  # the notebook then fails on that line, and says so
                found[f"{module}.py"] = read_script(files[0].path).cells[0]
                waiting += USES.findall(found[f"{module}.py"])
    return found
