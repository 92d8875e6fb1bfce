"""`read_block` reads whatever accepts the example, and gives no untrue reason."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import read_block

WIDTH = 16


def attend(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def same(_model, x):
    return x


class Decoder(nn.Module):
    """One block. `front`, `ffn` and `back` are functions of the model and a tensor."""

    def __init__(self, front=same, ffn=lambda m, x: m.mlp(x), back=same, attend=attend, post=False):
        super().__init__()
        self.front, self.ffn, self.back, self.attend, self.post = front, ffn, back, attend, post
        self.tokens, self.table = nn.Embedding(26, WIDTH), nn.Parameter(torch.randn(12, WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 24), nn.GELU(), nn.Linear(24, WIDTH))
        self.conv, self.batch_norm = nn.Conv1d(WIDTH, WIDTH, 1), nn.BatchNorm1d(WIDTH)
        self.no_statistics = nn.BatchNorm1d(WIDTH, track_running_stats=False)

    def attention(self, x):
        return self.out(self.attend(*self.qkv(x)[:, None].chunk(3, -1))[:, 0])

    def forward(self, ids):
        x = self.front(self, self.tokens(ids))
        for norm, f in zip(self.norms, [self.attention, lambda x: self.ffn(self, x)], strict=True):
            x = norm(x + f(x)) if self.post else x + f(norm(x))
        return self.back(self, x)


def ids(batch=2, seq_len=12):
    return torch.randint(26, (batch, seq_len))


def read(model, example):
    reading = read_block(model, example)
    return reading.order, reading.norm, reading.reason


FIXED = {
    "batch": {"front": lambda m, x: x.view(2, -1, WIDTH) + x.view(2, 12, WIDTH)},
    "batch statistics": {"back": lambda m, x: m.no_statistics(x[:, -1])},
    "length": {"front": lambda m, x: x + m.table},
    "pairs of rows": {"front": lambda m, x: x[::2] + x[1::2]},
}


@pytest.mark.parametrize("shape", FIXED)
def test_a_model_that_takes_only_the_examples_shape(shape):
    assert read(Decoder(**FIXED[shape]), ids()) == ("pre", "layer", "")


LAYOUTS = {
    "convolution": {"front": lambda m, x: m.conv(x.mT).mT},
    "batch norm": {"front": lambda m, x: m.batch_norm(x.mT).mT},
    "as an image": {"front": lambda m, x: x.mT[..., None].tanh().flatten(2).mT},
    "stored sequence first": {
        "front": lambda m, x: (x + m.table).transpose(0, 1).exp().transpose(0, 1)
    },
    "a slice": {"front": lambda m, x: m.conv(F.pad(x.mT, (2, 0)))[..., :-2].mT},
    "padded in the sublayer": {"ffn": lambda m, x: m.conv(F.pad(x.mT, (2, 0)))[..., 2:].mT},
    "convolution as the sublayer": {"ffn": lambda m, x: m.conv(m.mlp(x).mT).mT},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ["pre", "post"])
def test_however_the_numbers_lie_in_memory(layout, order):
    reading = read_block(Decoder(**LAYOUTS[layout], post=order == "post"), ids())
    assert (reading.order, reading.norm, reading.reason) == (order, "layer", "")
    assert [len(step.sublayers) for step in reading.steps] == [1, 1]


def test_as_many_positions_as_features():
    model = Decoder(lambda m, x: m.conv(x.view(2, WIDTH, WIDTH).mT).mT)
    assert read(model, ids(2, WIDTH)) == ("pre", "layer", "")


def test_an_error_is_the_models_own_only_if_the_example_causes_it():
    def guarded(model, x):
        assert x.abs().max() < 20
        return model.mlp(x)

    model = Decoder(attend=lambda q, k, v: attend(q, k, guarded(model, v)), post=True)
    assert "accepts the example, but raised AssertionError" in read(model, ids())[2]
    assert "the model raised IndexError" in read(model, ids() + 26)[2]


def test_too_few_tokens_are_not_blamed_on_the_hidden_size():
    reason = read(Decoder(lambda m, x: x + m.table[:3]), ids(1, 3))[2]
    assert "holds only 3" in reason and "hidden size" not in reason
