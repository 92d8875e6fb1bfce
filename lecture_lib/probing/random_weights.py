"""Stand-ins for a model's weights, so that a weight of 0 cannot hide the path behind it."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from lecture_lib.torch_internals import has_gradient_hooks

LARGE = 100_000  # from here on, weights of one shape share a stand-in, to save memory and time
MASK_VALUE = 1e3  # an entry this large, or infinite, is a mask's: no training would move it


def is_weight(thing: object) -> bool:
    if not isinstance(thing, Tensor) or type(thing) not in (Tensor, nn.Parameter):
        return False
    plain = thing.layout == torch.strided and not (thing.is_meta or thing.is_nested)
    learned = isinstance(thing, nn.Parameter) or (thing.is_leaf and thing.requires_grad)
    return learned and plain and thing.is_floating_point() and thing.numel() > 0


def is_triangle(weight: Tensor) -> bool:
    """A causal mask that was made a parameter: one value above the diagonal, another below."""
    if weight.dim() < 2 or not 1 < weight.shape[-1] == weight.shape[-2]:
        return False
    above, below = weight[..., :1, 1:2], weight[..., 1:2, :1]
    lower = torch.ones(weight.shape[-2:], dtype=torch.bool, device=weight.device).tril()
    return bool((above != below).all()) and any(
        torch.equal(weight, torch.where(half, below, above)) for half in (lower, lower.tril(-1))
    )


class StandIns:
    """The model's own storage is never written to: each weight points elsewhere for a while."""

    def __init__(self, things: Iterable[object], biases: set[int]) -> None:
        self.generator = torch.Generator().manual_seed(0)
        self.shared: dict[object, Tensor] = {}
        self.values: dict[Tensor, Tensor] = {}
        self.some_blank = False  # a weight other than a bias is as good as 0, as in a new model
        for weight in things:
            if isinstance(weight, Tensor) and is_weight(weight):
                with torch.inference_mode(weight.is_inference()), torch.no_grad():
                    self.add(weight, is_bias=id(weight) in biases)

    def add(self, weight: Tensor, is_bias: bool) -> None:
        low, high = float(weight.amin()), float(weight.amax())
        if is_triangle(weight) or (not weight.requires_grad and low != high):
            return  # a fixed pattern, such as a mask or a shift, is part of the design
        self.some_blank |= not is_bias and max(-low, high) < 1e-4
        values = self.draw(weight)
        if not max(-low, high) < MASK_VALUE:
            values = values.where(weight.abs() < MASK_VALUE, weight)
        if has_gradient_hooks(weight) and low != high:  # a hook may keep its zeros at zero
            values = values.where(weight != 0, weight)
        self.values[weight] = values

    def draw(self, weight: Tensor) -> Tensor:
        if sum(size > 1 for size in weight.shape) < 2:  # a gate, scale or bias: keep its signs
            sizes = 0.25 + 0.5 * torch.rand(weight.shape, generator=self.generator).to(weight)
            return sizes.where(weight >= 0, -sizes)
        key = (weight.shape, weight.stride(), weight.dtype, weight.device)
        if weight.numel() < LARGE or key not in self.shared:
            reach = weight[0].numel() ** -0.5  # as nn.Linear starts
            noise = torch.empty_like(weight, dtype=torch.float32, device="cpu")
            self.shared[key] = noise.uniform_(-reach, reach, generator=self.generator).to(weight)
        return self.shared[key]

    def put_in(self) -> None:
        """A Snapshot takes them out again."""
        for weight, values in self.values.items():
            with torch.inference_mode(values.is_inference()):
                weight.data = values if values.numel() >= LARGE else values.clone()
