# %% [markdown]
r"""
# 5 · Assembling the block

A large language model is one small **block** (a layer), repeated. We now have nearly all of its parts: masked attention, a norm and a residual connection. **How few lines does it take to put them together, and would you recognise them in a stranger's code?**

In about an hour you will be able to:

- write the six steps of a decoder block, and give the shape at each;
- explain heads, SwiGLU and the merged mask;
- stack blocks into a language model, train it, follow a sentence through it, and sample from it;
- find the mask, the norms and the residuals in a block that you have never seen.

<!-- zh -->

# 5 · 组装解码器块

大语言模型，就是把同一个**块**（block，也就是一层；它不同于泛指的 PyTorch“模块”）重复很多遍。它的零件我们差不多都有了：带掩码的注意力、归一化、残差连接。**把它们拼起来最少要几行代码？换成别人写的代码，你还认得出来吗**？

用大约一小时，你将学会：

- 写出解码器块的六个步骤，并说出每一步的形状；
- 解释多头、SwiGLU 和合并后的掩码；
- 把块叠成语言模型，训练它，跟着一句话走完全程，再从中采样；
- 在一份从没见过的代码里找出掩码、归一化和残差。
"""

# %%
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import Block, attention, causal_mask, generate, load_text, make_block
from lecture_lib import make_decoder, next_token_loss, padding_mask, pre_norm, set_language, train
from lecture_lib.display.diagrams import plot_block
from lecture_lib.display.figures import plot_losses, plot_matrices
from lecture_lib.display.parts import plot_gate
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.display.walkthrough import walkthrough
from lecture_lib.experiments import grammar
from lecture_lib.experiments.corpus import Corpus
from lecture_lib.experiments.passages import course_text
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import count_parameters
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(3)

# %%
plot_block()

# %% [markdown]
r"""
This is the whole block, as LLaMA has it: lesson 4's Pre-Norm step, twice. Attention moves information *between* positions; the feed-forward network then works on each position *alone*. Boxes 2 and 5 still hold something new, so we open them first.

## Box 2: several heads

One softmax can look for only one kind of thing at a time. **Multi-head attention** cuts the query, key and value vectors into slices, and runs a separate attention on each slice. The number of features a token has is the model's **width**; with width 32 and 4 heads, each head works on 8.

We use 2 sentences of 5 tokens, so that no two dimensions are equal and a mix-up shows in the shapes. `make_block` builds the library's block from words; its `query`, `key` and `value` are linear layers, lesson 1's three matrices.

<!-- zh -->

这就是完整的块，LLaMA 用的正是这个样子：把第 4 课的 Pre-Norm 步骤做两遍。注意力负责在位置**之间**搬运信息，前馈网络再对每个位置**单独**加工。第 2 步和第 5 步里还有新东西，我们先把它们打开。

## 第 2 步：多个头

一个 softmax 一次只能找一类东西。**多头注意力**（multi-head attention）把查询、键、值向量切成几段，每一段各做一次注意力。每个 token 的特征数叫作模型的**宽度**（width）；宽度 32、4 个头时，每个头分到 8 个特征。

我们用 2 句话、每句 5 个 token。各个维度互不相等，哪里弄混了，从形状上就能看出来。`make_block` 按照文字描述搭出库里的块；它的 `query`、`key`、`value` 都是线性层，也就是第 1 课的那三个矩阵。
"""

# %%
torch.manual_seed(0)
LLAMA_STYLE = {"norm": "rms", "order": "pre", "ffn": "swiglu", "bias": False}
block = make_block(32, 4, **LLAMA_STYLE)
x, mask = torch.randn(2, 5, 32), causal_mask(5)  # (batch, time, width)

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
Four heads, four sets of weights, one triangle. They are untrained, so they differ only a little. A last matrix, `output`, mixes their results. The library gets the same answer without the loop, by making the heads a dimension of their own: (batch, heads, time, 8). Note that the $d$ in $\sqrt d$ is now the *head's* width, 8.

## Box 2: one merged mask

A batch needs two masks: causal (no future) and padding (no filler). A key may be seen only if *both* allow it, so they merge with a logical AND.

Say that a sentence has 3 real tokens, then 2 pads.

<!-- zh -->

四个头，四组权重，同一个三角形。它们还没训练过，所以差别不大。最后再由矩阵 `output` 把各头的结果混合起来。库里不用循环也能得到同样的结果，办法是让“头”自成一维：(batch, heads, time, 8)。注意，$\sqrt d$ 里的 $d$ 现在是**一个头**的宽度，也就是 8。

## 第 2 步：合并掩码

一批数据需要两种掩码：因果掩码（不看未来）和填充掩码（不看占位符）。一个键要**两者都**允许才能被看到，所以用逻辑“与”把它们合并。

比如，一句话有 3 个真实 token，后面跟着 2 个填充。
"""

# %%
real = padding_mask([3], 5)[0]  # True on real tokens // 真实 token 处为 True

plot_matrices({tr("Causal", "因果掩码"): mask, tr("Padding", "填充掩码"): real.expand(5, 5), tr("Merged", "合并之后"): mask & real})

# %% [markdown]
r"""
Only three cells went, and all of them are in the pads' own rows. Does padding on the right then matter at all? Hold that thought for lesson 6. In a batch each sentence has its own padding, which is exercise 5.

## Box 5: the feed-forward network

The classic **feed-forward network** (FFN) widens each vector, usually four times, bends it with a curve such as GELU (an **activation function**), and narrows it again. Without the bend, two matrices would do no more than one. **SwiGLU** widens twice, and lets one copy act as a gate on the other, feature by feature:

$$\text{FFN}(x) = W_\text{down}\, \text{GELU}(W_\text{up}\, x)$$

$$\text{SwiGLU}(x) = W_\text{down} \big(\text{SiLU}(W_\text{gate}\, x) \odot W_\text{up}\, x\big)$$

Here $\text{SiLU}(z) = z / (1 + e^{-z})$, and $\odot$ multiplies element by element. With three matrices in place of two, SwiGLU widens by only $8/3$, to keep the same size.

<!-- zh -->

只少了三格，而且全都在填充位置自己的那两行里。那么，右侧填充到底要不要紧？先记着这个问题，第 6 课再回答。一批数据里，每句话的填充各不相同，这就是练习 5。

## 第 5 步：前馈网络

经典的**前馈网络**（feed-forward network，FFN）先把每个向量加宽（通常是四倍），用 GELU 之类的曲线（**激活函数**）“弯”一下，再缩回原来的宽度。少了这一弯，两个矩阵的本事并不比一个大。**SwiGLU** 则加宽两份，让其中一份逐个特征地给另一份当“门”：

$$\text{FFN}(x) = W_\text{down}\, \text{GELU}(W_\text{up}\, x)$$

$$\text{SwiGLU}(x) = W_\text{down} \big(\text{SiLU}(W_\text{gate}\, x) \odot W_\text{up}\, x\big)$$

其中 $\text{SiLU}(z) = z / (1 + e^{-z})$，$\odot$ 表示逐元素相乘。矩阵从两个变成了三个，为了保持参数量不变，SwiGLU 只加宽到 $8/3$ 倍。
"""

# %%
print(tr("widened from 32 to", "宽度从 32 加宽到"), block.ffn.up.out_features)
print(tr("one position alone, against all at once:", "单算一个位置，与一起算相比："), compare(block.ffn(x[:, 2]), block.ffn(x)[:, 2]))
plot_gate()

# %% [markdown]
r"""
The two curves are nearly the same. The news is on the right: the gate sets the *slope*, from wide open to shut, so one feature can decide how much of another gets through.

## The six steps

Follow the thick line in the picture at the top. Nothing ever replaces `x`: each sublayer reads the sum so far, through its norm, and *adds* one more term to it. That running sum is called the **residual stream**. Here it is as a list of terms:

<!-- zh -->

两条曲线几乎一样，新意在右图：门决定的是**斜率**，从全开到全关。于是，一个特征就能决定另一个特征通过多少。

## 六个步骤

顺着开头那张图里的粗线看：`x` 从来没有被替换掉。每个子层都隔着自己的归一化，读取到目前为止的总和，再往上**加**一项。这个不断累加的和叫**残差流**（residual stream）。下面把它的各项列出来：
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
All three terms have one shape, which is what lets us add them and lets us stack blocks. The two added terms are small here, but only because the block is untrained and we fed it large random numbers. In a trained model they can be much larger than the `x` that it starts from, as you will see below.

**Your turn.** [Exercise 7](../exercises/05_block_assembly.ipynb) has the six steps line by line, with two faults for you to find from the picture. Then open the library's block. Its `forward` pairs each sublayer with its norm, and hands the pairs to the block's **wiring**, the function that adds them up. By default that is `pre_norm`, whose two lines with a plus sign are the six steps. The library has no other copy of them: they have run in every Pre-Norm model so far, and in lesson 7 they run GPT-2's and LLaMA's real weights. Another wiring, such as lesson 4's `post_norm`, gets the same pairs.

<!-- zh -->

三项的形状完全相同；正因如此，才能相加，才能把块一层层叠起来。这里加上去的两项都比较小，但这只是因为块还没有训练，而输入又是较大的随机数。在训练好的模型里，它们可以比最初的 `x` 大得多，后面就会看到。

**轮到你了**。[练习 7](../../exercises/zh/05_block_assembly.ipynb) 把六个步骤逐行写了出来，其中有两处错误，请对照示意图找一找。然后再打开库里的块：它的 `forward` 给每个子层配上各自的归一化，再交给块的**连线方式**（wiring），也就是负责把它们加起来的那个函数。默认用的是 `pre_norm`，其中带加号的两行就是这六个步骤。库里没有第二份：到目前为止的每个 Pre-Norm 模型运行的都是这两行；第 7 课里，运行 GPT-2 和 LLaMA 真实权重的也是它们。换成别的连线方式，比如第 4 课的 `post_norm`，拿到的仍是同样的子层和归一化。
"""

# %%
show_source(Block.forward, pre_norm, after="7")

# %% [markdown]
r"""
## From blocks to a model

Three things turn a stack of blocks into a language model. An **embedding** table gives each token id a vector, and a second table adds a vector for its position, since attention's scores know nothing of order. After the blocks comes the **final norm** that Pre-Norm needs. Last, one matrix, the **output head** (no relation to attention's heads), turns each vector into a logit for every token of the vocabulary. The position table has `context_length` rows, the most tokens that the model can take.

<!-- zh -->

## 从块到模型

要把一摞块变成语言模型，还差三样东西。**嵌入**（embedding）表给每个 token 编号配一个向量；注意力打分时并不知道先后顺序，所以再用另一张表加上位置向量。所有块之后，是 Pre-Norm 少不了的**末端归一化**。最后是一个矩阵，叫**输出头**（output head，和注意力的“头”无关），它把每个向量变成词表里各个 token 的 logit。位置表共有 `context_length` 行，这就是模型一次最多能处理的 token 数（上下文长度）。
"""

# %%
corpus = Corpus(grammar.sample_text())


def small_model():
    size = {"width": 32, "n_layers": 4, "context_length": 48}
    return make_decoder(len(corpus.vocabulary), **size, **LLAMA_STYLE)


model, ids = small_model(), corpus.batch(2, 5)

h = model.stack.tokens(ids) + model.stack.positions(torch.arange(5))  # (2, 5, 32)
for one_block in model.stack.blocks:
    h = one_block(h, mask)
logits = model.head(model.stack.final_norm(h))

print("ids", tuple(ids.shape), "→ h", tuple(h.shape), "→ logits", tuple(logits.shape))
print(tr("against model(ids):", "与 model(ids) 相比："), compare(logits, model(ids)))

# %% [markdown]
r"""
## Counting parameters

**Predict.** Which has more weights, attention or the feed-forward network?

<!-- zh -->

## 数一数参数

**先猜一猜**：注意力和前馈网络，谁的参数更多？
"""

# %% tags=["reveal"]
blocks = model.stack.blocks
counts = {
    tr("token and position tables", "token 表和位置表"): count_parameters(model.stack.tokens) + 48 * 32,
    tr("attention", "注意力"): 4 * count_parameters(blocks[0].attention),
    tr("feed-forward", "前馈网络"): 4 * count_parameters(blocks[0].ffn),
    tr("norms", "归一化"): 9 * count_parameters(blocks[0].ffn_norm),
    tr("output head", "输出头"): count_parameters(model.head),
}
shares = {part: count / count_parameters(model) for part, count in counts.items()}

table(tr("Part", "部件"), {tr("Parameters", "参数量"): counts, tr("Share", "占比"): shares}, style=".0%")

# %% [markdown]
r"""
The feed-forward network has twice as many. At width $d$, attention has four $d \times d$ matrices, and the feed-forward network two of $d \times 4d$ or their equivalent. So a block holds about $4d^2 + 8d^2 = 12d^2$ weights, a rule that scales: 32 blocks of width 4096 make 6.4 billion, most of a "7B" model. The norms, for all their effect, are a rounding error.

<!-- open -->

The token table and the output head have the same shape, (vocabulary, width). Many models use *one* matrix for both, which is called **weight tying**. With a large vocabulary it matters. Here is the count for GPT-2, which has 12 blocks of width 768, 50,257 tokens and 1,024 positions:

<!-- zh -->

前馈网络的参数是注意力的两倍。宽度为 $d$ 时，注意力有四个 $d \times d$ 的矩阵，前馈网络相当于两个 $d \times 4d$ 的矩阵，所以一个块大约有 $4d^2 + 8d^2 = 12d^2$ 个参数，这条规律放大了也成立：宽度 4096、32 个块就是 64 亿，占了一个“7B”模型的绝大部分。归一化的作用那么大，参数却只是个零头。

<!-- open -->

token 表和输出头的形状相同，都是 (词表大小, 宽度)。许多模型干脆让两者共用**同一个**矩阵，这叫**权重绑定**（weight tying）。词表一大，差别就很可观。下面来数一数 GPT-2：它有 12 个宽度为 768 的块、50257 个 token 和 1024 个位置。
"""

# %%
with torch.device("meta"):  # shapes only, no memory // 只有形状，不占内存
    gpt2 = make_decoder(50_257, width=768, n_heads=12, n_layers=12, context_length=1024)

print(tr("with a head of its own:", "输出头独立时："), f"{count_parameters(gpt2):,}")
gpt2.head.weight = gpt2.stack.tokens.weight
print(tr("tied, as published:    ", "绑定之后（即发布的版本）："), f"{count_parameters(gpt2):,}")

# %% [markdown]
r"""
## Train it, and break it

We train the model on lesson 1's language. Beside it we train one whose steps 3 and 6 *replace* `x` instead of adding to it. It has exactly the same parameters.

**Predict.** With only four blocks, will the two plus signs be missed?

<!-- zh -->

## 训练它，再弄坏它

我们用第 1 课的小语言来训练这个模型。同时再训练一个对照：它的第 3、6 步不是加到 `x` 上，而是直接**取代** `x`。两者的参数完全一样多。

**先猜一猜**：总共才四个块，少了这两个加号，要紧吗？
"""


# %%
def no_residual(x, steps):
    for norm, sublayer in steps:
        x = sublayer(norm(x))
    return x


def fit(model, corpus, steps, length, lr):
    def batch_loss():
        windows = corpus.batch(8, length)
        return next_token_loss(model(windows), windows)

    model.losses = train(model, batch_loss, steps, lr=lr, warmup=10, cooldown=steps // 2)
    return model


# %% tags=["reveal", "varies"]
def trained(wiring):
    rewired = small_model()
    for each in rewired.stack.blocks:
        each.wiring = wiring
    return fit(rewired, corpus, steps=120, length=34, lr=1e-2)


WHOLE = tr("the six steps", "完整的六步")
models = over_seeds(trained, {WHOLE: pre_norm, tr("no residuals", "去掉残差"): no_residual}, SEEDS)

plot_losses(measure(lambda m: m.losses, models), {tr("entropy floor", "熵下限"): grammar.entropy()})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
ends = torch.tensor([[m.losses[-10:] for m in group] for group in models.values()]).mean(dim=-1)
claims(
    (
        tr("The full block ends within 0.1 of the floor.", "完整的块停在下限附近，相差不到 0.1。"),
        ends[0] < grammar.entropy() + 0.1,
    ),
    (
        tr("Without residuals, every seed ends over 0.5 higher.", "去掉残差，每个种子都高出 0.5 以上。"),
        ends[1].min() > ends[0].max() + 0.5,
    ),
)

# %% [markdown]
r"""
The full block reaches the floor. Without residuals, the model stalls, as deep Post-Norm did in lesson 4. Untrained attention is close to a plain average, as the four heads above showed, so each block blurs the tokens together, and nothing carries a token's own identity to the top.

## One sentence, all the way through

We now have every part, so let us watch them work. The sentence is 今天小猫在家里吃, "today the kitten, at home, eats", and the language lets it go on in three ways, equally likely: 苹果 (an apple), 米饭 (rice) or 面条 (noodles). We train four decoders of two blocks each: with and without the causal mask, in either norm order.

<!-- zh -->

完整的块降到了下限；去掉残差，模型就像第 4 课的深层 Post-Norm 一样停滞了。从前面那四个头可以看到，没训练过的注意力差不多就是求平均，于是每个块都把各个 token 搅得更浑，却没有哪条路能把一个 token 自己的身份带到顶层。

## 跟着一句话走完全程

零件已经齐了，现在看看它们怎样配合。例句是“今天小猫在家里吃”，按这种小语言的规则，后面有三种接法，机会均等：苹果、米饭、面条。我们训练四个解码器，每个都有两个块：有因果掩码的、没有的，各配两种归一化顺序。
"""


# %%
def two_blocks(masked, order):
    torch.manual_seed(SEEDS[0])
    style = LLAMA_STYLE | {"order": order}
    small = make_decoder(len(corpus.vocabulary), width=32, context_length=16, **style)
    small.stack.causal = masked
    return fit(small, corpus, steps=250, length=16, lr=1e-2)


SENTENCE = "今天小猫在家里吃"

# %% [markdown]
r"""
Press › to take one step. Look for three things on the way:

1. In which steps can one row learn of another? Untick the mask there, and watch the weights.
2. What happens to the size of `x` from one `+` to the next, in each order?
3. At the last step, switch the mask off and on. Which model is surer of itself, and which is right?

<!-- zh -->

每按一次 › 就前进一步。一路上请留意三件事：

1. 哪几步里，一行能得知另一行的内容？在那里取消勾选掩码，看看权重怎么变。
2. 从一个 `+` 到下一个 `+`，`x` 的大小怎样变化？两种顺序一样吗？
3. 走到最后一步，把掩码关掉再打开。哪个模型更有把握？哪个才是对的？
"""

# %% tags=["live", "front-page"]
four = {}
for masked in (True, False):
    for order in ("pre", "post"):
        four[masked, order] = two_blocks(masked, order)

walkthrough(four, SENTENCE, corpus.vocabulary)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
sentence_ids, foods = corpus.vocabulary.encode(SENTENCE), corpus.vocabulary.encode("苹米面")
guesses = torch.stack([each(sentence_ids[None])[0].softmax(dim=-1) for each in four.values()])
of_kitten = guesses[:, 1, sentence_ids[2]]
claims(
    (
        tr("With the mask, each of the three foods gets between 20% and 50%.", "有掩码时，三种食物各得 20% 到 50%。"),
        (guesses[:2, -1, foods] - 0.35).abs() < 0.15,
    ),
    (
        tr("After 今天, 小 gets under 30% with the mask, and over 70% without.", "“今天”之后的“小”，有掩码时不到 30%，没有掩码时超过 70%。"),
        of_kitten[:2].max() < 0.3 and of_kitten[2:].min() > 0.7,
    ),
)

# %% [markdown]
r"""
<details>
<summary>What to see: open it once you have looked</summary>

Rows meet only in attention; every other step treats each row alone. In Pre-Norm, `x` starts small and the additions pile up in it, while in Post-Norm each sum is scaled back at once.

At the last step, look at the row of 天. The subject comes next, one of six, so an honest model can give its favourite only about a sixth, and the masked model does. The unmasked one is nearly sure of 小, because it can see 小 in the next row. At the end of the sentence there is nothing to copy. There the masked model shares its bet about evenly among the three foods, which is right, and whatever the unmasked one prefers has no ground.

</details>

## Sampling

To write, take the logits at the last position, pick a token, append it and repeat. Always picking the likeliest is **greedy** decoding. **Sampling** draws from the softmax instead, after dividing the logits by a **temperature**: below 1 is more cautious, above 1 more reckless.

<!-- zh -->

<details>
<summary>该看到什么：自己看过之后再打开</summary>

各行只在注意力里相遇，其余每一步都是各算各的。在 Pre-Norm 里，`x` 起初很小，一次次相加都累积在它身上；在 Post-Norm 里，每次相加之后立刻又被缩放回去。

走到最后一步，看“天”那一行。接下来是主语，六选一，诚实的模型最多只能给它最看好的那个六分之一左右，有掩码的模型正是如此。没有掩码的模型却几乎认定是“小”，因为它看得见下一行的“小”。到了句末，就没有东西可抄了：有掩码的模型把概率大致平分给三种食物，这才是对的；没有掩码的模型不管偏爱哪一个，都没有根据。

</details>

## 采样

写文本的办法是：取最后一个位置的 logits，挑一个 token 接上去，再重复。每次都挑概率最大的，叫**贪心**（greedy）解码。**采样**（sampling）则按 softmax 给出的概率随机抽取，抽之前先把 logits 除以**温度**（temperature）：小于 1 更保守，大于 1 更冒进。
"""

# %% tags=["varies"]
writer, full_stop = models[WHOLE][0], corpus.vocabulary.encode("。")[None]

text = full_stop
for _ in range(11):
    likeliest = writer(text)[:, -1].argmax(dim=-1, keepdim=True)
    text = torch.cat([text, likeliest], dim=1)

print(tr("by hand: ", "手写循环："), corpus.vocabulary.decode(text[0, 1:]))
print("generate:", corpus.vocabulary.decode(generate(writer, full_stop, 11)[0]))

# %% [markdown]
r"""
The library's `generate` is that loop. Now 100 sentences at each of three temperatures:

<!-- zh -->

库里的 `generate` 就是这个循环。下面在三种温度下各写 100 句：
"""


# %% tags=["varies"]
def writings(model, temperature):
    written = generate(model, full_stop.expand(100, 1), 11, temperature=temperature, seed=0)
    return [corpus.vocabulary.decode(row) for row in written]


samples = {heat: [writings(m, heat) for m in models[WHOLE]] for heat in (0.0, 1.0, 2.0)}
correct = measure(lambda texts: 100 * grammar.share_grammatical(texts), samples)
different = measure(lambda texts: len(set(texts)), samples)

examples = {heat: " ".join(samples[heat][0][:2]) for heat in samples}
columns = {tr("Two samples", "两个样本"): examples, tr("Grammatical (%)", "合乎语法（%）"): correct, tr("Different", "不重样的"): different}
table(tr("Temperature", "温度"), columns, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_heat = torch.tensor(list(correct.values()))
claims(
    (
        tr("generate writes what our loop writes.", "generate 写出的和手写循环一样。"),
        text[:, 1:] == generate(writer, full_stop, 11),
    ),
    (
        tr("At temperature 0 all 100 sentences are the same.", "温度为 0 时，100 句完全相同。"),
        max(next(iter(different.values()))) == 1,
    ),
    (
        tr("Temperature 2 is over 20 points less grammatical than 1.", "温度 2 比温度 1 的合语法比例低 20 个百分点以上。"),
        by_heat[-2].min() > by_heat[-1].max() + 20,
    ),
)

# %% [markdown]
r"""
Temperature 0 is greedy: correct, but the same sentence every time. At 1 the model is varied and mostly right. At 2 it draws tokens that it knows to be unlikely, and the grammar falls apart.

## Your own text

As in lesson 1, set `MY_TEXT` to any plain-text file from 400 characters to 10 MB. Until you do, the model learns from the paragraphs of this course, and tries to write more of them.

<!-- zh -->

温度为 0 就是贪心：句子是对的，可每次都是同一句。温度为 1 时，花样很多，而且大多是对的。到了 2，模型明知不大可能的 token 也照抽不误，语法就散架了。

## 换成你自己的文本

和第 1 课一样，把 `MY_TEXT` 改成任意纯文本文件（400 个字符到 10 MB）。在你修改之前，模型学的是本课程各课的正文，学完再试着往下写。
"""

# %% tags=["varies"]
MY_TEXT = None
STEPS = 800

my_text = load_text(MY_TEXT) if MY_TEXT else course_text()
print(tr("It begins:", "开头是："), my_text.strip().splitlines()[0][:70])
mine = Corpus(my_text)

torch.manual_seed(SEEDS[0])
my_model = make_decoder(len(mine.vocabulary), width=64, context_length=48, **LLAMA_STYLE)
fit(my_model, mine, STEPS, length=48, lr=5e-3)

unseen = mine.batch(32, min(48, len(mine.held_out)), held_out=True)
show(tr("loss from character counts alone:", "只靠字频的损失："), mine.unigram_loss())
show(tr("training loss:", "训练损失："), sum(my_model.losses[-20:]) / 20)
show(tr("held-out loss:", "留出集损失："), next_token_loss(my_model(unseen), unseen))

# %% tags=["varies"]
prompts = mine.prompts(4, 8)  # from the held-out part // 取自留出集
endings = generate(my_model, prompts, 40, temperature=0.6, seed=0)

for prompt, ending in zip(prompts, endings, strict=True):
    print(repr(mine.vocabulary.decode(prompt)), "→", repr(mine.vocabulary.decode(ending)))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("On its training text, the model beats character counts.", "在训练文本上，模型胜过了只靠字频。"),
        sum(my_model.losses[-20:]) / 20 < mine.unigram_loss(),
    ),
    (
        tr("On held-out text it does worse than on that.", "在留出集上，它不如在训练文本上。"),
        next_token_loss(my_model(unseen), unseen) > sum(my_model.losses[-20:]) / 20,
    ),
)

# %% [markdown]
r"""
A few seconds buy the look of the text, not its sense. Raise `STEPS` for more. If the held-out loss is far above the training loss, the model is memorising, and needs a longer file. (Past 3,000 different characters, the rarest are read as □.)

## A stranger's block

Real code will not use our names. Three spellings are new here: `unbind(2)` splits along axis 2, `rsqrt` is one over the root, and `einsum` is a product that names its axes by letters and sums over those missing after the arrow. The block below is correct. **Predict**, from reading it:

1. Where is the mask built, where is it applied, and what does `True` mean?
2. Where are the two residual additions?
3. Which norm is it, and is it Pre-Norm or Post-Norm?
4. Is the feed-forward network gated?

<!-- zh -->

几秒钟的训练只能学到文本的样子，学不到意思。想要更好，可以调大 `STEPS`。如果留出集损失远高于训练损失，说明模型在死记硬背，需要更长的文件。默认的中文正文正是这样：它很短，不同的字却很多，于是模型背下了训练文本，到了留出集上反而不如只靠字频。换一本小说试试。（不同的字符超过 3000 个时，最少见的那些会被读成 □。）

## 别人写的块

真实的代码可不会沿用我们的命名。这里有三种新写法：`unbind(2)` 沿第 2 维拆开；`rsqrt` 是平方根的倒数；`einsum` 是用字母给各维起名的乘法，箭头后面没出现的字母就被求和消掉。下面这个块是正确的，请读代码，**先猜一猜**：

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
A reading is a claim, so test it. Describe the block to `make_block`, copy the stranger's weights in, and compare. The cell tries every combination; only one can match.

<!-- zh -->

读出来的结论也是一种断言，同样要检验：把你的判断告诉 `make_block`，把别人的权重复制进去，再比较输出。下面的单元格把各种组合都试一遍，能对上的只有一种。
"""

# %% tags=["reveal"]
stranger = Cell(32, 4)


def as_ours(norm, order):
    ours = make_block(32, 4, norm=norm, order=order, ffn="gelu")
    ours.attention.output, ours.ffn.up, ours.ffn.down = stranger.w_out, stranger.w1, stranger.w2
    for n, part in enumerate([ours.attention.query, ours.attention.key, ours.attention.value]):
        third = slice(32 * n, 32 * n + 32)  # w_in is three matrices in one // w_in 是三个矩阵拼成的
        part.weight = nn.Parameter(stranger.w_in.weight[third])
        part.bias = nn.Parameter(stranger.w_in.bias[third])
    return compare(ours(x, mask), stranger(x))


readings = {}
for order in ("pre", "post"):
    readings[order] = {kind: as_ours(kind, order) for kind in ("layer", "rms")}
table("norm \\ order", readings)

# %% [markdown]
r"""
The mask is `ban`, and its `True` means *hidden*, the opposite of ours; it is added as 0 or −∞ just before the softmax. The residuals are `r + u` and the last `+ u`. `fix` subtracts the mean, so it is LayerNorm (without $\gamma$ and $\beta$), and it wraps each sum, so this is Post-Norm. The feed-forward network has two matrices and no gate.

The method works on any decoder. **Find the softmax** and look just above it for the mask. **Find the two plus signs** and see whether the norm is inside the branch or around the sum. **Look for a subtracted mean.** Then check that padding is masked too, and, if you are changing a trained model, that you have kept its norm and its order.

## Recap

- A block is norm, attention, add; norm, feed-forward, add. Its output has its input's shape.
- Heads are separate attentions on slices of the width. Causal and padding masks merge with AND.
- A model is embeddings, blocks, a final norm and an output head. A block has about $12d^2$ weights, two thirds of them in the feed-forward network.
- Without residuals, even four blocks can fail to train.

That completes the core of the course. In the exercises you hunt bugs in broken blocks, and put your own attention, norm and residual step into this model. Lesson 6 takes it from training to use.

<!-- zh -->

掩码是 `ban`，它的 `True` 表示**挡住**，和我们的约定正好相反；它以 0 或 −∞ 的形式，紧挨在 softmax 之前加到分数上。两次残差是 `r + u` 和最后的 `+ u`。`fix` 减去了均值，所以是 LayerNorm（不带 $\gamma$ 和 $\beta$）；它包在相加的结果外面，所以是 Post-Norm。前馈网络只有两个矩阵，没有门控。

这套方法对任何解码器都适用：**先找 softmax**，掩码就在它上面不远处；**再找两个加号**，看归一化是在支路里面，还是包在和的外面；**然后看有没有减均值**。最后确认填充也被挡住了；如果是在改一个训练好的模型，还要确认归一化的种类和顺序都没有变。

## 小结

- 一个块就是：归一化、注意力、相加；归一化、前馈、相加。输出和输入的形状相同。
- 多头就是在宽度的各个切片上分别做注意力。因果掩码和填充掩码用“与”合并。
- 模型 = 嵌入 + 若干块 + 末端归一化 + 输出头。一个块约有 $12d^2$ 个参数，其中三分之二在前馈网络里。
- 没有残差，哪怕只有四个块，也可能训练不起来。

课程的核心内容到这里就讲完了。在练习里，你要给写坏的块捉虫，再把自己写的注意力、归一化和残差步骤装进这个模型。第 6 课带它从训练走向使用。
"""

# %% [markdown]
r"""
## Further reading

- He et al. (2015), [Deep Residual Learning for Image Recognition](https://arxiv.org/abs/1512.03385). This paper made residual connections, which it calls shortcut connections, a standard part of deep networks. Its plain networks have none, and their training error rises when layers are added; compare them with the model from which you removed the two plus signs.
- Dong et al. (2021), [Attention is Not All You Need: Pure Attention Loses Rank Doubly Exponentially with Depth](https://arxiv.org/abs/2103.03404). You saw that blocks without residuals make the tokens' vectors more and more alike, which the paper calls rank collapse. It proves that this happens very quickly in a stack of attention alone, and shows that residual connections (skip connections) and feed-forward networks (MLPs) work against it.
- Shazeer (2020), [GLU Variants Improve Transformer](https://arxiv.org/abs/2002.05202). This short paper compares SwiGLU and other gated linear units (GLUs) with the classic feed-forward network; our width is its $d_\text{model}$, and our SiLU is its Swish. Find where it cuts the inner width $d_\text{ff}$ to two thirds to keep the number of parameters equal, which turns a factor of 4 into our $8/3$.
- Press and Wolf (2016), [Using the Output Embedding to Improve Language Models](https://arxiv.org/abs/1608.05859). The paper's input embedding is our token table, and its output embedding is our output head. You counted the parameters that weight tying saves; the authors show that it can also improve the predictions of a language model.

<!-- zh -->

## 延伸阅读

- He 等（2015），[Deep Residual Learning for Image Recognition](https://arxiv.org/abs/1512.03385)。残差连接（residual connection）因这篇论文而成为深层网络的标准部件，文中称之为捷径连接（shortcut connection）。没有这种连接的普通网络（plain network）加深之后，训练误差反而上升，可以与本课去掉两个加号的模型对照。
- Dong 等（2021），[Attention is Not All You Need: Pure Attention Loses Rank Doubly Exponentially with Depth](https://arxiv.org/abs/2103.03404)。本课看到，去掉残差连接后，各个 token 的向量会逐层趋同，文中称之为秩坍缩（rank collapse）。论文证明，只堆叠注意力层时坍缩极快，而残差连接（文中称 skip connection）和前馈网络（文中称 MLP，即多层感知机）能起到抑制作用。
- Shazeer（2020），[GLU Variants Improve Transformer](https://arxiv.org/abs/2002.05202)。这篇短文比较了 SwiGLU 等门控线性单元（gated linear unit，GLU）与经典的前馈网络；本课的宽度即文中的隐藏维度 $d_\text{model}$，SiLU 即文中的 Swish。为保持参数量不变，作者把中间层维度 $d_\text{ff}$ 缩小到三分之二，4 倍于是变成了本课的 $8/3$ 倍。
- Press 和 Wolf（2016），[Using the Output Embedding to Improve Language Models](https://arxiv.org/abs/1608.05859)。文中的输入嵌入（input embedding）就是本课的 token 嵌入表，输出嵌入（output embedding）就是输出头。你已经算过权重绑定（weight tying）能省下多少参数，作者的实验表明，它还能改善语言模型的预测效果。
"""
