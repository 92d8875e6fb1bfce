"""Where the course has moved an exercise that a student has answered, it stays with the answer."""

import re
from collections.abc import Collection, Sequence

from nbformat import NotebookNode

from lecture_lib.authoring.handouts.alignment import pair_cells
from lecture_lib.authoring.handouts.cell_names import defined_in, names_in

Cells = list[NotebookNode]


def in_their_order(
    theirs: Cells, is_own: Sequence[bool], ours: Cells, answers: Collection[str]
) -> Cells:
    """Our cells, with whole sections moved wherever that lets more cells pair with theirs."""
    pairs = pair_cells(theirs, is_own, ours, answers)
    for i, cell in enumerate(theirs):
        answered = names_in(cell).defined & set(answers)
        blank = next((j for j, c in enumerate(ours) if names_in(c).defined & answered), None)
        if not is_own[i] or i in pairs or blank is None or blank in pairs.values():
            continue
        next_pair = min((j for k, j in pairs.items() if k > i), default=len(ours))
        other = with_section_moved(ours, blank, next_pair)
        other_pairs = pair_cells(theirs, is_own, other, answers)
        if len(other_pairs) > len(pairs):
            ours, pairs = other, other_pairs
    return ours


def with_section_moved(cells: Cells, source: int, target: int) -> Cells:
    """The section that has the cell `source` goes before that of `target`, if all still runs."""
    headings = [
        n for n, c in enumerate(cells) if c.cell_type == "markdown" and re.match("#+ ", c.source)
    ]
    starts = [0, *headings, len(cells)]
    start, to = (max(n for n in starts if n <= place) for place in (source, target))
    end = min(n for n in starts if n > source)
    a, b, c = (to, start, end) if to <= start else (start, end, to)
    first, second = cells[a:b], cells[b:c]
    if needs(first, second) or needs(second, first):
        return cells
    return cells[:a] + second + first + cells[c:]


def needs(cells: Cells, others: Cells) -> bool:
    needed = {name for cell in cells for name in names_in(cell).needed} - defined_in(cells)
    return bool(needed & defined_in(others))
