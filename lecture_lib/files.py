"""Reading people's text files, and writing ours."""

import os
import re
from contextlib import suppress
from pathlib import Path

from charset_normalizer import from_bytes

UNICODE = ["utf_8", *(f"utf_{n}{end}" for n in (16, 32) for end in ("", "_le", "_be"))]
ENCODINGS = [*UNICODE, "gb18030"]
UTF_16_OR_32 = re.compile(rb"\A(\xff\xfe|\xfe\xff)|(\0{1,3}[^\0]){3}\0")


def decode_text(data: bytes, otherwise: str | None = None) -> str | None:
    """Valid UTF-8 is UTF-8. What is not Unicode is `otherwise`, or else GB18030; None if neither.

    The default threshold refuses some GBK that mixes Chinese with code. This one would take
    Shift-JIS for GBK, unless Shift-JIS is a candidate too.
    """
    if not UTF_16_OR_32.search(data):
        for encoding in filter(None, ["utf-8-sig", otherwise]):
            with suppress(UnicodeDecodeError):
                return data.decode(encoding)
        if otherwise:
            return None
    best = from_bytes(data, cp_isolation=[*ENCODINGS, "shift_jis"], threshold=0.35).best()
    return str(best) if best is not None and best.encoding in ENCODINGS else None


def installed_course() -> Path:
    """A wheel carries the notebooks inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parent
    return package / "course" if (package / "course").is_dir() else package.parent


def write_atomically(path: Path, content: str | bytes, encoding: str = "utf-8") -> None:
    """A reader sees the old file or the whole new one. Line ends are written as given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
