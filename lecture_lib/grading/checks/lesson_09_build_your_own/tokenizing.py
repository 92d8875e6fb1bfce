"""The student's own tokenizer, and byte-pair merges."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from lecture_lib.grading.arrays import Unreadable, read_numbers
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.language import tr

NOTEBOOK = "09_build_your_own"
TEXTS = ["banana band", "小猫吃 Apple，\n小猫也吃 apple。"]

# fmt: off
IDS_WITH_GAPS = Mistake(
    "ids_not_consecutive", ("Ids that skip or repeat", "编号有空缺或重复"),
    ("The text {text!r} has {n} different characters, so their ids must be 0 to {last}, one each. "
     "Yours are {ids}. Number the different characters, spaces and capitals included.",
     "文本 {text!r} 里有 {n} 个不同的字符，编号应当恰好是 0 到 {last}，你的却是 {ids}。"
     "要编号的是各不相同的字符，空格和大写字母也算。"),
)
NO_ROUND_TRIP = Mistake(
    "round_trip_broken", ("Decoding does not undo encoding", "解码没有还原编码"),
    ("Encoding {text!r} and decoding it gives {got!r}. The two must use one table, and `decode` "
     "must join the characters into one string with nothing between them.",
     "把 {text!r} 编码再解码，得到的是 {got!r}。两者必须用同一张表，"
     "而且 `decode` 要把字符直接连成一个字符串，中间什么也不加。"),
)
COUNTED_ONCE = Mistake(
    "pairs_counted_once", ("Pairs are counted only once", "只统计了一次"),
    ("All your merges come from the first count. A merge makes new neighbours, so count again "
     "before each.",
     "你的每次合并都依据最初的那次统计。合并会产生新的相邻对，所以每次都要重新统计。"),
)
ID_REUSED = Mistake(
    "merged_id_reused", ("Every merge gets the same id", "每次合并都用同一个编号"),
    ("Different pairs become the same token, so the text could never be decoded. Each merge needs "
     "the next free id.",
     "不同的对被合成了同一个 token，这样就再也解码不回去了。每次合并都要用下一个编号。"),
)
LAST_DROPPED = Mistake(
    "last_token_dropped", ("The last token is lost", "丢了最后一个 token"),
    ("The loop stops where no pair is left to look at, and the last token is never copied.",
     "循环在没有下一对可看时就停了，最后一个 token 没有被复制过去。"),
)
SECOND_KEPT = Mistake(
    "second_of_pair_kept", ("Half of a merged pair is kept", "合并之后还留着后一半"),
    ("The new token is written, and then the pair's second token is read again. After a merge, "
     "advance by two; a `for` loop ignores changes to its counter.",
     "写下新 token 之后，又把这一对的后一个读了一遍。合并之后要前进两步；"
     "注意，`for` 循环会忽略对计数器的改动。"),
)
ONE_MERGE = Mistake(
    "merge_misapplied", ("One merge goes wrong", "单次合并就不对"),
    ("A single merge goes wrong. Each occurrence of the commonest pair of neighbours becomes one "
     "token, `vocab_size`; all else is copied, and no token is used twice.",
     "只合并一次就错了。最常见的那一对每出现一次，就变成一个 token，即 `vocab_size`；"
     "其余的原样复制，而且每个 token 只能用一次。"),
)
LATER_MERGE = Mistake(
    "later_merges_wrong", ("The later merges go wrong", "后面的合并不对"),
    ("One merge is correct, and several are not. Each must start from the last one's result, count "
     "afresh, and take the next free id.",
     "合并一次是对的，多次就不对了。每一次都要从上一次的结果出发，重新统计，并使用下一个编号。"),
)
TIE = Mistake(
    "tie_broken_otherwise", ("Another pair wins a tie", "次数相同时选了另一对"),
    ("In a tie, take the pair that occurs first. `Counter.most_common` does; sorting does not.",
     "次数相同时，要取最先出现的那一对。`Counter.most_common` 正是这样做的，排序则不是。"),
)
# fmt: on


def examine_tokenizer(answer: Callable[[str], Any]) -> None:
    for text in TEXTS:
        pair = answer(text)
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(map(callable, pair))):
            raise Unreadable(
                tr(
                    "Return the two functions themselves: `return encode, decode`.",
                    "请返回两个函数本身：`return encode, decode`。",
                )
            )
        encode, decode = pair
        ids, n = read_numbers(encode(text)).astype(int).flatten().tolist(), len(set(text))
        if len(ids) != len(text) or set(ids) != set(range(n)):
            raise Fault(IDS_WITH_GAPS, text=text, n=n, last=n - 1, ids=ids)
        for piece, numbers in [(text, ids), (text[5:1:-1], ids[5:1:-1])]:
            for got in (decode(encode(piece)), decode(numbers)):
                if got != piece:
                    raise Fault(NO_ROUND_TRIP, text=piece, got=got)


def merges(
    ids: list[int], vocab_size: int, n_merges: int, slip: Mistake | None = None
) -> list[int]:
    first_count = Counter(pairwise(ids)).most_common()
    for n in range(n_merges):
        pair = (first_count[n:] if slip is COUNTED_ONCE else Counter(pairwise(ids)).most_common(1))[
            0
        ][0]
        merged, place = [], 0
        while place < len(ids) - (slip is LAST_DROPPED):
            found = tuple(ids[place : place + 2]) == pair
            merged.append(vocab_size + n * (slip is not ID_REUSED) if found else ids[place])
            place += 2 if found and slip is not SECOND_KEPT else 1
        ids = merged
    return ids


class Merges(FunctionExercise):
    """A list of tokens has no axes to go wrong, so the case that first fails names the cause."""

    @property
    def mistakes(self) -> list[Mistake]:
        return [*super().mistakes, ONE_MERGE, TIE, LATER_MERGE]

    def cause(self, evidence: Evidence) -> Cause | None:
        found, first = super().cause(evidence), evidence.misses[0]
        if (found and found.mistake in self.wrong) or not isinstance(first.got, np.ndarray):
            return found
        if first.got.ndim != 1:
            return None
        is_tie = first.about[0] == "a tie"
        return Cause(TIE if is_tie else ONE_MERGE if first.arguments[2] == 1 else LATER_MERGE)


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
        faults=[IDS_WITH_GAPS, NO_ROUND_TRIP],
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
            Case(("a merge of a merge", "合并之后再合并"), ([0, 1, 2, 0, 1, 2, 1, 0, 1], 3, 2)),
            Case(("a run of one token", "连续相同的 token"), ([1, 1, 1, 0, 1, 1], 5, 1)),
            Case(("a tie", "次数相同的对"), ([2, 0, 1, 2, 0, 1, 3], 4, 1)),
            Case(("three merges", "合并三次"), ([n * n % 7 % 5 for n in range(30)], 6, 3)),
        ],
        wrong={
            slip: [partial(merges, slip=slip)]
            for slip in (COUNTED_ONCE, ID_REUSED, LAST_DROPPED, SECOND_KEPT)
        },
    ),
]
