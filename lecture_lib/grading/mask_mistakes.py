"""Mistakes in masks and in attention under them, which several exercises can name."""

from lecture_lib.grading.exercise import Mistake

MASK_FLIPPED = Mistake(
    "mask_flipped",
    ("Mask the wrong way round", "掩码方向反了"),
    (
        "The mask is the wrong way round: positions see what should be hidden from them. A row is "
        "a query (the position that looks), a column is a key (the position that is seen), and "
        "True means 'may be seen'. (Some PyTorch calls, such as `masked_fill`, act where they are "
        "given True.)",
        "掩码的方向反了：该挡住的反而看得见。行对应查询，列对应键，True 表示“可以看”。"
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
MASK_MULTIPLIED = Mistake(
    "mask_multiplied",
    ("Hidden scores set to 0", "被挡住的分数设成了 0"),
    (
        "Your hidden scores become 0, as when the scores are multiplied by the mask. But a score "
        "of 0 is an ordinary score: exp(0) = 1, so it still gets some weight. Which score gives a "
        "weight of 0?",
        "被挡住的分数变成了 0，把分数乘以掩码就会这样。可是 0 只是一个普通的分数：exp(0) = 1，"
        "仍然会得到权重。什么样的分数才能使权重为 0？",
    ),
)
MASK_ADDED_AS_ONES = Mistake(
    "mask_added_as_ones",
    ("0/1 mask added to the scores", "把 0/1 掩码加到了分数上"),
    (
        "The mask is added to the scores as 0s and 1s. That raises the weights of the visible "
        "keys a little and hides nothing. A mask that is added needs other values; "
        "`scaled_dot_product_attention` also adds any mask that is not boolean.",
        "掩码被当作 0 和 1 加到了分数上。这只是让可见的键权重稍大一些，什么也没挡住。"
        "用来相加的掩码得取别的值；`scaled_dot_product_attention` 遇到非布尔掩码也是直接相加。",
    ),
)
MASK_AFTER_SOFTMAX = Mistake(
    "mask_after_softmax",
    ("Mask applied after softmax", "在 softmax 之后才加掩码"),
    (
        "The mask comes after the softmax. By then the hidden keys have received some of the "
        "weight, so the weights that remain add up to less than 1, and still depend on what is "
        "hidden.",
        "掩码加在了 softmax 之后。这时被挡住的键已经分走了一份权重，"
        "剩下的权重加起来不到 1，而且仍然受被挡住的内容影响。",
    ),
)
SOFTMAX_WRONG_AXIS = Mistake(
    "softmax_wrong_axis",
    ("Softmax over the wrong axis", "softmax 的维度错了"),
    (
        "The softmax runs over the wrong axis. For each query, the weights of all the keys must "
        "add up to 1. Which axis of your scores is for the keys?",
        "softmax 做在了错误的维度上。每个查询要把总和为 1 的权重分给各个键。"
        "分数的哪一维对应的是键？",
    ),
)
SCALE_WRONG = Mistake(
    "scale_wrong",
    ("Scores scaled wrongly", "分数的缩放不对"),
    (
        "The scores are scaled wrongly, or not at all. A dot product of d_k terms grows like the "
        "square root of d_k, and the scale is there to undo that. Which size is the head "
        "dimension d_k here?",
        "分数的缩放不对，或者根本没有缩放。d_k 项相加的点积大致按 d_k 的平方根增长，"
        "缩放正是为了抵消这一点。这里的头维度 d_k 是哪一维的大小？",
    ),
)
