"""A student's prose, as it was typed. Python would turn \\frac into a form feed and `rac`."""

import re
from collections.abc import Mapping

from lecture_lib.marking.catalogue import Catalogue
from lecture_lib.marking.intake.misplaced import Search
from lecture_lib.marking.text import printable

QUESTION = re.compile(r"\*\*(Explain\.|解释)")
POINTS_ELSEWHERE = re.compile(r"\b(see|below|above|markdown)\b|见[下上]|[下上][面方]|如下", re.I)


def typed(name: str, source: str) -> str:
    """What stands between the quotes of the last `name = ...`."""
    *before, rest = re.split(rf"^{name} *= *\(?\s*[rRuU]?(?=[\"'“])", source, flags=re.MULTILINE)
    if not before:
        return ""
    rest = re.split(r"^\w+_(?:explanation|report|prediction) *=", rest, flags=re.MULTILINE)[0]
    quotes = re.match(r'"""|\'\'\'|“+|.', rest)
    opening = quotes[0] if quotes else ""
    body, closing = rest[len(opening) :], opening.replace("“", "”")
    if body.lstrip().startswith(closing):
        return ""
    body = body.rpartition(closing)[0] if closing in body else body
    body = re.sub(r"\\\\(?=[A-Za-z])", r"\\", body).replace(f"\\{opening[0]}", opening[0])
    return re.sub(r"\\n(?![a-z])", "\n", body).strip()


def prose_in(
    search: Search, values: Mapping[str, str], course: Catalogue
) -> tuple[dict[str, str], list[str]]:
    """The answers, and which of them were found outside their strings.

    `values` are the strings that running the notebook gave.
    """
    cells, answers, misplaced = search.cells, {}, []
    places = {
        name: [n for n, c in enumerate(cells) if re.search(rf"^{name} *[=:]", c.source, re.M)]
        for name in course.questions
    }
    own = [q.id for q in course.questions.values() if q.notebook == search.notebook]
    # Where a student has typed over an answer's name, the question still shows its place.
    after = [n + 1 for n, cell in enumerate(cells[:-1]) if QUESTION.match(cell.source)]
    known = [n for name in own for n in places[name]]
    free = [n for n in after if not any(n <= place < n + 4 for place in known)]
    lost = [name for name in own if not places[name]]
    for name in course.questions:
        sources = [cells[n].source for n in reversed(places[name])]
        text = next(filter(None, (typed(name, source) for source in sources)), "")
        if name in values and "\\" not in text:
            text = values[name]
        is_pointer = len(text) < 40 and POINTS_ELSEWHERE.search(text)
        if (not text or is_pointer) and (places[name] or name in own):
            guessed = [free[lost.index(name)]] if name in lost and len(free) == len(lost) else free
            found = search.prose(name, places[name] or guessed)
            if found and found != text:
                text = found if text in found else f"{text}\n\n{found}"
                misplaced.append(name)
        if text:
            answers[name] = printable(text)
    return answers, misplaced
