"""The live figures of lessons 1 to 4 and 6. Lesson 5's is in `walkthrough`."""

import datetime
import math
from collections.abc import Callable, Sequence
from html import escape

import torch
from torch import Tensor

from lecture_lib.display.live import Choice, LiveFigure, Slider, Switch
from lecture_lib.display.matrices import matrix_html
from lecture_lib.display.style import SKY
from lecture_lib.experiments import dates
from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.experiments.inspection import record_attention
from lecture_lib.language import tr
from lecture_lib.nn.attention import attention, causal_mask, padding_mask, prefix_mask
from lecture_lib.nn.cache import KVCache
from lecture_lib.nn.model import DecoderOnly

# A date's source tokens, the words that a model wrote, and its weights: (words, source tokens).
Aligner = Callable[[datetime.date], tuple[list[str], list[str], Tensor]]


def query_and_key() -> str:
    return tr("query \\ key", "查询 \\ 键")


class TwoTokenFigure(LiveFigure):
    """Its script does the arithmetic, so it stores no frames."""

    painter = "two_tokens"

    def data(self) -> str:
        return ""


def two_token_figure() -> LiveFigure:
    """Edit x1 and x2, and step from the scores to the output. Q = K = X and V = 2X."""
    steps = [
        tr("1 scores", "1 分数"),
        tr("2 mask", "2 掩码"),
        "3 softmax",
        tr("4 output", "4 输出"),
    ]

    def draw(a: float, b: float, c: float, d: float, masked: bool, step: str) -> str:
        x = torch.tensor([[a, b], [c, d]], dtype=torch.float32)
        mask = causal_mask(2) | (not masked)
        scores = x @ x.T / math.sqrt(2)
        output, weights = attention(x, x, 2 * x, mask)
        stages = [scores, scores.masked_fill(~mask, -math.inf), weights, output]
        corners = [query_and_key()] * 3 + [tr("token \\ feature", "token \\ 特征")]
        return "".join(
            matrix_html(stages[i], title=steps[i], corner=corners[i], digits=3)
            for i in range(steps.index(step) + 1)
        )

    tenths = [n / 10 for n in range(-30, 31)]
    return TwoTokenFigure(
        draw,
        a=Slider("x₁[0]", tenths, 1),
        b=Slider("x₁[1]", tenths, 0),
        c=Slider("x₂[0]", tenths, 0),
        d=Slider("x₂[1]", tenths, 1),
        masked=Switch(tr("causal mask", "因果掩码"), True),
        step=Choice(tr("up to", "算到"), {step: step for step in steps}, steps[-1]),
    )


def mask_figure(n_tokens: int = 8) -> LiveFigure:
    """Switch between the patterns, and merge any of them with padding."""

    def draw(kind: str, n_prefix: int, n_pads: int, side: str) -> str:
        both_ways = {"bidirectional": n_tokens, "causal": 0, "prefix": n_prefix}[kind]
        real = padding_mask([n_tokens - n_pads], n_tokens, side)  # (1, n_tokens)
        mask = prefix_mask(n_tokens, both_ways) & real
        names = [str(i + 1) if real[0, i] else tr("pad", "填充") for i in range(n_tokens)]
        seen, blind = int(mask.sum()), int((~mask.any(dim=-1)).sum())
        title = tr(
            f"{seen} of {mask.numel()} pairs visible; rows that see nothing: {blind}",
            f"{mask.numel()} 个位置对中有 {seen} 个可见；什么也看不到的行：{blind}",
        )
        return matrix_html(mask, names, names, title=title, corner=query_and_key())

    kinds = {
        tr("bidirectional", "双向"): "bidirectional",
        tr("causal", "因果"): "causal",
        tr("prefix", "前缀"): "prefix",
    }
    sides = {tr("right", "右侧"): "right", tr("left", "左侧"): "left"}
    return LiveFigure(
        draw,
        kind=Choice(tr("mask", "掩码"), kinds, "prefix"),
        n_prefix=Slider(tr("prefix length", "前缀长度"), range(n_tokens + 1), min(4, n_tokens)),
        n_pads=Slider(tr("padding", "填充个数"), range(n_tokens), 0),
        side=Choice(tr("pad on the", "填充在"), sides, "right"),
    )


def alignment_html(align: Aligner, date: datetime.date) -> str:
    """What the model writes for a date, whether that is correct, and where it looks."""
    source, words, weights = align(date)
    written = " ".join(word for word in words if word != "<end>")
    verdict = "✓" if written == dates.english(date) else f"✗ ({dates.english(date)})"
    is_glossed = "".join(source).isascii()  # the line is spelled as the columns are
    given = " ".join(source) if is_glossed else dates.chinese(date)
    line = escape(f"{given} → {written} {verdict}")
    corner = tr("target \\ source", "目标句 \\ 源句")
    return f"<p>{line}</p>" + matrix_html(weights, words, source, corner=corner, digits=1)


def date_figure(align: Aligner, days: Sequence[str]) -> LiveFigure:
    """Cross-attention on each of these days, which are written as 1932-07-14."""
    options = {day: datetime.date.fromisoformat(day) for day in days}
    return LiveFigure(
        lambda date: alignment_html(align, date),
        date=Choice(tr("date", "日期"), options, options[days[0]]),
    )


def depth_figure(
    gradients: Callable[[str, int], Sequence[float]], depths: Sequence[int] = range(4, 49, 4)
) -> LiveFigure:
    """gradients(order, depth) gives one gradient size for each layer."""

    def draw(order: str, depth: int) -> str:
        sizes = gradients(order, depth)
        top = max(sizes) or 1.0  # a scale for each picture, since they differ tenfold
        bars = "".join(
            f'<div title="{layer}: {size:.3f}" style="flex:1;background:{SKY};'
            f'height:{100 * size / top:.1f}%"></div>'
            for layer, size in enumerate(sizes, start=1)
        )
        upwards = tr(
            f"↑ gradient size, 0 to <b>{top:.2f}</b>", f"↑ 梯度大小，0 到 <b>{top:.2f}</b>"
        )
        across = tr(
            f"layer 1 ({sizes[0]:.3f}) → layer {depth} ({sizes[-1]:.3f})",
            f"第 1 层（{sizes[0]:.3f}）→ 第 {depth} 层（{sizes[-1]:.3f}）",
        )
        return (
            f'{upwards}<div style="display:flex;align-items:flex-end;gap:2px;height:160px;'
            f'max-width:600px;border:solid #888;border-width:0 0 1px 1px">{bars}</div>{across}'
        )

    placements = {"Pre-Norm": "pre", "Post-Norm": "post"}
    return LiveFigure(
        draw,
        order=Choice(tr("norm placement", "归一化位置"), placements, "pre"),
        depth=Slider(tr("depth", "层数"), depths, 12 if 12 in depths else depths[0]),
    )


def cache_figure(
    model: DecoderOnly, prompt: Tensor, vocabulary: Vocabulary, n_steps: int
) -> LiveFigure:
    """Greedy decoding from prompt, (1, seq_len). Shows the last layer's weights at one step."""

    @torch.no_grad()
    def draw(step: int, cached: bool) -> str:
        ids, cache, n_read = prompt, KVCache() if cached else None, 0
        with record_attention(model) as maps:
            for _ in range(step):
                unread = ids if cache is None else ids[:, cache.length :]
                n_read += unread.shape[1]
                ids = torch.cat([ids, model(unread, cache=cache)[:, -1:].argmax(dim=-1)], dim=1)
        *keys, new = [vocabulary.tokens[index] for index in ids[0].tolist()]
        weights = list(maps.values())[-1][0].mean(dim=0)  # (n_queries, n_keys)
        n_kept = cache.length if cache is not None else 0
        phase = tr("Prefill: ", "预填充：") if step == 1 else tr("Decode: ", "解码：")
        title = (phase if cached else tr("No cache: ", "不用缓存：")) + tr(
            f"generates “{new}”. Tokens computed now: {len(weights)}; "
            f"in all: {n_read}. In the cache: {n_kept}.",
            f"生成“{new}”。本步计算了 {len(weights)} 个 token，累计 {n_read} 个；"
            f"缓存中有 {n_kept} 个。",
        )
        queries = keys[-len(weights) :]
        return matrix_html(weights, queries, keys, title=title, corner=query_and_key(), digits=1)

    return LiveFigure(
        draw,
        step=Slider(tr("step", "第几步"), range(1, n_steps + 1), min(2, n_steps)),
        cached=Switch(tr("use the cache", "使用缓存"), True),
    )
