"""Showing the library's live source, so that a lesson cannot drift from the code that runs."""

import inspect
import re
import textwrap
from typing import Any

from IPython.display import Markdown

from lecture_lib.language import tr

# What the listings' comments and docstrings say in the Chinese edition. Shapes stay as they are.
CHINESE = {
    "True = may be seen": "True 表示可以看",
    "Return (output, weights). A query that may see no key gets zeros.": (
        "返回 (输出, 权重)。一个键也看不到的查询，得到全 0。"
    ),
    "A row of nothing but -inf would give NaN, so leave it be and zero its weights.": (
        "一整行都是 -inf 会得到 NaN，所以这样的行不填，之后把权重清零。"
    ),
    "# output:": "# 输出：",
    "divides by n": "除以的是 n",
    "Square in float32 at least: 300 squared overflows float16.": (
        "至少用 float32 求平方：300 的平方在 float16 里会溢出。"
    ),
    "The norm is on the branch, so x itself passes through untouched.": (
        "归一化在支路上，x 本身原样通过。"
    ),
    "Add first, then normalise the sum: the norm is on the residual path.": (
        "先相加，再对和做归一化：归一化在残差通路上。"
    ),
    "self-attention, and cross-attention if there is any": "自注意力；有交叉注意力的话，它也在这里",
    "the last sublayer is the feed-forward network": "最后一个子层是前馈网络",
    "1 norm, 2 attention, 3 add": "1 归一化，2 注意力，3 相加",
    "4 norm, 5 feed-forward, 6 add": "4 归一化，5 前馈，6 相加",
    "empty in a decoder-only model": "纯解码器里，它是空的",
    "Append a layer's new keys and values, and return all that it now has.": (
        "把这一层新的键和值接到后面，返回它现有的全部。"
    ),
}


def show_source(*objects: Any, after: str | None = None) -> Markdown:
    """The source of functions, methods or classes, highlighted by the notebook's theme.

    With `after`, the numbers of some exercises, it is folded until the student has done those.
    """
    code = "\n\n".join(textwrap.dedent(inspect.getsource(thing)) for thing in objects)
    code = re.sub(r" *# fmt: skip", "", code)
    for english, chinese in CHINESE.items():
        code = code.replace(english, tr(english, chinese))
    listing = f"```python\n{code}```"
    if after is None:
        return Markdown(listing)
    summary = tr(
        f"The library's code: open it once you have passed exercise {after}",
        f"库里的写法：通过练习 {after} 之后再打开",
    )
    return Markdown(f"<details>\n<summary>{summary}</summary>\n\n{listing}\n\n</details>")
