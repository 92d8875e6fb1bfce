"""The two norms in one or two operations each."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.nn.block import LayerNorm, RMSNorm
from lecture_lib.pretrained.fast.tested_code import Formula

LAYER_NORM = Formula(LayerNorm, "formula")
RMS_NORM = Formula(RMSNorm, "forward")
ZERO = torch.zeros((), dtype=torch.float32, device="cpu")


def is_one_token(x: Tensor) -> bool:
    """In decoding, a number may leave torch: no gradient needs it, and no device is waited for."""
    is_plain = x.is_cpu and x.dtype == torch.float32 and torch.is_inference_mode_enabled()
    return is_plain and x.numel() == x.shape[-1]


def fused_layer_norm(norm: LayerNorm, x: Tensor) -> Tensor:
    if not LAYER_NORM.is_unchanged(type(norm)):
        return type(norm).formula(norm, x)
    weight = norm.weight
    return F.layer_norm(x, weight.shape, weight, norm.bias, norm.eps)


def fused_rms_norm(norm: RMSNorm, x: Tensor) -> Tensor:
    if not (RMS_NORM.is_unchanged(type(norm)) and is_one_token(x)):
        return type(norm).forward(norm, x)
    mean_square = torch.linalg.vector_norm(x).item() ** 2 / x.shape[-1]
    return torch.addcmul(ZERO, x, norm.weight, value=(mean_square + norm.eps) ** -0.5)
