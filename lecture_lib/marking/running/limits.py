"""What one notebook may use, and what is said when it uses more."""

import os
from dataclasses import dataclass
from pathlib import Path

from lecture_lib.marking.text import Note

TIMEOUT, OUT_OF_MEMORY, TOO_MUCH_OUTPUT = "timeout", "out_of_memory", "too_much_output"
CRASHED = "crashed"
STALLED, KILLED = "stalled", "killed"  # these two may be the machine's doing
MOST_PROCESSES = 16
MOST_FILES = 2000


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # of CPU time, for one statement or one check
    memory_mb: float = 1000  # beyond what Python and torch take before the notebook starts
    output_mb: float = 100  # of files in the scratch folder; printed text is thrown away
    waiting_factor: float = 12  # a step may last this many times its CPU limit on the clock
    given_bytes: int = 0  # of the student's own files, which are in the scratch folder already

    def exceeded(self, memory_bytes: int, scratch: Path) -> str | None:
        if memory_bytes > self.memory_mb * 1e6:
            return OUT_OF_MEMORY
        size = count = 0
        for folder, folders, files in os.walk(scratch):
            count += len(folders) + len(files)
            size += sum(size_of(os.path.join(folder, name)) for name in files)
            if size - self.given_bytes > self.output_mb * 1e6 or count > MOST_FILES:
                return TOO_MUCH_OUTPUT
        return None

    def explain(self, reason: str, subject: Note) -> Note:
        """A sentence about a line of code or an answer."""
        rest = {
            TIMEOUT: Note(
                "did not finish in time and was stopped. Is there an endless loop?",
                "没有按时结束，已被终止。是不是有死循环？",
            ),
            OUT_OF_MEMORY: Note(
                f"used more than {self.memory_mb:g} MB of memory and was stopped.",
                f"占用的内存超过 {self.memory_mb:g} MB，已被终止。",
            ),
            TOO_MUCH_OUTPUT: Note(
                f"wrote more than {self.output_mb:g} MB or {MOST_FILES} files and was stopped.",
                f"写出的文件超过 {self.output_mb:g} MB 或 {MOST_FILES} 个，已被终止。",
            ),
            STALLED: Note(
                "did not finish in time by the clock, with processor time to spare.",
                "等待了太久，已被终止，而处理器时间并没有用完。",
            ),
            KILLED: Note("was ended by the system.", "被系统终止了。"),
            CRASHED: Note("ended or crashed Python.", "导致 Python 退出或崩溃。"),
        }[reason]
        return Note(subject.english + rest.english, subject.chinese + rest.chinese)


def size_of(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:  # deleted since it was listed
        return 0
