"""Boxes and arrows for the diagrams of a model, and a way to show them that works everywhere.

A diagram is a row of panels. Each is a picture of its own, no wider than a phone, so that the row
can wrap. JupyterLab strips SVG from a notebook that it does not trust, so the pictures are PNG.
"""

import base64
import io
from collections.abc import Sequence
from html import escape

from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch
from PIL import Image

from lecture_lib.display.style import BLUE, GREY, use_course_style

Point = tuple[float, float]  # in pixels, from the bottom left
POINTS_PER_PIXEL = 0.72
DIMMED = "#EEEEEE"


def tint(colour: str, strength: float = 0.45) -> tuple[float, float, float]:
    """The colour mixed with white, so that black text can be read on it."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return red, green, blue


class Canvas:
    """One panel. `description` is what a screen reader says instead of the picture."""

    def __init__(self, width: int, height: int, title: str, description: str) -> None:
        use_course_style()
        self.width, self.height, self.description = width, height, description
        self.figure = Figure(figsize=(width / 100, height / 100))
        self.figure.set_layout_engine("none")
        self.ax = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        self.ax.axis("off")
        self.text((width / 2, height - 16), title, size=15)

    def text(
        self, at: Point, text: str, size: float = 13, colour: str = "black", align: str = "center"
    ) -> None:
        points = size * POINTS_PER_PIXEL
        self.ax.text(*at, text, size=points, color=colour, ha=align, va="center", zorder=5)

    def note(self, at: Point, text: str, align: str = "left") -> None:
        """A shape or a remark, in smaller grey letters."""
        self.text(at, text, size=12, colour="#555555", align=align)

    def box(
        self, at: Point, size: Point, text: str, colour: str | None, highlighted: bool = False
    ) -> None:
        """`at` is its centre. With no colour it is dimmed."""
        corner = at[0] - size[0] / 2, at[1] - size[1] / 2
        shape = FancyBboxPatch(corner, *size, boxstyle="round,pad=0,rounding_size=4", zorder=3)
        shape.set_facecolor(tint(colour, 0.6 if highlighted else 0.4) if colour else DIMMED)
        shape.set(edgecolor="black" if colour else "#AAAAAA", linewidth=1.8 if highlighted else 0.7)
        self.ax.add_patch(shape)
        self.text(at, text, colour="black" if colour else GREY)

    def frame(self, low: Point, high: Point) -> None:
        size = high[0] - low[0], high[1] - low[1]
        shape = FancyBboxPatch(low, *size, boxstyle="round,pad=0,rounding_size=8", zorder=0)
        shape.set(facecolor="#FAFAFA", edgecolor=GREY, linewidth=0.8, linestyle="--")
        self.ax.add_patch(shape)

    def plus(self, at: Point, colour: str = "white", highlighted: bool = False) -> None:
        shape = Circle(at, 10, facecolor=tint(colour, 0.6), edgecolor="black", zorder=3)
        shape.set_linewidth(1.8 if highlighted else 0.8)
        self.ax.add_patch(shape)
        x, y = at
        self.ax.plot([x - 5, x + 5, x, x, x], [y, y, y, y - 5, y + 5], "k", lw=1, zorder=4)

    def arrow(self, *points: Point, colour: str = GREY, thickness: float = 1.0) -> None:
        """Through the points, with its head at the last."""
        self.ax.plot(*zip(*points[:-1], strict=True), color=colour, lw=thickness, zorder=2)
        style = {"arrowstyle": "-|>", "color": colour, "lw": thickness, "mutation_scale": 8}
        self.ax.annotate(
            "", points[-1], points[-2], arrowprops=style | {"shrinkA": 0, "shrinkB": 0}, zorder=2
        )

    def residual_path(self, start: Point, end: Point) -> None:
        self.arrow(start, end, colour=BLUE, thickness=2.6)

    def html(self) -> str:
        drawn, buffer = io.BytesIO(), io.BytesIO()
        self.figure.savefig(drawn, format="png", dpi=200)  # sharp on a high-resolution screen
        Image.open(drawn).convert("RGB").quantize(128).save(buffer, format="png")  # a smaller file
        return (
            f'<img src="data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}" '
            f'alt="{escape(self.description)}" width="{self.width}" '
            'style="max-width:100%;height:auto;margin:0 8px 8px 0;vertical-align:bottom">'
        )


class Diagram:
    """Shows its panels as a cell's value, side by side where there is room."""

    def __init__(self, panels: Sequence[Canvas]) -> None:
        self.panels = panels

    def _repr_html_(self) -> str:
        # JupyterLab shows the first line of a folded output, as it is written.
        return f" \n<div>{''.join(panel.html() for panel in self.panels)}</div>"

    def __repr__(self) -> str:
        return "<Figure>"
