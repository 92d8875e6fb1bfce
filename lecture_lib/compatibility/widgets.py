"""The live figures as ipywidgets, which is how lessons saved with release be4fbe2 show them."""

from collections.abc import Callable, Sequence

import ipywidgets as widgets
from torch import Tensor

from lecture_lib.display.live import Choice, Control, LiveFigure, Switch
from lecture_lib.display.live_figures import (
    cache_figure,
    depth_figure,
    mask_figure,
    two_token_figure,
)
from lecture_lib.display.playground import Playground
from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.nn.model import DecoderOnly


def as_playground(figure: LiveFigure) -> Playground:
    def widget(control: Control) -> widgets.ValueWidget:
        if isinstance(control, Switch):
            return widgets.Checkbox(control.start, description=control.label)
        if isinstance(control, Choice):
            options = list(control.options.items())
            return widgets.ToggleButtons(
                options=options, value=control.start, description=control.label
            )
        low, high = control.values[0], control.values[-1]
        slider = widgets.IntSlider if isinstance(low, int) else widgets.FloatSlider
        return slider(control.start, min=low, max=high, description=control.label)

    return Playground(figure.draw, **{name: widget(c) for name, c in figure.controls.items()})


def two_token_playground() -> Playground:
    return as_playground(two_token_figure())


def mask_playground(n_tokens: int = 8) -> Playground:
    return as_playground(mask_figure(n_tokens))


def depth_playground(gradients: Callable[[str, int], Sequence[float]]) -> Playground:
    playground = as_playground(depth_figure(gradients, range(2, 49)))
    playground.controls["depth"].continuous_update = False  # each depth builds a model
    return playground


def cache_playground(
    model: DecoderOnly, prompt: Tensor, vocabulary: Vocabulary, n_steps: int
) -> Playground:
    return as_playground(cache_figure(model, prompt, vocabulary, n_steps))
