# %% [markdown]
r"""
# Exercises 7 · Real models

These exercises practise the details that must be correct when you run someone else's weights. Nothing here needs a download. Allow about 35 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 7 · 真实的模型

这组练习针对运行他人训练好的权重时必须处理正确的细节，都不需要下载模型。全部做完大约需要 35 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import math

import torch

from lecture_lib import check, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Reading a checkpoint

<!-- zh -->

## 读懂检查点
"""

# %% [markdown]
r"""
### Exercise 1 · Perplexity by hand

*warm-up · 3 min*

A model gave the three tokens of a text the probabilities 1/2, 1/2 and 1/16. What is its perplexity on that text?

<!-- zh -->

### 第 1 题 · 手算困惑度

*热身 · 3 分钟*

模型给一段文本的三个 token 的概率分别是 1/2、1/2 和 1/16。它在这段文本上的困惑度是多少？
"""

# %%
# <solution>
perplexity = math.exp((math.log(2) + math.log(2) + math.log(16)) / 3)
# <blank>
# perplexity = ...
# </solution>

# %%
check("perplexity", perplexity)

# %% [markdown]
r"""
### Exercise 2 · Reading a config

*core · 3 min*

Here is part of a made-up model's `config.json`. What does it describe?

```json
{"model_type": "llama", "hidden_size": 1024, "num_hidden_layers": 20,
 "num_attention_heads": 16, "num_key_value_heads": 4, "hidden_act": "silu",
 "max_position_embeddings": 2048, "rope_theta": 10000.0, "rms_norm_eps": 1e-05}
```

- **A.** Pre-Norm, learned positional embedding, head dimension 64
- **B.** Pre-Norm, RoPE, head dimension 256
- **C.** Post-Norm, RoPE, head dimension 64
- **D.** Pre-Norm, RoPE, head dimension 64

<!-- zh -->

### 第 2 题 · 读配置文件

*核心 · 3 分钟*

下面是一个虚构模型的 `config.json` 片段。它描述的是什么样的模型？

```json
{"model_type": "llama", "hidden_size": 1024, "num_hidden_layers": 20,
 "num_attention_heads": 16, "num_key_value_heads": 4, "hidden_act": "silu",
 "max_position_embeddings": 2048, "rope_theta": 10000.0, "rms_norm_eps": 1e-05}
```

- **A.** Pre-Norm，可学习的位置嵌入，头维度为 64
- **B.** Pre-Norm，旋转位置编码，头维度为 256
- **C.** Post-Norm，旋转位置编码，头维度为 64
- **D.** Pre-Norm，旋转位置编码，头维度为 64
"""

# %%
# <solution>
config_reason = "D"
# <blank>
# config_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("config_reason", config_reason)

# %% [markdown]
r"""
## LLaMA's parts

<!-- zh -->

## LLaMA 的部件
"""

# %% [markdown]
r"""
### Exercise 3 · Grouped-query attention

*core · 6 min*

`k` is `(batch, n_kv_heads, seq_len, d_k)`. Return `(batch, n_heads, seq_len, d_k)`, with the keys that each query head uses. The query heads form equal groups of neighbours, and the first group uses key head 0.

<!-- zh -->

### 第 3 题 · 分组查询注意力

*核心 · 6 分钟*

`k` 的形状是 `(batch, n_kv_heads, seq_len, d_k)`。请返回 `(batch, n_heads, seq_len, d_k)`，给出每个查询头所用的键。相邻的查询头分成大小相等的若干组，第一组用第 0 个键头。
"""


# %%
def share_heads(k, n_heads):
    # <solution>
    group = n_heads // k.shape[1]
    return k[:, torch.arange(n_heads) // group]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("share_heads", share_heads)

# %% [markdown]
r"""
### Exercise 4 · RoPE scores by hand

*warm-up · 4 min*

A head has one pair of features, which rotates by 30° per position. The query and the key are both $[1, 0]$ before the rotation. List their dot products when they are at positions (2, 0), (9, 7) and (5, 2).

<!-- zh -->

### 第 4 题 · 手算 RoPE 的注意力分数

*热身 · 4 分钟*

一个头只有一对特征，每个位置旋转 30°。旋转之前，查询和键都是 $[1, 0]$。当它们分别位于位置 (2, 0)、(9, 7)、(5, 2) 时，点积各是多少？请写成列表。
"""

# %%
# <solution>
rotary_scores = [0.5, 0.5, 0]
# <blank>
# rotary_scores = ...
# </solution>

# %%
check("rotary_scores", rotary_scores)

# %% [markdown]
r"""
### Exercise 5 · RoPE with neighbouring pairs

*challenge · 12 min*

The library pairs feature $i$ with feature $i + d_k/2$. Other code pairs neighbours: (0, 1), (2, 3), and so on. Write that version. `x` is `(..., seq_len, d_k)`, `positions` is `(seq_len,)` and `speeds`, `(d_k / 2,)`, holds the frequencies. Pair $i$ of token $t$ rotates anticlockwise by `positions[t] * speeds[i]` radians, and keeps its place among the features.

<!-- zh -->

### 第 5 题 · 相邻配对的旋转位置编码

*挑战 · 12 分钟*

库里是把特征 $i$ 和特征 $i + d_k/2$ 配成一对。另一些代码则把相邻的特征配对：(0, 1)、(2, 3)……请写出这个版本。`x` 的形状是 `(..., seq_len, d_k)`，`positions` 是 `(seq_len,)`，`speeds` 是各对特征的频率，形状为 `(d_k / 2,)`。第 $t$ 个 token 的第 $i$ 对特征逆时针旋转 `positions[t] * speeds[i]` 弧度，旋转后在特征中的位置不变。
"""


# %%
def rotate_pairs(x, positions, speeds):
    # <solution>
    angles = positions[:, None] * speeds  # (seq_len, d_k / 2)
    a, b = x[..., 0::2], x[..., 1::2]
    rotated = torch.empty_like(x)
    rotated[..., 0::2] = a * angles.cos() - b * angles.sin()
    rotated[..., 1::2] = a * angles.sin() + b * angles.cos()
    return rotated
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("rotate_pairs", rotate_pairs)

# %% [markdown]
r"""
## Find the bug

<!-- zh -->

## 找错
"""

# %% [markdown]
r"""
### Exercise 6 · Find the bug: a weight loader

*challenge · 8 min*

Pythia stores its query, key and value weights as one matrix, `fused`, of shape `(3 * d_model, d_model)`. Its rows are ordered by head: head 0's query rows, its key rows, its value rows, then head 1's, and so on. The function below assumes that all the query rows come first. Every shape matches, but the model generates nonsense. Fix it to return the query matrix, `(d_model, d_model)`.

<!-- zh -->

### 第 6 题 · 找错：权重加载

*挑战 · 8 分钟*

Pythia 把查询、键、值的权重存成一个矩阵 `fused`，形状是 `(3 * d_model, d_model)`。各行按头的顺序排列：先是第 0 个头的查询、键、值，然后是第 1 个头的，依此类推。下面的加载代码却假定所有查询行都排在最前面。形状全部匹配，模型生成的文本却毫无意义。请修改它，返回形状为 `(d_model, d_model)` 的查询矩阵。
"""


# %%
def query_rows(fused, n_heads):
    # <solution>
    d_model = fused.shape[1]
    by_head = fused.reshape(n_heads, 3, d_model // n_heads, d_model)
    return by_head[:, 0].reshape(d_model, d_model)
    # <blank>
    # d_model = fused.shape[1]
    # return fused[:d_model]
    # </solution>


# %%
check("query_rows", query_rows)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("07_real_models", globals())

# %% tags=["solution"]
assert progress("07_real_models", globals()).all_passed
