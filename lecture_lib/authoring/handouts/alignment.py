"""Pairing the cells of two notebooks, so that both keep their order."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from nbformat import NotebookNode

from lecture_lib.authoring.handouts.cell_names import names_in
from lecture_lib.authoring.handouts.known_cells import digest
from lecture_lib.authoring.notebooks.build import is_launch_cell

RELATED = 0.25  # the likeness from which a cell is taken for another form of ours


def pair_cells(
    theirs: Sequence[NotebookNode],
    is_own: Sequence[bool],
    ours: Sequence[NotebookNode],
    answers: Collection[str],
) -> dict[int, int]:
    """For each cell of theirs that has one, the place of our cell that corresponds to it."""
    their_digests, our_digests = ([digest(cell) for cell in cells] for cells in (theirs, ours))
    answered, blanks = (
        [names_in(cell).defined.intersection(answers) for cell in cells] for cells in (theirs, ours)
    )

    def worth(i: int, j: int) -> float:
        if their_digests[i] == our_digests[j] or answered[i] & blanks[j]:
            return 2 if is_own[i] else 3  # a cell as it was given comes before a copy or a draft
        if answered[i] or blanks[j]:
            return 0
        alike = likeness(theirs[i], ours[j])
        return alike if alike >= RELATED and not is_launch_cell(theirs[i]) else 0

    return align(len(theirs), len(ours), worth)


def align(n_rows: int, n_columns: int, worth: Callable[[int, int], float]) -> dict[int, int]:
    """The pairs row: column with the greatest total worth, of which no two cross.

    Unlike difflib's matches, a pair may be worth more or less. One that is worth 0 is never made.
    """
    best = [[0.0] * (n_columns + 1) for _ in range(n_rows + 1)]
    for i in range(n_rows):
        for j in range(n_columns):
            best[i + 1][j + 1] = max(best[i][j + 1], best[i + 1][j], best[i][j] + worth(i, j))
    pairs, i, j = {}, n_rows, n_columns
    while i and j:
        if best[i][j] == best[i - 1][j]:
            i -= 1
        elif best[i][j] == best[i][j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs[i] = j
    return pairs


@lru_cache(maxsize=1024)
def word_pairs(text: str) -> frozenset[tuple[str, str]]:
    """Each Chinese character counts as a word."""
    return frozenset(pairwise(["", *re.findall(r"[a-zA-Z_]+|\S", text), ""]))


def likeness(a: NotebookNode, b: NotebookNode) -> float:
    """From 0 to 1: the share of text that two cells have in common."""
    first, second = word_pairs(a.source), word_pairs(b.source)
    return 2 * len(first & second) / (len(first) + len(second)) * (a.cell_type == b.cell_type)
