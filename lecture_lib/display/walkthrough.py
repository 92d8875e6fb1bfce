"""One sentence followed through a decoder, a step at a time: the live figure of lesson 5."""

from collections.abc import Mapping, Sequence
from functools import cache
from html import escape

from torch import Tensor

from lecture_lib.display.live import Choice, LiveFigure, Slider, Switch
from lecture_lib.display.matrices import matrix_html
from lecture_lib.display.style import BLUE, ORANGE, SKY
from lecture_lib.experiments.activations import Step, follow
from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.language import tr
from lecture_lib.nn.model import DecoderOnly

FULL_COLOUR = 2.5  # the size of a feature at which its colour is deepest
PANEL = "display:inline-block;vertical-align:top;margin:4px 16px 8px 0;width:330px;max-width:100%"
ROW = "display:flex;align-items:center;gap:6px;margin:2px 0"
# For each kind of step: its name on the route, and what to see in it.
# fmt: off
WORDS = {
    "tokens": (
        ("tokens", "token"),
        ("Each character is looked up in the vocabulary, and becomes a whole number: its id.",
         "每个字到词表里查一下，变成一个整数：它的编号。")),
    "embedding": (
        ("embedding", "嵌入"),
        ("Each id picks a learned vector, and its position adds another. A row is now a token, "
         "and a column one of its features. No row knows of any other yet.",
         "每个编号取出一个学到的向量，再加上所在位置的向量。现在每一行是一个 token，"
         "每一列是一个特征。各行之间还互不相识。")),
    "norm before": (
        ("norm", "归一化"),
        ("A copy of each row is brought to size 1 and multiplied by the learned γ, for the next "
         "step to read. x itself is left as it is.",
         "把每一行复制一份，缩放到大小为 1，再乘上学到的 γ，供下一步读取。x 本身保持原样。")),
    "attention": (
        ("attention", "注意力"),
        ("Each row takes a weighted mix of the rows that it may see. This is the only step in "
         "which one token learns of another.",
         "每一行把自己看得到的那些行加权混合。token 之间互通消息，只发生在这一步。")),
    "ffn": (
        ("FFN", "前馈"),
        ("The feed-forward network works on each row alone, with what attention has brought it.",
         "前馈网络单独加工每一行，原料就是注意力刚刚带来的信息。")),
    "add": (
        ("+", "+"),
        ("The result is added to x, and replaces nothing. That is the residual connection.",
         "把结果加到 x 上，而不是取代它。这就是残差连接。")),
    "norm after": (
        ("norm", "归一化"),
        ("The sum itself is brought back to size 1 and multiplied by the learned γ. So in "
         "Post-Norm, x cannot keep growing.",
         "把相加的结果本身缩放回大小为 1，再乘上学到的 γ。所以在 Post-Norm 里，x 不会越变越大。")),
    "final norm": (
        ("final norm", "末端归一化"),
        ("Pre-Norm has only ever added to x, so x is normalised once at the end.",
         "Pre-Norm 一路只往 x 上加东西，所以最后要归一化一次。")),
    "no final norm": (
        ("(no final norm)", "（无末端归一化）"),
        ("Post-Norm's last step was a norm, so there is nothing to do here.",
         "Post-Norm 的最后一步本来就是归一化，这里什么也不用做。")),
    "head": (
        ("probabilities", "概率"),
        ("One matrix turns each row into a score for every token, and a softmax turns the scores "
         "into probabilities. Every row predicts the token after its own.",
         "一个矩阵把每一行变成词表里各个 token 的分数，softmax 再把分数变成概率。"
         "每一行预测的都是它后面的那个 token。")),
}
# fmt: on


def route(steps: Sequence[Step], now: int) -> str:
    """All the steps, with a frame round those of each block, and the present one lit."""
    groups: list[str] = []
    for number, step in enumerate(steps):
        colour = ORANGE if "norm" in step.kind else SKY
        look = f"background:{BLUE};color:#fff" if number == now else f"background:{colour}44"
        chip = f'<span style="padding:1px 6px;border-radius:4px;{look}">'
        chip += f"{tr(*WORDS[step.kind][0])}</span>"
        if number and step.block == steps[number - 1].block:
            groups[-1] += chip
        else:
            groups.append(tr(f"block {step.block}", f"块 {step.block}") * bool(step.block) + chip)
    box = "display:flex;flex-wrap:wrap;align-items:center;gap:3px;font-size:13px"
    frame = "border:1px solid #888;border-radius:6px;padding:3px 5px"
    inside = "".join(f'<div style="{box};{frame}">{group}</div>' for group in groups)
    return f'<div style="{box}">{inside}</div>'


def panel(title: str, rows: Sequence[str]) -> str:
    lines = "".join(f'<div style="{ROW}">{row}</div>' for row in rows)
    return f'<div style="{PANEL}"><b>{title}</b>{lines}</div>'


def vectors_panel(tokens: Sequence[str], vectors: Tensor) -> str:
    """A stripe for each feature, and beside each row its root mean square."""

    def stripe(feature: float) -> str:
        depth = round(10 * min(abs(feature) / FULL_COLOUR, 1) ** 0.7)  # small ones show too
        colour = f"hsl({208 if feature > 0 else 25},80%,{98 - 6 * depth}%)"
        return f'<div style="flex:1;background:{colour}"></div>'

    rows = [
        f'{token}<div style="display:flex;flex:1;height:22px">{"".join(map(stripe, row.tolist()))}'
        f"</div>{row.square().mean().sqrt():.2f}"
        for token, row in zip(tokens, vectors, strict=True)
    ]
    return panel(tr("Features (blue +, orange −), size", "特征（蓝正，橙负）与大小"), rows)


def bar(token: str, probability: float) -> str:
    return (
        f'{escape(token)}<div style="background:{SKY};height:16px;width:{150 * probability:.0f}px">'
        f"</div>{probability:.0%}"
    )


def step_panels(step: Step, tokens: Sequence[str], vocabulary: Vocabulary) -> str:
    shown = [escape(token) for token in tokens]
    if step.kind == "tokens":
        tile = f"flex:1;padding:8px 0;border-radius:6px;background:{SKY}44;text-align:center"
        tiles = "".join(
            f'<div style="{tile}"><div style="font-size:22px">{token}</div>↓<br>{id}</div>'
            for token, id in zip(shown, step.values.tolist(), strict=True)
        )
        return panel(tr("Tokens and their ids", "token 及其编号"), [tiles])
    if step.kind == "head":
        best = zip(shown, *step.values.max(dim=-1), strict=True)
        rows = [f"{token} → {bar(vocabulary.tokens[id], float(p))}" for token, p, id in best]
        return panel(tr("Each row's likeliest next token", "每一行最看好的下一个 token"), rows)
    html = vectors_panel(shown, step.values)
    if step.weights is not None:
        title = tr("Weights: a row looks at a column", "权重：行在看列")
        html += matrix_html(step.weights, tokens, tokens, title=title, digits=1)
    return html


def walkthrough(
    models: Mapping[tuple[bool, str], DecoderOnly], text: str, vocabulary: Vocabulary
) -> LiveFigure:
    """`models` has one for each (masked, order), all equally deep. The weights are heads' means."""
    tokens = list(text)

    @cache
    def steps_of(masked: bool, order: str) -> list[Step]:
        return follow(models[masked, order], vocabulary.encode(text))

    def draw(masked: bool, order: str, step: int) -> str:
        steps = steps_of(masked, order)
        now = steps[step - 1]
        likeliest = zip(*steps[-1].values[-1].topk(min(4, len(vocabulary))), strict=True)
        ending = [bar(vocabulary.tokens[id], float(p)) for p, id in likeliest]
        return (
            f'{route(steps, step - 1)}<p style="margin:8px 0;min-height:4.6em">'
            f"<code>{now.code}</code><br>{tr(*WORDS[now.kind][1])}</p>"
            + step_panels(now, tokens, vocabulary)
            + panel(tr("The next token, after all steps", "走完全程后，下一个 token"), ending)
        )

    return LiveFigure(
        draw,
        step=Slider(tr("step", "第几步"), range(1, len(steps_of(True, "pre")) + 1), 1),
        masked=Switch(tr("causal mask", "因果掩码"), True),
        order=Choice(tr("order", "顺序"), {"Pre-Norm": "pre", "Post-Norm": "post"}, "pre"),
    )
