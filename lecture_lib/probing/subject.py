"""The model that is being probed: calling it in a chosen mode, and leaving it as it was."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from lecture_lib.language import tr
from lecture_lib.probing.outputs import CannotProbe, per_position
from lecture_lib.probing.random_weights import StandIns
from lecture_lib.probing.rounding_and_noise import Float64, SteadyNoise
from lecture_lib.probing.snapshot import Snapshot, reachable
from lecture_lib.threads_and_seeds import keep_random_state, seed_everything
from lecture_lib.torch_internals import uncompiled

Forward = Callable[[Tensor], Any]


@dataclass(frozen=True)
class Mode:
    training: bool
    gradients: bool

    def __str__(self) -> str:
        name = "train" if self.training else "eval"
        if self.gradients:
            return tr(f"{name} with gradients", f"{name}（记录梯度）")
        return tr(f"{name} without gradients", f"{name}（不记录梯度）")


MODES = [Mode(training, gradients) for training in (False, True) for gradients in (False, True)]


@dataclass(frozen=True)
class Conditions:
    """How one call is made."""

    seed: int = 0
    fresh: bool = False  # put the model's own state back first
    steady: bool = False  # under SteadyNoise
    precise: bool = False  # under Float64


PLAIN = Conditions()


@contextmanager
def watch_modules(enter: Callable[..., None], leave: Callable[..., None]) -> Iterator[None]:
    """Hooks on all modules at once. Hooks on a torch layer itself would turn off its fast path."""
    thread = threading.get_ident()

    def ours(hook: Callable[..., None]) -> Callable[..., None]:
        def guarded(*args: Any) -> None:
            if not torch.compiler.is_compiling() and threading.get_ident() == thread:
                hook(*args)

        return guarded

    with register_module_forward_pre_hook(ours(enter)), register_module_forward_hook(ours(leave)):
        yield


class Subject:
    def __init__(self, model: Callable[..., Any], device: torch.device) -> None:
        self.model = model
        self.device = device
        self.mode = MODES[0]
        self.names: dict[nn.Module, str] = {}
        self.roots: list[nn.Module] = []  # the modules whose train() is ours to call
        self.own: set[nn.Module] = set()  # those that have a name before the first call
        self.original = self.start = Snapshot()
        self.stand_ins: StandIns | None = None
        self.eps = torch.finfo(torch.float64).eps  # of the coarsest type seen in the model
        self.input_gradients = True
        self.needs_compiler: set[Mode] = set()  # the modes in which it fails as plain Python
        self.widened = False  # whether the last call may have left float64 tensors in the model
        # 0 * NaN is NaN even behind a correct mask, so a NaN that spreads need not be a leak.
        # Whoever tells the two apart puts a list here, and gets the calls that gave NaN.
        self.nan_calls: list[tuple[Forward, Tensor, int]] | None = None  # each with its seed

    @contextmanager
    def protected(self) -> Iterator[None]:
        with keep_random_state(self.device), torch.inference_mode(False), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the model's own, repeated hundreds of times
            try:
                for name, thing in reachable(self.model):
                    self.original.add(thing)
                    if isinstance(thing, nn.Module):
                        self.adopt(thing, name)
                self.own = set(self.names)
                yield
            finally:
                self.original.restore()

    def adopt(self, module: nn.Module, name: str) -> None:
        if module in self.names:
            return
        self.original.add(module)
        inside = {part: path for path, part in module.named_modules(prefix=name)}
        self.names.update(inside)
        # A layer that a module holds without registering it is missed by the user's eval() too.
        if module is self.model or not isinstance(self.model, nn.Module):
            self.roots = [root for root in self.roots if root not in inside] + [module]

    def owns(self, module: nn.Module) -> bool:
        """Whether the user would find this module in the model. A library's helper is not one."""
        if self.own:
            return module in self.own
        return module in self.names and next(module.parameters(), None) is not None

    def disturb(self) -> StandIns | None:
        """From now on the model runs on other weights, if it has any."""
        self.start.restore(quick=True)
        biases = {id(getattr(module, "bias", None)) for module in self.names}
        stand_ins = StandIns((self.original.seen | self.start.seen).values(), biases)
        self.stand_ins = stand_ins if stand_ins.values else None
        return self.stand_ins

    def enter(self, mode: Mode, quick: bool = True) -> None:
        self.mode = mode
        self.start.restore(quick)
        if self.stand_ins:
            self.stand_ins.put_in()
        self.widened = False
        for root in self.roots:
            self.set_mode(root)

    def set_mode(self, root: nn.Module) -> None:
        # An exported program has only the mode that it was exported in.
        with errors_described(), suppress(NotImplementedError):
            root.train() if self.mode.training else root.eval()

    def meet(self, forward: Forward, x: Tensor) -> Tensor:
        """A mode's first call, which also finds modules that no variable pointed to."""

        def enter(module: nn.Module, _inputs: Any) -> None:
            if module not in self.names:
                self.adopt(module, type(module).__name__)
                if module in self.roots:
                    self.set_mode(module)

        def leave(_module: nn.Module | None, _inputs: Any, output: Any) -> None:
            if isinstance(output, Tensor) and output.is_floating_point():
                self.eps = max(self.eps, torch.finfo(output.dtype).eps)

        lazy = any(map(nn.parameter.is_lazy, self.tensors()))
        with watch_modules(enter, leave):
            output = self.first_run(forward, x)
        for tensor in (x, output):
            leave(None, None, tensor)
        if lazy:  # from now on, go back to the weights that this call made
            self.start_from_here()
        return output

    def first_run(self, forward: Forward, x: Tensor) -> Tensor:
        """Give up our own ways of calling, one by one, before an error counts as the model's."""
        self.input_gradients = True
        with suppress(CannotProbe):
            return self.run(forward, x)
        if self.mode.gradients and x.is_floating_point():
            self.input_gradients = False  # it may, say, hand its input to NumPy
            with suppress(CannotProbe):
                return self.run(forward, x)
        self.needs_compiler.add(self.mode)  # torch.cond does, if gradients are recorded
        try:
            return self.run(forward, x)
        except CannotProbe:
            self.needs_compiler.remove(self.mode)
            raise

    def start_from_here(self) -> None:
        """`enter` now goes back to the model's present state. `protected` still undoes it all."""
        self.start = Snapshot()
        self.start.add(list(self.names))

    def call(self, forward: Forward, x: Tensor, conditions: Conditions = PLAIN) -> Any:
        """Whatever the model returns or raises, in the present mode."""
        if conditions.fresh or (self.widened and not conditions.precise):
            self.enter(self.mode, quick=not conditions.fresh)
        self.widened |= conditions.precise
        seed_everything(conditions.seed, self.device)
        with ExitStack() as stack:
            if self.mode not in self.needs_compiler:
                stack.enter_context(uncompiled())
            stack.enter_context(torch.set_grad_enabled(self.mode.gradients))
            given = x.to(self.device, copy=True)  # the model may write to its input
            if self.mode.gradients and self.input_gradients and x.is_floating_point():
                given = given.requires_grad_().clone()
            if conditions.steady:
                stack.enter_context(SteadyNoise(conditions.seed))
            if conditions.precise:
                stack.enter_context(Float64())
            return forward(given)

    def run(self, forward: Forward, x: Tensor, conditions: Conditions = PLAIN) -> Tensor:
        """(batch, seq_len, features), on the CPU and sharing no memory with the model."""

        def read(given: Tensor) -> Tensor:
            return per_position(forward(given), x).detach().to("cpu", copy=True)

        with errors_described():
            return self.call(read, x, conditions)

    def blame(self, module: nn.Module | None) -> nn.Module | None:
        """The model itself is to blame when no tensor between its submodules is."""
        return self.model if module is None and isinstance(self.model, nn.Module) else module

    def tensors(self) -> set[Tensor]:
        return {
            tensor
            for module in self.names
            for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False))
        }

    def n_weights(self) -> int:
        return sum(tensor.numel() for tensor in self.tensors() if not nn.parameter.is_lazy(tensor))

    def seconds(self, x: Tensor) -> float:
        """A rough cost of one call. It is counted, not timed, so that audits are repeatable."""
        batch, seq_len = x.shape[:2]
        n_modules = max(len(self.names), 10)
        products = batch * seq_len * (self.n_weights() + 16 * seq_len * n_modules)
        return 3e-4 + 2.5e-5 * n_modules + products / 2e10


@contextmanager
def errors_described() -> Iterator[None]:
    """Turn whatever the model raises into CannotProbe, with that error as its cause."""
    try:
        yield
    except CannotProbe:
        raise
    except Exception as error:
        raise CannotProbe(describe(error)) from error


def describe(error: Exception) -> str:
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:240].rstrip('.')}"
    return tr(f"the model raised {text}", f"模型抛出了 {text}")
