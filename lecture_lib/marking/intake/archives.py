"""Listing the files in a folder or a zip, and in the zips inside it."""

import itertools
import os
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from lecture_lib.marking.intake.file_names import MOODLE, own_name
from lecture_lib.marking.intake.files import File, is_wanted
from lecture_lib.marking.intake.notebooks import read_notebook, read_script
from lecture_lib.marking.intake.submissions import unwrapped
from lecture_lib.marking.running.machine_failures import NO_ROOM
from lecture_lib.marking.text import Note, Unreadable, printable

MOST_MEMBERS = 100_000
MOST_BESIDE = 2000
DEEPEST_NESTING = 3
JUNK = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
EAST_ASIAN = {"CJK", "HANGUL", "HIRAGANA", "KATAKANA"}
ALPHABETS = {"ARABIC", "CYRILLIC", "DEVANAGARI", "GREEK", "HEBREW", "THAI"}
UTF8_FLAG, UNICODE_PATH_FIELD, TIME_FIELD = 0x800, 0x7075, 0x5455
LINK = Note("It is a link, and links are not followed.", "这是一个链接，批改时不会跟随链接。")


def is_junk(name: str) -> bool:
    """Hidden names cover .ipynb_checkpoints, .DS_Store and macOS's ._ twins."""
    if MOODLE.match(name) and not name.startswith("._"):  # a student's name may begin with a dot
        return False
    name = name.lower()
    return name.startswith((".", "~$")) or name in JUNK or name.endswith("-checkpoint.ipynb")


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


def on_disk(parts: tuple[str, ...], path: Path) -> File:
    return File(parts, path, times=(*[None] * (len(parts) - 1), path.stat().st_mtime))


def beside(notebook: Path) -> list[File]:
    """One file that was named on the command line, and what it may need from its folder.

    That may be a large folder of other things, so only scripts and what is mentioned are taken.
    """
    if not notebook.is_file():
        raise Unreadable(f"There is no file at {notebook}.", f"找不到文件 {notebook}。")
    near = [p for p in sorted(notebook.parent.iterdir()) if not is_junk(p.name) and p != notebook]
    scripts = [path for path in near if path.suffix == ".py" and path.is_file()]
    code = ""
    for path in [notebook, *scripts]:
        with suppress(Unreadable):
            code += "\n".join((read_script if path.suffix == ".py" else read_notebook)(path).cells)
    found = [on_disk((tidy(path.name),), path) for path in [notebook, *scripts]]
    for path in near:
        name = re.escape(tidy(path.name))
        used = re.search(rf"""["'/]{name}["'/\\]|(from|import) +{name}\b""", code)
        if used and path.name != "lecture_lib":
            inside = itertools.islice(path.rglob("*"), MOST_BESIDE) if path.is_dir() else [path]
            for each in sorted(inside):
                parts = tuple(map(tidy, each.relative_to(notebook.parent).parts))
                if each.is_file() and each not in scripts and not any(map(is_junk, parts)):
                    found.append(on_disk(parts, each))
    return [found[0], *(file for file in found[1:] if not file.is_work)]


class Unpacker:
    """Copies files out of zips under numbers, so that no name in a zip becomes a path."""

    def __init__(self, store: Path, limit_mb: float) -> None:
        self.store, self.limit_mb = store, limit_mb
        self.count = 0
        self.room = 0.0

    def files(self, source: Path) -> list[File]:
        if source.is_dir():
            return list(self._in_folder(source, ()))
        if not source.exists():
            raise Unreadable(
                f"There is no folder or zip at {source}.", f"找不到文件夹或压缩包 {source}。"
            )
        if is_wanted(source.name) and source.suffix.lower() != ".zip":
            return beside(source)
        try:
            return self._in_zip(File((), source), 0)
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
                    if path.name != "lecture_lib":  # from a student who hands in the whole course
                        yield from self._in_folder(path, parts)
                elif path.is_file():
                    yield from self._opened(on_disk(parts, path), 0)
                else:
                    yield File(parts)
            except OSError as error:
                if error.errno in NO_ROOM:
                    raise
                yield File(parts, problem=Note(str(error.strerror), str(error.strerror)))

    def _opened(self, file: File, depth: int) -> list[File]:
        """A student's bad zip is that student's problem, not the class's."""
        if file.path is None or not file.name.lower().endswith(".zip"):
            return [file]
        parts = (*file.parts[:-1], file.parts[-1][: -len(".zip")])
        try:
            return [File(parts, is_folder=True), *self._in_zip(replace(file, parts=parts), depth)]
        except Unreadable as error:
            return [replace(file, problem=error.note)]

    def _in_zip(self, outer: File, depth: int) -> list[File]:
        assert outer.path is not None
        if depth == DEEPEST_NESTING:
            raise Unreadable("Zips are nested too deeply.", "压缩包嵌套的层数太多。")
        if depth == 0:
            self.room = self.limit_mb * 1e6
        try:
            archive = zipfile.ZipFile(outer.path)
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
                if any(parts) and not any(map(is_junk, parts)) and "lecture_lib" not in parts[:-1]:
                    own = tuple(filter(None, parts))
                    times = (*outer.times, *[None] * (len(own) - 1), member_time(member))
                    file = File(outer.parts + own, is_folder=parts[-1] == "", times=times)
                    copy = file if file.is_folder else self._copied(archive, member, file)
                    is_whole = not copy.problem or is_wanted(file.name)
                    found += self._opened(copy, depth + 1) if is_whole else [file]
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


def uploads_in(
    source: Path, scratch: Path, archive_mb: float, notebooks: Sequence[str]
) -> list[File]:
    """The files of a folder, a zip or one notebook, with what the source says of their owner."""
    files = Unpacker(scratch, archive_mb).files(source)
    if not any(file.is_work or file.is_script for file in files):
        raise Unreadable(
            f"{source} holds no notebook (.ipynb file).",
            f"{source} 里没有 notebook（.ipynb 文件）。",
        )
    # Marked on its own, ann/01_causal_mask.ipynb has only the folder to say whose it is.
    whole = source.resolve()
    is_one_file = whole.is_file() and whole.suffix.lower() != ".zip"
    name = tidy((whole.parent if is_one_file else whole).name.removesuffix(".zip"))
    files = [
        replace(f, source_name=name)
        if len(f.parts) == f.depth + 1 and not own_name(f.parts[-1], notebooks)
        else f
        for f in unwrapped(files, notebooks)
    ]
    work = [file for file in files if file.is_work]
    if work and (is_one_file or all(file.source_name for file in work)):
        return [f if f.is_work else replace(f, follows=work[0].key) for f in files]
    return files
