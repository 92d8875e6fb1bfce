"""The answers in the exercise sources. Never the notebooks, which a student may have filled in."""

import contextlib
import io
from functools import cache
from pathlib import Path

from lecture_lib.authoring.sources import render_cells
from lecture_lib.language import get_language, set_language

SOURCES = Path(__file__).parents[2] / "exercises" / "src"


@cache
def cells(notebook, language="en", solved=True):
    return render_cells(SOURCES / f"{notebook}.py", language, solved)


@cache
def answers(notebook, solved=True):
    """The top-level names after running every cell."""
    names, language = {}, get_language()
    with contextlib.redirect_stdout(io.StringIO()):
        for number, cell in enumerate(cells(notebook, "en", solved)):
            if cell.cell_type == "code":
                exec(compile(cell.source, f"<cell {number}>", "exec"), names)
    set_language(language)
    return names
