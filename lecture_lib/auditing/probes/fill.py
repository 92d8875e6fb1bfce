"""A mask with a finite fill: a warning while it holds, and the cause of a leak once it fails."""

from lecture_lib.auditing.probes.shared import Bench
from lecture_lib.auditing.report import Report
from lecture_lib.language import tr
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.mask_fill import MaskFill, cut_trials, fill_behind, find_fill


def probe_fill(bench: Bench, pad_trials: list[Trial], report: Report) -> None:
    """Test the causal mask, and then the padding mask. One remark serves if they share a fill."""
    in_time = bench.in_time
    future_trials = list(cut_trials(Call(in_time.forward, in_time.x))) if bench.causal else []
    reported = None
    for trials, of_padding in [(future_trials, False), (pad_trials, True)]:
        fill = find_fill(bench.subject, trials)
        if fill and fill.value != reported:
            remarks = report.warnings if fill.within_reach else report.notes
            remarks.append(fill_warning(fill, of_padding))
            reported = fill.value


def fill_warning(fill: MaskFill, of_padding: bool) -> str:
    mask = tr("padding mask", "填充掩码") if of_padding else tr("causal mask", "因果掩码")
    hidden = tr("a pad", "填充位置") if of_padding else tr("a future token", "未来的 token ")
    shown = tr(
        f"The {mask} uses the finite fill {fill.value:g}, so it fails once the attention scores "
        f"fall below that. With such scores, {hidden} changed an output by {fill.size:.2g}.",
        f"{mask}使用了有限值 {fill.value:g}，注意力分数一旦低于这个值，掩码就会失效。"
        f"把分数调到这么低之后，{hidden}使输出变了 {fill.size:.2g}。",
    )
    if not fill.within_reach:
        return shown + tr(" Training is unlikely to get there.", "训练中不太可能出现这么低的分数。")
    return shown + tr(
        " Training can bring that about. Use -inf.", "训练有可能使分数变得这么低。请改用 -inf。"
    )


def fill_cause(judge: Judge, trial: Trial) -> str:
    """Empty unless a lower fill stops the leak that this trial shows."""
    fill = fill_behind(judge, trial)
    if fill is None:
        return ""
    return tr(
        f"The mask uses the finite fill {fill:g}, so hidden positions still get some weight. With "
        "a far lower fill, this leak is gone. Use -inf.",
        f"掩码使用了有限值 {fill:g}，被挡住的位置仍能得到一些权重。把这个值大幅调低之后，"
        "这处泄漏就消失了。请改用 -inf。",
    )
