# %% [markdown]
r"""
# 9 · Build your own

So far every model has come from `make_decoder`. You have read each part, and written several. **Could you write the whole thing, starting from an empty cell?**

By the end you will have:

- written a tokenizer, a decoder, a training step and a sampler, in plain PyTorch;
- trained your model to lesson 1's entropy floor;
- run the real GPT-2 and SmolLM2 in code of your own;
- made a small study of your own model.

This notebook is the guide, and holds none of the answers. You type in [the exercises](../exercises/09_build_your_own.ipynb): drag that tab to the side, and go a stage at a time. Part 1 needs only lessons 1 to 5, and part 2 needs lesson 7.

To work in a real file, make `my_model.py` beside the exercises (**File ▸ New ▸ Python File**), with its own imports. In the answer's cell write `%run my_model.py`, which reads the file afresh each time, and then `my_decoder = Decoder`, or whatever your class is called. Hand in both files.

<!-- zh -->

# 9 · 自己动手

到目前为止，所有的模型都出自 `make_decoder`。每个部件你都读过，有几个还亲手写过。**那么，从一个空单元格开始，你能把整个模型写出来吗**？

学完这一课，你将会：

- 只用 PyTorch，写出分词器、解码器、训练步骤和采样函数；
- 把自己的模型训练到第 1 课的熵下限；
- 用自己的代码运行真正的 GPT-2 和 SmolLM2；
- 在自己的模型上做一个小研究。

这个笔记本只是向导，里面没有答案。代码要写在[练习](../../exercises/zh/09_build_your_own.ipynb)里：把它的标签页拖到旁边，一个阶段一个阶段地做。第一部分只需要第 1 至 5 课，第二部分需要第 7 课。

想写在真正的文件里，可以在练习旁边新建 `my_model.py`（**File ▸ New ▸ Python File**），并在里面写好它自己的 import。然后在答案的单元格里写 `%run my_model.py`（它每次都会重新读取文件），再写 `my_decoder = Decoder`（换成你的类名）。交作业时，两个文件都要交。
"""

# %%
import math
from collections import Counter

import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import set_language
from lecture_lib.display.figures import plot_matrices
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.experiments.random_checkpoints import random_gpt2, random_llama
from lecture_lib.grading.mistake_examples import damage, narrowed
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Part 1: text in, text out

### Stages 1 and 2: tokens

The simplest **tokenizer** numbers the characters. It never meets an unknown word, but its texts are long, and attention's cost grows with the square of the length. **Byte-pair encoding** (BPE) shortens them: find the commonest pair of neighbours, make it one new token, and repeat. GPT-2's vocabulary is 256 bytes, 50,000 such merges, and an end token.

Here it is on a string, where a digit can stand for each new token. **Predict.** What will the first merge be? And can the second use it?

<!-- zh -->

## 第一部分：文本进，文本出

### 第 1、2 阶段：token

最简单的**分词器**（tokenizer）就是给每个字符编号。它永远不会遇到生词，可是文本会很长，而注意力的开销是按长度的平方增长的。**字节对编码**（BPE）能把文本缩短：找出最常见的一对相邻 token，把它们合成一个新 token，如此反复。GPT-2 的词表，就是 256 个字节、50000 次这样的合并，再加一个结束符。

下面在字符串上演示，每个新 token 用一个数字来代表。**先猜一猜**：第一次合并的是哪一对？第二次合并能用上它吗？
"""

# %% tags=["reveal"]
text = tr("then they thank the other thief", "小猫吃鱼小猫吃肉小猫睡觉小狗吃肉")
print(text)
for new_token in "123":
    pairs = Counter(text[n : n + 2] for n in range(len(text) - 1))
    pair, count = pairs.most_common(1)[0]
    text = text.replace(pair, new_token)
    print(f"{new_token} = {pair!r} × {count}:", text)

# %% [markdown]
r"""
First *th*, and then that new token with what stands beside it. Merges build on merges, which is how common words come to be single tokens. So the pairs must be counted afresh each time.

<!-- open -->

**Your turn:** [exercises 1 and 2](../exercises/09_build_your_own.ipynb). Ids are numbers in a list, so `replace` will not do it for you.

### Stage 3: a module of your own

A module is a class with two methods. `__init__` begins with `super().__init__()`, and builds everything that has weights. `forward` uses those parts, and builds nothing that should last. `nn.Embedding(n, width)` is a table of `n` trainable vectors: give it ids of any shape, and it gives a vector for each.

A decoder needs two such tables, and here is why. This is one causal layer of PyTorch's, given tokens and no positions.

**Predict.** Does the full stop come out differently after "dog bites man" and after "man bites dog"?

<!-- zh -->

先是“小猫”，接着就是这个新 token 加上它旁边的字。合并可以建立在合并之上，常用词就是这样变成单个 token 的。所以每次都必须重新统计。

<!-- open -->

**轮到你了**：[第 1、2 题](../../exercises/zh/09_build_your_own.ipynb)。那里的编号是列表里的数，`replace` 可帮不了你。

### 第 3 阶段：你自己的模块

模块就是带两个方法的类。`__init__` 以 `super().__init__()` 开头，把所有带权重的东西建好；`forward` 使用这些部件，不新建任何需要留下来的东西。`nn.Embedding(n, width)` 是一张有 `n` 个可训练向量的表：给它任意形状的编号，它就为每个编号给出一个向量。

解码器需要两张这样的表，原因如下。这是 PyTorch 的一个因果层，只给它 token，不给位置。

**先猜一猜**：在“狗咬人”和“人咬狗”之后，句号的输出会不一样吗？
"""

# %% tags=["reveal"]
torch.manual_seed(0)
tokens, places = nn.Embedding(4, 16), torch.randn(4, 16)
layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
both = tokens(torch.tensor([[0, 1, 2, 3], [2, 1, 0, 3]]))  # the two sentences // 两个句子

full_stops = {}
for name, x in {tr("tokens only", "只有 token"): both, tr("with places", "加上位置"): both + places}.items():
    y = layer(x, nn.Transformer.generate_square_subsequent_mask(4))
    full_stops[name] = compare(y[0, -1], y[1, -1])
table(tr("Input", "输入"), {tr("The two full stops", "两个句号"): full_stops})

# %% [markdown]
r"""
Not without positions. A weighted average does not care in what order its terms come. (Deeper models can glean some order from the mask, since each position sees a different number of tokens. So a decoder in which you forgot the positions may only seem a little weak.)

<!-- open -->

**Your turn:** [exercise 3](../exercises/09_build_your_own.ipynb).

### Stages 4 and 5: attention, and the block

Write attention one shape at a time, and print each until it is right. With a batch of 2, 5 tokens, a width of 12 and 3 heads:

| After | Shape |
| --- | --- |
| the input, and each of the three linear layers | (2, 5, 12) |
| splitting the width | (2, 5, 3, 4) |
| moving the heads forward | (2, 3, 5, 4) |
| the scores; their mask is (5, 5) | (2, 3, 5, 5) |
| the weighted average | (2, 3, 5, 4) |
| moving back, merging, and a last linear layer | (2, 5, 12) |

The block adds two norms (`nn.LayerNorm(width)` or `nn.RMSNorm(width)`), a feed-forward network and two plus signs. `nn.Sequential(a, b, c)` is a module that runs its parts in turn, and `nn.GELU()` is the bend as a module.

**Your turn:** [exercises 4 and 5](../exercises/09_build_your_own.ipynb). If the attention will not come right, `F.scaled_dot_product_attention(q, k, v, is_causal=True)` can stand in for its middle. To go on without any block, use the layer and the mask of the cell above.

### Stage 6: the decoder

A decoder holds several blocks. Here are two modules, each with three small layers that its `forward` could loop over.

**Predict.** Each layer has 20 weights. How many does an optimiser get from each module?

<!-- zh -->

不加位置就完全一样。加权平均并不在乎各项的先后。（更深的模型能从掩码里觉察出一点顺序，因为每个位置看得到的 token 数不同。所以即使忘了加位置信息，解码器也可能只是显得稍差一点。）

<!-- open -->

**轮到你了**：[第 3 题](../../exercises/zh/09_build_your_own.ipynb)。

### 第 4、5 阶段：注意力与块

写注意力时，一次只走一步，每步都把形状打印出来，对了再往下写。假设一批 2 段文本，5 个 token，宽度 12，3 个头：

| 这一步之后 | 形状 |
| --- | --- |
| 输入，以及三个线性层各自的输出 | (2, 5, 12) |
| 把宽度拆开 | (2, 5, 3, 4) |
| 把头挪到前面 | (2, 3, 5, 4) |
| 分数；它的掩码是 (5, 5) | (2, 3, 5, 5) |
| 加权平均 | (2, 3, 5, 4) |
| 挪回去，合并，再过最后一个线性层 | (2, 5, 12) |

块在此之上再加两个归一化（`nn.LayerNorm(width)` 或 `nn.RMSNorm(width)`）、一个前馈网络和两个加号。`nn.Sequential(a, b, c)` 是一个依次运行各个部件的模块；`nn.GELU()` 则是模块形式的激活函数。

**轮到你了**：[第 4、5 题](../../exercises/zh/09_build_your_own.ipynb)。如果注意力怎么也写不对，可以先用 `F.scaled_dot_product_attention(q, k, v, is_causal=True)` 顶替它中间那一段；想跳过整个块，就用上面那个单元格里的层和掩码。

### 第 6 阶段：解码器

解码器里有好几个块。下面两个模块各有三个小层，它们的 `forward` 都可以用循环来逐个调用。

**先猜一猜**：每个层有 20 个权重。优化器从这两个模块里各能拿到多少个？
"""


# %% tags=["reveal"]
class Pile(nn.Module):
    def __init__(self, container):
        super().__init__()
        self.layers = container([nn.Linear(4, 4) for _ in range(3)])


piles = {"list": Pile(list), "nn.ModuleList": Pile(nn.ModuleList)}
found = {name: sum(p.numel() for p in pile.parameters()) for name, pile in piles.items()}
table(tr("Kept in", "存放在"), {"parameters()": found})

# %% [markdown]
r"""
None at all from the plain list. Such a model runs, and its loss even falls, since the embedding and the head still learn. But its blocks keep their random weights for ever.

<!-- open -->

**Your turn:** [exercise 6](../exercises/09_build_your_own.ipynb).

### Stage 7: a training step

It is the primer's four lines around lesson 1's loss. `F.cross_entropy` wants a flat list of positions, (n, vocabulary), with n labels.

Before you train, know what the loss should be. A fresh model that knows nothing should score about ln(vocabulary). A perfect one scores the entropy of the language, about 0.64 here, as in lesson 1. A loss near 0 is possible on a token that is certain, but as an average it means a leak.

**Predict.** A model that is sure and right ends in a softmax, by mistake, and hands on probabilities. What loss does it get?

<!-- zh -->

从普通列表里一个也拿不到。这样的模型照样能运行，损失甚至还会下降，因为嵌入和输出头仍然在学；可是它的各个块，永远停留在随机的权重上。

<!-- open -->

**轮到你了**：[第 6 题](../../exercises/zh/09_build_your_own.ipynb)。

### 第 7 阶段：一步训练

它就是张量入门里的四行代码，中间夹着第 1 课的损失。`F.cross_entropy` 要的是排成一列的各个位置，形状为 (n, 词表大小)，外加 n 个标签。

训练之前，先要心里有数：一个什么都不懂的新模型，损失应当在 ln(词表大小) 左右；完美的模型则等于这种语言的熵，和第 1 课一样，约为 0.64。对于完全确定的 token，损失可以接近 0；但如果平均损失接近 0，那就是有泄漏。

**先猜一猜**：有个模型又有把握又答得对，却误在最后加了 softmax，交出去的是概率。它的损失会是多少？
"""

# %% tags=["reveal"]
label = torch.tensor([0])
sure = 30 * F.one_hot(label, 56).float()  # 56 tokens; all is on the right one // 56 个 token，全押在正确的那个上
outputs = {
    tr("knows nothing", "什么都不懂"): torch.zeros(1, 56),
    tr("sure and right", "有把握且答对"): sure,
    tr("the same, after a softmax", "同上，但做过 softmax"): sure.softmax(dim=-1),
}

print(f"ln 56 = {math.log(56):.2f}")
table("", {tr("Loss", "损失"): {name: F.cross_entropy(outputs[name], label) for name in outputs}})

# %% [markdown]
r"""
Not much better than knowing nothing. Probabilities lie between 0 and 1, and read as logits, a lead of 1 is a feeble one. A loss that sticks about 1 below ln(vocabulary) is this bug's signature.

<!-- open -->

**Your turn:** [exercise 7](../exercises/09_build_your_own.ipynb), and then train your model.

### Stages 8 to 11: writing

Greedy decoding always takes the likeliest token. Sampling draws one by its probability, and has three settings. **Temperature** divides the logits. **Top-k** keeps the k likeliest tokens. **Top-p** keeps the fewest likeliest tokens whose probabilities reach p. What is kept is rescaled to sum to 1, and one token is drawn.

**Predict.** One row is sure of itself and one is torn. How many tokens does top-p keep in each, at 0.8?

<!-- zh -->

比什么都不懂好不了多少。概率都在 0 和 1 之间，被当成 logits 来读，领先 1 实在算不上什么优势。损失卡在比 ln(词表大小) 低 1 左右的地方，就是这个 bug 的特征。

<!-- open -->

**轮到你了**：[第 7 题](../../exercises/zh/09_build_your_own.ipynb)，然后训练你的模型。

### 第 8 至 11 阶段：写字

贪心解码总是选概率最大的 token；采样则按概率抽取，它有三个参数：**温度**用来除 logits；**top-k** 只留下概率最大的 k 个 token；**top-p** 按概率从大到小，留下总和达到 p 所需的最少的那些。留下来的概率重新缩放到总和为 1，再从中抽一个。

**先猜一猜**：下面一行很有把握，另一行犹豫不决。p 取 0.8 时，top-p 在两行里各留下几个 token？
"""

# %% tags=["reveal"]
odds = torch.tensor([[0.04, 0.85, 0.02, 0.06, 0.03], [0.15, 0.30, 0.10, 0.25, 0.20]])

plot_matrices(
    {tr("As they are", "原样"): odds, "top-k, 2": narrowed(odds, k=2), "top-p, 0.8": narrowed(odds, p=0.8)},
    rows=tr(["sure", "torn"], ["有把握", "犹豫"]),
    xlabel="token",
    ylabel=tr("row", "行"),
)

# %% [markdown]
r"""
One and four. Top-k keeps two whatever the model thinks; top-p follows its confidence. In the torn row, three tokens make 0.75, so the fourth, which crosses 0.8, is kept too.

<!-- open -->

You will need four tools that are new. `sort` and `topk` return a pair, the values and where they came from. `scatter` puts values back at such places. `multinomial` draws a column number for each row, by its weights.

<!-- zh -->

一个和四个。top-k 不管模型怎么想，总是留两个；top-p 则随着模型的把握而变。在犹豫的那一行里，三个 token 加起来是 0.75，所以让总和越过 0.8 的第四个也要留下。

<!-- open -->

你会用到四个新工具。`sort` 和 `topk` 返回一对结果：数值，以及它们原来的位置。`scatter` 按这样的位置把数值放回去。`multinomial` 按每一行的权重，为这一行抽出一个列号。
"""

# %%
marks = torch.tensor([[20, 50, 30]])
ordered, came_from = marks.sort(dim=-1, descending=True)

show("ordered    ", ordered)
show("came_from  ", came_from)
show("scatter    ", torch.zeros_like(marks).scatter(-1, came_from, ordered))
show("topk(2)    ", marks.topk(2).values)
show("multinomial", torch.multinomial(torch.tensor([[0.0, 0.0, 5.0]]), 1))

# %% [markdown]
r"""
**Your turn:** [exercises 8 to 11](../exercises/09_build_your_own.ipynb), and then let your model write.

## Part 2: real weights

### Stage 12: GPT-2

A checkpoint is a dict from names to tensors, and a config. With the weights given you need no class: a function that looks them up is a whole model. `random_gpt2` makes a small checkpoint with the real names. Here is one of width 24, with one block.

<!-- zh -->

**轮到你了**：[第 8 至 11 题](../../exercises/zh/09_build_your_own.ipynb)，然后让你的模型写字。

## 第二部分：真实的权重

### 第 12 阶段：GPT-2

检查点就是一个从名字到张量的字典，外加一份配置。权重既然是现成的，就用不着写类了：一个会去查这些权重的函数，就是完整的模型。`random_gpt2` 能造出名字和真实模型一样的小检查点。下面这个宽度为 24，只有一个块。
"""

# %%
gpt2_weights, gpt2_config = random_gpt2(n_layers=1)

print({key: gpt2_config[key] for key in ("n_embd", "n_head", "n_layer", "layer_norm_epsilon")})
table(tr("Name", "名字"), {tr("Shape", "形状"): {n: tuple(w.shape) for n, w in gpt2_weights.items()}})

# %% [markdown]
r"""
Read it as a block. `wte` and `wpe` are the token and position tables, `h.0` is block 0, and `ln_f` is the final norm. Four things are not as you would write them:

- **The matrices are stored (in, out)**, for `x @ w + b`. `nn.Linear` keeps its own as (out, in).
- **`c_attn` is three matrices in one.** Its output is all of q, then all of k, then all of v.
- **There is no head.** It is tied to `wte`.
- **The bend is `gelu_new`**, GELU's tanh form: `F.gelu(x, approximate="tanh")`.

**Your turn:** [exercise 12](../exercises/09_build_your_own.ipynb).

### Stage 13: LLaMA

This one has width 48, and 6 query heads of width 8.

<!-- zh -->

请把它当作一个块来读。`wte` 和 `wpe` 是 token 表和位置表，`h.0` 是第 0 个块，`ln_f` 是末端归一化。有四处和你自己会写的不一样：

- **矩阵存成 (in, out)**，用法是 `x @ w + b`；而 `nn.Linear` 自己的矩阵是 (out, in)。
- **`c_attn` 是三个矩阵拼成的**。它的输出先是全部 q，再是全部 k，最后是全部 v。
- **没有输出头**。它和 `wte` 是绑定的。
- **激活函数是 `gelu_new`**，即 tanh 形式的 GELU：`F.gelu(x, approximate="tanh")`。

**轮到你了**：[第 12 题](../../exercises/zh/09_build_your_own.ipynb)。

### 第 13 阶段：LLaMA

下面这个宽度为 48，有 6 个查询头，每个头的宽度是 8。
"""

# %%
llama_weights, llama_config = random_llama(n_layers=1)

for key in llama_config:
    if key.startswith(("hidden_size", "num_", "rms_", "rope_theta")):
        print(key, llama_config[key])
table(tr("Name", "名字"), {tr("Shape", "形状"): {n: tuple(w.shape) for n, w in llama_weights.items()}})

# %% [markdown]
r"""
Lesson 7's five changes are all here: no biases, RMSNorm, a gate, no position table, and narrow keys.

- **These matrices are (out, in)**, the other way round from GPT-2's. The head is tied again in SmolLM2 and in this small checkpoint. That is a choice of each model: the first two generations of LLaMA have a separate `lm_head.weight`.
- **`post_attention_layernorm` comes before the feed-forward network**, as `ln_2` does. Lesson 10 has more on that name.
- **`k_proj` and `v_proj` give 2 heads, not 6.** Query heads 0 to 2 use the first, and 3 to 5 the second. `x.repeat_interleave(3, dim=1)` repeats each entry of axis 1 three times, side by side.
- **Queries and keys are turned**, in every layer. In a head of width $d$, feature $i$ is paired with feature $i + d/2$, and the pair turns by $\text{position} \times \text{rope\_theta}^{-2i/d}$ radians.

**Predict.** Below, a right model makes one slip at a time, on these small checkpoints. Which slips raise an error? Which is the hardest to see in the logits?

<!-- zh -->

第 7 课讲的五处改动全都在这里：没有偏置、RMSNorm、门控、没有位置表，以及变窄的键。

- **这些矩阵存成 (out, in)**，和 GPT-2 的正好相反。在 SmolLM2 和这个小检查点里，输出头同样是绑定的。但绑不绑定因模型而异：前两代 LLaMA 就有单独的 `lm_head.weight`。
- **`post_attention_layernorm` 位于前馈网络之前**，和 `ln_2` 一样。关于这个名字，第 10 课还有话要说。
- **`k_proj` 和 `v_proj` 给出的是 2 个头，而不是 6 个**。第 0 至 2 号查询头用第一个，第 3 至 5 号用第二个。`x.repeat_interleave(3, dim=1)` 会把第 1 维的每一项紧挨着重复三遍。
- **查询和键要旋转**，每一层都是。在宽度为 $d$ 的头里，第 $i$ 个特征和第 $i + d/2$ 个配成一对，旋转的角度是 $\text{position} \times \text{rope\_theta}^{-2i/d}$ 弧度。

**先猜一猜**：下面让一个正确的模型在这两个小检查点上每次犯一个错。哪些错误会引发报错？哪一个在 logits 里最难看出来？
"""

# %% tags=["reveal", "varies"]
slips = {
    tr("GPT-2: a square matrix transposed", "GPT-2：方阵转置反了"): (random_gpt2, "output transposed"),
    tr("GPT-2: heads cut before q, k, v", "GPT-2：先拆头，再分 q、k、v"): (random_gpt2, "split by head first"),
    tr("GPT-2: the exact GELU", "GPT-2：用了精确的 GELU"): (random_gpt2, "exact gelu"),
    tr("LLaMA: neighbours paired", "LLaMA：相邻的特征配对"): (random_llama, "paired by neighbours"),
    tr("LLaMA: key heads 0 1 0 1 0 1", "LLaMA：键头排成 0 1 0 1 0 1"): (random_llama, "groups tiled"),
}
moved = {name: damage(*slips[name]) for name in slips}

table(tr("Slip", "错误"), {tr("Largest change ÷ largest logit", "最大变化 ÷ 最大的 logit"): moved}, style=".2%")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The wrong GELU moves the logits by under 0.1%.", "用错 GELU，logits 的变化不到 0.1%。"),
        0 < sorted(moved.values())[0] == list(moved.values())[2] < 0.001,
    ),
    (
        tr("Each other slip moves them by over 10%.", "其余每个错误都让它们变化 10% 以上。"),
        sorted(moved.values())[1] > 0.1,
    ),
)

# %% [markdown]
r"""
None raises an error: every shape fits. Four of them wreck the logits, and the wrong GELU is all but invisible. So "it runs" and even "it writes English" prove little. Compare logits with a model that you trust, which is what the check does.

<!-- open -->

**Your turn:** [exercise 13](../exercises/09_build_your_own.ipynb), and then the real weights.

## A study of your own

The exercises end with an experiment like those that you have watched, on your own model. The method is that of every lesson:

1. **Change one thing**, and keep the size, the data and the rate.
2. **Write the prediction down first.**
3. **Run several seeds.** A gap that is smaller than their spread is no finding.
4. **Say what the run does not show.** Lesson 4's ranking of the two orders changed with the rate, and lesson 1's best loss belonged to its worst model.

## Recap

- A tokenizer numbers pieces of text; BPE makes common pieces longer.
- Build layers in `__init__`, keep them in an `nn.ModuleList`, and return raw logits.
- One attention layer ignores the order of the tokens that it sees, so give the model positions. Deeper models can partly work them out from the causal mask.
- Temperature reshapes the probabilities; top-k and top-p cut off their tail.
- Published weights come with conventions that raise no error when broken. Test against known logits.

Lesson 10 turns from writing a model to reading anyone's.

<!-- zh -->

一个报错也没有：所有形状都对得上。其中四个把 logits 弄得面目全非，用错 GELU 却几乎看不出来。可见“能运行”，甚至“能写出像样的句子”，都证明不了什么。要拿 logits 去和一个信得过的模型比，练习里的检查正是这样做的。

<!-- open -->

**轮到你了**：[第 13 题](../../exercises/zh/09_build_your_own.ipynb)，然后换上真实的权重。

## 你自己的小研究

练习的最后，你要在自己的模型上做一个实验，就像前面看过的那些一样。方法和每一课相同：

1. **只改一处**，规模、数据和学习率都保持不变。
2. **先把预测写下来**。
3. **多跑几个种子**。差距比种子之间的波动还小，就算不上发现。
4. **说清楚实验不能说明什么**。第 4 课里，两种顺序谁好谁差随学习率而变；第 1 课里，损失最低的恰恰是最差的模型。

## 小结

- 分词器给文本的片段编号；BPE 让常见的片段变得更长。
- 在 `__init__` 里建好各层，用 `nn.ModuleList` 存放，返回原始的 logits。
- 单个注意力层不区分它所看到的 token 的先后，所以要给模型提供位置信息。更深的模型能借助因果掩码推断出一部分位置信息。
- 温度改变概率的形状；top-k 和 top-p 砍掉它的尾巴。
- 公开的权重带着各自的约定，违反了也不会报错。要用已知的 logits 来检验。

第 10 课从写模型转向读模型，而且是任何人写的模型。
"""

# %% [markdown]
r"""
## Further reading

- Sennrich et al. (2015), [Neural Machine Translation of Rare Words with Subword Units](https://arxiv.org/abs/1508.07909). This paper adapted byte-pair encoding, a method of compression, to cut rare words into pieces that it calls subword units. Compare its short Python listing with your own merges, and note that it starts from characters and never merges across the boundary of a word.
- Haviv et al. (2022), [Transformer Language Models without Positional Encodings Still Learn Positional Information](https://arxiv.org/abs/2203.16634). Positional encoding is the general term for any way of giving a model the positions, such as your position table. You saw that one causal layer without it ignores the order of the earlier words; the authors find that deeper causal models still learn positions, and suggest that the mask lets each token estimate how many tokens precede it.
- Holtzman et al. (2019), [The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751). This paper proposed top-p sampling, under the name nucleus sampling. Look for its examples of repetition when a model seeks the likeliest text, and for its argument that no single k suits both flat and peaked distributions, which you saw with the two rows of probabilities.
- Radford et al. (2019), [Language Models are Unsupervised Multitask Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf). This is the paper on GPT-2, whose weights you ran in your own code. Read the parts on the input representation (BPE on bytes) and on the model, and find the sentence that describes `ln_1`, `ln_2` and `ln_f`; its sub-block is our sublayer.

<!-- zh -->

## 延伸阅读

- Sennrich 等（2015），[Neural Machine Translation of Rare Words with Subword Units](https://arxiv.org/abs/1508.07909)。字节对编码（byte-pair encoding，BPE）原是一种压缩算法，这篇论文用它把罕见词切分成子词单元（subword unit）。可以把文中简短的 Python 代码与你写的合并过程对照，注意它从字符开始合并，而且不跨越词的边界。
- Haviv 等（2022），[Transformer Language Models without Positional Encodings Still Learn Positional Information](https://arxiv.org/abs/2203.16634)。向模型提供位置信息的方法统称位置编码（positional encoding），你写的位置嵌入就是其中一种。本课看到，没有它时，单个因果注意力层分不清上文的词序；作者却发现多层模型仍能学到位置，并推测原因是因果掩码使每个 token 能估计出前面有多少个 token。
- Holtzman 等（2019），[The Curious Case of Neural Text Degeneration](https://arxiv.org/abs/1904.09751)。top-p 采样出自这篇论文，文中称为核采样（nucleus sampling）。可以重点看一味追求最大概率会导致文本重复的例子，以及固定的 k 为什么无法兼顾平坦和尖锐的分布，本课的两行概率演示的正是后一点。
- Radford 等（2019），[Language Models are Unsupervised Multitask Learners](https://cdn.openai.com/better-language-models/language_models_are_unsupervised_multitask_learners.pdf)。这是 GPT-2 的论文，你刚用自己的代码运行过它的权重。建议读介绍输入表示（即字节级 BPE）和模型的两小节，找出与 `ln_1`、`ln_2`、`ln_f` 对应的那句话；文中的子块（sub-block）就是本课程的子层。
"""
