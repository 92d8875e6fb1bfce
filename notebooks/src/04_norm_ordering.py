# %% [markdown]
r"""
# 4 · Where the norm goes

The original Transformer normalises its vectors after each step. GPT-2, LLaMA and most large models since then normalise them before it. The parts are the same, and only the norm has moved. **Can the placement of the norm decide whether a model learns at all?**

In about 50 minutes you will be able to:

- compute LayerNorm and RMSNorm by hand, and say what information each removes;
- tell Pre-Norm from Post-Norm in a formula, a diagram or code;
- say how gradients and activations change with depth in each;
- read a learning-rate sweep, and say what warm-up does and does not do.

<!-- zh -->

# 4 · 归一化放在哪里

最初的 Transformer 在每一步之后对向量做归一化；GPT-2、LLaMA 以及后来的大多数大模型，则改成了在每一步之前做。两者的部件完全相同，只是归一化换了位置。**归一化的位置，真能决定模型学不学得会吗**？

用大约 50 分钟，你将学会：

- 手算 LayerNorm 和 RMSNorm，并说出它们各自去掉了什么信息；
- 从公式、示意图或代码中分辨 Pre-Norm 和 Post-Norm；
- 说清在这两种结构里，梯度和激活值怎样随深度变化；
- 读懂学习率搜索的结果，说清预热能做什么、不能做什么。
"""

# %%
import math

import torch
import torch.nn.functional as F

from lecture_lib import LayerNorm, RMSNorm, post_norm, pre_norm, set_language
from lecture_lib.display.live_figures import depth_figure
from lecture_lib.display.model_diagrams import decoder_map, norm_placements
from lecture_lib.display.figures import plot_bars, plot_curves, plot_ratios, plot_sweep
from lecture_lib.display.parts import plot_moves
from lecture_lib.display.results import claims, show, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments import deep_decoders, toy_language
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.timing import milliseconds
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(5)

# %%
decoder_map("norm", "add", "final norm")

# %% [markdown]
r"""
Lessons 1 to 3 were about attention. This lesson is about the parts around it: the norms and the plus signs. They have very few parameters or none, but they decide how well a model of many blocks can be trained.

<!-- zh -->

第 1 至 3 课讲的都是注意力。本课讲它周围的部件：归一化和加号。它们的参数很少，甚至没有参数，却决定了由许多块组成的模型是否容易训练。
"""

# %% [markdown]
r"""
## Two norms, by hand

As a token's vector passes through layer after layer, its size can grow or shrink. A **norm** (normalisation layer) brings it back to a fixed size. It works on the $d$ features of each token alone, where $d$ is the hidden size $d_\text{model}$. It never mixes tokens, so it cannot leak the future.

**LayerNorm** subtracts the mean $\mu$ and divides by the standard deviation. **RMSNorm** skips the mean and divides by the root mean square. Both then multiply by a learned $\gamma$, which starts at 1; LayerNorm also adds a learned $\beta$, which starts at 0. Each holds one number for every feature, and code calls them `weight` and `bias`.

$$\text{LayerNorm}(x) = \gamma \, \frac{x - \mu}{\sqrt{\frac1d \sum_i (x_i - \mu)^2 + \epsilon}} + \beta$$

$$\text{RMSNorm}(x) = \gamma \, \frac{x}{\sqrt{\frac1d \sum_i x_i^2 + \epsilon}}$$

$\epsilon$ is a tiny number, such as $10^{-5}$. Leave it out for now, and take $[1, 3]$. Its mean is 2, and both entries lie 1 away from that. Its mean square is 5.

<!-- zh -->

## 手算两种归一化

一个 token 的向量逐层传递时，可能越来越大，也可能越来越小。**归一化层**（normalisation layer，简称 norm）把它恢复到固定的大小。它只处理每个 token 自己的 $d$ 个特征（$d$ 即隐藏维度 $d_\text{model}$），从不混合不同的 token，所以不会泄漏未来。

**LayerNorm**（层归一化）先减去均值 $\mu$，再除以标准差。**RMSNorm**（均方根归一化）不减均值，直接除以均方根（各特征平方的平均值再开方）。之后两者都乘上可学习的 $\gamma$（初值为 1）；LayerNorm 还要加上可学习的 $\beta$（初值为 0）。每个特征各有一个 $\gamma$ 和 $\beta$，代码里把它们叫作 `weight` 和 `bias`。

$$\text{LayerNorm}(x) = \gamma \, \frac{x - \mu}{\sqrt{\frac1d \sum_i (x_i - \mu)^2 + \epsilon}} + \beta$$

$$\text{RMSNorm}(x) = \gamma \, \frac{x}{\sqrt{\frac1d \sum_i x_i^2 + \epsilon}}$$

$\epsilon$ 是一个很小的数，比如 $10^{-5}$。暂且不管它，取 $[1, 3]$ 来算：均值是 2，两个数与均值都相差 1；平方的平均值是 5。
"""

# %%
x = torch.tensor([1.0, 3.0])
norms = {"LayerNorm": LayerNorm(2), "RMSNorm": RMSNorm(2)}

by_hand = {"LayerNorm": (x - 2) / math.sqrt(1), "RMSNorm": x / math.sqrt(5)}
table("", {tr("By hand", "手算"): by_hand, tr("The library's", "库里的结果"): {name: norms[name](x) for name in norms}})

# %% [markdown]
r"""
Formulas are often printed without $\epsilon$, but real code needs it: $0 / 0$ gives `nan`, which means "not a number". Two more details matter when you load someone's weights. First, $\epsilon$ goes *inside* the root. Second, the **variance** under that root divides by $d$, whereas `torch.var` and `torch.std` divide by $d - 1$ unless you pass `correction=0`. Here is each mistake, on an input that shows it.

<!-- zh -->

很多资料里的公式不写 $\epsilon$，真实的代码却少不了它：$0 / 0$ 会得到 `nan`，意思是“不是一个数”。加载别人的权重时，还有两个细节不能错：$\epsilon$ 在根号**里面**；根号下的**方差**除以的是 $d$，而 `torch.var` 和 `torch.std` 默认除以 $d - 1$，除非传入 `correction=0`。下面列出这几种错误，各配一个能暴露它的输入。
"""

# %%
flat, tiny = torch.tensor([2.0, 2.0]), torch.tensor([0.001, -0.001])
mistakes = {
    tr("no ε", "没有 ε"): (flat, (flat - 2) / 0),
    tr("ε outside the root", "ε 在根号外"): (tiny, tiny / (0.001 + 1e-5)),
    tr("divides by d − 1", "除以 d − 1"): (x, (x - 2) / x.std()),
}
table(
    tr("Mistake", "错误"),
    {
        tr("Input", "输入"): {name: given for name, (given, _) in mistakes.items()},
        tr("Gives", "得到"): {name: wrong for name, (_, wrong) in mistakes.items()},
        "LayerNorm": {name: norms["LayerNorm"](given) for name, (given, _) in mistakes.items()},
    },
)

# %% [markdown]
r"""
Models often run in **float16** (`.half()`), which takes half the memory of float32. Its largest number is 65,504, and anything larger **overflows** to infinity. A norm squares its input, so it has to allow for that.

**Your turn.** Write both norms for any batch in [exercises 2 and 3](../exercises/04_norm_ordering.ipynb), and fix an overflow in exercise 8.

<!-- zh -->

模型常常用 **float16**（`.half()`）来运行，内存只需 float32 的一半，但能表示的最大数只有 65504，再大就会**溢出**（overflow）成无穷大。归一化要对输入求平方，所以必须考虑这一点。

**轮到你了**。请在[练习的第 2、3 题](../../exercises/zh/04_norm_ordering.ipynb)里为任意批次写出这两种归一化，再到第 8 题里修复一个溢出问题。
"""

# %%
show_source(LayerNorm.formula, RMSNorm.forward, after=tr("2, 3 and 8", "2、3、8"))

# %% [markdown]
r"""
## What each norm removes

With two features we can draw it. Each grey dot is a token's vector, and a line joins it to where the norm sends it.

**Predict.** Where do forty scattered points end up under RMSNorm? And under LayerNorm?

<!-- zh -->

## 两种归一化各去掉了什么

只有两个特征时，可以直接画出来。每个灰点是一个 token 的向量，细线把它连到归一化之后的位置。

**先猜一猜**：四十个散乱的点，经过 RMSNorm 会落到哪里？经过 LayerNorm 呢？
"""

# %% tags=["reveal"]
torch.manual_seed(0)
print(tr("x, 10 x and x + 10:", "x、10 x 和 x + 10："))
for name, norm in norms.items():
    show(name, torch.stack([norm(x), norm(10 * x), norm(x + 10)]))

plot_moves(1.5 * torch.randn(40, 2), norms)

# %% [markdown]
r"""
RMSNorm moves each point straight towards or away from the origin, onto a circle. It removes the *size* of the vector and keeps its direction. LayerNorm also removes the *mean*, so `x + 10` gives the same result as `x`. In two dimensions that leaves only two possible points. In a real model the difference is much smaller: of 768 independent numbers, RMSNorm keeps 767 and LayerNorm keeps 766.

## Is RMSNorm faster?

RMSNorm does less arithmetic, so it is often said to be faster. We time both norms, written out from their formulas and as PyTorch's built-in functions.

<!-- zh -->

RMSNorm 把每个点沿着它与原点的连线移到一个圆上：去掉**大小**，保留方向。LayerNorm 还去掉了**均值**，所以 `x + 10` 和 `x` 的结果相同；在二维里，这样就只剩下两个可能的点。在真实的模型里，两者的差别要小得多：768 个自由度，RMSNorm 保留 767 个，LayerNorm 保留 766 个。

## RMSNorm 更快吗？

RMSNorm 的运算步骤更少，所以通常认为它更快。我们来实测一下：既测按公式写出的版本，也测 PyTorch 的内置函数。
"""

# %% tags=["varies"]
big = torch.randn(8, 128, 768)  # 768 is GPT-2's hidden size // 768 是 GPT-2 的隐藏维度
layer_norm, rms_norm = LayerNorm(768), RMSNorm(768)
jobs = {
    tr("LayerNorm, written out", "LayerNorm，按公式写"): lambda: layer_norm(big),
    tr("RMSNorm, written out", "RMSNorm，按公式写"): lambda: rms_norm(big),
    "F.layer_norm": lambda: F.layer_norm(big, [768], layer_norm.weight, layer_norm.bias, 1e-5),
    "F.rms_norm": lambda: F.rms_norm(big, [768], rms_norm.weight, 1e-5),
}
times = milliseconds(jobs, repeats=15)

quickest = min(times, key=lambda name: torch.tensor(times[name]).median())
print(tr("Fastest in this run:", "这次运行中最快的是："), quickest)
plot_bars(times, median=True, xlabel=tr("milliseconds; a dot for each run", "毫秒数，每个点是一次计时"), ylabel=tr("implementation", "实现方式"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
timed = [job() for job in jobs.values()]
claims(
    (
        tr("Each built-in function gives what its formula gives.", "两个内置函数的结果，都和各自的公式相同。"),
        [torch.allclose(timed[n], timed[n + 2], atol=1e-4) for n in (0, 1)],
    ),
)

# %% [markdown]
r"""
The top two bars time the written-out formulas. RMSNorm has fewer steps, but the timings vary so much that either bar may be the shorter. For the built-in functions, the implementation matters more than the formula. On a CPU, `F.layer_norm` is a **fused kernel**: one routine that does all the steps at once, instead of writing each step's result to memory and reading it back. That can save more time than the extra arithmetic costs. Timings differ between machines, so yours may rank them differently.

## Pre-Norm and Post-Norm

Each block has two **sublayers**: attention, and the feed-forward network of lesson 5. A sublayer's output does not replace $x$, but is *added* to it. This is the **residual connection**. The line that $x$ travels along is the **residual path**, and the line through the sublayer is the **branch**. There are two common **norm placements**, which papers also call Post-LN and Pre-LN:

<!-- zh -->

最上面两条是按公式逐步写出的版本。RMSNorm 的步骤更少，但计时波动很大，哪一条更短都有可能。对内置函数来说，实现方式比公式更重要。在 CPU 上，`F.layer_norm` 是一个**融合算子**（fused kernel），它一次完成所有步骤，不必把每一步的结果写入内存再读回来，由此节省的时间可能超过多做的运算。计时因机器而异，在你的机器上，快慢的顺序可能不同。

## Pre-Norm 与 Post-Norm

每个块有两个**子层**（sublayer）：注意力，以及第 5 课要讲的前馈网络。子层的输出并不取代 $x$，而是**加**到 $x$ 上，这叫**残差连接**（residual connection）。$x$ 经过的那条线叫**残差通路**（residual path），穿过子层的那条线叫**支路**（branch）。常见的**归一化位置**（norm placement）有两种，论文里也写作 Post-LN 和 Pre-LN：
"""

# %%
norm_placements()

# %% [markdown]
r"""
Follow the thick line, the residual path, from bottom to top. In Post-Norm it runs *through* the norm. In Pre-Norm the norm is on the branch, and the path meets nothing but the addition.

The diagram corrects two common mistakes. Post-Norm does not normalise and then add: it adds and then normalises. And Pre-Norm's residual path does not pass through the norm: only its branch does. **Both add after the sublayer.** Only the norm moves.

**Your turn.** One sublayer, with its norm and its addition, is a **residual step**. Write the step of each placement from memory, in [exercises 6 and 7](../exercises/04_norm_ordering.ipynb). The library's two versions take a list of (norm, sublayer) pairs.

<!-- zh -->

请自下而上地看表示残差通路的粗线：在 Post-Norm 里，它**穿过**归一化；在 Pre-Norm 里，归一化位于支路上，通路上只有一次加法。

这张图纠正了两种常见的误解。一是“Post-Norm 先归一化，再加残差”，其实是先相加、再归一化；二是“Pre-Norm 的残差通路要经过归一化”，其实只有支路经过。**两种结构都在子层之后相加**，变的只是归一化的位置。

**轮到你了**。一个子层连同它的归一化和加法，合称一个**残差步骤**。请在[练习的第 6、7 题](../../exercises/zh/04_norm_ordering.ipynb)里，凭记忆写出这两种步骤。库里的两个版本接受的是由（归一化，子层）组成的列表。
"""

# %%
show_source(post_norm, pre_norm, after=tr("6 and 7", "6、7"))

# %% [markdown]
r"""
**Predict.** Suppose that the sublayer outputs only zeros. What does each placement do to $[1, 3]$? And what is the gradient of the first output with respect to the two inputs?

<!-- zh -->

**先猜一猜**：假设子层的输出全是 0。两种结构各会把 $[1, 3]$ 变成什么？第一个输出对两个输入的梯度又是多少？
"""

# %% tags=["reveal"]
outputs, gradients = {}, {}
for name, placement in {"Post-Norm": post_norm, "Pre-Norm": pre_norm}.items():
    start = x.clone().requires_grad_()
    outputs[name] = placement(start, [(LayerNorm(2), torch.zeros_like)])
    outputs[name][0].backward()  # how does output 0 depend on the inputs? // 第 0 个输出怎样随输入变化？
    gradients[name] = start.grad

table("", {tr("Output", "输出"): outputs, tr("Gradient", "梯度"): gradients})

# %% [markdown]
r"""
Pre-Norm passes the vector forwards unchanged, and in backpropagation it passes the gradient backwards unchanged. Post-Norm changes both, even when the sublayer does nothing.

Here Post-Norm's gradient is zero. LayerNorm's output stays the same if you add one number to every feature, or if you scale the whole vector, so there is no gradient in those two directions. With only two features, there is no other direction. With many features, the rest of the gradient gets through, divided by the input's standard deviation.

## The effect of depth

In a deep model this difference is repeated in every layer. We build untrained models with $d_\text{model} = 32$ and up to 48 layers, and send one batch through them. Their matrices are random, and are scaled so that multiplying by one leaves a vector's size about the same. This is the **Xavier initialisation**, which papers on norm placement often use. First we measure the size of the vectors on the residual path, the **activations**, after each layer.

**Predict.** With which placement do the activations grow from layer to layer?

<!-- zh -->

Pre-Norm 在前向传播时原样传递向量，在反向传播时也原样传递梯度。Post-Norm 即使子层什么也没做，也会改变这两者。

这里 Post-Norm 的梯度是 0。给所有特征加上同一个数，或者把整个向量放大，LayerNorm 的输出都不变，所以这两个方向上没有梯度；而只有两个特征时，再没有别的方向了。特征很多时，其余方向的梯度仍能传回去，只是要除以输入的标准差。

## 深度的影响

在深层模型里，这个差别每一层都要重复一次。我们搭建 $d_\text{model} = 32$、最多 48 层的未训练模型，输入一个批次。各个矩阵随机初始化，并选取合适的方差，使向量乘以矩阵之后大小基本不变，这叫 **Xavier 初始化**，分析这个问题的论文常用它。我们先测量每一层之后残差通路上向量的大小，这些向量称为**激活值**（activation）。

**先猜一猜**：哪种结构的激活值会逐层变大？
"""

# %% tags=["reveal"]
PLACEMENTS = {"Pre-Norm": "pre", "Post-Norm": "post"}
deep = over_seeds(lambda order: deep_decoders.layer_by_layer(order, 48), PLACEMENTS, SEEDS)
activations = measure(lambda run: run[0], deep)

plot_curves(activations, xlabel=tr("layer", "层"), ylabel=tr("activation size (root mean square)", "激活值大小（均方根）"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
pre_sizes, post_sizes = torch.tensor(list(activations.values()))
claims(
    (
        tr("Pre-Norm's activations grow over 4 times.", "Pre-Norm 的激活值增大到 4 倍以上。"),
        pre_sizes[:, -1] > 4 * pre_sizes[:, 0],
    ),
    (
        tr("Post-Norm's stay at 1.", "Post-Norm 的始终是 1。"),
        abs(post_sizes - 1) < 0.01,
    ),
)

# %% [markdown]
r"""
Each line is the mean of five seeds, and its band is their range. It is *Pre*-Norm whose activations grow: every layer adds to the residual path, and nothing normalises the sum. A sum of $N$ unrelated vectors is about $\sqrt N$ times as large as one of them, which gives this curve its shape. That is why a Pre-Norm model has a **final norm** after its last block.

<!-- open -->

The final norm divides by that $\sqrt N$. So in a Pre-Norm model of $N$ layers, a change in the last layer's output should reach the model's output divided by about $\sqrt N$. In Post-Norm, the last layer's output is added to a vector of size 1, whatever $N$ is. We test this on the gradient of the last layer's last matrix, in models of different depths. We also take one small training step on all layers, and measure how far the model's final vectors move.

<!-- zh -->

曲线是五个种子的平均值，色带是它们的范围。激活值越来越大的是 **Pre**-Norm：每一层都往残差通路上加一项，而这个和从不被归一化。$N$ 个互不相关的向量之和，大小约为单个向量的 $\sqrt N$ 倍，曲线的形状就是这样来的。正因如此，Pre-Norm 模型在最后一个块之后还有一个**最终归一化层**（final norm）。

<!-- open -->

最终归一化层相当于把向量除以这个 $\sqrt N$。所以在 $N$ 层的 Pre-Norm 模型里，最后一层输出的变化传到模型的输出时，应当缩小到约 $1/\sqrt N$。在 Post-Norm 里，不论 $N$ 是多少，最后一层的输出都是加到一个大小为 1 的向量上。我们在不同深度的模型里测量最后一层最后一个矩阵的梯度，来检验这一点。另外，再让所有的层一起做一次很小的更新，看模型最终的向量改变了多少。
"""

# %% tags=["reveal"]
DEPTHS = [2, 6, 12, 24]


def last_gradients(order):
    return [deep_decoders.layer_by_layer(order, n_layers)[1][-1] for n_layers in DEPTHS]


last = over_seeds(last_gradients, PLACEMENTS, SEEDS)
plot_curves(last, x=DEPTHS, xlabel=tr("number of layers", "模型的层数"), ylabel=tr("size of the last layer's gradient", "最后一层的梯度大小"))

# %% tags=["reveal", "varies"]
changes = {}
for n in (2, 24):
    settings = {name: (order, n) for name, order in PLACEMENTS.items()}
    changes[tr(f"{n} layers", f"{n} 层")] = over_seeds(deep_decoders.output_change, settings, SEEDS)

table(tr("Change of the output after one step", "一次更新之后输出的变化"), changes, style=".3f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
pre_last, post_last = torch.tensor(list(last.values()))
(shallow_pre, shallow_post), (deep_pre, deep_post) = torch.tensor([list(column.values()) for column in changes.values()]).mean(dim=-1)
claims(
    (
        tr("Pre-Norm's last gradient falls by over 40% from the shallowest model to the deepest.", "从最浅到最深，Pre-Norm 的梯度下降四成以上。"),
        pre_last[:, -1] < 0.6 * pre_last[:, 0],
    ),
    (
        tr("In the deepest model, Post-Norm's last gradient is over twice as large.", "在最深的模型里，Post-Norm 的是它的两倍以上。"),
        post_last[:, -1] > 2 * pre_last[:, -1],
    ),
    (
        tr("With 2 layers, one step moves both outputs about equally.", "2 层时，一次更新对两者输出的改变差不多。"),
        0.5 < shallow_post / shallow_pre < 1.5,
    ),
    (
        tr("With 24, it moves Post-Norm's over twice as far.", "24 层时，它对 Post-Norm 的改变是 Pre-Norm 的两倍以上。"),
        deep_post > 2 * deep_pre,
    ),
)

# %% [markdown]
r"""
As expected, Pre-Norm's last gradient falls as the model gets deeper, and Post-Norm's does not. This agrees with Xiong et al. (2020). The table shows why it matters. With 2 layers, one step changes both models about equally. With 24, the same step changes Post-Norm's output several times as much. So we should expect a deep Post-Norm model to need a smaller learning rate.

<!-- open -->

It is also often said that *Post-Norm's gradients vanish in the early layers*. In models of 48 layers, we divide the gradient of the first 12 layers by that of the last 12, for 16 seeds. If the gradient vanishes, every ratio will be far below 1.

<!-- zh -->

果然，模型越深，Pre-Norm 最后一层的梯度越小，Post-Norm 的则不然，这与 Xiong 等（2020）的分析一致。表格说明了它的影响：只有 2 层时，一次更新对两种模型的改变差不多；到了 24 层，同样的一次更新对 Post-Norm 输出的改变是 Pre-Norm 的好几倍。由此可以预期，深层的 Post-Norm 模型需要更小的学习率。

<!-- open -->

还有一种常见的说法：**Post-Norm 的浅层（靠近输入的层）会出现梯度消失**（vanishing gradient）。我们在 48 层的模型里，用前 12 层的梯度除以后 12 层的梯度，用 16 个种子各测一次。如果梯度确实消失，每个比值都应当远小于 1。
"""


# %% tags=["reveal"]
def early_over_late(order):
    _, by_layer = deep_decoders.layer_by_layer(order, 48)
    return sum(by_layer[:12]) / sum(by_layer[-12:])


ratios = over_seeds(early_over_late, PLACEMENTS, range(SEEDS[0], SEEDS[0] + 16))
plot_ratios(ratios, xlabel=tr("early ÷ late gradient; a dot for each seed", "浅层梯度 ÷ 深层梯度，每个点是一个种子"), ylabel=tr("norm placement", "归一化位置"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
pre_ratios, post_ratios = ratios.values()
claims(
    (
        tr("Post-Norm's median ratio is below 0.5.", "Post-Norm 比值的中位数小于 0.5。"),
        torch.tensor(post_ratios).median() < 0.5,
    ),
    (
        tr("Its highest is over 5 times its lowest.", "其中最高的是最低的 5 倍以上。"),
        max(post_ratios) > 5 * min(post_ratios),
    ),
    (
        tr("Pre-Norm's is above 1 with every seed.", "Pre-Norm 的比值，每个种子都大于 1。"),
        min(pre_ratios) > 1,
    ),
)

# %% [markdown]
r"""
With most seeds, Post-Norm's early layers do get a smaller gradient than its late ones, typically several times smaller. But the ratio varies widely between seeds, because the gradient has passed through up to a hundred norms, each of which rescales it. Pre-Norm's gradient comes down the residual path, and its early layers get the larger gradient with every seed.

These models are very small, and untrained. Takase et al. (2022), listed at the end of this lesson, report vanishing gradients in Post-Norm models of a realistic size.

<!-- open -->

Change the depth and the placement to see the gradient of every layer, for one seed. Each picture has its own scale, so compare the bold numbers as well as the shapes. One seed need not follow the majority: with this one, the first layer of the deepest Post-Norm model gets a larger gradient than its last.

<!-- zh -->

对多数种子来说，Post-Norm 浅层的梯度确实比深层的小，通常只有几分之一。但这个比值在不同种子之间相差很大，因为梯度最多要穿过近百个归一化层，每过一个就被缩放一次。Pre-Norm 的梯度可以沿残差通路直达，在每个种子下都是浅层的梯度更大。

这里的模型很小，而且没有训练过。Takase 等（2022，见本课末尾）在实际规模的 Post-Norm 模型里也观察到了梯度消失。

<!-- open -->

改变层数和归一化位置，看看一个种子下每一层的梯度。每张图的纵轴范围各不相同，所以除了形状，还要比较加粗的那个数。单个种子未必与多数一致：在这个种子下，最深的 Post-Norm 模型第一层的梯度反而比最后一层大。
"""


# %% tags=["reveal", "live"]
def gradients_of(order, n_layers):
    torch.manual_seed(0)
    return deep_decoders.layer_by_layer(order, n_layers)[1]


depth_figure(gradients_of)

# %% [markdown]
r"""
## A learning-rate sweep

Now we train such models on lesson 1's toy language. They have 6 layers, like the original Transformer's decoder. A comparison at one learning rate would tell us little, since each placement may work best at a different rate. So we run a **sweep**: every model at four learning rates, with three seeds each.

The original Transformer, which is Post-Norm, used **warm-up**: the learning rate starts near zero and rises gradually. That also lowers the *average* rate, and perhaps this alone is what helps. So we add a **control**, the same rates in reverse order. It has the same average, but starts at the full rate. Both placements get all three **schedules**.

<!-- zh -->

## 学习率搜索

现在用第 1 课的玩具语言训练这样的模型，层数与最初的 Transformer 的解码器相同，都是 6 层。只在一个学习率下比较说明不了什么，因为两种结构的最佳学习率可能不同。所以我们做一次**学习率搜索**（learning-rate sweep）：每种模型都试四个学习率，每个学习率三个种子。

最初的 Transformer 是 Post-Norm 结构，它用了**预热**（warm-up）：学习率从接近 0 开始逐渐升高。但预热同时也降低了**平均**学习率，起作用的也许只是这一点。所以我们加一个**对照组**（control），把同一串学习率倒序使用：平均值相同，但一开始就是完整的学习率。两种结构都使用这三种**学习率调度**（schedule）。
"""

# %%
STEPS = 150
warm_up = (torch.arange(1, STEPS + 1) / 60).clamp(max=1)  # clamp: never above 1 // clamp：不超过 1
schedules = {
    tr("constant", "恒定"): torch.ones(STEPS),
    tr("warm-up", "预热"): warm_up,
    tr("warm-up in reverse (control)", "倒序的预热（对照组）"): warm_up.flip(0),
}

plot_curves(schedules, xlabel=tr("training step", "训练步数"), ylabel=tr("fraction of the full learning rate", "占完整学习率的比例"))

# %% [markdown]
r"""
Two levels will help us to read the result. The entropy floor is the lowest possible loss. The **unigram loss** is the loss of a model that ignores its input, and knows only how common each token is. When you have seen the result, set `N_LAYERS` to 2 or to 12 in the notebook, and see how it depends on the depth.

**Predict.** At which of the rates 0.001, 0.003, 0.01 and 0.03 does each placement learn? Does warm-up help both? The 72 runs take about 20 seconds.

<!-- zh -->

下面的结果图里有两条水平的参考线：熵下限是损失能达到的最低值；**一元语法模型的损失**（unigram loss）则是完全不看输入、只知道每个 token 有多常见时的损失。看过结果之后，可以在笔记本里把 `N_LAYERS` 改成 2 或 12，看看结果怎样随深度变化。

**先猜一猜**：在 0.001、0.003、0.01、0.03 这四个学习率中，两种结构各在哪几个下学得会？预热对两者都有帮助吗？这 72 次训练大约需要 20 秒。
"""

# %% tags=["reveal", "varies"]
RATES, N_LAYERS = [0.001, 0.003, 0.01, 0.03], 6
final_losses = deep_decoders.final_losses(PLACEMENTS, schedules, RATES, SEEDS[:3], N_LAYERS)

levels = {tr("entropy floor", "熵下限"): toy_language.entropy(), tr("unigram loss", "基线：一元语法模型的损失"): toy_language.unigram_loss()}
plot_sweep(final_losses, RATES, levels)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
pre_ends, post_ends = (torch.stack(list(panel.values())) for panel in final_losses.values())
post_means = post_ends.mean(dim=1)  # (schedules, rates)
third = min(2, len(RATES) - 1)
claims(
    (
        tr("At the two lower rates, Post-Norm's mean loss is under 2 with every schedule.", "在较低的两个学习率下，Post-Norm 在每种调度下的平均损失都低于 2。"),
        post_means[:, :2] < 2,
    ),
    (
        tr("At the third, without warm-up, it is over 0.7 above Pre-Norm's.", "在第三个学习率下，不预热时它比 Pre-Norm 的高 0.7 以上。"),
        post_means[[0, 2], third] > pre_ends.mean(dim=1)[[0, 2], third] + 0.7,
    ),
    (
        tr("Averaged over the two middle rates, warm-up gives Post-Norm its lowest loss.", "对中间两个学习率取平均，Post-Norm 在预热时损失最低。"),
        post_means[:, 1:3].mean(dim=1).argmin() == 1,
    ),
    (
        tr("At the highest rate, its mean stays over 2.3 even with warm-up.", "在最高的学习率下，即使预热，它的平均损失也高于 2.3。"),
        post_means[:, -1] > 2.3,
    ),
    (
        tr("Pre-Norm's mean loss is under 2 at every rate, with every schedule.", "Pre-Norm 在每个学习率、每种调度下的平均损失都低于 2。"),
        pre_ends.mean(dim=1) < 2,
    ),
)

# %% [markdown]
r"""
Each mark is one seed, and the lines join the means.

- **At the two lower rates, both placements learn**, even without warm-up.
- **At 0.01, Post-Norm is past its limit.** Without warm-up, most runs stay at or near the unigram level, so they have learned little or nothing from their input. Warm-up helps on average, though not with every seed. The control does no better than the constant rate. This suggests that what helps is the low rate at the *start*, not the lower average.
- **At 0.03, warm-up is not enough for Post-Norm.** Pre-Norm is past its best rate too, but it still learns, with any of the three schedules.

So Post-Norm can be trained, but Pre-Norm works over a *wider range* of learning rates and depends much less on warm-up. That matters when one run is too expensive to repeat. These are 150 steps of very small models, so they do not tell us which placement is better after long training. The limits also move with the depth and the initialisation.

## Recap

- LayerNorm removes a vector's mean and size, and RMSNorm only its size. $\epsilon$ goes inside the root. Which is faster depends on the implementation.
- Both placements add after the sublayer. Post-Norm puts the norm on the residual path, and Pre-Norm puts it on the branch.
- Pre-Norm's activations grow with depth, so it has a final norm, and its last layer's gradient shrinks with depth.
- One training step changes a deep Post-Norm model more. It fails at learning rates that Pre-Norm tolerates, and warm-up removes only part of that difference.
- Trained weights work only with the placement that they were trained with. Lesson 7 changes it in real models, and measures the damage.

The exercises have you write both norms and both steps, and take up the discussion question on gradient flow. Lesson 5 adds the remaining parts, and builds the whole decoder.

<!-- zh -->

每个点是一个种子，折线连接的是平均值。

- **在较低的两个学习率下，两种结构都学得会**，不预热也可以。
- **学习率为 0.01 时，Post-Norm 已经超出了它能承受的范围**。不预热时，多数实验的损失停在一元语法模型的水平附近，也就是几乎没有从输入里学到东西。预热平均而言有帮助，但并非对每个种子都有效。对照组并不比恒定学习率好，这表明起作用的可能是**开头**的低学习率，而不是更低的平均值。
- **学习率为 0.03 时，预热对 Post-Norm 也不够了**。这个学习率对 Pre-Norm 同样偏高，但在三种调度下它都仍在学习。

可见 Post-Norm 是可以训练的，只是 Pre-Norm 适用的学习率**范围更宽**，对预热的依赖也小得多。当一次训练代价太高、无法反复尝试时，这一点很重要。这里只是把很小的模型训练了 150 步，不能说明长时间训练之后哪种结构更好。这些界限还会随深度和初始化而变。

## 小结

- LayerNorm 去掉向量的均值和大小，RMSNorm 只去掉大小。$\epsilon$ 在根号里面。谁更快，取决于算子的实现。
- 两种结构都在子层之后相加。Post-Norm 把归一化放在残差通路上，Pre-Norm 把它放在支路上。
- Pre-Norm 的激活值随深度增长，所以它带有最终归一化层；它最后一层的梯度随深度减小。
- 一次更新对深层 Post-Norm 模型的改变更大。在 Pre-Norm 还能承受的学习率下，它就会训练失败；预热只能弥补一部分差距。
- 训练好的权重只适用于训练时的归一化位置。第 7 课会在真实的模型里改动它，并测量后果。

本课练习会让你写出两种归一化和两种残差步骤，并回答关于梯度流动的思考题。第 5 课会补上其余的部件，搭出完整的解码器。
"""

# %% [markdown]
r"""
## Further reading

- Zhang and Sennrich (2019), [Root Mean Square Layer Normalization](https://arxiv.org/abs/1910.07467). The paper calls LayerNorm's removal of the mean re-centering and its removal of the size re-scaling, and argues that only the second is needed. Compare the time that it saves there with your own timings, which depended on the kernel.
- Xiong et al. (2020), [On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745). The paper derives what you measured in untrained models, that the last layer's gradient shrinks with depth only in Pre-LN, and uses this to explain why Post-LN needs warm-up.
- Liu et al. (2020), [Understanding the Difficulty of Training Transformers](https://arxiv.org/abs/2004.08249). You measured that one small step moves the output of a deep Post-Norm model further. The paper calls this the amplification effect, traces it to a heavy dependency on the residual branch, and argues that it is the main cause of unstable training, rather than unbalanced gradients.
- Takase et al. (2022), [B2T Connection: Serving Stability and Performance in Deep Transformers](https://arxiv.org/abs/2206.00330). The authors find that the norms of a deep Post-LN model cause vanishing gradients in the layers near the input, and they add a connection that bypasses every norm of a layer except the last. Compare their plots of the gradient in each layer with the live figure above.

<!-- zh -->

## 延伸阅读

- Zhang 和 Sennrich（2019），[Root Mean Square Layer Normalization](https://arxiv.org/abs/1910.07467)。文中把 LayerNorm 去掉均值和去掉大小这两个作用分别称为重新中心化（re-centering）和重新缩放（re-scaling），并认为只有后者是必需的。可以把文中节省的时间与你的计时结果对照，注意快慢还取决于算子（kernel）的实现。
- Xiong 等（2020），[On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745)。论文从理论上推导了你在未训练的模型上测到的现象：只有 Pre-LN 最后一层的梯度随深度增加而减小；作者据此解释了 Post-LN 为什么需要预热（warm-up）。
- Liu 等（2020），[Understanding the Difficulty of Training Transformers](https://arxiv.org/abs/2004.08249)。本课测到，一次很小的更新对深层 Post-Norm 模型的输出改变更大，文中称之为放大效应（amplification effect），并把它归因于对残差支路（residual branch）的过度依赖。作者认为，这才是训练不稳定的主因，而非梯度不均衡。
- Takase 等（2022），[B2T Connection: Serving Stability and Performance in Deep Transformers](https://arxiv.org/abs/2206.00330)。作者发现，在深层 Post-LN 模型中，归一化会使靠近输入的层出现梯度消失（vanishing gradient），于是在每层增加一条连接，绕过除最后一个以外的所有归一化。可以把文中各层梯度的曲线与本课的交互图对照。
"""
