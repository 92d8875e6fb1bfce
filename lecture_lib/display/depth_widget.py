"""A thing to play with: move depth and norm order, and see each layer's gradient."""

from collections.abc import Callable, Sequence

from ipywidgets import IntSlider, ToggleButtons

from lecture_lib.display.playground import Playground
from lecture_lib.display.style import SKY
from lecture_lib.language import tr

FULL_HEIGHT = 0.8  # a fixed scale, so that pictures compare; taller bars are cut off


def depth_playground(gradients: Callable[[str, int], Sequence[float]]) -> Playground:
    """gradients(order, depth) gives one gradient size for each layer."""

    def draw(order: str, depth: int) -> str:
        sizes = gradients(order, depth)
        bars = "".join(
            f'<div title="{layer}: {size:.3f}" style="flex:1;background:{SKY};'
            f'height:{100 * min(size / FULL_HEIGHT, 1):.1f}%"></div>'
            for layer, size in enumerate(sizes, start=1)
        )
        upwards = tr(f"↑ gradient size, 0 to {FULL_HEIGHT}", f"↑ 梯度大小，0 到 {FULL_HEIGHT}")
        across = tr(
            f"layer 1 ({sizes[0]:.3f}) → layer {depth} ({sizes[-1]:.3f})",
            f"第 1 层（{sizes[0]:.3f}）→ 第 {depth} 层（{sizes[-1]:.3f}）",
        )
        return (
            f'{upwards}<div style="display:flex;align-items:flex-end;gap:2px;height:160px;'
            f'max-width:600px;border:solid #888;border-width:0 0 1px 1px">{bars}</div>{across}'
        )

    return Playground(
        draw,
        order=ToggleButtons(options=[("Pre-Norm", "pre"), ("Post-Norm", "post")]),
        depth=IntSlider(
            12, min=2, max=48, description=tr("depth", "层数"), continuous_update=False
        ),
    )
