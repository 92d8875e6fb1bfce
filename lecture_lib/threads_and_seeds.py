"""Changing the process's threads and random generators for a while."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

CPU = torch.device("cpu")


@contextmanager
def one_thread(when: bool) -> Iterator[None]:
    """A small model gains nothing from more threads. On a busy laptop, or in a container that
    sees more cores than it may use, they wait for each other and cost a great deal.
    """
    before = torch.get_num_threads()
    if before == 1 or not when:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def accelerators(device: torch.device) -> tuple[str, list[int]]:
    """The type and the numbers of the accelerators that a model on this device may draw on."""
    if torch.cuda.is_initialized():
        return "cuda", list(range(torch.cuda.device_count()))
    return ("cuda", []) if device.type == "cpu" else (device.type, [device.index or 0])


def seed_everything(seed: int, device: torch.device = CPU) -> None:
    random.seed(seed)
    np.random.seed(seed)
    # torch.manual_seed reaches every accelerator, and is slow for that reason.
    (torch if accelerators(device)[1] else torch.default_generator).manual_seed(seed)


@contextmanager
def keep_random_state(device: torch.device = CPU) -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    kind, numbers = accelerators(device)
    try:
        with torch.random.fork_rng(numbers, device_type=kind):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
