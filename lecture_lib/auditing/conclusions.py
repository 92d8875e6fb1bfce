"""From what each mode showed to the report's findings and notes."""

import re
from dataclasses import replace

from lecture_lib.auditing.findings import Finding
from lecture_lib.language import tr
from lecture_lib.probing.subject import Mode


def place(finding: Finding) -> str:
    """The same part of any block is the same place."""
    return re.sub(r"\.\d+\.", ".", finding.module or "")


def in_context(finding: Finding, same_mode: list[Finding]) -> Finding:
    """What reads the future or other rows also reads pads, and cannot be cached."""
    for earlier in same_mode:
        leak = earlier.kind in ("future_leak", "batch_leak")
        sequel = finding.kind in ("padding_leak", "cache_mismatch")
        if leak and sequel and place(earlier) == place(finding):
            cause = tr(
                f"Probably the same fault as the {earlier.kind}. Fix that first, then audit again.",
                f"很可能和 {earlier.kind} 是同一处错误。请先修正它，再审计一次。",
            )
            return replace(finding, cause=cause)
    return finding


def once_hidden(finding: Finding) -> Finding:
    what = finding.what + tr(
        " This showed only with randomly disturbed weights. The present weights hide "
        "it, but it may appear after training.",
        "这是在扰动权重之后才显现的：当前的权重掩盖了它，但训练之后它可能会出现。",
    )
    return replace(finding, what=what)


def merged(found: dict[Mode, list[Finding]], ran: dict[str, list[str]]) -> list[Finding]:
    """One finding for each kind and place, with all the modes in which it showed."""
    groups: dict[tuple[str, str], dict[Mode, Finding]] = {}
    for mode, findings in found.items():
        for finding in findings:
            groups.setdefault((finding.kind, place(finding)), {}).setdefault(mode, finding)
    result = []
    for (kind, _), group in groups.items():
        first = next(iter(group.values()))
        shows = [mode for mode, findings in found.items() if kind in {f.kind for f in findings}]
        hint = ""
        # A leak with no single source is by the row's place, which only eval mode can show.
        leak = kind in ("future_leak", "batch_leak") and first.source is not None
        if leak and len(ran.get(kind, [])) == 4 and not first.in_opposite_mode:
            hint = hint_from_modes({m.training for m in shows}, {m.gradients for m in shows})
        result.append(replace(first, modes=tuple(map(str, group)), cause=first.cause + hint))
    return result


def hint_from_modes(training: set[bool], gradients: set[bool]) -> str:
    """Given the settings in which a fault showed, where the others were probed and clean."""
    if len(training) == 1:
        mode = "train" if True in training else "eval"
        return tr(
            f" It shows in {mode} mode only: look for what depends on self.training.",
            f"它只在 {mode} 模式下出现：请找一找依赖 self.training 的代码。",
        )
    if len(gradients) == 1:
        return tr(
            " It depends on whether gradients are recorded: look for a fast path.",
            "它与是否记录梯度有关：请找一找有没有走快速路径（fast path）。",
        )
    return ""


def no_response_note() -> str:
    return tr(
        "No change to the input changed any output, so a leak could not have shown.",
        "无论怎样改动输入，输出都不变，即使有泄漏也无法发现。",
    )


def sampled_note() -> str:
    return tr(
        "Even with a fixed seed the model's output varies, so averages were compared. A leak "
        "smaller than its noise could be missed.",
        "固定随机种子也不能让模型重复结果，因此比较的是平均值；小于噪声的泄漏可能漏掉。",
    )


def twins_note() -> str:
    return tr(
        "The model is large, so modes whose outputs agree bit for bit share one set of probes.",
        "模型比较大，因此输出逐位相同的几种模式共用一组探测。",
    )


def cuts_note(n_cuts: int, each: int, total: int) -> str:
    return tr(
        f"Of {n_cuts} cuts, {each} were tried in each mode and {total} in all: the ends, powers "
        "of two and an even grid. A leak that stays between two neighbouring cuts could be "
        f"missed; max_cuts={n_cuts} tries them all.",
        f"共有 {n_cuts} 个切分点，每种模式试了 {each} 个，合计 {total} 个：两端、2 的幂"
        "和均匀网格。只发生在相邻两个切分点之间的泄漏可能漏掉；"
        f"传入 max_cuts={n_cuts} 可以全部试遍。",
    )


def nan_note() -> str:
    return tr(
        "Some inputs or weights that the audit made up gave NaN or infinity. Those outputs could "
        "not be compared, and the verdict rests on the others.",
        "审计自己构造的某些输入或权重使输出成了 NaN 或无穷大。"
        "这些输出无法比较，结论只依据其余的输出。",
    )
