"""One sentence followed through a decoder, a step at a time: the live figure of lesson 5."""

from collections.abc import Mapping, Sequence
from functools import cache
from html import escape

from torch import Tensor

from lecture_lib.display.live import Choice, LiveFigure, Slider, Switch
from lecture_lib.display.matrices import matrix_html
from lecture_lib.display.style import BLUE, GREY, ORANGE, SKY
from lecture_lib.experiments.activations import Step, follow
from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.language import tr
from lecture_lib.nn.model import DecoderOnly

FULL_COLOUR = 2.5  # the size of a feature at which its colour is deepest
PANEL = "display:inline-block;vertical-align:top;margin:4px 16px 8px 0;width:330px;max-width:100%"
ROW = "display:flex;flex-wrap:wrap;align-items:center;gap:6px;margin:2px 0"
# For each kind of step: its name on the route, and what to see in it.
# fmt: off
WORDS = {
    "tokens": (
        ("tokens", "token"),
        ("Each token is looked up in the vocabulary, and becomes a whole number: its id.",
         "在词表里查出每个 token 的编号，它是一个整数。")),
    "embedding": (
        ("embedding", "嵌入"),
        ("The token embedding and the positional embedding are added. A row is now a token, "
         "and a column one of its features. No row depends on any other yet.",
         "把 token 嵌入和位置嵌入相加。现在每一行是一个 token，"
         "每一列是一个特征。各行之间还没有任何联系。")),
    "norm before": (
        ("norm", "归一化"),
        ("A copy of each row is brought to size 1 and multiplied by the learned γ, for the next "
         "step to read. x itself is left as it is.",
         "把每一行复制一份，缩放到大小为 1，再乘上学到的 γ，供下一步读取。x 本身保持原样。")),
    "no norm before": (
        ("–", "–"),
        ("Pre-Norm has its norm here. Post-Norm has none, so the next step reads x as it is.",
         "Pre-Norm 的归一化在这里。Post-Norm 在这里什么也不做，下一步直接读取 x。")),
    "attention": (
        ("attention", "注意力"),
        ("Each row takes a weighted average of the rows that it may see. This is the only step in "
         "which information moves between tokens.",
         "每一行对自己看得到的那些行做加权平均。只有这一步会在 token 之间传递信息。")),
    "ffn": (
        ("FFN", "前馈"),
        ("The feed-forward network works on each row alone, with what attention has brought it.",
         "前馈网络对每一行单独做变换，其中包含注意力刚刚带来的信息。")),
    "add": (
        ("+", "+"),
        ("The result is added to x, and replaces nothing. That is the residual connection.",
         "把结果加到 x 上，而不是取代它。这就是残差连接。")),
    "norm after": (
        ("norm", "归一化"),
        ("The sum itself is brought back to size 1 and multiplied by the learned γ. So in "
         "Post-Norm, x cannot keep growing.",
         "把相加的结果本身缩放回大小为 1，再乘上学到的 γ。所以在 Post-Norm 里，x 不会越变越大。")),
    "no norm after": (
        ("–", "–"),
        ("Post-Norm has its norm here. Pre-Norm has none, so the sum goes on as it is.",
         "Post-Norm 的归一化在这里。Pre-Norm 在这里什么也不做，相加的结果原样传下去。")),
    "final norm": (
        ("final norm", "最终归一化层"),
        ("Pre-Norm has only ever added to x, so x is normalised once at the end.",
         "Pre-Norm 一路只往 x 上加东西，所以最后要归一化一次。")),
    "no final norm": (
        ("(no final norm)", "（无最终归一化层）"),
        ("Post-Norm's last step was a norm, so there is nothing to do here.",
         "Post-Norm 的最后一步本来就是归一化，这里什么也不用做。")),
    "head": (
        ("probabilities", "概率"),
        ("The LM head turns each row into a logit for every token, and a softmax turns the logits "
         "into probabilities. Every row predicts the token after its own.",
         "语言模型头把每一行变成各个 token 的 logit，softmax 再把它们变成概率。"
         "每一行预测的都是它后面的那个 token。")),
}
# fmt: on


def route(steps: Sequence[Step], now: int) -> str:
    """All the steps, with a frame round those of each block, and the present one lit."""
    groups: list[str] = []
    for number, step in enumerate(steps):
        colour = GREY if step.kind.startswith("no ") else ORANGE if "norm" in step.kind else SKY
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


def word(html: str) -> str:
    """In a column of one width, so that what follows it lines up."""
    return f'<span style="display:inline-block;min-width:3.4em">{html}</span>'


def vectors_panel(tokens: Sequence[str], vectors: Tensor) -> str:
    """A stripe for each feature, and beside each row its root mean square."""

    def stripe(feature: float) -> str:
        depth = round(10 * min(abs(feature) / FULL_COLOUR, 1) ** 0.7)  # small ones show too
        colour = f"hsl({208 if feature > 0 else 25},80%,{98 - 6 * depth}%)"
        return f'<div style="flex:1;background:{colour}"></div>'

    rows = [
        f'{word(token)}<div style="display:flex;flex:1;height:22px">'
        f"{''.join(map(stripe, row.tolist()))}</div>{row.square().mean().sqrt():.2f}"
        for token, row in zip(tokens, vectors, strict=True)
    ]
    return panel(tr("Features (blue +, orange −), size", "特征（蓝正，橙负）与大小"), rows)


def bar(token: str, probability: float) -> str:
    return (
        f'{word(escape(token))}<div style="background:{SKY};height:16px;'
        f'width:{130 * probability:.0f}px"></div>{probability:.0%}'
    )


def step_panels(step: Step, tokens: Sequence[str], vocabulary: Vocabulary) -> str:
    shown = [escape(token) for token in tokens]
    if step.kind == "tokens":
        tile = f"flex:1;padding:8px 4px;border-radius:6px;background:{SKY}44;text-align:center"
        tiles = "".join(
            f'<div style="{tile}"><div>{token}</div>↓<br>{id}</div>'
            for token, id in zip(shown, step.values.tolist(), strict=True)
        )
        return panel(tr("Tokens and their ids", "token 及其编号"), [tiles])
    if step.kind == "head":
        best = zip(shown, *step.values.max(dim=-1), strict=True)
        rows = [f"{word(token)} → {bar(vocabulary.tokens[id], float(p))}" for token, p, id in best]
        return panel(tr("Each row's most likely next token", "每一行概率最大的下一个 token"), rows)
    html = vectors_panel(shown, step.values)
    if step.weights is not None:
        title = tr("Weights: a row looks at a column", "权重：行在看列")
        html += matrix_html(step.weights, tokens, tokens, title=title, digits=1)
    return html


def walkthrough(
    models: Mapping[tuple[bool, str], DecoderOnly], text: Sequence[str], vocabulary: Vocabulary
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
        order=Choice(
            tr("norm placement", "归一化位置"), {"Pre-Norm": "pre", "Post-Norm": "post"}, "pre"
        ),
    )
