"""So that lesson 9's runs work before every stage does."""

from collections.abc import Callable
from typing import Any

from torch import nn

from lecture_lib.grading.checking import check
from lecture_lib.grading.checks.lesson_09_build_your_own import sampling, tokenizing, training_step
from lecture_lib.language import tr
from lecture_lib.nn.builders import make_decoder


def tokenizer(text: str) -> tuple[Callable[..., list[int]], Callable[..., str]]:
    letters = "".join(dict.fromkeys(text))
    return lambda piece: [*map(letters.index, piece)], lambda ids: "".join(letters[n] for n in ids)


def decoder(vocab_size: int, width: int, n_heads: int, n_layers: int, length: int) -> nn.Module:
    return make_decoder(
        vocab_size, width=width, n_heads=n_heads, n_layers=n_layers, context_length=length
    )


STAND_INS: dict[str, Callable[..., Any]] = {
    "my_tokenizer": tokenizer,
    "my_merges": tokenizing.merges,
    "my_decoder": decoder,
    "my_training_step": training_step.right_step,
    "my_sample": lambda logits, heat: (logits / heat).softmax(dim=-1).multinomial(1)[:, 0],
    "my_top_k": sampling.top_k,
    "my_top_p": sampling.top_p,
    "my_generate": sampling.write_on,
}


def mine(exercise_id: str, answer: Any) -> Callable[..., Any]:
    """The answer if it passes, and otherwise ours, with a line to say so."""
    if check(exercise_id, answer):
        return answer
    print(
        tr(
            f"{exercise_id} does not pass yet, so the library's version is used. Run this cell "
            f"again once it passes.",
            f"{exercise_id} 还没有通过，暂时使用库里的实现。通过之后，请重新运行这个单元格。",
        )
    )
    return STAND_INS[exercise_id]
