"""A linear layer that uses every core for a single row, or for the few rows of a draft."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.nn.block import Layer

HAS_MKL = torch.backends.mkl.is_available()
FEW_ROWS = 32  # with more, `F.linear` shares out the work well enough


def split_product(weight: Tensor, bias: Tensor | None) -> Layer:
    """`F.linear` for an x of (1, n_rows, n_in).

    The time goes into reading the weights from memory, and on some processors the matrix library
    (MKL) leaves that to one core. It does share out a batch of products, so the matrix is cut into
    a batch of slabs, each of them one stretch of memory.
    """
    n_out, n_in = weight.shape
    n = 1 << (torch.get_num_threads() - 1).bit_length()  # slabs: 1, 2, 4, 8, ...
    strides = weight.stride() if n > 1 and HAS_MKL and weight.is_cpu else None
    if strides == (n_in, 1) and n_out % n == 0:
        slabs = weight.view(n, -1, n_in).mT  # (n, n_in, n_out / n): each gives some of the outputs

        def product(x: Tensor) -> Tensor:
            parts = torch.bmm(x.expand(n, -1, n_in), slabs)  # (n, n_rows, n_out / n)
            return (parts if x.shape[1] == 1 else parts.transpose(0, 1)).reshape(1, -1, n_out)

    elif strides == (1, n_out) and n_in % n == 0:
        slabs = weight.T.view(n, -1, n_out)  # (n, n_in / n, n_out): each takes some of the inputs

        def product(x: Tensor) -> Tensor:
            if x.shape[1] == 1:
                return torch.bmm(x.reshape(n, 1, -1), slabs).sum(dim=0, keepdim=True)
            pieces = x.reshape(x.shape[1], n, -1).transpose(0, 1)  # (n, n_rows, n_in / n)
            return torch.bmm(pieces, slabs).sum(dim=0, keepdim=True)

    else:
        return lambda x: F.linear(x, weight, bias)
    return product if bias is None else lambda x: product(x) + bias


def is_torchs_own(function: object) -> bool:
    return getattr(function, "__globals__", None) is vars(nn.modules.linear)


class SplitLinear(nn.Linear):
    """`nn.Linear`, with the same weights and the same result, that uses every core for one row."""

    def forward(self, x: Tensor) -> Tensor:
        weight, shape = self.weight, x.shape
        n_in, most = weight.shape[1], FEW_ROWS if torch.is_inference_mode_enabled() else 1
        is_few = 0 < x.numel() <= most * n_in and shape[-1] == n_in
        if not (is_few and is_torchs_own(nn.Linear.forward)):
            return super().forward(x)
        product = split_product(weight, self.bias)
        if len(shape) == 3 and shape[0] == 1:
            return product(x)
        return product(x.reshape(1, -1, n_in)).view(*shape[:-1], -1)
