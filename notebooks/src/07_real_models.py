# %% [markdown]
r"""
# 7 · Real models

Lecture B promises that once you know the decoder block, you can read GPT-2 or LLaMA. We will go one better, and *run* them: their published weights, in the very `Block` of lesson 5.

In about 50 minutes you will be able to:

- turn GPT-2's block into LLaMA's, one part at a time;
- describe five families of models as choices of parts;
- watch the mask and cross-attention at work in trained models;
- say, with numbers, what happens when a norm or a mask does not match the weights.

**This lesson needs downloads**: about 1.6 GB, fetched on first use and kept. `lecture download` fetches everything beforehand. If you cannot reach the Hugging Face hub, set the environment variable `HF_ENDPOINT` to a mirror before you start JupyterLab, or replace the five names below with local folders.

<!-- zh -->

# 7 · 真实的模型

讲义 B 许诺：掌握了解码器模块，你就能读懂 GPT-2 或 LLaMA。我们再进一步，把它们**跑起来**：将公开发布的权重，原样装进第 5 课的那个 `Block`。

用大约 50 分钟，你将学会：

- 一次换一个零件，把 GPT-2 的模块改成 LLaMA 的模块；
- 用“选了哪些零件”来描述五个模型家族；
- 在训练好的模型里，观察掩码和交叉注意力怎样起作用；
- 用数字说明：归一化或掩码与权重不匹配时会怎样。

**本课需要下载模型**：约 1.6 GB，第一次用到时下载，之后留在缓存里。也可以提前运行 `lecture download`。如果连不上 Hugging Face 模型仓库，请在启动 JupyterLab 之前把环境变量 `HF_ENDPOINT` 设为镜像站地址，或者把下面的五个名字换成本地文件夹。
"""

# %%
import torch
import torch.nn.functional as F

from lecture_lib import Block, load_pretrained, load_tokenizer, set_language
from lecture_lib.display.figures import plot_bars, plot_matrices
from lecture_lib.display.source import show_source
from lecture_lib.display.tables import Table, spread
from lecture_lib.language import tr

set_language(tr("en", "zh"))
torch.manual_seed(0)
torch.set_grad_enabled(False)  # nothing is trained in this lesson

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
PYTHIA = "EleutherAI/pythia-70m"
BERT = "google-bert/bert-base-chinese"
T5 = "google-t5/t5-small"


def use(name):
    """Load a model in place of the last one, so that only one is ever in memory."""
    global model, tokenizer
    model = None
    model, tokenizer = load_pretrained(name), load_tokenizer(name)


def encode(text):
    return torch.tensor([tokenizer.encode(text).ids])  # (1, time)


# %% [markdown]
r"""
## GPT-2, in your block

A **checkpoint** is a trained model on disk: a config that gives the sizes and options, a file of named tensors, and a **tokenizer** that cuts text into tokens. `load_pretrained` builds a model out of the course's parts as the config says, and copies each tensor to its place.

**Predict.** GPT-2 has 124 million parameters. How many parts will its block have that lesson 5's did not?

<!-- zh -->

## 把 GPT-2 装进你的模块

**检查点**（checkpoint）就是存在磁盘上的、训练好的模型：一份写明尺寸和选项的配置，一个装着各个具名张量的文件，再加一个把文本切成 token 的**分词器**（tokenizer）。`load_pretrained` 按照配置，用本课程的零件搭出模型，再把每个张量复制到它该去的位置。

**先猜一猜**：GPT-2 有 1.24 亿个参数。它的模块比第 5 课的模块多几种零件？
"""

# %%
use(GPT2)
assert all(type(block) is Block for block in model.stack.blocks)
print(len(model.stack.blocks), "×", model.stack.blocks[0])

# %% [markdown]
r"""
None. Two norms, an attention layer and a feed-forward network. (`SplitLinear` is `nn.Linear` with its work shared out between your processor's cores.) For each of this lesson's five checkpoints, the course's tests compare our logits with those of the `transformers` library, and allow a difference of at most 0.01% of the largest.

So it should write. Unlike our small models, it reads pieces of words, and `Ġ` is how its tokenizer shows a space.

<!-- zh -->

一种也不多：两个归一化、一个注意力层、一个前馈网络。（`SplitLinear` 就是 `nn.Linear`，只是把计算分给了处理器的各个核。）本课程的测试对五个检查点逐一核对：我们的 logits 与 `transformers` 库的结果之差，不超过最大 logit 的 0.01%。

那它就应该会写东西。与我们的小模型不同，它读的是词的片段；分词器用 `Ġ` 表示空格。
"""

# %%
from lecture_lib.display.streaming import stream_text

prompt = "The best way to learn how a machine works is"
print(tokenizer.encode("Tokenizers split uncommon words.").tokens, end="\n\n")
greedy = stream_text(model, tokenizer, prompt, 24)

# %% [markdown]
r"""
That was **greedy** decoding, always the likeliest token, and it has already begun to repeat itself. The usual cure is to sample, with three dials. **Temperature** divides the logits: below 1, likely tokens become likelier still. **Top-k** keeps only the k likeliest tokens. **Top-p** keeps the fewest likeliest tokens whose probabilities add up to p.

<!-- zh -->

刚才用的是**贪心**（greedy）解码：每一步都取概率最大的 token。你看，它已经开始重复自己了。常用的办法是改为采样，有三个旋钮可调。**温度**（temperature）用来除 logits：小于 1 时，本来概率大的 token 会更占优势。**top-k** 只保留概率最大的 k 个 token。**top-p** 按概率从大到小保留 token，直到概率之和达到 p。
"""

# %%
from lecture_lib.decoding import pick

show_source(pick)

# %% tags=["varies"]
sampled = stream_text(model, tokenizer, prompt, 24, temperature=0.8, top_p=0.9, seed=0)
assert sampled != greedy

# %% [markdown]
r"""
Try other seeds, and a temperature of 2.

## From GPT-2 to LLaMA, one part at a time

LLaMA came four years after GPT-2, and many of today's open models follow its design. SmolLM2 is a small one. Its block differs from GPT-2's in five ways. You know three: RMSNorm for LayerNorm, SwiGLU for GELU, and no bias vectors. Here are the other two.

**Rotary positions** (RoPE). GPT-2 adds a learned vector for each position, once, before the first block. LLaMA adds nothing. Instead, every attention layer takes the features of a query or key in pairs, and turns each pair like a clock hand, by an angle proportional to the position. A dot product depends on the angle *between* two hands, so only the distance between the two tokens is left.

**Predict.** One query and one key are placed at positions (3, 1), (10, 8), (500, 498) and (10, 4). Which scores are equal?

<!-- zh -->

可以换几个随机种子试试，再把温度调到 2 看看。

## 一次换一个零件，从 GPT-2 到 LLaMA

LLaMA 比 GPT-2 晚四年问世，今天的许多开放模型都沿用它的设计，SmolLM2 就是其中很小的一个。它的模块与 GPT-2 的有五处不同。有三处你已经熟悉：LayerNorm 换成 RMSNorm，GELU 换成 SwiGLU，去掉偏置向量。下面是另外两处。

**旋转位置编码**（rotary positions，RoPE）。GPT-2 在进入第一个模块之前，给每个位置加一个可学习的向量，只加这一次。LLaMA 什么也不加，而是在每个注意力层里，把查询和键的特征两两配对，像拨钟表指针一样把每一对转过一个角度，角度与位置成正比。点积取决于两根指针的**夹角**，所以位置的影响只剩下两个 token 之间的距离。

**先猜一猜**：把同一个查询和同一个键分别放在位置 (3, 1)、(10, 8)、(500, 498) 和 (10, 4)，哪几个分数相等？
"""

# %%
from lecture_lib import RotaryPositions


def turn(pair, position):  # a head of two features, turned by one radian a position
    angle = torch.tensor(float(position))
    a, b = pair
    return torch.stack([a * angle.cos() - b * angle.sin(), b * angle.cos() + a * angle.sin()])


q, k = torch.tensor([1.0, 2.0]), torch.tensor([3.0, 1.0])
for i, j in [(3, 1), (10, 8), (500, 498), (10, 4)]:
    print(f"{i:3} → {j:3}: {turn(q, i) @ turn(k, j):6.3f}")

turned, _ = RotaryPositions(2)(q.view(1, 1, 1, 2), k.view(1, 1, 1, 2), torch.tensor([[10]]))
assert torch.allclose(turned.flatten(), turn(q, 10))
show_source(RotaryPositions.forward, RotaryPositions.turn)

# %% [markdown]
r"""
The first three, which are all two apart. A real head has many pairs, and `speed` turns each at its own rate, like the second, minute and hour hands, so that near and far can both be told.

**Grouped-query attention** (GQA). Lesson 6's cache stores a key and a value for every head. Let three query heads share one key head and one value head, and the cache shrinks to a third.

Now the surgery. We start from a GPT-2 block of SmolLM2's width, and replace one part at each step.

<!-- zh -->

前三个相等，因为距离都是 2。真实的头有许多对特征，`speed` 让它们各按各的速度转，就像秒针、分针和时针，这样远近都能分辨。

**分组查询注意力**（grouped-query attention，GQA）。第 6 课的 KV 缓存要为每个头各存一份键和值。如果让三个查询头共用一个键头和一个值头，缓存就缩小到三分之一。

现在动手改造。我们从一个与 SmolLM2 同宽的 GPT-2 模块出发，每一步只换一种零件。
"""

# %%
from lecture_lib import FeedForward, GatedFeedForward, LayerNorm, MultiHeadAttention, RMSNorm
from lecture_lib.experiments.watching import count_parameters

width, n_heads, steps = 576, 9, []


def note(change):
    cached = mine.attention.key.out_features + mine.attention.value.out_features
    steps.append([change, f"{count_parameters(mine):,}", cached])


mine = Block(
    attention_norm=LayerNorm(width),
    attention=MultiHeadAttention(width, n_heads),
    ffn_norm=LayerNorm(width),
    ffn=FeedForward(width, 4 * width),
)
note(tr("GPT-2's block", "GPT-2 的模块"))

mine.attention_norm, mine.ffn_norm = RMSNorm(width), RMSNorm(width)
note("1. RMSNorm")

mine.ffn = GatedFeedForward(width, 8 * width // 3, bias=True)
note("2. SwiGLU")

mine.ffn = GatedFeedForward(width, 8 * width // 3, bias=False)
mine.attention = MultiHeadAttention(width, n_heads, bias=False)
note(tr("3. no biases", "3. 去掉偏置"))

rotary = RotaryPositions(width // n_heads, base=100_000)  # the base sets the slowest hand
mine.attention.rotary = rotary
note(tr("4. rotary positions", "4. 旋转位置编码"))

mine.attention = MultiHeadAttention(width, n_heads, n_kv_heads=3, bias=False, rotary=rotary)
note(tr("5. grouped queries: LLaMA's block", "5. 分组查询：LLaMA 的模块"))

Table(
    tr(
        ["Step", "Parameters", "Numbers cached for a token"],
        ["步骤", "参数量", "每个 token 缓存的数"],
    ),
    steps,
)

# %% [markdown]
r"""
The first four steps barely change the size; only the last does. And we never touched `Block.forward`: the wiring is Pre-Norm in both.

Is `mine` really LLaMA's block? Then it must accept SmolLM2's weights, name for name and shape for shape, and the model must not notice when we put it in.

<!-- zh -->

前四步几乎不改变模块的大小，只有最后一步改变了。而且我们始终没有碰 `Block.forward`：两者的连线都是 Pre-Norm。

`mine` 真的是 LLaMA 的模块吗？如果是，SmolLM2 的权重就应该能装进去，名字和形状一一对上；把它换进模型，模型也应该毫无察觉。
"""

# %%
use(SMOLLM2)
before = model(encode(prompt))

mine.load_state_dict(model.stack.blocks[0].state_dict())  # raises on any mismatch
model.stack.blocks[0] = mine

assert (model(encode(prompt)) - before).abs().max() < 1e-4 * before.abs().max()
greedy = stream_text(model, tokenizer, prompt, 24)

# %% [markdown]
r"""
The logits are the same, and every token of that text went through the block that you assembled.

## Five families, one block

The same `Block` runs three more families. This table is read from their configs; in a terminal, `lecture inspect NAME` prints one column of it for any checkpoint of these families.

**Predict.** Which of the five is Post-Norm?

<!-- zh -->

logits 没有变，而且上面这段话的每个 token，都经过了你亲手拼出来的那个模块。

## 五个家族，同一个模块

同一个 `Block` 还能运行另外三个家族。下表是从它们的配置里读出来的；在终端里运行 `lecture inspect 名字`，可以为这些家族的任何检查点打印出其中一列。

**先猜一猜**：五个模型中，哪一个是 Post-Norm？
"""

# %%
from lecture_lib.pretrained.checklist import checklist

columns = [checklist(name) for name in (GPT2, SMOLLM2, PYTHIA, BERT, T5)]
Table(
    ["", "GPT-2", "SmolLM2", "Pythia", "BERT", "T5"],
    [[row, *(column[row] for column in columns)] for row in columns[0]],
)

# %% [markdown]
r"""
Only BERT, the oldest, and it alone has no final norm: its blocks already end in one. Two entries are new:

- Pythia's **parallel** wiring lets attention and the feed-forward network both read the block's input, and adds both results to it.
- T5's **relative position bias** is a learned number for each head and distance, added to the attention scores. That is the `bias` argument of `attention` that lesson 1 put off. The `scale` argument is for T5 too, which does not divide by $\sqrt d$.

## 苹果 in a real encoder

苹果 means apple, both the fruit and the company. Lecture A asks what happens if it comes *first* in the sentence, and the word that settles its meaning, such as 公司 (company) or 吃 (eat), comes later.

BERT is an encoder, trained to fill in hidden characters from both sides. We give it four sentences that begin with 苹果, take that word's vector from the last block, and compare the vectors by their **cosine**: 1 means the same direction.

| Label | Sentence | Meaning |
| --- | --- | --- |
| Inc. 1 | 苹果公司发布了新手机。 | Apple Inc. has released a new phone. |
| Inc. 2 | 苹果的股价今天上涨了。 | Apple's share price rose today. |
| fruit 1 | 苹果吃起来又脆又甜。 | Apples are crisp and sweet to eat. |
| fruit 2 | 苹果熟了，从树上掉下来。 | The apple ripened and fell from the tree. |

**Predict.** What will the cosines be if we switch a causal mask on?

<!-- zh -->

只有最早问世的 BERT；也只有它末尾没有归一化，因为它的每个模块本来就以归一化收尾。表里有两项是新的：

- Pythia 的**并行**（parallel）连线：注意力和前馈网络都直接读模块的输入，两个结果一起加回去。
- T5 的**相对位置偏置**（relative position bias）：每个头、每种距离各有一个可学习的数，直接加到注意力分数上。这就是第 1 课暂且不讲的 `attention` 的 `bias` 参数。`scale` 参数也是为 T5 准备的，它不除以 $\sqrt d$。

## 真实编码器里的“苹果”

“苹果”可以是水果，也可以是公司。讲义 A 问：如果它是句子里的**第一个词**，而决定词义的“公司”或“吃”出现在后面，会怎样？

BERT 是编码器，它的训练任务是根据两侧的上下文填出被遮住的字。我们给它四个以“苹果”开头的句子，取出最后一个模块里这个词的向量，用**余弦**（cosine）来比较：1 表示方向完全相同。

| 标签 | 句子 | 词义 |
| --- | --- | --- |
| 公司 1 | 苹果公司发布了新手机。 | 公司 |
| 公司 2 | 苹果的股价今天上涨了。 | 公司 |
| 水果 1 | 苹果吃起来又脆又甜。 | 水果 |
| 水果 2 | 苹果熟了，从树上掉下来。 | 水果 |

**先猜一猜**：如果打开因果掩码，这些余弦会是多少？
"""

# %%
use(BERT)


def apple_cosines(sentences, causal):
    model.stack.causal = causal
    vectors = []
    for sentence in sentences:
        start = sentence.index("苹果") + 1  # a token for each character, after a start token
        vectors.append(model.stack(encode(sentence))[0, start : start + 2].mean(dim=0))
    model.stack.causal = False
    unit = F.normalize(torch.stack(vectors), dim=-1)
    return unit @ unit.T


sentences = [
    "苹果公司发布了新手机。",
    "苹果的股价今天上涨了。",
    "苹果吃起来又脆又甜。",
    "苹果熟了，从树上掉下来。",
]
both_ways, one_way = apple_cosines(sentences, causal=False), apple_cosines(sentences, causal=True)
assert min(both_ways[0, 1], both_ways[2, 3]) > both_ways[:2, 2:].max() + 0.05
assert one_way.min() > 0.9999

labels = tr(["Inc. 1", "Inc. 2", "fruit 1", "fruit 2"], ["公司 1", "公司 2", "水果 1", "水果 2"])
plot_matrices(
    {tr("No mask", "无掩码"): both_ways, tr("Causal mask", "因果掩码"): one_way},
    labels,
    labels,
    xlabel=tr("苹果 in this sentence", "这句话里的“苹果”"),
    ylabel=tr("苹果 in this sentence", "这句话里的“苹果”"),
)

# %% [markdown]
r"""
On the left, see the two darker squares on the diagonal: nearly 0.9 within a sense, against about 0.7 across senses. On the right, every cosine is 1. Under the mask 苹果 has the same past in all four sentences, so it has the same vector, and no amount of training could change that.

A causal model is not blind to context, though, only to *later* context. In 吃苹果 (eat an apple), the clue comes first:

<!-- zh -->

左图的对角线上有两个颜色较深的方块：词义相同时余弦接近 0.9，词义不同时只有 0.7 左右。右图则全是 1。有了掩码，“苹果”在四个句子里的“过去”完全一样，向量也就完全一样，再怎么训练也改变不了这一点。

不过，因果模型并不是看不见上下文，只是看不见**下文**。在“吃苹果”里，线索出现在前面：
"""

# %%
for causal, title in [(False, tr("no mask", "无掩码")), (True, tr("causal mask", "因果掩码"))]:
    cosine = apple_cosines(["苹果公司", "吃苹果"], causal)[0, 1]
    assert cosine < 0.95
    print(f"苹果公司 / 吃苹果, {title}: {cosine:.2f}")

# %% [markdown]
r"""
Now the two vectors differ even under the mask. (Do not read much into the size of that number: the word has also moved by one position, and BERT was never trained with a mask.) And where 苹果 does come first, a decoder can still settle the meaning: at the later positions, which see both the word and its clue.

## Cross-attention in a real translator

T5 is an encoder-decoder, and is told its task in words. We let it translate a sentence in which German changes the order: the verb *gelesen* (read) goes to the end, after *das Buch* (the book).

**Predict.** Lesson 3's alignment map showed which source token each output token consults. Will this one be a straight diagonal?

<!-- zh -->

这一次，即使有掩码，两个向量也不同了。（不必深究这个数的大小：这个词的位置也挪了一格，而且 BERT 从未带着掩码训练过。）就算“苹果”排在句首，解码器也仍然有办法确定词义：后面的位置既看得到这个词，也看得到线索。

## 真实翻译模型里的交叉注意力

T5 是编码器-解码器，要做什么任务，用文字告诉它就行。我们让它把一句英文译成德文。这句话译过去语序会变：动词 *gelesen*（read，读）要挪到句末，排在 *das Buch*（the book，这本书）之后。

**先猜一猜**：第 3 课的对齐图显示了每个输出 token 在参考哪个源 token。这一次，它会是一条笔直的对角线吗？
"""

# %%
from lecture_lib import generate
from lecture_lib.experiments.watching import record_attention

use(T5)
source = encode("translate English to German: I have read the book.")
target = generate(model, source, 20)
print(tokenizer.decode(target[0].tolist()))

shifted = F.pad(target[:, :-1], (1, 0), value=model.start_id)  # row t then writes target[t]
with record_attention(model) as maps:
    model(source, shifted)
cross = torch.cat([weights for name, weights in maps.items() if "cross" in name])
alignment = cross[3:].mean(dim=(0, 1))  # over the last three layers and all their heads

read, written = ([tokenizer.id_to_token(i) for i in ids[0]] for ids in (source, target))
for german, english in [("▁Buch", "▁book"), ("gelesen", "▁read")]:
    assert read[alignment[written.index(german)].argmax()] == english
plot_matrices(
    {tr("T5's cross-attention", "T5 的交叉注意力"): alignment},
    [token.replace("▁", "_") for token in written],
    [token.replace("▁", "_") for token in read],
    xlabel=tr("source token (key); _ starts a word", "源 token（键）；_ 表示词的开头"),
    ylabel=tr("token being written (query)", "正在写的 token（查询）"),
)

# %% [markdown]
r"""
Follow the rows down. *Buch* looks hardest at *book*, and then *gelesen* goes *back* to *read*. No causal mask applies to the source, so the decoder may consult it in any order. The map is far blurrier than lesson 3's: much weight rests on the instruction, and each source vector has already mixed in its whole sentence. Take such maps as hints, not as explanations.

## Break it: swap the norms

Lecture B warns you to keep a base model's norm order and norm type when you change or fine-tune it. How much does that matter? We need a score. **Perplexity** is $e^{\text{loss}}$: a perplexity of 20 means that the model is as unsure as if it chose among 20 equally likely tokens. Blind guessing scores the size of the vocabulary, about 50,000 here.

We measure it on five short passages, and make two changes, with no retraining: rewire *one* block, the middle one, as Post-Norm; or swap the type of *every* norm and keep its learned scale γ.

**Predict.** Which change hurts more? Is it the same for both models?

<!-- zh -->

请逐行往下看：*Buch* 最关注 *book*，随后 *gelesen* 又**回头**去看 *read*。源句子上没有因果掩码，解码器想按什么顺序参考都可以。这张图比第 3 课的模糊得多：不少权重落在任务指令上，而且每个源向量早已融合了整句话的信息。这类图只能当线索，不能当解释。

## 动手破坏：换掉归一化

讲义 B 告诫我们：修改或微调基座模型时，归一化的顺序和类型都要与基座一致。这到底有多要紧？先得有个指标。**困惑度**（perplexity）就是 $e^{\text{loss}}$：困惑度为 20，意思是模型的犹豫程度相当于在 20 个等可能的 token 里挑一个。完全瞎猜时，困惑度等于词表大小，这里约为 50,000。

我们在五段英文短文上测量困惑度，并尝试两种改动，都不重新训练：只把正中间的**一个**模块改成 Post-Norm；或者把**所有**归一化换成另一种类型，同时保留学到的缩放 γ。

**先猜一猜**：哪种改动伤害更大？两个模型的结论一样吗？
"""

# %%
from lecture_lib import next_token_loss, post_norm, pre_norm
from lecture_lib.experiments.passages import PASSAGES


def perplexities():
    """One for each passage."""
    return torch.stack([next_token_loss(model(ids), ids).exp() for ids in map(encode, PASSAGES)])


def with_one_post_norm_block():
    middle = model.stack.blocks[len(model.stack.blocks) // 2]
    middle.wiring = post_norm
    result = perplexities()
    middle.wiring = pre_norm
    return result


def with_every_norm_as(kind, keep_shift=False):
    originals = {n: norm for n, norm in model.named_modules() if type(norm) in (LayerNorm, RMSNorm)}
    for name, old in originals.items():
        new = kind(len(old.weight), old.eps)  # a new LayerNorm's shift is 0
        new.weight = old.weight
        if keep_shift:
            new.register_forward_hook(lambda _norm, _x, output, shift=old.bias: output + shift)
        model.set_submodule(name, new)
    result = perplexities()
    for name, old in originals.items():
        model.set_submodule(name, old)
    return result


print(PASSAGES[0])

# %% tags=["varies"]
results = {}
for title, name, other in [("SmolLM2", SMOLLM2, LayerNorm), ("GPT-2", GPT2, RMSNorm)]:
    use(name)
    results[title] = [perplexities(), with_one_post_norm_block(), with_every_norm_as(other)]

for trained, reordered, _ in results.values():
    assert (reordered > 100 * trained).all()
assert (results["SmolLM2"][2] < 1.3 * results["SmolLM2"][0]).all()
assert (results["GPT-2"][2] > 100 * results["GPT-2"][0]).all()
Table(
    tr(
        ["Perplexity: mean (range)", "As trained", "One block Post-Norm", "Other norm type"],
        ["困惑度：均值（范围）", "原样", "一个模块改为 Post-Norm", "换归一化类型"],
    ),
    [[title, *(spread(run.tolist(), ",.1f") for run in runs)] for title, runs in results.items()],
)

# %% [markdown]
r"""
One Post-Norm block ruins both models: they are little better than blind guessing. The block's sublayers were trained on normalised input, and now get it raw. And every later block was trained on a residual path that no norm ever touches, which Post-Norm now rescales.

The norm *type* is a puzzle: SmolLM2 hardly notices, and GPT-2 collapses. RMSNorm lacks two things that LayerNorm has, the centring and the learned shift β. Which one does GPT-2 miss? Take them away one at a time.

<!-- zh -->

只改一个模块的顺序，两个模型就都毁了，比瞎猜好不了多少。这个模块的子层在训练时读到的都是归一化之后的输入，现在却拿到了原始值；后面的每个模块在训练时面对的，都是一条从不经过归一化的残差通路，现在 Post-Norm 却把通路本身缩放了。

归一化**类型**的结果有些奇怪：SmolLM2 几乎不受影响，GPT-2 却崩溃了。与 LayerNorm 相比，RMSNorm 少了两样东西：减均值，以及可学习的平移 β。GPT-2 离不开的是哪一样？我们每次只拿掉一样。
"""

# %% tags=["varies"]
trained, _, neither = results["GPT-2"]
no_centring = with_every_norm_as(RMSNorm, keep_shift=True)
no_shift = with_every_norm_as(LayerNorm)

assert (no_centring < 1.5 * trained).all() and (no_shift > 100 * trained).all()
plot_bars(
    {
        tr("as trained", "原样"): trained.log(),
        tr("no centring", "不减均值"): no_centring.log(),
        tr("no β", "去掉 β"): no_shift.log(),
        tr("neither: RMSNorm", "两样都去掉：RMSNorm"): neither.log(),
    },
    xlabel=tr("loss in nats; a dot for each passage", "损失（奈特）；每个点是一段短文"),
    ylabel=tr("GPT-2's norms", "GPT-2 的归一化"),
)

# %% [markdown]
r"""
The two long bars are the two without β. Centring hardly matters, which is the very observation that RMSNorm was built on; what breaks GPT-2 is throwing away trained parameters. SmolLM2 had no β to lose. So lecture B's advice is sound, but the risks are unequal, and this experiment says nothing about which design *trains* better. It says that weights belong to the wiring they were trained in.

## Break it: drop the mask at inference

Lecture B also says that at inference you may *either* use the causal mask *or* feed the model only the tokens so far. The second sounds safe: there is no future in the input to peek at. Lesson 6 refuted it on a small model. Does it matter on a real one?

**Predict.** We feed GPT-2 one prefix at a time, and score only its last position. Will the mask make a difference?

<!-- zh -->

两根长条恰好都是没有 β 的。减不减均值几乎无关紧要，RMSNorm 正是基于这个观察提出的；真正毁掉 GPT-2 的，是丢弃了训练好的参数。而 SmolLM2 本来就没有 β 可丢。所以讲义 B 的建议是对的，只是两种风险大小不一。还要注意，这个实验并没有说明哪种设计**训练**起来更好，它只说明：权重离不开训练它时的那套连线。

## 动手破坏：推理时去掉掩码

讲义 B 还说，推理时**要么**用因果掩码，**要么**只把已有的 token 输入模型，二者选一即可。后一种听起来很安全：输入里根本没有未来可以偷看。第 6 课已经用小模型反驳过它。在真实模型上，这个差别要紧吗？

**先猜一猜**：我们每次只给 GPT-2 一个前缀，并且只给最后一个位置打分。有没有掩码，结果会不同吗？
"""

# %% tags=["varies"]
ids = torch.cat([encode(passage)[:, :17] for passage in PASSAGES])  # (5, 17)


def prefix_by_prefix(causal):
    model.stack.causal = causal
    losses = []
    for n in range(1, ids.shape[1]):
        logits = model.head(model.stack(ids[:, :n])[:, -1])  # the input ends at token n
        losses.append(F.cross_entropy(logits, ids[:, n], reduction="none"))
    model.stack.causal = True
    return torch.stack(losses).mean(dim=0).exp()


masked, unmasked = prefix_by_prefix(causal=True), prefix_by_prefix(causal=False)
assert (unmasked > 1.3 * masked).all()
Table(
    [tr("Perplexity on passage", "各段短文的困惑度"), *"12345"],
    [
        [tr("prefix only, with the mask", "只给前缀，有掩码"), *(f"{p:.0f}" for p in masked)],
        [tr("prefix only, no mask", "只给前缀，无掩码"), *(f"{p:.0f}" for p in unmasked)],
    ],
)

# %% [markdown]
r"""
Without the mask every passage is worse, most of them several times over. (Both rows are higher than before, since a passage's first words are its hardest.) Nothing leaked: the answer was never in the input. But the *earlier* tokens now see later ones within the prefix, so from the second layer on, the last position reads keys and values of a kind that it never met in training. Lecture B is wrong here. Keep the mask; only a single cached step can do without it.

## Look inside

GPT-2 has 12 layers of 12 heads, numbered here from 0. Nobody told them what to do, yet some have jobs that you can read off their weights. Here are two that we picked for their clear patterns.

<!-- zh -->

去掉掩码后，每一段都变差了，多数差了好几倍。（两行数字都比前面的高，因为一段话开头的几个词最难猜。）这里并没有泄漏：答案从未出现在输入里。问题在于，前缀中**靠前**的 token 现在看得见靠后的 token 了；于是从第二层起，最后一个位置读到的键和值，都是它在训练中从未见过的样子。讲义 B 在这一点上是错的。掩码必须保留；只有用缓存、且一步只算一个 token 时才可以省掉。

## 看看模型内部

GPT-2 有 12 层，每层 12 个头，这里都从 0 开始编号。没有人给它们分过工，但有些头在做什么，从注意力权重上一眼就能看出来。下面是我们挑出的两个规律特别明显的头。
"""

# %%
from lecture_lib.display.head_widget import attention_maps, head_playground

sentence = "The keeper lit the lamp and waited"
tokens, weights = attention_maps(model, tokenizer, sentence)  # (layers, heads, queries, keys)

assert weights[4, 11].diagonal(-1).min() > 0.9 and weights[7, 2, :, 0].min() > 0.9
assert not weights.triu(1).any()
plot_matrices(
    {
        tr("Layer 4, head 11", "第 4 层，第 11 个头"): weights[4, 11],
        tr("Layer 7, head 2", "第 7 层，第 2 个头"): weights[7, 2],
    },
    tokens,
    tokens,
)

# %% [markdown]
r"""
The left head looks at the previous token. The right one rests on the first token: a row must sum to 1, so a head that finds nothing to fetch has to put its weight somewhere. And in all 144 heads the upper right triangle is exactly 0: lesson 1's mask.

Now type a sentence of your own, press Enter, and move the sliders. Repeat a few words, as in "red fox blue owl red fox blue", and try layer 5, head 5. (GPT-2 saw little Chinese, and needs two or three tokens for one character.)

<!-- zh -->

左边的头专看前一个 token。右边的头停在第一个 token 上：每一行的和必须是 1，一个头即使没什么可取的，也得把权重放在某个地方。另外，全部 144 个头的右上三角都精确地等于 0，这就是第 1 课的掩码。

现在输入你自己的句子，按回车，再拖动滑块。不妨让几个词重复出现，比如“red fox blue owl red fox blue”，然后看看第 5 层的第 5 个头。（GPT-2 没见过多少中文，一个汉字往往要占两三个 token。）
"""

# %%
head_playground(model, tokenizer, sentence, layer=4, head=11)

# %% [markdown]
r"""
## Recap

- GPT-2, LLaMA, GPT-NeoX, BERT and T5 are one block with different parts.
- From GPT-2 to LLaMA: RMSNorm, SwiGLU, no biases, rotary positions, grouped queries. The wiring stays.
- Under a causal mask a word's vector cannot depend on later words, in any model.
- Weights belong to their wiring. One Post-Norm block ruins a Pre-Norm model, and so does dropping a trained β. Run `lecture inspect` before you change base model.
- Feeding only the prefix does not replace the mask.

None of the faults that we made raised an error. Lesson 8 is about finding such faults when you do not know that they are there.

<!-- zh -->

## 小结

- GPT-2、LLaMA、GPT-NeoX、BERT 和 T5 是同一个模块，只是零件不同。
- 从 GPT-2 到 LLaMA：RMSNorm、SwiGLU、去掉偏置、旋转位置编码、分组查询。连线不变。
- 在因果掩码下，一个词的向量不可能依赖它后面的词，任何模型都是如此。
- 权重离不开它的连线。一个 Post-Norm 模块就能毁掉 Pre-Norm 模型，丢掉训练好的 β 也一样。换基座之前，先运行 `lecture inspect`。
- 只输入前缀，并不能代替掩码。

我们制造的这些故障，没有一个会报错。第 8 课要讲的，就是在事先不知情的时候怎样把这类故障找出来。
"""
