"""A figure's alternative text says what the figure shows."""

import math

import pytest
import torch

from lecture_lib import causal_mask, set_language
from lecture_lib.auditing.findings import Influence
from lecture_lib.auditing.influence_map import plot_influence
from lecture_lib.display.describing import describe
from lecture_lib.display.diagrams import Picture, plot_steps
from lecture_lib.display.figures import plot_bars, plot_curves, plot_matrices, plot_ratios
from lecture_lib.display.parts import plot_moves

AXES = {"xlabel": "x", "ylabel": "y"}
POINTS = torch.tensor([[1.0, 2], [-3, 1], [2, -1], [0.5, 3], [-1, -2], [3, 1]])
NORMS = {
    "centred": lambda x: torch.nn.functional.layer_norm(x, [2]),
    "scaled": lambda x: torch.nn.functional.rms_norm(x, [2]),
}


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plot_matrices({"": causal_mask(3)}), "the diagonal and all below it"),
        (lambda: plot_matrices({"": ~causal_mask(3)}), "1 (2 to 3) 2 (3) 3 (none)"),
        (lambda: plot_matrices({"": causal_mask(6).float()}), "dark cells: the diagonal and all"),
        (lambda: plot_matrices({"": [[0.5, 0.5], [0.1, 0.9]]}), "1 (0.50 0.50) 2 (0.10 0.90)"),
        (lambda: plot_curves({"a": [3.0, 1.0, 4.0]}, **AXES), "a: 3 → 4, lowest 1 at 2"),
        (lambda: plot_curves({"a": [math.sin(n) for n in range(1, 14)]}, **AXES), "4 changes"),
        (lambda: plot_bars({"a": [2.0]}, levels={"floor": 0.5}, **AXES), "a: 2; floor: 0.5"),
        (lambda: plot_ratios({"a": [1.0, 2, 4], "b": [3.0]}, **AXES), "a: median 2 (1 – 4)"),
        (lambda: plot_moves(POINTS, NORMS), "6 dots at (-1, 1) (1, -1)"),
        (lambda: plot_moves(POINTS, NORMS), "6 dots on a circle of radius 1.4"),
        (lambda: plot_steps([Picture("", ["ffn"], "", "norm")], "post"), "sum goes through norm"),
    ],
)
def test_it_says_what_is_drawn(draw, words):
    set_language("en")
    assert words in describe(draw())


def test_a_row_of_equal_weights_has_no_darkest_cell():
    weights = [[0.5, 0.5], [0.1, 0.9], [0.8, 0.2]]
    assert describe(plot_matrices({"": weights})).endswith(" 2→2 3→1")


def test_an_influence_map_counts_its_leaks():
    set_language("en")
    leaky = Influence(moved=torch.ones(4, 4), places=[0, 1, 2, 3], mode="eval")
    assert "6 cells have a ×, 6 of them above" in describe(plot_influence(leaky, None, True))
    assert "no cell has a ×" in describe(plot_influence(leaky, None, False))
