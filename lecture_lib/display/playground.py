"""Controls above a picture that the kernel redraws: for input that only a live model can take."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets

from lecture_lib.language import tr


class Playground(widgets.VBox):
    """`draw` gets each control's value by name and returns HTML.

    It raises ValueError, with a sentence for the student, on input that it cannot take.
    """

    def __init__(self, draw: Callable[..., str], **controls: widgets.ValueWidget) -> None:
        self.draw = draw
        self.controls = controls
        self.picture = widgets.HTML()
        for control in controls.values():
            control.style.description_width = "initial"
            control.observe(self.redraw, names="value")
        row = widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([row, self.picture])
        self.picture.value = draw(**self.values())  # a fault in the first picture is ours: raise

    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def redraw(self, _change: object = None) -> None:
        try:
            self.picture.value = self.draw(**self.values())
        except ValueError as error:
            self.picture.value = f'<p role="alert">⚠ {escape(str(error))}</p>'

    def __repr__(self) -> str:
        """What a saved notebook, GitHub and the site show in place of the controls."""
        return tr(
            "[Interactive: run this cell in JupyterLab to play with it.]",
            "[交互图：在 JupyterLab 中运行这个单元格即可动手尝试。]",
        )
