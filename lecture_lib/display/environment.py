"""What this machine has, beside what the course needs."""

import os
import platform

import psutil
import torch

from lecture_lib.display.tables import Table
from lecture_lib.language import tr


def environment_table() -> Table:
    free = psutil.virtual_memory().available
    limit = os.environ.get("MEM_LIMIT", "")  # Binder and JupyterHub state a user's share here
    gigabytes = (min(free, int(limit)) if limit.isdigit() else free) / 1e9
    if gigabytes >= 1.8:
        enough = tr("✓ enough for every lesson", "✓ 所有课都够用")
    elif gigabytes >= 1:
        enough = tr("⚠ lesson 7 needs 1.8 GB", "⚠ 第 7 课需要 1.8 GB")
    else:
        enough = tr(
            "⚠ a lesson needs 1 GB: close other programs", "⚠ 每课需要 1 GB，请关闭其他程序"
        )
    return Table(
        [tr("Part", "项目"), tr("Here", "本机"), tr("Verdict", "结论")],
        [
            ("Python", platform.python_version(), tr("✓ has the course", "✓ 已安装本课程")),
            ("PyTorch", torch.__version__, tr("✓ no GPU is needed", "✓ 不需要 GPU")),
            (tr("Free memory", "可用内存"), f"{gigabytes:.1f} GB", enough),
        ],
    )
