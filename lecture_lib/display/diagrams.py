"""Diagrams of a block's residual steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lecture_lib.display.figures import new_figure
from lecture_lib.display.style import BLUE, GREY, ORANGE, SKY
from lecture_lib.language import tr

PATH, BRANCH = 0.0, 1.0  # the heights of the residual path and of the branch
ROW, BESIDE = 0.62, 1.7  # in `plot_steps`, in inches: a box's room, and from path to branch
Point = tuple[float, float]


def box(ax: Axes, x: float, y: float, text: str, colour: str, shape: str = "round") -> None:
    frame = {"boxstyle": f"{shape},pad=0.35", "facecolor": colour, "edgecolor": "black"}
    ax.text(x, y, text, ha="center", va="center", bbox=frame, parse_math=False)


def path(ax: Axes, length: float) -> None:
    arrow = {"arrowstyle": "-|>", "color": BLUE, "linewidth": 3}
    ax.annotate("", (length, PATH), (0, PATH), arrowprops=arrow)
    ax.text(-0.05, PATH, tr("in", "输入"), ha="right", va="center")
    ax.text(length + 0.05, PATH, tr("out", "输出"), va="center")
    ax.set(xlim=(-0.5, length + 0.5), ylim=(-0.6, 1.45))
    ax.axis("off")


def branch(ax: Axes, start: float, end: float, plus: str = "+") -> None:
    ax.plot([start, start, end], [PATH, BRANCH, BRANCH], color=GREY, linewidth=1.2)
    arrow = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 12}
    ax.annotate("", (end, PATH), (end, BRANCH), arrowprops=arrow)
    box(ax, end, PATH, plus, "white", "circle" if plus == "+" else "round")


def plot_norm_orders() -> Figure:
    """Post-Norm beside Pre-Norm. The thick line is the residual path."""
    figure, (post, pre) = new_figure(2, (9.0, 2.1))
    for ax, title in [(post, "Post-Norm"), (pre, "Pre-Norm")]:
        path(ax, 4.2)
        branch(ax, 0.3, 2.7)
        box(ax, 1.95, BRANCH, tr("sublayer", "子层"), SKY)
        ax.set_title(title)
    box(post, 3.45, PATH, "norm", ORANGE)
    box(pre, 0.9, BRANCH, "norm", ORANGE)
    return figure


def plot_block() -> Figure:
    """The six steps of a Pre-Norm decoder block."""
    figure, (ax,) = new_figure(size=(9.6, 2.0))
    path(ax, 8.6)
    sublayers = [tr("causal attention", "因果自注意力"), tr("feed-forward", "前馈网络")]
    for index, name in enumerate(sublayers):
        left, step = 0.3 + 4.1 * index, 3 * index
        branch(ax, left, left + 3.6, f"{step + 3}  +")
        box(ax, left + 0.8, BRANCH, f"{step + 1}  RMSNorm", ORANGE)
        box(ax, left + 2.45, BRANCH, f"{step + 2}  {name}", SKY)
    return figure


class Picture(NamedTuple):
    """The labels of one residual step. A norm that is not there is an empty string."""

    before: str
    sublayers: Sequence[str]  # several, if they work side by side
    behind: str
    on_path: str


def arrow_to(ax: Axes, start: Point, end: Point, **style: Any) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "shrinkA": 0} | style)


def draw_step(ax: Axes, step: Picture, bottom: float) -> float:
    """The residual path is at x = 0, with the branch on its right. Returns the step's top."""
    labels = [(step.before, ORANGE), (" + ".join(step.sublayers), SKY), (step.behind, ORANGE)]
    labels = [(text, colour) for text, colour in labels if text]
    plus = bottom + ROW * (len(labels) + 0.4)
    ax.plot([0, BESIDE, BESIDE], [bottom, bottom, plus], color=GREY, linewidth=1.2)
    arrow_to(ax, (BESIDE, plus), (0, plus), color=GREY, shrinkB=12)
    for row, (text, colour) in enumerate(labels):
        box(ax, BESIDE, bottom + ROW * (row + 0.7), text, colour)
    box(ax, 0, plus, "+", "white", "circle")
    if not step.on_path:
        return plus + 0.6 * ROW
    box(ax, 0, plus + ROW, step.on_path, ORANGE)
    return plus + 1.8 * ROW


def step_in_words(step: Picture) -> str:
    boxes = [step.before, " + ".join(step.sublayers), step.behind]
    branch = tr(", then ", "、").join(filter(None, boxes))
    added = tr(
        f"the branch runs {branch}, and its result is added to the residual path",
        f"支路依次经过 {branch}，结果加到残差通路上",
    )
    normed = tr(f"; the sum goes through {step.on_path}", f"，相加之后再经过 {step.on_path}")
    return added + (normed if step.on_path else "")


def plot_steps(steps: Sequence[Picture], title: str) -> Figure:
    """Any block, from bottom to top. The thick line is the residual path."""
    figure, (ax,) = new_figure()
    top = 0.25
    for step in steps:
        top = draw_step(ax, step, top)
    arrow_to(ax, (0, 0), (0, top + 0.1), color=BLUE, linewidth=3, shrinkB=0)
    for text in ax.texts[:-1]:
        text.set_zorder(4)  # over the residual path
    ax.text(0, -0.05, tr("input", "输入"), ha="center", va="top")
    ax.text(0, top + 0.12, tr("output", "输出"), ha="center", va="bottom")
    ax.set(xlim=(-1.3, BESIDE + 1.6), ylim=(-0.3, top + 0.35))
    ax.axis("off")
    figure.set_size_inches(BESIDE + 3.0, top + 1.0)
    figure.suptitle(title)
    words = [
        tr(f"Step {number}: {step_in_words(step)}.", f"第 {number} 步：{step_in_words(step)}。")
        for number, step in enumerate(steps, start=1)
    ]
    opening = tr(f"A diagram of a block, {title}.", f"一个块的结构图，{title}。")
    figure.set_label(" ".join(" ".join([opening, *words]).split()))
    return figure
