"""The instructor's files, as Excel saves them and as it must be given them."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from lecture_lib.files import decode_text
from lecture_lib.marking.text import Unreadable

LARGEST_MB = 20
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .xls files begin
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff]")
# A few short names in GBK are valid UTF-8 by chance: 郑伟 reads as a Hebrew and a Greek sign.
BY_CHANCE = re.compile("[\x00-\x7f\u0180-\u07ff]*")
Row = Sequence[str | float | None]
Table = list[list[str]]


def code_page(data: bytes) -> str:
    """What Excel would have used, if not Unicode. Accents stand alone, or in pairs as in Núñez.

    Offered both, the detection libraries read up to half of Chinese Moodle worksheets as Western.
    """
    runs = re.findall(rb"(?<=[A-Za-z])[\xe0-\xff]{2}(?=[a-z])|([\x80-\xff]+)", data)
    return "cp1252" if sum(len(run) < 2 for run in runs) > len(runs) / 2 else "gb18030"


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise Unreadable(f"There is no file at {path}.", f"找不到文件 {path}。")
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise Unreadable(
            f"{path} is larger than {LARGEST_MB} MB. Is it the right file?",
            f"{path} 超过了 {LARGEST_MB} MB。是不是选错了文件？",
        )
    return path.read_bytes()


def read_typed(path: Path, encoding: str | None = None) -> str:
    """A text file that an instructor saved. `encoding` is for one that is not Unicode."""
    data = read_bytes(path)
    if data.startswith(WORKBOOK):
        raise Unreadable(
            f"{path} is a workbook or a document. Save it as CSV UTF-8, or as text.",
            f"{path} 是工作簿或文档。请另存为 CSV UTF-8 或纯文本。",
        )
    text = decode_text(data, encoding or code_page(data))
    if (
        encoding
        and text
        and text.encode() == data
        and not data.isascii()
        and BY_CHANCE.fullmatch(text)
    ):
        text = data.decode(encoding, "replace")
    if text is None:
        raise Unreadable(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16, GBK or Windows-1252'}. Save it as "
            "UTF-8, or name its encoding with --encoding.",
            f"{path} 不是 {encoding or 'UTF-8、UTF-16、GBK 或 Windows-1252'} 编码的文本。"
            "请另存为 UTF-8，或用 --encoding 指明它的编码。",
        )
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def tidied(rows: Iterable[Iterable[object]]) -> Table:
    """The rows that are not blank, as text and all of one length."""

    def text(cell: object) -> str:
        if isinstance(cell, float):  # beyond 15 digits this gives 2.02E+15, as Excel would
            return f"{cell:.15G}"
        return INVISIBLE.sub("", str(cell)).strip()

    table = list(filter(any, ([text(cell) for cell in row] for row in rows)))
    width = max(map(len, table), default=0)
    return [row + [""] * (width - len(row)) for row in table]


def read_sheet(path: Path, encoding: str | None = None) -> Table:
    """A CSV file, split by the separator that fits best."""
    text = re.sub(r'\A"?sep=.*\n', "", read_typed(path, encoding))

    def split(separator: str) -> Table:
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [row for row in rows if "".join(row).strip()]

    def fit(rows: Table) -> tuple[int, int]:
        return sum(len(row) > 1 for row in rows), max(map(len, rows[:3]), default=0)

    try:
        best = max(map(split, "\t;,，|"), key=fit)
        return tidied(best)
    except csv.Error as error:
        raise Unreadable(
            f"{path} is not a CSV file: {error}", f"{path} 不是 CSV 文件：{error}"
        ) from None


def read_tables(path: Path, encoding: str | None = None) -> list[Table]:
    """Each sheet of a workbook; or a CSV file; or a web page, which some systems call .xls."""
    data = read_bytes(path)
    if not data.startswith(WORKBOOK):
        text = read_typed(path, encoding)
        return [rows_in_html(text) if text.lstrip().startswith("<") else read_sheet(path, encoding)]
    # Imported here, so that `lecture check` works in an install from before it was needed.
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [tidied(book.get_sheet_by_name(name).to_python()) for name in book.sheet_names]
    except CalamineError as error:
        raise Unreadable(
            f"{path} cannot be read as a workbook ({error}). If it has a password or is damaged, "
            "open it and save it again without one.",
            f"{path} 无法作为工作簿读取（{error}）。"
            "如果它设有密码或已损坏，请打开后去掉密码重新保存。",
        ) from None


def rows_in_html(page: str) -> Table:
    def cells(row: str) -> list[str]:
        found = re.split(r"<(?:t[dh]|Cell)\b[^<>]*>", row, flags=re.IGNORECASE)[1:]
        return [html.unescape(re.sub(r"<[^<>]*>", "", cell)) for cell in found]

    return tidied(map(cells, re.split(r"<(?:tr|Row)\b", page, flags=re.IGNORECASE)[1:]))


def heading(text: str) -> str:
    """The same whatever the case, spacing and punctuation: 学 号 is 学号."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def column(header: Sequence[str], *names: str) -> int | None:
    """Where the first of these names stands."""
    headings = [heading(cell) for cell in header]
    return next((headings.index(name) for name in map(heading, names) if name in headings), None)


def plain_id(text: str) -> str:
    """Excel drops leading zeros, and some programs add .0 or guard a number with =""."""
    text = unicodedata.normalize("NFKC", text).strip().strip("'=\"").casefold().removesuffix(".0")
    return text.lstrip("0") or text[:1] if text.isdigit() else text


def as_text(text: str) -> str:
    """Put an apostrophe before a formula, also after a semicolon: some locales split there."""
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@－＝＋＠])", r"\1'", text)


def number(value: float) -> str:
    return f"{round(value, 6):.12g}"


def sheet(rows: Iterable[Row]) -> bytes:
    text = io.StringIO(newline="")
    cells = ([number(c) if isinstance(c, float) else c for c in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to choose UTF-8
