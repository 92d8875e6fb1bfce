"""Diagrams of a changed part: a mixture of experts, latent attention, and a LoRA adapter."""

from lecture_lib.display.canvas import Canvas, Diagram
from lecture_lib.display.style import BLUE, GREEN, ORANGE, PURPLE, SKY, YELLOW
from lecture_lib.language import tr


def experts_diagram() -> Diagram:
    """One token, four experts, and k = 2. The dimmed experts do not run."""
    title = tr("A mixture of experts, k = 2", "混合专家，k = 2")
    description = tr(
        "A token's vector goes to a router, which chooses experts 1 and 3 of four. Their outputs "
        "are multiplied by the router's weights, 0.73 and 0.27, and added.",
        "一个 token 的向量先进入路由器，路由器从四个专家中选出第 1 个和第 3 个。"
        "两者的输出分别乘以路由器给出的权重 0.73 和 0.27，再相加。",
    )
    canvas = Canvas(340, 310, title, description)
    canvas.box((170, 20), (110, 24), tr("one token", "一个 token"), YELLOW)
    canvas.note((232, 20), "(d_model,)")
    canvas.arrow((170, 32), (170, 56))
    canvas.box((170, 68), (110, 24), tr("router", "路由器"), ORANGE, highlighted=True)
    canvas.note((232, 68), "(n_experts,)")
    for n, weight in enumerate(["× 0.73", "", "× 0.27", ""]):
        x = 50 + 80 * n
        name = tr(f"expert {n + 1}\n(an FFN)", f"专家 {n + 1}\n（前馈网络）")
        canvas.box((x, 142), (76, 40), name, GREEN if weight else None)
        if weight:
            canvas.arrow((170, 80), (170, 98), (x, 98), (x, 122), colour=BLUE, thickness=1.6)
            side = 160 if x < 170 else 180
            canvas.arrow((x, 162), (x, 208), (side, 208), colour=BLUE, thickness=1.6)
            canvas.text((x + 6, 184), weight, align="left")
    canvas.plus((170, 208))
    canvas.arrow((170, 218), (170, 244))
    canvas.box((170, 256), (110, 24), tr("output", "输出"), YELLOW)
    canvas.note((232, 256), "(d_model,)")
    return Diagram([canvas])


def cached_vectors(latent: bool) -> Canvas:
    title = (
        tr("Latent (MLA)", "潜在注意力（MLA）")
        if latent
        else tr("Multi-head (MHA)", "多头注意力（MHA）")
    )
    stored = (
        tr("one latent vector and one key for RoPE", "一个潜向量和一个用于 RoPE 的键")
        if latent
        else tr("every head's key and value", "每个头的键和值")
    )
    description = tr(f"{title}: the cache stores {stored}.", f"{title}：缓存保存{stored}。")
    canvas = Canvas(290, 250, title, description)
    canvas.box((145, 20), (110, 24), tr("one token", "一个 token"), YELLOW)
    canvas.note((206, 20), "(d_model,)")
    for x, name in [(80, tr("keys", "键")), (210, tr("values", "值"))]:
        text = f"{name}\n(n_heads, d_k)"
        canvas.box((x, 176), (110, 40), text, None if latent else SKY, highlighted=not latent)
        start = (190, 110) if latent else (145, 32)
        canvas.arrow(start, (start[0], 132), (x + 20 * latent, 132), (x + 20 * latent, 156))
    if latent:
        canvas.arrow((145, 32), (145, 50), (190, 50), (190, 70))
        canvas.arrow((145, 50), (60, 50), (60, 70))
        canvas.arrow((60, 110), (60, 156))
        canvas.box((190, 90), (110, 40), tr("latent vector", "潜向量") + "\n(512,)", SKY, True)
        canvas.box((60, 90), (100, 40), tr("key for RoPE", "RoPE 的键") + "\n(64,)", SKY, True)
    canvas.note((145, 210), tr("the blue parts are cached", "缓存的是蓝色部分"), align="center")
    return canvas


def latent_diagram() -> Diagram:
    return Diagram([cached_vectors(latent=False), cached_vectors(latent=True)])


def adapter(merged: bool) -> Canvas:
    title = tr("After the merge", "合并之后") if merged else tr("In training", "训练时")
    how = (
        tr("x goes through one matrix, W + s B A.", "x 只经过一个矩阵 W + s B A。")
        if merged
        else tr(
            "x goes through the frozen W, and also through the trained A and B. The two are added.",
            "x 一路经过冻结的 W，另一路经过可训练的 A 和 B，两路的结果相加。",
        )
    )
    canvas = Canvas(180 if merged else 320, 290, title, tr(f"{title}: {how}", f"{title}：{how}"))
    x = 80
    for y, name, shape in [(18, "x", "(in,)"), (244, "y", "(out,)")]:
        canvas.box((x, y), (50, 24), name, YELLOW)
        canvas.note((x + 32, y), shape)
    canvas.arrow((x, 30), (x, 76))
    name = "W + s B A" if merged else tr("W, frozen", "W，冻结")
    canvas.box((x, 120), (110, 88), f"{name}\n(out, in)", PURPLE if merged else None)
    canvas.arrow((x, 164), (x, 232 if merged else 192))
    if not merged:
        canvas.plus((x, 202))
        canvas.arrow((x, 212), (x, 232))
        canvas.arrow((x, 48), (230, 48), (230, 70))
        canvas.box((230, 82), (120, 24), "A  (rank, in)", ORANGE, highlighted=True)
        canvas.arrow((230, 94), (230, 136))
        canvas.note((238, 114), "(rank,)")
        canvas.box((230, 148), (120, 24), "B  (out, rank)", ORANGE, highlighted=True)
        canvas.arrow((230, 160), (230, 202), (x + 10, 202))
        canvas.text((238, 184), "× s", align="left")
    return canvas


def lora_diagram() -> Diagram:
    return Diagram([adapter(merged=False), adapter(merged=True)])
