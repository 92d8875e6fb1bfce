import json

import pytest
from tokenizers import ByteLevelBPETokenizer, Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer

from lecture_lib import load_tokenizer

TEXTS = ["The Café's  cats, 12 of them!\n", "吃苹果 [MASK] <|endoftext|><new> 🍎", ""]
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] the The cafe Café cat ##s , ! 吃 苹 果"


def write(folder, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    (folder / name).write_text(text, encoding="utf-8")


def write_vocabulary(folder, family):
    write(folder, "config.json", {"model_type": family})
    if family == "bert":
        write(folder, "vocab.txt", WORDS.replace(" ", "\n") + "\n")
        return len(WORDS.split())
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        TEXTS[:1] * 3, special_tokens=["<|endoftext|>"], show_progress=False
    )
    trained.save_model(str(folder))
    return trained.get_vocab_size()


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {}),
        ("bert", {"do_lower_case": False}),
        ("bert", {"strip_accents": False, "tokenize_chinese_chars": False}),
        ("gpt2", {}),
        ("gpt2", {"add_prefix_space": True, "add_bos_token": True}),
        ("gpt_neox", {}),
    ],
    ids=str,
)
def test_both_forms_match_transformers(tmp_path, family, settings):
    size = write_vocabulary(tmp_path, family)
    write(tmp_path, "added_tokens.json", {"<new>": size})
    write(tmp_path, "tokenizer_config.json", settings)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    theirs.save_pretrained(tmp_path / "saved")
    for folder in (tmp_path, tmp_path / "saved"):
        ours = load_tokenizer(folder)
        assert [ours.encode(text).ids for text in TEXTS] == theirs(TEXTS)["input_ids"]


def test_t5_ignores_a_trailing_space(tmp_path):
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0.0), ("▁", -2.0), ("▁cat", -1.0)], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    write(tmp_path, "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer"})
    assert load_tokenizer(tmp_path).encode("cat cat ").tokens == ["▁cat", "▁cat"]


def test_a_vocabulary_saved_on_windows(tmp_path):
    write_vocabulary(tmp_path, "gpt2")
    expected = load_tokenizer(tmp_path).encode(TEXTS[0]).ids
    for path in tmp_path.iterdir():
        path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert load_tokenizer(tmp_path).encode(TEXTS[0]).ids == expected


def test_stored_truncation_and_padding_are_switched_off(tmp_path):
    write_vocabulary(tmp_path, "bert")
    tokenizer = load_tokenizer(tmp_path)
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=30)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert len(load_tokenizer(tmp_path).encode("cat " * 9).ids) == 11


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"spiece.model": "x"}, "SentencePiece"),
        ({"tokenizer.json": '{"version": "1.'}, "tokenizer.json cannot be used"),
        ({"vocab.txt": "[UNK]\n[SEP]"}, r"lacks \[CLS\]"),
        (
            {
                "vocab.txt": "a",
                "tokenizer_config.json": {"tokenizer_class": "BertJapaneseTokenizer"},
            },
            "BertJapaneseTokenizer",
        ),
        ({"vocab.txt": "a", "tokenizer_config.json": {"auto_map": {"a": "b"}}}, "remote code"),
    ],
)
def test_refusals(tmp_path, files, words):
    for name, content in files.items():
        write(tmp_path, name, content)
    with pytest.raises((ValueError, FileNotFoundError), match=words):
        load_tokenizer(tmp_path)
