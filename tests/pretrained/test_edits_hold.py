"""What a student reads is what runs: any change to the model holds for every generated token."""

import functools
import gc
import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest
import torch
from torch import nn

from lecture_lib import Block, KVCache, LayerNorm, RMSNorm, generate, load_pretrained, make_decoder
from lecture_lib.generation.scoring import Scorer
from lecture_lib.nn import attention, block, cache, model, positions
from lecture_lib.nn.block import post_norm
from lecture_lib.pretrained import fast, weights
from lecture_lib.pretrained.fast import cache as fast_cache
from lecture_lib.pretrained.fast import direct_calls, install, tested_code
from tests.copies import copy_course
from tests.pretrained.oracle import FAMILIES, assert_close, save

DECODERS = [family for family in FAMILIES if family not in ("bert", "t5")]
IDS = torch.tensor([[3, 40, 17, 9, 22, 58, 5, 31, 12, 47, 26, 8]])


@pytest.fixture(autouse=True)
def small_models_take_every_path(monkeypatch, two_threads):
    monkeypatch.setattr(install, "SMALLEST_SPLIT", 1)
    monkeypatch.setattr(fast_cache, "SMALLEST_KEPT", 1)
    monkeypatch.setattr(fast_cache, "SPARE_POSITIONS", 2)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    options = {"llama": {"num_key_value_heads": 1, "mlp_bias": True}}
    return {
        family: save(tmp_path_factory.mktemp(family), family, **options.get(family, {}))
        for family in DECODERS
    }


@pytest.fixture
def llama(folders):
    return load_pretrained(folders["llama"])


def without_fast_forms(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weights, "speed_up", lambda model: set())
        return load_pretrained(folder)


@torch.inference_mode()
def steps(model, n_prompt=3, may_change=False):
    """The logits that `generate` sees, if the text goes on as IDS."""
    score = Scorer(model, IDS[:, :n_prompt], None, True, may_change)
    return torch.stack([score(IDS[:, :n], None) for n in range(n_prompt, 13)], dim=1)


@torch.no_grad()
def plain_steps(model):
    kept = KVCache()
    return torch.cat([model(ids, cache=kept)[:, -1:] for ids in IDS.split([3] + [1] * 9, 1)], dim=1)


@pytest.mark.parametrize("family", DECODERS)
@pytest.mark.parametrize(("threads", "n_prompt"), [(1, 1), (2, 3), (3, 3)])
def test_every_decoder_steps_to_the_plain_codes_logits(folders, family, threads, n_prompt):
    torch.set_num_threads(threads)
    plain = without_fast_forms(folders[family])(IDS).detach()
    loaded = load_pretrained(folders[family])
    for may_change in (False, True):
        assert_close(steps(loaded, n_prompt, may_change), plain[:, n_prompt - 1 :])


def test_the_fast_forms_were_tested_on_todays_code():
    assert tested_code.FINGERPRINT == tested_code.TESTED_FINGERPRINT, (
        "lecture_lib/nn has changed, so the fast forms are off. Change them to match, and set "
        f'TESTED_FINGERPRINT = "{tested_code.FINGERPRINT}" in pretrained/fast/tested_code.py.'
    )
    modules = pkgutil.iter_modules(fast.__path__, f"{fast.__name__}.")
    things = [thing for found in modules for thing in vars(import_module(found.name)).values()]
    formulas = [thing for thing in things if isinstance(thing, tested_code.Formula)]
    assert formulas and all(formula.is_unchanged() for formula in formulas)


@pytest.mark.parametrize("family", sorted({*DECODERS} - {"mistral", "mixtral", "qwen3_moe"}))
def test_calls_are_direct_only_while_no_other_code_runs(folders, monkeypatch, family):
    loaded, direct, make = load_pretrained(folders[family]), [], direct_calls.with_direct_calls
    monkeypatch.setattr(direct_calls, "with_direct_calls", lambda *a: direct.append(1) or make(*a))
    expected = generate(loaded, IDS[:, :2], 4, stop_at_eos=False)
    assert generate(loaded, IDS[:, :2], 4, stop_at_eos=False, on_token=id).equal(expected)
    with loaded.head.register_forward_hook(print):
        generate(loaded, IDS[:, :2], 4, stop_at_eos=False)
    loaded.stack.blocks[0].ffn.activation = lambda x: x
    generate(loaded, IDS[:, :2], 4, stop_at_eos=False)
    assert len(direct) == 1


def test_the_garbage_collector_does_not_decide_whether_calls_are_direct(llama):
    before = gc.get_threshold()
    gc.callbacks.append(callback := lambda *_: None)
    gc.set_threshold(1)
    try:
        _, only_known = direct_calls.watched(functools.partial(llama, IDS))
    finally:
        gc.set_threshold(*before)
        gc.callbacks.remove(callback)
    assert only_known and gc.isenabled()


def test_a_part_that_changes_another_midway_is_obeyed(llama):
    first, last = llama.stack.blocks
    seen = []

    def activation(x):
        last.ffn.register_forward_hook(lambda *_: seen.append(1))
        return x

    first.ffn.activation = activation
    generate(llama, IDS[:, :2], 4, stop_at_eos=False)
    assert len(seen) == 1 + 2 + 3 + 4


def functions_of_nn():
    """(owner, name) of every function and method in the files that a token passes through."""
    for module in (attention, block, cache, model, positions):
        things = vars(module).values()
        classes = [c for c in things if isinstance(c, type) and c.__module__ == module.__name__]
        for owner in [module, *classes]:
            for name, function in vars(owner).items():
                is_own = inspect.isfunction(function) and function.__module__ == module.__name__
                if is_own and name != "__init__":
                    yield pytest.param(owner, name, id=function.__qualname__)
    yield pytest.param(nn.Linear, "forward", id="Linear.forward")


def halved(value):
    if isinstance(value, tuple):
        return tuple(map(halved, value))
    return value / 2 if isinstance(value, torch.Tensor) and value.is_floating_point() else value


@pytest.mark.parametrize(("owner", "name"), list(functions_of_nn()))
def test_a_patch_to_any_function_does_what_it_does_in_the_plain_code(
    folders, monkeypatch, owner, name
):
    loaded = {family: load_pretrained(folders[family]) for family in ("llama", "gpt_neox")}
    plain = {family: without_fast_forms(folders[family]) for family in loaded}
    for each in loaded.values():
        steps(each)  # the fast forms have run, and have seen the formulas unchanged
    original = getattr(owner, name)

    @functools.wraps(original)
    def patched(*given, **options):
        return halved(original(*given, **options))

    monkeypatch.setattr(owner, name, patched)
    for family, each in loaded.items():
        for block_of_plain in plain[family].stack.blocks:  # as a layer that is made now has it
            block_of_plain.attention.attend = attention.attention_output
        assert_close(steps(each), plain_steps(plain[family]))


def test_one_formula_in_the_place_of_another_is_a_change(folders, monkeypatch):
    monkeypatch.setattr(LayerNorm, "formula", RMSNorm.forward)
    plain = plain_steps(without_fast_forms(folders["gpt2"]))
    assert_close(steps(load_pretrained(folders["gpt2"])), plain)


EDITS = [
    ("block.py", "x = x + ffn(norm(x))", "x = x + ffn(norm(x)) / 2"),
    ("block.py", "self.wiring(x, steps)", "self.wiring(x, steps) * 0.9"),
    ("block.py", "variance + self.eps", "variance + 1"),
    ("block.py", "mean_square + self.eps", "mean_square + 1"),
    ("attention.py", "k.transpose(-2, -1) * scale", "k.transpose(-2, -1) * scale * 9"),
    ("positions.py", "b * cos + a * sin", "b * cos - a * sin"),
    ("model.py", "mask=mask, cache=cache)  #", "mask=mask, cache=cache).tanh()  #"),
]
COMPARE = """
import sys, torch
from lecture_lib import load_pretrained
from lecture_lib.generation.scoring import Scorer
from lecture_lib.pretrained import weights

ids = torch.arange(3, 9)[None]
loaded = [load_pretrained(folder) for folder in sys.argv[1:]]
weights.speed_up = lambda model: set()
with torch.inference_mode():
    for folder, model in zip(sys.argv[1:], loaded):
        score = Scorer(model, ids[:, :1], None, use_cache=True, may_change=False)
        steps = torch.stack([score(ids[:, :n], None) for n in range(1, 7)], dim=1)
        torch.testing.assert_close(steps, load_pretrained(folder)(ids), atol=1e-4, rtol=0)
"""


def test_edits_to_the_source_hold_for_every_token(folders, tmp_path):
    copy_course(tmp_path, "lecture_lib")
    for file, old, new in EDITS:
        path = tmp_path / "lecture_lib/nn" / file
        text = path.read_text(encoding="utf-8")
        assert text.count(old) == 1, old
        path.write_text(text.replace(old, new), encoding="utf-8")
    command = [sys.executable, "-c", COMPARE, folders["llama"], folders["gpt2"]]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr


def test_a_hook_that_is_added_to_any_part_midway_is_called_from_the_next_token(llama):
    expected = generate(llama, IDS[:, :2], 5, stop_at_eos=False)
    for name, part in llama.named_modules():
        for register in (part.register_forward_hook, part.register_forward_pre_hook):
            calls, hooks = [], []

            def add(_token, calls=calls, hooks=hooks, register=register):
                hooks.append(hooks[0] if hooks else register(lambda *_: calls.append(1)))

            assert generate(llama, IDS[:, :2], 5, stop_at_eos=False, on_token=add).equal(expected)
            hooks[0].remove()
            assert len(calls) == (0 if isinstance(part, nn.ModuleList) else 4), name


@pytest.mark.parametrize("kind", [RMSNorm, Block, model.DecoderOnly, nn.Linear])
def test_a_class_that_is_patched_midway_holds_from_the_next_token(llama, monkeypatch, kind):
    def refuse(*_, **__):
        raise InterruptedError

    written = []

    def patch(token):
        written.append(token)
        if len(written) == 3:
            monkeypatch.setattr(kind, "forward", refuse)

    with pytest.raises(InterruptedError):
        generate(llama, IDS[:, :2], 9, stop_at_eos=False, on_token=patch)
    assert len(written) == 3


class Louder(RMSNorm):
    def forward(self, x):
        return 2 * super().forward(x)


CHANGES = {
    "wiring": lambda block: setattr(block, "wiring", post_norm),
    "attend": lambda block: setattr(
        block.attention, "attend", lambda q, k, v, *_, **__: q + v[:, :, -1:]
    ),
    "heads": lambda block: setattr(
        block.attention, "for_each_head", lambda x: x.repeat(1, block.attention.n_heads, 1, 1) / 2
    ),
    "scale": lambda block: setattr(block.attention, "scale", 2.0),
    "no rotary": lambda block: setattr(block.attention, "rotary", None),
    "slower rotary": lambda block: block.attention.rotary.speed.mul_(0.5),
    "no rotation": lambda block: setattr(block.attention.rotary, "turn", lambda x, *_: x),
    "another norm": lambda block: setattr(block, "ffn_norm", nn.LayerNorm(48)),
    "a subclass": lambda block: setattr(block.ffn_norm, "__class__", Louder),
    "another forward": lambda block: setattr(block.ffn, "forward", torch.sin),
    "another's forward": lambda block: setattr(block.ffn.up, "forward", block.ffn.gate.forward),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_part_is_obeyed(folders, llama, change):
    before, plain = steps(llama), without_fast_forms(folders["llama"])
    for each in (llama, plain):
        CHANGES[change](each.stack.blocks[1])
    assert_close(steps(llama), plain_steps(plain))
    assert not torch.allclose(steps(llama), before, atol=1e-3)


def test_other_precisions_step_to_the_same_logits(llama):
    assert_close(steps(llama.double()), llama(IDS).detach()[:, 2:])


@pytest.mark.parametrize(("owner", "name"), [(attention, "attention"), (LayerNorm, "formula")])
def test_training_runs_a_changed_formula(monkeypatch, owner, name):
    small, original = make_decoder(61), getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **options: halved(original(*given, **options)))
    plain = small(IDS)
    with install.kernels(small):
        assert small(IDS).allclose(plain, atol=1e-5)
