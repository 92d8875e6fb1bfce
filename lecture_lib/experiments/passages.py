"""Text that needs no download: short passages to score, and longer texts to train on."""

import json
import re
from pydoc_data.topics import topics

from lecture_lib.files import installed_course
from lecture_lib.language import tr

PASSAGES = [
    "The ferry left the harbour an hour late because of the fog. Most of the passengers stayed "
    "inside and drank coffee, but a few stood at the rail and watched the lights of the town "
    "disappear behind them.",
    "To make the soup, cut two onions into small pieces and fry them in a little oil until they "
    "are soft. Add the carrots and a litre of water, and let everything cook for about twenty "
    "minutes before you add the salt.",
    "Plants use the energy of sunlight to turn water and carbon dioxide into sugar. The process "
    "takes place in the leaves, and it releases the oxygen that animals need in order to breathe.",
    "The city council voted on Tuesday to build a new library near the train station. The project "
    "is expected to take three years, and the old building will remain open until the work is "
    "finished.",
    "When a program runs too slowly, the first step is to measure where the time goes. Most of it "
    "is usually spent in a small part of the code, and it is rarely the part that you expected.",
]


def course_text() -> str:
    """The lessons' paragraphs in the current language, without formulas, code or markup."""
    folder = installed_course() / tr("notebooks", "notebooks/zh")
    notebooks = (json.loads(path.read_bytes()) for path in sorted(folder.glob("0[1-8]_*.ipynb")))
    cells = (cell for notebook in notebooks for cell in notebook["cells"])
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    lines = re.findall(r"^[^\W\d].*[.。?？]$", prose.replace("*", ""), flags=re.MULTILINE)
    return "\n".join(line for line in lines if not re.search(r"[$`\[]", line))


def python_documentation() -> str:
    """The paragraphs of the reference that Python's `help` shows: about 200,000 characters.

    Several topics share a paragraph. It is kept once, so that the held-out part is really unseen.
    """
    paragraphs = (" ".join(p.split()) for topic in topics.values() for p in topic.split("\n\n"))
    return "\n".join(p for p in dict.fromkeys(paragraphs) if re.fullmatch(r"[A-Z].*\.", p))
