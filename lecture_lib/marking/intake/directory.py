"""Finding a student from what an instructor typed, or from what an earlier run called them."""

from collections import defaultdict
from collections.abc import Sequence

from lecture_lib.marking.intake.file_names import STUDENT_NUMBER
from lecture_lib.marking.intake.submissions import Submission
from lecture_lib.marking.sheets import as_text, plain_id


class Directory:
    def __init__(self, submissions: Sequence[Submission]) -> None:
        self.by_id: dict[str, list[str]] = defaultdict(list)
        self.by_name: dict[str, list[str]] = defaultdict(list)
        self.names = {submission.student for submission in submissions}
        for each in submissions:
            numbers = each.listed.numbers if each.listed else STUDENT_NUMBER.findall(each.student)
            for number in set(map(plain_id, filter(None, [each.student_id, *numbers]))):
                self.by_id[number].append(each.student)
            bare = each.student.removesuffix(f" ({each.student_id})")
            for name in {plain_id(as_text(n)) for n in (each.student, bare, *each.aliases)}:
                self.by_name[name].append(each.student)

    def find(self, name: str, number: str = "") -> str | None:
        named = self.by_name.get(plain_id(as_text(name.lstrip("'"))), [])
        numbered = self.by_id.get(plain_id(number), [])
        students = [student for student in named if student in numbered] or named or numbered
        if name in self.names and name in students:
            students = [name]
        if len(students) != 1 or (named and numbered and students[0] not in numbered):
            return None
        return students[0]
