# %% [markdown]
r"""
# Exercises 6 · Padding and the cache

You will write the masks and position ids that generation needs. A mistake in them usually raises no error. Allow about 40 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 6 · 填充与缓存

本练习要写出生成时所需的掩码和位置索引。它们即使有错，程序通常也不会报错。全部做完大约需要 40 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import torch
import torch.nn.functional as F

from lecture_lib import check, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Padding

<!-- zh -->

## 填充
"""

# %% [markdown]
r"""
### Exercise 1 · Which rows see nothing?

*warm-up · 3 min*

A text of two tokens is padded to four, and gets the causal and padding masks together. Write 1 for each position that can see no key, and 0 for the others. Answer as `[four numbers for right padding, four numbers for left padding]`.

<!-- zh -->

### 第 1 题 · 哪些行什么也看不到？

*热身 · 3 分钟*

一段两个 token 的文本被填充到四个，同时加上因果掩码和填充掩码。哪个位置一个键都看不到，就标 1，否则标 0。请按 `[右侧填充时的四个数, 左侧填充时的四个数]` 作答。
"""

# %%
# <solution>
blind_rows = [[0, 0, 0, 0], [1, 1, 0, 0]]
# <blank>
# blind_rows = ...
# </solution>

# %%
check("blind_rows", blind_rows)

# %% [markdown]
r"""
### Exercise 2 · When the pad is the end token

*challenge · 8 min*

GPT-2 has no pad token, so its end token is often used for padding. Each row of `ids`, `(batch, seq_len)`, is a text, its one real end token, and then padding; a row that was cut off has no end token. The end token and every pad have the id `end_id`. The text has no such token, and may be empty. Return a boolean mask of the same shape, True on real tokens.

<!-- zh -->

### 第 2 题 · 当填充符就是结束符

*挑战 · 8 分钟*

GPT-2 没有专门的填充符，所以通常用它的结束符来填充。`ids` 的形状是 `(batch, seq_len)`，每一行依次是文本、一个真正的结束符、若干填充；被截断的行则没有结束符。结束符和每个填充的 id 都是 `end_id`；文本本身不含这个 id，而且可以为空。请返回同样形状的布尔掩码，在真实 token 处为 True。
"""


# %%
def real_token_mask(ids, end_id):
    # <solution>
    is_end = (ids == end_id).long()
    ends_before = is_end.cumsum(dim=-1) - is_end
    return ends_before == 0
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("real_token_mask", real_token_mask)

# %% [markdown]
r"""
## The cache

<!-- zh -->

## 缓存
"""

# %% [markdown]
r"""
### Exercise 3 · When can the mask be left out?

*core · 3 min*

A 12-layer decoder is generating, with no padding. In which case do the next token's logits stay the same without a causal mask?

- **A.** When one new token is given, and all the earlier ones are in the cache.
- **B.** When all the tokens so far are given, and only the last output is used.
- **C.** When several new tokens are given, and all the earlier ones are in the cache.
- **D.** In all three, since no future token exists yet.

<!-- zh -->

### 第 3 题 · 什么时候可以不加掩码？

*核心 · 3 分钟*

一个 12 层的解码器正在生成，没有填充。哪种情形下，去掉因果掩码不会改变下一个 token 的 logits？

- **A.** 只输入一个新 token，之前的都已经在缓存里。
- **B.** 输入目前为止的全部 token，只取最后一个输出。
- **C.** 输入好几个新 token，之前的都已经在缓存里。
- **D.** 以上三种都是，因为未来的 token 还不存在。
"""

# %%
# <solution>
inference_mask_reason = "A"
# <blank>
# inference_mask_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("inference_mask_reason", inference_mask_reason)

# %% [markdown]
r"""
### Exercise 4 · The mask with a cache

*core · 6 min*

`n_cached` tokens are in the cache, and `n_new` more arrive together. Return the boolean mask, `(n_new, n_cached + n_new)`, without the library's `causal_mask`.

<!-- zh -->

### 第 4 题 · 带缓存的掩码

*核心 · 6 分钟*

缓存里已有 `n_cached` 个 token，又一次来了 `n_new` 个。请返回形状为 `(n_new, n_cached + n_new)` 的布尔掩码，不要用库里的 `causal_mask`。
"""


# %%
def cached_mask(n_new, n_cached):
    # <solution>
    return torch.ones(n_new, n_cached + n_new, dtype=torch.bool).tril(diagonal=n_cached)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("cached_mask", cached_mask)

# %% [markdown]
r"""
### Exercise 5 · Position ids with padding and a cache

*core · 7 min*

`real`, `(batch, n_cached + n_new)`, is True on real tokens. Padding may be anywhere among the cached tokens. The last `n_new` columns are the new tokens, and they are all real. Return their position ids, `(batch, n_new)`: those that they would have if each text stood alone, counting from 0.

<!-- zh -->

### 第 5 题 · 有填充和缓存时的位置索引

*核心 · 7 分钟*

`real` 的形状是 `(batch, n_cached + n_new)`，在真实 token 处为 True。填充可能出现在已缓存部分的任何位置。最后 `n_new` 列是新 token，它们都是真实的。请返回它们的位置索引（position ids），形状为 `(batch, n_new)`：也就是每段文本单独输入时它们应有的索引，从 0 数起。
"""


# %%
def new_positions(real, n_new):
    # <solution>
    return (real.cumsum(dim=-1) - 1)[:, -n_new:]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("new_positions", new_positions)

# %% [markdown]
r"""
### Exercise 6 · The size of a cache

*warm-up · 3 min*

The smallest GPT-2 has 12 layers, each with 12 heads, and a hidden size of 768. How many numbers are in its cache after one text of 1,000 tokens?

<!-- zh -->

### 第 6 题 · 缓存有多大

*热身 · 3 分钟*

最小的 GPT-2 有 12 层，每层 12 个头，隐藏维度（hidden size）为 768。读完一段 1000 个 token 的文本后，它的缓存里一共有多少个数？
"""

# %%
# <solution>
cache_numbers = 2 * 12 * 768 * 1000
# <blank>
# cache_numbers = ...
# </solution>

# %%
check("cache_numbers", cache_numbers)

# %% [markdown]
r"""
### Exercise 7 · Bug hunt: a cached step

*challenge · 10 min*

This passed its author's test, which had an empty cache. It has **two** bugs. `q`, `k` and `v` belong to the new tokens, `(batch, n_new, d_k)`; `old_k` and `old_v` are the cache, `(batch, n_cached, d_k)`. It should return the new tokens' outputs under causal attention. In PyTorch's function too, True in a boolean mask means "may be seen".

<!-- zh -->

### 第 7 题 · 找错：带缓存的一步

*挑战 · 10 分钟*

这段代码通过了作者的测试，但测试时缓存是空的。它有**两处**错误。`q`、`k`、`v` 属于新 token，形状是 `(batch, n_new, d_k)`；`old_k` 和 `old_v` 是缓存，形状是 `(batch, n_cached, d_k)`。它应当返回新 token 在因果注意力下的输出。PyTorch 的这个函数里，布尔掩码的 True 同样表示“可以看”。
"""


# %%
def cached_step(q, k, v, old_k, old_v):
    # <solution>
    keys = torch.cat([old_k, k], dim=1)
    values = torch.cat([old_v, v], dim=1)
    mask = torch.ones(q.shape[1], keys.shape[1], dtype=torch.bool).tril(old_k.shape[1])
    return F.scaled_dot_product_attention(q, keys, values, attn_mask=mask)
    # <blank>
    # keys = torch.cat([k, old_k], dim=1)
    # values = torch.cat([v, old_v], dim=1)
    # return F.scaled_dot_product_attention(q, keys, values, is_causal=True)
    # </solution>


# %%
check("cached_step", cached_step)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("06_padding_and_cache", globals())

# %% tags=["solution"]
assert progress("06_padding_and_cache", globals()).all_passed
