"""Carrying a student's work over from the notebook that they have into a newer one.

A cell is the student's if its text is in neither notebook as we wrote it. An answer takes the place
of its blank. Any other cell of theirs follows the one that it followed, or our new form of it.
"""

import copy
import hashlib
import json
import re
import uuid
from collections.abc import Collection
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.build import is_launch_cell

ALIKE = 0.6  # the share of text that an edited cell has in common with ours
# Release be4fbe2 kept no list of the cells that it handed out, so here it is, by notebook.
FIRST_RELEASE = Path(__file__).with_name("first_release_cells.json")


def digest(cell: NotebookNode) -> str:
    return hashlib.sha256(cell.source.strip().replace("\r\n", "\n").encode()).hexdigest()[:8]


def first_release_cells(path: str) -> list[str]:
    return str(json.loads(FIRST_RELEASE.read_bytes()).get(path, "")).split()


def answers_in(cell: NotebookNode, names: Collection[str]) -> set[str]:
    defined = re.findall(r"^(?:(?:def|class) +(\w+)|(\w+) *(?::[^=\n]*)?=(?!=))", cell.source, re.M)
    return {a or b for a, b in defined} & set(names) if cell.cell_type == "code" else set()


def likeness(a: NotebookNode, b: NotebookNode) -> float:
    first, second = (re.findall(r"[a-zA-Z_]+|\S", cell.source[:4000]) for cell in (a, b))
    same_kind = a.cell_type == b.cell_type
    return SequenceMatcher(None, first, second, autojunk=False).ratio() if same_kind else 0


def carry_over(
    theirs: NotebookNode, new: NotebookNode, given: Collection[str], answers: Collection[str]
) -> NotebookNode:
    """`given` has the digests of the cells that they were given, `answers` the exercises' ids."""
    merged = copy.deepcopy(new)
    ours = merged.cells
    cells = [cell for cell in theirs.cells if cell.source.strip() and not is_launch_cell(cell)]
    places = {digest(cell): n for n, cell in reversed(list(enumerate(ours)))}
    untouched = {digest(cell) for cell in cells} & {*given, *places}
    blanks = {
        name: n for n, c in reversed(list(enumerate(ours))) for name in answers_in(c, answers)
    }
    # The cells of ours that they lack: each is new, or corrected, or was edited by them.
    lacking = {n for n, cell in enumerate(ours) if digest(cell) not in untouched}

    work: list[tuple[float, Any]] = []  # a whole number replaces; a half inserts
    last = -1  # the place of the latest cell that both notebooks have
    for cell in cells:
        named = [blanks.pop(name) for name in answers_in(cell, answers) if name in blanks]
        if digest(cell) in untouched:
            is_repeated = sum(digest(other) == digest(cell) for other in ours) > 1
            last = min(named, default=last if is_repeated else places.get(digest(cell), last))
            continue
        if named:
            work += [(min(named), cell), *((n, None) for n in sorted(named)[1:])]
            last = min(named)
            lacking -= set(named)
            continue
        rivals = [(likeness(cell, ours[n]), n) for n in lacking if not answers_in(ours[n], answers)]
        share, place = max(rivals, default=(0, 0))
        if share >= ALIKE:
            lacking.remove(last := place)
        # Their edit replaces our cell, unless we have changed that cell too.
        work.append((last + (0 if share >= ALIKE and digest(ours[last]) in given else 0.5), cell))

    # If the exercises have changed order, a helper still comes before the answers that followed it.
    earliest = float(len(ours))
    for n, (place_now, cell) in reversed(list(enumerate(work))):
        if place_now % 1 and cell.cell_type == "code":
            work[n] = min(place_now, earliest), cell
        elif not place_now % 1:
            earliest = min(earliest, place_now - 0.5)
    replaced = {place for place, _ in work}
    kept = [(float(n), cell) for n, cell in enumerate(ours) if n not in replaced]
    carried = [(place, as_new_cell(cell, ours, place)) for place, cell in work if cell is not None]
    launch = [cell for cell in theirs.cells if is_launch_cell(cell)]
    merged.cells = launch + [cell for _, cell in sorted(kept + carried, key=lambda pair: pair[0])]
    return merged


def as_new_cell(cell: NotebookNode, ours: list[NotebookNode], place: float) -> NotebookNode:
    """An id such as cell-7 marks a cell as the course's, and no two may share one."""
    cell = copy.deepcopy(cell)
    cell.id = uuid.uuid4().hex[:8] if place % 1 else ours[int(place)].id
    return cell
