"""Text as token ids: a vocabulary, and random windows for training and for testing."""

from collections import Counter
from collections.abc import Iterable

import torch
from torch import Tensor

from lecture_lib.experiments.text import require_enough
from lecture_lib.language import tr

UNKNOWN = "□"
HELD_OUT_SHARE = 0.1
MAX_VOCABULARY = 3000  # the head's cost grows with the vocabulary
MOST_LISTED = 100  # tokens, in an error message
SMOOTHING = 0.1  # added to every count, so that a pair that was never seen is still possible


class Vocabulary:
    """Numbers for tokens, in order of first appearance."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = list(dict.fromkeys(tokens))
        self.ids = {token: index for index, token in enumerate(self.tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> Tensor:
        """(seq_len,). An unlisted token becomes UNKNOWN, or is an error if UNKNOWN is unlisted."""
        fallback = self.ids.get(UNKNOWN)
        ids = []
        for token in tokens:
            ids.append(self.ids.get(token, fallback))
            if ids[-1] is None:
                known = " ".join(self.tokens[:MOST_LISTED]) + " …" * (len(self) > MOST_LISTED)
                raise ValueError(
                    tr(
                        f"{token!r} is not in the vocabulary, which has these tokens: {known}",
                        f"词表里没有“{token}”。词表里的 token 有：{known}",
                    )
                )
        return torch.tensor(ids, dtype=torch.long)

    def decode(self, ids: Tensor, separator: str = "") -> str:
        return separator.join(self.tokens[index] for index in ids.tolist())


class Corpus:
    """A text read one character at a time. Its last tenth is held out from training."""

    def __init__(self, text: str) -> None:
        require_enough(text)
        tokens = [token for token, _ in Counter(text).most_common()]
        if len(tokens) > MAX_VOCABULARY:
            tokens = [*tokens[: MAX_VOCABULARY - 1], UNKNOWN]
        self.vocabulary = Vocabulary(tokens)
        ids = self.vocabulary.encode(text)
        cut = len(ids) - int(len(ids) * HELD_OUT_SHARE)
        self.training, self.held_out = ids[:cut], ids[cut:]

    def batch(self, size: int, length: int, held_out: bool = False) -> Tensor:
        """Windows from random places: (size, length)."""
        ids = self.held_out if held_out else self.training
        if length > len(ids):
            raise ValueError(f"A window of {length} does not fit in {len(ids)} characters.")
        starts = torch.randint(len(ids) - length + 1, (size, 1))
        return ids[starts + torch.arange(length)]

    def prompts(self, n: int, length: int) -> Tensor:
        """Held-out windows that read like the start of something: (n, length)."""

        def worth(window: Tensor) -> tuple[bool, int]:
            before, text = self.vocabulary.decode(window[:1]), self.vocabulary.decode(window[1:])
            starts_a_word = text[0].isalnum() and not before.isalnum()
            return starts_a_word and "\n" not in text, len(set(text))

        windows = self.batch(100 * n, length + 1, held_out=True).unique(dim=0)
        return torch.stack(sorted(windows, key=worth, reverse=True) * n)[:n, 1:]

    def unigram_loss(self) -> float:
        """The loss of a model that knows how common each character is, and nothing else."""
        return float(torch.special.entr(self.training.bincount() / len(self.training)).sum())

    def bigram_loss(self) -> float:
        """The held-out loss of a table of how often each character follows each other one."""
        counts = torch.full((len(self.vocabulary),) * 2, SMOOTHING)  # (character, next character)
        counts.index_put_((self.training[:-1], self.training[1:]), torch.ones(1), accumulate=True)
        probabilities = counts / counts.sum(dim=1, keepdim=True)
        return float(-probabilities[self.held_out[:-1], self.held_out[1:]].log().mean())
