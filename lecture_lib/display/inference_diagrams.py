"""Diagrams of fast inference: attention in blocks, a draft that is verified, and a paged cache."""

from lecture_lib.display.canvas import Canvas, Diagram
from lecture_lib.display.style import GREEN, ORANGE, RED, SKY, YELLOW
from lecture_lib.language import tr


def blockwise_diagram() -> Diagram:
    title = tr("Attention, one block of keys at a time", "每次只处理一块键的注意力")
    description = tr(
        "Three blocks of keys and values are read in turn. Each updates the running maximum m, "
        "the sum l and the weighted sum o. The output is o / l.",
        "依次读入三块键和值。每一块都会更新最大值 m、总和 l 与加权和 o。最后输出 o / l。",
    )
    canvas = Canvas(350, 270, title, description)
    for n, x in enumerate([58, 175, 292]):
        keys = tr(f"K, V block {n + 1}", f"K、V 第 {n + 1} 块")
        canvas.box((x, 30), (104, 40), f"{keys}\n(block, d_k)", YELLOW)
        canvas.arrow((x, 50), (x, 72))
        canvas.box((x, 92), (108, 40), tr("scores", "分数") + "\n(seq_len, block)", SKY)
        canvas.arrow((x, 112), (x, 140))
        canvas.box((x, 152), (76, 24), "m, l, o", ORANGE, highlighted=True)
        if n:
            canvas.arrow((x - 79, 152), (x - 38, 152))
    canvas.arrow((292, 164), (292, 190))
    canvas.box((292, 210), (104, 40), "o / l\n(seq_len, d_k)", GREEN)
    canvas.note(
        (10, 200), tr("each block's scores are\nthrown away after use", "每一块的分数\n用完即丢弃")
    )
    return Diagram([canvas])


def draft_diagram() -> Diagram:
    given = tr("the cat sat on a", "小猫 坐 在 一 张").split()
    picked = tr("cat sat on the mat", "坐 在 一 块 桌子").split()
    title = tr("One pass verifies a draft of four", "一次前向传播验证四个草稿 token")
    description = tr(
        "The model reads the last token and a draft of four. Its first three picks agree with the "
        "draft. Its fourth differs, and replaces the draft's token. Its fifth is thrown away.",
        "模型读入最后一个 token 和四个草稿 token。它的前三个选择与草稿一致；第四个不同，"
        "于是取代草稿的那个 token；第五个被丢弃。",
    )
    canvas = Canvas(340, 260, title, description)
    for n, colour in enumerate([GREEN, GREEN, GREEN, RED, None]):
        x = 42 + 64 * n
        canvas.box((x, 44), (54, 24), given[n], ORANGE if n else YELLOW)
        canvas.arrow((x, 56), (x, 86))
        canvas.arrow((x, 126), (x, 156))
        canvas.box((x, 168), (54, 24), picked[n], colour, highlighted=colour == RED)
    canvas.box(
        (170, 106), (320, 40), tr("the model, with its causal mask", "带因果掩码的模型"), SKY
    )
    canvas.note((42, 18), tr("text", "已有文本"), align="center")
    canvas.note((202, 18), tr("the draft", "草稿"), align="center")
    canvas.note((106, 198), tr("as drafted: accepted", "与草稿一致：接受"), align="center")
    canvas.note((234, 204), tr("differs:\nkept", "不同：\n取代草稿"), align="center")
    canvas.note((298, 204), tr("thrown\naway", "丢弃"), align="center")
    return Diagram([canvas])


def pages_diagram() -> Diagram:
    title = tr("A paged KV cache", "分页的 KV 缓存")
    description = tr(
        "Memory is cut into six pages. Text A uses pages 0, 3 and 4, text B uses pages 1 and 5, "
        "and page 2 is free. Each text has a table of its pages.",
        "内存被分成六页。文本 A 使用第 0、3、4 页，文本 B 使用第 1、5 页，第 2 页空闲。"
        "每段文本都有一张自己的页表。",
    )
    canvas = Canvas(340, 220, title, description)
    texts = {"A": (90, SKY, [0, 3, 4]), "B": (250, ORANGE, [1, 5])}
    canvas.box((144, 138), (46, 40), "2\n" + tr("free", "空闲"), None)
    for name, (x, colour, pages) in texts.items():
        table = tr(f"text {name}\npages ", f"文本 {name}\n页表：") + ", ".join(map(str, pages))
        canvas.box((x, 32), (120, 40), table, colour)
        for page in pages:
            canvas.box((40 + 52 * page, 138), (46, 40), f"{page}\nK, V", colour)
            canvas.arrow((x, 52), (40 + 52 * page, 118), colour=colour)
    canvas.note((170, 174), tr("each page holds 16 tokens", "每页存放 16 个 token"), align="center")
    return Diagram([canvas])
