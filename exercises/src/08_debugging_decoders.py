# %% [markdown]
r"""
# Exercises 8 · Debugging decoders

Here are three more faulty decoders, all of which train without an error. For each, you predict its fault, audit it, and fix it. Then you write a probe, and audit a model of your own. Allow about 50 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Answer each prediction before you run the audit that follows it.

<!-- zh -->

# 练习 8 · 给解码器查错

这里还有三个有缺陷的解码器，训练时都不会报错。请先预测各自的缺陷，再审计，最后修复。之后自己编写一个探测，并审计自己的模型。全部做完大约需要 50 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案，名字不要改，然后运行它下面的 `check` 单元格。请先做完预测，再运行后面的审计。
"""

# %%
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import KVCache, audit, causal_mask, check, progress, set_language
from lecture_lib.experiments.tiny_decoder import After, decoder_with, train_briefly, two_sentences
from lecture_lib.language import tr

set_language(tr("en", "zh"))


# %%
def after_ffn(function):  # runs it after each feed-forward network // 在每个前馈网络之后运行它
    def change(block):
        block.ffn = After(block.ffn, function)

    return change


def trained(change):
    model = decoder_with(change)
    loss = train_briefly(model)
    print(tr(f"loss after training: {loss:.2f} nats per token", f"训练后的损失：{loss:.2f} 奈特/token"))
    return model, loss


def examine(model, **options):
    # As a plain function, the model is not probed with padding. // 包成普通函数，审计就不会用填充去试它。
    return audit(lambda ids: model(ids), two_sentences(), **options)


# %% [markdown]
r"""
## Decoder G: keeping activations small

To keep the numbers between −1 and 1, someone rescales the feed-forward network's output, `(batch, seq_len, d_model)`. On the toy language, the correct decoder's loss is about 0.78, and the entropy floor is 0.77.

<!-- zh -->

## 解码器 G：限制激活值的大小

为了把数值控制在 −1 到 1 之间，有人对前馈网络的输出做了缩放，输出的形状是 `(batch, seq_len, d_model)`。在玩具语言上，正确的解码器的损失约为 0.78，熵下限为 0.77。
"""


# %% tags=["varies"]
def rescale_g(x):
    return x / x.abs().max()


decoder_g, loss = trained(after_ffn(rescale_g))
# <solution>
assert 0.72 < loss < 0.95
# <blank>
# </solution>

# %% [markdown]
r"""
### Exercise 1 · Decoder G: predict

*warm-up · 2 min*

What will the audit find?

- **A.** Nothing: dividing everything by the same number mixes no positions.
- **B.** `future_leak` only.
- **C.** `batch_leak` only.
- **D.** Both `future_leak` and `batch_leak`.

<!-- zh -->

### 第 1 题 · 解码器 G：预测

*热身 · 2 分钟*

审计会发现什么？

- **A.** 什么也没有：所有位置都除以同一个数，不会混合不同的位置。
- **B.** 只有 `future_leak`。
- **C.** 只有 `batch_leak`。
- **D.** `future_leak` 和 `batch_leak` 都有。
"""

# %%
# <solution>
rescale_fault = "D"
# <blank>
# rescale_fault = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("rescale_fault", rescale_fault)

# %% [markdown]
r"""
**Run.** The map may have gaps, because a changed token affects the earlier outputs only if it changes the maximum. This is why the audit tries each cut several times.

<!-- zh -->

**运行**：影响图中的泄漏可能并不连续，因为只有改变了最大值的 token 才会影响前面的输出。正因为如此，审计在每个切分点上都要试好几次。
"""

# %% tags=["varies"]
report = examine(decoder_g)
# <solution>
assert not report.ok and report.findings
# <blank>
# </solution>
report

# %% [markdown]
r"""
### Exercise 2 · Decoder G: fix

*warm-up · 4 min*

Keep the rescaling, but remove the leak: scale each token's vector so that its own largest absolute value is 1. No vector is all zeros. Once the check passes, the cell after it audits a decoder with your function in it.

<!-- zh -->

### 第 2 题 · 解码器 G：修复

*热身 · 4 分钟*

保留缩放，但消除泄漏：缩放每个 token 的向量，使它自己的最大绝对值等于 1。不会出现全为 0 的向量。检查通过之后，再下一个单元格会把你的函数装进解码器，重新审计。
"""


# %%
def rescale_tokens(x):
    # <solution>
    return x / x.abs().amax(dim=-1, keepdim=True)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("rescale_tokens", rescale_tokens)

# %% tags=["varies"]
if check("rescale_tokens", rescale_tokens).status == "passed":
    report = examine(decoder_with(after_ffn(rescale_tokens)))
    print(report.headline)
    # <solution>
    assert report.ok
    # <blank>
    # </solution>

# %% [markdown]
r"""
## Decoder H: a summary of the context

This decoder adds a summary of the text to every position. Its attention has a correct causal mask.

<!-- zh -->

## 解码器 H：上下文摘要

这个解码器给每个位置加上一份文本的摘要。它的注意力使用正确的因果掩码。
"""


# %%
def summary_h(x):
    return x + x.mean(dim=1, keepdim=True)


# %% [markdown]
r"""
### Exercise 3 · Decoder H: predict

*core · 2 min*

What will the influence map look like?

- **A.** The causal triangle in every mode, since the mask is correct.
- **B.** The full square in every mode.
- **C.** The triangle and one more diagonal above it, in every mode.
- **D.** The full square in train mode, and the triangle in eval mode.

<!-- zh -->

### 第 3 题 · 解码器 H：预测

*核心 · 2 分钟*

影响图会是什么样子？

- **A.** 每种模式下都是因果三角形，因为掩码是对的。
- **B.** 每种模式下都是整个正方形。
- **C.** 每种模式下都是三角形，再加上紧挨着的一条对角线。
- **D.** train 模式下是整个正方形，eval 模式下是三角形。
"""

# %%
# <solution>
summary_fault = "B"
# <blank>
# summary_fault = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("summary_fault", summary_fault)

# %% [markdown]
r"""
**Run.** Compare the loss with the entropy floor, 0.77. Then look at the map, and at the submodule that the report names.

<!-- zh -->

**运行**：先把损失与熵下限 0.77 比较，再观察影响图，以及报告指出的子模块。
"""

# %% tags=["varies"]
decoder_h, loss = trained(after_ffn(summary_h))
report = examine(decoder_h)
# <solution>
assert loss < 0.7
assert not report.ok and report.findings
# <blank>
# </solution>
report

# %% [markdown]
r"""
### Exercise 4 · Decoder H: fix

*core · 8 min*

Add to each position the mean of the positions that it may see: itself and those before it. `x` is `(batch, seq_len, d_model)`.

<!-- zh -->

### 第 4 题 · 解码器 H：修复

*核心 · 8 分钟*

给每个位置加上它可以看的那些位置的均值，也就是它自己和它之前的位置。`x` 的形状是 `(batch, seq_len, d_model)`。
"""


# %%
def running_summary(x):
    # <solution>
    counts = torch.arange(1, x.shape[1] + 1)[:, None]  # (seq_len, 1)
    return x + x.cumsum(dim=1) / counts
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("running_summary", running_summary)

# %% tags=["varies"]
if check("running_summary", running_summary).status == "passed":
    report = examine(decoder_with(after_ffn(running_summary)))
    print(report.headline)
    # <solution>
    assert report.ok
    # <blank>
    # </solution>

# %% [markdown]
r"""
## Decoder I: an incomplete fix

Its author read about decoder E, and knows that a single new token after a cache needs no causal mask. `q` is `(batch, n_heads, n_new, d_k)`; `k` and `v` also hold the cached tokens, which come first.

<!-- zh -->

## 解码器 I：不完整的修复

它的作者了解解码器 E 的缺陷，也知道带缓存的单个新 token 不需要因果掩码。`q` 的形状是 `(batch, n_heads, n_new, d_k)`；`k` 和 `v` 里还包含已缓存的 token，排在前面。
"""


# %% tags=["varies"]
def attend_i(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=q.shape[-2] > 1)


def as_attention(function):
    def change(block):
        block.attention.attend = lambda q, k, v, mask, **_: function(q, k, v)

    return change


decoder_i, loss = trained(as_attention(attend_i))
# <solution>
assert 0.72 < loss < 0.95
# <blank>
# </solution>

# %% [markdown]
r"""
### Exercise 5 · Decoder I: predict

*core · 3 min*

Ignore padding. When does it give a wrong result?

- **A.** In a whole pass with no cache, as in training.
- **B.** When one new token follows a cache.
- **C.** When several new tokens follow a cache, as in the next turn of a chat.
- **D.** Never.

<!-- zh -->

### 第 5 题 · 解码器 I：预测

*核心 · 3 分钟*

不考虑填充，它在什么时候出错？

- **A.** 不带缓存、一次算完整条序列的时候，比如训练时。
- **B.** 缓存之后来了一个新 token 的时候。
- **C.** 缓存之后一次来了好几个新 token 的时候，比如对话的下一轮。
- **D.** 从不出错。
"""

# %%
# <solution>
chunk_fault = "C"
# <blank>
# chunk_fault = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("chunk_fault", chunk_fault)

# %% [markdown]
r"""
**Run.** `stepper` tells the audit how this model takes a cache. The influence map is a triangle and shows no fault, so read the text of the report.

<!-- zh -->

**运行**：`stepper` 告诉审计怎样给这个模型传缓存。影响图是正常的三角形，看不出缺陷，请阅读报告的文字。
"""


# %% tags=["varies"]
def stepper(model):
    def step(new_ids, cache):
        cache = KVCache() if cache is None else cache
        return model(new_ids, cache=cache), cache

    return step


report = examine(decoder_i, cache=stepper(decoder_i))
# <solution>
assert not report.ok and report.findings
# <blank>
# </solution>
report

# %% [markdown]
r"""
### Exercise 6 · Decoder I: fix

*core · 6 min*

Return causal attention's output for any number of new and cached tokens. You may use the library's `causal_mask`.

<!-- zh -->

### 第 6 题 · 解码器 I：修复

*核心 · 6 分钟*

不论新 token 和已缓存的 token 各有多少，都返回因果注意力的正确输出。可以使用库里的 `causal_mask`。
"""


# %%
def chunk_attention(q, k, v):
    # <solution>
    return F.scaled_dot_product_attention(q, k, v, causal_mask(q.shape[-2], k.shape[-2]))
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("chunk_attention", chunk_attention)

# %% tags=["varies"]
if check("chunk_attention", chunk_attention).status == "passed":
    fixed = decoder_with(as_attention(chunk_attention))
    report = examine(fixed, cache=stepper(fixed))
    print(report.headline)
    # <solution>
    assert report.ok
    # <blank>
    # </solution>

# %% [markdown]
r"""
## Your own tools

### Exercise 7 · A probe of your own

*challenge · 15 min*

Write the probe for `batch_leak`, without calling `audit`. `x` is `(batch, seq_len, d_model)`, and `model(x)` has the same shape. Return `(batch, batch)` booleans in which entry `[i, j]` says whether changing row `j` of the input changes row `i` of the output. A leak may depend on just one number of the input row, or change just one number of the output row. Any change of more than 0.001 must count. A row that is not affected stays exactly the same, so you need no tolerance.

The check fills `x` with random numbers. The model may begin with a LayerNorm, and it may use dropout that you cannot switch off.

<!-- zh -->

## 你自己的工具

### 第 7 题 · 自己写一个探测

*挑战 · 15 分钟*

不调用 `audit`，自己写出 `batch_leak` 的探测。`x` 的形状是 `(batch, seq_len, d_model)`，`model(x)` 的形状与它相同。请返回一张 `(batch, batch)` 的布尔表，其中 `[i, j]` 表示改动输入的第 `j` 行，输出的第 `i` 行会不会变。泄漏可能只读取或只改变一行中的某一个数；变化只要超过 0.001 就必须算数。不受影响的行会完全不变，所以不需要设容差。

检查时，`x` 里填的是随机数。模型的开头可能有 LayerNorm，也可能带有无法关闭的 dropout。
"""


# %%
def moved_rows(model, x):
    # <solution>
    def run(inputs):
        torch.manual_seed(0)  # the same dropout in every call // 每次调用丢弃的都一样
        return model(inputs)

    new = torch.randn_like(x)
    columns = []
    for j in range(len(x)):
        edited = x.clone()
        edited[j] = new[j]
        columns.append((run(edited) != run(x)).flatten(1).any(dim=1))
    return torch.stack(columns, dim=1)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("moved_rows", moved_rows)

# %% [markdown]
r"""
### Your own model

Put a model that you wrote, or one from a tutorial, in place of this one, and audit it. If it passes, put a fault into it, and see whether the report helps you to find the fault. This part takes about 10 minutes and is not graded.

<!-- zh -->

### 你自己的模型

把下面的模型换成你写过的，或者某篇教程里的，然后审计它。如果通过了，就有意引入一个缺陷，看看能否根据报告找到它。这一部分大约需要 10 分钟，不计分。
"""

# %% tags=["varies"]
my_model = nn.Sequential(nn.Embedding(50, 16), nn.GRU(16, 16, batch_first=True))
my_example = torch.randint(50, (2, 10))

report = audit(my_model, my_example)
# <solution>
assert report.ran, report
# <blank>
# </solution>
report

# %% [markdown]
r"""
**Explain.** What did the audit of your model find, and what does it leave unchecked?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：审计你的模型发现了什么？还有哪些没有查到？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
own_audit_explanation = tr(
    "No leak in four modes. Padding and the cache were not probed, since the model takes neither.",
    "四种模式下都没有泄漏。这个模型不接受填充掩码和缓存，所以这两项没有探测。",
)
# <blank>
# own_audit_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

For the model given here, the audit finds no leak in any of the four modes: a GRU is a recurrent layer, and one that reads from left to right is causal with no mask. The report's last lines say that padding and the cache were not probed, because the audit knows no way to pass them. So the pass says nothing about left-padded batches, where the pads would enter the GRU's state. Nor does it say anything about the labels, the loss, or the model's quality.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

对于这里给出的模型，审计在四种模式下都没有发现泄漏：GRU 是一种循环层，单向的 GRU 不用掩码也是因果的。报告的最后几行说明填充和缓存没有探测，因为审计不知道怎样传入它们。所以“通过”并不保证左侧填充的批次也没问题，那时填充会进入 GRU 的状态。审计也不检查标签和损失是否正确，不评价模型的质量。

</details>
"""

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面按现在的样子把每个答案重新检查一遍。提交之前，请重启内核，运行全部单元格，然后保存。
"""

# %%
progress("08_debugging_decoders", globals())

# %% tags=["solution"]
assert progress("08_debugging_decoders", globals()).all_passed
