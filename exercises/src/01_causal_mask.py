# %% [markdown]
r"""
# Exercises 1 · The causal mask

You will answer two discussion questions, and then write scaled dot-product attention yourself. Allow about 45 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 1 · 因果掩码

先做两道思考题，再自己实现缩放点积注意力（scaled dot-product attention）。全部做完大约需要 45 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import math

import torch

from lecture_lib import attention, causal_mask, check, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Discussion question A2: three positions

> If the hand example had three positions, which would the causal mask hide from position 2? And from position 3?

We add a third token: $x_1 = [1, 0]$, $x_2 = [0, 1]$, $x_3 = [1, 1]$. As before, $W_Q = W_K = I$ and $W_V = 2I$.

<!-- zh -->

## 思考题 A2：三个位置

> 如果手算例子里有三个位置，因果掩码会对位置 2 挡住哪个位置？对位置 3 呢？

我们加上第三个 token：$x_1 = [1, 0]$，$x_2 = [0, 1]$，$x_3 = [1, 1]$。和之前一样，$W_Q = W_K = I$，$W_V = 2I$。
"""

# %% [markdown]
r"""
### Exercise 1 · The mask

*warm-up · 2 min*

**Predict.** Fill in the causal mask. Put 1 in row $i$ and column $j$ if position $i$ may see position $j$, and 0 otherwise. In code, the mask is a list of three rows.

<!-- zh -->

### 第 1 题 · 写出掩码

*热身 · 2 分钟*

**先猜一猜**：写出因果掩码（causal mask）。如果位置 $i$ 可以看到位置 $j$，就在第 $i$ 行第 $j$ 列填 1，否则填 0。写成代码，就是一个三行的列表。
"""

# %%
# <solution>
three_position_mask = [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
# <blank>
# three_position_mask = ...
# </solution>

# %%
check("three_position_mask", three_position_mask)

# %% [markdown]
r"""
### Exercise 2 · The last output

*core · 6 min*

**Predict.** Work out position 3's output by hand, as a list of two numbers to three decimals. You may use $e^{0.7071} = 2.0281$ and $e^{1.4142} = 4.1133$.

<!-- zh -->

### 第 2 题 · 最后一个位置的输出

*核心 · 6 分钟*

**先猜一猜**：手算位置 3 的输出，写成两个数的列表，保留三位小数。可以直接用 $e^{0.7071} = 2.0281$ 和 $e^{1.4142} = 4.1133$。
"""

# %%
# <solution>
three_position_output = [1.503, 1.503]
# <blank>
# three_position_output = ...
# </solution>

# %%
check("three_position_output", three_position_output)

# %% [markdown]
r"""
**Run.** Here are all three outputs, with and without the mask. Then the outputs go through the same attention once more, as in a second layer. Compare the last rows.

<!-- zh -->

**运行**：下面是三个位置在有、无掩码时的输出。然后把输出再送进同样的注意力，相当于第二层。请比较各自的最后一行。
"""

# %%
masked = unmasked = torch.tensor([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
for layer in (1, 2):
    masked, _ = attention(masked, masked, 2 * masked, causal_mask(3))
    unmasked, _ = attention(unmasked, unmasked, 2 * unmasked)
    print(tr(f"layer {layer}: masked | no mask", f"第 {layer} 层：有掩码 | 无掩码"))
    for (a, b), (c, d) in zip(masked, unmasked, strict=True):
        print(f"    {a:.3f} {b:.3f} | {c:.3f} {d:.3f}")

# %% [markdown]
r"""
### Exercise 3 · Is the last position unaffected?

*core · 2 min*

Which statement about the last position is true?

- **A.** The mask never affects it, since its row of the mask is all True in every layer.
- **B.** The mask affects it from layer 2, since deeper layers hide more of its row.
- **C.** The mask affects it from layer 2, since the vectors that it reads have changed.
- **D.** The mask affects it in every layer, since the masked weight of other rows moves to it.

<!-- zh -->

### 第 3 题 · 最后一个位置不受影响吗？

*核心 · 2 分钟*

关于最后一个位置，哪种说法是对的？

- **A.** 掩码永远不影响它，因为它那一行在每一层都全是 True。
- **B.** 从第二层起掩码会影响它，因为层越深，它那一行被挡住的越多。
- **C.** 从第二层起掩码会影响它，因为它读到的向量已经变了。
- **D.** 每一层掩码都会影响它，因为别的行被挡住的权重转移给了它。
"""

# %%
# <solution>
last_position_reason = "C"
# <blank>
# last_position_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("last_position_reason", last_position_reason)

# %% [markdown]
r"""
**Explain.** What is hidden from position 2, and from position 3? Is position 3 unaffected by the mask?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：位置 2 看不到哪些位置？位置 3 呢？位置 3 真的不受掩码影响吗？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
a2_explanation = tr(
    "Position 3 is hidden from 2. Nothing is hidden from 3, but its inputs change after layer 1.",
    "位置 2 看不到位置 3。位置 3 什么都看得到，但第一层之后它的输入就变了。",
)
# <blank>
# a2_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

Position 2 sees positions 1 and 2; position 3 is hidden from it. Nothing is hidden from position 3, so in the first layer its output is $[1.503, 1.503]$ with or without the mask. But the mask has changed the outputs of positions 1 and 2, and those are the keys and values that position 3 reads in the next layer. "Unaffected" holds only for the last position, and only in the first layer.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

位置 2 能看到位置 1 和 2，看不到位置 3。位置 3 能看到所有位置，所以在第一层里，不论有没有掩码，它的输出都是 $[1.503, 1.503]$。但掩码改变了位置 1 和 2 的输出，而下一层里位置 3 读到的键和值正来自它们。所以“不受影响”只对最后一个位置成立，而且只在第一层成立。

</details>
"""

# %% [markdown]
r"""
## Discussion question B1: how the mask is applied

> How is the causal mask applied in the attention formula?

<!-- zh -->

## 思考题 B1：掩码如何施加

> 在注意力公式中，因果掩码是如何施加的？
"""

# %% [markdown]
r"""
### Exercise 4 · One masked row

*warm-up · 3 min*

**Predict.** Position 2 of three has the scores $[0, \ln 3, \ln 6]$, already scaled. What are its three attention weights under the causal mask?

<!-- zh -->

### 第 4 题 · 加了掩码的一行

*热身 · 3 分钟*

**先猜一猜**：一共三个位置，位置 2 的分数（已经缩放过）是 $[0, \ln 3, \ln 6]$。加上因果掩码后，它的三个注意力权重是多少？
"""

# %%
# <solution>
masked_weights = [0.25, 0.75, 0]
# <blank>
# masked_weights = ...
# </solution>

# %%
check("masked_weights", masked_weights)

# %% [markdown]
r"""
**Run.** We mask that row before the softmax and after it. Then we raise the score of the future position, which should make no difference.

<!-- zh -->

**运行**：分别在 softmax 之前和之后给这一行加掩码。然后调高未来位置的分数，按理说这不该有任何影响。
"""

# %%
future = torch.tensor([False, False, True])
for last in (6, 36):
    row = torch.tensor([1.0, 3.0, last]).log()
    before = row.masked_fill(future, -math.inf).softmax(dim=-1)
    after = row.softmax(dim=-1).masked_fill(future, 0)
    print(tr(f"the future position's score is ln {last}", f"未来位置的分数是 ln {last}"))
    print(tr("    before:", "    之前："), *(f"{w:.3f}" for w in before))
    print(tr("    after: ", "    之后："), *(f"{w:.3f}" for w in after))

# %% [markdown]
r"""
### Exercise 5 · Why before the softmax?

*core · 2 min*

What is wrong with only setting the weights of future positions to 0 after the softmax?

- **A.** The future scores are in the denominator, so they still affect the output.
- **B.** The future values are still in the weighted sum, so they reach the output.
- **C.** Nothing leaks, but the output shrinks by a fixed factor in every layer.
- **D.** Nothing leaks, but no gradient passes through the zeros, so the model cannot train.

<!-- zh -->

### 第 5 题 · 为什么在 softmax 之前？

*核心 · 2 分钟*

如果只是在 softmax 之后把未来位置的权重清零，问题出在哪里？

- **A.** 未来的分数留在分母里，仍然会改变输出。
- **B.** 未来的值留在加权和里，仍然会进入输出。
- **C.** 没有泄漏，只是每层的输出都缩小固定的倍数。
- **D.** 没有泄漏，只是梯度无法通过这些零，模型无法训练。
"""

# %%
# <solution>
mask_reason = "A"
# <blank>
# mask_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("mask_reason", mask_reason)

# %% [markdown]
r"""
**Explain.** How is the mask applied, and why in that way?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：掩码是如何施加的？为什么要这样做？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
b1_explanation = tr(
    "Future scores become −∞ before the softmax, so they drop out of the sum and the denominator.",
    "在 softmax 之前把未来的分数设为 −∞，这些位置就既不参与加权求和，也不计入分母。",
)
# <blank>
# b1_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

After scaling and before the softmax, every score with $j > i$ is set to $-\infty$. Adding a matrix of 0 and $-\infty$ does the same. Since $e^{-\infty} = 0$, a future position gets no weight and adds nothing to the denominator, so neither its value nor its key can reach the output, and the visible weights sum to 1. A score of 0 would not work, since $e^0 = 1$ still gives the position some weight. Setting weights to 0 after the softmax is correct only if each row is then divided by its new sum.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

在缩放之后、softmax 之前，把所有 $j > i$ 的分数设为 $-\infty$；加上一个由 0 和 $-\infty$ 组成的矩阵，效果相同。因为 $e^{-\infty} = 0$，未来位置既分不到权重，也不进入分母，它的值和键都影响不了输出，可见位置的权重之和也正好是 1。把分数设为 0 是不行的，因为 $e^0 = 1$，这个位置仍会得到权重。在 softmax 之后清零，则必须再把每一行除以新的总和才对。

</details>
"""

# %% [markdown]
r"""
## Write it yourself

<!-- zh -->

## 自己动手写
"""

# %% [markdown]
r"""
### Exercise 6 · Attention under any mask

*core · 12 min*

Write scaled dot-product attention from its formula. Do not use the library's `attention`, or PyTorch's ready-made `F.scaled_dot_product_attention`. Return only the output, of shape `(..., n_queries, d_v)`.

- `q` is `(..., n_queries, d_k)`, `k` is `(..., n_keys, d_k)` and `v` is `(..., n_keys, d_v)`. `d_k` is the size of a query or a key, and `d_v` is the size of a value. The dots stand for any number of leading axes, or none.
- `mask` is boolean, `(n_queries, n_keys)` or `(..., n_queries, n_keys)`, and True means "may be seen". It need not be a triangle. Every row sees at least one key.

<!-- zh -->

### 第 6 题 · 任意掩码下的注意力

*核心 · 12 分钟*

请根据公式实现缩放点积注意力，不要调用库里的 `attention`，也不要用 PyTorch 现成的 `F.scaled_dot_product_attention`。只返回输出，形状为 `(..., n_queries, d_v)`。

- `q` 是 `(..., n_queries, d_k)`，`k` 是 `(..., n_keys, d_k)`，`v` 是 `(..., n_keys, d_v)`。`d_k` 是查询和键的维度，`d_v` 是值的维度。省略号表示前面可以有任意多个维度，也可以没有。
- `mask` 是布尔张量，形状为 `(n_queries, n_keys)` 或 `(..., n_queries, n_keys)`，True 表示“可以看”。它不一定是三角形。每一行至少看得到一个键。
"""


# %%
def masked_attention(q, k, v, mask):
    # <solution>
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    return torch.where(mask, scores, -math.inf).softmax(dim=-1) @ v
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("masked_attention", masked_attention)

# %% [markdown]
r"""
### Exercise 7 · Masking too late, and fixing it

*challenge · 7 min*

A program took the softmax with no mask, and did not keep the scores. You have only its `weights`, of shape `(..., n_queries, n_keys)`, and the boolean `mask`, of shape `(n_queries, n_keys)`. Return the weights that it would have computed if it had applied the mask before the softmax.

<!-- zh -->

### 第 7 题 · 掩码加晚了，如何补救

*挑战 · 7 分钟*

某个程序没有加掩码就做了 softmax，而且没有保留分数。请根据它得到的 `weights`（形状 `(..., n_queries, n_keys)`）和布尔掩码 `mask`（形状 `(n_queries, n_keys)`），还原出先加掩码时应有的权重。
"""


# %%
def repair_weights(weights, mask):
    # <solution>
    kept = weights * mask
    return kept / kept.sum(dim=-1, keepdim=True)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("repair_weights", repair_weights)

# %% [markdown]
r"""
### Exercise 8 · The lowest loss of a causal model

*challenge · 5 min*

In a tiny language every sentence has four tokens: one of 8 names, one of 2 verbs, *the same name again*, and a full stop. All names are equally probable, so are the verbs, and the choices are independent. As in the lesson, a full stop comes before every sentence, so the first name is predicted too. What is the lowest mean loss that a causal model can reach, in nats per token? Give three decimals or an expression.

<!-- zh -->

### 第 8 题 · 因果模型的最低损失

*挑战 · 5 分钟*

有一种很小的语言，每句话四个 token：8 个名字之一、2 个动词之一、*再重复一遍同一个名字*、句号。每次选择都是等概率且相互独立的。和课文中一样，每句话前面都有一个句号，所以第一个名字也需要预测。因果模型能达到的最低平均损失是每个 token 多少奈特？保留三位小数，或者直接写算式。
"""

# %%
# <solution>
entropy_floor = (math.log(8) + math.log(2) + 0 + 0) / 4
# <blank>
# entropy_floor = ...
# </solution>

# %%
check("entropy_floor", entropy_floor)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("01_causal_mask", globals())

# %% tags=["solution"]
assert progress("01_causal_mask", globals()).all_passed
