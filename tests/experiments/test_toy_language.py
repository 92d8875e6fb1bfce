import math
from collections import Counter

import pytest
import torch

from lecture_lib import set_language
from lecture_lib.experiments import toy_language


def cost_of_knowing(context):
    """The loss of a predictor that counts what follows each `context(sentence so far)`."""
    rows = [tuple(row) for row in toy_language.sentences().tolist()]
    pairs = [(context(row[:n]), row[n]) for row in rows for n in range(1, len(row))]
    both, before = Counter(pairs), Counter(seen for seen, _ in pairs)
    return sum(math.log(before[pair[0]] / both[pair]) for pair in pairs) / len(pairs)


def test_each_level_is_what_a_perfect_predictor_with_that_knowledge_pays():
    assert toy_language.entropy() == pytest.approx(cost_of_knowing(lambda past: past))
    assert toy_language.unigram_loss() == pytest.approx(cost_of_knowing(lambda past: None))
    alone = cost_of_knowing(lambda past: (past[-1], len(past)))
    assert toy_language.loss_without_attention() == pytest.approx(alone)


def test_the_floor_needs_attention_and_the_order_of_the_past():
    assert toy_language.loss_without_attention() > toy_language.entropy() + 0.5
    unordered = cost_of_knowing(lambda past: (past[-1], tuple(sorted(past))))
    assert unordered > toy_language.entropy() + 0.05


def test_both_spellings_have_the_same_ids():
    english = toy_language.encode("today Ann helps Bob so Bob thanks Ann .")
    set_language("zh")
    assert toy_language.spell(english) == "今天 小红 帮助 小明 所以 小明 感谢 小红 。"
    assert len(toy_language.vocabulary()) == toy_language.VOCAB_SIZE


def test_a_sentence_must_repeat_its_names_and_answer_its_verb():
    written = [
        "today Ann helps Bob so Bob thanks Ann .",
        "today Ann helps Bob so Ann thanks Bob .",
        "today Ann helps Bob so Bob avoids Ann .",
    ]
    rows = torch.stack([toy_language.encode(text) for text in written])
    assert toy_language.is_grammatical(rows).tolist() == [True, False, False]
    with pytest.raises(ValueError, match=r"\(batch, 9\)"):
        toy_language.is_grammatical(rows[0])


def test_a_word_of_ones_own_is_answered_with_the_words_that_it_knows():
    with pytest.raises(ValueError, match="'Carl'.* today .* Ann Bob .* avoids$"):
        toy_language.encode("today Carl helps")
