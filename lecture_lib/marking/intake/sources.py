"""The files of what was named on the command line: a folder, a zip or one notebook."""

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lecture_lib.marking.intake.archives import Unpacker, is_junk, on_disk
from lecture_lib.marking.intake.file_names import own_name
from lecture_lib.marking.intake.files import File, is_wanted
from lecture_lib.marking.intake.notebooks import read_notebook, read_script
from lecture_lib.marking.intake.submissions import unwrapped
from lecture_lib.marking.intake.zip_members import tidy
from lecture_lib.marking.text import Unreadable

MOST_BESIDE = 2000  # files in one folder


def beside(notebook: Path) -> list[File]:
    """One file that was named on the command line, and what it may need from its folder.

    That may be a large folder of other things, so only scripts and what is mentioned are taken.
    """
    if not notebook.is_file():
        raise Unreadable(f"There is no file at {notebook}.", f"找不到文件 {notebook}。")
    near = [p for p in sorted(notebook.parent.iterdir()) if not is_junk(p.name) and p != notebook]
    scripts = [path for path in near if path.suffix == ".py" and path.is_file()]
    code = ""
    for path in [notebook, *scripts]:
        with suppress(Unreadable):
            code += "\n".join((read_script if path.suffix == ".py" else read_notebook)(path).cells)
    found = [on_disk((tidy(path.name),), path) for path in [notebook, *scripts]]
    for path in near:
        name = re.escape(tidy(path.name))
        used = re.search(rf"""["'/]{name}["'/\\]|(from|import) +{name}\b""", code)
        if used and path.name != "lecture_lib":
            inside = itertools.islice(path.rglob("*"), MOST_BESIDE) if path.is_dir() else [path]
            for each in sorted(inside):
                parts = tuple(map(tidy, each.relative_to(notebook.parent).parts))
                if each.is_file() and each not in scripts and not any(map(is_junk, parts)):
                    found.append(on_disk(parts, each))
    return [found[0], *(file for file in found[1:] if not file.is_work)]


def uploads_in(
    source: Path, scratch: Path, archive_mb: float, notebooks: Sequence[str]
) -> list[File]:
    """Each with what the source says about its owner."""
    whole = source.resolve()
    is_one_file = whole.is_file() and is_wanted(source.name) and source.suffix.lower() != ".zip"
    files = beside(source) if is_one_file else Unpacker(scratch, archive_mb).files(source)
    if not any(file.is_work or file.is_script for file in files):
        raise Unreadable(
            f"{source} holds no notebook (.ipynb file).",
            f"{source} 里没有 notebook（.ipynb 文件）。",
        )
    # Marked on its own, ann/01_causal_mask.ipynb has only the folder to say whose it is.
    name = tidy((whole.parent if is_one_file else whole).name.removesuffix(".zip"))
    files = [
        replace(f, source_name=name)
        if len(f.parts) == f.depth + 1 and not own_name(f.parts[-1], notebooks)
        else f
        for f in unwrapped(files, notebooks)
    ]
    work = [file for file in files if file.is_work]
    if work and (is_one_file or all(file.source_name for file in work)):
        return [f if f.is_work else replace(f, follows=work[0].key) for f in files]
    return files
