"""What to say of each property that an answer can break."""

from lecture_lib.grading.diagnosis.evidence import general

# fmt: off
UNUSED = general(
    "argument_ignored", ("An argument has no effect", "有参数没起作用"),
    "Your result stays the same when `{name}` changes, and it should not. Is `{name}` used, and is "
    "the result of that step kept and returned? Most tensor methods return a new tensor.",
    "`{name}` 变了，你的结果却不变，这是不对的。你用到 `{name}` 了吗？那一步的结果保存并返回了吗？"
    "张量的方法大多返回一个新张量，不会改动原来的。",
)
SPARE_AXIS = general(
    "axis_left_over", ("An extra axis", "多出了一维"),
    "{shapes} You have an extra axis. If its size is 1, it was kept or added and never removed. "
    "If it is longer, it was never summed, averaged or merged, or it came from broadcasting by "
    "accident.",
    "{shapes}你多出了一维。它的大小若是 1，是保留或添加之后没有去掉；"
    "若更长，则是漏了求和、平均或合并，或是意外广播出来的。",
)
LOST_AXIS = general(
    "axis_missing", ("An axis is missing", "少了一维"),
    "{shapes} An axis is missing. An index, a `squeeze`, a sum, a reshape or a `cat` has removed "
    "it, or the result was never repeated along it.",
    "{shapes}你少了一维。可能是下标、`squeeze`、求和、变形或 `cat` 去掉了它，"
    "也可能是没有沿这一维把结果展开。",
)
AXES_ORDER = general(
    "axes_out_of_order", ("Axes in the wrong order", "各维顺序不对"),
    "{shapes} These are the correct sizes in the wrong order. Check which size you give each axis, "
    "and exchange axes with `transpose`, not with a reshape.",
    "{shapes}各维的大小都对，顺序却不对。请检查每一维用的是哪个大小；"
    "交换维度要用 `transpose`，不能用 reshape。",
)
AXIS_LENGTH = general(
    "axis_wrong_length", ("An axis of the wrong length", "某一维的长度不对"),
    "{shapes} Axis {axis} has the wrong length. Check which size you built it from, and whether it "
    "has to be cut or repeated.",
    "{shapes}第 {axis} 维（从 0 数起）的长度不对。"
    "请检查这一维是按哪个大小构造的，是否还需要截取或重复。",
)
NAN = general(
    "nan_produced", ("NaN in the result", "结果里有 NaN"),
    "Your result has NaN (not a number) in it. {why}",
    "你的结果里有 NaN（非数）。{why}",
)
SAME_LIST = general(
    "rows_are_one_list", ("Every row is the same list", "每一行都是同一个列表"),
    "Every row of your nested list is the same list object, so writing to one row writes to all. "
    "`[row] * n` repeats one list. A comprehension, `[... for _ in range(n)]`, makes n new ones.",
    "嵌套列表的每一行都是同一个列表对象，改动一行，就等于改动了所有行。"
    "`[row] * n` 只是把同一个列表重复 n 次；"
    "列表推导式 `[... for _ in range(n)]` 才会新建 n 个列表。",
)
RANDOM = general(
    "result_is_random", ("The result is random", "结果是随机的"),
    "Two calls on the same input give different results. Take out the dropout or the freshly made "
    "layer: all the weights that you need are in the arguments.",
    "同一个输入算两次，结果不一样。请去掉 dropout 或新建的层：需要的权重都在参数里。",
)
FACTOR = general(
    "constant_factor", ("Off by a constant factor", "差了一个常数倍"),
    "On the input below, your result is {factor} times the correct one. Which of the sizes or "
    "counts in that input could make this number?",
    "在下面的输入上，你的结果是正确值的 {factor} 倍。这个倍数和输入里的哪个大小或个数有关？",
)
OFFSET = general(
    "constant_offset", ("Off by a constant", "差了一个常数"),
    "On the input below, every number of your result is off by the same amount, {offset}.",
    "在下面的输入上，你的每个数都差了同一个值：{offset}。",
)
ROW_FACTOR = general(
    "wrong_divisor", ("Each row off by a factor", "每一行都差了一个倍数"),
    "Each row of your result is a multiple of the correct row, so only its size is wrong. Compare "
    "the number that scales each row with the formula.",
    "你的结果每一行都与正确结果相差一个倍数，也就是说只有大小不对。"
    "请对照公式，检查用来缩放每一行的那个数。",
)
REARRANGED = general(
    "entries_rearranged", ("Correct numbers in the wrong places", "数都对，位置不对"),
    "You have the correct numbers in the wrong places. Take the input below, and follow where each "
    "number goes at each of your steps.",
    "数都是对的，只是放错了位置。请拿下面的输入，看看每个数在你的每一步里去了哪里。",
)
WRONG_PICK = general(
    "wrong_entries_picked", ("The wrong entries picked out", "取错了元素"),
    "Your result is made of entries of `{name}`, but not of the correct ones in the correct "
    "places. Try `torch.arange` as the input, and see which entries you get.",
    "你的结果确实取自 `{name}`，但取到的元素或它们的位置不对。"
    "请用 `torch.arange` 当输入，看看你取到的是哪些。",
)
NOT_SUMMING = general(
    "weights_do_not_sum_to_one", ("Weights that do not sum to 1", "权重之和不是 1"),
    "Your weights do not sum to 1 in each row. They must come from one softmax over the keys, with "
    "nothing scaled or zeroed after it, or be divided by their own row's sum.",
    "你的权重每一行加起来不是 1。权重应当来自沿键这一维的一次 softmax，之后不再缩放或清零；"
    "否则就要除以本行的总和。",
)
REACH = general(
    "depends_on_too_much", ("An output depends on what it must not", "输出依赖了不该依赖的输入"),
    "Changing `{name}{where}` changes your output at {target}, which must not depend on it. "
    "Follow that part of the input through your steps, and find where it reaches this output.",
    "改动 `{name}{where}`，你在 {target} 处的输出就变了，而它本不该依赖这部分输入。"
    "请跟着这部分输入一步步看，找出它是在哪一步影响到这个输出的。",
)
BLIND = general(
    "depends_on_too_little", ("An output misses part of its input", "输出漏掉了一部分输入"),
    "Changing `{name}{where}` should change the output, and yours stays exactly the same. "
    "Find the step at which that part of the input is lost.",
    "改动 `{name}{where}` 本应改变输出，你的输出却完全没有变。请找出这部分输入是在哪一步丢掉的。",
)
LOOSE = general(
    "mask_too_loose", ("True where it should be False", "该是 False 的地方成了 True"),
    "Some entries are True that should be False, such as the one at {target}. The rest are "
    "correct. Which rule of the task makes that entry False?",
    "该是 True 的都对，但还多出了一些，例如 {target} 处。题目里的哪条规则要求这一格是 False？",
)
STRICT = general(
    "mask_too_strict", ("False where it should be True", "该是 True 的地方成了 False"),
    "Some entries are False that should be True, such as the one at {target}. The rest are "
    "correct. Which of your steps makes that entry False?",
    "该是 False 的都对，但还多挡了一些，例如 {target} 处。是你的哪一步让这一格成了 False？",
)
NEGATED = general(
    "result_inverted", ("Every True and False exchanged", "True 和 False 全反了"),
    "Your result is the exact opposite of the correct one. Read in the task what True stands for.",
    "你的结果和正确答案恰好相反。请再看一看题目里 True 表示什么。",
)
VARIES = general(
    "mask_on_wrong_axis", ("A condition on the wrong axis", "条件加在了错误的维度上"),
    "Your mask changes along axis {axis}, where it should be the same throughout. Rows are "
    "queries (the positions that look) and columns are keys (the positions that are seen): which "
    "of them is the condition about?",
    "你的掩码沿第 {axis} 维（从 0 数起）有变化，而它本应处处相同。"
    "行对应查询，列对应键：你的条件针对的是哪一个？",
)
NOT_CENTRED = general(
    "mean_not_removed", ("The mean is not removed", "均值没有减掉"),
    "The mean is not subtracted everywhere. Both the vector that you divide and its variance must "
    "be taken after that.",
    "均值没有在每一处都减掉。被除的向量和它的方差，都要在减去均值之后再算。",
)
