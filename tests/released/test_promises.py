"""What a release offered keeps working. The JSON files are records: add one, never edit one."""

import inspect
import json
from pathlib import Path

import pytest

import lecture_lib
from tests.classroom.making import lecture, notebook, read_gradebook, write_class


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def test_public_names_keep_their_arguments(release):
    for name, arguments in release["arguments"].items():
        now = inspect.signature(getattr(lecture_lib, name)).parameters
        assert [argument for argument in now if argument in arguments] == arguments, name


def test_filled_in_notebooks_keep_their_marks(release, tmp_path):
    work = release["notebooks"]
    files = {f"ann/{name}.ipynb": notebook(*work[name]["cells"]) for name in work}
    result = lecture("grade", write_class(tmp_path / "in", files), "--out", tmp_path / "grades.csv")
    assert result.returncode == 0, result.stderr
    row = read_gradebook(tmp_path / "grades.csv")["ann"]
    assert {row[exercise] for name in work for exercise in work[name]["passed"]} == {"1"}
