# %% [markdown]
r"""
# 7 · Real models

Our models have had tens of thousands of parameters, and real ones have millions or billions. **Is size all that we have left out?** To find out, we run their published weights in the very `Block` of lesson 5.

In about 50 minutes you will be able to:

- turn GPT-2's block into LLaMA's, one part at a time;
- describe six families of models as choices of parts;
- watch the mask and cross-attention at work in trained models;
- say, with numbers, what happens when a norm or a mask does not match the weights.

**This lesson needs downloads**: about 2.1 GB, fetched on first use and kept. `lecture download` fetches everything beforehand. If you cannot reach the Hugging Face hub, set the environment variable `HF_ENDPOINT` to a mirror before you start JupyterLab, or replace the six names below with local folders.

<!-- zh -->

# 7 · 真实的模型

我们的模型只有几万个参数，真实的模型却有几亿、几十亿个。**我们少的，真的只是规模吗**？要回答这个问题，就将公开发布的权重，原样装进第 5 课的那个 `Block`。

用大约 50 分钟，你将学会：

- 一次换一个零件，把 GPT-2 的块改成 LLaMA 的块；
- 用“选了哪些零件”来描述六个模型家族；
- 在训练好的模型里，观察掩码和交叉注意力怎样起作用；
- 用数字说明：归一化或掩码与权重不匹配时会怎样。

**本课需要下载模型**：约 2.1 GB，第一次用到时下载，之后留在缓存里。也可以提前运行 `lecture download`。如果连不上 Hugging Face 模型仓库，请在启动 JupyterLab 之前把环境变量 `HF_ENDPOINT` 设为镜像站地址，或者把下面的六个名字换成本地文件夹。
"""

# %%
import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import Block, FeedForward, GatedFeedForward, LayerNorm, MultiHeadAttention, RMSNorm
from lecture_lib import RotaryPositions, generate, next_token_loss, post_norm, set_language
from lecture_lib import pre_norm, stream_text
from lecture_lib.display.figures import plot_bars, plot_curves, plot_matrices
from lecture_lib.display.head_widget import attention_maps, head_playground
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

A **checkpoint** is a trained model on disk: a config that gives the sizes and options, a file of named tensors, and a **tokenizer** that cuts text into tokens. `load_pretrained` builds a model out of the course's parts as the config says, and copies each tensor to its place; `gpt2.model` calls it for us.

<!-- zh -->

## 把 GPT-2 装进你的块

**检查点**（checkpoint）就是存在磁盘上的、训练好的模型：一份写明尺寸和选项的配置，一个装着各个具名张量的文件，再加一个把文本切成 token 的**分词器**（tokenizer）。`load_pretrained` 按照配置，用本课程的零件搭出模型，再把每个张量复制到它该去的位置；`gpt2.model` 会替我们调用它。
"""

# %%
print(f"{count_parameters(gpt2.model):,}", tr("parameters", "个参数"))
print(len(gpt2.model.stack.blocks), "×", gpt2.model.stack.blocks[0])

# %% [markdown]
r"""
Lesson 5's count, and lesson 5's parts: two norms, an attention layer and a feed-forward network. (`SplitLinear` is `nn.Linear` with its work shared out between your processor's cores.) For each of this lesson's six checkpoints, the course's tests compare our logits with those of the `transformers` library, and allow a difference of at most 0.01% of the largest.

So it should write. Unlike our small models, it reads pieces of words, and `Ġ` is how its tokenizer shows a space.

<!-- zh -->

参数量正是第 5 课数出来的，零件也是第 5 课的那些：两个归一化、一个注意力层、一个前馈网络。（`SplitLinear` 就是 `nn.Linear`，只是把计算分给了处理器的各个核。）本课程的测试对六个检查点逐一核对：我们的 logits 与 `transformers` 库的结果之差，不超过最大 logit 的 0.01%。

那它就应该会写东西。与我们的小模型不同，它读的是词的片段；分词器用 `Ġ` 表示空格。
"""

# %%
prompt = "The best way to learn how a machine works is"

print(gpt2.tokenizer.encode("Tokenizers split uncommon words.").tokens, end="\n\n")
greedy = stream_text(gpt2.model, gpt2.tokenizer, prompt, 24)

# %% [markdown]
r"""
That was **greedy** decoding, always the likeliest token, and it has already begun to repeat itself. The usual cure is to sample, with three dials. **Temperature** divides the logits: below 1, likely tokens become likelier still. **Top-k** keeps only the k likeliest tokens. **Top-p** keeps the fewest likeliest tokens whose probabilities add up to p.

<!-- zh -->

刚才用的是**贪心**（greedy）解码：每一步都取概率最大的 token。你看，它已经开始重复自己了。常用的办法是改为采样，有三个旋钮可调。**温度**（temperature）用来除 logits：小于 1 时，本来概率大的 token 会更占优势。**top-k** 只保留概率最大的 k 个 token。**top-p** 按概率从大到小保留 token，直到概率之和达到 p。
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
Try other seeds, and a temperature of 2.

## From GPT-2 to LLaMA, one part at a time

LLaMA came four years after GPT-2, and many of today's open models follow its design. SmolLM2 is a small one. Its block differs from GPT-2's in five ways. You know three: RMSNorm for LayerNorm, SwiGLU for GELU, and no bias vectors. Here are the other two. The first LLaMA had only the first of them; the second came with the larger Llama 2 models.

**Rotary positions** (RoPE). GPT-2 adds a learned vector for each position, once, before the first block. LLaMA adds nothing. Instead, every attention layer takes the features of a query or key in pairs, and turns each pair like a clock hand, by an angle proportional to the position. Turning the pair $(a, b)$ by the angle $\theta$ is a product with a 2 × 2 matrix:

$$\begin{pmatrix} \cos\theta & -\sin\theta \\ \sin\theta & \cos\theta \end{pmatrix} \begin{pmatrix} a \\ b \end{pmatrix}$$

**Predict.** One query and one key are placed at positions (3, 1), (10, 8), (500, 498) and (10, 4). Which scores are equal?

<!-- zh -->

可以换几个随机种子试试，再把温度调到 2 看看。

## 一次换一个零件，从 GPT-2 到 LLaMA

LLaMA 比 GPT-2 晚四年问世，今天的许多开放模型都沿用它的设计，SmolLM2 就是其中很小的一个。它的块与 GPT-2 的有五处不同。有三处你已经熟悉：LayerNorm 换成 RMSNorm，GELU 换成 SwiGLU，去掉偏置向量。下面是另外两处，其中前一处第一代 LLaMA 就有，后一处则是从较大的 Llama 2 模型才开始采用的。

**旋转位置编码**（rotary positions，RoPE）。GPT-2 在进入第一个块之前，给每个位置加一个可学习的向量，只加这一次。LLaMA 什么也不加，而是在每个注意力层里，把查询和键的特征两两配对，像拨钟表指针一样把每一对转过一个角度，角度与位置成正比。把 $(a, b)$ 转过角度 $\theta$，就是乘上一个 2 × 2 的矩阵：

$$\begin{pmatrix} \cos\theta & -\sin\theta \\ \sin\theta & \cos\theta \end{pmatrix} \begin{pmatrix} a \\ b \end{pmatrix}$$

**先猜一猜**：把同一个查询和同一个键分别放在位置 (3, 1)、(10, 8)、(500, 498) 和 (10, 4)，哪几个分数相等？
"""


# %% tags=["reveal"]
def turned(pair, position):  # one radian a position // 每个位置转一弧度
    cos, sin = torch.tensor(float(position)).cos(), torch.tensor(float(position)).sin()
    return torch.tensor([[cos, -sin], [sin, cos]]) @ pair


q, k = torch.tensor([1.0, 2.0]), torch.tensor([3.0, 1.0])
places = [(3, 1), (10, 8), (500, 498), (10, 4)]

scores = {(i, j): turned(q, i) @ turned(k, j) for i, j in places}
table(tr("Positions", "位置"), {tr("Score", "分数"): scores}, style=".3f")

# %% [markdown]
r"""
The first three, which are all two apart. A dot product depends on the angle *between* two hands, so of the two positions only their distance is left.

<!-- open -->

A real head has many pairs, each with a speed of its own, like the second, minute and hour hands, so that near and far can both be told. In a head of width $d$, pair $i$ turns by $\text{base}^{-2i/d}$ radians a position; a config calls the base `rope_theta`. The library pairs feature $i$ with feature $i + d/2$. [Exercise 5](../exercises/07_real_models.ipynb) has you write the other common pairing.

<!-- zh -->

前三个相等，因为距离都是 2。点积取决于两根指针的**夹角**，所以位置的影响只剩下两个 token 之间的距离。

<!-- open -->

真实的头有许多对特征，各按各的速度转，就像秒针、分针和时针，这样远近都能分辨。在宽度为 $d$ 的头里，第 $i$ 对每个位置转 $\text{base}^{-2i/d}$ 弧度；配置文件里把这个底数叫作 `rope_theta`。库里把第 $i$ 个特征和第 $i + d/2$ 个配成一对；[练习 5](../../exercises/zh/07_real_models.ipynb) 请你写出另一种常见的配对方式。
"""

# %%
show(tr("speeds, for d = 8 and a base of 10,000:", "d = 8、底数为 10000 时的速度："), RotaryPositions(8, base=10_000).speed)

by_library, _ = RotaryPositions(2)(q.view(1, 1, 1, 2), k.view(1, 1, 1, 2), torch.tensor([[10]]))
print(tr("the library, against our matrix:", "库里的结果，与我们的矩阵相比："), compare(by_library.flatten(), turned(q, 10)))
show_source(RotaryPositions.forward, RotaryPositions.turn, after="5")

# %% [markdown]
r"""
**Grouped-query attention** (GQA). Lesson 6's cache stores a key and a value for every head. Let three query heads share one key head and one value head, and the cache shrinks to a third.

Now the surgery. We start from a GPT-2 block of SmolLM2's width, and replace one part at each step.

<!-- zh -->

**分组查询注意力**（grouped-query attention，GQA）。第 6 课的 KV 缓存要为每个头各存一份键和值。如果让三个查询头共用一个键头和一个值头，缓存就缩小到三分之一。

现在动手改造。我们从一个与 SmolLM2 同宽的 GPT-2 块出发，每一步只换一种零件。
"""


# %%
def block_after(n_changes, width=576, n_heads=9):
    norm = RMSNorm if n_changes >= 1 else LayerNorm
    bias = n_changes < 3
    gated = GatedFeedForward(width, 8 * width // 3, bias=bias)
    ffn = gated if n_changes >= 2 else FeedForward(width, 4 * width)
    rotary = RotaryPositions(width // n_heads, base=100_000) if n_changes >= 4 else None
    n_kv_heads = 3 if n_changes >= 5 else n_heads
    heads = MultiHeadAttention(width, n_heads, n_kv_heads=n_kv_heads, bias=bias, rotary=rotary)
    return Block(attention_norm=norm(width), attention=heads, ffn_norm=norm(width), ffn=ffn)


# %%
changes = tr(["GPT-2's block", "RMSNorm", "SwiGLU", "no biases", "rotary", "grouped queries"], ["GPT-2 的块", "RMSNorm", "SwiGLU", "去掉偏置", "旋转位置编码", "分组查询"])
sizes, cached = {}, {}
for n, change in enumerate(changes):
    sizes[f"{n}. {change}"] = count_parameters(block_after(n))
    cached[f"{n}. {change}"] = 2 * block_after(n).attention.key.out_features

table(tr("Step", "步骤"), {tr("Parameters", "参数量"): sizes, tr("Numbers cached for a token", "每个 token 缓存的数"): cached})

# %% [markdown]
r"""
The first four steps barely change the size; only the last does. And we never touched `Block.forward`: the wiring is Pre-Norm in both.

Is the result really LLaMA's block? Then it must accept SmolLM2's weights, name for name and shape for shape, and the model must not notice when we put it in. A module's `state_dict()` is its weights by name, and `with changed(...)` makes a change that is undone at the end of the indented lines.

<!-- zh -->

前四步几乎不改变块的大小，只有最后一步改变了。而且我们始终没有碰 `Block.forward`：两者的连线都是 Pre-Norm。

改造的结果真的是 LLaMA 的块吗？如果是，SmolLM2 的权重就应该能装进去，名字和形状一一对上；把它换进模型，模型也应该毫无察觉。模块的 `state_dict()` 按名字列出它的权重；`with changed(...)` 做出的改动，在缩进的几行结束时会自动撤销。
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

The same `Block` runs four more families. This table is read from their configs; in a terminal, `lecture inspect NAME` prints one column of it for any checkpoint of these families.

<!-- zh -->

概率没有变，而且上面这段话的每个 token，都经过了你亲手拼出来的那个块。

## 六个家族，同一个块

同一个 `Block` 还能运行另外四个家族。下表是从它们的配置里读出来的；在终端里运行 `lecture inspect 名字`，可以为这些家族的任何检查点打印出其中一列。
"""

# %%
decoders = {"GPT-1": gpt1, "GPT-2": gpt2, "SmolLM2": smollm2, "Pythia": pythia}
families = decoders | {"BERT": bert, "T5": t5}

table("", {title: checklist(family.name) for title, family in families.items()})

# %% [markdown]
r"""
Only GPT-1 and BERT, the two oldest, are Post-Norm, and they alone have no final norm: their blocks already end in one. Two entries are new:

- Pythia's **parallel** wiring lets attention and the feed-forward network both read the block's input, and adds both results to it.
- T5's **relative position bias** is a learned number for each head and each range of distances, added to the attention scores. Short distances each have a number of their own, and longer ones share. That is the `bias` argument of `attention` that lesson 1 put off. The `scale` argument is for T5 too, which does not divide by $\sqrt d$.

## 苹果 in a real encoder

苹果 means apple, both the fruit and the company. Lesson 2 asked what happens if it comes *first* in the sentence, and the word that settles its meaning, such as 公司 (company) or 吃 (eat), comes later.

BERT is an encoder, trained to fill in hidden characters from both sides. We give it four sentences that begin with 苹果, take that word's vector from the last block, and compare the vectors by their **cosine**: 1 means the same direction.

| Label | Sentence | Meaning |
| --- | --- | --- |
| Inc. 1 | 苹果公司发布了新手机。 | Apple Inc. has released a new phone. |
| Inc. 2 | 苹果的股价今天上涨了。 | Apple's share price rose today. |
| fruit 1 | 苹果吃起来又脆又甜。 | Apples are crisp and sweet to eat. |
| fruit 2 | 苹果熟了，从树上掉下来。 | The apple ripened and fell from the tree. |

**Predict.** Which pairs will be closest? And what will the cosines be if we switch a causal mask on?

<!-- zh -->

只有最早的 GPT-1 和 BERT 是 Post-Norm，也只有它们没有末端归一化：它们的块本来就以归一化结尾。表里有两项是新的：

- Pythia 的**并行**（parallel）连线：注意力和前馈网络都直接读块的输入，两个结果一起加回去。
- T5 的**相对位置偏置**（relative position bias）：把距离分成若干区间，每个头、每个区间各有一个可学习的数，直接加到注意力分数上。近的距离各占一个区间，远的则多个距离共用一个。这就是第 1 课暂且不讲的 `attention` 的 `bias` 参数。`scale` 参数也是为 T5 准备的，它不除以 $\sqrt d$。

## 真实编码器里的“苹果”

“苹果”可以是水果，也可以是公司。第 2 课问过：如果它是句子里的**第一个词**，而决定词义的“公司”或“吃”出现在后面，会怎样？

BERT 是编码器，它的训练任务是根据两侧的上下文填出被遮住的字。我们给它四个以“苹果”开头的句子，取出最后一个块里这个词的向量，用**余弦**（cosine）来比较：1 表示方向完全相同。

| 标签 | 句子 | 词义 |
| --- | --- | --- |
| 公司 1 | 苹果公司发布了新手机。 | 公司 |
| 公司 2 | 苹果的股价今天上涨了。 | 公司 |
| 水果 1 | 苹果吃起来又脆又甜。 | 水果 |
| 水果 2 | 苹果熟了，从树上掉下来。 | 水果 |

**先猜一猜**：哪几对最接近？如果打开因果掩码，这些余弦会是多少？
"""


# %%
def apple_cosines(sentences, causal):
    vectors = []
    for sentence in sentences:
        start = sentence.index("苹果") + 1  # BERT puts one token in front // BERT 会在句首加一个 token
        with changed(bert.model.stack, causal=causal):
            outputs = bert.model.stack(bert.encode(sentence))[0]  # (time, width)
        vectors.append(outputs[start : start + 2].mean(dim=0))
    unit = F.normalize(torch.stack(vectors), dim=-1)  # each of length 1 // 长度都变成 1
    return unit @ unit.T


# %% tags=["reveal"]
apples = ["苹果公司发布了新手机。", "苹果的股价今天上涨了。"]
apples += ["苹果吃起来又脆又甜。", "苹果熟了，从树上掉下来。"]
both_ways, one_way = apple_cosines(apples, causal=False), apple_cosines(apples, causal=True)

labels = tr(["Inc. 1", "Inc. 2", "fruit 1", "fruit 2"], ["公司 1", "公司 2", "水果 1", "水果 2"])
axis = tr("苹果 in this sentence", "这句话里的“苹果”")
panels = {tr("No mask", "无掩码"): both_ways, tr("Causal mask", "因果掩码"): one_way}
plot_matrices(panels, labels, labels, xlabel=axis, ylabel=axis)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("With no mask, the same sense is closer than different senses.", "无掩码时，词义相同的比词义不同的更接近。"),
        min(both_ways[0, 1], both_ways[2, 3]) > both_ways[:2, 2:].max() + 0.05,
    ),
    (
        tr("With the mask, every cosine is 1.", "有掩码时，余弦全是 1。"),
        one_way > 0.9999,
    ),
)

# %% [markdown]
r"""
On the left, see the two darker squares on the diagonal: nearly 0.9 within a sense, against about 0.7 across senses. On the right, every cosine is 1. Under the mask 苹果 has the same past in all four sentences, so it has the same vector, and no amount of training could change that.

<!-- open -->

What if the clue comes *first*, as in 吃苹果 (eat an apple)?

<!-- zh -->

左图的对角线上有两个颜色较深的方块：词义相同时余弦接近 0.9，词义不同时只有 0.7 左右。右图则全是 1。有了掩码，“苹果”在四个句子里的“过去”完全一样，向量也就完全一样，再怎么训练也改变不了这一点。

<!-- open -->

如果线索出现在**前面**呢？比如“吃苹果”。
"""

# %% tags=["reveal"]
masks = {tr("no mask", "无掩码"): False, tr("causal mask", "因果掩码"): True}
cosines = {name: apple_cosines(["苹果公司", "吃苹果"], masks[name])[0, 1] for name in masks}

table("苹果公司 / 吃苹果", {tr("Cosine", "余弦"): cosines})

# %% [markdown]
r"""
Now the two vectors differ even under the mask: a causal model is blind only to *later* context. (Do not read much into the size of that number: the word has also moved by one position, and BERT was never trained with a mask.) And where 苹果 does come first, a decoder can still settle the meaning: at the later positions, which see both the word and its clue.

## Cross-attention in a real translator

T5 is an encoder-decoder, and is told its task in words. We let it translate a sentence in which German changes the order: the verb *gelesen* (read) goes to the end, after *das Buch* (the book).

<!-- zh -->

这一次，即使有掩码，两个向量也不同了：因果模型看不见的只是**下文**。（不必深究这个数的大小：这个词的位置也挪了一格，而且 BERT 从未带着掩码训练过。）就算“苹果”排在句首，解码器也仍然有办法确定词义：后面的位置既看得到这个词，也看得到线索。

## 真实翻译模型里的交叉注意力

T5 是编码器-解码器，要做什么任务，用文字告诉它就行。我们让它把一句英文译成德文。这句话译过去语序会变：动词 *gelesen*（read，读）要挪到句末，排在 *das Buch*（the book，这本书）之后。
"""

# %%
source = t5.encode("translate English to German: I have read the book.")
target = generate(t5.model, source, 20)
fed = torch.cat([torch.tensor([[t5.model.start_id]]), target[:, :-1]], dim=1)

with record_attention(t5.model) as maps:
    t5.model(source, fed)
cross = torch.cat([weights for layer, weights in maps.items() if "cross" in layer])
alignment = cross[3:].mean(dim=(0, 1))  # the last three layers, all heads // 最后三层的所有头

plot_matrices(
    {tr("T5's cross-attention", "T5 的交叉注意力"): alignment},
    t5.tokens(target),
    t5.tokens(source),
    xlabel=tr("source token (key); _ starts a word", "源 token（键）；_ 表示词的开头"),
    ylabel=tr("token being written (query)", "正在写的 token（查询）"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
looks_at = {word: t5.tokens(source)[row.argmax()] for word, row in zip(t5.tokens(target), alignment, strict=True)}
claims(
    (
        tr("Buch looks hardest at book.", "Buch 最关注 book。"),
        looks_at.get("_Buch") == "_book",
    ),
    (
        tr("gelesen looks hardest at read.", "gelesen 最关注 read。"),
        looks_at.get("gelesen") == "_read",
    ),
)

# %% [markdown]
r"""
Follow the rows down. *Buch* looks hardest at *book*, and then *gelesen* goes *back* to *read*. No causal mask applies to the source, so the decoder may consult it in any order. The map is far blurrier than lesson 3's: much weight rests on the instruction, and each source vector has already mixed in its whole sentence. Take such maps as hints, not as explanations.

## Break it: swap the norms

The standard advice is to *keep a trained model's norm order and norm type* when you change or fine-tune it. How much does that matter? We need a score. **Perplexity** is $e^{\text{loss}}$: a perplexity of 20 means that the model is as unsure as if it chose among 20 equally likely tokens. Blind guessing scores the size of the vocabulary, about 50,000 here.

We measure it on five short passages, and make two changes, with no retraining: rewire *one* block, the middle one, as Post-Norm; or swap the type of *every* norm and keep its learned scale γ.

**Predict.** Which change hurts more? Is it the same for both models?

<!-- zh -->

请逐行往下看：*Buch* 最关注 *book*，随后 *gelesen* 又**回头**去看 *read*。源句子上没有因果掩码，解码器想按什么顺序参考都可以。这张图比第 3 课的模糊得多：不少权重落在任务指令上，而且每个源向量早已融合了整句话的信息。这类图只能当线索，不能当解释。

## 动手破坏：换掉归一化

通行的建议是：修改或微调训练好的模型时，**归一化的顺序和类型都不要动**。这到底有多要紧？先得有个指标。**困惑度**（perplexity）就是 $e^{\text{loss}}$：困惑度为 20，意思是模型的犹豫程度相当于在 20 个等可能的 token 里挑一个。完全瞎猜时，困惑度等于词表大小，这里约为 50,000。

我们在五段英文短文上测量困惑度，并尝试两种改动，都不重新训练：只把正中间的**一个**块改成 Post-Norm；或者把**所有**归一化换成另一种类型，同时保留学到的缩放 γ。

**先猜一猜**：哪种改动伤害更大？两个模型的结论一样吗？
"""


# %%
def perplexities(family):
    passages = [family.encode(passage) for passage in PASSAGES]
    return [next_token_loss(family.model(ids), ids).exp() for ids in passages]


def with_one_post_norm_block(family):
    middle = len(family.model.stack.blocks) // 2
    with changed(family.model.stack.blocks[middle], wiring=post_norm):
        return perplexities(family)


def with_norms(family, centre, shift):  # LayerNorm has both, RMSNorm neither // LayerNorm 两样都有，RMSNorm 都没有
    with every_norm(family.model, centre=centre, shift=shift):
        return perplexities(family)


# %% tags=["reveal", "varies"]
intact, reordered, retyped = {}, {}, {}
for title, family, to_layer_norm in [("SmolLM2", smollm2, True), ("GPT-2", gpt2, False)]:
    intact[title] = perplexities(family)
    reordered[title] = with_one_post_norm_block(family)
    retyped[title] = with_norms(family, centre=to_layer_norm, shift=to_layer_norm)

damage = {tr("As trained", "原样"): intact, tr("One block Post-Norm", "一个块改为 Post-Norm"): reordered, tr("Other norm type", "换归一化类型"): retyped}
table(tr("Perplexity: mean (range)", "困惑度：均值（范围）"), damage, style=",.1f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
base, moved, swapped = (torch.tensor(list(result.values())) for result in damage.values())
claims(
    (
        tr("One Post-Norm block makes both over 100 times worse.", "一个 Post-Norm 块就让两个模型都差了 100 倍以上。"),
        moved > 100 * base,
    ),
    (
        tr("The other norm type costs SmolLM2 under 30%.", "换归一化类型，SmolLM2 变差不到三成。"),
        swapped[0] < 1.3 * base[0],
    ),
    (
        tr("It makes GPT-2 over 100 times worse.", "GPT-2 却差了 100 倍以上。"),
        swapped[1] > 100 * base[1],
    ),
)

# %% [markdown]
r"""
One Post-Norm block ruins both models: they are little better than blind guessing. The block's sublayers were trained on normalised input, and now get it raw. And every later block was trained on a residual path that no norm ever touches, which Post-Norm now rescales.

The norm *type* is a puzzle: SmolLM2 hardly notices, and GPT-2 collapses.

<!-- open -->

RMSNorm lacks two things that LayerNorm has: the centring and the learned shift β. **Predict.** Which of the two matters more to GPT-2? We take them away one at a time.

<!-- zh -->

只改一个块的顺序，两个模型就都毁了，比瞎猜好不了多少。这个块的子层在训练时读到的都是归一化之后的输入，现在却拿到了原始值；后面的每个块在训练时面对的，都是一条从不经过归一化的残差通路，现在 Post-Norm 却把通路本身缩放了。

归一化**类型**的结果有些奇怪：SmolLM2 几乎不受影响，GPT-2 却崩溃了。

<!-- open -->

与 LayerNorm 相比，RMSNorm 少了两样东西：减均值，以及可学习的平移 β。**先猜一猜**：对 GPT-2 来说，哪一样更要紧？我们每次只拿掉一样。
"""

# %% tags=["reveal", "varies"]
variants = {
    tr("as trained", "原样"): (True, True),
    tr("no centring", "不减均值"): (False, True),
    tr("no β", "去掉 β"): (True, False),
    tr("neither: RMSNorm", "两样都去掉：RMSNorm"): (False, False),
}
losses = {name: torch.stack(with_norms(gpt2, *variants[name])).log() for name in variants}

plot_bars(losses, xlabel=tr("loss in nats; a dot for each passage", "损失（奈特）；每个点是一段短文"), ylabel=tr("GPT-2's norms", "GPT-2 的归一化"))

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
The two long bars are the two without β. Centring hardly matters, which is the very observation that RMSNorm was built on; what breaks GPT-2 is throwing away trained parameters. SmolLM2 had no β to lose. So the advice is sound, but the risks are unequal, and this experiment says nothing about which design *trains* better. It says that weights belong to the wiring they were trained in.

## A real Post-Norm decoder

So is Post-Norm simply bad? GPT-1 has GPT-2's depth, width and parts, but it was *trained* in Post-Norm order. We give both models the five passages, and measure the size of a typical vector after each block. Then we rewire GPT-1's middle block as Pre-Norm.

**Predict.** Does lesson 4's picture of the activations survive training? And does the "better" order help GPT-1?

<!-- zh -->

两根长条恰好都是没有 β 的。减不减均值几乎无关紧要，RMSNorm 正是基于这个观察提出的；真正毁掉 GPT-2 的，是丢弃了训练好的参数。而 SmolLM2 本来就没有 β 可丢。所以那条建议是对的，只是两种风险大小不一。还要注意，这个实验并没有说明哪种设计**训练**起来更好，它只说明：权重离不开训练它时的那套连线。

## 一个真实的 Post-Norm 解码器

那么 Post-Norm 就是不好吗？GPT-1 的深度、宽度和零件都和 GPT-2 一样，只不过它本来就是按 Post-Norm 顺序**训练**的。我们把那五段短文交给两个模型，量一量每个块之后向量一般有多大；然后把 GPT-1 正中间的块改成 Pre-Norm。

**先猜一猜**：第 4 课那张激活值的图，训练之后还成立吗？换上“更好”的顺序，GPT-1 会变好吗？
"""

# %% tags=["reveal", "varies"]
growth = {"GPT-2": stream_sizes(gpt2, PASSAGES), "GPT-1": stream_sizes(gpt1, PASSAGES)}
as_trained = perplexities(gpt1)
with changed(gpt1.model.stack.blocks[6], wiring=pre_norm):
    rewired = perplexities(gpt1)

print(tr("GPT-1's perplexity on each passage", "GPT-1 在每段短文上的困惑度"))
print(tr("as trained:        ", "原样：            "), *(f"{x:,.0f}" for x in as_trained))
print(tr("one block Pre-Norm:", "一个块改成 Pre-Norm："), *(f"{x:,.0f}" for x in rewired))
plot_curves(growth, xlabel=tr("block", "块"), ylabel=tr("activation size (root mean square)", "激活值的大小（均方根）"))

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
        tr("One Pre-Norm block makes it over 100 times worse.", "一个 Pre-Norm 块就让它变差 100 倍以上。"),
        torch.stack(rewired) > 100 * torch.stack(as_trained),
    ),
)

# %% [markdown]
r"""
The direction is the same, but the shape is not. GPT-2's residual stream grows from block to block, and GPT-1's is reset each time. But lesson 4's untrained model grew ever more slowly, while GPT-2 grows ever faster, and nearly doubles in its last block. GPT-1 is a sound language model, and the Pre-Norm block ruins it just as the Post-Norm block ruined GPT-2. (Its tokenizer and training text differ from GPT-2's, so the two models' perplexities do not rank the two orders.)

## Break it: drop the mask at inference

Lesson 6 tested the claim that at inference you may *either* use the causal mask *or* feed the model only the tokens so far. It was false, but some of our small models barely noticed. Does it matter on a real one?

**Predict.** We feed GPT-2 one prefix at a time, and score only its last position. Without the mask, will its perplexity rise by a few percent, a few times, or a thousand times?

<!-- zh -->

趋势相同，形状却不同。GPT-2 的残差流一块比一块大，GPT-1 的则每次都被拉回来。但第 4 课那个未训练的模型越往后增长越慢，GPT-2 却越来越快，到最后一个块几乎翻了一倍。GPT-1 是个像样的语言模型，而一个 Pre-Norm 块毁掉它，正如一个 Post-Norm 块毁掉了 GPT-2。（它的分词器和训练文本都与 GPT-2 不同，所以不能拿两者的困惑度来给两种顺序排名。）

## 动手破坏：推理时去掉掩码

第 6 课检验过一种说法：推理时**要么**用因果掩码，**要么**只把已有的 token 输入模型，二者选一即可。它是错的，不过我们的小模型里，有的几乎不受影响。在真实模型上，这个差别要紧吗？

**先猜一猜**：我们每次只给 GPT-2 一个前缀，并且只给最后一个位置打分。去掉掩码，困惑度会上升百分之几、几倍，还是上千倍？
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
        tr("Without the mask, each passage is 1.3 to 20 times worse.", "去掉掩码，每一段都差了 1.3 到 20 倍。"),
        [1.3 < unmasked[n] / masked[n] < 20 for n in masked],
    ),
)

# %% [markdown]
r"""
Without the mask every passage is worse, most of them several times over. (Both columns are higher than before, since a passage's first words are its hardest.) Nothing leaked: the answer was never in the input. But the *earlier* tokens now see later ones within the prefix, so from the second layer on, the last position reads keys and values of a kind that it never met in training. Keep the mask; only a single cached step can do without it.

## Look inside

GPT-2 has 12 layers of 12 heads, numbered here from 0. Nobody told them what to do, yet some have jobs that you can read off their weights. Here are three that we picked for their clear patterns.

<!-- zh -->

去掉掩码后，每一段都变差了，多数差了好几倍。（两列数字都比前面的高，因为一段话开头的几个词最难猜。）这里并没有泄漏：答案从未出现在输入里。问题在于，前缀中**靠前**的 token 现在看得见靠后的 token 了；于是从第二层起，最后一个位置读到的键和值，都是它在训练中从未见过的样子。掩码必须保留；只有用缓存、且一步只算一个 token 时才可以省掉。

## 看看模型内部

GPT-2 有 12 层，每层 12 个头，这里都从 0 开始编号。没有人给它们分过工，但有些头在做什么，从注意力权重上一眼就能看出来。下面是我们挑出的三个规律特别明显的头。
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
previous, resting, induction = picked.values()
claims(
    (
        tr("The left head looks at the previous token.", "左边的头专看前一个 token。"),
        previous.diagonal(-1) > 0.9,
    ),
    (
        tr("On the first four words, the middle head rests on the first token.", "读前四个词时，中间的头停在第一个 token 上。"),
        resting[:4, 0] > 0.9,
    ),
    (
        tr("At the second fox, the right head's best guess after token 0 is the first blue.", "读到第二个 fox 时，除首个 token 外，右边的头最关注第一个 blue。"),
        induction[5, 1:].argmax() + 1 == 2,
    ),
    (
        tr("No head gives the future any weight.", "没有哪个头给未来任何权重。"),
        heads.triu(1) == 0,
    ),
)

# %% [markdown]
r"""
The left head looks at the previous token. The middle one mostly rests on the first token: a row must sum to 1, so a head that finds nothing to fetch has to put its weight somewhere. The right one rests there too, until a word comes round again. Then it looks at what *followed* that word last time: at the second *fox*, it looks at the first *blue*. This is an **induction head**, and it is how a model continues a pattern that it has only just read. In all 144 heads the upper right triangle is exactly 0: lesson 1's mask.

<!-- zh -->

左边的头专看前一个 token。中间的头大多停在第一个 token 上：每一行的和必须是 1，一个头即使没什么可取的，也得把权重放在某个地方。右边的头起初也停在那里，可一旦某个词再次出现，它就去看这个词上一次**后面跟着**什么：读到第二个 *fox* 时，它看的是第一个 *blue*。这叫**归纳头**（induction head），模型能把刚刚读到的规律接着写下去，靠的就是它。另外，全部 144 个头的右上三角都精确地等于 0，这就是第 1 课的掩码。
"""

# %% [markdown] tags=["needs-kernel"]
r"""
Now type a sentence of your own, press Enter, and move the sliders. Can you find another induction head? (GPT-2 saw little Chinese, and needs two or three tokens for one character.)

<!-- zh -->

现在输入你自己的句子，按回车，再拖动滑块。你能再找到一个归纳头吗？（GPT-2 没见过多少中文，一个汉字往往要占两三个 token。）
"""

# %% tags=["needs-kernel"]
head_playground(gpt2.model, gpt2.tokenizer, sentence, layer=5, head=5)

# %% [markdown]
r"""
## Recap

- GPT-1, GPT-2, LLaMA, GPT-NeoX, BERT and T5 are one block with different parts.
- From GPT-2 to LLaMA: RMSNorm, SwiGLU, no biases and rotary positions. Later models of that family, SmolLM2 among them, add grouped queries. The wiring stays.
- Under a causal mask a word's vector cannot depend on later words, in any model.
- Weights belong to their wiring. One block in the other order ruins a model, whichever it was trained in, and so does dropping a trained β. Run `lecture inspect` before you change base model.
- Feeding only the prefix does not replace the mask.

None of the faults that we made raised an error. Lesson 8 is about finding such faults when you do not know that they are there.

<!-- zh -->

## 小结

- GPT-1、GPT-2、LLaMA、GPT-NeoX、BERT 和 T5 是同一个块，只是零件不同。
- 从 GPT-2 到 LLaMA：RMSNorm、SwiGLU、去掉偏置、旋转位置编码。这一系列后来的模型（包括 SmolLM2）又加上了分组查询。连线不变。
- 在因果掩码下，一个词的向量不可能依赖它后面的词，任何模型都是如此。
- 权重离不开它的连线。不管模型是按哪种顺序训练的，只要有一个块换成另一种，它就毁了；丢掉训练好的 β 也一样。换基座之前，先运行 `lecture inspect`。
- 只输入前缀，并不能代替掩码。

我们制造的这些故障，没有一个会报错。第 8 课要讲的，就是在事先不知情的时候怎样把这类故障找出来。
"""

# %% [markdown]
r"""
## Further reading

- Touvron et al. (2023), [LLaMA: Open and Efficient Foundation Language Models](https://arxiv.org/abs/2302.13971). Its short section on the architecture names three changes to the original Transformer: pre-normalisation (our Pre-Norm) with RMSNorm, SwiGLU and rotary positions. Match them with the parts that you replaced; grouped-query attention is not among them, because it came only in later LLaMA models.
- Su et al. (2021), [RoFormer: Enhanced Transformer with Rotary Position Embedding](https://arxiv.org/abs/2104.09864). The paper starts from the property that you tested, that a score should depend on two positions only through their distance, and derives the turn, which it calls a rotation. Read the two-dimensional case first, and note that it pairs neighbouring features, unlike our library.
- Ainslie et al. (2023), [GQA: Training Generalized Multi-Query Transformer Models from Multi-Head Checkpoints](https://arxiv.org/abs/2305.13245). Sharing one key and value head among three query heads, as you did, lies between multi-head attention (MHA), which shares none, and multi-query attention (MQA), which has one for all. Look at how the three compare in quality and speed, and at uptraining, which converts a trained model by averaging its key and value heads and training a little more.
- Olsson et al. (2022), [In-context Learning and Induction Heads](https://arxiv.org/abs/2209.11895). The authors explain how an induction head works together with a previous-token head in an earlier layer; you saw a head of each kind in GPT-2. They give evidence that such heads are a main source of in-context learning, by which they mean that a model predicts better the more of a text it has read.

<!-- zh -->

## 延伸阅读

- Touvron 等（2023），[LLaMA: Open and Efficient Foundation Language Models](https://arxiv.org/abs/2302.13971)。介绍架构的一节很短，列出了相对于原始 Transformer 的三处改动：采用 RMSNorm 的前置归一化（pre-normalisation）、SwiGLU 和旋转位置编码。可以与你替换过的部件逐一对照；其中没有分组查询注意力，因为后续的 LLaMA 模型才采用它。
- Su 等（2021），[RoFormer: Enhanced Transformer with Rotary Position Embedding](https://arxiv.org/abs/2104.09864)。论文从你验证过的性质出发，即分数只与相对位置（relative position）有关，而与绝对位置无关，由此推导出旋转位置编码（rotary position embedding，RoPE）。建议先读二维的情形，并注意文中把相邻的两个特征配成一对，与本课程的库不同。
- Ainslie 等（2023），[GQA: Training Generalized Multi-Query Transformer Models from Multi-Head Checkpoints](https://arxiv.org/abs/2305.13245)。本课让三个查询头共用一组键和值，这种做法介于完全不共用的多头注意力（MHA）和全部共用的多查询注意力（MQA）之间。可以重点看三者在效果与速度上的比较，以及追加训练（uptraining）：把已有模型的键头和值头分组取平均，再稍加训练即可完成转换。
- Olsson 等（2022），[In-context Learning and Induction Heads](https://arxiv.org/abs/2209.11895)。作者解释了归纳头（induction head）如何与较浅层中的前一 token 头（previous-token head）配合，这两种头你都在 GPT-2 里见过。文中的证据表明，归纳头可能是上下文学习（in-context learning）的主要来源；这里的上下文学习是指模型读过的上文越多，预测就越准。
"""
