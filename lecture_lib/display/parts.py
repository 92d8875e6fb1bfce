"""The figures of lessons 4 and 5 that show what a norm or a gate does to a few numbers."""

from collections.abc import Callable, Mapping

import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from torch import Tensor

from lecture_lib.display.figures import new_figure
from lecture_lib.language import tr


@torch.no_grad()
def plot_moves(points: Tensor, norms: Mapping[str, Callable[[Tensor], Tensor]]) -> Figure:
    """Points with two features, each joined to where a norm sends it."""
    figure, axes = new_figure(len(norms), (7.6, 3.8))
    for ax, (name, norm) in zip(axes, norms.items(), strict=True):
        moved = norm(points)
        ax.plot(*torch.stack([points, moved]).permute(2, 0, 1), color="lightgrey", linewidth=0.7)
        ax.plot(*points.T, ".", color="grey")
        ax.plot(*moved.T, "o")
        ax.set(title=name, aspect="equal")
        ax.set(xlabel=tr("feature 1", "特征 1"), ylabel=tr("feature 2", "特征 2"))
    return figure


def plot_gate() -> Figure:
    """GELU beside SiLU, and what one gate does to the feature that it multiplies."""
    z = torch.linspace(-4, 3, 100)
    figure, (activations, gates) = new_figure(2, (9.0, 3.0))
    activations.plot(z, F.gelu(z), label="GELU")
    activations.plot(z, F.silu(z), "--", label="SiLU")
    activations.set(
        title=tr("Two activation functions", "两种激活函数"), xlabel=tr("input", "输入")
    )
    for gate, style in [(2.0, "-"), (1.0, "--"), (-4.0, "-.")]:
        gates.plot(
            z,
            F.silu(torch.tensor(gate)) * z,
            style,
            label=tr(f"gate = {gate:g}", f"门控值 = {gate:g}"),
        )
    gates.set_title(tr("SiLU(gate) × up", "SiLU(门控值) × 升维后的特征"))
    gates.set_xlabel(tr("up: a feature after the up projection", "升维后的特征"))
    for ax in (activations, gates):
        ax.set_ylabel(tr("output", "输出"))
        ax.legend()
    return figure
