"""Notebooks and classes to mark."""

import csv
import html
import json
import re
import subprocess
import sys
import zipfile

MASK = "three_position_mask = [[1, 0, 0], [1, 1, 0], [1, 1, 1]]"
FLIPPED_MASK = "three_position_mask = [[1, 1, 1], [0, 1, 1], [0, 0, 1]]"
IMPORTS = "import math\nimport torch"
HEAD = "def masked_attention(q, k, v, mask):\n"
BODY = (
    "    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])\n"
    "    return scores.masked_fill(~mask, -math.inf).softmax(-1) @ v"
)
ATTENTION = HEAD + BODY
UNSCALED = ATTENTION.replace(" / math.sqrt(q.shape[-1])", "")
BLANK_ATTENTION = HEAD + "    raise NotImplementedError"
RIGHT = [IMPORTS, MASK, ATTENTION]
NAME = "01_causal_mask.ipynb"


def notebook(*cells, **metadata):
    code = [
        {"cell_type": "code", "source": cell, "metadata": {}, "outputs": [], "execution_count": 1}
        for cell in cells
    ]
    content = {"cells": code, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, ensure_ascii=False).encode("utf-8")


def write_class(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_zip(path, files, encoding=None):
    """With an encoding, the names are stored in it unmarked, as Windows and macOS store them."""

    class Unmarked(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits & ~0x800  # the UTF-8 flag

    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member = (Unmarked if encoding else zipfile.ZipInfo)(name)
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path


def command(*arguments):
    return [sys.executable, "-X", "utf8", "-m", "lecture_lib", *map(str, arguments)]


def lecture(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, encoding="utf-8", timeout=600)


def read_gradebook(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def contents(folder):
    return {p: p.is_file() and (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*")}


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines(keepends=True)))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)


def columns(rows, *names):
    return {student: ",".join(row[name] for name in names) for student, row in rows.items()}


def with_cells(*cells):
    return json.dumps({"cells": cells}).encode()


def text_of(page):
    """What a reader sees, with | between the parts."""
    body = page.read_text(encoding="utf-8").partition("</style>")[2]
    return html.unescape(re.sub(r"(\s*<[^>]*>\s*)+", "|", body))
