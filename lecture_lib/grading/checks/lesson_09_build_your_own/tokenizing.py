"""The student's own tokenizer, and byte-pair merges."""

import string
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from lecture_lib.grading.arrays import Unreadable, read_numbers
from lecture_lib.grading.checks.lesson_09_build_your_own import tokenizing_faults as faults
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.language import tr

NOTEBOOK = "09_build_your_own"
TEXTS = ["banana band", "小猫吃 Apple，\n小猫也吃 apple。", " Two  spaces,\ta tab and 10 digits.\n"]


SLIPS = {
    "counted once": faults.COUNTED_ONCE,
    "last pair not counted": faults.EVERY_OTHER_PAIR,
    "first pair only": faults.FIRST_PAIR,
    "counted in twos": faults.EVERY_OTHER_PAIR,
    "rarest": faults.RAREST,
    "largest ids": faults.LARGEST,
    "tie to the largest": faults.TIE,
    "tie to the smallest": faults.TIE,
    "tie to the last": faults.TIE,
    "tie to the first to reach the count": faults.TIE,
    "stops at single pairs": faults.STOPS_EARLY,
    "one merge less": faults.MERGE_COUNT,
    "one merge more": faults.MERGE_COUNT,
    "one merge only": faults.MERGE_COUNT,
    "id reused": faults.ID_REUSED,
    "ids one too high": faults.NEW_ID,
    "ids one too low": faults.NEW_ID,
    "ids after the largest": faults.NEW_ID,
    "last dropped": faults.LAST_DROPPED,
    "second kept": faults.SECOND_KEPT,
    "first occurrence only": faults.FIRST_ONLY,
    "from the right": faults.FROM_THE_RIGHT,
}
Pair = tuple[int, int]


def tokenizer_for(answer: Callable[[str], Any], text: str) -> Sequence[Callable[[Any], Any]]:
    pair = answer(text)
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(map(callable, pair))):
        raise Unreadable(
            tr(
                "Return the two functions themselves: `return encode, decode`.",
                "请返回两个函数本身：`return encode, decode`。",
            )
        )
    return pair


def ids_of(encode: Callable[[str], Any], text: str) -> list[int]:
    return list(read_numbers(encode(text)).astype(int).flatten().tolist())


def examine_tokenizer(answer: Callable[[str], Any]) -> Iterator[Text]:
    earlier = None
    for text in TEXTS:
        encode, decode = tokenizer_for(answer, text)
        if earlier and not earlier():
            raise Fault(faults.TABLE_SHARED)
        ids, n = ids_of(encode, text), len(set(text))
        if len(ids) != len(text):
            raise Fault(faults.ID_COUNT, text=text, n=len(text), got=len(ids))
        if set(ids) != set(range(n)):
            raise Fault(faults.IDS_WITH_GAPS, text=text, n=n, last=n - 1, ids=ids)
        for part in (slice(None), slice(5, 1, -1), slice(1)):
            if (alone := ids_of(encode, text[part])) != ids[part]:
                raise Fault(faults.IDS_CHANGE, piece=text[part], wanted=ids[part], got=alone)
            for got in (decode(encode(text[part])), decode(ids[part])):
                if got != text[part]:
                    raise Fault(faults.NO_ROUND_TRIP, text=text[part], got=got)
        earlier = partial(still_works, encode, decode, text, ids)
    # With this many characters, no fixed order is that of a set by chance.
    text = "".join(sorted(string.ascii_letters + string.digits))
    numbered = sorted(zip(ids_of(tokenizer_for(answer, text)[0], text), text, strict=True))
    if [character for _, character in numbered] in (list(set(text)), list(set(text))[::-1]):
        yield faults.UNSTABLE_ORDER


def still_works(
    encode: Callable[[str], Any], decode: Callable[[Any], Any], text: str, ids: list[int]
) -> bool:
    try:
        return ids_of(encode, text) == ids and decode(ids) == text
    except (LookupError, ValueError):
        return False


def chosen_pair(ids: list[int], slips: Collection[str]) -> Pair | None:
    pairs = list(pairwise(ids[:-1] if "last pair not counted" in slips else ids))
    counts = Counter(pairs[::2] if "counted in twos" in slips else pairs)
    if not counts or ("stops at single pairs" in slips and max(counts.values()) < 2):
        return None
    if "first pair only" in slips:
        return pairs[0]
    if "largest ids" in slips:
        return max(counts)
    best = (min if "rarest" in slips else max)(counts.values())
    tied = [pair for pair, count in counts.items() if count == best]
    winners = {
        "tie to the largest": max(tied),
        "tie to the smallest": min(tied),
        "tie to the last": tied[-1],
        "tie to the first to reach the count": max(tied, key=pairs[::-1].index),
    }
    return next((winners[slip] for slip in slips if slip in winners), tied[0])


def replaced(ids: list[int], pair: Pair, new_id: int, slips: Collection[str]) -> list[int]:
    if "from the right" in slips:
        return replaced(ids[::-1], pair[::-1], new_id, ())[::-1]
    merged: list[int] = []
    place = 0
    while place < len(ids) - ("last dropped" in slips):
        is_done = "first occurrence only" in slips and len(merged) < place
        found = tuple(ids[place : place + 2]) == pair and not is_done
        merged.append(new_id if found else ids[place])
        place += 2 if found and "second kept" not in slips else 1
    return merged


def merges(
    ids: list[int], vocab_size: int, n_merges: int, slips: Collection[str] = ()
) -> list[int]:
    first_count = [pair for pair, _ in Counter(pairwise(ids)).most_common()]
    first_id = max(ids) + 1 if "ids after the largest" in slips else vocab_size
    first_id += ("ids one too high" in slips) - ("ids one too low" in slips)
    n_merges += ("one merge more" in slips) - ("one merge less" in slips)
    for n in range(1 if "one merge only" in slips else n_merges):
        pair = (
            first_count[n % len(first_count)]
            if "counted once" in slips
            else chosen_pair(ids, slips)
        )
        if pair is not None:
            ids = replaced(ids, pair, first_id + n * ("id reused" not in slips), slips)
    return ids


class Merges(FunctionExercise):
    """A list of tokens has no axes to go wrong. Only known mistakes can explain it."""

    @property
    def mistakes(self) -> list[Mistake]:
        return [*super().mistakes, *SLIPS.values(), faults.ONE_MERGE, faults.LATER_MERGE]

    def cause(self, evidence: Evidence) -> Cause | None:
        lists = [t for t in evidence.trials if isinstance(t.got, np.ndarray) and t.got.ndim == 1]
        first = evidence.misses[0]
        if not any(trial is first for trial in lists):
            is_number = isinstance(first.got, np.ndarray)
            return None if is_number else super().cause(evidence)
        for slips in [*combinations(SLIPS, 1), *combinations(SLIPS, 2)]:
            way = partial(merges, slips=slips)
            if all(np.array_equal(np.asarray(t.got), way(*t.arguments)) for t in lists):
                return Cause(SLIPS[slips[0]])
        is_single = any(miss.arguments[2] == 1 for miss in evidence.misses)
        return Cause(faults.ONE_MERGE if is_single else faults.LATER_MERGE)


EXERCISES = [
    DesignExercise(
        id="my_tokenizer",
        notebook=NOTEBOOK,
        number=1,
        name=("A character tokenizer", "字符分词器"),
        hints=[
            (
                "`sorted(set(text))` lists the different characters. A character's index in that "
                "list can be its id.",
                "`sorted(set(text))` 列出各不相同的字符。字符在这个列表里的位置，"
                "就可以当它的编号。",
            ),
            (
                "Define `encode` and `decode` inside your function, where they can see that list.",
                "把 `encode` 和 `decode` 定义在你的函数里面，它们就能用到那个列表。",
            ),
        ],
        parameters=["text"],
        examine=examine_tokenizer,
        checked=(
            "ids from 0 with no gaps; decoding undoes encoding",
            "编号从 0 开始且没有空缺；编码后能还原",
        ),
        faults=[
            faults.IDS_WITH_GAPS,
            faults.NO_ROUND_TRIP,
            faults.ID_COUNT,
            faults.IDS_CHANGE,
            faults.TABLE_SHARED,
        ],
    ),
    Merges(
        id="my_merges",
        notebook=NOTEBOOK,
        number=2,
        name=("Byte-pair merges", "字节对合并"),
        hints=[
            (
                "Write one merge first: count the neighbours, then build a new list. Repeat that.",
                "先写一次合并：统计相邻的对，再造一个新列表。然后重复这个过程。",
            ),
            (
                "Go through the ids with a `while` loop. Where the pair starts, append the "
                "new id and advance by two; elsewhere copy one token.",
                "用 `while` 循环遍历。遇到这一对，就添上新编号并前进两步；否则复制一个 token。",
            ),
        ],
        right=lambda ids, vocab_size, n_merges: merges(ids, vocab_size, n_merges),
        cases=lambda: [
            Case(("one merge", "合并一次"), ([0, 1, 2, 0, 1, 2, 0, 1, 0], 3, 1)),
            Case(("a run of one token", "连续相同的 token"), ([1, 1, 1, 0, 1, 1], 5, 1)),
            Case(("the last pair decides", "最后一对决定结果"), ([0, 1, 2, 1, 2], 3, 1)),
            Case(("half of the pair", "只有一半相同的对"), ([1, 0, 1, 3, 1, 2, 1, 2, 0, 2], 4, 1)),
            Case(("half of the pair", "只有一半相同的对"), ([3, 2, 1, 2, 0, 1, 2, 4], 5, 1)),
            Case(("ties", "次数相同的对"), ([0, 1, 2], 3, 1)),
            Case(("ties", "次数相同的对"), ([2, 0, 1, 2, 0, 1, 3], 4, 1)),
            Case(("ties", "次数相同的对"), ([1, 2, 3, 0, 3, 0, 0, 1, 2], 4, 1)),
            Case(("overlapping pairs", "相互重叠的对"), ([0, 1, 0, 1, 2, 2, 2, 2], 3, 1)),
            Case(("ids of two digits", "两位数的编号"), ([11, 2, 1, 2, 1, 21, 1, 2, 0], 30, 1)),
            Case(("a merge of a merge", "合并之后再合并"), ([0, 1, 2, 0, 1, 2, 1, 0, 1], 3, 2)),
            Case(("three merges", "合并三次"), ([n * n % 7 % 5 for n in range(30)], 6, 3)),
        ],
        warnings=lambda: [Case(("no merge", "不合并"), ([0, 1, 0, 1], 2, 0), faults.NO_MERGES)],
    ),
]
