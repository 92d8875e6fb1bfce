import copy

import pytest
import torch
from torch import nn

from lecture_lib import (
    add_lora,
    generate,
    load_pretrained,
    make_decoder,
    merge_lora,
    next_token_loss,
    save_pretrained,
    train,
)
from lecture_lib.experiments.training import TrainingState
from lecture_lib.finetuning.lora import LoRALinear
from lecture_lib.nn.block import RMSNorm, post_norm
from tests.pretrained.oracle import FAMILIES, assert_close, assert_same_model, reference, save

IDS = torch.arange(2, 26).view(2, 12)


def adapters(model):
    return [layer for layer in model.modules() if isinstance(layer, LoRALinear)]


def moved(model):
    for layer in adapters(model):
        nn.init.normal_(layer.b, std=0.05)
    return model


@pytest.mark.parametrize("family", FAMILIES)
def test_add_merge_and_save(tmp_path, family):
    model = load_pretrained(save(tmp_path / "base", family))
    inputs = (IDS, IDS) if family == "t5" else (IDS,)
    before, names = model(*inputs), list(model.state_dict())
    assert add_lora(model, rank=3, alpha=5) is model
    torch.testing.assert_close(model(*inputs), before)
    trained = {p for p in model.parameters() if p.requires_grad}
    assert trained == {p for layer in adapters(model) for p in (layer.a, layer.b)}
    adapted = moved(model)(*inputs)
    assert (adapted - before).abs().max() > 0.01
    assert merge_lora(merge_lora(model)) is model and list(model.state_dict()) == names
    assert_close(model(*inputs), adapted)
    assert all(p.requires_grad for p in model.parameters())

    save_pretrained(model, tmp_path / "新 模型", like=tmp_path / "base")
    assert_same_model(model, reference(tmp_path / "新 模型", family))
    again = load_pretrained(tmp_path / "新 模型").state_dict()
    assert all(torch.equal(again[name], weight) for name, weight in model.state_dict().items())


@pytest.mark.slow
def test_outputs_gradients_and_merge_are_pefts(tmp_path):
    peft = pytest.importorskip("peft")
    ours = moved(add_lora(load_pretrained(save(tmp_path, "llama")), rank=4, alpha=6))
    config = peft.LoraConfig(r=4, lora_alpha=6, target_modules="all-linear")
    theirs = peft.get_peft_model(reference(tmp_path, "llama"), config)
    pairs = list(
        zip(adapters(ours), [m for m in theirs.modules() if hasattr(m, "lora_A")], strict=True)
    )
    for mine, other in pairs:
        spread = other.lora_A["default"].weight.std()
        assert 0.8 < mine.a.std() / spread < 1.25
        other.lora_A["default"].weight.data = mine.a.data.clone()
        other.lora_B["default"].weight.data = mine.b.data.clone()
    n_trained = sum(p.numel() for p in ours.parameters() if p.requires_grad)
    assert n_trained == theirs.get_nb_trainable_parameters()[0]
    assert_close(ours(IDS), theirs(IDS).logits)
    next_token_loss(ours(IDS), IDS).backward()
    theirs(IDS, labels=IDS).loss.backward()
    for mine, other in pairs:
        assert_close(mine.a.grad, other.lora_A["default"].weight.grad)
        assert_close(mine.b.grad, other.lora_B["default"].weight.grad)
    merge_lora(ours), theirs.merge_and_unload()
    for mine, other in pairs:
        assert_close(mine.base.weight, other.base_layer.weight)


def test_generation_uses_the_adapters_and_a_copy_merges_alone(tmp_path, two_threads):
    model = moved(add_lora(load_pretrained(save(tmp_path, "gpt2", n_embd=192, n_layer=1))))
    merged = merge_lora(copy.deepcopy(model))
    assert adapters(model) and not adapters(merged)
    assert torch.equal(generate(model, IDS[:1], 8), generate(merged, IDS[:1], 8))


def test_a_students_own_model_keeps_its_tied_head_and_what_it_froze():
    model = nn.Sequential(nn.Embedding(30, 8), nn.Linear(8, 8), nn.Linear(8, 30)).double()
    model[2].weight = model[0].weight.requires_grad_(False)
    adapted = moved(add_lora(model))(IDS)
    assert len(adapters(model)) == 1
    torch.testing.assert_close(merge_lora(model)(IDS), adapted)
    assert model[1].weight.requires_grad and not model[0].weight.requires_grad


@pytest.mark.parametrize("options", [{"rank": 0}, {"rank": 2.5}, {"alpha": float("nan")}], ids=str)
def test_a_bad_setting_changes_nothing(options):
    model = make_decoder(30)
    with pytest.raises(ValueError, match=next(iter(options))):
        add_lora(model, **options)
    assert all(p.requires_grad for p in model.parameters())
    with pytest.raises(ValueError, match="already"):
        add_lora(add_lora(model))


def test_an_interrupted_training_goes_on_as_if_it_had_not_stopped(capsys):
    whole = add_lora(make_decoder(30, width=16))
    stopped, state, calls = copy.deepcopy(whole), TrainingState(), []

    def batch_loss():
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return next_token_loss(stopped(IDS), IDS)

    with pytest.raises(KeyboardInterrupt):
        train(stopped, batch_loss, 8, warmup=5, state=state)
    assert "after step 3 of 8" in capsys.readouterr().out
    losses = train(stopped, batch_loss, 8, warmup=5, state=state)
    assert losses == train(whole, lambda: next_token_loss(whole(IDS), IDS), 8, warmup=5)
    assert train(stopped, batch_loss, 8, state=state) == losses and len(calls) == 9


def test_saving_refuses_what_the_config_would_not_describe_and_overwrites_nothing(tmp_path):
    base = save(tmp_path / "base", "gpt2")
    for change, words in [
        (add_lora, "merge_lora"),
        (lambda m: setattr(m.stack.blocks[1], "wiring", post_norm), "post_norm"),
        (lambda m: setattr(m.stack, "final_norm", RMSNorm(48)), "final_norm.bias"),
        (lambda m: setattr(m.head, "weight", nn.Parameter(torch.ones(61, 48))), "ties head"),
    ]:
        change(model := load_pretrained(base))
        with pytest.raises(ValueError, match=words):
            save_pretrained(model, tmp_path / "new", like=base)
    with pytest.raises(FileExistsError):
        save_pretrained(load_pretrained(base), base, like=base)
    assert list(tmp_path.iterdir()) == [base]
