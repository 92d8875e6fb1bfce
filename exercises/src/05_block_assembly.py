# %% [markdown]
r"""
# Exercises 5 · Assembling the block

You will read a block, write some of its parts, fix two functions that have bugs, and run a model with your own parts. Allow about 60 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 5 · 组装解码器块

你将阅读一个块的代码，实现它的部件，修正两个有错的函数，最后用自己写的部件运行模型。全部做完大约需要 60 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import math

import torch
import torch.nn.functional as F

from lecture_lib import causal_mask, check, make_decoder, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Reading and writing the parts

<!-- zh -->

## 阅读与实现部件
"""

# %% [markdown]
r"""
### Exercise 1 · Reading an unfamiliar block

*core · 4 min*

The variable names in this code have no meaning, so follow the computation. What kind of block is it?

```python
def f(z, g):
    return g * z * (z.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt()

def layer(z, p):
    t = torch.full((len(z), len(z)), -math.inf).triu(1)
    s = (z @ p.a) @ (z @ p.b).T / math.sqrt(p.a.shape[1]) + t
    z = f(z + s.softmax(-1) @ (z @ p.c), p.g1)
    return f(z + F.gelu(z @ p.u) @ p.d, p.g2)
```

- **A.** RMSNorm, Pre-Norm, causal
- **B.** LayerNorm, Post-Norm, causal
- **C.** RMSNorm, Post-Norm, causal
- **D.** RMSNorm, Post-Norm, no mask

<!-- zh -->

### 第 1 题 · 读一个陌生的块

*核心 · 4 分钟*

下面的变量名没有任何含义，请根据计算过程判断：这是一个什么样的块？

```python
def f(z, g):
    return g * z * (z.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt()

def layer(z, p):
    t = torch.full((len(z), len(z)), -math.inf).triu(1)
    s = (z @ p.a) @ (z @ p.b).T / math.sqrt(p.a.shape[1]) + t
    z = f(z + s.softmax(-1) @ (z @ p.c), p.g1)
    return f(z + F.gelu(z @ p.u) @ p.d, p.g2)
```

- **A.** RMSNorm，Pre-Norm，有因果掩码
- **B.** LayerNorm，Post-Norm，有因果掩码
- **C.** RMSNorm，Post-Norm，有因果掩码
- **D.** RMSNorm，Post-Norm，没有掩码
"""

# %%
# <solution>
unfamiliar_block = "C"
# <blank>
# unfamiliar_block = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("unfamiliar_block", unfamiliar_block)

# %% [markdown]
r"""
### Exercise 2 · Splitting into heads

*core · 6 min*

Rearrange `x` from `(batch, seq_len, d_model)` into `(batch, n_heads, seq_len, d_k)`, where the head dimension `d_k` is `d_model / n_heads`. Head 0 takes the first slice of each token's features, head 1 the next, and so on. The check tests the order of the numbers as well as the shape.

<!-- zh -->

### 第 2 题 · 拆成多个头

*核心 · 6 分钟*

请把 `x` 从 `(batch, seq_len, d_model)` 变成 `(batch, n_heads, seq_len, d_k)`，其中头维度（head dimension）`d_k` 等于 `d_model / n_heads`。第 0 个头取每个 token 的第一段特征，第 1 个头取下一段，依此类推。不仅形状要对，各个数的排列顺序也要对。
"""


# %%
def split_heads(x, n_heads):
    # <solution>
    batch, seq_len, d_model = x.shape
    return x.reshape(batch, seq_len, n_heads, d_model // n_heads).transpose(1, 2)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("split_heads", split_heads)

# %% [markdown]
r"""
### Exercise 3 · SwiGLU from its matrices

*core · 5 min*

Write the SwiGLU feed-forward network. `x` is `(..., d_model)`. `w_gate` and `w_up` are `(d_model, d_ff)`, and `w_down` is `(d_ff, d_model)`, where `d_ff` is the intermediate size. There are no biases. The activation function $\text{SiLU}(z) = z \cdot \text{sigmoid}(z)$ is `F.silu`.

<!-- zh -->

### 第 3 题 · 用三个矩阵写出 SwiGLU

*核心 · 5 分钟*

请实现 SwiGLU 前馈网络。`x` 的形状是 `(..., d_model)`；`w_gate` 和 `w_up` 是 `(d_model, d_ff)`，`w_down` 是 `(d_ff, d_model)`，其中 `d_ff` 是中间维度（intermediate size）。没有偏置。激活函数是 $\text{SiLU}(z) = z \cdot \text{sigmoid}(z)$，也就是 `F.silu`。
"""


# %%
def swiglu(x, w_gate, w_up, w_down):
    # <solution>
    return (F.silu(x @ w_gate) * (x @ w_up)) @ w_down
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("swiglu", swiglu)

# %% [markdown]
r"""
### Exercise 4 · Counting a block's parameters

*warm-up · 4 min*

A decoder block has a hidden size of $d_\text{model} = 10$ and 2 heads. It uses RMSNorm, and SwiGLU with an intermediate size of $d_\text{ff} = 30$. It has no biases. How many parameters does it have?

<!-- zh -->

### 第 4 题 · 数一个块的参数

*热身 · 4 分钟*

一个解码器块的隐藏维度（hidden size）$d_\text{model} = 10$，有 2 个头，使用 RMSNorm 和中间维度 $d_\text{ff} = 30$ 的 SwiGLU，没有偏置。它一共有多少个参数？
"""

# %%
# <solution>
block_parameters = 4 * 10 * 10 + 3 * 10 * 30 + 2 * 10
# <blank>
# block_parameters = ...
# </solution>

# %%
check("block_parameters", block_parameters)

# %% [markdown]
r"""
### Exercise 5 · Causal and padding in one mask

*core · 6 min*

`real` is `(batch, seq_len)`. It is True on real tokens and False on padding, which may be anywhere in a row. Return the boolean `(batch, seq_len, seq_len)` mask under which no position sees a later position or a padding token. The row of a padding token follows the same rule as any other row. You may use `causal_mask`, but not `merge_masks`.

<!-- zh -->

### 第 5 题 · 合并因果掩码和填充掩码

*核心 · 6 分钟*

`real` 的形状是 `(batch, seq_len)`，在真实 token 处为 True，在填充（padding）处为 False；填充可能出现在一行的任何位置。请返回 `(batch, seq_len, seq_len)` 的布尔掩码，使任何位置都看不到未来，也看不到填充。填充位置对应的行也遵循同样的规则。可以用 `causal_mask`，但不要用 `merge_masks`。
"""


# %%
def decoder_mask(real):
    # <solution>
    return causal_mask(real.shape[1]) & real[:, None, :]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("decoder_mask", decoder_mask)

# %% [markdown]
r"""
## Find the bugs

Both functions run and return the correct shape, but each has **two** bugs. Fix them in the cell. Once you have fixed one, the check can tell you about the other.

<!-- zh -->

## 找错

下面两个函数都能运行，返回的形状也对，但各有**两处**错误。请直接在原处修改；改正一处之后，检查就能指出另一处。
"""

# %% [markdown]
r"""
### Exercise 6 · Bug hunt: multi-head attention

*core · 8 min*

This should be multi-head attention. `q`, `k`, `v` and the result are `(batch, seq_len, d_model)`, and `mask` is `(seq_len, seq_len)`.

<!-- zh -->

### 第 6 题 · 找错：多头注意力

*核心 · 8 分钟*

这个函数应当实现多头注意力（multi-head attention）。`q`、`k`、`v` 和返回值的形状都是 `(batch, seq_len, d_model)`，`mask` 是 `(seq_len, seq_len)`。
"""


# %%
def attend_in_heads(q, k, v, mask, n_heads):
    # <solution>
    batch, seq_len, d_model = q.shape
    q, k, v = (torch.stack(x.split(d_model // n_heads, dim=-1), dim=1) for x in (q, k, v))
    scores = q @ k.transpose(-2, -1) / math.sqrt(d_model // n_heads)
    mixed = scores.masked_fill(~mask, -math.inf).softmax(dim=-1) @ v
    return mixed.transpose(1, 2).reshape(batch, seq_len, d_model)
    # <blank>
    # batch, seq_len, d_model = q.shape
    # q, k, v = (torch.stack(x.split(d_model // n_heads, dim=-1), dim=1) for x in (q, k, v))
    # scores = q @ k.transpose(-2, -1) / math.sqrt(d_model)
    # mixed = scores.masked_fill(~mask, -math.inf).softmax(dim=-1) @ v
    # return mixed.reshape(batch, seq_len, d_model)
    # </solution>


# %%
check("attend_in_heads", attend_in_heads)

# %% [markdown]
r"""
### Exercise 7 · Bug hunt: the six steps

*core · 6 min*

This should be a Pre-Norm block. Its four parts are functions that keep their input's shape.

<!-- zh -->

### 第 7 题 · 找错：六个步骤

*核心 · 6 分钟*

这应当是一个 Pre-Norm 块。四个部件都是不改变形状的函数。
"""


# %%
def block_forward(x, norm1, attend, norm2, ffn):
    # <solution>
    normed = norm1(x)
    mixed = attend(normed)
    h = x + mixed
    normed = norm2(h)
    transformed = ffn(normed)
    return h + transformed
    # <blank>
    # normed = norm1(x)
    # mixed = attend(normed)
    # h = x + mixed
    # normed = norm1(h)
    # transformed = ffn(normed)
    # return x + transformed
    # </solution>


# %%
check("block_forward", block_forward)

# %% [markdown]
r"""
## Capstone

<!-- zh -->

## 综合题
"""

# %% [markdown]
r"""
### Exercise 8 · Your parts in the model

*challenge · 20 min*

Write three functions from plain tensor operations. Do not use PyTorch's ready-made attention or norms, such as `F.scaled_dot_product_attention`, `F.layer_norm` and `F.rms_norm`. Your functions replace every attention, norm and residual step of the library's model, whose logits must stay the same. Each returns a tensor with the shape of its first argument.

- `my_attention`: `q`, `k` and `v` are `(batch, seq_len, d_model)`. They are already projected, but not yet split into heads. `mask` is boolean, `(seq_len, seq_len)`, and not always causal.
- `my_norm`: LayerNorm, or RMSNorm when `bias` is `None`. `x` is `(batch, seq_len, d_model)`, and must not be changed in place.
- `my_step`: one residual step; `order` is the norm placement, `"pre"` or `"post"`.

<!-- zh -->

### 第 8 题 · 把你的部件装进模型

*挑战 · 20 分钟*

只用基本的张量运算写三个函数，不要用 PyTorch 现成的注意力或归一化，例如 `F.scaled_dot_product_attention`、`F.layer_norm` 和 `F.rms_norm`。这三个函数会替换掉库模型里所有的注意力、归一化和残差步骤，而模型的 logits 必须保持不变。每个函数返回值的形状都和它的第一个参数相同。

- `my_attention`：`q`、`k`、`v` 已经做过投影，形状是 `(batch, seq_len, d_model)`，还没有拆成多个头。`mask` 是 `(seq_len, seq_len)` 的布尔张量，不一定是因果掩码。
- `my_norm`：LayerNorm；当 `bias` 是 `None` 时则是 RMSNorm。`x` 的形状是 `(batch, seq_len, d_model)`，不能就地改动它。
- `my_step`：一个残差步骤；`order` 是归一化位置，取 `"pre"` 或 `"post"`。
"""


# %%
def my_attention(q, k, v, mask, n_heads):
    # <solution>
    heads = []
    for q_h, k_h, v_h in zip(*(x.chunk(n_heads, dim=-1) for x in (q, k, v)), strict=True):
        scores = q_h @ k_h.transpose(-2, -1) / math.sqrt(q_h.shape[-1])
        heads.append(scores.masked_fill(~mask, -math.inf).softmax(dim=-1) @ v_h)
    return torch.cat(heads, dim=-1)
    # <blank>
    # raise NotImplementedError
    # </solution>


def my_norm(x, weight, bias, eps):
    # <solution>
    if bias is not None:
        x = x - x.mean(dim=-1, keepdim=True)
    x = x / (x.square().mean(dim=-1, keepdim=True) + eps).sqrt() * weight
    return x if bias is None else x + bias
    # <blank>
    # raise NotImplementedError
    # </solution>


def my_step(x, norm, sublayer, order):
    # <solution>
    return x + sublayer(norm(x)) if order == "pre" else norm(x + sublayer(x))
    # <blank>
    # raise NotImplementedError
    # </solution>


capstone = (my_attention, my_norm, my_step)

# %%
check("capstone", capstone)

# %% [markdown]
r"""
Once the check passes, try your parts in a deeper model, which the check does not use.

<!-- zh -->

通过之后，再用一个更深的模型验证你的部件。检查中没有用到这个模型。
"""

# %%
from lecture_lib.grading.swap_parts import transplant

if check("capstone", capstone).status == "passed":
    torch.manual_seed(0)
    theirs = make_decoder(50, width=32, n_layers=6, norm="rms", ffn="swiglu")
    yours = transplant(theirs, *capstone)
    tokens = torch.randint(50, (1, 20))
    same = torch.allclose(yours(tokens), theirs(tokens), atol=1e-4)
    print(tr("All 1,000 logits agree to 0.0001:", "1000 个 logits 的误差全都在 0.0001 以内："), same)
else:
    print(tr("Come back when the capstone passes.", "综合题通过之后再来运行这里。"))

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("05_block_assembly", globals())

# %% tags=["solution"]
assert progress("05_block_assembly", globals()).all_passed
