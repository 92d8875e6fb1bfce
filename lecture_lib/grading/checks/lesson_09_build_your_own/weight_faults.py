"""What goes wrong when someone runs published weights in code of their own."""

from lecture_lib.grading.exercise import Mistake, Text

FAULTS: list[Mistake] = []


def fault(name: str, title: Text, english: str, chinese: str) -> Mistake:
    FAULTS.append(Mistake(name, title, (english, chinese)))
    return FAULTS[-1]


# fmt: off
# The part that first goes wrong, when no known mistake fits.
HEAD = fault(
    "head_differs", ("The LM head is wrong", "语言模型头不对"),
    "The LM head is the first part to go wrong. The logits are the final vectors times the token "
    "embedding, transposed: (batch, seq_len, vocab_size), with no bias, scale or softmax.",
    "最先出错的是语言模型头。logits 就是最后的向量乘以 token 嵌入矩阵的转置，"
    "形状为 (batch, seq_len, vocab_size)，没有偏置，不做缩放，也不做 softmax。",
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
    "The embedding is the first part to go wrong. A token's vector is its row of the embedding, "
    "unscaled. GPT-2 adds its position's row, counting from 0; LLaMA adds nothing.",
    "最先出错的是嵌入。token 的向量就是嵌入矩阵中对应的一行，不做缩放。"
    "GPT-2 再加上位置那一行（从 0 数起），LLaMA 则什么也不加。",
)
ATTENTION = fault(
    "attention_differs", ("The attention is wrong", "注意力不对"),
    "The attention is the first part to go wrong. Follow q, k and v from their matrices through "
    "the heads, the scale and the mask to the output matrix and the residual addition.",
    "最先出错的是注意力。请从 q、k、v 的矩阵出发，依次检查拆分多头、缩放、掩码、输出矩阵，"
    "直到残差相加。",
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
    "head_is_tied", ("The tied LM head has no weights of its own", "绑定的语言模型头没有单独权重"),
    "There is no `lm_head.weight`. The LM head is tied: it uses the token embedding's matrix.",
    "文件里没有 `lm_head.weight`。语言模型头是绑定的：它与 token 嵌入共用同一个矩阵。",
)
UNKNOWN_NAME = fault(
    "weight_name_unknown", ("A name that the checkpoint lacks", "检查点里没有这个名字"),
    "Neither the weights nor the config have `{name}`. The nearest names are {near}. If you loop "
    "over layers, take their number from the config.",
    "权重和配置里都没有 `{name}`。最接近的名字是 {near}。如果要遍历各层，层数应从配置里读取。",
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
    "`c_attn` 给出的，先是全部查询，再是全部键，最后是全部值。要先按这个顺序切成三段，"
    "然后才拆分多头。",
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
    "The feed-forward network uses another activation function than the config names.",
    "前馈网络用的激活函数，不是配置里写的那一个。",
)
ATTENTION_BIAS = fault(
    "attention_bias_left_out", ("The biases are left out", "漏了偏置"),
    "Each of GPT-2's matrices comes with a `.bias`, and the attention's are not added.",
    "GPT-2 的每个矩阵都带一个 `.bias`，你没有加上注意力里的那些。",
)
NO_POSITION_TABLE = fault(
    "position_embedding_left_out", ("Positions are not added", "没有加位置向量"),
    "The embedding leaves out `wpe`, the positional embedding.",
    "嵌入里漏掉了位置嵌入 `wpe`。",
)
SCALED_EMBEDDING = fault(
    "embedding_scaled", ("The embedding is scaled", "嵌入被缩放了"),
    "You multiply the embedding by √d_model. The original Transformer and Gemma do; this "
    "model does not.",
    "你把嵌入乘以了 √d_model。最初的 Transformer 和 Gemma 会这样做，这个模型不会。",
)
NO_FINAL_NORM = fault(
    "final_norm_missing", ("No final norm", "漏了最终归一化层"),
    "The final norm is missing, between the last block and the LM head.",
    "最后一个块和语言模型头之间，漏了最终归一化层。",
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
    "You rotate neighbouring features together, as in exercise 7.5. These weights were "
    "arranged for the other pairing: feature i with feature i + d_k/2.",
    "你是把相邻的特征配成一对来旋转的，与练习 7 的第 5 题相同。但这套权重采用另一种配对方式："
    "第 i 个特征配第 i + d_k/2 个。",
)
NO_ROTARY = fault(
    "rotary_missing", ("Queries and keys are not rotated", "查询和键没有旋转"),
    "The positions have no effect on your scores. Every attention layer must rotate both its "
    "queries and its keys. If yours does, check that the angle changes along the sequence axis, "
    "and not along the axis of the heads.",
    "位置对你的分数没有任何影响。每个注意力层都要旋转查询和键。如果已经旋转了，"
    "请确认角度是沿序列维变化的，而不是沿头所在的维。",
)
ROTARY_VALUES = fault(
    "rotary_on_values", ("The values are rotated too", "把值也旋转了"),
    "Only queries and keys are rotated. The positions affect the scores, and not the values.",
    "要旋转的只有查询和键。位置只影响分数，不影响值。",
)
FIXED_THETA = fault(
    "rotary_base_fixed", ("The rotary base is not the config's", "旋转的底数没有取自配置"),
    "Your rotary frequencies use a base of their own. Take `rope_theta` from the config.",
    "你的旋转频率用的是自己定的底数。请从配置里取 `rope_theta`。",
)
GROUPS_IGNORED = fault(
    "grouped_heads_ignored", ("Fewer key heads than query heads", "键头比查询头少"),
    "It works only while every query head has a key head of its own. Split k and v into "
    "`num_key_value_heads` heads, and give each to its group of query heads.",
    "只有每个查询头都有自己的键头时，它才能运行。请把 k 和 v 拆成 `num_key_value_heads` 个头，"
    "再把每个头分给它那一组查询头。",
)
NOT_LOADED = fault(
    "weights_not_loaded", ("Weights keep their random values", "有些权重仍是随机的初始值"),
    "These parameters still hold their random initial values: {names}. Load each from the "
    "checkpoint. If the checkpoint has no such bias, build that layer with `bias=False`, or set "
    "the bias to zero.",
    "这些参数仍是随机的初始值：{names}。请从检查点载入它们。如果检查点里没有对应的偏置，"
    "就用 `bias=False` 构造该层，或者把偏置置零。",
)
NAMES_DIFFER = fault(
    "state_dict_names_differ", ("The names are not your module's", "名字与模块的参数名不符"),
    "`load_state_dict` needs the names that your module uses, which `state_dict().keys()` lists. "
    "Rename the weights, or load one layer at a time.",
    "`load_state_dict` 要求名字与你的模块一致，`state_dict().keys()` 可以列出这些名字。"
    "请给权重改名，或者逐层载入。",
)
DOES_NOT_FIT = fault(
    "weight_does_not_fit", ("A weight does not fit its layer", "权重与层的形状不符"),
    "A weight has another shape than the layer that it is copied into. Print both shapes. If one "
    "is the reverse of the other, transpose the matrix. Otherwise build the layer in the size "
    "that the checkpoint has.",
    "有个权重与它要载入的层形状不同。请把两个形状都打印出来：如果恰好相反，就把矩阵转置；"
    "否则请按检查点里的大小构造该层。",
)
NORM_WEIGHTS_IGNORED = fault(
    "norm_weights_not_loaded", ("The norm's weights are not used", "没有使用归一化层的权重"),
    "The vector is normalised correctly, but the norm's learned weights from the checkpoint are "
    "not applied to it.",
    "向量的归一化是正确的，但没有用上检查点里这个归一化层学到的权重。",
)
ONE_SIDE_ROTATED = fault(
    "rotary_on_one_side", ("Only queries or only keys are rotated", "只旋转了查询和键之一"),
    "You rotate the queries or the keys, but not both. A score depends on the distance between "
    "two tokens only if both vectors are rotated, each by its own position.",
    "你只旋转了查询和键中的一个。只有两者都按各自的位置旋转，分数才会取决于两个 token 的距离。",
)
FREQUENCIES = fault(
    "rotary_frequencies_differ", ("The rotary frequencies are wrong", "旋转的频率不对"),
    "The exponent of your frequencies is wrong. For pair i it is −2i / d_k, where d_k is the head "
    "dimension. Check the minus sign, the factor 2 and the divisor.",
    "频率的指数不对。第 i 对特征的指数是 −2i / d_k，其中 d_k 是头维度。请检查负号、系数 2 和除数。",
)
# fmt: on
