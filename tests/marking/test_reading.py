"""Reading one notebook file, and telling which of the course's it is."""

import json

import pytest

from lecture_lib.marking.intake.notebooks import identify, read_notebook
from lecture_lib.marking.text import Unreadable
from tests.marking.making import notebook

CODE = "answer = '因果'\nx = 1"
PLAIN = notebook(CODE)
VERSION_3 = {"worksheets": [{"cells": [{"cell_type": "code", "input": CODE.splitlines(True)}]}]}


def read(tmp_path, content):
    (tmp_path / "a.ipynb").write_bytes(content)
    return read_notebook(tmp_path / "a.ipynb")


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.decode().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "gbk")),
        json.dumps(VERSION_3).encode(),
        json.dumps(
            {"cells": [None, {"cell_type": "code", "source": CODE}], "metadata": 3}
        ).encode(),
        notebook("\ufeff" + CODE.replace("\n", "\r\n"), kernelspec={"name": "conda-env-mine"}),
    ],
    ids=["bom", "utf-16", "utf-16-be", "gbk", "format 3", "off the schema", "windows"],
)
def test_the_code_is_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content).cells == [CODE]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        PLAIN[:-20],
        b"<html>",
        b"[]",
        b"{}",
        b'{"cells": 3}',
        b'{"cells": "x"}',
        b"[" * 10**5,
        bytes(range(256)),
    ],
    ids=range(9),
)
def test_what_is_no_notebook_is_unreadable(tmp_path, content):
    with pytest.raises(Unreadable):
        read(tmp_path, content)


def test_the_code_decides_the_language_before_the_metadata(tmp_path):
    assert (
        read(tmp_path, notebook("set_language('zh')", lecture={"language": "en"})).language == "zh"
    )
    assert read(tmp_path, notebook("x = 1", lecture={"language": "zh"})).language == "zh"
    assert read(tmp_path, notebook("x = 1", lecture={"language": ["zh"]})).language is None


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("01_a.ipynb", "", "01_a"),
        ("01_a.ipynb", "one = 1\ntwo = 2\nthree = 3", "01_a"),
        ("01_a.ipynb", "def two(): ...", "02_b"),
        ("Untitled.ipynb", "one = 1\ntwo = 2\nthree = 3", "02_b"),
        ("Untitled.ipynb", "x, one = 1, 2", "01_a"),
        ("Untitled.ipynb", "x = 1", None),
    ],
)
def test_identify(name, code, expected):
    assert identify(name, [code], {"01_a": ["one"], "02_b": ["two", "three"]}) == expected
