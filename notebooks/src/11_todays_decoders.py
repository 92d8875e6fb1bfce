# %% [markdown]
r"""
# 11 · Today's decoders

Open the source of a recent model, such as Qwen3, Mixtral or DeepSeek-V3, and you will find LLaMA's block with a few parts replaced. Each replacement answers one problem that appears when a model or its text gets very large. **What does each one buy, and what does it cost?**

In about an hour you will be able to:

- route tokens through a mixture of experts, and keep its router balanced;
- say how far a model with a sliding window can see, and how large its cache gets;
- explain what QK-norm does to the attention scores;
- compare multi-head, grouped-query and latent attention by the size of their caches;
- read the mixture of experts of a real model.

This lesson builds on lessons 6 and 7, and needs no download.

<!-- zh -->

# 11 · 当今的解码器

打开 Qwen3、Mixtral、DeepSeek-V3 这些较新模型的源码，你看到的仍然是 LLaMA 的块，只是换掉了几个部件。每一处替换，都是为了解决模型或文本变得很大之后出现的某个问题。**它们各自带来了什么，代价又是什么**？

用大约一小时，你将学会：

- 在混合专家层中为 token 选择专家，并让路由器保持均衡；
- 说出带滑动窗口的模型能看多远，缓存会有多大；
- 解释 QK 归一化对注意力分数的作用；
- 按缓存大小比较多头注意力、分组查询注意力和潜在注意力；
- 读懂真实模型中的混合专家层。

本课以第 6、7 课为基础，不需要下载任何东西。
"""

# %%
import torch
import torch.nn.functional as F

from lecture_lib import FeedForward, GatedFeedForward, KVCache, MixtureOfExperts, RMSNorm
from lecture_lib import SlidingWindowAttention, causal_mask, make_decoder, next_token_loss
from lecture_lib import set_language, train
from lecture_lib.display.figures import plot_curves, plot_matrices
from lecture_lib.display.foreign_source import listing
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.display.variant_diagrams import experts_diagram, latent_diagram
from lecture_lib.experiments import toy_language
from lecture_lib.experiments.inspection import count_flops, count_parameters, who_moves
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.language import tr
from lecture_lib.nn.experts import expert_load, load_balancing_loss

set_language(tr("en", "zh"))
SEEDS = range(3)

# %%
decoder_map("attention", "ffn")

# %% [markdown]
r"""
Only the two highlighted sublayers change in this lesson. The norms, the residual connections and the `Block` that joins them stay as they are.

## A mixture of experts

A model with more parameters can store more, but it normally uses every parameter for every token. So twice the parameters means twice the arithmetic. A **mixture of experts** (MoE) separates the two. It replaces the feed-forward network (FFN) with several FFNs, called **experts**, and runs only a few of them for each token.

A small linear layer, the **router**, gives each expert a score. The token goes to the $k$ experts with the highest scores, and a softmax over those $k$ scores weights their outputs. Each token is routed by itself, and anew in every layer.

<!-- zh -->

本课只改动图中突出显示的两个子层。归一化、残差连接，以及把它们连起来的 `Block`，都保持不变。

## 混合专家

参数越多，模型能存储的内容就越多；但普通的模型处理每个 token 都要用到全部参数，参数翻倍，计算量也随之翻倍。**混合专家**（mixture of experts，MoE）把这两件事分开：它用多个前馈网络取代原来的一个，每个称为一个**专家**（expert），而处理一个 token 时只运行其中少数几个。

一个很小的线性层负责给各个专家打分，称为**路由器**（router）。token 被送往分数最高的 $k$ 个专家，对这 $k$ 个分数做 softmax，就得到它们输出的权重。每个 token 单独路由，而且在每一层都重新选择。
"""

# %%
experts_diagram()

# %% [markdown]
r"""
Here is the token of the diagram, by hand. To keep it short, each expert's output is a single number.

<!-- zh -->

下面手算图中的这个 token。为简单起见，每个专家的输出只是一个数。
"""

# %%
router_scores = torch.tensor([2.0, 0.0, 1.0, -1.0])
expert_outputs = torch.tensor([10.0, 20.0, 30.0, 40.0])

best, chosen = router_scores.topk(2)
show(tr("chosen experts:", "选中的专家："), chosen + 1)
show(tr("their weights: ", "它们的权重："), best.softmax(dim=0))
show(tr("output:        ", "输出：      "), best.softmax(dim=0) @ expert_outputs[chosen])

# %% [markdown]
r"""
Experts 2 and 4 have no part in the result, so a real layer does not run them.

### Total and active parameters

**Predict.** We replace one FFN with 8 experts of the same size, and then with 64. Each token gets 2. By what factor do the parameters grow? And the floating-point operations (FLOPs) for a token?

<!-- zh -->

专家 2 和专家 4 对结果没有贡献，所以真正的混合专家层根本不运行它们。

### 总参数与激活参数

**先猜一猜**：把一个前馈网络换成 8 个同样大小的专家，再换成 64 个，每个 token 都使用其中 2 个。参数量变成原来的几倍？每个 token 的浮点运算次数（FLOPs）呢？
"""


# %% tags=["reveal"]
def mixture(n_experts, k, d_model=64, d_ff=256, renormalise=True):
    experts = [FeedForward(d_model, d_ff) for _ in range(n_experts)]
    return MixtureOfExperts(d_model, experts, k, renormalise)


layers = {tr("one FFN", "一个前馈网络"): FeedForward(64, 256)}
layers |= {tr(f"2 of {n} experts", f"{n} 个专家选 2 个"): mixture(n, 2) for n in (8, 64)}
token = torch.ones(1, 1, 64)
sizes = {name: count_parameters(layer) for name, layer in layers.items()}
flops = {name: count_flops(f, lambda f=f: f(token)) for name, f in layers.items()}
table(tr("Layer", "层"), {tr("Parameters", "参数量"): sizes, tr("FLOPs for a token", "每个 token 的 FLOPs"): flops})

# %% [markdown]
r"""
The parameters grow 8 and 64 times, while the FLOPs only double, with a little more for the router. So such a model has two sizes. Its **total parameters** must all fit in memory. Its **active parameters** are those that one token uses, and they decide the arithmetic.

<!-- open -->

Let us count both for Mixtral 8x7B, from its published config. It has 32 layers, each with 8 SwiGLU experts, and a token gets 2.

<!-- zh -->

参数量变成了 8 倍和 64 倍，FLOPs 却只是翻了一倍，再加上路由器的一点开销。因此，这类模型有两个“大小”：**总参数**（total parameters）必须全部放进内存；**激活参数**（active parameters）是处理一个 token 时实际用到的参数，它决定计算量。

<!-- open -->

下面根据公开的配置，算一算 Mixtral 8x7B 的这两个数。它有 32 层，每层 8 个 SwiGLU 专家，每个 token 使用 2 个。
"""


# %%
def mixtral(n_counted, d_model=4096, d_ff=14336, d_kv=1024, vocab_size=32000):
    attention = 2 * d_model * (d_model + d_kv)  # Q and the output; K and V // Q 与输出投影；K 与 V
    ffn = 8 * d_model + n_counted * 3 * d_model * d_ff  # the router and the experts // 路由器与专家
    return 32 * (attention + ffn) + 2 * vocab_size * d_model


print(tr(f"total: {mixtral(8) / 1e9:.1f} billion", f"总参数：{mixtral(8) / 1e8:.0f} 亿"))
print(tr(f"active: {mixtral(2) / 1e9:.1f} billion", f"激活参数：{mixtral(2) / 1e8:.0f} 亿"))

# %% [markdown]
r"""
The total is less than the 8 × 7 = 56 billion that the name suggests, because only the FFNs are repeated.

### How does the router learn?

Choosing the best $k$ has no gradient: a small change in the scores leaves the choice as it is. The router learns through the **routing weights**, the numbers that multiply the chosen experts' outputs. If more of an expert's output would lower the loss, training raises its score.

**Predict.** With $k = 1$, we can weight the one expert in two ways. We can take the softmax over its score alone, which is called renormalising, or use its probability among all the experts. Does the router get a gradient in both cases?

<!-- zh -->

名字里的 7B 指 70 亿，但总参数不到 8 × 70 亿 = 560 亿，因为重复了 8 份的只有前馈网络。

### 路由器如何学习？

“选出前 $k$ 名”这一步没有梯度：分数稍有变化，选择的结果并不改变。路由器是通过**路由权重**（routing weights），即乘在各专家输出上的那些数来学习的：如果某个专家的输出能降低损失，梯度就会提高它的权重，也就提高了它的分数。

**先猜一猜**：$k = 1$ 时，唯一的那个专家有两种加权方式。一是只对它自己的分数做 softmax，这叫重新归一化；二是使用它在全部专家中的概率。两种情形下，路由器都能得到梯度吗？
"""


# %% tags=["reveal"]
def router_learns(renormalise):
    torch.manual_seed(0)
    layer = mixture(4, k=1, renormalise=renormalise)
    layer(torch.randn(10, 64)).square().mean().backward()
    return bool(layer.router.weight.grad.abs().max() > 1e-6)


ways = {tr("renormalised", "重新归一化"): True, tr("its probability among all", "在全部专家中的概率"): False}
table(tr("The one expert's weight", "唯一专家的权重"), {tr("Gradient", "有梯度"): {w: router_learns(ways[w]) for w in ways}})

# %% [markdown]
r"""
The softmax of a single score is always 1, so the renormalised layer never trains its router. A model with $k = 1$ needs a weight that changes with the score, such as the probability among all experts. With a larger $k$, some models renormalise and others do not.

### Router collapse

An expert that gets more tokens gets more training, becomes better, and is then chosen even more often. If this goes on, a few experts get all the tokens and the others are wasted. This is called **router collapse**.

The usual remedy is to add a **load-balancing loss**. Let $f_i$ be expert $i$'s share of the tokens, also called its load, and let $P_i$ be its mean probability from the router. With $N$ experts, the loss is

$$N \sum_{i=1}^{N} f_i \, P_i.$$

The load is a count, and has no gradient. It acts as a weight: the busier an expert is, the harder its probability is pushed down. The loss is 1 for an even router, and $N$ if one expert gets every token with the probability 1. Below, a score of 20 makes a probability almost 1.

<!-- zh -->

只有一个分数时，softmax 的结果恒为 1，所以采用重新归一化时，路由器永远得不到训练。$k = 1$ 的模型需要一个随分数变化的权重，例如所选专家在全部专家中的概率。$k$ 更大时，两种做法在真实模型中都有。

### 路由坍缩

一个专家分到的 token 越多，得到的训练就越多，于是表现更好，也就更容易被选中。如此循环下去，少数专家会占据全部 token，其余的都被浪费。这种现象叫**路由坍缩**（router collapse）。

常用的对策是加上一项**负载均衡损失**（load-balancing loss）。设 $f_i$ 是专家 $i$ 分到的 token 所占的比例，也叫它的负载；$P_i$ 是路由器给它的平均概率。共有 $N$ 个专家时，这项损失是

$$N \sum_{i=1}^{N} f_i \, P_i.$$

负载是数出来的，没有梯度，它起的是权重的作用：专家越忙，压低其概率的力度就越大。分配完全均匀时，这项损失是 1；一个专家以 1 的概率包揽全部 token 时，它是 $N$。下面用 20 这个分数使概率几乎等于 1。
"""

# %%
even, collapsed = torch.eye(4), torch.eye(4)[[0, 0, 0, 0]]  # (n_tokens, n_experts)
show(tr("each to a different expert:  ", "四个 token 各选不同的专家："), load_balancing_loss(20 * even, k=1))
show(tr("all four to the first expert:", "四个 token 都选第一个专家："), load_balancing_loss(20 * collapsed, k=1))

# %% [markdown]
r"""
We train a decoder of one block on the toy language, with 8 experts and $k = 1$. A **forward hook**, which is a function that PyTorch calls with a layer's output, collects the router's scores for the loss.

<!-- zh -->

我们在玩具语言上训练一个单块的解码器，它有 8 个专家，$k = 1$。为了计算这项损失，我们用**前向钩子**（forward hook）收集路由器的分数；钩子是一个函数，PyTorch 每次算完某一层，就把输出传给它。
"""


# %%
def trained_mixture(lr, balancing):
    model, scores = make_decoder(toy_language.VOCAB_SIZE, width=32, n_layers=1), []
    layer = model.stack.blocks[0].ffn = mixture(8, k=1, d_model=32, d_ff=32, renormalise=False)
    layer.router.register_forward_hook(lambda router, inputs, output: scores.append(output))

    def batch_loss():
        ids = toy_language.sample(32)
        return next_token_loss(model(ids), ids) + balancing * load_balancing_loss(scores.pop(), 1)

    train(model, batch_loss, 200, lr=lr, cooldown=60)
    every = toy_language.sentences()
    excess = next_token_loss(model(every), every).item() - toy_language.entropy()
    return {"excess": excess, "load": 100 * expert_load(scores.pop(), 1)}


# %% [markdown]
r"""
**Predict.** We try a learning rate that suits this model, 0.01, and one that is too high, 0.1. An even load is 12.5% for each expert. Does the router collapse without the balancing loss? Does the balancing loss make the model predict better? This takes about 25 seconds.

<!-- zh -->

**先猜一猜**：我们试两个学习率，0.01 适合这个模型，0.1 则过高。负载完全均匀时，每个专家占 12.5%。不加负载均衡损失，路由会坍缩吗？加上它，模型的预测会更准吗？这一步大约需要 25 秒。
"""

# %% tags=["reveal", "varies"]
settings = {}
for lr in (0.01, 0.1):
    settings[tr(f"{lr}, no balancing", f"{lr}，不加均衡损失")] = (lr, 0.0)
    settings[tr(f"{lr}, with balancing", f"{lr}，加均衡损失")] = (lr, 0.05)
runs = over_seeds(trained_mixture, settings, SEEDS)

results = {
    tr("Busiest expert (%)", "最忙专家的负载（%）"): measure(lambda run: run["load"].max(), runs),
    tr("Experts under 1%", "负载不足 1% 的专家数"): measure(lambda run: (run["load"] < 1).sum(), runs),
    tr("Loss above the floor", "损失高出熵下限"): measure(lambda run: run["excess"], runs),
}
table(tr("Learning rate", "学习率"), results)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
busiest, idle, excess = (torch.tensor(list(column.values())).float() for column in results.values())
claims(
    (
        tr("At 0.01, the busiest expert gets under half on average, and the loss is near the floor.", "学习率为 0.01 时，最忙的专家平均分到的 token 不到一半，损失接近熵下限。"),
        (busiest[:2].mean(dim=1) < 50) & (excess[:2].mean(dim=1) < 0.1),
    ),
    (
        tr("With no balancing, more experts are idle at 0.1 than at 0.01.", "不加均衡损失时，学习率为 0.1 比 0.01 闲置的专家更多。"),
        idle[2].mean() > idle[0].mean(),
    ),
    (
        tr("At both rates, balancing lowers the busiest expert's load.", "两种学习率下，均衡损失都降低了最忙专家的负载。"),
        busiest[1::2].mean(dim=1) < busiest[::2].mean(dim=1),
    ),
    (
        tr("At 0.1, the loss stays well above the floor even with balancing.", "学习率为 0.1 时，即使加了均衡损失，损失仍明显高于熵下限。"),
        excess[3].mean() > 0.1,
    ),
)

# %% [markdown]
r"""
Each entry is the mean over the seeds, with its range. At the suitable rate, the router does not collapse. Its load is uneven and an expert or two may be idle, but the model still reaches the entropy floor. At the high rate and with no balancing, several experts get almost nothing, and in some runs one expert gets most of the tokens.

The balancing loss evens out the load at both rates. It does not make this model predict better: at 0.1, the training still fails, and in our runs the mean loss was even higher. The toy language is so simple that idle experts cost nothing. In a large model they are memory that does no work. Its experts are also spread over many GPUs, and all of those wait for the busiest one.

<!-- open -->

The library's layer runs each expert once, on the tokens that chose it.

<!-- zh -->

表中每一项是各个种子的平均值及其范围。学习率合适时，路由没有坍缩：负载不太均匀，可能有一两个专家闲置，但模型仍然达到了熵下限。学习率过高又不加均衡损失时，好几个专家几乎分不到 token，有时一个专家就占了大半。

两种学习率下，负载均衡损失都使负载变得均匀。但它并没有让这个模型预测得更准：学习率为 0.1 时，训练照样失败，在我们的运行中，平均损失甚至还更高。玩具语言太简单，即使有专家闲置，也不影响预测。而在大模型中，闲置的专家白白占用内存；况且专家分布在许多 GPU 上，所有 GPU 都要等最忙的那一个。

<!-- open -->

库里的实现让每个专家只运行一次，处理所有选中它的 token。
"""

# %%
show_source(MixtureOfExperts.forward, after="2")

# %% [markdown]
r"""
## A sliding window

The KV cache grows with every token, and so does the work of each decode step (lesson 6). With **sliding-window attention**, a position sees only itself and the `window - 1` positions before it. Only the mask changes: the triangle becomes a band.

**Predict.** With a window of 3, one layer reads 2 tokens back. How far back can a token affect the output of a model with 2 layers? With 3? We change each token in turn, and mark the outputs that move.

<!-- zh -->

## 滑动窗口

每多一个 token，KV 缓存就增大一些，每个解码步骤的计算量也随之增加（见第 6 课）。在**滑动窗口注意力**（sliding-window attention）中，每个位置只看得到自己和前面的 `window - 1` 个位置。改变的只有掩码：三角形变成了一条斜带。

**先猜一猜**：窗口为 3 时，一层能往回读 2 个 token。在两层的模型中，一个 token 最远能影响到它后面第几个位置的输出？三层呢？我们依次改动每个 token，标出随之变化的输出。
"""


# %% tags=["reveal"]
def windowed_model(n_layers, window=3):
    torch.manual_seed(0)
    model = make_decoder(20, width=32, n_layers=n_layers)
    for block in model.stack.blocks:
        block.attention = SlidingWindowAttention(32, 4, window=window)
    return model


text = torch.arange(9)[None]
reach = {n: who_moves(windowed_model(n), text) for n in (1, 2, 3)}
pictures = {tr(f"{n} layer(s)", f"{n} 层"): moved for n, moved in reach.items()}
plot_matrices(pictures, xlabel=tr("changed token", "改动的 token"), ylabel=tr("output", "输出"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Each layer adds 2 tokens to the reach.", "每多一层，就能多往回看 2 个 token。"),
        [bool((reach[n] == causal_mask(9).triu(-2 * n)).all()) for n in reach],
    ),
)

# %% [markdown]
r"""
The left picture is the mask itself. Each further layer reads vectors that have already read their own windows, so $L$ layers reach $L \times (\text{window} - 1)$ tokens back. This is an upper limit. To look up a distant token, the model must pass it along through every layer. For this reason, many recent models mix layers that have a window with layers that see the whole text. Gemma 3, for example, has five layers with a window for each one without.

<!-- open -->

The gain is in the cache. A key that has left the window will never be read again, so the layer can drop it. We decode one token at a time, and count the keys that one layer holds.

<!-- zh -->

左图就是掩码本身。往上每一层读到的向量，都已经读过它们各自的窗口，所以 $L$ 层最远能看到 $L \times (\text{window} - 1)$ 个 token 之前。这只是上限：要查找远处的某个 token，模型必须把它逐层传递过来。因此，不少较新的模型把两种层混合使用，例如 Gemma 3 每五个带窗口的层配一个不带窗口的层。

<!-- open -->

收益体现在缓存上。离开窗口的键再也不会被读到，可以直接丢弃。下面逐个 token 解码，数一数一层里存着多少个键。
"""

# %%
for window in (100, 3):
    model, cache, steps, n_keys = windowed_model(2, window), KVCache(), [], []
    for one_token in text.split(1, dim=1):
        steps.append(model(one_token, cache=cache))
        n_keys.append(cache.layers[model.stack.blocks[0].attention][0].shape[2])
    same = compare(torch.cat(steps, dim=1), model(text))
    print(tr(f"window {window:3}: keys {n_keys}; against one pass: {same}", f"窗口 {window:3}：键的个数 {n_keys}；与一次算完相比：{same}"))

# %% [markdown]
r"""
The cache stops growing at the size of the window, and the logits are still those of one whole pass. The window in the cache must match the one in the mask exactly. One key too many raises no error, and shows only on texts that are longer than the window.

## QK-norm

Dividing by $\sqrt{d_k}$ keeps the scores moderate only while the entries of the queries and keys are about 1 (lesson 1). In a long training, the projections' weights can grow, and nothing then limits the scores. The softmax saturates, which is a known cause of unstable training in large models.

**QK-norm** puts an RMSNorm on each head's query and key, after the projection and before RoPE.

**Predict.** We make the queries and keys 4 and 16 times as large, as grown weights would. What happens to the largest score without the norm? With it?

<!-- zh -->

缓存增长到窗口的大小就不再变大，logits 仍然与一次算完时相同。缓存的窗口必须与掩码的窗口完全一致：多留一个键并不会报错，而且只有文本比窗口长时才看得出来。

## QK 归一化

除以 $\sqrt{d_k}$ 能让分数保持适中，前提是查询和键的各个分量大小约为 1（见第 1 课）。长时间训练后，投影的权重可能越来越大，分数就不再受任何约束，softmax 随之饱和。这是大模型训练不稳定的一个已知原因。

**QK 归一化**（QK-norm）对每个头的查询和键各做一次 RMSNorm，位置在投影之后、RoPE 之前。

**先猜一猜**：我们把查询和键放大到 4 倍和 16 倍，模拟权重变大的情形。不加归一化时，最大的分数会怎样变化？加上之后呢？
"""


# %% tags=["reveal", "varies"]
def scores_with(growth, norm):
    torch.manual_seed(0)
    q, k = growth * torch.randn(2, 100, 64)  # 100 positions of one head // 一个头的 100 个位置
    return norm(q) @ norm(k).T / 64**0.5


columns = {}
for name, norm in {tr("no norm", "不归一化"): lambda x: x, tr("QK-norm", "QK 归一化"): RMSNorm(64)}.items():
    grown = {f"× {growth}": scores_with(growth, norm) for growth in (1, 4, 16)}
    columns[tr(f"Top score, {name}", f"最大分数：{name}")] = {g: s.max() for g, s in grown.items()}
    top_weights = {g: s.softmax(dim=-1).amax(dim=-1).mean() for g, s in grown.items()}
    columns[tr(f"Top weight, {name}", f"最大权重：{name}")] = top_weights
table(tr("Growth", "放大倍数"), columns, ".2f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
plain, plain_weight, normed, _ = (torch.stack(list(column.values())) for column in columns.values())
claims(
    (
        tr("With no norm, the scores grow with the square of the growth.", "不归一化时，分数按放大倍数的平方增长。"),
        (plain[2] / plain[0] - 256).abs() < 1,
    ),
    (
        tr("One key then takes nearly all the weight.", "这时一个键几乎独占全部权重。"),
        plain_weight[2] > 0.95,
    ),
    (
        tr("With QK-norm, the scores do not change, and stay below √64 = 8.", "加上 QK 归一化后，分数不再变化，而且小于 √64 = 8。"),
        ((normed - normed[0]).abs() < 0.01) & (normed < 8),
    ),
)

# %% [markdown]
r"""
The top weight is each query's largest attention weight, averaged over the queries. Without the norm, a growth of 16 makes the scores 256 times as large, and each query gives nearly all its weight to one key. With the norm, the growth has no effect. Both vectors then have the length $\sqrt{d_k}$, so their dot product is at most $d_k$, and no scaled score exceeds $\sqrt{d_k}$. The norm's learned weight can still raise that limit, so a head can become sharp where it helps. The cost is $2 d_k$ parameters in each layer.

## Latent attention

Grouped-query attention (GQA, lesson 7) shrinks the cache by storing fewer key and value heads. **Multi-head latent attention** (MLA) keeps all the heads, but stores none of them. It projects each token down to one short **latent vector** $c$, and caches that. Each head's key and value are linear functions of it: $k = W_k c$ and $v = W_v c$.

<!-- zh -->

表中的最大权重，是每个查询最大的注意力权重的平均值。不归一化时，放大 16 倍会使分数变成 256 倍，每个查询几乎把全部权重都给了一个键。归一化之后，放大不再有任何影响：查询和键的模长都是 $\sqrt{d_k}$，点积至多是 $d_k$，所以缩放后的分数不可能超过 $\sqrt{d_k}$。归一化层的可学习权重仍然可以提高这个上限，因此需要时，一个头照样可以把注意力集中到少数键上。代价是每层增加 $2 d_k$ 个参数。

## 潜在注意力

分组查询注意力（GQA，见第 7 课）靠减少键头和值头来缩小缓存。**多头潜在注意力**（multi-head latent attention，MLA）保留全部的头，却不缓存任何一个头的键和值：它把每个 token 投影成一个很短的**潜向量**（latent vector）$c$，只缓存这个向量。每个头的键和值都是它的线性函数：$k = W_k c$，$v = W_v c$。
"""

# %%
latent_diagram()

# %% [markdown]
r"""
It may seem that each step must first rebuild all the keys. But $q \cdot (W_k c) = (W_k^\top q) \cdot c$, so we can multiply the one new query by the matrix instead, and score it against the cached vectors directly.

<!-- zh -->

看起来每一步都得先把所有的键重新算出来。但是 $q \cdot (W_k c) = (W_k^\top q) \cdot c$，所以可以改为把唯一的新查询乘以这个矩阵，再直接与缓存的潜向量计算分数。
"""

# %%
torch.manual_seed(0)
latents = torch.randn(1000, 512)  # the cache of 1,000 tokens // 1000 个 token 的缓存
w_k, query = torch.randn(128, 512) / 512**0.5, torch.randn(128)  # of one head // 属于一个头

with_keys = (latents @ w_k.T) @ query  # builds 1,000 keys // 算出 1000 个键
without_keys = latents @ (w_k.T @ query)  # builds none // 一个键也不算
print(tr("the two sets of scores:", "两种算法的分数："), compare(with_keys, without_keys))

# %% [markdown]
r"""
For the values, we first take the weighted sum of the latent vectors, and then multiply it by $W_v$ once. The trick does not work for RoPE, whose rotation would stand between $W_k$ and $q$ and is different for each position. So MLA adds a second, small key that carries the position. All heads share it, and it is cached too.

Here is the cache of four published models, for one token and with 2 bytes for each number.

<!-- zh -->

对于值，可以先求潜向量的加权和，再乘一次 $W_v$。RoPE 却不行：旋转夹在 $W_k$ 和 $q$ 之间，而且每个位置的旋转都不同。因此 MLA 另外增加了一个很小的键，专门携带位置信息；它由所有头共用，同样要放进缓存。

下面是四个公开模型中每个 token 占用的缓存，每个数按 2 字节计。
"""

# %%
# layers, and the numbers that a layer stores for a token // 层数，以及每层为一个 token 存多少个数
designs = {
    "Llama 2 7B, MHA": (32, 2 * 32 * 128),  # 2 × heads × d_k // 2 × 头数 × d_k
    "Llama 3 8B, GQA": (32, 2 * 8 * 128),
    "Llama 3 70B, GQA": (80, 2 * 8 * 128),
    "DeepSeek-V3 671B, MLA": (61, 512 + 64),
}
per_token = {name: 2 * depth * numbers for name, (depth, numbers) in designs.items()}
per_text = {name: 100_000 * size / 1e9 for name, size in per_token.items()}
table(tr("Model", "模型"), {tr("Bytes per token", "每个 token 的字节数"): per_token, tr("GB for 100,000 tokens", "10 万个 token（GB）"): per_text}, ".1f")

# %% [markdown]
r"""
The largest model has the smallest cache. The price is more arithmetic for each cached token, since each head now scores 512 numbers of the latent vector and 64 of the key for RoPE, where a head of Llama scores 128. Lesson 13 shows why that is a good trade in decoding.

## Layers with no KV cache

Some recent models replace most of their attention layers with layers that have no KV cache at all. The simplest is **linear attention**, which leaves out the softmax. The output $\sum_j (q \cdot k_j) \, v_j$ can then be written as $q \, S$, where $S = \sum_j k_j v_j^\top$. The whole past is in this one matrix of fixed size, and each new token just adds to it.

**Predict.** We store random pairs of a key and a value, with $d_k = 32$. Then we use each key as a query, and see whether the output is closest to that key's own value. The keys have length 1, so we multiply the softmax's scores by 20 to make it sharp, as a trained head can. How does each kind of attention do as the number of pairs grows?

<!-- zh -->

最大的模型，缓存反而最小。代价是每个缓存的 token 需要更多计算，因为每个头现在要处理潜向量的 512 个数和用于 RoPE 的 64 个数，而 Llama 的一个头只处理 128 个。第 13 课会说明，为什么这在解码时是划算的。

## 不用 KV 缓存的层

一些较新的模型把大部分注意力层换成了完全没有 KV 缓存的层。其中最简单的是**线性注意力**（linear attention），它去掉了 softmax。这样，输出 $\sum_j (q \cdot k_j) \, v_j$ 就可以写成 $q \, S$，其中 $S = \sum_j k_j v_j^\top$。全部前文都存放在这个大小固定的矩阵里，每来一个新 token，只需往上加一项。

**先猜一猜**：我们存入若干对随机的键和值，$d_k = 32$；再把每个键当作查询，看输出是否与它自己的值最接近。键的长度都是 1，所以我们把 softmax 的分数乘以 20，使它足够集中，训练好的注意力头也能做到这一点。随着键值对增多，两种注意力的表现会怎样？
"""


# %% tags=["reveal", "varies"]
def recalled(attend, n_pairs):
    k, v = F.normalize(torch.randn(2, n_pairs, 32), dim=-1)
    nearest = (attend(k, k, v) @ v.T).argmax(dim=-1)
    return 100 * (nearest == torch.arange(n_pairs)).float().mean().item()


kinds = {
    tr("softmax attention", "softmax 注意力"): lambda q, k, v: (20 * q @ k.T).softmax(dim=-1) @ v,
    tr("linear attention", "线性注意力"): lambda q, k, v: q @ (k.T @ v),  # (d_k, d_k)
}
N_PAIRS = [8, 32, 64, 128, 256, 512]
recall = over_seeds(lambda attend: [recalled(attend, n) for n in N_PAIRS], kinds, SEEDS)
plot_curves(recall, x=N_PAIRS, xlabel=tr("stored pairs", "存入的键值对个数"), ylabel=tr("values found (%)", "找回的值（%）"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
found = torch.tensor(list(recall.values()))
claims(
    (
        tr("Softmax attention finds every value.", "softmax 注意力找回了每一个值。"),
        found[0] > 99,
    ),
    (
        tr("Linear attention finds nearly all of 8, and under a third of 512.", "线性注意力几乎能找回全部 8 个，但在 512 个中找回的不到三分之一。"),
        found[1, :, 0].mean() > 90 and found[1, :, -1].mean() < 33,
    ),
)

# %% [markdown]
r"""
A state of fixed size holds only so much. A sharp softmax can pick one key out of very many, because the cache keeps them all. **State-space models**, such as Mamba, also keep a state of fixed size, and they learn what to forget. They do much better than this untrained example, but exact recall from a long text is still their weak point. For this reason, such models often keep a few layers of ordinary attention. Our `Block` does not cover these layers, and the library does not load such models.

## Reading a real one

Qwen3 is LLaMA with QK-norm. Its config sets the head dimension, which need not be the hidden size divided by the number of heads. In exercise 9 you will write it yourself, and test it on small random checkpoints. Qwen3-MoE also replaces the FFNs with a mixture of experts, and here is that layer from `transformers`. Find the answers to three questions in it:

1. Does the softmax come before or after the choice of the best $k$?
2. Which line renormalises the weights, and does it always run?
3. Where does an expert get only its own tokens?

<!-- zh -->

大小固定的状态，容量终究有限。而缓存保存了所有的键，足够尖锐的 softmax 可以从大量的键中挑出一个。Mamba 等**状态空间模型**（state-space model）同样只维护一个大小固定的状态，但它们会学习该遗忘什么。它们的表现比这个未经训练的例子好得多，不过从长文本中精确回忆仍是弱项，所以一些模型采用混合架构（hybrid），在这类层之间保留少数几层普通的注意力。我们的 `Block` 不涵盖这些层，库也不能加载这类模型。

## 读一个真实的实现

Qwen3 就是加上了 QK 归一化的 LLaMA，另外它的头维度可以独立于隐藏维度来设定。在本课练习的第 9 题中，你将自己写出它，并用随机的小检查点来检验。Qwen3-MoE 还把前馈网络换成了混合专家，下面是 `transformers` 中的这一层。请在代码里找出三个问题的答案：

1. softmax 是在选出前 $k$ 名之前做的，还是之后？
2. 哪一行对权重重新归一化？它总是执行吗？
3. 专家在哪里只取出属于自己的 token？
"""

# %% tags=["unsaved"]
from transformers import Qwen3MoeConfig
from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeSparseMoeBlock

config = Qwen3MoeConfig(hidden_size=16, moe_intermediate_size=8, experts_implementation="eager")
theirs = Qwen3MoeSparseMoeBlock(config)
listing(type(theirs).forward, type(theirs.gate).forward, type(theirs.experts).forward)

# %% [markdown]
r"""
<details>
<summary>The answers</summary>

The router is called `gate` here; it is not the gate of SwiGLU. Its softmax runs over all experts, before `topk`. The weights are renormalised only if the config sets `norm_topk_prob`, and that gives the same result as a softmax over the chosen scores. Each expert indexes its own tokens, and `index_add_` adds its results back. The experts' matrices are stacked in two tensors, with the gate and up projections joined.

</details>

If we have read it correctly, our layer gives the same outputs with the same weights.

<!-- zh -->

<details>
<summary>答案</summary>

这里的路由器叫 `gate`，它与 SwiGLU 的门控不是一回事。softmax 是对全部专家做的，在 `topk` 之前。只有配置里设置了 `norm_topk_prob`，权重才会重新归一化，其结果与只对选中的分数做 softmax 相同。每个专家用下标取出自己的 token，再由 `index_add_` 把结果加回去。各个专家的矩阵堆叠在两个张量里，其中门控投影和升维投影拼在了一起。

</details>

如果我们读得没错，那么权重相同时，我们的层应当给出相同的输出。
"""

# %%
for parameter in theirs.parameters():
    torch.nn.init.normal_(parameter, std=0.3)

experts = [GatedFeedForward(16, 8) for _ in range(config.num_experts)]
ours = MixtureOfExperts(16, experts, config.num_experts_per_tok, config.norm_topk_prob)
ours.router.weight.data = theirs.gate.weight.data
for number, expert in enumerate(experts):
    expert.gate.weight.data, expert.up.weight.data = theirs.experts.gate_up_proj[number].chunk(2)
    expert.down.weight.data = theirs.experts.down_proj[number]

x = torch.randn(2, 5, 16)
print(tr("our layer, compared with theirs:", "我们的层与它相比："), compare(ours(x), theirs(x)))

# %% [markdown]
r"""
`load_pretrained` puts these parts into the same `Block` to load Mistral, Mixtral, Qwen3 and Qwen3-MoE.

## Recap

- A mixture of experts runs $k$ of its FFNs for each token. Memory follows the total parameters, and arithmetic follows the active ones.
- The router learns through the routing weights of the chosen experts. A load-balancing loss keeps their loads even.
- A sliding window caps the cache. Depth extends the reach by `window - 1` tokens for each layer.
- QK-norm keeps the scores from growing with the projections' weights.
- Latent attention caches one short vector for all heads, and pays with more arithmetic.
- Linear attention and state-space layers have a state of fixed size, which limits exact recall.

Lesson 12 takes a pretrained model and teaches it a task.

<!-- zh -->

`load_pretrained` 把这些部件装进同一个 `Block`，就能加载 Mistral、Mixtral、Qwen3 和 Qwen3-MoE。

## 小结

- 混合专家层对每个 token 只运行 $k$ 个前馈网络。内存取决于总参数，计算量取决于激活参数。
- 路由器通过所选专家的权重来学习。负载均衡损失使各个专家的负载保持均匀。
- 滑动窗口给缓存设了上限。每增加一层，能看到的范围就多 `window - 1` 个 token。
- QK 归一化使分数不再随投影的权重一起变大。
- 潜在注意力为所有的头只缓存一个短向量，代价是更多的计算。
- 线性注意力和状态空间层的状态大小固定，精确回忆的能力因此受限。

第 12 课将在预训练模型的基础上，教它完成一项任务。
"""

# %% [markdown]
r"""
## Further reading

- Fedus et al. (2021), [Switch Transformers: Scaling to Trillion Parameter Models with Simple and Efficient Sparsity](https://arxiv.org/abs/2101.03961). Find our balancing loss, and the expert capacity: what happens to a token whose expert is full?
- Jiang et al. (2023), [Mistral 7B](https://arxiv.org/abs/2310.06825). Its figures show the window's reach through depth, and a cache of fixed size that it calls a rolling buffer.
- DeepSeek-AI (2024), [DeepSeek-V2: A Strong, Economical, and Efficient Mixture-of-Experts Language Model](https://arxiv.org/abs/2405.04434). Read the section on MLA, up to its table of cache sizes. Our key for RoPE is its decoupled key.
- Yang et al. (2025), [Qwen3 Technical Report](https://arxiv.org/abs/2505.09388). Read the short section on the architecture, and name each part that it lists.

<!-- zh -->

## 延伸阅读

- Fedus 等（2021），[Switch Transformers: Scaling to Trillion Parameter Models with Simple and Efficient Sparsity](https://arxiv.org/abs/2101.03961)。找到本课的负载均衡损失，再看看专家容量（expert capacity）：如果一个 token 选中的专家已经满了，会怎样？
- Jiang 等（2023），[Mistral 7B](https://arxiv.org/abs/2310.06825)。文中的插图展示了窗口的范围如何随深度扩大，以及大小固定的缓存，作者称之为滚动缓冲区（rolling buffer）。
- DeepSeek-AI（2024），[DeepSeek-V2: A Strong, Economical, and Efficient Mixture-of-Experts Language Model](https://arxiv.org/abs/2405.04434)。请读介绍 MLA 的一节，读到比较缓存大小的表格为止。本课中用于 RoPE 的键，就是文中的解耦键（decoupled key）。
- Yang 等（2025），[Qwen3 Technical Report](https://arxiv.org/abs/2505.09388)。请读介绍架构的那一小节，并说出其中列出的每个部件是什么。
"""
