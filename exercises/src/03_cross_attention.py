# %% [markdown]
r"""
# Exercises 3 · Cross-attention

You will work out shapes, answer a discussion question, and fix a faulty function. Allow about 25 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 3 · 交叉注意力

先理清形状，再做一道思考题，最后改正一个有错误的函数。全部做完大约需要 25 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import torch

from lecture_lib import attention, check, make_encoder_decoder, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Shapes first

### Exercise 1 · Shapes with unequal lengths

*warm-up · 2 min*

A source has 7 tokens and its target has 4. There is one head, with $d_k = 16$, and no batch axis. Give cross-attention's shapes as `[shape of the weights, shape of the output]`, each a list of two numbers.

<!-- zh -->

## 先看形状

### 第 1 题 · 长度不等时的形状

*热身 · 2 分钟*

源句有 7 个 token，目标句有 4 个。只有一个注意力头，$d_k = 16$，没有批次维。请按 `[权重的形状, 输出的形状]` 写出交叉注意力的两个形状，每个形状都是两个数的列表。
"""

# %%
# <solution>
cross_shapes = [[4, 7], [4, 16]]
# <blank>
# cross_shapes = ...
# </solution>

# %%
check("cross_shapes", cross_shapes)

# %% [markdown]
r"""
## Discussion question A3: does the source have a future?

> Cross-attention takes its keys and values from the encoder, and needs no causal mask. Why does seeing the whole source not leak the future?

<!-- zh -->

## 思考题 A3：源句有“未来”吗？

> 交叉注意力的键和值来自编码器，不需要因果掩码。为什么看到整个源句不会泄漏未来的信息？
"""

# %% [markdown]
r"""
### Exercise 2 · What may the target see?

*warm-up · 2 min*

**Predict.** The source is three tokens and then one pad. The target has two tokens. Write cross-attention's mask in 0s and 1s, with a row for each target position.

<!-- zh -->

### 第 2 题 · 目标句可以看什么？

*热身 · 2 分钟*

**先猜一猜**：源句是三个 token 再加一个填充，目标句有两个 token。请用 0 和 1 写出交叉注意力的掩码，每个目标位置占一行。
"""

# %%
# <solution>
cross_visibility = [[1, 1, 1, 0], [1, 1, 1, 0]]
# <blank>
# cross_visibility = ...
# </solution>

# %%
check("cross_visibility", cross_visibility)

# %% [markdown]
r"""
**Run.** We edit one token at a time in a random encoder-decoder, and see whether each of the two target outputs changes.

<!-- zh -->

**运行**：在一个随机初始化的编码器-解码器里，每次改动一个 token，看目标句的两个输出是否变化。
"""

# %%
torch.manual_seed(0)
model = make_encoder_decoder(10, width=16)
is_real = torch.tensor([[True, True, True, False]])
edits = {
    tr("last real source token", "源句最后一个真实 token"): ([1, 2, 9, 0], [4, 5]),
    tr("the source's pad", "源句的填充"): ([1, 2, 3, 9], [4, 5]),
    tr("second target token", "目标句第二个 token"): ([1, 2, 3, 0], [4, 9]),
}
before = model(torch.tensor([[1, 2, 3, 0]]), torch.tensor([[4, 5]]), is_real)
for name, (source_ids, target_ids) in edits.items():
    after = model(torch.tensor([source_ids]), torch.tensor([target_ids]), is_real)
    print(name, "→", ((after - before)[0].norm(dim=-1) > 1e-4).tolist())

# %% [markdown]
r"""
### Exercise 3 · Why is it not a leak?

*core · 2 min*

The first target position uses the last source token. Why is that allowed?

- **A.** The encoder has already applied a causal mask, so a second one would add nothing.
- **B.** The two lengths differ, so no causal mask fits the scores.
- **C.** The decoder's own causal mask also hides the source's later tokens.
- **D.** The whole source is given before generation starts, just as in training.

<!-- zh -->

### 第 3 题 · 为什么这不算泄漏？

*核心 · 2 分钟*

目标句的第一个位置用到了源句的最后一个 token。为什么这是允许的？

- **A.** 编码器已经加过因果掩码，再加一次没有意义。
- **B.** 两个句子长度不同，因果掩码的形状与分数不匹配。
- **C.** 解码器自己的因果掩码也遮住了源句靠后的 token。
- **D.** 生成开始之前源句就已完整给出，和训练时一样。
"""

# %%
# <solution>
source_reason = "D"
# <blank>
# source_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("source_reason", source_reason)

# %% [markdown]
r"""
### Exercise 4 · The mask for a batch

*core · 7 min*

Sources are padded on the right to `n_source` tokens, and `lengths`, `(batch,)`, counts the real ones. Return cross-attention's boolean mask, `(batch, n_target, n_source)`.

<!-- zh -->

### 第 4 题 · 一批句子的掩码

*核心 · 7 分钟*

各个源句都在右侧填充到了 `n_source` 个 token；`lengths` 的形状是 `(batch,)`，记录真实 token 的个数。请返回交叉注意力的布尔掩码，形状为 `(batch, n_target, n_source)`。
"""


# %%
def source_mask(lengths, n_target, n_source):
    # <solution>
    real = torch.arange(n_source) < lengths[:, None]  # (batch, n_source)
    return real[:, None, :].expand(-1, n_target, -1)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("source_mask", source_mask)

# %% [markdown]
r"""
**Explain.** Why is seeing the whole source not a leak? Does cross-attention then need no mask at all?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：为什么看到整个源句不算泄漏？那么交叉注意力是不是完全不需要掩码？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
a3_explanation = tr(
    "The source is all there when we translate. Its padding must still be hidden.",
    "翻译时源句已经完整存在。但它的填充仍然要遮住。",
)
# <blank>
# a3_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

A leak means that training uses something that will not exist when the model generates. The target's later tokens are like that. The source is not: it is the condition in $P(y_t \mid y_{<t}, \text{source})$, complete before the first word is generated, and no target token enters the encoder. Hiding part of it gains nothing, and can hide what a word needs, since word order differs between languages. Cross-attention still needs the source's *padding* mask, or a result would depend on the other sentences in its batch.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

所谓泄漏，是指训练时用到了生成时还不存在的信息。目标句后面的 token 就是这样，源句则不是：它是 $P(y_t \mid y_{<t}, \text{源句})$ 里的条件，生成第一个词之前就已经完整存在，而且没有任何目标 token 进入过编码器。各种语言的语序不同，遮住源句的一部分没有任何好处，还可能遮住某个词所需的信息。不过交叉注意力仍然需要源句的*填充*掩码，否则一句话的结果就会受同一批次中其他句子的影响。

</details>
"""

# %% [markdown]
r"""
## Find the bugs

<!-- zh -->

## 找错
"""

# %% [markdown]
r"""
### Exercise 5 · Bug hunt: cross-attention

*challenge · 8 min*

This was adapted from a decoder's self-attention. It runs, and it has **two** bugs. Fix them in the cell below. `target` is `(batch, n_target, d_model)`, `source` is `(batch, n_source, d_model)`, and `real`, `(batch, n_source)`, is True on the source's real tokens. The padding may be on either side.

<!-- zh -->

### 第 5 题 · 找错：交叉注意力

*挑战 · 8 分钟*

这段代码是从解码器的自注意力改过来的。它能运行，但有**两处**错误，请直接在原处修改。`target` 的形状是 `(batch, n_target, d_model)`，`source` 是 `(batch, n_source, d_model)`；`real` 是 `(batch, n_source)`，在源句的真实 token 处为 True。填充可能在左侧，也可能在右侧。
"""


# %%
def consult_source(target, source, real, w_q, w_k, w_v):
    # <solution>
    q, k, v = target @ w_q, source @ w_k, source @ w_v
    mask = real[:, None, :]  # not causal: every query sees the same keys // 不加因果掩码：每个查询看到的键都一样
    return attention(q, k, v, mask)[0]
    # <blank>
    # q, k, v = target @ w_q, source @ w_k, source @ w_v
    # mask = torch.ones(q.shape[1], k.shape[1], dtype=torch.bool).tril()
    # return attention(q, k, v, mask)[0]
    # </solution>


# %%
check("consult_source", consult_source)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("03_cross_attention", globals())

# %% tags=["solution"]
assert progress("03_cross_attention", globals()).all_passed
