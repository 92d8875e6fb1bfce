"""What a run tells the instructor in the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lecture_lib.language import tr
from lecture_lib.marking.results.last_run import Shown
from lecture_lib.marking.results.outputs import Outputs
from lecture_lib.marking.results.report import Tally, how_late
from lecture_lib.marking.results.statuses import label
from lecture_lib.marking.text import Note


@dataclass
class Summary:
    tally: Tally = field(init=False)
    ignored: list[str] = field(default_factory=list)
    changes: dict[str, tuple[str, str, list[Note]]] = field(default_factory=dict)  # from, to, why
    gone: list[Shown] = field(default_factory=list)
    older: list[str] = field(default_factory=list)  # whose files in this run do not count
    carried: list[str] = field(default_factory=list)
    not_returned: list[str] = field(default_factory=list)
    remarks: list[Note] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    n_reused: int = 0
    platform: str = ""  # for which there is a sheet to upload


def line(english: str, chinese: str, text: object) -> str:
    return tr(f"{english + ':':<10} {text}", f"{chinese}：{text}")


def names(students: Iterable[str]) -> str:
    return tr("; ", "、").join(sorted(students))


def about_students(summary: Summary) -> Iterator[str]:
    tally, nothing = summary.tally, tr("no total", "无总分")
    for name in summary.ignored:
        yield tr(f"ignored: {name}", f"已忽略：{name}")
    for student, notes in sorted(tally.flagged.items()):
        head = label(tally.students[student]) + tr(": ", "：") + student
        yield "\n    ".join([head, *map(str, notes)])
    for student, (old, new, reasons) in sorted(summary.changes.items()):
        why = tr(", ", "，").join(map(str, reasons))
        change = f"{old or nothing} -> {new or nothing}"
        yield line(
            "Changed",
            "总分变化",
            tr(f"{student}: {change} ({why})", f"{student}：{change}（{why}）"),
        )
    for shown in summary.gone:
        had = f"{shown.student} ({shown.total or nothing})"
        yield line("No row", "已无此行", had + tr(
            ". The files were renamed or now belong to another row, or the roster has changed",
            "。其文件已改名或归入了另一行，或者名单有了变动",
        ))  # fmt: skip
    for student, (lateness, penalty) in sorted(tally.late.items()):
        yield line("Late", "迟交", student + tr(": ", "：") + how_late(lateness, penalty))
    alike = defaultdict(list)
    for student, items in tally.waiting.items():
        alike[", ".join(items[:6]) + (" …" if items[6:] else "")].append(student)
    for wanted, students in sorted(alike.items()):
        yield line("Waiting", "待定", names(students) + tr(": ", "：") + wanted)


def about_the_run(summary: Summary, outputs: Outputs) -> Iterator[str]:
    counts = Counter(summary.tally.students.values())
    ranked = sorted(counts, key=lambda status: (-counts[status], status))
    kinds = [tr(f"{counts[s]} {s}", f"{label(s)} {counts[s]} 人") for s in ranked]
    n = counts.total()
    yield line("Students", "学生", tr(f"{n} ({', '.join(kinds)})", f"{n} 人（{'，'.join(kinds)}）"))
    if n := summary.n_reused:
        said = tr(
            f"{n} of the notebooks had been marked, and were not run",
            f"有 {n} 个 notebook 已经批改过，没有重新运行",
        )
        yield line("Resumed", "沿用", said)
    if who := names(summary.older):
        said = tr(
            f"the files of this run are older attempts, or the same bytes as one, for {who}. If "
            "a student has gone back to one on purpose, enter that mark yourself",
            f"{who} 在本次运行中的文件是较早的提交，或与较早的提交完全相同，因此不计分。"
            "如果学生是有意改回旧版本，请人工填写成绩",
        )
        yield line("Older", "旧文件", said)
    if who := names(summary.carried):
        said = tr(
            f"an earlier release marked {who}, and kept no copies. Mark their files once more, so "
            "that a corrected check can reach them",
            f"{who} 的成绩来自旧版本，当时没有保存副本。请把他们的文件再批改一遍，"
            "以后修正的检查才能用到他们身上",
        )
        yield line("Carried", "旧成绩", said)
    for remark in summary.remarks:
        yield line("Note", "说明", remark)
    for backup in outputs.backups[:10]:
        said = tr(", which was not as this command had left it", "（原文件被改动过）")
        yield line("Kept", "已备份", f"{backup}{said}")


def about_the_outputs(summary: Summary, outputs: Outputs) -> Iterator[str]:
    yield line("Gradebook", "成绩册", outputs.gradebook)
    yield line("Report", "班级报告", outputs.report)
    yield line("Prose", "文字作答", outputs.prose)
    yield line("Attempts", "提交记录", outputs.attempts)
    yield line(
        "Feedback", "反馈", f"{outputs.feedback}{tr(', and ', ' 和 ')}{outputs.feedback_zip}"
    )
    if n := len(summary.tally.waiting):
        said = tr(f". Totals that wait for it: {n}", f"。有 {n} 名学生的总分在等你决定")
        yield line("For you", "请你填写", f"{outputs.manual}{said}")
    if summary.platform:
        most = summary.tally.assignment.maximum
        said = tr(
            f", with only the final totals, out of {most:g}", f"，只含已确定的总分，满分 {most:g}"
        )
        yield line("Upload", "上传", f"{outputs.upload}{said}")
    if who := names(summary.not_returned):
        said = tr(
            f"Canvas can return no file to {who}. Send them their pages yourself",
            f"Canvas 无法把文件返还给 {who}。请自行把反馈页面发给他们",
        )
        yield line("Warning", "注意", said)
    for warning in summary.warnings:
        yield line("Warning", "注意", warning)


def summary_text(summary: Summary, outputs: Outputs) -> str:
    parts = about_students(summary), about_the_run(summary, outputs)
    return "\n".join([*parts[0], *parts[1], *about_the_outputs(summary, outputs)])
