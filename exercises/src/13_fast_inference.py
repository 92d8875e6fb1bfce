# %% [markdown]
r"""
# Exercises 13 · Fast inference

You will write blockwise attention, int8 weights, and the parts of speculative decoding. Allow about 75 minutes. Nothing here needs a download.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 13 · 快速推理

本练习要写出分块注意力、int8 权重，以及投机解码的各个部分。全部做完大约需要 75 分钟，不需要下载任何东西。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import torch

from lecture_lib import check, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Memory bandwidth

<!-- zh -->

## 内存带宽
"""

# %% [markdown]
r"""
### Exercise 1 · The speed that memory allows

*warm-up · 4 min*

A laptop reads 100 GB of memory per second. It runs a model with 8 × 10⁹ parameters of 16 bits each, on one long conversation whose KV cache takes 4 GB. At most how many tokens per second can it decode? A GB is 10⁹ bytes.

<!-- zh -->

### 第 1 题 · 内存带宽允许的速度

*热身 · 4 分钟*

某台笔记本电脑每秒能读 100 GB 内存。它运行的模型有 8 × 10⁹ 个参数，每个占 16 位；正在处理一段很长的对话，KV 缓存占 4 GB。它每秒最多能解码多少个 token？1 GB 按 10⁹ 字节计。
"""

# %%
# <solution>
decode_speed_limit = 100 / (8 * 2 + 4)
# <blank>
# decode_speed_limit = ...
# </solution>

# %%
check("decode_speed_limit", decode_speed_limit)

# %% [markdown]
r"""
### Exercise 2 · What a batch shares

*core · 3 min*

Decoding 16 texts together gives several times as many tokens per second as decoding one. Why?

- **A.** The weights are read from memory once for all 16 texts.
- **B.** The 16 texts need fewer multiplications for each token.
- **C.** The 16 texts share one KV cache, which is read only once.
- **D.** Each of the texts is finished sooner than it is alone.

<!-- zh -->

### 第 2 题 · 批次共用了什么

*核心 · 3 分钟*

同时解码 16 段文本时，每秒得到的 token 数是只解码一段时的好几倍。为什么？

- **A.** 权重只需从内存读一次，供 16 段文本共用。
- **B.** 16 段文本一起算，每个 token 所需的乘法更少。
- **C.** 16 段文本共用一个 KV 缓存，它只需要读一次。
- **D.** 每段文本都比单独解码时完成得更早。
"""

# %%
# <solution>
batching_reason = "A"
# <blank>
# batching_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("batching_reason", batching_reason)

# %% [markdown]
r"""
## Attention in blocks

<!-- zh -->

## 分块计算注意力
"""

# %% [markdown]
r"""
### Exercise 3 · The online softmax

*core · 15 min*

`scores`, `(n_keys,)`, are one query's scores, with −∞ on hidden keys. At least one key is visible, but it may be anywhere. `values` is `(n_keys, d_v)`. Return `scores.softmax(dim=0) @ values`, `(d_v,)`, but read `block` keys at a time, in one pass with an online softmax. The last block may be shorter, and the scores may be far from 0.

<!-- zh -->

### 第 3 题 · 在线 softmax

*核心 · 15 分钟*

`scores` 的形状是 `(n_keys,)`，是一个查询对各个键的分数，被屏蔽的键的分数为 −∞。至少有一个键可见，但它可能在任何位置。`values` 的形状是 `(n_keys, d_v)`。请返回 `scores.softmax(dim=0) @ values`，形状为 `(d_v,)`，但要用在线 softmax：每次读 `block` 个键，只读一遍。最后一块可能不满，分数也可能远离 0。
"""


# %%
def online_average(scores, values, block):
    # <solution>
    largest, total, mixed = torch.tensor(-torch.inf), 0.0, 0.0
    for part, part_values in zip(scores.split(block), values.split(block), strict=True):
        if part.max() == -torch.inf:
            continue
        new_largest = torch.maximum(largest, part.max())
        shrink, weights = (largest - new_largest).exp(), (part - new_largest).exp()
        total = total * shrink + weights.sum()
        mixed = mixed * shrink + weights @ part_values
        largest = new_largest
    return mixed / total
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("online_average", online_average)

# %% [markdown]
r"""
### Exercise 4 · Blockwise attention

*challenge · 15 min*

`q`, `k` and `v` are each `(seq_len, d_k)`. Return the output of causal attention, `(seq_len, d_k)`, with the usual scale. Read `block` keys at a time with an online softmax, and never form the whole `(seq_len, seq_len)` matrix of scores. The last block may be shorter, and the scores may be far from 0.

<!-- zh -->

### 第 4 题 · 分块注意力

*挑战 · 15 分钟*

`q`、`k`、`v` 的形状都是 `(seq_len, d_k)`。请返回因果注意力的输出，形状为 `(seq_len, d_k)`，分数照常缩放。要用在线 softmax，每次读 `block` 个键，任何时候都不要算出完整的 `(seq_len, seq_len)` 分数矩阵。最后一块可能不满，分数也可能远离 0。
"""


# %%
def blockwise_attention(q, k, v, block):
    # <solution>
    seq_len, d_k = q.shape
    positions = torch.arange(seq_len)
    largest, total, mixed = torch.full((seq_len, 1), -torch.inf), 0.0, 0.0
    for start in range(0, seq_len, block):
        keys = slice(start, start + block)
        scores = q @ k[keys].T / d_k**0.5  # (seq_len, block)
        scores = scores.masked_fill(positions[keys] > positions[:, None], -torch.inf)
        new_largest = torch.maximum(largest, scores.amax(dim=-1, keepdim=True))
        shrink, weights = (largest - new_largest).exp(), (scores - new_largest).exp()
        total = total * shrink + weights.sum(dim=-1, keepdim=True)
        mixed = mixed * shrink + weights @ v[keys]
        largest = new_largest
    return mixed / total
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("blockwise_attention", blockwise_attention)

# %% [markdown]
r"""
## Quantisation

<!-- zh -->

## 量化
"""

# %% [markdown]
r"""
### Exercise 5 · Weights in int8

*core · 8 min*

`weight` is a matrix. Give each row a scale, such that the row's largest absolute value becomes 127. Round each scaled weight to the nearest integer, and scale it back. Return these floats, which are the weights that a model in int8 would use. A row may be all zeros.

<!-- zh -->

### 第 5 题 · int8 权重

*核心 · 8 分钟*

`weight` 是一个矩阵。请给每一行选一个缩放系数，使这一行绝对值最大的权重对应 127；把缩放后的权重四舍五入为整数，再缩放回去。返回这些浮点数，它们就是 int8 模型实际使用的权重。某一行可能全是零。
"""


# %%
def int8_round_trip(weight):
    # <solution>
    scale = weight.abs().amax(dim=1, keepdim=True) / 127
    scale = torch.where(scale > 0, scale, 1.0)
    return (weight / scale).round() * scale
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("int8_round_trip", int8_round_trip)

# %% [markdown]
r"""
## Speculative decoding

<!-- zh -->

## 投机解码
"""

# %% [markdown]
r"""
### Exercise 6 · A draft by lookup

*core · 8 min*

`ids`, `(seq_len,)`, is the text so far. Take its last `n` tokens, and find their most recent earlier occurrence, which may overlap them. Return the `length` tokens that follow it, or fewer if the text ends first, as a 1-D tensor. If there is none, return an empty tensor. For `[9, 1, 2, 3, 4, 1, 2]` with `n = 2` and `length = 2`, the result is `[3, 4]`.

<!-- zh -->

### 第 6 题 · 通过查找得到草稿

*核心 · 8 分钟*

`ids` 的形状是 `(seq_len,)`，是到目前为止的文本。请找出它的最后 `n` 个 token 在前文中最近一次出现的位置，这个位置可以与结尾重叠。返回紧随其后的 `length` 个 token，结果是一维张量；如果文本先结束，就有多少返回多少。如果找不到这样的位置，请返回空张量。例如，对于 `[9, 1, 2, 3, 4, 1, 2]`，`n = 2`、`length = 2` 时结果是 `[3, 4]`。
"""


# %%
def lookup_draft(ids, n, length):
    # <solution>
    for start in reversed(range(len(ids) - n)):
        if torch.equal(ids[start : start + n], ids[-n:]):
            return ids[start + n : start + n + length]
    return ids[:0]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("lookup_draft", lookup_draft)

# %% [markdown]
r"""
### Exercise 7 · Verifying a draft

*core · 8 min*

`draft` is `(n,)` ids, and may be empty. `logits` is `(n + 1, vocab_size)`. Row `i` has the logits that predict the token in the place of `draft[i]`, and the last row predicts the token after the draft. Decoding is greedy. Return the accepted ids followed by the model's own next token, as a 1-D tensor.

<!-- zh -->

### 第 7 题 · 验证草稿

*核心 · 8 分钟*

`draft` 是形状为 `(n,)` 的 token 编号，可能为空。`logits` 的形状是 `(n + 1, vocab_size)`：第 `i` 行是用来预测 `draft[i]` 的 logits，最后一行用来预测草稿之后的那个 token。解码方式是贪心解码。请返回被接受的编号，再接上模型自己的下一个 token，结果是一维张量。
"""


# %%
def verify_draft(draft, logits):
    # <solution>
    picks = logits.argmax(dim=-1)
    n_accepted = int((draft == picks[:-1]).cumprod(dim=0).sum())
    return picks[: n_accepted + 1]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("verify_draft", verify_draft)

# %% [markdown]
r"""
### Exercise 8 · Sampling after a rejection

*core · 5 min*

`p` has the model's probabilities and `q` the draft model's. Both are `(..., vocab_size)`, and they differ. A token `x` that was sampled from `q` is accepted with the probability `min(1, p[x] / q[x])`. Return the distribution to sample from after a rejection, in the same shape, so that the token that comes out has the distribution `p`.

<!-- zh -->

### 第 8 题 · 拒绝之后的采样

*核心 · 5 分钟*

`p` 是模型的概率，`q` 是草稿模型的概率，形状都是 `(..., vocab_size)`，而且两者不同。从 `q` 采样得到的 token `x` 以 `min(1, p[x] / q[x])` 的概率被接受。请返回拒绝之后应当采样的分布（形状不变），使最终得到的 token 服从分布 `p`。
"""


# %%
def after_rejection(p, q):
    # <solution>
    lacking = (p - q).clamp(min=0)
    return lacking / lacking.sum(dim=-1, keepdim=True)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("after_rejection", after_rejection)

# %% [markdown]
r"""
### Exercise 9 · What a draft gains

*core · 4 min*

Every draft has 3 tokens. If all the tokens before it were accepted, a draft token is accepted with the probability 0.8. On average, how many tokens does one forward pass of the model add to the text? Give two decimals.

<!-- zh -->

### 第 9 题 · 草稿的收益

*核心 · 4 分钟*

每份草稿有 3 个 token。只要前面的 token 都被接受了，一个草稿 token 被接受的概率就是 0.8。模型的一次前向传播平均能给文本增加多少个 token？请保留两位小数。
"""

# %%
# <solution>
tokens_per_pass = 1 + 0.8 + 0.8**2 + 0.8**3
# <blank>
# tokens_per_pass = ...
# </solution>

# %%
check("tokens_per_pass", tokens_per_pass)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("13_fast_inference", globals())

# %% tags=["solution"]
assert progress("13_fast_inference", globals()).all_passed
