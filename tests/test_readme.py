"""The README shows the grader's real words, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from lecture_lib import check, set_language
from lecture_lib.grading.registry import all_exercises

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("language", "name"), [("en", "README.md"), ("zh", "README.zh.md")])
def test_the_feedback_and_the_count_are_real(language, name):
    set_language(language)
    text = (ROOT / name).read_text(encoding="utf-8")
    call, shown = re.search(r">>> (.*?)\n(.*?)```", text, re.DOTALL).groups()
    assert "".join(shown.split()) == "".join(eval(call, {"check": check}).message.split())
    assert int(re.search(r"(\d+) (graded|道)", text)[1]) <= len(all_exercises())  # a class may add


def test_links_between_pages():
    for page in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
