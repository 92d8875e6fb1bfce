"""What goes wrong when someone runs published weights in code of their own."""

from lecture_lib.grading.exercise import Mistake, Text

FAULTS: list[Mistake] = []


def fault(name: str, title: Text, english: str, chinese: str) -> Mistake:
    FAULTS.append(Mistake(name, title, (english, chinese)))
    return FAULTS[-1]


# fmt: off
# The part with which the logits first differ, when no cause is found.
HEAD = fault(
    "head_differs", ("Wrong with all blocks silent", "各块都不起作用时就已出错"),
    "The logits differ even when the blocks add nothing. They should then be each token's "
    "normalised embedding times the token embedding, transposed.",
    "即使各个块什么也不添加，logits 也不对。这时它应当等于每个 token 的嵌入经过归一化之后，"
    "再乘以 token 嵌入矩阵的转置。",
)
NORMS = fault(
    "norms_differ", ("Wrong once a norm matters", "归一化起作用后出错"),
    "The logits first differ when a norm begins to matter.",
    "归一化开始起作用时，logits 才出现差别。",
)
EMBEDDING = fault(
    "embedding_differs", ("Wrong once positions are added", "加上位置向量后出错"),
    "The logits first differ when the positional embedding is switched on. Each token should get "
    "the row of `wpe` for its position, counting from 0.",
    "启用位置嵌入之后，logits 才出现差别。每个 token 应当加上 `wpe` 中它的位置所对应的那一行，"
    "位置从 0 数起。",
)
ATTENTION = fault(
    "attention_differs", ("Wrong once attention is on", "启用注意力后出错"),
    "The logits first differ when the attention is switched on.",
    "启用注意力之后，logits 才出现差别。",
)
FEED_FORWARD = fault(
    "feed_forward_differs", ("Wrong once the FFN is on", "启用前馈网络后出错"),
    "The logits first differ when the feed-forward network is switched on.",
    "启用前馈网络之后，logits 才出现差别。",
)
WIRING = fault(
    "wiring_differs", ("The parts are joined wrongly", "部件连得不对"),
    "Each part gives the correct logits alone, and they differ when the parts work together.",
    "每个部件单独工作时，logits 都是正确的；合在一起工作时，就出现了差别。",
)
OTHER_SIZES = fault(
    "other_sizes_differ", ("Wrong at other sizes", "换一组大小就出错"),
    "The logits are correct for one config, and differ for another.",
    "使用一种配置时，logits 是正确的；换一种配置，就出现了差别。",
)

UNUSED = fault(
    "checkpoint_tensor_unused", ("A tensor of the checkpoint is left out", "漏用了检查点里的张量"),
    "Your model leaves out {role}: the logits stay the same when the check changes {names}.",
    "你的模型漏掉了{role}：检查改动了 {names}，logits 却没有任何变化。",
)
SETTING_UNUSED = fault(
    "config_setting_unused", ("A setting of the config is not used", "没有使用配置里的设置"),
    "Your model does not use `config[{key!r}]`: the logits stay the same when the check changes "
    "it.",
    "你的模型没有用到 `config[{key!r}]`：检查改动了这一项，logits 却没有任何变化。",
)
RANDOM = fault(
    "logits_are_random", ("The logits are random", "logits 是随机的"),
    "Two calls on the same ids give different logits. Dropout must be off: the check calls "
    "`eval()` on a module that you return, but that does not reach `F.dropout`, or a module that "
    "a function only refers to.",
    "同样的编号算两次，logits 却不同。dropout 必须关闭：检查会对你返回的模块调用 `eval()`，"
    "但这影响不到 `F.dropout`，也影响不到只是被函数引用的模块。",
)
LOG_PROBABILITIES = fault(
    "log_probabilities_for_logits", ("Log-probabilities for logits", "返回了对数概率"),
    "You return the log-softmax of the logits. Return the LM head's raw scores.",
    "你返回的是 logits 的 log-softmax。请直接返回语言模型头的原始分数。",
)
POSITIONS_MISCOUNTED = fault(
    "positions_miscounted", ("The positions are miscounted", "位置编号不对"),
    "The tokens get the wrong rows of `wpe`. Positions count from 0, along the sequence axis.",
    "token 取到的不是 `wpe` 中正确的行。位置应当沿序列维从 0 数起。",
)
LAYER_ORDER = fault(
    "layers_out_of_order", ("The blocks run in another order", "各块的顺序不对"),
    "The blocks do not run in the order 0, 1, 2 and so on. Loop over the numbers themselves: "
    "sorted as text, 10 comes before 2.",
    "各个块没有按 0、1、2……的顺序运行。请直接按数字循环：按文本排序时，10 会排在 2 前面。",
)
LAST_LAYER = fault(
    "last_layer_left_out", ("The last block is left out", "漏了最后一个块"),
    "Your model runs one block too few: the last one is left out.",
    "你的模型少运行了一个块：最后一个块被漏掉了。",
)
FINAL_NORM_IN_LOOP = fault(
    "final_norm_in_loop", ("The final norm follows every block", "每个块后面都用了最终归一化层"),
    "The final norm is applied after every block. It belongs after the loop, once.",
    "每个块后面都使用了最终归一化层。它应当放在循环之后，只用一次。",
)
RESIDUAL_LEFT_OUT = fault(
    "residual_left_out", ("A residual connection is left out", "漏了一条残差连接"),
    "A sublayer's result replaces x. It must be added to x.",
    "有个子层的结果取代了 x。它应当加到 x 上。",
)
INPUT_ADDED_TWICE = fault(
    "block_input_added_twice", ("A block's input is added twice", "块的输入被加了两次"),
    "The block's input is added to its output once more. The block already holds both residual "
    "connections, so its output replaces x.",
    "块的输入又被加到了它的输出上。块里已经包含两条残差连接，所以它的输出应当直接取代 x。",
)
PARALLEL = fault(
    "ffn_reads_block_input", ("The FFN reads the block's input", "前馈网络读的是块的输入"),
    "The feed-forward network reads the block's input. In this model it reads the sum after the "
    "attention.",
    "前馈网络读的是块的输入。在这个模型里，它应当读取注意力之后的残差之和。",
)
NOT_CENTRED = fault(
    "layer_norm_not_centred", ("The mean is not subtracted", "没有减去均值"),
    "Your norm does not subtract the mean, so it is an RMSNorm. GPT-2 uses LayerNorm.",
    "你的归一化没有减去均值，那就成了 RMSNorm。GPT-2 用的是 LayerNorm。",
)
SQUARES_SUMMED = fault(
    "norm_sums_squares", ("The norm sums the squares", "归一化对平方求了和"),
    "Your norm divides by the root of the sum of the squares. It should take their mean.",
    "你的归一化除以的是平方和的平方根。应当对平方求平均，而不是求和。",
)
NO_ROOT = fault(
    "norm_root_left_out", ("The norm takes no square root", "归一化没有开平方"),
    "Your norm divides by the variance or the mean square itself, and not by its square root.",
    "你的归一化除以的是方差或均方值本身，而不是它的平方根。",
)
ONE_PLUS_WEIGHT = fault(
    "norm_weight_plus_one", ("1 is added to the norm's weight", "归一化的权重多加了 1"),
    "Your norm multiplies by 1 + weight, as Gemma's does. This model multiplies by the weight.",
    "你的归一化乘的是 1 + weight，那是 Gemma 的做法。这个模型直接乘以 weight。",
)
RESHAPED = fault(
    "matrix_reshaped", ("A matrix is reshaped, not transposed", "矩阵被变形了，而不是转置"),
    "The matrices are reshaped to fit their layers. That keeps the numbers in their old order, "
    "and only `.T` exchanges the two axes.",
    "你是用变形来让矩阵适应各层的。变形不改变数的先后顺序，只有 `.T` 才能交换两个维度。",
)
KEYS_FOR_VALUES = fault(
    "keys_and_values_exchanged", ("Keys and values are exchanged", "键和值用反了"),
    "`v_proj` gives your keys, and `k_proj` your values.",
    "你的键来自 `v_proj`，值却来自 `k_proj`。",
)
HEAD_COUNT = fault(
    "head_count_differs", ("The number of heads is wrong", "头数不对"),
    "q, k and v are not split into `n_head` heads, each of size `n_embd / n_head`.",
    "q、k、v 没有被拆分成 `n_head` 个头、每个头 `n_embd / n_head` 维。",
)
NEXT_TOKEN_VISIBLE = fault(
    "next_token_visible", ("The mask shows the next token", "掩码露出了下一个 token"),
    "Your mask is off by one: each position also sees the token after it.",
    "你的掩码错开了一位：每个位置还看得到它后面的那个 token。",
)
SCALED_LATE = fault(
    "scaled_after_softmax", ("The scale comes after the softmax", "缩放放在了 softmax 之后"),
    "You divide by √d_k after the softmax. The scores must be divided, before it.",
    "你是在 softmax 之后才除以 √d_k 的。应当在 softmax 之前对分数做除法。",
)
ACTIVATION_MISPLACED = fault(
    "activation_not_between", ("No activation between the layers", "两层之间没有激活函数"),
    "The feed-forward network has no activation function before its down projection.",
    "前馈网络在降维投影之前没有使用激活函数。",
)
GATE_ADDED = fault(
    "gate_added_to_up", ("The gate is added", "门控用了加法"),
    "You add the gate to the up projection. SwiGLU multiplies the two, entry by entry.",
    "你把门控一路与升维一路相加了。SwiGLU 是把两者逐元素相乘。",
)
ROTATED_WHOLE = fault(
    "rotary_before_split", ("RoPE comes before the split", "拆分多头之前就做了旋转"),
    "You rotate q and k before you split them into heads. Each head is rotated by itself, with "
    "frequencies for the head dimension.",
    "你在拆分多头之前就旋转了 q 和 k。每个头应当各自旋转，频率要按头维度计算。",
)
ANGLES_INTERLEAVED = fault(
    "rotary_angles_interleaved", ("The angles do not match the pairs", "角度与配对方式不符"),
    "You pair feature i with feature i + d_k/2, but repeat each angle for two neighbours. Both "
    "features of a pair need the same angle, so the second half repeats the first half's angles.",
    "你把第 i 个特征与第 i + d_k/2 个配对，角度却是按相邻的两个特征重复的。"
    "一对特征必须使用同一个角度，所以后一半的角度应当与前一半相同。",
)
ROTARY_SIGN = fault(
    "rotary_sign_wrong", ("A sign in the rotation is wrong", "旋转公式的正负号不对"),
    "Both sine terms of your rotation have the same sign. A pair (a, b) must become "
    "(a·cos − b·sin, b·cos + a·sin).",
    "你的旋转公式里，两个正弦项的符号相同。"
    "一对特征 (a, b) 应当变成 (a·cos − b·sin, b·cos + a·sin)。",
)
ROTARY_OVERWRITTEN = fault(
    "rotary_half_overwritten", ("The rotation reads its own result", "旋转时用了已改写的值"),
    "The second half of your rotation uses the first half after it has been rotated. Both must be "
    "computed from the old values.",
    "计算旋转的后一半时，你用的是已经旋转过的前一半。两半都必须用原来的值计算。",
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
    "A norm uses an ε of its own. Every norm, the final one too, must take it from the config.",
    "有归一化层用的是自己定的 ε。包括最终归一化层在内，每个归一化层都要从配置里取 ε。",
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
    "It runs only while every query head has a key head of its own. Split k and v into "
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
    "The exponent of your rotary frequencies is wrong. For pair i it should be −2i / d_k, where "
    "d_k is the head dimension.",
    "旋转频率的指数不对。第 i 对特征的指数应当是 −2i / d_k，其中 d_k 是头维度。",
)
# fmt: on
