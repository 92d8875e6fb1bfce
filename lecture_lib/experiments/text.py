"""Reading a student's own text file."""

import os
import re
from pathlib import Path

from lecture_lib.files import decode_text
from lecture_lib.language import tr

MIN_CHARACTERS = 400
MAX_BYTES = 10_000_000
BINARY = re.compile(r"^%PDF|[\x00-\x08\x0e-\x19\x1c-\x1f]")
LINE_END = re.compile(r"\r+\n|[\r\x85\u2028\u2029]")


def load_text(path: str | os.PathLike[str], *, encoding: str | None = None) -> str:
    """A file's text, with \\n line ends and no byte-order mark.

    UTF-8, UTF-16, UTF-32 and GB18030 are recognised; a given encoding is used as it is.
    The file must hold at least 400 characters, and at most 10 MB.
    """
    file = Path(path).expanduser()
    text = read_text(file, encoding)
    try:
        require_enough(text := LINE_END.sub("\n", text))
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
    return text


def read_text(file: Path, encoding: str | None) -> str:
    """With no byte-order mark, and with its line ends as they are."""
    if file.is_dir():
        raise IsADirectoryError(tr(f"{file} is a folder.", f"{file} 是文件夹，不是文件。"))
    if not file.exists():
        full = file.absolute()
        raise FileNotFoundError(tr(f"There is no file at {full}.", f"找不到文件 {full}。"))
    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            limit = f"{MAX_BYTES // 1_000_000} MB"
            raise ValueError(
                tr(
                    f"The file is too large: the limit is {limit}. Use a part of it.",
                    f"文件太大：上限是 {limit}，请截取其中一部分。",
                )
            )
        return decode(data, encoding).replace("\ufeff", "")
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def require_enough(text: str) -> None:
    if not text.strip():
        raise ValueError(tr("The text is empty.", "文本是空的。"))
    if (length := len(text.strip())) < MIN_CHARACTERS:
        raise ValueError(
            tr(
                f"The text is too short: {length} characters, and training needs at least "
                f"{MIN_CHARACTERS}.",
                f"文本太短：只有 {length} 个字符，训练至少需要 {MIN_CHARACTERS} 个。",
            )
        )


def decode(data: bytes, encoding: str | None) -> str:
    try:
        text = decode_text(data) if encoding is None else data.decode(encoding)
    except LookupError:
        raise ValueError(
            tr(f"{encoding!r} is not a text encoding.", f"{encoding!r} 不是文本编码的名字。")
        ) from None
    except UnicodeDecodeError as error:
        raise ValueError(
            tr(
                f"The file is not {encoding}, or is damaged or cut off at byte {error.start}.",
                f"文件不是 {encoding} 编码，或者在第 {error.start} 字节处损坏或被截断。",
            )
        ) from None
    if text is None or BINARY.search(text):
        raise ValueError(
            tr(
                "The file is not plain text in UTF-8, UTF-16 or GB18030. If it has another "
                'encoding, name it, as in encoding="big5". If it is binary (Word, PDF, a picture), '
                "damaged or cut off, save its text again as a UTF-8 .txt file.",
                "这不是 UTF-8、UTF-16 或 GB18030 编码的纯文本。如果它是别的编码，请写明，例如 "
                'encoding="big5"；如果它是二进制文件（Word、PDF、图片）、已损坏或被截断，'
                "请把文字另存为 UTF-8 编码的 .txt 文件。",
            )
        )
    return text
