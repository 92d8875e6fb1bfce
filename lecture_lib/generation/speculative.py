"""Speculative decoding: guess several tokens cheaply, and check them all in one forward pass."""

from collections.abc import Sequence
from itertools import zip_longest

import torch
from torch import Tensor

from lecture_lib.generation.sampling import Sampler
from lecture_lib.generation.scoring import Scorer, extended

SHORTEST_MATCH = 4  # tokens; a shorter one is too often chance
LONGEST_MATCH = 18
LONGEST_DRAFT = 31  # with the token before it, 32 rows go through the model
# The tokens, (batch, n), and for each the probabilities that it was sampled from, if it was.
Draft = tuple[Tensor, list[Tensor]]


def earlier_match(text: Sequence[int]) -> tuple[int, int]:
    """The longest ending of the text that also stands earlier: its length, and where it ended."""
    best, last = (0, 0), len(text) - 1
    for end in (place for place in range(last) if text[place] == text[last]):
        length = 0
        while length <= min(end, LONGEST_MATCH - 1) and text[end - length] == text[last - length]:
            length += 1
        best = max(best, (length, end))  # of equally long ones, the latest
    return best


class LookupDrafter:
    """Prompt lookup: if the text's last tokens have stood before, guess what followed them then."""

    def __init__(self) -> None:
        self.shortest = SHORTEST_MATCH

    def draft(self, ids: Tensor, padding_mask: Tensor | None, most: int) -> Draft:
        rows = []
        for text in ids.tolist():
            length, end = earlier_match(text)
            if length < self.shortest:
                return ids[:, :0], []
            # Each draft token costs time, so a long draft is risked only on a long match.
            n = min(2 * (length - self.shortest) + 1, most, LONGEST_DRAFT)
            following = text[end + 1 : end + 1 + n]
            rows.append((following * n)[:n])  # a match close to the end is a loop, which goes on
        n = min(map(len, rows))
        return ids.new_tensor([row[:n] for row in rows]), []

    def learn(self, n_accepted: int, n_drafted: int) -> None:
        """A draft that fails at once costs time, so the next needs a longer match."""
        change = 2 if n_accepted == 0 else -1
        self.shortest = min(max(self.shortest + change, SHORTEST_MATCH), LONGEST_MATCH)


class ModelDrafter:
    """A smaller model decodes a few tokens, with the same sampling settings."""

    def __init__(self, scorer: Scorer, sampler: Sampler) -> None:
        self.scorer, self.sampler = scorer, sampler
        self.context_length = scorer.stack.context_length
        self.n_tokens = 4

    def draft(self, ids: Tensor, padding_mask: Tensor | None, most: int) -> Draft:
        start, sampled_from = ids.shape[1], []
        if self.context_length is not None:
            most = min(most, self.context_length - start + 1)
        for _ in range(min(most, self.n_tokens)):
            logits = self.scorer(ids, padding_mask)  # (batch, vocab_size)
            if self.sampler.temperature > 0:
                sampled_from.append(self.sampler.probabilities(logits))
            ids = torch.cat([ids, self.sampler.pick(logits)[:, None]], dim=1)
            padding_mask = extended(padding_mask, 1)
        return ids[:, start:], sampled_from

    def learn(self, n_accepted: int, n_drafted: int) -> None:
        """Draft more after a success, and less after a failure."""
        change = 2 if n_accepted == n_drafted else -1
        self.n_tokens = min(max(self.n_tokens + change, 1), LONGEST_DRAFT)


def accept_or_resample(
    guess: Tensor,  # (batch,), sampled from q
    p: Tensor,  # (batch, vocab_size): the model's probabilities
    q: Tensor,  # (batch, vocab_size): the draft's
    generator: torch.Generator | None = None,
) -> Tensor:
    """A token for each row that has the distribution p, and is the guess as often as can be."""
    ratio = p.gather(-1, guess[:, None]) / q.gather(-1, guess[:, None])  # (batch, 1)
    chance = torch.rand(ratio.shape, generator=generator, dtype=p.dtype, device=p.device)
    lacking = (p - q).clamp(min=0)  # what the draft proposes too rarely
    lacking = torch.where(lacking.any(dim=-1, keepdim=True), lacking, p)  # none, if p equals q
    replacement = torch.multinomial(lacking, 1, generator=generator)
    return torch.where(chance < ratio, guess[:, None], replacement)[:, 0]


class Speculation:
    """Gives one token at a time, and runs the model only when the last draft is used up.

    The rows of a batch move together, so a draft ends as soon as one row rejects its token.
    """

    def __init__(
        self, scorer: Scorer, drafter: LookupDrafter | ModelDrafter, sampler: Sampler, n_tokens: int
    ) -> None:
        self.scorer, self.drafter, self.sampler = scorer, drafter, sampler
        self.n_left = n_tokens
        self.has_read_prompt = False
        self.pending: list[tuple[Tensor, Tensor | None, Tensor | None]] = []  # logits, guess, q
        self.n_drafted = 0

    def __call__(self, ids: Tensor, padding_mask: Tensor | None) -> Tensor:
        if not self.pending:
            self.draft_and_score(ids, padding_mask)
        logits, guess, q = self.pending.pop(0)
        self.n_left -= 1
        if guess is None or q is None:
            token = self.sampler.pick(logits)
        else:
            p = self.sampler.probabilities(logits)
            token = accept_or_resample(guess, p, q, self.sampler.generator)
        if self.n_drafted and (guess is None or not torch.equal(token, guess)):
            self.drafter.learn(self.n_drafted - len(self.pending), self.n_drafted)
            self.pending.clear()  # the later logits are for a text that was not written
        return token

    def draft_and_score(self, ids: Tensor, padding_mask: Tensor | None) -> None:
        # The prompt's pass takes no draft, so that its LM head runs on one position only.
        most = self.n_left - 1 if self.has_read_prompt else 0
        guesses, sampled_from = self.drafter.draft(ids, padding_mask, most)
        n = self.n_drafted = guesses.shape[1]
        longer = torch.cat([ids, guesses], dim=1)
        logits = self.scorer.last(longer, extended(padding_mask, n), n + 1)  # (batch, n + 1, vocab)
        self.pending = list(zip_longest(logits.unbind(1), guesses.unbind(1), sampled_from))
        self.has_read_prompt = True
