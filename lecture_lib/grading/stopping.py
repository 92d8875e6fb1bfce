"""Keeping an answer with an endless loop from hanging or flooding the student's notebook."""

import ctypes
import io
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from types import FrameType
from typing import TextIO

# A check may last this many times its limit on the clock. Waiting for a busy processor is no fault.
WAITING_FACTOR = 30
GLANCE_S = 0.05
MOST_PRINTED = 4000  # characters, in one check


class Stopped(BaseException):
    """Raised inside an answer that has run too long."""


class Capped(io.TextIOBase):
    def __init__(self, stream: TextIO) -> None:
        self.stream, self.room = stream, MOST_PRINTED

    def write(self, text: str) -> int:
        if self.room > 0:
            self.stream.write(text if len(text) < self.room else text[: self.room] + " […]\n")
            self.room -= len(text)
        return len(text)


def may_stop(thread: int) -> bool:
    """Only inside an exercise's `judge`, and not in the middle of a slow import there."""
    names, frame = [], sys._current_frames().get(thread)
    while isinstance(frame, FrameType):  # the thread runs on meanwhile, and its frames come and go
        names.append(frame.f_code.co_name)
        frame = frame.f_back
    return "judge" in names and "_find_and_load" not in names[: names.index("judge")]


@contextmanager
def wakeable() -> Iterator[bool]:
    """A sleeping thread notices Stopped only when it wakes. Says whether a signal can wake it."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield False
        return
    before = signal.signal(signal.SIGURG, lambda *_: None)  # a signal that is otherwise ignored
    try:
        yield True
    finally:
        signal.signal(signal.SIGURG, before or signal.SIG_DFL)


def stop_when_late(thread: int, seconds: float, done: threading.Event, wake: bool) -> None:
    """Raise Stopped in that thread, and again if it is caught. Windows has no alarm signal."""
    began, last_look, used = time.monotonic(), time.process_time(), 0.0
    while not done.wait(GLANCE_S):
        spent = time.process_time() - last_look
        last_look += spent
        if not may_stop(thread):
            continue
        used += spent
        if used > seconds or time.monotonic() - began > WAITING_FACTOR * seconds:
            error = ctypes.py_object(Stopped)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error)
            if wake and sys.platform != "win32":
                signal.pthread_kill(thread, signal.SIGURG)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Stop this thread once it has used that much processor time, or hangs for far longer."""
    done = threading.Event()
    with wakeable() as wake, redirect_stdout(Capped(sys.stdout)):
        if seconds is not None:
            arguments = (threading.get_ident(), seconds, done, wake)
            threading.Thread(target=stop_when_late, args=arguments, daemon=True).start()
        try:
            yield
        finally:
            done.set()
