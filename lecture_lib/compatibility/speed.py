"""The names in `pretrained/speed.py`, which a whole model saved with `torch.save` refers to."""

from lecture_lib.pretrained.fast.attention import GroupedAttention, fused_attention
from lecture_lib.pretrained.fast.install import kernels, speed_up, use_kernels
from lecture_lib.pretrained.fast.linear import SplitLinear
from lecture_lib.pretrained.fast.norms import fused_layer_norm

__all__ = [
    "GroupedAttention", "SplitLinear", "fused_attention", "fused_layer_norm", "kernels",
    "speed_up", "use_kernels",
]  # fmt: skip
