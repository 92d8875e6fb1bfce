"""Diagrams of what happens inside attention: heads, the KV cache, RoPE and grouped queries."""

import math

from matplotlib.patches import Arc, Circle

from lecture_lib.display.canvas import Canvas, Diagram, Point
from lecture_lib.display.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, YELLOW
from lecture_lib.language import tr

HEAD_COLOURS = [SKY, ORANGE, GREEN, PURPLE, YELLOW, RED]
DEGREES_PER_POSITION = 20


def draw_slices(canvas: Canvas, at: Point) -> list[float]:
    """A matrix whose columns are cut into four heads. Returns the x of each slice."""
    centres = [at[0] + 16 * (head - 1.5) for head in range(4)]
    for x, colour in zip(centres, HEAD_COLOURS, strict=False):
        canvas.box((x, at[1]), (16, 36), "", colour)
    return centres


def heads_diagram() -> Diagram:
    """Q, K and V of one text, through the split into four heads and back."""
    description = tr(
        "Multi-head attention. Three linear layers turn x into Q, K and V. Each is cut into four "
        "slices. Head i runs attention on slice i of all three. The four results are concatenated, "
        "and pass through the output projection.",
        "多头注意力：三个线性层把 x 变成 Q、K、V，各切成四段；第 i 个头用三者的第 i 段做注意力；"
        "四个结果拼接之后，再经过输出投影。",
    )
    canvas = Canvas(330, 468, tr("Multi-head attention", "多头注意力"), description)
    heads = [48 + 78 * head for head in range(4)]
    canvas.box((165, 20), (64, 24), "x", YELLOW)
    for x, name in [(65, "Q"), (165, "K"), (265, "V")]:
        canvas.arrow((165, 32), (165, 44), (x, 44), (x, 58))
        canvas.box((x, 70), (64, 24), f"$W_{name}$", "white")
        canvas.arrow((x, 82), (x, 98))
        canvas.text((x - 42, 116), name, size=15)
        for start, end, colour in zip(
            draw_slices(canvas, (x, 116)), heads, HEAD_COLOURS, strict=False
        ):
            canvas.arrow((start, 134), (end + (x - 165) / 6, 196), colour=colour)
    joined = draw_slices(canvas, (165, 326))
    for n, (x, top, colour) in enumerate(zip(heads, joined, HEAD_COLOURS, strict=False), start=1):
        canvas.box((x, 224), (72, 56), "", colour)
        canvas.text((x, 233), tr(f"head {n}", f"第 {n} 个头"))
        canvas.text((x, 212), "(seq_len, d_k)", size=10.5)
        canvas.arrow((x, 252), (x, 284), (top, 308), colour=colour)
    canvas.box((165, 270), (306, 22), "", "white")
    canvas.text((165, 270), tr("each head: ", "每个头：") + r"softmax($QK^\top / \sqrt{d_k}$) $V$")
    canvas.text((122, 326), tr("concatenate", "拼接"), align="right")
    canvas.arrow((165, 344), (165, 362))
    canvas.box((165, 374), (64, 24), "$W_O$", "white")
    canvas.arrow((165, 386), (165, 404))
    canvas.box((165, 416), (64, 24), tr("output", "输出"), YELLOW)
    for y in (20, 326, 416):
        canvas.note((204, y), "(seq_len, d_model)")
    return Diagram([canvas])


def cache_step(title: str, words: list[str], n_cached: int, n_total: int) -> Canvas:
    n_new = n_total - n_cached
    description = tr(
        f"{title}: {n_new} new and {n_cached} cached tokens. The cache then holds {n_total} keys "
        f"and {n_total} values, and the model predicts “{words[n_total]}”.",
        f"{title}：{n_new} 个新 token，{n_cached} 个已缓存的 token。此后缓存里有 {n_total} 个键和 "
        f"{n_total} 个值，模型预测出“{words[n_total]}”。",
    )
    canvas = Canvas(max(200, 44 * n_total + 30), 316, title, description)
    xs = [canvas.width / 2 + 44 * (t - (n_total - 1) / 2) for t in range(n_total)]
    middle = canvas.width / 2
    canvas.frame((xs[0] - 26, 52), (xs[-1] + 26, 140))
    canvas.note((middle, 128), tr("cache: ", "缓存：") + f"({n_total}, d_k) × 2", align="center")
    for t, x in enumerate(xs):
        is_new = t >= n_cached
        for y, name in [(72, "v"), (100, "k")]:
            canvas.box((x, y), (38, 24), f"${name}_{t + 1}$", SKY if is_new else None)
        if is_new:
            canvas.box((x, 20), (42, 24), words[t], YELLOW)
            canvas.arrow((x, 32), (x, 60))
    canvas.arrow((middle, 140), (middle, 164))
    queries = "queries" if n_new > 1 else "query"
    scores = tr(f"{n_new} {queries} × {n_total} keys", f"{n_new} 个查询 × {n_total} 个键")
    canvas.box((middle, 186), (150, 44), tr("attention\n", "注意力\n") + scores, GREEN)
    canvas.arrow((middle, 208), (middle, 234))
    canvas.box((middle, 246), (60, 24), words[n_total], YELLOW)
    canvas.note((middle, 272), tr("the next token", "下一个 token"), align="center")
    return canvas


def cache_diagram() -> Diagram:
    """One head of one layer, through a prefill and two decode steps. Grey entries are reused."""
    words = tr("today Ann helps Bob so Bob", "今天 小红 帮助 小明 所以 小明").split()
    return Diagram(
        [
            cache_step(tr("Prefill", "预填充"), words, 0, 3),
            cache_step(tr("Decode, step 1", "解码第 1 步"), words, 3, 4),
            cache_step(tr("Decode, step 2", "解码第 2 步"), words, 4, 5),
        ]
    )


def rotated_pair(query_position: int, key_position: int) -> Canvas:
    before = {"q": 0, "k": -40}  # the directions of the two vectors, in degrees
    positions = {"q": query_position, "k": key_position}
    after = {name: before[name] + DEGREES_PER_POSITION * positions[name] for name in before}
    between = after["q"] - after["k"]
    title = tr(
        f"q at position {query_position}, k at {key_position}",
        f"q 在位置 {query_position}，k 在位置 {key_position}",
    )
    description = title + tr(
        f": the angle between them is {between}°.", f"：两者的夹角是 {between}°。"
    )
    canvas, centre = Canvas(270, 300, title, description), (135, 160)

    def point(degrees: float, radius: float) -> Point:
        angle = math.radians(degrees)
        return centre[0] + radius * math.cos(angle), centre[1] + radius * math.sin(angle)

    canvas.ax.add_patch(Circle(centre, 88, fill=False, edgecolor="#CCCCCC"))
    canvas.ax.add_patch(Arc(centre, 56, 56, theta1=after["k"], theta2=after["q"]))
    canvas.text(point(after["k"] + between / 2, 44), f"{between}°")
    for name, colour, y in [("q", BLUE, 44), ("k", RED, 26)]:
        canvas.arrow(centre, point(before[name], 88), colour="#BBBBBB")
        canvas.text(point(before[name], 99), name, colour=GREY)
        canvas.arrow(centre, point(after[name], 88), colour=colour, thickness=2)
        canvas.text(point(after[name], 100), name, size=15, colour=colour)
        angle = f"{positions[name]} × {DEGREES_PER_POSITION}°"
        rule = tr(f"{name} is rotated by {angle}", f"{name} 旋转了 {angle}")
        canvas.text((135, y), rule, colour=colour)
    return canvas


def rope_diagram() -> Diagram:
    """One pair of features of a query and of a key. The grey arrows are before the rotation."""
    return Diagram([rotated_pair(3, 1), rotated_pair(10, 8)])


def shared_heads(title: str, n_kv_heads: int) -> Canvas:
    description = tr(
        f"{title}: 6 query heads use {n_kv_heads} key and value heads.",
        f"{title}：6 个查询头使用 {n_kv_heads} 组键头和值头。",
    )
    canvas, group = Canvas(220, 196, title, description), 6 // n_kv_heads
    for shared in range(n_kv_heads):
        xs = [30 + 32 * head for head in range(shared * group, (shared + 1) * group)]
        middle, colour = sum(xs) / group, HEAD_COLOURS[shared]
        canvas.box((middle, 58), (26, 40), "K\nV", colour)
        for x in xs:
            canvas.arrow((middle, 78), (x, 124))
            canvas.box((x, 138), (26, 28), "Q", colour)
    shape = f"({n_kv_heads}, seq_len, d_k) × 2"
    canvas.note((110, 18), tr("cache: ", "缓存：") + shape, align="center")
    return canvas


def grouped_query_diagram() -> Diagram:
    """Six query heads, with six, two and one key and value heads."""
    return Diagram(
        [
            shared_heads(tr("Multi-head (MHA)", "多头注意力（MHA）"), 6),
            shared_heads(tr("Grouped-query (GQA)", "分组查询注意力（GQA）"), 2),
            shared_heads(tr("Multi-query (MQA)", "多查询注意力（MQA）"), 1),
        ]
    )
