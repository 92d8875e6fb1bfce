"""A made-up language whose entropy is known exactly, and which cannot be learned without attention.

    today Ann helps Bob so Bob thanks Ann .
    今天 小红 帮助 小明 所以 小明 感谢 小红 。

The first four tokens are drawn at random and independently. They settle all the rest, so a model
has to look back, and has to know which name came first. Both editions use the same ids.
"""

import math
from functools import cache
from itertools import product

import torch
from torch import Tensor

from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.language import tr

# Each kind of word, in English and in Chinese. A reply belongs to the action in the same place.
WORDS = {
    "full stop": (".", "。"),
    "time": ("today tonight often sometimes", "今天 今晚 平时 有时"),
    "name": ("Ann Bob Eve Tom Mia Sam Zoe Max", "小红 小明 小丽 小刚 小芳 小军 小兰 小强"),
    "action": ("helps asks praises teases", "帮助 询问 夸奖 捉弄"),
    "so": ("so", "所以"),
    "reply": ("thanks answers likes avoids", "感谢 回答 喜欢 躲开"),
}
KINDS = [kind for kind, (english, _) in WORDS.items() for _ in english.split()]  # one for each id
VOCAB_SIZE = len(KINDS)
FULL_STOP = KINDS.index("full stop")
SENTENCE_LENGTH = 9


def vocabulary() -> Vocabulary:
    """Spelled in the current language."""
    return Vocabulary(word for spellings in WORDS.values() for word in tr(*spellings).split())


def ids_of(kind: str) -> list[int]:
    return [token for token in range(VOCAB_SIZE) if KINDS[token] == kind]


@cache
def sentences() -> Tensor:
    """Every sentence, with the full stop that comes before it: (1024, 1 + SENTENCE_LENGTH)."""
    (so,), verbs = ids_of("so"), zip(ids_of("action"), ids_of("reply"), strict=True)
    choices = product(ids_of("time"), ids_of("name"), verbs, ids_of("name"))
    return torch.tensor(
        [
            [FULL_STOP, time, first, action, second, so, second, reply, first, FULL_STOP]
            for time, first, (action, reply), second in choices
        ]
    )


def sample(n_sentences: int) -> Tensor:
    """Random rows of `sentences`. The first full stop is there to predict the first word from."""
    return sentences()[torch.randint(len(sentences()), (n_sentences,))]


def encode(text: str) -> Tensor:
    """Words with spaces between them, as ids: (seq_len,)."""
    return vocabulary().encode(text.split())


def spell(ids: Tensor) -> str:
    """One row of ids, as words with spaces between them."""
    return vocabulary().decode(ids, separator=" ")


def is_grammatical(written: Tensor) -> Tensor:
    """For each row of (batch, SENTENCE_LENGTH), whether it is a sentence of the language."""
    if written.dim() != 2 or written.shape[1] != SENTENCE_LENGTH:
        wanted, given = f"(batch, {SENTENCE_LENGTH})", tuple(written.shape)
        raise ValueError(
            tr(
                f"Give one sentence in each row, {wanted}. The shape is {given}.",
                f"每一行应当是一个句子，形状为 {wanted}，实际的形状是 {given}。",
            )
        )
    return (written[:, None] == sentences()[:, 1:]).all(dim=-1).any(dim=-1)


def entropy() -> float:
    """In nats per token: the lowest expected loss of a model that cannot see the future."""
    return math.log(len(sentences())) / SENTENCE_LENGTH


def unigram_loss() -> float:
    """The lowest loss of a model that reads nothing, and knows only how common each token is."""
    return entropy_of(sentences()[:, 1:].flatten())


def loss_without_attention() -> float:
    """The lowest loss of a model that sees only the current token and its position."""
    inputs, labels = sentences()[:, :-1], sentences()[:, 1:]
    seen = inputs + VOCAB_SIZE * torch.arange(SENTENCE_LENGTH)  # one number for each such pair
    return entropy_of(seen * VOCAB_SIZE + labels) - entropy_of(seen)  # the conditional entropy


def entropy_of(outcomes: Tensor) -> float:
    counts = outcomes.unique(return_counts=True)[1].double()
    return float(torch.special.entr(counts / counts.sum()).sum())
