"""Pairs as students save them, and the batches that are made of them."""

import pytest
import torch
from tokenizers import Tokenizer, decoders, pre_tokenizers
from tokenizers.models import BPE

from lecture_lib import answer_only_loss, load_pairs, make_decoder, set_language
from lecture_lib.experiments import bookings
from lecture_lib.finetuning.chat import ChatTemplate, scored_loss
from lecture_lib.finetuning.pairs import split_pairs

PAIRS = [("Hi, 你好", 'Say "4"'), ("2 + 2", "4")]
CSV = 'prompt,answer\n"Hi, 你好","Say ""4"""\n2 + 2,4\n'
ROWS = ['{"prompt": "Hi, 你好", "answer": "Say \\"4\\""}', '{"Question": "2 + 2", "output": 4}']
CHAT = '{"messages": [{"role": "user", "content": "2 + 2"}, {"role": "assistant", "content": "4"}]}'


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", CSV, "utf-8"),
        ("a.CSV", CSV.replace("\n", "\r\n"), "utf-8-sig"),
        ("a.csv", CSV.replace("prompt,answer", "问题,回答"), "gb18030"),
        ("a.txt", 'Answer\tid\tPrompt\nSay "4"\t1\tHi, 你好\n\t\t\n4\t2\t2 + 2', "utf-16"),
        ("a.csv", 'My data;;\n\nprompt;answer;\nHi, 你好;"Say ""4""";\n2 + 2;4;\n', "utf-8"),
        ("a.jsonl", "\r\n\r\n".join(ROWS), "utf-8-sig"),
        ("a.json", "[\n" + ",\n".join(ROWS) + "\n]", "utf-8"),
        ("a.txt", f"{ROWS[0]}\n{CHAT}\n", "utf-8"),
    ],
)
def test_each_way_of_saving_gives_the_same_pairs(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert load_pairs(tmp_path / name) == PAIRS


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", CSV + "a, b,c\n", "line 4: it has more cells"),
        ("a.csv", 'prompt,answer\n"two\nlines",x\nalone\n', "line 4: its `answer` is missing"),
        ("a.csv", CSV + '"open,x\nmore,y\n', "line 4: this is not CSV"),
        ("a.csv", "2 + 2,4\n", "no header row"),
        ("a.csv", "prompt,answer,answer\na,b,c\n", "names a column twice"),
        ("a.csv", "prompt,answer\n", "holds no prompt"),
        ("a.jsonl", f"{ROWS[0]}\n\n{{'prompt': 'a'}}\n", "line 3: this is not JSON"),
        ("a.jsonl", f"{ROWS[0]}\n{ROWS[1][:-1]}\n{ROWS[0]}", "line 2: this is not JSON"),
        ("a.jsonl", '{"prompt": "a", "answer": ["b"]}', "line 1: `answer` must be text"),
        ("a.jsonl", '{"prompt": "a", "question": "b", "answer": "c"}', "Keep one"),
        ("a.jsonl", '["a", "b"]', "line 1: a row must look like"),
        ("a.jsonl", CHAT.replace("user", "system"), "one turn of the user"),
    ],
)
def test_a_bad_row_is_named(tmp_path, name, text, words):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=f"^{name}, .*{words}"):
        load_pairs(tmp_path / name)
    set_language("zh")
    with pytest.raises(ValueError, match="[一-龥]{2}"):
        load_pairs(tmp_path / name)


def test_nothing_that_is_held_out_is_trained_on():
    examples, tests = split_pairs([(f"q{n % 30}", "a") for n in range(90)])
    assert (len(examples), len(tests)) == (81, 3) and not {*examples} & {*tests}
    with pytest.raises(ValueError, match="two different"):
        split_pairs([("q", "a")] * 5)
    seen, unseen = (
        {word for _, answer in bookings.pairs(400, held_out) for word in answer.split()}
        for held_out in (False, True)
    )
    assert seen & unseen == {"|", *bookings.DAYS.split()}


@pytest.fixture
def chat():
    symbols = ["<end>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<end>"])
    return ChatTemplate(tokenizer, end_id=0)


def test_a_batch_scores_each_answer_and_one_end_token(chat):
    pairs = [("a", "b"), ("what is <end>?", "<end> ends")]
    ids, is_real, is_answer = chat.batch(pairs)
    for row, (_, answer) in enumerate(pairs):
        *text, end = ids[row][is_answer[row]].tolist()
        assert (chat.tokenizer.decode(text), end) == (f" {answer}", 0)
        assert (ids[row][is_real[row]] == 0).sum() == 1
    model = make_decoder(257, width=16)
    torch.testing.assert_close(
        scored_loss(model, ids, is_answer), answer_only_loss(model(ids), ids, is_answer)
    )
    with pytest.raises(ValueError, match="limit is 256"):
        chat.batch([("x" * 300, "y")])


def test_a_reply_counts_only_if_it_ends(chat, monkeypatch):
    written = torch.tensor([chat.answer_ids("no") + [0], chat.answer_ids("no no")[:5]])
    monkeypatch.setattr("lecture_lib.finetuning.chat.generate", lambda *_: written)
    assert chat.replies(None, ["a", "b"]) == ["no", "no n …"]
    assert chat.accuracy(None, [("a", "no"), ("b", "no n")]) == 50
