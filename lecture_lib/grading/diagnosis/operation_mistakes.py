"""The kinds of mistake that one changed operation can fix. Each refers to a line of the answer."""

from lecture_lib.grading.diagnosis.evidence import general

# fmt: off
KEEPDIM = general(
    "keepdim_missing", ("`keepdim` left out", "漏了 `keepdim`"),
    "`{what}` drops the axis that it works on, so its result no longer lines up with the rows "
    "that it came from. `keepdim=True` keeps that axis, with size 1.",
    "`{what}` 会去掉它所作用的那一维，结果就和原来的各行对不齐了。"
    "加上 `keepdim=True`，这一维会以大小 1 保留下来。",
)
AXIS = general(
    "wrong_axis", ("The wrong axis", "维度用错了"),
    "`{what}` works on the wrong axis. Write down what each axis of its input stands for. With no "
    "`dim`, a sum or a mean runs over all axes; -1 is always the last axis.",
    "`{what}` 作用在了错误的维度上。请写出它的输入每一维各代表什么。"
    "求和、求均值时不写 `dim`，就是对所有维一起算；不论有多少维，-1 总是最后一维。",
)
T_ON_BATCH = general(
    "t_on_batch", ("`.T` on a batch", "对一批矩阵用了 `.T`"),
    "`.T` and `.t()` are only for a single matrix. In a batch, swap just the last two axes, with "
    "`transpose(-2, -1)`.",
    "`.T` 和 `.t()` 只适合单个矩阵。对一批矩阵，应当用 `transpose(-2, -1)` 只交换最后两维。",
)
REVERSED = general(
    "condition_reversed", ("A condition the wrong way round", "条件写反了"),
    "`{what}` picks the opposite side from the one that you need. Try it on a tiny input, and see "
    "which entries come out True.",
    "`{what}` 选中的恰好是相反的那一边。拿一个很小的输入试试，看哪些位置是 True。",
)
INVERTED = general(
    "booleans_inverted", ("True and False exchanged", "True 和 False 弄反了"),
    "The booleans that go into `{what}` are the wrong way round. In our masks True means 'may be "
    "seen'; `masked_fill` writes where it is given True. `~` turns one into the other.",
    "交给 `{what}` 的布尔值弄反了。我们的掩码里 True 表示“可以看”，"
    "而 `masked_fill` 改写的正是为 True 的位置。`~` 可以取反。",
)
WRONG_END = general(
    "slice_wrong_end", ("A slice from the wrong end", "切片取错了一端"),
    "A slice takes the wrong end of its axis. `:n` is the first n entries and `-n:` the last n; "
    "`1:` drops the first, and `:-1` the last.",
    "切片取错了一端。`:n` 是前 n 个，`-n:` 是后 n 个；`1:` 去掉第一个，`:-1` 去掉最后一个。",
)
OFF_BY_ONE = general(
    "off_by_one", ("Off by one", "差了一位"),
    "`{what}` is off by one. Counting starts at 0, a slice or a range stops before its end, and "
    "`<` leaves out the equal case. Follow the first and the last position by hand.",
    "`{what}` 差了一位。下标从 0 数起，切片和 range 不含终点，`<` 不含相等的情形。"
    "请手算一下第一个和最后一个位置。",
)
OPERATOR = general(
    "wrong_operator", ("The wrong operator", "运算符用错了"),
    "A `{what}` should be another operator. Compare the line with the formula. (`*` "
    "works entry by entry, `@` is the matrix product, and `&` needs both conditions.)",
    "有一个 `{what}` 应当是别的运算符。请对照公式检查这一行。"
    "（`*` 是逐元素相乘，`@` 是矩阵乘法，`&` 要求两个条件同时成立。）",
)
FUNCTION = general(
    "wrong_function", ("The wrong function", "函数用错了"),
    "`{what}` should be a different, related function. Compare the line with the formula.",
    "`{what}` 应当换成另一个和它相近的函数。请对照公式检查这一行。",
)
OPTION = general(
    "wrong_option", ("An option set wrongly", "选项设错了"),
    "The option `{what}` has the wrong value here. Look up what it does in the function's `help`.",
    "这里的选项 `{what}` 取值不对。请在函数的 `help` 里查一查它的作用。",
)
ORDER = general(
    "order_swapped", ("Two arguments in the wrong order", "两个参数的顺序反了"),
    "Two of the arguments of `{what}` have changed places. Their order matters.",
    "`{what}` 有两个参数的位置颠倒了。它们的顺序不能换。",
)
EXTRA = general(
    "extra_step", ("An extra step", "多做了一步"),
    "One step here, a use of `{what}`, is not needed. Either the formula has no such step, or "
    "another of your steps does it already.",
    "这里的 `{what}` 是多余的。要么公式里根本没有这一步，要么别的步骤已经做过了。",
)
VARIABLE = general(
    "wrong_variable", ("The wrong variable", "变量用错了"),
    "`{what}` is used where another value belongs: another variable, or this one as it was before "
    "you overwrote it. What should go into this step?",
    "这里用了 `{what}`，但该用的是别的值：可能是另一个变量，也可能是它被覆盖之前的值。"
    "这一步的输入应当是什么？",
)
NUMBER = general(
    "wrong_number", ("The wrong number or size", "数值或大小用错了"),
    "`{what}` is given the wrong number. Work out what it should be from the formula, and take "
    "sizes and settings from the arguments.",
    "交给 `{what}` 的数不对。请根据公式想一想它应当是多少；大小和设置都要从参数里取。",
)
TRANSPOSE = general(
    "transpose_missing", ("Two axes need exchanging", "少了一次转置"),
    "A tensor at `{what}` has two axes the wrong way round. Write down each axis's meaning, and "
    "exchange them with `transpose`; a reshape cannot do that.",
    "`{what}` 处的一个张量，有两维的顺序反了。请写出每一维的含义，再用 `transpose` 交换；"
    "这件事 reshape 做不到。",
)
NEW_AXIS = general(
    "axis_not_added", ("An axis of size 1 is missing", "少了一个大小为 1 的维"),
    "A tensor at `{what}` lacks an axis of size 1, so broadcasting lines it up with the wrong "
    "axis. Shapes are matched from the right; index with `None` to add an axis.",
    "`{what}` 处的一个张量少了一个大小为 1 的维，广播时就对到了别的维上。"
    "形状是从右往左对齐的；用 `None` 作下标可以添一维。",
)
CAST = general(
    "cast_missing", ("A conversion is missing or late", "类型转换漏了或做晚了"),
    "A tensor enters this line with the wrong dtype. It needs `.{what}()` before the operation, "
    "not after it.",
    "有个张量进入这一行时，数据类型不对。它需要在运算之前（而不是之后）做 `.{what}()`。",
)
SIGN = general(
    "wrong_sign", ("A sign is wrong", "正负号错了"),
    "The result of `{what}` has the wrong sign.",
    "`{what}` 的结果正负号反了。",
)
MISSING = general(
    "step_missing", ("A step is missing", "少做了一步"),
    "A step of the formula is missing here. Where should `{what}` be used?",
    "这里漏掉了公式中的一步。`{what}` 应当出现在哪里？",
)
MISPLACED = general(
    "step_misplaced", ("A step in the wrong place", "有一步做错了位置"),
    "`{what}` is applied in the wrong place. Compare the order of your steps with the formula.",
    "`{what}` 用错了位置。请对照公式，检查各个步骤的先后顺序。",
)
