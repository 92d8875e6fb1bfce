"""The dates have one set of ids and two spellings, and the English one holds no Chinese."""

import datetime
from functools import partial

import pytest
import torch

from lecture_lib import set_language
from lecture_lib.display.date_widget import date_playground, read_date
from lecture_lib.display.live_figures import alignment_html, cache_figure
from lecture_lib.experiments import dates, translators

DAY = datetime.date(1932, 7, 14)


def has_chinese(text):
    return any(character in text for character in dates.GLOSSES)


@pytest.fixture
def translator():
    torch.manual_seed(0)
    return translators.encoder_decoder()


@pytest.mark.parametrize(
    ("day", "english", "chinese"),
    [
        ("1932-07-14", "1 9 3 2 year 7 month 10 4 day", "一九三二年七月十四日"),
        ("2010-12-25", "2 0 1 0 year 10 2 month 2 10 5 day", "二〇一〇年十二月二十五日"),
        ("2000-10-30", "2 0 0 0 year 10 month 3 10 day", "二〇〇〇年十月三十日"),
    ],
)
def test_a_source_is_spelled_in_the_current_language(day, english, chinese):
    source = dates.encode([datetime.date.fromisoformat(day)]).source[0]
    assert dates.spell(source) == english
    set_language("zh")
    assert dates.spell(source) == chinese


def test_a_prompt_and_its_answer_are_spelled_without_their_padding():
    ids = dates.encode([DAY]).as_one_text()[0][0]
    answer = "<start> fourteenth of July nineteen thirty two <end>"
    assert dates.spell(ids) == f"1 9 3 2 year 7 month 10 4 day {answer}"
    set_language("zh")
    assert dates.spell(ids) == f"一九三二年七月十四日 {answer}"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_both_spellings_have_the_same_ids(language):
    set_language(language)
    assert len(dates.vocabulary()) == len(dates.VOCABULARY)  # no two tokens are spelled alike
    pair = dates.encode([DAY])
    source = pair.source[pair.source_mask]
    assert dates.vocabulary().encode(dates.spelled_tokens(source)).equal(source)


def test_the_released_names_still_give_chinese_in_the_english_edition(translator):
    characters = list("一九三二年七月十四日")
    assert dates.tokens(dates.encode([DAY]).source[0]) == characters
    assert translators.alignment(translator, DAY)[0] == characters
    assert "".join(characters) in alignment_html(partial(translators.alignment, translator), DAY)


def test_the_spelled_alignment_has_the_same_weights(translator):
    source, words, weights = translators.spelled_alignment(translator, DAY)
    assert weights.equal(translators.alignment(translator, DAY)[2])
    assert weights.shape == (len(words), len(source))


@pytest.mark.parametrize("text", ["1932-07-14", "", "July", "14/07/1932", "2023-02-29", "1066 1 1"])
def test_the_english_playground_shows_no_chinese(translator, text):
    playground = date_playground(partial(translators.spelled_alignment, translator))
    playground.controls["text"].value = text
    assert playground.picture.value and not has_chinese(playground.picture.value)


def test_the_english_cache_figure_shows_no_chinese():
    pair = dates.encode([DAY])
    prompt = pair.source[pair.source_mask][None]
    figure = cache_figure(translators.decoder(), prompt, dates.vocabulary(), n_steps=2)
    frame = figure.draw(step=1, cached=True)
    assert "Prefill" in frame and ">month<" in frame and not has_chinese(frame)


def test_every_source_can_be_typed_as_the_english_edition_prints_it():
    days = [datetime.date(2010, 1, 1) + datetime.timedelta(n) for n in range(365)]
    assert [read_date(dates.spell(source)) for source in dates.encode(days).source] == days
    assert read_date("1932 Year 7 month 14 day") == DAY
