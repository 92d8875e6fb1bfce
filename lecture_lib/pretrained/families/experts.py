"""What the families with a mixture of experts share: the layer, and its two stored forms."""

from torch import Tensor

from lecture_lib.nn.block import GatedFeedForward
from lecture_lib.nn.experts import MixtureOfExperts
from lecture_lib.pretrained.config import Config
from lecture_lib.pretrained.families.family import Model

# Published checkpoints have a tensor for each expert. transformers can also save them stacked.
STACKED = {"gate": "gate_up_proj", "up": "gate_up_proj", "down": "down_proj"}


def mixture(config: Config, n_experts: int, hidden: int, renormalise: bool) -> MixtureOfExperts:
    width, k = config.count("hidden_size"), config.count("num_experts_per_tok")
    if k > n_experts:
        config.refuse("num_experts_per_tok", f"there are only {n_experts} experts")
    activation = config.activation("hidden_act", "silu")
    experts = [GatedFeedForward(width, hidden, activation) for _ in range(n_experts)]
    return MixtureOfExperts(width, experts, k, renormalise)


def expert_names(layer: str, **matrices: str) -> dict[str, str | tuple[str, ...]]:
    """`layer` is the published name of the whole mixture; `matrices` are those of one expert."""
    router = {"stack.blocks.#.ffn.router": (f"layers.#.{layer}.gate", "layers.#.mlp.gate")}
    experts = {
        f"stack.blocks.#.ffn.experts.#.{ours}.weight": (
            f"layers.#.{layer}.experts.#.{theirs}.weight",
            f"layers.#.mlp.experts.{STACKED[ours]}",
        )
        for ours, theirs in matrices.items()
    }
    return {**router, **experts}


def unpack(name: str, stored: Tensor, model: Model) -> Tensor:
    """One expert's matrix from a stack, in which the gate's rows come before those of up."""
    if stored.dim() != 3:
        return stored
    layer, _, rest = name.partition(".experts.")
    if not rest or len(stored) != len(list(model.get_submodule(f"{layer}.experts").children())):
        return stored  # and its shape is refused
    number, matrix, _ = rest.split(".")
    own = stored[int(number)]
    return own if matrix == "down" else own.chunk(2)[matrix == "up"]
