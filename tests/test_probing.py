"""`audit`, `read_block` and lesson 9's checks stand on one layer, and so agree with each other."""

import ast
import copy

import pytest
import torch
from torch import nn

from lecture_lib import audit, check, make_decoder, read_block, torch_internals
from lecture_lib.experiments.inspection import who_moves
from lecture_lib.probing.comparing import Call, Judge, Trial
from lecture_lib.probing.outputs import gaps
from lecture_lib.probing.subject import Subject
from tests.copies import ROOT
from tests.grading.collected import define
from tests.grading.test_own_decoder import DECODER, RETURN

NAN, INF = torch.nan, torch.inf
OWNERS = ("self", "os", "sys")  # whose underscored names are not PyTorch's
IDS = torch.arange(16).view(2, 8)


def decoder(old="", new=""):
    assert old in DECODER
    return define("my_decoder", DECODER.replace(old, new))


@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [(1, NAN, INF), (NAN, 1, INF), (NAN, NAN, INF), (1, INF, INF), (-INF, -INF, 0), (1, 3, 2)],
)
def test_nan_always_counts_as_moved(a, b, gap):
    a, b = (torch.tensor([[[0.0, value]]]) for value in (a, b))
    assert gaps(a, b, 1e-3, 1e-3).item() == gap
    judge, watched = Judge(Subject(torch.clone, a.device)), torch.tensor([[True]])
    assert judge.convicts(Trial(Call(torch.clone, a), Call(torch.clone, b), watched)) == bool(gap)


def test_an_output_that_is_always_nan_is_not_shown_as_unmoved():
    moved = who_moves(lambda ids: (ids * torch.tensor([1, NAN]))[..., None], IDS[:1, :2])
    assert moved.tolist() == [[True, False], [True, True]]


@pytest.mark.parametrize(("fill", "leaks"), [("-20", True), ("-1e9", False), ("-math.inf", False)])
def test_a_mask_leaks_to_the_check_if_it_does_to_the_audit(fill, leaks):
    answer = decoder("-math.inf", fill)
    result = check("my_decoder", answer)
    assert result.status == "passed" and ("leaks very faintly" in result.message) == leaks
    assert audit(answer(26, 32, 4, 2, 9), IDS).kinds == ({"future_leak"} if leaks else set())


def test_nan_that_only_another_token_brings_is_found_by_both():
    spoiled = "return self.head(self.norm(x)) + torch.where(ids == 25, math.nan, 0).sum()"
    answer = decoder(RETURN, spoiled)
    assert check("my_decoder", answer).mistake == "output_not_finite"
    report = audit(answer(26, 32, 4, 2, 9), IDS)
    assert report.kinds == {"non_finite"} and "25" in str(report)


def test_nan_from_numbers_that_the_audit_made_up_is_a_note_and_no_fault():
    report = audit(lambda x: x.sqrt().cumsum(dim=1), torch.rand(2, 8, 4) + 0.1)
    assert report.ok and "made up gave NaN" in str(report)


def test_a_trained_model_that_an_answer_hands_out_is_left_unharmed():
    trained = decoder()(26, 32, 4, 2, 9)
    before = copy.deepcopy(trained.state_dict())
    assert check("my_decoder", lambda *sizes: trained).mistake == "n_layers_ignored"
    torch.testing.assert_close(trained.state_dict(), before, rtol=0, atol=0)
    assert trained.training and all(weight.grad is None for weight in trained.parameters())


def private_names(path):
    """Underscored names that are imported, or read from something other than `self`."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from [*(node.module or "").split("."), *(alias.name for alias in node.names)]
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) not in OWNERS:
            yield node.attr


def test_private_names_of_torch_stand_in_one_file():
    documented = ("__", "_repr_", "_replace")  # by Python, IPython and namedtuple
    found = {
        path.name
        for path in (ROOT / "lecture_lib").rglob("*.py")
        for name in private_names(path)
        if name.startswith("_") and not name.startswith(documented)
    }
    assert found <= {"torch_internals.py"}


def test_without_the_recorder_only_its_own_experiments_are_lost(monkeypatch):
    monkeypatch.setattr(torch_internals, "DispatchMode", None)
    assert "no way to record" in read_block(make_decoder(20), IDS).reason
    assert check("my_decoder", decoder())
    assert check("my_decoder", decoder(".tril()", ".tril(1)")).mistake == "future_leak"


def test_without_the_swap_a_buffer_still_gets_its_values_back(monkeypatch):
    class Remembers(nn.Linear):
        def forward(self, x):
            self.last.copy_((y := super().forward(x)).mean())
            return y

    monkeypatch.delattr(torch._C, "_swap_tensor_impl")
    model = Remembers(4, 4)
    model.last = torch.zeros(2, 3)[0]
    assert audit(model, torch.randn(2, 6, 4)).ok and not model.last.any()
