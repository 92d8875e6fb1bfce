"""Carrying a student's work over from the notebook that they have into a newer one.

The student's cells are those that they added, edited, copied or moved. All of them are kept, in
their order, and the course's new cells are put between them. An answer replaces its blank.
"""

import copy
import re
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from nbformat import NotebookNode

from lecture_lib.authoring.handouts.alignment import align, likeness, pair_cells
from lecture_lib.authoring.handouts.cell_names import defined_in, names_in
from lecture_lib.authoring.handouts.known_cells import (
    POINTERS,
    digest,
    digests,
    share_found,
    text_of,
)
from lecture_lib.authoring.handouts.sections import in_their_order

EDITED = 0.5  # the likeness from which their form of a cell may stand in for ours
ONLY_LINKS = re.compile(r"(\[[^\]]+\]\([^)]+\.ipynb\)( · )?)+")


@dataclass
class Entry:
    cell: NotebookNode
    owner: Literal["student", "course", "outdated"]  # outdated: the course's, in the old notebook
    id: str | None = None  # such as cell-7, if it stands in the place of one of the course's cells


def carry_over(
    theirs: NotebookNode,
    new: NotebookNode,
    versions: Sequence[Sequence[str]],
    answers: Collection[str],
) -> NotebookNode:
    """`versions` has the digests of the notebook's earlier forms, `answers` the answers' ids."""
    versions = [*versions, digests(new)]
    found = digests(theirs)
    given = max(versions, key=lambda version: share_found(version, found))
    old = with_owners(theirs, given)
    entries = interleave(old, new.cells, given, frozenset(answers))
    entries = without_moved_twice(entries, old)
    language = new.metadata.get("lecture", {}).get("language", "en")
    entries = with_answers_safe(entries, given, frozenset(answers), POINTERS[language])
    merged = copy.deepcopy(new)
    merged.cells = [as_new_cell(entry) for entry in without_outdated(entries, frozenset(answers))]
    own_settings = {key: value for key, value in theirs.metadata.items() if key != "lecture"}
    merged.metadata.update(copy.deepcopy(own_settings))
    return merged


def with_owners(theirs: NotebookNode, given: Sequence[str]) -> list[Entry]:
    """A cell is the course's if it still has the text and the place that it was given with."""
    cells = [cell for cell in theirs.cells if text_of(cell) or cell.get("attachments")]
    found = [digest(cell) for cell in cells]
    untouched = align(len(cells), len(given), lambda i, j: found[i] == given[j])
    return [
        Entry(cell, "outdated" if i in untouched or is_navigation(cell) else "student")
        for i, cell in enumerate(cells)
    ]


def is_navigation(cell: NotebookNode) -> bool:
    """Its links depend on the handout's lessons, so it may be in no version that we know."""
    return "navigation" in cell.metadata.get("tags", []) and bool(ONLY_LINKS.fullmatch(cell.source))


def interleave(
    old: list[Entry], ours: list[NotebookNode], given: Sequence[str], answers: frozenset[str]
) -> list[Entry]:
    """All the cells of both notebooks, except ours where one of the student's stands in for it."""
    theirs, is_own = [e.cell for e in old], [e.owner == "student" for e in old]
    ours = in_their_order(theirs, is_own, ours, answers)
    old_digests, our_digests = [digest(cell) for cell in theirs], [digest(cell) for cell in ours]

    def stands_in(i: int, j: int) -> bool:
        """An edit does so only if we have not changed that cell too."""
        they_lack_it = our_digests[j] in given and our_digests[j] not in old_digests
        is_edit = they_lack_it and likeness(old[i].cell, ours[j]) >= EDITED
        is_blank = not names_in(ours[j]).defined.isdisjoint(answers)
        return is_blank or is_edit or old_digests[i] == our_digests[j]

    pairs = sorted(pair_cells(theirs, is_own, ours, answers).items())
    new = [Entry(cell, "course", cell.id) for cell in ours]
    entries, after_i, after_j = [], 0, 0
    for i, j in [*pairs, (len(old), len(ours))]:
        # Between two pairs, our new cells go where the first of our old ones stood.
        gap = old[after_i:i]
        cut = next((n for n, entry in enumerate(gap) if entry.owner == "outdated"), len(gap))
        entries += gap[: cut + 1] + new[after_j:j] + gap[cut + 1 :]
        after_i, after_j = i + 1, j + 1
        if i == len(old):
            break
        if old_digests[i] in given and old_digests.count(old_digests[i]) == 1:
            old[i].owner = "outdated"  # it may have been moved, but our new cell is here too
        if old[i].owner == "outdated":
            entries += [old[i], new[j]]
        elif stands_in(i, j):
            entries.append(Entry(old[i].cell, "student", new[j].id))
        else:
            entries += [new[j], old[i]]
    return entries


def without_moved_twice(entries: list[Entry], old: list[Entry]) -> list[Entry]:
    """A cell of ours that they moved stays where they put it, and does not return to its place."""
    own = {digest(e.cell) for e in entries if e.owner == "student" and e.id is None}
    moved = own - {digest(entry.cell) for entry in old if entry.owner == "outdated"}
    return [e for e in entries if e.owner != "course" or digest(e.cell) not in moved]


def with_answers_safe(
    entries: list[Entry], given: Sequence[str], answers: frozenset[str], pointer: str
) -> list[Entry]:
    """Nothing may come back below their work that would overwrite it in Run All."""
    old = [entry.cell for entry in entries if entry.owner != "course"]
    deleted = set(given) - set(map(digest, old))
    old_words = {word for cell in old for word in re.findall(r"\w+", cell.source)}
    own = [e.cell for e in entries if e.owner == "student" and digest(e.cell) not in given]
    untouched = [entry.cell for entry in entries if entry.owner == "outdated"]
    answered, still_blank = (answers & defined_in(cells) for cells in (own, untouched))
    safe, above, may_be_above = [], set[str](), False  # what their cells above have defined
    for entry in entries:
        names = names_in(entry.cell)
        blank = names.defined & answers
        if entry.owner == "student":
            above |= names.defined
            may_be_above |= names.may_define_more
        elif entry.owner == "outdated":
            above -= names.defined
        elif pointed := (blank & answered & above) or (blank & answered) - still_blank:
            cell = copy.deepcopy(entry.cell)
            # If the answer comes later, the cells in between still need the blank.
            rest = "" if blank & above else f"\n{cell.source}"
            cell.source = pointer.format(min(pointed)) + rest
            entry = Entry(cell, "course", entry.id)
        elif may_be_above and (blank & old_words) - still_blank:
            continue  # the answer may come from a file of theirs
        elif digest(entry.cell) in deleted and names.defined & above:
            continue
        safe.append(entry)
    return safe


def without_outdated(entries: list[Entry], answers: frozenset[str]) -> list[Entry]:
    """An old cell of ours stays if the student's code needs a name that only that cell defines."""
    kept, needed = [], set[str]()
    for n, entry in reversed(list(enumerate(entries))):
        names = names_in(entry.cell)
        if entry.owner == "outdated":
            wanted = (names.defined & needed) - answers
            above = (other.cell for other in entries[:n] if other.owner != "outdated")
            if not wanted or wanted <= defined_in(above):
                continue
        needed -= names.defined
        if entry.owner != "course":
            needed |= names.needed
        kept.append(entry)
    return kept[::-1]


def as_new_cell(entry: Entry) -> NotebookNode:
    """An id such as cell-7 marks a cell as the course's, and no two may share one."""
    cell = copy.deepcopy(entry.cell)
    cell.id = entry.id or uuid.uuid4().hex[:8]
    return cell
