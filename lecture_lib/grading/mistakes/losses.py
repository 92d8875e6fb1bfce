"""Mistakes in which positions a loss or a classifier reads, and in how a loss is averaged."""

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import Step, same, unused

# fmt: off
LABELS_NOT_SHIFTED = Mistake(
    "labels_not_shifted",
    ("Labels not shifted", "标签没有移位"),
    (
        "Each position is scored against its own token, which rewards copying the input. Which "
        "token do the logits at position t predict?",
        "每个位置都在拿它自己的 token 当标签，这等于奖励模型照抄输入。"
        "位置 t 的 logits 预测的是哪个 token？",
    ),
)
LOSS_MASK_OFF_BY_ONE = Mistake(
    "loss_mask_off_by_one",
    ("Loss mask off by one", "损失掩码错开了一位"),
    (
        "The answer mask is off by one position. It marks the tokens that are predicted, not the "
        "positions that predict them. Which position predicts the answer's first token?",
        "回答掩码错开了一位。它标出的是被预测的 token，而不是做预测的位置。"
        "回答的第一个 token 是由哪个位置预测的？",
    ),
)
MEAN_OF_MEANS = Mistake(
    "mean_of_means",
    ("Mean of each row's mean", "对各行的平均再取平均"),
    (
        "You average each row and then average the rows, so a token in a short answer counts for "
        "more than one in a long answer. Every scored token in the batch should count the same.",
        "你先对每一行取平均，再对各行取平均，于是短回答里的 token 比长回答里的分量更重。"
        "整个批次中每个计分的 token 应当分量相同。",
    ),
)
SOFTMAX_TWICE = Mistake(
    "softmax_before_cross_entropy",
    ("Softmax before `cross_entropy`", "在 `cross_entropy` 之前做了 softmax"),
    ("`cross_entropy` takes the softmax itself, so it needs raw logits. Given probabilities, it "
     "takes a second softmax, and even a perfect prediction keeps a high loss.",
     "`cross_entropy` 自己会做 softmax，所以要传原始的 logits。传入概率，就等于做了两次 softmax，"
     "预测再完美，损失也降不下去。"),
)
DIVIDED_BY_ALL = Mistake(
    "divided_by_all_positions", ("Divided by all the positions", "除以了全部位置的个数"),
    ("The unscored tokens add 0 to your sum, but still count in the mean. Divide by the number of "
     "tokens that are scored.",
     "不计分的 token 对总和没有贡献，却仍然算进了分母。应当除以计分的 token 个数。"),
)
SHIFTED_TWICE = Mistake(
    "shifted_twice", ("Labels shifted twice", "标签移位了两次"),
    ("Each position is scored against the token two ahead. The shift by one is made twice: make it "
     "in one place only.",
     "每个位置的标签成了后面第二个 token：移位做了两次。只在一处做就够了。"),
)
SHIFTED_BACKWARDS = Mistake(
    "shifted_backwards", ("Labels shifted the wrong way", "标签移位的方向反了"),
    ("Each position is scored against the token before it. The logits lose their last position, "
     "and the labels their first.",
     "每个位置的标签成了前一个 token。应当去掉 logits 的最后一个位置、标签的第一个位置。"),
)
READ_AT_FIRST_TOKEN = Mistake(
    "read_at_first_token",
    ("Read at the first token", "在第一个 token 处读取"),
    (
        "You read the first position, as BERT does. In a decoder that position has seen one token.",
        "你像 BERT 那样读了第一个位置。可在解码器里，这个位置只见过一个 token。",
    ),
)
READ_AT_PADDING = Mistake(
    "read_at_padding",
    ("Read at the padding", "读到了填充位置"),
    (
        "You read the last column of every row. In a shorter text, that column is padding.",
        "你对每一行都读了最后一列。对较短的文本来说，那一列是填充。",
    ),
)

ALL, NOT_LAST, NOT_FIRST = slice(None), slice(None, -1), slice(1, None)


def answer_loss(
    logits: Tensor, ids: Tensor, answer_mask: Tensor,
    shift: tuple[slice, slice] = (NOT_LAST, NOT_FIRST), mask_of_logits: bool = False,
    scored: Step = same, log_softmax: Step = lambda z: z.log_softmax(-1), sign: int = -1,
    average: Step = lambda losses, mask: losses[mask].mean(),
) -> Tensor:
    """`shift` cuts the logits and the labels."""
    labels, mask = ids[:, shift[1]], answer_mask[:, shift[0 if mask_of_logits else 1]]
    losses = sign * log_softmax(logits)[:, shift[0]].gather(-1, labels[..., None])[..., 0]
    return average(losses, scored(mask, labels))


def without_last_column(mask: Tensor, _: Tensor) -> Tensor:
    return mask & (torch.arange(mask.shape[1]) < mask.shape[1] - 1)


ANSWER_LOSS = Options(
    answer_loss,
    shift={
        LABELS_NOT_SHIFTED: [(ALL, ALL), (NOT_LAST, NOT_LAST), (NOT_FIRST, NOT_FIRST)],
        SHIFTED_TWICE: [(slice(None, -2), slice(2, None))],
        SHIFTED_BACKWARDS: [(NOT_FIRST, NOT_LAST)],
    },
    mask_of_logits={LOSS_MASK_OFF_BY_ONE: [True]},
    scored={
        unused("answer_mask"): [lambda mask, _: mask | True],
        a_case_of(kinds.INVERTED,
            "You score the prompt, and leave out the answer. True marks the answer's tokens.",
            "计入损失的是提示，答案反而被略去了。True 标出的是答案的 token。",
        ): [lambda mask, _: ~mask],
        a_case_of(kinds.OFF_BY_ONE,
            "The last token of a row is never scored.", "每一行的最后一个 token 没有计入损失。",
        ): [without_last_column],
        a_case_of(kinds.OPTION,
            "Labels with id 0 are ignored, but 0 is a real token. `ignore_index` should "
            "be a number "
            "that is no token's id.",
            "id 为 0 的标签被忽略了，可是 0 是一个真实的 token。"
            "`ignore_index` 应当取一个不是任何 token id 的数。",
        ): [lambda mask, labels: mask & (labels != 0)],
    },
    log_softmax={
        SOFTMAX_TWICE: [lambda z: z.softmax(-1).log_softmax(-1)],
        a_case_of(kinds.AXIS,
            "The softmax runs over the wrong axis. It must run over the vocabulary.",
            "softmax 做在了错误的维度上，它应当沿词表这一维。",
        ): [lambda z: z.log_softmax(0), lambda z: z.log_softmax(1)],
        a_case_of(kinds.MISSING,
            "The loss is minus the logarithm of a softmax, and one of those two functions is "
            "missing. `nll_loss` applies neither.",
            "损失是 softmax 的负对数，这两个函数你漏了一个。`nll_loss` 两者都不做。",
        ): [same, lambda z: z.softmax(-1)],
        a_case_of(kinds.FUNCTION,
            "Your logarithm has the wrong base. The loss is in nats.",
            "对数的底不对。损失的单位是奈特，要用自然对数。",
        ): [lambda z: z.softmax(-1).log2(), lambda z: z.softmax(-1).log10()],
    },
    sign={
        a_case_of(kinds.SIGN,
            "The sign is wrong. The loss is minus the log-probability, so it is never negative.",
            "正负号错了。损失是对数概率的相反数，不会是负的。",
        ): [1],
    },
    average={
        MEAN_OF_MEANS: [lambda losses, mask: ((losses * mask).sum(1) / mask.sum(1)).nanmean()],
        DIVIDED_BY_ALL: [
            lambda losses, mask: (losses * mask).mean(),
            lambda losses, mask: losses[mask].sum() / (mask.numel() + len(mask)),
        ],
        a_case_of(broken.FACTOR,
            "The losses are summed, and not divided by the number of scored tokens.",
            "损失只是求了和，没有除以计入损失的 token 个数。",
        ): [lambda losses, mask: losses[mask].sum(), lambda x, mask: x[mask].sum() / len(x)],
        a_case_of(kinds.EXTRA,
            "The mean is divided by the number of tokens again. `cross_entropy` averages already.",
            "均值又被 token 的个数除了一次。`cross_entropy` 已经求过平均了。",
        ): [lambda losses, mask: losses[mask].mean() / mask.sum()],
    },
)


def last_token(
    hidden: Tensor, lengths: Tensor, position: Step = lambda lengths, n: lengths - 1,
    text: Step = same, read: Step = lambda rows, at: rows[torch.arange(len(rows)), at],
    shape: Step = same,
) -> Tensor:
    return shape(read(text(hidden), position(lengths, hidden.shape[1])))


def mean_up_to(hidden: Tensor, last: Tensor) -> Tensor:
    return torch.stack([row[: at + 1].mean(0) for row, at in zip(hidden, last, strict=True)])


LAST_TOKEN = Options(
    last_token,
    position={
        READ_AT_FIRST_TOKEN: [lambda lengths, n: 0 * lengths],
        READ_AT_PADDING: [lambda lengths, n: 0 * lengths + n - 1],
        a_case_of(kinds.OFF_BY_ONE,
            "You read the position beside the last real token. A text of length n ends at index "
            "n − 1.",
            "你读的是最后一个真实 token 旁边的位置。长度为 n 的文本，最后一个下标是 n − 1。",
        ): [same, lambda lengths, n: lengths.clamp(max=n - 1), lambda lengths, n: lengths - 2,
            lambda lengths, n: lengths % n],
        a_case_of(kinds.WRONG_END,
            "You count the length from the end of the row. Here the padding is on the right.",
            "你是从行尾往前数长度的，而这里的填充在右侧。",
        ): [lambda lengths, n: n - lengths, lambda lengths, n: n - lengths - 1],
        a_case_of(kinds.VARIABLE,
            "Every text is read at the same position. Each has its own length.",
            "所有文本读的都是同一个位置，而每段文本各有自己的长度。",
        ): [lambda lengths, n: 0 * lengths + lengths[0] - 1, lambda x, n: 0 * x + x.min() - 1],
    },
    text={
        a_case_of(kinds.VARIABLE,
            "Every vector is read from the first text.", "所有向量都是从第一段文本里读出的。",
        ): [lambda hidden: hidden[:1].expand_as(hidden)],
    },
    read={
        a_case_of(broken.SPARE_AXIS,
            "Every text is read at every text's position. A `:` does not pair texts with "
            "positions; "
            "an index tensor on each axis does.",
            "每段文本都在所有文本的位置上各读了一次。`:` 不会把文本和位置一一配对，"
            "两维都用下标张量才会。",
        ): [lambda hidden, at: hidden[:, at]],
        a_case_of(kinds.FUNCTION,
            "You average several positions. The task reads just the last real one.",
            "你对多个位置求了平均，而题目只读最后一个真实的位置。",
        ): [mean_up_to, lambda hidden, at: hidden.mean(1)],
        a_case_of(kinds.AXIS,
            "The positions index the wrong axis.", "位置下标用在了错误的维度上。",
        ): [lambda hidden, at: hidden[at], lambda x, at: x[torch.arange(len(x)), :, at]],
    },
    shape={
        a_case_of(broken.AXIS_LENGTH,
            "Only the first feature is read. `gather` does not broadcast its index, so the index "
            "must be expanded over the features.",
            "只读到了第一个特征。`gather` 不会广播下标，所以要先把下标沿特征这一维展开。",
        ): [lambda read: read[:, :1], lambda read: read[:, 0], lambda read: read[:, None, :1]],
        a_case_of(broken.SPARE_AXIS,
            "The result keeps a sequence axis of size 1.", "结果里还留着大小为 1 的序列维。",
        ): [lambda read: read[:, None]],
        a_case_of(broken.LOST_AXIS,
            "The vectors are joined end to end. `stack` makes a new axis, and `cat` does not.",
            "各个向量被首尾相接了。`stack` 会新建一维，`cat` 不会。",
        ): [torch.flatten],
    },
)
