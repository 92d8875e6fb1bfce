import io
import json
import shutil
import subprocess
import tarfile

import pytest
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_code_cell, new_markdown_cell

from lecture_lib.authoring.handouts.known_cells import POINTERS
from lecture_lib.authoring.handouts.record import BACKUPS, RECORD
from lecture_lib.authoring.handouts.updating import fingerprint, lay_out
from lecture_lib.authoring.notebooks.build import is_edited, read_notebook, write_notebook
from lecture_lib.authoring.notebooks.catalog import LINK, built_editions
from lecture_lib.cli import main
from tests.authoring.edits import replace_in, snapshot
from tests.copies import ROOT

EXERCISE, LESSON = "exercises/01_one.ipynb", "notebooks/01_one.ipynb"


def init(folder, *options):
    assert main(["init", str(folder), *options]) == 0
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*.ipynb")}


def release(course, source, old, new):
    replace_in(course / source, old, new)
    assert main(["build", "--root", str(course)]) == 0


def sources(path):
    return [cell.source for cell in read_notebook(path).cells[1:-1]]


def test_a_worked_notebook_is_left_alone_until_there_is_something_new(course, tmp_path):
    mine = tmp_path / "mine"
    assert set(lay_out(course, mine).values()) == {"written"}
    assert set(lay_out(course, mine).values()) == {"current"}
    replace_in(mine / LESSON, "hello", "my note")
    worked = (mine / LESSON).read_bytes()
    assert lay_out(course, mine)[LESSON] == "kept" and (mine / LESSON).read_bytes() == worked
    for name in ("01_one", "02_two"):
        release(course, f"notebooks/src/{name}.py", "TITLE", "newer")
    outcomes = lay_out(course, mine)
    assert (outcomes[LESSON], outcomes["notebooks/02_two.ipynb"]) == ("merged", "written")
    assert sources(mine / LESSON) == ["# newer\n\n$$a^2$$", 'print("my note")']
    assert (mine / BACKUPS / "1" / LESSON).read_bytes() == worked
    assert lay_out(course, mine)[LESSON] == "kept"


def test_their_cells_keep_their_order_in_a_reordered_and_corrected_notebook(course, tmp_path):
    def cell(name):
        return f"\n# %%\n# <solution>\n{name} = 1\n# <blank>\n# {name} = ...\n# </solution>\n"

    source, mine = course / "exercises/src/01_one.py", tmp_path / "mine"
    start = source.read_text(encoding="utf-8")
    source.write_text(start + cell("perplexity") + cell("mask_reason"), encoding="utf-8")
    assert main(["build", "--root", str(course)]) == 0
    lay_out(course, mine)
    notebook = read_notebook(mine / EXERCISE)
    notebook.cells[2].source += "\nimport math"
    notebook.cells[4].source, notebook.cells[5].source = "perplexity = 4", "mask_reason = mine()"
    notebook.cells[5:5] = [new_markdown_cell("笔记"), new_code_cell("def mine(): return 'A'")]
    write_notebook(mine / EXERCISE, notebook)
    newer = start + cell("mask_reason") + cell("entropy_floor") + cell("perplexity")
    source.write_text(newer, encoding="utf-8")
    release(course, source, "hello", "hello, all")

    assert lay_out(course, mine)[EXERCISE] == "merged"
    assert sources(mine / EXERCISE)[1:] == [
        'print("hello, all")',  # we changed it, and so did they
        'print("hello")\nimport math',
        "answer = ...",
        POINTERS["en"].format("mask_reason") + "\nmask_reason = ...",
        "entropy_floor = ...",
        "perplexity = 4",
        "笔记",
        "def mine(): return 'A'",
        "mask_reason = mine()",
    ]


def test_badges_are_no_edit_and_outlast_an_update(course, tmp_path):
    mine = tmp_path / "mine"
    lay_out(course, mine)
    assert main(["links", "https://github.com/OWNER/REPO", "--colab", "--root", str(mine)]) == 0
    assert set(lay_out(course, mine).values()) == {"current"}
    release(course, "notebooks/src/01_one.py", "TITLE", "newer")
    assert lay_out(course, mine)[LESSON] == "written"
    for name in (LESSON, "README.md"):
        assert "colab.research" in (mine / name).read_text(encoding="utf-8")


def test_the_choice_is_remembered_and_the_handout_is_whole(tmp_path):
    found = init(tmp_path, "--lessons", "1，4-5", "--language", "zh", "--no-solutions")
    names = ["01_causal_mask", "04_norm_ordering", "05_block_assembly"]
    assert found == {
        *(f"notebooks/zh/{name}.ipynb" for name in [*names, "00_start", "glossary"]),
        *(f"exercises/zh/{name}.ipynb" for name in names),
    }
    before = snapshot(tmp_path)
    assert init(tmp_path) == found and snapshot(tmp_path) == before
    assert {edition.path for edition in built_editions(tmp_path)} == found
    for name in (
        "course.py",
        "pyproject.toml",
        "environment.yml",
        "postBuild",
        "lecture_lib/cli.py",
    ):
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
    for name in found:
        notebook = read_notebook(tmp_path / name)
        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert "参考答案" not in prose and not is_edited(notebook)
        targets = [link["path"] for link in LINK.finditer(prose) if link["path"]]
        assert all((tmp_path / name).parent.joinpath(target).exists() for target in targets)

    replace_in(tmp_path / "exercises/zh/04_norm_ordering.ipynb", "hand = ...", "hand = 7")
    assert {name for name in init(tmp_path, "--lessons", "2", "--solutions") if "_" in name} == {
        *(f"{f}/zh/02_three_architectures.ipynb" for f in ("notebooks", "exercises/solutions")),
        "exercises/zh/02_three_architectures.ipynb",
        "exercises/zh/04_norm_ordering.ipynb",  # it has work in it
        "notebooks/zh/00_start.ipynb",
    }


@pytest.mark.parametrize("words", ["99", "5-3", "1-99", "masks", ","])
def test_an_unknown_lesson_is_refused(tmp_path, words, capsys):
    assert main(["init", str(tmp_path / "new"), "--lessons", words]) == 2
    assert "lesson" in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_only_notebooks_that_are_as_they_were_built_are_signed(course, capsys):
    changed = read_notebook(course / LESSON)  # only an output differs, so its stamp is still right
    script = {"output_type": "display_data", "data": {"text/html": "<script>"}, "metadata": {}}
    changed.cells[2].outputs = [type(changed)(script)]
    write_notebook(course / LESSON, changed)
    assert main(["links", "https://github.com/OWNER/REPO", "--colab", "--root", str(course)]) == 0
    assert main(["trust", "--root", str(course)]) == 0
    assert f"since it has changed: {LESSON}" in capsys.readouterr().out
    names = [LESSON, "notebooks/02_two.ipynb"]
    signed = [NotebookNotary().check_signature(read_notebook(course / name)) for name in names]
    assert signed == [False, True]


def test_a_folder_of_the_first_release_is_updated_with_every_answer(tmp_path):
    """Its blanks are filled in with that release's solutions."""
    git = ["git", "archive", "be4fbe2", "exercises"]
    old = subprocess.run(git, cwd=ROOT, capture_output=True) if shutil.which("git") else None
    if not old or old.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(old.stdout)) as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.name.endswith("ipynb")}
    blanks = {name: content for name, content in files.items() if "solutions" not in name}
    record = {"format": 1, "files": {name: fingerprint(blanks[name]) for name in blanks}}
    (tmp_path / "exercises/zh").mkdir(parents=True)
    (tmp_path / RECORD).write_text(json.dumps(record), encoding="utf-8")
    answers = {}
    for name, content in blanks.items():
        (tmp_path / name).write_bytes(content)
        notebook = read_notebook(tmp_path / name)
        solved = json.loads(files[name.replace("exercises/", "exercises/solutions/")])["cells"]
        solved = ["".join(cell["source"]) for cell in solved]
        for cell in notebook.cells:
            if cell.source.endswith(("= ...", "raise NotImplementedError")):
                start = cell.source.split("\n")[0].removesuffix("...")
                cell.source = next(s for s in solved if s.startswith(start)) + "  # mine"
                answers.setdefault(name, []).append(cell.source)
        write_notebook(tmp_path / name, notebook)

    assert not any("solutions" in name for name in init(tmp_path))
    assert sum(map(len, answers.values())) > 70
    for name in blanks:
        now = sources(tmp_path / name)
        assert all(now.count(answer) == 1 for answer in answers[name])
        fresh = [s for s in sources(ROOT / name) if not s.startswith("<details>\n<summary>")]
        assert len(now) == len(fresh), name  # each answer took the place of its blank


@pytest.mark.parametrize("record", ["", "[1]", '{"files": 3}'])
def test_a_damaged_record_costs_no_work(course, tmp_path, record):
    mine = tmp_path / "mine"
    lay_out(course, mine)
    replace_in(mine / EXERCISE, "answer = ...", "answer = 7")
    (mine / RECORD).write_text(record, encoding="utf-8")
    assert lay_out(course, mine)[EXERCISE] == "kept"


def test_no_solutions_hands_out_no_answer_and_no_scratch_work(course, tmp_path):
    replace_in(course / EXERCISE, "answer = ...", "answer = 42")
    (course / "notebooks/scratch.ipynb").write_text("answer = 42", encoding="utf-8")
    written = lay_out(course, tmp_path / "mine", solutions=False)
    assert EXERCISE in written and sum(name.endswith(".ipynb") for name in written) == 8
    assert not any(b"answer = 42" in file for file in snapshot(tmp_path / "mine").values())


def test_a_clone_of_another_release_is_refused_whole(course, tmp_path):
    clone = tmp_path / "clone"
    lay_out(course, clone)
    (clone / RECORD).unlink()
    (clone / EXERCISE).unlink()
    (clone / "lecture_lib/decoding.py").write_text("# as it once was", encoding="utf-8")
    before = snapshot(clone)
    with pytest.raises(ValueError, match="another edition of lecture_lib"):
        lay_out(course, clone)
    assert snapshot(clone) == before


def test_a_file_or_the_course_itself_is_refused(course):
    for target in (course, course / LESSON):
        with pytest.raises(ValueError, match="Name a"):
            lay_out(course, target)
