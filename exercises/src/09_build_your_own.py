# %% [markdown]
r"""
# Exercises 9 · Build your own

Here you type a whole decoder, in plain PyTorch. Keep lesson 9, linked above, open beside this notebook: each of its sections prepares one stage. Part 1 takes about two and a half hours, part 2 an hour and a half, and the study half an hour.

Each check looks at one stage alone, and at what it *does*, so any sound design passes. If you are stuck, go on: the lesson names a stand-in for each stage that another one needs.

<!-- zh -->

# 练习 9 · 自己动手

在这里，你要只用 PyTorch，亲手敲出一个完整的解码器。请把第 9 课（链接在上方）开在旁边：它的每一节都为一个阶段做准备。第一部分大约需要两个半小时，第二部分一个半小时，最后的小研究半小时。

每项检查只看一个阶段，而且只看它的**行为**，所以任何合理的设计都能通过。卡住了就先往下做：凡是后面用得到的阶段，课里都给出了替代品。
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
from lecture_lib.experiments import grammar
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.language import tr

set_language(tr("en", "zh"))
torch.set_num_threads(1)  # small models run faster on one // 小模型用一个线程反而更快

# %% [markdown]
r"""
## Part 1: from an empty cell to a model that writes

### Exercise 1 · A character tokenizer

*warm-up · 6 min*

Return two functions for this `text`. `encode` turns a string of its characters into a list of ids, and `decode` turns such a list back. With n different characters, the ids are 0 to n − 1.

<!-- zh -->

## 第一部分：从空单元格到会写字的模型

### 第 1 题 · 字符分词器

*热身 · 6 分钟*

请针对这段 `text` 返回两个函数：`encode` 把由其中的字符组成的字符串变成编号列表，`decode` 再把这样的列表变回去。有 n 个不同的字符，编号就是 0 到 n − 1。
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

`ids` is a list. Make `n_merges` merges, and return the new list. Each time, count *every* pair of neighbours, and take the commonest; in a tie, the one that occurs first. Replace it from left to right. The first new id is `vocab_size`, the next `vocab_size + 1`, and so on.

<!-- zh -->

### 第 2 题 · 字节对合并

*核心 · 15 分钟*

`ids` 是一个列表。请做 `n_merges` 次合并，返回新的列表。每一次都统计**所有**相邻的对，取出现最多的那一对；次数相同，就取最先出现的。替换时从左往右进行。第一个新编号是 `vocab_size`，下一个是 `vocab_size + 1`，依此类推。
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
### Exercise 3 · Tokens and positions

*core · 10 min*

Write a module class that is built as `my_embedding(vocab_size, width, context_length)`. It takes ids, `(batch, time)`, of any length up to `context_length`, and gives `(batch, time, width)`: vectors that show both the token and its position.

<!-- zh -->

### 第 3 题 · token 与位置

*核心 · 10 分钟*

请写一个模块类，构造方式是 `my_embedding(vocab_size, width, context_length)`。它接受形状为 `(batch, time)` 的编号，长度不超过 `context_length` 即可，输出 `(batch, time, width)`：每个向量既反映 token，也反映它的位置。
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

`my_self_attention(width, n_heads)` is causal multi-head self-attention, with its own matrices and its own mask. It takes `(batch, time, width)`, of any length, and returns that shape.

<!-- zh -->

### 第 4 题 · 注意力模块

*核心 · 25 分钟*

`my_self_attention(width, n_heads)` 是因果的多头自注意力，矩阵和掩码都由它自己准备。它接受任意长度的 `(batch, time, width)`，返回同样的形状。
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
        batch, time, width = x.shape
        q, k, v = (layer(x).reshape(batch, time, self.n_heads, -1).transpose(1, 2) for layer in (self.query, self.key, self.value))
        scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
        future = torch.ones(time, time, dtype=torch.bool).triu(1)
        mixed = scores.masked_fill(future, -math.inf).softmax(dim=-1) @ v
        return self.output(mixed.transpose(1, 2).reshape(batch, time, width))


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

`my_block(width, n_heads)` is one decoder block, from `(batch, time, width)` to the same. The norm, its order and the feed-forward network are yours to choose.

<!-- zh -->

### 第 5 题 · 一个块

*核心 · 12 分钟*

`my_block(width, n_heads)` 是一个解码器块，输入和输出都是 `(batch, time, width)`。用哪种归一化、按什么顺序、用哪种前馈网络，都由你决定。
"""


# %%
# <solution>
class DecoderBlock(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        self.norm_1, self.norm_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = SelfAttention(width, n_heads)
        hidden = 4 * width
        self.ffn = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))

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

`my_decoder(vocab_size, width, n_heads, n_layers, context_length)` takes ids, `(batch, time)`, and returns logits, `(batch, time, vocab_size)`. Each of its `n_layers` blocks has weights of its own.

<!-- zh -->

### 第 6 题 · 完整的解码器

*核心 · 12 分钟*

`my_decoder(vocab_size, width, n_heads, n_layers, context_length)` 接受形状为 `(batch, time)` 的编号，返回 `(batch, time, vocab_size)` 的 logits。它的 `n_layers` 个块各有各的权重。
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

`ids` is a batch of windows, `(batch, time)`, not yet shifted. Take one step of the optimiser on the mean next-token loss, and return that loss.

<!-- zh -->

### 第 7 题 · 一步训练

*核心 · 10 分钟*

`ids` 是一批窗口，形状为 `(batch, time)`，还没有错位。请按平均的下一 token 损失，让优化器走一步，并返回这个损失。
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
**Run.** Your tokenizer, your decoder and your step now learn lesson 1's language, in a few seconds. The rate warms up and then falls, as lesson 4 advised. `mine` gives your answer if it passes, and a stand-in if it does not yet.

<!-- zh -->

**运行**：现在让你的分词器、你的解码器和你的训练步骤去学第 1 课的语言，只要几秒钟。学习率先预热、再下降，正如第 4 课所建议的。`mine` 在你的答案已经通过时就用你的，否则先用替代品。
"""

# %% tags=["slow"]
from lecture_lib.grading.fallback_answers import mine

text = grammar.sample_text()
encode, decode = mine("my_tokenizer", my_tokenizer)(text)
all_ids = torch.as_tensor(encode(text))
windows = all_ids.unfold(0, 34, 1)  # every run of 34 ids // 所有长度为 34 的窗口
take_step = mine("my_training_step", my_training_step)


# %% tags=["slow"]
def trained(design, steps=300):
    model = design(len(set(text)), 32, 4, 2, 34)
    optimiser = torch.optim.Adam(model.parameters())
    model.losses = []
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.01 * min((step + 1) / 30, 2 - 2 * step / steps, 1)
        batch = windows[torch.randint(len(windows), (16,))]
        model.losses.append(torch.as_tensor(take_step(model, optimiser, batch)).item())
    return model.eval()


# %% tags=["varies"]
torch.manual_seed(0)
writer = trained(mine("my_decoder", my_decoder))
floor = {tr("entropy floor", "熵下限"): grammar.entropy()}

print(tr("above the floor by", "比下限高"), f"{sum(writer.losses[-20:]) / 20 - grammar.entropy():.3f}")
# <solution>
assert abs(sum(writer.losses[-20:]) / 20 - grammar.entropy()) < 0.05
# <blank>
# </solution>
plot_losses({tr("your decoder", "你的解码器"): writer.losses}, floor)

# %% [markdown]
r"""
It should end within a few hundredths of the floor. A little stays, since a window may begin in the middle of a sentence. Now make it write.

<!-- zh -->

损失应当停在离下限只差百分之几的地方。总会剩下一点，因为窗口可能是从句子中间开始的。下面让它写字。
"""

# %% [markdown]
r"""
### Exercise 8 · Sampling with a temperature

*warm-up · 5 min*

`logits` is `(batch, vocabulary)`, and `temperature` is above 0. Draw one id for each row: `(batch,)`.

<!-- zh -->

### 第 8 题 · 带温度的采样

*热身 · 5 分钟*

`logits` 的形状是 `(batch, vocabulary)`，`temperature` 大于 0。请为每一行抽一个编号，形状为 `(batch,)`。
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

`probabilities` is `(batch, vocabulary)`, with no ties. In each row keep the `k` largest where they stand, set the rest to 0, and rescale the row to sum to 1.

<!-- zh -->

### 第 9 题 · Top-k

*核心 · 7 分钟*

`probabilities` 的形状是 `(batch, vocabulary)`，其中没有相等的值。每一行只留下最大的 `k` 个，位置不变，其余置为 0，再把这一行重新缩放到总和为 1。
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

The same, but keep the fewest likeliest tokens whose probabilities add up to `p` or more.

<!-- zh -->

### 第 10 题 · Top-p

*挑战 · 12 分钟*

要求相同，只是改为：按概率从大到小，留下总和达到 `p` 所需的最少的那些 token。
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

Append `n_new` tokens to `ids`, `(batch, time)`, and return the whole. `model` takes at most `context_length` tokens, so give it the latest. `pick` turns logits, `(batch, vocabulary)`, into ids, `(batch,)`.

<!-- zh -->

### 第 11 题 · 生成循环

*核心 · 10 分钟*

请在 `ids`（形状为 `(batch, time)`）后面接上 `n_new` 个 token，返回完整的结果。`model` 至多接受 `context_length` 个 token，所以要把最新的那些交给它。`pick` 把形状为 `(batch, vocabulary)` 的 logits 变成形状为 `(batch,)` 的编号。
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
**Run.** Your model writes, through your loop and your sampler. It is given 33 tokens at most, not 34: a window's last position has no label, so it was never trained. Try other settings: which of them break the grammar first?

<!-- zh -->

**运行**：你的模型，通过你的循环和你的采样函数来写字。交给它的至多是 33 个 token，而不是 34 个：窗口的最后一个位置没有标签，从来没被训练过。换几组设置试试：哪一个最先把语法弄乱？
"""

# %% tags=["slow"]
write_on, sample = mine("my_generate", my_generate), mine("my_sample", my_sample)
top_k, top_p = mine("my_top_k", my_top_k), mine("my_top_p", my_top_p)


def careful(logits, temperature=1.0, k=20, p=0.95):
    probabilities = top_p(top_k((logits / temperature).softmax(dim=-1), k), p)
    return sample(probabilities.log(), 1.0)


# %% tags=["varies"]
with torch.no_grad():
    written = write_on(writer, torch.as_tensor(encode("。")).expand(30, 1), 44, 33, careful)
lines = [decode(row[1:].tolist()) for row in written]

print(*lines[:3], sep="\n")
print(tr("grammatical:", "合乎语法："), f"{grammar.share_grammatical(lines):.0%}")
# <solution>
assert grammar.share_grammatical(lines) > 0.8
# <blank>
# </solution>

# %% [markdown]
r"""
## Part 2: real weights

### Exercise 12 · GPT-2 from its weights

*challenge · 40 min*

`weights` is a dict from GPT-2's published names to tensors, and `config` its `config.json` as a dict. Return a function, or a module, from ids to logits. Take every size and setting from `config`. For something to try it on, `random_gpt2()` from `lecture_lib.experiments.random_checkpoints` gives a small pair.

<!-- zh -->

## 第二部分：真实的权重

### 第 12 题 · 用权重写出 GPT-2

*挑战 · 40 分钟*

`weights` 是一个字典，从 GPT-2 公开的名字对应到张量；`config` 是读成字典的 `config.json`。请返回一个从编号到 logits 的函数或模块。所有的大小和设置都要从 `config` 里取。想找点东西试手，可以用 `lecture_lib.experiments.random_checkpoints` 里的 `random_gpt2()`，它会给出一套很小的权重和配置。
"""


# %%
def my_gpt2(weights, config):
    # <solution>
    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(x, name):
        scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return F.layer_norm(x, scale.shape, scale, shift, config["layer_norm_epsilon"])

    def attend(x, name):
        thirds = linear(x, f"{name}.c_attn").chunk(3, dim=-1)
        q, k, v = (t.unflatten(-1, (config["n_head"], -1)).transpose(1, 2) for t in thirds)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return linear(mixed.transpose(1, 2).flatten(2), f"{name}.c_proj")

    def model(ids):
        x = weights["wte.weight"][ids] + weights["wpe.weight"][: ids.shape[1]]
        for n in range(config["n_layer"]):
            x = x + attend(norm(x, f"h.{n}.ln_1"), f"h.{n}.attn")
            wide = linear(norm(x, f"h.{n}.ln_2"), f"h.{n}.mlp.c_fc")
            x = x + linear(F.gelu(wide, approximate="tanh"), f"h.{n}.mlp.c_proj")
        return norm(x, "ln_f") @ weights["wte.weight"].T

    return model
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_gpt2", my_gpt2)

# %% [markdown]
r"""
### Exercise 13 · LLaMA from its weights

*challenge · 45 min*

The same for LLaMA's names and config; `random_llama()` gives a small pair.

<!-- zh -->

### 第 13 题 · 用权重写出 LLaMA

*挑战 · 45 分钟*

对 LLaMA 的名字和配置做同样的事；`random_llama()` 会给出一套很小的权重和配置。
"""


# %%
def my_llama(weights, config):
    # <solution>
    d = config["hidden_size"] // config["num_attention_heads"]
    group = config["num_attention_heads"] // config["num_key_value_heads"]
    speeds = config["rope_theta"] ** (-torch.arange(0, d, 2) / d)
    tokens = weights["model.embed_tokens.weight"]

    def linear(x, name):
        return x @ weights[f"{name}_proj.weight"].T

    def norm(x, name):
        return F.rms_norm(x, x.shape[-1:], weights[f"{name}.weight"], config["rms_norm_eps"])

    def turn(x):  # (batch, heads, time, d)
        angles = torch.arange(x.shape[2])[:, None] * speeds
        cos, sin, (a, b) = angles.cos(), angles.sin(), x.chunk(2, dim=-1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)

    def attend(x, name):
        q, k, v = (linear(x, f"{name}.{n}").unflatten(-1, (-1, d)).transpose(1, 2) for n in "qkv")
        k, v = turn(k).repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
        mixed = F.scaled_dot_product_attention(turn(q), k, v, is_causal=True)
        return linear(mixed.transpose(1, 2).flatten(2), f"{name}.o")

    def feed_forward(x, name):
        return linear(F.silu(linear(x, f"{name}.gate")) * linear(x, f"{name}.up"), f"{name}.down")

    def model(ids):
        x = tokens[ids]
        for n in range(config["num_hidden_layers"]):
            at = f"model.layers.{n}"
            x = x + attend(norm(x, f"{at}.input_layernorm"), f"{at}.self_attn")
            x = x + feed_forward(norm(x, f"{at}.post_attention_layernorm"), f"{at}.mlp")
        return norm(x, "model.norm") @ weights.get("lm_head.weight", tokens).T

    return model
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("my_llama", my_llama)

# %% [markdown]
r"""
**Run.** The real GPT-2 and SmolLM2, in your code and nobody else's. This needs lesson 7's download; your marks do not. Greedy decoding should give lesson 7's words exactly.

<!-- zh -->

**运行**：真正的 GPT-2 和 SmolLM2，跑在你的代码里，没有一行是别人的。这一步需要第 7 课下载的模型，但你的得分不依赖它。用贪心解码，写出来的应当和第 7 课一字不差。
"""

# %% tags=["slow"]
from lecture_lib import load_tokenizer
from lecture_lib.pretrained.published import published


def speak(name, answer_id, answer, prompt="The best way to learn how a machine works is"):
    if not check(answer_id, answer):
        return print(tr(f"Come back when {answer_id} passes.", f"等 {answer_id} 通过之后再回来。"))
    try:
        tokenizer, model = load_tokenizer(name), answer(*published(name))
    except OSError as problem:  # no route to the hub // 连不上模型仓库
        return print(problem)
    with torch.no_grad():
        start = torch.tensor([tokenizer.encode(prompt).ids])
        ids = write_on(model, start, 16, 1024, lambda logits: logits.argmax(dim=-1))
    print(tokenizer.decode(ids[0].tolist()))


# %% tags=["slow"]
speak("openai-community/gpt2", "my_gpt2", my_gpt2)

# %% tags=["slow"]
speak("HuggingFaceTB/SmolLM2-135M", "my_llama", my_llama)

# %% [markdown]
r"""
## A study of your own

Change **one** thing in your decoder: the mask, the norm order, the norm type or the positions. Copy the classes that you need under new names, so that your answers above stay as they are, and call the result `my_variant`. It is built like `my_decoder`.

First write down what you changed, and what you expect of the loss: how early, and at the end.

<!-- zh -->

## 你自己的小研究

只改动解码器的**一处**：掩码、归一化的顺序、归一化的类型，或者位置。请把用得到的类复制一份、换个名字，免得改动上面的答案，并把结果叫作 `my_variant`。它的构造方式和 `my_decoder` 相同。

先写下你改了什么，以及你预计损失会怎样：前期如何，最后如何。
"""

# %%
# <solution>
study_prediction = tr(
    "No positions. The last character says what comes next, so I expect no change.",
    "去掉位置。上一个字就决定了下一个是什么，所以我预计没有变化。",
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
designs = {tr("as it was", "原样"): mine("my_decoder", my_decoder)}
if callable(my_variant):
    designs[tr("changed", "改动后")] = my_variant
runs = over_seeds(trained, designs, range(3))

early = measure(lambda model: sum(model.losses[20:40]) / 20, runs)
late = measure(lambda model: sum(model.losses[-50:]) / 50, runs)
# <solution>
assert max(late[name][n] for name in late for n in range(3)) < grammar.entropy() + 0.05
assert max(early[tr("changed", "改动后")]) < min(early[tr("as it was", "原样")])
# <blank>
# </solution>
table("", {tr("Loss, steps 21–40", "第 21–40 步的损失"): early, tr("Last 50 steps", "最后 50 步"): late}, style=".3f")

# %% [markdown]
r"""
**Explain.** What did the runs show? Is the difference larger than that between seeds? Was your prediction right, and what can this experiment *not* tell you? Write a paragraph between the quotes. No program scores it.

<!-- zh -->

**解释**：实验结果是什么？差别比种子之间的差别更大吗？你猜对了吗？这个实验又**不能**说明什么？请在引号之间写一段话。程序不会给它打分。
"""

# %%
# <solution>
study_report = tr(
    "Both end on the floor; without positions it starts faster. This language hardly needs order.",
    "两者都到了下限，去掉位置反而起步更快。这种语言几乎用不着顺序。",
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

I took out the position table, and expected no change. At the end there is next to none: all six runs are within 0.05 of the floor. Early on, the model *without* positions is ahead on every seed, which I did not expect. My guess is that windows start anywhere, so the position vectors are only noise that must be learned away; a run with smaller position vectors would test that. None of this shows that positions are useless. In this language the last character or two settle what may follow, and the causal mask itself gives a hint of order. I tried one size, one rate and one language.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

我去掉了位置表，预计不会有变化。最后确实几乎没有：六次运行离下限都不到 0.05。可是在前期，**没有**位置的模型在每个种子下都领先，这出乎我的意料。我猜是因为窗口从哪里开始都有可能，位置向量只是一种必须学着忽略的噪声；把位置向量调小再跑一次，就能检验这个猜想。这些都不能说明位置没有用：在这种语言里，最后一两个字就决定了后面能接什么，何况因果掩码本身也透露了一点顺序。我只试了一种规模、一个学习率和一种语言。

</details>
"""

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("09_build_your_own", globals())

# %% tags=["solution"]
assert progress("09_build_your_own", globals()).all_passed
