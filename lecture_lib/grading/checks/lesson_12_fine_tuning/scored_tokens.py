"""Which tokens of a conversation are scored, and how the losses of small batches add up."""

import torch

from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes import fine_tuning as ways

NOTEBOOK = "12_fine_tuning"


# fmt: off
def turn_cases() -> list[Case]:
    def case(about: tuple[str, str], ids: list[int], assistant: int = 2, end: int = 3) -> Case:
        return Case(about, (torch.tensor(ids), assistant, end))

    return [
        case(("one question and its answer", "一问一答"), [1, 7, 3, 2, 8, 3]),
        case(("two answers", "两轮回答"), [1, 7, 3, 2, 0, 9, 3, 1, 6, 6, 3, 2, 5, 3]),
        case(("an answer that was cut off", "被截断的回答"), [1, 7, 3, 2, 8, 3, 1, 4, 3, 2, 5, 6]),
        case(("an empty answer, then a question", "空的回答，随后又是提问"),
             [1, 7, 3, 2, 3, 1, 6, 3]),
        case(("no answer", "没有回答"), [1, 7, 8, 3]),
        case(("other ids", "其他的编号"), [9, 2, 3, 0, 5, 2, 3, 0, 9, 4, 0, 5, 1, 0], 5, 0),
    ]


def label_cases() -> list[Case]:
    def case(about: tuple[str, str], *lists: list[int] | list[list[int]]) -> Case:
        return Case(about, tuple(map(torch.tensor, lists)))

    return [
        case(("one text with two pads", "一段文本，带两个填充"), [[5, 6, 7, 9, 9, 9]], [2], [4]),
        case(("rows of different lengths", "长短不一的几行"),
             [[4, 5, 6, 7, 8, 2], [3, 8, 2, 2, 2, 2], [7, 7, 7, 5, 2, 2]], [2, 1, 3], [6, 3, 5]),
        case(("an end token inside the prompt", "提示中含有结束符"),
             [[4, 0, 6, 7, 0, 0, 0], [3, 8, 0, 5, 1, 6, 0]], [3, 4], [5, 7]),
    ]


def accumulation_cases() -> list[Case]:
    return [
        Case(("one long and one short batch", "一个长批次和一个短批次"),
             (torch.tensor([1.0, 5.0]), torch.tensor([3, 1]))),
        Case(("a single batch", "只有一个批次"), (torch.tensor([2.5]), torch.tensor([7]))),
        Case(("more batches", "更多的批次"), (3 * torch.rand(5), torch.tensor([12, 3, 40, 7, 9]))),
    ]


EXERCISES = [
    FunctionExercise(
        id="scored_tokens", notebook=NOTEBOOK, number=1,
        name=("The scored tokens of a conversation", "对话中计入损失的 token"),
        hints=[
            ("Which tokens does the model itself have to write when it is used? Which are given?",
             "实际使用时，哪些 token 需要模型自己写出？哪些是提供给它的？"),
            ("Walk along the ids with a flag that says whether you are inside an answer. Note the "
             "flag for a token first, and then let that token change it.",
             "逐个遍历 token，用一个标志记录当前是否在回答之中。先为这个 token 记下标志的值，"
             "再让它改变标志。"),
        ],
        right=lambda ids, assistant_id, end_id: ways.turns(ids, assistant_id, end_id),
        cases=turn_cases, options=ways.TURNS, wrong={ways.ENDS_MISCOUNTED: [ways.by_counting]},
    ),
    FunctionExercise(
        id="transformers_labels", notebook=NOTEBOOK, number=2,
        name=("Labels for a padded batch", "为填充后的批次构造标签"),
        hints=[
            ("The pads and the real end token have the same id, so only the lengths tell "
             "them apart.",
             "填充和真正的结束符编号相同，只有靠长度才能区分它们。"),
            ("Compare `torch.arange(seq_len)` with a column of lengths, `lengths[:, None]`.",
             "用 `torch.arange(seq_len)` 与排成一列的长度 `lengths[:, None]` 作比较。"),
        ],
        right=lambda ids, prompt_lengths, lengths: ways.labels(ids, prompt_lengths, lengths),
        cases=label_cases, options=ways.LABELS,
    ),
    FunctionExercise(
        id="accumulated_loss", notebook=NOTEBOOK, number=3,
        name=("Gradient accumulation", "梯度累积"),
        hints=[("From a mean and a count, you can get back the sum.",
                "有了平均值和个数，就可以还原出总和。")],
        right=lambda mean_losses, n_scored: ways.accumulated(mean_losses, n_scored),
        cases=accumulation_cases, options=ways.ACCUMULATED,
    ),
]
