"""The likely cause of a finding. These are hints from its pattern and place, not proofs."""

from torch import nn

from lecture_lib.auditing.findings import Influence
from lecture_lib.language import tr


def class_name(module: nn.Module | None) -> str:
    """With its base classes, so that a subclass of BatchNorm is known for one."""
    return "" if module is None else " ".join(kind.__name__ for kind in type(module).__mro__)


def batch_norm() -> str:
    return tr(
        "BatchNorm takes its statistics over all rows and positions. Use LayerNorm or RMSNorm, "
        "which work on each token alone.",
        "BatchNorm 在所有行、所有位置上求统计量。请改用只处理单个 token 的 LayerNorm 或 RMSNorm。",
    )


def is_leaf(module: nn.Module | None) -> bool:
    return module is not None and not list(module.children())


def of_future_leak(module: nn.Module | None, influence: Influence) -> str:
    name, seen = class_name(module), influence.moved > 0
    ahead = [influence.places[j] - influence.places[i] for i, j in seen.triu(1).nonzero().tolist()]
    n_pairs = len(seen) * (len(seen) - 1) // 2
    if "BatchNorm" in name:
        return batch_norm()
    if "Norm" in name and is_leaf(module):
        return tr(
            "This norm takes its statistics over time. Normalise each token's features alone.",
            "这个归一化层沿时间维求统计量。应当只在每个 token 自己的特征上做归一化。",
        )
    if isinstance(module, nn.Conv1d | nn.Conv2d) or "Pool" in name:
        return tr(
            "The window of this layer reaches ahead. Pad by kernel_size - 1 on the left only.",
            "这一层的窗口伸到了后面的位置。应当只在左侧填充 kernel_size - 1 个位置。",
        )
    if isinstance(module, nn.RNNBase) and module.bidirectional:
        return tr("This recurrent layer is bidirectional.", "这个循环层是双向的。")
    if n_pairs > 2 and len(ahead) > n_pairs / 2 and not seen.tril(-1).any():
        return tr(
            "Positions see the future and not the past, so the mask is flipped. Check whether "
            "True means visible or hidden in the function that receives it.",
            "各位置看得见未来，却看不见过去：掩码弄反了。请查清在接收掩码的函数里，"
            "True 表示“可以看”还是“挡住”。",
        )
    if n_pairs > 2 and len(ahead) == 1:
        return tr(
            "Only one pair of positions leaks: a wrong entry in a mask, a wrong index, or code "
            "that only some tokens set off.",
            "只有一对位置泄漏：可能是掩码里错了一格、下标写错，或是只有某些 token 才会触发的代码。",
        )
    if len(ahead) > 1 and max(ahead) < len(seen) / 2:
        return tr(
            f"Positions see up to {max(ahead)} ahead: a mask that is off by one, a centred "
            "window, a shift the wrong way, or heads split without a transpose.",
            f"各位置最多能看到后面 {max(ahead)} 个位置：可能是掩码错了一位、窗口居中、"
            "错位方向弄反，或是拆分多头时没有转置。",
        )
    if isinstance(module, nn.MultiheadAttention) or name.startswith("Transformer"):
        return tr(
            "No causal mask took effect. In torch's layers is_causal=True is only a hint, so "
            "pass the mask too; there True means hidden, and a float mask is added to the scores.",
            "因果掩码没有生效。在 torch 自带的层里，is_causal=True 只是一个提示，掩码仍然要传；"
            "那里的 True 表示“挡住”，浮点掩码则会直接加到分数上。",
        )
    if any(word in name.lower() for word in ("attention", "attn")):
        return tr(
            "The causal mask is missing, is given as 0/1 floats or comes after the softmax; or "
            "the softmax runs over queries; or heads are reshaped without a transpose.",
            "因果掩码缺失、写成了 0/1 浮点数或加在了 softmax 之后；也可能是 softmax 沿查询维做，"
            "或是多头变形时没有转置。",
        )
    return tr(
        "Something here mixes over time: attention without a working causal mask, a mean, max or "
        "norm over the sequence, or a reshape that cuts across positions.",
        "这里有运算混合了不同位置：可能是因果掩码没有生效的注意力，沿序列求的均值、最大值或归一化，"
        "也可能是跨越了位置的变形。",
    )


def of_replaced_mask() -> str:
    return tr(
        "It shows only when a padding mask is passed, which then replaces the causal mask. "
        "Merge the two.",
        "只在传入填充掩码时出现：填充掩码顶替了因果掩码。应当把两者合并。",
    )


def of_batch_leak(module: nn.Module | None) -> str:
    if "BatchNorm" in class_name(module):
        return batch_norm()
    parts = () if module is None else module.modules()
    if any(getattr(part, "batch_first", True) is False for part in parts):
        return tr(
            "This layer has batch_first=False, torch's default, so it takes the rows for time. "
            "Build it with batch_first=True.",
            "这一层的 batch_first 是 torch 的默认值 False，于是把各行当成了时间维。"
            "请在构造时传入 batch_first=True。",
        )
    return tr(
        "Something here mixes rows: batch and time in the wrong order, a reshape across rows, or "
        "a statistic over the whole batch.",
        "这里有运算混合了不同的行：可能是 batch 维和时间维颠倒、变形跨越了行，"
        "或是在整个 batch 上求了统计量。",
    )


def of_nondeterminism(by_seed: bool) -> str:
    if by_seed:
        return tr(
            "Random numbers are drawn in eval mode. F.dropout and scaled_dot_product_attention "
            "do not know the mode: pass training=self.training, or dropout_p=0 in eval.",
            "eval 模式下仍在抽随机数。F.dropout 和 scaled_dot_product_attention 不知道当前模式："
            "请传入 training=self.training，或在 eval 时令 dropout_p=0。",
        )
    return tr(
        "The model keeps state between calls, such as a cache or a running mean, or draws from "
        "a random generator of its own.",
        "模型在两次调用之间保留了状态（如缓存、滑动平均），或者用了它自己的随机数生成器。",
    )


def of_non_finite(padded: bool) -> str:
    if padded:
        return tr(
            "Left padding leaves a query with no visible key, and a softmax over nothing but "
            "-inf is NaN. Give such a row zeros, or let each position see itself.",
            "左侧填充使某些查询一个键也看不见，而全是 -inf 的一行做 softmax 会得到 NaN。"
            "应当让这样的行输出 0，或者让每个位置总能看见自己。",
        )
    return tr(
        "A query with no visible key (is the diagonal hidden?), an overflow, or a division by 0.",
        "某个查询一个键也看不见（是不是连对角线也挡住了？），或者发生了溢出、除以 0。",
    )


def of_padding_seen() -> str:
    return tr(
        "The pads are read. Merge the padding mask into every attention mask, and keep the pads "
        "out of anything else that mixes positions.",
        "填充位置被读到了。请把填充掩码并入每一处注意力的掩码，其他混合位置的运算也要排除填充。",
    )


def of_padding_shift() -> str:
    return tr(
        "The pads are hidden, but shift the positions. Number the real tokens from 0, with "
        "mask.cumsum(-1) - 1.",
        "填充虽然挡住了，却把位置编号推后了。请用 mask.cumsum(-1) - 1 让真实 token 从 0 开始编号。",
    )


def of_padding_counted() -> str:
    return tr(
        "Passing a mask changes the computation, or the model uses the padded length, as in a "
        "mean that divides by it.",
        "传入掩码改变了计算过程，或者模型用到了含填充的长度（例如求均值时除以它）。",
    )


def of_cache_mismatch(module: nn.Module | None, n_new: int) -> str:
    name = class_name(module).lower()
    if any(word in name for word in ("embed", "position", "rotary")):
        return tr(
            "The new tokens get the wrong positions. They must count on from the cache's length.",
            "新 token 的位置编号不对，应当从缓存的长度接着往下数。",
        )
    if n_new > 1:
        return tr(
            "The mask is wrong for a chunk of new tokens. They are the last positions of the "
            "keys, and must not see each other's future: use causal_mask(n_new, n_keys).",
            "一次输入多个新 token 时掩码不对。它们是键的最后几个位置，彼此之间也不能看未来："
            "请使用 causal_mask(n_new, n_keys)。",
        )
    return tr(
        "is_causal=True with cached keys aligns the mask top left, so a new token sees key 0 "
        "only; or positions do not count on from the cache's length.",
        "带着缓存的键使用 is_causal=True，掩码会对齐左上角，新 token 只看得见第 0 个键；"
        "也可能是位置编号没有从缓存的长度接着往下数。",
    )


def of_sequel(kind: str) -> str:
    return tr(
        f"Probably the same fault as the {kind}. Mend that first, then audit again.",
        f"很可能和 {kind} 是同一个毛病。先修好它，再审计一次。",
    )


def of_modes(training: set[bool], gradients: set[bool]) -> str:
    """Given the settings in which a fault showed, where the others were probed and clean."""
    if len(training) == 1:
        mode = "train" if True in training else "eval"
        return tr(
            f" It shows in {mode} mode only: look for what depends on self.training.",
            f"它只在 {mode} 模式下出现：请找一找依赖 self.training 的代码。",
        )
    if len(gradients) == 1:
        return tr(
            " It depends on whether gradients are recorded: look for a fast path.",
            "它与是否记录梯度有关：请找一找有没有走快速路径（fast path）。",
        )
    return ""
