"""Listing the files in a folder or a zip, and in the zips inside it."""

import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lecture_lib.marking.intake.file_names import MOODLE
from lecture_lib.marking.intake.files import File, is_wanted
from lecture_lib.marking.intake.zip_members import member_parts, member_time, tidy
from lecture_lib.marking.running.machine_failures import NO_ROOM
from lecture_lib.marking.text import Note, Unreadable

MOST_MEMBERS = 100_000
DEEPEST_NESTING = 3
JUNK = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
LINK = Note("It is a link, and links are not followed.", "这是一个链接，批改时不会跟随链接。")


def is_junk(name: str) -> bool:
    """Hidden names cover .ipynb_checkpoints, .DS_Store and macOS's ._ twins."""
    if MOODLE.match(name) and not name.startswith("._"):  # a student's name may begin with a dot
        return False
    name = name.lower()
    return name.startswith((".", "~$")) or name in JUNK or name.endswith("-checkpoint.ipynb")


def on_disk(parts: tuple[str, ...], path: Path) -> File:
    return File(parts, path, times=(*[None] * (len(parts) - 1), path.stat().st_mtime))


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
