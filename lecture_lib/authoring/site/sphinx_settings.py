"""Sphinx's settings, and the extension that lets its search find Chinese.

Chinese has no spaces between words. Rather than guess where they end, the index holds each
character and each pair of neighbours, and a query asks for all of its own pairs.
"""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

FILES = Path(__file__).with_name("files")
CHINESE_RUN = re.compile(r"[\u4e00-\u9fff]+")
# Sphinx's search page uses splitQuery if it is defined.
SPLIT_QUERY = r"""
var splitQuery = (query) =>
  (query.match(/[\u4e00-\u9fff]+|(?:(?![\u4e00-\u9fff])[\p{L}\p{N}_])+/gu) || []).flatMap((run) =>
    /^[\u4e00-\u9fff]{2,}$/.test(run) ? [...run.slice(1)].map((c, i) => run[i] + c) : [run]);
"""


class BilingualSearch(SearchEnglish):
    def split(self, input: str) -> list[str]:
        words = super().split(CHINESE_RUN.sub(" ", input))
        for run in CHINESE_RUN.findall(input):
            words += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        return words


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_search_language(BilingualSearch)
    app.add_js_file(None, body=SPLIT_QUERY)
    return {"parallel_read_safe": True}


def settings(language: str) -> dict[str, Any]:
    name = "走进 Transformer 解码器" if language == "zh" else "Inside a Transformer decoder"
    return {
        "project": name,
        "html_title": name,
        "language": "zh_CN" if language == "zh" else "en",
        "html_search_language": "en",  # which BilingualSearch replaces
        # The site carries its own MathJax, the renderer that JupyterLab uses too.
        "extensions": ["myst_nb", "sphinx.ext.mathjax", "sphinx-mathjax-offline", __name__],
        "myst_enable_extensions": ["dollarmath"],
        "myst_dmath_double_inline": True,
        "myst_heading_anchors": 3,
        "smartquotes": False,
        "nb_execution_mode": "off",
        "nb_code_prompt_show": "显示核对用的代码" if language == "zh" else "Show the check's code",
        "nb_code_prompt_hide": "收起代码" if language == "zh" else "Hide the code",
        "html_theme": "sphinx_book_theme",
        "html_theme_options": {"use_download_button": False, "footer_content_items": []},
        "html_context": {"default_mode": "auto"},
        "templates_path": [str(FILES / "theme")],
        "html_static_path": [str(FILES / "static")],
        "html_js_files": ["numbers.js", "questions.js", "page.js"],
        "html_css_files": ["course.css"],
        "html_copy_source": False,
    }
