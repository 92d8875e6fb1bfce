# %% [markdown]
r"""
# 4 · Where the norm goes

The original Transformer normalises after each step. GPT-2, LLaMA and nearly every large model since normalise before it. The parts are the same, and only the norm has moved. **Can the place of the norm decide whether a model learns at all?**

In about 50 minutes you will be able to:

- compute LayerNorm and RMSNorm by hand, and say what each throws away;
- tell Pre-Norm from Post-Norm in a formula, a diagram or code;
- say how gradients and activations change with depth in each;
- read a sweep of learning rates, and say what warm-up does and does not do.

<!-- zh -->

# 4 · 归一化放在哪里

最初的 Transformer 在每一步之后做归一化；GPT-2、LLaMA 以及后来几乎所有的大模型，都改成了在每一步之前做。两者的部件完全相同，只是归一化换了位置。**归一化放在哪里，真能决定模型学不学得会吗**？

用大约 50 分钟，你将学会：

- 手算 LayerNorm 和 RMSNorm，并说出它们各自丢掉了什么；
- 从公式、示意图或代码中分辨 Pre-Norm 和 Post-Norm；
- 说清两种顺序下，梯度和激活值怎样随深度变化；
- 读懂一组学习率的对比实验，说清预热能做什么、不能做什么。
"""

# %%
import math

import torch
import torch.nn.functional as F

from lecture_lib import LayerNorm, RMSNorm, post_norm, pre_norm, set_language
from lecture_lib.display.live_figures import depth_figure
from lecture_lib.display.diagrams import plot_norm_orders
from lecture_lib.display.figures import plot_bars, plot_curves, plot_losses
from lecture_lib.display.parts import plot_moves
from lecture_lib.display.results import claims, show, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments import depth, grammar
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.timing import milliseconds
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(5)

# %% [markdown]
r"""
## Two norms, by hand

As a token's vector passes through layer after layer, its size can drift. A **norm** (normalisation layer) resets it. It works on each token's $d$ features alone and never mixes tokens, so it cannot leak the future.

**LayerNorm** subtracts the mean $\mu$ and divides by the standard deviation. **RMSNorm** skips the mean and divides by the root mean square. Both then multiply by a learned $\gamma$, which starts at 1; LayerNorm also adds a learned $\beta$, which starts at 0.

$$\text{LayerNorm}(x) = \gamma \, \frac{x - \mu}{\sqrt{\frac1d \sum_i (x_i - \mu)^2 + \epsilon}} + \beta$$

$$\text{RMSNorm}(x) = \gamma \, \frac{x}{\sqrt{\frac1d \sum_i x_i^2 + \epsilon}}$$

$\epsilon$ is a tiny number, such as $10^{-5}$. Leave it out for now, and take $[1, 3]$. Its mean is 2, and both entries lie 1 away from that. Its mean square is 5.

<!-- zh -->

## 手算两种归一化

一个 token 的向量一层层传下去，大小难免越跑越偏。**归一化层**（norm）负责把它拉回来。它只处理每个 token 自己的 $d$ 个特征，从不混合不同的 token，所以不会泄漏未来。

**LayerNorm**（层归一化）先减去均值 $\mu$，再除以标准差。**RMSNorm**（均方根归一化）不减均值，直接除以均方根。之后两者都乘上可学习的 $\gamma$（初值为 1）；LayerNorm 还要加上可学习的 $\beta$（初值为 0）。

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
Formulas are often printed without $\epsilon$, but real code needs it. Two more details matter when you load someone's weights: $\epsilon$ goes *inside* the root, and the **variance** under that root divides by $d$, where `torch.var` and `torch.std` divide by $d - 1$ unless given `correction=0`. Here is each slip, on an input that shows it.

<!-- zh -->

很多资料里的公式不写 $\epsilon$，真实的代码却少不了它。加载别人的权重时，还有两个细节不能错：$\epsilon$ 在根号**里面**；根号下的**方差**除以的是 $d$，而 `torch.var` 和 `torch.std` 默认除以 $d - 1$，除非传入 `correction=0`。下面是这几种错法，各配一个能让它露馅的输入。
"""

# %%
flat, tiny = torch.tensor([2.0, 2.0]), torch.tensor([0.001, -0.001])
slips = {
    tr("no ε", "没有 ε"): (flat, (flat - 2) / 0),
    tr("ε outside the root", "ε 在根号外"): (tiny, tiny / (0.001 + 1e-5)),
    tr("divides by d − 1", "除以 d − 1"): (x, (x - 2) / x.std()),
}
table(
    tr("Slip", "错法"),
    {
        tr("Input", "输入"): {slip: given for slip, (given, _) in slips.items()},
        tr("Gives", "得到"): {slip: wrong for slip, (_, wrong) in slips.items()},
        "LayerNorm": {slip: norms["LayerNorm"](given) for slip, (given, _) in slips.items()},
    },
)

# %% [markdown]
r"""
Models often run in **float16** (`.half()`), which takes half the memory of float32 but ends at 65,504; anything larger **overflows** to infinity. A norm has to allow for that too.

**Your turn.** Write both norms for any batch in [exercises 2 and 3](../exercises/04_norm_ordering.ipynb), and meet float16 in exercise 8.

<!-- zh -->

模型常常用 **float16**（`.half()`）来运行：内存只要 float32 的一半，能表示的数却最大只到 65504，再大就**溢出**成无穷大。归一化还得把这一点考虑进去。

**轮到你了**。请在[练习 2 和 3](../../exercises/zh/04_norm_ordering.ipynb) 里为任意一批数据写出这两种归一化，再到练习 8 里会一会 float16。
"""

# %%
show_source(LayerNorm.formula, RMSNorm.forward, after=tr("2, 3 and 8", "2、3、8"))

# %% [markdown]
r"""
## What each norm throws away

With two features we can draw it. Each grey dot is a token's vector, and a line joins it to where the norm sends it.

**Predict.** Where do forty scattered points end up under RMSNorm? And under LayerNorm?

<!-- zh -->

## 它们各自丢掉了什么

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
RMSNorm slides each point along its ray onto a circle: it forgets the *size* and keeps the direction. LayerNorm also forgets the *mean*, so `x + 10` comes out the same as `x`, and in two dimensions that leaves only two points. Don't over-read this. With 768 features RMSNorm keeps 767 degrees of freedom and LayerNorm 766.

## Is RMSNorm cheaper?

It does less arithmetic, so it is usually called cheaper. Let's time it, both written out and as PyTorch's built-in functions.

<!-- zh -->

RMSNorm 让每个点沿着自己的射线滑到一个圆上：忘掉**大小**，保留方向。LayerNorm 连**均值**也一起忘掉，所以 `x + 10` 和 `x` 的结果相同；在二维里，这样就只剩下两个点了。不过别过度解读：有 768 个特征时，RMSNorm 保留 767 个自由度，LayerNorm 保留 766 个。

## RMSNorm 更省吗？

它的运算步骤更少，所以大家都说它更省。我们来实测一下：既测按公式写出来的版本，也测 PyTorch 的内置函数。
"""

# %% tags=["varies"]
big, layer_norm, rms_norm = torch.randn(8, 128, 768), LayerNorm(768), RMSNorm(768)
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
The top two bars compare like with like, and there RMSNorm makes fewer passes over the numbers. The built-in functions are another race. On a CPU, `F.layer_norm` is a **fused kernel**: one routine that does all the steps while the numbers are at hand, instead of going through memory for each. That can outweigh the extra arithmetic. Read the winner off your own run, since timings differ between machines: less arithmetic is not the same as less time.

## Two orders

A **sublayer** is one working part of a layer: attention, or the feed-forward network of lesson 5. Its output does not replace $x$ but is *added* to it. This is the **residual connection**, and the line that $x$ travels along is the **residual path**. The only question is where the norm goes:

<!-- zh -->

上面两条是同等条件下的比较，RMSNorm 把这些数过的遍数更少。内置函数则是另一场比赛：在 CPU 上，`F.layer_norm` 是一个**融合算子**（fused kernel），趁数据还在手边，一口气做完所有步骤，而不是每一步都把内存扫一遍；这个好处可能盖过多出来的运算。计时因机器而异，谁最快请看你自己的运行结果。要记住的是：运算少，不等于耗时少。

## 两种顺序

**子层**（sublayer）是一层里真正干活的部件：注意力，或者第 5 课要讲的前馈网络。子层的输出不是取代 $x$，而是**加**到 $x$ 上。这叫**残差连接**（residual connection），$x$ 一路走过的那条线叫**残差通路**（residual path）。剩下的问题只有一个，归一化放在哪里：
"""

# %%
plot_norm_orders()

# %% [markdown]
r"""
Follow the thick line. In Post-Norm it runs *through* the norm; in Pre-Norm nothing stands on it.

Two things are often said, and the picture refutes both. *"Post-Norm normalises and then adds"*: it adds and then normalises. *"Pre-Norm's main path passes through the norm"*: only the branch does. **Both orders add after the sublayer.** Only the norm moves.

**Your turn.** Turn each picture into one line of code, in [exercises 6 and 7](../exercises/04_norm_ordering.ipynb). The library's two versions take a list of (norm, sublayer) pairs.

<!-- zh -->

顺着粗线看：在 Post-Norm 里，它**穿过**归一化；在 Pre-Norm 里，这条线上什么都没有。

有两种常见的说法，都被这张图否定了。一是“Post-Norm 先归一化，再加残差”，其实是先加、再归一化；二是“Pre-Norm 的主路径要经过归一化”，其实只有支路经过。**两种顺序的残差都加在子层之后**，变的只是归一化的位置。

**轮到你了**。请在[练习 6 和 7](../../exercises/zh/04_norm_ordering.ipynb) 里，把这两张图各写成一行代码。库里的两个版本，接受的是一串（归一化，子层）。
"""

# %%
show_source(post_norm, pre_norm, after=tr("6 and 7", "6、7"))

# %% [markdown]
r"""
**Predict.** Suppose that the sublayer has nothing to say, and outputs zeros. What does each order do to $[1, 3]$, and to a gradient on its way back?

<!-- zh -->

**先猜一猜**：假设子层无话可说，输出全是 0。两种顺序各会把 $[1, 3]$ 变成什么？反向传回来的梯度又会怎样？
"""

# %% tags=["reveal"]
outputs, gradients = {}, {}
for name, wiring in {"Post-Norm": post_norm, "Pre-Norm": pre_norm}.items():
    start = x.clone().requires_grad_()
    outputs[name] = wiring(start, [(LayerNorm(2), torch.zeros_like)])
    outputs[name][0].backward()  # how does output 0 depend on the inputs? // 第 0 个输出怎样随输入变化？
    gradients[name] = start.grad

table("", {tr("Output", "输出"): outputs, tr("Gradient", "梯度"): gradients})

# %% [markdown]
r"""
Training sends gradients backwards through the layers, which is called **backpropagation**. Pre-Norm hands both the vector and the gradient on untouched. Post-Norm rewrites both even when the sublayer does nothing. (LayerNorm's output does not change if you add one number to every feature, or scale the whole vector. So it passes back no gradient in those two directions. With only two features nothing is left, as here. With many features, the rest of the gradient gets through, rescaled.)

## What depth does

Stack these steps, and the difference adds up. We build untrained models of up to 48 layers, and send one batch through. Their weights are random numbers of a size at which a matrix neither grows nor shrinks a vector, the **Xavier initialisation** that analyses of this question use. We measure two things in each layer: the size of the vectors on the residual path (the **activations**), and the size of the gradient of the layer's last matrix.

**Predict.** In which order do the activations grow from layer to layer?

<!-- zh -->

训练时，梯度要一层层往回传，这叫**反向传播**（backpropagation）。Pre-Norm 把向量和梯度都原封不动地交给下一站；Post-Norm 即使子层什么也没做，也会把两者都改写一遍。（给所有特征加上同一个数，或者把整个向量放大，LayerNorm 的输出都不变，所以沿这两个方向没有梯度传回去。这里只有两个特征，梯度便一点也不剩；特征很多时，其余方向的梯度经过缩放，仍能传回去。）

## 深度带来了什么

把这样的步骤叠起来，差别就会累积。我们搭建最多 48 层的未训练模型，送入一批数据。权重是随机数，其大小恰好使向量乘过矩阵之后既不变大也不变小，这就是研究这个问题时常用的 **Xavier 初始化**。我们在每一层测两个量：残差通路上向量（即**激活值**，activation）的大小，以及这一层最后一个矩阵的梯度大小。

**先猜一猜**：哪种顺序的激活值会逐层变大？
"""

# %% tags=["reveal"]
ORDERS = {"Pre-Norm": "pre", "Post-Norm": "post"}
deep = over_seeds(lambda order: depth.layer_by_layer(order, 48), ORDERS, SEEDS)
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
Lines are means of five seeds, and bands their range. It is *Pre*-Norm whose activations grow: every layer adds to the path and nothing resets it, so the size climbs roughly as the square root of the depth. That is why a Pre-Norm model needs one **final norm** after its last layer, a part that diagrams often leave out.

<!-- open -->

Now the gradients. First the last layer's, in models of different depths:

<!-- zh -->

曲线是五个种子的平均值，色带是它们的范围。激活值越来越大的反而是 **Pre**-Norm：每一层都往通路上加东西，却没有谁把它拉回来，于是大小大致按深度的平方根增长。正因如此，Pre-Norm 模型必须在最后一层之后再加一个**末端归一化**（final norm），示意图里常常漏画这个部件。

<!-- open -->

再来看梯度。先看不同深度的模型里，最后一层的梯度：
"""

# %% tags=["reveal"]
DEPTHS = [2, 6, 12, 24]


def last_gradients(order):
    return [depth.layer_by_layer(order, n_layers)[1][-1] for n_layers in DEPTHS]


last = over_seeds(last_gradients, ORDERS, SEEDS)
plot_curves(last, x=DEPTHS, xlabel=tr("depth of the model", "模型的层数"), ylabel=tr("last layer's gradient", "最后一层的梯度大小"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
pre_last, post_last = torch.tensor(list(last.values()))
claims(
    (
        tr("Pre-Norm's falls by over 40% from the shallowest to the deepest.", "从最浅到最深，Pre-Norm 的梯度下降四成以上。"),
        pre_last[:, -1] < 0.6 * pre_last[:, 0],
    ),
    (
        tr("In the deepest, Post-Norm's is over twice as large.", "在最深的模型里，Post-Norm 的是它的两倍以上。"),
        post_last[:, -1] > 2 * pre_last[:, -1],
    ),
)

# %% [markdown]
r"""
Pre-Norm's falls as the model deepens: the final norm divides by the grown activations, so each layer's share of the output shrinks. Post-Norm's stays large. A Post-Norm layer's grip on the output does not loosen when there are more layers, so one update that moves them all moves the output a long way. This agrees with Xiong et al. (2020, arXiv:2002.04745).

<!-- open -->

It is often said that *Post-Norm's gradients vanish in the early layers*. In untrained models of 48 layers and width 32, we divide the gradient of the first 12 layers by that of the last 12, with 16 seeds. Vanishing would put every dot near 0.

<!-- zh -->

模型越深，Pre-Norm 的梯度越小：末端归一化要除以变大了的激活值，每一层在输出里所占的份额就小了。Post-Norm 的却始终很大。层数再多，Post-Norm 每一层对输出的影响力也不减，于是所有层一起更新一步，输出就会被推出去很远。这与 Xiong 等人（2020，arXiv:2002.04745）的分析一致。

<!-- open -->

常有人说，**Post-Norm 靠前几层的梯度会消失**。我们在 48 层、宽度为 32、未经训练的模型里，用前 12 层的梯度除以后 12 层的梯度，重复 16 个种子。如果梯度真的消失，每个点都应当贴近 0。
"""


# %% tags=["reveal"]
def early_over_late(order):
    _, by_layer = depth.layer_by_layer(order, 48)
    return sum(by_layer[:12]) / sum(by_layer[-12:])


ratios = over_seeds(early_over_late, ORDERS, range(SEEDS[0], SEEDS[0] + 16))
plot_bars(ratios, median=True, xlabel=tr("early ÷ late; a dot for each seed", "前 ÷ 后；每个点是一个种子"), ylabel=tr("order", "顺序"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
pre_ratios, post_ratios = ratios.values()
claims(
    (
        tr("Post-Norm's ratio is below 1 with some seeds, and above 1 with others.", "Post-Norm 的比值，有的种子小于 1，有的种子大于 1。"),
        min(post_ratios) < 1 < max(post_ratios),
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
In these narrow models, it depends on the seed. Post-Norm's early gradients are *erratic*: several times smaller than the late ones in one model, and larger in the next, because they come through up to a hundred norms, each of which rescales them. Pre-Norm's come down the open residual path, and the early layers always get the larger share.

This does not refute the claim for models of a real size. Takase et al. (2022), listed at the end of this lesson, report that Post-Norm's gradients do vanish in theirs.

<!-- open -->

Move the depth, and switch the order:

<!-- zh -->

在这些很窄的模型里，这要看种子。Post-Norm 靠前几层的梯度**飘忽不定**：在这个模型里只有后几层的几分之一，换个模型又比后几层还大，因为它们最多要穿过近百个归一化，每过一个就被缩放一次。Pre-Norm 的梯度则沿着畅通的残差通路直达，靠前的层分到的总是更多。

这并不能否定上述说法对实际规模的模型成立。Takase 等（2022，见本课末尾）就报告说，在他们的模型里，Post-Norm 确实出现了梯度消失。

<!-- open -->

拖动层数，切换顺序，自己看看：
"""


# %% tags=["reveal", "live"]
def gradients_of(order, n_layers):
    torch.manual_seed(0)
    return depth.layer_by_layer(order, n_layers)[1]


depth_figure(gradients_of)

# %% [markdown]
r"""
## The race

Now we train 12-layer models on lesson 1's language. A race at one learning rate would tell us little, since each order may like another rate. So we run a **sweep**: every contestant at three rates, with three seeds each.

The original Transformer, which is Post-Norm, used **warm-up**: start the rate near zero and raise it gradually. That also lowers the *average* rate, which alone might be what helps. So we add a **control**, the same rates played backwards: same average, no gentle start.

<!-- zh -->

## 比一比

现在用第 1 课的小语言训练 12 层的模型。只比一种学习率说明不了什么，因为两种顺序各有各喜欢的学习率。所以我们做一次**扫描**（sweep）：每位选手都试三种学习率，每种三个种子。

最初的 Transformer 是 Post-Norm 的，它用了**预热**（warm-up）：学习率从接近 0 开始，逐渐升高。可预热同时也压低了**平均**学习率，说不定起作用的只是这一点。所以我们加一个**对照组**（control）：把同一串学习率倒着用，平均值一样，却没有温和的开头。
"""

# %%
STEPS = 80
steady = torch.ones(STEPS)
warm_up = (torch.arange(1, STEPS + 1) / 30).clamp(max=1)  # clamp: never above 1 // clamp：不超过 1
backwards = warm_up.flip(0)

shapes = {tr("steady", "恒定"): steady, tr("warm-up", "预热"): warm_up, tr("backwards", "倒着用"): backwards}
plot_curves(shapes, xlabel=tr("training step", "训练步数"), ylabel=tr("share of the full rate", "占完整学习率的比例"))

# %% [markdown]
r"""
Two levels will help us read the curves. The entropy is the best possible loss. The **unigram loss** is what you get by ignoring the context and knowing only how common each character is.

**Predict.** At which of the rates 0.003, 0.01 and 0.03 does each contestant learn? Who is quickest at the lowest rate? The runs take about half a minute.

<!-- zh -->

有两条水平线可以帮我们读图：熵是损失的下限；**一元损失**（unigram loss）则是完全不看上文、只知道每个字有多常见时的损失。

**先猜一猜**：在 0.003、0.01、0.03 这三种学习率下，各位选手分别在哪几种下学得会？学习率最低时，谁学得最快？下面的训练大约需要半分钟。
"""

# %% tags=["reveal", "varies"]
RATES = [0.003, 0.01, 0.03]
contestants = {
    "Pre-Norm": ("pre", steady),
    "Post-Norm": ("post", steady),
    tr("Post-Norm, warm-up", "Post-Norm，预热"): ("post", warm_up),
    tr("Post-Norm, backwards", "Post-Norm，倒着用"): ("post", backwards),
}
curves = depth.sweep(contestants, RATES, SEEDS[:3])

levels = {tr("entropy floor", "熵下限"): grammar.entropy(), tr("unigram loss", "一元损失"): depth.corpus().unigram_loss()}
plot_losses({f"lr = {rate}": curves[rate] for rate in RATES}, levels, panels=True)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
ends = torch.stack([torch.stack(list(curves[rate].values())) for rate in RATES])[..., -10:].mean(-1)
stalled = ends > depth.corpus().unigram_loss() - 0.6  # (rates, contestants, seeds)
claims(
    (
        tr("At the lowest rate all four learn.", "学习率最低时，四位选手都学得会。"),
        ~stalled[0],
    ),
    (
        tr("There, Pre-Norm is the slowest on average.", "此时，Pre-Norm 平均学得最慢。"),
        ends[0].mean(dim=-1).argmax() == 0,
    ),
    (
        tr("At the middle rate, Post-Norm stalls on most seeds; so does the control.", "中等学习率下，Post-Norm 多数种子停滞，对照组也一样。"),
        stalled[len(RATES) // 2, [1, 3]].float().mean(dim=-1) > 0.5,
    ),
    (
        tr("With warm-up it learns there.", "加上预热，它在这个学习率下学得会。"),
        ~stalled[len(RATES) // 2, 2],
    ),
    (
        tr("At the highest rate, warm-up is not enough on most seeds.", "学习率最高时，多数种子光靠预热已经不够。"),
        stalled[-1, 2].float().mean() > 0.5,
    ),
    (
        tr("Pre-Norm learns at the middle rate, and does best at the highest.", "Pre-Norm 在中间的学习率下学得会，在最高的学习率下表现最好。"),
        ~stalled[len(RATES) // 2, 0] & (ends[-1].mean(dim=-1).argmin() == 0),
    ),
)

# %% [markdown]
r"""
Read the panels from left to right.

- **At 0.003 everyone learns**, Post-Norm without any warm-up. And Pre-Norm is the *slowest*. One possible reason is its smaller gradient in the last layer, but we measured that with other initial weights, and this run does not test it.
- **At 0.01 Post-Norm stalls.** It does not blow up. Its loss goes flat at just the unigram level, the mark of a model that gives one answer whatever it reads. Warm-up rescues it and the backwards control does not, so the cure is the gentle *start*, not the lower average. (The control's curve lies on top of Post-Norm's.) With warm-up, Post-Norm even ends lower than Pre-Norm, on average.
- **At 0.03 warm-up is not enough.** Pre-Norm has reached the edge of its range too: it still makes headway, but slowly, and not with every seed.

So Post-Norm is not broken, and Pre-Norm is not simply better. Without warm-up, Pre-Norm works over a *wider range* of rates, which matters when one run is too expensive to repeat. Whether its range is also wider than that of Post-Norm with warm-up, these runs hardly show: only the last panel suggests it, and we did not try Pre-Norm with warm-up. Try other `RATES`: where does each contestant's range end?

## Recap

- LayerNorm removes a vector's mean and size; RMSNorm only its size. $\epsilon$ goes inside the root. Which is faster depends on the kernel.
- Both orders add the residual after the sublayer. Post-Norm puts the norm on the residual path, Pre-Norm on the branch.
- Pre-Norm's activations grow with depth, so it needs a final norm; its last layers' gradients shrink with depth.
- Deep Post-Norm trains at a low rate, and stalls at the unigram loss at a high one. Warm-up widens its range. Pre-Norm has a wide range without warm-up.
- Trained weights belong to one order and one norm. Lesson 7 swaps them in real models, and measures the damage.

The exercises have you write both norms and both steps, and take up the discussion question on gradient flow. In lesson 5 we have all the parts, and build the block.

<!-- zh -->

请从左往右读这三张图。

- **0.003 时，大家都学得会**，Post-Norm 不预热也行。学得**最慢**的反倒是 Pre-Norm。这也许与它最后一层的梯度较小有关，但那是用另一种初始化测得的，本实验并没有检验这一点。
- **0.01 时，Post-Norm 停滞了**。它并没有爆炸，而是恰好在一元损失上走平：这说明不管读到什么，它都给出同一个答案。预热救得了它，倒着用的对照组却救不了，可见起作用的是温和的**开头**，而不是较低的平均值。（对照组的曲线与 Post-Norm 的重叠在一起。）加上预热之后，Post-Norm 最终的平均损失甚至比 Pre-Norm 还低。
- **0.03 时，预热也不够用了**。Pre-Norm 也到了它范围的边缘：虽然还在进步，却很慢，而且不是每个种子都行。

所以 Post-Norm 并不是错的，Pre-Norm 也不是处处更好，只是在不预热时，它能用的学习率**范围更宽**；当训练一次代价太高、无法反复尝试时，这一点很重要。至于它的范围是否也比加了预热的 Post-Norm 更宽，本实验很难说明：只有最后一张图支持这一点，而且我们没有试过给 Pre-Norm 加预热。不妨换几个 `RATES` 试试：每位选手的范围到哪里为止？

## 小结

- LayerNorm 去掉向量的均值和大小，RMSNorm 只去掉大小。$\epsilon$ 在根号里面。谁更快，取决于算子的实现。
- 两种顺序的残差都加在子层之后。Post-Norm 把归一化放在残差通路上，Pre-Norm 把它放在支路上。
- Pre-Norm 的激活值随深度增长，所以需要末端归一化；它最后几层的梯度随深度减小。
- 深层 Post-Norm 在低学习率下能训练，学习率一高就停滞在一元损失上。预热能放宽它的范围；Pre-Norm 不预热也有较宽的范围。
- 训练好的权重只认它那一种顺序和那一种归一化。第 7 课会在真实模型上把它们换掉，量一量后果。

本课练习会让你写出两种归一化和两种残差步骤，并回答关于梯度流动的思考题。到第 5 课，零件就备齐了，我们来组装整个块。
"""

# %% [markdown]
r"""
## Further reading

- Zhang and Sennrich (2019), [Root Mean Square Layer Normalization](https://arxiv.org/abs/1910.07467). The paper calls LayerNorm's removal of the mean re-centering and its removal of the size re-scaling, and argues that only the second is needed. Compare the time that it saves there with your own timings, which depended on the kernel.
- Xiong et al. (2020), [On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745). Our Pre-Norm and Post-Norm are called Pre-LN and Post-LN here. The paper derives what you measured in untrained models, that the last layer's gradient shrinks with depth only in Pre-LN, and uses this to explain why Post-LN needs warm-up.
- Liu et al. (2020), [Understanding the Difficulty of Training Transformers](https://arxiv.org/abs/2004.08249). You saw that a Post-Norm layer keeps a large influence on the output, however deep the model is. The paper calls this a heavy dependency on the residual branch (the sublayer's side of the sum), and argues that the main cause of unstable training is the resulting amplification of small weight updates, not unbalanced gradients.
- Takase et al. (2022), [B2T Connection: Serving Stability and Performance in Deep Transformers](https://arxiv.org/abs/2206.00330). The authors find that the norms of a deep Post-LN model cause vanishing gradients in the layers near the input, and they add a connection that bypasses every norm of a layer except the last. In your untrained models the early gradients depended on the seed, so compare their models and settings with ours before you generalise from either result.

<!-- zh -->

## 延伸阅读

- Zhang 和 Sennrich（2019），[Root Mean Square Layer Normalization](https://arxiv.org/abs/1910.07467)。文中把 LayerNorm 去掉均值和去掉大小这两个作用分别称为重新中心化（re-centering）和重新缩放（re-scaling），并认为只有后者是必需的。可以把文中节省的时间与你的计时结果对照，注意快慢还取决于算子（kernel）的实现。
- Xiong 等（2020），[On Layer Normalization in the Transformer Architecture](https://arxiv.org/abs/2002.04745)。本课的 Pre-Norm 和 Post-Norm 在文中写作 Pre-LN 和 Post-LN。论文从理论上推导了你在未训练的模型上测到的现象：只有 Pre-LN 最后一层的梯度随深度增加而减小；作者据此解释了 Post-LN 为什么需要预热（warm-up）。
- Liu 等（2020），[Understanding the Difficulty of Training Transformers](https://arxiv.org/abs/2004.08249)。本课看到，无论模型多深，Post-Norm 的每一层对输出都有很大的影响，文中称之为过度依赖残差分支（residual branch），即子层所在的那条支路。作者认为，微小的参数更新因此被放大，这种放大效应（amplification effect）才是训练不稳定的主因，而非梯度不均衡。
- Takase 等（2022），[B2T Connection: Serving Stability and Performance in Deep Transformers](https://arxiv.org/abs/2206.00330)。作者发现，在深层 Post-LN 模型中，归一化会使靠近输入的层出现梯度消失（vanishing gradient），于是在每层增加一条连接，绕过除最后一个以外的所有归一化。而在本课未训练的模型里，浅层梯度的大小因随机种子而异，所以下一般性的结论之前，应先比较两者的模型和实验设置。
"""
