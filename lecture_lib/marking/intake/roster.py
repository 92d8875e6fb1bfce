"""The class list, and who on it a file belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lecture_lib.marking.intake.file_names import HOMEWORK, RESUBMITTED, Owner, words
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.sheets import heading, plain_id
from lecture_lib.marking.text import Note

NOT_LISTED = Note("Nobody on the roster has this id or name.", "名单上没有这个学号或姓名。")
BESIDE_A_NAME = re.compile(rf"{HOMEWORK.pattern}|{RESUBMITTED.pattern}|\d+[班级]|同学|的", re.I)
LONGEST_CHINESE_NAME = 6


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    row: tuple[str, ...]  # as the roster has it
    numbers: tuple[str, ...] = ()  # that a student may write into a file's name
    status: str = ""  # of their submission, in Moodle's words


def letters(name: str) -> str:
    """The same for "Doe, Jane", "Jane Doe" and Canvas's "doejane"."""
    return "".join(sorted("".join(words(name))))


def is_named(student: Student, text: str) -> bool:
    given, found = words(student.name), words(text)
    spellings = {"".join(given), "".join(given[::-1]), "".join(given[-1:] + given[:-1])}
    return bool(given) and (set(given) <= set(found) or bool(spellings & set(found)))


class Roster:
    def __init__(
        self,
        platform: str,
        header: list[str],
        students: list[Student],
        maxima: Sequence[str] = (),  # Canvas's row of Points Possible
        left_out: Sequence[str] = (),  # the ids of its Student View accounts
    ) -> None:
        self.platform, self.header, self.students = platform, header, students
        self.maxima, self.left_out = maxima, left_out
        self.ids = {plain_id(student.id): student for student in students}
        self.numbers: dict[str, set[Student]] = defaultdict(set)
        self.names: dict[str, list[Student]] = defaultdict(list)
        for student in students:
            self.names[letters(student.name)].append(student)
            for number in filter(None, student.numbers):
                self.numbers[plain_id(number)].add(student)

    def with_id(self, platform_id: str) -> Student | None:
        return self.ids.get(plain_id(platform_id))

    def called(self, text: str) -> list[Student]:
        name = " ".join(word for word in words(text) if not word.isdigit())
        options = {letters(text), letters(name), *map(letters, words(name))} - {""}
        return [s for o in sorted(options) for s in self.names.get(o, ()) if is_named(s, text)]

    def run_together(self, text: str) -> Iterator[tuple[Student, bool]]:
        """Chinese has no spaces: whose name stands inside a longer word, and whether surely.

        张三 stands in 软件工程张三, but 张三丰 is most likely someone else.
        """
        for word in re.findall("[\u3400-\u9fff]+", text):
            spans = [
                (start, end, student)
                for start in range(len(word))
                for end in range(start + 2, min(start + LONGEST_CHINESE_NAME, len(word)) + 1)
                for student in self.names.get(letters(word[start:end]), ())
                if "".join(words(student.name)) == word[start:end]
            ]
            for start, end, student in spans:
                if not any(s <= start and end <= e and e - s > end - start for s, e, _ in spans):
                    begins = start != 1 or word[0] in "班级组"
                    ends = end == len(word) or (end - start > 2 and len(word) - end > 1)
                    yield student, begins and ends

    def numbered(self, text: str) -> set[Student]:
        """A short number may be a lesson's or a copy's, so it counts only as the whole name."""
        text = unicodedata.normalize("NFKC", text)
        runs = re.findall(r"[A-Za-z]*\d{4,}[A-Za-z]?(?![A-Za-z])|[A-Za-z][A-Za-z\d.]{2,}", text)
        found = [text, *runs, *re.findall(r"\d{4,}", text), *re.findall(r"[A-Za-z\d]{4,}", text)]
        return {s for each in found for s in self.numbers.get(plain_id(each), ())}

    def find(self, owner: Owner, files: Sequence[File]) -> tuple[Student | None, list[Note]]:
        """Whose these files are, or why that cannot be said."""
        if owner.platform == self.platform and (student := self.with_id(owner.id)):
            # Moodle numbers its groups, and each assignment's participants, afresh.
            blind = not student.name or heading(owner.name) in heading(student.row[0])
            if self.platform == "canvas" or blind or letters(owner.name) == letters(student.name):
                return student, []
        bare = BESIDE_A_NAME.sub(" ", unicodedata.normalize("NFKC", owner.name))
        inside = dict(self.run_together(bare))
        named = self.called(owner.name) or self.called(bare) or [s for s in inside if inside[s]]
        paths = [] if owner.platform in ("canvas", "moodle") else [owner.id]
        for file in files:  # without the numbers that a platform put in front
            path = "/".join(file.parts[file.depth :])
            prefix = rf"^.*?_{owner.id}_(\d+_)?" if owner.id else "^"
            paths.append(re.sub(prefix, "", path))
        numbered = self.numbered(owner.name) or set().union(*map(self.numbered, paths))
        numbered |= {s for s in named if plain_id(s.id) in map(plain_id, words(owner.name))}
        if len(numbered) == 1 and (not named or numbered & set(named)):
            return numbered.pop(), []
        is_stranger = re.search(r"\d{5,}", bare) or owner.platform == self.platform
        if not numbered and len(named) == 1 and not is_stranger:
            return named[0], []
        if not (candidates := sorted({*numbered, *named, *inside}, key=lambda s: s.id)):
            return None, [NOT_LISTED]
        listed = ", ".join(f"{student.name} ({student.id})" for student in candidates)
        return None, [
            Note(
                f"Its name and number do not settle whose it is. It may be: {listed}. Put the "
                "right id into its name.",
                f"根据姓名和学号无法确定这是谁的作业，可能是：{listed}。请把正确的学号写进文件名。",
            )
        ]
