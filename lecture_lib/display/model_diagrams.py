"""Diagrams of whole models and of a block. As in the papers, data flows from bottom to top."""

from collections.abc import Collection, Sequence

from lecture_lib.display.canvas import Canvas, Diagram, Point
from lecture_lib.display.style import GREEN, ORANGE, PURPLE, RED, SKY, YELLOW
from lecture_lib.language import tr

# Each part of a decoder: its colour, and its label in English and in Chinese.
PARTS = {
    "ids": (YELLOW, "token ids", "token 编号"),
    "embedding": (PURPLE, "token embedding", "token 嵌入"),
    "positions": (PURPLE, "positional encoding", "位置编码"),
    "norm": (ORANGE, "norm", "归一化"),
    "attention": (SKY, "causal self-attention", "因果自注意力"),
    "add": (SKY, "residual connection", "残差连接"),
    "ffn": (GREEN, "feed-forward network", "前馈网络"),
    "final norm": (ORANGE, "final norm", "最终归一化层"),
    "head": (PURPLE, "LM head", "语言模型头"),
    "logits": (YELLOW, "logits", "logits"),
}
VECTORS = "(batch, seq_len, d_model)"
PATH, BRANCH = 80, 210  # the x of the residual path, and of the branch beside it
STEP = 108  # the height of one residual step


def label(part: str) -> str:
    return tr(*PARTS[part][1:])


def draw_part(
    canvas: Canvas, part: str, at: Point, lit: Collection[str] = (), number: int = 0
) -> None:
    """If any parts are lit, the others are dimmed."""
    colour = PARTS[part][0] if part in lit or not lit else None
    text = f"{number}  {label(part)}" if number else label(part)
    wide = 172 if at[0] == BRANCH else 130
    canvas.box(at, (wide, 24), text, colour, highlighted=part in lit)


def draw_block(canvas: Canvas, y: float, lit: Collection[str] = (), numbered: bool = False) -> None:
    """A Pre-Norm block's two branches. They leave the residual path at y, and one step higher."""
    for n, sublayer in enumerate(["attention", "ffn"]):
        low, first = y + n * STEP, 3 * n + 1
        canvas.arrow((PATH, low), (BRANCH, low), (BRANCH, low + 14))
        draw_part(canvas, "norm", (BRANCH, low + 26), lit, first * numbered)
        canvas.arrow((BRANCH, low + 38), (BRANCH, low + 50))
        draw_part(canvas, sublayer, (BRANCH, low + 62), lit, (first + 1) * numbered)
        canvas.arrow((BRANCH, low + 74), (BRANCH, low + 88), (PATH + 10, low + 88))
        canvas.plus((PATH, low + 88), SKY if "add" in lit else "white", "add" in lit)
        if numbered:
            canvas.text((PATH - 16, low + 88), f"{first + 2} " + tr("add", "相加"), align="right")


def decoder_map(*lit: str) -> Diagram:
    """A whole decoder, with the named parts highlighted. The names are the keys of PARTS."""
    if unknown := [part for part in lit if part not in PARTS]:
        raise ValueError(f"There is no part {unknown[0]!r}. The parts are {list(PARTS)}.")
    description = tr("A decoder, from bottom to top: ", "解码器，自下而上依次是：")
    description += tr(", ", "、").join(map(label, PARTS))
    if lit:
        description += tr(". Highlighted: ", "。突出显示：") + tr(", ", "、").join(map(label, lit))
    canvas = Canvas(330, 504, tr("A decoder-only Transformer", "纯解码器 Transformer"), description)

    canvas.arrow((PATH, 32), (PATH, 44))
    canvas.residual_path((PATH, 68), (PATH, 372))
    canvas.arrow((PATH, 396), (PATH, 408))
    canvas.arrow((PATH, 432), (PATH, 444))
    for part, y in {
        "ids": 20,
        "embedding": 56,
        "final norm": 384,
        "head": 420,
        "logits": 456,
    }.items():
        draw_part(canvas, part, (PATH, y), lit)
    draw_part(canvas, "positions", (BRANCH, 92), lit)
    canvas.arrow((BRANCH - 86, 92), (PATH + 10, 92))
    canvas.plus((PATH, 92))
    canvas.frame((15, 118), (312, 346))
    canvas.text((46, 232), tr("block\n× N", "块\n× N"))
    draw_block(canvas, 132, lit)
    shapes = {
        20: "(batch, seq_len)",
        56: VECTORS,
        384: VECTORS,
        456: "(batch, seq_len, vocab_size)",
    }
    for y, shape in shapes.items():
        canvas.note((152, y), shape)
    return Diagram([canvas])


def block_diagram() -> Diagram:
    """The six steps of a Pre-Norm decoder block."""
    description = tr(
        "One block. From bottom to top: 1 norm, 2 causal self-attention, 3 add to x, 4 norm, "
        "5 feed-forward network, 6 add to x. The residual stream passes straight through.",
        "一个块，自下而上依次是：1 归一化，2 因果自注意力，3 加到 x 上，4 归一化，5 前馈网络，"
        "6 加到 x 上。残差流从中直接穿过。",
    )
    canvas = Canvas(330, 324, tr("One block", "一个块"), description)
    canvas.residual_path((PATH, 28), (PATH, 272))
    draw_block(canvas, 46, numbered=True)
    for y, name in [(16, tr("input x", "输入 x")), (284, tr("output", "输出"))]:
        canvas.text((PATH, y), name)
        canvas.note((126, y), VECTORS)
    return Diagram([canvas])


def norm_placement(after: bool) -> Canvas:
    title = "Post-Norm" if after else "Pre-Norm"
    formula = "norm(x + sublayer(x))" if after else "x + sublayer(norm(x))"
    where = tr("on the residual path", "在残差通路上") if after else tr("on the branch", "在支路上")
    description = tr(
        f"{title}: {formula}. The norm is {where}.", f"{title}：{formula}。归一化{where}。"
    )
    canvas, path, branch = Canvas(250, 280, title, description), 60, 165
    canvas.text((path, 16), "x")
    canvas.note((path + 16, 16), VECTORS)
    canvas.residual_path((path, 28), (path, 222))
    canvas.text((20, 234), formula, align="left")
    canvas.arrow((path, 46), (branch, 46), (branch, 104))
    canvas.box((branch, 116), (100, 24), tr("sublayer", "子层"), SKY)
    canvas.arrow((branch, 128), (branch, 148), (path + 10, 148))
    canvas.plus((path, 148))
    canvas.box((path, 186) if after else (branch, 74), (100, 24), label("norm"), ORANGE, True)
    return canvas


def norm_placements() -> Diagram:
    """Post-Norm beside Pre-Norm. The thick line is the residual path."""
    return Diagram([norm_placement(after=True), norm_placement(after=False)])


def draw_stack(
    canvas: Canvas,
    x: float,
    name: str,
    given: str,
    sublayers: Sequence[tuple[str, str]],
    lit: str = "",
) -> float:
    """An input, its embedding, and blocks of these (label, colour). Returns the y of the top."""
    top = 106 + 56 * len(sublayers)
    canvas.note((x, 24), given, align="center")
    canvas.arrow((x, 44), (x, 58))
    canvas.box((x, 70), (116, 24), tr("embedding", "嵌入"), PURPLE)
    canvas.frame((x - 68, 98), (x + 68, top + 8))
    canvas.text((x - 8, top - 6), name, align="right")
    canvas.text((x + 10, top - 6), "× N", align="left")
    for n, (text, colour) in enumerate(sublayers):
        canvas.arrow((x, 82 + 56 * n), (x, 108 + 56 * n))
        canvas.box((x, 126 + 56 * n), (116, 36), text, colour, highlighted=text == lit)
    return top - 18


def draw_output(canvas: Canvas, x: float, y: float, head: str, result: str) -> None:
    canvas.arrow((x, y), (x, y + 40))
    canvas.box((x, y + 52), (116, 24), head, PURPLE)
    canvas.arrow((x, y + 64), (x, y + 78))
    canvas.note((x, y + 98), result, align="center")


def sublayer_labels() -> list[tuple[str, str]]:
    return [
        (tr("bidirectional\nself-attention", "双向\n自注意力"), YELLOW),
        (tr("causal\nself-attention", "因果\n自注意力"), SKY),
        (tr("cross-attention", "交叉注意力"), RED),
        (tr("feed-forward\nnetwork", "前馈网络"), GREEN),
    ]


def one_stack(causal: bool) -> Canvas:
    both_ways, one_way, _, ffn = sublayer_labels()
    attention = one_way if causal else both_ways
    title = (
        tr("Decoder-only (GPT)", "纯解码器（GPT）")
        if causal
        else tr("Encoder (BERT)", "编码器（BERT）")
    )
    result = (
        tr("the next token", "下一个 token") if causal else tr("a label or a token", "标签或 token")
    )
    description = tr(
        f"{title}: one stack of {attention[0]} and feed-forward networks. It predicts {result}.",
        f"{title}：一个由{attention[0]}和前馈网络组成的堆叠，预测{result}。",
    )
    canvas = Canvas(156, 412, title, description.replace("\n", tr(" ", "")))
    name = tr("decoder", "解码器") if causal else tr("encoder", "编码器")
    top = draw_stack(canvas, 78, name, tr("text", "文本") + "\n(batch, seq_len)", [attention, ffn])
    head = label("head") if causal else tr("task head", "任务头")
    draw_output(canvas, 78, top, head, f"{result}\n" + tr("at each position", "（每个位置一个）"))
    return canvas


def two_stacks(cross_lit: bool) -> Canvas:
    both_ways, one_way, cross, ffn = sublayer_labels()
    description = tr(
        "Encoder-decoder: the encoder reads the source with bidirectional self-attention. Each "
        "decoder block has causal self-attention, cross-attention and a feed-forward network. "
        "Cross-attention takes Q from the decoder, and K and V from the encoder's output.",
        "编码器-解码器：编码器用双向自注意力读源句；解码器的每个块依次是因果自注意力、交叉注意力和"
        "前馈网络。交叉注意力的 Q 来自解码器，K 和 V 来自编码器的输出。",
    )
    canvas = Canvas(330, 412, tr("Encoder-decoder (T5)", "编码器-解码器（T5）"), description)
    source = tr("source", "源句") + "\n(batch, n_source)"
    target = tr("target so far", "已生成的目标句") + "\n(batch, n_target)"
    encoder_top = draw_stack(canvas, 76, tr("encoder", "编码器"), source, [both_ways, ffn])
    top = draw_stack(
        canvas,
        254,
        tr("decoder", "解码器"),
        target,
        [one_way, cross, ffn],
        cross[0] if cross_lit else "",
    )
    canvas.arrow(
        (76, encoder_top), (76, 244), (165, 244), (165, 182), (196, 182), colour=RED, thickness=1.6
    )
    canvas.text((148, 254), "K, V", colour=RED)
    canvas.text((268, 154), "Q", colour=RED)
    canvas.note((8, 284), tr("encoder output", "编码器的输出") + "\n(batch, n_source, d_model)")
    result = tr("the next token\nat each position", "下一个 token\n（每个位置一个）")
    draw_output(canvas, 254, top, label("head"), result)
    return canvas


def three_architectures() -> Diagram:
    """The norms and the residual connections are left out, since all three have them."""
    return Diagram([one_stack(causal=False), one_stack(causal=True), two_stacks(cross_lit=False)])


def encoder_decoder() -> Diagram:
    return Diagram([two_stacks(cross_lit=True)])
