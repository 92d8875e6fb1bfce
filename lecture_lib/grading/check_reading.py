"""Checking a student's reading of a model's source against what the model does."""

import base64
import unicodedata
from dataclasses import replace
from html import escape
from typing import Any

import torch
from torch import nn

from lecture_lib.display.diagrams import plot_steps
from lecture_lib.grading.checking import is_blank
from lecture_lib.grading.result import FAILED, NOT_ATTEMPTED, PASSED, Result, verdict
from lecture_lib.language import tr
from lecture_lib.reading.read_block import FORMULAS, NORM_NAMES, ORDERS, Reading, read_block

PLACES = {order: places for places, order in ORDERS.items()} | {"parallel": (True, False, False)}
# What to look at again, for each place where a norm may stand.
QUESTIONS = [
    (
        "Look at what the attention is called with. Has that value been through a norm?",
        "看看调用注意力时传进去的是什么。这个值经过归一化了吗？",
    ),
    (
        "Follow the attention's output to the addition. Does it pass through a norm on the way?",
        "从注意力的输出追踪到残差相加处，其间经过归一化了吗？",
    ),
    (
        "Follow the residual path from the sum to the next addition. Is there a norm on it?",
        "沿残差通路从相加的结果追踪到下一次相加，其间经过归一化了吗？",
    ),
]
SAME_INPUT = (
    "The norms are where you say. Now look at what the feed-forward network reads: has the "
    "attention's result been added to it yet?",
    "归一化的位置你都找对了。再看前馈网络读到的是什么：注意力的结果已经加进去了吗？",
)
CENTRING = (
    "The norm placement is correct. Now read the norm's own `forward`, whatever its name: is a "
    "mean subtracted?",
    "归一化位置正确。再读归一化层的 `forward`，不要只看名字：其中是否减去了均值？",
)


def plain(word: Any) -> str:
    """ "Pre-Norm" is "pre", and "RMSNorm" is "rms"."""
    return (
        unicodedata.normalize("NFKC", str(word)).lower().strip().removesuffix("norm").strip("-_ ")
    )


def check_reading(model: nn.Module, order: Any, norm: Any) -> Result:
    """A wrong reading is told where to look. The true block is drawn, folded unless it passes."""
    if is_blank(order) or is_blank(norm):
        ask = tr("Fill in the norm placement and the norm type.", "请填写归一化的位置和类型。")
        return verdict(NOT_ATTEMPTED, ask)
    order, norm = plain(order), plain(norm)
    for word, choices in [(order, FORMULAS), (norm, NORM_NAMES)]:
        if word not in choices:
            listed = ", ".join(f'`"{choice}"`' for choice in choices)
            return verdict(FAILED, tr(f"Choose one of {listed}.", f"请从 {listed} 中选一个。"))
    reading = read_block(model, torch.arange(3, 11)[None])
    if reading.order is None or reading.norm is None:
        unsure = tr("This model cannot be checked. ", "无法核对这个模型。")
        return verdict(NOT_ATTEMPTED, unsure + reading.reason)
    result, picture = compare_reading(order, norm, reading.order, reading.norm), drawing(reading)
    if not result:
        label = tr("Show the answer: the block as it runs", "查看答案：这个块实际的结构")
        picture = f'<details><summary style="cursor:pointer">{label}</summary>{picture}</details>'
    return replace(result, html=result.html + picture)


def drawing(reading: Reading) -> str:
    title = f"{reading.order}: {FORMULAS[str(reading.order)]}"
    png = plot_steps(reading.steps, title)._repr_png_()  # type: ignore[attr-defined]
    source = "data:image/png;base64," + base64.b64encode(png).decode("ascii")
    words = escape(f"{title}, {NORM_NAMES[str(reading.norm)]}")
    return f'<img alt="{words}" src="{source}">'


def compare_reading(order: str, norm: str, true_order: str, true_norm: str) -> Result:
    if order != true_order:
        pairs = zip(QUESTIONS, PLACES[order], PLACES[true_order], strict=True)
        return verdict(FAILED, tr(*next((q for q, a, b in pairs if a != b), SAME_INPUT)))
    if norm != true_norm:
        return verdict(FAILED, tr(*CENTRING))
    step = f"`{FORMULAS[order]}`"
    return verdict(
        PASSED,
        tr(
            f"It runs {step}, with {NORM_NAMES[norm]}.",
            f"它运行的是 {step}，用的是 {NORM_NAMES[norm]}。",
        ),
    )
