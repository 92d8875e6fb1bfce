"""What a handout's folder remembers: the choices, and each file as it was written."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from nbformat import NotebookNode

from lecture_lib.authoring.handouts.contents import Selection, is_handout, lessons_in
from lecture_lib.authoring.handouts.known_cells import digests, released_versions
from lecture_lib.authoring.notebooks.catalog import FOLDERS
from lecture_lib.files import write_atomically

RECORD, BACKUPS = ".lecture-init.json", "before_update"


@dataclass
class Record:
    files: dict[str, str] = field(default_factory=dict)  # path: hash
    cells: dict[str, str] = field(default_factory=dict)  # a notebook's path: its cells' digests
    selection: Selection = Selection()
    # The same for its earlier versions, since a copy of one may be brought back at any time.
    earlier_cells: dict[str, list[str]] = field(default_factory=dict)
    # The lessons of the handout that it was last updated from. Any that it lacks were declined.
    offered: list[str] = field(default_factory=list)

    def remember(self, name: str, notebook: NotebookNode) -> None:
        now = " ".join(digests(notebook))
        before = self.cells.get(name, now)
        if before not in (now, *self.earlier_cells.get(name, [])):
            self.earlier_cells.setdefault(name, []).append(before)
        self.cells[name] = now

    def versions(self, name: str) -> list[list[str]]:
        """The likeliest first: a changed notebook is usually of the version before the newest."""
        earlier = [cells.split() for cells in reversed(self.earlier_cells.get(name, []))]
        return [*earlier, *released_versions(name), self.cells[name].split()]


def read_record(folder: Path) -> Record:
    """Without a readable record, every file that differs counts as changed."""
    try:
        saved = json.loads((folder / RECORD).read_text(encoding="utf-8-sig"))
        files = dict(saved["files"])
        had_solutions = any(name.startswith(FOLDERS["solution"]) for name in files)
        selection = Selection(**saved.get("selection", {"solutions": had_solutions}))
        cells, earlier = (dict(saved.get(key, {})) for key in ("cells", "earlier_cells"))
        return Record(files, cells, selection, earlier, list(saved.get("offered", [])))
    except (OSError, ValueError, KeyError, TypeError):
        handed_out = (folder / FOLDERS["exercise"]).exists()
        return Record(selection=Selection(solutions=not handed_out or has_solutions(folder)))


def write_record(folder: Path, record: Record) -> None:
    write_atomically(folder / RECORD, json.dumps({"format": 1, **asdict(record)}, indent=1) + "\n")


def has_solutions(folder: Path) -> bool:
    return any((folder / FOLDERS["solution"]).rglob("*.ipynb"))


def remembered_choice(course: Path, record: Record) -> Selection:
    """A student's copy of a handout takes the lessons that the instructor has added since."""
    if record.selection.lessons is None or not is_handout(course):
        return record.selection
    lessons = set(lessons_in(course))
    # What was chosen from a larger handout was the instructor's choice, not the student's.
    added = lessons - set(record.offered) if lessons.issuperset(record.offered) else lessons
    return replace(record.selection, lessons=sorted({*record.selection.lessons, *added}))
