"""How a matrix's cells are worded and shaded, and a heat map in HTML that is quick to redraw."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np


def as_array(values: Any) -> np.ndarray:
    """A tensor, an array or nested lists, as an array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().tolist()
    elif isinstance(values, list | tuple) and any(hasattr(item, "detach") for item in values):
        values = [as_array(item) for item in values]
    return np.asarray(values)


def shades(values: np.ndarray, scale: tuple[float, float] | None = None) -> np.ndarray:
    """From 0 (pale) to 1 (dark) over the scale. NaN marks a hidden cell."""
    if values.dtype == bool:
        return np.where(values, 0.7, np.nan)
    low, high = scale or full_scale(values)
    return np.where(np.isfinite(values), ((values - low) / (high - low)).clip(0, 1), np.nan)


def full_scale(values: np.ndarray) -> tuple[float, float]:
    """The smallest range that includes the finite values, and 0 to 1."""
    finite = values[np.isfinite(values)]
    return finite.min(initial=0), finite.max(initial=1)


def cell_text(value: Any, digits: int) -> str:
    if isinstance(value, np.bool_):
        return "✓" if value else ""
    if value == 0:
        return "0"
    return f"{value:.{digits}f}".replace("inf", "∞").replace("nan", "NaN").replace("-", "−")


def matrix_html(
    matrix: Any,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    *,
    title: str = "",
    corner: str = "",
    digits: int | None = 2,  # None leaves the numbers out
) -> str:
    """A heat map as a table. `corner` names the axes. Several of them sit side by side."""
    values = as_array(matrix)
    shade = shades(values)
    rows = rows or [str(i + 1) for i in range(values.shape[0])]
    columns = columns or [str(i + 1) for i in range(values.shape[1])]
    box = "padding:2px 4px;text-align:center;min-width:1.6em;line-height:1.6;"
    if digits is None:
        box = "padding:1px;text-align:center;min-width:1.4em;font-size:11px;"

    def heading(text: str) -> str:
        return f'<th style="{box}font-weight:normal">{escape(text)}</th>'

    def cell(row: int, column: int) -> str:
        level = shade[row, column]
        fill = "#ddd" if np.isnan(level) else f"hsl(208,75%,{97 - 72 * level:.0f}%)"
        ink = "#fff" if level > 0.68 else "#000"
        text = "" if digits is None else cell_text(values[row, column], digits)
        return f'<td style="{box}background:{fill};color:{ink};border:1px solid #fff">{text}</td>'

    lines = ["".join(map(heading, [corner, *columns]))]
    for row, name in enumerate(rows):
        lines.append(heading(name) + "".join(cell(row, i) for i in range(len(columns))))
    return (
        '<div style="display:inline-block;vertical-align:top;margin:4px 16px 4px 0;'
        f'max-width:100%;overflow-x:auto"><b>{escape(title)}</b>'
        '<table class="tex2jax_ignore mathjax_ignore" style="border-collapse:collapse;'
        'table-layout:auto;margin:0">'
        + "".join(f"<tr>{line}</tr>" for line in lines)
        + "</table></div>"
    )
