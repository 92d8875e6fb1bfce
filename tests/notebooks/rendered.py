"""The course's notebooks as their sources give them. Tests share them, so change none."""

from functools import cache

from lecture_lib.authoring.notebooks.build import render
from tests.copies import ROOT


@cache
def rendered(edition):
    return render(ROOT, edition)
