"""What a teacher would remark on in a module that works. Each text follows "Warning: "."""

from lecture_lib.grading.exercise import Text


def filled(text: Text, **details: object) -> Text:
    return text[0].format_map(details), text[1].format_map(details)


# fmt: off
READY_MADE = (
    "PyTorch's ready-made `nn.{name}` does the work, and the exercise is to write it yourself.",
    "这部分工作是 PyTorch 现成的 `nn.{name}` 完成的，而这道题正是要你自己写出来。",
)
LENGTH_LIMIT = (
    "it fails on {length} tokens, and it should take any length. Make the mask for the input's "
    "own length.",
    "输入 {length} 个 token 时会出错，而它应当能处理任意长度。请按输入的实际长度构造掩码。",
)
WINDOW = (
    "in a text of {length} tokens, the last output does not depend on the first token. A sliding "
    "window does that, but the causal mask lets each position see all of the past.",
    "文本有 {length} 个 token 时，最后一个输出不依赖第一个 token。滑动窗口会有这种效果，"
    "而因果掩码应当让每个位置看到全部的过去。",
)
FAINT_LEAK = (
    "the future leaks very faintly, first in {place}, and `audit` would report it.",
    "未来的信息有极微弱的泄漏，最早出现在 {place}，`audit` 会把它报告出来。",
)
FINITE_FILL = (
    "the mask's fill is the finite number {fill:g}, so large scores let the future leak. Use −∞.",
    "掩码的填充值是有限的 {fill:g}，分数的绝对值很大时，未来的信息就会泄漏。请改用 −∞。",
)
OVERFLOW = (
    "your softmax overflows on large scores, and gives NaN. Subtract each row's largest score "
    "before `exp`, or use `torch.softmax`.",
    "分数很大时，你的 softmax 会溢出，得到 NaN。请在 `exp` 之前减去每行的最大值，"
    "或者使用 `torch.softmax`。",
)
UNSCALED = (
    "the scores are not scaled. Divide them by √d_k before the softmax, or it saturates as the "
    "heads get larger.",
    "分数没有缩放。请在 softmax 之前除以 √d_k，否则头维度一大，softmax 就会饱和。",
)
OTHER_SCALE = (
    "the scores are divided by {divisor} in place of √d_k, where d_k is the head dimension. A dot "
    "product of d_k terms grows like √d_k, and the scale is there to undo that.",
    "分数除以的是 {divisor}，而不是 √d_k（d_k 是头维度）。d_k 项的点积按 √d_k 增长，"
    "缩放正是为了抵消这种增长。",
)
SAME_PROJECTION = (
    "{first} and {second} are the same vectors. The queries, keys and values each need a "
    "projection of their own.",
    "{first} 和 {second} 是同一组向量。查询、键和值应当各有自己的投影。",
)
NO_VALUE_PROJECTION = (
    "the attention averages its input as it is, with no value projection, so a head cannot choose "
    "what it passes on.",
    "注意力没有值投影，直接对输入求平均，因此各个头无法选择要传递什么信息。",
)
NO_OUTPUT_PROJECTION = (
    "the attention has no output projection, so each head can write only to its own slice of the "
    "vector. Add a linear layer after the heads are merged.",
    "注意力没有输出投影，每个头只能写入向量中属于自己的那一段。请在合并多头之后加一个线性层。",
)
HEADS_SUMMED = (
    "the heads' results are summed or averaged, which leaves only d_k numbers for the output "
    "projection. Concatenate them.",
    "各个头的结果被求和或取了平均，输出投影因此只得到 d_k 个数。请把它们拼接起来。",
)
ATTENTION_TWICE = (
    "a block runs {count} attention layers, one after the other. A decoder block has one.",
    "一个块里先后运行了 {count} 个注意力层，而解码器的块只有一个。",
)
POSITIONS_NOT_ADDED = (
    "the position is not added to the token's vector: it changes each token in another way, as "
    "when the two are multiplied. The usual positional embedding is added.",
    "位置信息不是加到 token 向量上的：它对每个 token 的改变各不相同，把两者相乘就会这样。"
    "通常的做法是把位置嵌入加上去。",
)
POSITIONS_AGAIN = (
    "position vectors are added to the residual stream again in later layers, so they pile up "
    "with depth. Add them once, before the first block: the residual path carries them on.",
    "位置向量在后面的层里又被加到了残差流上，层数越多，累积得越多。"
    "只需在第一个块之前加一次，残差通路会把它们传下去。",
)
FROZEN_TOKENS = (
    "the token embedding `{name}` is frozen, so the tokens keep their initial vectors for good. It "
    "should be a parameter whose `requires_grad` is True.",
    "token 嵌入 `{name}` 被冻结了，各个 token 会一直保持初始的向量。"
    "它应当是一个 `requires_grad` 为 True 的参数。",
)
PADDING_ROW = (
    "`{name}` has `padding_idx={row}`, so looking up that row passes no gradient to it. There is "
    "no padding here, and row {row} is used like any other. Leave `padding_idx` out.",
    "`{name}` 设置了 `padding_idx={row}`，查到这一行时不会向它传回梯度。"
    "这里没有填充，第 {row} 行与其他各行一样会被用到。请去掉 `padding_idx`。",
)
RESIDUAL_IN_ATTENTION = (
    "the module adds its input to its result. The residual connection is the block's job, and a "
    "block would then add the input twice.",
    "这个模块把输入加到了结果上。残差连接由块负责，这样放进块里，输入就会被加两次。",
)
VALUES_BY_POSITION = (
    "equal tokens give different values at different positions, as when RoPE also rotates v. "
    "Positions should affect only the scores.",
    "相同的 token 在不同的位置上得到了不同的值，RoPE 把 v 也旋转了就会这样。位置应当只影响分数。",
)
SCORES_BY_POSITION = (
    "the score of two equal tokens depends on where they stand, and not only on their distance. "
    "With RoPE, q and k must both be rotated, and in the same way.",
    "两个相同 token 之间的分数不只取决于距离，还取决于它们所在的位置。"
    "使用 RoPE 时，q 和 k 都要旋转，而且旋转方式必须相同。",
)
NORM_OVERWRITES = (
    "a norm's result overwrites x on the residual path, as after `x = norm(x)`. In Pre-Norm only "
    "the sublayer gets the normalised copy: `x + sublayer(norm(x))`.",
    "归一化的结果覆盖了残差通路上的 x，写成 `x = norm(x)` 就会这样。"
    "在 Pre-Norm 中，只有子层得到归一化后的副本：`x + sublayer(norm(x))`。",
)
MIXED_PLACEMENT = (
    "one sublayer is Post-Norm and the other is not. The norm on the sum interrupts the residual "
    "path that the other placement keeps clear, so choose one placement for both.",
    "一个子层采用 Post-Norm，另一个却不是。加在残差之和上的归一化，会打断另一种做法想保持畅通的"
    "残差通路。请让两个子层采用同一种归一化位置。",
)
NORM_SHARED = (
    "the norm `{name}` serves more than one sublayer, so they share its learned weights. Give each "
    "sublayer a norm of its own.",
    "归一化层 `{name}` 被多个子层共用，它们因此共用了同一组可学习的权重。"
    "请给每个子层单独建一个归一化层。",
)
NO_FINAL_NORM = (
    "this is a Pre-Norm stack with no final norm. The residual stream grows from block to block, "
    "and reaches the LM head without being normalised.",
    "这是 Pre-Norm 结构，却没有最终归一化层。残差流逐块增大，未经归一化就进入了语言模型头。",
)
ADDED_TWICE = (
    "the input is added twice: there is a second residual connection around a part that already "
    "has one. Each sublayer needs exactly one.",
    "输入被加了两次：某个已经带有残差连接的部件，外面又套了一条残差连接。每个子层只需要一条。",
)
PATH_SCALED = (
    "the residual path is multiplied by {gain:.2g} at each pass through a sublayer, so the input "
    "does not pass through a deep stack unchanged.",
    "残差通路每经过一个子层就被乘以 {gain:.2g}，层数一多，输入就无法原样传递下去。",
)
PATH_DROPOUT = (
    "dropout is applied to the residual sum, so it erases parts of x itself. Apply it to the "
    "sublayer's result, before the addition.",
    "dropout 作用在残差之和上，连 x 本身也被丢弃了一部分。它应当在相加之前作用于子层的结果。",
)
LOGIT_DROPOUT = (
    "dropout is applied to the logits, so in training it sets the scores of random tokens to 0. "
    "Apply it before the LM head.",
    "dropout 作用在 logits 上，训练时会把随机一些 token 的分数置为 0。它应当放在语言模型头之前。",
)
LAST_ACTIVATION = (
    "an activation function follows a sublayer's last linear layer, so that sublayer can hardly "
    "ever lower a feature of x. A sublayer should end with its linear layer.",
    "某个子层的最后一个线性层后面还有激活函数，这个子层因此几乎无法减小 x 的任何特征。"
    "子层应当以线性层结束。",
)
ONE_LAYER_FFN = (
    "the feed-forward network is a single linear layer. It should have an up projection, an "
    "activation function and a down projection.",
    "前馈网络只有一个线性层。它应当由升维投影、激活函数和降维投影组成。",
)
SOFTMAX_IN_FFN = (
    "the feed-forward network uses a softmax as its activation function, so its hidden units "
    "compete for a total of 1. Use a function that acts on each unit alone, such as GELU.",
    "前馈网络把 softmax 用作激活函数，各个隐藏单元因此要争夺总和为 1 的份额。"
    "请改用对每个单元单独起作用的函数，例如 GELU。",
)
GATE_ADDED = (
    "the feed-forward network has two up projections, and joins them with `+` or `-`, so neither "
    "gates the other. A gated FFN such as SwiGLU multiplies them: `silu(gate(x)) * up(x)`.",
    "前馈网络有两路升维投影，却用 `+` 或 `-` 把它们合在一起，因此起不到门控的作用。"
    "SwiGLU 这样的门控前馈网络是把两路相乘：`silu(gate(x)) * up(x)`。",
)
NARROW_FFN = (
    "the feed-forward network narrows {width} features to {hidden}. It usually widens them, to "
    "about 4 times d_model.",
    "前馈网络把 {width} 维压缩到了 {hidden} 维。它通常应当升维，升到 d_model 的 4 倍左右。",
)
FFN_FIRST = (
    "the feed-forward network comes before the attention, so it cannot work on what this block's "
    "attention has gathered. The usual order is attention first.",
    "前馈网络排在注意力之前，因此处理不到本块的注意力收集来的信息。通常的顺序是注意力在前。",
)
LARGE_POSITIONS = (
    "at the start, the position vectors are about {ratio:.0f} times as large as the token vectors, "
    "so they drown the tokens. Initialise the two at similar sizes.",
    "初始化之后，位置向量的大小约为 token 向量的 {ratio:.0f} 倍，token 的信息会被淹没。"
    "请让两者的初始大小相近。",
)
# fmt: on
