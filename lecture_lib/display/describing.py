"""A figure in words, for readers who cannot see it: its titles, its axes and what it plots."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lecture_lib.language import tr

MOST_NUMBERS = 30  # the numbers of a larger grid are not read out
MOST_PLACES = 4  # nor are the places of more dots


def spans(chosen: np.ndarray, names: Sequence[str]) -> str:
    """The chosen names, with neighbours joined: "1 to 3, 5"."""
    found = []
    for is_chosen, group in groupby(zip(chosen, names, strict=True), key=lambda pair: pair[0]):
        first, *rest = (name for _, name in group)
        if is_chosen:
            found.append(tr(f"{first} to {rest[-1]}", f"{first} 至 {rest[-1]}") if rest else first)
    return tr(", ", "、").join(found) or tr("none", "无")


def by_row(rows: Sequence[str], contents: Sequence[str]) -> str:
    return " ".join(f"{row} ({text})" for row, text in zip(rows, contents, strict=True))


def pattern(cells: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> str:
    """Which cells are set."""
    n = len(cells)
    if cells.all():
        return tr("all of them", "全部格子")
    counts = tr("by row: ", "各行的格数：") + " ".join(map(str, cells.sum(axis=1)))
    if cells.shape == (n, n) and (cells == np.tri(n)).all():
        return tr("the diagonal and all below it, ", "对角线及其下方的全部格子，") + counts
    if cells.shape == (n, n) and (cells == np.eye(n)).all():
        return tr("only the diagonal", "只有对角线")
    if (len(rows), len(columns)) != cells.shape:
        return counts
    return tr("the columns in each row: ", "各行对应的列：") + by_row(
        rows, [spans(row, columns) for row in cells]
    )


def grid(ax: Axes, rows: Sequence[str], columns: Sequence[str]) -> list[str]:
    shades: np.ma.MaskedArray = np.ma.masked_invalid(np.ma.asarray(ax.images[0].get_array()))
    n_rows, n_columns = shades.shape[:2]
    found = [
        tr(f"a grid of {n_rows} rows and {n_columns} columns", f"{n_rows} 行 {n_columns} 列的方格")
    ]
    levels, texts = np.unique(shades.compressed()), [text.get_text() for text in ax.texts]
    is_labelled = (len(rows), len(columns)) == shades.shape
    has_numbers = len(texts) == shades.size and not set(texts) <= {"", "✓"}
    if np.ma.is_masked(shades) or (len(levels) == 1 and not has_numbers):
        coloured = pattern(~np.ma.getmaskarray(shades), rows, columns)
        found.append(tr("coloured cells: ", "有颜色的格子：") + coloured)
    if is_labelled and has_numbers and shades.size <= MOST_NUMBERS:
        lines = [" ".join(line) for line in np.reshape(texts, shades.shape)]
        found.append(tr("columns: ", "各列：") + tr(", ", "、").join(columns))
        found.append(tr("numbers in each row: ", "各行的数：") + by_row(rows, lines))
    elif len(levels) == 2:
        dark = pattern((shades == levels[1]).filled(False), rows, columns)
        found.append(tr("dark cells: ", "深色的格子：") + dark)
    if is_labelled and len(levels) > 1:
        darkest = [
            f"{name}→{columns[row.argmax()]}"
            for name, row in zip(rows, shades, strict=True)
            if row.count() and (row == row.max()).sum() == 1  # a tie has no darkest cell
        ]
        if len(darkest) > len(rows) / 2:
            found.append(tr("darkest in each row: ", "每行最深的一格：") + " ".join(darkest))
    for marks in (each for each in ax.collections if isinstance(each, PathCollection)):
        across, down = np.asarray(marks.get_offsets()).T
        above = int((across > down).sum())
        crossed = tr(
            f"{len(across)} cells have a ×, {above} of them above the diagonal",
            f"{len(across)} 格标有 ×，其中 {above} 格在对角线上方",
        )
        found.append(crossed if len(across) else tr("no cell has a ×", "没有格子标有 ×"))
    return found


def curve(line: Line2D, is_log: bool) -> str:
    """Its ends, and what it does between them if that is more than to go from one to the other."""
    places, heights = np.asarray(line.get_xdata()), np.asarray(line.get_ydata(), dtype=float)
    first, last = f"{heights[0]:.3g}", f"{heights[-1]:.3g}"
    text = f"{line.get_label()}: {first}" + (f" → {last}" if first != last else "")
    low, high, ends = heights.min(), heights.max(), heights[[0, -1]]
    n_crossings = int((heights[1:] * heights[:-1] < 0).sum())
    if n_crossings > 1:
        return text + tr(
            f", swinging between {low:.2g} and {high:.2g} with {n_crossings} changes of sign",
            f"，在 {low:.2g} 与 {high:.2g} 之间 {n_crossings} 次穿过 0",
        )
    margin = 0.1 * max(high - low, 0.1 * abs(high))
    # On a log axis, curves are drawn a little to the side of each other.
    digits = 1 if is_log else 3
    if low < ends.min() - margin:
        at = f"{places[heights.argmin()]:.{digits}g}"
        text += tr(f", lowest {low:.3g} at {at}", f"，在 {at} 处最低，为 {low:.3g}")
    if high > ends.max() + margin:
        at = f"{places[heights.argmax()]:.{digits}g}"
        text += tr(f", highest {high:.3g} at {at}", f"，在 {at} 处最高，为 {high:.3g}")
    return text


def dots(line: Line2D) -> str:
    points = np.asarray(line.get_xydata())
    places, distances = np.unique(points.round(1) + 0.0, axis=0), np.hypot(*points.T)
    count = tr(f"{len(points)} dots ", f"{len(points)} 个点")
    if len(places) <= MOST_PLACES:
        listed = " ".join(f"({x:g}, {y:g})" for x, y in places)
        return count + tr(f"at {listed}", f"落在 {listed}")
    if np.ptp(distances) < 0.02 * distances.mean():
        radius = f"{distances.mean():.2g}"
        return count + tr(f"on a circle of radius {radius}", f"落在半径为 {radius} 的圆上")
    (left, low), (right, high) = points.min(axis=0), points.max(axis=0)
    corners = f"({left:.2g}, {low:.2g})", f"({right:.2g}, {high:.2g})"
    return count + tr("between {} and {}", "分布在 {} 与 {} 之间").format(*corners)


def contents(ax: Axes) -> list[str]:
    columns = [label.get_text() for label in ax.get_xticklabels()]
    rows = [label.get_text() for label in ax.get_yticklabels()]
    texts = [text.get_text() for text in ax.texts if text.get_text()]
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
    dotted = [line for line in ax.lines if line.get_linestyle() == "None"]
    if ax.images:
        return grid(ax, rows, columns)
    if ax.containers and len(texts) >= len(rows):  # bars, each with its number
        levels = [f"{line.get_label()}: {np.asarray(line.get_xdata())[0]:.3g}" for line in named]
        return [f"{row}: {text}" for row, text in zip(rows, texts, strict=False)] + levels
    if dotted and len(dotted) == len(rows) == len(texts) - 1:  # rows of dots, and their middles
        runs = [np.asarray(line.get_xdata()) for line in dotted]
        return [
            f"{row}: {texts[-1]} {text} ({values.min():.2g} – {values.max():.2g})"
            for row, text, values in zip(rows, texts, runs, strict=False)
        ]
    curves = [curve(line, ax.get_xscale() == "log") for line in named]
    return [*(curves or map(dots, dotted)), *texts]


def describe(figure: Figure) -> str:
    """A drawing that is not a plot gives its own description, with `figure.set_label`."""
    if figure.get_label():
        return str(figure.get_label())
    panels = [figure.get_suptitle()]
    for ax in figure.axes:
        if ax.get_label() != "<colorbar>":
            across, upwards = ax.get_xlabel(), ax.get_ylabel()
            axes = tr(f"{upwards} against {across}", f"纵轴为{upwards}，横轴为{across}")
            title = ax.get_title().replace("\n", tr("; ", "；"))
            parts = [title, axes if across and upwards else "", *contents(ax)]
            panels.append(tr("; ", "；").join(filter(None, parts)))
    return " ".join(tr(". ", "。").join(filter(None, panels)).split())
