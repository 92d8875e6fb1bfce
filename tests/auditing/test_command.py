import sys

import pytest

from lecture_lib.cli import main
from tests.auditing.parts import from_transformers

SOURCE = """
import sys
import torch
from torch import nn
from audit_neighbour import WIDTH

x = torch.randn(2, 5, WIDTH)
def sound(): return nn.Linear(WIDTH, 2), x
def leaky(): return nn.Softmax(dim=1), x
def encoder(): return nn.Softmax(dim=1), x, {"bidirectional": True}
def bare(): return nn.Embedding(7, 3)
def tableless(): return nn.Linear(3, 3)
def pooled(): return (lambda x: x.mean(1)), x
def misspelt(): return nn.Linear(WIDTH, 2), x, {"bidirectionel": True}
def forgetful(): pass
def broken(): return 1 / 0  # 除以零
def quits(): sys.exit(0)
if __name__ == "__main__": raise RuntimeError
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "audit_neighbour.py").write_text("WIDTH = 3", encoding="utf-8")
    path = tmp_path / "我的 model.py"
    path.write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.mark.parametrize(
    ("suffix", "status", "words"),
    [
        (":sound", 0, "No fault"),
        (":leaky", 1, "future_leak: Changing"),
        (":encoder", 0, "meant to be bidirectional"),
        (":bare", 0, "No fault"),
        (":tableless", 2, "return (model, example)"),
        (":pooled", 2, "could not be probed"),
        (":misspelt", 2, "bidirectionel"),
        (":forgetful", 2, "not NoneType"),
        (":broken", 2, "line 16 raised ZeroDivisionError"),
        (":quits", 2, "SystemExit"),
        (":absent", 2, "no function 'absent'"),
        (".py:sound", 2, "no file"),
        ("", 2, ":FACTORY"),
    ],
)
def test_a_factory_in_a_file(file, capsys, suffix, status, words):
    assert main(["audit", f"{file}{suffix}"]) == status
    assert words in "".join(capsys.readouterr())


@pytest.mark.parametrize("family", ["gpt2", "llama", "gpt_neox", "bert", "t5"])
def test_a_checkpoint_of_each_family(tmp_path, capsys, family):
    options = {"decoder_start_token_id": 0} if family == "t5" else {}
    from_transformers(family, "eager", **options).save_pretrained(tmp_path)
    assert main(["audit", str(tmp_path), "--tokens", "6"]) == 0
    probed = "cache_mismatch (2)" in capsys.readouterr().out
    assert probed == (family != "bert")
