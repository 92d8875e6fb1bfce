"""The kinds of figure that the lessons draw. Each function returns its Figure."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lecture_lib.display.describing import describe
from lecture_lib.display.matrices import as_array, cell_text, full_scale, shades
from lecture_lib.display.style import GREY, HIDDEN, PALETTE, use_course_style
from lecture_lib.language import tr

LINE_STYLES = ["-", "--", "-.", ":"]
MOST_NUMBERED_CELLS = 150


class NotebookFigure(Figure):
    """Shows itself as a cell's value. Unlike pyplot, it leaves no global state behind."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", metadata={"Software": None})
        return buffer.getvalue()

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"image/png": self._repr_png_()}, {"image/png": {"alt": describe(self)}}

    def __repr__(self) -> str:
        return "<Figure>"


def new_figure(n_panels: int = 1, size: tuple[float, float] = (6.4, 3.4)) -> tuple[Figure, Any]:
    """A figure in the course's style, and its row of axes as a list."""
    use_course_style()
    figure = NotebookFigure(figsize=size)
    return figure, list(figure.subplots(1, n_panels, squeeze=False)[0])


def draw_matrix(
    ax: Axes,
    matrix: Any,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    digits: int = 2,
    scale: tuple[float, float] | None = None,
) -> None:
    """One heat map. False, -inf and NaN cells are grey; small matrices show their numbers."""
    values = as_array(matrix)
    shade = shades(values, scale)
    colours = colormaps["Blues"].with_extremes(bad=HIDDEN)
    image = ax.imshow(shade, cmap=colours, vmin=0, vmax=1, aspect="auto")
    n_rows, n_columns = values.shape
    if values.size <= MOST_NUMBERED_CELLS:
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if shade[row, column] > 0.6 else "black"
            text = cell_text(value, digits)
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    elif values.dtype != bool:
        bar = ax.figure.colorbar(image, ax=ax, ticks=[0, 1], fraction=0.05)
        bar.set_ticklabels([f"{end:.2g}" for end in scale or full_scale(values)])
    columns = columns or [str(i + 1) for i in range(n_columns)]
    rows = rows or [str(i + 1) for i in range(n_rows)]
    ax.set_xticks(range(n_columns), columns, parse_math=False)
    if n_columns > 4 and max(map(len, columns)) > 3:
        for label in ax.get_xticklabels():
            if label.get_text().isascii() or len(label.get_text()) > 2:
                label.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(n_rows), rows, parse_math=False)
    ax.hlines(np.arange(1, n_rows) - 0.5, -0.5, n_columns - 0.5, color="white", linewidth=1)
    ax.vlines(np.arange(1, n_columns) - 0.5, -0.5, n_rows - 0.5, color="white", linewidth=1)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def plot_matrices(
    matrices: Mapping[str, Any],
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    *,
    xlabel: str | None = None,
    ylabel: str | None = None,
    digits: int = 2,
    scale: tuple[float, float] | None = None,
) -> Figure:
    """Heat maps side by side, by title. The axes are queries and keys unless named otherwise.

    `scale` gives the values of the palest and of the darkest colour.
    """
    n_rows, n_columns = np.max([as_array(m).shape for m in matrices.values()], axis=0)
    width = min(10.5, 1.6 + len(matrices) * max(2.4, 1.0 + 0.42 * n_columns))
    figure, axes = new_figure(len(matrices), (width, min(6.0, max(2.4, 1.2 + 0.34 * n_rows))))
    for ax, (title, matrix) in zip(axes, matrices.items(), strict=True):
        draw_matrix(ax, matrix, rows, columns, digits, scale)
        ax.set_title(title, parse_math=False)
        ax.set_xlabel(xlabel or tr("key (is seen)", "键（被看的位置）"))
    axes[0].set_ylabel(ylabel or tr("query (looks)", "查询（在看的位置）"))
    return figure


def draw_curves(ax: Axes, curves: Mapping[str, Any], x: Sequence[float] | None = None) -> None:
    """Each curve is (steps,) or (seeds, steps): the line is the mean, the band the full range."""
    for index, (label, runs) in enumerate(curves.items()):
        runs = np.atleast_2d(as_array(runs))
        steps = np.arange(1, runs.shape[1] + 1) if x is None else np.asarray(x)
        colour, style = PALETTE[index % len(PALETTE)], LINE_STYLES[index % len(LINE_STYLES)]
        marker = "o" if len(steps) <= 12 else None
        ax.plot(steps, runs.mean(0), style, color=colour, marker=marker, markersize=4, label=label)
        ax.fill_between(steps, runs.min(0), runs.max(0), color=colour, alpha=0.2, linewidth=0)


def draw_levels(ax: Axes, levels: Mapping[str, float] | None, upright: bool = False) -> None:
    line = ax.axvline if upright else ax.axhline
    for index, (label, level) in enumerate((levels or {}).items()):
        line(level, color=GREY, linestyle=(0, (1 + 5 * index, 2)), linewidth=1, label=label)


def plot_curves(
    curves: Mapping[str, Any],
    *,
    xlabel: str,
    ylabel: str,
    x: Sequence[float] | None = None,
    levels: Mapping[str, float] | None = None,
    title: str = "",
) -> Figure:
    """Curves with their spread over seeds, and named horizontal reference levels."""
    return plot_panels({title: curves}, xlabel=xlabel, ylabel=ylabel, x=x, levels=levels)


def plot_panels(
    panels: Mapping[str, Mapping[str, Any]],
    *,
    xlabel: str,
    ylabel: str,
    x: Sequence[float] | None = None,
    levels: Mapping[str, float] | None = None,
) -> Figure:
    """`plot_curves` for each title, side by side on one scale."""
    figure, axes = new_figure(len(panels), (7.8, 3.4) if len(panels) == 1 else (10.0, 3.6))
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        draw_curves(ax, curves, x)
        draw_levels(ax, levels)
        ax.set(xlabel=xlabel, title=title)
    low, high = min(ax.dataLim.ymin for ax in axes), max(ax.get_ylim()[1] for ax in axes)
    for ax in axes:
        ax.set_ylim(1.05 * min(low, 0), high)
    axes[0].set_ylabel(ylabel)
    handles, labels = axes[0].get_legend_handles_labels()
    if len(panels) == 1:
        figure.legend(handles, labels, loc="outside right center")
    else:
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
    return figure


def plot_losses(
    curves: Mapping[str, Any], levels: Mapping[str, float], panels: bool = False
) -> Figure:
    """Training curves; with `panels`, a dict of them by title."""
    return plot_panels(
        curves if panels else {"": curves},
        xlabel=tr("training step", "训练步数"),
        ylabel=tr("loss (nats per token)", "损失（奈特/token）"),
        levels=levels,
    )


def plot_bars(
    bars: Mapping[str, Any],
    *,
    xlabel: str,
    ylabel: str,
    title: str = "",
    median: bool = False,
    levels: Mapping[str, float] | None = None,
) -> Figure:
    """A horizontal bar for each mean, and a dot for each run. Timings are better with medians."""
    figure, (ax,) = new_figure(size=(7.0, 1.3 + 0.42 * len(bars)))
    margin = ax.get_yaxis_transform()  # the numbers stand in a column, clear of the dots
    for row, runs in enumerate(bars.values()):
        runs = np.atleast_1d(as_array(runs))
        middle = np.median(runs) if median else runs.mean()
        ax.barh(row, middle, height=0.6, color=PALETTE[-1])
        if len(runs) > 1:
            ax.plot(runs, np.full(len(runs), row), "o", color="black", markersize=3)
        label = f"{middle:,.0f}" if middle >= 100 else f"{middle:.3g}"
        ax.text(1.03, row, label, transform=margin, va="center")
    heading = tr("median", "中位数") if median else tr("mean", "平均")
    ax.text(1.03, 1, heading, transform=ax.transAxes, va="bottom", color=GREY)
    draw_levels(ax, levels, upright=True)
    if levels:
        figure.legend(loc="outside upper center")
    ax.set_yticks(range(len(bars)), list(bars), parse_math=False)
    ax.set(xlabel=xlabel, ylabel=ylabel, title=title)
    ax.invert_yaxis()
    return figure


def plot_ratios(ratios: Mapping[str, Any], *, xlabel: str, ylabel: str) -> Figure:
    """A dot for each run on a log axis, so that a tenth is as far from 1 as ten times is."""
    figure, (ax,) = new_figure(size=(6.4, 1.3 + 0.5 * len(ratios)))
    for row, runs in enumerate(ratios.values()):
        runs = np.sort(as_array(runs))
        heights = row + 0.12 * (np.arange(len(runs)) % 3 - 1)  # close dots stay apart
        ax.semilogx(runs, heights, "o", markersize=5, color=PALETTE[row % len(PALETTE)])
        ax.text(
            1.03, row, f"{np.median(runs):.2g}", transform=ax.get_yaxis_transform(), va="center"
        )
    ax.text(1.03, 1, tr("median", "中位数"), transform=ax.transAxes, va="bottom", color=GREY)
    ax.axvline(1, color=GREY, linewidth=1)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_yticks(range(len(ratios)), list(ratios), parse_math=False)
    ax.set(xlabel=xlabel, ylabel=ylabel, ylim=(len(ratios) - 0.5, -0.5))
    return figure


def plot_sweep(
    panels: Mapping[str, Mapping[str, Any]], rates: Sequence[float], levels: Mapping[str, float]
) -> Figure:
    """The final loss against the learning rate. Each curve is (seeds, rates)."""
    xlabel, ylabel = (
        tr("learning rate", "学习率"),
        tr("final loss (nats per token)", "最终损失（奈特/token）"),
    )
    figure, axes = new_figure(len(panels), (7.8, 3.9))
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        for index, (label, runs) in enumerate(curves.items()):
            runs, colour = as_array(runs), PALETTE[index % len(PALETTE)]
            x = np.asarray(rates) * 1.07 ** (index - (len(curves) - 1) / 2)  # side by side
            ax.semilogx(x, runs.mean(0), LINE_STYLES[index % 4], color=colour, label=label)
            ax.plot(x, runs.T, "os^D"[index % 4], color=colour, markersize=4)
        draw_levels(ax, levels)
        ax.minorticks_off()
        ax.set_xticks(rates, [f"{rate:g}" for rate in rates])
        ax.set(xlabel=xlabel, title=title)
    for ax in axes:
        ax.set_ylim(0, 1.05 * max(each.dataLim.ymax for each in axes))
    axes[0].set_ylabel(ylabel)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
