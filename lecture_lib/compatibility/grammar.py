"""`experiments.grammar`: the toy language that saved notebooks train on, spelled in Chinese only.

A sentence is: when, who, where, a verb, an object that suits the verb, and a full stop.
"""

import math
import random
from functools import cache
from itertools import product

from lecture_lib.experiments.corpus import Corpus

WHEN = ["今天", "明晚", "昨夜", "周末"]
WHO = ["小猫", "老师", "妈妈", "同学", "医生", "朋友"]
WHERE = ["在家里", "在公园", "在山上", "在河边"]
OBJECTS = {
    "吃": ["苹果", "米饭", "面条"],
    "喝": ["绿茶", "牛奶", "豆浆"],
    "读": ["唐诗", "报纸", "课文"],
    "画": ["熊猫", "月亮", "大海"],
}


@cache
def sentences() -> tuple[str, ...]:
    """Every sentence of the language. All are equally likely, and equally long."""
    actions = [verb + thing for verb, things in OBJECTS.items() for thing in things]
    return tuple("".join(parts) + "。" for parts in product(WHEN, WHO, WHERE, actions))


def entropy() -> float:
    """Nats a character: the lowest average loss that a model can reach without cheating."""
    return math.log(len(sentences())) / len(sentences()[0])


def sample_text(n_sentences: int = 5000, seed: int = 0) -> str:
    return "".join(random.Random(seed).choices(sentences(), k=n_sentences))


@cache
def corpus() -> Corpus:
    return Corpus(sample_text())


def share_grammatical(texts: list[str]) -> float:
    """Of the pieces between full stops, the share that are sentences of the language.

    Each text starts a sentence. Its unfinished end counts only if no sentence starts that way.
    """
    verdicts = []
    for text in texts:
        *whole, rest = text.split("。")
        verdicts += [piece + "。" in sentences() for piece in whole]
        if not any(sentence.startswith(rest) for sentence in sentences()):
            verdicts.append(False)
    return sum(verdicts) / max(len(verdicts), 1)
