# %% [markdown]
r"""
# Exercises 9 · Build your own

Here you write a whole decoder in plain PyTorch. Keep lesson 9, linked above, open beside this notebook: each of its sections prepares one exercise or a few.

In **part 1** you build a tokenizer and a decoder, train them, and generate text. It takes about two and a half hours, and the ablation at its end takes another half hour. In **part 2** your decoder takes GPT-2's weights, and then becomes a LLaMA with a KV cache. It also takes about two and a half hours. Each part can be done alone, and needs only the imports in the cell below.

Each check tests what your code *does*, so any correct design passes. A design that works but has a weakness passes with a warning that names it. If you are stuck in part 1, go on: the lesson names substitutes for the attention and the block, and part 2 begins with a decoder that you can copy. Exercises 16 to 18 need your own answers to the earlier LLaMA exercises.

<!-- zh -->

# 练习 9 · 自己动手

在这份练习里，你将只用 PyTorch 写出一个完整的解码器。请把第 9 课（链接在上方）放在旁边对照阅读，它的每一节都为一道或几道题做准备。

**第一部分**构建分词器和解码器，训练它们并生成文本，大约需要两个半小时，末尾的消融实验另需半小时。**第二部分**先让你的解码器载入 GPT-2 的权重，再把它改造成带 KV 缓存的 LLaMA，同样大约需要两个半小时。两部分可以分开做，各自只需要下面这个单元格里的 import。

每项检查只测试代码的**行为**，因此任何正确的设计都能通过。能够工作但有缺点的设计也会通过，同时得到一条指出缺点的提醒。在第一部分遇到困难时可以先往下做：课文给出了注意力和块的替代方案，第二部分的开头也有一个可以直接复制的解码器。第 16 至 18 题则要用到你自己在前面写的 LLaMA 部件。
"""

# %%
import math
from collections import Counter

import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import check, progress, set_language
from lecture_lib.display.figures import plot_losses
from lecture_lib.display.results import table
from lecture_lib.experiments import toy_language
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.grading.fallback_answers import mine
from lecture_lib.language import tr
from lecture_lib.probing.outputs import tensors_in

set_language(tr("en", "zh"))
torch.set_num_threads(1)  # small models run faster on one thread // 小模型用单线程运行更快

# %% [markdown]
r"""
## Part 1: from an empty cell to a model that generates text

### Exercise 1 · A character tokenizer

*warm-up · 6 min*

Return two functions for this `text`. `encode` converts a string of its characters into a list of ids, and `decode` converts such a list back into a string. If the text has n different characters, the ids are 0 to n − 1. They should be the same each time Python starts.

<!-- zh -->

## 第一部分：从空单元格到能生成文本的模型

### 第 1 题 · 字符分词器

*热身 · 6 分钟*

请根据 `text` 中出现的字符建立词表，并返回两个函数：`encode` 把字符串（只含这些字符）转换成编号列表，`decode` 把这样的列表还原成字符串。如果文本中有 n 个不同的字符，编号就是 0 到 n − 1。每次启动 Python，得到的编号都应当相同。
"""


# %%
def my_tokenizer(text):
    # <solution>
    characters = sorted(set(text))
    numbers = {character: n for n, character in enumerate(characters)}

    def encode(piece):
        return [numbers[character] for character in piece]

    def decode(ids):
        return "".join(characters[n] for n in ids)

    return encode, decode
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_tokenizer", my_tokenizer)

# %% [markdown]
r"""
### Exercise 2 · Byte-pair merges

*core · 15 min*

`ids` is a list. Make `n_merges` merges, and return the new list. For each merge, count *every* pair of neighbouring ids, and take the most frequent pair. If several are equally frequent, take the one that occurs first. Replace that pair with a new id wherever it occurs, from left to right. The first new id is `vocab_size`, the next is `vocab_size + 1`, and so on.

<!-- zh -->

### 第 2 题 · 字节对合并

*核心 · 15 分钟*

`ids` 是一个列表。请做 `n_merges` 次合并，返回新的列表。每次合并都要统计**所有**相邻的编号对，取出现次数最多的一对；次数相同时，取最先出现的一对。然后从左到右，把它的每次出现都替换成一个新编号。第一个新编号是 `vocab_size`，下一个是 `vocab_size + 1`，依此类推。
"""


# %%
def my_merges(ids, vocab_size, n_merges):
    # <solution>
    for new_id in range(vocab_size, vocab_size + n_merges):
        pairs = Counter((ids[n], ids[n + 1]) for n in range(len(ids) - 1))
        (first, second), _ = pairs.most_common(1)[0]
        merged = []
        for token in ids:
            if merged and merged[-1] == first and token == second:
                merged[-1] = new_id
            else:
                merged.append(token)
        ids = merged
    return ids
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_merges", my_merges)

# %% [markdown]
r"""
**Run.** Your two functions now learn 100 tokens from 40,000 characters of the documentation that comes with Python. The last tenth of the text is held out: the merges are applied to it, but it has no part in choosing them. `mine` returns your answer if it passes its check, and the library's version if it does not pass yet.

<!-- zh -->

**运行**：下面用你的两个函数，从 Python 自带的英文文档中取 40000 个字符，学出 100 个 token。文本的最后十分之一是留出集（held-out set）：合并同样作用于它，但它不参与合并的选择。如果你的答案通过了检查，`mine` 就返回你的答案，否则返回库里的实现。
"""

# %% tags=["slow"]
from lecture_lib.experiments.passages import python_documentation

text = python_documentation()[:40_000]
encode, decode = mine("my_tokenizer", my_tokenizer)(text)
merge = mine("my_merges", my_merges)
cut, n_characters = len(text) * 9 // 10, len(set(text))
character_ids = [torch.as_tensor(encode(piece)).tolist() for piece in (text[:cut], text[cut:])]

# %% tags=["varies"]
tokens = [decode([n]) for n in range(n_characters)]
training_ids = character_ids[0]
held_out = "".join(map(chr, character_ids[1]))  # a string has `replace` // 字符串可以用 replace
for new_id in range(n_characters, n_characters + 100):
    merged = torch.as_tensor(merge(list(training_ids), new_id, 1)).tolist()
    place = merged.index(new_id)  # nothing before it has moved // 它前面的编号都没有移动
    first, second = training_ids[place : place + 2]
    tokens.append(tokens[first] + tokens[second])
    training_ids, held_out = merged, held_out.replace(chr(first) + chr(second), chr(new_id))
bpe_ids = [training_ids, list(map(ord, held_out))]

print(tr("first merges:", "最早的合并："), tokens[n_characters:][:8])
print(tr("longest tokens:", "最长的 token："), sorted(tokens, key=len)[-8:])
print(tr("held-out characters:", "留出集的字符数："), len(character_ids[1]))
print(tr("held-out BPE tokens:", "留出集的 BPE token 数："), len(bpe_ids[1]))
print(tr("a sample:", "示例："), [tokens[n] for n in bpe_ids[1][:16]])
# <solution>
assert "".join(tokens[n] for n in bpe_ids[1]) == text[cut:]
assert len(bpe_ids[1]) < 0.7 * len(character_ids[1])
# <blank>
# </solution>

# %% [markdown]
r"""
The first merges are common pairs of letters, and later ones are short words and parts of longer words, although your code knows nothing about words. The held-out text now needs far fewer tokens. You will train a decoder on these ids at the end of part 1.

<!-- zh -->

最早合并的是常见的字母对，后来则出现了短单词和长单词的片段，尽管你的代码并不知道什么是单词。留出集所需的 token 也大大减少了。第一部分的末尾会用这些编号训练解码器。
"""

# %% [markdown]
r"""
### Exercise 3 · Tokens and positions

*core · 10 min*

Write a module class that is built as `my_embedding(vocab_size, width, context_length)`. Here and below, `width` is the hidden size $d_\text{model}$. The module takes ids of shape `(batch, seq_len)`, where `seq_len` is at most `context_length`. It returns `(batch, seq_len, d_model)`, and each vector must depend on both the token and its position.

<!-- zh -->

### 第 3 题 · token 与位置

*核心 · 10 分钟*

请写一个模块类，构造方式是 `my_embedding(vocab_size, width, context_length)`。这里及下文的 `width` 都指隐藏维度（hidden size）$d_\text{model}$。模块接受形状为 `(batch, seq_len)` 的编号，其中 `seq_len` 不超过 `context_length`；输出的形状是 `(batch, seq_len, d_model)`，每个向量都要同时取决于 token 和它的位置。
"""


# %%
# <solution>
class Embedding(nn.Module):
    def __init__(self, vocab_size, width, context_length):
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, width)
        self.positions = nn.Embedding(context_length, width)

    def forward(self, ids):
        return self.tokens(ids) + self.positions(torch.arange(ids.shape[1]))


my_embedding = Embedding
# <blank>
# my_embedding = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_embedding", my_embedding)

# %% [markdown]
r"""
### Exercise 4 · An attention module

*core · 25 min*

`my_self_attention(width, n_heads)` builds a module for causal multi-head self-attention. The module holds its own weights and makes its own mask. It takes `(batch, seq_len, d_model)`, for any sequence length, and returns the same shape. It has `n_heads` heads, projections for the queries, keys, values and output, and scores that are divided by $\sqrt{d_k}$. Write it yourself: `F.scaled_dot_product_attention` is allowed, but `nn.MultiheadAttention` gets a warning.

<!-- zh -->

### 第 4 题 · 注意力模块

*核心 · 25 分钟*

`my_self_attention(width, n_heads)` 构造一个因果多头自注意力模块，权重和掩码都由模块自己准备。输入的形状是 `(batch, seq_len, d_model)`，序列长度任意；输出的形状与输入相同。它有 `n_heads` 个头，查询、键、值和输出各有一个投影，分数要除以 $\sqrt{d_k}$。请自己实现：可以使用 `F.scaled_dot_product_attention`，但使用 `nn.MultiheadAttention` 会得到提醒。
"""


# %%
# <solution>
class SelfAttention(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.n_heads = n_heads
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.value, self.output = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x):
        batch, seq_len, width = x.shape
        q, k, v = (  # (batch, n_heads, seq_len, d_k)
            layer(x).reshape(batch, seq_len, self.n_heads, -1).transpose(1, 2) for layer in (self.query, self.key, self.value)
        )
        scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
        future = torch.ones(seq_len, seq_len, dtype=torch.bool).triu(1)
        mixed = scores.masked_fill(future, -math.inf).softmax(dim=-1) @ v
        return self.output(mixed.transpose(1, 2).reshape(batch, seq_len, width))


my_self_attention = SelfAttention
# <blank>
# my_self_attention = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_self_attention", my_self_attention)

# %% [markdown]
r"""
### Exercise 5 · A block

*core · 12 min*

`my_block(width, n_heads)` builds one decoder block, whose input and output are both `(batch, seq_len, d_model)`. It has two sublayers, your attention and a feed-forward network (FFN), each with a residual connection and a norm. You may choose the type of norm, the norm placement and the form of the FFN. Part 2 is easiest if you choose as GPT-2 does: `nn.LayerNorm`, Pre-Norm, and an FFN with GELU and $d_\text{ff} = 4\,d_\text{model}$.

<!-- zh -->

### 第 5 题 · 一个块

*核心 · 12 分钟*

`my_block(width, n_heads)` 构造一个解码器块，输入和输出的形状都是 `(batch, seq_len, d_model)`。块里有两个子层，即你的注意力和前馈网络（FFN），每个子层都带有残差连接和归一化。归一化的类型、归一化位置和前馈网络的形式都可以自行选择。如果与 GPT-2 保持一致，第二部分会最省力：`nn.LayerNorm`、Pre-Norm，前馈网络使用 GELU，且 $d_\text{ff} = 4\,d_\text{model}$。
"""


# %%
# <solution>
class DecoderBlock(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.norm_1, self.norm_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = SelfAttention(width, n_heads)
        d_ff = 4 * width
        self.ffn = nn.Sequential(nn.Linear(width, d_ff), nn.GELU(), nn.Linear(d_ff, width))

    def forward(self, x):
        x = x + self.attention(self.norm_1(x))
        return x + self.ffn(self.norm_2(x))


my_block = DecoderBlock
# <blank>
# my_block = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_block", my_block)

# %% [markdown]
r"""
### Exercise 6 · The whole decoder

*core · 12 min*

`my_decoder(vocab_size, width, n_heads, n_layers, context_length)` builds the whole model. It takes ids, `(batch, seq_len)`, and returns logits, `(batch, seq_len, vocab_size)`. Each of its `n_layers` blocks has its own weights, and a Pre-Norm stack ends with a final norm. The model may also return a pair `(logits, loss)`, or an object with `.logits`.

<!-- zh -->

### 第 6 题 · 完整的解码器

*核心 · 12 分钟*

`my_decoder(vocab_size, width, n_heads, n_layers, context_length)` 构造完整的模型。它接受形状为 `(batch, seq_len)` 的编号，返回形状为 `(batch, seq_len, vocab_size)` 的 logits。`n_layers` 个块各有独立的权重；采用 Pre-Norm 时，最后还要有一个最终归一化层。模型也可以返回 `(logits, loss)`，或者带有 `.logits` 属性的对象。
"""


# %%
# <solution>
class Decoder(nn.Module):
    def __init__(self, vocab_size, width, n_heads, n_layers, context_length):
        super().__init__()
        self.embedding = Embedding(vocab_size, width, context_length)
        self.blocks = nn.ModuleList(DecoderBlock(width, n_heads) for _ in range(n_layers))
        self.final_norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocab_size)

    def forward(self, ids):
        x = self.embedding(ids)
        for block in self.blocks:
            x = block(x)
        return self.head(self.final_norm(x))


my_decoder = Decoder
# <blank>
# my_decoder = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_decoder", my_decoder)

# %% [markdown]
r"""
### Exercise 7 · A training step

*core · 10 min*

`ids` is a batch of texts, `(batch, seq_len)`. You have to make the label shift yourself. Compute the mean next-token loss, take one step of the optimiser, and return that loss. The model is in train mode, and should stay in it.

<!-- zh -->

### 第 7 题 · 一步训练

*核心 · 10 分钟*

`ids` 是一批文本，形状为 `(batch, seq_len)`，标签移位需要你自己完成。请计算预测下一个 token 的平均损失，用优化器更新一步，并返回这个损失。模型处于 train 模式，请不要改变它的模式。
"""


# %%
def my_training_step(model, optimiser, ids):
    # <solution>
    logits = model(ids)[:, :-1]
    loss = F.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_training_step", my_training_step)

# %% [markdown]
r"""
**Run.** Your decoder, with a single block, now learns lesson 1's toy language through your training step. Its sentences look like "today Ann helps Bob so Bob thanks Ann .", with one token per word. The learning rate has a warm-up and then a decay, as in lesson 5.

<!-- zh -->

**运行**：下面用你的训练步骤，让只有一个块的解码器学习第 1 课的玩具语言。它的句子形如“今天 小红 帮助 小明 所以 小明 感谢 小红 。”，每个词是一个 token。与第 5 课一样，学习率先预热，再衰减。
"""

# %% tags=["slow"]
take_step, decoder = mine("my_training_step", my_training_step), mine("my_decoder", my_decoder)


def trained(design, n_layers=1, vocab_size=toy_language.VOCAB_SIZE, windows=None, steps=200):
    windows = toy_language.sentences() if windows is None else windows
    model = design(vocab_size, 32, 4, n_layers, windows.shape[1])
    model.register_forward_hook(lambda *call: next(tensors_in(call[-1])))  # only the logits // 只取 logits
    optimiser = torch.optim.Adam(model.parameters())
    model.losses = []
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.01 * min((step + 1) / 20, 2 - 2 * step / steps, 1)
        batch = windows[torch.randint(len(windows), (16,))]
        model.losses.append(torch.as_tensor(take_step(model, optimiser, batch)).item())
    return model.eval()


# %% tags=["varies"]
torch.manual_seed(0)
toy_model = trained(decoder)
gap = sum(toy_model.losses[-20:]) / 20 - toy_language.entropy()
levels = {
    tr("best without attention", "没有注意力时的最低损失"): toy_language.loss_without_attention(),
    tr("entropy floor", "熵下限"): toy_language.entropy(),
}

print(tr("final loss minus the entropy floor:", "最终损失与熵下限之差："), f"{gap:.3f}")
# <solution>
assert abs(gap) < 0.04
# <blank>
# </solution>
plot_losses({tr("your decoder", "你的解码器"): toy_model.losses}, levels)

# %% [markdown]
r"""
The loss should end within a few hundredths of the entropy floor. The upper line is the lowest loss of a model that sees only the current token and its position. To get below it, your attention has to copy the names from the first half of the sentence. To reach the floor, the model also has to know which name came first.

The next four exercises let the model generate text.

<!-- zh -->

最终的损失与熵下限应当只差零点零几奈特。上面那条线，是只看得到当前 token 及其位置的模型所能达到的最低损失。要低于这条线，注意力必须从句子的前半部分复制人名；要达到熵下限，模型还必须知道哪个名字在前。

接下来的四道题让模型生成文本。
"""

# %% [markdown]
r"""
### Exercise 8 · Sampling with a temperature

*warm-up · 5 min*

`logits` has the shape `(batch, vocab_size)`, and `temperature` is greater than 0. Draw one id for each row, and return the ids with the shape `(batch,)`.

<!-- zh -->

### 第 8 题 · 带温度的采样

*热身 · 5 分钟*

`logits` 的形状是 `(batch, vocab_size)`，`temperature` 大于 0。请为每一行采样一个编号，返回值的形状为 `(batch,)`。
"""


# %%
def my_sample(logits, temperature):
    # <solution>
    return torch.multinomial((logits / temperature).softmax(dim=-1), 1)[:, 0]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_sample", my_sample)

# %% [markdown]
r"""
### Exercise 9 · Top-k

*core · 7 min*

`probabilities` has the shape `(batch, vocab_size)`, and no two values in a row are equal. In each row, keep the `k` largest values in their places, set the others to 0, and rescale the row so that it sums to 1.

<!-- zh -->

### 第 9 题 · Top-k

*核心 · 7 分钟*

`probabilities` 的形状是 `(batch, vocab_size)`，同一行中没有相等的值。请在每一行保留最大的 `k` 个值，位置不变，其余置为 0，再把这一行缩放到总和为 1。
"""


# %%
def my_top_k(probabilities, k):
    # <solution>
    smallest_kept = probabilities.topk(k).values[:, -1:]
    kept = probabilities * (probabilities >= smallest_kept)
    return kept / kept.sum(dim=-1, keepdim=True)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_top_k", my_top_k)

# %% [markdown]
r"""
### Exercise 10 · Top-p

*challenge · 12 min*

The input and the output are as in exercise 9. This time, go through the tokens from the most probable to the least, and keep them until their probabilities add up to `p` or more.

<!-- zh -->

### 第 10 题 · Top-p

*挑战 · 12 分钟*

输入和输出与第 9 题相同。这一次按概率从大到小依次保留 token，直到它们的概率之和达到或超过 `p`。
"""


# %%
def my_top_p(probabilities, p):
    # <solution>
    ordered, places = probabilities.sort(dim=-1, descending=True)
    before = ordered.cumsum(dim=-1) - ordered
    kept = torch.zeros_like(ordered).scatter(-1, places, ordered * (before < p))
    return kept / kept.sum(dim=-1, keepdim=True)
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_top_p", my_top_p)

# %% [markdown]
r"""
### Exercise 11 · The generation loop

*core · 10 min*

`ids` has the shape `(batch, seq_len)`. Append `n_new` tokens to it, and return the prompt together with the new tokens. `model` accepts at most `context_length` tokens, so give it the most recent ones. `pick` converts logits, `(batch, vocab_size)`, into ids, `(batch,)`.

<!-- zh -->

### 第 11 题 · 生成循环

*核心 · 10 分钟*

`ids` 的形状是 `(batch, seq_len)`。请在它后面追加 `n_new` 个 token，把提示连同新 token 一起返回。`model` 至多接受 `context_length` 个 token，因此只能把最近的那些交给它。`pick` 把形状为 `(batch, vocab_size)` 的 logits 转换成形状为 `(batch,)` 的编号。
"""


# %%
def my_generate(model, ids, n_new, context_length, pick):
    # <solution>
    for _ in range(n_new):
        logits = model(ids[:, -context_length:])[:, -1]
        ids = torch.cat([ids, pick(logits)[:, None]], dim=1)
    return ids
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_generate", my_generate)

# %% [markdown]
r"""
**Run.** Your model generates 100 sentences, through your loop and your sampler. Each starts from a full stop. Then raise the temperature to 2 and to 3, and read the sentences that are marked ✗. What is wrong with them? Does a smaller `k` or a smaller `p` help?

<!-- zh -->

**运行**：下面通过你的生成循环和采样函数，让模型从句号开始生成 100 个句子。然后把温度依次调到 2 和 3，读一读标着 ✗ 的句子：它们错在哪里？减小 `k` 或 `p` 有没有帮助？
"""

# %% tags=["slow"]
generate_with, sample = mine("my_generate", my_generate), mine("my_sample", my_sample)
top_k, top_p = mine("my_top_k", my_top_k), mine("my_top_p", my_top_p)


# %% tags=["varies"]
TEMPERATURE, K, P = 1.0, 20, 0.95


def pick(logits):
    probabilities = top_p(top_k((logits / TEMPERATURE).softmax(dim=-1), K), P)
    return sample(probabilities.log(), 1.0)


with torch.no_grad():
    full_stops = torch.full((100, 1), toy_language.FULL_STOP)
    generated = generate_with(toy_model, full_stops, 9, 10, pick)[:, 1:]
grammatical = toy_language.is_grammatical(generated)

for row in range(8):
    print("✓" if grammatical[row] else "✗", toy_language.spell(generated[row]))
print(tr("grammatical:", "合乎语法的比例："), f"{grammatical.float().mean():.0%}")
# <solution>
assert grammatical.float().mean() > 0.9
# <blank>
# </solution>

# %% [markdown]
r"""
**Run.** Does your BPE help a model? The same decoder is now trained on the Python documentation from above, once on characters and once on your BPE ids, with two seeds each.

Their losses per token cannot be compared, because a BPE token holds more text than a character and is harder to predict. So we also divide the total loss on the held-out text by its number of *characters*, which is the same for both.

<!-- zh -->

**运行**：你的 BPE 对模型有帮助吗？下面用前面那段 Python 文档训练同一种解码器，分别以字符和你的 BPE 编号为输入，各用两个随机种子。

两者每个 token 的损失不能直接比较，因为一个 BPE token 包含的文本比一个字符多，也更难预测。所以我们还要用留出集上的总损失除以**字符数**，因为不论怎样分词，字符数都不变。
"""


# %% tags=["slow"]
def held_out_losses(vocab_size, ids):
    windows = torch.tensor(ids[0]).unfold(0, 24, 1)  # every run of 24 ids // 所有长度为 24 的片段
    model = trained(decoder, vocab_size=vocab_size, windows=windows)
    test = torch.tensor(ids[1]).unfold(0, 24, 23)
    per_token = F.cross_entropy(model(test)[:, :-1].flatten(0, 1), test[:, 1:].flatten()).item()
    return per_token, per_token * len(ids[1]) / len(character_ids[1])


# %% tags=["varies"]
inputs = {tr("characters", "字符"): (n_characters, character_ids), "BPE": (len(tokens), bpe_ids)}
results = over_seeds(held_out_losses, inputs, range(2))
columns = {
    tr("Nats per token", "奈特/token"): measure(lambda losses: losses[0], results),
    tr("Nats per character", "奈特/字符"): measure(lambda losses: losses[1], results),
}
# <solution>
by_character, by_bpe = (torch.tensor(runs) for runs in results.values())
assert by_bpe[:, 0].min() > by_character[:, 0].max()
assert by_bpe[:, 1].max() < by_character[:, 1].min() - 0.1
# <blank>
# </solution>
table(tr("Trained on", "训练所用的 token"), columns)

# %% [markdown]
r"""
Per token, the BPE model looks much worse. Per character, it is the better of the two. One possible reason is that 24 of its tokens cover more text, so it had a longer context and read more text in the same number of steps. These are short runs on a small text, and the gap may change with longer training.

<!-- zh -->

按 token 计算，BPE 模型看起来差得多；按字符计算，它却是两者中较好的。一个可能的原因是 24 个 BPE token 覆盖的文本更长：上下文更长，同样的步数里读过的文本也更多。这只是小文本上的短时训练，训练更久时差距可能改变。
"""

# %% [markdown]
r"""
## An ablation of your own

An ablation changes **one** thing in a model, to find out what that thing does. Change one thing in your decoder: the mask, the norm placement, the type of norm or the positional embedding. Copy the classes that you need under new names, so that your answers above stay as they are. Call the result `my_variant`. It must take the same arguments as `my_decoder`.

Both decoders will be trained on the toy language, with one block and with two. First write down what you changed, and what you expect of the loss early in training and at the end.

<!-- zh -->

## 你自己的消融实验

消融实验（ablation）只改动模型的**一处**，以了解这一处的作用。请改动解码器的一处：掩码、归一化位置、归一化的类型，或者位置嵌入。把需要的类复制一份并换个名字，以免影响上面的答案。改动后的解码器命名为 `my_variant`，它的构造方式（传入的参数）要与 `my_decoder` 相同。

两种解码器都将在玩具语言上训练，分别使用一个块和两个块。请先写下你改了什么，以及你预计训练前期和结束时的损失会怎样。
"""

# %%
# <solution>
study_prediction = tr(
    "No positional embedding. The order of the names matters, so I expect a higher loss throughout.",
    "去掉位置嵌入。两个人名的先后很重要，所以我预计损失始终更高。",
)
# <blank>
# study_prediction = """
#
# """
# </solution>


# %%
# <solution>
class NoPositions(Decoder):
    def __init__(self, vocab_size, width, *others):
        super().__init__(vocab_size, width, *others)
        self.embedding = nn.Embedding(vocab_size, width)


my_variant = NoPositions
# <blank>
# my_variant = ...
# </solution>

# %% tags=["varies"]
designs = {}
for n_layers in (1, 2):
    designs[tr("original", "原模型") + f", n_layers={n_layers}"] = (decoder, n_layers)
    if callable(my_variant):
        designs[tr("changed", "改动后") + f", n_layers={n_layers}"] = (my_variant, n_layers)
runs = over_seeds(trained, designs, range(3))

early = measure(lambda model: sum(model.losses[40:60]) / 20, runs)
late = measure(lambda model: sum(model.losses[-20:]) / 20, runs)
# <solution>
gaps = torch.tensor(list(late.values())) - toy_language.entropy()
assert gaps[1].min() > 0.1 and gaps[[0, 2, 3]].abs().max() < 0.05
assert torch.tensor(list(early.values())).mean(dim=1).diff()[::2].min() > 0.05
# <blank>
# </solution>
print(tr("entropy floor:", "熵下限："), f"{toy_language.entropy():.2f}")
table("", {tr("Loss, steps 41–60", "第 41–60 步的损失"): early, tr("Last 20 steps", "最后 20 步"): late})

# %% [markdown]
r"""
**Explain.** What did the runs show? Is the difference between the decoders larger than the difference between seeds? Was your prediction correct, and what can this experiment *not* tell you? Write a paragraph between the quotes. No program scores it.

<!-- zh -->

**解释**：实验结果是什么？两种解码器之间的差别是否大于随机种子之间的差别？你的预测正确吗？这个实验**不能**说明什么？请在引号之间写一段话。这道题不由程序评分。
"""

# %%
# <solution>
study_report = tr(
    "One block stays above the floor. Two blocks learn more slowly, but reach it, to my surprise.",
    "一个块时，损失停在熵下限之上；两个块时学得较慢，却出乎意料地达到了下限。",
)
# <blank>
# study_report = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

I removed the positional embedding, and expected a higher loss throughout. With one block I was correct: every seed ends more than 0.1 nats above the entropy floor, while the original ends on it. The gap is far larger than the spread between seeds. One attention layer without positions cannot tell which of the two names came first.

With two blocks I was wrong. The model without positions is behind early in training, but it reaches the floor with every seed. A possible reason is the causal mask: the first block can record which words precede each name, and the second block can use that record. I did not test this explanation.

The runs do not show that deeper models have no use for positional encoding. I tried one hidden size, one learning rate, and one language whose sentences all have the same nine-token pattern.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

我去掉了位置嵌入，预计损失始终更高。只有一个块时，预测是正确的：每个随机种子的最终损失都比熵下限高 0.1 奈特以上，而原模型达到了下限。这个差距远大于种子之间的波动。没有位置信息时，单个注意力层无法分辨两个人名的先后。

有两个块时，预测错了。没有位置嵌入的模型在训练前期落后，但每个种子最终都达到了下限。一个可能的原因是因果掩码：第一个块可以记下每个人名前面有哪些词，供第二个块使用。我没有检验这个解释。

这些结果不能说明较深的模型不需要位置编码。我只试了一种隐藏维度、一个学习率和一种语言，而且这种语言的句子都是同一种句式，长度都是九个 token。

</details>
"""

# %% [markdown]
r"""
## Part 2: your decoder with real weights

Your decoder from part 1 first takes GPT-2's weights. You then write the four parts in which a LLaMA differs, one at a time, put them into your decoder, and add a KV cache.

Every answer in this part is a class or a function that takes `(weights, config)`. `weights` is a dict from published names to tensors, and `config` is the model's `config.json` as a dict. Take every size and setting from these two, because the checks try several. The answer builds a module, or any function that behaves in the same way.

<details>
<summary>Model answer to exercises 3 to 6: open it only if you have no decoder from part 1</summary>

Copy these classes into a new cell, read them, and use `StarterDecoder` wherever the text says "your decoder".

```python
class StarterAttention(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.n_heads = n_heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x):
        q, k, v = (
            layer(x).unflatten(-1, (self.n_heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.output(mixed.transpose(1, 2).flatten(2))


class StarterBlock(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.norm_1, self.norm_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = StarterAttention(width, n_heads)
        self.ffn = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        x = x + self.attention(self.norm_1(x))
        return x + self.ffn(self.norm_2(x))


class StarterEmbedding(nn.Module):
    def __init__(self, vocab_size, width, context_length):
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, width)
        self.positions = nn.Embedding(context_length, width)

    def forward(self, ids):
        return self.tokens(ids) + self.positions.weight[: ids.shape[1]]


class StarterDecoder(nn.Module):
    def __init__(self, vocab_size, width, n_heads, n_layers, context_length):
        super().__init__()
        self.embedding = StarterEmbedding(vocab_size, width, context_length)
        self.blocks = nn.Sequential(*(StarterBlock(width, n_heads) for _ in range(n_layers)))
        self.final_norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocab_size)

    def forward(self, ids):
        return self.head(self.final_norm(self.blocks(self.embedding(ids))))
```

</details>

### Exercise 12 · GPT-2 from its weights

*challenge · 30 min*

Build your decoder in the sizes that `config` gives, load GPT-2's weights into its layers, and return it, or a function from ids to logits that behaves in the same way. If your classes differ from GPT-2's architecture, copy them under new names and change the copies. The next cell makes small random checkpoints on which you can try your code.

<!-- zh -->

## 第二部分：让你的解码器载入真实的权重

首先让第一部分的解码器载入 GPT-2 的权重；然后逐个写出 LLaMA 与它不同的四个部件，装入你的解码器；最后加上 KV 缓存。

这一部分的每个答案都是一个以 `(weights, config)` 为参数的类或函数。`weights` 是一个字典，把公开的权重名对应到张量；`config` 是读成字典的 `config.json`。所有的大小和设置都要从这两个参数里读取，因为检查会使用多种配置。答案构造出的可以是模块，也可以是行为相同的函数。

<details>
<summary>参考答案（第 3 至 6 题）：仅在没有完成第一部分的解码器时打开</summary>

请把这些类复制到一个新单元格里并通读一遍。下文提到“你的解码器”时，使用 `StarterDecoder` 即可。

```python
class StarterAttention(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.n_heads = n_heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x):
        q, k, v = (
            layer(x).unflatten(-1, (self.n_heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.output(mixed.transpose(1, 2).flatten(2))


class StarterBlock(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.norm_1, self.norm_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = StarterAttention(width, n_heads)
        self.ffn = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        x = x + self.attention(self.norm_1(x))
        return x + self.ffn(self.norm_2(x))


class StarterEmbedding(nn.Module):
    def __init__(self, vocab_size, width, context_length):
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, width)
        self.positions = nn.Embedding(context_length, width)

    def forward(self, ids):
        return self.tokens(ids) + self.positions.weight[: ids.shape[1]]


class StarterDecoder(nn.Module):
    def __init__(self, vocab_size, width, n_heads, n_layers, context_length):
        super().__init__()
        self.embedding = StarterEmbedding(vocab_size, width, context_length)
        self.blocks = nn.Sequential(*(StarterBlock(width, n_heads) for _ in range(n_layers)))
        self.final_norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocab_size)

    def forward(self, ids):
        return self.head(self.final_norm(self.blocks(self.embedding(ids))))
```

</details>

### 第 12 题 · 载入 GPT-2 的权重

*挑战 · 30 分钟*

请按 `config` 给出的大小构造你的解码器，把 GPT-2 的权重载入它的各层，然后返回它；也可以返回一个行为相同、由编号得到 logits 的函数。如果你的类与 GPT-2 的结构不同，请复制一份、换个名字再修改。下面的单元格会生成小型的随机检查点，供你试验代码。
"""

# %%
from lecture_lib.experiments.random_checkpoints import random_gpt2, random_llama

gpt2_weights, gpt2_config = random_gpt2()
llama_weights, llama_config = random_llama()


# %%
def my_gpt2(weights, config):
    # <solution>
    sizes = ("vocab_size", "n_embd", "n_head", "n_layer", "n_positions")
    model = Decoder(*(config[key] for key in sizes))

    def load(layer, **tensors):
        layer.load_state_dict(tensors, assign=True)

    def load_linear(layers, name):
        matrices = weights[f"{name}.weight"].T.chunk(len(layers))  # (out, in)
        biases = weights[f"{name}.bias"].chunk(len(layers))
        for n, layer in enumerate(layers):
            load(layer, weight=matrices[n], bias=biases[n])

    def load_norm(norm, name):
        load(norm, weight=weights[f"{name}.weight"], bias=weights[f"{name}.bias"])
        norm.eps = config["layer_norm_epsilon"]

    load(model.embedding.tokens, weight=weights["wte.weight"])
    load(model.embedding.positions, weight=weights["wpe.weight"])
    for n, block in enumerate(model.blocks):
        attention = block.attention
        load_norm(block.norm_1, f"h.{n}.ln_1")
        load_linear([attention.query, attention.key, attention.value], f"h.{n}.attn.c_attn")
        load_linear([attention.output], f"h.{n}.attn.c_proj")
        load_norm(block.norm_2, f"h.{n}.ln_2")
        load_linear([block.ffn[0]], f"h.{n}.mlp.c_fc")
        block.ffn[1] = nn.GELU(approximate="tanh")
        load_linear([block.ffn[2]], f"h.{n}.mlp.c_proj")
    load_norm(model.final_norm, "ln_f")
    load(model.head, weight=weights["wte.weight"], bias=torch.zeros(config["vocab_size"]))
    return model
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_gpt2", my_gpt2)

# %% [markdown]
r"""
**Run.** The real GPT-2 now runs in your own classes. This needs the download from lesson 7, but your score does not depend on it. The decoding is greedy, so any correct implementation should give the same words.

<!-- zh -->

**运行**：现在用你自己的类运行真正的 GPT-2。这一步需要第 7 课下载的模型，但不影响得分。这里使用贪心解码，所以任何正确的实现都应当生成相同的文字。
"""

# %% tags=["slow"]
from lecture_lib import load_tokenizer
from lecture_lib.pretrained.published import published


@torch.no_grad()
def continue_text(name, answer_id, answer, prompt="The best way to learn how a machine works is"):
    if not check(answer_id, answer):
        return print(tr(f"Run this once {answer_id} passes.", f"请在 {answer_id} 通过之后再运行。"))
    try:
        tokenizer, model = load_tokenizer(name), answer(*published(name))
    except OSError as problem:  # the hub cannot be reached // 无法连接模型仓库
        return print(problem)
    if isinstance(model, nn.Module):
        model.eval().register_forward_hook(lambda *call: next(tensors_in(call[-1])))
    loop = mine("my_generate", globals().get("my_generate"))
    start = torch.tensor([tokenizer.encode(prompt).ids])
    ids = loop(model, start, 16, 1024, lambda logits: logits.argmax(dim=-1))
    print(tokenizer.decode(ids[0].tolist()))


# %% tags=["slow"]
continue_text("openai-community/gpt2", "my_gpt2", my_gpt2)

# %% [markdown]
r"""
### Exercise 13 · An RMSNorm module

*warm-up · 8 min*

In exercises 13 to 16, `config` is a LLaMA's whole config, but `weights` holds only the weights of one part, under their short names. (Stage 17 of the lesson shows how to select them from a checkpoint.) Each part takes `(batch, seq_len, d_model)` and returns the same shape.

`my_rms_norm(weights, config)` builds an RMSNorm. Its scale is `weights["weight"]`, and its ε is `config["rms_norm_eps"]`.

<!-- zh -->

### 第 13 题 · RMSNorm 模块

*热身 · 8 分钟*

在第 13 至 16 题中，`config` 是 LLaMA 的完整配置，而 `weights` 只包含一个部件的权重，使用的是短名字（课文的第 17 阶段演示了如何从检查点中选出它们）。每个部件的输入和输出形状都是 `(batch, seq_len, d_model)`。

`my_rms_norm(weights, config)` 构造一个 RMSNorm。它的缩放系数是 `weights["weight"]`，ε 是 `config["rms_norm_eps"]`。
"""


# %%
# <solution>
class RootMeanSquareNorm(nn.Module):
    def __init__(self, weights, config):
        super().__init__()
        self.weight, self.eps = nn.Parameter(weights["weight"]), config["rms_norm_eps"]

    def forward(self, x):
        mean_square = x.square().mean(dim=-1, keepdim=True)
        return x / (mean_square + self.eps).sqrt() * self.weight


my_rms_norm = RootMeanSquareNorm
# <blank>
# my_rms_norm = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_rms_norm", my_rms_norm)

# %% [markdown]
r"""
### Exercise 14 · Attention with RoPE

*challenge · 25 min*

Copy your attention class under a new name, and give it rotary position embedding. `my_rotary_attention(weights, config)` receives `q_proj.weight`, `k_proj.weight`, `v_proj.weight` and `o_proj.weight`, each stored as (out, in), and no biases. The config's keys are `hidden_size`, `num_attention_heads` and `rope_theta`. For now, there are as many key and value heads as query heads, as in `random_llama(n_kv_heads=6)`.

<!-- zh -->

### 第 14 题 · 带 RoPE 的注意力

*挑战 · 25 分钟*

请把你的注意力类复制一份、换个名字，为它加上旋转位置编码。`my_rotary_attention(weights, config)` 得到的权重是 `q_proj.weight`、`k_proj.weight`、`v_proj.weight` 和 `o_proj.weight`，形状都是 (out, in)，没有偏置。要用到的配置项是 `hidden_size`、`num_attention_heads` 和 `rope_theta`。在这道题里，键头和值头的数量都与查询头相同，`random_llama(n_kv_heads=6)` 给出的就是这样的检查点。
"""


# %%
# <solution>
def linear_from(matrix):
    layer = nn.Linear(matrix.shape[1], matrix.shape[0], bias=False)
    layer.load_state_dict({"weight": matrix}, assign=True)
    return layer


class RotaryAttention(nn.Module):
    def __init__(self, weights, config):
        super().__init__()
        self.d_k = config["hidden_size"] // config["num_attention_heads"]
        self.frequencies = config["rope_theta"] ** (-torch.arange(0, self.d_k, 2) / self.d_k)
        layers = (linear_from(weights[f"{name}_proj.weight"]) for name in "qkvo")
        self.query, self.key, self.value, self.output = layers

    def split(self, x):
        return x.unflatten(-1, (-1, self.d_k)).transpose(1, 2)  # (batch, n_heads, seq_len, d_k)

    def rotate(self, x, positions):
        angles = positions[:, None] * self.frequencies  # (seq_len, d_k / 2)
        cos, sin, (a, b) = angles.cos(), angles.sin(), x.chunk(2, dim=-1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)

    def attend(self, q, k, v, visible):
        scores = q @ k.transpose(-2, -1) / math.sqrt(self.d_k)
        mixed = scores.masked_fill(~visible, -math.inf).softmax(dim=-1) @ v
        return self.output(mixed.transpose(1, 2).flatten(2))

    def forward(self, x):
        positions = torch.arange(x.shape[1])
        q, k, v = (self.split(layer(x)) for layer in (self.query, self.key, self.value))
        q, k = self.rotate(q, positions), self.rotate(k, positions)
        return self.attend(q, k, v, positions[:, None] >= positions)


my_rotary_attention = RotaryAttention
# <blank>
# my_rotary_attention = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_rotary_attention", my_rotary_attention)

# %% [markdown]
r"""
### Exercise 15 · A gated FFN

*warm-up · 8 min*

`my_swiglu(weights, config)` builds the SwiGLU feed-forward network from `gate_proj.weight`, `up_proj.weight` and `down_proj.weight`. They are stored as (out, in), and there are no biases.

<!-- zh -->

### 第 15 题 · 门控前馈网络

*热身 · 8 分钟*

`my_swiglu(weights, config)` 用 `gate_proj.weight`、`up_proj.weight` 和 `down_proj.weight` 构造 SwiGLU 前馈网络。它们的形状都是 (out, in)，没有偏置。
"""


# %%
# <solution>
class SwiGLU(nn.Module):
    def __init__(self, weights, config):
        super().__init__()
        layers = (linear_from(weights[f"{name}_proj.weight"]) for name in ("gate", "up", "down"))
        self.gate, self.up, self.down = layers

    def forward(self, x):
        return self.down(F.silu(self.gate(x)) * self.up(x))


my_swiglu = SwiGLU
# <blank>
# my_swiglu = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_swiglu", my_swiglu)

# %% [markdown]
r"""
### Exercise 16 · Grouped-query attention

*core · 12 min*

`my_grouped_attention(weights, config)` is your attention from exercise 14 with one change. `k_proj` and `v_proj` now give only `config["num_key_value_heads"]` heads, and neighbouring query heads share one of them. You may extend your class from exercise 14 and use it for both answers.

<!-- zh -->

### 第 16 题 · 分组查询注意力

*核心 · 12 分钟*

`my_grouped_attention(weights, config)` 在第 14 题的基础上只改一处：`k_proj` 和 `v_proj` 现在只给出 `config["num_key_value_heads"]` 个头，相邻的几个查询头共用其中的一个。可以直接扩展第 14 题的类，把它同时作为两道题的答案。
"""


# %%
# <solution>
class GroupedAttention(RotaryAttention):
    def attend(self, q, k, v, visible):
        group = q.shape[1] // k.shape[1]  # query heads per key head // 每个键头对应的查询头数
        k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
        return super().attend(q, k, v, visible)


my_grouped_attention = GroupedAttention
# <blank>
# my_grouped_attention = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_grouped_attention", my_grouped_attention)

# %% [markdown]
r"""
### Exercise 17 · LLaMA from its weights

*core · 20 min*

`weights` is now a LLaMA's whole checkpoint. Build your decoder, put your new parts in place of its norms, attention layers and FFNs, and return it, or a function from ids to logits that behaves in the same way. It must no longer add a positional embedding. The number of blocks is `config["num_hidden_layers"]`. The LM head is `lm_head.weight` if the checkpoint has that name, and the token embedding otherwise.

<!-- zh -->

### 第 17 题 · 载入 LLaMA 的权重

*核心 · 20 分钟*

现在 `weights` 是 LLaMA 的完整检查点。请构造你的解码器，把其中的归一化层、注意力层和前馈网络换成新写的部件，然后返回它；也可以返回一个行为相同、由编号得到 logits 的函数。模型不能再加位置嵌入。块的数量是 `config["num_hidden_layers"]`。如果检查点里有 `lm_head.weight`，语言模型头就使用它，否则使用 token 嵌入的矩阵。
"""


# %%
# <solution>
def part(weights, prefix):
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}


def my_llama(weights, config, attention=GroupedAttention):
    sizes = ("vocab_size", "hidden_size", "num_attention_heads", "num_hidden_layers")
    model = Decoder(*(config[key] for key in sizes), context_length=1)
    tokens = weights["model.embed_tokens.weight"]
    model.embedding = nn.Embedding.from_pretrained(tokens, freeze=False)
    for n, block in enumerate(model.blocks):
        own = part(weights, f"model.layers.{n}.")
        block.norm_1 = RootMeanSquareNorm(part(own, "input_layernorm."), config)
        block.attention = attention(part(own, "self_attn."), config)
        block.norm_2 = RootMeanSquareNorm(part(own, "post_attention_layernorm."), config)
        block.ffn = SwiGLU(part(own, "mlp."), config)
    model.final_norm = RootMeanSquareNorm(part(weights, "model.norm."), config)
    model.head = linear_from(weights.get("lm_head.weight", tokens))
    return model


# <blank>
# def my_llama(weights, config):
#     raise NotImplementedError
# </solution>

# %%
check("my_llama", my_llama)

# %% [markdown]
r"""
**Run.** SmolLM2 has the LLaMA architecture, so your code can now run it too.

<!-- zh -->

**运行**：SmolLM2 采用的正是 LLaMA 的结构，所以你的代码现在也能运行它。
"""

# %% tags=["slow"]
continue_text("HuggingFaceTB/SmolLM2-135M", "my_llama", my_llama)

# %% [markdown]
r"""
### Exercise 18 · A KV cache

*challenge · 35 min*

`my_cached_llama(weights, config)` builds a LLaMA that is called like this:

```python
logits, cache = model(prompt_ids, None)   # prefill: None starts a new text
logits, cache = model(next_ids, cache)    # decode: only the new tokens are passed
```

A call may bring any number of new tokens, `(batch, n_new)`. It returns their logits, `(batch, n_new, vocab_size)`, which must equal those from one pass over the whole text. The cache can be any object that you like, because the check only passes it back to you. Earlier tokens must not be computed again.

<!-- zh -->

### 第 18 题 · KV 缓存

*挑战 · 35 分钟*

`my_cached_llama(weights, config)` 构造一个 LLaMA，它的调用方式如下：

```python
logits, cache = model(prompt_ids, None)   # 预填充：None 表示开始一段新文本
logits, cache = model(next_ids, cache)    # 解码：只传入新的 token
```

每次调用可以传入任意多个新 token，形状为 `(batch, n_new)`。返回的是它们的 logits，形状为 `(batch, n_new, vocab_size)`，必须与整段文本一次计算的结果相同。缓存可以是任何对象，因为检查只会把它原样传回。先前的 token 不能重新计算。
"""


# %%
# <solution>
class CachedAttention(GroupedAttention):
    def forward(self, x, past):
        n_cached = 0 if past is None else past[0].shape[2]
        positions = torch.arange(n_cached, n_cached + x.shape[1])
        q, k, v = (self.split(layer(x)) for layer in (self.query, self.key, self.value))
        q, k = self.rotate(q, positions), self.rotate(k, positions)
        if past is not None:
            k, v = torch.cat([past[0], k], dim=2), torch.cat([past[1], v], dim=2)
        visible = positions[:, None] >= torch.arange(k.shape[2])  # (n_new, n_cached + n_new)
        return self.attend(q, k, v, visible), (k, v)


class CachedLlama(nn.Module):
    def __init__(self, weights, config):
        super().__init__()
        self.llama = my_llama(weights, config, CachedAttention)

    def forward(self, ids, cache):
        x, longer_cache = self.llama.embedding(ids), []
        for n, block in enumerate(self.llama.blocks):
            update, pair = block.attention(block.norm_1(x), None if cache is None else cache[n])
            longer_cache.append(pair)
            x = x + update
            x = x + block.ffn(block.norm_2(x))
        return self.llama.head(self.llama.final_norm(x)), longer_cache


my_cached_llama = CachedLlama
# <blank>
# my_cached_llama = ...  # write your class above, and name it here // 在上面写好你的类，把类名填在这里
# </solution>

# %%
check("my_cached_llama", my_cached_llama)

# %% [markdown]
r"""
**Run.** How much does your cache save? A small random LLaMA generates 64 tokens after a prompt of 64, once with the cache and once without. We count the multiplications in its matrix products, and we also measure the time.

<!-- zh -->

**运行**：你的缓存节省了多少计算？下面让一个小型的随机 LLaMA 在 64 个 token 的提示之后再生成 64 个 token，分别使用和不使用缓存。我们统计矩阵乘法中的乘法次数，同时测量耗时。
"""

# %% tags=["slow"]
from time import perf_counter

from lecture_lib.experiments.multiplications import count_multiplications


@torch.no_grad()
def measure_decoding(model, use_cache):
    def greedy():
        ids, cache = torch.arange(64)[None] % 50, None
        for _ in range(64):
            logits, new_cache = model(ids if cache is None else ids[:, -1:], cache)
            ids = torch.cat([ids, logits[:, -1:].argmax(dim=-1)], dim=1)
            cache = new_cache if use_cache else None
        return ids

    multiplications, start = count_multiplications(greedy), perf_counter()
    return greedy(), multiplications, perf_counter() - start


# %% tags=["varies"]
if check("my_cached_llama", my_cached_llama):
    llama = my_cached_llama(*random_llama(width=256, n_heads=8, context_length=128))
    slow_ids, slow_count, slow_time = measure_decoding(llama, use_cache=False)
    fast_ids, fast_count, fast_time = measure_decoding(llama, use_cache=True)
    print(tr("the same tokens:", "生成的 token 相同："), torch.equal(slow_ids, fast_ids))
    print(tr("without the cache:", "不用缓存："), f"{slow_count:,}", tr("multiplications,", "次乘法，"), f"{slow_time:.2f} s")
    print(tr("with the cache:", "使用缓存："), f"{fast_count:,}", tr("multiplications,", "次乘法，"), f"{fast_time:.2f} s")
    print(tr("ratio of the multiplications:", "乘法次数之比："), f"{slow_count / fast_count:.0f}")
    print(tr("ratio of the times:", "耗时之比："), f"{slow_time / fast_time:.1f}")
else:
    print(tr("Run this once my_cached_llama passes.", "请在 my_cached_llama 通过之后再运行。"))
# <solution>
assert torch.equal(slow_ids, fast_ids) and 45 < slow_count / fast_count < 55
# <blank>
# </solution>

# %% [markdown]
r"""
The cache gives the same tokens with about one fiftieth of the multiplications, close to the ratio that the lesson finds by counting tokens. The time depends on your machine, and usually improves by a much smaller factor. Every call has to read all the weights and run the same lines of Python, even when it computes only one token.

<!-- zh -->

使用缓存后，生成的 token 不变，乘法次数却只有原来的五十分之一左右，与课文里按 token 数算出的比值接近。耗时因机器而异，它的改善通常小得多：即使只计算一个 token，每次调用也要读取全部权重，执行同样多行 Python 代码。
"""

# %% [markdown]
r"""
## Your progress

This cell checks the current version of every answer again. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("09_build_your_own", globals())

# %% tags=["solution"]
assert progress("09_build_your_own", globals()).all_passed
