"""Mistakes in top-k, top-p and the loop that generates text."""

from typing import Any

import torch
from torch import Tensor

from lecture_lib.grading.diagnosis import broken
from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import Step, no_keepdim, same, unused

# fmt: off
NOT_RESCALED = Mistake(
    "not_renormalised", ("What is kept does not sum to 1", "留下的概率之和不是 1"),
    ("The probabilities that you keep no longer sum to 1. Divide each row by its new total.",
     "留下的概率之和不再是 1。请把每一行除以它新的总和。"),
)
LEFT_SORTED = Mistake(
    "left_in_sorted_order", ("The result is still sorted", "结果还是排过序的"),
    ("Your probabilities are in sorted order, so each now belongs to another token. `scatter` puts "
     "them back by the indices that `sort` gave.",
     "你的概率还是排过序的，因此每个概率都对应到了别的 token。用 `scatter` 按 `sort` "
     "给出的下标放回去。"),
)
CROSSING_DROPPED = Mistake(
    "crossing_token_dropped", ("The token that reaches p is dropped", "丢掉了凑足 p 的 token"),
    ("What you keep adds up to less than p, and may be nothing. Keep a token if the total of those "
     "before it is still under p.",
     "你留下的加起来不到 p，甚至可能一个不剩。只要排在它前面的总和还不到 p，这个 token 就要留下。"),
)
ONE_TOO_MANY = Mistake(
    "token_kept_after_p", ("A token is kept after p is reached", "凑足 p 之后又多留了一个 token"),
    ("When the kept probabilities add up to exactly p, you keep one more token. The task stops at "
     "p or more, so keep a token only if the total before it is strictly under p.",
     "留下的概率恰好加到 p 时，你还会再多留一个 token。题目要求达到 p 就停，"
     "所以只有排在前面的总和严格小于 p，这个 token 才留下。"),
)
PROBABILITIES_PICKED = Mistake(
    "probabilities_given_to_pick", ("`pick` is given probabilities", "传给 `pick` 的是概率"),
    ("You take a softmax before `pick`, which expects logits. A `pick` that samples would then "
     "take a second softmax.",
     "你在 `pick` 之前做了 softmax，而它需要的是 logits。"
     "如果 `pick` 要采样，就等于做了两次 softmax。"),
)
FIRST_POSITION = Mistake(
    "logits_of_first_position", ("The first position's logits", "用了第一个位置的 logits"),
    ("You pick from the first position's logits, which predict the second token. The next token "
     "is predicted at the last position.",
     "你是从第一个位置的 logits 里选的，它预测的是第二个 token。下一个 token 要看最后一个位置。"),
)
LAST_TOKEN_ONLY = Mistake(
    "only_last_token_fed", ("Only the newest token is fed", "只输入了最新的 token"),
    ("The model is given only the newest token. It has no cache, so it needs the text so far.",
     "你只把最新的 token 交给了模型。它没有缓存，需要看到目前为止的文本。"),
)
WRONG_WINDOW = Mistake(
    "context_not_cropped", ("The wrong window is fed", "输入的窗口不对"),
    ("It goes wrong once the text outgrows `context_length`. The model must then be given the last "
     "`context_length` tokens.", "文本一超过 `context_length` 就错了。这时交给模型的，应当是最后 "
     "`context_length` 个 token。"),
)
TEXT_CROPPED = Mistake(
    "start_of_text_lost", ("The start of the text is lost", "丢了文本的开头"),
    ("Return the prompt and all the new tokens. Crop only the copy that the model is given.",
     "要返回的是提示加上全部新 token。只有交给模型的那一份才需要截短。"),
)


def keep_some(
    probabilities: Tensor, kept: Step, read: Step = same,
    sort: Step = lambda x: x.sort(dim=-1, descending=True),
    unsort: Step = lambda x, order: x.scatter(-1, order, x), invert: Step = same,
    mask_back: Step | None = None, rescale: Step = lambda x, total: x / total,
    axis: int | None = -1, keepdim: bool = True,
) -> Tensor:
    """`kept` says which of a row's sorted probabilities stay."""
    values, order = sort(read(probabilities))
    mask = invert(kept(values)).expand_as(values)
    left = mask_back(mask, order) * probabilities if mask_back else unsort(values * mask, order)
    return rescale(left, left.sum(axis, keepdim))


def top_k(probabilities: Tensor, k: int, extra: int = 0, **options: Any) -> Tensor:
    return keep_some(probabilities, lambda x: torch.arange(x.shape[-1]) < k + extra, **options)


def top_p(
    probabilities: Tensor, p: float, kept: Step = lambda x, total, p: total - x < p,
    total: Step = lambda x: x.cumsum(-1), by_p: bool = False, **options: Any,
) -> Tensor:
    options |= {"rescale": lambda x, _: x / p} if by_p else {}
    return keep_some(probabilities, lambda x: kept(x, total(x), p), **options)


def in_any_row(mask: Tensor, order: Tensor) -> Tensor:
    return mask.scatter(-1, order, mask).any(0)


NOT_UNDONE = a_case_of(kinds.FUNCTION,
    "The sort is not undone correctly. `sort` gives the place that each value came from. `gather` "
    "with those indices sorts again, and `scatter` puts each value back.",
    "排序没有正确还原。`sort` 给出的下标是每个值原来的位置；用这些下标做 `gather` 是再排一次，"
    "做 `scatter` 才是把每个值放回原处。",
)
SMALLEST_FIRST = a_case_of(kinds.REVERSED,
    "You keep the least probable tokens. `sort` goes upwards unless it is told otherwise.",
    "你留下的是概率最小的 token。不加说明时，`sort` 是从小到大排的。",
)
SMALLEST: list[Step] = [lambda x: x.sort(dim=-1)]
RESCALING: Settings = {
    NOT_RESCALED: [same],
    a_case_of(kinds.FUNCTION,
        "You rescale with a softmax, which changes the ratios of numbers that are already "
        "probabilities. Divide by their sum.",
        "你用 softmax 来归一化，可这些数已经是概率了，它们之间的比例会被改变。应当除以它们的和。",
    ): [lambda x, _: x.softmax(-1), lambda x, _: x.masked_fill(x == 0, -torch.inf).softmax(-1)],
}
WRONG_TOTAL = a_case_of(broken.ROW_FACTOR,
    "You divide by the wrong amount. Each row must be divided by the sum of what it has kept.",
    "除数不对。每一行都应当除以它自己留下的概率之和。",
)
OTHER_TOTALS: list[Step] = [
    lambda x, _: x / x.norm(dim=-1, keepdim=True), lambda x, _: x / x.amax(-1, keepdim=True),
    lambda x, _: x / (x > 0).sum(-1, keepdim=True),
]
ANY_FILTER: dict[str, Settings] = {
    "read": {
        a_case_of(kinds.EXTRA,
            "You take a softmax of the input, which holds probabilities already.",
            "输入已经是概率了，你又对它做了一次 softmax。",
        ): [lambda x: x.softmax(-1)],
    },
    "unsort": {LEFT_SORTED: [same], NOT_UNDONE: [lambda x, order: x.gather(-1, order)]},
    "invert": {
        a_case_of(kinds.INVERTED,
            "You remove the tokens that should be kept, and keep the others.",
            "该留下的 token 被去掉了，其余的反而留了下来。",
        ): [torch.logical_not],
    },
    "mask_back": {
        NOT_UNDONE: [lambda mask, order: mask.gather(-1, order)],
        a_case_of(kinds.VARIABLE,
            "The mask is made for the sorted row, and applied to the unsorted one.",
            "掩码是按排序后的行算出的，却用在了没有排序的行上。",
        ): [same],
        a_case_of(kinds.AXIS,
            "The rows share their choice of tokens. Each row must keep its own.",
            "各行共用了选出的 token，而每一行应当各选各的。",
        ): [in_any_row, lambda mask, order: in_any_row(mask[:1], order[:1])],
    },
    "axis": {
        a_case_of(kinds.AXIS,
            "You divide by a sum across the batch. Each row must be divided by its own sum.",
            "你除以的是跨整批求出的和。每一行都应当除以它自己的和。",
        ): [None, 0],
    },
    "keepdim": no_keepdim("sum", "和"),
}
TOP_K = Options(
    top_k,
    **ANY_FILTER,
    sort={SMALLEST_FIRST: SMALLEST},
    rescale={**RESCALING, WRONG_TOTAL: OTHER_TOTALS},
    extra={
        a_case_of(kinds.OFF_BY_ONE,
            "You keep one token too many or too few. The k-th largest is the last that stays.",
            "你多留或少留了一个 token。第 k 大的那个是最后一个留下的。",
        ): [1, -1],
    },
)
TOP_P = Options(
    top_p,
    **ANY_FILTER,
    sort={
        SMALLEST_FIRST: SMALLEST,
        a_case_of(kinds.MISSING,
            "The row is not sorted before it is summed, so you keep the first tokens of the "
            "vocabulary, and not the most probable ones.",
            "累加之前没有先排序，所以你留下的是词表里靠前的 token，而不是概率最大的。",
        ): [lambda x: (x, torch.arange(x.shape[-1]).expand_as(x))],
    },
    rescale={**RESCALING, WRONG_TOTAL: OTHER_TOTALS},
    by_p={WRONG_TOTAL: [True]},
    kept={
        CROSSING_DROPPED: [
            lambda x, total, p: total <= p, lambda x, total, p: total < p,
            lambda x, total, p: (total <= p) | (total == x),
            lambda x, total, p: (total < p) | (total == x),
        ],
        ONE_TOO_MANY: [lambda x, total, p: total - x <= p],
        a_case_of(kinds.MISSING,
            "You compare each single probability with p. It is their running total that counts.",
            "你拿单个概率去和 p 比较，而要比较的是它们的累计和。",
        ): [lambda x, total, p: x >= p, lambda x, total, p: x < p, lambda x, total, p: x > 1 - p],
        a_case_of(kinds.NUMBER,
            "You keep a total of 1 − p. It is the kept tokens that add up to p.",
            "你留下的总和是 1 − p，而应当凑足 p 的是留下的那些 token。",
        ): [lambda x, total, p: total - x < 1 - p],
    },
    total={
        a_case_of(kinds.AXIS,
            "The running total goes on from one row into the next. Each row starts from 0.",
            "累计和从一行延续到了下一行，而每一行都应当从 0 算起。",
        ): [lambda x: x.cumsum(0), lambda x: x.flatten().cumsum(0).view_as(x)],
    },
)


def generate(
    model: Step, ids: Tensor, n_new: int, context_length: int, pick: Step,
    steps: Step = same, window: Step = lambda text, n, prompt: text[:, -n:], read: int = -1,
    choose: Step = lambda pick, logits: pick(logits), append: Step = lambda text, new: [text, new],
    result: Step = same,
) -> Tensor:
    text = ids
    for _ in range(steps(n_new, ids.shape[1])):
        logits = model(window(text, context_length, ids))[:, read]
        text = torch.cat(append(text, choose(pick, logits)[:, None]), dim=1)
    return result(text, n_new, context_length)


GENERATE = Options(
    generate,
    steps={
        a_case_of(kinds.OFF_BY_ONE,
            "You generate one token too many or too few.", "你多生成或少生成了一个 token。",
        ): [lambda n, _: n + 1, lambda n, _: n - 1],
        a_case_of(kinds.NUMBER,
            "You stop when the whole text has `n_new` tokens. The prompt does not count.",
            "整段文本达到 `n_new` 个 token 时你就停了，而提示不应计算在内。",
        ): [lambda n, n_prompt: n - n_prompt],
        a_case_of(kinds.NUMBER,
            "You return after the first new token. Is the `return` inside the loop?",
            "生成第一个 token 之后就返回了。`return` 是不是写在了循环里面？",
        ): [lambda n, _: 1],
    },
    window={
        LAST_TOKEN_ONLY: [lambda text, n, prompt: text[:, -1:]],
        WRONG_WINDOW: [same, lambda text, n, prompt: text[:, :n], lambda text, n, _: text[-n:],
                       lambda text, n, _: text[:, 1 - n :], lambda text, n, _: text[:, -n - 1 :]],
        a_case_of(kinds.VARIABLE,
            "The model reads the original prompt at every step. It must read the new tokens too.",
            "模型每一步读到的都是最初的提示。新生成的 token 也要交给它。",
        ): [lambda text, n, prompt: prompt[:, -n:], lambda text, n, prompt: prompt],
    },
    read={FIRST_POSITION: [0]},
    choose={
        PROBABILITIES_PICKED: [lambda pick, logits: pick(logits.softmax(-1))],
        unused("pick"): [lambda pick, logits: logits.argmax(-1)],
    },
    append={
        a_case_of(kinds.ORDER,
            "Each new token is put in front of the text. It belongs at the end.",
            "新 token 被放到了文本的前面，而它应当接在末尾。",
        ): [lambda text, new: [new, text]],
    },
    result={
        TEXT_CROPPED: [lambda text, n_new, n: text[:, -n_new:], lambda text, _, n: text[:, -n:],
                       lambda text, _, n: text[:, -n - 1 :]],
    },
)
