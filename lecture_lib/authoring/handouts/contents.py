"""What goes into a handout: the chosen notebooks, and all that they need to run by themselves."""

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import nbformat
from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.build import (
    is_edited,
    is_launch_cell,
    read_notebook,
    render,
    stamp,
)
from lecture_lib.authoring.notebooks.catalog import (
    FOLDERS,
    LINK,
    START,
    Edition,
    built_editions,
    navigation,
)
from lecture_lib.authoring.notebooks.signing import CHECKSUMS, as_json, checksum, read_checksums
from lecture_lib.language import LANGUAGES

LIBRARY = Path(__file__).resolve().parents[2]
SET_UP = ["course.py", "pyproject.toml", "environment.yml", "postBuild", "LICENSE"]
EVERY_HANDOUT = (START, "glossary")
ASSIGNMENTS = "assignments"  # they hold marking guides, so they go only where the solutions go
MODEL_ANSWER = re.compile(r"<details>\s*<summary>(Model answer|参考答案).*?</details>", re.DOTALL)
# Written once, and then the instructor's own.
FIRST_TIME = {
    "README.md": """# Inside a Transformer decoder · 走进 Transformer 解码器

With Python 3.11 or later, run this in this folder. It installs into `.venv`, and opens the course.

装好 Python 3.11 或更高版本，在这个文件夹里运行下面的命令。它会装好所需的软件，再打开课程。

```
python course.py lab         # English
python course.py lab --zh    # 中文
```

<!-- launch -->
<!-- /launch -->
""",
    ".gitignore": ".venv/\n__pycache__/\n.ipynb_checkpoints/\n_site/\nbefore_update/\n",
    ".gitattributes": "* text=auto eol=lf\n",
}


@dataclass(frozen=True)
class Selection:
    lessons: list[str] | None = None  # names; None is all, those of later releases included
    language: str | None = None  # None is both
    solutions: bool = True

    def has(self, edition: Edition) -> bool:
        return (
            (self.lessons is None or edition.name in (*self.lessons, *EVERY_HANDOUT))
            and self.language in (None, edition.language)
            and (self.solutions or edition.kind != "solution")
        )

    def has_assignment(self, lesson: str) -> bool:
        return any(self.has(Edition(lesson, "solution", language)) for language in LANGUAGES)

    def asks_for(self, path: str) -> bool:
        """Whether this is a notebook or an assignment, and one of those chosen."""
        if edition := edition_at(path):
            return self.has(edition)
        return path.startswith(f"{ASSIGNMENTS}/") and self.has_assignment(PurePosixPath(path).stem)


def edition_at(path: str) -> Edition | None:
    name = PurePosixPath(path).stem
    possible = (Edition(name, kind, language) for kind in FOLDERS for language in LANGUAGES)
    return next((edition for edition in possible if edition.path == path), None)


def lessons_in(course: Path) -> list[str]:
    return sorted({edition.name for edition in built_editions(course)} - set(EVERY_HANDOUT))


def is_handout(course: Path) -> bool:
    """A checkout has the notebooks' sources, and a wheel's course lies inside the library."""
    return (course / "lecture_lib").is_dir() and not (course / "notebooks" / "src").is_dir()


def lessons_named(words: list[str], course: Path) -> list[str]:
    """From numbers, ranges and names, as in `1 3-5 06_padding_and_cache` or `1,2`."""
    names = lessons_in(course)
    numbers = {name: int(found[0]) for name in names if (found := re.match(r"\d+", name))}
    chosen = set()
    for word in filter(None, re.split(r"[,，、\s]+", " ".join(words))):
        if ends := re.fullmatch(r"(\d+)(?:[-–~](\d+))?", word):
            low, high = int(ends[1]), int(ends[2] or ends[1])
            are_known = {low, high} <= set(numbers.values())
            found_names = [name for name, n in numbers.items() if are_known and low <= n <= high]
        else:
            found_names = [name for name in [*names, *EVERY_HANDOUT] if name == Path(word).stem]
        if not found_names:
            raise ValueError(f"There is no lesson {word!r}. The lessons are {', '.join(names)}.")
        chosen |= set(found_names)
    if not chosen:
        raise ValueError("Name at least one lesson, as in --lessons 1 3-5.")
    return sorted(chosen)


def unanswered(course: Path, edition: Edition, strict: bool = True) -> NotebookNode:
    """If someone has answered in this checkout, hand out the blank and not their answers.

    With no source to make the blank from, a changed notebook is refused, or taken as it is.
    """
    notebook = read_notebook(course / edition.path)
    was_run = any(cell.get("outputs") for cell in notebook.cells)
    if edition.kind == "exercise" and (is_edited(notebook) or was_run):
        if edition.source_in(course).exists():
            return render(course, edition)
        if strict and is_edited(notebook):
            raise ValueError(f"{course / edition.path} is filled in. Install the course anew.")
    return notebook


def without_links(prose: str, here: Edition, left_out: set[str]) -> str:
    """A link to what is left out becomes text, and the map's row for it goes."""

    def is_dead(link: re.Match[str]) -> bool:
        return bool(link["path"]) and here.follow(link["path"]) in left_out

    rows = [(line, LINK.match(line, 2)) for line in prose.split("\n")]
    kept = [line for line, link in rows if not (line.startswith("| ") and link and is_dead(link))]
    return LINK.sub(lambda link: link["text"] if is_dead(link) else link[0], "\n".join(kept))


def fit(notebook: NotebookNode, here: Edition, whole: list[Edition], selection: Selection) -> None:
    """Leave nothing in the notebook that points to what the handout lacks."""
    chosen = [edition for edition in whole if selection.has(edition)]
    left_out = {edition.path for edition in whole if edition not in chosen}
    for cell in notebook.cells:
        if "navigation" in cell.metadata.get("tags", []):
            cell.source = navigation(here, chosen)
        elif cell.cell_type == "markdown" and cell.source:
            cell.source = without_links(cell.source, here, left_out)
            if not selection.solutions:
                cell.source = MODEL_ANSWER.sub("", cell.source).strip()
    # The course's own badges would open another repository.
    notebook.cells = [c for c in notebook.cells if c.source and not is_launch_cell(c)]
    if "lecture" in notebook.metadata:
        notebook.metadata.lecture.stamp = stamp(notebook.cells)


def handout_files(course: Path, selection: Selection, strict: bool = True) -> dict[str, bytes]:
    whole, shipped = built_editions(course), read_checksums(course)
    for name in selection.lessons or []:
        present = [e for e in whole if e.name == name]
        if present and not any(map(replace(selection, solutions=True).has, present)):
            raise ValueError(f"{name} has no edition in {selection.language}.")
    files, checksums = {}, {}
    for edition in filter(selection.has, whole):
        notebook = unanswered(course, edition, strict)
        is_shipped = checksum(notebook) == shipped.get(edition.path)
        fit(notebook, edition, whole, selection)
        files[edition.path] = (nbformat.writes(notebook) + "\n").encode("utf-8")
        if is_shipped:
            checksums[edition.path] = checksum(notebook)
    if not files:
        raise ValueError(f"{course} has no notebooks in {selection.language}.")
    files[CHECKSUMS] = as_json(checksums).encode("ascii")
    lessons = filter(selection.has_assignment, lessons_in(course))
    extras = [*SET_UP, *(f"{ASSIGNMENTS}/{lesson}.toml" for lesson in lessons)]
    files |= {name: (course / name).read_bytes() for name in extras if (course / name).exists()}
    for path in sorted(LIBRARY.rglob("*")):
        parts = path.relative_to(LIBRARY).parts
        is_stray = "__pycache__" in parts or any(part.startswith(".") for part in parts)
        if path.is_file() and parts[0] != "course" and not is_stray:
            files["/".join(["lecture_lib", *parts])] = path.read_bytes()
    return files
