"""The answers in the exercise sources. Never the notebooks, which a student may have filled in."""

import contextlib
import io
from functools import cache

from lecture_lib.authoring.notebooks.catalog import editions
from lecture_lib.authoring.notebooks.sources import render_cells
from lecture_lib.language import get_language, set_language
from tests.copies import ROOT

SOURCES = ROOT / "exercises" / "src"
NOTEBOOKS = sorted({path.name.split(".")[0] for path in SOURCES.glob("*.py")})
DEMONSTRATIONS = {"slow", "nbval-ignore-output", "claims"}


@cache
def cells(notebook, language="en", solved=True):
    own = [each for each in editions(ROOT) if (each.name, each.kind) == (notebook, "exercise")]
    edition = next((each for each in own if each.language == language), own[0])
    return render_cells(edition.source_in(ROOT), edition.language, solved)


@cache
def answers(notebook, solved=True):
    """The top-level names after running every cell but the demonstrations, which nbval runs."""
    names, language = {}, get_language()
    with contextlib.redirect_stdout(io.StringIO()):
        for number, cell in enumerate(cells(notebook, "en", solved)):
            if cell.cell_type == "code" and not DEMONSTRATIONS & set(cell.metadata.get("tags", [])):
                exec(compile(cell.source, f"<cell {number}>", "exec"), names)
    set_language(language)
    return names
