"""One look for every figure: a colour-blind-safe palette, and a font that has Chinese."""

from functools import cache
from importlib.metadata import files

import matplotlib as mpl
from matplotlib import font_manager

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#666666"
PALETTE = [BLUE, RED, GREEN, ORANGE, PURPLE, SKY]
HIDDEN = "#DDDDDD"  # a cell that a mask hides

SIMPLIFIED_FONTS = ["Microsoft YaHei", "PingFang SC", "Noto Sans CJK SC", "Source Han Sans SC"]


@cache
def chinese_font() -> str:
    """A system's Simplified font if there is one: the packaged font has some Japanese shapes."""
    # A variable font is listed under its thinnest weight, and would be drawn in it.
    regular = {font.name for font in font_manager.fontManager.ttflist if font.weight == 400}
    for name in SIMPLIFIED_FONTS:
        if name in regular:
            return name
    packaged = files("noto-cjk-sans-jp-regular") or []
    path = str(next(file for file in packaged if file.suffix in (".otf", ".ttf")).locate())
    font_manager.fontManager.addfont(path)
    return font_manager.FontProperties(fname=path).get_name()


def use_course_style() -> None:
    mpl.rcParams.update(
        {
            "font.family": [chinese_font(), "DejaVu Sans"],
            "font.size": 10,
            "axes.titlesize": 11,
            "axes.prop_cycle": f"cycler(color={PALETTE})",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.facecolor": "white",  # stays readable in a dark theme
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "legend.frameon": False,
        }
    )
