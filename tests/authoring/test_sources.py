import pytest

from lecture_lib.authoring.notebooks.sources import code_in, fill_answers, prose_in


@pytest.mark.parametrize(
    "text",
    [
        "English alone",
        "English\n<!-- zh -->\n",
        "<!-- zh -->\n中文",
        "English\n<!-- zh -->\nEnglish again",
        "One\n<!-- zh -->\n一\n<!-- zh -->\n二",
        "## Heading\n<!-- zh -->\n没有标题",
        "$$x$$\n<!-- zh -->\n没有公式",
        "| a |\n| b |\n<!-- zh -->\n| 甲 |",
    ],
)
def test_unpaired_prose_is_refused(text):
    with pytest.raises(ValueError, match="unpaired prose"):
        prose_in(text, "en")


def test_each_edition_gets_its_half():
    assert [prose_in("One\n\n<!-- zh -->\n\n一", each) for each in ("en", "zh")] == ["One", "一"]


@pytest.mark.parametrize(
    ("code", "chinese"),
    [
        ('from lecture_lib.language import tr\n\nx = tr("a", "甲")', 'x = "甲"'),
        ("import os\nfrom lecture_lib.language import tr", "import os"),
        ('x = "前", tr("a", "甲"), tr("b", "乙")', 'x = "前", "甲", "乙"'),
        ("x = tr(a, b), str(a, b)", "x = b, str(a, b)"),
        ("x = tr(a, b + c) * 2", "x = (b + c) * 2"),
        ('x = tr(\n    "a",\n    "甲"\n    "乙",\n)', 'x = ("甲"\n    "乙")'),
        (f'print(tr(\n    "a",\n    "{"甲" * 99}",\n))', f'print(\n    "{"甲" * 99}"\n)'),
        (f'x = tr(\n    "a",\n    "{"甲" * 99}",\n)', f'x = (\n    "{"甲" * 99}"\n)'),
    ],
)
def test_translations_are_resolved(code, chinese):
    assert code_in(code, "zh") == chinese


def test_a_translation_needs_both_languages():
    with pytest.raises(ValueError, match="unpaired text"):
        code_in('tr("alone")', "en")


def test_an_answer_has_two_forms():
    code = "def f():\n    # <solution>\n    return 1\n    # <blank>\n    # pass\n    # </solution>"
    assert fill_answers(code, solved=True) == "def f():\n    return 1"
    assert fill_answers(code, solved=False) == "def f():\n    pass"
    with pytest.raises(ValueError, match="in order"):
        fill_answers("# <solution>\nx = 1\n# </solution>", solved=False)
