# %% [markdown]
r"""
# 5 · Assembling the block

A large language model is one small **block** (a layer), repeated many times. We now have most of its parts: masked attention, a norm and a residual connection. **How few lines does it take to put them together, and would you recognise them in someone else's code?**

In about an hour you will be able to:

- write the six steps of a decoder block, and give the shape at each;
- explain multi-head attention, the feed-forward network and positional encoding;
- stack blocks into a language model, train it, follow a sentence through it, and sample from it;
- find the mask, the norms and the residuals in a block that you have never seen.

<!-- zh -->

# 5 · 组装解码器块

大语言模型，就是把同一种**块**（block，也就是一层）重复很多遍。它的部件我们大多已经有了：带掩码的注意力、归一化、残差连接。**把它们拼起来最少要几行代码？换成别人写的代码，你还认得出来吗**？

用大约一小时，你将学会：

- 写出解码器块的六个步骤，并说出每一步的形状；
- 解释多头注意力、前馈网络和位置编码；
- 把块叠成语言模型，训练它，跟着一句话走完全程，再从中采样；
- 在一份从没见过的代码里找出掩码、归一化和残差。
"""

# %%
import torch
import torch.nn.functional as F
from torch import nn
from lecture_lib import Block, SinusoidalPositions, attention, causal_mask, generate, load_text
from lecture_lib import make_block, make_decoder, next_token_loss, padding_mask, pre_norm
from lecture_lib import set_language, train
from lecture_lib.display.attention_diagrams import heads_diagram, rope_diagram
from lecture_lib.display.figures import plot_bars, plot_curves, plot_losses, plot_matrices
from lecture_lib.display.model_diagrams import block_diagram, decoder_map
from lecture_lib.display.parts import plot_gate
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.display.walkthrough import walkthrough
from lecture_lib.experiments import toy_language
from lecture_lib.experiments.corpus import Corpus
from lecture_lib.experiments.passages import python_documentation
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import count_parameters
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %%
SEEDS = range(3)

# %%
decoder_map("embedding", "positions", "attention", "ffn", "head")

# %% [markdown]
r"""
This lesson completes the diagram. Inside the block, attention gets several heads, and we meet the feed-forward network. Then come the parts below and above the blocks: the token embedding, the positional encoding and the LM head.

## Multi-head attention

One attention gives each position one set of weights, so it takes one weighted average. But a position may need several things at once, such as a name and a verb. **Multi-head attention** cuts the query, key and value vectors into slices, and runs a separate attention, a **head**, on each slice. With a hidden size of $d_\text{model} = 32$ and 4 heads, the **head dimension** is $d_k = 8$.

<!-- zh -->

本课把这张图补全。在块的内部，注意力会分成多个头，我们还会认识前馈网络；然后是位于各块下方和上方的部件：token 嵌入、位置编码和语言模型头。

## 多头注意力

一次注意力只给每个位置一组权重，也就是只做一次加权平均。可是一个位置可能同时需要好几样信息，比如一个人名和一个动词。**多头注意力**（multi-head attention）把查询、键、值向量各切成几段，在每一段上单独做一次注意力，称为一个**头**（head）。隐藏维度 $d_\text{model} = 32$、共 4 个头时，**头维度**（head dimension）就是 $d_k = 8$。
"""

# %%
heads_diagram()

# %% [markdown]
r"""
Follow one colour: a head gets the same slice of $Q$, $K$ and $V$. The heads' results are concatenated, and a fourth matrix $W_O$, the **output projection**, mixes them.

The next cell does this with a loop. `make_block` builds one of the library's blocks, here with the parts that LLaMA uses. Its `query`, `key`, `value` and `output` are the four matrices, as linear layers.

<!-- zh -->

请跟着一种颜色看：每个头得到的是 $Q$、$K$、$V$ 的同一段。各个头的结果拼接起来之后，再由第四个矩阵 $W_O$ 混合，这个矩阵叫**输出投影**（output projection）。

下面的单元格用循环完成这个过程。`make_block` 用来搭建库里的块，这里选用的是 LLaMA 的部件；它的 `query`、`key`、`value`、`output` 就是这四个矩阵，都是线性层。
"""

# %%
torch.manual_seed(0)
LLAMA_STYLE = {"norm": "rms", "order": "pre", "ffn": "swiglu", "bias": False}
block = make_block(32, 4, **LLAMA_STYLE)
x, mask = torch.randn(2, 5, 32), causal_mask(5)  # (batch, seq_len, d_model)

q, k, v = block.attention.query(x), block.attention.key(x), block.attention.value(x)
pieces, maps = [], {}
for head in range(4):
    own = slice(8 * head, 8 * head + 8)  # this head's 8 features // 这个头的 8 个特征
    piece, weights = attention(q[..., own], k[..., own], v[..., own], mask)
    pieces.append(piece)
    maps[tr(f"head {head + 1}", f"头 {head + 1}")] = weights[0]

by_hand = block.attention.output(torch.cat(pieces, dim=-1))
print(tr("against the library's layer:", "与库里的注意力层相比："), compare(by_hand, block.attention(x, mask)))
plot_matrices(maps, digits=1)

# %% [markdown]
r"""
Each head has its own attention weights, and all use the same causal mask. The heads are untrained, so each row is close to a plain average. The library gets the same result without the loop, by giving the heads an axis of their own: (batch, n_heads, seq_len, d_k). Note that the scores are divided by $\sqrt{d_k} = \sqrt 8$, not by $\sqrt{d_\text{model}}$.

## Merging two masks

A batch needs two masks. The causal mask hides the future, and the padding mask hides the pads that bring short texts to the batch's length. A key may be seen only if *both* allow it, so we merge them with a logical AND.

Say that a sentence has 3 real tokens, then 2 pads.

<!-- zh -->

每个头各有一组权重，用的是同一个因果掩码。它们还没有训练过，所以每一行都接近简单平均。库里不用循环也能得到同样的结果，办法是让“头”自成一维：(batch, n_heads, seq_len, d_k)。注意，分数除以的是 $\sqrt{d_k} = \sqrt 8$，而不是 $\sqrt{d_\text{model}}$。

## 合并两种掩码

一个批次需要两种掩码：因果掩码挡住未来，填充掩码挡住为了把短文本补齐而加入的填充。一个键要**两者都**允许才能被看到，所以用逻辑“与”把它们合并。

比如，一句话有 3 个真实 token，后面跟着 2 个填充。
"""

# %%
real = padding_mask([3], 5)[0]  # True on real tokens // 真实 token 处为 True

plot_matrices({tr("Causal", "因果掩码"): mask, tr("Padding", "填充掩码"): real.expand(5, 5), tr("Merged", "合并之后"): mask & real})

# %% [markdown]
r"""
The merged mask hides only three more cells than the causal mask, and all three are in the pads' own rows. Lesson 6 asks whether padding on the right matters at all. In a batch each sentence has its own padding, which is the subject of exercise 5.

## The feed-forward network

Attention moves information *between* positions. The **feed-forward network** (FFN) then works on each position *alone*. Source code often calls it the **MLP** (multi-layer perceptron). It has three steps:

1. The **up projection** takes each vector from $d_\text{model}$ features to the **intermediate size** $d_\text{ff}$, usually $4 d_\text{model}$.
2. An **activation function** such as GELU is applied to each feature. It is a **non-linearity**: without it, the two matrices would be equal to a single one.
3. The **down projection** returns to $d_\text{model}$ features.

**SwiGLU** has a second up projection, which acts as a **gate**: its result multiplies that of the first, feature by feature.

$$\text{FFN}(x) = W_\text{down}\, \text{GELU}(W_\text{up}\, x)$$

$$\text{SwiGLU}(x) = W_\text{down} \big(\text{SiLU}(W_\text{gate}\, x) \odot W_\text{up}\, x\big)$$

Here $\text{SiLU}(z) = z / (1 + e^{-z})$, and $\odot$ multiplies element by element. SwiGLU has three matrices instead of two, so it uses $d_\text{ff} = \frac83 d_\text{model}$ to keep the number of parameters the same.

<!-- zh -->

合并后的掩码只比因果掩码多挡住三格，而且都在填充位置自己的那两行里。右侧填充到底有没有影响，留到第 6 课回答。在一个批次里，每句话的填充各不相同，这是练习第 5 题的内容。

## 前馈网络

注意力在位置**之间**传递信息，**前馈网络**（feed-forward network，FFN）则对每个位置**单独**做变换。源码里常把它叫作 **MLP**（multi-layer perceptron，多层感知机）。它分三步：

1. **升维**（up projection）：把每个向量从 $d_\text{model}$ 维变到**中间维度**（intermediate size）$d_\text{ff}$，通常是 $4 d_\text{model}$。
2. 对每个特征使用 GELU 之类的**激活函数**（activation function）。它是**非线性**（non-linearity）的；没有它，两个矩阵就等价于一个矩阵。
3. **降维**（down projection）：变回 $d_\text{model}$ 维。

**SwiGLU** 多了一个升维矩阵，用作**门控**（gate）：它的结果经过激活函数 SiLU，再与另一个升维矩阵的结果逐元素相乘。

$$\text{FFN}(x) = W_\text{down}\, \text{GELU}(W_\text{up}\, x)$$

$$\text{SwiGLU}(x) = W_\text{down} \big(\text{SiLU}(W_\text{gate}\, x) \odot W_\text{up}\, x\big)$$

其中 $\text{SiLU}(z) = z / (1 + e^{-z})$，$\odot$ 表示逐元素相乘。矩阵从两个变成了三个，为了保持参数量不变，SwiGLU 取 $d_\text{ff} = \frac83 d_\text{model}$。
"""

# %%
print("d_model = 32, d_ff =", block.ffn.up.out_features)
print(tr("one position alone, against all at once:", "单算一个位置，与一起算相比："), compare(block.ffn(x[:, 2]), block.ffn(x)[:, 2]))
plot_gate()

# %% [markdown]
r"""
On the left, the two activation functions are nearly the same. On the right, the gate's value sets the *slope* of the line, so one feature can decide how much of another is passed on.

## The six steps

A block is lesson 4's Pre-Norm step, twice: first with attention, and then with the feed-forward network.

<!-- zh -->

左图里，两种激活函数几乎一样。右图里，门控值决定了直线的**斜率**，于是一个特征可以控制另一个特征通过多少。

## 六个步骤

一个块就是把第 4 课的 Pre-Norm 步骤做两遍：第一遍的子层是注意力，第二遍是前馈网络。
"""

# %%
block_diagram()

# %% [markdown]
r"""
Nothing on the thick line ever replaces `x`. Each sublayer reads the sum so far, through its norm, and *adds* one more term to it. This running sum on the residual path is called the **residual stream**. Here are its terms:

<!-- zh -->

在粗线上，`x` 从来没有被替换掉。每个子层经过自己的归一化读取到目前为止的总和，再往上**加**一项。残差通路上这个不断累加的和叫**残差流**（residual stream）。下面列出它的各项：
"""

# %%
sublayers = {
    tr("attention", "注意力"): (block.attention_norm, lambda normed: block.attention(normed, mask)),
    tr("feed-forward", "前馈网络"): (block.ffn_norm, block.ffn),
}
terms = {"x": x}
for name, (norm, sublayer) in sublayers.items():
    terms[name] = sublayer(norm(sum(terms.values())))

print(tr("their sum, against the block:", "各项之和，与整个块相比："), compare(sum(terms.values()), block(x, mask)))
shapes = {name: tuple(term.shape) for name, term in terms.items()}
sizes = {name: term.std() for name, term in terms.items()}
table(tr("Term", "项"), {tr("Shape", "形状"): shapes, tr("Size", "大小"): sizes}, style=".1f")

# %% [markdown]
r"""
All three terms have the same shape, so we can add them, and we can pass one block's output to the next. The two added terms are small here, but only because the block is untrained and we gave it large random numbers. In a trained model they can be much larger than the first `x`, as you will see below.

**Your turn.** [Exercise 7](../exercises/05_block_assembly.ipynb) has the six steps line by line, with two bugs for you to find from the diagram. Then open the library's block. Its `forward` pairs each sublayer with its norm, and passes the pairs to the function that it stores as `wiring`. By default that is `pre_norm`, whose two lines with a plus sign are the six steps. Those two lines have run in every Pre-Norm model so far, and in lesson 7 they run the real weights of GPT-2 and LLaMA.

<!-- zh -->

三项的形状完全相同；正因如此，才能相加，才能把块一层层叠起来。这里加上去的两项都比较小，但这只是因为块还没有训练，而输入又是较大的随机数。在训练好的模型里，它们可以比最初的 `x` 大得多，后面就会看到。

**轮到你了**。[练习的第 7 题](../../exercises/zh/05_block_assembly.ipynb)把六个步骤逐行写了出来，其中有两处错误，请对照示意图找出来。然后再打开库里的块：它的 `forward` 给每个子层配上各自的归一化，再交给保存在 `wiring` 属性里的函数。这个函数默认是 `pre_norm`，其中带加号的两行就是这六个步骤。到目前为止的每个 Pre-Norm 模型运行的都是这两行；第 7 课里，运行 GPT-2 和 LLaMA 真实权重的也是它们。
"""

# %%
show_source(Block.forward, pre_norm, after="7")

# %% [markdown]
r"""
## Positional encoding

A model's input is token ids, and a block needs vectors. The **token embedding** is a learned matrix with one row for each id, and we look up each token's row. But that vector is the same wherever the token stands. Is that enough?

**Predict.** We pass "Ann helps Bob so" and "Bob helps Ann so" through one block. The toy language goes on with *Bob* in the first case and *Ann* in the second. Is the output at *so* different for the two?

<!-- zh -->

## 位置编码

模型的输入是 token 编号，块需要的却是向量。**token 嵌入**（token embedding）是一个可学习的矩阵，每个编号对应一行，查出 token 所在的那一行即可。但不论 token 出现在哪个位置，查到的向量都一样。这样够用吗？

**先猜一猜**：把“小红 帮助 小明 所以”和“小明 帮助 小红 所以”输入同一个块。按玩具语言的规则，前者后面应当接“小明”，后者应当接“小红”。两句话在“所以”处的输出会不同吗？
"""

# %% tags=["reveal"]
torch.manual_seed(0)
token_embedding, position_embedding = nn.Embedding(toy_language.VOCAB_SIZE, 32), nn.Embedding(4, 32)
both = tr(["Ann helps Bob so", "Bob helps Ann so"], ["小红 帮助 小明 所以", "小明 帮助 小红 所以"])
vectors = token_embedding(torch.stack([toy_language.encode(text) for text in both]))  # (2, 4, 32)
with_positions = vectors + position_embedding(torch.arange(4))

inputs = {tr("tokens only", "只有 token"): vectors, tr("tokens + positions", "token + 位置"): with_positions}
at_so = {name: compare(*block(inputs[name], causal_mask(4))[:, -1]) for name in inputs}
table(tr("Input", "输入"), {tr("The two last outputs", "两句话最后的输出"): at_so})

# %% [markdown]
r"""
With tokens only, the two outputs are the same. A score depends only on what two vectors contain, and a weighted average does not depend on the order of its terms. So one block cannot tell who helped whom. Any way of giving a model the positions is called a **positional encoding**, and the second row of the table shows the simplest.

<!-- open -->

Three kinds are common.

**A learned positional embedding** is a second matrix, with one row for each position. That row is added to the token's vector. GPT-2 and BERT use it, and so has every model of ours so far. The number of rows is the **context length**, the most tokens that the model can take.

**A sinusoidal encoding** is added in the same way, but it is computed, not learned. The original Transformer uses it. Features come in pairs, a sine and a cosine of the position $t$, and each pair $i$ has its own frequency $\omega_i$:

$$p_{t,\,2i} = \sin(\omega_i t), \quad p_{t,\,2i+1} = \cos(\omega_i t), \quad \omega_i = 10000^{-2i/d_\text{model}}$$

<!-- zh -->

只有 token 时，两个输出完全相同。分数只取决于两个向量的内容，而加权平均与各项的先后无关，所以一个块分不清是谁帮助了谁。向模型提供位置信息的方法统称**位置编码**（positional encoding），表格的第二行用的就是其中最简单的一种。

<!-- open -->

常见的位置编码有三种。

**可学习的位置嵌入**（learned positional embedding）是另一个矩阵，每个位置对应一行，把这一行加到 token 的向量上。GPT-2、BERT 以及我们到目前为止的所有模型用的都是它。这个矩阵的行数就是**上下文长度**（context length），即模型一次最多能处理的 token 数。

**正弦位置编码**（sinusoidal encoding）同样是加到 token 的向量上，但它由公式算出，不需要学习。最初的 Transformer 用的就是它。特征两两成对，分别是位置 $t$ 的正弦和余弦函数，第 $i$ 对有自己的频率 $\omega_i$：

$$p_{t,\,2i} = \sin(\omega_i t), \quad p_{t,\,2i+1} = \cos(\omega_i t), \quad \omega_i = 10000^{-2i/d_\text{model}}$$
"""

# %%
waves = SinusoidalPositions(32)(torch.arange(48))  # (seq_len, d_model)

features = {tr(f"feature {i}", f"特征 {i}"): waves[:, i] for i in (2, 6, 12)}
plot_curves(features, x=range(48), xlabel=tr("position", "位置"), ylabel=tr("value that is added", "加上去的值"))

# %% [markdown]
r"""
The fast features tell neighbouring positions apart, and the slow ones tell distant positions apart.

**A rotary position embedding (RoPE)** adds nothing to the token's vector. Instead, every attention layer rotates its queries and keys, a pair of features at a time, by an angle that is proportional to the position. LLaMA and most recent open models use it.

<!-- zh -->

变化快的特征用来区分相邻的位置，变化慢的特征用来区分相距较远的位置。

**旋转位置编码**（rotary position embedding，RoPE）不往 token 的向量上加任何东西，而是在每个注意力层里，把查询和键的特征两两配对，各旋转一个与位置成正比的角度。LLaMA 和近年的多数开放模型用的都是它。
"""

# %%
rope_diagram()

# %% [markdown]
r"""
The grey arrows are a query and a key before the rotation. In both panels the key is two positions before the query, so the angle between them is the same, and so is their dot product. With RoPE, a score depends on the *relative* position of two tokens. Lesson 7 works this out by hand. We will compare the three kinds as soon as we have a whole model.

## From blocks to a model

After the blocks comes the final norm of lesson 4. Last, one matrix turns each vector into a logit for every token of the vocabulary. It is called the **LM head** (language-model head) or **unembedding**, and has nothing to do with attention's heads. The next cell is the whole diagram from the top of this lesson, as code.

<!-- zh -->

灰色箭头是旋转之前的查询和键。两张图里，键都在查询之前两个位置，所以旋转之后的夹角相同，点积也相同。可见使用 RoPE 时，分数取决于两个 token 的**相对**位置。第 7 课会手算这个过程。等搭好完整的模型，我们就来比较这三种位置编码。

## 从块到模型

所有的块之后是第 4 课讲过的最终归一化层。最后，再用一个矩阵把每个向量变成词表里各个 token 的 logit。它叫**语言模型头**（LM head，也叫 unembedding），与注意力的“头”无关。下面的单元格就是本课开头那张图的代码形式。
"""


# %%
def small_model(n_layers=4, **options):
    size = {"width": 32, "n_layers": n_layers, "context_length": 10}
    return make_decoder(toy_language.VOCAB_SIZE, **size, **(LLAMA_STYLE | options))


model, ids = small_model(), toy_language.sample(2)[:, :5]

h = model.stack.tokens(ids) + model.stack.positions(torch.arange(5))  # (2, 5, 32)
for one_block in model.stack.blocks:
    h = one_block(h, mask)
logits = model.head(model.stack.final_norm(h))

print("ids", tuple(ids.shape), "→ h", tuple(h.shape), "→ logits", tuple(logits.shape))
print(tr("against model(ids):", "与 model(ids) 相比："), compare(logits, model(ids)))

# %% [markdown]
r"""
## Counting parameters

**Predict.** Which has more parameters, attention or the feed-forward network?

<!-- zh -->

## 数一数参数

**先猜一猜**：注意力和前馈网络，谁的参数更多？
"""

# %% tags=["reveal"]
blocks = model.stack.blocks
counts = {
    tr("token and positional embeddings", "token 嵌入和位置嵌入"): count_parameters(model.stack.tokens) + 10 * 32,
    tr("attention", "注意力"): 4 * count_parameters(blocks[0].attention),
    tr("feed-forward", "前馈网络"): 4 * count_parameters(blocks[0].ffn),
    tr("norms", "归一化"): 9 * count_parameters(blocks[0].ffn_norm),
    tr("LM head", "语言模型头"): count_parameters(model.head),
}
shares = {part: count / count_parameters(model) for part, count in counts.items()}

table(tr("Part", "部件"), {tr("Parameters", "参数量"): counts, tr("Share", "占比"): shares}, style=".0%")

# %% [markdown]
r"""
The feed-forward network has twice as many. With $d = d_\text{model}$, attention has four $d \times d$ matrices, and the feed-forward network has two of $d \times 4d$, or three smaller ones. So a block has about $4d^2 + 8d^2 = 12d^2$ parameters. The same rule estimates large models: 32 blocks with $d = 4096$ make 6.4 billion, which is most of a "7B" model. The norms have almost none.

<!-- open -->

The token embedding and the LM head have the same shape, (vocab_size, d_model). Many models use *one* matrix for both, which is called **weight tying**. With a large vocabulary this saves many parameters. Here is the count for the smallest GPT-2, which has 12 blocks with $d_\text{model} = 768$, 50,257 tokens and 1,024 positions:

<!-- zh -->

前馈网络的参数是注意力的两倍。记 $d = d_\text{model}$，注意力有四个 $d \times d$ 的矩阵，前馈网络有两个 $d \times 4d$ 的矩阵（或三个稍小的），所以一个块大约有 $4d^2 + 8d^2 = 12d^2$ 个参数。这个公式也能用来估算大模型：$d = 4096$ 的 32 个块共有 64 亿个参数，占了一个“7B”（70 亿参数）模型的绝大部分。归一化层的参数则几乎可以忽略。

<!-- open -->

token 嵌入和语言模型头的形状相同，都是 (vocab_size, d_model)。许多模型让两者共用**同一个**矩阵，这叫**权重绑定**（weight tying）。词表很大时，这能省下很多参数。下面来数一数最小的 GPT-2：它有 12 个 $d_\text{model} = 768$ 的块、50257 个 token 和 1024 个位置。
"""

# %%
with torch.device("meta"):  # shapes only, no memory // 只有形状，不占内存
    gpt2 = make_decoder(50_257, width=768, n_heads=12, n_layers=12, context_length=1024)

print(tr("with its own LM head:  ", "语言模型头独立时："), f"{count_parameters(gpt2):,}")
gpt2.head.weight = gpt2.stack.tokens.weight
print(tr("tied, as published:    ", "绑定之后（即发布的版本）："), f"{count_parameters(gpt2):,}")

# %% [markdown]
r"""
## An ablation: no residual connections

To learn what a part does, remove it, keep everything else the same, and train again. Such an experiment is called an **ablation**. We train our model on lesson 1's toy language. Beside it we train one whose steps 3 and 6 *replace* `x` instead of adding to it. It has exactly the same parameters.

**Predict.** The model has only four blocks. Can it learn without residual connections?

<!-- zh -->

## 消融实验：去掉残差连接

要知道一个部件有什么用，可以把它去掉，其余保持不变，再重新训练。这样的实验叫**消融实验**（ablation）。我们用第 1 课的玩具语言训练这个模型，同时再训练一个对照模型：它的第 3、6 步不是加到 `x` 上，而是直接**取代** `x`。两者的参数完全一样多。

**先猜一猜**：这个模型只有四个块。没有残差连接，它还学得会吗？
"""


# %%
def no_residual(x, steps):
    for norm, sublayer in steps:
        x = sublayer(norm(x))
    return x


def fit(model, sample, steps, batch_size, lr=1e-2):
    def batch_loss():
        batch = sample(batch_size)
        return next_token_loss(model(batch), batch)

    model.losses = train(model, batch_loss, steps, lr=lr, warmup=10, cooldown=steps // 2)
    return model


def built_with(structure):
    new_model = small_model()
    for each in new_model.stack.blocks:
        each.wiring = structure
    return new_model


# %% tags=["reveal", "varies"]
WHOLE = tr("with residual connections", "有残差连接")
structures = {WHOLE: pre_norm, tr("without", "无残差连接"): no_residual}
models = over_seeds(lambda s: fit(built_with(s), toy_language.sample, 150, 16), structures, SEEDS)

plot_losses(measure(lambda m: m.losses, models), {tr("entropy floor", "熵下限"): toy_language.entropy()})


# %% [markdown]
r"""
The full model reaches the floor, and the model without residual connections stays far above it. To see what has gone wrong, we measure how alike the vectors of a sentence are. We take the cosine between the vectors at every two positions, and average it over the outputs of the four blocks. A cosine of 1 means the same direction, and 0 means unrelated directions.

<!-- zh -->

完整的模型降到了下限，没有残差连接的模型则远高于下限。为了弄清问题出在哪里，我们来测量一句话里各个向量的相似程度：在每个块的输出中，求每两个位置的向量夹角的余弦，再取平均。余弦为 1 表示方向相同，为 0 表示相互垂直。
"""


# %% tags=["reveal", "varies"]
def similarity(decoder):
    vectors, found = decoder.stack.embed(toy_language.sample(64), torch.arange(10)), []
    for each in decoder.stack.blocks:
        vectors = each(vectors, causal_mask(10))  # (batch, seq_len, d_model)
        pairs = F.cosine_similarity(vectors[:, :, None], vectors[:, None], dim=-1)
        found.append(pairs[:, ~torch.eye(10, dtype=torch.bool)].mean().item())
    return sum(found) / len(found)


untrained = over_seeds(lambda s: similarity(built_with(s)), structures, SEEDS)
trained = measure(similarity, models)
table(tr("Cosine", "余弦"), {tr("Untrained", "训练前"): untrained, tr("Trained", "训练后"): trained})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
ends = torch.tensor([[m.losses[-10:] for m in group] for group in models.values()]).mean(dim=-1)
claims(
    (
        tr("The full model ends within 0.1 of the floor.", "完整的模型停在下限附近，相差不到 0.1。"),
        ends[0] < toy_language.entropy() + 0.1,
    ),
    (
        tr("Without residual connections, every seed ends over 0.5 higher.", "去掉残差连接，每个种子都高出 0.5 以上。"),
        ends[1].min() > ends[0].max() + 0.5,
    ),
    (
        tr("Untrained, the cosine is over 0.3 in both models.", "训练之前，两种模型的余弦都大于 0.3。"),
        torch.tensor(list(untrained.values())) > 0.3,
    ),
    (
        tr("Trained, it is under 0.1 with residual connections, and over 0.3 without.", "训练之后，有残差连接的余弦小于 0.1，没有的大于 0.3。"),
        max(trained[WHOLE]) < 0.1 and min(trained[tr("without", "无残差连接")]) > 0.3,
    ),
)

# %% [markdown]
r"""
Untrained attention is close to a plain average, so both models start by making the vectors of a sentence alike. With residual connections, each token's own vector stays in the sum, and training separates the positions again. Without them, a token's identity must survive an average in every block. The vectors stay alike, so the LM head can hardly tell the positions apart. When all the vectors of a sequence approach one direction, this is called **rank collapse**.

## An ablation: no positional encoding

Now we compare the three positional encodings, in models of one block. We also train models with none, of one block and of two.

**Predict.** Which of the five reach the entropy floor? This takes about 20 seconds.

<!-- zh -->

未训练的注意力接近于简单平均，所以两种模型一开始都会让一句话里的各个向量变得相似。有了残差连接，每个 token 自己的向量始终保留在总和里，训练就能把各个位置重新区分开。没有残差连接，token 自身的信息在每个块里都要经过一次平均，各个向量始终很相似，语言模型头也就很难区分不同的位置。一个序列的所有向量趋向同一个方向，这种现象叫**秩坍缩**（rank collapse）。

## 消融实验：去掉位置编码

现在用只有一个块的模型来比较三种位置编码。另外再训练两种不带位置编码的模型，分别有一个块和两个块。

**先猜一猜**：这五种模型里，哪些能降到熵下限？训练大约需要 20 秒。
"""


# %% tags=["reveal", "varies"]
def loss_with(positions, n_layers):
    candidate = fit(small_model(n_layers, positions=positions), toy_language.sample, 200, 32)
    return next_token_loss(candidate(toy_language.sentences()), toy_language.sentences()).item()


encodings = {
    tr("learned, 1 block", "可学习，1 个块"): ("learned", 1),
    tr("sinusoidal, 1 block", "正弦，1 个块"): ("sinusoidal", 1),
    tr("RoPE, 1 block", "RoPE，1 个块"): ("rotary", 1),
    tr("none, 1 block", "无，1 个块"): ("none", 1),
    tr("none, 2 blocks", "无，2 个块"): ("none", 2),
}
final_losses = over_seeds(loss_with, encodings, SEEDS)
excess = measure(lambda loss: loss - toy_language.entropy(), final_losses)

plot_bars(excess, xlabel=tr("loss above the floor; a dot for each seed", "损失比熵下限高出多少，每个点是一个种子"), ylabel=tr("positional encoding", "位置编码"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
above = torch.tensor(list(excess.values()))
claims(
    (
        tr("With any of the three encodings, the loss ends within 0.02 of the floor.", "使用三种位置编码中的任何一种，损失与下限都相差不到 0.02。"),
        above[:3] < 0.02,
    ),
    (
        tr("With none, one block stays over 0.06 above it.", "不用位置编码时，一个块的模型始终高出 0.06 以上。"),
        above[3] > 0.06,
    ),
    (
        tr("Two blocks do better on average, and the best comes within 0.03.", "两个块的模型平均而言更好，其中最好的相差不到 0.03。"),
        above[4].mean() < above[3].mean() and above[4].min() < 0.03,
    ),
)

# %% [markdown]
r"""
All three encodings reach the floor; sentences of nine tokens are too short to rank them. With no encoding, one block cannot reach it, because at *so* it has to guess between two names.

Two blocks come close even without an encoding. The causal mask itself carries information about order: the first name can see no other name, while the second can see the first. So the first block can give the two names different vectors, and the second block can use that difference. An encoder has no causal mask, so it cannot do this. Because a decoder can, it may seem only a little weak if you forget its positional encoding.

## One sentence, all the way through

We now have every part, so let us watch them work on "today Ann helps Bob so Bob thanks". We train four decoders of two blocks each: with and without the causal mask, and with each norm placement.

<!-- zh -->

三种位置编码都降到了下限；句子只有九个 token，还不足以分出它们的优劣。不用位置编码时，一个块的模型降不到下限，因为在“所以”处，它只能在两个人名之间猜。

两个块的模型即使没有位置编码，也能接近下限。原因在于因果掩码本身就带有顺序信息：第一个人名看不到别的人名，第二个人名却看得到第一个。于是第一个块可以给这两个人名不同的向量，第二个块再利用这个差别。编码器没有因果掩码，就做不到这一点。这也意味着，写解码器时如果忘了位置编码，模型可能只是显得稍差一些。

## 跟着一句话走完全程

部件已经齐了，现在以“今天 小红 帮助 小明 所以 小明 感谢”为例，看看它们怎样配合。我们训练四个解码器，每个都有两个块：有因果掩码的和没有的，各配两种归一化位置。
"""


# %%
def two_blocks(masked, order):
    torch.manual_seed(SEEDS[0])
    return fit(small_model(2, causal=masked, order=order), toy_language.sample, 250, 16)


SENTENCE = tr(". today Ann helps Bob so Bob thanks", "。 今天 小红 帮助 小明 所以 小明 感谢")

# %% [markdown]
r"""
Press › to take one step. Look for three things on the way:

1. In which steps does one row get information from another? Untick the mask there, and watch the weights.
2. How does the size of `x` change from one `+` to the next, in Pre-Norm and in Post-Norm?
3. At the last step, switch the mask off and on. What does each model predict after *today*, and which prediction is justified?

<!-- zh -->

每按一次 › 就前进一步。一路上请留意三件事：

1. 在哪几步里，一行能获得另一行的信息？在那里取消勾选掩码，看看权重怎么变。
2. 从一个 `+` 到下一个 `+`，`x` 的大小怎样变化？Pre-Norm 和 Post-Norm 一样吗？
3. 走到最后一步，把掩码关掉再打开。两个模型在“今天”之后各预测了什么？哪个预测是有根据的？
"""

# %% tags=["live", "front-page"]
four = {}
for masked in (True, False):
    for order in ("pre", "post"):
        four[masked, order] = two_blocks(masked, order)

walkthrough(four, SENTENCE.split(), toy_language.vocabulary())

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
sentence_ids = toy_language.encode(SENTENCE)
guesses = torch.stack([each(sentence_ids[None])[0].softmax(dim=-1) for each in four.values()])
of_ann = guesses[:, :, sentence_ids[2]]
claims(
    (
        tr("After today, Ann gets under 25% with the mask, and over 90% without.", "“今天”之后的“小红”，有掩码时不到 25%，无掩码时超过 90%。"),
        of_ann[:2, 1].max() < 0.25 and of_ann[2:, 1].min() > 0.9,
    ),
    (
        tr("After thanks, Ann gets over 90% with the mask.", "有掩码时，“感谢”之后的“小红”超过 90%。"),
        of_ann[:2, -1] > 0.9,
    ),
)

# %% [markdown]
r"""
<details>
<summary>What to see: open it once you have looked</summary>

Only attention mixes the rows, and every other step treats each row alone. In Pre-Norm, `x` starts small and grows with the additions, while in Post-Norm each sum is normalised at once.

At the last step, look at the row of *today*. The next token is one of eight equally likely names, so a causal model should give each a probability of about 1/8. The masked model comes close: even its first choice gets only a little more. The unmasked model is nearly sure of *Ann*, because it can read *Ann* in the next row. In the last row, after *thanks*, the masked model is nearly sure of *Ann* too. That is justified: it has read the name from its own past.

</details>

## Sampling

To generate, take the logits at the last position, pick a token, append it, and repeat. Always picking the most likely token is called **greedy decoding**. **Sampling** instead draws a token from the softmax, after dividing the logits by a **temperature**. A temperature below 1 favours the likely tokens even more, and one above 1 makes the probabilities more equal.

<!-- zh -->

<details>
<summary>该看到什么：自己看过之后再打开</summary>

只有注意力会混合不同的行，其余每一步都是各行单独计算。在 Pre-Norm 里，`x` 起初很小，随着一次次相加而变大；在 Post-Norm 里，每次相加之后立刻就被归一化。

走到最后一步，看“今天”那一行。下一个 token 是八个等可能的人名之一，因果模型应当给每个人名约 1/8 的概率，有掩码的模型与此很接近：概率最大的人名也只比这略高一点。无掩码的模型却几乎认定是“小红”，因为它读得到下一行的“小红”。在最后一行“感谢”之后，有掩码的模型同样几乎认定是“小红”，而这是有根据的：这个人名是它从上文里读到的。

</details>

## 采样

生成文本的方法是：取最后一个位置的 logits，选一个 token 接在末尾，如此反复。每次都选概率最大的，叫**贪心解码**（greedy decoding）。**采样**（sampling）则按 softmax 给出的概率随机抽取，抽取之前先把 logits 除以**温度**（temperature）：温度小于 1，概率大的 token 更占优势；温度大于 1，各个概率更加接近。
"""

# %% tags=["varies"]
writer, full_stop = models[WHOLE][0], torch.tensor([[toy_language.FULL_STOP]])

so_far = full_stop
for _ in range(9):
    most_likely = writer(so_far)[:, -1].argmax(dim=-1, keepdim=True)
    so_far = torch.cat([so_far, most_likely], dim=1)

print(tr("by hand: ", "手写循环："), toy_language.spell(so_far[0, 1:]))
print("generate:", toy_language.spell(generate(writer, full_stop, 9)[0]))

# %% [markdown]
r"""
The library's `generate` is that loop. Now we generate 100 sentences at each of three temperatures:

<!-- zh -->

库里的 `generate` 就是这个循环。下面在三种温度下各生成 100 句话：
"""


# %% tags=["varies"]
def generated(model, temperature):
    return generate(model, full_stop.expand(100, 1), 9, temperature=temperature, seed=SEEDS[0])


samples = {value: [generated(m, value) for m in models[WHOLE]] for value in (0.0, 1.0, 2.0)}
correct = measure(lambda rows: 100 * toy_language.is_grammatical(rows).float().mean(), samples)
different = measure(lambda rows: len(rows.unique(dim=0)), samples)

for value in samples:
    print(tr("temperature", "温度"), value, end="\n    ")
    print(*map(toy_language.spell, samples[value][0][:3]), sep="\n    ")
columns = {tr("Correct (%)", "正确（%）"): correct, tr("Different sentences", "不同句子的个数"): different}
table(tr("Temperature", "温度"), columns, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_temperature = torch.tensor(list(correct.values()))
claims(
    (
        tr("generate writes what our loop writes.", "generate 写出的和手写循环一样。"),
        so_far[:, 1:] == generate(writer, full_stop, 9),
    ),
    (
        tr("At temperature 0 all 100 sentences are the same.", "温度为 0 时，100 句完全相同。"),
        max(next(iter(different.values()))) == 1,
    ),
    (
        tr("From temperature 1 to 2, the share of correct sentences falls by over 20 points.", "温度为 2 时，正确的句子比温度为 1 时少 20 句以上。"),
        by_temperature[-2].min() > by_temperature[-1].max() + 20,
    ),
)

# %% [markdown]
r"""
Temperature 0 means greedy decoding: the sentence is correct, but it is the same every time. At 1 the sentences are varied and mostly correct. At 2 the model often draws tokens to which it gave a low probability, and many sentences break the rules.

## Real text

Real text has no known floor, so we compare with two **baselines** that only count. The **unigram** model knows how common each character is. The **bigram** model knows how often each character follows each other one. To beat it, a model must use more than the last character.

As in lesson 1, you can set `MY_TEXT` in the notebook to any plain-text file from 400 characters to 10 MB. Until you do, the model learns from about 200,000 characters of Python's documentation. To train for longer, raise `STEPS`.

<!-- zh -->

温度趋于 0 就成了贪心解码，所以约定用温度 0 表示它：句子是对的，但每次都是同一句。温度为 1 时，句子多种多样，而且大多是对的。温度为 2 时，模型常常抽到概率很低的 token，许多句子不再符合规则。

## 真实的文本

真实文本的下限是未知的，所以我们用两个只靠计数的模型作为**基线**（baseline）。**一元语法**（unigram）模型只知道每个字符有多常见；**二元语法**（bigram）模型知道每个字符后面跟着各个字符的频率。要胜过后者，模型就不能只看最后一个字符。

和第 1 课一样，可以在笔记本里把 `MY_TEXT` 改成任意纯文本文件（400 个字符到 10 MB）。在你修改之前，模型学习的是 Python 自带的英文文档，约 20 万个字符。想训练得更久，可以调大 `STEPS`。
"""

# %% tags=["varies"]
MY_TEXT = None
STEPS = 400

my_text = load_text(MY_TEXT) if MY_TEXT else python_documentation()
if MY_TEXT:
    print(tr("It begins:", "开头是："), my_text.strip().splitlines()[0][:70])
mine = Corpus(my_text)

torch.manual_seed(SEEDS[0])
design = {"width": 64, "context_length": 48, "positions": "rotary"}
my_model = make_decoder(len(mine.vocabulary), **design, **LLAMA_STYLE)
fit(my_model, lambda n: mine.batch(n, 48), STEPS, batch_size=8, lr=5e-3)

unseen = mine.batch(256, min(48, len(mine.held_out)), held_out=True)
show(tr("unigram loss:           ", "一元语法模型的损失："), mine.unigram_loss())
show(tr("bigram, held-out loss:  ", "二元语法模型，留出集损失："), mine.bigram_loss())
show(tr("decoder, held-out loss: ", "解码器，留出集损失："), next_token_loss(my_model(unseen), unseen))
show(tr("decoder, training loss: ", "解码器，训练损失："), torch.tensor(my_model.losses[-20:]).mean())

# %% tags=["varies"]
prompts = mine.prompts(4, 4)  # from the held-out part // 取自留出集
endings = generate(my_model, prompts, 44, temperature=0.6, seed=SEEDS[0])

for prompt, ending in zip(prompts, endings, strict=True):
    print(repr(mine.vocabulary.decode(prompt)), "→", repr(mine.vocabulary.decode(ending)))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("On held-out text, the decoder beats the bigram counts by over 0.3.", "在留出集上，解码器的损失比二元语法模型低 0.3 以上。"),
        next_token_loss(my_model(unseen), unseen) < mine.bigram_loss() - 0.3,
    ),
)

# %% [markdown]
r"""
On text that it has never seen, the model clearly beats the bigram counts. After a few seconds of training it spells the most common words and invents the others, and its sentences have no meaning. If the held-out loss is far above the training loss, the model has memorised its training text. This is called **overfitting**, and the usual remedy is more text. (If a file has over 3,000 different characters, the rarest are read as □.)

## Reading an unfamiliar block

Real code will not use our names. Three functions are new here: `unbind(2)` splits a tensor along axis 2, `rsqrt` is one divided by the square root, and `einsum` multiplies tensors whose axes are named by letters. It sums over each letter that does not appear after the arrow, so `einsum("ic,jc->ij", q, k)` is `q @ k.T`. The block below is correct. **Predict**, from reading it:

1. Where is the mask built, where is it applied, and what does `True` mean?
2. Where are the two residual additions?
3. Which norm is it, and is it Pre-Norm or Post-Norm?
4. Is the feed-forward network gated?

<!-- zh -->

在从未见过的文本上，模型明显胜过了二元语法模型。只训练几秒钟，它就能拼对最常见的单词，其余的单词多是编造的，句子也还没有意义。如果留出集损失远高于训练损失，说明模型只是记住了训练文本，这叫**过拟合**（overfitting），通常的对策是增加文本。中文的字符种类多，需要的文本也更长，可以用一部长篇小说试试。（不同的字符超过 3000 个时，最少见的那些会被读成 □。）

## 阅读陌生的块

真实的代码不会沿用我们的命名。这里有三个新函数：`unbind(2)` 沿第 2 维拆开；`rsqrt` 是平方根的倒数；`einsum` 是用字母给各维起名的乘法，箭头后面没出现的字母就被求和消掉，例如 `einsum("ic,jc->ij", q, k)` 就是 `q @ k.T`。下面这个块是正确的，请读代码，**先猜一猜**：

1. 掩码在哪里构造，在哪里施加？`True` 表示什么？
2. 两次残差相加在哪里？
3. 用的是哪种归一化？是 Pre-Norm 还是 Post-Norm？
4. 前馈网络带门控吗？
"""


# %%
class Cell(nn.Module):
    def __init__(self, c, n):
        super().__init__()
        self.n, self.w_in, self.w_out = n, nn.Linear(c, 3 * c), nn.Linear(c, c)
        self.w1, self.w2 = nn.Linear(c, 4 * c), nn.Linear(4 * c, c)

    def fix(self, u):
        u = u - u.mean(-1, keepdim=True)
        return u * ((u * u).mean(-1, keepdim=True) + 1e-5).rsqrt()

    def forward(self, u):
        b, t, c = u.shape
        a, k, v = self.w_in(u).view(b, t, 3, self.n, -1).unbind(2)
        e = torch.einsum("bihc,bjhc->bhij", a, k) * (c // self.n) ** -0.5
        ban = torch.ones(t, t, dtype=torch.bool).triu(1)
        p = (e + torch.zeros(t, t).masked_fill(ban, -torch.inf)).softmax(-1)
        r = self.w_out(torch.einsum("bhij,bjhc->bihc", p, v).flatten(2))
        u = self.fix(r + u)
        return self.fix(self.w2(F.gelu(self.w1(u))) + u)


# %% [markdown]
r"""
We can test your answers. We describe a block to `make_block`, copy the unfamiliar block's weights into it, and compare the outputs. The cell tries each norm with each placement, and only one combination can match.

<!-- zh -->

这些答案是可以检验的：用 `make_block` 按你的判断搭一个块，把陌生的块的权重复制进去，再比较两者的输出。下面的单元格把两种归一化和两种归一化位置的组合都试一遍，能对上的只有一种。
"""

# %% tags=["reveal"]
unfamiliar = Cell(32, 4)


def as_ours(norm, order):
    ours = make_block(32, 4, norm=norm, order=order, ffn="gelu")
    ours.attention.output = unfamiliar.w_out
    ours.ffn.up, ours.ffn.down = unfamiliar.w1, unfamiliar.w2
    for n, part in enumerate([ours.attention.query, ours.attention.key, ours.attention.value]):
        third = slice(32 * n, 32 * n + 32)  # w_in is three matrices in one // w_in 是三个矩阵拼成的
        part.weight = nn.Parameter(unfamiliar.w_in.weight[third])
        part.bias = nn.Parameter(unfamiliar.w_in.bias[third])
    return compare(ours(x, mask), unfamiliar(x))


readings = {}
for order in ("pre", "post"):
    readings[order] = {kind: as_ours(kind, order) for kind in ("layer", "rms")}
table("norm \\ order", readings)

# %% [markdown]
r"""
The mask is `ban`, and its `True` means *hidden*, the opposite of ours; it is added as 0 or −∞ just before the softmax. The residuals are `r + u` and the last `+ u`. `fix` subtracts the mean, so it is LayerNorm (without $\gamma$ and $\beta$), and it wraps each sum, so this is Post-Norm. The feed-forward network has two matrices and no gate.

The same method works on most decoders. **Find the softmax**, and look just above it for the mask. **Find the two plus signs**, and see whether the norm is inside the branch or around the sum. **Look for a subtracted mean**, which tells LayerNorm from RMSNorm. Lesson 10 applies it to the source of real models.

## Recap

- A block is norm, attention, add; norm, feed-forward, add. Its output has its input's shape.
- Heads are separate attentions on slices of $Q$, $K$ and $V$. Causal and padding masks merge with AND.
- One attention layer ignores the order of the tokens that it sees. A positional encoding supplies it: learned, sinusoidal or RoPE.
- A decoder is an embedding, blocks, a final norm and an LM head. A block has about $12 d_\text{model}^2$ parameters, two thirds of them in the feed-forward network.
- Without residual connections, even four blocks can fail to train.

That completes the core of the course. In the exercises you fix bugs in broken blocks, and put your own attention, norm and residual step into this model. Lesson 6 moves from training a model to using it.

<!-- zh -->

掩码是 `ban`，它的 `True` 表示**挡住**，和我们的约定正好相反；它以 0 或 −∞ 的形式，紧挨在 softmax 之前加到分数上。两次残差是 `r + u` 和最后的 `+ u`。`fix` 减去了均值，所以是 LayerNorm（不带 $\gamma$ 和 $\beta$）；它包在相加的结果外面，所以是 Post-Norm。前馈网络只有两个矩阵，没有门控。

这套方法适用于大多数解码器：**先找 softmax**，掩码就在它上面不远处；**再找两个加号**，看归一化是在支路里，还是作用于相加的结果；**最后看有没有减均值**，以区分 LayerNorm 和 RMSNorm。第 10 课会用它来读真实模型的源码。

## 小结

- 一个块就是：归一化、注意力、相加；归一化、前馈、相加。输出和输入的形状相同。
- 多头就是在 $Q$、$K$、$V$ 的各段上分别做注意力。因果掩码和填充掩码用“与”合并。
- 单个注意力层不区分它所看到的 token 的先后。顺序由位置编码提供，常见的有可学习的位置嵌入、正弦位置编码和 RoPE。
- 解码器由嵌入、若干个块、最终归一化层和语言模型头组成。一个块约有 $12 d_\text{model}^2$ 个参数，其中三分之二在前馈网络里。
- 没有残差连接，哪怕只有四个块，也可能训练不起来。

课程的核心内容到这里就讲完了。在练习里，你要修复几个写错的块，再把自己写的注意力、归一化和残差步骤装进这个模型。第 6 课从训练模型转向使用模型。
"""

# %% [markdown]
r"""
## Further reading

- Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). You can now read all of Section 3, which has multi-head attention, the feed-forward network and the sinusoidal encoding, with the symbols that you met here. Compare its Figure 1 with our diagram: it has an encoder too, and it is Post-Norm.
- Dong et al. (2021), [Attention is Not All You Need: Pure Attention Loses Rank Doubly Exponentially with Depth](https://arxiv.org/abs/2103.03404). The paper proves that rank collapse happens very quickly in a stack of attention alone. Look for how residual connections, which it calls skip connections, work against it.
- Shazeer (2020), [GLU Variants Improve Transformer](https://arxiv.org/abs/2002.05202). This short paper compares SwiGLU and other gated linear units (GLUs) with the classic feed-forward network, and calls SiLU Swish. Find where it cuts $d_\text{ff}$ to two thirds to keep the number of parameters equal, which turns a factor of 4 into $8/3$.
- Haviv et al. (2022), [Transformer Language Models without Positional Encodings Still Learn Positional Information](https://arxiv.org/abs/2203.16634). This is your second ablation, on large models and real text. Look for the comparison with masked language models, which have no causal mask and fail without a positional encoding.

<!-- zh -->

## 延伸阅读

- Vaswani 等（2017），[Attention Is All You Need](https://arxiv.org/abs/1706.03762)。现在你可以读完整个第 3 节了，其中有多头注意力、前馈网络和正弦位置编码，所用的符号与本课相同。请把它的图 1 与我们的结构图对照：它多了一个编码器，而且是 Post-Norm 结构。
- Dong 等（2021），[Attention is Not All You Need: Pure Attention Loses Rank Doubly Exponentially with Depth](https://arxiv.org/abs/2103.03404)。论文证明，只堆叠注意力层时，秩坍缩会发生得极快。可以重点看残差连接（文中称 skip connection）是怎样抑制它的。
- Shazeer（2020），[GLU Variants Improve Transformer](https://arxiv.org/abs/2002.05202)。这篇短文比较了 SwiGLU 等门控线性单元（gated linear unit，GLU）与经典的前馈网络，文中的 Swish 就是 SiLU。为保持参数量不变，作者把 $d_\text{ff}$ 缩小到三分之二，4 倍于是变成了 $8/3$ 倍。
- Haviv 等（2022），[Transformer Language Models without Positional Encodings Still Learn Positional Information](https://arxiv.org/abs/2203.16634)。这篇论文在大模型和真实文本上做了本课的第二个消融实验。可以重点看与掩码语言模型的对比：后者没有因果掩码，去掉位置编码就学不会了。
"""
