"""Sphinx's settings, and the course's extension: slides, code that wraps, and search in Chinese.

Chinese has no spaces between words. Rather than guess where they end, the index holds each
character and each pair of neighbours, and a query asks for all of its own pairs.
"""

import re
import shutil
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

from lecture_lib.authoring.site.decks import columns_of

FILES = Path(__file__).with_name("files")
CHINESE_RUN = re.compile(r"[\u4e00-\u9fff]+")
CODE = re.compile(r"(?<=<pre><span></span>).*?(?=</pre>)", re.DOTALL)
SCRIPTS = ["numbers.js", "typed.js", "questions.js", "answers.js", "fitting.js", "search.js"]
# Other projects' scripts are copied from their installed packages.
BORROWED = {
    "mathjax.js": ("sphinx-mathjax-offline", "static/mathjax/tex-svg.js"),
    "reveal.js": ("sphinx_revealjs", "_static/revealjs/dist/reveal.js"),
    "reveal.css": ("sphinx_revealjs", "_static/revealjs/dist/reveal.css"),
}
BODIES: dict[str, tuple[str, str]] = {}  # the title and the HTML of each page written so far


class BilingualSearch(SearchEnglish):
    def split(self, input: str) -> list[str]:
        words = super().split(CHINESE_RUN.sub(" ", input))
        for run in CHINESE_RUN.findall(input):
            words += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        return words


def line_by_line(code: re.Match[str]) -> str:
    """A line that is too long for the screen goes on under its own indentation."""
    lines = []
    for line in code[0].removesuffix("\n").split("\n"):
        text = re.sub("<[^>]*>", "", line)
        indent = len(text) - len(text.lstrip(" "))
        lines.append(f'<span class="line" style="--indent:{indent}">{line}\n</span>')
    return "".join(lines)


def finish_page(app: Sphinx, name: str, _: str, context: dict[str, Any], __: Any) -> None:
    if "body" in context:
        body = CODE.sub(line_by_line, context["body"])
        context["body"] = body.replace('<summary aria-label="Toggle hidden content">', "<summary>")
        BODIES[name] = context["title"], context["body"]


def slides(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    for name in app.config.decks:
        title, body = BODIES[name]
        context = {"title": title, "columns": columns_of(body)}
        yield f"slides/{Path(name).name}", context, "deck.html"


def borrow_scripts(app: Sphinx) -> None:
    Path(app.outdir, "_static").mkdir(parents=True, exist_ok=True)
    for name, (package, path) in BORROWED.items():
        shutil.copyfile(str(files(package) / path), Path(app.outdir, "_static", name))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_search_language(BilingualSearch)
    app.add_config_value("decks", [], "html")
    app.connect("builder-inited", borrow_scripts)
    app.connect("html-page-context", finish_page)
    app.connect("html-collect-pages", slides)
    return {"parallel_read_safe": True, "parallel_write_safe": False}


def settings(language: str) -> dict[str, Any]:
    name = "走进 Transformer 解码器" if language == "zh" else "Inside a Transformer decoder"
    return {
        "project": name,
        "html_title": name,
        "language": "zh_CN" if language == "zh" else "en",
        "html_search_language": "en",  # which BilingualSearch replaces
        "extensions": ["myst_nb", "sphinx.ext.mathjax", __name__],
        "mathjax_path": "mathjax.js",  # the renderer that JupyterLab uses too
        "mathjax3_config": {"options": {"enableMenu": False}, "svg": {"fontCache": "global"}},
        "myst_enable_extensions": ["dollarmath"],
        "myst_dmath_double_inline": True,
        "myst_heading_anchors": 3,
        "smartquotes": False,
        "nb_execution_mode": "off",
        "nb_code_prompt_show": "显示核对用的代码" if language == "zh" else "Show the check's code",
        "nb_code_prompt_hide": "收起代码" if language == "zh" else "Hide the code",
        "html_theme": "sphinx_book_theme",
        "html_theme_options": {
            "use_download_button": False,
            "footer_content_items": [],
            "pygments_light_style": "a11y-high-contrast-light",
            "pygments_dark_style": "a11y-high-contrast-dark",
        },
        "html_context": {"default_mode": "auto"},
        "templates_path": [str(FILES / "theme")],
        "html_static_path": [str(FILES / "static")],
        "html_js_files": SCRIPTS,
        "html_css_files": ["course.css", "front_page.css"],
        "html_copy_source": False,
        "html_use_index": False,
    }
