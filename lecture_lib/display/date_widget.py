"""A playground: type a date, and see its translation and alignment."""

import datetime
import re
import unicodedata

from ipywidgets import Text

from lecture_lib.display.live_figures import Aligner, alignment_html
from lecture_lib.display.playground import Playground
from lecture_lib.experiments import dates
from lecture_lib.language import tr

SPELLINGS = str.maketrans(
    dict.fromkeys("零○◯OoΟО", "〇") | {"两": "二", "廿": "二十", "卅": "三十"}
)


def read_date(text: str) -> datetime.date:
    """1932-07-14, 1932 7 14, 19320714, 1932年7月14日, 一九三二年七月十四日 or 两千年元月一号.

    Also as the English edition spells a source: 1 9 3 2 year 7 month 10 4 day.
    """
    plain = without_glosses(unicodedata.normalize("NFKC", text))
    plain = plain.translate(SPELLINGS).replace("元月", "一月")
    fields = re.findall(f"[0-9{dates.DIGITS}十百千]+", plain)
    if len(fields) == 1 and len(fields[0]) == 8:
        fields = [fields[0][:4], fields[0][4:6], fields[0][6:]]
    if len(fields) != 3 or re.search(r"[^\W\d_年月日号號十百千" + dates.DIGITS + "]", plain):
        raise ValueError(
            tr(
                "Give three numbers: the year, the month and the day, as in 1932-07-14.",
                "需要年、月、日三个数，例如 1932-07-14 或 一九三二年七月十四日。",
            )
        )
    if len(fields[0]) < 4 and "千" not in fields[0]:
        raise ValueError(
            tr(
                "Put the year first, with all four digits: 1932-07-14.",
                "请把年份写在最前面，并写满四位，例如 1932-07-14。",
            )
        )
    try:
        date = datetime.date(*map(read_number, fields))
    except (ValueError, OverflowError):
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


def without_glosses(text: str) -> str:
    """1 9 3 2 year 7 month 10 4 day becomes 一九三二年七月十四日. Other text stays as it is."""
    words = text.lower().split()
    characters = {gloss: character for character, gloss in dates.GLOSSES.items()}
    return "".join(characters.get(word, word) for word in words) if "year" in words else text


def read_number(text: str) -> int:
    """Digit by digit, as in 一九三二, or with units, as in 一千九百三十二."""
    rest, total = text.translate(str.maketrans(dates.DIGITS, "0123456789")), 0
    for unit, size in [("千", 1000), ("百", 100), ("十", 10)]:
        if unit in rest:
            count, _, rest = rest.partition(unit)
            total += size * int(count or 1)
    return total + int(rest or 0)


def date_playground(align: Aligner) -> Playground:
    return Playground(
        lambda text: alignment_html(align, read_date(text)),
        text=Text("2008-08-24", description=tr("date", "日期")),
    )
