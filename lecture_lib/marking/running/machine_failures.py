"""Telling a failure of the marker's machine from one of the notebook. It is never a mark."""

import errno
import os
import re
import shutil
import sys
from pathlib import Path

from lecture_lib.marking.running.limits import KILLED, STALLED, size_of
from lecture_lib.marking.text import Note

NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
# NumPy and torch report a full disk in words of their own, with no error number.
NO_ROOM_WORDS = re.compile(
    "|".join(re.escape(os.strerror(number)) for number in NO_ROOM)
    + r"|[Nn]ot enough (free )?space|requested and \d+ written|write failed|unexpected pos \d"
)
DISK_FULL = Note(
    "The marker's temporary disk was full, or a limit on file sizes was reached.",
    "批改所用的临时磁盘已满，或达到了文件大小的上限。",
)
DIED = Note("The process that marked it ended unexpectedly.", "批改它的进程意外结束了。")
BY_STOP = {
    STALLED: Note(
        "It ran out of time on the clock, with processor time to spare. Either the marker's "
        "machine was busy, or the code waits for something.",
        "运行超时了，但处理器时间并没有用完。可能是批改所用的机器太忙，也可能是代码在等待什么。",
    ),
    KILLED: Note(
        "The system ended its process, as it does when the marker's machine runs out of memory.",
        "系统终止了它的进程；批改所用的机器内存不足时就会这样。",
    ),
}


def is_full(scratch: Path) -> bool:
    """Asked before the notebook's files are cleared away, since it may have hidden the error."""
    if shutil.disk_usage(scratch.parent).free < 1e6:
        return True
    if sys.platform == "win32":
        return False
    import resource

    most = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    paths = (os.path.join(top, name) for top, _, names in os.walk(scratch) for name in names)
    return most != resource.RLIM_INFINITY and any(size_of(path) >= most for path in paths)
