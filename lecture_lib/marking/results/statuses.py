"""A student's status. The gradebook has its code, and people are shown its label."""

from lecture_lib.language import tr
from lecture_lib.marking.running import limits

OK, UNREADABLE, AMBIGUOUS, DUPLICATE = "ok", "unreadable", "ambiguous", "duplicate"
MISSING, NO_ANSWERS, ABSENT, BLANK = "missing", "no_answers", "absent", "blank"
LESSON, NEEDS_PACKAGE, NEEDS_FILE = "lesson_handed_in", "missing_package", "missing_file"
UNMATCHED, SHOWN_PASSED, NAME_REUSED = "unmatched", "saved_as_passed", "name_reused"
MACHINE, STALE, MISPLACED = "machine_failure", "not_marked_again", "misplaced_answer"
NEEDS_GPU, NOT_A_NOTEBOOK = "needs_gpu", "later_upload_unread"
IN_CHINESE = {
    UNMATCHED: "对不上名单",
    MACHINE: "批改机器故障",
    UNREADABLE: "文件无法读取",
    AMBIGUOUS: "多份文件不一致",
    ABSENT: "未提交",
    MISSING: "缺少 notebook",
    LESSON: "交成了课文",
    NO_ANSWERS: "没有答案",
    NOT_A_NOTEBOOK: "后交的文件未能批改",
    STALE: "未能重新批改",
    NEEDS_PACKAGE: "缺少软件包",
    NEEDS_FILE: "缺少文件",
    NEEDS_GPU: "需要 GPU",
    limits.CRASHED: "崩溃",
    limits.TIMEOUT: "超时",
    limits.OUT_OF_MEMORY: "内存超限",
    limits.TOO_MUCH_OUTPUT: "写出的文件过多",
    SHOWN_PASSED: "保存时显示通过",
    NAME_REUSED: "答案的名字被重用",
    MISPLACED: "答案写错了位置",
    BLANK: "空白作业",
    DUPLICATE: "重复提交",
    OK: "正常",
}
GRAVEST_FIRST = list(IN_CHINESE)


def label(status: str) -> str:
    code, _, packages = status.partition(": ")
    return tr(status, "：".join(filter(None, [IN_CHINESE[code], packages])))
