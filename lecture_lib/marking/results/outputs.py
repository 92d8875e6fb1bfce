"""Where the outputs go, and writing them so that one that was edited is never lost."""

import hashlib
import itertools
import json
import os
from pathlib import Path

from lecture_lib.files import write_atomically
from lecture_lib.language import tr
from lecture_lib.marking.results.store import read_json
from lecture_lib.marking.text import Unreadable


class Outputs:
    def __init__(self, gradebook: Path) -> None:
        def beside(ending: str) -> Path:
            return gradebook.parent / f"{gradebook.stem}_{ending}"

        self.gradebook, self.manual = gradebook, beside("manual.csv")
        self.feedback, self.feedback_zip = beside("feedback"), beside("feedback.zip")
        self.report, self.prose = beside("report.html"), beside("prose.html")
        self.upload, self.attempts = beside("upload.csv"), beside("attempts.csv")
        self.saved = beside("resume")
        self.catalogue, self.last_run = self.saved / "course.json", self.saved / "last_run.json"
        self.backups: list[Path] = []
        self.stamps: dict[str, str] = {}  # the hash of each output as we left it

    def refuse_overlap(self, source: Path) -> None:
        if self.gradebook.is_dir() or self.gradebook.suffix.lower() in (".xlsx", ".xls", ".ipynb"):
            raise Unreadable(
                f"--out names a CSV file, such as grades.csv, not {self.gradebook}.",
                f"--out 应当是 CSV 文件（如 grades.csv），不能是 {self.gradebook}。",
            )
        source = source.resolve()
        for path in (self.gradebook, self.feedback, self.feedback_zip, self.report, self.saved):
            if path.resolve().is_relative_to(source) or source.is_relative_to(path.resolve()):
                raise Unreadable(
                    f"{path} would be written among the submissions, which are never changed. "
                    f"Choose an --out outside {source}.",
                    f"{path} 会写到学生提交的文件当中，而这些文件是不能改动的。"
                    f"请把 --out 设在 {source} 之外。",
                )

    def read_stamps(self) -> None:
        self.stamps = read_json(self.saved / "outputs") or {}

    def save_stamps(self) -> None:
        write_atomically(self.saved / "outputs", json.dumps(self.stamps))

    def write(self, path: Path, content: bytes) -> None:
        """A file there that is not as we left it is copied first."""
        old = path.read_bytes() if path.exists() else b""
        name = f"{path.parent.name}/{path.name}" if path.suffix == ".html" else path.name
        is_replaced = old not in (b"", content)
        # It is known by its hash alone, since the instructor may have moved the whole folder.
        if is_replaced and hashlib.sha256(old).hexdigest() not in self.stamps.values():
            copies = (path.with_stem(f"{path.stem}_backup{n}") for n in itertools.count(1))
            backup = next(copy for copy in copies if not copy.exists() or copy.read_bytes() == old)
            replace_file(backup, old)
            self.backups.append(backup)
        if old != content:
            replace_file(path, content)
        self.stamps[name] = hashlib.sha256(content).hexdigest()


def on_this_system(name: str) -> str:
    """Where the locale cannot spell a student's name, the file gets its UTF-8 bytes."""
    try:
        return os.fsdecode(os.fsencode(name))
    except UnicodeEncodeError:
        return os.fsdecode(name.encode("utf-8"))


def replace_file(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except PermissionError:
        raise PermissionError(
            tr(
                f"{path} cannot be replaced. If it is open in Excel, close it. Then run the same "
                "command again: the marks are saved, and no notebook will be run twice.",
                f"无法替换 {path}。如果它正在 Excel 中打开，请先关闭，再重新运行同一条命令："
                "成绩已经保存，不会重复运行任何 notebook。",
            )
        ) from None
