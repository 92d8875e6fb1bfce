import warnings
from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from lecture_lib import set_language
from lecture_lib.display import (
    attention_diagrams,
    inference_diagrams,
    model_diagrams,
    variant_diagrams,
)
from lecture_lib.display.model_diagrams import decoder_map

PHONE = 390  # pixels
DIAGRAMS = [
    model_diagrams.decoder_map,
    model_diagrams.block_diagram,
    model_diagrams.norm_placements,
    model_diagrams.three_architectures,
    model_diagrams.encoder_decoder,
    attention_diagrams.heads_diagram,
    attention_diagrams.cache_diagram,
    attention_diagrams.rope_diagram,
    attention_diagrams.grouped_query_diagram,
    variant_diagrams.experts_diagram,
    variant_diagrams.latent_diagram,
    variant_diagrams.lora_diagram,
    inference_diagrams.blockwise_diagram,
    inference_diagrams.draft_diagram,
    inference_diagrams.pages_diagram,
]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("draw", DIAGRAMS)
def test_a_panel_fits_a_phone_and_no_label_is_cut_off_or_covered(draw, language):
    set_language(language)
    for panel in draw().panels:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # matplotlib warns about each missing glyph
            renderer = FigureCanvasAgg(panel.figure).get_renderer()
            labels = [(t.get_text(), t.get_window_extent(renderer)) for t in panel.ax.texts]
        labels = [(text, box.padded(-1.5)) for text, box in labels if text]
        whole = panel.figure.bbox
        assert panel.width <= PHONE and len(panel.description) > 20
        assert not [t for t, b in labels if not (whole.contains(*b.p0) and whole.contains(*b.p1))]
        assert not [(s, t) for (s, a), (t, b) in combinations(labels, 2) if a.overlaps(b)]


def test_the_map_lights_the_part_in_hand_and_refuses_an_unknown_one():
    assert decoder_map("attention")._repr_html_() != decoder_map("ffn")._repr_html_()
    with pytest.raises(ValueError, match="attention"):
        decoder_map("atention")
