# %% [markdown]
r"""
# Exercises 11 · Today's decoders

You will write a mixture of experts, a sliding window and QK-norm, and then a whole Qwen3. Allow about 90 minutes. Nothing here needs a download.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 11 · 当今的解码器

本练习要写出混合专家层、滑动窗口和 QK 归一化，再写出完整的 Qwen3。全部做完大约需要 90 分钟，不需要下载任何东西。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import check, progress, set_language
from lecture_lib.display.foreign_source import listing
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Mixtures of experts

<!-- zh -->

## 混合专家
"""

# %% [markdown]
r"""
### Exercise 1 · Total and active parameters

*warm-up · 4 min*

One layer has a router and 8 experts, and each token gets 2 of them. Each expert is a SwiGLU network with $d_\text{model} = 100$ and $d_\text{ff} = 200$. Nothing has a bias. How many parameters does the layer have, and how many take part in the computation for one token? Answer as `[total, active]`.

<!-- zh -->

### 第 1 题 · 总参数与激活参数

*热身 · 4 分钟*

某一层有一个路由器和 8 个专家，每个 token 使用其中 2 个。每个专家都是一个 SwiGLU 网络，$d_\text{model} = 100$，$d_\text{ff} = 200$，所有线性层都没有偏置。这一层一共有多少参数？处理一个 token 时有多少参数参与计算？请按 `[总参数, 激活参数]` 作答。
"""

# %%
# <solution>
active_parameters = [8 * 3 * 100 * 200 + 8 * 100, 2 * 3 * 100 * 200 + 8 * 100]
# <blank>
# active_parameters = ...
# </solution>

# %%
check("active_parameters", active_parameters)

# %% [markdown]
r"""
### Exercise 2 · A mixture of experts

*core · 15 min*

`x` is `(batch, seq_len, d_model)`. `router` is an `(n_experts, d_model)` matrix, and a token's score for an expert is its dot product with that expert's row. `experts` is a list of functions that map the last axis from `d_model` to `d_model`, and accept any axes before it.

Each token gets the `k` experts with the highest scores, weighted by a softmax over **those `k` scores**. Return the weighted sums, in the shape of `x`. Keep the weights as tensors, so that the router gets a gradient.

<!-- zh -->

### 第 2 题 · 混合专家层

*核心 · 15 分钟*

`x` 的形状是 `(batch, seq_len, d_model)`。`router` 是 `(n_experts, d_model)` 的矩阵，token 对某个专家的分数就是它与该专家那一行的点积。`experts` 是一个函数列表，每个函数把最后一维从 `d_model` 映射到 `d_model`，前面有几维都可以。

每个 token 使用分数最高的 `k` 个专家，权重是对**这 `k` 个分数**做 softmax 的结果。请返回加权和，形状与 `x` 相同。权重要始终保持为张量，路由器才能得到梯度。
"""


# %%
def moe_ffn(x, router, experts, k):
    # <solution>
    best, chosen = (x @ router.T).topk(k, dim=-1)  # (batch, seq_len, k)
    weights = best.softmax(dim=-1)
    output = torch.zeros_like(x)
    for number, expert in enumerate(experts):
        is_chosen = chosen == number
        tokens = is_chosen.any(dim=-1)  # (batch, seq_len)
        output[tokens] += weights[is_chosen][:, None] * expert(x[tokens])
    return output
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("moe_ffn", moe_ffn)

# %% [markdown]
r"""
### Exercise 3 · One expert for each token

*core · 6 min*

The Switch Transformer gives each token only its best expert. The arguments are as in exercise 2, but `moe_ffn` with `k = 1` would not do: its router could not learn. Weight the expert's output by that expert's probability under a softmax over **all** the experts' scores.

<!-- zh -->

### 第 3 题 · 每个 token 只用一个专家

*核心 · 6 分钟*

Switch Transformer 只给每个 token 分配分数最高的那一个专家。参数与第 2 题相同，但不能直接用 `k = 1` 的 `moe_ffn`，因为那样路由器无法学习。请对**全部**专家的分数做 softmax，用所选专家的概率给它的输出加权。
"""


# %%
def switch_ffn(x, router, experts):
    # <solution>
    weight, chosen = (x @ router.T).softmax(dim=-1).max(dim=-1)  # (batch, seq_len)
    output = torch.zeros_like(x)
    for number, expert in enumerate(experts):
        output[chosen == number] = expert(x[chosen == number])
    return weight[..., None] * output
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("switch_ffn", switch_ffn)

# %% [markdown]
r"""
### Exercise 4 · The load-balancing loss

*core · 8 min*

`router_logits` is `(n_tokens, n_experts)`, and each token gets its `k` best experts. Return $n_\text{experts} \sum_i f_i P_i$, as a tensor with one number. Here $f_i$ is expert $i$'s share of all the `n_tokens * k` assignments. $P_i$ is its probability under a softmax over all experts, averaged over the tokens.

<!-- zh -->

### 第 4 题 · 负载均衡损失

*核心 · 8 分钟*

`router_logits` 的形状是 `(n_tokens, n_experts)`，每个 token 使用分数最高的 `k` 个专家。请返回 $n_\text{experts} \sum_i f_i P_i$，结果是只含一个数的张量。其中 $f_i$ 是专家 $i$ 在全部 `n_tokens * k` 次分配中所占的比例；$P_i$ 是对全部专家做 softmax 后它的概率，再对所有 token 取平均。
"""


# %%
def balancing_loss(router_logits, k):
    # <solution>
    n_experts = router_logits.shape[1]
    chosen = router_logits.topk(k, dim=-1).indices.flatten()
    shares = chosen.bincount(minlength=n_experts) / len(chosen)
    return n_experts * (shares * router_logits.softmax(dim=-1).mean(dim=0)).sum()
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("balancing_loss", balancing_loss)

# %% [markdown]
r"""
## Attention

<!-- zh -->

## 注意力
"""

# %% [markdown]
r"""
### Exercise 5 · The sliding window's mask

*warm-up · 4 min*

Return a boolean mask, `(n_tokens, n_tokens)`, that is True where a key is seen. A position sees itself and the `window - 1` positions before it.

<!-- zh -->

### 第 5 题 · 滑动窗口的掩码

*热身 · 4 分钟*

请返回形状为 `(n_tokens, n_tokens)` 的布尔掩码，键可见处为 True。每个位置看得到它自己，以及它前面的 `window - 1` 个位置。
"""


# %%
def sliding_window_mask(n_tokens, window):
    # <solution>
    distance = torch.arange(n_tokens)[:, None] - torch.arange(n_tokens)
    return (distance >= 0) & (distance < window)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("sliding_window_mask", sliding_window_mask)

# %% [markdown]
r"""
### Exercise 6 · A decode step with a window

*core · 7 min*

`q`, `k` and `v` belong to one new token, `(batch, 1, d_k)`. `old_k` and `old_v` are the cache, `(batch, n_cached, d_k)`, with the oldest token first. It may be empty, or longer than the window needs. Return the new token's attention output, `(batch, 1, d_k)`, as the mask of exercise 5 would give it. You may use `F.scaled_dot_product_attention`.

<!-- zh -->

### 第 6 题 · 带窗口的解码步骤

*核心 · 7 分钟*

`q`、`k`、`v` 属于一个新 token，形状为 `(batch, 1, d_k)`。`old_k` 和 `old_v` 是缓存，形状为 `(batch, n_cached, d_k)`，最早的 token 排在最前。缓存可能为空，也可能比窗口所需的更长。请返回新 token 的注意力输出，形状为 `(batch, 1, d_k)`，结果应当与使用第 5 题的掩码时相同。可以使用 `F.scaled_dot_product_attention`。
"""


# %%
def windowed_step(q, k, v, old_k, old_v, window):
    # <solution>
    keys = torch.cat([old_k, k], dim=1)[:, -window:]
    values = torch.cat([old_v, v], dim=1)[:, -window:]
    return F.scaled_dot_product_attention(q, keys, values)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("windowed_step", windowed_step)

# %% [markdown]
r"""
### Exercise 7 · The cache of latent attention

*warm-up · 3 min*

DeepSeek-V2-Lite uses multi-head latent attention. It has 27 layers and 16 heads. Its latent vector has 512 numbers, and its key for RoPE has 64. How many bytes does one token add to the cache, if each number has 16 bits?

<!-- zh -->

### 第 7 题 · 潜在注意力的缓存

*热身 · 3 分钟*

DeepSeek-V2-Lite 使用多头潜在注意力，共 27 层，每层 16 个头。它的潜向量有 512 个数，用于 RoPE 的键有 64 个数。如果每个数占 16 位，每个 token 会使缓存增加多少字节？
"""

# %%
# <solution>
latent_cache_bytes = (512 + 64) * 27 * 2
# <blank>
# latent_cache_bytes = ...
# </solution>

# %%
check("latent_cache_bytes", latent_cache_bytes)

# %% [markdown]
r"""
### Exercise 8 · QK-norm

*core · 8 min*

`q` is the output of the query projection, `(batch, seq_len, n_heads * d_k)`. Return the queries as Qwen3 makes them, `(batch, n_heads, seq_len, d_k)`. **Each head by itself** goes through an RMSNorm with `eps` and `weight`, which is `(d_k,)` and is shared by the heads. Then RoPE is applied by `rotate`, a function that takes and returns `(batch, n_heads, seq_len, d_k)`.

<!-- zh -->

### 第 8 题 · QK 归一化

*核心 · 8 分钟*

`q` 是查询投影的输出，形状为 `(batch, seq_len, n_heads * d_k)`。请按 Qwen3 的做法返回查询，形状为 `(batch, n_heads, seq_len, d_k)`。**每个头单独**经过一次 RMSNorm，所用的参数是 `eps` 和 `weight`；`weight` 的形状为 `(d_k,)`，由各个头共用。然后用函数 `rotate` 施加 RoPE，它的输入和输出都是 `(batch, n_heads, seq_len, d_k)`。
"""


# %%
def normed_queries(q, weight, rotate, eps):
    # <solution>
    heads = q.unflatten(-1, (-1, len(weight))).transpose(1, 2)
    return rotate(heads / (heads.square().mean(dim=-1, keepdim=True) + eps).sqrt() * weight)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("normed_queries", normed_queries)

# %% [markdown]
r"""
## Real models

<!-- zh -->

## 真实的模型
"""

# %% [markdown]
r"""
### Exercise 9 · Qwen3 from its weights

*challenge · 30 min*

Start from a copy of your `my_llama` (lesson 9, exercise 17), and change it into Qwen3. Return a module or a function that takes ids, `(batch, seq_len)`, and gives logits. The next cell prints the names and shapes of a small random checkpoint with one layer, and its config.

The attention differs from LLaMA's in two ways. A head has `config["head_dim"]` features, which need not be the hidden size divided by the number of heads. And `q_norm` and `k_norm` are applied as in exercise 8, with `rms_norm_eps`.

The rest is the same. Each matrix is stored as `(out, in)`. RoPE pairs feature $i$ with feature $i + d_k / 2$, and its base is `rope_theta`. Neighbouring query heads share a key and value head. The LM head is `lm_head.weight` if the checkpoint has that name, and the token embedding otherwise.

<!-- zh -->

### 第 9 题 · 载入 Qwen3 的权重

*挑战 · 30 分钟*

在第 9 课的练习中，你用 `my_llama` 载入了 LLaMA 的权重。这道题要载入 Qwen3 的权重，可以先复制那份代码，再作修改。请返回一个模块或函数，它接收形状为 `(batch, seq_len)` 的 token 编号，给出 logits。下一个单元格会打印一个单层随机小检查点的权重名称、形状和配置。

它的注意力与 LLaMA 有两处不同。第一，每个头有 `config["head_dim"]` 个特征，不一定等于隐藏维度除以头数。第二，`q_norm` 和 `k_norm` 要按第 8 题的方式使用，ε 取 `rms_norm_eps`。

其余部分都相同：每个矩阵按 `(out, in)` 存放；RoPE 把第 $i$ 个特征与第 $i + d_k / 2$ 个配对，底数是 `rope_theta`；相邻的几个查询头共用一组键头和值头；如果检查点里有 `lm_head.weight`，它就是语言模型头，否则使用 token 嵌入。
"""

# %%
from lecture_lib.experiments.random_checkpoints import random_qwen3

small_weights, small_config = random_qwen3(n_layers=1)
for name, tensor in small_weights.items():
    print(name, tuple(tensor.shape))
small_config


# %%
# <solution>
def rope(x, base):
    seq_len, d_k = x.shape[-2:]
    angles = torch.arange(seq_len)[:, None] * base ** (-torch.arange(0, d_k, 2) / d_k)
    a, b = x.chunk(2, dim=-1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def my_qwen3(weights, config):
    def norm(x, name):
        return F.rms_norm(x, x.shape[-1:], weights[f"{name}.weight"], config["rms_norm_eps"])

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def heads(x, name):
        return linear(x, name).unflatten(-1, (-1, config["head_dim"])).transpose(1, 2)

    def attention(x, at):
        q = rope(norm(heads(x, f"{at}.q_proj"), f"{at}.q_norm"), config["rope_theta"])
        k = rope(norm(heads(x, f"{at}.k_proj"), f"{at}.k_norm"), config["rope_theta"])
        v = heads(x, f"{at}.v_proj")
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return linear(mixed.transpose(1, 2).flatten(2), f"{at}.o_proj")

    def ffn(x, at):
        hidden = F.silu(linear(x, f"{at}.gate_proj")) * linear(x, f"{at}.up_proj")
        return linear(hidden, f"{at}.down_proj")

    def forward(ids):
        tokens = weights["model.embed_tokens.weight"]
        x = tokens[ids]
        for n in range(config["num_hidden_layers"]):
            at = f"model.layers.{n}"
            x = x + attention(norm(x, f"{at}.input_layernorm"), f"{at}.self_attn")
            x = x + ffn(norm(x, f"{at}.post_attention_layernorm"), f"{at}.mlp")
        return norm(x, "model.norm") @ weights.get("lm_head.weight", tokens).T

    return forward


# <blank>
# def my_qwen3(weights, config):
#     raise NotImplementedError
# </solution>

# %%
check("my_qwen3", my_qwen3)

# %% [markdown]
r"""
### Exercise 10 · Reading a real MoE block

*core · 5 min*

The next cell prints the mixture of experts of Qwen2-MoE, from `transformers`. Beside the routed experts, which the router chooses from, it has a part that ours lacks. When does `shared_expert` run, and on what?

- **A.** On the tokens for which the router ranks it among the best k.
- **B.** On the tokens for which no routed expert gets a high enough weight.
- **C.** On every token, after the routed experts, with their sum as its input.
- **D.** On every token, with the same input as the routed experts have.

<!-- zh -->

### 第 10 题 · 读一个真实的 MoE 层

*核心 · 5 分钟*

下一个单元格会打印 `transformers` 中 Qwen2-MoE 的混合专家层，它比我们的多一个部件 `shared_expert`；其余的专家由路由器挑选，称为**路由专家**（routed expert）。`shared_expert` 在什么时候运行？它的输入是什么？

- **A.** 只处理路由器把它排进前 k 名的那些 token。
- **B.** 只处理所有路由专家的权重都不够高的那些 token。
- **C.** 处理每个 token，位于路由专家之后，以它们的加权和作为输入。
- **D.** 处理每个 token，它的输入与各个路由专家的相同。
"""

# %% tags=["unsaved"]
from transformers.models.qwen2_moe.modeling_qwen2_moe import Qwen2MoeSparseMoeBlock

listing(Qwen2MoeSparseMoeBlock.forward)

# %%
# <solution>
shared_expert_reading = "D"
# <blank>
# shared_expert_reading = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("shared_expert_reading", shared_expert_reading)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("11_todays_decoders", globals())

# %% tags=["solution"]
assert progress("11_todays_decoders", globals()).all_passed
