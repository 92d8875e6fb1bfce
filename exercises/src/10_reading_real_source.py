# %% [markdown]
r"""
# Exercises 10 · Reading real source

You can work out each answer from the listings that this notebook prints. Allow about 35 minutes. Nothing here needs a download.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it.

<!-- zh -->

# 练习 10 · 读真实的源码

每道题都可以根据本练习打印出的源码来回答。全部做完大约需要 35 分钟，不需要下载任何东西。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。
"""

# %%
import transformers
from torch import nn

from lecture_lib import check, progress, set_language
from lecture_lib.display.foreign_source import block_listing, first_block, listing
from lecture_lib.language import tr
from lecture_lib.reading.small_models import small_model

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## From source to formula

### Exercise 1 · PyTorch's defaults

*core · 5 min*

You build `layer = nn.TransformerDecoderLayer(64, 4)`, and call `layer(target, source)`. What runs?

- **A.** Post-Norm, with a causal mask on the target.
- **B.** Post-Norm, and every target position sees all the others.
- **C.** Pre-Norm, and every target position sees all of the others.
- **D.** Pre-Norm, with a causal mask on the target.

<!-- zh -->

## 从源码到公式

### 第 1 题 · PyTorch 的默认值

*核心 · 5 分钟*

你构造了 `layer = nn.TransformerDecoderLayer(64, 4)`，然后调用 `layer(target, source)`。运行的是什么？

- **A.** Post-Norm，目标句带因果掩码。
- **B.** Post-Norm，目标句的各个位置互相可见。
- **C.** Pre-Norm，目标句的所有位置全都互相可见。
- **D.** Pre-Norm，目标句带因果掩码。
"""

# %% tags=["unsaved"]
listing(nn.TransformerDecoderLayer.__init__, nn.TransformerDecoderLayer.forward)

# %%
# <solution>
torch_layer_reading = "B"
# <blank>
# torch_layer_reading = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("torch_layer_reading", torch_layer_reading)

# %% [markdown]
r"""
### Exercise 2 · OLMo 2's block in two lines

*core · 6 min*

Write what this `forward` computes. The four parts are functions that keep their input's shape; `attend` already applies its mask.

<!-- zh -->

### 第 2 题 · 两行写出 OLMo 2 的块

*核心 · 6 分钟*

请写出这个 `forward` 所做的计算。四个部件都是不改变形状的函数；`attend` 已经自带掩码。
"""

# %% tags=["unsaved"]
block_listing(small_model(transformers, "olmo2"))


# %%
def olmo2_block(x, attend, ffn, post_attention_layernorm, post_feedforward_layernorm):
    # <solution>
    x = x + post_attention_layernorm(attend(x))
    return x + post_feedforward_layernorm(ffn(x))
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("olmo2_block", olmo2_block)

# %% [markdown]
r"""
### Exercise 3 · GPT-NeoX's block in one line

*core · 7 min*

Do the same for Pythia, a GPT-NeoX model whose config sets `use_parallel_residual` to true. Leave out the dropout.

<!-- zh -->

### 第 3 题 · 一行写出 GPT-NeoX 的块

*核心 · 7 分钟*

请用同样的方式写出 Pythia（属于 GPT-NeoX 系列）的块；它的配置里 `use_parallel_residual` 为真。dropout 不用写。
"""

# %% tags=["unsaved"]
block_listing(small_model(transformers, "gpt_neox"))


# %%
def neox_block(x, attend, ffn, input_layernorm, post_attention_layernorm):
    # <solution>
    return x + attend(input_layernorm(x)) + ffn(post_attention_layernorm(x))
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("neox_block", neox_block)

# %% [markdown]
r"""
### Exercise 4 · Gemma's norm

*core · 6 min*

If you load Gemma's weights into lesson 4's `RMSNorm`, every shape matches, but the results are wrong. Write the norm that the weights were trained with. `x` has the shape `(..., d_model)`. `weight` has the shape `(d_model,)`, and holds the values exactly as the checkpoint stores them.

<!-- zh -->

### 第 4 题 · Gemma 的归一化

*核心 · 6 分钟*

把 Gemma 的权重加载到第 4 课的 `RMSNorm` 中，形状全部匹配，结果却是错的。请写出这些权重训练时所用的归一化。`x` 的形状是 `(..., d_model)`；`weight` 的形状是 `(d_model,)`，即检查点中保存的原始值。
"""

# %% tags=["unsaved"]
listing(type(first_block(small_model(transformers, "gemma2")).input_layernorm))


# %%
def gemma_norm(x, weight, eps):
    # <solution>
    return x / (x.square().mean(dim=-1, keepdim=True) + eps).sqrt() * (1 + weight)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("gemma_norm", gemma_norm)

# %% [markdown]
r"""
## Names

### Exercise 5 · One name, three roles

*challenge · 8 min*

What does `post_attention_layernorm` normalise in Pythia, in GLM-4 and in EXAONE 4? Pythia's listing is in exercise 3. Answer with a list of three numbers from the options below, in that order.

1. The sum of the block's input and the attention's result.
2. The attention's output, before it is added.
3. The block's input.

<!-- zh -->

## 名字

### 第 5 题 · 一个名字，三种用途

*挑战 · 8 分钟*

在 Pythia、GLM-4 和 EXAONE 4 里，`post_attention_layernorm` 归一化的分别是什么？Pythia 的源码见第 3 题。请从下面的选项中选择，按这个顺序把三个编号写成列表。

1. 块的输入与注意力结果相加之后的和。
2. 注意力的输出，还没有加回去。
3. 块的输入。
"""

# %% tags=["unsaved"]
block_listing(small_model(transformers, "glm4"))

# %% tags=["unsaved"]
block_listing(small_model(transformers, "exaone4"))

# %%
# <solution>
norm_roles = [3, 1, 2]
# <blank>
# norm_roles = ...
# </solution>

# %%
check("norm_roles", norm_roles)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("10_reading_real_source", globals())

# %% tags=["solution"]
assert progress("10_reading_real_source", globals()).all_passed
