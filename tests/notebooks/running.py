import os
import subprocess
import sys

from tests.copies import copy_course


def run_tests(course, *arguments, **environment):
    """`python course.py test` in a copy of the course, in one process."""
    copy_course(course, "course.py", "conftest.py", "pyproject.toml")
    copy_course(
        course, *(f"tests/notebooks/{name}.py" for name in ("both_editions", "hub", "train_once"))
    )
    if not (course / "lecture_lib").exists():
        copy_course(course, "lecture_lib")
    result = subprocess.run(
        [sys.executable, "course.py", "test", "-n0", "-v", "--color=no", *arguments],
        cwd=course,
        env=os.environ | {"PYTHONUTF8": "1", "COLUMNS": "400"} | environment,
        capture_output=True,
        encoding="utf-8",
    )
    return result.returncode, result.stdout + result.stderr
