# %% [markdown]
r"""
# Exercises 4 · Where the norm goes

You will write LayerNorm and RMSNorm, write a Pre-Norm step and a Post-Norm step, and answer a discussion question on gradients. Allow about 35 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 4 · 归一化放在哪里

你将实现 LayerNorm 和 RMSNorm，写出 Pre-Norm 和 Post-Norm 这两种归一化位置（norm placement），并回答一道关于梯度的思考题。全部做完大约需要 35 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import torch

from lecture_lib import LayerNorm, check, post_norm, pre_norm, progress, set_language
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## The two norms

<!-- zh -->

## 两种归一化
"""

# %% [markdown]
r"""
### Exercise 1 · Both norms by hand

*warm-up · 3 min*

Normalise $[1, 7]$, with $\gamma = 1$, $\beta = 0$ and no $\epsilon$. Answer as `[LayerNorm's output, RMSNorm's output]`.

<!-- zh -->

### 第 1 题 · 手算两种归一化

*热身 · 3 分钟*

对 $[1, 7]$ 做归一化，取 $\gamma = 1$、$\beta = 0$，忽略 $\epsilon$。请按 `[LayerNorm 的输出, RMSNorm 的输出]` 作答。
"""

# %%
# <solution>
norms_by_hand = [[-1, 1], [0.2, 1.4]]
# <blank>
# norms_by_hand = ...
# </solution>

# %%
check("norms_by_hand", norms_by_hand)

# %% [markdown]
r"""
### Exercise 2 · LayerNorm

*core · 7 min*

`x` is `(..., d_model)`; `weight` and `bias` are `(d_model,)`. Write LayerNorm from its formula, and normalise over the last axis. Do not use PyTorch's ready-made `F.layer_norm` or `nn.LayerNorm`. If you use `torch.var`, check its default arguments first.

<!-- zh -->

### 第 2 题 · LayerNorm

*核心 · 7 分钟*

`x` 的形状是 `(..., d_model)`，`weight` 和 `bias` 是 `(d_model,)`。请根据公式实现 LayerNorm，沿最后一维做归一化。不要用 PyTorch 现成的 `F.layer_norm` 或 `nn.LayerNorm`。如果要用 `torch.var`，先看清它的默认参数。
"""


# %%
def layer_norm(x, weight, bias, eps):
    # <solution>
    variance, mean = torch.var_mean(x, dim=-1, correction=0, keepdim=True)
    return (x - mean) / (variance + eps).sqrt() * weight + bias
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("layer_norm", layer_norm)

# %% [markdown]
r"""
### Exercise 3 · RMSNorm

*core · 5 min*

Now write RMSNorm from its formula. `x` is `(..., d_model)` and `weight` is `(d_model,)`. Again, normalise over the last axis, and do not use PyTorch's ready-made `F.rms_norm` or `nn.RMSNorm`.

<!-- zh -->

### 第 3 题 · RMSNorm

*核心 · 5 分钟*

请根据公式实现 RMSNorm。`x` 的形状是 `(..., d_model)`，`weight` 是 `(d_model,)`，同样沿最后一维做归一化。不要用 PyTorch 现成的 `F.rms_norm` 或 `nn.RMSNorm`。
"""


# %%
def rms_norm(x, weight, eps):
    # <solution>
    return x / ((x * x).mean(dim=-1, keepdim=True) + eps).sqrt() * weight
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("rms_norm", rms_norm)

# %% [markdown]
r"""
## Discussion question B2: residuals and gradients

> Is Pre-Norm's residual added before or after the sublayer? How does the gradient's flow differ from Post-Norm's?

<!-- zh -->

## 思考题 B2：残差与梯度

> Pre-Norm 的残差是加在子层之前还是之后？与 Post-Norm 相比，梯度流动有什么不同？
"""

# %% [markdown]
r"""
### Exercise 4 · When the sublayer returns zeros

*warm-up · 3 min*

**Predict.** The norm is a newly initialised LayerNorm, and the sublayer returns zeros. What is the output of one residual step for the input $[2, 6]$? Answer as `[Pre-Norm's output, Post-Norm's output]`.

<!-- zh -->

### 第 4 题 · 子层输出为零时

*热身 · 3 分钟*

**先猜一猜**：归一化用的是刚初始化的 LayerNorm，子层的输出全是零。$[2, 6]$ 经过一个残差步骤之后变成什么？请按 `[Pre-Norm 的输出, Post-Norm 的输出]` 作答。
"""

# %%
# <solution>
silent_sublayer_outputs = [[2, 6], [-1, 1]]
# <blank>
# silent_sublayer_outputs = ...
# </solution>

# %%
check("silent_sublayer_outputs", silent_sublayer_outputs)

# %% [markdown]
r"""
**Run.** We run that step, and then compute its derivative at a vector of three features. The derivative is a matrix, called the Jacobian. Entry $(i, j)$ says how much output $i$ changes when input $j$ changes. In backpropagation, the gradient is multiplied by this matrix.

<!-- zh -->

**运行**：先运行这一步，再求它在一个三维向量处的导数。这个导数是一个矩阵，称为雅可比矩阵（Jacobian），其第 $(i, j)$ 项表示输出 $i$ 随输入 $j$ 怎样变化。反向传播（backpropagation）时，梯度要乘以这个矩阵。
"""

# %%
for name, placement in [("Pre-Norm", pre_norm), ("Post-Norm", post_norm)]:
    output = placement(torch.tensor([2.0, 6.0]), [(LayerNorm(2), torch.zeros_like)])
    print(name, [round(value, 3) for value in output.tolist()])
    for i in range(3):
        start = torch.tensor([2.0, 6.0, 7.0], requires_grad=True)
        placement(start, [(LayerNorm(3), torch.zeros_like)])[i].backward()
        print("   ", *(f"{value:6.2f}" for value in start.grad))

# %% [markdown]
r"""
### Exercise 5 · How does the gradient flow?

*core · 3 min*

Which statement about Pre-Norm and Post-Norm is correct?

- **A.** Pre-Norm adds before the sublayer, so its gradient can skip the sublayer.
- **B.** Both add after the sublayer; only in Pre-Norm does the gradient have a path with no norm.
- **C.** Both add after the sublayer; Pre-Norm's residual path crosses the norm, which smooths the gradient.
- **D.** Only Pre-Norm has a residual, so Post-Norm's gradient must cross every sublayer.

<!-- zh -->

### 第 5 题 · 梯度怎样流动？

*核心 · 3 分钟*

关于 Pre-Norm 和 Post-Norm，哪种说法是对的？

- **A.** Pre-Norm 在子层之前相加，所以梯度可以跳过子层。
- **B.** 两者都在子层之后相加；只有 Pre-Norm 有一条不经归一化的回传路径。
- **C.** 两者都在子层之后相加；Pre-Norm 的残差通路经过归一化，因而梯度更平滑。
- **D.** 只有 Pre-Norm 有残差，所以 Post-Norm 的梯度必须穿过每个子层。
"""

# %%
# <solution>
gradient_reason = "B"
# <blank>
# gradient_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("gradient_reason", gradient_reason)

# %% [markdown]
r"""
### Exercise 6 · One Pre-Norm step

*warm-up · 2 min*

`norm` and `sublayer` are functions that keep their input's shape. Return the result of one Pre-Norm residual step. Try to write it without looking at the formula.

<!-- zh -->

### 第 6 题 · Pre-Norm 的一步

*热身 · 2 分钟*

`norm` 和 `sublayer` 都是不改变形状的函数。请返回一个 Pre-Norm 残差步骤的结果，尽量不看公式。
"""


# %%
def pre_norm_step(x, norm, sublayer):
    # <solution>
    return x + sublayer(norm(x))
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("pre_norm_step", pre_norm_step)

# %% [markdown]
r"""
### Exercise 7 · One Post-Norm step

*warm-up · 2 min*

With the same parts, return the result of one Post-Norm residual step, as in the original Transformer.

<!-- zh -->

### 第 7 题 · Post-Norm 的一步

*热身 · 2 分钟*

用同样的部件，返回一个 Post-Norm 残差步骤的结果。最初的 Transformer 采用的就是这种结构。
"""


# %%
def post_norm_step(x, norm, sublayer):
    # <solution>
    return norm(x + sublayer(x))
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("post_norm_step", post_norm_step)

# %% [markdown]
r"""
**Explain.** Where is the residual added in Pre-Norm and in Post-Norm, and what does that do to the gradient?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：在 Pre-Norm 和 Post-Norm 中，残差各加在哪里？这对梯度有什么影响？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
b2_explanation = tr(
    "Both add after the sublayer. Only in Pre-Norm does the gradient have a path with no norm.",
    "两者都在子层之后相加。只有在 Pre-Norm 里，梯度才有一条不经过归一化的路径。",
)
# <blank>
# b2_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

In both Pre-Norm and Post-Norm, the residual is added *after* the sublayer. Only the norm placement differs. Pre-Norm keeps the norm on the branch, so the derivative of a step is the identity plus the derivative of the branch. The gradient therefore has a path through all the blocks on which nothing changes it. Post-Norm normalises the sum, so the gradient passes through a norm at every step, and each norm rescales it.

These formulas alone do not tell us whether the gradient vanishes, or which model trains better. In the lesson's small untrained models, the gradient of the last layer shrank with depth in Pre-Norm but not in Post-Norm, and Post-Norm's early layers usually got a smaller gradient than its late ones, by a factor that varied widely between seeds. Larger models may behave differently. Pre-Norm also has a cost: its activations grow along the residual path, so it needs a final norm.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

Pre-Norm 和 Post-Norm 都是在子层*之后*加残差，区别只在归一化位置。Pre-Norm 把归一化放在支路上，每一步的导数等于单位矩阵加上支路的导数，因此梯度有一条贯穿所有块的路径，沿这条路径传播时保持不变。Post-Norm 对相加的结果做归一化，梯度每一步都要经过一个归一化层，每次都会被重新缩放。

仅凭这些公式，还不能断定梯度是否会消失，也不能断定哪种模型训练得更好。在课文中未经训练的小模型里，Pre-Norm 最后一层的梯度随深度增加而减小，Post-Norm 则不然；Post-Norm 靠前各层的梯度通常小于靠后各层，相差的倍数因随机种子而大不相同。更大的模型未必如此。Pre-Norm 也有代价：激活值沿残差通路逐层增大，因此需要一个最终归一化层（final norm）。

</details>
"""

# %% [markdown]
r"""
## Find the bug

<!-- zh -->

## 找错
"""

# %% [markdown]
r"""
### Exercise 8 · Bug hunt: RMSNorm in float16

*challenge · 7 min*

Models are often run in 16-bit floats, whose largest value is 65,504. This formula is correct, but for `torch.tensor([300.0, 300.0]).half()` it gives `[0, 0]` instead of `[1, 1]`. Fix it so that it works for any finite float16 `x`. Keep $\epsilon = 10^{-5}$ under the root, and return float16.

<!-- zh -->

### 第 8 题 · 找错：float16 下的 RMSNorm

*挑战 · 7 分钟*

模型经常用 16 位浮点数运行，它能表示的最大值是 65504。下面的公式没有错，可是输入 `torch.tensor([300.0, 300.0]).half()` 时，得到的却是 `[0, 0]` 而不是 `[1, 1]`。请修改它，使它对任何有限的 float16 输入 `x` 都正确。根号里的 $\epsilon = 10^{-5}$ 保持不变，返回的结果仍然要是 float16。
"""


# %%
def half_rms_norm(x):
    # <solution>
    upcast = x.float()  # convert first, since the square overflows // 平方会溢出，所以先转换
    mean_square = upcast.square().mean(dim=-1, keepdim=True)
    return (upcast / (mean_square + 1e-5).sqrt()).to(x.dtype)
    # <blank>
    # mean_square = x.square().mean(dim=-1, keepdim=True)
    # return x / (mean_square + 1e-5).sqrt()
    # </solution>


# %%
check("half_rms_norm", half_rms_norm)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("04_norm_ordering", globals())

# %% tags=["solution"]
assert progress("04_norm_ordering", globals()).all_passed
