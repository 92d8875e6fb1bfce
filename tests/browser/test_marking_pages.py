"""What `lecture grade` writes for people to read fits a phone."""

import pytest

from lecture_lib.cli import main
from tests.copies import ROOT
from tests.marking.conftest import lasting_pool, one_supervisor
from tests.marking.making import FLIPPED_MASK, IMPORTS, NAME, UNSCALED, notebook, write_class

__all__ = ["lasting_pool", "one_supervisor"]  # fixtures
pytestmark = pytest.mark.browser


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_page_scrolls_sideways_on_a_phone(tmp_path, page, language):
    files = {
        f"ann/{NAME}": (ROOT / "exercises/solutions" / NAME).read_bytes(),
        f"{'long' * 20}/{NAME}": notebook(IMPORTS, FLIPPED_MASK, UNSCALED),
    }
    source, out = write_class(tmp_path / "class", files), tmp_path / "grades.csv"
    assert (
        main(["grade", str(source), "--out", str(out), "--language", language, "--jobs", "1"]) == 0
    )
    paths = list(tmp_path.rglob("*.html"))
    assert len(paths) == 4  # the report, the prose and two students' feedback
    page.set_viewport_size({"width": 390, "height": 844})
    for path in paths:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path.name
