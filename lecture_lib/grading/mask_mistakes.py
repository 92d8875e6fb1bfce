"""Mistakes that can be made in any mask, and so belong to no one exercise."""

from lecture_lib.grading.exercise import Mistake

MASK_FLIPPED = Mistake(
    "mask_flipped",
    ("Mask the wrong way round", "掩码方向反了"),
    (
        "The mask is the wrong way round: positions see what should be hidden from them. A row is "
        "the one who looks, a column is the one looked at, and True means 'may be seen'. (Some "
        "PyTorch calls, such as `masked_fill`, act where they are given True.)",
        "掩码的方向反了：该挡住的反而看得见。行是“谁在看”，列是“看谁”，True 表示“可以看”。"
        "（注意，`masked_fill` 等 PyTorch 函数改动的恰恰是为 True 的位置。）",
    ),
)
DIAGONAL_HIDDEN = Mistake(
    "diagonal_hidden",
    ("A position cannot see itself", "位置看不到自己"),
    (
        "You hide each position from itself. A position predicts the next token, so its own token "
        "is not the answer and is safe to read. What would be left for the very first one to see?",
        "你把每个位置自己也挡住了。一个位置要预测的是下一个 token，它自己的 token 不是答案，"
        "可以放心看。否则，第一个位置还能看什么？",
    ),
)
MASK_IGNORED = Mistake(
    "mask_ignored",
    ("Mask has no effect", "掩码没有起作用"),
    (
        "The mask has no effect: this is the result of letting every query see every key. If you "
        "did apply it in code, did you keep the result? `masked_fill` returns a new tensor.",
        "掩码没有起作用：这是每个查询都能看到所有键时的结果。"
        "如果你在代码里用了掩码，结果保存下来了吗？`masked_fill` 返回的是一个新张量。",
    ),
)
