"""What goes wrong in a module that someone has written from nothing."""

from lecture_lib.grading.exercise import Mistake, Text

FAULTS: list[Mistake] = []


def fault(name: str, title: Text, english: str, chinese: str) -> Mistake:
    FAULTS.append(Mistake(name, title, (english, chinese)))
    return FAULTS[-1]


# fmt: off
SHAPE = fault(
    "output_shape", ("The output has the wrong shape", "输出的形状不对"),
    "For an input of shape {given}, the output must be {wanted}, and yours is {got}. Keep every "
    "position, take each size from the arguments, and beware of `squeeze`, which drops any axis of "
    "length 1.",
    "输入的形状是 {given} 时，输出应当是 {wanted}，你的却是 {got}。每个位置都要保留，各维的大小都要"
    "取自参数；还要当心 `squeeze`，它会去掉所有长度为 1 的维。",
)
FIXED_LENGTH = fault(
    "length_fixed", ("Only the full length works", "只能处理最大长度"),
    "It runs on `context_length` tokens but fails on fewer, and most prompts are shorter. Cut the "
    "mask and the positions to the input's own length.",
    "输入恰好是 `context_length` 个 token 时能运行，再短就出错，而提示词通常更短。"
    "请按输入的实际长度来截取掩码和位置。",
)
NOT_REGISTERED = fault(
    "layers_not_registered", ("Layers that never train", "永远不会被训练的层"),
    "{count} weights take part in the output but are not in `parameters()`, so no optimiser would "
    "ever change them. A module does not look inside a plain list or dict: use `nn.ModuleList`.",
    "有 {count} 个权重参与了计算，却不在 `parameters()` 里，优化器永远不会改动它们。"
    "模块不会登记普通列表或字典里的层：请用 `nn.ModuleList`。",
)
MADE_IN_FORWARD = fault(
    "layers_made_in_forward", ("New layers built at every call", "每次调用都新建层"),
    "A layer is built inside `forward`, so it gets new weights at every call and never learns. "
    "Build it once, in `__init__`.",
    "有个层是在 `forward` 里新建的，每次调用都换一套新权重，永远学不到东西。"
    "请在 `__init__` 里只建一次。",
)
NO_GRADIENT = fault(
    "weights_without_gradient", ("Weights that get no gradient", "得不到梯度的权重"),
    "No gradient reaches `{name}`. Either it is never called, or its result is not passed on (as "
    "when you write `block(x)` instead of `x = block(x)`), or `detach`, `no_grad` or "
    "`torch.tensor(...)` cuts the path.",
    "梯度传不到 `{name}`。要么它从没被调用，要么它的结果没有往下传（比如把 `x = block(x)` 写成了 "
    "`block(x)`），要么是 `detach`、`no_grad` 或 `torch.tensor(...)` 切断了反向传播的路径。",
)
NOT_FINITE = fault(
    "output_not_finite", ("NaN or infinity in the output", "输出里有 NaN 或无穷大"),
    "The output holds NaN or infinity, first seen in {place}. A softmax gives NaN on a row that is "
    "all −∞: is the mask the wrong way round, or does it hide a position from itself?",
    "输出里有 NaN 或无穷大，最早出现在 {place}。一整行都是 −∞ 时，softmax 就会给出 NaN："
    "掩码是不是反了，或者把位置自己也挡住了？",
)
RANDOM_IN_EVAL = fault(
    "random_in_eval_mode", ("Random in eval mode", "eval 模式下仍有随机性"),
    "In eval mode, two calls on one input differ. `F.dropout` and `dropout_p` do not check the "
    "mode: pass them `self.training`, or use `nn.Dropout`. Do not draw random numbers in "
    "`forward`.",
    "在 eval 模式下，同一个输入算两次，结果不同。`F.dropout` 和 `dropout_p` 不知道当前是什么模式："
    "请把 `self.training` 告诉它们，或者改用 `nn.Dropout`。也不要在 `forward` 里生成随机数。",
)
BATCH_LEAK = fault(
    "batch_leak", ("One text affects another", "一段文本影响了另一段"),
    "A text's output depends on the rest of its batch, first in {place}. PyTorch's attention and "
    "Transformer layers need `batch_first=True`; positions count along axis 1, not axis 0; and "
    "BatchNorm mixes everything.",
    "一段文本的输出，受到了同一批次里其他文本的影响，最早出现在 {place}。PyTorch 的注意力层和 "
    "Transformer 层需要 `batch_first=True`；位置要沿第 1 维数，而不是第 0 维；"
    "BatchNorm 则会把所有东西混在一起。",
)
FUTURE_LEAK = fault(
    "future_leak", ("The future leaks", "未来泄漏了"),
    "Changing a later token changes an earlier output, first in {place}. The mask must set future "
    "scores to −∞ before a softmax over the last axis, its result must be kept, and heads need a "
    "transpose both when they are split and when they are merged.",
    "改动后面的 token，前面的输出跟着变了，最早出现在 {place}。"
    "掩码要在 softmax 之前把未来的分数设为 −∞，结果要保存下来，softmax 要沿最后一维；"
    "拆分和合并多头时都不能少了转置。",
)
NO_CONTEXT = fault(
    "past_ignored", ("The past is not read", "没有读前文"),
    "The last output does not depend on every earlier token. Is the attention called, is its "
    "result added to x, and does the mask keep the whole lower triangle?",
    "最后一个输出并不依赖前面的每个 token。注意力调用了吗？它的结果加到 x 上了吗？"
    "掩码保留了整个下三角吗？",
)
NO_POSITIONS = fault(
    "no_sense_of_position", ("No positional information", "缺少位置信息"),
    "The module does not use the positions of the tokens. Add a positional embedding to the token "
    "embedding: one vector for each position, numbered along the sequence axis.",
    "这个模块没有用到 token 的位置。请把位置嵌入加到 token 嵌入上：每个位置一个向量，"
    "位置沿序列维编号。",
)
TOKENS_IGNORED = fault(
    "tokens_ignored", ("A vector does not match its token", "向量与 token 没有一一对应"),
    "Each position's vector must depend on the token at that position, and on no other token.",
    "每个位置的向量，应当取决于这个位置上的 token，而且只取决于它。",
)
PROBABILITIES = fault(
    "probabilities_for_logits", ("Probabilities instead of logits", "返回了概率，而不是 logits"),
    "The outputs are probabilities. `cross_entropy` takes the softmax itself, and after a second "
    "one the loss can never come near the entropy floor. Return the LM head's raw scores.",
    "输出的是概率。`cross_entropy` 自己会做 softmax，连做两次，损失就永远无法接近熵下限。"
    "请直接返回语言模型头的原始分数。",
)
SQUASHED = fault(
    "logits_squashed", ("An activation on the logits", "logits 上加了激活函数"),
    "No logit is ever negative, so an activation function follows the LM head. That makes it hard "
    "to give a token a probability near 0. Return the LM head's raw scores.",
    "没有一个 logit 是负的，说明语言模型头后面还跟着一个激活函数。"
    "这样模型就很难让某个 token 的概率接近 0。请直接返回语言模型头的原始分数。",
)
LAYERS_SHARED = fault(
    "one_block_repeated", ("More layers add no weights", "层数多了，权重却没多"),
    "Two layers have no more weights than one. `[block] * n_layers` repeats one object: build a "
    "new block for each layer.",
    "两层的权重并不比一层多。`[block] * n_layers` 重复的是同一个对象：每一层都要新建一个块。",
)
NO_RESIDUAL = fault(
    "residual_missing", ("A residual connection is missing", "少了残差连接"),
    "One of the sublayers has no residual connection: its result replaces x. The result of each "
    "of the two sublayers must be added to x.",
    "有一个子层没有残差连接：它的结果取代了 x。两个子层的结果都应当加到 x 上。",
)
NO_NORM = fault(
    "norm_missing", ("A norm is missing", "少了归一化"),
    "On an input 1,000 times as large, a sublayer's contribution grows with it. Each sublayer "
    "needs a norm, and must be given that norm's result.",
    "把输入放大 1000 倍，某个子层的贡献也跟着变大了。每个子层都需要一个归一化，"
    "而且要真的用上它的结果。",
)
NO_FEED_FORWARD = fault(
    "feed_forward_missing", ("No feed-forward network", "没有前馈网络"),
    "The block has only as many weights as attention needs. After the attention it needs a "
    "feed-forward network: an up projection, an activation function and a down projection.",
    "这个块的权重个数只够构成注意力。注意力之后还需要前馈网络：升维、激活函数、降维。",
)
NO_ACTIVATION = fault(
    "activation_missing", ("No activation function", "没有激活函数"),
    "`{name}` directly follows the up projection. Two linear layers in a row are equivalent to "
    "one: put an activation function between them.",
    "`{name}` 紧跟在升维投影之后。连续两个线性层等价于一个线性层：请在它们之间加上激活函数。",
)
ONE_HEAD = fault(
    "heads_not_split", ("`n_heads` has no effect", "`n_heads` 没有起作用"),
    "With the same weights, 2 heads and 4 give the same output. Each head needs its own slice of "
    "q, k and v, and its own softmax.",
    "权重相同时，2 个头和 4 个头的输出一模一样。每个头都要有自己的那一段 q、k、v，"
    "以及自己的 softmax。",
)
# fmt: on
