"""Undoing what a notebook has done to torch and to the checks."""

import sys
import warnings

import torch

GUARDED_MODULES = {"builtins", "math", "numpy", "torch", "torch.nn.functional", "torch.testing"}


class Originals:
    """The functions and classes that checks rely on. This stops a patch, not a determined cheat."""

    def __init__(self) -> None:
        self.threads = torch.get_num_threads()
        self.recursion_limit = sys.getrecursionlimit()
        modules = [
            module
            for name, module in sys.modules.items()
            if name in GUARDED_MODULES or name.startswith("lecture_lib.")
        ]
        classes = {
            value
            for module in modules
            if module.__name__.startswith("lecture_lib.")
            for value in vars(module).values()
            if isinstance(value, type) and value.__module__ == module.__name__
        }
        self.modules = [(vars(module), dict(vars(module))) for module in modules]
        self.classes = [(cls, dict(vars(cls))) for cls in [*classes, torch.Tensor]]

    def restore(self) -> None:
        for current, saved in self.modules:
            current.update(saved)
        for cls, saved in self.classes:
            for name, value in list(vars(cls).items()):
                if name not in saved and any(hasattr(base, name) for base in cls.__bases__):
                    delattr(cls, name)
                elif saved.get(name, value) is not value:
                    setattr(cls, name, saved[name])
        sys.setrecursionlimit(self.recursion_limit)
        warnings.simplefilter("ignore")
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        if torch.get_default_device().type != "cpu":
            torch.set_default_device(None)
        if torch.get_num_threads() != self.threads:
            torch.set_num_threads(self.threads)
