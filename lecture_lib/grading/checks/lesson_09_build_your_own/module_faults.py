"""What goes wrong in a module that someone has written from nothing."""

from lecture_lib.grading.exercise import Mistake, Text

FAULTS: list[Mistake] = []


def fault(name: str, title: Text, english: str, chinese: str) -> Mistake:
    FAULTS.append(Mistake(name, title, (english, chinese)))
    return FAULTS[-1]


# fmt: off
SHAPE = fault(
    "output_shape", ("The output has the wrong shape", "输出的形状不对"),
    "For an input of shape {given}, the output must be {wanted}, and yours is {got}.",
    "输入的形状是 {given} 时，输出应当是 {wanted}，你的却是 {got}。",
)
FIXED_LENGTH = fault(
    "length_fixed", ("Only some lengths work", "只能处理某些长度"),
    "It runs on {works} tokens but fails on {fails}. Make the mask and the positions for the "
    "input's own length, at every call.",
    "输入 {works} 个 token 时能运行，输入 {fails} 个就出错。"
    "每次调用时，都要按输入的实际长度来准备掩码和位置。",
)
CONTEXT_TOO_SHORT = fault(
    "context_sized_by_another_argument", ("The context is too short", "上下文长度不够"),
    "With `context_length={context_length}`, it runs on {limit} tokens and fails on one more. That "
    "limit follows `{name}`. A table of positions, or a stored mask, needs `context_length` rows.",
    "`context_length={context_length}` 时，输入 {limit} 个 token 能运行，再多一个就出错。"
    "这个上限随 `{name}` 而变。位置嵌入表或预先存好的掩码，都应当有 `context_length` 行。",
)
LENGTH_MATTERS = fault(
    "output_depends_on_length", ("The length changes earlier outputs", "长度改变了前面的输出"),
    "The outputs for the first tokens change when the text gets longer, whatever the new tokens "
    "are. Nothing that is computed for a position may depend on the length of the text, or the "
    "model will generate with other numbers than it was trained with.",
    "文本变长时，不论新增的是什么 token，前面各位置的输出都会改变。每个位置上的计算都不能依赖文本的"
    "长度，否则模型生成时用到的数值会与训练时不同。",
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
PLAIN_TENSOR = fault(
    "weights_not_parameters", ("Weights that are plain tensors", "权重只是普通张量"),
    "Two of your models with the same parameters and buffers give different outputs. So some "
    "random numbers are kept outside them, where they are neither trained nor saved. Wrap a "
    "tensor of weights in `nn.Parameter`.",
    "参数和缓冲区完全相同的两个模型，输出却不同。这说明有些随机数保存在它们之外，既不会被训练，"
    "也不会被保存。请用 `nn.Parameter` 包装权重张量。",
)
NO_GRADIENT = fault(
    "weights_without_gradient", ("Weights that get no gradient", "得不到梯度的权重"),
    "`{name}` gets no gradient, so it never learns. {reason}",
    "`{name}` 得不到梯度，永远学不到东西。{reason}",
)
NO_DERIVATIVE = fault(
    "operation_without_derivative", ("An operation has no derivative", "有个运算不可求导"),
    "`backward()` fails, because one of your operations has no derivative. The error names it: "
    "`floor_divide`, for example, is `//`.",
    "`backward()` 出错了，因为你用到的一个运算不可求导。错误信息里有它的名字，"
    "例如 `floor_divide` 就是 `//`。",
)
OVERWRITTEN = fault(
    "backward_input_overwritten", ("An in-place operation breaks training", "就地运算导致无法训练"),
    "`backward()` fails, because an in-place operation overwrites a tensor that it needs. `x += y` "
    "and methods that end in `_` work in place, and `x = x + y` makes a new tensor.",
    "`backward()` 出错了，因为它需要的一个张量被就地运算改写了。`x += y` 和以 `_` 结尾的方法都是"
    "就地运算，`x = x + y` 才会得到新的张量。",
)
NOT_FINITE = fault(
    "output_not_finite", ("NaN or infinity in the output", "输出里有 NaN 或无穷大"),
    "The output holds NaN or infinity, first seen in {place}.",
    "输出里有 NaN 或无穷大，最早出现在 {place}。",
)
ZERO_TIMES_INFINITY = fault(
    "zero_multiplied_by_infinity", ("0 × ∞ gives NaN", "0 × ∞ 得到了 NaN"),
    "The output holds NaN, because your code multiplies 0 by an infinity, and 0 × ∞ is NaN. Put "
    "−∞ into the hidden scores with `masked_fill`, instead of multiplying the mask by it.",
    "输出里有 NaN，因为你的代码把 0 与无穷大相乘了，而 0 × ∞ 是 NaN。"
    "请用 `masked_fill` 把 −∞ 填入要挡住的分数，而不要用它去乘掩码。",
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
    "A text's output depends on the rest of its batch, first in {place}.",
    "一段文本的输出，受到了同一批次里其他文本的影响，最早出现在 {place}。",
)
FUTURE_LEAK = fault(
    "future_leak", ("The future leaks", "未来泄漏了"),
    "Changing a later token changes an earlier output, first in {place}.",
    "改动后面的 token，前面的输出跟着变了，最早出现在 {place}。",
)
MASK_PATTERN = fault(
    "mask_not_causal", ("The mask is not the causal mask", "掩码不是因果掩码"),
    "With your mask, position {query} sees the positions {seen}, counting from 0. It should see "
    "the positions 0 to {query}, and no others.",
    "在你的掩码下，位置 {query}（从 0 数起）看得到的位置是 {seen}。"
    "它应当恰好看到位置 0 到 {query}。",
)
MASK_FILL = fault(
    "mask_fill_too_high", ("The mask's fill hides nothing", "掩码的填充值挡不住未来"),
    "The mask gives the future positions a score of {fill}, so they still get weight from the "
    "softmax. The score that gives a weight of 0 is −∞.",
    "掩码给未来位置的分数是 {fill}，经过 softmax 之后，它们仍然得到权重。只有 −∞ 的权重才是 0。",
)
SOFTMAX_AGAIN = fault(
    "attention_softmax_twice", ("The softmax is taken twice", "softmax 做了两次"),
    "The attention weights go through a second softmax. It turns each weight of 0 into a positive "
    "one, so the future is visible again.",
    "注意力权重又经过了一次 softmax。原本为 0 的权重因此变成了正数，未来又能被看到了。",
)
SOFTMAX_UNUSED = fault(
    "attention_softmax_unused", ("No softmax weights the values", "值没有按 softmax 加权"),
    "The values are multiplied by raw scores or by a log-softmax, and not by the result of a "
    "softmax. Take the softmax of the masked scores, keep its result, and multiply the values by "
    "that.",
    "与值相乘的是原始分数或 log-softmax，而不是 softmax 的结果。"
    "请对加了掩码的分数做 softmax，保存结果，再用它去乘值。",
)
WEIGHTS_TRANSPOSED = fault(
    "attention_weights_transposed", ("The attention weights are transposed", "注意力权重被转置了"),
    "The weights are correct after the softmax, but are transposed when they multiply the values. "
    "Each position then reads the future instead of the past.",
    "softmax 给出的权重是正确的，但与值相乘时被转置了，于是每个位置读到的是未来，而不是过去。",
)
SCALE_INVERTED = fault(
    "scale_multiplied", ("The scores are scaled up", "分数被放大了"),
    "The scores are multiplied by {factor}, and they should be divided by √d_k. Large scores "
    "saturate the softmax, so that it passes almost no gradient.",
    "分数被乘以了 {factor}，而它们应当除以 √d_k。分数过大会使 softmax 饱和，几乎传不回梯度。",
)
SCORES_RECIPROCAL = fault(
    "scores_divided_by_product", ("The division is the wrong way round", "除法的方向反了"),
    "Your scores are a number divided by q · k, so the dot products nearest to 0 give the largest "
    "and the smallest scores. It is q · k that should be divided by √d_k.",
    "你的分数是一个数除以 q · k，于是最接近 0 的点积反而给出了最大和最小的分数。"
    "应当是 q · k 除以 √d_k。",
)
SCALE_BY_LENGTH = fault(
    "scale_from_length", ("The scale depends on the length", "缩放取决于序列长度"),
    "The scale of your scores changes with the length of the text. They should be divided by "
    "√d_k, where d_k is the head dimension: the size of the last axis of q.",
    "你的分数的缩放系数随文本长度而变。"
    "分数应当除以 √d_k，其中 d_k 是头维度，也就是 q 最后一维的大小。",
)
NO_CONTEXT = fault(
    "past_ignored", ("The past is not read", "没有读前文"),
    "The last output does not depend on the tokens at the positions {positions}, counting from 0. "
    "Attention must give each position a weighted average of the values of all positions so far.",
    "最后一个输出不依赖位置 {positions}（从 0 数起）上的 token。"
    "注意力应当给每个位置算出到它为止所有位置的值的加权平均。",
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
    "An activation function follows the LM head. It limits how low a logit can be, which makes it "
    "hard to give a token a probability near 0. Return the LM head's raw scores.",
    "语言模型头后面还跟着一个激活函数。它限制了 logit 的下限，"
    "模型因此很难让某个 token 的概率接近 0。请直接返回语言模型头的原始分数。",
)
LAYER_COUNT = fault(
    "n_layers_ignored", ("The number of blocks is not `n_layers`", "块的数量不等于 `n_layers`"),
    "The number of blocks does not follow `n_layers`. A text passes through {one} of them with "
    "`n_layers=1`, and through {two} with `n_layers=2`.",
    "块的数量与 `n_layers` 不符：`n_layers=1` 时文本经过 {one} 个块，"
    "`n_layers=2` 时经过 {two} 个。",
)
PART_SHARED = fault(
    "sublayer_shared", ("The blocks share a layer", "各块共用了同一个层"),
    "Every block uses the same `{name}`. Each block must have weights of its own, so build its "
    "layers anew for each block.",
    "每个块用的都是同一个 `{name}`。各块必须有独立的权重，所以要为每个块分别新建它的各层。",
)
LAYERS_SHARED = fault(
    "one_block_repeated", ("More layers add no weights", "层数多了，权重却没多"),
    "Two layers have no more weights than one. `[block] * n_layers` repeats one object: build a "
    "new block for each layer.",
    "两层的权重并不比一层多。`[block] * n_layers` 重复的是同一个对象：每一层都要新建一个块。",
)
NO_RESIDUAL = fault(
    "residual_missing", ("A residual connection is missing", "少了残差连接"),
    "There is no residual connection around {sublayer}, so its input does not reach the block's "
    "output directly. Add each sublayer's result to that sublayer's input.",
    "{sublayer}没有残差连接，它的输入无法直接到达块的输出。每个子层的结果都应当加到该子层的输入上。",
)
RESIDUAL_MULTIPLIED = fault(
    "residual_multiplied", ("The residual is multiplied", "残差用了乘法"),
    "The result of {sublayer} is multiplied by x, so nothing of x is left when that result is "
    "zero. A residual connection adds the two.",
    "{sublayer}的结果与 x 相乘了，结果为零时，x 就完全丢失。残差连接应当把两者相加。",
)
FFN_INPUT = fault(
    "ffn_reads_attention_only", ("The FFN does not read the sum", "前馈网络读的不是残差之和"),
    "The feed-forward network reads the attention's result alone. It should read the sum of that "
    "result and the block's input.",
    "前馈网络只读到了注意力的结果。它应当读取这个结果与块的输入之和。",
)
PATH_ACTIVATION = fault(
    "activation_on_residual_path", ("An activation on the residual path", "残差通路上有激活函数"),
    "An activation function is applied to the sum after {sublayer}, so the negative part of x is "
    "lost. The activation belongs between the two linear layers of the feed-forward network.",
    "{sublayer}的残差相加之后又经过了激活函数，x 中的负数部分因此丢失。"
    "激活函数应当放在前馈网络的两个线性层之间。",
)
NO_NORM = fault(
    "norm_missing", ("A norm is missing", "少了归一化"),
    "Nothing normalises {sublayer}: on a very large input, both what it reads and what it passes "
    "on are very large. Each sublayer needs a norm, and the norm's result must be used.",
    "{sublayer}没有得到归一化：输入很大时，它读到的和传下去的数也都很大。"
    "每个子层都需要一个归一化，而且要真的用上它的结果。",
)
NORM_BY_VARIANCE = fault(
    "norm_without_root", ("The norm divides by the variance", "归一化除以了方差"),
    "The norm of {sublayer} gives a result 10 times as small for an input 10 times as large. It "
    "divides by the variance or the mean square, and should divide by the square root of that.",
    "输入放大 10 倍时，{sublayer}的归一化结果反而缩小到十分之一。"
    "它除以的是方差或均方值，而正确的除数是它的平方根。",
)
NO_FEED_FORWARD = fault(
    "feed_forward_missing", ("No feed-forward network", "没有前馈网络"),
    "The block has only as many weights as attention needs. After the attention it needs a "
    "feed-forward network: an up projection, an activation function and a down projection.",
    "这个块的权重个数只够构成注意力。注意力之后还需要前馈网络：升维、激活函数、降维。",
)
NO_ACTIVATION = fault(
    "activation_missing", ("No activation function", "没有激活函数"),
    "There is no activation function between `{first}` and `{second}`. Two linear layers in a row "
    "are equivalent to one, so the activation must stand between them.",
    "`{first}` 和 `{second}` 之间没有激活函数。连续两个线性层等价于一个线性层，"
    "所以激活函数必须放在两者之间。",
)
ONE_HEAD = fault(
    "heads_not_split", ("`n_heads` has no effect", "`n_heads` 没有起作用"),
    "The attention has the same number of heads for `n_heads=2` as for `n_heads=4`. It needs "
    "`n_heads` heads, each with its own slice of q, k and v, and its own softmax.",
    "`n_heads=2` 和 `n_heads=4` 时，注意力的头数相同。它应当有 `n_heads` 个头，"
    "每个头都有自己的那一段 q、k、v，以及自己的 softmax。",
)
HEAD_COUNT = fault(
    "heads_miscounted", ("The number of heads is not `n_heads`", "头数不等于 `n_heads`"),
    "With `width={width}` and `n_heads={n_heads}`, the number of heads in your attention is "
    "{count}. It must be `n_heads`.",
    "`width={width}`、`n_heads={n_heads}` 时，你的注意力有 {count} 个头。头数应当等于 `n_heads`。",
)
HEADS_EQUAL = fault(
    "heads_identical", ("All heads are the same", "所有的头都相同"),
    "All the heads compute the same attention weights, so they use the same queries and keys. "
    "Each head needs projections of its own, or its own slice of them.",
    "所有的头算出的注意力权重都相同，说明它们用的是同一组查询和键。"
    "每个头都应当有自己的投影，或者取投影结果中属于自己的那一段。",
)
HEADS_EXCHANGED = fault(
    "heads_and_head_size_exchanged", ("`n_heads` and d_k are exchanged", "`n_heads` 与 d_k 用反了"),
    "With `width=32` and `n_heads=4`, your attention has 8 heads of size 4. It should have 4 heads "
    "of size 8: the two sizes are exchanged where the heads are split.",
    "`width=32`、`n_heads=4` 时，你的注意力有 8 个头，每个头 4 维。正确的是 4 个头，每个头 8 维："
    "拆分多头时，这两个大小用反了。",
)
# fmt: on
