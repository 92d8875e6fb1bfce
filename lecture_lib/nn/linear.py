"""A linear layer that keeps every core busy while a large model writes one token at a time."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

HAS_MKL = torch.backends.mkl.is_available()
SMALLEST_SPLIT = 100_000  # weights; below this, sharing out the work costs more than it saves


class SplitLinear(nn.Linear):
    """`nn.Linear`, with the same weights and the same result.

    For a single row the time goes into reading the weights from memory, and on some processors
    the matrix library (MKL) leaves that to one core. It does share out a batch of products, so
    the matrix is cut into a batch of slabs, each of them one stretch of memory.
    """

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        n_out, n_in = weight.shape
        n = 1 << (torch.get_num_threads() - 1).bit_length()  # slabs: 1, 2, 4, 8, ...
        one_row = x.numel() == n_in == x.shape[-1]
        if not (one_row and n > 1 and n_out * n_in >= SMALLEST_SPLIT and HAS_MKL and x.is_cpu):
            return F.linear(x, weight, bias)
        if weight.stride() == (n_in, 1) and n_out % n == 0:  # each slab gives some of the outputs
            slabs = weight.view(n, -1, n_in).mT  # (n, n_in, n_out / n)
            y = torch.bmm(x.reshape(1, 1, n_in).expand(n, 1, n_in), slabs)
        elif weight.stride() == (1, n_out) and n_in % n == 0:  # each slab takes some of the inputs
            slabs = weight.T.view(n, -1, n_out)  # (n, n_in / n, n_out)
            y = torch.bmm(x.reshape(n, 1, -1), slabs).sum(dim=0)
        else:
            return F.linear(x, weight, bias)
        y = y.view(*x.shape[:-1], n_out)
        return y if bias is None else y + bias
