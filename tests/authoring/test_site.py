import pytest

from lecture_lib.authoring.notebooks.catalog import Edition, editions
from lecture_lib.authoring.site.build import relink
from lecture_lib.cli import main
from tests.authoring.edits import replace_in, snapshot

HERE = Edition("01_one", "lesson", "zh")


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        ("[a](00_start.ipynb)", '<a href="../index.html">a</a>'),
        ("[a](../01_one.ipynb#b)", '<a href="../../notebooks/01_one.html#b">a</a>'),
        ("[a](../../exercises/solutions/zh/01_one.ipynb)", "a"),
        ("`x[i](y)` $f[i](y)$ [a](https://example.org)", None),
    ],
)
def test_links_become_links_between_pages(course, prose, expected):
    pages = [edition for edition in editions(course) if edition.kind != "solution"]
    assert relink(prose, HERE, pages, course) == (expected or prose)


def test_a_dead_link_is_an_error(course):
    with pytest.raises(ValueError, match="gone.ipynb, which does not exist"):
        relink("[a](gone.ipynb)", HERE, editions(course), course)


@pytest.mark.packaging
@pytest.mark.exhaustive
def test_a_warning_fails_the_build_and_nothing_is_lost(course, capsys):
    assert main(["site", "--root", str(course), "--out", str(course / "notebooks")]) == 2
    assert "something other than an earlier site" in capsys.readouterr().err
    assert main(["site", "--root", str(course)]) == 0
    before = snapshot(course / "_site")
    replace_in(course / "notebooks/01_one.ipynb", "# TITLE", "# TITLE\\n#### Too deep")
    assert main(["site", "--root", str(course)]) == 2
    assert "WARNING" in capsys.readouterr().err
    assert snapshot(course / "_site") == before
