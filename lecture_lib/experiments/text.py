"""Reading a student's own text file."""

import codecs
import os
import re
from pathlib import Path

from lecture_lib.language import tr

MIN_CHARACTERS = 400
MAX_BYTES = 10_000_000
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
BINARY = re.compile(r"^%PDF|[\x00-\x08\x0e-\x19\x1c-\x1f]")
LINE_END = re.compile(r"\r+\n|[\r\x85\u2028\u2029]")
# What a wrong guess at the encoding leaves: private-use characters, or one Chinese character
# inside a Latin word.
MISREAD = re.compile(r"[\ue000-\uf8ff]|(?<=[A-Za-z])[\u4e00-\u9fff](?=[A-Za-z\s.,])")


def load_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8, UTF-16 or GB18030 file, with \\n line ends and no byte-order mark.

    The file must hold at least 400 characters, and at most 10 MB.
    """
    file = Path(path).expanduser()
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
        text = LINE_END.sub("\n", decode(data)).replace("\ufeff", "")
        require_enough(text)
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
    return text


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


def decode(data: bytes) -> str:
    certain = next((name for bom, name in BYTE_ORDER_MARKS.items() if data.startswith(bom)), None)
    if certain is None and is_mostly_utf8(data):
        certain = "utf-8"
    guesses = ["utf-8", "gb18030"]
    if b"\0" in data:  # UTF-16 has a zero byte in every line end, space and Latin letter
        guesses = ["utf-16-le", "utf-16-be"]
    for encoding in [certain] if certain else guesses:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            if not certain:
                continue
            raise ValueError(
                tr(
                    f"The file is {encoding.upper()}, but is damaged or cut off at byte "
                    f"{error.start}.",
                    f"文件是 {encoding.upper()} 编码，但在第 {error.start} 字节处损坏或被截断。",
                )
            ) from None
        if not BINARY.search(text) and (certain or is_plausible(text, encoding)):
            return text
    if BINARY.search(data.decode("latin-1")):
        raise ValueError(
            tr(
                "The file is binary (a Word file, PDF, picture or archive?), not plain text. "
                "Save its text as a UTF-8 .txt file.",
                "这是二进制文件（Word、PDF、图片或压缩包？），不是纯文本。"
                "请把文字另存为 UTF-8 编码的 .txt 文件。",
            )
        )
    raise ValueError(
        tr(
            "The file's encoding is not UTF-8, UTF-16 or GB18030. Save it again as UTF-8.",
            "文件的编码不是 UTF-8、UTF-16 或 GB18030，请另存为 UTF-8。",
        )
    )


def is_mostly_utf8(data: bytes) -> bool:
    """Tells damaged UTF-8 from GB18030, which would read much of it as other characters."""
    text = data.decode("utf-8", errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    return text.count("\ufffd") < 0.1 * beyond_ascii and b"\0" not in data


def is_plausible(text: str, encoding: str) -> bool:
    """Almost any bytes decode as GB18030 or UTF-16, so look at what came out."""
    if encoding == "utf-8":
        return True
    if encoding == "gb18030":
        beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
        rare = [c for c in MISREAD.findall(text) if not c.encode("gb2312", errors="ignore")]
        return len(rare) <= 0.02 * beyond_ascii
    # ASCII and everyday Chinese: most of a real text, about a tenth of a misread one.
    everyday = text.encode("gb2312", errors="ignore").decode("gb2312")
    return len(everyday) > 0.5 * len(text)
