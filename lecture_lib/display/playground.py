"""Controls above a picture that the kernel redraws: for input that only a live model can take."""

import atexit
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets

from lecture_lib.language import tr

# ipywidgets gives this class to a widget whose kernel was restarted, or that reopens without one.
DISCONNECTED = "jupyter-widgets-disconnected"
STYLE = f"""<style>
.playground-note {{ display: none }}
.{DISCONNECTED} .playground-note {{ display: block; font-weight: bold }}
.{DISCONNECTED} .playground-controls {{ display: none }}
</style>"""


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
        row.add_class("playground-controls")
        note = tr(
            "This is the picture as you left it. To get the controls back, choose "
            "Run ▸ Run All Above Selected Cell, then run this cell.",
            "这是你上次留下的图。想重新使用控件，请选择 Run ▸ Run All Above Selected Cell，"
            "再运行这个单元格。",
        )
        without_kernel = widgets.HTML(f'{STYLE}<div class="playground-note">{note}</div>')
        super().__init__([without_kernel, row, self.picture])
        atexit.register(self.add_class, DISCONNECTED)  # it does not notice a shutdown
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
