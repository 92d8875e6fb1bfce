# %% [markdown]
r"""
# 9 · Build your own

So far every model has come from the course's library. You have read each part of a decoder, and written several of them. **Can you write the whole model, starting from an empty cell?**

By the end you will have:

- written a tokenizer, a decoder, a training step and a sampler in plain PyTorch;
- trained your decoder to lesson 1's entropy floor, and run an ablation on it;
- loaded GPT-2's real weights into your own classes;
- changed your decoder into a LLaMA, one part at a time, and given it a KV cache.

This notebook is the guide, and you write your code in [the exercises](../exercises/09_build_your_own.ipynb). Keep the two open side by side, and work through them together. The stages here have the same numbers as the exercises. Part 1 needs lessons 1 to 5, and part 2 also needs lessons 6 and 7.

If you prefer to work in a Python file, create `my_model.py` beside the exercises (**File ▸ New ▸ Python File**), with its own imports. In the answer's cell, write `%run my_model.py`, which reads the file again each time. Then write `my_decoder = Decoder`, with the name of your class. Hand in both files.

<!-- zh -->

# 9 · 自己动手

到目前为止，所有的模型都来自课程的库。解码器的每个部件你都读过，有几个还亲手写过。**你能从一个空单元格开始，写出整个模型吗**？

学完这一课，你将能够：

- 只用 PyTorch 写出分词器、解码器、训练步骤和采样函数；
- 把自己的解码器训练到第 1 课的熵下限，并对它做消融实验；
- 把 GPT-2 的真实权重载入自己写的类；
- 逐个替换部件，把解码器改造成 LLaMA，并为它加上 KV 缓存。

这个笔记本负责讲解，代码则写在[练习](../../exercises/zh/09_build_your_own.ipynb)里。请把两者并排打开，对照着做。这里各阶段的编号与题号一致。第一部分需要第 1 至 5 课的知识，第二部分还需要第 6、7 课。

如果希望在 Python 文件里写代码，可以在练习旁边新建 `my_model.py`（**File ▸ New ▸ Python File**），并写好它自己的 import。在答案的单元格里写 `%run my_model.py`（每次运行都会重新读取文件），再写 `my_decoder = Decoder`（换成你的类名）。提交作业时，两个文件都要提交。
"""

# %%
import math
from collections import Counter

import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import set_language
from lecture_lib.display.attention_diagrams import cache_diagram, heads_diagram
from lecture_lib.display.figures import plot_matrices
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, show, table
from lecture_lib.experiments.random_checkpoints import random_gpt2, random_llama
from lecture_lib.grading.mistake_examples import damage, narrowed
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %%
decoder_map()

# %% [markdown]
r"""
This time the whole diagram is the subject. You will write each box in it, from the bottom to the top. You will also write the tokenizer that supplies the ids, and the sampler that chooses a token from the logits.

## Part 1: from text to text

### Stages 1 and 2: tokens

A **tokenizer** converts text into ids and back. The simplest one gives each character a number. It can spell any word made of characters that it knows, but its sequences are long, and the cost of attention grows with the square of the sequence length. **Byte-pair encoding** (BPE) shortens the sequences. It finds the most frequent pair of neighbouring tokens, merges that pair into one new token, and repeats. GPT-2's vocabulary consists of 256 bytes, 50,000 such merges and one end-of-text token.

The next cell makes three merges in a string, and writes a digit for each new token.

**Predict.** Which pair will be merged first? Can the second merge contain the new token?

<!-- zh -->

这一课的主题是整张图。你将自下而上写出图中的每个方框，还要写出提供编号的分词器，以及根据 logits 选出 token 的采样函数。

## 第一部分：从文本到文本

### 第 1、2 阶段：token

**分词器**（tokenizer）负责文本与编号之间的转换。最简单的分词器给每个字符一个编号。只要字符是已知的，它就能表示任何词；但它得到的序列很长，而注意力的计算量随序列长度（sequence length）的平方增长。**字节对编码**（byte-pair encoding，BPE）可以缩短序列：找出最常见的一对相邻 token，把它们合并成一个新 token，如此反复。GPT-2 的词表由 256 个字节、50000 次这样的合并和一个文本结束符组成。

下面在一个字符串上做三次合并，每个新 token 用一个数字表示。

**先猜一猜**：最先合并的是哪一对？第二次合并能否包含这个新 token？
"""

# %% tags=["reveal"]
text = tr("then they thank the other thief", "小猫吃鱼小猫吃鱼小猫吃肉小猫睡觉")
print(text)
for new_token in "ABC":
    pairs = Counter(text[n : n + 2] for n in range(len(text) - 1))
    pair, count = pairs.most_common(1)[0]
    text = text.replace(pair, new_token)
    print(f"{new_token} = {pair!r} × {count}:", text)

# %% [markdown]
r"""
The first merge is *th*, and the second joins that new token to a neighbour. Merges build on earlier merges, and this is how common words become single tokens. It is also why the pairs must be counted again before each merge.

<!-- open -->

**Your turn:** [exercises 1 and 2](../exercises/09_build_your_own.ipynb). There the tokens are numbers in a list, so you will write the replacement yourself.

### Stage 3: a module of your own

A PyTorch module is a class with two methods. `__init__` begins with `super().__init__()`, and then builds every layer that has weights. `forward` uses those layers to compute the output. A layer that is built inside `forward` gets new random weights at every call, so it cannot learn.

`nn.Embedding(n, d_model)` holds `n` trainable vectors. Give it ids of any shape, and it returns the vector of each id. Your decoder needs two of these, a token embedding and a positional embedding, because one attention layer cannot tell the order of the tokens that it sees. Lesson 5 showed this in its section on positional encoding.

**Your turn:** [exercise 3](../exercises/09_build_your_own.ipynb).

### Stages 4 and 5: attention and the block

Multi-head attention is mostly a matter of shapes. The diagram shows the path from the input to the output.

<!-- zh -->

第一次合并的是“小猫”，第二次则把这个新 token 与相邻的字合并。后面的合并建立在前面的合并之上，常用词就是这样成为单个 token 的。也正因如此，每次合并之前都必须重新统计。

<!-- open -->

**轮到你了**：[第 1、2 题](../../exercises/zh/09_build_your_own.ipynb)。题中的 token 是列表里的数，替换的过程需要你自己写。

### 第 3 阶段：自己写一个模块

PyTorch 的模块（module）是带有两个方法的类。`__init__` 以 `super().__init__()` 开头，然后构造所有带权重的层；`forward` 用这些层计算输出。如果在 `forward` 里构造一个层，它每次调用都会得到新的随机权重，因而无法学习。

`nn.Embedding(n, d_model)` 存有 `n` 个可训练的向量，其中 `d_model` 是隐藏维度（hidden size）。输入任意形状的编号，它就返回每个编号对应的向量。解码器需要两个这样的层：token 嵌入（token embedding）和位置嵌入（positional embedding）。第 5 课的“位置编码”一节已经演示过原因：单个注意力层无法分辨它所看到的 token 的先后。

**轮到你了**：[第 3 题](../../exercises/zh/09_build_your_own.ipynb)。

### 第 4、5 阶段：注意力与块

写多头注意力（multi-head attention）的关键是弄清形状。下图画出了从输入到输出的过程。
"""

# %%
heads_diagram()

# %% [markdown]
r"""
Write one step at a time, and print its shape. With a batch of 2, a sequence length of 5, $d_\text{model} = 12$ and 3 heads, the head dimension $d_k$ is 4, and you should see these shapes:

| After this step | Shape |
| --- | --- |
| the linear layer for q, k or v | (2, 5, 12) |
| splitting the last axis into heads | (2, 5, 3, 4) |
| exchanging the sequence axis and the head axis | (2, 3, 5, 4) |
| the scores, whose mask is (5, 5) | (2, 3, 5, 5) |
| the weighted average of the values | (2, 3, 5, 4) |
| exchanging the axes back, merging the heads, and the output layer | (2, 5, 12) |

The block adds two norms (`nn.LayerNorm` or `nn.RMSNorm`), a feed-forward network (FFN) and two residual connections. `nn.Sequential(a, b, c)` is a module that runs its parts in order, and `nn.GELU()` is an activation function in the form of a module.

**Your turn:** [exercises 4 and 5](../exercises/09_build_your_own.ipynb). If you are stuck on the attention, `F.scaled_dot_product_attention(q, k, v, is_causal=True)` computes the scores and the weighted average for you. To go on without a block of your own, use `nn.TransformerEncoderLayer(d_model, n_heads, batch_first=True)`, and give it `nn.Transformer.generate_square_subsequent_mask(seq_len)` as the second argument of each call.

### Stage 6: the decoder

A decoder holds several blocks. The next cell builds two modules with three small layers each. One keeps its layers in a Python list, and the other in an `nn.ModuleList`.

**Predict.** Each layer has 20 parameters. How many does an optimiser receive from each module?

<!-- zh -->

每写一步，就把形状打印出来。设批次大小（batch size）为 2，序列长度为 5，$d_\text{model} = 12$，共 3 个头，则头维度（head dimension）$d_k$ 为 4，各步的形状如下：

| 这一步之后 | 形状 |
| --- | --- |
| q、k 或 v 的线性层 | (2, 5, 12) |
| 把最后一维拆分成多头 | (2, 5, 3, 4) |
| 交换序列维和头所在的维 | (2, 3, 5, 4) |
| 计算分数，其掩码的形状是 (5, 5) | (2, 3, 5, 5) |
| 对值做加权平均 | (2, 3, 5, 4) |
| 把两维换回来，合并多头，再经过输出投影 | (2, 5, 12) |

块在注意力之外，还有两个归一化层（`nn.LayerNorm` 或 `nn.RMSNorm`）、一个前馈网络（feed-forward network，FFN）和两个残差连接（residual connection）。`nn.Sequential(a, b, c)` 是依次运行各个部件的模块，`nn.GELU()` 是模块形式的激活函数（activation function）。

**轮到你了**：[第 4、5 题](../../exercises/zh/09_build_your_own.ipynb)。如果注意力一时写不对，可以用 `F.scaled_dot_product_attention(q, k, v, is_causal=True)` 计算分数和加权平均。如果想暂时跳过整个块，可以使用 `nn.TransformerEncoderLayer(d_model, n_heads, batch_first=True)`，每次调用时把 `nn.Transformer.generate_square_subsequent_mask(seq_len)` 作为第二个参数传入。

### 第 6 阶段：解码器

解码器包含多个块。下面构造两个模块，各有三个很小的层：一个把层存放在 Python 列表里，另一个存放在 `nn.ModuleList` 里。

**先猜一猜**：每个层有 20 个参数。优化器从这两个模块各能得到多少个参数？
"""


# %% tags=["reveal"]
class Layers(nn.Module):
    def __init__(self, container):
        super().__init__()
        self.layers = container([nn.Linear(4, 4) for _ in range(3)])


modules = {"list": Layers(list), "nn.ModuleList": Layers(nn.ModuleList)}
found = {name: sum(p.numel() for p in module.parameters()) for name, module in modules.items()}
table(tr("Kept in", "存放在"), {"parameters()": found})

# %% [markdown]
r"""
It receives none from the Python list, because PyTorch does not look for layers inside a plain list. A decoder with this bug runs without an error, and its embedding and LM head can still learn. But its blocks keep their initial random weights.

<!-- open -->

**Your turn:** [exercise 6](../exercises/09_build_your_own.ipynb).

### Stage 7: a training step

A training step computes lesson 1's next-token loss, and then updates the weights as in lesson 0. `F.cross_entropy` takes the logits of n positions, with the shape (n, vocab_size), and their n labels.

Before you train, work out what the loss should be. The toy language has 22 tokens, so a model that gives them equal probabilities has a loss of ln 22. A perfect model reaches the entropy floor, which is 0.77 nats per token. An average loss clearly below the floor means that the model can see the future.

**Predict.** A model is certain of the correct token. By mistake it ends with a softmax, so `F.cross_entropy` receives probabilities instead of logits. What loss does it get?

<!-- zh -->

从 Python 列表里一个参数也得不到，因为 PyTorch 不会到普通列表里查找层。带有这个错误的解码器可以正常运行，嵌入和语言模型头（LM head）也仍能学习，但各个块始终保持随机的初始权重。

<!-- open -->

**轮到你了**：[第 6 题](../../exercises/zh/09_build_your_own.ipynb)。

### 第 7 阶段：一步训练

一步训练先按第 1 课的方法计算预测下一个 token 的损失，再按第 0 课的方法更新权重。`F.cross_entropy` 接受 n 个位置的 logits，形状为 (n, vocab_size)，以及对应的 n 个标签。

训练之前，应当先算出损失的合理范围。玩具语言有 22 个 token，对它们给出相同概率的模型，损失是 ln 22。完美的模型能达到熵下限（entropy floor），即每个 token 0.77 奈特。如果平均损失明显低于下限，就说明模型看到了未来。

**先猜一猜**：某个模型对正确的 token 完全确定，却误在最后加了 softmax，于是 `F.cross_entropy` 得到的是概率而不是 logits。它的损失是多少？
"""

# %% tags=["reveal"]
label = torch.tensor([0])
certain = 30 * F.one_hot(label, 22).float()  # the correct logit leads by 30 // 正确的 logit 比其余的大 30
outputs = {
    tr("equal probabilities", "概率全部相等"): torch.zeros(1, 22),
    tr("certain and correct", "完全确定且正确"): certain,
    tr("the same, after a softmax", "同上，但经过了 softmax"): certain.softmax(dim=-1),
}

print(f"ln 22 = {math.log(22):.2f}")
table("", {tr("Loss", "损失"): {name: F.cross_entropy(outputs[name], label) for name in outputs}})

# %% [markdown]
r"""
Its loss is 2.17 instead of 0. `F.cross_entropy` applies a softmax itself. Probabilities lie between 0 and 1, so when they are read as logits, the correct token can lead by at most 1. With this bug, the loss can never fall more than 1 below ln(vocab_size).

<!-- open -->

**Your turn:** [exercise 7](../exercises/09_build_your_own.ipynb), and then train your model.

### Stages 8 to 11: generating text

Greedy decoding always takes the most probable token. Sampling draws a token at random according to the probabilities, and it has three common settings:

- The **temperature** divides the logits before the softmax. A higher temperature makes the probabilities more even.
- **Top-k** keeps the k most probable tokens.
- **Top-p**, also called nucleus sampling, keeps the most probable tokens until their probabilities add up to p or more.

The probabilities that are kept are rescaled to sum to 1, and then one token is drawn.

**Predict.** In the next cell, the first row of probabilities has one clear peak, and the second is nearly flat. How many tokens does top-p keep in each row, with p = 0.8?

<!-- zh -->

损失是 2.17，而不是 0。`F.cross_entropy` 自己会做一次 softmax。概率都在 0 和 1 之间，把它们当作 logits 时，正确的 token 至多只能领先 1。因此有这个错误时，损失至多只能比 ln(vocab_size) 低 1。

<!-- open -->

**轮到你了**：[第 7 题](../../exercises/zh/09_build_your_own.ipynb)，然后训练你的模型。

### 第 8 至 11 阶段：生成文本

贪心解码（greedy decoding）总是选择概率最大的 token。采样（sampling）则按概率随机抽取，常用的设置有三个：

- **温度**（temperature）：在 softmax 之前，把 logits 除以温度。温度越高，概率越均匀。
- **top-k**：只保留概率最大的 k 个 token。
- **top-p**，又称核采样（nucleus sampling）：按概率从大到小保留 token，直到概率之和达到或超过 p。

保留下来的概率重新缩放到总和为 1，再从中抽取一个 token。

**先猜一猜**：下面的两行概率，第一行集中在一个 token 上，第二行比较均匀。p = 0.8 时，top-p 在两行中各保留几个 token？
"""

# %% tags=["reveal"]
probabilities = torch.tensor([[0.04, 0.85, 0.02, 0.06, 0.03], [0.15, 0.30, 0.10, 0.25, 0.20]])
panels = {
    tr("All tokens", "全部 token"): probabilities,
    "top-k, k = 2": narrowed(probabilities, k=2),
    "top-p, p = 0.8": narrowed(probabilities, p=0.8),
}

plot_matrices(panels, rows=tr(["peaked", "flat"], ["集中", "均匀"]), xlabel="token", ylabel=tr("distribution", "分布"))

# %% [markdown]
r"""
It keeps one token in the peaked row and four in the flat row, while top-k keeps two in both. In the flat row, the three most probable tokens add up to only 0.75, so the fourth is kept too.

<!-- open -->

You will need four new functions. `sort` and `topk` each return two tensors: the values, and the indices that they came from. `scatter` puts values back at such indices. `multinomial` draws one column index for each row, with probabilities in proportion to the row's values.

<!-- zh -->

在集中的一行保留一个，在均匀的一行保留四个；而 top-k 在两行中都保留两个。在均匀的一行里，概率最大的三个 token 加起来只有 0.75，所以第四个也要保留。

<!-- open -->

你会用到四个新函数。`sort` 和 `topk` 都返回两个张量：数值，以及它们原来的下标。`scatter` 按这样的下标把数值放回去。`multinomial` 为每一行抽取一个列下标，抽中的概率与该行的数值成正比。
"""

# %%
numbers = torch.tensor([[20, 50, 30]])
ordered, indices = numbers.sort(dim=-1, descending=True)

show("ordered    ", ordered)
show("indices    ", indices)
show("scatter    ", torch.zeros_like(numbers).scatter(-1, indices, ordered))
show("topk(2)    ", numbers.topk(2).values)
show("multinomial", torch.multinomial(torch.tensor([[0.0, 0.0, 5.0]]), 1))

# %% [markdown]
r"""
**Your turn:** [exercises 8 to 11](../exercises/09_build_your_own.ipynb). Your model then generates sentences, and is trained on your own BPE tokens.

### An ablation of your own

Part 1 ends with an experiment on your own model. Use the method of the earlier lessons:

1. **Change one thing.** Keep the size, the data and the learning rate the same.
2. **Write down your prediction first.**
3. **Run several seeds.** If a difference is smaller than the spread between seeds, these runs do not establish it.
4. **Say what the runs do not show.** A result may hold for only one depth or one learning rate. A lower loss may also come from a bug, as it did for lesson 1's model without a mask.

## Part 2: your decoder with real weights

### Stage 12: GPT-2's weights

The decoder of part 1 has the same kinds of layers as GPT-2. If you build it in GPT-2's sizes and copy GPT-2's weights into it, it computes what GPT-2 computes.

A **checkpoint** is a dict from names to tensors, together with a config that holds the sizes. `random_gpt2` makes a small checkpoint with the real names and random values. This one has a hidden size of 24 and one block.

<!-- zh -->

**轮到你了**：[第 8 至 11 题](../../exercises/zh/09_build_your_own.ipynb)。之后你的模型将生成句子，并在你自己的 BPE token 上训练。

### 你自己的消融实验

第一部分以一个消融实验（ablation）结束，对象是你自己的模型。方法与前几课相同：

1. **只改一处**。模型大小、数据和学习率都保持不变。
2. **先写下预测**。
3. **使用多个随机种子**。如果差别小于种子之间的波动，这几次运行就不足以证明它存在。
4. **说明实验不能得出什么结论**。结果可能只对某个深度或某个学习率成立。更低的损失也可能来自程序错误，第 1 课中没有掩码的模型就是如此。

## 第二部分：让你的解码器载入真实的权重

### 第 12 阶段：GPT-2 的权重

第一部分的解码器与 GPT-2 由同样几种层组成。只要按 GPT-2 的大小构造它，再把 GPT-2 的权重复制进去，它的计算结果就与 GPT-2 相同。

**检查点**（checkpoint）由两部分组成：从名字到张量的字典，以及记录各项大小的配置（config）。`random_gpt2` 可以生成小型的检查点，名字与真实模型相同，数值是随机的。下面这个检查点的隐藏维度是 24，只有一个块。
"""

# %%
gpt2_weights, gpt2_config = random_gpt2(n_layers=1)

for key in ("vocab_size", "n_embd", "n_head", "n_layer", "n_positions", "layer_norm_epsilon"):
    print(key, gpt2_config[key])
table(tr("Name", "名字"), {tr("Shape", "形状"): {n: tuple(w.shape) for n, w in gpt2_weights.items()}})

# %% [markdown]
r"""
`n_embd` is $d_\text{model}$, and `n_positions` is the context length. `wte` and `wpe` are the token embedding and the positional embedding, and `ln_f` is the final norm. `h.0` is block 0, with its norms `ln_1` and `ln_2`, its attention `attn` and its FFN `mlp`. `attn.c_proj` is the output projection, and `mlp.c_fc` and `mlp.c_proj` are the up and down projections. Give each norm `layer_norm_epsilon` as its `eps`. Four things probably differ from your own code:

- **The matrices in a block are stored as (in, out)**, for `x @ w + b`. `nn.Linear` stores its matrix as (out, in), so you must transpose them.
- **`c_attn` is three layers in one.** Its output is all of q, then all of k, then all of v. `tensor.chunk(3, dim)` cuts a tensor into three equal parts.
- **The LM head has no weights of its own.** It is tied: it uses the matrix `wte.weight`, and it has no bias.
- **The activation function is GELU's tanh form**, `nn.GELU(approximate="tanh")`. It is a close approximation of the exact GELU, `nn.GELU()`.

To copy weights into a layer, call its `load_state_dict` method with a dict of them. The method raises an error if a name is missing or a shape does not fit. Here we load the FFN's up projection, and compare the layer with GPT-2's formula.

<!-- zh -->

`n_embd` 就是 $d_\text{model}$，`n_positions` 是上下文长度。`wte` 和 `wpe` 分别是 token 嵌入和位置嵌入，`ln_f` 是最终归一化层（final norm）。`h.0` 是第 0 个块，其中 `ln_1` 和 `ln_2` 是归一化层，`attn` 是注意力，`mlp` 是前馈网络。`attn.c_proj` 是输出投影，`mlp.c_fc` 和 `mlp.c_proj` 分别是升维层和降维层。`layer_norm_epsilon` 要作为 `eps` 传给每个归一化层。有四处很可能与你的代码不同：

- **块里的矩阵按 (in, out) 存放**，用法是 `x @ w + b`。`nn.Linear` 的矩阵按 (out, in) 存放，所以载入时需要转置。
- **`c_attn` 把三个层合成了一个**。它的输出依次是全部 q、全部 k 和全部 v。`tensor.chunk(3, dim)` 可以把张量等分成三份。
- **语言模型头没有自己的权重**。它是绑定的（tied）：使用矩阵 `wte.weight`，并且没有偏置。
- **激活函数是 tanh 形式的 GELU**，即 `nn.GELU(approximate="tanh")`，它是精确的 GELU（`nn.GELU()`）的近似。

要把权重复制到一个层里，可以把它们放进字典，传给该层的 `load_state_dict` 方法。缺少名字或形状不符时，这个方法会报错。下面载入前馈网络的升维层（up projection），再与 GPT-2 的公式比较。
"""

# %%
matrix, bias = gpt2_weights["h.0.mlp.c_fc.weight"], gpt2_weights["h.0.mlp.c_fc.bias"]
up = nn.Linear(24, 96)
up.load_state_dict({"weight": matrix.T, "bias": bias})

x = torch.randn(5, 24)
print(tr("the same output:", "输出相同："), torch.allclose(up(x), x @ matrix + bias, atol=1e-5))

# %% [markdown]
r"""
With the extra argument `assign=True`, the layer uses the given tensors instead of copying them, which saves memory for a large model. A layer that you forget to load keeps its random weights, and raises no error.

**Your turn:** [exercise 12](../exercises/09_build_your_own.ipynb), and then run the real GPT-2.

### Stages 13 to 16: LLaMA's parts, one at a time

A LLaMA block has the same structure as a GPT-2 block, but its parts differ, as lesson 7 showed. This small checkpoint has a hidden size of 48, and 6 query heads with $d_k = 8$.

<!-- zh -->

如果再加上参数 `assign=True`，层会直接使用给定的张量而不复制，这对大模型可以节省内存。忘记载入的层会保持随机权重，而且不会报错。

**轮到你了**：[第 12 题](../../exercises/zh/09_build_your_own.ipynb)，然后运行真正的 GPT-2。

### 第 13 至 16 阶段：逐个写出 LLaMA 的部件

第 7 课讲过，LLaMA 的块与 GPT-2 的块结构相同，只是部件不同。下面这个小型检查点的隐藏维度是 48，有 6 个查询头，$d_k = 8$。
"""

# %%
llama_weights, llama_config = random_llama(n_layers=1)

for key in llama_config:
    if key.startswith(("hidden_size", "num_", "rms_", "rope_theta")):
        print(key, llama_config[key])
table(tr("Name", "名字"), {tr("Shape", "形状"): {n: tuple(w.shape) for n, w in llama_weights.items()}})

# %% [markdown]
r"""
There are no biases, and the matrices are stored as (out, in), so they fit `nn.Linear(n_in, n_out, bias=False)` without a transpose. You will write four new parts, and each is checked alone.

**13. RMSNorm** replaces LayerNorm. It does not subtract the mean: $x / \sqrt{\text{mean}(x^2) + \epsilon}$ is multiplied by the weight. To store a tensor as a trainable weight of your module, write `self.weight = nn.Parameter(tensor)`.

**14. Rotary position embedding (RoPE)** replaces the positional embedding. In every attention layer, the queries and keys are rotated after they are split into heads. In this checkpoint format, feature $i$ of a head is paired with feature $i + d_k/2$. At position $m$, that pair $(a, b)$ is rotated by the angle $\phi$:

$$\phi = m \cdot \text{base}^{-2i/d_k}, \qquad (a, b) \to (a\cos\phi - b\sin\phi,\; b\cos\phi + a\sin\phi)$$

As in lesson 7, the base is `rope_theta`. The position $m$ counts from 0, and $i$ runs from 0 to $d_k/2 - 1$.

**15. SwiGLU**, a gated FFN, replaces the plain FFN. It computes $\text{down}(\text{SiLU}(\text{gate}(x)) \odot \text{up}(x))$, where $\odot$ multiplies entry by entry.

**16. Grouped-query attention (GQA)** has fewer key and value heads than query heads. The first LLaMA did not use it, but SmolLM2 does. Above, `k_proj` and `v_proj` have 16 outputs, which make 2 heads. Query heads 0 to 2 use the first, and query heads 3 to 5 use the second. `k.repeat_interleave(3, dim=1)` repeats the heads in this order: 0 0 0 1 1 1.

**Your turn:** [exercises 13 to 16](../exercises/09_build_your_own.ipynb).

### Stage 17: assembling LLaMA

A layer of a module can be replaced by assignment, as in `block.ffn = new_ffn`. So you can build your decoder as before, and put the new parts in. Each part needs its own weights, which you can select by the prefix of their names.

<!-- zh -->

这里没有偏置，矩阵按 (out, in) 存放，因此无须转置就能载入 `nn.Linear(n_in, n_out, bias=False)`。你要写四个新部件，每个都单独检查。

**13. RMSNorm** 取代 LayerNorm。它不减去均值，而是把 $x / \sqrt{\text{mean}(x^2) + \epsilon}$ 乘以权重。要把一个张量保存为模块的可训练权重，可以写 `self.weight = nn.Parameter(tensor)`。

**14. 旋转位置编码**（rotary position embedding，RoPE）取代位置嵌入。在每个注意力层里，查询和键拆分成多头之后都要旋转。在这种检查点格式中，每个头的第 $i$ 个特征与第 $i + d_k/2$ 个特征配成一对。在位置 $m$，这一对特征 $(a, b)$ 旋转的角度是 $\phi$：

$$\phi = m \cdot \text{base}^{-2i/d_k}, \qquad (a, b) \to (a\cos\phi - b\sin\phi,\; b\cos\phi + a\sin\phi)$$

与第 7 课一样，底数 base 就是 `rope_theta`。位置 $m$ 从 0 开始计数，$i$ 从 0 取到 $d_k/2 - 1$。

**15. SwiGLU** 是一种门控（gated）前馈网络，取代普通的前馈网络。它计算 $\text{down}(\text{SiLU}(\text{gate}(x)) \odot \text{up}(x))$，其中 $\odot$ 表示逐元素相乘。

**16. 分组查询注意力**（grouped-query attention，GQA）的键头和值头比查询头少。第一代 LLaMA 没有使用它，SmolLM2 则使用了。上表中 `k_proj` 和 `v_proj` 各有 16 个输出，即 2 个头。第 0 至 2 号查询头使用第一个，第 3 至 5 号使用第二个。`k.repeat_interleave(3, dim=1)` 正是按 0 0 0 1 1 1 的顺序复制各个头。

**轮到你了**：[第 13 至 16 题](../../exercises/zh/09_build_your_own.ipynb)。

### 第 17 阶段：组装 LLaMA

模块里的层可以通过赋值来替换，例如 `block.ffn = new_ffn`。因此可以照旧构造你的解码器，再换上新部件。每个部件所需的权重，可以按名字的前缀选出。
"""

# %%
prefix = "model.layers.0.mlp."
names = [name for name in llama_weights if name.startswith(prefix)]
ffn_weights = {name.removeprefix(prefix): llama_weights[name] for name in names}

print(list(ffn_weights))

# %% [markdown]
r"""
`input_layernorm` comes before the attention, and `post_attention_layernorm` comes before the FFN, as `ln_2` does in GPT-2. Both are RMSNorms, in spite of their names. `model.norm` is the final norm. Replace your embedding module with a plain `nn.Embedding` that holds `embed_tokens`, so that no positional embedding is added. The LM head is tied in this checkpoint and in SmolLM2. Other models, including the first two generations of LLaMA, have a separate `lm_head.weight`.

**Predict.** The next cell runs a correct implementation on small random checkpoints, and then makes five mistakes, one at a time. Which mistakes raise an error? Which one changes the logits least?

<!-- zh -->

`input_layernorm` 位于注意力之前；`post_attention_layernorm` 位于前馈网络之前，相当于 GPT-2 的 `ln_2`。虽然名字里有 layernorm，两者其实都是 RMSNorm。`model.norm` 是最终归一化层。请把你的嵌入模块换成载入了 `embed_tokens` 的普通 `nn.Embedding`，这样就不会再加上位置嵌入。在这个检查点和 SmolLM2 中，语言模型头是绑定的；另一些模型（包括前两代 LLaMA）则有单独的 `lm_head.weight`。

**先猜一猜**：下面先在小型随机检查点上运行正确的实现，再逐个引入五种错误。哪些错误会引发报错？哪一种对 logits 的影响最小？
"""

# %% tags=["reveal", "varies"]
mistakes = {
    tr("GPT-2: a square matrix transposed", "GPT-2：方阵的转置弄反了"): (random_gpt2, "output transposed"),
    tr("GPT-2: heads split before q, k, v", "GPT-2：先分头，再分 q、k、v"): (random_gpt2, "split by head first"),
    tr("GPT-2: the exact GELU", "GPT-2：使用精确的 GELU"): (random_gpt2, "exact gelu"),
    tr("LLaMA: RoPE pairs neighbours", "LLaMA：RoPE 按相邻特征配对"): (random_llama, "paired by neighbours"),
    tr("LLaMA: key heads 0 1 0 1 0 1", "LLaMA：键头排成 0 1 0 1 0 1"): (random_llama, "groups tiled"),
}
moved = {name: damage(*mistakes[name]) for name in mistakes}

table(tr("Mistake", "错误"), {tr("Largest change ÷ largest logit", "最大变化 ÷ 最大的 logit"): moved}, style=".2%")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The wrong GELU moves the logits by under 0.1%.", "用错 GELU，logits 的变化不到 0.1%。"),
        0 < sorted(moved.values())[0] == list(moved.values())[2] < 0.001,
    ),
    (
        tr("Each other mistake moves them by over 10%.", "其余每个错误都让它们变化 10% 以上。"),
        sorted(moved.values())[1] > 0.1,
    ),
)

# %% [markdown]
r"""
None of them raises an error, because every shape still fits. On these checkpoints, four of them change the logits by more than 10%, and the wrong GELU changes them by less than 0.1%. So code that runs may still be wrong, and a small mistake may be hard to notice in generated text. Compare your logits with those of an implementation that you trust. The checks in the exercises do exactly that.

<!-- open -->

**Your turn:** [exercise 17](../exercises/09_build_your_own.ipynb), and then run the real SmolLM2.

### Stage 18: a KV cache

Your generation loop passes the whole text through the model for every new token. Lesson 6 showed how to avoid this. The prefill stores every layer's keys and values, and each decode step computes only the new token and adds its keys and values to the cache.

<!-- zh -->

五种错误都不会引发报错，因为所有的形状仍然相符。在这些检查点上，其中四种使 logits 改变 10% 以上，而用错 GELU 只使它改变不到 0.1%。可见能够运行的代码仍可能有错，细小的错误也未必能从生成的文本中看出来。应当把你的 logits 与可信的实现相比较，练习中的检查正是这样做的。

<!-- open -->

**轮到你了**：[第 17 题](../../exercises/zh/09_build_your_own.ipynb)，然后运行真正的 SmolLM2。

### 第 18 阶段：KV 缓存

你的生成循环每生成一个 token，都要让整段文本重新经过模型。第 6 课讲过如何用 KV 缓存（KV cache）避免这种重复：预填充（prefill）时保存每一层的键和值；之后的每个解码步（decode step）只计算新 token，并把它的键和值加入缓存。
"""

# %%
cache_diagram()

# %% [markdown]
r"""
The cache grows by one key and one value per token, in every layer. When n tokens are already cached, your attention changes in three places:

1. **The positions** of the new tokens start at n instead of 0. The cached keys were rotated before they were stored, so they are not rotated again.
2. **The keys and values** are the cached ones followed by the new ones. Store them before you repeat the shared heads, so that GQA makes the cache smaller.
3. **The mask** has one row per new token. New token i sees the keys at positions 0 to n + i. Pass it as `attn_mask`, because `is_causal=True` is wrong here (lesson 6).

The decoder changes too. It loops over the blocks, gives each attention its own cached keys and values, and collects the new ones.

**Predict.** A model generates 64 tokens after a prompt of 64 tokens. Count the tokens that pass through it in all 64 calls. Does the cache divide this count by about 2, 10 or 50?

<!-- zh -->

每增加一个 token，每一层的缓存就增加一个键和一个值。已经缓存了 n 个 token 时，注意力有三处变化：

1. 新 token 的**位置**从 n 开始，而不是从 0 开始。缓存的键在存入之前已经旋转过，不必再次旋转。
2. **键和值**由缓存的部分与新的部分依次拼接而成。应当在复制共享的头之前存入缓存，这样 GQA 才能减小缓存。
3. **掩码**的每一行对应一个新 token。第 i 个新 token（i 从 0 数起）看得到位置 0 至 n + i 的键。请通过 `attn_mask` 传入，因为 `is_causal=True` 在这里是错的（见第 6 课）。

解码器也要修改：逐个运行各块，把每个注意力层自己缓存的键和值交给它，再收集新的键和值。

**先猜一猜**：模型在 64 个 token 的提示之后生成 64 个 token。统计这 64 次调用中经过模型的 token 总数，不用缓存时大约是使用缓存时的 2 倍、10 倍，还是 50 倍？
"""

# %% tags=["reveal"]
without_cache = sum(64 + step for step in range(64))
with_cache = 64 + 63  # the prefill, then one token per call // 先预填充，之后每次调用一个 token

print(tr("tokens computed, without and with the cache:", "不用缓存与使用缓存时计算的 token 数："))
print(f"{without_cache} / {with_cache} = {without_cache / with_cache:.0f}")

# %% [markdown]
r"""
By about 50. Without the cache, each call computes between 64 and 127 tokens. With it, every call after the prefill computes one.

<!-- open -->

**Your turn:** [exercise 18](../exercises/09_build_your_own.ipynb). Then measure whether your own cache saves as much time as this count suggests.

## Recap

- A tokenizer gives numbers to pieces of text. BPE merges frequent pairs, so that the same text needs fewer tokens.
- Build layers in `__init__`, keep blocks in an `nn.ModuleList`, and return logits without a softmax.
- The temperature changes how even the probabilities are. Top-k and top-p remove the least probable tokens.
- Published weights follow conventions, and breaking one often raises no error. Test your logits against a trusted implementation.
- RMSNorm, RoPE, SwiGLU and GQA each replace one part of GPT-2. The structure of the block stays the same.
- With a KV cache, the positions and the mask continue from the number of cached tokens.

You have now written a decoder of your own. In lesson 10 you will read the code of decoders that other people wrote.

<!-- zh -->

大约 50 倍。不用缓存时，每次调用要计算 64 至 127 个 token；使用缓存时，预填充之后的每次调用只计算一个。

<!-- open -->

**轮到你了**：[第 18 题](../../exercises/zh/09_build_your_own.ipynb)。然后实际测量一下：你的缓存节省的时间，是否与这个比值相当？

## 小结

- 分词器给文本的片段编号。BPE 合并常见的相邻对，使同一段文本所需的 token 更少。
- 在 `__init__` 里构造各层，用 `nn.ModuleList` 存放各个块，返回未经 softmax 的 logits。
- 温度改变概率的均匀程度；top-k 和 top-p 去掉概率最小的那些 token。
- 公开的权重遵循各自的约定，违反约定往往不会报错。要用可信的实现来检验 logits。
- RMSNorm、RoPE、SwiGLU 和 GQA 各替换 GPT-2 的一个部件，块的结构保持不变。
- 使用 KV 缓存时，位置和掩码都要从已缓存的 token 数接着计算。

至此，你已经写出了自己的解码器。第 10 课将阅读别人写的解码器代码。
"""

# %% [markdown]
r"""
## Further reading

- Sennrich et al. (2015), [Neural Machine Translation of Rare Words with Subword Units](https://arxiv.org/abs/1508.07909). This paper adapted byte-pair encoding, a method of compression, to cut rare words into pieces that it calls subword units. Compare its short Python listing with your own merges, and note that it starts from characters and never merges across the boundary of a word.
- Haviv et al. (2022), [Transformer Language Models without Positional Encodings Still Learn Positional Information](https://arxiv.org/abs/2203.16634). This is an ablation of the positional encoding, in far larger models than yours. Read it after your own ablation, and look at how the authors test what the models know about positions, and at the explanation that they suggest.
- Holtzman et al. (2019), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751). This paper proposed top-p sampling, under the name nucleus sampling. Look for its examples of repetition when a model searches for the most probable text, and for its argument that no single k suits both flat and peaked distributions, which you saw with the two rows of probabilities.
- Radford et al. (2019), [Language Models are Unsupervised Multitask Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf). This is the paper on GPT-2, whose weights you ran in your own code. Read the parts on the input representation (BPE on bytes) and on the model, and find the sentence that describes `ln_1`, `ln_2` and `ln_f`; its sub-block is our sublayer.

<!-- zh -->

## 延伸阅读

- Sennrich 等（2015），[Neural Machine Translation of Rare Words with Subword Units](https://arxiv.org/abs/1508.07909)。字节对编码（byte-pair encoding，BPE）原是一种压缩算法，这篇论文用它把罕见词切分成子词单元（subword unit）。可以把文中简短的 Python 代码与你写的合并过程对照，注意它从字符开始合并，而且不跨越词的边界。
- Haviv 等（2022），[Transformer Language Models without Positional Encodings Still Learn Positional Information](https://arxiv.org/abs/2203.16634)。这篇论文对位置编码（positional encoding）做了消融实验，所用的模型比你的大得多。建议做完自己的消融实验再读，留意作者如何检验模型掌握了多少位置信息，以及他们提出的解释。
- Holtzman 等（2019），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)。top-p 采样出自这篇论文，文中称为核采样（nucleus sampling）。可以重点看一味追求最大概率会导致文本重复的例子，以及固定的 k 为什么无法兼顾平坦和尖锐的分布，本课的两行概率演示的正是后一点。
- Radford 等（2019），[Language Models are Unsupervised Multitask Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf)。这是 GPT-2 的论文，你刚用自己的代码运行过它的权重。建议读介绍输入表示（即字节级 BPE）和模型的两小节，找出与 `ln_1`、`ln_2`、`ln_f` 对应的那句话；文中的子块（sub-block）就是本课程的子层。
"""
