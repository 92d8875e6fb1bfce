"""A training step (forward, loss, backward, Adam) against `nn.TransformerEncoder`.

The peer has the same shape, embeddings and head, no dropout, and is told that its mask is causal.
Ours runs twice: with PyTorch's kernels, as under `train`, and with the written-out formulas.
"""

import argparse
import copy
from collections.abc import Callable

import torch
from alternating import alternate, print_header, print_row, ratios, summary
from torch import Tensor, nn

from lecture_lib import make_decoder, next_token_loss
from lecture_lib.experiments.inspection import count_parameters
from lecture_lib.pretrained.fast.install import use_kernels

VOCAB_SIZE = 100
# Layers, width, hidden width, heads, batch, tokens, norm order.
SIZES = [
    (2, 32, 128, 4, 16, 16, "pre"),
    (2, 48, 96, 4, 24, 24, "pre"),
    (12, 32, 64, 2, 8, 12, "pre"),
    (12, 32, 64, 2, 8, 12, "post"),
]


class Peer(nn.Module):
    def __init__(
        self, n_layers: int, width: int, hidden: int, n_heads: int, n_tokens: int, pre: bool
    ) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCAB_SIZE, width)
        self.positions = nn.Embedding(n_tokens, width)
        layer = nn.TransformerEncoderLayer(
            width, n_heads, hidden, 0.0, "gelu", batch_first=True, norm_first=pre
        )
        norm = nn.LayerNorm(width) if pre else None
        self.blocks = nn.TransformerEncoder(layer, n_layers, norm, enable_nested_tensor=False)
        self.head = nn.Linear(width, VOCAB_SIZE, bias=False)
        self.mask = nn.Transformer.generate_square_subsequent_mask(n_tokens)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.positions(torch.arange(ids.shape[1]))
        return self.head(self.blocks(x, self.mask, is_causal=True))


def trainer(model: nn.Module, batches: Tensor) -> Callable[[], None]:
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)

    def take_steps() -> None:
        for ids in batches:
            optimiser.zero_grad()
            next_token_loss(model(ids), ids).backward()
            optimiser.step()

    take_steps()  # warm-up
    return take_steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a smoke run")
    rounds, n_steps = (3, 2) if parser.parse_args().small else (61, 5)
    torch.set_num_threads(2)
    torch.manual_seed(0)
    print_header("Shape", "nn.TransformerEncoder, ms", "With kernels / peer", "Written out / peer")
    for n_layers, width, hidden, n_heads, batch, n_tokens, order in SIZES:
        ours = make_decoder(
            VOCAB_SIZE, width=width, n_layers=n_layers, n_heads=n_heads, hidden=hidden,
            context_length=n_tokens, order=order,
        )  # fmt: skip
        peer = Peer(n_layers, width, hidden, n_heads, n_tokens, order == "pre")
        assert count_parameters(ours) == count_parameters(peer)
        batches = torch.randint(VOCAB_SIZE, (n_steps, batch, n_tokens))
        models = {"peer": peer, "fast": ours, "plain": copy.deepcopy(ours)}
        use_kernels(ours)
        seconds = alternate({name: trainer(models[name], batches) for name in models}, rounds)
        print_row(
            f"{n_layers} layers, d_model {width}, batch {batch} × {n_tokens}, {order}-norm",
            summary([1000 * s / n_steps for s in seconds["peer"]], ".1f"),
            *(summary(ratios(seconds[name], seconds["peer"])) for name in ("fast", "plain")),
        )


if __name__ == "__main__":
    main()
