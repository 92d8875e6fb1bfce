# %% [markdown]
r"""
# Exercises 12 · Fine-tuning

You will decide which tokens are scored, and write LoRA's forward pass and its merge. A mistake here raises no error, and the loss still falls. Allow about 50 minutes. Nothing here needs a download.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 12 · 微调

本练习要确定哪些 token 计入损失，并写出 LoRA 的前向计算和合并。这些地方即使有错，程序也不会报错，损失照样会下降。全部做完大约需要 50 分钟，不需要下载任何东西。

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
## What is scored

<!-- zh -->

## 哪些 token 计入损失
"""

# %% [markdown]
r"""
### Exercise 1 · The scored tokens of a conversation

*core · 10 min*

`ids`, `(seq_len,)`, is a conversation with any number of turns. Each turn is a role token that says who speaks, some text, and the end-of-turn token `end_id`. The assistant's role token is `assistant_id`. The last turn may be cut off before its end token.

Return a boolean tensor of the same shape, True on each token that the model must learn to write as the assistant. The role token is given to the model, so it is not one of them. Mark the tokens themselves, with no shift.

<!-- zh -->

### 第 1 题 · 对话中计入损失的 token

*核心 · 10 分钟*

`ids` 的形状是 `(seq_len,)`，是一段轮数不限的对话。每一轮由三部分依次组成：角色标记（role token，即表明说话者的一个 token）、一段文本和轮次结束符 `end_id`。助手的角色标记是 `assistant_id`。最后一轮可能在结束符之前就被截断。

请返回同样形状的布尔张量：模型作为助手必须学会写出的每个 token 处为 True。角色标记是提供给模型的，不在其中。请直接标出这些 token 本身，不要移位。
"""


# %%
def scored_tokens(ids, assistant_id, end_id):
    # <solution>
    scored, in_answer = [], False
    for token in ids.tolist():
        scored.append(in_answer)
        if token == assistant_id:
            in_answer = True
        elif token == end_id:
            in_answer = False
    return torch.tensor(scored)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("scored_tokens", scored_tokens)

# %% [markdown]
r"""
### Exercise 2 · Labels for a padded batch

*core · 7 min*

A model of `transformers` takes `labels` in place of a loss mask. They are the ids, with −100 on each token that is not scored. The model shifts them itself.

Each row of `ids`, `(batch, seq_len)`, is a prompt, an answer that closes with the end token, and padding. The pads have the end token's id. `prompt_lengths`, `(batch,)`, counts the prompt's tokens, and `lengths` counts all the real ones. Return the labels for an answer-only loss, `(batch, seq_len)`.

<!-- zh -->

### 第 2 题 · 为填充后的批次构造标签

*核心 · 7 分钟*

`transformers` 的模型不接收损失掩码，而是接收 `labels`：它就是 token 编号，只是不计入损失的位置换成了 −100。移位由模型自己完成。

`ids` 的形状是 `(batch, seq_len)`，每一行依次是提示、以结束符收尾的回答和填充；填充的编号与结束符相同。`prompt_lengths` 的形状是 `(batch,)`，给出提示的 token 数；`lengths` 给出全部真实 token 的个数。请返回只对回答计算损失所需的标签，形状为 `(batch, seq_len)`。
"""


# %%
def transformers_labels(ids, prompt_lengths, lengths):
    # <solution>
    places = torch.arange(ids.shape[1])
    is_answer = (places >= prompt_lengths[:, None]) & (places < lengths[:, None])
    return ids.masked_fill(~is_answer, -100)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("transformers_labels", transformers_labels)

# %% [markdown]
r"""
### Exercise 3 · Gradient accumulation

*core · 4 min*

When a batch does not fit in memory, it is split into small batches whose gradients are added before one step. This is **gradient accumulation**, and it should give the loss of the whole batch. `mean_losses` has each small batch's mean loss over its scored tokens, and `n_scored` has the number of those tokens. Both are `(n_batches,)`. Return the mean loss over all scored tokens.

<!-- zh -->

### 第 3 题 · 梯度累积

*核心 · 4 分钟*

一个批次放不进内存时，可以把它拆成几个小批次，把它们的梯度加起来再更新一步，这叫**梯度累积**（gradient accumulation）。这样得到的损失应当与整个批次的相同。`mean_losses` 是每个小批次在计入损失的 token 上的平均损失，`n_scored` 是这些 token 的个数，两者的形状都是 `(n_batches,)`。请返回全部这些 token 的平均损失。
"""


# %%
def accumulated_loss(mean_losses, n_scored):
    # <solution>
    return (mean_losses * n_scored).sum() / n_scored.sum()
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("accumulated_loss", accumulated_loss)

# %% [markdown]
r"""
## Low-rank adaptation

<!-- zh -->

## 低秩适配
"""

# %% [markdown]
r"""
### Exercise 4 · The size of an adapter

*warm-up · 2 min*

A linear layer has 1,024 inputs and 4,096 outputs. How many parameters does LoRA train for it at rank 8?

<!-- zh -->

### 第 4 题 · 适配器有多大

*热身 · 2 分钟*

一个线性层有 1024 个输入和 4096 个输出。秩为 8 时，LoRA 要为它训练多少个参数？
"""

# %%
# <solution>
lora_parameters = 8 * 1024 + 4096 * 8
# <blank>
# lora_parameters = ...
# </solution>

# %%
check("lora_parameters", lora_parameters)

# %% [markdown]
r"""
### Exercise 5 · A linear layer with an adapter

*core · 6 min*

`weight` is `(out, in)`, `a` is `(rank, in)` and `b` is `(out, rank)`. `x` is `(..., in)`. Return the layer's output with its LoRA update, `(..., out)`. The update is scaled by `alpha / rank`, and there is no bias.

<!-- zh -->

### 第 5 题 · 带适配器的线性层

*核心 · 6 分钟*

`weight` 的形状是 `(out, in)`，`a` 是 `(rank, in)`，`b` 是 `(out, rank)`，`x` 是 `(..., in)`。请返回这一层加上 LoRA 更新量之后的输出，形状为 `(..., out)`。更新量要乘以 `alpha / rank`，没有偏置。
"""


# %%
def lora_linear(x, weight, a, b, alpha):
    # <solution>
    return x @ weight.T + alpha / len(a) * (x @ a.T) @ b.T
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("lora_linear", lora_linear)

# %% [markdown]
r"""
### Exercise 6 · Why not start both at zero?

*core · 4 min*

LoRA starts with random values in the matrix `a`, and with zeros in the matrix `b`. What would happen if both started with zeros?

- **A.** The first outputs would differ from the pretrained model's.
- **B.** The scale would divide by zero, and the loss would be NaN.
- **C.** Both gradients would be zero, so nothing would be learned.
- **D.** It would learn the same, but would start a little more slowly.

<!-- zh -->

### 第 6 题 · 为什么不把两个矩阵都初始化为零？

*核心 · 4 分钟*

LoRA 把矩阵 `a` 初始化为随机值，把矩阵 `b` 初始化为零。如果两者都初始化为零，会怎样？

- **A.** 一开始的输出会与预训练模型不同。
- **B.** 计算缩放系数时会除以零，损失会变成 NaN。
- **C.** 两个梯度都是零，所以什么也学不到。
- **D.** 最终学到的东西相同，只是开始时会稍微慢一些。
"""

# %%
# <solution>
lora_start_reason = "C"
# <blank>
# lora_start_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("lora_start_reason", lora_start_reason)

# %% [markdown]
r"""
### Exercise 7 · Merging an adapter

*core · 4 min*

Return the one matrix, `(out, in)`, with which a plain linear layer gives the outputs of exercise 5.

<!-- zh -->

### 第 7 题 · 合并适配器

*核心 · 4 分钟*

请返回一个形状为 `(out, in)` 的矩阵，使普通的线性层用它就能得到第 5 题的输出。
"""


# %%
def merged_weight(weight, a, b, alpha):
    # <solution>
    return weight + alpha / len(a) * b @ a
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("merged_weight", merged_weight)

# %% [markdown]
r"""
### Exercise 8 · Bug hunt: before and after the merge

*challenge · 8 min*

A server keeps the adapter in memory after merging it, so that it can undo the merge later. If `merged` is True, `weight` is the result of exercise 7. If it is False, `weight` is the pretrained matrix. The output should be that of exercise 5 in both cases. This code has **two** bugs.

<!-- zh -->

### 第 8 题 · 找错：合并前后

*挑战 · 8 分钟*

某个推理服务在合并之后仍然把适配器留在内存里，以便日后撤销合并。`merged` 为 True 时，`weight` 是第 7 题的结果；为 False 时，`weight` 是预训练的矩阵。两种情形下，输出都应当与第 5 题相同。这段代码有**两处**错误。
"""


# %%
def served_output(x, weight, a, b, alpha, merged):
    # <solution>
    if merged:
        return F.linear(x, weight)
    scale = alpha / a.shape[0]
    return F.linear(x, weight) + scale * F.linear(F.linear(x, a), b)
    # <blank>
    # scale = alpha / a.shape[1]
    # return F.linear(x, weight) + scale * F.linear(F.linear(x, a), b)
    # </solution>


# %%
check("served_output", served_output)

# %% [markdown]
r"""
### Exercise 9 · The memory for training

*core · 5 min*

A model has 10⁹ parameters, and its adapters have 10⁷ more. Everything is in float32, and the optimiser is Adam. How many GB (10⁹ bytes) do the weights, the gradients and Adam's state take together? Answer as `[full fine-tuning with no adapters, LoRA]`, to two decimals.

<!-- zh -->

### 第 9 题 · 训练所需的内存

*核心 · 5 分钟*

某个模型有 10⁹ 个参数，它的适配器另有 10⁷ 个。全部使用 float32，优化器是 Adam。权重、梯度和 Adam 的状态一共占多少 GB（10⁹ 字节）？请按 `[不带适配器的全量微调, LoRA]` 作答，保留两位小数。
"""

# %%
# <solution>
training_memory = [4 * 4, 4 + 0.01 * 4 * 4]
# <blank>
# training_memory = ...
# </solution>

# %%
check("training_memory", training_memory)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("12_fine_tuning", globals())

# %% tags=["solution"]
assert progress("12_fine_tuning", globals()).all_passed
