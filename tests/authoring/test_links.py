import re
import shutil
import subprocess
from urllib.parse import parse_qs, urlsplit

import nbformat
import pytest

from lecture_lib.authoring.handouts.colab_copies import colab_copy
from lecture_lib.authoring.handouts.launch_urls import Launcher, repository_address
from lecture_lib.authoring.notebooks.build import read_notebook
from lecture_lib.authoring.notebooks.catalog import LINK, Edition, built_editions
from lecture_lib.cli import main
from tests.authoring.edits import replace_in, snapshot
from tests.copies import ROOT

URL = "https://github.com/OWNER/REPO"


def links(course, *arguments):
    return main(["links", "--root", str(course), *arguments])


@pytest.mark.parametrize(
    ("remote", "spec"),
    [
        (URL, "gh/OWNER/REPO"),
        (f" {URL}.git/ ", "gh/OWNER/REPO"),
        (f"{URL}/tree/main/notebooks?tab=x#y", "gh/OWNER/REPO"),
        ("www.github.com/OWNER/REPO", "gh/OWNER/REPO"),
        ("git@github.com:OWNER/REPO.git", "gh/OWNER/REPO"),
        ("ssh://git@github.com:22/OWNER/REPO.git", "gh/OWNER/REPO"),
        ("https://me:secret@GitHub.com/OWNER/REPO.git", "gh/OWNER/REPO"),
        ("https://gitlab.com/GROUP/SUB/REPO/-/tree/main", "gl/GROUP%2FSUB%2FREPO"),
        ("https://secret@example.org:8443/a.git", "git/https%3A%2F%2Fexample.org%3A8443%2Fa.git"),
    ],
)
def test_every_spelling_of_a_remote(remote, spec):
    url = Launcher(repository_address(remote)).url("a.ipynb")
    assert url == f"https://mybinder.org/v2/{spec}/HEAD?urlpath=lab%2Ftree%2Fa.ipynb"


@pytest.mark.parametrize(
    "remote",
    ["/srv/course.git", "../course", r"C:\course", "file:///a/b", "https://github.com/OWNER", "x"],
)
def test_an_address_that_students_could_not_open_is_refused(course, remote):
    before = snapshot(course)
    assert links(course, remote) == 2
    assert snapshot(course) == before


@pytest.mark.parametrize("hub", ["https://example.org/class", "https://example.org/class/hub/home"])
def test_nbgitpuller(hub):
    url = urlsplit(Launcher(f"{URL}.git", "term/2", hub).url("notebooks/a.ipynb"))
    assert url.path == "/class/hub/user-redirect/git-pull"
    assert parse_qs(url.query) == {
        "repo": [f"{URL}.git"],
        "targetPath": ["REPO"],
        "urlpath": ["lab/tree/REPO/notebooks/a.ipynb"],
        "branch": ["term/2"],
    }


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_address_comes_from_origin(course, capsys):
    subprocess.run(["git", "init", "--quiet"], cwd=course, check=True)
    assert links(course) == 2
    assert "no `origin`" in capsys.readouterr().err
    subprocess.run(["git", "remote", "add", "origin", URL], cwd=course, check=True)
    assert links(course) == 0
    badge = read_notebook(course / "notebooks/zh/01_one.ipynb").cells[0].source
    assert "gh/OWNER/REPO/HEAD?urlpath=lab%2Ftree%2Fnotebooks%2Fzh%2F01_one.ipynb" in badge


def test_badges_are_replaced_and_removed_without_a_trace(course):
    readme = course / "README.zh.md"
    readme.write_bytes("\ufeff上\r\n<!-- launch -->\r\n<!-- /launch -->\r\n下\r\n".encode())
    replace_in(course / "exercises/01_one.ipynb", "answer = ...", "answer = 7")
    before = snapshot(course)
    assert links(course, f"{URL}-old") == links(course, URL, "--hub", "example.org") == 0
    text = readme.read_bytes().decode("utf-8")
    assert text.count("git-pull") == 4 and text.count("\n") == text.count("\r\n")
    assert not any(b"REPO-old" in content for content in snapshot(course).values())
    assert links(course, "--remove") == 0
    assert snapshot(course) == before


def test_badges_survive_a_build_and_make_nothing_stale(course):
    assert links(course, URL) == main(["build", "--check", "--root", str(course)]) == 0
    assert main(["build", "--run", "--root", str(course)]) == 0
    assert "mybinder" in read_notebook(course / "notebooks/01_one.ipynb").cells[0].source


def test_a_readme_without_markers_gets_them_and_one_with_half_is_refused(course):
    readme = course / "README.md"
    readme.write_text("# Course\n", encoding="utf-8")
    assert links(course, URL) == 0
    assert readme.read_text(encoding="utf-8").startswith("# Course\n\n<!-- launch -->\n\n| Note")
    replace_in(readme, "<!-- /launch -->", "")
    before = snapshot(course)
    assert links(course, f"{URL}2") == 2
    assert snapshot(course) == before


def badge_of(course):
    return read_notebook(course / "notebooks/01_one.ipynb").cells[0].source


@pytest.mark.parametrize(
    ("page", "options", "ref", "folder"),
    [
        ("tree/spring-2027", [], "spring-2027", ""),
        ("tree/main/decoder", [], "main", "decoder%2F"),
        ("tree/main/a/b/notebooks/zh", [], "main", "a%2Fb%2F"),
        ("blob/v2/notebooks/01_one.ipynb", [], "v2", ""),
        ("tree/term/2/decoder", ["--ref", "term/2"], "term%2F2", "decoder%2F"),
        ("tree/%E6%98%A5", [], "%E6%98%A5", ""),
    ],
)
def test_a_pages_branch_and_folder_are_used(course, page, options, ref, folder):
    for project in (URL, "https://gitlab.com/GROUP/REPO/-"):
        assert links(course, f"{project}/{page}", *options) == 0
        assert f"/{ref}?urlpath=lab%2Ftree%2F{folder}notebooks%2F01_one" in badge_of(course)


@pytest.mark.parametrize(
    "arguments",
    [
        [f"{URL}/tree/spring", "--ref", "autumn"],
        [f"{URL}/pull/3"],
        ["https://gitlab.com/GROUP/REPO", "--colab"],
    ],
)
def test_a_link_that_would_open_something_else_is_refused(course, arguments):
    before = snapshot(course)
    assert links(course, *arguments) == 2
    assert snapshot(course) == before


def test_colab_gets_a_badge_and_a_first_cell_that_does_nothing_elsewhere(course, runs, capsys):
    before = snapshot(course)
    assert links(course, f"{URL}.git/tree/spring/decoder", "--colab") == 0
    assert "/github/OWNER/REPO/blob/spring/decoder/colab/notebooks/01_one.ipynb)" in badge_of(
        course
    )
    for path in course.rglob("*.ipynb"):
        install = next(cell.source for cell in read_notebook(path).cells if "outputs" in cell)
        assert f"git+{URL}.git@spring#subdirectory=decoder" in install and "--no-deps" in install
        exec(install, names := {})
        assert "_pip" not in names
    assert main(["build", "--check", "--root", str(course)]) == 0
    assert main(["build", "--root", str(course)]) == 0 and runs == []
    assert links(course, "--remove") == 0
    assert snapshot(course) == before


@pytest.mark.parametrize("language", ["en", "zh"])
def test_colabs_copy_gives_no_result_away_and_its_links_lead_to_other_copies(language):
    here, course = Edition("01_causal_mask", "lesson", language), built_editions(ROOT)
    lesson = read_notebook(ROOT / here.path)
    copy = nbformat.reads(colab_copy(lesson, here, course, Launcher(URL, colab_ref="main")), 4)
    nbformat.validate(copy)
    start = "https://colab.research.google.com/github/OWNER/REPO/blob/main/colab/"
    seen = set()
    for ours, theirs in zip(lesson.cells, copy.cells, strict=True):
        tags = set(ours.metadata.get("tags", []))
        seen |= tags
        if ours.cell_type == "markdown":
            wanted = [
                here.follow(link["path"]) for link in LINK.finditer(ours.source) if link["path"]
            ]
            assert re.findall(rf"\]\({start}(.*?)\)", theirs.source) == wanted
            continue
        assert theirs.outputs == ([] if tags & {"reveal", "claims"} else ours.outputs)
        is_form = theirs.metadata.get("cellView") == "form" and theirs.source.startswith("#@title ")
        assert is_form == ("claims" in tags)
        assert theirs.source.split("\n")[1:] == ours.source.split("\n")[1:]
    assert seen >= {"reveal", "claims", "navigation"}


def test_a_colab_copy_that_someone_edited_is_neither_replaced_nor_removed(course, capsys):
    assert links(course, URL, "--colab") == links(course, URL, "--colab") == 0
    assert "Changed 0 files" in capsys.readouterr().out
    edited = course / "colab/notebooks/01_one.ipynb"
    notebook = read_notebook(edited)
    notebook.cells[-1].source = "My own notes"
    nbformat.write(notebook, edited)
    before = snapshot(course)
    assert links(course, URL, "--colab", "--ref", "spring") == 2 and snapshot(course) == before
    assert links(course, "--remove") == 0
    assert [path for path in (course / "colab").rglob("*") if path.is_file()] == [edited]
