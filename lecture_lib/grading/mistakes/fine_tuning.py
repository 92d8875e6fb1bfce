"""Mistakes in fine-tuning: which tokens are scored, how losses are combined, and LoRA."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import Step, same, unused
from lecture_lib.grading.mistakes.losses import LOSS_MASK_OFF_BY_ONE, MEAN_OF_MEANS

# fmt: off
END_NOT_SCORED = Mistake(
    "end_of_turn_not_scored",
    ("The end-of-turn token is not scored", "轮次结束符没有计入损失"),
    ("The end token of an answer is not scored. The model is then never taught to stop, and goes "
     "on writing after its answer.",
     "回答末尾的结束符没有计入损失。模型因此学不会停下来，写完回答还会继续写下去。"),
)
PROMPT_SCORED = Mistake(
    "prompt_scored",
    ("Part of the prompt is scored", "提示的一部分被计入了损失"),
    ("Tokens that the model is given are scored too: the user's, or the role token that opens the "
     "answer. Only what the model must write itself should count.",
     "提供给模型的 token 也被计入了损失，如用户的话，或回答开头的角色标记。"
     "只有需要模型自己写出的内容才应计入。"),
)
ONE_TURN_SCORED = Mistake(
    "one_turn_scored",
    ("Only one answer is scored", "只有一轮回答被计入损失"),
    ("Only one of the assistant's turns is scored. A conversation can have several, and all count.",
     "只有助手的一轮回答被计入了损失。一段对话可以有好几轮，每一轮都要计入。"),
)
PADDING_SCORED = Mistake(
    "padding_scored",
    ("The padding is scored", "填充被计入了损失"),
    ("Padding is scored. The model would spend its training on predicting pads, and the loss would "
     "look better than it is.",
     "填充被计入了损失。模型会把训练花在预测填充上，损失看起来也会比实际的好。"),
)
LORA_UNSCALED = Mistake(
    "lora_scale_missing",
    ("alpha / rank left out", "漏掉了 alpha / rank"),
    ("The update is not scaled by alpha / rank. This cannot show while alpha equals the rank, so "
     "test with other values.",
     "更新量没有乘以 alpha / rank。alpha 等于秩时看不出这个错误，所以测试时要换用别的值。"),
)
LORA_SCALE_WRONG = Mistake(
    "lora_scale_wrong",
    ("The wrong scale for the update", "更新量的缩放系数不对"),
    ("The update is scaled, but not by alpha / rank. The rank is the size that A and B share: the "
     "number of rows of A.",
     "更新量做了缩放，但系数不是 alpha / rank。秩是 A 和 B 共有的那一维的大小，也就是 A 的行数。"),
)
ADAPTER_TWICE = Mistake(
    "adapter_added_after_merge",
    ("The adapter is added after the merge", "合并之后仍然加上了适配器"),
    ("The adapter is still added after it has been merged. The weight then holds the update "
     "already, so the update counts twice.",
     "合并之后仍然加上了适配器。这时权重里已经包含更新量，于是它被算了两次。"),
)


def turns(
    ids: Tensor, assistant_id: int, end_id: int, with_end: bool = True, with_role: bool = False,
    closes: bool = True, every_end: bool = False, needs_end: bool = False,
    keep: Step = lambda turn: turn > 0, move: Step = same,
) -> Tensor:
    numbers, turn, is_open, start = [], 0, False, 0  # each scored token's turn, counted from 1
    for place, token in enumerate(ids.tolist()):
        if token == assistant_id:
            turn, is_open, start = turn + 1, True, place
            numbers.append(turn * with_role)
        elif token == end_id:
            numbers.append(max(turn, 1) * (is_open or every_end) * with_end)
            is_open = is_open and not closes
        else:
            numbers.append(turn * is_open)
    if needs_end and is_open:
        numbers[start:] = [0] * (len(numbers) - start)
    return move(keep(torch.tensor(numbers)))


TURNS = Options(
    turns,
    with_end={END_NOT_SCORED: [False]},
    with_role={PROMPT_SCORED: [True]},
    closes={
        a_case_of(kinds.MISSING,
            "Everything after the first answer begins is scored. An end token closes the answer, "
            "and the user's next turn does not count.",
            "第一轮回答开始之后的内容全都被计入了损失。结束符标志着回答结束，用户的下一轮不应计入。",
        ): [False],
    },
    every_end={
        a_case_of(kinds.EXTRA,
            "Every end token is scored. The one that closes the user's turn is given, not written.",
            "每个结束符都被计入了损失。用户那一轮的结束符是提供给模型的，不是它写的。",
        ): [True],
    },
    needs_end={
        a_case_of(kinds.MISSING,
            "An answer that was cut off before its end token is not scored. Its tokens count too.",
            "在结束符之前被截断的回答没有计入损失，而它的 token 也应当计入。",
        ): [True],
    },
    keep={ONE_TURN_SCORED: [lambda turn: turn == 1, lambda turn: turn == turn.max().clamp(min=1)]},
    move={
        LOSS_MASK_OFF_BY_ONE: [lambda mask: torch.cat([mask[1:], mask.new_zeros(1)])],
        a_case_of(kinds.INVERTED,
            "The mask is inverted. It should be True on the tokens that are scored.",
            "掩码弄反了。计入损失的 token 处应当是 True。",
        ): [torch.logical_not],
    },
)


def labels(
    ids: Tensor, prompt_lengths: Tensor, lengths: Tensor, start: Step = same,
    before_end: Step = lambda places, ids, lengths: places < lengths, fill: int = -100,
    join: Step = torch.logical_and, move: Step = same,
) -> Tensor:
    places = torch.arange(ids.shape[1])
    scored = join(places >= start(prompt_lengths[:, None]),
                  before_end(places, ids, lengths[:, None]))
    return move(ids.masked_fill(~scored, fill))


LABELS = Options(
    labels,
    start={
        PROMPT_SCORED: [lambda n: 0 * n, lambda n: n - 1],
        a_case_of(kinds.OFF_BY_ONE,
            "The first token of the answer is not scored. It stands at the index `prompt_length`.",
            "回答的第一个 token 没有计入损失。它的下标正是提示的长度。",
        ): [lambda n: n + 1],
    },
    before_end={
        END_NOT_SCORED: [lambda places, ids, n: places < n - 1],
        PADDING_SCORED: [lambda places, ids, n: places >= 0, lambda places, ids, n: places <= n],
    },
    fill={
        a_case_of(kinds.NUMBER,
            "The unscored tokens get another number. Only −100 is ignored by the loss.",
            "不计入损失的 token 被设成了别的数。损失函数只会忽略 −100。",
        ): [0, -1, 100],
    },
    join={
        a_case_of(kinds.OPERATOR,
            "A token is scored if it meets either of your conditions. It must meet both: after the "
            "prompt, and before the padding.",
            "只要满足两个条件之一，token 就被计入损失，而它必须同时满足两者：在提示之后，"
            "且在填充之前。",
        ): [torch.logical_or],
        a_case_of(kinds.INVERTED,
            "The answer is hidden and the rest is kept, which is the wrong way round.",
            "回答被忽略了，其余的却留了下来，正好弄反。",
        ): [lambda after, before: ~(after & before)],
    },
    move={
        a_case_of(kinds.EXTRA,
            "You shift the labels. A model of `transformers` shifts them itself, so they would be "
            "shifted twice.",
            "你对标签做了移位。`transformers` 的模型自己会移位，这样就移了两次。",
        ): [lambda y: y[:, 1:], lambda y: y.roll(-1, 1)],
    },
)
ENDS_MISCOUNTED = Mistake(
    "end_tokens_miscounted",
    ("Other turns' end tokens are counted", "把其他轮次的结束符也算了进去"),
    ("You count answers that begin, less end tokens. But the other speakers' turns have end tokens "
     "too, so the count falls too low. Ask which came last: the assistant's token, or an "
     "end token.",
     "你用已开始的回答数减去结束符的个数。可是其他角色的轮次也有结束符，这个计数就偏低了。"
     "应当看最近出现的是助手的角色标记，还是结束符。"),
)


def by_counting(ids: Tensor, assistant_id: int, end_id: int) -> Tensor:
    change = (ids == assistant_id).long() - (ids == end_id).long()
    return change.cumsum(0) - change > 0


def accumulated(
    mean_losses: Tensor, n_scored: Tensor, total: Step = lambda means, n: (means * n).sum(),
    divisor: Step = torch.sum,
) -> Tensor:
    return total(mean_losses, n_scored) / divisor(n_scored)


ACCUMULATED = Options(
    accumulated,
    total={
        MEAN_OF_MEANS: [lambda means, n: means.mean() * n.sum()],
        a_case_of(kinds.MISSING,
            "The means are added as if they were sums. Multiply each by its number of "
            "tokens first.",
            "你把各个平均值当作总和加了起来。每个平均值要先乘以它的 token 数。",
        ): [lambda means, n: means.sum(), lambda means, n: (means / n).sum()],
        a_case_of(kinds.OPERATOR,
            "Only the last small batch counts. `=` overwrites the total, and `+=` adds to it.",
            "只有最后一个小批次被计入。`=` 会覆盖总和，`+=` 才是累加。",
        ): [lambda means, n: means[-1] * n[-1]],
    },
    divisor={
        a_case_of(kinds.NUMBER,
            "The sum is not divided by the number of scored tokens in all the small batches.",
            "总和没有除以各个小批次中计入损失的 token 总数。",
        ): [lambda n: 1, len, lambda n: n.sum() * len(n), torch.max],
    },
)


def merged(
    weight: Tensor, a: Tensor, b: Tensor, alpha: float,
    scale: Step = lambda alpha, a, b: alpha / len(a),
    join: Step = lambda weight, scale, update: weight + scale * update,
) -> Tensor:
    return join(weight, scale(alpha, a, b), b @ a)


LORA_WAYS: dict[str, Settings] = {
    "scale": {
        LORA_UNSCALED: [lambda alpha, a, b: 1],
        LORA_SCALE_WRONG: [
            lambda alpha, a, b: alpha, lambda alpha, a, b: len(a) / alpha,
            lambda alpha, a, b: alpha / a.shape[1], lambda alpha, a, b: alpha / len(b),
            lambda alpha, a, b: alpha * len(a), lambda alpha, a, b: 1 / len(a),
            lambda alpha, a, b: alpha / len(a) ** 0.5, lambda alpha, a, b: alpha // len(a),
            lambda alpha, a, b: (alpha / len(a)) ** 2,
        ],
    },
    "join": {
        unused("weight"): [lambda weight, scale, update: scale * update],
        a_case_of(kinds.MISPLACED,
            "The scale multiplies the frozen weight's part too. It belongs to the update alone.",
            "缩放系数也乘到了冻结的权重那一项上，而它只属于更新量。",
        ): [lambda weight, scale, update: scale * (weight + update),
            lambda weight, scale, update: scale * weight + update],
        a_case_of(kinds.SIGN,
            "The update is subtracted. It should be added.", "更新量被减掉了，而它应当加上去。",
        ): [lambda weight, scale, update: weight - scale * update],
    },
}
MERGE = Options(merged, **LORA_WAYS)


def adapted(
    x: Tensor, weight: Tensor, a: Tensor, b: Tensor, alpha: float,
    scale: Step = lambda alpha, a, b: alpha / len(a), middle: Step = same,
    join: Step = lambda frozen, scale, update: frozen + scale * update,
) -> Tensor:
    return join(x @ weight.T, scale(alpha, a, b), middle(x @ a.T) @ b.T)


ADAPTED = Options(
    adapted,
    **LORA_WAYS,
    middle={
        a_case_of(kinds.EXTRA,
            "There is an activation function between A and B. LoRA has none, and that is why its "
            "update can be merged into the weight.",
            "A 和 B 之间多了一个激活函数。LoRA 没有激活函数，正因如此，它的更新量才能合并进权重。",
        ): [torch.relu, torch.tanh, torch.nn.functional.gelu],
    },
)


def served(
    x: Tensor, weight: Tensor, a: Tensor, b: Tensor, alpha: float, is_merged: bool,
    adds: Step = lambda is_merged: not is_merged, **ways: Step,
) -> Tensor:
    return adapted(x, weight, a, b, alpha, **ways) if adds(is_merged) else x @ weight.T


SERVED = Options(
    served,
    **LORA_WAYS,
    adds={
        ADAPTER_TWICE: [lambda is_merged: True],
        a_case_of(kinds.REVERSED,
            "The adapter is added in just the wrong case. It is needed while it is not merged.",
            "加适配器的条件正好弄反了。尚未合并时才需要加上它。",
        ): [same],
        a_case_of(kinds.MISSING,
            "The adapter is never added. Before the merge, the weight does not hold the update.",
            "适配器从来没有被加上。合并之前，权重里还不包含更新量。",
        ): [lambda is_merged: False],
    },
)
