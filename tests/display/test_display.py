import datetime
import re
import warnings
from html import unescape

import pytest
import torch

from lecture_lib import causal_mask, make_decoder, set_language
from lecture_lib.compatibility.widgets import (
    cache_playground,
    depth_playground,
    mask_playground,
    two_token_playground,
)
from lecture_lib.display import style
from lecture_lib.display.date_widget import date_playground, read_date
from lecture_lib.display.describing import describe
from lecture_lib.display.figures import plot_bars, plot_curves, plot_matrices
from lecture_lib.display.live import Choice, LiveFigure
from lecture_lib.display.live_figures import depth_figure
from lecture_lib.display.matrices import matrix_html
from lecture_lib.display.tables import Table
from lecture_lib.display.walkthrough import walkthrough
from lecture_lib.experiments.activations import follow
from lecture_lib.experiments.corpus import Vocabulary


def test_chinese_is_drawn_without_a_system_font(monkeypatch):
    monkeypatch.setattr(style, "SIMPLIFIED_FONTS", [])
    style.chinese_font.cache_clear()
    set_language("zh")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns about each missing glyph
        figure = plot_matrices({"因果掩码": causal_mask(2)}, ["苹", "$x^$"], ["果", "〇"])
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_text_stays_text_in_html():
    tag = "<img src=x>"
    assert "<img" not in Table([tag], [[tag]])._repr_html_()
    assert "<img" not in matrix_html([[1.0]], [tag], [tag], title=tag, corner=tag)


def test_the_two_token_playground_follows_the_mask():
    toy = two_token_playground()
    assert ">2.000<" in toy.picture.value
    toy.controls["masked"].value = False
    assert ">2.000<" not in toy.picture.value
    assert toy.picture.value.count(">1.340<") == 2


def test_the_mask_playground_counts_blind_rows():
    toy = mask_playground(4)
    for name, value in {"kind": "causal", "n_pads": 2, "side": "left"}.items():
        toy.controls[name].value = value
    assert "3 of 16 pairs visible; rows that see nothing: 2" in toy.picture.value


@pytest.mark.parametrize(
    "text",
    [
        *["2008-08-24", " 2008/8/24", "20080824", "2008 8 24", "2008。8。24", "2008年8月24号"],
        *[
            "２００８．８．２４",
            "二○○八年八月二十四日",
            "二零零八年八月廿四日",
            "两千零八年八月二十四日",
        ],
    ],
)
def test_a_date_may_be_typed_in_many_ways(text):
    assert read_date(text) == datetime.date(2008, 8, 24)


def test_a_round_year_may_be_said_as_a_number():
    assert read_date("两千年一月一日") == datetime.date(2000, 1, 1)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "three numbers"),
        ("14/07/1932", "year first"),
        ("2023-02-29", "no such day"),
        ("1066-10-14", "1920 to 2049"),
    ],
)
def test_the_date_playground_explains_what_it_cannot_take(text, reason):
    toy = date_playground(lambda date: (["年"], ["first"], torch.ones(1, 1)))
    toy.controls["text"].value = text
    assert reason in toy.picture.value


def test_the_depth_playground_draws_a_bar_for_each_layer():
    toy = depth_playground(lambda order, depth: [0.1] * depth)
    toy.controls["depth"].value = 30
    assert toy.picture.value.count("flex:1") == 30


def test_small_and_large_gradients_both_keep_their_shape():
    figure = depth_figure(lambda order, depth: [0.01, 0.02] if order == "pre" else [3.0, 1.5])
    for order, heights, top in [("pre", [50, 100], "0.02"), ("post", [100, 50], "3.00")]:
        picture = figure.draw(order, 2)
        assert [float(h) for h in re.findall(r"height:([\d.]+)%", picture)] == heights
        assert f"0 to <b>{top}</b>" in picture


def test_the_cache_playground_counts_the_work():
    toy = cache_playground(make_decoder(4), torch.tensor([[0, 1, 2]]), Vocabulary("abcd"), 3)
    assert "now: 1; in all: 4. In the cache: 4" in toy.picture.value
    toy.controls["cached"].value = False
    assert "now: 4; in all: 7. In the cache: 0" in toy.picture.value


def test_a_figure_describes_what_it_plots():
    bars = plot_bars({"slow": [1.0, 3.0], "quick": [7.0]}, xlabel="speed", ylabel="model")
    assert describe(bars) == "model against speed; slow: 2; quick: 7"
    curves = plot_curves(
        {"a": [3.0, 2.0, 1.0]}, xlabel="step", ylabel="loss", levels={"floor": 0.5}
    )
    assert describe(curves) == "loss against step; a: 3 → 1; floor: 0.5"
    assert "by row: 1 2 3" in describe(plot_matrices({"mask": causal_mask(3)}))
    assert "1→2 2→1" in describe(plot_matrices({"weights": [[0.1, 0.9], [0.8, 0.2]]}))


@pytest.mark.parametrize("order", ["pre", "post"])
def test_each_followed_step_is_what_its_line_of_code_computes(order):
    model, ids = make_decoder(9, order=order), torch.tensor([3, 1, 4, 1])
    names = {"ids": ids, "position_ids": torch.arange(4), "head": model.head}
    names |= dict(model.stack.named_children()) | {"softmax": lambda x: x.softmax(-1)}
    steps = follow(model, ids)[1:]
    for number, step in enumerate(steps):
        if step.block:
            block = model.stack.blocks[step.block - 1]
            names["norm"] = block.attention_norm if (number - 1) % 8 < 4 else block.ffn_norm
            names["attention"] = lambda x, block=block: block.attention(x[None], causal_mask(4))[0]
            names["ffn"] = block.ffn
        exec(step.code, names)
        torch.testing.assert_close(names[step.code.split()[0]], step.values)
    assert len(steps) == 19


def test_switching_the_norm_placement_keeps_the_stage():
    def stages(order):
        steps = follow(make_decoder(9, order=order), torch.tensor([3, 1, 4, 1]))
        return [(step.block, step.kind.removeprefix("no ")) for step in steps]

    assert stages("pre") == stages("post")


def test_a_live_figures_words_stay_text():
    tag = "<img src=x>"
    four = {(m, o): make_decoder(1, order=o) for m in (True, False) for o in ("pre", "post")}
    figure = walkthrough(four, [tag, tag], Vocabulary([tag]))
    assert not any("<img" in figure.draw(True, "pre", step) for step in range(1, 21))
    assert "<img" not in unescape(LiveFigure(str, object=Choice(tag, {tag: 1}, 1))._repr_html_())
