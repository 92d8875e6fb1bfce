"""Prompts and answers as a model sees them: a chat template, padded batches, and the loss."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lecture_lib.decoding import generate
from lecture_lib.language import tr
from lecture_lib.nn.attention import padding_mask
from lecture_lib.nn.model import DecoderOnly

Pair = tuple[str, str]  # a prompt and its answer
MOST_TOKENS = 256  # in one example; the memory for training grows with it


class Batch(NamedTuple):
    """Each is (batch, seq_len). The padding is on the right."""

    ids: Tensor
    is_real: Tensor
    is_answer: Tensor  # the answer's tokens, and its end token


class ChatTemplate:
    """An example is `User: PROMPT`, a new line, `Assistant: ANSWER`, and the end token."""

    def __init__(self, tokenizer: Tokenizer, end_id: int) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self.tokenizer.encode_special_tokens = True  # text that spells a special token stays text
        self.end_id = end_id

    def prompt_ids(self, prompt: str) -> list[int]:
        return self.tokenizer.encode(f"User: {prompt}\nAssistant:").ids

    def answer_ids(self, answer: str) -> list[int]:
        return [*self.tokenizer.encode(f" {answer}", add_special_tokens=False).ids, self.end_id]

    def padded(self, rows: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([torch.tensor(row) for row in rows], True, self.end_id)
        return ids, padding_mask([len(row) for row in rows])

    def require_short(self, pairs: Sequence[Pair]) -> None:
        for prompt, answer in pairs:
            length = len(self.prompt_ids(prompt)) + len(self.answer_ids(answer))
            if length > MOST_TOKENS:
                raise ValueError(
                    tr(
                        f"The pair that begins {prompt[:40]!r} has {length} tokens, and the limit "
                        f"is {MOST_TOKENS}. Shorten it or leave it out.",
                        f"以 {prompt[:40]!r} 开头的问答对有 {length} 个 token，"
                        f"而上限是 {MOST_TOKENS}。请缩短或删去它。",
                    )
                )

    def batch(self, pairs: Sequence[Pair]) -> Batch:
        self.require_short(pairs)
        prompts = [self.prompt_ids(prompt) for prompt, _ in pairs]
        answers = [self.answer_ids(answer) for _, answer in pairs]
        ids, is_real = self.padded([p + a for p, a in zip(prompts, answers, strict=True)])
        in_prompt = padding_mask([len(prompt) for prompt in prompts], ids.shape[1])
        return Batch(ids, is_real, is_real & ~in_prompt)

    def random_batch(self, pairs: Sequence[Pair], size: int) -> Batch:
        return self.batch([pairs[n] for n in torch.randint(len(pairs), (size,)).tolist()])

    def replies(self, model: DecoderOnly, prompts: Sequence[str], most: int = 16) -> list[str]:
        """Greedy replies. One that has not ended after `most` tokens gets " …" at its end."""
        ids, is_real = self.padded([self.prompt_ids(prompt) for prompt in prompts])
        texts = []
        for row in generate(model, ids, most, is_real).tolist():
            has_ended = self.end_id in row
            text = self.tokenizer.decode(row[: row.index(self.end_id)] if has_ended else row)
            texts.append(text.strip() if has_ended else f"{text.strip()} …")
        return texts

    def accuracy(self, model: DecoderOnly, pairs: Sequence[Pair]) -> float:
        """The percentage of replies that are exactly the answer, and end after it."""
        most = max(len(self.answer_ids(answer)) for _, answer in pairs)
        replies = self.replies(model, [prompt for prompt, _ in pairs], most)
        return 100 * sum(r == a for r, (_, a) in zip(replies, pairs, strict=True)) / len(pairs)


def scored_loss(model: DecoderOnly, ids: Tensor, is_scored: Tensor) -> Tensor:
    """The same as `answer_only_loss`, but the LM head runs only where a token is scored."""
    x = model.stack(ids[:, :-1])  # (batch, seq_len - 1, d_model)
    targets, counts = ids[:, 1:], is_scored[:, 1:]
    return F.cross_entropy(model.head(x[counts]), targets[counts])
