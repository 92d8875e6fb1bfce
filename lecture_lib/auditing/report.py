"""The result of an audit: text in a terminal, and with the influence map in a notebook."""

import base64
from dataclasses import dataclass, field
from html import escape
from typing import Any

from lecture_lib.auditing.findings import Finding, Influence
from lecture_lib.language import tr


@dataclass(repr=False)
class Report:
    findings: list[Finding] = field(default_factory=list)
    ran: dict[str, list[str]] = field(default_factory=dict)  # kind: the modes it was probed in
    skipped: dict[str, str] = field(default_factory=dict)  # a kind or a mode: why it did not run
    notes: list[str] = field(default_factory=list)
    influence: Influence | None = None
    complete: bool = False  # the probes that a verdict needs ran to their end
    warnings: list[str] = field(default_factory=list)  # weaknesses that cause no fault yet

    @property
    def kinds(self) -> set[str]:
        return {finding.kind for finding in self.findings}

    @property
    def ok(self) -> bool:
        return self.complete and not self.findings

    def __bool__(self) -> bool:
        return self.ok  # so that `assert audit(model, example)` can fail

    @property
    def headline(self) -> str:
        if self.findings:
            kinds = dict.fromkeys(finding.kind for finding in self.findings)
            return tr(f"✗ Audit failed: {', '.join(kinds)}", f"✗ 审计未通过：{'、'.join(kinds)}")
        if not self.complete:
            return tr("? No verdict: the model could not be probed", "? 没有结论：无法探测这个模型")
        return tr("✓ No fault found by the probes that ran", "✓ 已运行的探测没有发现问题")

    def coverage(self) -> list[str]:
        lines = []
        if self.ran:
            probes = [
                tr(f"{kind} ({len(modes)})", f"{kind}（{len(modes)}）")
                for kind, modes in self.ran.items()
            ]
            lines.append(
                tr(
                    f"Probed (number of modes in brackets): {', '.join(probes)}.",
                    f"已探测（括号内为模式数）：{'、'.join(probes)}。",
                )
            )
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(name)
        for reason, names in by_reason.items():
            lines.append(
                tr(
                    f"Not run: {', '.join(names)}: {reason}.",
                    f"未运行 {'、'.join(names)}：{reason}。",
                )
            )
        if self.findings:
            lines.append(tr("Rows and positions count from 0.", "行号和位置都从 0 数起。"))
        return lines + self.notes

    def warning_lines(self) -> list[str]:
        return [tr(f"Warning: {text}", f"警告：{text}") for text in self.warnings]

    def __repr__(self) -> str:
        parts = [self.headline, *map(str, self.findings), *self.warning_lines()]
        parts.append("\n".join(self.coverage()))
        return "\n\n".join(parts)

    def figure(self) -> Any:
        """The influence maps as a matplotlib figure, or None if nothing could be probed."""
        if self.influence is None:
            return None
        from lecture_lib.auditing.influence_map import plot_influence  # only now load matplotlib

        rows = next((f.influence for f in self.findings if f.kind == "batch_leak"), None)
        return plot_influence(self.influence, rows, causal="future_leak" in self.ran)

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{escape(self.headline)}</b></p>"]
        for finding in self.findings:
            items = [
                f"<li><b>{label}</b>{tr(': ', '：')}{escape(text)}</li>"
                for label, text in finding.details()
            ]
            parts.append(f"<p><code>{finding.kind}</code> {escape(finding.what)}</p>")
            parts.append(f"<ul>{''.join(items)}</ul>")
        parts += [f"<p>{escape(line)}</p>" for line in self.warning_lines()]
        if (figure := self.figure()) is not None:
            data = base64.b64encode(figure._repr_png_()).decode("ascii")
            from lecture_lib.display.describing import describe

            alt = escape(tr("Influence map. ", "影响图。") + describe(figure))
            parts.append(f'<img alt="{alt}" src="data:image/png;base64,{data}">')
        parts.append(f"<p><small>{'<br>'.join(map(escape, self.coverage()))}</small></p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
