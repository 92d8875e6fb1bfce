# %% [markdown]
r"""
# Exercises 0 · Tensors

Each exercise practises a tensor operation that you will need later. In the shapes, `batch` is the number of texts, `seq_len` is the sequence length, and `d_model` is the hidden size: the number of features of each token. Allow about 30 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time. Try a function on a small tensor of your own first, and print the shapes.

<!-- zh -->

# 练习 0 · 张量

这里的每道题都练习一种后面会用到的张量运算。形状中的 `batch` 是批次大小（batch size），即文本的段数；`seq_len` 是序列长度（sequence length）；`d_model` 是隐藏维度（hidden size），即每个 token 的特征数。全部做完大约需要 30 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。写好函数之后，可以先构造一个小张量来测试，并打印各步的形状。
"""

# %%
import torch

from lecture_lib import check, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Indexing

### Exercise 1 · Slicing three axes

*warm-up · 3 min*

`x` is `(batch, seq_len, d_model)`. Drop the first position of every text, and keep only the last `n` features. The result is `(batch, seq_len - 1, n)`. `n` is at least 1.

<!-- zh -->

## 索引

### 第 1 题 · 对三个维度切片

*热身 · 3 分钟*

`x` 的形状是 `(batch, seq_len, d_model)`。请去掉每段文本的第一个位置，并且只保留最后 `n` 个特征，得到 `(batch, seq_len - 1, n)`。`n` 至少是 1。
"""


# %%
def trim_tensor(x, n):
    # <solution>
    return x[:, 1:, -n:]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("trim_tensor", trim_tensor)

# %% [markdown]
r"""
### Exercise 2 · One entry from each row

*core · 4 min*

`grid` is `(n_rows, n_columns)`. `columns` is `(n_rows,)`, and holds one column index for each row. Return the entry of each row in that column, as a tensor of shape `(n_rows,)`. For `[[1, 2, 3], [4, 5, 6]]` and `[2, 0]`, the result is `[3, 4]`.

<!-- zh -->

### 第 2 题 · 每行取一个数

*核心 · 4 分钟*

`grid` 的形状是 `(n_rows, n_columns)`；`columns` 的形状是 `(n_rows,)`，为每一行指定一列。请返回这些位置上的数，形状为 `(n_rows,)`。例如由 `[[1, 2, 3], [4, 5, 6]]` 和 `[2, 0]` 得到 `[3, 4]`。
"""


# %%
def pick_from_rows(grid, columns):
    # <solution>
    return grid[torch.arange(len(grid)), columns]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("pick_from_rows", pick_from_rows)

# %% [markdown]
r"""
## Broadcasting

### Exercise 3 · The shape of a sum

*warm-up · 2 min*

`a` has shape (2, 1, 1) and `b` has shape (1, 3). Without running it, give the shape of `a + b`, as a list.

<!-- zh -->

## 广播

### 第 3 题 · 和的形状

*热身 · 2 分钟*

`a` 的形状是 (2, 1, 1)，`b` 的形状是 (1, 3)。不运行代码，用列表写出 `a + b` 的形状。
"""

# %%
# <solution>
broadcast_shape = [2, 1, 3]
# <blank>
# broadcast_shape = ...
# </solution>

# %%
check("broadcast_shape", broadcast_shape)

# %% [markdown]
r"""
### Exercise 4 · A mask over pairs of positions

*core · 5 min*

Return the boolean `(n, n)` mask whose entry `[i, j]` is True when `i` and `j` are at most `reach` apart. You do not need a loop.

<!-- zh -->

### 第 4 题 · 位置两两之间的掩码

*核心 · 5 分钟*

请返回一个 `(n, n)` 的布尔掩码：`i` 与 `j` 相距不超过 `reach` 时，`[i, j]` 为 True。这道题不需要循环。
"""


# %%
def nearby_mask(n, reach):
    # <solution>
    gaps = torch.arange(n)[:, None] - torch.arange(n)  # (n, n)
    return (gaps >= -reach) & (gaps <= reach)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("nearby_mask", nearby_mask)

# %% [markdown]
r"""
### Exercise 5 · A mask with one axis fewer

*core · 4 min*

`x` is `(batch, seq_len, d_model)`, and the boolean `keep` is `(batch, seq_len)`. Return `x` with all the features set to 0 at each position where `keep` is False. Do not change `x` itself.

<!-- zh -->

### 第 5 题 · 少了一维的掩码

*核心 · 4 分钟*

`x` 的形状是 `(batch, seq_len, d_model)`，布尔张量 `keep` 的形状是 `(batch, seq_len)`。凡是 `keep` 为 False 的位置，请把它的所有特征都置为 0，返回结果。不要改动 `x` 本身。
"""


# %%
def blank_out_positions(x, keep):
    # <solution>
    return x.masked_fill(~keep[:, :, None], 0)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("blank_out_positions", blank_out_positions)

# %% [markdown]
r"""
### Exercise 6 · The distance to a row's maximum

*core · 3 min*

`x` may have any number of axes. We call the numbers along its last axis a row. For each entry, return how much smaller it is than the largest entry of its row. For example, the row `[1, 3]` gives `[2, 0]`.

<!-- zh -->

### 第 6 题 · 与所在行最大值的差

*核心 · 3 分钟*

`x` 可以有任意多维，我们把沿最后一维的一组数叫作一行。请返回每个数比它所在行的最大值小多少。例如由 `[1, 3]` 这一行得到 `[2, 0]`。
"""


# %%
def gap_to_largest(x):
    # <solution>
    return x.amax(dim=-1, keepdim=True) - x
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("gap_to_largest", gap_to_largest)

# %% [markdown]
r"""
## Reshaping

### Exercise 7 · Transpose, then merge

*challenge · 5 min*

Rearrange `x` from `(batch, seq_len, d_model)` into `(seq_len, batch * d_model)`. Row `t` holds the first text's features at position `t`, then the second text's, and so on. The check tests the order of the numbers as well as the shape.

<!-- zh -->

## 变形

### 第 7 题 · 先转置，再合并

*挑战 · 5 分钟*

请把 `x` 从 `(batch, seq_len, d_model)` 变成 `(seq_len, batch * d_model)`：第 `t` 行先放第一段文本在位置 `t` 的特征，再放第二段文本的，依此类推。不仅形状要对，各个数的排列顺序也要对。
"""


# %%
def texts_side_by_side(x):
    # <solution>
    batch, seq_len, d_model = x.shape
    return x.transpose(0, 1).reshape(seq_len, batch * d_model)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("texts_side_by_side", texts_side_by_side)

# %% [markdown]
r"""
## Weights and training

### Exercise 8 · What a module holds

*warm-up · 2 min*

A module's `__init__` stores these three things. How many numbers will training adjust?

```python
self.linear = nn.Linear(4, 3)
self.scale = nn.Parameter(torch.ones(5))
self.offset = torch.zeros(2)
```

<!-- zh -->

## 权重与训练

### 第 8 题 · 模块里有多少权重

*热身 · 2 分钟*

一个模块的 `__init__` 里存了下面三样东西。训练会调整其中的多少个数？

```python
self.linear = nn.Linear(4, 3)
self.scale = nn.Parameter(torch.ones(5))
self.offset = torch.zeros(2)
```
"""

# %%
# <solution>
module_weight_count = 4 * 3 + 3 + 5
# <blank>
# module_weight_count = ...
# </solution>

# %%
check("module_weight_count", module_weight_count)

# %% [markdown]
r"""
### Exercise 9 · One step by hand

*core · 2 min*

A weight is $w = 2$, and the loss is $(w - 5)^2$. What is $w$ after one step of SGD with a learning rate of 0.25?

<!-- zh -->

### 第 9 题 · 手算一步训练

*核心 · 2 分钟*

权重 $w = 2$，损失是 $(w - 5)^2$。用学习率为 0.25 的 SGD 更新一步之后，$w$ 是多少？
"""

# %%
# <solution>
weight_after_step = 2 - 0.25 * 2 * (2 - 5)
# <blank>
# weight_after_step = ...
# </solution>

# %%
check("weight_after_step", weight_after_step)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("00_tensors", globals())

# %% tags=["solution"]
assert progress("00_tensors", globals()).all_passed
