"""With no roster to ask: which names in the files are one student's, and which may be."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from lecture_lib.marking.intake.file_names import RESUBMITTED, STUDENT_NUMBER, Owner, words
from lecture_lib.marking.intake.files import File
from lecture_lib.marking.text import Note

DATE = re.compile(r"20\d\d(0[1-9]|1[0-2])[0-3]\d")
MOST_WORDS = 6
Words = frozenset[str]


def own_words(owner: Owner) -> Words:
    bare = owner.name if owner.platform else RESUBMITTED.sub(" ", owner.name)
    return frozenset(words(bare) or words(owner.name) or [owner.name])


def same_students(
    owned: Mapping[Owner, Sequence[File]],
) -> tuple[dict[Owner, Owner], dict[Owner, list[Note]]]:
    """For each name, the one under which its student is listed; and what to tell the instructor."""
    runs = {owner: frozenset().union(*(f.runs for f in files)) for owner, files in owned.items()}
    order = {o: (not o.id, len(words(o.name)), min(f.time for f in owned[o]), o) for o in owned}
    by_words: dict[Words, list[Owner]] = defaultdict(list)
    by_number: dict[str, list[Owner]] = defaultdict(list)
    for owner in sorted(owned, key=order.__getitem__):
        by_words[own_words(owner)].append(owner)
        for number in filter(STUDENT_NUMBER.fullmatch, own_words(owner)):
            by_number[number].append(owner)

    def is_sure(one: Owner, other: Owner) -> bool:
        """`other` has all the words of `one`."""
        if one.id and other.id:
            return False
        numbers = list(filter(STUDENT_NUMBER.fullmatch, own_words(one)))
        if own_words(one) != own_words(other):
            is_alone = any(len(by_number[n]) == 2 for n in numbers) or len(own_words(one)) > 1
            return is_alone and any(not DATE.fullmatch(number) for number in numbers)
        if numbers or bool(RESUBMITTED.search(one.name)) != bool(RESUBMITTED.search(other.name)):
            return True
        is_spelt_alike = words(one.name) == words(other.name)
        return is_spelt_alike and not runs[one] & runs[other]

    same = {owner: owner for owner in owned}
    unsure: set[tuple[Owner, Owner]] = set()
    for owner in sorted(owned, key=lambda owner: (len(own_words(owner)), order[owner])):
        some = sorted(own_words(owner))[:MOST_WORDS]
        parts = (c for n in range(1, len(some)) for c in itertools.combinations(some, n))
        shorter = [other for part in parts for other in by_words.get(frozenset(part), ())]
        near = [o for o in by_words[own_words(owner)] if order[o] < order[owner]] + shorter
        sure = {same[other] for other in near if is_sure(other, owner)}
        if len(sure) == 1:
            same[owner] = sure.pop()
        for other in near:
            is_alike = own_words(other) == own_words(owner) or not runs[other] & runs[owner]
            if is_alike and not (other.id and owner.id):
                unsure.add((other, owner))
    unsure |= {(pair[0], pair[1]) for pair in by_number.values() if len(pair) == 2}
    remarks: dict[Owner, list[Note]] = defaultdict(list)
    for pair in sorted(unsure):
        for one, other in (pair, pair[::-1]) if same[pair[0]] != same[pair[1]] else ():
            note = Note(
                f"This may be the same student as {same[other].name}. If so, give both files one "
                "name, or give a --roster.",
                f"这可能与 {same[other].name} 是同一名学生。如果是，请把两份文件改成同一个名字，"
                "或者给出 --roster。",
            )
            remarks[one] += [note] if note not in remarks[one] else []
    return same, remarks
