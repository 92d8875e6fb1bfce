"""Keeping small work on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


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
