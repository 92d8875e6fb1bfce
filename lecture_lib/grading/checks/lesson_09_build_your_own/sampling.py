"""The student's own sampling and generation loop."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from lecture_lib import decoding
from lecture_lib.grading.arrays import Unreadable, read_numbers, write, wrong_shape
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.functions import Case, FunctionExercise, require_one_output
from lecture_lib.grading.mistakes.sampling import (
    GENERATE,
    TOP_K,
    TOP_P,
)
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.grading.parts import Part

NOTEBOOK = "09_build_your_own"
FOUR = torch.tensor([[0.15, 0.5, 0.05, 0.3]])
SIXTEENTHS = torch.tensor([[3.0, 8.0, 1.0, 4.0]]) / 16  # their sums have no rounding error

# fmt: off
GREEDY = Mistake(
    "greedy_for_sampling", ("Nothing is drawn", "没有采样"),
    ("Every row gets the most probable token, which is greedy decoding. `torch.multinomial` draws.",
     "每一行得到的都是概率最大的 token，这是贪心解码。采样要用 `torch.multinomial`。"),
)
ONE_DRAW = Mistake(
    "one_draw_for_all_rows", ("One draw for all the rows", "所有行共用一次抽样"),
    ("Equal rows always get the same token, so the rows share one random number. Each row needs a "
     "draw of its own.",
     "相同的行总是得到同一个 token，可见各行共用了一个随机数。每一行都应当单独抽样。"),
)
HEAT_INVERTED = Mistake(
    "temperature_multiplied", ("Logits multiplied by the temperature", "温度用反了"),
    ("A higher temperature makes your draws less varied. The logits are divided by it.",
     "温度越高，你的采样结果反而越集中。logits 应当除以温度。"),
)
HEAT_IGNORED = Mistake(
    "temperature_after_softmax", ("Temperature has no effect", "温度没有起作用"),
    ("The temperature changes nothing. After the softmax it is too late, since `multinomial` "
     "rescales its weights: divide the logits.",
     "温度没有任何效果。放在 softmax 之后就晚了，因为 `multinomial` 会把权重重新归一："
     "要除的是 logits。"),
)
OTHER_PROBABILITIES = Mistake(
    "drawn_with_other_odds", ("Drawn with the wrong probabilities", "采样的概率不对"),
    ("At temperature {heat}, your draws have the shares {got}, and should have about {wanted}. "
     "Take one softmax, over the vocabulary, and draw separately for each row.",
     "温度为 {heat} 时，你抽到各个 token 的比例是 {got}，应当接近 {wanted}。"
     "softmax 只做一次，沿词表那一维；每一行要各抽各的。"),
)
SPARE_COLUMN = Mistake(
    "one_id_a_row", ("A column of ids", "返回了一列 id"),
    ("`multinomial` gives (batch, 1). Take that axis away: the task asks for (batch,).",
     "`multinomial` 给出的形状是 (batch, 1)。请去掉那一维：题目要的是 (batch,)。"),
)
# fmt: on


def examine_sample(answer: Callable[..., Any]) -> Iterator[Text]:
    logits = torch.tensor([[1.0, 2.5, -1.0, 1.5], [2.0, -3.0, 1.0, 0.0]])
    for heat in (0.5, 2.0):
        require_one_output(drawn := answer(logits.repeat(2000, 1), heat))
        ids = torch.from_numpy(read_numbers(drawn))
        if ids.shape == (4000, 1):
            raise Fault(SPARE_COLUMN)
        if ids.shape != (4000,):
            raise Unreadable(wrong_shape(ids.numpy(), torch.empty(4000).numpy()))
        shares = (ids.view(2000, 2, 1) == torch.arange(4)).float().mean(dim=0)  # (2, 4)
        scales = {None: 1 / heat, GREEDY: 100, HEAT_INVERTED: heat, HEAT_IGNORED: 1}
        gaps = {
            m: (shares - (logits * s).softmax(-1)).abs().max().item() for m, s in scales.items()
        }
        if gaps[None] < 0.05:
            continue
        if (ids.view(2000, 2) == ids[:2]).all():
            again = [read_numbers(answer(logits.repeat(2, 1), heat)) for _ in range(20)]
            if any((other != again[0]).any() for other in again):
                raise Fault(ONE_DRAW)
            if gaps[GREEDY] < 0.05:
                raise Fault(GREEDY)
        for mistake in (HEAT_INVERTED, HEAT_IGNORED):
            if gaps[mistake] < 0.05:
                raise Fault(mistake)
        probabilities = (logits / heat).softmax(dim=-1)
        got, wanted = (write(x.double().round(decimals=2)) for x in (shares, probabilities))
        raise Fault(OTHER_PROBABILITIES, heat=heat, got=got, wanted=wanted)
    if read_numbers(answer(logits[:1].clone(), 1.0)).shape != (1,):
        yield (
            "for a batch of one row, your result does not have the shape (1,). `squeeze()` with no "
            "argument takes away the batch axis too.",
            "批次里只有一行时，你的结果的形状不是 (1,)。不带参数的 `squeeze()` 会把批次维也去掉。",
        )
    first, second = (read_numbers(answer(logits.repeat(50, 1), 2.0)) for _ in range(2))
    if (first == second).all():
        yield (
            "two calls draw the same 100 ids, so each step of generation would reuse the same "
            "random numbers. Set a seed outside the function, not inside it.",
            "两次调用抽到的 100 个 id 完全相同，生成时每一步都会重复使用同样的随机数。"
            "随机种子要在函数外面设置，不要放在函数里。",
        )


def top_k(probabilities: Tensor, k: int) -> Tensor:
    return TOP_K.reference(probabilities, k)


def top_p(probabilities: Tensor, p: float) -> Tensor:
    return TOP_P.reference(probabilities, p)


def toy_model(ids: Tensor) -> Tensor:
    """Its scores at a position depend on every token up to there, and on their order."""
    state = ((ids + 1) * torch.arange(2, ids.shape[1] + 2)).cumsum(dim=1)
    return ((state[..., None] + torch.arange(11)) % 11).float()


def write_on(model: Part, ids: Tensor, n_new: int, context_length: int, pick: Part) -> Tensor:
    return GENERATE.reference(model, ids, n_new, context_length, pick)


def generation_cases() -> list[Case]:
    model = Part("a model", toy_model)
    best, worst = Part("argmax", lambda x: x.argmax(-1)), Part("argmin", lambda x: x.argmin(-1))
    ids = torch.randint(11, (3, 6))
    by_value = Part("logits -> logits[:, 0] as an id", lambda x: x[:, 0].long() % 11)
    return [
        Case(("two new tokens", "两个新 token"), (model, torch.tensor([[3, 1]]), 2, 8, best)),
        Case(
            ("a batch, and another `pick`", "一批文本，换一个 `pick`"), (model, ids, 4, 20, worst)
        ),
        Case(
            ("a text that outgrows the context", "文本超出上下文"), (model, ids[:, :2], 6, 4, best)
        ),
        Case(("a prompt that is too long", "提示本身就太长"), (model, ids, 3, 4, best)),
        Case(
            ("a `pick` that uses the logits' values", "用到 logits 数值的 `pick`"),
            (model, torch.tensor([[3, 1]]), 2, 8, by_value),
            (
                "It works while `pick` uses only the order of the logits. Does `pick` get them "
                "just as the model gave them?",
                "`pick` 只看 logits 的大小顺序时都是对的。传给它的是模型原样输出的 logits 吗？",
            ),
        ),
    ]


EXERCISES = [
    DesignExercise(
        id="my_sample",
        notebook=NOTEBOOK,
        number=8,
        name=("Sampling with a temperature", "带温度的采样"),
        hints=[
            (
                "There are three steps: divide, apply softmax, and draw one id per row.",
                "分三步：除以温度，做 softmax，每行抽一个。",
            )
        ],
        parameters=["logits", "temperature"],
        examine=examine_sample,
        checked=("4,000 draws at each of two temperatures", "两个温度下各抽 4000 次"),
        forbidden=[decoding.pick],
        faults=[GREEDY, ONE_DRAW, HEAT_INVERTED, HEAT_IGNORED, OTHER_PROBABILITIES, SPARE_COLUMN],
    ),
    FunctionExercise(
        id="my_top_k",
        notebook=NOTEBOOK,
        number=9,
        name=("Top-k", "Top-k"),
        hints=[
            (
                "Find each row's k-th largest probability, and compare the row with it.",
                "找出每一行第 k 大的概率，再拿整行和它比较。",
            ),
            (
                "`topk(k).values[:, -1:]` is that number, as a column.",
                "`topk(k).values[:, -1:]` 就是这个数，而且是一列。",
            ),
        ],
        right=top_k,
        cases=lambda: [
            Case(("four tokens", "四个 token"), (FOUR, 2)),
            Case(("a batch", "一批"), (torch.randn(3, 7).softmax(dim=-1), 4)),
            Case(("k = 1", "k = 1"), (torch.randn(2, 5).softmax(dim=-1), 1)),
        ],
        options=TOP_K,
    ),
    FunctionExercise(
        id="my_top_p",
        notebook=NOTEBOOK,
        number=10,
        name=("Top-p", "Top-p"),
        hints=[
            (
                "Sort each row from the largest probability down. How much lies before each token?",
                "把每一行从大到小排好。每个 token 前面的概率加起来是多少？",
            ),
            (
                "That is `cumsum` minus the token's own probability. Zero what is not kept, "
                "rescale, and `scatter` the row back.",
                "那就是 `cumsum` 减去它自己的那一份。把不要的置零，重新归一，"
                "再用 `scatter` 放回原位。",
            ),
        ],
        right=top_p,
        cases=lambda: [
            Case(("four tokens", "四个 token"), (FOUR, 0.7)),
            Case(("a batch", "一批"), (torch.randn(3, 7).softmax(dim=-1), 0.85)),
            Case(("one token that is enough by itself", "一个 token 就已经够了"), (FOUR, 0.2)),
            Case(("a total of exactly p", "总和恰好等于 p"), (SIXTEENTHS, 0.75)),
        ],
        options=TOP_P,
    ),
    FunctionExercise(
        id="my_generate",
        notebook=NOTEBOOK,
        number=11,
        name=("The generation loop", "生成循环"),
        hints=[
            (
                "In each step: crop, call the model, take the last position, pick, append.",
                "每一步：截取，调用模型，取最后一个位置，选出 token，接到末尾。",
            ),
            (
                "`pick` gives (batch,), and `cat` needs (batch, 1) to join it along the "
                "sequence axis.",
                "`pick` 给出的形状是 (batch,)；要沿序列维拼接，`cat` 需要的是 (batch, 1)。",
            ),
        ],
        right=write_on,
        cases=generation_cases,
        options=GENERATE,
    ),
]
