"""A small translation task: 一九三二年七月十四日 to "fourteenth of July nineteen thirty two".

The fields come in opposite orders in the two languages, and the lengths differ. The English edition
spells the same source ids as "1 9 3 2 year 7 month 10 4 day", so both train the same models.
"""

import datetime
import random
import re
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.language import get_language
from lecture_lib.nn.attention import padding_mask

FIRST_YEAR, LAST_YEAR = 1920, 2049
N_HELD_OUT, N_TRAINING = 200, 8000
SOURCE_LENGTH, TARGET_LENGTH = 12, 8  # the longest of each; a target includes its end token
PROMPT_LENGTH = SOURCE_LENGTH + 1  # as one text, the prompt ends with <start>

DIGITS = "〇一二三四五六七八九"
MONTHS = "January February March April May June July August September October November December"
NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
OTHER_WORDS = "twentieth thirtieth of oh thousand"

PAD, START, END = 0, 1, 2
VOCABULARY = Vocabulary(
    ["<pad>", "<start>", "<end>", *DIGITS, *"十年月日"]
    + f"{MONTHS} {NUMBERS} {ORDINALS} {TENS} {OTHER_WORDS}".split()
)
# How the English edition spells each token of the source.
GLOSSES = {digit: str(value) for value, digit in enumerate(DIGITS + "十")}
GLOSSES |= {"年": "year", "月": "month", "日": "day"}


def chinese(date: datetime.date) -> str:
    def number(n: int) -> str:
        tens, ones = divmod(n, 10)
        return ["", "十", "二十", "三十"][tens] + (DIGITS[ones] if ones else "")

    year = "".join(DIGITS[int(digit)] for digit in str(date.year))
    return f"{year}年{number(date.month)}月{number(date.day)}日"


def english(date: datetime.date) -> str:
    def number(n: int, small: str = NUMBERS) -> str:
        if n < 20:
            return small.split()[n - 1]
        tens = TENS.split()[n // 10 - 2]
        return f"{tens} {number(n % 10, small)}" if n % 10 else tens

    day = {20: "twentieth", 30: "thirtieth"}.get(date.day) or number(date.day, ORDINALS)
    century, rest = divmod(date.year, 100)
    year = f"{number(century)} {'oh ' if rest < 10 else ''}{number(rest)}"
    month = MONTHS.split()[date.month - 1]
    return f"{day} of {month} {'two thousand' if date.year == 2000 else year}"


@dataclass(frozen=True)
class Pairs:
    """Dates in both languages, padded on the right."""

    source: Tensor  # (batch, SOURCE_LENGTH)
    source_mask: Tensor
    target: Tensor  # (batch, 1 + TARGET_LENGTH): <start>, the words, <end>
    target_mask: Tensor

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Tensor | slice) -> "Pairs":
        return Pairs(
            self.source[rows], self.source_mask[rows], self.target[rows], self.target_mask[rows]
        )

    def sample(self, size: int) -> "Pairs":
        return self[torch.randint(len(self), (size,))]

    def as_one_text(self) -> tuple[Tensor, Tensor, Tensor]:
        """Source and target in one row: (ids, padding_mask, answer_mask).

        The source's padding moves to the left, so the prompt is the first PROMPT_LENGTH columns.
        """
        order = self.source_mask.int().argsort(dim=1, stable=True)
        ids = torch.cat([self.source.gather(1, order), self.target], dim=1)
        real = torch.cat([self.source_mask.gather(1, order), self.target_mask], dim=1)
        return ids, real, real & (torch.arange(ids.shape[1]) >= PROMPT_LENGTH)

    def accuracy(self, output: Tensor) -> float:
        """The share of rows of output, (batch, n), that are right up to and including <end>."""
        wanted, counts = self.target[:, 1:], self.target_mask[:, 1:]
        written = torch.full_like(wanted, PAD)
        written[:, : output.shape[1]] = output[:, :TARGET_LENGTH]
        return float(((written == wanted) | ~counts).all(dim=1).float().mean())


def encode(dates: list[datetime.date]) -> Pairs:
    def padded(rows: list[Tensor], length: int) -> tuple[Tensor, Tensor]:
        ids = pad_sequence(rows, batch_first=True, padding_value=PAD)
        ids = torch.nn.functional.pad(ids, (0, length - ids.shape[1]), value=PAD)
        return ids, padding_mask([len(row) for row in rows], length)

    sources = [VOCABULARY.encode(chinese(date)) for date in dates]
    targets = [VOCABULARY.encode(f"<start> {english(date)} <end>".split()) for date in dates]
    return Pairs(*padded(sources, SOURCE_LENGTH), *padded(targets, 1 + TARGET_LENGTH))


@cache
def split() -> tuple[Pairs, Pairs]:
    """(training, held out). No date is in both."""
    first, last = datetime.date(FIRST_YEAR, 1, 1), datetime.date(LAST_YEAR, 12, 31)
    days = range(first.toordinal(), last.toordinal() + 1)
    chosen = random.Random(0).sample(days, N_TRAINING + N_HELD_OUT)
    pairs = encode([datetime.date.fromordinal(day) for day in chosen])
    return pairs[N_HELD_OUT:], pairs[:N_HELD_OUT]


def tokens(ids: Tensor) -> list[str]:
    """One row as tokens, up to and including <end>, without padding."""
    words = [VOCABULARY.tokens[index] for index in ids.tolist() if index != PAD]
    return words[: words.index("<end>") + 1] if "<end>" in words else words


def respelled(words: list[str]) -> list[str]:
    """Tokens of VOCABULARY, as the current edition spells them."""
    return [GLOSSES.get(word, word) if get_language() == "en" else word for word in words]


def vocabulary() -> Vocabulary:
    """The ids of VOCABULARY, spelled in the current language."""
    return Vocabulary(respelled(VOCABULARY.tokens))


def spelled_tokens(ids: Tensor) -> list[str]:
    """`tokens`, spelled in the current language."""
    return respelled(tokens(ids))


def spell(ids: Tensor) -> str:
    """One row as text in the current language. Chinese characters have no spaces between them."""
    text = " ".join(spelled_tokens(ids))
    source_token = f"[{''.join(GLOSSES)}]"
    return re.sub(f"(?<={source_token}) (?={source_token})", "", text)
