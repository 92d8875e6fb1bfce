"""RoPE for one token: a single matrix, which all layers share."""

from functools import lru_cache

import torch
from torch import Tensor

from lecture_lib.nn.positions import RotaryPositions
from lecture_lib.pretrained.fast.tested_code import Formula

FORWARD = Formula(RotaryPositions, "forward")
ROTATE = Formula(RotaryPositions, "turn")
AT_ONCE = 32  # positions whose matrices are made together


@lru_cache(maxsize=1)
def rotation_matrices(
    first: int, width: int, frequencies: tuple[float, ...], head_width: int
) -> tuple[Tensor, ...]:
    """The plain code's own work: what it does to each unit vector, at some positions from `first`.

    Each matrix is (d_k, d_k).
    """
    rotary = RotaryPositions(width)
    rotary.speed = torch.tensor(frequencies, dtype=torch.float32, device="cpu")
    positions = torch.arange(first, first + AT_ONCE, device="cpu")[:, None]  # one for each row
    identity = torch.eye(head_width, dtype=torch.float32, device="cpu").expand(AT_ONCE, 1, -1, -1)
    return rotary.forward(identity, identity, positions)[0][:, 0].unbind()


def rotate_by_matrix(
    rotary: RotaryPositions, q: Tensor, k: Tensor, positions: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    is_unchanged = FORWARD.is_unchanged(type(rotary)) and ROTATE.is_unchanged(rotary)
    is_plain = q.is_cpu and q.dtype == torch.float32 and torch.is_inference_mode_enabled()
    if not (is_unchanged and is_plain and positions is not None and positions.numel() == 1):
        return type(rotary).forward(rotary, q, k, positions)
    position = int(positions)
    first = position - position % AT_ONCE
    frequencies = tuple(rotary.speed.tolist())
    matrix = rotation_matrices(first, rotary.width, frequencies, q.shape[-1])[position - first]
    # One product for all heads, which `@` would take one by one.
    return q.flatten(0, 2).mm(matrix).view_as(q), k.flatten(0, 2).mm(matrix).view_as(k)
