import weakref

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from lecture_lib import make_decoder
from lecture_lib.display.head_widget import head_playground


@pytest.fixture
def tokenizer():
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "red": 1, "fox": 2}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def test_every_control_changes_the_picture_and_only_a_sentence_runs_the_model(tokenizer):
    model, runs = make_decoder(3), []
    model.stack.register_forward_hook(lambda *_: runs.append(1))
    widget = head_playground(model, tokenizer, "red fox red")
    tables = {widget.picture.value.split("<table")[1]}
    for name, value in [("layer", 1), ("head", 3), ("sentence", "<i> 狐狸 fox")]:
        widget.controls[name].value = value
        tables.add(widget.picture.value.split("<table")[1])
    assert len(tables) == 4 and len(runs) == 2
    assert "&lt;i&gt;" in widget.picture.value and "狐狸" in widget.picture.value


def test_explains_what_it_cannot_take_and_does_not_keep_the_model(tokenizer):
    model = make_decoder(3)
    widget, held = head_playground(model, tokenizer, "red"), weakref.ref(model)
    for sentence, words in [("  ", "Type a sentence"), ("fox " * 25, "25 tokens")]:
        widget.controls["sentence"].value = sentence
        assert words in widget.picture.value
    del model
    widget.controls["sentence"].value = "fox"
    assert held() is None and "unloaded" in widget.picture.value
