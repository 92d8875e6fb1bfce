import datetime
import math
from collections import Counter

import pytest
import torch

from lecture_lib import make_decoder
from lecture_lib.compatibility import grammar
from lecture_lib.experiments import dates
from lecture_lib.experiments.corpus import MAX_VOCABULARY, UNKNOWN, Corpus
from lecture_lib.experiments.inspection import count_flops, record_attention
from lecture_lib.experiments.passages import python_documentation
from lecture_lib.experiments.training import train


def test_the_entropy_is_what_a_perfect_predictor_pays():
    sentences = grammar.sentences()
    starts = Counter(s[:n] for s in sentences for n in range(len(s) + 1))
    costs = [math.log(starts[s[:n]] / starts[s[: n + 1]]) for s in sentences for n in range(len(s))]
    assert len(set(sentences)) == len(sentences)
    assert sum(costs) / len(costs) == pytest.approx(grammar.entropy())


def test_broken_and_unfinished_sentences():
    assert grammar.share_grammatical(["今天小猫在家里吃苹果。今天小"]) == 1
    assert (
        grammar.share_grammatical(["今天小猫在家里喝苹果。", "今天小猫在家里吃苹果。", "在家在家"])
        == 1 / 3
    )


@pytest.mark.parametrize(
    ("date", "chinese", "english"),
    [
        ((1932, 7, 14), "一九三二年七月十四日", "fourteenth of July nineteen thirty two"),
        ((2005, 10, 20), "二〇〇五年十月二十日", "twentieth of October twenty oh five"),
        ((2000, 12, 31), "二〇〇〇年十二月三十一日", "thirty first of December two thousand"),
    ],
)
def test_dates_in_words(date, chinese, english):
    assert (dates.chinese(datetime.date(*date)), dates.english(datetime.date(*date))) == (
        chinese,
        english,
    )


def test_held_out_dates_are_unseen_and_need_their_end_token():
    training, held_out = dates.split()
    assert not set(map(tuple, training.source.tolist())) & set(map(tuple, held_out.source.tolist()))
    right = held_out.target[:, 1:]
    assert held_out.accuracy(right) == 1
    assert held_out.accuracy(right.masked_fill(right == dates.END, dates.PAD)) == 0


def test_a_corpus_caps_its_vocabulary_and_keeps_its_end_apart():
    corpus = Corpus("".join(chr(0x4E00 + i) for i in range(MAX_VOCABULARY + 500)))
    assert len(corpus.vocabulary) == MAX_VOCABULARY
    assert set(corpus.vocabulary.decode(corpus.batch(3, 8, held_out=True).flatten())) == {UNKNOWN}


def test_the_bigram_loss_is_counted_on_the_training_part_and_paid_on_the_rest():
    assert Corpus("abcd" * 500).bigram_loss() < 0.01
    assert Corpus("aabb" * 500).bigram_loss() == pytest.approx(math.log(2), abs=0.01)
    assert Corpus("abcd" * 450 + "dcba" * 50).bigram_loss() > 5


def test_pythons_documentation_is_long_and_repeats_no_paragraph():
    paragraphs = python_documentation().splitlines()
    assert sum(map(len, paragraphs)) > 100_000
    assert len(set(paragraphs)) == len(paragraphs)


def test_the_learning_rate_ramps_up_and_down():
    model, before = torch.nn.Linear(1, 1, bias=False), []
    torch.nn.init.zeros_(model.weight)

    def batch_loss():  # with a constant gradient, Adam moves by exactly the learning rate
        before.append(-model.weight.item())
        return model.weight.sum()

    train(model, batch_loss, 5, lr=1, warmup=2, cooldown=2)
    seen = [*before[1:], -model.weight.item()]
    assert seen == pytest.approx([0.5, 1.5, 2.5, 3.5, 4.0], abs=1e-4)
    assert not model.training
    with pytest.raises(FloatingPointError, match="step 1"):
        train(model, lambda: model.weight.sum() * math.nan, 5)


def test_watching_changes_nothing_and_counts_attention():
    model, ids = make_decoder(10, width=8, n_layers=1), torch.randint(10, (1, 5))
    before = model(ids)
    with record_attention(model) as maps:
        torch.testing.assert_close(model(ids), before)
    assert maps.pop("stack.blocks.0.attention").shape == (1, 4, 5, 5)
    assert count_flops(model, lambda: model(ids)) == 2 * 5 * (12 * 8 * 8 + 2 * 5 * 8 + 8 * 10)
    assert not maps
