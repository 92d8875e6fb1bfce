"""Showing the library's live source, so that a lesson cannot drift from the code that runs."""

import inspect
import re
import textwrap
from typing import Any

from IPython.display import Markdown

from lecture_lib.language import tr

# What the listings' comments and docstrings say in the Chinese edition. Shapes stay as they are.
CHINESE = {
    "True = may be seen": "True 表示可见",
    "Return (output, weights). A query that may see no key gets zeros.": (
        "返回 (输出, 权重)。如果一个查询看不到任何键，它的结果全为 0。"
    ),
    "A row with only -inf would give NaN, so we do not fill it, and set its weights to 0.": (
        "整行都是 -inf 会得到 NaN，所以不填充这样的行，而是把它的权重置为 0。"
    ),
    "# output:": "# 输出：",
    "; divides by d_model": "；除以 d_model",
    "Square in float32 at least: 300 squared overflows float16.": (
        "至少用 float32 求平方：300 的平方在 float16 里会溢出。"
    ),
    "The norm is on the branch, so the residual path carries x unchanged.": (
        "归一化在支路上，所以 x 沿残差通路原样传递。"
    ),
    "Add first, then normalise the sum: the norm is on the residual path.": (
        "先相加，再对和做归一化：归一化在残差通路上。"
    ),
    "self-attention, and cross-attention if there is any": "自注意力，以及交叉注意力（如果有）",
    "the last sublayer is the feed-forward network": "最后一个子层是前馈网络",
    "1 norm, 2 attention, 3 add": "1 归一化，2 注意力，3 相加",
    "4 norm, 5 feed-forward, 6 add": "4 归一化，5 前馈，6 相加",
    "empty in a decoder-only model": "在纯解码器模型中为空",
    "Append a layer's new keys and values, and return all that it now has.": (
        "把这一层新的键和值追加到缓存末尾，返回该层全部的键和值。"
    ),
    "each expert runs once, on its own tokens": "每个专家只运行一次，处理分给它的 token",
    "so B A starts at 0": "所以 B A 一开始是 0",
    "A linear layer whose weight acts as W + (alpha / rank) B A.": (
        "一个线性层，它的权重相当于 W + (alpha / rank) B A。"
    ),
    "The same as `answer_only_loss`, but the LM head runs only where a token is scored.": (
        "与 `answer_only_loss` 相同，但语言模型头只在计入损失的位置运行。"
    ),
    "Causal attention for one head, with an online softmax. Each input is (seq_len, d_k).": (
        "单个头的因果注意力，使用在线 softmax。每个输入的形状都是 (seq_len, d_k)。"
    ),
    "The weights as integers of so many bits hold them. `group` neighbours share a scale.": (
        "用给定位数的整数存放之后的权重。相邻的 `group` 个权重共用一个缩放系数。"
    ),
    "Rotate each pair of features (a, b) by its angle.": "把每一对特征 (a, b) 旋转相应的角度。",
}


def labelled_source(thing: Any) -> str:
    """A method's own source does not say whose it is."""
    owner = thing.__qualname__.rpartition(".")[0]
    return (f"# {owner}\n" if owner else "") + textwrap.dedent(inspect.getsource(thing))


def show_source(*objects: Any, after: str | None = None) -> Markdown:
    """The source of functions, methods or classes, highlighted by the notebook's theme.

    With `after`, the numbers of some exercises, it is folded until the student has done those.
    """
    code = "\n\n".join(map(labelled_source, objects))
    code = re.sub(r" *# fmt: skip", "", code)
    for english, chinese in CHINESE.items():
        code = code.replace(english, tr(english, chinese))
    listing = f"```python\n{code}```"
    if after is None:
        return Markdown(listing)
    noun = "exercise" if after.isdigit() else "exercises"
    summary = tr(
        f"The library's code: open it once you have passed {noun} {after}",
        f"库中的实现：请在通过练习的第 {after} 题之后再打开",
    )
    return Markdown(f"<details>\n<summary>{summary}</summary>\n\n{listing}\n\n</details>")
