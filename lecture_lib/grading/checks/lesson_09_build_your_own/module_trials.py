"""Building and calling a student's module, for the experiments in the files beside this one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.grading.arrays import Unreadable
from lecture_lib.grading.running import call
from lecture_lib.language import tr
from lecture_lib.probing.outputs import CannotProbe, gaps, tensors_in
from lecture_lib.probing.subject import Conditions, Mode, Subject
from lecture_lib.threads_and_seeds import CPU, keep_random_state

VISIBLE = 1e-4  # a share of the output; a smaller leak costs a warning, and not the mark
Answer = Callable[..., Any]


@contextmanager
def built(answer: Answer, noise: float = 0.2, seed: int = 0, **sizes: int) -> Iterator[Subject]:
    """In eval mode, and with noise on its weights: at their initial values, some hide others.

    The answer may hand out a model that the student has trained, so all of that is undone.
    """
    torch.default_generator.manual_seed(seed)
    model = call(answer, sizes)
    if model is ...:
        raise NotImplementedError
    if not isinstance(model, nn.Module):
        kind = type(model).__name__
        raise Unreadable(
            tr(
                f"The answer must give an `nn.Module`, and gave a `{kind}`. A class must inherit "
                "from it: `class Name(nn.Module):`. A function must `return` the module.",
                f"答案应当给出一个 `nn.Module`，得到的却是 `{kind}`。类要写成 "
                "`class 名字(nn.Module):`；函数要用 `return` 把模块返回。",
            )
        )
    subject = Subject(model, CPU)
    subject.input_gradients = False
    with subject.protected(), torch.no_grad():
        for weight in model.parameters():
            if noise and not nn.parameter.is_lazy(weight):
                weight.data = weight + noise * torch.randn_like(weight)
        subject.set_mode(model)
        try:
            yield subject
        except CannotProbe as error:  # the student is shown their own error, at its line
            raise error.__cause__ or Unreadable(str(error)) from None


@contextmanager
def in_mode(subject: Subject, training: bool, gradients: bool = False) -> Iterator[None]:
    before, subject.mode = subject.mode, Mode(training, gradients)
    subject.set_mode(model_of(subject))
    yield
    subject.mode = before
    subject.set_mode(model_of(subject))


def logits_in(output: Any) -> Any:
    """The logits of `(logits, loss)`, or of a dict or an object with `logits`."""
    found = [tensor for tensor in tensors_in(output) if tensor.dim() > 1]
    return found[0] if found and not isinstance(output, list) else output


def run(subject: Subject, x: Tensor, seed: int = 0) -> Tensor:
    with keep_random_state():  # or every `edited` would draw the same numbers
        output = subject.call(subject.model, x, Conditions(seed))
    return output if x.is_floating_point() else logits_in(output)


def differ(a: Tensor, b: Tensor) -> bool:
    return bool(gaps(a, b, floor=VISIBLE * float(a.nan_to_num(0, 0, 0).abs().max())).any())


def edited(x: Tensor, place: Any) -> Tensor:
    x = x.clone()
    x[place] = torch.randn_like(x[place]) if x.is_floating_point() else x[place] ^ 1
    return x


def place_of(subject: Subject, module: nn.Module | None) -> str:
    name = subject.names.get(module) if module is not None else None
    return f"`{name or type(subject.model).__name__ + '.forward'}`"


def model_of(subject: Subject) -> nn.Module:
    return subject.roots[0]


def count_weights(module: nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())
