"""Listing the files in a folder or a zip, and in the zips inside it."""

import os
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lecture_lib.marking.intake.file_names import MOODLE, without_colab_mark
from lecture_lib.marking.text import Note, Unreadable, printable

MOST_MEMBERS = 100_000
DEEPEST_NESTING = 3
JUNK = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
EAST_ASIAN = {"CJK", "HANGUL", "HIRAGANA", "KATAKANA"}
ALPHABETS = {"ARABIC", "CYRILLIC", "DEVANAGARI", "GREEK", "HEBREW", "THAI"}
UTF8_FLAG, UNICODE_PATH_FIELD = 0x800, 0x7075
LINK = Note("It is a link, and links are not followed.", "这是一个链接，批改时不会跟随链接。")


@dataclass(frozen=True)
class File:
    """A notebook or a script has a path on this disk. Anything else has only its name."""

    parts: tuple[str, ...]  # as handed in; a nested zip counts as a folder
    path: Path | None = None
    problem: Note | None = None
    is_folder: bool = False
    depth: int = 0  # how many of its folders wrap the whole class
    source_name: str = ""  # whose it is, if its own name does not say
    run: int = 0  # which run of the command last saw it
    is_earlier: bool = False  # this run has only its saved marks

    @property
    def key(self) -> str:
        """The same for the same upload, however the class was wrapped."""
        return "/".join([self.source_name, *self.parts[self.depth :]])

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def is_work(self) -> bool:
        return (self.path is not None or self.problem is not None) and not self.is_script

    @property
    def is_script(self) -> bool:
        return self.name.lower().endswith(".py") and not self.is_folder


def is_junk(name: str) -> bool:
    """Hidden names cover .ipynb_checkpoints, .DS_Store and macOS's ._ twins."""
    if MOODLE.match(name) and not name.startswith("._"):  # a student's name may begin with a dot
        return False
    name = name.lower()
    return name.startswith((".", "~$")) or name in JUNK or name.endswith("-checkpoint.ipynb")


def is_wanted(name: str) -> bool:
    """Browsers sometimes add .txt or .json to a notebook's name."""
    return (
        re.search(r"\.(ipynb(\.txt|\.json)?|zip|py)$", without_colab_mark(name), re.IGNORECASE)
        is not None
    )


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


def member_parts(member: zipfile.ZipInfo) -> list[str]:
    name, extra = member.orig_filename, member.extra
    marked = bool(member.flag_bits & UTF8_FLAG)
    while len(extra) >= 4:  # WinRAR and others store the true name in an extra field
        kind, size = int.from_bytes(extra[:2], "little"), int.from_bytes(extra[2:4], "little")
        if kind == UNICODE_PATH_FIELD and size > 5:
            name, marked = extra[9 : 4 + size].decode("utf-8", "replace"), True
        extra = extra[4 + size :]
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


def beside(notebook: Path) -> list[File]:
    """One file that was named on the command line, and then the scripts in its folder."""
    paths = dict.fromkeys([notebook, *sorted(notebook.parent.glob("*.py"))])
    return [File((tidy(path.name),), path) for path in paths]


class Unpacker:
    """Copies notebooks out of zips under numbers, so that no name in a zip becomes a path."""

    def __init__(self, store: Path, limit_mb: float) -> None:
        self.store, self.limit_mb = store, limit_mb
        self.count = 0
        self.room = 0.0

    def files(self, source: Path) -> list[File]:
        if source.is_dir():
            return list(self._in_folder(source, ()))
        if not source.exists():
            raise ValueError(f"There is no folder or zip at {source}.")
        if is_wanted(source.name) and source.suffix.lower() != ".zip":
            return beside(source)
        try:
            return self._in_zip(source, (), 0)
        except Unreadable as error:
            raise ValueError(str(error.note.about(str(source)))) from None

    def _in_folder(self, folder: Path, above: tuple[str, ...]) -> Iterator[File]:
        for path in sorted(folder.iterdir()):
            parts = (*above, tidy(path.name))
            if is_junk(path.name):
                continue
            try:
                if path.is_symlink():
                    yield File(parts, problem=LINK if is_wanted(path.name) or not above else None)
                elif path.is_dir():
                    yield File(parts, is_folder=True)
                    yield from self._in_folder(path, parts)
                elif path.is_file() and is_wanted(path.name):
                    yield from self._opened(File(parts, path), 0)
                else:
                    yield File(parts)
            except OSError as error:
                yield File(parts, problem=Note(str(error.strerror), str(error.strerror)))

    def _opened(self, file: File, depth: int) -> list[File]:
        """A student's bad zip is that student's problem, not the class's."""
        if file.path is None or not file.name.lower().endswith(".zip"):
            return [file]
        parts = (*file.parts[:-1], file.parts[-1][: -len(".zip")])
        try:
            return [File(parts, is_folder=True), *self._in_zip(file.path, parts, depth)]
        except Unreadable as error:
            return [replace(file, path=None, problem=error.note)]

    def _in_zip(self, path: Path, above: tuple[str, ...], depth: int) -> list[File]:
        if depth == DEEPEST_NESTING:
            raise Unreadable("Zips are nested too deeply.", "压缩包嵌套的层数太多。")
        if depth == 0:
            self.room = self.limit_mb * 1e6
        try:
            archive = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
            raise Unreadable(
                "It is not a zip file, or it is cut short.", "这不是 zip 文件，或者文件不完整。"
            ) from None
        with archive:
            members = archive.infolist()
            names = [member_parts(member) for member in members]
            self._make_room(members)
            found = []
            for member, parts in zip(members, names, strict=True):
                if any(parts) and not any(map(is_junk, parts)):
                    file = File((*above, *filter(None, parts)), is_folder=parts[-1] == "")
                    found += self._opened(self._copied(archive, member, file), depth + 1)
            return found

    def _make_room(self, members: list[zipfile.ZipInfo]) -> None:
        # zipfile never returns more of a member than the size that the member states.
        size = sum(member.file_size for member in members)
        if size > self.room or len(members) > MOST_MEMBERS:
            raise Unreadable(
                f"The archive is refused as too large: it unpacks to {size / 1e6:,.0f} MB in "
                f"{len(members):,} files. The limits, with any zips around or inside it, are "
                f"{self.limit_mb:,g} MB (--archive-mb) and {MOST_MEMBERS:,} files.",
                f"压缩包太大，已被拒绝：解压后有 {size / 1e6:,.0f} MB、{len(members):,} 个文件。"
                f"上限（连同嵌套的压缩包）是 {self.limit_mb:,g} MB（--archive-mb）"
                f"和 {MOST_MEMBERS:,} 个文件。",
            )
        self.room -= size

    def _copied(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: File) -> File:
        if file.is_folder or not is_wanted(file.name):
            return file
        if stat.S_ISLNK(member.external_attr >> 16):
            return replace(file, problem=LINK)
        if member.flag_bits & 1:
            return replace(file, problem=Note("It needs a password.", "这个文件需要密码。"))
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python puts no bound on what one read of a bzip2 or LZMA member unpacks to.
            note = Note(
                "Zip it again with the usual Deflate method.", "请用通常的 Deflate 方式重新压缩。"
            )
            return replace(file, problem=note)
        self.count += 1
        path = self.store / str(self.count)
        try:
            with archive.open(member) as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            return replace(
                file, problem=Note("It is damaged inside the zip.", "它在压缩包中已损坏。")
            )
        return replace(file, path=path)
