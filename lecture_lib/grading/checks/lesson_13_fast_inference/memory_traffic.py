"""The speed that memory allows, what a batch changes, and int8 weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from lecture_lib.experiments.quantisation import quantised
from lecture_lib.grading.checks.lesson_11_todays_decoders.attention import NUMBERS_FOR_BYTES
from lecture_lib.grading.diagnosis.evidence import Function
from lecture_lib.grading.diagnosis.repairs import watched
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.inference import ROUND_TRIP, round_trip
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.language import tr

NOTEBOOK = "13_fast_inference"

# fmt: off
CACHE_NOT_READ = Mistake(
    "cache_traffic_left_out", ("The cache left out", "漏掉了缓存"),
    ("You count only the weights. A decode step also reads the whole KV cache.",
     "你只算了权重。每个解码步骤还要读一遍整个 KV 缓存。"),
)
TIME_FOR_SPEED = Mistake(
    "seconds_for_speed", ("Seconds in place of tokens per second", "算成了每个 token 的秒数"),
    ("That is the time for one token. The task asks for tokens per second.",
     "这是生成一个 token 所需的时间，而题目问的是每秒多少个 token。"),
)


def speed(size: float = 2, cache: float = 4, power: int = 1) -> float:
    return (100 / (8 * size + cache)) ** power


@dataclass(frozen=True, kw_only=True, eq=False)
class RoundTripExercise(FunctionExercise):
    def cautions(self, answer: Function) -> Iterator[str]:
        yield from super().cautions(answer)
        evidence = self.evidence(answer)
        steps = [step for step, _ in watched(evidence, evidence.trials[1], {})[1].seen.values()]
        casts = [s for s in steps if s.name in ("to", "type", "char", "short", "int", "long")]
        to_integers = [step for step in casts if not step.run().is_floating_point()]
        if any(step.tensors[0].isnan().any() for step in to_integers):
            yield tr(
                "a row of zeros is divided by its scale of 0, and only the cast to an integer "
                "hides the NaN. What that cast gives is not defined. Give such a row a "
                "scale above 0.",
                "全零的行除以了它为 0 的缩放系数，只是转成整数时把 NaN 掩盖了，"
                "而这种转换的结果没有定义。"
                "请给这样的行一个大于 0 的缩放系数。",
            )


def int8_cases() -> list[Case]:
    sizes = torch.tensor([[0.05], [1.0], [30.0]])
    return [
        Case(("one row", "只有一行"), (torch.tensor([[-12.7, 0.26, 5.0]]),)),
        Case(("a row of zeros", "全零的行"), (torch.tensor([[0.0, 0.0], [1.0, -0.4]]),)),
        Case(("rows of very different sizes", "大小悬殊的几行"), (torch.randn(3, 3) * sizes,)),
        Case(("a matrix that is not square", "不是方阵的矩阵"), (torch.randn(4, 7),)),
    ]


EXERCISES = [
    ValueExercise(
        id="decode_speed_limit", notebook=NOTEBOOK, number=1,
        name=("The speed that memory allows", "内存带宽允许的速度"),
        hints=[("How many gigabytes does one decode step read?", "一个解码步骤要读多少 GB？")],
        right=speed(), tolerance=0.01,
        why=("A faster processor would not help. Smaller weights or a smaller cache would.",
             "换更快的处理器没有用，减小权重或缓存才有用。"),
        formula=speed,
        slips={
            CACHE_NOT_READ: [{"cache": 0}],
            NUMBERS_FOR_BYTES: [{"size": 1}, {"size": 4}, {"size": 16}],
            TIME_FOR_SPEED: [{"power": -1}],
        },
    ),
    ChoiceExercise(
        id="batching_reason", notebook=NOTEBOOK, number=2,
        name=("What a batch shares", "批次共用了什么"),
        hints=[("For 16 texts in place of one, which of these grows 16 times: the multiplications, "
                "the weights that are read, the cache that is read?",
                "从 1 段文本增加到 16 段时，乘法次数、读取的权重、读取的缓存，哪些会变成 16 倍？")],
        right="A",
        replies={
            "A": ("Each weight is fetched once and used 16 times. The caches are not shared, so "
                  "the gain shrinks when the texts are long.",
                  "每个权重读取一次，使用 16 次。缓存却不能共用，所以文本越长，收益越小。"),
            "B": ("Each text needs all of its own multiplications. There are 16 times as many.",
                  "每段文本的乘法一次也不能少，总数是原来的 16 倍。"),
            "C": ("Each text has keys and values of its own, so 16 times as much cache is read.",
                  "每段文本都有自己的键和值，要读的缓存是原来的 16 倍。"),
            "D": ("A text still gets one token in each step, and a step takes longer than before.",
                  "每段文本每一步仍然只得到一个 token，而且一步的耗时比原来更长。"),
        },
    ),
    RoundTripExercise(
        id="int8_round_trip", notebook=NOTEBOOK, number=5,
        name=("Weights in int8", "int8 权重"),
        hints=[
            ("There are four steps: find each row's scale, divide, round, and multiply again.",
             "一共四步：求每一行的缩放系数、相除、取整、再乘回去。"),
            ("What is the scale of a row of zeros, and what happens when you divide by it?",
             "全零的行，缩放系数是多少？除以它会怎样？"),
        ],
        right=lambda weight: round_trip(weight), cases=int8_cases, options=ROUND_TRIP,
        forbidden=[quantised],
    ),
]
