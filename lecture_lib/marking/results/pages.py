"""Rendering the templates. A page is one file with no script, and students' text stays text."""

import html
import re
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from lecture_lib.language import get_language, tr
from lecture_lib.marking.sheets import number

FORMULA = re.compile(
    r"\$\$(.{1,2000}?)\$\$|\$(?!\s)([^$\n]{1,500}?)(?<!\s)\$(?!\d)|\\\((.{1,500}?)\\\)", re.DOTALL
)
LOOKS = {"mathvariant", "stretchy", "accent", "width", "fence", "linethickness", "columnalign"}


def mathml(element: Element) -> Markup:
    """Written out here, since the converter escapes nothing and lets `\\href` through."""
    if not re.fullmatch(r"m[a-z]+", element.tag):
        raise ValueError(element.tag)
    looks = Markup("").join(
        Markup(' {}="{}"').format(k, v) for k, v in element.items() if k in LOOKS
    )
    inside = escape(html.unescape(element.text or "")) + Markup("").join(map(mathml, element))
    return Markup("<{0}{1}>{2}</{0}>").format(element.tag, looks, inside)


def with_formulas(text: str) -> Markup:
    parts, done = [], 0
    for match in FORMULA.finditer(text):
        try:
            formula = mathml(convert_to_element(next(filter(None, match.groups()))))
        except Exception:  # the converter raises many kinds; the formula then stays as typed
            continue
        parts += [
            escape(text[done : match.start()]),
            Markup('<span title="{}">{}</span>').format(match[0], formula),
        ]
        done = match.end()
    return Markup("").join([*parts, escape(text[done:])])


@cache
def environment() -> Environment:
    loader = PackageLoader("lecture_lib.marking.results")
    found = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    found.globals.update(tr=tr, language=get_language)
    found.filters.update(with_formulas=with_formulas, number=number)
    return found


def render(template: str, **values: Any) -> bytes:
    return environment().get_template(template).render(values).encode("utf-8")
