"""Speculative decoding: making a draft, checking it, and what it gains."""

import torch
import torch.nn.functional as F

from lecture_lib.generation.speculative import accept_or_resample, earlier_match
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes import inference as ways
from lecture_lib.grading.values import ValueExercise

NOTEBOOK = "13_fast_inference"

# fmt: off
ACCEPTED_INDEPENDENTLY = Mistake(
    "accepted_after_a_rejection",
    ("Tokens counted after a rejection", "把拒绝之后的 token 也算了进去"),
    ("You give every draft token the same chance to be kept. A token is kept only if all those "
     "before it were accepted too.",
     "你认为每个草稿 token 被留下的概率都相同。其实只有它前面的全都被接受，它才能留下。"),
)
DRAFT_MISCOUNTED = Mistake(
    "draft_length_miscounted", ("The draft's length miscounted", "草稿的长度算错了"),
    ("Your sum is for a draft of another length. There is one term for each of its 3 tokens.",
     "你的求和对应的是别的草稿长度。草稿有 3 个 token，每个对应一项。"),
)
EMPTY_DRAFT = (
    "With an empty draft there is nothing to compare, and the result is the model's own token.",
    "草稿为空时没有什么可比较的，结果就是模型自己的那一个 token。",
)


def expected(own: int = 1, n: int = 3, chained: bool = True) -> float:
    return own + sum(0.8 ** (place if chained else 1) for place in range(1, n + 1))


def lookup_cases() -> list[Case]:
    def case(about: tuple[str, str], ids: list[int], n: int, length: int) -> Case:
        return Case(about, (torch.tensor(ids), n, length))

    return [
        case(("one earlier match", "前文有一处匹配"), [9, 1, 2, 3, 4, 5, 1, 2], 2, 2),
        case(("two matches", "有两处匹配"), [1, 2, 3, 4, 1, 2, 5, 6, 7, 2, 8, 1, 2], 2, 3),
        case(("a match at the very start", "匹配就在最开头"), [4, 5, 6, 7, 8, 4, 5, 6], 3, 1),
        case(("a text that ends before the draft is full", "草稿未满，文本就结束了"), [3, 7, 8, 7],
             1, 5),
        case(("a match that overlaps the ending", "匹配与结尾重叠"), [2, 6, 6, 6], 2, 3),
        case(("no match", "没有匹配"), [1, 2, 3, 4, 2], 2, 3),
    ]


def verify_cases() -> list[Case]:
    def case(about: tuple[str, str], draft: list[int], picks: list[int], noise: float = 1) -> Case:
        logits = 3 * F.one_hot(torch.tensor(picks), 10) + noise * (torch.rand(len(picks), 10) - 4)
        clue = None if draft else EMPTY_DRAFT
        return Case(about, (torch.tensor(draft, dtype=torch.long), logits), clue)

    return [
        case(("the draft 5, 6, 7, where the model picks 5, 9, 2, 4",
              "草稿为 5、6、7，模型选的是 5、9、2、4"),
             [5, 6, 7], [5, 9, 2, 4], noise=0),
        case(("a draft that is accepted whole", "草稿全部被接受"), [3, 1, 4], [3, 1, 4, 8]),
        case(("a first token that is rejected", "第一个 token 就被拒绝"), [8, 7], [6, 7, 1]),
        case(("agreement again after a rejection", "拒绝之后又出现一致的 token"),
             [0, 8, 3, 5, 2], [0, 8, 4, 5, 2, 9]),
        case(("a draft of one token", "草稿只有一个 token"), [4], [4, 0]),
        case(("an empty draft", "草稿为空"), [], [7]),
    ]


def leftover_cases() -> list[Case]:
    return [
        Case(("two tokens", "两个 token"), (torch.tensor([0.5, 0.5]), torch.tensor([0.8, 0.2]))),
        Case(("a draft that is certain", "草稿完全确定"),
             (torch.tensor([0.2, 0.2, 0.6]), torch.tensor([0.0, 1.0, 0.0]))),
        Case(("a batch", "一批分布"), tuple(torch.randn(2, 3, 6).softmax(-1))),
    ]


EXERCISES = [
    FunctionExercise(
        id="lookup_draft", notebook=NOTEBOOK, number=6,
        name=("A draft by lookup", "通过查找得到草稿"),
        hints=[
            ("Try each start from the latest to the first, and compare n tokens with `ids[-n:]`.",
             "从最近的起点往前逐个尝试，取 n 个 token 与 `ids[-n:]` 比较。"),
            ("The ending itself starts at `len(ids) - n`, so the latest start to try is one less. "
             "`ids[:0]` is an empty tensor.",
             "结尾本身从 `len(ids) - n` 开始，所以要尝试的最近起点比它小 1。"
             "`ids[:0]` 是一个空张量。"),
        ],
        right=lambda ids, n, length: ways.lookup(ids, n, length),
        cases=lookup_cases, options=ways.LOOKUP, forbidden=[earlier_match],
    ),
    FunctionExercise(
        id="verify_draft", notebook=NOTEBOOK, number=7,
        name=("Verifying a draft", "验证草稿"),
        hints=[
            ("`logits.argmax(dim=-1)` is what the model would pick at each of the n + 1 places.",
             "`logits.argmax(dim=-1)` 就是模型在这 n + 1 个位置上各自会选的 token。"),
            ("Count how many tokens agree before the first that does not. The result is "
             "one longer.",
             "数一数第一次不一致之前有几个 token 一致。结果比这个数多一个 token。"),
        ],
        right=lambda draft, logits: ways.verify(draft, logits),
        cases=verify_cases, options=ways.VERIFY,
        wrong={ways.REJECTED_KEPT: [
            lambda draft, logits: logits.argmax(-1),
            lambda draft, logits: torch.cat([draft, ways.verify(draft, logits)[-1:]]),
        ]},
    ),
    FunctionExercise(
        id="after_rejection", notebook=NOTEBOOK, number=8,
        name=("Sampling after a rejection", "拒绝之后的采样"),
        hints=[("Through acceptance, token x comes out with the probability min(p, q). How much is "
                "it still owed?",
                "通过“接受”，token x 已经得到了 min(p, q) 的概率。它还差多少？")],
        right=lambda p, q: ways.leftover(p, q),
        cases=leftover_cases, options=ways.LEFTOVER, forbidden=[accept_or_resample],
    ),
    ValueExercise(
        id="tokens_per_pass", notebook=NOTEBOOK, number=9,
        name=("What a draft gains", "草稿的收益"),
        hints=[("What is the probability that the second draft token is kept? And how many tokens "
                "does a pass give if the first is rejected?",
                "第二个草稿 token 被留下的概率是多少？如果第一个就被拒绝，"
                "这次前向传播得到几个 token？")],
        right=expected(), tolerance=0.005,
        why=("However long the draft, the mean stays below 1 / (1 − 0.8) = 5 tokens.",
             "不论草稿多长，平均值都小于 1 / (1 − 0.8) = 5 个 token。"),
        formula=expected,
        slips={
            ways.NO_OWN_TOKEN: [{"own": 0}],
            ACCEPTED_INDEPENDENTLY: [{"chained": False}],
            DRAFT_MISCOUNTED: [{"n": 2}, {"n": 4}, {"n": 200}],
        },
    ),
]
