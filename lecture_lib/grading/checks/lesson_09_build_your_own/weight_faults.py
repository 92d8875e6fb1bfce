"""What goes wrong when someone runs published weights in code of their own."""

from lecture_lib.grading.exercise import Mistake, Text

FAULTS: list[Mistake] = []


def fault(name: str, title: Text, english: str, chinese: str) -> Mistake:
    FAULTS.append(Mistake(name, title, (english, chinese)))
    return FAULTS[-1]


# fmt: off
# The part that first goes wrong, when no known mistake fits.
HEAD = fault(
    "head_differs", ("The head is wrong", "输出头不对"),
    "The head is the first part to go wrong. The logits are the final vectors times the token "
    "table, transposed: (batch, time, vocabulary), with no bias, scale or softmax.",
    "最先出错的是输出头。logits 就是最后的向量乘以 token 表的转置，"
    "形状为 (batch, time, vocabulary)，没有偏置，不做缩放，也不做 softmax。",
)
NORMS = fault(
    "norms_differ", ("The norms are wrong", "归一化不对"),
    "The norms are the first part to go wrong. Check the formula, its axis and its ε, and that "
    "each norm has its own weights and stands on its branch.",
    "最先出错的是归一化。请检查公式、沿哪一维计算、ε 的取值，以及每个归一化是否用了自己的权重、"
    "是否放在支路上。",
)
EMBEDDING = fault(
    "embedding_differs", ("The embedding is wrong", "嵌入不对"),
    "The embedding is the first part to go wrong. A token's vector is its row of the table, "
    "unscaled. GPT-2 adds its position's row, counting from 0; LLaMA adds nothing.",
    "最先出错的是嵌入。token 的向量就是表里它那一行，不做缩放。"
    "GPT-2 再加上位置那一行（从 0 数起），LLaMA 则什么也不加。",
)
ATTENTION = fault(
    "attention_differs", ("The attention is wrong", "注意力不对"),
    "The attention is the first part to go wrong. Follow q, k and v from their matrices through "
    "the heads, the scale and the mask to the output's matrix, and to the plus sign.",
    "最先出错的是注意力。请从 q、k、v 的矩阵出发，依次检查拆头、缩放、掩码、输出矩阵，"
    "直到那个加号。",
)
FEED_FORWARD = fault(
    "feed_forward_differs", ("The feed-forward network is wrong", "前馈网络不对"),
    "The feed-forward network is the first part to go wrong. Check which matrix goes where, the "
    "activation function, and that the result is added to x.",
    "最先出错的是前馈网络。请检查每个矩阵用在哪里、激活函数是什么，以及结果有没有加到 x 上。",
)
WIRING = fault(
    "wiring_differs", ("The parts are joined wrongly", "部件连得不对"),
    "The parts are joined wrongly. Each sublayer reads the sum so far and is added to it, and each "
    "layer uses its own weights, in order, for as many layers as the config says.",
    "部件之间连得不对。每个子层读的都是目前为止的和，结果也要加回去；每一层用自己的权重，"
    "按顺序运行，层数以配置为准。",
)

TIED_HEAD = fault(
    "head_is_tied", ("Looking for a head that is tied", "输出头是绑定的，文件里没有"),
    "There is no `lm_head.weight`. The head is tied: it is the token table, used a second time.",
    "文件里没有 `lm_head.weight`。输出头是绑定的：它就是 token 表，再用一次而已。",
)
UNKNOWN_NAME = fault(
    "weight_name_unknown", ("A name that the checkpoint lacks", "检查点里没有这个名字"),
    "Neither the weights nor the config have `{name}`. The nearest names are {near}. Take the "
    "number of layers from the config too.",
    "权重和配置里都没有 `{name}`。最接近的名字是 {near}。层数也要从配置里取。",
)
TRANSPOSED = fault(
    "matrix_transposed", ("A matrix is transposed", "矩阵转置错了"),
    "A matrix is used the wrong way round. GPT-2 stores its blocks' as (in, out), for `x @ w`; "
    "LLaMA's are (out, in), for `x @ w.T` or `nn.Linear`. The attention's square ones raise no "
    "error either way.",
    "有个矩阵用反了。GPT-2 各块的矩阵存成 (in, out)，用法是 `x @ w`；LLaMA 的存成 (out, in)，"
    "用法是 `x @ w.T` 或 `nn.Linear`。注意力里的方阵，用反了也不会报错。",
)
FUSED_BY_HEAD = fault(
    "fused_qkv_split_wrongly", ("Q, K and V are split wrongly", "Q、K、V 拆错了"),
    "`c_attn` gives all the queries, then all the keys, then all the values. Cut it in three "
    "first, in that order, and only then into heads.",
    "`c_attn` 给出的，先是全部查询，再是全部键，最后是全部值。要先按这个顺序切成三段，然后才拆头。",
)
GELU_FORM = fault(
    "gelu_form", ("The other GELU", "用了另一种 GELU"),
    "Close, but GPT-2 was trained with GELU's tanh form, `gelu_new` in its config. See the "
    "`approximate` argument of `F.gelu`.",
    "很接近了，不过 GPT-2 训练时用的是 tanh 形式的 GELU，配置里叫 `gelu_new`。"
    "请看 `F.gelu` 的 `approximate` 参数。",
)
OTHER_ACTIVATION = fault(
    "activation_differs", ("Another activation function", "激活函数不对"),
    "The feed-forward network bends with another function than the config names.",
    "前馈网络用的激活函数，不是配置里写的那一个。",
)
ATTENTION_BIAS = fault(
    "attention_bias_left_out", ("The biases are left out", "漏了偏置"),
    "Each of GPT-2's matrices comes with a `.bias`, and the attention's are not added.",
    "GPT-2 的每个矩阵都带一个 `.bias`，你没有加上注意力里的那些。",
)
NO_POSITION_TABLE = fault(
    "position_embedding_left_out", ("Positions are not added", "没有加位置向量"),
    "The embedding leaves out `wpe`, the table of positions.",
    "嵌入里漏掉了位置表 `wpe`。",
)
SCALED_EMBEDDING = fault(
    "embedding_scaled", ("The embedding is scaled", "嵌入被缩放了"),
    "You multiply the embedding by √width. The original Transformer and Gemma do; this model does "
    "not.",
    "你把嵌入乘以了 √width。最初的 Transformer 和 Gemma 会这样做，这个模型不会。",
)
NO_FINAL_NORM = fault(
    "final_norm_missing", ("No final norm", "漏了末端归一化"),
    "The final norm is missing, between the last block and the head.",
    "最后一个块和输出头之间，漏了末端归一化。",
)
FIXED_EPS = fault(
    "norm_eps_fixed", ("ε is not the config's", "ε 没有取自配置"),
    "Your norms use an ε of their own. Take it from the config.",
    "你的归一化用的是自己定的 ε。请从配置里取。",
)
NORMS_EXCHANGED = fault(
    "norms_exchanged", ("A sublayer has the other's norm", "子层用错了归一化"),
    "A sublayer uses the other's norm weights. `ln_1` and `input_layernorm` come before the "
    "attention; `ln_2` and `post_attention_layernorm` before the feed-forward network.",
    "有个子层用了另一个子层的归一化权重。`ln_1` 和 `input_layernorm` 在注意力之前；"
    "`ln_2` 和 `post_attention_layernorm` 在前馈网络之前。",
)
NEIGHBOURS = fault(
    "rotary_paired_by_neighbours", ("Rotary pairs are neighbours", "旋转按相邻特征配对了"),
    "You turn neighbouring features together, as in exercise 7.5. These weights were arranged for "
    "the other pairing: feature i with feature i + d/2.",
    "你是把相邻的特征配成一对来旋转的，就像第 7 课第 5 题那样。可这套权重是按另一种配对方式排的："
    "第 i 个特征配第 i + d/2 个。",
)
NO_ROTARY = fault(
    "rotary_missing", ("Queries and keys are not turned", "查询和键没有旋转"),
    "LLaMA has no table of positions. Every attention layer must turn both its queries and its "
    "keys, by their positions along the time axis.",
    "LLaMA 没有位置表。每个注意力层都要按时间维上的位置，把查询和键都旋转一下。",
)
ROTARY_VALUES = fault(
    "rotary_on_values", ("The values are turned too", "把值也旋转了"),
    "Only queries and keys are turned. Positions decide where to look, not what is fetched.",
    "要旋转的只有查询和键。位置决定的是往哪里看，而不是取回什么。",
)
FIXED_THETA = fault(
    "rotary_base_fixed", ("The rotary base is not the config's", "旋转的底数没有取自配置"),
    "Your rotary speeds use a base of their own. Take `rope_theta` from the config.",
    "你的旋转速度用的是自己定的底数。请从配置里取 `rope_theta`。",
)
GROUPS_IGNORED = fault(
    "grouped_heads_ignored", ("Fewer key heads than query heads", "键头比查询头少"),
    "It works only while every query head has a key head of its own. Split k and v into "
    "`num_key_value_heads` heads, and give each to its group of query heads.",
    "只有每个查询头都有自己的键头时，它才能运行。请把 k 和 v 拆成 `num_key_value_heads` 个头，"
    "再把每个头分给它那一组查询头。",
)
# fmt: on
