"""Parameters of which only some are tried in every run. `-m exhaustive` tries the others."""

import pytest


def exhaustive(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def one_in(n, cases):
    return [exhaustive(case) if place % n else case for place, case in enumerate(cases)]
