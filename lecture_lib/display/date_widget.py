"""A thing to play with: type a date, and see its translation and alignment."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from html import escape

from ipywidgets import Text
from torch import Tensor

from lecture_lib.display.matrices import matrix_html
from lecture_lib.display.playground import Playground
from lecture_lib.experiments import dates
from lecture_lib.language import tr

# A date's source tokens, the words that a model wrote, and its weights: (words, source tokens).
Aligner = Callable[[datetime.date], tuple[list[str], list[str], Tensor]]


def read_date(text: str) -> datetime.date:
    """1932-07-14, 1932/7/14, 1932年7月14日 or 一九三二年七月十四日."""
    plain = "".join(unicodedata.normalize("NFKC", text).replace("零", "〇").split())
    field = f"([0-9{dates.DIGITS}十]{{1,4}})"
    match = re.fullmatch(f"{field}[-/.年]{field}[-/.月]{field}[日号]?", plain)
    if match is None or len(match[1]) != 4:
        raise ValueError(
            tr(
                "Write year, month, day: 1932-07-14 or 一九三二年七月十四日.",
                "请按年、月、日的顺序输入，例如 1932-07-14 或 一九三二年七月十四日。",
            )
        )
    try:
        date = datetime.date(*map(read_number, match.groups()))
    except ValueError:
        raise ValueError(tr(f"There is no such day as {text}.", f"没有“{text}”这一天。")) from None
    first, last = dates.FIRST_YEAR, dates.LAST_YEAR
    if not first <= date.year <= last:
        raise ValueError(
            tr(
                f"The model was trained on the years {first} to {last} only.",
                f"模型只学过 {first} 年到 {last} 年的日期。",
            )
        )
    return date


def read_number(text: str) -> int:
    tens, ten, ones = text.translate(str.maketrans(dates.DIGITS, "0123456789")).partition("十")
    return 10 * int(tens or 1) + int(ones or 0) if ten else int(tens)


def date_playground(align: Aligner) -> Playground:
    def draw(text: str) -> str:
        date = read_date(text)
        source, words, weights = align(date)
        written = " ".join(word for word in words if word != "<end>")
        verdict = "✓" if written == dates.english(date) else f"✗ ({dates.english(date)})"
        line = escape(f"{dates.chinese(date)} → {written} {verdict}")
        corner = tr("target \\ source", "目标句 \\ 源句")
        return f"<p>{line}</p>" + matrix_html(weights, words, source, corner=corner, digits=1)

    return Playground(draw, text=Text("2008-08-24", description=tr("date", "日期")))
