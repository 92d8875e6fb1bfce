# %% [markdown]
r"""
# 7 · Real models

The models that we have trained are tiny, and real ones have millions or billions of parameters. **Is size the only difference?** To find out, we load their published weights into the same `Block` that we built in lesson 5.

In about 55 minutes you will be able to:

- change GPT-2's block into LLaMA's, one part at a time;
- explain rotary position embedding (RoPE) and grouped-query attention (GQA);
- describe six model families as different choices of parts;
- read the attention weights of trained models;
- measure what happens when a norm or a mask does not match the weights.

**This lesson needs downloads**: about 2.1 GB, fetched on first use and then kept. `lecture download` fetches everything in advance. If you cannot reach the Hugging Face hub, set the environment variable `HF_ENDPOINT` to a mirror before you start JupyterLab, or replace the six model names below with local folders.

<!-- zh -->

# 7 · 真实的模型

我们训练过的模型都很小，真实的模型却有数亿乃至数十亿个参数。**两者的差别只在于规模吗**？为了回答这个问题，我们把公开发布的权重加载到第 5 课搭建的 `Block` 中。

用大约 55 分钟，你将学会：

- 每次替换一个部件，把 GPT-2 的块改成 LLaMA 的块；
- 解释旋转位置编码（RoPE）和分组查询注意力（GQA）；
- 从部件选择的角度描述六个模型系列（model family）；
- 解读训练好的模型的注意力权重；
- 测量归一化或掩码与权重不匹配所造成的影响。

**本课需要下载模型**：约 2.1 GB，首次使用时下载，之后保存在本地。也可以提前运行 `lecture download`。如果无法访问 Hugging Face 模型仓库，请在启动 JupyterLab 之前把环境变量 `HF_ENDPOINT` 设为镜像站地址，或者把下面的六个模型名称换成本地文件夹。
"""

# %%
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import Block, FeedForward, GatedFeedForward, LayerNorm, MultiHeadAttention, RMSNorm
from lecture_lib import RotaryPositions, generate, next_token_loss, post_norm, set_language
from lecture_lib import pre_norm, stream_text
from lecture_lib.display.attention_diagrams import grouped_query_diagram, rope_diagram
from lecture_lib.display.figures import plot_bars, plot_curves, plot_matrices
from lecture_lib.display.head_widget import attention_maps, head_playground
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments.passages import PASSAGES
from lecture_lib.experiments.runs import changed
from lecture_lib.experiments.real_checkpoints import Checkpoint, every_norm, stream_sizes
from lecture_lib.experiments.inspection import count_parameters, record_attention
from lecture_lib.language import tr
from lecture_lib.pretrained.checklist import checklist

set_language(tr("en", "zh"))

# %%
decoder_map("positions", "norm", "attention", "ffn")

# %% [markdown]
r"""
The real decoders in this lesson are all variations on this diagram. They differ mainly in the type and the place of the highlighted parts: the positional encoding, the norms, the attention and the feed-forward network (FFN).

<!-- zh -->

本课中的真实解码器都是这一结构的变体，差别主要在于高亮部件的类型和位置，这些部件是位置编码（positional encoding）、归一化（normalisation）、注意力（attention）和前馈网络（feed-forward network，FFN）。
"""

# %%
# Only one model is in memory at a time. // 内存里一次只放一个模型。
gpt2 = Checkpoint("openai-community/gpt2")
smollm2 = Checkpoint("HuggingFaceTB/SmolLM2-135M")
pythia = Checkpoint("EleutherAI/pythia-70m")
bert = Checkpoint("google-bert/bert-base-chinese")
t5 = Checkpoint("google-t5/t5-small")
gpt1 = Checkpoint("openai-community/openai-gpt")

# %% [markdown]
r"""
## GPT-2, in your block

A **checkpoint** is a trained model saved on disk. It has a **config** that gives the sizes and options, a file of named tensors, and a **tokenizer** that cuts text into tokens. `load_pretrained` builds a model from the course's parts as the config says, and copies each tensor to its place. `gpt2.model` calls it for us, and gives the smallest of the GPT-2 models.

<!-- zh -->

## 把 GPT-2 加载到你的块中

**检查点**（checkpoint）是保存在磁盘上的训练好的模型，包括写明各个维度和选项的**配置**（config）、按名称存放张量的权重文件，以及把文本切分成 token 的**分词器**（tokenizer）。`load_pretrained` 按照配置用本课程的部件搭建模型，再把每个张量复制到对应的位置。`gpt2.model` 会自动调用它，得到 GPT-2 系列中最小的模型。
"""

# %%
print(f"{count_parameters(gpt2.model):,}", tr("parameters", "个参数"))
print(len(gpt2.model.stack.blocks), "×", gpt2.model.stack.blocks[0])

# %% [markdown]
r"""
These are the parts of lesson 5: two norms, an attention layer and an FFN, with a hidden size $d_\text{model}$ of 768. (`SplitLinear` is `nn.Linear` with its work divided among your processor's cores.) For each of the six checkpoints, the course's tests compare our logits with those of the `transformers` library, and allow a difference of at most 0.01% of the largest logit.

Now we let it generate text. Its tokens are words and pieces of words, and its tokenizer shows a space as `Ġ`.

<!-- zh -->

这些正是第 5 课的部件：两个归一化层、一个注意力层和一个前馈网络，隐藏维度（hidden size）$d_\text{model}$ 为 768。（`SplitLinear` 就是 `nn.Linear`，只是把计算分配给处理器的各个核。）本课程的测试逐一核对了六个检查点：我们的 logits 与 `transformers` 库的结果之差，不超过最大 logit 的 0.01%。

下面让它生成文本。它的 token 是单词或单词的片段，分词器用 `Ġ` 表示空格。
"""

# %%
prompt = "The best way to learn how a machine works is"

print(gpt2.tokenizer.encode("Tokenizers split uncommon words.").tokens, end="\n\n")
greedy = stream_text(gpt2.model, gpt2.tokenizer, prompt, 24)

# %% [markdown]
r"""
That was **greedy decoding**, which always takes the most probable token, and the text has already begun to repeat itself. The usual fix is to sample, with three settings. The **temperature** divides the logits: below 1, probable tokens become even more probable. **Top-k** sampling keeps only the k most probable tokens. **Top-p (nucleus) sampling** keeps the most probable tokens until their probabilities add up to p.

<!-- zh -->

刚才用的是**贪心解码**（greedy decoding），即每一步都取概率最大的 token，生成的文本已经开始重复。常用的改进办法是采样，它有三个可调的参数。**温度**（temperature）：先把 logits 除以它；温度小于 1 时，概率大的 token 会更占优势。**top-k 采样**只保留概率最大的 k 个 token。**核采样**（top-p 或 nucleus sampling）按概率从大到小保留 token，直到概率之和达到 p。
"""

# %% tags=["varies"]
sampled = stream_text(gpt2.model, gpt2.tokenizer, prompt, 24, temperature=0.8, top_p=0.9, seed=0)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The sample differs from the greedy text.", "采样的结果与贪心解码不同。"),
        sampled != greedy,
    ),
)

# %% [markdown]
r"""
In the notebook, try other seeds, and a temperature of 2.

## From GPT-2 to LLaMA, one part at a time

LLaMA came four years after GPT-2, and many of today's open models follow its design. SmolLM2 is a small model of that family. Its block differs from GPT-2's in five ways. You know three of them: RMSNorm instead of LayerNorm, a gated FFN (SwiGLU) instead of one with GELU, and no bias vectors. The other two are RoPE, which the first LLaMA already had, and grouped-query attention, which came with the larger Llama 2 models.

### Rotary position embedding

GPT-2 adds a learned positional embedding to each token, once, before the first block. LLaMA adds nothing. It uses **rotary position embedding (RoPE)**, whose idea you met in lesson 5. Every attention layer takes the features of a query or key in pairs, and rotates each pair. At position $m$ the angle is $m\theta$, where the **frequency** $\theta$ is the angle per position. The pair $(a, b)$ becomes

$$\begin{pmatrix} \cos m\theta & -\sin m\theta \\ \sin m\theta & \cos m\theta \end{pmatrix} \begin{pmatrix} a \\ b \end{pmatrix}$$

We work this out by hand for a head with only one pair, and put the same query and key at different positions.

<!-- zh -->

可以在笔记本里换几个随机种子，再把温度调到 2，观察结果的变化。

## 从 GPT-2 到 LLaMA：每次替换一个部件

LLaMA 比 GPT-2 晚四年问世，如今许多开放模型都沿用它的设计，SmolLM2 就是该系列中的一个小模型。它的块与 GPT-2 有五处不同，其中三处已经学过：用 RMSNorm 代替 LayerNorm，用门控前馈网络（SwiGLU）代替使用 GELU 的前馈网络，以及去掉偏置向量。另外两处是旋转位置编码和分组查询注意力：前者第一代 LLaMA 就已采用，后者则始于较大的 Llama 2 模型。

### 旋转位置编码

GPT-2 在第一个块之前给每个 token 加上可学习的位置嵌入（positional embedding），而且只加一次。LLaMA 不加任何向量，而是采用**旋转位置编码**（rotary position embedding，RoPE），第 5 课介绍过它的思路：每个注意力层把查询和键的特征两两配对，再旋转每一对。位置 $m$ 的旋转角为 $m\theta$，其中**频率**（frequency）$\theta$ 是每前进一个位置转过的角度。于是 $(a, b)$ 变为

$$\begin{pmatrix} \cos m\theta & -\sin m\theta \\ \sin m\theta & \cos m\theta \end{pmatrix} \begin{pmatrix} a \\ b \end{pmatrix}$$

我们以只有一对特征的头为例手算，把同一个查询和同一个键放在不同的位置上。
"""


# %%
def rotated(pair, position, frequency=1.0):  # in radians per position // 频率的单位是弧度/位置
    angle = torch.tensor(position * frequency)
    return torch.tensor([[angle.cos(), -angle.sin()], [angle.sin(), angle.cos()]]) @ pair


q, k = torch.tensor([1.0, 2.0]), torch.tensor([3.0, 1.0])
positions = [(3, 1), (10, 8), (500, 498), (10, 4)]

scores = {(m, n): rotated(q, m) @ rotated(k, n) for m, n in positions}
table(tr("Positions of query and key", "查询和键的位置"), {tr("Score", "分数"): scores}, style=".3f")

# %%
rope_diagram()

# %% [markdown]
r"""
The first three scores are equal, because in each the query and the key are two positions apart. The diagram shows why, with a frequency of 20° per position; its grey arrows are the query and key before the rotation. A dot product depends only on the lengths of two vectors and on the angle between them. Rotation keeps the lengths, and changes that angle by $(m - n)\theta$ for positions $m$ and $n$. So the score depends on the positions only through their distance, the **relative position**.

A real head uses many frequencies. To see why, compare a pair that rotates by 60° per position with one that rotates by 1°.

**Predict.** We try the distances 1, 2, 7, 8 and 61. Which of them get the same score from the 60° pair? What is the weakness of the 1° pair?

<!-- zh -->

前三个分数相等，因为查询和键都相距两个位置。上图以每个位置 20° 的频率为例说明了原因，其中灰色箭头是旋转之前的查询和键。点积只取决于两个向量的长度和夹角；旋转不改变长度，而对于位置 $m$ 和 $n$，夹角的改变量是 $(m - n)\theta$。因此，位置只通过两者的距离，即**相对位置**（relative position），来影响分数。

真实的头会同时使用许多频率。为了理解其中的道理，我们比较两对特征：一对每个位置旋转 60°，另一对每个位置旋转 1°。

**先猜一猜**：取距离 1、2、7、8 和 61，对于 60° 的那一对，哪些距离的分数相同？1° 的那一对又有什么不足？
"""

# %% tags=["reveal"]
by_frequency = {}
for degrees in (60, 1):
    frequency = degrees * torch.pi / 180
    by_distance = {m: rotated(q, m, frequency) @ k for m in (1, 2, 7, 8, 61)}  # the key is at 0 // 键在位置 0
    by_frequency[tr(f"Score at {degrees}° per position", f"每个位置转 {degrees}° 时的分数")] = by_distance

table(tr("Distance", "距离"), by_frequency)

# %% [markdown]
r"""
The 60° pair completes a circle every six positions, so it gives the same score to the distances 1, 7 and 61, and likewise to 2 and 8. It separates neighbouring positions well, but it confuses near with far. The 1° pair separates 1 from 61, but gives nearly the same score to 1 and 2. A head's score is the sum over all its pairs, so with both high and low frequencies it can make both distinctions.

<!-- open -->

With head dimension $d_k$, pair $i$ has the frequency $\theta_i = \text{base}^{-2i/d_k}$, for $i = 0, \dots, d_k/2 - 1$. A config calls the base `rope_theta`, and our library stores the frequencies as `speed`. The library pairs feature $i$ with feature $i + d_k/2$. In [exercise 5](../exercises/07_real_models.ipynb) you write the other common pairing.

<!-- zh -->

60° 的那一对每六个位置转满一圈，所以距离 1、7、61 的分数相同，2 和 8 也相同：它能清楚地区分相邻的位置，却分不清远近。1° 的那一对能区分 1 和 61，但距离 1 和 2 的分数几乎相同。一个头的分数是各对特征的贡献之和，因此同时使用高频和低频，就能兼顾这两种区分。

<!-- open -->

头维度（head dimension）为 $d_k$ 时，第 $i$ 对的频率是 $\theta_i = \text{base}^{-2i/d_k}$，其中 $i = 0, \dots, d_k/2 - 1$。配置文件把底数记作 `rope_theta`，本课程的库把频率保存在 `speed` 中。库把第 $i$ 个特征与第 $i + d_k/2$ 个特征配成一对；[练习 7 的第 5 题](../../exercises/zh/07_real_models.ipynb)请你实现另一种常见的配对方式。
"""

# %%
show(tr("frequencies, for d_k = 8 and base 10,000:", "d_k = 8、底数为 10000 时的频率："), RotaryPositions(8, base=10_000).speed)

by_library, _ = RotaryPositions(2)(q.view(1, 1, 1, 2), k.view(1, 1, 1, 2), torch.tensor([[10]]))
print(tr("the library, against our matrix:", "库里的结果，与我们的矩阵相比："), compare(by_library.flatten(), rotated(q, 10)))
show_source(RotaryPositions.forward, RotaryPositions.turn, after="5")

# %% [markdown]
r"""
### Grouped-query attention

In multi-head attention (MHA), every query head has its own key head and value head, and lesson 6's KV cache stores them all. In **grouped-query attention (GQA)**, a group of query heads shares one key head and one value head. If all the query heads share a single one of each, it is called multi-query attention (MQA).

<!-- zh -->

### 分组查询注意力

在多头注意力（multi-head attention，MHA）中，每个查询头都有自己的键头和值头，第 6 课的 KV 缓存要把它们全部保存下来。**分组查询注意力**（grouped-query attention，GQA）让一组查询头共用一个键头和一个值头。如果所有查询头都共用同一个键头和值头，就称为多查询注意力（multi-query attention，MQA）。
"""

# %%
grouped_query_diagram()

# %% [markdown]
r"""
The number of query heads is the same in all three, and each query head still computes its own attention weights. Only the number of key and value heads falls, and the cache shrinks in proportion. SmolLM2 has 9 query heads and 3 key-value heads.

### Replacing the parts

We start from a GPT-2 block with SmolLM2's hidden size, and replace one part at each step.

<!-- zh -->

三种方案的查询头数相同，每个查询头仍然各自计算注意力权重；减少的只是键头和值头的数量，缓存也按同样的比例缩小。SmolLM2 有 9 个查询头、3 个键值头。

### 逐个替换部件

我们从一个隐藏维度与 SmolLM2 相同的 GPT-2 块出发，每一步只替换一种部件。
"""


# %%
def block_after(n_changes, d_model=576, n_heads=9):
    norm = RMSNorm if n_changes >= 1 else LayerNorm
    bias = n_changes < 3
    gated = GatedFeedForward(d_model, 8 * d_model // 3, bias=bias)
    ffn = gated if n_changes >= 2 else FeedForward(d_model, 4 * d_model)
    rope = RotaryPositions(d_model // n_heads, base=100_000) if n_changes >= 4 else None
    n_kv_heads = 3 if n_changes >= 5 else n_heads
    heads = MultiHeadAttention(d_model, n_heads, n_kv_heads=n_kv_heads, bias=bias, rotary=rope)
    return Block(attention_norm=norm(d_model), attention=heads, ffn_norm=norm(d_model), ffn=ffn)


# %%
changes = tr(["GPT-2's block", "RMSNorm", "SwiGLU", "no biases", "RoPE", "GQA"], ["GPT-2 的块", "RMSNorm", "SwiGLU", "去掉偏置", "RoPE", "GQA"])
sizes, cached = {}, {}
for n, change in enumerate(changes):
    sizes[f"{n}. {change}"] = count_parameters(block_after(n))
    cached[f"{n}. {change}"] = 2 * block_after(n).attention.key.out_features

table(tr("Step", "步骤"), {tr("Parameters", "参数量"): sizes, tr("Numbers cached per token", "每个 token 缓存的数值个数"): cached})

# %% [markdown]
r"""
The first four steps hardly change the number of parameters. (The gated FFN has three matrices instead of two, so we gave it two thirds of the intermediate size $d_\text{ff}$.) GQA removes about a tenth of the parameters, and two thirds of the cache. We never changed `Block.forward`, because both blocks are Pre-Norm.

Is the result really SmolLM2's block? If so, it must accept SmolLM2's weights, with every name and shape matching, and the model's output must stay the same when we put it in. A module's `state_dict()` gives its weights by name, and `with changed(...)` makes a change that is undone after the indented lines.

<!-- zh -->

前四步几乎不改变参数量。（门控前馈网络有三个矩阵而不是两个，所以我们把中间维度（intermediate size）$d_\text{ff}$ 取为原来的三分之二。）GQA 使参数量减少约十分之一，使缓存减少三分之二。整个过程没有改动 `Block.forward`，因为两种块都是 Pre-Norm。

得到的真是 SmolLM2 的块吗？如果是，它就应当能加载 SmolLM2 的权重，名称和形状一一对应；把它换进模型之后，输出也应当不变。模块的 `state_dict()` 按名称给出它的权重；`with changed(...)` 所做的改动，会在缩进的代码结束后自动撤销。
"""

# %%
mine = block_after(5).requires_grad_(False)
mine.load_state_dict(smollm2.model.stack.blocks[0].state_dict())  # raises on any mismatch // 对不上就会报错
before = smollm2.model(smollm2.encode(prompt)).softmax(dim=-1)

with changed(smollm2.model.stack, blocks=nn.ModuleList([mine, *smollm2.model.stack.blocks[1:]])):
    after = smollm2.model(smollm2.encode(prompt)).softmax(dim=-1)
    print(tr("probabilities, against the original:", "概率与原模型相比："), compare(after, before))
    stream_text(smollm2.model, smollm2.tokenizer, prompt, 24)

# %% [markdown]
r"""
The probabilities are the same, and every token of that text went through the block that you assembled.

## Six families, one block

The same `Block` runs four more model families. This table is made from their configs. In a terminal, `lecture inspect NAME` prints such a column for any checkpoint of these families.

<!-- zh -->

概率没有变化，而且上面这段文本的每个 token 都经过了你组装的那个块。

## 六个模型系列，同一个块

同一个 `Block` 还能运行另外四个模型系列。下表根据它们的配置生成；在终端里运行 `lecture inspect 名称`，可以为这些系列的任何检查点打印出这样的一列。
"""

# %%
decoders = {"GPT-1": gpt1, "GPT-2": gpt2, "SmolLM2": smollm2, "Pythia": pythia}
families = decoders | {"BERT": bert, "T5": t5}

table("", {title: checklist(family.name) for title, family in families.items()})

# %% [markdown]
r"""
Only GPT-1 and BERT, the two oldest, are Post-Norm. They are also the only two without a final norm, because their blocks already end in a norm. Two entries are new:

- In Pythia's **parallel** block, the attention and the FFN both read the block's input, each through a norm, and both results are added to that input.
- T5's **relative position bias** is a learned number for each head and each range of distances, which is added to the attention scores. Each short distance is a range of its own, and longer distances are grouped into wider ranges. Our `attention` function takes it as the argument `bias`. The argument `scale` is for T5 too, which does not divide its scores by $\sqrt{d_k}$.

## "Apple" in a real encoder

The word "apple" can mean a fruit or a company. Lesson 2 asked what happens when such a word comes *first* in a sentence, and the word that decides its meaning comes later.

BERT is a bidirectional encoder. It was trained by **masked language modelling**: it predicts hidden tokens from the text on both sides. We use a Chinese BERT, since Chinese has no capital letter or plural ending to reveal the meaning. You need no Chinese to follow this: 苹果 is "apple", and it is the first word of all four sentences.

| Label | Sentence | Meaning |
| --- | --- | --- |
| company 1 | 苹果公司发布了新手机。 | Apple Inc. has released a new phone. |
| company 2 | 苹果的股价今天上涨了。 | Apple's share price rose today. |
| fruit 1 | 苹果吃起来又脆又甜。 | Apples are crisp and sweet to eat. |
| fruit 2 | 苹果熟了，从树上掉下来。 | The apple ripened and fell from the tree. |

This BERT has one token for each Chinese character. The word is two tokens, so its vector is the mean of their two outputs from the last block. We compare the four vectors by **cosine similarity**, the cosine of the angle between two vectors: 1 means the same direction.

**Predict.** Which pairs will be most similar? What will the similarities be if we switch on a causal mask?

<!-- zh -->

只有最早的 GPT-1 和 BERT 是 Post-Norm，也只有它们没有最终归一化层（final norm），因为它们的块本来就以归一化结尾。表中的 ReLU 即 $\max(0, x)$，是另一种激活函数；“占每个头的 25%”是指只旋转四分之一的特征。还有两项是新的：

- 在 Pythia 的**并行**（parallel）块中，注意力和前馈网络各自经过归一化读取块的输入，两个结果再一起加到这个输入上。
- T5 的**相对位置偏置**（relative position bias）：把距离分成若干区间，每个头在每个区间各有一个可学习的数，加到注意力分数上。较近的距离各占一个区间，较远的则多个距离共用一个。我们的 `attention` 函数通过 `bias` 参数接收它。`scale` 参数也是为 T5 准备的，因为 T5 的分数不除以 $\sqrt{d_k}$。

## 真实编码器里的“苹果”

“苹果”可以指水果，也可以指公司。第 2 课提出过一个问题：如果这样的多义词位于**句首**，而决定词义的词出现在后面，会怎样？

BERT 是双向（bidirectional）编码器，用**掩码语言建模**（masked language modelling）训练，即根据两侧的上下文预测被遮住的 token。我们给中文 BERT 输入四个以“苹果”开头的句子。

| 标签 | 句子 | 词义 |
| --- | --- | --- |
| 公司 1 | 苹果公司发布了新手机。 | 公司 |
| 公司 2 | 苹果的股价今天上涨了。 | 公司 |
| 水果 1 | 苹果吃起来又脆又甜。 | 水果 |
| 水果 2 | 苹果熟了，从树上掉下来。 | 水果 |

“苹果”占两个 token，我们取最后一个块在这两个位置上的输出的均值作为它的向量，再用**余弦相似度**（cosine similarity），即两个向量夹角的余弦，来比较这四个向量：1 表示方向完全相同。

**先猜一猜**：哪几对最相似？如果加上因果掩码，相似度会是多少？
"""


# %%
def apple_cosines(sentences, causal):
    vectors = []
    for sentence in sentences:
        start = sentence.index("苹果") + 1  # BERT puts one token in front // BERT 会在句首加一个 token
        with changed(bert.model.stack, causal=causal):
            outputs = bert.model.stack(bert.encode(sentence))[0]  # (seq_len, d_model)
        vectors.append(outputs[start : start + 2].mean(dim=0))
    unit = F.normalize(torch.stack(vectors), dim=-1)  # each of length 1 // 长度都变成 1
    return unit @ unit.T


# %% tags=["reveal"]
apples = ["苹果公司发布了新手机。", "苹果的股价今天上涨了。"]  # the company // 公司
apples += ["苹果吃起来又脆又甜。", "苹果熟了，从树上掉下来。"]  # the fruit // 水果
bidirectional, under_mask = apple_cosines(apples, causal=False), apple_cosines(apples, causal=True)

labels = tr(["company 1", "company 2", "fruit 1", "fruit 2"], ["公司 1", "公司 2", "水果 1", "水果 2"])
axis = tr("“apple” in this sentence", "这句话里的“苹果”")
panels = {tr("No mask", "无掩码"): bidirectional, tr("Causal mask", "因果掩码"): under_mask}
columns = [label.replace(" ", "\n") for label in labels]
plot_matrices(panels, labels, columns, xlabel=axis, ylabel=axis, scale=(0.65, 1))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("With no mask, the same meaning is closer than different meanings.", "无掩码时，词义相同的比词义不同的更接近。"),
        min(bidirectional[0, 1], bidirectional[2, 3]) > bidirectional[:2, 2:].max() + 0.05,
    ),
    (
        tr("With the mask, every cosine is 1.", "有掩码时，余弦全是 1。"),
        under_mask > 0.9999,
    ),
)

# %% [markdown]
r"""
The left panel has two dark squares along its diagonal: the similarity is nearly 0.9 for the same meaning, and about 0.7 for different meanings. In the right panel, every similarity is 1. Under the causal mask, "apple" sees the same tokens in all four sentences, so it gets the same vector, and no amount of training could change that.

<!-- open -->

What if the deciding word comes first? We compare 苹果公司 ("Apple Inc.") with 吃苹果 ("eat an apple").

<!-- zh -->

左图的对角线上有两个深色方块：词义相同时相似度接近 0.9，词义不同时只有 0.7 左右。右图则全是 1。在因果掩码下，“苹果”在四个句子里看到的 token 完全相同，得到的向量也就完全相同，无论怎样训练都无法改变这一点。

<!-- open -->

如果决定词义的词出现在**前面**呢？我们比较“苹果公司”和“吃苹果”。
"""

# %% tags=["reveal"]
masks = {tr("no mask", "无掩码"): False, tr("causal mask", "因果掩码"): True}
cosines = {name: apple_cosines(["苹果公司", "吃苹果"], masks[name])[0, 1] for name in masks}

table(tr("“Apple Inc.” and “eat an apple”", "苹果公司 / 吃苹果"), {tr("Cosine similarity", "余弦相似度"): cosines})

# %% [markdown]
r"""
Now the two vectors differ even under the mask, because a causal model can use *earlier* context. (The exact number means little: the word has also moved by one position, and BERT was never trained with a causal mask.) When "apple" does come first, a decoder can still work out its meaning, but only at later positions, which see both words.

## Cross-attention in a real translator

T5 is an encoder-decoder, and its input begins with an instruction that names the task. We let it translate a sentence whose word order changes in German: the verb *verkauft* (sold) moves to the end, after *das Haus* (the house). Then we give it its own translation by teacher forcing, and average the cross-attention weights over all the heads of the last three layers. On the axes, `_` marks the start of a word, and `</s>` is the token that ends a sequence.

<!-- zh -->

这一次，即使有掩码，两个向量也不相同，因为因果模型可以利用**上文**。（具体数值的意义不大：这个词的位置也移动了一格，而且 BERT 从未在因果掩码下训练过。）即使“苹果”位于句首，解码器仍然可以确定词义，只是要到后面的位置才行，那里能同时看到“苹果”和决定词义的词。

## 真实翻译模型里的交叉注意力

T5 是编码器-解码器模型，输入的开头是一条说明任务的指令。我们让它把一句英文译成德文，译文的语序会改变：动词 *verkauft*（sold，卖掉）移到句末，排在 *das Haus*（the house，房子）之后。然后用教师强制（teacher forcing）的方式把译文重新输入模型，记录交叉注意力（cross-attention）的权重，并对最后三层的所有头取平均。图中的 `_` 表示单词的开头，`</s>` 是表示序列结束的 token。
"""

# %%
source = t5.encode("translate English to German: We have sold the house.")
target = generate(t5.model, source, 20)
decoder_input = torch.cat([torch.tensor([[t5.model.start_id]]), target[:, :-1]], dim=1)

with record_attention(t5.model) as maps:
    t5.model(source, decoder_input)
cross = torch.cat([weights for layer, weights in maps.items() if "cross" in layer])
alignment = cross[3:].mean(dim=(0, 1))  # the last three layers, all heads // 最后三层的所有头

english = {"_Wir": "we", "_haben": "have", "_das": "the", "_Haus": "house", "_verkauft": "sold"}
plot_matrices(
    {tr("T5's cross-attention", "T5 的交叉注意力"): alignment},
    [f"{word} ({english[word]})" if word in english else word for word in t5.tokens(target)],
    t5.tokens(source),
    xlabel=tr("source token (key)", "源 token（键）"),
    ylabel=tr("token being generated (query)", "正在生成的 token（查询）"),
    scale=(0, 0.4),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
looks_at = {word: t5.tokens(source)[row.argmax()] for word, row in zip(t5.tokens(target), alignment, strict=True)}
claims(
    (
        tr("Haus gives its largest weight to house.", "Haus 给 house 的权重最大。"),
        looks_at.get("_Haus") == "_house",
    ),
    (
        tr("verkauft gives its largest weight to sold.", "verkauft 给 sold 的权重最大。"),
        looks_at.get("_verkauft") == "_sold",
    ),
    (
        tr("About half of the weight goes to the instruction.", "约一半的权重落在指令上。"),
        0.4 < alignment[:, :5].sum(dim=1).mean() < 0.6,
    ),
)

# %% [markdown]
r"""
Find the two darkest cells. *Haus* attends most to *house*, and in the next row *verkauft* goes *back* to *sold*. No causal mask applies to the source, so the decoder can read it in any order. The rest of the map is much less clear than lesson 3's. About half of the weight goes to the instruction, and each source vector already contains information from the whole sentence. Treat such maps as hints about what a model does, and not as explanations.

## Break it: change the norms

The standard advice is to *keep a trained model's norm placement and norm type* when you modify it or fine-tune it (train it further). How much does that matter? We measure it with lesson 1's **perplexity**, $e^{\text{loss}}$. A perplexity of 20 means that the model is as uncertain as a choice among 20 equally likely tokens. A uniform guess has the vocabulary size as its perplexity, about 50,000 here.

We use five short passages, and try two changes without any retraining. The first makes *one* block, the middle one, Post-Norm. The second swaps the type of *every* norm, between LayerNorm and RMSNorm, and keeps its learned scale γ.

**Predict.** Which change does more harm? Is the answer the same for both models?

<!-- zh -->

请看颜色最深的两格：*Haus* 最关注 *house*，下一行的 *verkauft* 则**回头**关注 *sold*。源序列上没有因果掩码，解码器可以按任意顺序读取它。图中其余部分远不如第 3 课的清晰：约一半的权重落在指令上，而且每个源向量都已包含整句话的信息。这类图只能作为线索，不能当作对模型行为的解释。

## 动手破坏：改动归一化

通行的建议是：修改或微调（fine-tune，即继续训练）已训练的模型时，**不要改变归一化的位置和类型**。这一点有多重要？我们用第 1 课的**困惑度**（perplexity）$e^{\text{loss}}$ 来衡量。困惑度为 20，表示模型的不确定程度相当于在 20 个等概率的 token 中选一个。均匀猜测的困惑度等于词表大小，这里约为 50,000。

我们在五段英文短文上尝试两种改动，都不重新训练。第一种只把正中间的**一个**块改成 Post-Norm；第二种把**所有**归一化层在 LayerNorm 和 RMSNorm 之间互换，同时保留学到的缩放参数 γ。

**先猜一猜**：哪种改动的损害更大？两个模型的结论相同吗？
"""


# %%
def perplexities(checkpoint):
    passages = [checkpoint.encode(passage) for passage in PASSAGES]
    return [next_token_loss(checkpoint.model(ids), ids).exp() for ids in passages]


def with_one_post_norm_block(checkpoint):
    middle = len(checkpoint.model.stack.blocks) // 2
    with changed(checkpoint.model.stack.blocks[middle], wiring=post_norm):
        return perplexities(checkpoint)


def with_norms(checkpoint, centre, shift):  # LayerNorm has both, RMSNorm neither // LayerNorm 两样都有，RMSNorm 都没有
    with every_norm(checkpoint.model, centre=centre, shift=shift):
        return perplexities(checkpoint)


# %% tags=["reveal", "varies"]
intact, reordered, retyped = {}, {}, {}
for title, checkpoint, to_layer_norm in [("SmolLM2", smollm2, True), ("GPT-2", gpt2, False)]:
    intact[title] = perplexities(checkpoint)
    reordered[title] = with_one_post_norm_block(checkpoint)
    retyped[title] = with_norms(checkpoint, centre=to_layer_norm, shift=to_layer_norm)

damage = {tr("As trained", "原样"): intact, tr("One block Post-Norm", "一个块改为 Post-Norm"): reordered, tr("Other norm type", "换归一化类型"): retyped}
table(tr("Perplexity: mean (range)", "困惑度：均值（范围）"), damage, style=",.1f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
base, moved, swapped = (torch.tensor(list(result.values())) for result in damage.values())
claims(
    (
        tr("One Post-Norm block makes both over 100 times worse.", "一个 Post-Norm 块就让两个模型的困惑度都升至 100 倍以上。"),
        moved > 100 * base,
    ),
    (
        tr("The other norm type raises SmolLM2's perplexity by under 30%.", "换归一化类型，SmolLM2 的困惑度上升不到三成。"),
        swapped[0] < 1.3 * base[0],
    ),
    (
        tr("It makes GPT-2 over 100 times worse.", "GPT-2 的困惑度却升至 100 倍以上。"),
        swapped[1] > 100 * base[1],
    ),
)

# %% [markdown]
r"""
One Post-Norm block ruins both models: their mean perplexity rises to tens of thousands, which is little better than a uniform guess. Two things have changed. The block's attention was trained on normalised input, and now gets input that is not normalised. And the later blocks were trained on a residual stream that never passes through a norm, which is now rescaled.

The result for the norm *type* is more surprising: SmolLM2 is hardly affected, and GPT-2 is ruined.

<!-- open -->

RMSNorm lacks two things that LayerNorm has: the centring (subtracting the mean) and the learned shift β. We run an ablation, which removes one at a time. **Predict.** Which of the two matters more to GPT-2?

<!-- zh -->

只把一个块改成 Post-Norm，两个模型就都失效了，平均困惑度上升到数万，比均匀猜测好不了多少。这里发生了两个变化：该块的注意力在训练时读到的是归一化之后的输入，现在读到的却未经归一化；后面各块在训练时面对的残差流（residual stream）从不经过归一化，现在却被重新缩放了。

归一化**类型**的结果更出人意料：SmolLM2 几乎不受影响，GPT-2 却完全失效。

<!-- open -->

与 LayerNorm 相比，RMSNorm 少了两项：中心化（减去均值）和可学习的平移 β。我们做一个消融实验（ablation），每次只去掉一项。**先猜一猜**：对 GPT-2 来说，哪一项更重要？
"""

# %% tags=["reveal", "varies"]
variants = {
    tr("as trained", "原样"): (True, True),
    tr("no centring", "不减均值"): (False, True),
    tr("no β", "去掉 β"): (True, False),
    tr("neither: RMSNorm", "两样都去掉：RMSNorm"): (False, False),
}
losses = {name: torch.stack(with_norms(gpt2, *variants[name])).log() for name in variants}

plot_bars(losses, xlabel=tr("loss in nats per token; a dot for each passage", "损失（奈特/token）；每个点是一段短文"), ylabel=tr("GPT-2's norms", "GPT-2 的归一化"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
worse = (torch.stack(list(losses.values())) - next(iter(losses.values()))).exp()
claims(
    (
        tr("Without centring, perplexity rises by under half.", "不减均值，困惑度上升不到一半。"),
        worse[1] < 1.5,
    ),
    (
        tr("Without β, it rises over 100 times.", "去掉 β，困惑度上升到 100 倍以上。"),
        worse[2:] > 100,
    ),
)

# %% [markdown]
r"""
The two long bars are the two without β. So GPT-2 hardly needs the centring. It breaks because we removed β, a trained parameter. SmolLM2 had no β to lose. The advice is good, but some changes are far more harmful than others. Note that this experiment does not say which design *trains* better. It shows that weights depend on the structure in which they were trained.

## A real Post-Norm decoder

Is Post-Norm simply a bad design, then? GPT-1 has the same number of blocks, hidden size and parts as our GPT-2, but it was *trained* with Post-Norm. We give both models the five passages, and measure the size of a typical token's vector after each block. Then we change GPT-1's middle block to Pre-Norm.

**Predict.** In lesson 4's untrained models, the activations grew with depth under Pre-Norm, and not under Post-Norm. Is that still so after training? And does a Pre-Norm block help GPT-1?

<!-- zh -->

两根长条恰好对应没有 β 的两种情况。可见 GPT-2 几乎不需要中心化，使它失效的是丢弃了训练好的参数；而 SmolLM2 本来就没有 β。因此上述建议是正确的，只是不同改动的危害相差很大。还要注意，这个实验并不能说明哪种设计**训练**效果更好，它说明的是：权重依赖于训练时所用的结构。

## 一个真实的 Post-Norm 解码器

那么，Post-Norm 本身是不好的设计吗？GPT-1 的块数、隐藏维度和部件都与我们的 GPT-2 相同，但它本来就是用 Post-Norm **训练**的。我们把五段短文输入两个模型，测量每个块之后 token 向量的典型大小，然后把 GPT-1 正中间的块改成 Pre-Norm。

**先猜一猜**：在第 4 课未经训练的模型中，Pre-Norm 的激活值随深度增大，Post-Norm 的则不会。训练之后还是这样吗？换上一个 Pre-Norm 块，GPT-1 会变好吗？
"""

# %% tags=["reveal", "varies"]
growth = {"GPT-2": stream_sizes(gpt2, PASSAGES), "GPT-1": stream_sizes(gpt1, PASSAGES)}
as_trained = perplexities(gpt1)
with changed(gpt1.model.stack.blocks[6], wiring=pre_norm):
    with_pre_norm = perplexities(gpt1)

print(tr("GPT-1's perplexity on each passage", "GPT-1 在每段短文上的困惑度"))
print(tr("as trained:        ", "原样：            "), *(f"{x:,.0f}" for x in as_trained))
print(tr("one block Pre-Norm:", "一个块改成 Pre-Norm："), *(f"{x:,.0f}" for x in with_pre_norm))
plot_curves(growth, x=range(12), xlabel=tr("layer", "层"), ylabel=tr("activation size (root mean square)", "激活值的大小（均方根）"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("GPT-2's activations grow over 5 times; GPT-1's stay under 1.5.", "GPT-2 的激活值增长了 5 倍以上；GPT-1 的始终小于 1.5。"),
        (growth["GPT-2"][:, -1] > 5 * growth["GPT-2"][:, 0]) & (growth["GPT-1"].max() < 1.5),
    ),
    (
        tr("As trained, GPT-1's perplexity is under 50.", "原样的 GPT-1，困惑度低于 50。"),
        max(as_trained) < 50,
    ),
    (
        tr("One Pre-Norm block makes it over 100 times worse.", "一个 Pre-Norm 块就让它的困惑度升至 100 倍以上。"),
        torch.stack(with_pre_norm) > 100 * torch.stack(as_trained),
    ),
)

# %% [markdown]
r"""
GPT-2's residual stream still grows from block to block, while GPT-1's stays small, because each of its blocks ends in a norm. But the shape of the growth is different. In lesson 4's untrained model it slowed down with depth. In GPT-2 it speeds up, and the size nearly doubles in the last block.

GPT-1 is a working language model, and one Pre-Norm block ruins it, just as one Post-Norm block ruined GPT-2. (The two models have different tokenizers and training texts, so their perplexities cannot tell us which norm placement is better.)

## Break it: remove the mask at inference

Lesson 6 tested the claim that at inference you do not need the causal mask if you give the model only the tokens so far. The claim was false for our small models. How much does it matter in a real one?

**Predict.** We give GPT-2 one prefix at a time, and score only its last position. Without the mask, will its perplexity rise by a few percent, by a few times, or by a thousand times?

<!-- zh -->

GPT-2 的残差流仍然逐块增大，GPT-1 的则始终很小，因为它的每个块都以归一化结尾。不过增长的形状不同：第 4 课未经训练的模型越往后增长越慢，GPT-2 却越来越快，在最后一个块几乎翻倍。

GPT-1 是一个正常工作的语言模型，而一个 Pre-Norm 块就使它失效，正如一个 Post-Norm 块使 GPT-2 失效。（两个模型的分词器和训练文本不同，所以不能根据它们的困惑度判断哪种归一化位置更好。）

## 动手破坏：推理时去掉掩码

第 6 课检验过一种说法：推理时只要仅输入已有的 token，就不需要因果掩码。在我们的小模型上，这种说法不成立。在真实模型上，影响有多大？

**先猜一猜**：每次只给 GPT-2 输入一个前缀，并且只计算最后一个位置的损失。去掉掩码后，困惑度会上升百分之几、几倍，还是上千倍？
"""


# %% tags=["reveal", "varies"]
def prefix_by_prefix(causal):
    ids = torch.cat([gpt2.encode(passage)[:, :17] for passage in PASSAGES])  # (5, 17)
    steps = []
    with changed(gpt2.model.stack, causal=causal):
        for n in range(1, 17):
            logits = gpt2.model.head(gpt2.model.stack(ids[:, :n])[:, -1])
            steps.append(F.cross_entropy(logits, ids[:, n], reduction="none"))  # one for each row // 每行一个
    return dict(enumerate(torch.stack(steps).mean(dim=0).exp(), start=1))


masked, unmasked = prefix_by_prefix(causal=True), prefix_by_prefix(causal=False)
table(tr("Passage", "短文"), {tr("Perplexity with the mask", "困惑度：有掩码"): masked, tr("No mask", "无掩码"): unmasked}, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Without the mask, each passage is 1.3 to 20 times worse.", "去掉掩码，每一段的困惑度都升至原来的 1.3 到 20 倍。"),
        [1.3 < unmasked[n] / masked[n] < 20 for n in masked],
    ),
)

# %% [markdown]
r"""
Without the mask, every passage has a higher perplexity, and most are several times higher. (We score only the first 16 predictions of each passage, so the numbers differ from the earlier table's.) Nothing leaked, because the token to predict was never in the input. But *earlier* tokens now see later ones within the prefix. So from the second layer on, the last position reads keys and values that are computed differently from those in training. Keep the causal mask. Only a decode step with a cache and one new token does not need it.

## Inside the attention heads

GPT-2 has 12 layers of 12 heads, which we number from 0. No head was given a role in training, but some have learned patterns that are easy to see in their attention weights. We chose these three because they are unusually clear.

<!-- zh -->

去掉掩码后，每段短文的困惑度都上升了，多数上升到原来的好几倍。（这里只计算每段的前 16 个预测，所以数值与前面的表不同。）这里并没有泄漏，因为待预测的 token 从未出现在输入中。问题在于，前缀中**靠前**的 token 现在能看到靠后的 token；于是从第二层起，最后一个位置读到的键和值，其计算方式已与训练时不同。因此必须保留因果掩码，只有使用缓存且每步只输入一个新 token 的解码（decode）步骤才不需要它。

## 观察注意力头

GPT-2 有 12 层，每层 12 个头，这里都从 0 开始编号。训练时并没有给各个头指定分工，但有些头学到的规律可以直接从注意力权重中看出来。下面三个头是我们挑选的，它们的规律格外清晰。
"""

# %%
sentence = "red fox blue owl red fox blue"
tokens, heads = attention_maps(gpt2.model, gpt2.tokenizer, sentence)

picked = {}
for layer, head in [(4, 11), (7, 2), (5, 5)]:
    picked[tr(f"layer {layer}, head {head}", f"层 {layer}，头 {head}")] = heads[layer, head]  # (queries, keys)
plot_matrices(picked, tokens, tokens, digits=1)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
previous, sink, induction = picked.values()
claims(
    (
        tr("The left head attends to the previous token.", "左边的头关注前一个 token。"),
        previous.diagonal(-1) > 0.9,
    ),
    (
        tr("On the first four words, the middle head attends to the first token.", "读前四个词时，中间的头关注第一个 token。"),
        sink[:4, 0] > 0.9,
    ),
    (
        tr("At the second fox, the right head attends most to the first blue.", "读到第二个 fox 时，右边的头最关注第一个 blue。"),
        induction[5].argmax() == 2,
    ),
    (
        tr("No head gives the future any weight.", "没有哪个头给未来任何权重。"),
        heads.triu(1) == 0,
    ),
)

# %% [markdown]
r"""
The left head attends to the previous token. The right head is an **induction head**: when a word appears again, it attends to the token that *followed* that word last time. At the second *fox*, it attends to the first *blue*. (The pattern is weak at the second *red*, which begins with a space and so is not the same token as the first.) This is one way for a model to continue a pattern that it has only just read. In all 144 heads the upper right triangle is exactly 0, because of the causal mask.

The middle head gives nearly all its weight to the first token, and so does the right head before any word repeats. Is that common? For each layer, we measure the mean weight on the first token in the five passages. We leave out the first eight queries, which have few other keys to attend to.

<!-- zh -->

左边的头关注前一个 token。右边的头是**归纳头**（induction head）：某个词再次出现时，它会关注这个词上一次出现时**紧随其后**的 token，例如在第二个 *fox* 处关注第一个 *blue*。（在第二个 *red* 处，这个规律较弱；它以空格开头，与第一个 *red* 并不是同一个 token。）这是模型延续刚读到的规律的一种方式。由于因果掩码，全部 144 个头的右上三角都精确地等于 0。

中间的头几乎把全部权重都给了第一个 token；在出现重复的词之前，右边的头也是如此。这种现象普遍吗？我们在五段短文上测量每一层给第一个 token 的平均权重。最前面的八个查询可关注的键太少，不计入统计。
"""

# %%
on_first, uniform = [], []
for passage in PASSAGES:
    _, all_heads = attention_maps(gpt2.model, gpt2.tokenizer, passage)  # (12, 12, queries, keys)
    on_first.append(all_heads[:, :, 8:, 0].mean(dim=(1, 2)))
    uniform.append((1 / torch.arange(9, all_heads.shape[-1] + 1)).mean())

plot_curves(
    {"GPT-2": on_first},
    x=range(12),
    levels={tr("uniform attention", "均匀的注意力"): float(torch.stack(uniform).mean())},
    xlabel=tr("layer", "层"),
    ylabel=tr("mean weight on the first token", "第一个 token 的平均权重"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("From layer 5 on, the first token gets over half of the weight.", "从第 5 层起，第一个 token 得到一半以上的权重。"),
        torch.stack(on_first)[:, 5:] > 0.5,
    ),
    (
        tr("Uniform attention would give it about 0.05.", "均匀的注意力只会给它约 0.05。"),
        abs(torch.stack(uniform) - 0.05) < 0.01,
    ),
)

# %% [markdown]
r"""
From layer 5 on, the first token receives more than half of all the weight, in every passage. Uniform attention would give it about 0.05. A token that collects weight like this, whatever it means, is called an **attention sink** ([Xiao et al., 2023](https://arxiv.org/abs/2309.17453)). The usual explanation, which we have not tested here, has two parts. The softmax makes each row sum to 1, so a head that has nothing useful to read must still put its weight somewhere. And the first token is the only one that every query can see. So a large weight does not prove that a token's meaning is important.

<!-- zh -->

从第 5 层起，在每段短文中，第一个 token 都得到了一半以上的权重，而均匀的注意力只会给它约 0.05。这种与自身含义无关、却聚集了大量权重的 token，称为**注意力汇聚点**（attention sink，见 [Xiao 等，2023](https://arxiv.org/abs/2309.17453)）。通常的解释有两点，这里没有加以检验：其一，softmax 使每一行的和为 1，一个头即使没有需要读取的信息，也必须把权重分配出去；其二，只有第一个 token 对所有查询都可见。因此，权重大并不能证明这个 token 的含义重要。
"""

# %% [markdown] tags=["needs-kernel"]
r"""
Now type a sentence of your own, press Enter, and move the sliders. Can you find another induction head? Try a sentence that repeats a few words.

<!-- zh -->

现在输入你自己的句子，按回车，再拖动滑块。你能再找到一个归纳头吗？可以试试含有重复词语的句子。（GPT-2 的训练文本里中文很少，一个汉字往往要占两三个 token。）
"""

# %% tags=["needs-kernel"]
head_playground(gpt2.model, gpt2.tokenizer, sentence, layer=5, head=5)

# %% [markdown]
r"""
## Recap

- GPT-1, GPT-2, LLaMA, GPT-NeoX, BERT and T5 can all be built from one block with different parts.
- From GPT-2 to LLaMA: RMSNorm, SwiGLU, no biases and RoPE. Later models of that family, such as SmolLM2, add GQA. All of them are Pre-Norm.
- RoPE rotates pairs of query and key features at many frequencies, so that scores depend on relative position. GQA shares key and value heads, so that the cache is smaller.
- Under a causal mask, a word's vector cannot depend on later words, however large the model is. Giving the model only the prefix does not replace the mask.
- Weights depend on the structure in which they were trained. One block with the other norm placement ruined each of the three models that we tried, and removing β ruined GPT-2. Run `lecture inspect` before you change to another base model.
- GPT-2 has heads with clear roles, such as induction heads, and it uses its first token as an attention sink.

None of the faults that we introduced raised an error. Lesson 8 is about finding such faults when you do not know that they are there.

<!-- zh -->

## 小结

- GPT-1、GPT-2、LLaMA、GPT-NeoX、BERT 和 T5 都可以用同一个块搭配不同的部件来实现。
- 从 GPT-2 到 LLaMA 的改动是 RMSNorm、SwiGLU、去掉偏置和 RoPE。该系列后来的模型（如 SmolLM2）又采用了 GQA。GPT-2 和 LLaMA 都是 Pre-Norm。
- RoPE 以多种频率旋转查询和键中成对的特征，使分数取决于相对位置。GQA 共用键头和值头，从而缩小缓存。
- 无论模型多大，在因果掩码下，一个词的向量都不可能依赖后面的词。只输入前缀并不能代替掩码。
- 权重依赖于训练时所用的结构。在我们试过的三个模型中，只要改变一个块的归一化位置，模型就会失效；去掉 β 也使 GPT-2 失效。改用另一个预训练模型之前，请先运行 `lecture inspect`。
- GPT-2 中有一些分工明确的头，例如归纳头；它的第一个 token 是注意力汇聚点。

我们引入的这些缺陷都没有引发报错。第 8 课将介绍如何在事先不知情的情况下发现这类缺陷。
"""

# %% [markdown]
r"""
## Further reading

- Touvron et al. (2023), [LLaMA: Open and Efficient Foundation Language Models](https://arxiv.org/abs/2302.13971). Its short section on the architecture names three changes to the original Transformer: pre-normalisation (our Pre-Norm) with RMSNorm, SwiGLU and RoPE. Match them with the parts that you replaced; grouped-query attention is not among them, because it came only in later LLaMA models.
- Su et al. (2021), [RoFormer: Enhanced Transformer with Rotary Position Embedding](https://arxiv.org/abs/2104.09864). The paper starts from the property that you tested, that a score should depend on two positions only through their distance, and derives the rotation from it. Read the two-dimensional case first, and note that it pairs neighbouring features, unlike our library.
- Ainslie et al. (2023), [GQA: Training Generalized Multi-Query Transformer Models from Multi-Head Checkpoints](https://arxiv.org/abs/2305.13245). Look at how MHA, GQA and MQA compare in quality and speed, and at uptraining, which converts a trained model by averaging its key and value heads and training a little more.
- Olsson et al. (2022), [In-context Learning and Induction Heads](https://arxiv.org/abs/2209.11895). The authors explain how an induction head works together with a previous-token head in an earlier layer; you saw a head of each kind in GPT-2. They give evidence that such heads are a main source of in-context learning, by which they mean that a model predicts better the more of a text it has read.

<!-- zh -->

## 延伸阅读

- Touvron 等（2023），[LLaMA: Open and Efficient Foundation Language Models](https://arxiv.org/abs/2302.13971)。介绍架构的一节很短，列出了相对于原始 Transformer 的三处改动：采用 RMSNorm 的前置归一化（pre-normalisation）、SwiGLU 和旋转位置编码。可以与你替换过的部件逐一对照；其中没有分组查询注意力，因为后续的 LLaMA 模型才采用它。
- Su 等（2021），[RoFormer: Enhanced Transformer with Rotary Position Embedding](https://arxiv.org/abs/2104.09864)。论文从你验证过的性质出发，即分数只与相对位置（relative position）有关，而与绝对位置无关，由此推导出旋转位置编码（rotary position embedding，RoPE）。建议先读二维的情形，并注意文中把相邻的两个特征配成一对，与本课程的库不同。
- Ainslie 等（2023），[GQA: Training Generalized Multi-Query Transformer Models from Multi-Head Checkpoints](https://arxiv.org/abs/2305.13245)。可以重点看 MHA、GQA 和 MQA 在效果与速度上的比较，以及追加训练（uptraining）：把已有模型的键头和值头分组取平均，再稍加训练即可完成转换。
- Olsson 等（2022），[In-context Learning and Induction Heads](https://arxiv.org/abs/2209.11895)。作者解释了归纳头（induction head）如何与较浅层中的前一 token 头（previous-token head）配合，这两种头你都在 GPT-2 里见过。文中的证据表明，归纳头可能是上下文学习（in-context learning）的主要来源；这里的上下文学习是指模型读过的上文越多，预测就越准。
"""
