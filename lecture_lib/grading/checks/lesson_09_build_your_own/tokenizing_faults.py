"""What goes wrong in a tokenizer, and in byte-pair merges."""

from lecture_lib.grading.exercise import Mistake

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
    ("Encoding {text!r} and decoding it gives {got!r}. `decode` must give back the very string "
     "that was encoded.",
     "把 {text!r} 编码再解码，得到的是 {got!r}。`decode` 必须原样还原被编码的字符串。"),
)
ID_COUNT = Mistake(
    "not_one_id_a_character", ("Not one id for each character", "字符与编号不是一一对应"),
    ("The text {text!r} has {n} characters, and `encode` gives {got} ids. It must give one id for "
     "each character, spaces and line breaks included.",
     "文本 {text!r} 有 {n} 个字符，`encode` 却给出了 {got} 个编号。"
     "每个字符都应当恰好对应一个编号，空格和换行也不例外。"),
)
IDS_CHANGE = Mistake(
    "ids_depend_on_piece", ("A character's id changes", "字符的编号会变"),
    ("In the whole text, {piece!r} has the ids {wanted}, and alone it gets {got}. Make the table "
     "once, from `text`, and let `encode` look up the characters of its own argument.",
     "在整段文本里，{piece!r} 的编号是 {wanted}；单独编码时，得到的却是 {got}。"
     "请只根据 `text` 建一次表，让 `encode` 按它自己的参数去查表。"),
)
TABLE_SHARED = Mistake(
    "tokenizers_share_table", ("Two tokenizers share one table", "两个分词器共用一张表"),
    ("A tokenizer stops working once another is made for a second text, so the two share a table. "
     "Keep the table in a local variable of `my_tokenizer`.",
     "为另一段文本再建一个分词器之后，前一个就不能用了，说明两者共用了一张表。"
     "请把表保存在 `my_tokenizer` 的局部变量里。"),
)
UNSTABLE_ORDER = (
    "your ids follow the order of a `set`, which changes each time Python starts. Saved weights "
    "will not fit the ids after a restart. Sort the characters.",
    "你的编号沿用了 `set` 的顺序，而这个顺序每次启动 Python 都会变。重启之后，"
    "保存的权重就与编号对不上了。请先给字符排序。",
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
EVERY_OTHER_PAIR = Mistake(
    "pairs_counted_in_steps", ("Not every pair is counted", "没有统计所有的对"),
    ("You count only some of the pairs. Every id but the last starts a pair, also where pairs "
     "overlap.",
     "你只统计了一部分相邻对。除了最后一个，每个编号都是一对的开头，相互重叠的对也要算。"),
)
FIRST_PAIR = Mistake(
    "first_pair_merged", ("The first pair is always merged", "总是合并第一对"),
    ("You merge the first two ids of the list, however rare that pair is. Count all the pairs, and "
     "take the most frequent one.",
     "你合并的总是列表开头的那一对，不论它出现了几次。应当统计所有的对，再取次数最多的。"),
)
NO_MERGES = (
    "with `n_merges=0`, your function should return the ids as they are, and it does not.",
    "`n_merges=0` 时，函数应当原样返回这些编号，你的函数却没有做到。",
)
RAREST = Mistake(
    "rarest_pair_merged", ("The rarest pair is merged", "合并了最少见的对"),
    ("You merge the least frequent pair. Take the most frequent one.",
     "你合并的是出现次数最少的一对。应当取次数最多的。"),
)
LARGEST = Mistake(
    "pair_chosen_by_ids", ("The pair is chosen by its ids", "按编号大小选了对"),
    ("You merge the pair with the largest ids. `max` of a dict compares its keys, unless it is "
     "told to compare the counts.",
     "你合并的是编号最大的一对。对字典使用 `max` 时，比较的是键，除非指定按次数比较。"),
)
FIRST_ONLY = Mistake(
    "only_first_occurrence_merged", ("Only one occurrence is merged", "只合并了一处"),
    ("You replace only the first occurrence of the pair. Replace it wherever it occurs.",
     "你只替换了这一对的第一次出现。它的每次出现都要替换。"),
)
FROM_THE_RIGHT = Mistake(
    "merged_from_the_right", ("Merged from the right", "从右向左合并了"),
    ("You replace the pair from right to left. In a run such as 1, 1, 1, the left two are merged.",
     "你是从右向左替换的。遇到 1, 1, 1 这样的连续编号，应当合并左边的两个。"),
)
NEW_ID = Mistake(
    "merged_id_miscounted", ("The new ids start elsewhere", "新编号的起点不对"),
    ("The correct pairs are merged, but the new ids do not start at `vocab_size`. That number may "
     "be larger than any id in the list.",
     "合并的对是正确的，但新编号不是从 `vocab_size` 开始的。这个数可能大于列表里的所有编号。"),
)
MERGE_COUNT = Mistake(
    "merges_miscounted", ("Another number of merges", "合并的次数不对"),
    ("Each merge is correct, but their number is not `n_merges`.",
     "每次合并都是正确的，但合并的次数不等于 `n_merges`。"),
)
STOPS_EARLY = Mistake(
    "single_pairs_not_merged", ("A pair that occurs once is not merged", "没有合并只出现一次的对"),
    ("You stop when no pair occurs twice. The task asks for `n_merges` merges in any case.",
     "没有任何一对出现两次时，你就停止了。题目要求无论如何都合并 `n_merges` 次。"),
)
ONE_MERGE = Mistake(
    "merge_misapplied", ("One merge goes wrong", "单次合并就不对"),
    ("A single merge goes wrong, and the check did not find the cause. Compare the two lists.",
     "只合并一次就错了，检查没有找到具体的原因。请比较下面的两个列表。"),
)
LATER_MERGE = Mistake(
    "later_merges_wrong", ("The later merges go wrong", "后面的合并不对"),
    ("One merge is correct, and several are not. The check did not find the cause.",
     "合并一次是对的，多次就不对了。检查没有找到具体的原因。"),
)
TIE = Mistake(
    "tie_broken_otherwise", ("Another pair wins a tie", "次数相同时选了另一对"),
    ("When several pairs are equally frequent, you take another than the one that occurs first. "
     "`Counter.most_common` keeps them in the order of their first occurrence.",
     "有几对的次数相同时，你取的不是最先出现的那一对。"
     "`Counter.most_common` 会按首次出现的顺序排列它们。"),
)
# fmt: on
