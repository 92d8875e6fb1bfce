"""A thing to play with: one attention head of a real model, on the student's own sentence."""

import weakref
from functools import lru_cache
from itertools import groupby

import torch
from ipywidgets import IntSlider, Text
from tokenizers import Tokenizer
from torch import Tensor

from lecture_lib.display.matrices import matrix_html
from lecture_lib.display.playground import Playground
from lecture_lib.experiments.inspection import record_attention
from lecture_lib.language import tr
from lecture_lib.nn.model import DecoderOnly, Encoder

MOST_TOKENS = 96  # GPT-2 spends two or three on a Chinese character
MOST_NUMBERED = 16


@torch.no_grad()
def attention_maps(
    model: DecoderOnly | Encoder, tokenizer: Tokenizer, sentence: str
) -> tuple[list[str], Tensor]:
    """The sentence's tokens as text, and the weights: (layers, heads, queries, keys)."""
    if not sentence.strip():
        raise ValueError(tr("Type a sentence, then press Enter.", "请输入一句话，再按回车。"))
    encoding = tokenizer.encode(sentence)
    if (n := len(encoding.ids)) > MOST_TOKENS:
        raise ValueError(
            tr(
                f"That is {n} tokens, and the picture has room for {MOST_TOKENS}. Shorten it.",
                f"这句话有 {n} 个 token，图里最多放得下 {MOST_TOKENS} 个，请改短一些。",
            )
        )
    with record_attention(model) as maps:
        model.stack(torch.tensor([encoding.ids]))
    # Several tokens may share a character. Each is labelled with it, and with its share: 苹 1/3.
    spans = [(sentence[start:end].strip(), end) for start, end in encoding.offsets]
    labels = []
    for (text, _), run in groupby(zip(spans, encoding.tokens, strict=True), lambda pair: pair[0]):
        names = [text or token for _, token in run]
        shared = text and len(names) > 1
        labels += [f"{x} {n}/{len(names)}" if shared else x for n, x in enumerate(names, start=1)]
    return labels, torch.cat(list(maps.values()))


def head_playground(
    model: DecoderOnly | Encoder, tokenizer: Tokenizer, sentence: str, layer: int = 0, head: int = 0
) -> Playground:
    """Layers and heads count from 0. The model runs once for each sentence."""
    held = weakref.ref(model)  # a widget lives as long as the kernel; the model should not

    @lru_cache(maxsize=8)
    def look(sentence: str) -> tuple[list[str], Tensor]:
        if (live := held()) is None:
            raise ValueError(
                tr(
                    "This model has been unloaded. Load it again, then run this cell again.",
                    "这个模型已经卸载。请重新加载它，再运行这个单元格。",
                )
            )
        return attention_maps(live, tokenizer, sentence)

    def draw(sentence: str, layer: int, head: int) -> str:
        labels, maps = look(sentence)
        title = tr(f"Layer {layer}, head {head}", f"层 {layer}，头 {head}（都从 0 数起）")
        corner = tr("query \\ key", "查询 \\ 键")
        digits = 2 if len(labels) <= MOST_NUMBERED else None
        return matrix_html(
            maps[layer, head], labels, labels, title=title, corner=corner, digits=digits
        )

    n_layers, n_heads = look(sentence)[1].shape[:2]
    return Playground(
        draw,
        sentence=Text(
            sentence,
            description=tr("sentence", "句子"),
            continuous_update=False,
            layout={"width": "95%"},
        ),
        layer=IntSlider(layer, min=0, max=n_layers - 1, description=tr("layer", "层")),
        head=IntSlider(head, min=0, max=n_heads - 1, description=tr("head", "头")),
    )
