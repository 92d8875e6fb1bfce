"""Which student each file belongs to, judged by its path and by the roster."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lecture_lib.marking.intake.file_names import (
    MOODLE,
    STUDENT_NUMBER,
    Owner,
    attachment,
    doubtful_canvas_owners,
    name_pattern,
    own_name,
    platform_owner,
)
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.intake.roster import Roster, Student
from lecture_lib.marking.intake.same_student import same_students
from lecture_lib.marking.text import Note

COURSE_FOLDERS = {"exercises", "notebooks", "solutions", "zh"}
NOBODYS = re.compile(
    r"(index|readme|license)\b.*|.*\.([ct]sv|xlsx?|toml|md|txt|ya?ml|log|jsonl?|np[yz]|pth?|pkl)",
    re.IGNORECASE,
)
TWO_READINGS = Note(
    "Its name could be Canvas's, for one student with several files, or could name a student of "
    "its own. It was read as the second. --roster would settle it.",
    "这个文件名既可能是 Canvas 给同一名学生的多个文件起的，也可能各代表一名学生，这里按后者处理。"
    "给出 --roster 就能确定。",
)


@dataclass
class Submission:
    student: str
    student_id: str = ""
    uploads: list[File] = field(default_factory=list)
    aliases: set[str] = field(default_factory=set)  # the names that it has without a roster
    listed: Student | None = None
    doubts: list[Note] = field(default_factory=list)  # about whose it is
    remarks: list[Note] = field(default_factory=list)  # for the instructor alone
    shared: Sequence[File] = ()  # data files that are nobody's, in a class with no folders

    @property
    def files(self) -> list[File]:
        """What is marked: the notebooks, or failing those, the scripts."""
        return [f for f in self.uploads if f.is_work] or [f for f in self.uploads if f.is_script]


def is_wrapper(folder: str, inside: list[tuple[str, ...]], notebooks: Sequence[str]) -> bool:
    """Whether the only folder holds the whole class, and not the work of a class of one."""
    if platform_owner(folder, notebooks):
        return False
    if any(platform_owner(parts[0], notebooks) for parts in inside):
        return True
    if any(len(parts) > 1 and parts[0] not in COURSE_FOLDERS for parts in inside):
        return True
    loose = [parts[0] for parts in inside if len(parts) == 1]
    names = {own_name(name, notebooks) for name in loose}
    signed = all(any(name_pattern(n).search(name) for n in notebooks) for name in loose)
    return len(names - {""}) > 1 or (len(names) == 1 and "" not in names and signed)


def unwrapped(files: Sequence[File], notebooks: Sequence[str]) -> list[File]:
    """Each file with the number of folders around the whole class, as zipping a folder makes."""
    around: tuple[str, ...] = ()
    while True:
        depth = len(around)
        below = [file for file in files if file.parts[:depth] == around and file.parts[depth:]]
        work = [file.parts[depth:] for file in below if file.is_work]
        tops = {f.parts[depth] for f in below if f.is_work or f.is_folder or f.parts[depth + 1 :]}
        if len(tops) != 1 or not work or any(len(parts) == 1 for parts in work):
            break
        if not is_wrapper(work[0][0], [parts[1:] for parts in work], notebooks):
            break
        around += (work[0][0],)
    return [replace(file, depth=len(around)) for file in files]


def rewrapped(files: Sequence[File], roster: Roster | None) -> list[File]:
    """Marked alone, late/ann/week1/ looks like a class. Other runs show that ann is a student."""
    known = {file.top.casefold() for file in files if file.is_work}
    inside: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for file in files:
        if file.is_work:
            inside[file.parts[: file.depth]].add(file.top)

    def depth(file: File) -> int:
        around = file.parts[: file.depth]
        for place, folder in enumerate(around if len(inside[around]) == 1 else ()):
            is_listed = roster and (roster.called(folder) or roster.numbered(folder))
            if is_listed or (folder.casefold() in known and folder != file.top):
                return place
        return file.depth

    return [f if (new := depth(f)) == f.depth else replace(f, depth=new) for f in files]


def owner_of(file: File, notebooks: Sequence[str], doubtful: set[Owner]) -> Owner | None:
    parts = file.parts[file.depth :]
    if not parts:
        return None
    if (owner := platform_owner(parts[0], notebooks)) and owner not in doubtful:
        return owner
    for part in parts[1:]:  # Moodle puts a group's students in a folder
        if MOODLE.match(part):
            return platform_owner(part, notebooks)
    name = own_name(parts[0], notebooks)
    if file.is_folder or len(parts) > 1:
        signed = any(name_pattern(n).search(parts[0]) for n in notebooks)
        return Owner((name if signed or STUDENT_NUMBER.search(name) else "") or parts[0])
    if not file.is_work and NOBODYS.fullmatch(parts[0]) and not STUDENT_NUMBER.search(name):
        return None
    return Owner(name or file.source_name or parts[0].rsplit(".", 1)[0])


def owners_of(
    files: Sequence[File], notebooks: Sequence[str], doubtful: set[Owner]
) -> dict[File, Owner]:
    files = sorted(files, key=lambda file: file.parts)  # a zip's order must not choose a spelling
    leading = [file for file in files if not file.follows]
    owners = {file: owner for file in leading if (owner := owner_of(file, notebooks, doubtful))}
    titled = [owner.name.split("_") for owner in owners.values() if owner.platform == "blackboard"]
    n_title = len(os.path.commonprefix([name[:-1] for name in titled]))
    working = {owner for file, owner in owners.items() if not file.is_script}
    for file, owner in owners.items():
        if owner.platform == "blackboard":
            owners[file] = owner._replace(name="_".join(owner.name.split("_")[n_title:]))
        elif file.is_script and owner not in working:  # ann_model.py, beside ann.ipynb
            near = [other for other in working if owner.name.startswith(f"{other.name}_")]
            owners[file] = next(iter(near or working)) if len(near or working) == 1 else owner
    by_key = {file.key: owner for file, owner in owners.items()}
    return owners | {file: by_key[file.follows] for file in files if file.follows in by_key}


def course_material(files: Sequence[File]) -> set[File]:
    """The lessons, solutions and library, from a student who handed in the whole course."""
    has_exercises = any("exercises" in file.parts[:-1] for file in files)
    return {
        file
        for file in files
        if "/exercises/solutions/" in f"/{file.name}"
        or "lecture_lib" in file.parts
        or (has_exercises and "notebooks" in file.parts and "exercises" not in file.parts)
    }


def group_by_student(
    files: Sequence[File], notebooks: Sequence[str], roster: Roster | None = None
) -> tuple[list[Submission], list[File]]:
    """The submissions in order of name, and the files that are nobody's work."""
    files = rewrapped(files, roster)
    tops = {file.parts[file.depth] for file in files if file.parts[file.depth :]}
    doubtful = doubtful_canvas_owners(tops, notebooks)
    if roster is not None and roster.platform == "canvas":
        doubtful = {owner for owner in doubtful if not roster.with_id(owner.id)}
    owners = owners_of(files, notebooks, doubtful)
    owned: dict[Owner, list[File]] = defaultdict(list)
    shared = [file for file in files if file not in owners and not file.is_folder]
    ignored = list(shared)
    for file, owner in owners.items():
        if roster and owner.platform == "canvas" and owner.id in roster.left_out:
            ignored.append(file)
        elif owner.platform in ("canvas", "anonymous"):
            owned[owner].append(replace(file, attachment=attachment(file.top)))
        else:
            owned[owner].append(file)
    everyone = roster.students if roster else []
    rows: dict[Student | Owner, Submission] = {
        s: Submission(s.name or s.id, s.id, listed=s) for s in everyone
    }
    found = {o: roster.find(o, owned[o]) if roster else (None, []) for o in sorted(owned)}
    same, remarks = same_students({o: owned[o] for o in found if found[o][0] is None})
    for owner, (student, doubts) in found.items():
        given = course_material(owned[owner])
        ignored += [file for file in owned[owner] if file in given and file.is_work]
        first = same.get(owner, owner)
        row = rows.setdefault(student or first, Submission(first.name, first.id))
        row.uploads += [file for file in owned[owner] if file not in given and not file.is_folder]
        row.aliases |= {owner.name, f"{owner.name} ({owner.id})"}
        row.doubts += [doubt for doubt in doubts if doubt not in row.doubts]
        row.remarks += remarks[owner]
        if any(len(file.parts) == file.depth + 1 for file in row.uploads):
            row.shared = shared
        top = owned[owner][0].top
        if student is None and platform_owner(top, notebooks) in doubtful:
            row.doubts.append(TWO_READINGS.about(top))
    uses = Counter(row.student for row in rows.values())
    for row in rows.values():
        if uses[row.student] > 1 and row.student_id:
            row.student = f"{row.student} ({row.student_id})"
    uses = Counter()
    for row in rows.values():  # a row that matches nobody may still bear a listed student's name
        uses[row.student] += 1
        row.student += f" ({uses[row.student]})" if uses[row.student] > 1 else ""
    return sorted(rows.values(), key=lambda row: row.student), ignored
