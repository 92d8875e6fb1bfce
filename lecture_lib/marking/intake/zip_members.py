"""The name and the time of a file in a zip, whichever program packed it."""

import os
import re
import unicodedata
import zipfile
from contextlib import suppress
from datetime import datetime

from lecture_lib.marking.text import Unreadable, printable

EAST_ASIAN = {"CJK", "HANGUL", "HIRAGANA", "KATAKANA"}
ALPHABETS = {"ARABIC", "CYRILLIC", "DEVANAGARI", "GREEK", "HEBREW", "THAI"}
UTF8_FLAG, UNICODE_PATH_FIELD, TIME_FIELD = 0x800, 0x7075, 0x5455


def decode_name(raw: bytes) -> str:
    """Unmarked names are UTF-8 from macOS, GBK from Chinese Windows and CP437 from Western.

    A name is too short for charset-normalizer, which garbles about 1 in 100 Chinese ones.
    """
    utf8, gbk = (raw.decode(encoding, "replace") for encoding in ("utf-8", "gb18030"))
    if "\ufffd" not in utf8 and ("\ufffd" in gbk or is_likely(utf8)):
        return utf8
    in_latin_word = re.search("[A-Za-z][\u3400-\ufaff][a-z]", gbk) or (
        re.search(rb"[A-Za-z][\x80-\xff]", raw) and not re.search(rb"[\x80-\xff]{2}", raw)
    )
    is_western = "\ufffd" in gbk or (in_latin_word and not re.search("[\u3400-\u9fff]{2}", gbk))
    return raw.decode("cp437", "replace") if is_western else gbk


def is_likely(utf8: str) -> bool:
    """Some GBK names are valid UTF-8 too: 郑伟 reads as a Hebrew accent and a Greek letter."""
    scripts = {unicodedata.name(c, "?").split()[0] for c in utf8 if not c.isascii()}
    beside_ascii = re.search(r"[A-Za-z][^\0-\x7f]|[^\0-\x7f][A-Za-z]", utf8)
    return bool(
        beside_ascii or scripts & EAST_ASIAN or (len(scripts) == 1 and scripts <= ALPHABETS)
    )


def tidy(name: str) -> str:
    if re.search("[\udc80-\udcff]", name):  # unpacked by a tool that kept the name's bytes
        name = decode_name(os.fsencode(name))
    return re.sub(r"[\t\n]", " ", printable(unicodedata.normalize("NFC", name), 255))


def extra_field(member: zipfile.ZipInfo, wanted: int) -> bytes:
    extra = member.extra
    while len(extra) >= 4:
        kind, size = int.from_bytes(extra[:2], "little"), int.from_bytes(extra[2:4], "little")
        if kind == wanted:
            return extra[4 : 4 + size]
        extra = extra[4 + size :]
    return b""


def member_time(member: zipfile.ZipInfo) -> float | None:
    """The usual field has no time zone, and says 1980 if the time is unknown."""
    exact = extra_field(member, TIME_FIELD)
    if len(exact) >= 5 and exact[0] & 1:
        return int.from_bytes(exact[1:5], "little") or None
    with suppress(ValueError):
        return datetime(*member.date_time).timestamp() if member.date_time[0] > 1980 else None
    return None


def member_parts(member: zipfile.ZipInfo) -> list[str]:
    name, marked = member.orig_filename, bool(member.flag_bits & UTF8_FLAG)
    if true_name := extra_field(member, UNICODE_PATH_FIELD)[5:]:  # from WinRAR and others
        name, marked = true_name.decode("utf-8", "replace"), True
    if not marked:
        # No GBK character holds the byte of "/", but some end in the byte of a backslash.
        name = "/".join(decode_name(part) for part in name.encode("cp437").split(b"/"))
    parts = re.split(r"[/\\]", name)
    if re.match(r"[/\\]|[A-Za-z]:[/\\]", name) or ".." in parts:
        shown = printable(name, 200)
        raise Unreadable(
            f"The archive is refused: the path {shown} leads outside it.",
            f"压缩包被拒绝：路径 {shown} 指向压缩包之外。",
        )
    return [tidy(part) for part in parts if part != "."]
