"""A KV cache that writes a new token into spare room, where `torch.cat` copies all the old ones."""

import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.nn.cache import KVCache
from lecture_lib.pretrained.fast.tested_code import Formula

EXTEND = Formula(KVCache, "extend")
SPARE_POSITIONS = 128  # the keys and values are copied once in this many steps, not at each one
SMALLEST_KEPT = 20_000  # numbers in a layer's keys; below this, copying them is quicker
Pair = tuple[Tensor, Tensor]


class PreallocatedCache(KVCache):
    """For decoding without gradients. `layers` holds the same numbers as in a `KVCache`."""

    def __init__(self) -> None:
        super().__init__()
        self.room: dict[nn.Module, tuple[Pair, Pair]] = {}  # what we handed out, and the whole

    def extend(self, layer: nn.Module, k: Tensor, v: Tensor) -> Pair:
        old = self.layers.get(layer)
        if old is None or old[0].numel() < SMALLEST_KEPT or not EXTEND.is_unchanged():
            return super().extend(layer, k, v)
        n_old, n_new = old[0].shape[2], k.shape[2]
        handed_out, whole = self.room.get(layer, (None, old))
        if handed_out is not old or whole[0].shape[2] < n_old + n_new:
            spare = (0, 0, 0, n_new + SPARE_POSITIONS)
            whole = F.pad(old[0], spare), F.pad(old[1], spare)
        whole[0].narrow(2, n_old, n_new).copy_(k)
        whole[1].narrow(2, n_old, n_new).copy_(v)
        new = whole[0].narrow(2, 0, n_old + n_new), whole[1].narrow(2, 0, n_old + n_new)
        self.layers[layer], self.room[layer] = new, (new, whole)
        return new
